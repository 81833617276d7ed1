//! Commands on shared virtual memory. A pointer is into one of the context's allocations, or else any of the host's.

use std::ops::Range;

use parking_lot::Mutex;

use super::Enqueue;
use super::buffers::or_hold;
use super::enqueue::Hold;
use crate::memory::{Address, Block, Source, Transfer};
use crate::observe::Subject;
use crate::scheduler::{Outcome, Work};
use crate::{CommandType, Event, MapFlags, Memory, Result, SvmFlags, bail, check, ensure};

impl Enqueue<'_> {
    /// Copies `size` bytes between regions that do not overlap.
    ///
    /// # Safety
    /// The bytes at `source` must be readable, and those at `target` writable, until the command has ended.
    pub unsafe fn svm_copy(self, target: *mut u8, source: *const u8, size: usize) -> Result<Event> {
        self.check([])?;
        let (from_allocation, from) = self.shared("src_ptr", source, size)?;
        let (to_allocation, to) = self.shared("dst_ptr", target, size)?;
        ensure!(
            target.addr().abs_diff(source.addr()) >= size,
            MemCopyOverlap,
            "the {size} bytes at src_ptr and at dst_ptr overlap"
        );
        let allocations = [from_allocation.as_ref(), to_allocation.as_ref()];
        // SAFETY: the caller vouches for both blocks.
        self.transfer(CommandType::SvmMemcpy, unsafe { Transfer::new(Source::Block(from), to, allocations) })
    }

    /// Repeats `pattern` over `size` bytes.
    ///
    /// # Safety
    /// The bytes at `target` must be writable until the command has ended.
    pub unsafe fn svm_fill(self, target: *mut u8, pattern: &[u8], size: usize) -> Result<Event> {
        self.check([])?;
        let source = Source::pattern(pattern)?;
        ensure!(
            target.addr().is_multiple_of(pattern.len()) && size.is_multiple_of(pattern.len()),
            InvalidValue,
            "svm_ptr {target:p} and size {size} must be multiples of pattern_size {}",
            pattern.len()
        );
        let (allocation, block) = self.shared("svm_ptr", target, size)?;
        // SAFETY: the caller vouches for the block.
        let transfer = unsafe { Transfer::new(source, block, [None, allocation.as_ref()]) };
        self.transfer(CommandType::SvmMemFill, transfer)
    }

    /// Hands `size` bytes to the host. They do not move, so this only takes its turn and tells the checker.
    pub fn svm_map(self, pointer: *mut u8, flags: MapFlags, size: usize) -> Result<Event> {
        self.check([])?;
        flags.check()?;
        ensure!(size > 0, InvalidValue, "the size of a mapping cannot be zero");
        let (allocation, block) = self.shared("svm_ptr", pointer, size)?;
        match allocation.filter(needs_mapping) {
            Some(allocation) => Ok(self.map(CommandType::SvmMap, &allocation, flags, block)?.0),
            None => self.submit(CommandType::SvmMap, None, Subject::default),
        }
    }

    /// Ends a mapping. The specification has no error for a pointer that is not mapped.
    pub fn svm_unmap(self, pointer: *mut u8) -> Result<Event> {
        self.check([])?;
        let work = self.shared("svm_ptr", pointer, 0)?.0.and_then(|allocation| {
            let (region, transfer) = allocation.unmap(pointer).ok()?;
            self.plan.iter().for_each(|plan| plan.unmaps(&allocation, &region));
            Some(or_hold(transfer, &allocation))
        });
        self.submit(CommandType::SvmUnmap, work, Subject::default)
    }

    /// Moves regions, each a pointer and a size, to the device or the host. They share one memory, so this only
    /// takes its turn.
    pub fn svm_migrate(self, regions: &[(*const u8, usize)]) -> Result<Event> {
        self.check([])?;
        ensure!(!regions.is_empty(), InvalidValue, "there are no svm_pointers to migrate");
        let allocations =
            regions.iter().map(|&(pointer, size)| Ok(self.shared("one of svm_pointers", pointer, size)?.0));
        let allocations = allocations.collect::<Result<Vec<_>>>()?;
        self.submit(CommandType::SvmMigrateMem, Some(Box::new(Hold(allocations))), Subject::default)
    }

    /// Frees allocations when the command's turn comes.
    pub fn svm_free(self, pointers: &[*mut u8]) -> Result<Event> {
        let context = self.queue.context().clone();
        for &pointer in pointers.iter().filter(|pointer| !pointer.is_null()) {
            let Some(allocation) = context.allocation_at(pointer).filter(|found| found.as_ptr() == pointer)
            else {
                bail!(
                    InvalidValue,
                    "{pointer:p} in svm_pointers is not the start of an allocation of the context"
                );
            };
            self.plan.iter().for_each(|plan| plan.frees(&allocation));
        }
        let addresses: Vec<_> = pointers.iter().copied().map(Address).collect();
        self.free(move || {
            for error in addresses.iter().filter_map(|address| context.take_allocation(address.0).err()) {
                context.notify(&format!("clEnqueueSVMFree: {error}"));
            }
        })
    }

    /// Calls `free` when the command's turn comes, for memory that the application frees in its own way.
    pub fn svm_free_with(self, free: impl FnOnce() + Send + 'static) -> Result<Event> {
        self.free(move || {
            check::host_is_called();
            free();
        })
    }

    fn free(self, free: impl FnOnce() + Send + 'static) -> Result<Event> {
        self.check([])?;
        self.submit(CommandType::SvmFree, Some(Box::new(Free(Mutex::new(Some(free))))), Subject::default)
    }

    /// Checks `size` bytes at the argument called `what`, and finds their allocation if they have one.
    fn shared(&self, what: &str, pointer: *const u8, size: usize) -> Result<(Option<Memory>, Block)> {
        ensure!(!pointer.is_null(), InvalidValue, "{what} must not be NULL");
        let allocation = self.queue.context().allocation_at(pointer);
        let (room, place) = match &allocation {
            Some(allocation) => (allocation.bytes_from(pointer), "its allocation"),
            None => ((isize::MAX as usize).saturating_sub(pointer.addr()), "the address space"),
        };
        ensure!(
            size <= room,
            InvalidValue,
            "{size} bytes at {what} do not fit in the {room} left of {place}"
        );
        Ok((allocation, Block::line(Address(pointer.cast_mut()), size)))
    }
}

fn needs_mapping(allocation: &Memory) -> bool {
    allocation.svm_flags().is_some_and(|flags| !flags.contains(SvmFlags::FINE_GRAIN_BUFFER))
}

struct Free<F>(Mutex<Option<F>>);

impl<F: FnOnce() + Send + 'static> Work for Free<F> {
    fn units(&self) -> u64 {
        1
    }

    fn nanos(&self) -> Option<u64> {
        None
    }

    fn run(&self, _: Range<u64>) -> Outcome {
        let free = self.0.lock().take();
        free.expect("a unit runs once")();
        Ok(())
    }
}
