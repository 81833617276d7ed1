//! Events: user events, waiting, callbacks and timestamps.

use crate::boundary::{
    Code, Handle, List, Ref, Reply, Result, UserData, bail, entry_points, object, publish, required,
};
use crate::context::Context;
use crate::queue::Queue;
use opencl_sys::*;
use oxalis_core::{Status, UserEvent};
use smallvec::SmallVec;

pub enum Event {
    Command(oxalis_core::Event, Ref<Queue>),
    User(UserEvent, Ref<Context>),
}

object!(Event, cl_event, InvalidEvent, clRetainEvent, clReleaseEvent(event));

impl Event {
    fn core(&self) -> &oxalis_core::Event {
        match self {
            Self::Command(event, _) => event,
            Self::User(user, _) => user.event(),
        }
    }

    fn queue(&self) -> Option<&Ref<Queue>> {
        match self {
            Self::Command(_, queue) => Some(queue),
            Self::User(..) => None,
        }
    }

    pub fn context(&self) -> &Ref<Context> {
        match self {
            Self::Command(_, queue) => &queue.context,
            Self::User(_, context) => context,
        }
    }
}

/// The events of a list. An invalid handle is the error `code`.
#[inline]
pub fn resolve(list: &List, code: Code) -> Result<SmallVec<[oxalis_core::Event; 4]>> {
    let mut events = SmallVec::new();
    for index in 0..list.handles.len() {
        events.push(list.object::<Event>(index, code)?.core().clone());
    }
    Ok(events)
}

entry_points!(
    fn clCreateUserEvent(context: Ref<Context>) -> Result<cl_event> {
        Ok(publish(Event::User(UserEvent::new(&context.core), context)))
    }

    fn clSetUserEventStatus(event: Ref<Event>, execution_status: i32) -> Result<()> {
        match &*event {
            Event::User(user, _) => user.set_status(execution_status),
            Event::Command(..) => bail!(InvalidEvent, "event belongs to a command, and is not a user event"),
        }
    }

    fn clWaitForEvents(event_list: List) -> Result<()> {
        oxalis_core::Event::wait_all(&resolve(&event_list, Code::InvalidEvent)?)
    }

    fn clGetEventInfo(event: Ref<Event>, param_name: u32, reply: Reply) -> Result<()> {
        match param_name {
            CL_EVENT_COMMAND_QUEUE => reply.handle(Ref::handle_of(event.queue())),
            CL_EVENT_CONTEXT => reply.handle(event.context().handle()),
            CL_EVENT_COMMAND_TYPE => reply.uint(event.core().command_type() as u32),
            CL_EVENT_COMMAND_EXECUTION_STATUS => reply.value(event.core().status().code()),
            CL_EVENT_REFERENCE_COUNT => reply.uint(event.references()),
            _ => reply.unknown(param_name),
        }
    }

    /// The callback holds the handle, so it may use the event after the application has released it.
    fn clSetEventCallback(
        event: Ref<Event>,
        command_exec_callback_type: i32,
        pfn_notify: Option<unsafe extern "C" fn(cl_event, i32, Handle)>,
        user_data: UserData,
    ) -> Result<()> {
        let (callback, held) = (required(pfn_notify, "pfn_notify")?, event.clone());
        event.core().on_status(Status::from_code(command_exec_callback_type), move |status| {
            // SAFETY: the application registered the callback for these arguments.
            unsafe { callback(held.handle(), status.code(), user_data.pointer()) }
        })
    }

    fn clGetEventProfilingInfo(event: Ref<Event>, param_name: u32, reply: Reply) -> Result<()> {
        let profile = || event.core().profile();
        match param_name {
            CL_PROFILING_COMMAND_QUEUED => reply.ulong(profile()?.queued),
            CL_PROFILING_COMMAND_SUBMIT => reply.ulong(profile()?.submit),
            CL_PROFILING_COMMAND_START => reply.ulong(profile()?.start),
            CL_PROFILING_COMMAND_END => reply.ulong(profile()?.end),
            CL_PROFILING_COMMAND_COMPLETE => reply.ulong(profile()?.complete),
            _ => reply.unknown(param_name),
        }
    }
);
