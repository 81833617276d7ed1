//! The books of a pipe: a ring of packets that any number of threads write and read at once.
//!
//! Each end hands out runs of consecutive packets, which may be committed in any order. A run passes to the other
//! end once all runs before it are committed too, so no call ever waits for another work-item.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What a kernel's pipe argument points to.
#[derive(Debug)]
pub struct Pipe {
    /// The address of the first packet.
    storage: u64,
    packet_size: u32,
    capacity: u32,
    /// Indexed by [`READ`] and [`WRITE`].
    ends: Mutex<[End; 2]>,
}

const READ: usize = 0;
const WRITE: usize = 1;

/// Counts of packets since the pipe was made.
#[derive(Debug, Default)]
struct End {
    reserved: u64,
    committed: u64,
    /// The length of each committed run that waits for an earlier one, by its start.
    early: BTreeMap<u64, u64>,
}

/// A `reserve_id_t`: a place in the ring and a length, which is 0 if the reservation failed.
#[derive(Clone, Copy)]
struct Run {
    start: u64,
    length: u64,
}

impl Run {
    fn from_id(id: u64) -> Self {
        Self { start: id >> 32, length: id & u64::from(u32::MAX) }
    }

    fn id(self) -> u64 {
        self.start << 32 | self.length
    }
}

impl Pipe {
    /// An empty pipe that keeps `capacity` packets, at least one, at `storage`.
    pub fn new(storage: *mut u8, packet_size: u32, capacity: u32) -> Self {
        Self { storage: storage as u64, packet_size, capacity, ends: Mutex::default() }
    }

    /// The bytes in a packet.
    pub fn packet_size(&self) -> u32 {
        self.packet_size
    }

    /// The most packets that it holds.
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    fn ends(&self) -> MutexGuard<'_, [End; 2]> {
        self.ends.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reserve(&self, end: usize, length: u64) -> Option<Run> {
        let (mut ends, capacity) = (self.ends(), u64::from(self.capacity));
        let limit = if end == READ { ends[WRITE].committed } else { ends[READ].committed + capacity };
        let start = ends[end].reserved;
        (1..=limit - start).contains(&length).then(|| {
            ends[end].reserved += length;
            Run { start: start % capacity, length }
        })
    }

    /// Ignores a run that is not reserved.
    fn commit(&self, end: usize, run: Run) {
        let (end, capacity) = (&mut self.ends()[end], u64::from(self.capacity));
        let start = end.committed + (run.start + capacity - end.committed % capacity) % capacity;
        if run.length == 0 || start + run.length > end.reserved {
            return;
        }
        if start > end.committed {
            end.early.insert(start, run.length);
            return;
        }
        end.committed += run.length;
        while let Some(length) = end.early.remove(&end.committed) {
            end.committed += length;
        }
    }

    /// The address of a run's packet, if there is one and it has room for `size` bytes.
    fn packet(&self, run: Run, index: u64, size: u64) -> Option<u64> {
        let place = (run.start + index) % u64::from(self.capacity);
        let stride = u64::from(self.packet_size);
        (index < run.length && size <= stride).then(|| self.storage + place * stride)
    }

    fn length(&self) -> u64 {
        let ends = self.ends();
        ends[WRITE].committed - ends[READ].committed
    }
}

/// Defines host functions whose first argument is the address of a live [`Pipe`].
macro_rules! entries {
    ($(fn $name:ident($pipe:ident, $a:pat, $b:pat, $c:pat) $body:block)*) => {$(
        pub(crate) unsafe extern "C" fn $name(pipe: u64, $a: u64, $b: u64, $c: u64, _: u64, _: u64) -> u64 {
            // SAFETY: the library passes a kernel's pipe argument, which the launch keeps alive.
            let $pipe = unsafe { &*(pipe as *const Pipe) };
            $body
        }
    )*};
}

entries! {
    fn reserve(pipe, end, length, _) { pipe.reserve(end as usize, length).map_or(0, Run::id) }
    fn packet(pipe, id, index, size) { pipe.packet(Run::from_id(id), index, size).unwrap_or(0) }
    fn length(pipe, _, _, _) { pipe.length() }
    fn capacity(pipe, _, _, _) { pipe.capacity.into() }
    fn commit(pipe, end, id, _) {
        pipe.commit(end as usize, Run::from_id(id));
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_readable_once_those_before_it_are_committed() {
        let pipe = Pipe::new(std::ptr::null_mut(), 4, 5);
        for _lap in 0..4 {
            let [first, second] = [1, 3].map(|length| pipe.reserve(WRITE, length).unwrap());
            assert!(pipe.reserve(WRITE, 2).is_none());
            pipe.commit(WRITE, second);
            assert!(pipe.reserve(READ, 1).is_none());
            pipe.commit(WRITE, first);
            pipe.commit(WRITE, first);
            assert_eq!(pipe.length(), 4);
            let all = pipe.reserve(READ, 4).unwrap();
            assert_eq!(pipe.packet(all, 3, 4), pipe.packet(second, 2, 4));
            assert_eq!([pipe.packet(all, 4, 4), pipe.packet(all, 0, 5)], [None; 2]);
            pipe.commit(READ, all);
        }
    }
}
