//! Contexts.

use crate::boundary::handle::census;
use crate::boundary::{
    Code, Handle, List, Properties, Ref, Reply, Result, UserData, ensure, entry_points, object, publish,
    required,
};
use crate::command_buffer::{CommandBuffer, MutableCommand};
use crate::device::{self, Device};
use crate::device_queue::DeviceQueue;
use crate::{event::Event, kernel::Kernel, memory::Memory, program::Program, queue::Queue, sampler::Sampler};
use opencl_sys::*;
use std::ffi::{CString, c_char, c_void};

pub struct Context {
    pub core: oxalis_core::Context,
    pub devices: Vec<Ref<Device>>,
    properties: Vec<cl_context_properties>,
}

object!(Context, cl_context, InvalidContext, clRetainContext, clReleaseContext(context));

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, Handle)>;

/// A callback that is given a handle and its user data.
pub type Callback = Option<unsafe extern "C" fn(Handle, Handle)>;

/// Binds a destructor callback to its arguments. The handle is stale by the time it runs.
pub fn destructor(pfn_notify: Callback, handle: Handle, user_data: UserData) -> Result<impl FnOnce() + Send> {
    let (callback, handle) = (required(pfn_notify, "pfn_notify")?, handle as usize);
    // SAFETY: the application registered the callback for these arguments.
    Ok(move || unsafe { callback(handle as Handle, user_data.pointer()) })
}

/// The context of the live object that `handle` stands for, whatever its kind.
pub fn owner_of(handle: Handle) -> Option<oxalis_core::Context> {
    let context = Ref::<Context>::find(handle)
        .or_else(|| Some(Ref::<Queue>::find(handle)?.context.clone()))
        .or_else(|| Some(Ref::<DeviceQueue>::find(handle)?.context.clone()))
        .or_else(|| Some(Ref::<CommandBuffer>::find(handle)?.queue.context.clone()))
        .or_else(|| Some(Ref::<MutableCommand>::find(handle)?.kernel.program.context.clone()))
        .or_else(|| Some(Ref::<Memory>::find(handle)?.context.clone()))
        .or_else(|| Some(Ref::<Sampler>::find(handle)?.context.clone()))
        .or_else(|| Some(Ref::<Program>::find(handle)?.context.clone()))
        .or_else(|| Some(Ref::<Kernel>::find(handle)?.program.context.clone()))
        .or_else(|| Some(Ref::<Event>::find(handle)?.context().clone()))?;
    Some(context.core.clone())
}

/// Counts the objects that the application has not released, for the checker's note at exit.
fn unreleased() -> Vec<(&'static str, usize)> {
    vec![
        census::<Context>(),
        census::<Queue>(),
        ("on-device cl_command_queue", census::<DeviceQueue>().1),
        census::<CommandBuffer>(),
        census::<Memory>(),
        census::<Sampler>(),
        census::<Program>(),
        census::<Kernel>(),
        census::<Event>(),
    ]
}

entry_points!(
    fn clCreateContext(
        properties: Properties<cl_context_properties>,
        devices: List,
        pfn_notify: Notify,
        user_data: UserData,
    ) -> Result<cl_context> {
        create(properties, devices.some_objects(), pfn_notify, user_data)
    }

    fn clCreateContextFromType(
        properties: Properties<cl_context_properties>,
        device_type: u64,
        pfn_notify: Notify,
        user_data: UserData,
    ) -> Result<cl_context> {
        create(properties, device::of_type(device_type).map(|device| vec![device]), pfn_notify, user_data)
    }

    fn clGetContextInfo(context: Ref<Context>, param_name: u32, reply: Reply) -> Result<()> {
        match param_name {
            CL_CONTEXT_REFERENCE_COUNT => reply.uint(context.references()),
            CL_CONTEXT_NUM_DEVICES => reply.uint(context.devices.len() as u32),
            CL_CONTEXT_DEVICES => reply.list(&context.devices.iter().map(Ref::handle).collect::<Vec<_>>()),
            CL_CONTEXT_PROPERTIES => reply.list(&context.properties),
            _ => reply.unknown(param_name),
        }
    }

    fn clSetContextDestructorCallback(
        context: Ref<Context>,
        pfn_notify: Callback,
        user_data: UserData,
    ) -> Result<()> {
        context.core.on_destroy(destructor(pfn_notify, context.handle(), user_data)?);
        Ok(())
    }
);

fn create(
    properties: Properties<cl_context_properties>,
    devices: Result<Vec<Ref<Device>>>,
    pfn_notify: Notify,
    user_data: UserData,
) -> Result<cl_context> {
    user_data.check(pfn_notify)?;
    let notify = move |message: &str| {
        if let (Some(notify), Ok(message)) = (pfn_notify, CString::new(message.replace('\0', "\\0"))) {
            // SAFETY: the application passed the callback, and the message outlives the call.
            unsafe { notify(message.as_ptr(), std::ptr::null(), 0, user_data.pointer()) };
        }
    };
    // There is no context yet through which the guard could find the callback.
    let devices =
        check_properties(&properties).and(devices).inspect_err(|error| notify(&error.to_string()))?;
    let devices = device::distinct(devices);
    oxalis_core::check::set_census(unreleased);
    let core = oxalis_core::Context::with_notify(&device::cores(&devices), notify)?;
    Ok(publish(Context { core, devices, properties: properties.0.to_vec() }))
}

fn check_properties(properties: &Properties<cl_context_properties>) -> Result<()> {
    let known = [CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC];
    let [platform, user_sync] = properties.values(known, Code::InvalidProperty)?;
    let ours = platform.is_none_or(|platform| platform as Handle == crate::platform::handle());
    ensure!(ours, InvalidPlatform, "CL_CONTEXT_PLATFORM in properties is not this platform");
    let boolean = matches!(user_sync, None | Some(0 | 1));
    ensure!(boolean, InvalidProperty, "CL_CONTEXT_INTEROP_USER_SYNC in properties is not a cl_bool");
    Ok(())
}
