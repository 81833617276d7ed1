//! Runs the commands that the event graph has fired.
//!
//! A ready command waits in its queue's [`Lane`] until a thread takes it: a worker from the [`pool`], or a host
//! thread that is waiting for it. A large command becomes a [`job`] that several threads drain together.
//!
//! Invariants:
//! - Ready work progresses with nobody waiting, and no worker ever waits for an event.
//! - A host thread only runs what its own wait depends on, so unrelated work cannot delay its return.

mod children;
mod job;
mod lane;
mod pool;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use children::Children;
pub(crate) use job::{end, is_shared};
pub(crate) use lane::Lane;
use lane::Task;
use pool::Pool;

use crate::Result;
use crate::event::graph::Milestone;
use crate::event::{Fired, Node, Ready, Token};
use crate::shake::stage;

/// Handing a command to another thread costs about this many nanoseconds, so shorter work is not handed over.
const HAND_OVER_NANOS: u64 = 2_000;

/// How some work went. An error's sentence goes to the context's callback.
pub(crate) type Outcome = Result<()>;

/// What a command does, as independent units: work-groups, or stretches of a copy.
pub(crate) trait Work: Any + Send + Sync {
    /// Does, before START, what could not be done at the enqueue call and is no part of the command's time.
    fn prepare(&mut self, _: &Arc<Node>) -> Outcome {
        Ok(())
    }

    /// How many units there are.
    fn units(&self) -> u64;

    /// Roughly the nanoseconds one thread needs for all units; `None` if that has no bound.
    fn nanos(&self) -> Option<u64>;

    /// Runs some units. Other threads may be running other units.
    fn run(&self, units: Range<u64>) -> Outcome;

    /// Gives the last word on the outcome, after all units, and lets go of the command's objects.
    fn finish(self: Box<Self>) -> Outcome {
        Ok(())
    }

    /// Ends the command after END, or leaves that to its [`Children`]. Returns what has fired.
    fn conclude(self: Box<Self>, token: Token, outcome: Outcome) -> Fired {
        // Before the status shows, so that a program that waits and then releases a buffer really frees it.
        end(token, outcome.and(self.finish()))
    }
}

/// Whether running the command costs the enqueueing thread less than handing it over.
pub(crate) fn is_brief(ready: &Ready) -> bool {
    ready.work.as_deref().is_none_or(is_brief_work)
}

pub(crate) fn is_brief_work(work: &dyn Work) -> bool {
    work.nanos().is_some_and(|nanos| nanos <= HAND_OVER_NANOS)
}

/// Hands over a command that was ready on arrival.
pub(crate) fn submit(ready: Ready) {
    if let Some(ready) = stage::intercept(ready) {
        push(ready);
    }
}

fn push(ready: Ready) {
    lane_of(ready.token.node()).clone().push([Task::Command(ready)]);
}

/// Hands over commands whose last dependency has just resolved.
#[inline]
pub(crate) fn dispatch(fired: Fired) {
    if !fired.is_empty() {
        hand_over(fired, |_| false);
    }
}

/// Runs a command on the calling host thread, with help from workers if it is large.
///
/// Workers may still be finishing their share when this returns.
pub(crate) fn run_here(ready: Ready) {
    if let Some(ready) = stage::intercept(ready) {
        run_now(ready);
    }
}

/// The same for a command that a scheduling policy has had its say on.
pub(crate) fn run_now(ready: Ready) {
    let _busy = (!is_brief(&ready)).then(|| Pool::get().enlist_host());
    dispatch(job::start(ready));
}

/// Has a host thread work, and briefly spin, until `target` reaches `milestone`. Returns `false` if it should park.
pub(crate) fn help_until(target: &Node, milestone: Milestone) -> bool {
    let reached = || target.has_reached(milestone);
    if reached() {
        return true;
    }
    if let Some(lane) = &target.payload.lane {
        let waits_for_all = !lane.is_out_of_order() || milestone == Milestone::Retired;
        let needed = |node: &Node| {
            let Some(own) = &node.payload.lane else { return false };
            // Within a queue, ids rise in the order of enqueueing.
            let (turn, last) = (node.payload.turn(), target.payload.id);
            std::ptr::eq(&**own, &**lane) && (turn == last || (waits_for_all && turn < last)) && !reached()
        };
        let pool = Pool::get();
        let _busy = pool.enlist_host();
        while pool.spin_until(|| reached() || lane.has_tasks()) && !reached() {
            match lane.take_if(needed) {
                Some(task) => run_chain(task, needed),
                None if lane.has_tasks() && lane.is_out_of_order() => break,
                None => {}
            }
        }
    }
    reached()
}

/// Runs a task, then the commands it makes ready for as long as `keep` accepts one, which saves a hand-over.
fn run_chain(task: Task, keep: impl Fn(&Node) -> bool) {
    let mut fired = match task {
        Task::Command(ready) => job::start(ready),
        Task::Help(ticket) => ticket.help(),
    };
    while let Some(next) = hand_over(fired, &keep) {
        fired = job::start(next);
    }
}

/// Submits the commands, except for the first that `keep` accepts.
fn hand_over(fired: Fired, keep: impl Fn(&Node) -> bool) -> Option<Ready> {
    let mut kept = None;
    for ready in fired {
        ready.token.node().payload.stamps.ready();
        match stage::intercept(ready) {
            Some(ready) if kept.is_none() && keep(ready.token.node()) => kept = Some(ready),
            Some(ready) => push(ready),
            None => {}
        }
    }
    kept
}

pub(crate) fn lane_of(node: &Node) -> &Arc<Lane> {
    node.payload.lane.as_ref().expect("only user events lack a lane, and they never fire")
}
