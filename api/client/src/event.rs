//! Events: status, waiting and timestamps.

use crate::object::object;
use crate::{Result, call, check, dispatch};
use opencl_sys::*;

object!(
    /// The event of a command, or a user event.
    Event, clRetainEvent, clReleaseEvent, clGetEventInfo
);

/// A command's timestamps, in nanoseconds of the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    /// When it was enqueued.
    pub queued: u64,
    /// When it was handed to the device.
    pub submit: u64,
    /// When its work began.
    pub start: u64,
    /// When its work ended.
    pub end: u64,
}

impl Event {
    /// The execution status: `CL_QUEUED` down to `CL_COMPLETE`, or a negative code.
    pub fn status(&self) -> Result<cl_int> {
        self.info(CL_EVENT_COMMAND_EXECUTION_STATUS)
    }

    /// Ends a user event with `CL_COMPLETE` or a negative code.
    pub fn set_status(&self, status: cl_int) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(clSetUserEventStatus(self.0, status)) }
    }

    /// Blocks until the event has ended.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the list holds one live event.
        check("clWaitForEvents", unsafe {
            dispatch(self.0).clWaitForEvents.expect("the driver fills its dispatch table")(1, &self.0)
        })
    }

    /// The timestamps of a completed command of a profiling queue.
    pub fn times(&self) -> Result<Times> {
        // SAFETY: the handle is live and `query` provides room for the reply.
        let stamp =
            |name| unsafe { call!(info clGetEventProfilingInfo(self.0, name)) }.map(|v: Vec<u64>| v[0]);
        Ok(Times {
            queued: stamp(CL_PROFILING_COMMAND_QUEUED)?,
            submit: stamp(CL_PROFILING_COMMAND_SUBMIT)?,
            start: stamp(CL_PROFILING_COMMAND_START)?,
            end: stamp(CL_PROFILING_COMMAND_END)?,
        })
    }
}
