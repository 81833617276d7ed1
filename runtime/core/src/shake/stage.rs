//! A scheduling policy that runs commands as late as it can.
//!
//! Ready commands are taken from the scheduler and kept here. One thread runs them, in an order that the seed
//! decides, but only while a host thread is waiting for something, or once one of them has been kept for
//! [`PATIENCE_NANOS`]. So what has run at each point of a program hardly depends on timing, and a seed replays.
//!
//! The checker sends non-blocking writes here too, so that a source that changes too early is caught.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Behaviours;
use super::groups::Shuffled;
use crate::check::{self, Classes};
use crate::event::graph::Milestone;
use crate::event::{self, Details, Ready};
use crate::process::{self, PerProcess};
use crate::scheduler::{self, Lane};
use crate::{Event, clock};

/// A program that only polls, or relies on callbacks, gets its commands run this long after it enqueued them.
const PATIENCE_NANOS: u64 = 25_000_000;

#[derive(Default)]
struct Stage {
    state: Mutex<State>,
    changed: Condvar,
    has_thread: OnceLock<bool>,
}

#[derive(Default)]
struct State {
    /// By queue and event.
    unflushed: BTreeMap<(u64, u64), Ready>,
    /// By random priority and event.
    runnable: BTreeMap<(u64, u64), Ready>,
    /// When patience with the runnable commands ends.
    due: Option<u64>,
    awaited: Vec<(Event, Milestone)>,
}

fn stage() -> &'static Stage {
    static STAGE: PerProcess<Stage> = PerProcess::new();
    STAGE.get_or_make(Stage::default)
}

#[inline]
fn is_in_use() -> bool {
    super::is_on() || check::is_on(Classes::HOST)
}

/// Keeps a ready command if the policy wants it, and gives it back otherwise.
#[inline]
pub(crate) fn intercept(ready: Ready) -> Option<Ready> {
    if is_in_use() { stage().intercept(ready) } else { Some(ready) }
}

/// Whether a command is being held because its queue has not been flushed.
#[inline]
pub(crate) fn is_unflushed(details: &Details) -> bool {
    super::has(Behaviours::HOLD_UNTIL_FLUSH)
        && details.lane.as_ref().is_some_and(|lane| lane.flushed_below.load(Relaxed) <= details.turn())
}

/// Lets the commands that are in a queue now run.
#[inline]
pub(crate) fn flush(lane: &Lane) {
    if super::has(Behaviours::HOLD_UNTIL_FLUSH) {
        let mut state = stage().state.lock();
        lane.flushed_below.store(event::upcoming_id(), Relaxed);
        let held: Vec<_> = state.unflushed.extract_if((lane.id, 0)..(lane.id + 1, 0), |_, _| true).collect();
        held.into_iter().for_each(|(_, ready)| state.add_runnable(ready));
        stage().changed.notify_one();
    }
}

/// Flushes the other queues that a new command of `lane` waits for. Many programs rely on that, and may on most
/// devices.
#[inline]
pub(crate) fn flush_causes(lane: &Lane, wait_list: &[Event]) {
    if super::is_on() {
        lanes(wait_list).filter(|other| other.id != lane.id).for_each(flush);
    }
}

/// Tells the policy that a host thread is about to wait.
#[inline]
pub(crate) fn before_wait(events: &[Event], milestone: Milestone) {
    if is_in_use() {
        lanes(events).for_each(flush);
        let mut state = stage().state.lock();
        if state.awaited.len() + events.len() > state.awaited.capacity() {
            state.awaited.retain(|(event, milestone)| !event.0.has_reached(*milestone));
            let pending = state.awaited.len();
            state.awaited.reserve(pending);
        }
        state.awaited.extend(events.iter().map(|event| (event.clone(), milestone)));
        if !state.runnable.is_empty() {
            stage().changed.notify_one();
        }
    }
}

/// Tells the policy that the host wants a callback. The checker takes that for a wait, so as not to slow a program
/// that is driven by callbacks.
pub(crate) fn before_callback(event: &Event) {
    if !super::is_on() {
        before_wait(std::slice::from_ref(event), Milestone::Ended);
    }
}

fn lanes(events: &[Event]) -> impl Iterator<Item = &Lane> {
    events.iter().filter_map(|event| event.0.payload.lane.as_deref())
}

impl Stage {
    fn intercept(&'static self, ready: Ready) -> Option<Ready> {
        let details = &ready.token.node().payload;
        let plan = details.note.as_ref().and_then(|note| note.plan.as_ref());
        let wanted = super::is_on() || plan.is_some_and(|plan| plan.compares_source());
        if !wanted || !self.has_thread.get_or_init(|| process::spawn("oxalis-stage", || self.run_forever())) {
            return Some(ready);
        }
        let mut state = self.state.lock();
        if let Some(lane) = details.lane.as_ref().filter(|_| is_unflushed(details)) {
            state.unflushed.insert((lane.id, details.id), ready);
        } else {
            let was_idle = state.runnable.is_empty();
            state.add_runnable(ready);
            if was_idle {
                self.changed.notify_one();
            }
        }
        None
    }

    fn run_forever(&self) {
        loop {
            let mut ready = self.next();
            if let Some(random) = super::random(!ready.token.node().payload.id)
                && super::has(Behaviours::SHUFFLED_GROUPS)
            {
                ready.work = ready.work.map(|work| Box::new(Shuffled { work, random }) as _);
            }
            scheduler::run_now(ready);
        }
    }

    fn next(&self) -> Ready {
        let mut state = self.state.lock();
        loop {
            while state.awaited.pop_if(|(event, milestone)| event.0.has_reached(*milestone)).is_some() {}
            let left = state.due.map_or(0, |due| due.saturating_sub(clock::now()));
            if state.runnable.is_empty() {
                state.due = None;
                self.changed.wait(&mut state);
            } else if state.awaited.is_empty() && left > 0 {
                self.changed.wait_for(&mut state, Duration::from_nanos(left));
            } else if let Some((_, ready)) = state.runnable.pop_first() {
                return ready;
            }
        }
    }
}

impl State {
    fn add_runnable(&mut self, ready: Ready) {
        let details = &ready.token.node().payload;
        // Counting from SUBMIT keeps the delays along a chain of kept commands from adding up.
        let submitted = Some(details.stamps.read().submit).filter(|&time| time != 0 && !super::is_on());
        self.due.get_or_insert_with(|| submitted.unwrap_or_else(clock::now) + PATIENCE_NANOS);
        self.runnable.insert((super::random(details.id).unwrap_or(0), details.id), ready);
    }
}
