//! The workers: detached helpers in a private rayon pool, which starts when it is first needed.
//!
//! The pool keeps at most one thread awake per compute unit, and a host thread that helps counts as one. A
//! worker that runs out of tasks spins for a moment, so a stream of commands makes no system call, then parks.
//!
//! No task is stranded: whoever lists a lane then looks for a free thread, and whoever stops being awake then
//! looks for a listed lane, each with a fence in between.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};
use std::sync::{Arc, OnceLock};

use crossbeam::queue::SegQueue;
use crossbeam::utils::CachePadded;

use super::{Lane, run_chain};
use crate::process::{self, PerProcess};
use crate::{Device, clock};

/// How long an idle thread spins: about what parking and being woken would cost.
const SPIN_NANOS: u64 = 50_000;

pub(super) struct Pool {
    size: usize,
    /// The ready queue: lanes that may have tasks, by falling priority.
    listed: [SegQueue<Arc<Lane>>; 3],
    /// Workers that are not parked, and host threads that are helping.
    awake: CachePadded<AtomicUsize>,
    /// The awake workers that have no task.
    searching: CachePadded<AtomicUsize>,
    /// `None` if the system refused to start threads.
    workers: OnceLock<Option<rayon::ThreadPool>>,
}

/// Counts a host thread as awake while it lives.
pub(super) struct Enlisted(&'static Pool);

impl Drop for Enlisted {
    fn drop(&mut self) {
        self.0.stand_down();
    }
}

impl Pool {
    pub(super) fn get() -> &'static Self {
        static POOL: PerProcess<Pool> = PerProcess::new();
        POOL.get_or_make(|| Self {
            size: Device::root().compute_units() as usize,
            listed: Default::default(),
            awake: CachePadded::default(),
            searching: CachePadded::default(),
            workers: OnceLock::new(),
        })
    }

    pub(super) fn list(&self, lane: Arc<Lane>) {
        self.listed[lane.priority as usize].push(lane);
    }

    fn has_listed(&self) -> bool {
        self.listed.iter().any(|lanes| !lanes.is_empty())
    }

    pub(super) fn enlist_host(&'static self) -> Enlisted {
        self.awake.fetch_add(1, Relaxed);
        Enlisted(self)
    }

    /// Wakes workers until `wanted` are searching, or every compute unit has a thread.
    pub(super) fn wake(&'static self, wanted: usize) {
        fence(SeqCst);
        for _ in self.searching.load(Relaxed)..wanted {
            if self.awake.fetch_update(Relaxed, Relaxed, |n| (n < self.size).then_some(n + 1)).is_err() {
                return;
            }
            self.searching.fetch_add(1, Relaxed);
            match self.workers() {
                Some(workers) => workers.spawn(|| self.work()),
                None => self.work(),
            }
        }
    }

    /// The workers, which the first call starts.
    pub(super) fn workers(&self) -> Option<&rayon::ThreadPool> {
        self.workers.get_or_init(|| self.start_workers()).as_ref()
    }

    /// Spins until `done`, and returns `false` if that takes too long.
    pub(super) fn spin_until(&self, done: impl Fn() -> bool) -> bool {
        let mut deadline = None;
        while !done() {
            // A spinning thread must not take a core from a working one.
            if self.size == 1 || self.awake.load(Relaxed) > self.size {
                return false;
            }
            let now = clock::now();
            if now > *deadline.get_or_insert(now + SPIN_NANOS) {
                return false;
            }
            std::hint::spin_loop();
        }
        true
    }

    fn work(&'static self) {
        while self.spin_until(|| self.has_listed()) {
            let lane = self.listed.iter().find_map(SegQueue::pop);
            let Some(task) = lane.and_then(|lane| lane.take_listed(self)) else { continue };
            self.searching.fetch_sub(1, Relaxed);
            self.wake_if_listed();
            // Following one chain while other lanes wait would starve them.
            run_chain(task, |_| !self.has_listed());
            self.searching.fetch_add(1, Relaxed);
        }
        self.searching.fetch_sub(1, Relaxed);
        self.stand_down();
    }

    fn stand_down(&'static self) {
        self.awake.fetch_sub(1, Relaxed);
        self.wake_if_listed();
    }

    fn wake_if_listed(&'static self) {
        fence(SeqCst);
        if self.has_listed() {
            self.wake(1);
        }
    }

    fn start_workers(&self) -> Option<rayon::ThreadPool> {
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(self.size)
            .stack_size(process::THREAD_STACK_BYTES)
            .thread_name(|index| format!("oxalis-{index}"))
            // The panic hook has reported it; rayon's default would abort the program.
            .panic_handler(drop);
        process::with_signals_blocked(|| builder.build())
            .inspect_err(
                |error| tracing::warn!(target: "oxalis::device", %error, "commands run on host threads"),
            )
            .ok()
    }
}
