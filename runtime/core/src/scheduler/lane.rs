//! The ready tasks of one queue.
//!
//! Workers find a lane through the pool's ready queue, where it is listed at most once. A waiting host thread
//! goes straight to the lane of the event it waits for. A lane with tasks is always listed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Pool;
use super::job::Ticket;
use crate::context::WeakContext;
use crate::event::{Node, Ready};
use crate::{Context, HintLevel, process};

/// Something for one thread to do.
pub(super) enum Task {
    /// Start a command.
    Command(Ready),
    /// Join the threads that are running one.
    Help(Ticket),
}

impl Task {
    fn node(&self) -> &Node {
        match self {
            Self::Command(ready) => ready.token.node(),
            Self::Help(ticket) => ticket.node(),
        }
    }
}

pub(crate) struct Lane {
    /// The number by which the log and the trace know the queue.
    pub(crate) id: u64,
    context: WeakContext,
    /// The most threads that one command may use.
    pub(super) width: usize,
    pub(super) priority: HintLevel,
    /// For a policy that holds commands until a flush: the events with lower ids have had one.
    pub(crate) flushed_below: AtomicU64,
    out_of_order: AtomicBool,
    /// Mirrors `state`, for threads that spin.
    has_tasks: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    tasks: VecDeque<Task>,
    /// The process generation whose pool lists the lane; a forked child has a pool of its own.
    listed_in: Option<u32>,
}

impl State {
    /// Drops invitations to commands that have finished without the help.
    fn drop_expired(&mut self) {
        while matches!(self.tasks.front(), Some(Task::Help(ticket)) if ticket.has_expired()) {
            self.tasks.pop_front();
        }
    }
}

impl Lane {
    pub(crate) fn new(id: u64, context: &Context, width: usize, priority: HintLevel) -> Arc<Self> {
        Arc::new(Self {
            id,
            context: context.downgrade(),
            width,
            priority,
            flushed_below: 0.into(),
            out_of_order: false.into(),
            has_tasks: false.into(),
            state: Mutex::default(),
        })
    }

    /// Tells the log and the context's callback of something that has gone wrong in a running command.
    #[cold]
    pub(crate) fn notify(&self, message: &str) {
        tracing::warn!(target: "oxalis::event", queue = self.id, "{message}");
        if let Some(context) = self.context.upgrade() {
            context.notify(message);
        }
    }

    pub(crate) fn is_out_of_order(&self) -> bool {
        self.out_of_order.load(Relaxed)
    }

    pub(crate) fn set_out_of_order(&self, out_of_order: bool) {
        self.out_of_order.store(out_of_order, Relaxed);
    }

    pub(super) fn has_tasks(&self) -> bool {
        self.has_tasks.load(Relaxed)
    }

    /// Adds tasks, and sees to it that threads come for them.
    pub(super) fn push(self: Arc<Self>, tasks: impl IntoIterator<Item = Task, IntoIter: ExactSizeIterator>) {
        let (pool, tasks) = (Pool::get(), tasks.into_iter());
        let (count, generation) = (tasks.len(), Some(process::generation()));
        let mut state = self.state.lock();
        state.drop_expired();
        state.tasks.extend(tasks);
        self.has_tasks.store(true, Relaxed);
        let was_listed = std::mem::replace(&mut state.listed_in, generation) == generation;
        drop(state);
        if !was_listed {
            pool.list(self);
        }
        pool.wake(count);
    }

    /// For a waiting host thread: the first task, if it is `needed`.
    pub(super) fn take_if(&self, needed: impl Fn(&Node) -> bool) -> Option<Task> {
        let mut state = self.state.lock();
        state.drop_expired();
        let task = state.tasks.pop_front_if(|task| needed(task.node()));
        self.has_tasks.store(!state.tasks.is_empty(), Relaxed);
        task
    }

    /// For the worker that took the lane off the pool's list: the first task. The rest go to the back of the list.
    pub(super) fn take_listed(self: Arc<Self>, pool: &Pool) -> Option<Task> {
        let mut state = self.state.lock();
        state.drop_expired();
        let task = state.tasks.pop_front();
        if state.tasks.is_empty() {
            state.listed_in = None;
            self.has_tasks.store(false, Relaxed);
        } else {
            drop(state);
            pool.list(self);
        }
        task
    }
}
