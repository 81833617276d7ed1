//! Command buffers: commands that are checked and prepared once, and enqueued as one any number of times.
//!
//! Recording goes through the same [`Enqueue`] methods as enqueueing, and so has the same rules. It keeps the work
//! that they would have handed over. A replay runs a *script*, which never changes, so any number may run at once.
//! An update replaces commands, and the next replay makes a new script.

mod replay;
mod update;

use std::sync::Arc;

use parking_lot::Mutex;
use replay::Script;
pub use update::{Dispatch, Update};

use super::{Enqueue, Queue};
use crate::observe::Subject;
use crate::scheduler::Work;
use crate::{CommandType, Event, Kernel, Result, WorkSize, bail, ensure};

/// The commands that can be recorded.
const RECORDABLE: [CommandType; 12] = [
    CommandType::Barrier,
    CommandType::CopyBuffer,
    CommandType::CopyBufferRect,
    CommandType::CopyBufferToImage,
    CommandType::CopyImage,
    CommandType::CopyImageToBuffer,
    CommandType::FillBuffer,
    CommandType::FillImage,
    CommandType::NdRangeKernel,
    CommandType::SvmMemFill,
    CommandType::SvmMemcpy,
    CommandType::Task,
];

/// A recorded command, which later ones of the same buffer can wait for. Numbers count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct SyncPoint(pub u32);

/// Commands to replay with [`Enqueue::command_buffer`]. Clones refer to the same buffer.
#[derive(Clone)]
pub struct CommandBuffer(Arc<Inner>);

by_identity!(CommandBuffer);

struct Inner {
    queue: Queue,
    recording: Mutex<Recording>,
}

#[derive(Default)]
struct Recording {
    commands: Vec<Arc<Recorded>>,
    is_finalized: bool,
    /// How many of the commands lack arguments.
    incomplete: usize,
    /// `None` until the commands, as they are now, are replayed.
    script: Option<Arc<Script>>,
    is_out_of_order: bool,
    /// Whatever follows these follows every command so far.
    open: Vec<usize>,
    barrier: Option<usize>,
}

struct Recorded {
    command: CommandType,
    work: Option<Box<dyn Work>>,
    subject: Subject,
    /// A kernel with its arguments, if its work can run only once and so is made anew for each replay.
    relaunch: Option<(Kernel, WorkSize)>,
    /// Present if the command can be updated.
    dispatch: Option<Dispatch>,
    lacks_arguments: bool,
    /// The indices of its sync points.
    wait_list: Vec<usize>,
    /// The indices of the commands that queue order puts before it.
    ahead: Vec<usize>,
}

impl Recorded {
    /// A command that waits for nothing and cannot be updated.
    fn new(command: CommandType, work: Option<Box<dyn Work>>, subject: Subject) -> Self {
        let (wait_list, ahead) = (Vec::new(), Vec::new());
        Self {
            command,
            work,
            subject,
            relaunch: None,
            dispatch: None,
            lacks_arguments: false,
            wait_list,
            ahead,
        }
    }
}

/// Takes the place of the queue for one command.
#[derive(Default)]
pub(super) struct Recorder {
    recorded: Mutex<Option<Recorded>>,
    pub(super) relaunch: Mutex<Option<(Kernel, WorkSize)>>,
}

impl Recorder {
    /// `is_plain` tells that the command neither blocks nor has a wait list of events.
    #[cold]
    pub(super) fn keep(
        &self,
        command: CommandType,
        work: Option<Box<dyn Work>>,
        mut subject: Subject,
        is_plain: bool,
    ) -> Result<Event> {
        ensure!(RECORDABLE.contains(&command), InvalidOperation, "{} cannot be recorded", command.name());
        ensure!(is_plain, InvalidOperation, "a recorded command can neither block nor wait for events");
        if let Subject::Kernel { compile, .. } = &mut subject {
            // No replay pays for that.
            *compile = 0;
        }
        let relaunch = self.relaunch.lock().take();
        *self.recorded.lock() = Some(Recorded { relaunch, ..Recorded::new(command, work, subject) });
        Ok(Event::of_recording(command))
    }
}

impl CommandBuffer {
    /// An empty buffer for the device of `queue`. Its commands are in order if the queue is.
    pub fn new(queue: &Queue) -> Self {
        let recording = Recording { is_out_of_order: queue.0.lane.is_out_of_order(), ..Recording::default() };
        Self(Arc::new(Inner { queue: queue.clone(), recording: Mutex::new(recording) }))
    }

    /// The queue that it was made for.
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// Records the command that `name` names, to run after those of `wait_list`: a kernel, copy, fill or barrier.
    ///
    /// A kernel's arguments are captured, and its code is generated, now. What an unsafe command asks of its caller
    /// holds for every replay. The event that `name` sees is already complete, and says nothing of any replay.
    pub fn record(
        &self,
        wait_list: &[SyncPoint],
        name: impl FnOnce(Enqueue<'_>) -> Result<Event>,
    ) -> Result<SyncPoint> {
        self.append(wait_list, || self.capture(name))
    }

    fn append(&self, wait_list: &[SyncPoint], make: impl FnOnce() -> Result<Recorded>) -> Result<SyncPoint> {
        let wait_list = self.while_recording(|recording| recording.resolve(wait_list))?;
        let recorded = Recorded { wait_list, ..make()? };
        self.while_recording(|recording| recording.append(recorded))
    }

    /// Checks and prepares the command that `name` names.
    fn capture(&self, name: impl FnOnce(Enqueue<'_>) -> Result<Event>) -> Result<Recorded> {
        let recorder = Recorder::default();
        name(Enqueue::recording(&self.0.queue, &recorder))?;
        let Some(recorded) = recorder.recorded.into_inner() else {
            bail!(InvalidOperation, "no command was named")
        };
        Ok(recorded)
    }

    fn while_recording<T>(&self, action: impl FnOnce(&mut Recording) -> Result<T>) -> Result<T> {
        let mut recording = self.0.recording.lock();
        ensure!(!recording.is_finalized, InvalidOperation, "command_buffer has been finalised");
        action(&mut recording)
    }

    /// Ends the recording, so that the buffer can be updated and enqueued.
    pub fn finalize(&self) -> Result<()> {
        self.while_recording(|recording| {
            recording.is_finalized = true;
            Ok(())
        })
    }

    /// Whether the recording has ended.
    pub fn is_finalized(&self) -> bool {
        self.0.recording.lock().is_finalized
    }

    /// Whether the recording has ended and every kernel has its arguments, so that the buffer can be enqueued.
    pub fn is_executable(&self) -> bool {
        let recording = self.0.recording.lock();
        recording.is_finalized && recording.incomplete == 0
    }

    fn script(&self) -> Result<Arc<Script>> {
        let Recording { commands, is_finalized, incomplete, script, is_out_of_order, .. } =
            &mut *self.0.recording.lock();
        ensure!(*is_finalized, InvalidOperation, "command_buffer has not been finalised");
        ensure!(
            *incomplete == 0,
            InvalidOperation,
            "{incomplete} of command_buffer's launches lack arguments"
        );
        let new = || Arc::new(Script::new(commands.clone(), *is_out_of_order, &self.0.queue.0.lane));
        Ok(script.get_or_insert_with(new).clone())
    }
}

impl Recording {
    fn resolve(&self, wait_list: &[SyncPoint]) -> Result<Vec<usize>> {
        let index = |&SyncPoint(number): &SyncPoint| {
            ensure!(
                (1..=self.commands.len()).contains(&(number as usize)),
                InvalidSyncPointWaitListKhr,
                "{number} in sync_point_wait_list is no sync point of command_buffer"
            );
            Ok(number as usize - 1)
        };
        wait_list.iter().map(index).collect()
    }

    fn append(&mut self, mut recorded: Recorded) -> Result<SyncPoint> {
        let (index, is_barrier) = (self.commands.len(), recorded.command == CommandType::Barrier);
        let Ok(number) = u32::try_from(index + 1) else { bail!(OutOfResources, "command_buffer is full") };
        let follows_all = !self.is_out_of_order || (is_barrier && recorded.wait_list.is_empty());
        recorded.ahead =
            if follows_all { std::mem::take(&mut self.open) } else { Vec::from_iter(self.barrier) };
        self.open.push(index);
        if is_barrier {
            self.barrier = Some(index);
        }
        self.incomplete += usize::from(recorded.lacks_arguments);
        self.commands.push(Arc::new(recorded));
        Ok(SyncPoint(number))
    }
}

impl Enqueue<'_> {
    /// Replays a finalised buffer as one command. The queue need only have the buffer's context and device.
    pub fn command_buffer(self, buffer: &CommandBuffer) -> Result<Event> {
        let script = buffer.script()?;
        self.check([("command_buffer", buffer.queue().context())])?;
        ensure!(
            self.queue.device() == buffer.queue().device(),
            InvalidDevice,
            "the queue is for another device than command_buffer"
        );
        let work = script.replay(&self)?;
        self.submit(CommandType::CommandBuffer, work, Subject::default)
    }
}
