//! The answers of `clGetDeviceInfo`.

use super::Device;
use crate::boundary::reply::name_version;
use crate::boundary::{Ref, Reply, Result, entry_points};
use crate::platform::{self, version};
use opencl_sys::*;
use oxalis_core::{QueueProperties, clock, compiler, limits};

/// The width of the vector registers that kernels use.
const VECTOR_BYTES: u32 = 32;

const FP_CONFIG: u64 = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;

fn extensions() -> impl Iterator<Item = &'static str> {
    platform::EXTENSIONS.into_iter().chain(compiler::EXTENSIONS.iter().copied())
}

/// Those of `capabilities` whose feature the language has.
fn implied(capabilities: &[(&str, u64)]) -> u64 {
    let present = capabilities.iter().filter(|(feature, _)| compiler::FEATURES.contains(feature));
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

entry_points!(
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
            CL_DEVICE_EXTENSIONS => reply.text(extensions().collect::<Vec<_>>().join(" ")),
            CL_DEVICE_EXTENSIONS_WITH_VERSION => reply.versions(extensions(), platform::EXTENSION_VERSION),
            CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
                reply.boolean(true)
            }

            // The language. The string names the highest version that is fully backwards compatible.
            CL_DEVICE_OPENCL_C_VERSION => reply.text("OpenCL C 1.2 Oxalis"),
            CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => reply.uint(version(1, 2)),
            CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
                let versions = [version(1, 0), version(1, 1), version(1, 2), version(3, 0)];
                reply.list(&versions.map(|version| name_version("OpenCL C", version)))
            }
            CL_DEVICE_OPENCL_C_FEATURES => reply.versions(compiler::FEATURES.iter().copied(), version(3, 0)),
            CL_DEVICE_SINGLE_FP_CONFIG => reply.ulong(FP_CONFIG | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
            CL_DEVICE_DOUBLE_FP_CONFIG => reply.ulong(FP_CONFIG | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF),
            CL_DEVICE_HALF_FP_CONFIG => reply.ulong(0),
            CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => reply.ulong(atomic_capabilities()),
            CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
                reply.ulong(atomic_capabilities() | CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
            }
            CL_DEVICE_PRINTF_BUFFER_SIZE => reply.size(limits::PRINTF_BUFFER_BYTES),
            CL_DEVICE_MAX_PARAMETER_SIZE => reply.size(limits::MAX_PARAMETER_BYTES),

            // Execution.
            CL_DEVICE_MAX_COMPUTE_UNITS => reply.uint(units),
            CL_DEVICE_MAX_CLOCK_FREQUENCY => reply.uint(hardware().clock_mhz),
            CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => reply.uint(3),
            CL_DEVICE_MAX_WORK_ITEM_SIZES => reply.list(&[limits::MAX_WORK_GROUP_SIZE; 3]),
            CL_DEVICE_MAX_WORK_GROUP_SIZE => reply.size(limits::MAX_WORK_GROUP_SIZE),
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.size(crate::kernel::PREFERRED_MULTIPLE),
            CL_DEVICE_EXECUTION_CAPABILITIES => reply.ulong(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
            CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => reply.ulong(QueueProperties::all().bits()),
            CL_DEVICE_PROFILING_TIMER_RESOLUTION => reply.size(clock::resolution() as usize),
            CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => reply.boolean(true),

            // Work-items fill the lanes, so a kernel gains nothing by vector types of its own.
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => reply.uint(1),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => reply.uint(VECTOR_BYTES),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => reply.uint(VECTOR_BYTES / 2),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => {
                reply.uint(VECTOR_BYTES / 4)
            }
            CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
                reply.uint(VECTOR_BYTES / 8)
            }
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => reply.uint(0),

            // Memory.
            CL_DEVICE_ADDRESS_BITS => reply.uint(usize::BITS),
            CL_DEVICE_ENDIAN_LITTLE => reply.boolean(cfg!(target_endian = "little")),
            CL_DEVICE_HOST_UNIFIED_MEMORY => reply.boolean(true),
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

            // Optional features that are absent, by the type of their answer.
            CL_DEVICE_BUILT_IN_KERNELS | CL_DEVICE_IL_VERSION => reply.text(""),
            CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_ILS_WITH_VERSION => reply.versions([], 0),
            CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
                reply.size(0)
            }
            CL_DEVICE_PARTITION_AFFINITY_DOMAIN
            | CL_DEVICE_SVM_CAPABILITIES
            | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
            | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => reply.ulong(0),
            CL_DEVICE_IMAGE_PITCH_ALIGNMENT
            | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
            | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
            | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
            | CL_DEVICE_MAX_ON_DEVICE_QUEUES
            | CL_DEVICE_MAX_ON_DEVICE_EVENTS
            | CL_DEVICE_MAX_PIPE_ARGS
            | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
            | CL_DEVICE_PIPE_MAX_PACKET_SIZE
            | CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
            | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
            | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
            | CL_DEVICE_MAX_NUM_SUB_GROUPS => reply.uint(0),
            CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
            | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
            | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
            | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
            | CL_DEVICE_PIPE_SUPPORT => reply.boolean(false),

            _ => reply.unknown(param_name),
        }
    }
);
