//! `cl_khr_command_buffer`: the object, and its replay. `record` has the commands, and `mutable` the launches.

mod mutable;
mod record;

use crate::boundary::{
    Code, Handle, List, Properties, Ref, Reply, Result, bitfield, ensure, entry_points, object, publish,
};
use crate::enqueue::*;
use crate::queue::Queue;
use mutable::*;
pub use mutable::{Fields, MutableCommand};
use opencl_sys::*;
use parking_lot::Mutex;
pub use record::*;

/// `opencl-sys` 0.6 has this name with a wrong value.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: cl_command_buffer_properties_khr = 0x12B7;

pub struct CommandBuffer {
    core: oxalis_core::CommandBuffer,
    pub queue: Ref<Queue>,
    properties: Vec<cl_command_buffer_properties_khr>,
    is_mutable: bool,
    asserts: Asserts,
    /// Keeps the handles of its commands valid.
    commands: Mutex<Vec<Ref<MutableCommand>>>,
}

object!(
    CommandBuffer,
    cl_command_buffer_khr,
    InvalidCommandBufferKhr,
    clRetainCommandBufferKHR,
    clReleaseCommandBufferKHR(command_buffer)
);

bitflags::bitflags! {
    /// `cl_command_buffer_flags_khr`
    #[derive(Clone, Copy)]
    struct Flags: u64 {
        /// Every buffer allows it.
        const SIMULTANEOUS_USE = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR;
        const MUTABLE = CL_COMMAND_BUFFER_MUTABLE_KHR;
        const DEVICE_SIDE_SYNC = CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR;
    }
}

entry_points!(
    fn clCreateCommandBufferKHR(
        queues: List,
        properties: Properties<cl_command_buffer_properties_khr>,
    ) -> Result<cl_command_buffer_khr> {
        let queue = only_queue(&queues)?;
        let known = [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR];
        let [flags, asserts] = properties.values(known, Code::InvalidValue)?;
        let flags: Flags = bitfield(flags.unwrap_or(0), "CL_COMMAND_BUFFER_FLAGS_KHR")?;
        let asserts = bitfield(asserts.unwrap_or(0), "CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR")?;
        ensure!(
            !flags.contains(Flags::DEVICE_SIDE_SYNC),
            InvalidProperty,
            "CL_COMMAND_BUFFER_FLAGS_KHR asks for a multi-device buffer, which the device does not support"
        );
        Ok(publish(CommandBuffer {
            core: oxalis_core::CommandBuffer::new(&queue.core),
            queue,
            properties: properties.0.to_vec(),
            is_mutable: flags.contains(Flags::MUTABLE),
            asserts,
            commands: Mutex::default(),
        }))
    }

    fn clFinalizeCommandBufferKHR(command_buffer: Ref<CommandBuffer>) -> Result<()> {
        command_buffer.core.finalize()
    }

    fn clEnqueueCommandBufferKHR(
        queues: List,
        command_buffer: Ref<CommandBuffer>,
        events: Events,
    ) -> Result<()> {
        let queue =
            if queues.handles.is_empty() { command_buffer.queue.clone() } else { only_queue(&queues)? };
        events.enqueue(queue, |command| command.command_buffer(&command_buffer.core))
    }

    fn clGetCommandBufferInfoKHR(
        command_buffer: Ref<CommandBuffer>,
        param_name: u32,
        reply: Reply,
    ) -> Result<()> {
        match param_name {
            CL_COMMAND_BUFFER_QUEUES_KHR => reply.handle(command_buffer.queue.handle()),
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => reply.uint(1),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => reply.uint(command_buffer.references()),
            CL_COMMAND_BUFFER_STATE_KHR => reply.uint(match &command_buffer.core {
                core if core.is_executable() => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
                core if core.is_finalized() => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
                _ => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            }),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => reply.list(&command_buffer.properties),
            CL_COMMAND_BUFFER_CONTEXT_KHR => reply.handle(command_buffer.queue.context.handle()),
            _ => reply.unknown(param_name),
        }
    }
);

/// The extension's function of this name.
pub fn function(name: &[u8]) -> Option<Handle> {
    macro_rules! by_name {
        ($($function:ident,)*) => { [$((stringify!($function), $function as Handle),)*] };
    }
    let functions = by_name![
        clCommandBarrierWithWaitListKHR,
        clCommandCopyBufferKHR,
        clCommandCopyBufferRectKHR,
        clCommandCopyBufferToImageKHR,
        clCommandCopyImageKHR,
        clCommandCopyImageToBufferKHR,
        clCommandFillBufferKHR,
        clCommandFillImageKHR,
        clCommandNDRangeKernelKHR,
        clCommandSVMMemFillKHR,
        clCommandSVMMemcpyKHR,
        clCreateCommandBufferKHR,
        clEnqueueCommandBufferKHR,
        clFinalizeCommandBufferKHR,
        clGetCommandBufferInfoKHR,
        clGetMutableCommandInfoKHR,
        clReleaseCommandBufferKHR,
        clRetainCommandBufferKHR,
        clUpdateMutableCommandsKHR,
    ];
    functions.into_iter().find_map(|(known, function)| (known.as_bytes() == name).then_some(function))
}

fn only_queue(queues: &List) -> Result<Ref<Queue>> {
    let count = queues.handles.len();
    ensure!(count == 1, InvalidValue, "num_queues is {count}, but a command buffer has exactly one queue");
    queues.object(0, Code::InvalidCommandQueue)
}
