//! The `clCommand*` calls. Each is its `clEnqueue*` twin with sync points in place of events.

use super::CommandBuffer;
use crate::boundary::parameter::parameters;
use crate::boundary::{Code, Handle, Out, Properties, Ref, Result, ensure, entry_points, slice};
use crate::enqueue::{Source, fill_color_of, fill_pattern, work_size};
use crate::kernel::Kernel;
use crate::memory::Memory;
use oxalis_core::{Enqueue, Rect, SyncPoint};
use std::ffi::c_void;

/// `command_buffer`, `command_queue` and `properties`.
pub struct Destination(Ref<CommandBuffer>);

impl crate::boundary::parameter::Parameter for Destination {
    type Raw = (Handle, Handle, *const u64);

    unsafe fn convert((buffer, queue, properties): Self::Raw, _: &'static str) -> Result<Self> {
        let buffer = Ref::get(buffer, "command_buffer")?;
        ensure!(queue.is_null(), InvalidCommandQueue, "command_queue must be NULL");
        // SAFETY: the application passes NULL or a list that ends with a zero name.
        let [] = unsafe { Properties::<u64>::convert(properties, "properties") }?
            .values([], Code::InvalidValue)?;
        Ok(Self(buffer))
    }

    unsafe fn handle((buffer, ..): Self::Raw) -> Handle {
        buffer
    }
}

/// `num_sync_points_in_wait_list`, `sync_point_wait_list`, `sync_point` and `mutable_handle`.
pub struct SyncPoints<'a> {
    wait_list: &'a [SyncPoint],
    sync_point: Out<u32>,
}

parameters! {
    [] SyncPoints<'_>: (u32, *const u32, *mut u32, *mut Handle) => |(count, list, sync_point, mutable_handle), _| {
        ensure!(
            (count == 0) == list.is_null(),
            InvalidSyncPointWaitListKhr,
            "sync_point_wait_list must be NULL exactly when its count is zero"
        );
        ensure!(mutable_handle.is_null(), InvalidValue, "mutable_handle must be NULL, since commands cannot be changed");
        // SAFETY: the application passes that many sync points, and NULL or room for one.
        unsafe {
            let wait_list = slice(list.cast(), count as usize, "sync_point_wait_list")?;
            Ok(Self { wait_list, sync_point: Out::new(sync_point) })
        }
    };
}

impl SyncPoints<'_> {
    fn record(
        self,
        to: Destination,
        command: impl FnOnce(Enqueue) -> Result<oxalis_core::Event>,
    ) -> Result<()> {
        self.sync_point.set(to.0.core.record(self.wait_list, command)?.0);
        Ok(())
    }
}

entry_points!(
    fn clCommandBarrierWithWaitListKHR(to: Destination, points: SyncPoints) -> Result<()> {
        points.record(to, |command| command.barrier())
    }

    fn clCommandCopyBufferKHR(
        to: Destination,
        src_buffer: Ref<Memory>,
        dst_buffer: Ref<Memory>,
        src_offset: usize,
        dst_offset: usize,
        size: usize,
        points: SyncPoints,
    ) -> Result<()> {
        points.record(to, |command| {
            command.copy_buffer(&src_buffer.core, &dst_buffer.core, src_offset, dst_offset, size)
        })
    }

    fn clCommandCopyBufferRectKHR(
        to: Destination,
        src_buffer: Ref<Memory>,
        dst_buffer: Ref<Memory>,
        src_origin: [usize; 3],
        dst_origin: [usize; 3],
        region: [usize; 3],
        src_row_pitch: usize,
        src_slice_pitch: usize,
        dst_row_pitch: usize,
        dst_slice_pitch: usize,
        points: SyncPoints,
    ) -> Result<()> {
        let source = Rect { origin: src_origin, row_pitch: src_row_pitch, slice_pitch: src_slice_pitch };
        let target = Rect { origin: dst_origin, row_pitch: dst_row_pitch, slice_pitch: dst_slice_pitch };
        points.record(to, |command| {
            command.copy_buffer_rect(&src_buffer.core, &dst_buffer.core, source, target, region)
        })
    }

    fn clCommandCopyBufferToImageKHR(
        to: Destination,
        src_buffer: Ref<Memory>,
        dst_image: Ref<Memory>,
        src_offset: usize,
        dst_origin: [usize; 3],
        region: [usize; 3],
        points: SyncPoints,
    ) -> Result<()> {
        points.record(to, |command| {
            command.copy_buffer_to_image(&src_buffer.core, &dst_image.core, src_offset, dst_origin, region)
        })
    }

    fn clCommandCopyImageKHR(
        to: Destination,
        src_image: Ref<Memory>,
        dst_image: Ref<Memory>,
        src_origin: [usize; 3],
        dst_origin: [usize; 3],
        region: [usize; 3],
        points: SyncPoints,
    ) -> Result<()> {
        points.record(to, |command| {
            command.copy_image(&src_image.core, &dst_image.core, src_origin, dst_origin, region)
        })
    }

    fn clCommandCopyImageToBufferKHR(
        to: Destination,
        src_image: Ref<Memory>,
        dst_buffer: Ref<Memory>,
        src_origin: [usize; 3],
        region: [usize; 3],
        dst_offset: usize,
        points: SyncPoints,
    ) -> Result<()> {
        points.record(to, |command| {
            command.copy_image_to_buffer(&src_image.core, &dst_buffer.core, src_origin, region, dst_offset)
        })
    }

    fn clCommandFillBufferKHR(
        to: Destination,
        buffer: Ref<Memory>,
        pattern: Source,
        pattern_size: usize,
        offset: usize,
        size: usize,
        points: SyncPoints,
    ) -> Result<()> {
        // SAFETY: the application passes a pattern of that size.
        let pattern = unsafe { fill_pattern(pattern, pattern_size) }?;
        points.record(to, |command| command.fill_buffer(&buffer.core, pattern, offset, size))
    }

    fn clCommandFillImageKHR(
        to: Destination,
        image: Ref<Memory>,
        fill_color: Source,
        origin: [usize; 3],
        region: [usize; 3],
        points: SyncPoints,
    ) -> Result<()> {
        // SAFETY: the application passes a colour for the image.
        let color = unsafe { fill_color_of(&image, fill_color) };
        points.record(to, |command| command.fill_image(&image.core, color, origin, region))
    }

    fn clCommandNDRangeKernelKHR(
        to: Destination,
        kernel: Ref<Kernel>,
        work_dim: u32,
        global_work_offset: *const usize,
        global_work_size: *const usize,
        local_work_size: *const usize,
        points: SyncPoints,
    ) -> Result<()> {
        // SAFETY: the application passes NULL or `work_dim` entries in each array, and vouches for its kernel.
        unsafe {
            let size = work_size(work_dim, global_work_offset, global_work_size, local_work_size)?;
            points.record(to, |command| command.kernel(&kernel.core, &size))
        }
    }

    fn clCommandSVMMemcpyKHR(
        to: Destination,
        dst_ptr: Handle,
        src_ptr: *const c_void,
        size: usize,
        points: SyncPoints,
    ) -> Result<()> {
        // SAFETY: the application lends both regions to every replay.
        points.record(to, |command| unsafe { command.svm_copy(dst_ptr.cast(), src_ptr.cast(), size) })
    }

    fn clCommandSVMMemFillKHR(
        to: Destination,
        svm_ptr: Handle,
        pattern: Source,
        pattern_size: usize,
        size: usize,
        points: SyncPoints,
    ) -> Result<()> {
        // SAFETY: the application passes a pattern of that size, and lends the region to every replay.
        unsafe {
            let pattern = fill_pattern(pattern, pattern_size)?;
            points.record(to, |command| command.svm_fill(svm_ptr.cast(), pattern, size))
        }
    }
);
