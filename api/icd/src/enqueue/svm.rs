//! Commands on shared virtual memory.

use super::{Events, MigrationFlags, Source};
use crate::boundary::{Code, Handle, List, Ref, Result, UserData, bitfield, entry_points, slice};
use crate::command_buffer::{Destination, SyncPoints, recordable};
use crate::queue::Queue;
use opencl_sys::cl_command_queue;
use std::ffi::c_void;

entry_points!(
    fn clEnqueueSVMMemcpy(
        command_queue: Ref<Queue>,
        blocking: bool,
        dst_ptr: Handle,
        src_ptr: *const c_void,
        size: usize,
        events: Events,
    ) -> Result<()> {
        // SAFETY: the application lends both regions until the command has ended.
        events.enqueue(command_queue, |command| unsafe {
            command.blocking(blocking).svm_copy(dst_ptr.cast(), src_ptr.cast(), size)
        })
    }

    fn clEnqueueSVMMap(
        command_queue: Ref<Queue>,
        blocking: bool,
        map_flags: u64,
        svm_ptr: Handle,
        size: usize,
        events: Events,
    ) -> Result<()> {
        let flags = bitfield(map_flags, "map_flags")?;
        events
            .enqueue(command_queue, |command| command.blocking(blocking).svm_map(svm_ptr.cast(), flags, size))
    }

    fn clEnqueueSVMUnmap(command_queue: Ref<Queue>, svm_ptr: Handle, events: Events) -> Result<()> {
        events.enqueue(command_queue, |command| command.svm_unmap(svm_ptr.cast()))
    }

    fn clEnqueueSVMMigrateMem(
        command_queue: Ref<Queue>,
        num_svm_pointers: u32,
        svm_pointers: *mut *const c_void,
        sizes: *const usize,
        flags: u64,
        events: Events,
    ) -> Result<()> {
        let count = num_svm_pointers as usize;
        // SAFETY: the application passes that many pointers, and NULL or as many sizes.
        let (pointers, sizes) = unsafe {
            (slice(svm_pointers, count, "svm_pointers")?, slice(sizes, count, "sizes").unwrap_or(&[]))
        };
        bitfield::<MigrationFlags>(flags, "flags")?;
        let sizes = sizes.iter().copied().chain(std::iter::repeat(0));
        let regions: Vec<_> = pointers.iter().map(|pointer| pointer.cast()).zip(sizes).collect();
        events.enqueue(command_queue, |command| command.svm_migrate(&regions))
    }

    fn clEnqueueSVMFree(
        command_queue: Ref<Queue>,
        num_svm_pointers: u32,
        svm_pointers: *mut Handle,
        pfn_free_func: Option<unsafe extern "C" fn(cl_command_queue, u32, *mut Handle, Handle)>,
        user_data: UserData,
        events: Events,
    ) -> Result<()> {
        // SAFETY: the application passes NULL or that many pointers.
        let pointers =
            unsafe { List::new(num_svm_pointers, svm_pointers, "svm_pointers", Code::InvalidValue) }?.handles;
        let Some(free) = pfn_free_func else {
            let pointers: Vec<_> = pointers.iter().map(|pointer| pointer.cast()).collect();
            return events.enqueue(command_queue, |command| command.svm_free(&pointers));
        };
        let mut addresses: Vec<_> = pointers.iter().map(|pointer| pointer.expose_provenance()).collect();
        let queue = command_queue.clone();
        events.enqueue(command_queue, |command| {
            // SAFETY: the application passed the function for these arguments.
            command.svm_free_with(move || unsafe {
                free(queue.handle(), num_svm_pointers, addresses.as_mut_ptr().cast(), user_data.pointer())
            })
        })
    }
);

recordable!(
    #[recorded_by(clCommandSVMMemFillKHR)]
    fn clEnqueueSVMMemFill(
        command: Enqueue,
        svm_ptr: Handle,
        pattern: Source,
        pattern_size: usize,
        size: usize,
    ) {
        // SAFETY: the application passes a pattern of that size, and lends the region to every run of the command.
        unsafe {
            let pattern = super::fill_pattern(pattern, pattern_size)?;
            command.svm_fill(svm_ptr.cast(), pattern, size)
        }
    }
);
