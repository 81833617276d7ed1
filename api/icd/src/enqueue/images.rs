//! Commands on images.

use super::{Events, Source, Target};
use crate::boundary::{Handle, Out, Ref, Result, bitfield, entry_points};
use crate::command_buffer::{Destination, SyncPoints, recordable};
use crate::memory::Memory;
use crate::queue::Queue;

entry_points!(
    fn clEnqueueReadImage(
        command_queue: Ref<Queue>,
        image: Ref<Memory>,
        blocking: bool,
        origin: [usize; 3],
        region: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
        ptr: Target,
        events: Events,
    ) -> Result<()> {
        // SAFETY: the application lends `ptr` until the command has ended.
        events.enqueue(command_queue, |command| unsafe {
            command.blocking(blocking).read_image(&image.core, origin, region, row_pitch, slice_pitch, ptr.0)
        })
    }

    fn clEnqueueWriteImage(
        command_queue: Ref<Queue>,
        image: Ref<Memory>,
        blocking: bool,
        origin: [usize; 3],
        region: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
        ptr: Source,
        events: Events,
    ) -> Result<()> {
        // SAFETY: the application lends `ptr` until the command has ended.
        events.enqueue(command_queue, |command| unsafe {
            command.blocking(blocking).write_image(&image.core, origin, region, row_pitch, slice_pitch, ptr.0)
        })
    }

    fn clEnqueueMapImage(
        command_queue: Ref<Queue>,
        image: Ref<Memory>,
        blocking: bool,
        map_flags: u64,
        origin: [usize; 3],
        region: [usize; 3],
        image_row_pitch: Out<usize>,
        image_slice_pitch: Out<usize>,
        events: Events,
    ) -> Result<Handle> {
        let flags = bitfield(map_flags, "map_flags")?;
        image_row_pitch.require("image_row_pitch")?;
        if image.core.image_info().is_some_and(|info| info.desc.slice_pitch != 0) {
            image_slice_pitch.require("image_slice_pitch of an array or 3D image")?;
        }
        let mapping = events.map(command_queue, |command| {
            command.blocking(blocking).map_image(&image.core, flags, origin, region)
        })?;
        image_row_pitch.set(mapping.row_pitch);
        image_slice_pitch.set(mapping.slice_pitch);
        Ok(mapping.pointer.cast())
    }
);

recordable!(
    #[recorded_by(clCommandCopyImageKHR)]
    fn clEnqueueCopyImage(
        command: Enqueue,
        src_image: Ref<Memory>,
        dst_image: Ref<Memory>,
        src_origin: [usize; 3],
        dst_origin: [usize; 3],
        region: [usize; 3],
    ) {
        command.copy_image(&src_image.core, &dst_image.core, src_origin, dst_origin, region)
    }

    #[recorded_by(clCommandCopyImageToBufferKHR)]
    fn clEnqueueCopyImageToBuffer(
        command: Enqueue,
        src_image: Ref<Memory>,
        dst_buffer: Ref<Memory>,
        src_origin: [usize; 3],
        region: [usize; 3],
        dst_offset: usize,
    ) {
        command.copy_image_to_buffer(&src_image.core, &dst_buffer.core, src_origin, region, dst_offset)
    }

    #[recorded_by(clCommandCopyBufferToImageKHR)]
    fn clEnqueueCopyBufferToImage(
        command: Enqueue,
        src_buffer: Ref<Memory>,
        dst_image: Ref<Memory>,
        src_offset: usize,
        dst_origin: [usize; 3],
        region: [usize; 3],
    ) {
        command.copy_buffer_to_image(&src_buffer.core, &dst_image.core, src_offset, dst_origin, region)
    }

    #[recorded_by(clCommandFillImageKHR)]
    fn clEnqueueFillImage(
        command: Enqueue,
        image: Ref<Memory>,
        fill_color: Source,
        origin: [usize; 3],
        region: [usize; 3],
    ) {
        // SAFETY: the application passes a colour for the image.
        let color = unsafe { fill_color_of(&image, fill_color) };
        command.fill_image(&image.core, color, origin, region)
    }
);

/// # Safety
/// `color` points at one `float` for a depth image, and else at four 32-bit components.
pub unsafe fn fill_color_of(image: &Memory, color: Source) -> [u32; 4] {
    let is_depth = image.core.image_info().is_some_and(|info| info.format.order == opencl_sys::CL_DEPTH);
    let components = if is_depth { 1 } else { 4 };
    // SAFETY: the caller vouches for that many components.
    let read = |index| unsafe { color.0.cast::<u32>().add(index).read_unaligned() };
    std::array::from_fn(|index| if index < components { read(index) } else { 0 })
}
