//! The shadow of one stretch of global memory. Arguments that overlap share a region.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::shadow::{Bits, Cell, zeroed};

/// Past this, scanning the marks would cost a small launch more than they save it.
const MAX_SEEN_BYTES_PER_ITEM: u64 = 1 << 16;

pub struct Region {
    addresses: Range<u64>,
    /// The logarithm of the granule.
    shift: u32,
    pub read: Bits,
    pub written: Bits,
    /// Atomic accesses and volatile reads are in these two instead.
    pub atomically_read: Bits,
    pub atomically_written: Bits,
    /// What was written before the launch, unless all of it was.
    pub initialised: Option<Bits>,
    /// Empty if there can be no race here.
    pub cells: Box<[Cell]>,
    /// A byte per byte, in which the kernel marks its reads without calling the monitor. Empty if reads can be
    /// at fault here.
    seen: Box<[AtomicU64]>,
}

impl Region {
    /// `initialised` holds disjoint addresses, or is `None` if that is of no interest.
    pub fn new(
        addresses: Range<u64>,
        shift: u32,
        may_race: bool,
        work_items: u64,
        initialised: Option<&[Range<u64>]>,
    ) -> Option<Self> {
        let len = (addresses.end.div_ceil(1 << shift) - (addresses.start >> shift)) as usize;
        let mut region = Self {
            shift,
            read: Bits::new(len)?,
            written: Bits::new(len)?,
            atomically_read: Bits::new(len)?,
            atomically_written: Bits::new(len)?,
            initialised: None,
            cells: zeroed(if may_race { len } else { 0 })?,
            seen: Box::default(),
            addresses,
        };
        if let Some(ranges) = initialised.filter(|ranges| *ranges != std::slice::from_ref(&region.addresses))
        {
            let bits = Bits::new(len)?;
            ranges.iter().for_each(|range| bits.insert(region.granules(range.clone())));
            region.initialised = Some(bits);
        }
        let bytes = region.addresses.end - region.addresses.start;
        if !may_race && region.initialised.is_none() && bytes / work_items <= MAX_SEEN_BYTES_PER_ITEM {
            region.seen = zeroed(bytes.div_ceil(8) as usize)?;
        }
        Some(region)
    }

    /// Where the kernel marks a read of an address, or 0 if it must call the monitor.
    pub fn seen_at(&self, address: u64) -> u64 {
        if self.seen.is_empty() { 0 } else { self.seen.as_ptr() as u64 + (address - self.addresses.start) }
    }

    /// Adds what the kernel has marked to [`Region::read`].
    pub fn collect_seen(&self) {
        let mut run_start = None;
        // The extra word ends the last run.
        let words = self.seen.iter().map(|word| word.load(Relaxed)).chain([0]);
        for (word, first) in words.zip((self.addresses.start..).step_by(8)) {
            if word == if run_start.is_some() { u64::MAX } else { 0 } {
                continue;
            }
            for (byte, address) in word.to_ne_bytes().into_iter().zip(first..) {
                if byte != 0 {
                    run_start.get_or_insert(address);
                } else if let Some(start) = run_start.take() {
                    self.read.insert(self.granules(start..address));
                }
            }
        }
    }

    #[inline]
    pub fn granules(&self, addresses: Range<u64>) -> Range<usize> {
        let first = self.addresses.start >> self.shift;
        let end = (addresses.end + (1 << self.shift) - 1) >> self.shift;
        ((addresses.start >> self.shift) - first) as usize..(end - first) as usize
    }

    /// The members of a set, as offsets within some of the region's addresses.
    pub fn offsets(&self, set: &Bits, within: Range<u64>) -> Vec<Range<usize>> {
        let offset = |granule: usize| {
            let address = ((self.addresses.start >> self.shift) + granule as u64) << self.shift;
            (address.clamp(within.start, within.end) - within.start) as usize
        };
        set.runs(self.granules(within.clone()))
            .into_iter()
            .map(|run| offset(run.start)..offset(run.end))
            .collect()
    }
}

/// Sorts ranges and joins those that overlap or, if `touching` is set, merely touch.
pub fn merge(mut ranges: Vec<Range<u64>>, touching: bool) -> Vec<Range<u64>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let joins = next.start < kept.end + u64::from(touching);
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins
    });
    ranges
}
