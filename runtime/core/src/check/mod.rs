//! `OXALIS_CHECK`: finds the mistakes that a CPU would otherwise hide.
//!
//! The checker is an observer. Each event carries a [`Plan`] of the bytes that its command touches. When the event
//! ends, `order` places it in the happens-before relation, and `shadow` compares its accesses with earlier ones.
//! Checks inside kernels are compiled in; `kernel` connects them.
//!
//! Where the checker cannot know, it assumes that the program is right: it may miss a mistake, but invents none.

mod classes;
mod findings;
mod kernel;
mod order;
mod plan;
mod ranges;
mod shadow;
mod stalls;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

pub use classes::Classes;
pub(crate) use kernel::{CheckedLaunch, Operand};
pub(crate) use order::QueueClock;
pub(crate) use plan::Plan;
pub(crate) use shadow::Shadow;
pub(crate) use stalls::park_and_watch;

use crate::event::{Details, Timing};
use crate::observe::{Activity, Note, Observer, Record};
use crate::{CommandType, settings};
use findings::Finding;

pub(crate) static OBSERVER: Observer =
    Observer { is_on: AtomicBool::new(false), timing: Timing::All, observe, at_exit };
static CLASSES: AtomicU8 = AtomicU8::new(0);

/// Counts, by the name of their type, the objects that the program has not released.
pub type Census = fn() -> Vec<(&'static str, usize)>;
static CENSUS: OnceLock<Census> = OnceLock::new();

/// Tells the checker how to count handles at exit. For a layer that hands out handles.
pub fn set_census(census: Census) {
    CENSUS.get_or_init(|| census);
}

/// Reports that `call` was given a handle that had been released. For a layer that hands out handles.
pub fn stale_handle(call: &str, problem: &str) {
    if is_on(Classes::HOST) {
        Finding::new(Classes::HOST, format!("{call} is given a stale handle: {problem}")).report(call);
    }
}

/// Notes that the runtime is calling a function of the host's, which may so learn that earlier commands have ended.
pub(crate) fn host_is_called() {
    shadow::HOST_CALLED_AT.fetch_max(crate::event::upcoming_id(), Relaxed);
}

pub(crate) fn start(classes: Classes) {
    CLASSES.store(classes.bits(), Relaxed);
    OBSERVER.is_on.store(classes.intersects(Classes::OF_COMMANDS | Classes::STALLS), Relaxed);
}

/// Whether any of these classes is being checked.
#[inline]
pub(crate) fn is_on(classes: Classes) -> bool {
    CLASSES.load(Relaxed) & classes.bits() != 0
}

fn observe(record: &Record<'_>) {
    match *record {
        Record::Event { details, note, causes, status } => {
            let Some(plan) = &note.plan else { return };
            let joins_queue = causes.wait_list.is_empty()
                && matches!(details.command, None | Some(CommandType::Marker | CommandType::Barrier));
            let place = plan.place(causes.all().map(|cause| plan_of(&cause.0.payload)), joins_queue, status);
            plan.carry_out(&Actor::new(details, note), place);
        }
        Record::Seen { details } => order::host_learns(plan_of(details)),
        Record::Activity { activity: Activity::Wait { events }, .. } => {
            events.iter().for_each(|event| order::host_learns(plan_of(&event.0.payload)));
        }
        Record::Activity { .. } => {}
    }
}

fn plan_of(details: &Details) -> Option<&Plan> {
    details.note.as_ref()?.plan.as_deref()
}

/// An event as findings name it.
#[derive(Clone, serde::Serialize)]
struct Actor {
    event: u64,
    queue: Option<u64>,
    name: std::borrow::Cow<'static, str>,
}

impl Actor {
    fn new(details: &Details, note: &Note) -> Self {
        let name = match note.kernel_name() {
            Some(kernel) => format!("kernel {kernel}").into(),
            None => details.command.map_or("clFinish", CommandType::name).into(),
        };
        Self { event: details.id, queue: details.lane.as_ref().map(|lane| lane.id), name }
    }
}

impl std::fmt::Display for Actor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.queue {
            Some(queue) => write!(f, "{} (event {}, queue {queue})", self.name, self.event),
            None => write!(f, "user event {}", self.event),
        }
    }
}

fn at_exit() {
    findings::summarise();
    let census = CENSUS.get().filter(|_| is_on(Classes::LEAKS));
    let alive = census.into_iter().flat_map(|census| census()).filter(|(_, count)| *count > 0);
    let alive: Vec<_> = alive.map(|(kind, count)| format!("{count} {kind}")).collect();
    if !alive.is_empty() {
        settings::complain(format!("note: not released at exit: {}", alive.join(", ")));
    }
}
