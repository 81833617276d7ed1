//! Contexts, and the objects that are made in them.

use crate::object::object;
use crate::{Device, Event, Pod, Program, Queue, Result, call, create, dispatch};
use opencl_sys::*;
use std::ptr::{null, null_mut};

object!(
    /// A context on one device.
    Context, clRetainContext, clReleaseContext, clGetContextInfo
);
object!(
    /// A buffer or sub-buffer.
    Buffer, clRetainMemObject, clReleaseMemObject, clGetMemObjectInfo
);
object!(
    /// An image. Its queries are those of `clGetImageInfo`.
    Image, clRetainMemObject, clReleaseMemObject, clGetImageInfo
);
object!(
    /// A sampler.
    Sampler, clRetainSampler, clReleaseSampler, clGetSamplerInfo
);

impl Context {
    /// Makes a context on `device`.
    pub fn new(device: &Device) -> Result<Self> {
        let device = device.raw();
        // SAFETY: the list holds one live device.
        create("clCreateContext", |code| unsafe {
            let make = dispatch(device).clCreateContext.expect("the driver fills its dispatch table");
            make(null(), 1, &device, None, null_mut(), code)
        })
        .map(Self)
    }

    pub(crate) fn device(&self) -> Result<cl_device_id> {
        Ok(self.info_list::<usize>(CL_CONTEXT_DEVICES)?[0] as cl_device_id)
    }

    /// Makes a queue with `CL_QUEUE_*` properties.
    pub fn queue(&self, properties: cl_command_queue_properties) -> Result<Queue> {
        let device = self.device()?;
        // SAFETY: both handles are live, and the new reference is ours.
        unsafe { call!(new clCreateCommandQueue(self.0, device, properties)).map(|raw| Queue::from_raw(raw)) }
    }

    /// Makes a buffer that holds a copy of `data`.
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Result<Buffer> {
        let host = data.as_ptr().cast_mut().cast();
        // SAFETY: the driver only reads the slice, and only during the call.
        unsafe { call!(new clCreateBuffer(self.0, CL_MEM_COPY_HOST_PTR, size_of_val(data), host)) }
            .map(Buffer)
    }

    /// Makes a buffer of `size` bytes with undefined contents.
    pub fn empty_buffer(&self, size: usize) -> Result<Buffer> {
        // SAFETY: no host memory is involved.
        unsafe { call!(new clCreateBuffer(self.0, CL_MEM_READ_WRITE, size, null_mut())) }.map(Buffer)
    }

    /// Makes an image with undefined contents; see [`Queue::write_image`].
    ///
    /// `format` is a channel order and type. `size` is as the region of a transfer of the whole
    /// image: the layers of an array follow its last dimension, and the rest is 1.
    pub fn image(
        &self,
        image_type: cl_mem_object_type,
        format: (u32, u32),
        size: [usize; 3],
    ) -> Result<Image> {
        let format = cl_image_format { image_channel_order: format.0, image_channel_data_type: format.1 };
        let desc = cl_image_desc {
            image_type,
            image_width: size[0],
            image_height: size[1],
            image_depth: size[2],
            image_array_size: if image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY { size[1] } else { size[2] },
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        // SAFETY: both descriptions outlive the call, and no host memory is involved.
        unsafe { call!(new clCreateImage(self.0, CL_MEM_READ_WRITE, &format, &desc, null_mut())) }.map(Image)
    }

    /// Makes a sampler with a `CL_ADDRESS_*` and a `CL_FILTER_*` mode.
    pub fn sampler(&self, normalized: bool, addressing: u32, filter: u32) -> Result<Sampler> {
        // SAFETY: the handle is live.
        unsafe { call!(new clCreateSampler(self.0, normalized.into(), addressing, filter)) }.map(Sampler)
    }

    /// Makes a user event.
    pub fn user_event(&self) -> Result<Event> {
        // SAFETY: the handle is live, and the new reference is ours.
        unsafe { call!(new clCreateUserEvent(self.0)).map(|raw| Event::from_raw(raw)) }
    }

    /// Makes a program from source, without building it.
    pub fn program(&self, source: impl AsRef<[u8]>) -> Result<Program> {
        let source = source.as_ref();
        // A length of zero would mean that the string is NUL-terminated.
        let mut start = if source.is_empty() { c"".as_ptr() } else { source.as_ptr().cast() };
        // SAFETY: the one string has the stated length, and the new reference is ours.
        unsafe {
            call!(new clCreateProgramWithSource(self.0, 1, &mut start, &source.len()))
                .map(|raw| Program::from_raw(raw))
        }
    }

    /// Makes a program of a SPIR-V module.
    pub fn program_from_il(&self, module: &[u8]) -> Result<Program> {
        // SAFETY: the handle is live, the length is the module's, and the new reference is handed over.
        unsafe {
            call!(new clCreateProgramWithIL(self.0, module.as_ptr().cast(), module.len()))
                .map(|raw| Program::from_raw(raw))
        }
    }

    /// Makes a program from what [`Program::binary`] gave, without building it.
    pub fn program_from_binary(&self, binary: &[u8]) -> Result<Program> {
        let (device, mut start) = (self.device()?, binary.as_ptr());
        // SAFETY: the one binary has the stated length, and the new reference is ours.
        unsafe {
            call!(new clCreateProgramWithBinary(self.0, 1, &device, &binary.len(), &mut start, null_mut()))
                .map(|raw| Program::from_raw(raw))
        }
    }

    /// Makes a program from source and builds it.
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program> {
        let program = self.program(source)?;
        program.build(options).map(|()| program)
    }
}
