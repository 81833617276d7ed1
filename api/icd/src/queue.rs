//! Command-queues on the host, and the calls that also take one on the device.

use crate::boundary::parameter::Parameter;
use crate::boundary::{
    Code, Handle, Out, Properties, Ref, Reply, Result, bail, bitfield, ensure, entry_points, object, publish,
};
use crate::context::Context;
use crate::device::Device;
use crate::device_queue::{self, DeviceQueue};
use opencl_sys::*;
use oxalis_core::{HintLevel, QueueHints, QueueProperties};

pub struct Queue {
    pub core: oxalis_core::Queue,
    pub context: Ref<Context>,
    device: Ref<Device>,
    properties: Vec<cl_queue_properties>,
}

object!(Queue, cl_command_queue, InvalidCommandQueue);

/// A queue of either kind.
pub enum AnyQueue {
    Host(Ref<Queue>),
    Device(Ref<DeviceQueue>),
}

impl Parameter for AnyQueue {
    type Raw = Handle;

    unsafe fn convert(raw: Handle, name: &'static str) -> Result<Self> {
        Ref::find(raw).map_or_else(|| Ref::get(raw, name).map(Self::Host), |queue| Ok(Self::Device(queue)))
    }

    unsafe fn handle(raw: Handle) -> Handle {
        raw
    }
}

entry_points!(
    fn clCreateCommandQueueWithProperties(
        context: Ref<Context>,
        device: Ref<Device>,
        properties: Properties<cl_queue_properties>,
    ) -> Result<cl_command_queue> {
        let known =
            [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into(), CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR];
        let [bits, size, priority, throttle] = properties.values(known, Code::InvalidValue)?;
        let hints = QueueHints {
            priority: hint_level(priority, "CL_QUEUE_PRIORITY_KHR")?,
            throttle: hint_level(throttle, "CL_QUEUE_THROTTLE_KHR")?,
        };
        let (bits, on_device) = (bits.unwrap_or(0), CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT);
        let of_host = bitfield(bits & !on_device, "CL_QUEUE_PROPERTIES")?;
        if bits & on_device != 0 {
            let has_hint = priority.or(throttle).is_some();
            ensure!(
                !has_hint,
                InvalidQueueProperties,
                "an on-device queue takes no priority or throttle hint"
            );
            return device_queue::create(context, device, bits, size, properties.0);
        }
        ensure!(size.is_none(), InvalidValue, "CL_QUEUE_SIZE in properties is only for on-device queues");
        create(context, device, of_host, hints, properties.0)
    }

    fn clCreateCommandQueue(
        context: Ref<Context>,
        device: Ref<Device>,
        properties: u64,
    ) -> Result<cl_command_queue> {
        create(context, device, bitfield(properties, "properties")?, QueueHints::default(), &[])
    }

    fn clGetCommandQueueInfo(command_queue: AnyQueue, param_name: u32, reply: Reply) -> Result<()> {
        let command_queue = match command_queue {
            AnyQueue::Host(queue) => queue,
            AnyQueue::Device(queue) => return device_queue::info(&queue, param_name, reply),
        };
        match param_name {
            CL_QUEUE_CONTEXT => reply.handle(command_queue.context.handle()),
            CL_QUEUE_DEVICE => reply.handle(command_queue.device.handle()),
            CL_QUEUE_REFERENCE_COUNT => reply.uint(command_queue.references()),
            CL_QUEUE_PROPERTIES => reply.ulong(command_queue.core.properties().bits()),
            CL_QUEUE_PROPERTIES_ARRAY => reply.list(&command_queue.properties),
            CL_QUEUE_DEVICE_DEFAULT => {
                reply.handle(device_queue::default_handle(&command_queue.context, &command_queue.device))
            }
            CL_QUEUE_SIZE => {
                bail!(InvalidCommandQueue, "command_queue is a host queue, which has no CL_QUEUE_SIZE")
            }
            _ => reply.unknown(param_name),
        }
    }

    fn clSetCommandQueueProperty(
        command_queue: Ref<Queue>,
        properties: u64,
        enable: bool,
        old_properties: Out<u64>,
    ) -> Result<()> {
        let (changed, mut current) = (bitfield(properties, "properties")?, command_queue.core.properties());
        old_properties.set(current.bits());
        current.set(changed, enable);
        command_queue.core.set_properties(current);
        Ok(())
    }

    fn clRetainCommandQueue(command_queue: AnyQueue) -> Result<()> {
        match command_queue {
            AnyQueue::Host(queue) => queue.retain(),
            AnyQueue::Device(queue) => queue.retain(),
        }
    }

    fn clReleaseCommandQueue(command_queue: AnyQueue) -> Result<()> {
        match command_queue {
            AnyQueue::Host(queue) => {
                queue.core.flush();
                queue.release()
            }
            AnyQueue::Device(queue) => queue.release(),
        }
    }

    fn clFlush(command_queue: Ref<Queue>) -> Result<()> {
        command_queue.core.flush();
        Ok(())
    }

    fn clFinish(command_queue: Ref<Queue>) -> Result<()> {
        command_queue.core.finish();
        Ok(())
    }
);

/// The two kinds of hint number their levels alike.
fn hint_level(value: Option<u64>, name: &str) -> Result<HintLevel> {
    Ok(match value.map(u32::try_from) {
        Some(Ok(CL_QUEUE_PRIORITY_HIGH_KHR)) => HintLevel::High,
        Some(Ok(CL_QUEUE_PRIORITY_MED_KHR)) | None => HintLevel::Medium,
        Some(Ok(CL_QUEUE_PRIORITY_LOW_KHR)) => HintLevel::Low,
        Some(_) => bail!(InvalidValue, "{name} in properties is not high, medium or low"),
    })
}

fn create(
    context: Ref<Context>,
    device: Ref<Device>,
    properties: QueueProperties,
    hints: QueueHints,
    list: &[cl_queue_properties],
) -> Result<cl_command_queue> {
    let core = oxalis_core::Queue::with_hints(&context.core, &device.core, properties, hints)?;
    Ok(publish(Queue { core, context, device, properties: list.to_vec() }))
}
