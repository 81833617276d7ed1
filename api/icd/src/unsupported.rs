//! The entry points of optional features that the device does not advertise.
//!
//! Each checks its handles and then refuses as the specification's appendix on backwards
//! compatibility says. Those of extensions are here because loaders call them unchecked.

use crate::boundary::{Handle, Ref, Result, bail, entry_points};
use crate::context::Context;
use crate::device::Device;
use crate::memory::Memory;
use crate::program::Program;
use crate::queue::Queue;
use opencl_sys::*;

/// Declares a feature's entry points, which all give the same error.
macro_rules! refuse {
    ($code:ident, $sentence:literal: $(
        $name:ident($($parameter:ident: $type:ty),* $(; $($unused:ty),*)?) -> $output:tt;
    )*) => {
        entry_points!($(
            #[allow(unused_variables)]
            fn $name($($parameter: $type,)* $($(unused: $unused,)*)?) -> Result<$output> {
                bail!($code, $sentence)
            }
        )*);
    };
}

type Handles = *const Handle;
type Event = *mut cl_event;
type Size = *mut usize;
type ReleaseCallback = Option<unsafe extern "C" fn(cl_program, Handle)>;

refuse! {
    InvalidOperation, "the device does not support program clean-up kernels":
    clSetProgramReleaseCallback(program: Ref<Program>; ReleaseCallback, Handle) -> ();
}
refuse! {
    InvalidOperation, "the device does not support cl_ext_device_fission; use clCreateSubDevices":
    clCreateSubDevicesEXT(in_device: Ref<Device>; *const u64, u32, *mut Handle, *mut u32) -> ();
    clRetainDeviceEXT(device: Ref<Device>) -> ();
    clReleaseDeviceEXT(device: Ref<Device>) -> ();
}
refuse! {
    InvalidContext, "the context is not an OpenGL one, as the device shares nothing with OpenGL":
    clCreateFromGLBuffer(context: Ref<Context>; u64, u32) -> cl_mem;
    clCreateFromGLRenderbuffer(context: Ref<Context>; u64, u32) -> cl_mem;
    clCreateFromGLTexture(context: Ref<Context>; u64, u32, i32, u32) -> cl_mem;
    clCreateFromGLTexture2D(context: Ref<Context>; u64, u32, i32, u32) -> cl_mem;
    clCreateFromGLTexture3D(context: Ref<Context>; u64, u32, i32, u32) -> cl_mem;
    clCreateEventFromGLsyncKHR(context: Ref<Context>; cl_GLsync) -> cl_event;
    clEnqueueAcquireGLObjects(queue: Ref<Queue>; u32, Handles, u32, Handles, Event) -> ();
    clEnqueueReleaseGLObjects(queue: Ref<Queue>; u32, Handles, u32, Handles, Event) -> ();
}
refuse! {
    InvalidGlObject, "memobj has no OpenGL object":
    clGetGLObjectInfo(memobj: Ref<Memory>; *mut u32, *mut u32) -> ();
    clGetGLTextureInfo(memobj: Ref<Memory>; u32, usize, Handle, Size) -> ();
}
refuse! {
    InvalidOperation, "the device shares nothing with OpenGL or EGL":
    clGetGLContextInfoKHR(; *const isize, u32, usize, Handle, Size) -> ();
    clCreateFromEGLImageKHR(context: Ref<Context>; Handle, Handle, u64, *const isize) -> cl_mem;
    clCreateEventFromEGLSyncKHR(context: Ref<Context>; Handle, Handle) -> cl_event;
    clEnqueueAcquireEGLObjectsKHR(queue: Ref<Queue>; u32, Handles, u32, Handles, Event) -> ();
    clEnqueueReleaseEGLObjectsKHR(queue: Ref<Queue>; u32, Handles, u32, Handles, Event) -> ();
}
