//! Programs, kernels and kernel arguments.

use crate::object::{object, text};
use crate::{Buffer, Error, Image, Pod, Result, Sampler, call};
use opencl_sys::*;
use std::ffi::CString;
use std::ptr::{null, null_mut};

object!(
    /// A program for one device.
    Program, clRetainProgram, clReleaseProgram, clGetProgramInfo
);
object!(
    /// A kernel and its arguments.
    Kernel, clRetainKernel, clReleaseKernel, clGetKernelInfo
);

impl Program {
    /// Builds the program. The error of a failed build carries the log.
    pub fn build(&self, options: &str) -> Result<()> {
        let options = CString::new(options)?;
        // SAFETY: the handle is live and the options are NUL-terminated.
        match unsafe { call!(clBuildProgram(self.0, 0, null(), options.as_ptr(), None, null_mut())) } {
            Err(Error::Call { code, .. }) => Err(Error::Build { code, log: self.log()? }),
            other => other,
        }
    }

    /// The log of the last build.
    pub fn log(&self) -> Result<String> {
        let device = self.info_list::<usize>(CL_PROGRAM_DEVICES)?[0] as cl_device_id;
        // SAFETY: both handles are live and `query` provides room for the reply.
        unsafe { call!(info clGetProgramBuildInfo(self.0, device, CL_PROGRAM_BUILD_LOG)) }
            .map(|log| text(&log))
    }

    /// The program's binary.
    pub fn binary(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.info(CL_PROGRAM_BINARY_SIZES)?];
        let mut targets = [bytes.as_mut_ptr()];
        let (size, value) = (size_of_val(&targets), targets.as_mut_ptr().cast());
        // SAFETY: the one target has the size that the driver asked for.
        unsafe { call!(clGetProgramInfo(self.0, CL_PROGRAM_BINARIES, size, value, null_mut())) }?;
        Ok(bytes)
    }

    /// Makes a kernel of a built program.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let name = CString::new(name)?;
        // SAFETY: the handle is live and the name is NUL-terminated.
        unsafe { call!(new clCreateKernel(self.0, name.as_ptr())) }.map(Kernel)
    }
}

/// A kernel argument. References to objects convert with `into`.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// The bytes of a scalar, vector or struct.
    Value(&'a [u8]),
    /// That many bytes of local memory.
    Local(usize),
    /// A null global or constant pointer.
    Null,
    /// A buffer.
    Buffer(&'a Buffer),
    /// An image.
    Image(&'a Image),
    /// A sampler.
    Sampler(&'a Sampler),
}

impl<'a> Argument<'a> {
    /// A value passed by copy.
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self::Value(bytemuck::bytes_of(value))
    }
}

macro_rules! object_arguments {
    ($($kind:ident),*) => {$(
        impl<'a> From<&'a $kind> for Argument<'a> {
            fn from(object: &'a $kind) -> Self {
                Self::$kind(object)
            }
        }
    )*};
}
object_arguments!(Buffer, Image, Sampler);

impl Kernel {
    /// Sets one argument.
    pub fn set_arg(&mut self, index: u32, argument: Argument) -> Result<()> {
        // SAFETY: below, `value` is null or points at `size` bytes.
        let set = |size, value| unsafe { call!(clSetKernelArg(self.0, index, size, value)) };
        let set_handle = |handle: cl_mem| set(size_of::<cl_mem>(), (&raw const handle).cast());
        match argument {
            Argument::Value(bytes) => set(bytes.len(), bytes.as_ptr().cast()),
            Argument::Local(size) => set(size, null()),
            Argument::Null => set_handle(null_mut()),
            Argument::Buffer(buffer) => set_handle(buffer.raw()),
            Argument::Image(image) => set_handle(image.raw()),
            Argument::Sampler(sampler) => set_handle(sampler.raw()),
        }
    }

    /// Sets the arguments in order.
    pub fn set_args(&mut self, arguments: &[Argument]) -> Result<()> {
        (0..).zip(arguments).try_for_each(|(index, &argument)| self.set_arg(index, argument))
    }
}
