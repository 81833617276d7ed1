//! The built-in functions of device-side enqueue, as a running kernel meets them.
//!
//! A child's flag decides when it is armed: at once, when the thread has finished the work-groups that it claimed, or
//! when the parent's work is over.

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::sync::{Arc, OnceLock};

use oxalis_driver::enqueue::{self, Block, Command, NdRange, Runtime};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Member;
use super::family::{Capture, Family, Handle};
use crate::event::graph::{ABORTED, Builder, Edge};
use crate::event::{Details, Fired, Node, Stamps, Timing};
use crate::observe::{self, Note, Subject};
use crate::program::BlockLaunch;
use crate::scheduler::{self, Children, Outcome};
use crate::{Code, CommandType, Event};

/// What a command takes of its queue's size, besides its arguments and wait list.
const COMMAND_BYTES: usize = 64;

/// A running kernel that may enqueue.
pub(super) struct Parent {
    family: Arc<Family>,
    node: Arc<Node>,
    /// The collector that waits for its children: one of an ancestor's, or else its own once it has a child.
    collector: OnceLock<Arc<Node>>,
    brood: Mutex<Brood>,
}

#[derive(Default)]
struct Brood {
    children: Option<Children>,
    /// The children that wait for the end of the kernel.
    held: Vec<Builder<Details>>,
}

impl Parent {
    pub(super) fn new(family: Arc<Family>, node: Arc<Node>, guardian: Option<Arc<Node>>) -> Arc<Self> {
        Arc::new(Self {
            family,
            node,
            collector: guardian.map_or_else(OnceLock::new, OnceLock::from),
            brood: Mutex::default(),
        })
    }

    /// Lets the held children run or, after a failure, aborts them. Gives the children that the kernel's end
    /// must wait for, and what has fired.
    pub(super) fn finish(&self, outcome: &Outcome) -> (Option<Children>, Fired) {
        let Brood { children, held } = std::mem::take(&mut *self.brood.lock());
        let release = |child: Builder<Details>| match outcome {
            Ok(()) => child.arm(),
            Err(error) => child.abort(error.code() as i32),
        };
        (children, held.into_iter().flat_map(release).collect())
    }

    fn collector(&self) -> &Arc<Node> {
        self.collector
            .get_or_init(|| self.brood.lock().children.insert(Children::of(&self.node)).collector().clone())
    }

    fn complain(&self, problem: impl FnOnce() -> String) {
        self.family.complain(scheduler::lane_of(&self.node), problem);
    }
}

/// Serves one thread while it runs some work-groups of a parent.
pub(super) struct Calls {
    parent: Arc<Parent>,
    /// The children that wait for one of these work-groups.
    held: RefCell<Vec<Builder<Details>>>,
}

/// A `CLK_*` error, and the sentence for the context's callback.
struct Refusal(i32, String);

impl Calls {
    pub(super) fn new(parent: Arc<Parent>) -> Self {
        Self { parent, held: RefCell::default() }
    }

    pub(super) fn groups_are_done(&self) {
        self.family().dispatch(self.held.take().into_iter().flat_map(Builder::arm).collect());
    }

    fn family(&self) -> &Arc<Family> {
        &self.parent.family
    }

    /// # Safety
    /// As for [`Runtime::enqueue`].
    unsafe fn submit(&self, command: &Command<'_>, block: Option<&Block>) -> Result<u64, Refusal> {
        let (family, observed) = (self.family(), observe::timing());
        let stamps =
            Stamps::queued(observed.max(if command.wants_event { Timing::Work } else { Timing::None }));
        let Some(room) = family.rooms.iter().find(|room| room.id == command.queue) else {
            let problem =
                "the queue is no on-device queue of this context and device, or there is no default queue";
            return Err(Refusal(enqueue::INVALID_QUEUE, problem.into()));
        };
        // SAFETY: the caller vouches for the block.
        let launch = block.map(|block| unsafe { self.launch(block) }).transpose()?;
        let wait_list = self.resolve(command.wait_list, block.is_none())?;
        let bytes = COMMAND_BYTES
            + size_of_val(&wait_list[..])
            + launch.as_ref().map_or(0, BlockLaunch::argument_bytes);
        let seat = room.seat(bytes).ok_or_else(|| {
            Refusal(
                enqueue::DEVICE_QUEUE_FULL,
                format!("the queue is full; its CL_QUEUE_SIZE is {}", room.size),
            )
        })?;

        let kind = if block.is_some() { CommandType::NdRangeKernel } else { CommandType::Marker };
        let mut details = self.parent.node.payload.child(Some(kind), stamps.submit());
        details.lineage.iter_mut().for_each(|lineage| lineage.device_queue = NonZeroU64::new(room.id));
        if observed != Timing::None {
            let subject = launch.as_ref().map_or(Subject::Nothing, BlockLaunch::subject);
            details.note = Some(Note::new(subject, None, &wait_list, &[]));
        }
        let capture = command.wants_event.then(Arc::<Capture>::default);
        let collector = self.parent.collector();
        let is_watched = command.wants_event || observed == Timing::All;
        let member = Member::child(
            family.clone(),
            launch,
            seat,
            capture.clone(),
            (!is_watched).then(|| collector.clone()),
        );
        let mut child = Builder::new(details, Some(Box::new(member) as _));
        let event = Event(child.node().clone());
        let id = event.id();
        if command.wants_event {
            family
                .add_handle(|| Handle { event, references: 1, switch: None, capture })
                .ok_or_else(too_many_events)?;
        }
        collector.collect(child.node());
        wait_list.iter().for_each(|event| child.wait_for(&event.0, Edge::WaitList));
        match block.map_or(enqueue::ENQUEUE_FLAGS_NO_WAIT, |block| block.flags) {
            enqueue::ENQUEUE_FLAGS_NO_WAIT => family.dispatch(child.arm()),
            enqueue::ENQUEUE_FLAGS_WAIT_WORK_GROUP => self.held.borrow_mut().push(child),
            _ => self.parent.brood.lock().held.push(child),
        }
        Ok(id)
    }

    /// # Safety
    /// As for [`Runtime::enqueue`].
    unsafe fn launch(&self, call: &Block) -> Result<BlockLaunch, Refusal> {
        let Some(block) = self.family().blocks.get(call.id) else {
            return Err(Refusal(enqueue::ENQUEUE_FAILURE, "the block is not one of this program".into()));
        };
        // SAFETY: the caller vouches for the pointers, and whoever enqueued the first kernel for its blocks.
        unsafe { block.launch(call, self.family().threads) }.map_err(|error| {
            let code = match error.code() {
                Code::InvalidArgSize => enqueue::INVALID_ARG_SIZE,
                Code::OutOfResources => enqueue::OUT_OF_RESOURCES,
                _ => enqueue::INVALID_NDRANGE,
            };
            Refusal(code, error.message().into())
        })
    }

    fn resolve(&self, handles: Option<&[u64]>, is_marker: bool) -> Result<SmallVec<[Event; 4]>, Refusal> {
        let refusal = |problem: &str| Refusal(enqueue::INVALID_EVENT_WAIT_LIST, problem.into());
        let handles =
            handles.ok_or_else(|| refusal("event_wait_list must be NULL exactly when its count is zero"))?;
        if is_marker && handles.is_empty() {
            return Err(refusal("a marker needs a wait list"));
        }
        let event = |&id: &u64| self.family().with_handle(id, |handle| handle.event.clone());
        let events: Option<_> = handles.iter().map(event).collect();
        events.ok_or_else(|| refusal("an event in event_wait_list is not valid"))
    }
}

fn too_many_events() -> Refusal {
    let problem = format!("{} events have not been released", crate::limits::MAX_DEVICE_EVENTS);
    Refusal(enqueue::EVENT_ALLOCATION_FAILURE, problem)
}

impl Drop for Calls {
    /// Work-groups that have failed leave their children to share the kernel's fate.
    fn drop(&mut self) {
        if !self.held.get_mut().is_empty() {
            self.parent.brood.lock().held.append(self.held.get_mut());
        }
    }
}

impl Runtime for Calls {
    fn default_queue(&self) -> u64 {
        self.family().default_queue
    }

    unsafe fn enqueue(&self, command: Command<'_>, block: Option<Block>) -> Result<u64, i32> {
        // SAFETY: the contract is the same.
        unsafe { self.submit(&command, block.as_ref()) }.map_err(|Refusal(code, problem)| {
            let call = if block.is_some() { "enqueue_kernel" } else { "enqueue_marker" };
            self.parent.complain(|| format!("{call} fails: {problem}"));
            if self.family().blocks.is_debugged { code } else { enqueue::ENQUEUE_FAILURE }
        })
    }

    fn work_group_size(&self, block: u64) -> u64 {
        self.family().blocks.get(block).map_or(0, |block| block.max_work_group_size() as u64)
    }

    fn group_items(&self, block: u64, range: &NdRange) -> u64 {
        let family = self.family();
        let size = family.blocks.get(block).and_then(|block| block.local_size(range, family.threads).ok());
        size.map_or(0, |size| size.iter().product::<usize>() as u64)
    }

    fn create_user_event(&self) -> u64 {
        let make = || {
            let timing = observe::timing();
            let child =
                self.parent.node.payload.child(Some(CommandType::User), Stamps::queued(timing).submit());
            let note = (timing != Timing::None).then(|| Note::new(Subject::Nothing, None, &[], &[]));
            let switch = Node::gate(Details { lane: None, note, ..child });
            Handle { event: Event(switch.node().clone()), references: 1, switch: Some(switch), capture: None }
        };
        let event = self.family().add_handle(make);
        if event.is_none() {
            self.parent.complain(|| format!("create_user_event fails: {}", too_many_events().1));
        }
        event.map_or(0, |event| event.id())
    }

    fn set_user_event_status(&self, event: u64, status: i32) {
        let switch = self.family().with_handle(event, |handle| handle.switch.take_if(|_| status <= 0));
        match switch.flatten() {
            Some(switch) => self.family().dispatch(if status == 0 { switch.complete() } else { switch.fail(status) }),
            None => self.parent.complain(|| {
                "set_user_event_status needs a user event that is not set, and CL_COMPLETE or a negative status".into()
            }),
        }
    }

    fn count_references(&self, event: u64, change: i32) -> bool {
        let Some(gone) = self.family().count_references(event, change) else { return false };
        if let Some(switch) = gone.and_then(|handle| handle.switch) {
            if switch.node().is_awaited() {
                self.parent
                    .complain(|| "a user event that a command waits for is released before it is set".into());
            }
            self.family().dispatch(switch.fail(ABORTED));
        }
        true
    }

    unsafe fn capture_times(&self, event: u64, times: *mut [u64; 2]) {
        if let Some(capture) = self.family().with_handle(event, |handle| handle.capture.clone()).flatten() {
            // SAFETY: the command ends before the first kernel is complete.
            unsafe { capture.request(times) };
        }
    }
}
