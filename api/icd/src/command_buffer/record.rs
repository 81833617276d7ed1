//! The `clCommand*` calls. Each is its `clEnqueue*` twin with sync points in place of events.

use super::CommandBuffer;
use crate::boundary::parameter::{Parameter, parameters};
use crate::boundary::{Code, Handle, Out, Properties, Ref, Result, counted, ensure, entry_points};
use oxalis_core::{Enqueue, SyncPoint};
use std::ffi::c_void;

/// `command_buffer`, `command_queue` and `properties`.
pub struct Destination<'a> {
    pub(super) buffer: Ref<CommandBuffer>,
    pub(super) properties: Properties<'a, u64>,
}

impl Parameter for Destination<'_> {
    type Raw = (Handle, Handle, *const u64);

    unsafe fn convert((buffer, queue, properties): Self::Raw, _: &'static str) -> Result<Self> {
        let buffer = Ref::get(buffer, "command_buffer")?;
        ensure!(queue.is_null(), InvalidCommandQueue, "command_queue must be NULL");
        // SAFETY: the application passes NULL or a list that ends with a zero name.
        Ok(Self { buffer, properties: unsafe { Properties::convert(properties, "properties") }? })
    }

    unsafe fn handle((buffer, ..): Self::Raw) -> Handle {
        buffer
    }
}

/// `num_sync_points_in_wait_list`, `sync_point_wait_list`, `sync_point` and `mutable_handle`.
pub struct SyncPoints<'a> {
    pub(super) wait_list: &'a [SyncPoint],
    pub(super) sync_point: Out<u32>,
    pub(super) mutable_handle: Out<Handle>,
}

parameters! {
    [] SyncPoints<'_>: (u32, *const u32, *mut u32, *mut Handle) => |(count, list, sync_point, mutable_handle), _| {
        // SAFETY: the application passes NULL or that many sync points, and NULL or room for each result.
        unsafe {
            let wait_list = counted(list.cast(), count, "sync_point_wait_list", Code::InvalidSyncPointWaitListKhr)?;
            Ok(Self { wait_list, sync_point: Out::new(sync_point), mutable_handle: Out::new(mutable_handle) })
        }
    };
}

impl SyncPoints<'_> {
    /// Records a command other than a launch, which has no properties and cannot be updated.
    pub fn record(
        self,
        to: Destination,
        command: impl FnOnce(Enqueue) -> Result<oxalis_core::Event>,
    ) -> Result<()> {
        let [] = to.properties.values([], Code::InvalidValue)?;
        let has_handle = self.mutable_handle.wanted();
        ensure!(!has_handle, InvalidValue, "mutable_handle must be NULL, since only launches can be updated");
        self.sync_point.set(to.buffer.core.record(self.wait_list, command)?.0);
        Ok(())
    }
}

/// Defines `clEnqueue*` calls together with the twins that take the same parameters. A body names the command.
macro_rules! recordable {
    ($(
        #[recorded_by($record:ident)]
        fn $enqueue:ident($command:ident: Enqueue $(, $name:ident: $type:ty)* $(,)?) $body:block
    )*) => {$(
        entry_points!(
            fn $enqueue(command_queue: Ref<Queue>, $($name: $type,)* events: Events) -> Result<()> {
                events.enqueue(command_queue, |$command| $body)
            }

            fn $record(to: Destination, $($name: $type,)* points: SyncPoints) -> Result<()> {
                points.record(to, |$command| $body)
            }
        );
    )*};
}
pub(crate) use recordable;

entry_points!(
    /// Unlike its twin, it has no `blocking_copy`.
    fn clCommandSVMMemcpyKHR(
        to: Destination,
        dst_ptr: Handle,
        src_ptr: *const c_void,
        size: usize,
        points: SyncPoints,
    ) -> Result<()> {
        // SAFETY: the application lends both regions to every replay.
        points.record(to, |command| unsafe { command.svm_copy(dst_ptr.cast(), src_ptr.cast(), size) })
    }
);
