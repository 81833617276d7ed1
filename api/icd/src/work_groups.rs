//! What a kernel tells of its work-groups and sub-groups.

use crate::boundary::{Handle, Ref, Reply, Result, bail, ensure, entry_points, slice};
use crate::device::Device;
use crate::enqueue::work_size;
use crate::kernel::Kernel;
use crate::queue::Queue;
use opencl_sys::*;
use oxalis_core::compiler::KernelInfo;
use oxalis_core::limits::SUB_GROUP_SIZE;
use std::ffi::c_void;

/// Work-groups whose first dimension is a multiple of this fill every SIMD lane.
pub const PREFERRED_MULTIPLE: usize = 8;

entry_points!(
    fn clGetKernelWorkGroupInfo(
        kernel: Ref<Kernel>,
        device: Handle,
        param_name: u32,
        reply: Reply,
    ) -> Result<()> {
        let device = queried_device(&kernel, device)?;
        let info = kernel.core.info_on(&device);
        match param_name {
            CL_KERNEL_WORK_GROUP_SIZE => reply.size(info.max_work_group_size),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                reply.list(&info.signature.required_local_size.unwrap_or_default())
            }
            CL_KERNEL_LOCAL_MEM_SIZE => reply.ulong(kernel.core.local_memory_size(&device)),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.size(PREFERRED_MULTIPLE),
            CL_KERNEL_PRIVATE_MEM_SIZE => reply.ulong(info.private_bytes),
            CL_KERNEL_GLOBAL_WORK_SIZE => {
                bail!(InvalidValue, "only a built-in kernel has a CL_KERNEL_GLOBAL_WORK_SIZE")
            }
            _ => reply.unknown(param_name),
        }
    }

    fn clGetKernelSubGroupInfo(
        kernel: Ref<Kernel>,
        device: Handle,
        param_name: u32,
        input_value_size: usize,
        input_value: *const c_void,
        reply: Reply,
    ) -> Result<()> {
        let info = kernel.core.info_on(&queried_device(&kernel, device)?);
        // The product of the input's sizes, of which there are from one to `most`.
        let input = |most: usize| -> Result<usize> {
            let count = input_value_size / size_of::<usize>();
            ensure!(
                (1..=most).contains(&count) && input_value_size.is_multiple_of(size_of::<usize>()),
                InvalidValue,
                "input_value_size is {input_value_size}, but the query takes from 1 to {most} of size_t"
            );
            // SAFETY: the application passes NULL or that many sizes.
            let sizes = unsafe { slice(input_value.cast::<usize>(), count, "input_value") }?;
            Ok(sizes.iter().fold(1, |product, &size| product.saturating_mul(size)))
        };
        match param_name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => input(3).and_then(|_| reply.size(SUB_GROUP_SIZE)),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => reply.size(input(3)?.div_ceil(SUB_GROUP_SIZE)),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let dimensions = reply.room_for::<usize>().map_or(3, |room| room.clamp(1, 3));
                reply.list(&local_size_for(info, input(1)?, dimensions)[..dimensions])
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => reply.size(info.max_work_group_size.div_ceil(SUB_GROUP_SIZE)),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => reply.size(info.signature.required_sub_groups.unwrap_or(0)),
            _ => reply.unknown(param_name),
        }
    }

    fn clGetKernelSuggestedLocalWorkSize(
        command_queue: Ref<Queue>,
        kernel: Ref<Kernel>,
        work_dim: u32,
        global_work_offset: *const usize,
        global_work_size: *const usize,
        suggested_local_work_size: *mut usize,
    ) -> Result<()> {
        // SAFETY: the application passes NULL or `work_dim` entries in each array.
        let size = unsafe { work_size(work_dim, global_work_offset, global_work_size, std::ptr::null()) }?;
        let local = kernel.core.suggested_local_size(&command_queue.core, &size)?;
        ensure!(
            !suggested_local_work_size.is_null(),
            InvalidValue,
            "suggested_local_work_size must not be NULL"
        );
        // SAFETY: as above.
        unsafe { suggested_local_work_size.copy_from_nonoverlapping(local.as_ptr(), size.dimensions) };
        Ok(())
    }
);

/// The device of a query, which may be NULL if the kernel has only one.
fn queried_device(kernel: &Kernel, device: Handle) -> Result<oxalis_core::Device> {
    if device.is_null() {
        let is_plain = kernel.program.devices.len() == 1;
        ensure!(is_plain, InvalidDevice, "device is NULL, but kernel has several devices");
        return Ok(kernel.program.devices[0].core.clone());
    }
    let device = Ref::<Device>::get(device, "device")?.core.clone();
    kernel.program.core.build_info(&device).map(|_| device)
}

/// A local size that the kernel can run with and that has exactly `count` full sub-groups, or else zeros.
fn local_size_for(kernel: &KernelInfo, count: usize, dimensions: usize) -> [usize; 3] {
    let items = count.saturating_mul(SUB_GROUP_SIZE);
    let size = kernel.signature.required_local_size.unwrap_or([items, 1, 1]);
    let fits = (1..=kernel.max_work_group_size).contains(&items)
        && kernel.signature.required_sub_groups.is_none_or(|required| required == count)
        && size.iter().product::<usize>() == items
        && size[dimensions..].iter().all(|&side| side == 1);
    if fits { size } else { [0; 3] }
}
