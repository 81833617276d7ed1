//! The one path that every command takes into the event graph, and the commands that have no work.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Queue;
use super::command_buffer::Recorder;
use super::order::Role;
use crate::check::Plan;
use crate::event::graph::{Builder, Edge, Milestone};
use crate::event::{self, Details, Fired, Stamps, Timing};
use crate::observe::{self, Note, Subject};
use crate::scheduler::{self, Outcome, Work};
use crate::shake::stage;
use crate::{CommandType, Context, Event, Memory, Result, ensure};

/// A command in the making, from [`Queue::enqueue`].
///
/// Choose its wait list and whether it blocks, then call the method that names the command. That checks the
/// arguments and returns the command's event. A command that is refused leaves no trace.
#[must_use = "nothing is enqueued until a command is named"]
pub struct Enqueue<'a> {
    pub(super) queue: &'a Queue,
    wait_list: &'a [Event],
    pub(super) blocking: bool,
    /// Where the checker, if it is on, is told what the command touches.
    pub(super) plan: Option<Arc<Plan>>,
    /// Present if the command goes into a command buffer.
    pub(super) recorder: Option<&'a Recorder>,
    profiled: bool,
    pub(super) observed: bool,
    stamps: Stamps,
}

impl<'a> Enqueue<'a> {
    pub(super) fn new(queue: &'a Queue) -> Self {
        let (profiled, observed) = (queue.0.profiling.load(Relaxed), observe::timing());
        let stamps = Stamps::queued(if profiled { Timing::All } else { observed });
        let plan = Plan::new(Some(&queue.0.clock));
        Self {
            queue,
            wait_list: &[],
            blocking: false,
            plan,
            recorder: None,
            profiled,
            observed: observed != Timing::None,
            stamps,
        }
    }

    pub(super) fn recording(queue: &'a Queue, recorder: &'a Recorder) -> Self {
        Self { recorder: Some(recorder), plan: None, ..Self::new(queue) }
    }

    /// Makes the command wait for these events. If one of them fails, the command is aborted.
    pub fn after(self, wait_list: &'a [Event]) -> Self {
        Self { wait_list, ..self }
    }

    /// Makes the call return only once the command has ended, with an error if it has failed.
    pub fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    /// A command that ends when its wait list has, or when all earlier commands have if the list is empty.
    pub fn marker(self) -> Result<Event> {
        self.check_wait_list()?;
        self.submit(CommandType::Marker, None, Subject::default)
    }

    /// A [`marker`](Self::marker) that every later command waits for.
    pub fn barrier(self) -> Result<Event> {
        self.check_wait_list()?;
        self.submit(CommandType::Barrier, None, Subject::default)
    }

    /// Moves memory objects to the device or the host. They share one memory, so this only takes its turn.
    pub fn migrate(self, objects: &[Memory]) -> Result<Event> {
        ensure!(!objects.is_empty(), InvalidValue, "there are no memory objects to migrate");
        self.check(objects.iter().map(|object| ("a memory object", object.context())))?;
        self.submit(CommandType::MigrateMemObjects, Some(Box::new(Hold(objects.to_vec()))), Subject::default)
    }

    /// Checks that the named objects and the wait list are of the queue's context.
    pub(super) fn check<'o>(&self, objects: impl IntoIterator<Item = (&'o str, &'o Context)>) -> Result<()> {
        for (what, context) in objects {
            ensure!(context == self.queue.context(), InvalidContext, "{what} is not of the queue's context");
        }
        self.check_wait_list()
    }

    fn check_wait_list(&self) -> Result<()> {
        let context = self.queue.context().id();
        ensure!(
            self.wait_list.iter().all(|event| event.0.payload.context == context),
            InvalidContext,
            "an event in event_wait_list is not of the queue's context"
        );
        Ok(())
    }

    /// Enqueues a checked command. It fails only if it blocks and is aborted.
    pub(super) fn submit(
        self,
        command: CommandType,
        work: Option<Box<dyn Work>>,
        subject: impl FnOnce() -> Subject,
    ) -> Result<Event> {
        if let Some(recorder) = self.recorder {
            return recorder.keep(command, work, subject(), !self.blocking && self.wait_list.is_empty());
        }
        let (event, mut fired) = self.link(Some(command), work, subject);
        let own = if event.0.status().is_final() { None } else { fired.pop() };
        scheduler::dispatch(fired);
        match own {
            own if self.blocking => {
                event::host_wait(std::slice::from_ref(&event), Milestone::Ended, own);
                event.outcome()?;
            }
            Some(ready) if scheduler::is_brief(&ready) => scheduler::run_here(ready),
            Some(ready) => scheduler::submit(ready),
            None => {}
        }
        Ok(event)
    }

    /// A soft event that follows every command so far.
    pub(super) fn join(self) -> Event {
        let (event, fired) = self.link(None, None, Subject::default);
        fired.into_iter().for_each(scheduler::run_here);
        event
    }

    /// Stamps SUBMIT and adds the event to the graph.
    fn link(
        &self,
        command: Option<CommandType>,
        work: Option<Box<dyn Work>>,
        subject: impl FnOnce() -> Subject,
    ) -> (Event, Fired) {
        let (queue, role) = (&*self.queue.0, self.role(command));
        let subject = self.observed.then(subject);
        let mut order = queue.order.lock();
        let ahead = order.ahead_of(role);
        let details = Details {
            id: event::next_id(),
            context: queue.context.id(),
            command,
            lane: Some(queue.lane.clone()),
            lineage: None,
            profiled: self.profiled,
            note: subject.map(|subject| Note::new(subject, self.plan.clone(), self.wait_list, ahead)),
            stamps: self.stamps.submit(),
        };
        let mut builder = Builder::new(details, work);
        ahead.iter().for_each(|event| builder.wait_for(&event.0, Edge::QueueOrder));
        let event = Event(builder.node().clone());
        order.append(&event, role);
        drop(order);

        tracing::debug!(target: "oxalis::event", event = event.id(), queue = queue.lane.id, command = command.map_or("join", CommandType::name), "enqueued");
        self.wait_list.iter().for_each(|event| builder.wait_for(&event.0, Edge::WaitList));
        stage::flush_causes(&queue.lane, self.wait_list);
        (event, builder.arm())
    }

    fn role(&self, command: Option<CommandType>) -> Role {
        let in_order = !self.queue.0.lane.is_out_of_order();
        let synchronises = matches!(command, None | Some(CommandType::Marker | CommandType::Barrier));
        Role {
            follows_all: in_order || (synchronises && self.wait_list.is_empty()),
            is_barrier: !in_order && command == Some(CommandType::Barrier),
        }
    }
}

/// The work of a command that moves no bytes. Its memory objects must still outlive it.
pub(super) struct Hold<Objects>(pub(super) Objects);

impl<Objects: Send + Sync + 'static> Work for Hold<Objects> {
    fn units(&self) -> u64 {
        0
    }

    fn nanos(&self) -> Option<u64> {
        Some(0)
    }

    fn run(&self, _: Range<u64>) -> Outcome {
        Ok(())
    }
}
