//! Delivery of event callbacks, one at a time and in the order they fell due, on a thread of their own.
//!
//! A callback therefore never runs inside a call of the program's, which may hold the lock that the callback
//! takes, and never on a worker, which must not block.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, Sender};
use parking_lot::{Condvar, Mutex};

use super::Status;
use crate::process::{self, PerProcess};
use crate::shake::{self, Behaviours};
use crate::{Code, Error, Result, observe};

pub(crate) type Callback = Box<dyn FnOnce(Status) + Send>;

/// How long a host wait lingers for callbacks. It must be bounded: they may need a lock that the waiter holds.
const COURTESY: Duration = Duration::from_millis(5);

static COURIER: PerProcess<Courier> = PerProcess::new();

thread_local! {
    static IS_COURIER: Cell<bool> = const { Cell::new(false) };
}

struct Letter {
    event: u64,
    callback: Callback,
    status: Status,
    not_before: Option<Instant>,
}

struct Courier {
    outbox: Sender<Letter>,
    inbox: Receiver<Letter>,
    started: OnceLock<bool>,
    posted: AtomicU64,
    /// How many of the posted callbacks a host wait need not linger for: delivered, or given up on.
    settled: AtomicU64,
    delivered: Mutex<u64>,
    progress: Condvar,
}

impl Courier {
    fn get() -> &'static Self {
        COURIER.get_or_make(|| {
            let (outbox, inbox) = channel::unbounded();
            Self {
                outbox,
                inbox,
                started: OnceLock::new(),
                posted: AtomicU64::new(0),
                settled: AtomicU64::new(0),
                delivered: Mutex::new(0),
                progress: Condvar::new(),
            }
        })
    }

    fn deliver_forever(&self) {
        IS_COURIER.set(true);
        for Letter { event, callback, status, not_before } in &self.inbox {
            if let Some(moment) = not_before {
                thread::sleep(moment.saturating_duration_since(Instant::now()));
            }
            let span = observe::Span::begin_if_traced();
            // The panic hook has reported it, and the callbacks behind it are still owed.
            _ = catch_unwind(AssertUnwindSafe(|| callback(status)));
            span.end(observe::Activity::Callback { event, status });
            let mut delivered = self.delivered.lock();
            *delivered += 1;
            self.settled.fetch_max(*delivered, Ordering::Release);
            self.progress.notify_all();
        }
    }
}

/// Starts the delivering thread, unless it is running.
pub(super) fn start() -> Result<()> {
    let courier = Courier::get();
    match courier.started.get_or_init(|| process::spawn("oxalis-callback", || courier.deliver_forever())) {
        true => Ok(()),
        false => Err(Error::new(Code::OutOfResources, "the thread that runs callbacks could not be started")),
    }
}

pub(super) fn post(event: u64, callback: Callback, status: Status) {
    let courier = Courier::get();
    courier.posted.fetch_add(1, Ordering::Relaxed);
    let not_before = shake::has(Behaviours::LATE_CALLBACKS).then(|| Instant::now() + shake::CALLBACK_DELAY);
    courier
        .outbox
        .send(Letter { event, callback, status, not_before })
        .expect("the courier keeps its receiver");
}

/// Whether any callback has ever been registered in this process.
pub(super) fn in_use() -> bool {
    COURIER.get().is_some()
}

/// Gives the callbacks that are due a moment to run, so that a program that waits and then exits sees them.
pub(super) fn linger() {
    let courier = Courier::get();
    let due = courier.posted.load(Ordering::Relaxed);
    if courier.settled.load(Ordering::Acquire) >= due || IS_COURIER.get() {
        return;
    }
    let deadline = Instant::now() + COURTESY;
    courier.progress.wait_while_until(&mut courier.delivered.lock(), |delivered| *delivered < due, deadline);
    courier.settled.fetch_max(due, Ordering::Release);
}
