//! The timestamps of a command.
//!
//! Each is written by the thread that the moment belongs to, before the event's final status is
//! published. Whoever has seen that status therefore reads them all, and they never change again.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::clock;

/// When a command passed each stage, in nanoseconds of [`clock::now`]. No field is less than the one above it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// The enqueue call was entered.
    pub queued: u64,
    /// The enqueue call, with checks and code generation behind it, handed the command over.
    pub submit: u64,
    /// Its last dependency resolved. OpenCL has no query for this moment.
    pub ready: u64,
    /// Immediately before the work.
    pub start: u64,
    /// Immediately after the work.
    pub end: u64,
    /// The kernel and all that it enqueued were done. For any other command this equals `end`.
    pub complete: u64,
}

impl Profile {
    /// The time that the work took: `end - start`.
    pub fn duration(&self) -> u64 {
        self.end - self.start
    }
}

/// Which timestamps anybody will read. The clock is not read for the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timing {
    None,
    /// START and END.
    Work,
    All,
}

/// The timestamps while they are being taken.
pub(crate) struct Stamps {
    timing: Timing,
    queued: u64,
    submit: u64,
    ready: AtomicU64,
    start: AtomicU64,
    end: AtomicU64,
    /// Zero unless the command has had child kernels.
    complete: AtomicU64,
}

impl Stamps {
    /// Stamps QUEUED.
    pub(crate) fn queued(timing: Timing) -> Self {
        let queued = if timing == Timing::All { clock::now() } else { 0 };
        Self {
            timing,
            queued,
            submit: 0,
            ready: 0.into(),
            start: 0.into(),
            end: 0.into(),
            complete: 0.into(),
        }
    }

    /// Stamps SUBMIT. A command that has to wait is stamped ready again later.
    pub(crate) fn submit(&self) -> Self {
        let submit = if self.timing == Timing::All { clock::now() } else { 0 };
        self.submitted_at(submit)
    }

    /// The stamps of a command that was enqueued as a part of this one.
    pub(crate) fn inherited(&self) -> Self {
        self.submitted_at(self.submit)
    }

    fn submitted_at(&self, submit: u64) -> Self {
        Self { submit, ready: submit.into(), start: 0.into(), end: 0.into(), complete: 0.into(), ..*self }
    }

    pub(crate) fn ready(&self) {
        self.query(Timing::All, &self.ready);
    }

    pub(crate) fn start(&self) {
        self.query(Timing::Work, &self.start);
    }

    pub(crate) fn end(&self) {
        self.query(Timing::Work, &self.end);
    }

    pub(crate) fn complete(&self) {
        self.query(Timing::Work, &self.complete);
    }

    fn query(&self, needed_from: Timing, slot: &AtomicU64) {
        if self.timing >= needed_from {
            slot.store(clock::now(), Relaxed);
        }
    }

    /// Puts the end of an event that never ran, a user event or an aborted command, at the present moment.
    pub(crate) fn end_unless_started(&self) {
        if self.start.load(Relaxed) == 0 {
            let now = clock::now();
            [&self.ready, &self.start, &self.end].into_iter().for_each(|slot| slot.store(now, Relaxed));
        }
    }

    pub(crate) fn read(&self) -> Profile {
        let [ready, start, end] = [&self.ready, &self.start, &self.end].map(|slot| slot.load(Relaxed));
        let complete = end.max(self.complete.load(Relaxed));
        Profile { queued: self.queued, submit: self.submit, ready, start, end, complete }
    }
}
