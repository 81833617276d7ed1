//! Commands on buffers.

use super::{Events, Source, Target};
use crate::boundary::{Handle, Ref, Result, bitfield, ensure, entry_points, slice};
use crate::command_buffer::{Destination, SyncPoints, recordable};
use crate::memory::Memory;
use crate::queue::Queue;
use oxalis_core::Rect;

/// The size of the largest OpenCL C type, which bounds a fill pattern.
const MAX_PATTERN_BYTES: usize = 128;

entry_points!(
    fn clEnqueueReadBuffer(
        command_queue: Ref<Queue>,
        buffer: Ref<Memory>,
        blocking: bool,
        offset: usize,
        size: usize,
        ptr: Target,
        events: Events,
    ) -> Result<()> {
        // SAFETY: the application lends `ptr` until the command has ended.
        events.enqueue(command_queue, |command| unsafe {
            command.blocking(blocking).read_buffer(&buffer.core, offset, size, ptr.0)
        })
    }

    fn clEnqueueWriteBuffer(
        command_queue: Ref<Queue>,
        buffer: Ref<Memory>,
        blocking: bool,
        offset: usize,
        size: usize,
        ptr: Source,
        events: Events,
    ) -> Result<()> {
        // SAFETY: the application lends `ptr` until the command has ended.
        events.enqueue(command_queue, |command| unsafe {
            command.blocking(blocking).write_buffer(&buffer.core, offset, size, ptr.0)
        })
    }

    fn clEnqueueReadBufferRect(
        command_queue: Ref<Queue>,
        buffer: Ref<Memory>,
        blocking: bool,
        buffer_origin: [usize; 3],
        host_origin: [usize; 3],
        region: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
        host_row_pitch: usize,
        host_slice_pitch: usize,
        ptr: Target,
        events: Events,
    ) -> Result<()> {
        let in_buffer = Rect { origin: buffer_origin, row_pitch, slice_pitch };
        let on_host = Rect { origin: host_origin, row_pitch: host_row_pitch, slice_pitch: host_slice_pitch };
        // SAFETY: the application lends `ptr` until the command has ended.
        events.enqueue(command_queue, |command| unsafe {
            command.blocking(blocking).read_buffer_rect(&buffer.core, in_buffer, on_host, region, ptr.0)
        })
    }

    fn clEnqueueWriteBufferRect(
        command_queue: Ref<Queue>,
        buffer: Ref<Memory>,
        blocking: bool,
        buffer_origin: [usize; 3],
        host_origin: [usize; 3],
        region: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
        host_row_pitch: usize,
        host_slice_pitch: usize,
        ptr: Source,
        events: Events,
    ) -> Result<()> {
        let in_buffer = Rect { origin: buffer_origin, row_pitch, slice_pitch };
        let on_host = Rect { origin: host_origin, row_pitch: host_row_pitch, slice_pitch: host_slice_pitch };
        // SAFETY: the application lends `ptr` until the command has ended.
        events.enqueue(command_queue, |command| unsafe {
            command.blocking(blocking).write_buffer_rect(&buffer.core, in_buffer, on_host, region, ptr.0)
        })
    }

    fn clEnqueueMapBuffer(
        command_queue: Ref<Queue>,
        buffer: Ref<Memory>,
        blocking: bool,
        map_flags: u64,
        offset: usize,
        size: usize,
        events: Events,
    ) -> Result<Handle> {
        let flags = bitfield(map_flags, "map_flags")?;
        let mapping = events.map(command_queue, |command| {
            command.blocking(blocking).map_buffer(&buffer.core, flags, offset, size)
        })?;
        Ok(mapping.pointer.cast())
    }
);

recordable!(
    #[recorded_by(clCommandCopyBufferKHR)]
    fn clEnqueueCopyBuffer(
        command: Enqueue,
        src_buffer: Ref<Memory>,
        dst_buffer: Ref<Memory>,
        src_offset: usize,
        dst_offset: usize,
        size: usize,
    ) {
        command.copy_buffer(&src_buffer.core, &dst_buffer.core, src_offset, dst_offset, size)
    }

    #[recorded_by(clCommandCopyBufferRectKHR)]
    fn clEnqueueCopyBufferRect(
        command: Enqueue,
        src_buffer: Ref<Memory>,
        dst_buffer: Ref<Memory>,
        src_origin: [usize; 3],
        dst_origin: [usize; 3],
        region: [usize; 3],
        src_row_pitch: usize,
        src_slice_pitch: usize,
        dst_row_pitch: usize,
        dst_slice_pitch: usize,
    ) {
        let from = Rect { origin: src_origin, row_pitch: src_row_pitch, slice_pitch: src_slice_pitch };
        let to = Rect { origin: dst_origin, row_pitch: dst_row_pitch, slice_pitch: dst_slice_pitch };
        command.copy_buffer_rect(&src_buffer.core, &dst_buffer.core, from, to, region)
    }

    #[recorded_by(clCommandFillBufferKHR)]
    fn clEnqueueFillBuffer(
        command: Enqueue,
        buffer: Ref<Memory>,
        pattern: Source,
        pattern_size: usize,
        offset: usize,
        size: usize,
    ) {
        // SAFETY: the application passes a pattern of that size.
        let pattern = unsafe { fill_pattern(pattern, pattern_size) }?;
        command.fill_buffer(&buffer.core, pattern, offset, size)
    }
);

/// # Safety
/// `pattern` points at `size` bytes that outlive `'a`.
pub unsafe fn fill_pattern<'a>(pattern: Source, size: usize) -> Result<&'a [u8]> {
    let valid = size.is_power_of_two() && size <= MAX_PATTERN_BYTES;
    ensure!(valid, InvalidValue, "pattern_size is {size}, not a power of two up to {MAX_PATTERN_BYTES}");
    // SAFETY: the caller vouches for the bytes.
    unsafe { slice(pattern.0, size, "pattern") }
}
