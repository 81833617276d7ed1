//! Recorded launches, and `cl_khr_command_buffer_mutable_dispatch`, which changes them between replays.

use super::{CommandBuffer, Destination, SyncPoints};
use crate::boundary::{
    Code, Ref, Reply, Result, bail, bitfield, counted, ensure, entry_points, object, required,
};
use crate::enqueue::{sizes, work_size};
use crate::kernel::{Kernel, set_arg};
use crate::svm::set_exec_info;
use opencl_sys::*;
use oxalis_core::{Arg, Dispatch, SyncPoint, Update, WorkSize};

/// A launch for which the application has asked a handle.
pub struct MutableCommand {
    /// The address of the handle of the buffer, which owns this.
    buffer: usize,
    point: SyncPoint,
    pub kernel: Ref<Kernel>,
    properties: Vec<cl_command_properties_khr>,
    updatable: Fields,
    /// The number of work-groups that the application has asserted never to exceed.
    most_groups: Option<usize>,
}

object!(MutableCommand, cl_mutable_command_khr, InvalidMutableCommandKhr);

bitflags::bitflags! {
    /// `cl_mutable_dispatch_fields_khr`
    #[derive(Clone, Copy)]
    pub struct Fields: u64 {
        const GLOBAL_OFFSET = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR;
        const GLOBAL_SIZE = CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR;
        const LOCAL_SIZE = CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR;
        const ARGUMENTS = CL_MUTABLE_DISPATCH_ARGUMENTS_KHR;
        const EXEC_INFO = CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;
    }

    /// `cl_mutable_dispatch_asserts_khr`
    #[derive(Clone, Copy)]
    pub struct Asserts: u64 {
        const NO_ADDITIONAL_WORK_GROUPS = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
    }
}

entry_points!(
    fn clCommandNDRangeKernelKHR(
        to: Destination,
        kernel: Ref<Kernel>,
        work_dim: u32,
        global_work_offset: *const usize,
        global_work_size: *const usize,
        local_work_size: *const usize,
        points: SyncPoints,
    ) -> Result<()> {
        let Destination { buffer, properties } = to;
        let known = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR];
        let [fields, asserts] = properties.values(known, Code::InvalidValue)?;
        let updatable: Fields =
            bitfield(fields.unwrap_or(Fields::all().bits()), "CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR")?;
        let asserts = buffer.asserts | bitfield(asserts.unwrap_or(0), "CL_MUTABLE_DISPATCH_ASSERTS_KHR")?;
        let is_capped = asserts.contains(Asserts::NO_ADDITIONAL_WORK_GROUPS);
        ensure!(
            !(is_capped && local_work_size.is_null()),
            InvalidValue,
            "local_work_size is NULL, so there is no number of work-groups for the assertion to hold to"
        );
        // SAFETY: the application passes NULL or `work_dim` entries in each array.
        let size = unsafe { work_size(work_dim, global_work_offset, global_work_size, local_work_size) }?;

        let has_handle = points.mutable_handle.wanted();
        let may_lack_arguments = buffer.is_mutable && updatable.contains(Fields::ARGUMENTS);
        // SAFETY: the application vouches for its kernel.
        let point = unsafe {
            if has_handle && (may_lack_arguments || kernel.core.has_all_args()) {
                buffer.core.record_dispatch(points.wait_list, &kernel.core, &size)
            } else {
                buffer.core.record(points.wait_list, |command| command.kernel(&kernel.core, &size))
            }
        }?;
        points.sync_point.set(point.0);
        if has_handle {
            let command = Ref::new(MutableCommand {
                buffer: buffer.handle() as usize,
                point,
                kernel,
                properties: properties.0.to_vec(),
                updatable,
                most_groups: size.groups().filter(|_| is_capped),
            });
            points.mutable_handle.set(command.handle());
            buffer.commands.lock().push(command);
        }
        Ok(())
    }

    fn clUpdateMutableCommandsKHR(
        command_buffer: Ref<CommandBuffer>,
        num_configs: u32,
        config_types: *const cl_command_buffer_update_type_khr,
        configs: *const *const cl_mutable_dispatch_config_khr,
    ) -> Result<()> {
        let is_mutable = command_buffer.is_mutable;
        ensure!(
            is_mutable,
            InvalidOperation,
            "command_buffer was made without CL_COMMAND_BUFFER_MUTABLE_KHR"
        );
        // SAFETY: the application passes that many types and configurations, and vouches for its kernels.
        unsafe {
            let types = counted(config_types, num_configs, "config_types", Code::InvalidValue)?;
            let unknown = types.iter().position(|&it| it != CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR);
            if let Some(index) = unknown {
                bail!(InvalidValue, "config_types[{index}] is not a type of update");
            }
            let configs = counted(configs, num_configs, "configs", Code::InvalidValue)?;
            command_buffer.core.update(|update| {
                configs.iter().try_for_each(|config| {
                    apply(required(config.as_ref(), "an element of configs")?, &command_buffer, update)
                })
            })
        }
    }

    fn clGetMutableCommandInfoKHR(command: Ref<MutableCommand>, param_name: u32, reply: Reply) -> Result<()> {
        let buffer = Ref::<CommandBuffer>::get(command.buffer as _, "the command's buffer")?;
        let WorkSize { dimensions, offset, global, local } = buffer.core.dispatch_size(command.point)?;
        match param_name {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => reply.handle(buffer.queue.handle()),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => reply.handle(buffer.handle()),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => reply.uint(CL_COMMAND_NDRANGE_KERNEL),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => reply.list(&command.properties),
            CL_MUTABLE_DISPATCH_KERNEL_KHR => reply.handle(command.kernel.handle()),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => reply.uint(dimensions as u32),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => reply.list(&offset[..dimensions]),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => reply.list(&global[..dimensions]),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => reply.list(&local.unwrap_or_default()[..dimensions]),
            _ => reply.unknown(param_name),
        }
    }
);

/// # Safety
/// The pointers in `config` are NULL or valid as the specification demands.
unsafe fn apply(
    config: &cl_mutable_dispatch_config_khr,
    buffer: &Ref<CommandBuffer>,
    update: &mut Update,
) -> Result<()> {
    let command = Ref::<MutableCommand>::get(config.command, "a configuration's command")?;
    let is_its_own = command.buffer == buffer.handle() as usize;
    ensure!(is_its_own, InvalidMutableCommandKhr, "a configuration's command is not of command_buffer");
    if let Some((field, _)) = (changed_by(config) - command.updatable).iter_names().next() {
        bail!(InvalidOperation, "the command was recorded without CL_MUTABLE_DISPATCH_{field}_KHR");
    }
    let dispatch = update.dispatch(command.point)?;
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        resize(config, &mut dispatch.size)?;
        set_arguments(config, dispatch)?;
    }
    if let Some((groups, most)) = dispatch.size.groups().zip(command.most_groups)
        && groups > most
    {
        let name = &dispatch.kernel().info().name;
        buffer.queue.context.core.notify(&format!(
            "clUpdateMutableCommandsKHR: kernel {name} is given {groups} work-groups, after an assertion of at most {most}"
        ));
    }
    Ok(())
}

fn changed_by(config: &cl_mutable_dispatch_config_khr) -> Fields {
    let fields = [
        (!config.global_work_offset.is_null(), Fields::GLOBAL_OFFSET),
        (!config.global_work_size.is_null(), Fields::GLOBAL_SIZE),
        (!config.local_work_size.is_null(), Fields::LOCAL_SIZE),
        (config.num_args != 0 || config.num_svm_args != 0, Fields::ARGUMENTS),
        (config.num_exec_infos != 0, Fields::EXEC_INFO),
    ];
    fields.into_iter().filter_map(|(is_changed, field)| is_changed.then_some(field)).collect()
}

/// # Safety
/// Each of the three sizes in `config` is NULL or has an entry for each dimension.
unsafe fn resize(config: &cl_mutable_dispatch_config_khr, size: &mut WorkSize) -> Result<()> {
    let (work_dim, dimensions) = (config.work_dim as usize, size.dimensions);
    ensure!(
        work_dim == 0 || work_dim == dimensions,
        InvalidOperation,
        "work_dim is {work_dim}, but the launch was recorded with {dimensions}"
    );
    // SAFETY: the caller vouches for the entries.
    let read = |start| unsafe { sizes(start, dimensions) };
    size.offset = read(config.global_work_offset).unwrap_or(size.offset);
    size.global = read(config.global_work_size).unwrap_or(size.global);
    size.local = read(config.local_work_size).or(size.local);
    Ok(())
}

/// # Safety
/// Each of the three lists in `config` is NULL or has as many valid entries as its count says.
unsafe fn set_arguments(config: &cl_mutable_dispatch_config_khr, dispatch: &Dispatch) -> Result<()> {
    let (kernel, code) = (dispatch.kernel(), Code::InvalidValue);
    // SAFETY: the caller vouches for the entries.
    unsafe {
        for arg in counted(config.arg_list, config.num_args, "arg_list", code)? {
            set_arg(kernel, arg.arg_index, arg.arg_size, arg.arg_value)?;
        }
        for arg in counted(config.arg_svm_list, config.num_svm_args, "arg_svm_list", code)? {
            kernel.set_arg(arg.arg_index as usize, Arg::Pointer(arg.arg_value.cast_mut().cast()))?;
        }
        for info in counted(config.exec_info_list, config.num_exec_infos, "exec_info_list", code)? {
            set_exec_info(kernel, info.param_name, info.param_value_size, info.param_value)?;
        }
    }
    Ok(())
}
