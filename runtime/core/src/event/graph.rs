//! The event graph: wait counts, trigger chains, aborts and callbacks. It knows nothing of commands or workers.
//!
//! A node counts what it waits for, and lists its successors in its *trigger chain*. When the count reaches
//! zero it *fires*: its work leaves it in a [`Ready`] token, whose one owner runs it and reports the outcome.
//! A node *retires* when it lets its chain go.
//!
//! ```text
//! Waiting ──► Fired ─────────────────► Retired
//!    └──────────┴──► Doomed ──► Failed ───┘
//! ```
//!
//! Invariants:
//! - An abort first dooms everything behind the failure and only then shows any status. So a command that is
//!   enqueued by someone who has seen the failure is never caught by it.
//! - A failed node stops waiting for user events, but retires only after the commands ahead of it. So an abort
//!   never breaks order.
//! - An abort stops at a *collector*, which notes the code and fires once all that it waits for has retired.
//! - Edges point forward only, a retired node has no chain, and every walk uses a list. So history holds no
//!   memory, and neither triggering, aborting nor dropping recurses.
//! - No thread holds two nodes' locks, and none runs or drops foreign code under one.

use smallvec::SmallVec;

use super::status::Status;
use crate::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use crate::sync::{Arc, Mutex, thread};

/// The status of an aborted event: `CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST`.
pub(crate) const ABORTED: i32 = -14;

/// What a node carries, and how the graph talks back to its owner.
pub(crate) trait Payload: Sized {
    /// What runs when the node fires.
    type Work: Default;
    /// What is called when the node reaches a status.
    type Callback;

    /// Queues a callback for delivery. It is called under the node's lock, which fixes the order of delivery.
    fn post(&self, callback: Self::Callback, status: Status);

    /// Tells that the work is about to run.
    fn starting(&self) {}

    /// Tells of the final status, once, outside the lock and before any thread can see that status.
    fn ending(&self, status: Status);
}

/// Why one node waits for another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edge {
    /// It is in the wait list: its failure aborts the waiter, even if it happened long ago.
    WaitList,
    /// It is ahead in the queue: only a failure that is yet to come aborts the waiter.
    QueueOrder,
}

/// What a thread can wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Milestone {
    /// The status is final.
    Ended,
    /// The status is final, and every command ahead has ended too.
    Retired,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Waiting,
    Fired,
    Doomed,
    Failed,
    Retired,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Command,
    /// The holder of its token, rather than a command, ends it.
    Gate,
    Collector,
}

/// Unfinished predecessors. They may go below zero before [`Builder::arm`] adds the totals.
#[derive(Clone, Copy, Default)]
struct WaitCount {
    commands: isize,
    gates: isize,
}

impl WaitCount {
    fn of_kind<P: Payload>(&mut self, predecessor: &Node<P>) -> &mut isize {
        if predecessor.kind == Kind::Gate { &mut self.gates } else { &mut self.commands }
    }
}

type Chain<P> = SmallVec<[Arc<Node<P>>; 1]>;

struct State<P: Payload> {
    phase: Phase,
    armed: bool,
    /// The code of the first abort that has reached a collector, or zero.
    collected: i32,
    count: WaitCount,
    work: P::Work,
    chain: Chain<P>,
    /// Each with the status it was registered for.
    callbacks: Vec<(Status, P::Callback)>,
    sleepers: Vec<thread::Thread>,
}

impl<P: Payload> State<P> {
    fn wake_sleepers(&mut self) {
        self.sleepers.drain(..).for_each(|sleeper| sleeper.unpark());
    }
}

/// One event in the graph.
pub(crate) struct Node<P: Payload> {
    pub(crate) payload: P,
    kind: Kind,
    // These two are written under the lock and read without it.
    status: AtomicI32,
    retired: AtomicBool,
    state: Mutex<State<P>>,
}

impl<P: Payload> Node<P> {
    fn new(payload: P, work: P::Work, kind: Kind) -> Arc<Self> {
        let is_gate = kind == Kind::Gate;
        Arc::new(Self {
            payload,
            kind,
            status: AtomicI32::new(Status::Submitted.code()),
            retired: AtomicBool::new(false),
            state: Mutex::new(State {
                phase: if is_gate { Phase::Fired } else { Phase::Waiting },
                armed: is_gate,
                collected: 0,
                count: WaitCount::default(),
                work,
                chain: Chain::new(),
                callbacks: Vec::new(),
                sleepers: Vec::new(),
            }),
        })
    }

    /// A node that waits for nothing: whoever holds the token decides how and when it ends.
    pub(crate) fn gate(payload: P) -> Token<P> {
        Token(Self::new(payload, P::Work::default(), Kind::Gate))
    }

    pub(crate) fn status(&self) -> Status {
        Status::from_code(self.status.load(Ordering::Acquire))
    }

    pub(crate) fn has_reached(&self, milestone: Milestone) -> bool {
        match milestone {
            Milestone::Ended => self.status().is_final(),
            Milestone::Retired => self.retired.load(Ordering::Acquire),
        }
    }

    /// Whether any node waits for this one.
    pub(crate) fn is_awaited(&self) -> bool {
        !self.state.lock().chain.is_empty()
    }

    /// Makes a collector wait for a node that is not armed yet. The collector must not be able to fire meanwhile: it is
    /// not armed either, or waits for the caller.
    pub(crate) fn collect(self: &Arc<Self>, child: &Self) {
        self.state.lock().count.commands += 1;
        child.state.lock().chain.push(self.clone());
    }

    /// Blocks until the milestone is reached, by calling `park`, which must return once the thread is unparked.
    pub(crate) fn sleep_until(&self, milestone: Milestone, mut park: impl FnMut()) {
        loop {
            let mut state = self.state.lock();
            if self.has_reached(milestone) {
                return;
            }
            state.sleepers.push(thread::current());
            drop(state);
            park();
        }
    }

    /// Posts `callback` once the status is `trigger` or later, which may be at once.
    pub(crate) fn on_status(&self, trigger: Status, callback: P::Callback) {
        let mut state = self.state.lock();
        match self.status().told_for(trigger) {
            Some(told) => self.payload.post(callback, told),
            None => state.callbacks.push((trigger, callback)),
        }
    }

    /// Returns once the callbacks for the status that the caller has seen are posted.
    pub(crate) fn await_posting(&self) {
        drop(self.state.lock());
    }

    fn post_due_callbacks(&self, state: &mut State<P>, status: Status) {
        for due in [Status::Submitted, Status::Running, Status::Complete] {
            if let Some(told) = status.told_for(due) {
                for (_, callback) in state.callbacks.extract_if(.., |(trigger, _)| *trigger == due) {
                    self.payload.post(callback, told);
                }
            }
        }
    }

    fn show(&self, state: &mut State<P>, status: Status) {
        self.status.store(status.code(), Ordering::Release);
        if !state.callbacks.is_empty() {
            self.post_due_callbacks(state, status);
        }
    }

    fn retire(&self, state: &mut State<P>) -> Chain<P> {
        state.phase = Phase::Retired;
        self.retired.store(true, Ordering::Release);
        state.wake_sleepers();
        std::mem::take(&mut state.chain)
    }
}

/// A node whose edges are being added. It cannot fire until it is armed.
pub(crate) struct Builder<P: Payload> {
    node: Arc<Node<P>>,
    count: WaitCount,
    /// The code that it fails with once it is armed.
    failure: Option<i32>,
}

impl<P: Payload> Builder<P> {
    pub(crate) fn new(payload: P, work: P::Work) -> Self {
        Self::of(Node::new(payload, work, Kind::Command))
    }

    /// A node that fires however its predecessors end. [`Node::collect`] adds them.
    pub(crate) fn collector(payload: P) -> Self {
        Self::of(Node::new(payload, P::Work::default(), Kind::Collector))
    }

    fn of(node: Arc<Node<P>>) -> Self {
        Self { node, count: WaitCount::default(), failure: None }
    }

    /// Gives a collector its work.
    pub(crate) fn set_work(&mut self, work: P::Work) {
        self.node.state.lock().work = work;
    }

    pub(crate) fn node(&self) -> &Arc<Node<P>> {
        &self.node
    }

    /// Joins the trigger chain of `predecessor`.
    pub(crate) fn wait_for(&mut self, predecessor: &Node<P>, edge: Edge) {
        if predecessor.status() == Status::Complete {
            return;
        }
        let mut state = predecessor.state.lock();
        let has_failed = state.phase >= Phase::Doomed && predecessor.status() != Status::Complete;
        if has_failed && edge == Edge::WaitList {
            self.failure = Some(ABORTED);
        }
        if state.phase != Phase::Retired {
            state.chain.push(self.node.clone());
            *self.count.of_kind(predecessor) += 1;
        }
    }

    /// Arms the node as one that has failed with a negative `code`.
    pub(crate) fn abort(self, code: i32) -> Fired<P> {
        Self { failure: Some(code), ..self }.arm()
    }

    /// Lets the node fire. Returns what is ready now: the node itself or, if it is aborted, commands behind it.
    pub(crate) fn arm(self) -> Fired<P> {
        let mut wave = Wave::new();
        if let Some(code) = self.failure {
            wave.abort(self.node.clone(), code);
        }
        wave.update(self.node, |state| {
            state.armed = true;
            state.count.commands += self.count.commands;
            state.count.gates += self.count.gates;
        });
        wave.spread()
    }
}

/// The sole right to end a fired node. It must be used: the chain waits until it is.
#[must_use]
pub(crate) struct Token<P: Payload>(Arc<Node<P>>);

/// A node that has fired, and its work.
pub(crate) struct Ready<P: Payload> {
    pub(crate) token: Token<P>,
    pub(crate) work: P::Work,
}

/// The nodes that one change has fired.
pub(crate) type Fired<P> = SmallVec<[Ready<P>; 1]>;

impl<P: Payload> Token<P> {
    pub(crate) fn node(&self) -> &Arc<Node<P>> {
        &self.0
    }

    /// For a collector: the code that began the first abort to reach it.
    pub(crate) fn collected_failure(&self) -> Option<i32> {
        Some(self.0.state.lock().collected).filter(|&code| code != 0)
    }

    pub(crate) fn start(&self) {
        self.0.payload.starting();
        self.0.show(&mut self.0.state.lock(), Status::Running);
    }

    /// Ends the node well and triggers its chain.
    pub(crate) fn complete(self) -> Fired<P> {
        let node = self.0;
        node.payload.ending(Status::Complete);
        let mut state = node.state.lock();
        node.show(&mut state, Status::Complete);
        let chain = node.retire(&mut state);
        drop(state);
        if chain.is_empty() {
            return Fired::new();
        }

        let mut wave = Wave::new();
        wave.release(&node, chain);
        wave.spread()
    }

    /// Ends the node with a negative `code` and aborts its chain.
    pub(crate) fn fail(self, code: i32) -> Fired<P> {
        let mut wave = Wave::new();
        wave.abort(self.0, code);
        wave.spread()
    }
}

/// One change on its way through the graph.
struct Wave<P: Payload> {
    /// Failed nodes that have retired, with the chains they have yet to release.
    retired: Vec<(Arc<Node<P>>, Chain<P>)>,
    fired: Fired<P>,
}

impl<P: Payload> Wave<P> {
    fn new() -> Self {
        Self { retired: Vec::new(), fired: Fired::new() }
    }

    /// Changes a node's state, then fires or retires the node if it no longer has a reason to wait.
    fn update(&mut self, node: Arc<Node<P>>, change: impl FnOnce(&mut State<P>)) {
        let mut state = node.state.lock();
        change(&mut state);
        if !state.armed || state.count.commands > 0 {
            return;
        }
        if state.phase == Phase::Waiting && state.count.gates == 0 {
            state.phase = Phase::Fired;
            let work = std::mem::take(&mut state.work);
            drop(state);
            self.fired.push(Ready { token: Token(node), work });
        } else if state.phase == Phase::Failed {
            let chain = node.retire(&mut state);
            drop(state);
            self.retired.push((node, chain));
        }
    }

    fn release(&mut self, predecessor: &Node<P>, chain: Chain<P>) {
        for successor in chain {
            self.update(successor, |state| *state.count.of_kind(predecessor) -= 1);
        }
    }

    fn abort(&mut self, origin: Arc<Node<P>>, code: i32) {
        let mut status = Status::Failed(code);
        for (node, work) in Self::doom(origin, code) {
            drop(work);
            node.payload.ending(status);
            self.update(node.clone(), |state| {
                state.phase = Phase::Failed;
                node.show(state, status);
                state.wake_sleepers();
            });
            status = Status::Failed(ABORTED);
        }
    }

    /// Claims `origin` and all that is chained behind it, except what another abort has claimed already.
    fn doom(origin: Arc<Node<P>>, code: i32) -> Vec<(Arc<Node<P>>, P::Work)> {
        let (mut doomed, mut frontier) = (Vec::new(), vec![origin]);
        while let Some(node) = frontier.pop() {
            let mut state = node.state.lock();
            if node.kind == Kind::Collector {
                if state.collected == 0 {
                    state.collected = code;
                }
            } else if state.phase < Phase::Doomed {
                state.phase = Phase::Doomed;
                frontier.extend(state.chain.iter().rev().cloned());
                let work = std::mem::take(&mut state.work);
                drop(state);
                doomed.push((node, work));
            }
        }
        doomed
    }

    fn spread(mut self) -> Fired<P> {
        while let Some((node, chain)) = self.retired.pop() {
            self.release(&node, chain);
        }
        self.fired
    }
}
