//! What all objects share: errors, calls through a handle's dispatch table, and reference counting.

use bytemuck::Pod;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_SUCCESS, cl_int};
use std::ffi::c_void;
use std::ptr::null_mut;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An entry point returned an error code.
    #[error("{call} returned {code}")]
    Call {
        /// The entry point's name.
        call: &'static str,
        /// Its `CL_*` code.
        code: cl_int,
    },
    /// A program did not build.
    #[error("the build failed with code {code}:\n{log}")]
    Build {
        /// The `CL_*` code.
        code: cl_int,
        /// The build log.
        log: String,
    },
    /// A library could not be opened.
    #[error(transparent)]
    Load(#[from] libloading::Error),
    /// A library does not offer `cl_khr_icd`.
    #[error("the library is not an OpenCL installable client driver")]
    NotADriver,
    /// A name or an option string cannot be passed to C.
    #[error(transparent)]
    Text(#[from] std::ffi::NulError),
}

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// The dispatch table of the driver that made `handle`.
///
/// # Safety
/// `handle` is a live handle of an installable client driver.
pub unsafe fn dispatch(handle: *mut c_void) -> &'static cl_icd_dispatch {
    // SAFETY: cl_khr_icd puts the table's address first in every object, and drivers stay loaded.
    unsafe { *handle.cast() }
}

/// Turns the code that `call` returned into a result.
pub fn check(call: &'static str, code: cl_int) -> Result<()> {
    if code == CL_SUCCESS { Ok(()) } else { Err(Error::Call { call, code }) }
}

/// Runs a call that reports through `errcode_ret`.
pub fn create<T>(call: &'static str, run: impl FnOnce(*mut cl_int) -> T) -> Result<T> {
    let mut code = CL_SUCCESS;
    let made = run(&mut code);
    check(call, code).map(|()| made)
}

/// Runs a `clGet*Info` call twice, for the size and for the value.
pub fn query<T: Pod>(
    call: &'static str,
    run: impl Fn(usize, *mut c_void, *mut usize) -> cl_int,
) -> Result<Vec<T>> {
    let mut size = 0;
    check(call, run(0, null_mut(), &mut size))?;
    let mut values = vec![T::zeroed(); size.div_ceil(size_of::<T>())];
    check(call, run(size, values.as_mut_ptr().cast(), null_mut()))?;
    Ok(values)
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(bytes)).into_owned()
}

/// Calls an entry point through the table of its first argument. Needs an `unsafe` block.
///
/// - `call!(clFinish(queue))` gives `Result<()>`.
/// - `call!(new clCreateUserEvent(context))` adds `errcode_ret` and gives `Result<cl_event>`.
/// - `call!(info clGetEventInfo(event, name))` adds the reply's arguments and gives `Result<Vec<T>>`.
#[macro_export]
macro_rules! call {
    (new $name:ident($handle:expr $(, $argument:expr)* $(,)?)) => {
        $crate::create(stringify!($name), |code| $crate::call!(@raw $name($handle, $($argument,)* code)))
    };
    (info $name:ident($handle:expr $(, $argument:expr)* $(,)?)) => {
        $crate::query(stringify!($name), |size, value, size_ret| {
            $crate::call!(@raw $name($handle, $($argument,)* size, value, size_ret))
        })
    };
    (@raw $name:ident($handle:expr $(, $argument:expr)*)) => {{
        let handle = $handle;
        $crate::dispatch(handle).$name.expect("the driver fills its dispatch table")(handle $(, $argument)*)
    }};
    ($name:ident($handle:expr $(, $argument:expr)* $(,)?)) => {
        $crate::check(stringify!($name), $crate::call!(@raw $name($handle $(, $argument)*)))
    };
}

/// Defines an owner of one reference to a handle, with its queries.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident, $retain:ident, $release:ident, $info:ident) => {
        $(#[$doc])*
        #[derive(Debug, PartialEq, Eq)]
        pub struct $name(*mut std::ffi::c_void);

        // SAFETY: an OpenCL handle may be used from any thread.
        unsafe impl Send for $name {}
        // SAFETY: the API is thread-safe but for setting kernel arguments, which takes `&mut self`.
        unsafe impl Sync for $name {}

        impl $name {
            /// Takes over one reference to `raw`.
            ///
            /// # Safety
            /// `raw` is a live handle of this kind, and the caller gives up a reference to it.
            pub unsafe fn from_raw(raw: *mut std::ffi::c_void) -> Self {
                Self(raw)
            }

            /// The handle, which stays owned by `self`.
            pub fn raw(&self) -> *mut std::ffi::c_void {
                self.0
            }

            /// A second reference to the same object.
            pub fn retain(&self) -> $crate::Result<Self> {
                // SAFETY: the handle is live.
                unsafe { $crate::call!($retain(self.0)) }.map(|()| Self(self.0))
            }

            /// The answer to a query, as a list.
            pub fn info_list<T: $crate::Pod>(&self, name: u32) -> $crate::Result<Vec<T>> {
                // SAFETY: the handle is live and `query` provides room for the reply.
                unsafe { $crate::call!(info $info(self.0, name)) }
            }

            /// The answer to a query for one value. Panics if it is not of `T`'s size.
            pub fn info<T: $crate::Pod>(&self, name: u32) -> $crate::Result<T> {
                self.info_list(name).map(|bytes| bytemuck::pod_read_unaligned(&bytes))
            }

            /// The answer to a query for a string.
            pub fn info_text(&self, name: u32) -> $crate::Result<String> {
                self.info_list(name).map(|bytes| $crate::object::text(&bytes))
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this reference is given up exactly once.
                let _ = unsafe { $crate::call!($release(self.0)) };
            }
        }
    };
}
pub(crate) use object;
