//! The execution of one command, between its START and END timestamps.
//!
//! Threads share a large command by claiming chunks of its units from an atomic counter. Only they hold the
//! job, so the last one to let go of it ends the command, and none waits for another.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use crossbeam::utils::CachePadded;

use super::{HAND_OVER_NANOS, Lane, Outcome, Pool, Task, Work, lane_of};
use crate::event::{Fired, Node, Ready, Token};
use crate::{Code, CommandType, Error};

/// Work shorter than this is over before a second thread can be of use.
const SHARE_NANOS: u64 = 4 * HAND_OVER_NANOS;

/// A claim takes `1 / (threads * this)` of what is left, so chunks start large and the threads end together.
const CHUNKS_PER_THREAD: u64 = 4;

struct Job {
    token: Token,
    work: Box<dyn Work>,
    units: u64,
    /// The fewest units that are worth a claim.
    grain: u64,
    threads: u64,
    next: CachePadded<AtomicU64>,
    failure: OnceLock<Error>,
}

/// An invitation to help with a running command.
#[derive(Clone)]
pub(super) struct Ticket {
    job: Weak<Job>,
    node: Arc<Node>,
}

impl Ticket {
    pub(super) fn node(&self) -> &Node {
        &self.node
    }

    pub(super) fn has_expired(&self) -> bool {
        self.job.strong_count() == 0
    }

    pub(super) fn help(self) -> Fired {
        self.job.upgrade().map(Job::drain).unwrap_or_default()
    }
}

/// Whether more than one thread will run the work.
pub(crate) fn is_shared(work: &dyn Work, lane: &Lane) -> bool {
    threads_for(work.units(), work.nanos(), lane) > 1
}

fn threads_for(units: u64, nanos: Option<u64>, lane: &Lane) -> u64 {
    if nanos.is_some_and(|nanos| nanos < SHARE_NANOS) { 1 } else { units.min(lane.width as u64) }
}

/// Runs a command. Returns what its end has fired: nothing, if another thread turns out to be the last.
pub(super) fn start(Ready { token, work }: Ready) -> Fired {
    let stamps = &token.node().payload.stamps;
    let Some(mut work) = work else {
        token.start();
        stamps.start();
        stamps.end();
        return token.complete();
    };
    if let Err(error) = work.prepare(token.node()) {
        return work.conclude(token, Err(error));
    }
    token.start();
    let (units, nanos) = (work.units(), work.nanos());
    let threads = threads_for(units, nanos, lane_of(token.node()));
    if threads <= 1 {
        stamps.start();
        let outcome = run(&*work, 0..units);
        return finish(token, work, outcome);
    }

    let grain = nanos.map_or(1, |nanos| (units / (nanos / HAND_OVER_NANOS)).max(1));
    let node = token.node().clone();
    let job =
        Job { token, work, units, grain, threads, next: CachePadded::default(), failure: OnceLock::new() };
    let job = Arc::new(job);
    let (lane, helpers) = (lane_of(&node).clone(), threads.min(units / grain) as usize - 1);
    // Starting the threads is no part of the command's time.
    Pool::get().workers();
    // The first helper may begin before this thread does.
    node.payload.stamps.start();
    let ticket = Ticket { job: Arc::downgrade(&job), node };
    lane.push(std::iter::repeat_n(ticket, helpers).map(Task::Help));
    job.drain()
}

impl Job {
    fn drain(self: Arc<Self>) -> Fired {
        while let Some(chunk) = self.claim() {
            if let Err(error) = run(&*self.work, chunk) {
                self.failure.get_or_init(|| error);
                self.next.store(self.units, Relaxed);
            }
        }
        match Arc::into_inner(self) {
            Some(job) => finish(job.token, job.work, job.failure.into_inner().map_or(Ok(()), Err)),
            None => Fired::new(),
        }
    }

    fn claim(&self) -> Option<Range<u64>> {
        let end_of = |first: u64| {
            let left = self.units - first;
            first + (left / (self.threads * CHUNKS_PER_THREAD)).max(self.grain).min(left)
        };
        let first =
            self.next.fetch_update(Relaxed, Relaxed, |first| (first < self.units).then(|| end_of(first)));
        first.ok().map(|first| first..end_of(first))
    }
}

fn run(work: &dyn Work, units: Range<u64>) -> Outcome {
    catch_unwind(AssertUnwindSafe(|| work.run(units))).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error::new(
            Code::OutOfResources,
            format!("its code panicked: {}", message.unwrap_or("no message")),
        ))
    })
}

fn finish(token: Token, work: Box<dyn Work>, outcome: Outcome) -> Fired {
    token.node().payload.stamps.end();
    work.conclude(token, outcome)
}

/// Shows a command's final status. A failure is first explained to the context's callback.
#[inline]
pub(crate) fn end(token: Token, outcome: Outcome) -> Fired {
    match outcome {
        Ok(()) => token.complete(),
        Err(error) => fail(token, error),
    }
}

#[cold]
fn fail(token: Token, error: Error) -> Fired {
    let details = &token.node().payload;
    let command = details.command.map_or("a join", CommandType::name);
    lane_of(token.node()).notify(&format!("{command} (event {}) has failed: {error}", details.id));
    token.fail(error.code() as i32)
}
