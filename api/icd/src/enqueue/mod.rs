//! The one path of every `clEnqueue*` call, and the commands that only synchronise.

mod buffers;
mod images;
mod kernels;
mod svm;

use crate::boundary::parameter::parameters;
use crate::boundary::{Code, Handle, List, Out, Ref, Result, bitfield, ensure, entry_points, publish};
use crate::command_buffer::{Destination, SyncPoints, recordable};
use crate::event::{self, Event};
use crate::memory::Memory;
use crate::queue::Queue;
pub use buffers::*;
pub use images::*;
pub use kernels::*;
use opencl_sys::*;
use oxalis_core::{Enqueue, Mapping};
pub use svm::*;

/// `num_events_in_wait_list`, `event_wait_list` and `event`.
pub struct Events<'a> {
    wait_list: List<'a>,
    event: Out<cl_event>,
}

parameters! {
    [] Events<'_>: (u32, *const Handle, *mut Handle) => |(count, wait_list, event), _| {
        // SAFETY: the application passes NULL or that many handles, and NULL or room for a handle.
        unsafe {
            let wait_list = List::new(count, wait_list, "event_wait_list", Code::InvalidEventWaitList)?;
            Ok(Self { wait_list, event: Out::new(event) })
        }
    };
}

impl Events<'_> {
    /// Stamps QUEUED, lets `command` name the command, and gives its event a handle if one is wanted.
    #[inline]
    pub fn enqueue(
        self,
        queue: Ref<Queue>,
        command: impl FnOnce(Enqueue) -> Result<oxalis_core::Event>,
    ) -> Result<()> {
        let begun = queue.core.enqueue();
        let wait_list = event::resolve(&self.wait_list, Code::InvalidEventWaitList)?;
        let event = command(begun.after(&wait_list))?;
        if self.event.wanted() {
            self.event.set(publish(Event::Command(event, queue)));
        }
        Ok(())
    }

    /// As [`Self::enqueue`], for a command that maps.
    fn map(
        self,
        queue: Ref<Queue>,
        command: impl FnOnce(Enqueue) -> Result<(oxalis_core::Event, Mapping)>,
    ) -> Result<Mapping> {
        let mut mapped = None;
        self.enqueue(queue, |begun| {
            let (event, mapping) = command(begun)?;
            mapped = Some(mapping);
            Ok(event)
        })?;
        Ok(mapped.expect("the command was enqueued"))
    }
}

/// The host's memory of a transfer, which must not be NULL.
pub struct Source(*const u8);
/// The same, to be written.
pub struct Target(*mut u8);

parameters! {
    [] Source: *const std::ffi::c_void => |raw, name| present(raw.is_null(), name).map(|()| Self(raw.cast()));
    [] Target: Handle => |raw, name| present(raw.is_null(), name).map(|()| Self(raw.cast()));
}

fn present(is_null: bool, name: &str) -> Result<()> {
    ensure!(!is_null, InvalidValue, "{name} must not be NULL");
    Ok(())
}

entry_points!(
    fn clEnqueueMarkerWithWaitList(command_queue: Ref<Queue>, events: Events) -> Result<()> {
        events.enqueue(command_queue, |command| command.marker())
    }

    fn clEnqueueMarker(command_queue: Ref<Queue>, event: Out<cl_event>) -> Result<()> {
        event.require("event")?;
        event.set(publish(Event::Command(command_queue.core.enqueue().marker()?, command_queue.clone())));
        Ok(())
    }

    fn clEnqueueBarrier(command_queue: Ref<Queue>) -> Result<()> {
        command_queue.core.enqueue().barrier().map(drop)
    }

    fn clEnqueueWaitForEvents(command_queue: Ref<Queue>, event_list: List) -> Result<()> {
        ensure!(!event_list.handles.is_empty(), InvalidValue, "event_list must not be empty");
        command_queue
            .core
            .enqueue()
            .after(&event::resolve(&event_list, Code::InvalidEvent)?)
            .barrier()
            .map(drop)
    }

    fn clEnqueueUnmapMemObject(
        command_queue: Ref<Queue>,
        memobj: Ref<Memory>,
        mapped_ptr: Handle,
        events: Events,
    ) -> Result<()> {
        events.enqueue(command_queue, |command| command.unmap(&memobj.core, mapped_ptr.cast()))
    }

    fn clEnqueueMigrateMemObjects(
        command_queue: Ref<Queue>,
        mem_objects: List,
        flags: u64,
        events: Events,
    ) -> Result<()> {
        let objects: Vec<_> =
            mem_objects.some_objects::<Memory>()?.iter().map(|object| object.core.clone()).collect();
        bitfield::<MigrationFlags>(flags, "flags")?;
        events.enqueue(command_queue, |command| command.migrate(&objects))
    }
);

recordable!(
    #[recorded_by(clCommandBarrierWithWaitListKHR)]
    fn clEnqueueBarrierWithWaitList(command: Enqueue) {
        command.barrier()
    }
);

bitflags::bitflags! {
    /// `cl_mem_migration_flags`. Host and device share one memory, so none has an effect.
    struct MigrationFlags: u64 {
        const HOST = CL_MIGRATE_MEM_OBJECT_HOST;
        const CONTENT_UNDEFINED = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    }
}
