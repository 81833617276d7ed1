//! The Oxalis installable client driver: the OpenCL C API over [`oxalis_core`].
//!
//! This layer checks handles, pointers, raw enumerations, flags and property lists; rules that can be
//! stated on safe types are the core's. Each object kind has a module, where its entry points are
//! found by their C names. `boundary` holds what they share.
//!
//! Only the two functions below are exported. A loader reaches all else through the dispatch table,
//! so no symbol clashes with the loader's own or another driver's.

#![allow(non_snake_case, reason = "entry points bear their C names")]
#![allow(clippy::too_many_arguments, reason = "the specification sets the signatures")]

mod boundary;
mod command_buffer;
mod context;
mod device;
mod device_queue;
mod dispatch;
mod enqueue;
mod event;
mod extensions;
mod image;
mod kernel;
mod memory;
mod pipe;
mod platform;
mod program;
mod queue;
mod sampler;
mod svm;
mod unsupported;
mod work_groups;

use std::ffi::{c_char, c_void};

/// Finds an extension function by name. This is how loaders enter the library.
///
/// # Safety
/// `name` is NULL or NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the contract is the same.
    unsafe { platform::clGetExtensionFunctionAddress(name) }
}

/// Lists the platform for a loader, as `cl_khr_icd` specifies.
///
/// # Safety
/// `platforms` is NULL or has room for `num_entries` handles, and `num_platforms` is NULL or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    num_entries: u32,
    platforms: *mut *mut c_void,
    num_platforms: *mut u32,
) -> i32 {
    // SAFETY: the contract is the same.
    unsafe { platform::clGetPlatformIDs(num_entries, platforms, num_platforms) }
}
