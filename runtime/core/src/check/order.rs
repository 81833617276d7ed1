//! Happens-before, by vector clocks.
//!
//! Events are dealt into *strands*, within which each is ordered after the one before. An event's clock holds, for
//! each strand, the last event that it is ordered after. It is computed when the event ends, from the clocks of
//! its causes and from what the host knew when it was enqueued.
//!
//! Three simplifications each add order, and so can only hide a race. The host's threads share one clock, since
//! their own synchronisation cannot be seen. Whatever follows a failure follows everything that has ended. And past
//! [`MAX_STRANDS`] unordered events, the oldest strand is continued as if it were ordered.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Plan;
use crate::process::PerProcess;

const MAX_STRANDS: usize = 128;

/// For each strand, the latest tick that is known to be in the past.
#[derive(Clone, Default)]
pub(super) struct Clock(Vec<u64>);

/// One event's position: its strand, and a number that rises in the order that events end.
#[derive(Clone, Copy)]
pub(super) struct Tick {
    strand: usize,
    time: u64,
}

impl Clock {
    pub(super) fn includes(&self, tick: Tick) -> bool {
        self.0.get(tick.strand).is_some_and(|&known| known >= tick.time)
    }

    pub(super) fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &others)| *own = others.max(*own));
    }

    fn set(&mut self, tick: Tick) {
        self.0.resize(self.0.len().max(tick.strand + 1), 0);
        self.0[tick.strand] = tick.time;
    }
}

/// Where a complete event stands.
pub(super) struct Place {
    pub(super) tick: Tick,
    /// It includes the event itself.
    pub(super) clock: Clock,
}

/// Everything that has completed in one queue. An out-of-order queue forgets such events, yet a marker follows them.
#[derive(Default)]
pub(crate) struct QueueClock(pub(super) Mutex<Clock>);

#[derive(Default)]
struct World {
    time: u64,
    /// The last tick of each strand.
    ended: Clock,
    /// What the host has waited for, polled or been called back about.
    host: Arc<Clock>,
}

fn world() -> parking_lot::MutexGuard<'static, World> {
    static WORLD: PerProcess<Mutex<World>> = PerProcess::new();
    WORLD.get_or_make(Mutex::default).lock()
}

pub(super) fn host_clock() -> Arc<Clock> {
    world().host.clone()
}

pub(super) fn everything_ended() -> Clock {
    world().ended.clone()
}

/// Orders all that the host does from now on after an event that has ended.
pub(super) fn host_learns(plan: Option<&Plan>) {
    let world = &mut *world();
    match plan.and_then(Plan::placed) {
        Some(place) => Arc::make_mut(&mut world.host).join(&place.clock),
        None => world.host = Arc::new(world.ended.clone()),
    }
}

/// Gives a tick to an event that is ordered after everything in `clock`.
pub(super) fn place(mut clock: Clock) -> Place {
    let world = &mut *world();
    let strands = world.ended.0.iter().copied().enumerate().map(|(strand, time)| Tick { strand, time });
    let continued = strands.clone().filter(|&last| clock.includes(last)).max_by_key(|last| last.time);
    let oldest = || strands.min_by_key(|last| last.time).filter(|_| world.ended.0.len() == MAX_STRANDS);
    let strand = continued.or_else(oldest).map_or(world.ended.0.len(), |last| last.strand);
    world.time += 1;
    let tick = Tick { strand, time: world.time };
    world.ended.set(tick);
    clock.set(tick);
    Place { tick, clock }
}
