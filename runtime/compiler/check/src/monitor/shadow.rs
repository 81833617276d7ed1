//! What is remembered about each *granule* of memory: a power of two of bytes that no access of the kernel splits.
//!
//! Threads share a shadow without locks. Two accesses in the same instant may miss each other, which can hide one
//! occurrence of a race but never invents one.

use std::alloc::{Layout, alloc_zeroed};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

use crate::stamp::Stamp;

/// Types that are valid with all bits clear.
///
/// # Safety
/// That must be so.
pub unsafe trait Zeroable {}
// SAFETY: an atomic integer has an integer's representation.
unsafe impl Zeroable for AtomicU64 {}
// SAFETY: its fields are atomic integers.
unsafe impl Zeroable for Cell {}

/// A slice whose pages cost nothing until they are touched, or none if memory is short.
pub fn zeroed<T: Zeroable>(len: usize) -> Option<Box<[T]>> {
    if len == 0 {
        return Some(Box::default());
    }
    let layout = Layout::array::<T>(len).ok()?;
    // SAFETY: the size is not zero.
    let start = unsafe { alloc_zeroed(layout) }.cast::<T>();
    // SAFETY: the global allocator gave `len` zeroed elements, which are valid.
    (!start.is_null()).then(|| unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(start, len)) })
}

/// A set of granules.
pub struct Bits(Box<[AtomicU64]>);

impl Bits {
    pub fn new(len: usize) -> Option<Self> {
        zeroed(len.div_ceil(64)).map(Self)
    }

    /// Each word that a range touches, with the range's bits in it.
    #[inline]
    fn words(&self, range: Range<usize>) -> impl Iterator<Item = (&AtomicU64, u64)> {
        (range.start / 64..range.end.div_ceil(64)).map(move |word| {
            let below = range.start.saturating_sub(word * 64);
            let above = (word * 64 + 64).saturating_sub(range.end);
            (&self.0[word], u64::MAX << below & u64::MAX >> above)
        })
    }

    #[inline]
    pub fn insert(&self, range: Range<usize>) {
        for (word, bits) in self.words(range) {
            if word.load(Relaxed) & bits != bits {
                word.fetch_or(bits, Relaxed);
            }
        }
    }

    #[inline]
    pub fn meets(&self, range: Range<usize>) -> bool {
        self.words(range).any(|(word, bits)| word.load(Relaxed) & bits != 0)
    }

    /// The maximal runs of members within a range.
    pub fn runs(&self, within: Range<usize>) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for ((word, mask), index) in self.words(within.clone()).zip(within.start / 64..) {
            let mut bits = word.load(Relaxed) & mask;
            while bits != 0 {
                let first = bits.trailing_zeros();
                let end = first + (bits >> first).trailing_ones();
                bits &= u64::MAX.checked_shl(end).unwrap_or(0);
                let run = index * 64 + first as usize..index * 64 + end as usize;
                match runs.last_mut() {
                    Some(last) if last.end == run.start => last.end = run.end,
                    _ => runs.push(run),
                }
            }
        }
        runs
    }
}

/// The accesses to one granule that a later one could race with.
pub struct Cell {
    write: AtomicU64,
    read: AtomicU64,
    /// Of the value last written.
    digest: AtomicU64,
}

/// An earlier access that nothing orders with the present one.
pub enum Conflict {
    Write(Stamp),
    Read(Stamp),
    /// A read by some work-item of the group that is no longer known.
    SomeRead,
}

impl Cell {
    /// Local memory starts afresh with each work-group, so other groups' accesses are forgotten there.
    #[inline]
    fn load(word: &AtomicU64, now: Stamp, is_local: bool) -> Stamp {
        let stamp = Stamp(word.load(Relaxed));
        if is_local && stamp.group() != now.group() { Stamp(0) } else { stamp }
    }

    #[inline]
    pub fn was_written_by_group(&self, now: Stamp) -> bool {
        Self::load(&self.write, now, true).0 != 0
    }

    #[inline]
    pub fn read(&self, now: Stamp, is_local: bool) -> Option<Conflict> {
        let read = Self::load(&self.read, now, is_local);
        if !read.is_concurrent_with(now) {
            let shared = if read.is_beside(now) { read.0 & Stamp::SHARED } else { 0 };
            self.read.store(now.0 | shared, Relaxed);
        } else if read.is_beside(now) && !read.has(Stamp::SHARED) {
            self.read.store(read.0 | Stamp::SHARED, Relaxed);
        }
        let write = Self::load(&self.write, now, is_local);
        Self::races(write, now).then_some(Conflict::Write(write))
    }

    /// Work-items may all store the same value, as they do to raise a flag. A digest of 0 matches nothing.
    #[inline]
    pub fn write(&self, now: Stamp, digest: u64, is_local: bool) -> Option<Conflict> {
        // The digest is read after the stamp and written before it, so that a stamp is never paired with an older digest.
        let write = Self::load(&self.write, now, is_local);
        fence(Acquire);
        let same_value = digest != 0 && self.digest.load(Relaxed) == digest;
        self.digest.store(digest, Relaxed);
        self.write.store(now.0, Release);

        let read = Self::load(&self.read, now, is_local);
        if Self::races(write, now) && !same_value {
            Some(Conflict::Write(write))
        } else if Self::races(read, now) {
            Some(Conflict::Read(read))
        } else {
            let others_read = read.has(Stamp::SHARED) && read.is_beside(now);
            (others_read && !Self::both_careful(read, now)).then_some(Conflict::SomeRead)
        }
    }

    #[inline]
    fn races(earlier: Stamp, now: Stamp) -> bool {
        earlier.is_concurrent_with(now) && !Self::both_careful(earlier, now)
    }

    fn both_careful(a: Stamp, b: Stamp) -> bool {
        a.has(Stamp::CAREFUL) && b.has(Stamp::CAREFUL)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_join_across_words_and_stop_at_the_range() {
        let bits = Bits::new(300).unwrap();
        [3..4, 60..130, 130..192, 299..300].into_iter().for_each(|range| bits.insert(range));
        assert_eq!(bits.runs(0..300), [3..4, 60..192, 299..300]);
        assert_eq!(bits.runs(4..100), std::slice::from_ref(&(60..100)));
        assert!(bits.meets(0..4) && !bits.meets(4..60) && !bits.meets(192..299));
    }
}
