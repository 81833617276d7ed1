//! The one hook through which the report, the trace and the checker see the runtime.
//!
//! The runtime publishes a [`Record`] when an event ends, when the host learns of that, and when a thread finishes
//! an [`Activity`]. An observer must not block or call the API. With none listening, the hook costs a few loads.

mod log;
pub mod report;
mod trace;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Once};

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::check::{self, Plan};
use crate::event::{Details, Timing};
use crate::{Event, Settings, Status, clock, process, shake};

/// A listener to the runtime.
pub(crate) struct Observer {
    pub(crate) is_on: AtomicBool,
    /// The timestamps that it reads. With `Timing::All` it is also told of threads and dependencies.
    pub(crate) timing: Timing,
    pub(crate) observe: fn(&Record<'_>),
    pub(crate) at_exit: fn(),
}

static OBSERVERS: [&Observer; 3] = [&report::OBSERVER, &trace::OBSERVER, &check::OBSERVER];

pub(crate) enum Record<'a> {
    /// An event is ending. Nobody can see its status yet.
    Event {
        details: &'a Details,
        note: &'a Note,
        causes: &'a Causes,
        status: Status,
    },
    /// The host is being told, by a query or a callback, that an event has ended.
    Seen {
        details: &'a Details,
    },
    Activity {
        start: u64,
        end: u64,
        activity: Activity<'a>,
    },
}

/// Something that a thread has spent time on, outside any command.
pub(crate) enum Activity<'a> {
    Wait { events: &'a [Event] },
    Callback { event: u64, status: Status },
    Compile { context: u64, step: &'static str, detail: &'a str },
}

/// What a command works on.
#[derive(Clone, Default)]
pub(crate) enum Subject {
    #[default]
    Nothing,
    Native,
    Transfer {
        bytes: u64,
    },
    Kernel {
        label: Arc<KernelLabel>,
        global: [usize; 3],
        local: [usize; 3],
        /// The nanoseconds that the enqueue call spent generating code.
        compile: u64,
    },
}

pub(crate) struct KernelLabel {
    pub(crate) name: Arc<str>,
    pub(crate) options: Arc<str>,
}

/// What an event waits for.
#[derive(Default)]
pub(crate) struct Causes {
    pub(crate) wait_list: Vec<Event>,
    /// The events ahead of it in its queue. Only the checker is given them, since holding them slows a busy queue.
    pub(crate) ahead: SmallVec<[Event; 1]>,
    /// The commands of a command buffer, which its replay ends after.
    pub(crate) children: Vec<Event>,
}

impl Causes {
    pub(crate) fn all(&self) -> impl Iterator<Item = &Event> {
        self.wait_list.iter().chain(&self.ahead).chain(&self.children)
    }
}

/// What observers need to know of an event, beyond what the runtime does.
///
/// It is kept to 120 bytes, the most that glibc lets a worker free without locking the host thread's arena.
pub(crate) struct Note {
    subject: Subject,
    /// The thread that made the event.
    thread: u32,
    /// The ids of the events ahead of it in its queue.
    follows: SmallVec<[u64; 1]>,
    /// Emptied when the event ends, so that history holds no memory.
    causes: Mutex<Option<Box<Causes>>>,
    /// Where the trace has drawn it, or zero.
    track: AtomicU32,
    pub(crate) plan: Option<Arc<Plan>>,
}

impl Note {
    pub(crate) fn new(
        subject: Subject,
        plan: Option<Arc<Plan>>,
        wait_list: &[Event],
        ahead: &[Event],
    ) -> Box<Self> {
        let (thread, follows, causes) = Default::default();
        let mut note = Box::new(Self { subject, thread, follows, causes, track: 0.into(), plan });
        if timing() == Timing::All {
            note.thread = thread_id();
            note.follows.extend(ahead.iter().map(Event::id));
            let held = if check::OBSERVER.is_on.load(Relaxed) { ahead } else { &[] };
            if !wait_list.is_empty() || !held.is_empty() {
                let causes =
                    Causes { wait_list: wait_list.to_vec(), ahead: held.into(), children: Vec::new() };
                *note.causes.get_mut() = Some(causes.into());
            }
        }
        note
    }

    pub(crate) fn kernel_name(&self) -> Option<&str> {
        match &self.subject {
            Subject::Kernel { label, .. } => Some(&label.name),
            _ => None,
        }
    }

    /// Notes that the event ends after these, which it has started.
    pub(crate) fn adopt(&self, children: Vec<Event>) {
        self.causes.lock().get_or_insert_default().children = children;
    }

    /// What the event waits for, or nothing if it has ended.
    pub(crate) fn pending_causes(&self) -> Vec<Event> {
        self.causes.lock().iter().flat_map(|causes| causes.all()).cloned().collect()
    }
}

/// The timestamps that the observers need now; `Timing::None` if nobody is listening.
#[inline]
pub(crate) fn timing() -> Timing {
    listening().map(|observer| observer.timing).max().unwrap_or(Timing::None)
}

#[inline]
fn listening() -> impl Iterator<Item = &'static Observer> {
    OBSERVERS.into_iter().filter(|observer| observer.is_on.load(Relaxed))
}

fn publish(record: &Record<'_>) {
    listening().for_each(|observer| (observer.observe)(record));
}

pub(crate) fn event_ended(details: &Details, note: &Note, status: Status) {
    let (causes, none) = (note.causes.lock().take(), Causes::default());
    publish(&Record::Event { details, note, causes: causes.as_deref().unwrap_or(&none), status });
}

#[inline]
pub(crate) fn status_seen(details: &Details, status: Status) {
    if details.note.is_some() && status.is_final() {
        publish(&Record::Seen { details });
    }
}

/// The start of an [`Activity`], if anybody is listening.
pub(crate) struct Span(Option<u64>);

impl Span {
    /// Starts an activity that is too frequent to time for the report alone.
    #[inline]
    pub(crate) fn begin_if_traced() -> Self {
        Self((timing() == Timing::All).then(clock::now))
    }

    pub(crate) fn begin() -> Self {
        Self::began_ago(0)
    }

    pub(crate) fn began_ago(nanos: u64) -> Self {
        Self((timing() != Timing::None).then(|| clock::now() - nanos))
    }

    #[inline]
    pub(crate) fn end(self, activity: Activity<'_>) {
        if let Some(start) = self.0 {
            publish(&Record::Activity { start, end: clock::now(), activity });
        }
    }
}

/// The system's id of the calling thread.
fn thread_id() -> u32 {
    thread_local! {
        static KNOWN: Cell<(u32, u32)> = const { Cell::new((0, 0)) };
    }
    if KNOWN.get().0 != process::generation() {
        // SAFETY: the call has no arguments and cannot fail.
        KNOWN.set((process::generation(), unsafe { libc::syscall(libc::SYS_gettid) } as u32));
    }
    KNOWN.get().1
}

/// Starts the log, report, trace, checker and shaker, as far as the [`Settings`] ask for them. Later calls do nothing.
///
/// [`Device::root`](crate::Device::root) calls it, so a Rust program need not.
pub fn init() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let settings = Settings::get();
        if let Some(filter) = &settings.log {
            log::start(filter.clone());
        }
        if let Some(level) = settings.report {
            report::start_until_exit(level);
        }
        if settings.trace.is_some() {
            trace::start();
        }
        check::start(settings.check);
        if let Some(seed) = settings.shake {
            shake::start(seed);
        }
    });
}

/// A library destructor: unlike an `atexit` handler, it runs after those of the program, which may still enqueue.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        OBSERVERS.iter().for_each(|observer| (observer.at_exit)());
    }
    at_exit
};
