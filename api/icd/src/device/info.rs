//! The answers of `clGetDeviceInfo`.

use super::Device;
use crate::boundary::reply::name_version;
use crate::boundary::{Ref, Reply, Result, entry_points};
use crate::command_buffer::Fields;
use crate::extensions;
use crate::platform::{self, version};
use opencl_sys::*;
use oxalis_core::compiler::{self, spirv};
use oxalis_core::{clock, limits};
use std::ffi::CString;
use std::sync::LazyLock;

/// The width of the vector registers that kernels use.
const VECTOR_BYTES: u32 = 32;

const QUEUE_PROPERTIES: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

const FP_CONFIG: u64 = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;

const LANGUAGE_VERSIONS: [(u32, u32); 6] = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)];

/// The queries of `cl_ext_float_atomics`, which `opencl_sys` lacks.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4233;

/// The application is given pointers to these names, and keeps them.
static SPIRV_INSTRUCTION_SETS: LazyLock<Vec<CString>> = LazyLock::new(|| c_strings(spirv::INSTRUCTION_SETS));
static SPIRV_EXTENSIONS: LazyLock<Vec<CString>> = LazyLock::new(|| c_strings(spirv::EXTENSIONS));

fn c_strings(names: &[&str]) -> Vec<CString> {
    names.iter().map(|&name| CString::new(name).expect("a name has no NUL")).collect()
}

fn has(feature: &str) -> bool {
    compiler::FEATURES.contains(&feature)
}

/// Those of `capabilities` whose feature the language has.
fn implied(capabilities: &[(&str, u64)]) -> u64 {
    let present = capabilities.iter().filter(|(feature, _)| has(feature));
    present.fold(0, |all, (_, capability)| all | capability)
}

fn atomic_capabilities() -> u64 {
    let optional = implied(&[
        ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
        ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
        ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
    ]);
    CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | optional
}

/// The atomic operations on the type that features call `name`: a bit each, and 16 bits higher for local memory.
fn float_atomics(name: &str) -> u64 {
    let in_space = |space: &str| {
        let has_operation = |operation| has(&format!("__opencl_c_ext_{name}_{space}_atomic_{operation}"));
        // Only `half` has a feature for loads and stores; the other types have them in the core language.
        let operations =
            [name != "fp16" || has_operation("load_store"), has_operation("add"), has_operation("min_max")];
        operations.into_iter().enumerate().map(|(bit, present)| u64::from(present) << bit).sum::<u64>()
    };
    in_space("global") | in_space("local") << 16
}

fn named_versions(name: &str, versions: &[(u32, u32)]) -> Vec<cl_name_version> {
    versions.iter().map(|&(major, minor)| name_version(name, version(major, minor))).collect()
}

/// A UUID of version 8 that depends on `name` alone. It is an FNV-1a hash, so that no release changes it.
fn uuid(name: &str) -> [u8; 16] {
    const BASIS: u128 = 0x6c62272e_07bb0142_62b82175_6295c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    let mut bytes =
        name.bytes().fold(BASIS, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME)).to_be_bytes();
    bytes[6] = bytes[6] & 0x0f | 0x80;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    bytes
}

entry_points!(
    #[allow(non_upper_case_globals, reason = "the specification names the queries")]
    fn clGetDeviceInfo(device: Ref<Device>, param_name: u32, reply: Reply) -> Result<()> {
        let (hardware, units) = (|| device.core.hardware(), device.core.compute_units());
        match param_name {
            // Identity.
            CL_DEVICE_TYPE => reply.ulong(CL_DEVICE_TYPE_CPU),
            CL_DEVICE_PLATFORM => reply.handle(platform::handle()),
            CL_DEVICE_NAME => reply.text(format!("Oxalis on {}", hardware().name)),
            CL_DEVICE_VENDOR => reply.text(&hardware().vendor),
            CL_DEVICE_VENDOR_ID => reply.uint(hardware().vendor_id),
            CL_DRIVER_VERSION => reply.text(env!("CARGO_PKG_VERSION")),
            CL_DEVICE_PROFILE => reply.text(platform::PROFILE),
            CL_DEVICE_VERSION => reply.text(platform::VERSION),
            CL_DEVICE_NUMERIC_VERSION => reply.uint(platform::NUMERIC_VERSION),
            // The form is required, and a real date would be a claim.
            CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => reply.text("v0000-01-01-00"),
            CL_DEVICE_EXTENSIONS => reply.text(extensions::all().join(" ")),
            CL_DEVICE_EXTENSIONS_WITH_VERSION => reply.versions(&extensions::all(), extensions::version_of),
            CL_DEVICE_UUID => reply.list(&uuid(&format!("Oxalis on {}", hardware().name))),
            CL_DRIVER_UUID => reply.list(&uuid(platform::VERSION)),
            // Locally unique identifiers are a matter of Windows.
            CL_DEVICE_LUID_VALID => reply.boolean(false),
            CL_DEVICE_LUID => reply.list(&[0u8; CL_LUID_SIZE as usize]),
            CL_DEVICE_NODE_MASK => reply.uint(0),
            CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
                reply.boolean(true)
            }

            // The language. The string names the highest version that is fully backwards compatible.
            CL_DEVICE_OPENCL_C_VERSION => reply.text("OpenCL C 2.0 Oxalis"),
            CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => reply.uint(version(2, 0)),
            CL_DEVICE_OPENCL_C_ALL_VERSIONS => reply.list(&named_versions("OpenCL C", &LANGUAGE_VERSIONS)),
            CL_DEVICE_OPENCL_C_FEATURES => reply.versions(compiler::FEATURES, |_| version(3, 0)),
            CL_DEVICE_SINGLE_FP_CONFIG => reply.ulong(FP_CONFIG | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
            CL_DEVICE_DOUBLE_FP_CONFIG => reply.ulong(FP_CONFIG | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF),
            CL_DEVICE_HALF_FP_CONFIG => reply.ulong(FP_CONFIG),
            CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => reply.boolean(has("__opencl_c_generic_address_space")),
            CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
                reply.boolean(has("__opencl_c_work_group_collective_functions"))
            }
            CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
                reply.size(limits::MAX_GLOBAL_VARIABLE_BYTES)
            }
            CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => reply.ulong(implied(&[
                ("__opencl_c_kernel_clock_scope_device", CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR),
                ("__opencl_c_kernel_clock_scope_work_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR),
                ("__opencl_c_kernel_clock_scope_sub_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR),
            ])),
            CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => reply.ulong(
                CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED
                    | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT,
            ),
            // No form is faster than the same arithmetic written out.
            CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
            | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
                reply.list(&[CL_FALSE; 6])
            }
            CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => reply.ulong(atomic_capabilities()),
            CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => reply.ulong(
                atomic_capabilities() | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
            ),
            CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => reply.ulong(float_atomics("fp16")),
            CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => reply.ulong(float_atomics("fp32")),
            CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => reply.ulong(float_atomics("fp64")),
            // Zero stands for the type's own alignment.
            CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
            | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
            | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => reply.uint(0),
            CL_DEVICE_PRINTF_BUFFER_SIZE => reply.size(limits::PRINTF_BUFFER_BYTES),
            CL_DEVICE_MAX_PARAMETER_SIZE => reply.size(limits::MAX_PARAMETER_BYTES),

            // SPIR-V.
            CL_DEVICE_IL_VERSION => {
                let names = spirv::VERSIONS.iter().map(|(major, minor)| format!("SPIR-V_{major}.{minor}"));
                reply.text(names.collect::<Vec<_>>().join(" "))
            }
            CL_DEVICE_ILS_WITH_VERSION => reply.list(&named_versions("SPIR-V", spirv::VERSIONS)),
            CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => reply.strings(&SPIRV_INSTRUCTION_SETS),
            CL_DEVICE_SPIRV_EXTENSIONS => reply.strings(&SPIRV_EXTENSIONS),
            CL_DEVICE_SPIRV_CAPABILITIES => reply.list(spirv::CAPABILITIES),

            // Execution.
            CL_DEVICE_MAX_COMPUTE_UNITS => reply.uint(units),
            CL_DEVICE_MAX_CLOCK_FREQUENCY => reply.uint(hardware().clock_mhz),
            CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => reply.uint(3),
            CL_DEVICE_MAX_WORK_GROUP_SIZES => reply.list(&[limits::MAX_WORK_GROUP_SIZE; 3]),
            CL_DEVICE_MAX_WORK_GROUP_SIZE => reply.size(limits::MAX_WORK_GROUP_SIZE),
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                reply.size(crate::work_groups::PREFERRED_MULTIPLE)
            }
            CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => reply.boolean(true),
            CL_DEVICE_MAX_NUM_SUB_GROUPS => {
                reply.uint((limits::MAX_WORK_GROUP_SIZE / limits::SUB_GROUP_SIZE) as u32)
            }
            CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
                reply.boolean(compiler::EXTENSIONS.contains(&"cl_khr_subgroups"))
            }
            CL_DEVICE_EXECUTION_CAPABILITIES => reply.ulong(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
            CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => reply.ulong(QUEUE_PROPERTIES),
            CL_DEVICE_PROFILING_TIMER_RESOLUTION => reply.size(clock::resolution() as usize),
            CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => reply.boolean(true),

            // Command buffers, on-device queues and pipes.
            CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => reply.ulong(
                CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                    | CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR
                    | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
            ),
            CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => reply.ulong(Fields::all().bits()),
            CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => reply.ulong(0),
            CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR
            | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => reply.ulong(QUEUE_PROPERTIES),
            CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
                reply.ulong(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
            }
            CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => {
                reply.uint(limits::DEVICE_QUEUE_PREFERRED_BYTES as u32)
            }
            CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => reply.uint(limits::DEVICE_QUEUE_MAX_BYTES as u32),
            CL_DEVICE_MAX_ON_DEVICE_QUEUES => reply.uint(limits::MAX_DEVICE_QUEUES as u32),
            CL_DEVICE_MAX_ON_DEVICE_EVENTS => reply.uint(limits::MAX_DEVICE_EVENTS as u32),
            CL_DEVICE_PIPE_SUPPORT => reply.boolean(has("__opencl_c_pipes")),
            CL_DEVICE_MAX_PIPE_ARGS => reply.uint(limits::MAX_PIPE_ARGS as u32),
            CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => reply.uint(limits::PIPE_MAX_ACTIVE_RESERVATIONS as u32),
            CL_DEVICE_PIPE_MAX_PACKET_SIZE => reply.uint(limits::PIPE_MAX_PACKET_BYTES as u32),

            // Work-items fill the lanes, so a kernel gains nothing by vector types of its own.
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
            | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => reply.uint(1),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => reply.uint(VECTOR_BYTES),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => reply.uint(VECTOR_BYTES / 2),
            // Arithmetic on `half` is done in `float`.
            CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF
            | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
            | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => reply.uint(VECTOR_BYTES / 4),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
                reply.uint(VECTOR_BYTES / 8)
            }

            // Memory.
            CL_DEVICE_ADDRESS_BITS => reply.uint(usize::BITS),
            CL_DEVICE_ENDIAN_LITTLE => reply.boolean(cfg!(target_endian = "little")),
            CL_DEVICE_HOST_UNIFIED_MEMORY => reply.boolean(true),
            CL_DEVICE_SVM_CAPABILITIES => reply.ulong(
                CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
                    | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                    | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
                    | CL_DEVICE_SVM_ATOMICS,
            ),
            CL_DEVICE_ERROR_CORRECTION_SUPPORT => reply.boolean(false),
            CL_DEVICE_GLOBAL_MEM_SIZE => reply.ulong(hardware().memory_bytes),
            CL_DEVICE_MAX_MEM_ALLOC_SIZE => reply.ulong(hardware().max_allocation),
            CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => reply.uint(CL_READ_WRITE_CACHE),
            CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => reply.uint(hardware().cache_line),
            CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => reply.ulong(hardware().cache_bytes),
            CL_DEVICE_MEM_BASE_ADDR_ALIGN => reply.uint(limits::BASE_ALIGNMENT as u32 * u8::BITS),
            CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => reply.uint(limits::BASE_ALIGNMENT as u32),
            CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => reply.ulong(limits::CONSTANT_BUFFER_BYTES as u64),
            CL_DEVICE_MAX_CONSTANT_ARGS => reply.uint(limits::MAX_CONSTANT_ARGS as u32),
            CL_DEVICE_LOCAL_MEM_TYPE => reply.uint(CL_GLOBAL),
            CL_DEVICE_LOCAL_MEM_SIZE => reply.ulong(limits::LOCAL_MEMORY_BYTES as u64),

            // Images.
            CL_DEVICE_IMAGE_SUPPORT => reply.boolean(true),
            CL_DEVICE_MAX_READ_IMAGE_ARGS
            | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
            | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => reply.uint(limits::MAX_IMAGE_ARGS as u32),
            CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => reply.size(limits::IMAGE_2D_MAX),
            CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
                reply.size(limits::IMAGE_3D_MAX)
            }
            CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => reply.size(limits::IMAGE_BUFFER_MAX),
            CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => reply.size(limits::IMAGE_ARRAY_MAX),
            // In pixels: an image can lie anywhere in a buffer.
            CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => reply.uint(1),
            CL_DEVICE_MAX_SAMPLERS => reply.uint(limits::MAX_SAMPLERS as u32),

            // Partitioning. One compute unit cannot be split.
            CL_DEVICE_PARENT_DEVICE => reply.handle(Ref::handle_of(device.parent.as_ref())),
            CL_DEVICE_REFERENCE_COUNT => reply.uint(device.references()),
            CL_DEVICE_PARTITION_MAX_SUB_DEVICES => reply.uint(if units > 1 { units } else { 0 }),
            CL_DEVICE_PARTITION_PROPERTIES if units == 1 => reply.list(&[0isize]),
            CL_DEVICE_PARTITION_PROPERTIES => {
                reply.list(&[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
            }
            CL_DEVICE_PARTITION_TYPE => reply.list(&device.partition_type),

            // Optional features that are absent.
            CL_DEVICE_BUILT_IN_KERNELS => reply.text(""),
            CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => reply.list::<cl_name_version>(&[]),
            CL_DEVICE_PARTITION_AFFINITY_DOMAIN => reply.ulong(0),

            _ => reply.unknown(param_name),
        }
    }
);
