//! The extensions that the platform and the device report, and the functions that those add.

use crate::boundary::Handle;
use crate::platform::version;
use opencl_sys::cl_version;
use oxalis_core::compiler;

/// The extensions of the API. The compiler has those of the language.
const OF_API: &[&str] = &[
    "cl_khr_icd",
    "cl_ext_buffer_device_address",
    "cl_khr_command_buffer",
    "cl_khr_command_buffer_mutable_dispatch",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_versioning",
    "cl_khr_il_program",
    "cl_khr_priority_hints",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
    "cl_khr_throttle_hints",
];

/// The extensions whose version is not 1.0.0.
const VERSIONS: &[(&str, cl_version)] = &[
    ("cl_ext_buffer_device_address", version(1, 0) | 2),
    ("cl_khr_command_buffer", version(0, 9) | 8),
    ("cl_khr_command_buffer_mutable_dispatch", version(0, 9) | 5),
    ("cl_khr_integer_dot_product", version(2, 0)),
];

/// What the platform reports, and each of its devices.
pub fn all() -> Vec<&'static str> {
    [OF_API, compiler::EXTENSIONS].concat()
}

pub fn version_of(extension: &str) -> cl_version {
    VERSIONS.iter().find(|(name, _)| *name == extension).map_or(version(1, 0), |&(_, version)| version)
}

/// The function that an application or a loader asks for by name.
pub fn function(name: &[u8]) -> Option<Handle> {
    Some(match name {
        b"clIcdGetPlatformIDsKHR" => crate::platform::clGetPlatformIDs as Handle,
        // Not an extension, but ocl-icd asks for it here when the library does not export it.
        b"clGetPlatformInfo" => crate::platform::clGetPlatformInfo as Handle,
        b"clCreateCommandQueueWithPropertiesKHR" => {
            crate::queue::clCreateCommandQueueWithProperties as Handle
        }
        b"clCreateProgramWithILKHR" => crate::program::clCreateProgramWithIL as Handle,
        b"clGetKernelSubGroupInfoKHR" => crate::work_groups::clGetKernelSubGroupInfo as Handle,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => {
            crate::work_groups::clGetKernelSuggestedLocalWorkSize as Handle
        }
        b"clSetKernelArgDevicePointerEXT" => crate::svm::clSetKernelArgDevicePointerEXT as Handle,
        _ => return crate::command_buffer::function(name),
    })
}
