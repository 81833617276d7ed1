//! Images: their formats, their shapes, and the blocks that their regions occupy.
//!
//! The API puts a 1D array's layers on the second axis. Kernels and blocks have layers on the third, always.

use oxalis_driver::image::{Descriptor, Format, channel_order};

use super::{Address, Backing, Block, MemFlags, Memory, Source, Transfer};
use crate::limits::{IMAGE_2D_MAX, IMAGE_3D_MAX, IMAGE_ARRAY_MAX, IMAGE_BUFFER_MAX};
use crate::scheduler::Work;
use crate::{Context, Result, bail, ensure, hardware};

cl_enum! {
    /// The dimensions of an image.
    pub enum ImageKind {
        Image2D = 0x10F1 "CL_MEM_OBJECT_IMAGE2D",
        Image3D = 0x10F2 "CL_MEM_OBJECT_IMAGE3D",
        Image2DArray = 0x10F3 "CL_MEM_OBJECT_IMAGE2D_ARRAY",
        Image1D = 0x10F4 "CL_MEM_OBJECT_IMAGE1D",
        Image1DArray = 0x10F5 "CL_MEM_OBJECT_IMAGE1D_ARRAY",
        Image1DBuffer = 0x10F6 "CL_MEM_OBJECT_IMAGE1D_BUFFER",
    }
}

impl ImageKind {
    /// The largest width, height, depth and array size; zero where the kind has none.
    fn limits(self) -> [usize; 4] {
        match self {
            Self::Image1D => [IMAGE_2D_MAX, 0, 0, 0],
            Self::Image1DBuffer => [IMAGE_BUFFER_MAX, 0, 0, 0],
            Self::Image1DArray => [IMAGE_2D_MAX, 0, 0, IMAGE_ARRAY_MAX],
            Self::Image2D => [IMAGE_2D_MAX, IMAGE_2D_MAX, 0, 0],
            Self::Image2DArray => [IMAGE_2D_MAX, IMAGE_2D_MAX, 0, IMAGE_ARRAY_MAX],
            Self::Image3D => [IMAGE_3D_MAX, IMAGE_3D_MAX, IMAGE_3D_MAX, 0],
        }
    }

    fn has_slices(self) -> bool {
        matches!(self, Self::Image1DArray | Self::Image2DArray | Self::Image3D)
    }

    /// Converts between the API's axes and a block's.
    fn swap_axes(self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        if self == Self::Image1DArray { [x, z, y] } else { [x, y, z] }
    }
}

/// The layout of a pixel, as `cl_image_format` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    /// A `cl_channel_order`; see [`compiler::image::channel_order`](crate::compiler::image::channel_order).
    pub order: u32,
    /// A `cl_channel_type`; see [`compiler::image::channel_type`](crate::compiler::image::channel_type).
    pub data_type: u32,
}

impl ImageFormat {
    /// The supported formats. They are the same for every kind of access.
    pub fn supported(kind: ImageKind, _: MemFlags) -> Vec<Self> {
        let all =
            Format::all().map(|format| Self { order: format.order(), data_type: format.channel_type() });
        all.filter(|format| format.suits(kind)).collect()
    }

    fn suits(self, kind: ImageKind) -> bool {
        self.order != channel_order::DEPTH || matches!(kind, ImageKind::Image2D | ImageKind::Image2DArray)
    }

    /// Whether an image of this format can share the pixels of one of the format `viewed`.
    fn can_view(self, viewed: Self) -> bool {
        use channel_order::{BGRA, DEPTH, R, RGBA, sBGRA, sRGBA};
        const VIEWS: [(u32, u32); 5] =
            [(sRGBA, RGBA), (RGBA, sRGBA), (sBGRA, BGRA), (BGRA, sBGRA), (DEPTH, R)];
        self == viewed || self.data_type == viewed.data_type && VIEWS.contains(&(self.order, viewed.order))
    }

    fn resolve(self, kind: ImageKind) -> Result<Format> {
        let Self { order, data_type } = self;
        ensure!(
            self.suits(kind),
            ImageFormatNotSupported,
            "only 2D images and their arrays can have CL_DEPTH"
        );
        match Format::new(order, data_type) {
            Some(format) => Ok(format),
            None if self.is_defined() => {
                bail!(
                    ImageFormatNotSupported,
                    "channel order {order:#x} with type {data_type:#x} is not supported"
                )
            }
            None => {
                bail!(InvalidImageFormatDescriptor, "order {order:#x} with type {data_type:#x} is no format")
            }
        }
    }

    /// Whether OpenCL has such a format: the packed types go with certain orders only.
    fn is_defined(self) -> bool {
        const RGB: u32 = 0x10B4;
        const RGBA: u32 = 0x10B5;
        const RGBX: u32 = 0x10BC;
        const PACKED_RGB: std::ops::RangeInclusive<u32> = 0x10D4..=0x10D6;
        const PACKED_RGBA: u32 = 0x10E0;
        (0x10B0..=0x10C3).contains(&self.order)
            && (0x10D0..=0x10E0).contains(&self.data_type)
            && (!PACKED_RGB.contains(&self.data_type) || [RGB, RGBX].contains(&self.order))
            && (self.data_type != PACKED_RGBA || self.order == RGBA)
    }
}

/// The shape of an image. Sizes that its kind does not have are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDesc {
    /// The dimensions.
    pub kind: ImageKind,
    /// Pixels in a row.
    pub width: usize,
    /// Rows in a slice.
    pub height: usize,
    /// Slices of a 3D image.
    pub depth: usize,
    /// Layers of an array.
    pub array_size: usize,
    /// Bytes from one row of the host's memory to the next; zero if there is no gap.
    pub row_pitch: usize,
    /// Bytes from one slice or layer of the host's memory to the next; zero if there is no gap.
    pub slice_pitch: usize,
}

impl ImageDesc {
    /// Checks the sizes, and returns them with zero for those that the kind does not have.
    fn sizes(&self) -> Result<[usize; 4]> {
        let mut sizes = [self.width, self.height, self.depth, self.array_size];
        let names = ["image_width", "image_height", "image_depth", "image_array_size"];
        for ((size, limit), name) in sizes.iter_mut().zip(self.kind.limits()).zip(names) {
            ensure!(
                limit == 0 || (1..=limit).contains(size),
                InvalidImageSize,
                "{name} is {size}, not from 1 to {limit}"
            );
            *size = limit.min(*size);
        }
        Ok(sizes)
    }

    /// Checks the pitches of the host's memory at `host`, which holds a `packed` image but for gaps.
    fn host_block(&self, host: Address, packed: Block, element_size: usize) -> Result<Block> {
        let given_slice_pitch = if self.kind.has_slices() { self.slice_pitch } else { 0 };
        ensure!(
            !host.0.is_null() || (self.row_pitch, given_slice_pitch) == (0, 0),
            InvalidImageDescriptor,
            "the pitches must be zero when host_ptr is null"
        );
        ensure!(
            self.row_pitch.is_multiple_of(element_size),
            InvalidImageDescriptor,
            "image_row_pitch is not a multiple of the pixel's {element_size} bytes"
        );
        pitched(host, packed.size, self.row_pitch, given_slice_pitch)
            .map_err(|rule| crate::Error::new(crate::Code::InvalidImageDescriptor, rule))
    }
}

/// A block in the host's memory, where a pitch of zero means that there is no gap.
fn pitched(
    start: Address,
    size: [usize; 3],
    row_pitch: usize,
    slice_pitch: usize,
) -> Result<Block, &'static str> {
    let row_pitch = if row_pitch == 0 { size[0] } else { row_pitch };
    let rows = row_pitch.saturating_mul(size[1]);
    let slice_pitch = if slice_pitch == 0 { rows } else { slice_pitch };
    if row_pitch < size[0] {
        Err("the row pitch is less than the bytes in a row")
    } else if slice_pitch < rows {
        Err("the slice pitch is less than the row pitch times the height")
    } else if slice_pitch.saturating_mul(size[2]) > isize::MAX as usize {
        Err("the pitches reach beyond the address space")
    } else {
        Ok(Block { start, size, row_pitch, slice_pitch })
    }
}

/// What `clGetImageInfo` tells of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageInfo {
    /// The format.
    pub format: ImageFormat,
    /// The bytes in a pixel.
    pub element_size: usize,
    /// The shape, with the image's own pitches, and zero for what its kind does not have.
    pub desc: ImageDesc,
}

pub(super) struct Image {
    info: ImageInfo,
    descriptor: Descriptor,
}

// SAFETY: the descriptor never changes, and its pointer is into the memory object that owns it.
unsafe impl Send for Image {}
// SAFETY: as above.
unsafe impl Sync for Image {}

impl Memory {
    /// An image of zero bytes, or one that shares the memory of `parent`: a buffer for a 1D buffer image, and
    /// a buffer or 2D image for a 2D image.
    pub fn image(
        context: &Context,
        flags: MemFlags,
        format: ImageFormat,
        desc: &ImageDesc,
        parent: Option<&Memory>,
    ) -> Result<Self> {
        // SAFETY: there is no host pointer.
        unsafe { Self::image_with_host(context, flags, format, desc, parent, std::ptr::null_mut()) }
    }

    /// An image that uses or copies the memory at `host`, as `flags` say; `host` is null if they say neither.
    ///
    /// # Safety
    /// As for [`buffer_with_host`](Self::buffer_with_host), for the bytes that `desc` describes.
    pub unsafe fn image_with_host(
        context: &Context,
        flags: MemFlags,
        format: ImageFormat,
        desc: &ImageDesc,
        parent: Option<&Memory>,
        host: *mut u8,
    ) -> Result<Self> {
        let flags = image_flags(context, flags, desc.kind, parent, host)?;
        let pixel = format.resolve(desc.kind)?;
        let element_size = pixel.element_size();
        let [width, height, depth, array_size] = desc.sizes()?;
        let pixels = [width, height.max(1), depth.max(array_size).max(1)];
        let packed = Block::packed(Address(host), [width * element_size, pixels[1], pixels[2]]);
        let given = match parent {
            Some(parent) => parent.viewed_as(desc, format, packed, element_size)?,
            None => desc.host_block(Address(host), packed, element_size)?,
        };
        let limit = hardware::max_allocation() as usize;
        ensure!(
            packed.bytes() <= limit,
            InvalidImageSize,
            "the image needs more than the {limit} bytes available"
        );

        let layout = if parent.is_some() || flags.contains(MemFlags::USE_HOST_PTR) { given } else { packed };
        let size = layout.slice_pitch * pixels[2];
        let backing = match parent {
            Some(parent) => Backing::View { parent: parent.clone(), offset: 0 },
            None => Backing::new(flags, size, host)?,
        };
        let layout = Block { start: backing.data(), ..layout };
        if !host.is_null() && layout.start != given.start {
            // SAFETY: the caller vouches for `host`, and `backing` outlives the transfer.
            let copy = unsafe { Transfer::new(Source::Block(given), layout, [None, None]) };
            copy.run(0..copy.units()).expect("transfers do not fail");
        }

        let Block { start, row_pitch, slice_pitch, .. } = layout;
        let descriptor = Descriptor {
            data: start.0,
            row_pitch: row_pitch as u64,
            slice_pitch: slice_pitch as u64,
            size: pixels.map(|side| side as u32),
            format: pixel,
        };
        let slice_pitch = if desc.kind.has_slices() { slice_pitch } else { 0 };
        let desc = ImageDesc { kind: desc.kind, width, height, depth, array_size, row_pitch, slice_pitch };
        let image = Image { info: ImageInfo { format, element_size, desc }, descriptor };
        Ok(Self::assemble(context, flags, backing, size, Some(Box::new(image))))
    }

    /// Checks that an image which is `packed` but for gaps can share this object's memory, and gives its layout.
    fn viewed_as(
        &self,
        desc: &ImageDesc,
        format: ImageFormat,
        packed: Block,
        element_size: usize,
    ) -> Result<Block> {
        let mut row_pitch = if desc.kind == ImageKind::Image2D { desc.row_pitch } else { 0 };
        if let Some(ImageInfo { format: viewed, desc: shape, .. }) = self.image_info() {
            ensure!(
                (desc.kind, desc.width, desc.height) == (shape.kind, shape.width, shape.height)
                    && [0, shape.row_pitch].contains(&row_pitch),
                InvalidImageDescriptor,
                "image_desc differs from that of the image in mem_object"
            );
            ensure!(
                format.can_view(*viewed),
                InvalidImageFormatDescriptor,
                "image_format is not compatible with that of the image in mem_object"
            );
            row_pitch = shape.row_pitch;
        } else if desc.kind == ImageKind::Image2D {
            ensure!(
                row_pitch.is_multiple_of(element_size)
                    && self.0.host_view.0.addr().is_multiple_of(element_size),
                InvalidImageFormatDescriptor,
                "image_row_pitch and the buffer's address must be multiples of the pixel's {element_size} bytes"
            );
        }
        let layout = pitched(self.0.data, packed.size, row_pitch, 0)
            .map_err(|rule| crate::Error::new(crate::Code::InvalidImageDescriptor, rule))?;
        let (needed, room) = (layout.slice_pitch, self.size());
        ensure!(
            needed <= room,
            InvalidImageSize,
            "the image needs {needed} bytes, but mem_object has {room}"
        );
        Ok(layout)
    }

    /// The format and shape, if this is an image.
    pub fn image_info(&self) -> Option<&ImageInfo> {
        self.0.image.as_ref().map(|image| &image.info)
    }

    /// What a kernel receives for this image.
    pub(crate) fn descriptor(&self) -> Option<Descriptor> {
        self.0.image.as_ref().map(|image| image.descriptor)
    }

    /// Checks a region of this image, which the caller knows as `what`.
    pub(crate) fn pixels(&self, what: &str, origin: [usize; 3], region: [usize; 3]) -> Result<Pixels> {
        let Some(Image { info, descriptor }) = self.0.image.as_deref() else {
            bail!(InvalidMemObject, "{what} is not an image");
        };
        let kind = info.desc.kind;
        let extent = kind.swap_axes(descriptor.size.map(|side| side as usize));
        ensure!(
            (0..3).all(|axis| region[axis] > 0 && origin[axis].saturating_add(region[axis]) <= extent[axis]),
            InvalidValue,
            "region {region:?} at origin {origin:?} is empty or outside {what}, whose size is {extent:?}"
        );
        let ([x, y, z], [width, height, depth]) = (kind.swap_axes(origin), kind.swap_axes(region));
        let (row_pitch, slice_pitch) = (descriptor.row_pitch as usize, descriptor.slice_pitch as usize);
        let start = self.0.data.offset(x * info.element_size + y * row_pitch + z * slice_pitch);
        let block = Block { start, size: [width * info.element_size, height, depth], row_pitch, slice_pitch };
        Ok(Pixels { block, format: descriptor.format, kind })
    }
}

/// Checks an image's flags against its parent or host pointer, and adds those it inherits.
fn image_flags(
    context: &Context,
    flags: MemFlags,
    kind: ImageKind,
    parent: Option<&Memory>,
    host: *mut u8,
) -> Result<MemFlags> {
    let Some(parent) = parent else {
        flags.check(host)?;
        ensure!(kind != ImageKind::Image1DBuffer, InvalidImageDescriptor, "a 1D buffer image needs a buffer");
        return Ok(flags);
    };
    ensure!(
        kind == ImageKind::Image2D || kind == ImageKind::Image1DBuffer && parent.image_info().is_none(),
        InvalidImageDescriptor,
        "mem_object must be null, but for a 2D image or for the buffer of a 1D buffer image"
    );
    ensure!(parent.pipe_info().is_none(), InvalidImageDescriptor, "mem_object is a pipe");
    ensure!(parent.context() == context, InvalidImageDescriptor, "mem_object is of another context");
    let flags = flags.inherit(parent.flags())?;
    ensure!(host.is_null(), InvalidHostPtr, "host_ptr is given for an image that is made from mem_object");
    Ok(flags)
}

/// A checked region of an image.
pub(crate) struct Pixels {
    pub(crate) block: Block,
    pub(crate) format: Format,
    kind: ImageKind,
}

impl Pixels {
    /// Checks where the same region lies in the host's memory.
    pub(crate) fn on_host(&self, host: Address, row_pitch: usize, slice_pitch: usize) -> Result<Block> {
        ensure!(
            slice_pitch == 0 || self.kind.has_slices(),
            InvalidValue,
            "the slice pitch must be zero for an image without slices"
        );
        pitched(host, self.block.size, row_pitch, slice_pitch)
            .map_err(|rule| crate::Error::new(crate::Code::InvalidValue, rule))
    }
}
