//! Events and their timestamps.
//!
//! A *hard* event belongs to a command in a queue. A *soft* event has no queue: it is a [`UserEvent`], the
//! join that finishing an out-of-order queue waits on, or the collector of a command's children. `graph` holds the rules that both kinds follow.

mod callbacks;
mod command_type;
pub(crate) mod graph;
mod profile;
mod status;
mod user;

use std::fmt;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use command_type::CommandType;
pub use profile::Profile;
pub(crate) use profile::{Stamps, Timing};
pub use status::Status;
pub use user::UserEvent;

use crate::observe::{self, Activity, Note};
use crate::scheduler::{self, Lane, Work};
use crate::shake::stage;
use crate::{Result, check, ensure};
use graph::{Milestone, Payload};

pub(crate) type Node = graph::Node<Details>;
pub(crate) type Token = graph::Token<Details>;
pub(crate) type Ready = graph::Ready<Details>;
pub(crate) type Fired = graph::Fired<Details>;

/// What an event is, as opposed to where it stands in the graph.
pub(crate) struct Details {
    pub(crate) id: u64,
    pub(crate) context: u64,
    /// `None` for a join, which the program never sees.
    pub(crate) command: Option<CommandType>,
    /// Where it goes when it fires; `None` for a user event.
    pub(crate) lane: Option<Arc<Lane>>,
    /// Present if another command made the event.
    pub(crate) lineage: Option<Lineage>,
    /// Whether the program may read the timestamps.
    pub(crate) profiled: bool,
    pub(crate) stamps: Stamps,
    /// Present if observers were listening when the event was made.
    pub(crate) note: Option<Box<Note>>,
}

/// Where the event of a child comes from.
#[derive(Clone, Copy)]
pub(crate) struct Lineage {
    /// The id of the kernel that enqueued it, or of the command buffer's replay.
    pub(crate) parent: u64,
    /// The id of the ancestor that the host enqueued.
    pub(crate) root: u64,
    /// The id of the on-device queue that it went to. It runs in its parent's lane all the same.
    pub(crate) device_queue: Option<NonZeroU64>,
}

impl Details {
    /// The id that places the event in its queue: its own, or that of the ancestor that the host enqueued.
    pub(crate) fn turn(&self) -> u64 {
        self.lineage.map_or(self.id, |lineage| lineage.root)
    }

    /// An event that this one makes while it runs. It has no note.
    pub(crate) fn child(&self, command: Option<CommandType>, stamps: Stamps) -> Self {
        Self {
            id: next_id(),
            context: self.context,
            command,
            lane: self.lane.clone(),
            lineage: Some(Lineage { parent: self.id, root: self.turn(), device_queue: None }),
            profiled: false,
            stamps,
            note: None,
        }
    }
}

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// A number that no other event of this process has.
pub(crate) fn next_id() -> u64 {
    NEXT_ID.fetch_add(1, Ordering::Relaxed)
}

/// A number above the id of every event so far.
pub(crate) fn upcoming_id() -> u64 {
    NEXT_ID.load(Ordering::Relaxed)
}

impl Payload for Details {
    type Work = Option<Box<dyn Work>>;
    type Callback = callbacks::Callback;

    fn post(&self, callback: Self::Callback, status: Status) {
        observe::status_seen(self, status);
        callbacks::post(self.id, callback, status);
    }

    fn starting(&self) {
        tracing::trace!(target: "oxalis::event", event = self.id, "running");
    }

    fn ending(&self, status: Status) {
        tracing::trace!(target: "oxalis::event", event = self.id, ?status, "ended");
        if let Some(note) = &self.note {
            self.stamps.end_unless_started();
            observe::event_ended(self, note, status);
        }
    }
}

/// The progress of one command, or of a [`UserEvent`]. Clones refer to the same event.
#[derive(Clone)]
pub struct Event(pub(crate) Arc<Node>);

impl Event {
    /// What a call gives that has recorded its command instead of enqueueing it: a complete event of no context.
    pub(crate) fn of_recording(command: CommandType) -> Self {
        let token = Node::gate(Details {
            id: 0,
            context: 0,
            command: Some(command),
            lane: None,
            lineage: None,
            profiled: false,
            stamps: Stamps::queued(Timing::None),
            note: None,
        });
        let event = Self(token.node().clone());
        token.complete();
        event
    }

    /// The number by which the log and the trace know this event.
    pub fn id(&self) -> u64 {
        self.0.payload.id
    }

    /// The current status.
    pub fn status(&self) -> Status {
        let (details, status) = (&self.0.payload, self.0.status());
        observe::status_seen(details, status);
        if status == Status::Submitted && stage::is_unflushed(details) { Status::Queued } else { status }
    }

    /// What the event stands for.
    pub fn command_type(&self) -> CommandType {
        self.0.payload.command.unwrap_or(CommandType::Marker)
    }

    /// The timestamps of a complete command from a queue with profiling.
    pub fn profile(&self) -> Result<Profile> {
        let (details, status) = (&self.0.payload, self.status());
        ensure!(
            details.lane.is_some(),
            ProfilingInfoNotAvailable,
            "event is a user event, which is not timed"
        );
        ensure!(
            details.profiled,
            ProfilingInfoNotAvailable,
            "event comes from a queue without CL_QUEUE_PROFILING_ENABLE"
        );
        ensure!(
            status == Status::Complete,
            ProfilingInfoNotAvailable,
            "event has status {}, and only a CL_COMPLETE command has timestamps",
            status.code()
        );
        Ok(details.stamps.read())
    }

    /// Calls `callback` once, on the runtime's callback thread, when the event reaches `trigger` or has failed.
    ///
    /// It is given `trigger`, or the failure. It may call back into the API, but should not wait for an event
    /// that only another callback can end.
    pub fn on_status(&self, trigger: Status, callback: impl FnOnce(Status) + Send + 'static) -> Result<()> {
        ensure!(
            matches!(trigger, Status::Submitted | Status::Running | Status::Complete),
            InvalidValue,
            "the callback's status is {}, not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE",
            trigger.code()
        );
        callbacks::start()?;
        stage::before_callback(self);
        self.0.on_status(trigger, Box::new(callback));
        Ok(())
    }

    /// Waits until the status is final, helping to run the command meanwhile. An error if it has failed.
    pub fn wait(&self) -> Result<()> {
        Self::wait_all(std::slice::from_ref(self))
    }

    /// Waits for every event of one context, even after one has failed. An error if any has failed.
    pub fn wait_all(events: &[Event]) -> Result<()> {
        ensure!(!events.is_empty(), InvalidValue, "the list of events to wait for is empty");
        ensure!(
            events.iter().all(|event| event.0.payload.context == events[0].0.payload.context),
            InvalidContext,
            "the events to wait for belong to different contexts"
        );
        host_wait(events, Milestone::Ended, None);
        events.iter().try_for_each(Event::outcome)
    }

    pub(crate) fn outcome(&self) -> Result<()> {
        let code = self.0.status().code();
        ensure!(
            code >= 0,
            ExecStatusErrorForEventsInWaitList,
            "event {} has failed with status {code}",
            self.id()
        );
        Ok(())
    }
}

/// Blocks a host thread until each event has reached `milestone`, starting with `own` work if it has any.
pub(crate) fn host_wait(events: &[Event], milestone: Milestone, own: Option<Ready>) {
    let span = observe::Span::begin_if_traced();
    stage::before_wait(events, milestone);
    if let Some(ready) = own {
        scheduler::run_here(ready);
    }
    // One by one rather than through a join, so that the thread can help with each event's queue in turn.
    for event in events {
        if !scheduler::help_until(&event.0, milestone) {
            event.0.sleep_until(milestone, check::park_and_watch(event));
        }
    }
    span.end(Activity::Wait { events });
    if callbacks::in_use() {
        events.iter().for_each(|event| event.0.await_posting());
        callbacks::linger();
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Event {}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({}, {:?}, {:?})", self.id(), self.command_type(), self.0.status())
    }
}
