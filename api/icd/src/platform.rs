//! The one platform, and the way loaders find it.

use crate::boundary::parameter::parameters;
use crate::boundary::{Handle, Listing, Reply, Result, ensure, entry_points};
use crate::dispatch::{DISPATCH, Dispatch};
use crate::extensions;
use opencl_sys::*;
use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

/// What the platform's handle points at.
static PLATFORM: &Dispatch = &DISPATCH;

pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.1 Oxalis ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: cl_version = version(3, 1);

pub const fn version(major: u32, minor: u32) -> cl_version {
    major << (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS) | minor << CL_VERSION_PATCH_BITS
}

pub fn handle() -> cl_platform_id {
    (&raw const PLATFORM) as Handle
}

/// A checked platform argument. NULL, whose meaning is ours to define, is this platform too.
pub struct Platform;

parameters! {
    [] Platform: Handle => |raw, name| {
        ensure!(raw.is_null() || raw == handle(), InvalidPlatform, "{name} ({raw:p}) is not this platform");
        Ok(Platform)
    };
}

entry_points!(
    fn clGetPlatformIDs(platforms: Listing<cl_platform_id>) -> Result<()> {
        platforms.check_wanted()?;
        platforms.fill([handle()].into_iter())
    }

    #[allow(unused_variables)]
    fn clGetPlatformInfo(platform: Platform, param_name: u32, reply: Reply) -> Result<()> {
        match param_name {
            CL_PLATFORM_PROFILE => reply.text(PROFILE),
            CL_PLATFORM_VERSION => reply.text(VERSION),
            CL_PLATFORM_NUMERIC_VERSION => reply.uint(NUMERIC_VERSION),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => reply.text("Oxalis"),
            CL_PLATFORM_EXTENSIONS => reply.text(extensions::all().join(" ")),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => reply.versions(&extensions::all(), extensions::version_of),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => reply.ulong(oxalis_core::clock::resolution()),
            CL_PLATFORM_ICD_SUFFIX_KHR => reply.text("OXALIS"),
            _ => reply.unknown(param_name),
        }
    }

    /// The compiler holds nothing between builds.
    #[allow(unused_variables)]
    fn clUnloadPlatformCompiler(platform: Platform) -> Result<()> {
        Ok(())
    }

    fn clUnloadCompiler() -> Result<()> {
        Ok(())
    }
);

pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> Handle {
    if name.is_null() {
        return null_mut();
    }
    // SAFETY: the application passes a NUL-terminated name.
    extensions::function(unsafe { CStr::from_ptr(name) }.to_bytes()).unwrap_or(null_mut())
}

pub unsafe extern "C" fn clGetExtensionFunctionAddressForPlatform(
    platform: Handle,
    name: *const c_char,
) -> Handle {
    // SAFETY: the contract for `name` is the same.
    if platform == handle() { unsafe { clGetExtensionFunctionAddress(name) } } else { null_mut() }
}
