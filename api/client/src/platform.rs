//! Finding a driver's platform and device.

use crate::object::{object, text};
use crate::{Error, Result, call, check};
use opencl_sys::cl_function_types::clGetPlatformIDs_t;
use opencl_sys::{CL_DEVICE_TYPE_ALL, cl_platform_id};
use std::ffi::{OsStr, c_char, c_void};
use std::ptr::null_mut;

/// The function through which a loader enters a driver.
pub type Entry = unsafe extern "C" fn(*const c_char) -> *mut c_void;

/// A driver's first platform.
#[derive(Clone, Copy, Debug)]
pub struct Platform(cl_platform_id);

// SAFETY: a platform is immutable and lives as long as the process.
unsafe impl Send for Platform {}
// SAFETY: as above.
unsafe impl Sync for Platform {}

impl Platform {
    /// Enters a driver that is linked in, given its `clGetExtensionFunctionAddress`.
    ///
    /// # Safety
    /// `entry` is that function of an installable client driver which stays loaded.
    pub unsafe fn linked(entry: Entry) -> Result<Self> {
        let mut platform = null_mut();
        // SAFETY: cl_khr_icd gives clIcdGetPlatformIDsKHR the signature of clGetPlatformIDs.
        let code = unsafe {
            let list: clGetPlatformIDs_t = std::mem::transmute(entry(c"clIcdGetPlatformIDsKHR".as_ptr()));
            list.ok_or(Error::NotADriver)?(1, &mut platform, null_mut())
        };
        check("clIcdGetPlatformIDsKHR", code).map(|()| Self(platform))
    }

    /// Opens a driver's shared library for the rest of the process.
    ///
    /// # Safety
    /// The library's initialisers and entry points behave as those of an OpenCL driver.
    pub unsafe fn load(library: impl AsRef<OsStr>) -> Result<Self> {
        // SAFETY: the caller vouches for the library, and leaking it keeps its code mapped.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(library)?));
            Self::linked(*library.get(b"clGetExtensionFunctionAddress\0").map_err(|_| Error::NotADriver)?)
        }
    }

    /// The handle.
    pub fn raw(&self) -> cl_platform_id {
        self.0
    }

    /// The answer to a query for a string.
    pub fn info_text(&self, name: u32) -> Result<String> {
        // SAFETY: the handle is live and `query` provides room for the reply.
        unsafe { call!(info clGetPlatformInfo(self.0, name)) }.map(|bytes| text(&bytes))
    }

    /// The platform's first device.
    pub fn device(&self) -> Result<Device> {
        let mut device = null_mut();
        // SAFETY: there is room for the one device asked for.
        unsafe { call!(clGetDeviceIDs(self.0, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())) }?;
        Ok(Device(device))
    }
}

object!(
    /// A device or sub-device.
    Device, clRetainDevice, clReleaseDevice, clGetDeviceInfo
);
