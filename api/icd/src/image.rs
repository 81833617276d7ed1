//! Creating and querying images.

use crate::boundary::{
    Code, Error, Handle, Listing, Properties, Ref, Reply, Result, bail, bitfield, ensure, entry_points,
    publish,
};
use crate::context::Context;
use crate::memory::Memory;
use opencl_sys::*;
use oxalis_core::{ImageDesc, ImageFormat, ImageKind};

entry_points!(
    fn clCreateImage(
        context: Ref<Context>,
        flags: u64,
        image_format: Option<&cl_image_format>,
        image_desc: Option<&cl_image_desc>,
        host_ptr: Handle,
    ) -> Result<cl_mem> {
        let format = checked_format(image_format)?;
        // SAFETY: the application vouches for `host_ptr`.
        unsafe { create(context, Vec::new(), flags, format, checked_desc(image_desc)?, host_ptr) }
    }

    fn clCreateImageWithProperties(
        context: Ref<Context>,
        properties: Properties<cl_mem_properties>,
        flags: u64,
        image_format: Option<&cl_image_format>,
        image_desc: Option<&cl_image_desc>,
        host_ptr: Handle,
    ) -> Result<cl_mem> {
        let [] = properties.values([], Code::InvalidProperty)?;
        let (properties, format) = (properties.0.to_vec(), checked_format(image_format)?);
        // SAFETY: the application vouches for `host_ptr`.
        unsafe { create(context, properties, flags, format, checked_desc(image_desc)?, host_ptr) }
    }

    fn clCreateImage2D(
        context: Ref<Context>,
        flags: u64,
        image_format: Option<&cl_image_format>,
        width: usize,
        height: usize,
        row_pitch: usize,
        host_ptr: Handle,
    ) -> Result<cl_mem> {
        let kind = ImageKind::Image2D;
        let desc = ImageDesc { kind, width, height, depth: 0, array_size: 0, row_pitch, slice_pitch: 0 };
        // SAFETY: the application vouches for `host_ptr`.
        unsafe { create(context, Vec::new(), flags, checked_format(image_format)?, (desc, None), host_ptr) }
            .map_err(as_in_1_1)
    }

    fn clCreateImage3D(
        context: Ref<Context>,
        flags: u64,
        image_format: Option<&cl_image_format>,
        width: usize,
        height: usize,
        depth: usize,
        row_pitch: usize,
        slice_pitch: usize,
        host_ptr: Handle,
    ) -> Result<cl_mem> {
        ensure!(depth > 1, InvalidImageSize, "image_depth is {depth}, but must be above 1");
        let desc = ImageDesc {
            kind: ImageKind::Image3D,
            width,
            height,
            depth,
            array_size: 0,
            row_pitch,
            slice_pitch,
        };
        // SAFETY: the application vouches for `host_ptr`.
        unsafe { create(context, Vec::new(), flags, checked_format(image_format)?, (desc, None), host_ptr) }
            .map_err(as_in_1_1)
    }

    #[allow(unused_variables)]
    fn clGetSupportedImageFormats(
        context: Ref<Context>,
        flags: u64,
        image_type: u32,
        image_formats: Listing<cl_image_format>,
    ) -> Result<()> {
        let Some(kind) = ImageKind::from_code(image_type) else {
            bail!(InvalidValue, "image_type {image_type:#x} is not a type of image");
        };
        image_formats.check_room()?;
        image_formats
            .fill(ImageFormat::supported(kind, bitfield(flags, "flags")?).into_iter().map(raw_format))
    }

    fn clGetImageInfo(image: Ref<Memory>, param_name: u32, reply: Reply) -> Result<()> {
        let Some(info) = image.core.image_info() else {
            bail!(InvalidMemObject, "image is a buffer or a pipe, not an image");
        };
        match param_name {
            CL_IMAGE_FORMAT => reply.value(raw_format(info.format)),
            CL_IMAGE_ELEMENT_SIZE => reply.size(info.element_size),
            CL_IMAGE_ROW_PITCH => reply.size(info.desc.row_pitch),
            CL_IMAGE_SLICE_PITCH => reply.size(info.desc.slice_pitch),
            CL_IMAGE_WIDTH => reply.size(info.desc.width),
            CL_IMAGE_HEIGHT => reply.size(info.desc.height),
            CL_IMAGE_DEPTH => reply.size(info.desc.depth),
            CL_IMAGE_ARRAY_SIZE => reply.size(info.desc.array_size),
            CL_IMAGE_BUFFER => {
                let buffer = image.parent.as_ref().filter(|parent| parent.core.image_info().is_none());
                reply.handle(Ref::handle_of(buffer))
            }
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => reply.uint(0),
            _ => reply.unknown(param_name),
        }
    }
);

/// The calls of OpenCL 1.1 have no descriptor, and report bad pitches as a bad size.
fn as_in_1_1(error: Error) -> Error {
    match error.code() {
        Code::InvalidImageDescriptor => Error::new(Code::InvalidImageSize, error.message().to_owned()),
        _ => error,
    }
}

fn raw_format(format: ImageFormat) -> cl_image_format {
    cl_image_format { image_channel_order: format.order, image_channel_data_type: format.data_type }
}

fn checked_format(format: Option<&cl_image_format>) -> Result<ImageFormat> {
    let Some(format) = format else { bail!(InvalidImageFormatDescriptor, "image_format must not be NULL") };
    Ok(ImageFormat { order: format.image_channel_order, data_type: format.image_channel_data_type })
}

/// An image's shape, and the memory object that it is made from.
type Shape = (ImageDesc, Option<Ref<Memory>>);

fn checked_desc(desc: Option<&cl_image_desc>) -> Result<Shape> {
    let Some(desc) = desc else { bail!(InvalidImageDescriptor, "image_desc must not be NULL") };
    let Some(kind) = ImageKind::from_code(desc.image_type) else {
        bail!(InvalidImageDescriptor, "image_type {:#x} is not a type of image", desc.image_type);
    };
    let plain = desc.num_mip_levels == 0 && desc.num_samples == 0;
    ensure!(plain, InvalidImageDescriptor, "num_mip_levels and num_samples must be zero");
    let parent = Ref::<Memory>::find(desc.buffer);
    let found = parent.is_some() || desc.buffer.is_null();
    ensure!(found, InvalidImageDescriptor, "mem_object {}", Ref::<Memory>::fault(desc.buffer));
    let desc = ImageDesc {
        kind,
        width: desc.image_width,
        height: desc.image_height,
        depth: desc.image_depth,
        array_size: desc.image_array_size,
        row_pitch: desc.image_row_pitch,
        slice_pitch: desc.image_slice_pitch,
    };
    Ok((desc, parent))
}

/// # Safety
/// `host_ptr` is NULL or memory that suits `flags` and the shape.
unsafe fn create(
    context: Ref<Context>,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    format: ImageFormat,
    (desc, parent): Shape,
    host_ptr: Handle,
) -> Result<cl_mem> {
    let (flags, viewed) = (bitfield(flags, "flags")?, parent.as_ref().map(|parent| &parent.core));
    // SAFETY: the caller vouches for `host_ptr`.
    let core = unsafe {
        oxalis_core::Memory::image_with_host(&context.core, flags, format, &desc, viewed, host_ptr.cast())
    }?;
    Ok(publish(Memory { core, parent, context, properties }))
}
