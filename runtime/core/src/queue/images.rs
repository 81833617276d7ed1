//! Commands on images. An origin and a region count pixels, rows and slices; a 1D array's layers count as rows.

use super::Enqueue;
use crate::memory::{Address, Block};
use crate::{CommandType, Event, ImageKind, MapFlags, Mapping, Memory, Result, ensure};

impl Enqueue<'_> {
    /// Copies a region to the host, whose pitches are zero if it has no gaps.
    ///
    /// # Safety
    /// As for [`read_buffer`](Self::read_buffer), for the region at `host`.
    pub unsafe fn read_image(
        self,
        image: &Memory,
        origin: [usize; 3],
        region: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
        host: *mut u8,
    ) -> Result<Event> {
        let pixels = image.pixels("image", origin, region)?;
        let host = pixels.on_host(Address(host), row_pitch, slice_pitch)?;
        // SAFETY: the caller vouches for `host`.
        unsafe { self.download(CommandType::ReadImage, image, pixels.block, host) }
    }

    /// Copies a region from the host, whose pitches are zero if it has no gaps.
    ///
    /// # Safety
    /// As for [`write_buffer`](Self::write_buffer), for the region at `host`.
    pub unsafe fn write_image(
        self,
        image: &Memory,
        origin: [usize; 3],
        region: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
        host: *const u8,
    ) -> Result<Event> {
        let pixels = image.pixels("image", origin, region)?;
        let host = pixels.on_host(Address(host.cast_mut()), row_pitch, slice_pitch)?;
        // SAFETY: the caller vouches for `host`.
        unsafe { self.upload(CommandType::WriteImage, image, pixels.block, host) }
    }

    /// Copies a region between images of one format, whatever their kinds.
    pub fn copy_image(
        self,
        source: &Memory,
        target: &Memory,
        source_origin: [usize; 3],
        target_origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<Event> {
        let from = source.pixels("src_image", source_origin, region)?;
        let to = target.pixels("dst_image", target_origin, region)?;
        ensure!(
            from.format == to.format,
            ImageFormatMismatch,
            "src_image and dst_image have different formats"
        );
        self.copy(CommandType::CopyImage, (source, from.block), (target, to.block))
    }

    /// Copies a region into a buffer, without gaps, from `offset` on.
    pub fn copy_image_to_buffer(
        self,
        image: &Memory,
        buffer: &Memory,
        origin: [usize; 3],
        region: [usize; 3],
        offset: usize,
    ) -> Result<Event> {
        let (in_image, in_buffer) = pair(image, buffer, origin, region, offset)?;
        self.copy(CommandType::CopyImageToBuffer, (image, in_image), (buffer, in_buffer))
    }

    /// Copies the pixels that lie at `offset` of a buffer, without gaps, into a region.
    pub fn copy_buffer_to_image(
        self,
        buffer: &Memory,
        image: &Memory,
        offset: usize,
        origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<Event> {
        let (in_image, in_buffer) = pair(image, buffer, origin, region, offset)?;
        self.copy(CommandType::CopyBufferToImage, (buffer, in_buffer), (image, in_image))
    }

    /// Fills a region with red, green, blue and alpha: integers for an integer format, else the bits of floats.
    pub fn fill_image(
        self,
        image: &Memory,
        color: [u32; 4],
        origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<Event> {
        let pixels = image.pixels("image", origin, region)?;
        let pattern = &pixels.format.encode(color)[..pixels.format.element_size()];
        self.fill(CommandType::FillImage, image, pixels.block, pattern)
    }

    /// Maps a region for the host.
    pub fn map_image(
        self,
        image: &Memory,
        flags: MapFlags,
        origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<(Event, Mapping)> {
        let pixels = image.pixels("image", origin, region)?;
        self.map(CommandType::MapImage, image, flags, pixels.block)
    }
}

/// Checks a region of an image, and the range of a buffer that holds the same pixels.
fn pair(
    image: &Memory,
    buffer: &Memory,
    origin: [usize; 3],
    region: [usize; 3],
    offset: usize,
) -> Result<(Block, Block)> {
    buffer.expect_buffer("the buffer")?;
    let in_image = image.pixels("the image", origin, region)?.block;
    let is_line = image.image_info().is_some_and(|info| info.desc.kind == ImageKind::Image1DBuffer);
    ensure!(
        !is_line || image.parent() != Some(buffer),
        InvalidMemObject,
        "the image was made from the same buffer"
    );
    let start = buffer.line("the buffer", offset, in_image.bytes())?.start;
    Ok((in_image, Block::packed(start, in_image.size)))
}
