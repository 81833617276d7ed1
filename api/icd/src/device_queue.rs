//! On-device queues.
//!
//! They are `cl_command_queue`s with a pool of their own, so every call that needs a host queue refuses one. The few
//! calls that take either kind are in `queue`.

use std::collections::BTreeMap;
use std::ptr::null_mut;

use crate::boundary::{Handle, Ref, Reply, Result, bail, ensure, entry_points, object, publish};
use crate::context::Context;
use crate::device::Device;
use opencl_sys::*;
use oxalis_core::limits::DEVICE_QUEUE_PREFERRED_BYTES;
use parking_lot::Mutex;

pub struct DeviceQueue {
    pub core: oxalis_core::DeviceQueue,
    pub context: Ref<Context>,
    device: Ref<Device>,
    bits: cl_command_queue_properties,
    properties: Vec<cl_queue_properties>,
}

object!(DeviceQueue, cl_command_queue, InvalidCommandQueue);

/// The address of each queue's handle, by the queue's id.
static HANDLES: Mutex<BTreeMap<u64, usize>> = Mutex::new(BTreeMap::new());

impl Drop for DeviceQueue {
    fn drop(&mut self) {
        HANDLES.lock().remove(&self.core.id());
    }
}

/// The default queue of a device in a context.
fn default_of(context: &Context, device: &Device) -> Option<Ref<DeviceQueue>> {
    let core = oxalis_core::DeviceQueue::default_of(&context.core, &device.core)?;
    let handles = HANDLES.lock();
    Ref::find(*handles.get(&core.id())? as Handle)
}

/// The answer to `CL_QUEUE_DEVICE_DEFAULT`.
pub fn default_handle(context: &Context, device: &Device) -> Handle {
    default_of(context, device).map_or(null_mut(), |queue| queue.handle())
}

/// Makes a queue, or retains the default queue if `bits` ask for one and it exists.
pub fn create(
    context: Ref<Context>,
    device: Ref<Device>,
    bits: cl_command_queue_properties,
    size: Option<u64>,
    properties: &[cl_queue_properties],
) -> Result<cl_command_queue> {
    // Two threads that ask for the default queue must get the same one.
    static CREATION: Mutex<()> = Mutex::new(());
    let needed = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    ensure!(
        bits & needed == needed,
        InvalidValue,
        "properties of an on-device queue need CL_QUEUE_ON_DEVICE and out-of-order mode"
    );
    let size = size.map_or(DEVICE_QUEUE_PREFERRED_BYTES, |size| size as usize);
    oxalis_core::DeviceQueue::check_size(size)?;
    let is_default = bits & CL_QUEUE_ON_DEVICE_DEFAULT != 0;
    let _alone = CREATION.lock();
    if is_default && let Some(existing) = default_of(&context, &device) {
        return existing.retain().map(|()| existing.handle());
    }
    let core = oxalis_core::DeviceQueue::new(&context.core, &device.core, size)?;
    let handle =
        publish(DeviceQueue { core: core.clone(), context, device, bits, properties: properties.to_vec() });
    HANDLES.lock().insert(core.id(), handle as usize);
    if is_default {
        core.make_default();
    }
    Ok(handle)
}

/// `clGetCommandQueueInfo`
pub fn info(queue: &Ref<DeviceQueue>, param_name: u32, reply: Reply) -> Result<()> {
    match param_name {
        CL_QUEUE_CONTEXT => reply.handle(queue.context.handle()),
        CL_QUEUE_DEVICE => reply.handle(queue.device.handle()),
        CL_QUEUE_REFERENCE_COUNT => reply.uint(queue.references()),
        CL_QUEUE_PROPERTIES => reply.ulong(queue.bits),
        CL_QUEUE_PROPERTIES_ARRAY => reply.list(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => reply.handle(default_handle(&queue.context, &queue.device)),
        CL_QUEUE_SIZE => reply.uint(queue.core.size() as u32),
        _ => reply.unknown(param_name),
    }
}

entry_points!(
    fn clSetDefaultDeviceCommandQueue(
        context: Ref<Context>,
        device: Ref<Device>,
        command_queue: Handle,
    ) -> Result<()> {
        ensure!(context.core.has_device(&device.core), InvalidDevice, "device is not in the context");
        let queue = Ref::<DeviceQueue>::find(command_queue);
        match queue.filter(|queue| queue.context == context && queue.device == device) {
            Some(queue) => queue.core.make_default(),
            None => bail!(
                InvalidCommandQueue,
                "command_queue is not an on-device queue of this context and device"
            ),
        }
        Ok(())
    }
);
