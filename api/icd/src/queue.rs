//! Command-queues.

use crate::boundary::{
    Code, Out, Properties, Ref, Reply, Result, bail, bitfield, ensure, entry_points, object, publish,
};
use crate::context::Context;
use crate::device::Device;
use opencl_sys::*;
use oxalis_core::QueueProperties;

pub struct Queue {
    pub core: oxalis_core::Queue,
    pub context: Ref<Context>,
    device: Ref<Device>,
    properties: Vec<cl_queue_properties>,
}

object!(Queue, cl_command_queue, InvalidCommandQueue);

entry_points!(
    fn clCreateCommandQueueWithProperties(
        context: Ref<Context>,
        device: Ref<Device>,
        properties: Properties<cl_queue_properties>,
    ) -> Result<cl_command_queue> {
        let [bits, size] =
            properties.values([CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into()], Code::InvalidValue)?;
        let bits = host_properties(bits.unwrap_or(0))?;
        ensure!(size.is_none(), InvalidValue, "CL_QUEUE_SIZE in properties is only for on-device queues");
        create(context, device, bits, properties.0)
    }

    fn clCreateCommandQueue(
        context: Ref<Context>,
        device: Ref<Device>,
        properties: u64,
    ) -> Result<cl_command_queue> {
        create(context, device, host_properties(properties)?, &[])
    }

    fn clGetCommandQueueInfo(command_queue: Ref<Queue>, param_name: u32, reply: Reply) -> Result<()> {
        match param_name {
            CL_QUEUE_CONTEXT => reply.handle(command_queue.context.handle()),
            CL_QUEUE_DEVICE => reply.handle(command_queue.device.handle()),
            CL_QUEUE_REFERENCE_COUNT => reply.uint(command_queue.references()),
            CL_QUEUE_PROPERTIES => reply.ulong(command_queue.core.properties().bits()),
            CL_QUEUE_PROPERTIES_ARRAY => reply.list(&command_queue.properties),
            CL_QUEUE_DEVICE_DEFAULT => reply.handle(std::ptr::null_mut()),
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
        let (changed, mut current) = (host_properties(properties)?, command_queue.core.properties());
        old_properties.set(current.bits());
        current.set(changed, enable);
        command_queue.core.set_properties(current);
        Ok(())
    }

    fn clRetainCommandQueue(command_queue: Ref<Queue>) -> Result<()> {
        command_queue.retain()
    }

    fn clReleaseCommandQueue(command_queue: Ref<Queue>) -> Result<()> {
        command_queue.core.flush();
        command_queue.release()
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

/// Tells bits that describe an on-device queue, which is valid but unsupported, from invalid ones.
fn host_properties(bits: cl_command_queue_properties) -> Result<QueueProperties> {
    let on_device = bits & (CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT);
    let properties: QueueProperties = bitfield(bits & !on_device, "properties")?;
    if on_device != 0 {
        let coherent =
            on_device & CL_QUEUE_ON_DEVICE != 0 && properties.contains(QueueProperties::OUT_OF_ORDER);
        ensure!(
            coherent,
            InvalidValue,
            "properties of an on-device queue need CL_QUEUE_ON_DEVICE and out-of-order mode"
        );
        bail!(
            InvalidQueueProperties,
            "properties ask for an on-device queue, which the device does not support"
        );
    }
    Ok(properties)
}

fn create(
    context: Ref<Context>,
    device: Ref<Device>,
    properties: QueueProperties,
    list: &[cl_queue_properties],
) -> Result<cl_command_queue> {
    let core = oxalis_core::Queue::new(&context.core, &device.core, properties)?;
    Ok(publish(Queue { core, context, device, properties: list.to_vec() }))
}
