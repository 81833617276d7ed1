//! What one command does to memory: noted when it is enqueued or run, and checked when it has completed.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::order::{self, Clock, Place, QueueClock};
use super::ranges::Ranges;
use super::shadow::{Access, Manner, digest};
use super::{Actor, Classes, Shadow, is_on};
use crate::memory::{Block, MappedRegion, Transfer};
use crate::{Memory, Status};

/// Counts the commands that may have changed memory that the host can see. They excuse a write's changed source.
static VISIBLE_WRITES: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Plan {
    /// What the host knew at the enqueue call, and the queue. A user event has neither.
    origin: Option<(Arc<Clock>, Arc<QueueClock>)>,
    place: OnceLock<Place>,
    steps: Mutex<Vec<Step>>,
}

enum Step {
    Touch {
        shadow: Arc<Shadow>,
        access: Access,
        visible: bool,
    },
    /// The source of a non-blocking write must still be what it was.
    Compare {
        source: Block,
        digest: u64,
        visible_writes: u64,
    },
    Map {
        shadow: Arc<Shadow>,
        /// The view is read after the command's work has let go of the object.
        memory: Memory,
        access: Access,
        view: Block,
    },
    Unmap {
        shadow: Arc<Shadow>,
        view: Block,
    },
    Free(Arc<Shadow>),
    /// An allocation that the command and its earlier steps use, even if the program frees it too soon.
    Hold(Memory),
    /// Code of the host's, which may do anything to anything.
    Native,
}

fn access(block: &Block, writes: bool) -> Access {
    Access { ranges: Ranges::of(block), writes, through: None, manner: Manner::Exclusive }
}

impl Plan {
    /// The plan of a new command of `queue`, or of a user event, if anything will use it.
    #[inline]
    pub(crate) fn new(queue: Option<&Arc<QueueClock>>) -> Option<Arc<Self>> {
        is_on(Classes::OF_COMMANDS).then(|| {
            let origin = queue.map(|queue| (order::host_clock(), queue.clone()));
            Arc::new(Self { origin, place: OnceLock::new(), steps: Mutex::default() })
        })
    }

    /// Notes an access to an object or, without one, to the host's memory.
    pub(super) fn touches(&self, memory: Option<&Memory>, access: Access) {
        let visible =
            memory.is_none_or(|memory| !memory.host_ptr().is_null() || memory.root_svm_flags().is_some());
        let shadow = memory.and_then(Memory::shadow).unwrap_or(Shadow::of_host()).clone();
        if !access.ranges.as_slice().is_empty() {
            self.steps.lock().push(Step::Touch { shadow, access, visible });
        }
    }

    pub(crate) fn transfers(&self, transfer: &Transfer, blocking: bool) {
        let (source, (to, target)) = (transfer.source(), transfer.target());
        let from = source.and_then(|(memory, _)| memory);
        // The host's side of a read or write may lie in an allocation of the other side's context.
        let allocation = match (from, to) {
            (Some(memory), None) => memory.context().allocation_at(target.start.0),
            (None, Some(memory)) => {
                source.and_then(|(_, block)| memory.context().allocation_at(block.start.0))
            }
            _ => None,
        };
        let touch = |memory: Option<&Memory>, block, writes| {
            let manner = if memory.is_some() { Manner::Exclusive } else { Manner::ForHost };
            self.touches(memory.or(allocation.as_ref()), Access { manner, ..access(block, writes) });
        };
        if let Some((memory, source)) = source {
            touch(memory, source, false);
            if memory.is_none() && !blocking && is_on(Classes::HOST) {
                // SAFETY: a transfer's blocks are valid while it lives.
                let (visible_writes, digest) = (VISIBLE_WRITES.load(Relaxed), unsafe { digest(source) });
                self.steps.lock().push(Step::Compare { source: *source, digest, visible_writes });
            }
        }
        touch(to, target, true);
        self.steps.lock().extend(allocation.map(Step::Hold));
    }

    pub(crate) fn maps(&self, memory: &Memory, region: &MappedRegion) {
        self.touches(Some(memory), access(&region.block, region.writes));
        if let Some(shadow) = memory.shadow().filter(|_| is_on(Classes::HOST)).cloned() {
            let access = access(&region.block, region.writes);
            self.steps.lock().push(Step::Map { shadow, memory: memory.clone(), access, view: region.view });
        }
    }

    pub(crate) fn unmaps(&self, memory: &Memory, region: &MappedRegion) {
        if let Some(shadow) = memory.shadow().cloned() {
            shadow.check_view(region.view.start);
            self.steps.lock().push(Step::Unmap { shadow, view: region.view });
        }
        if region.writes {
            self.touches(Some(memory), access(&region.block, true));
        }
    }

    pub(crate) fn frees(&self, allocation: &Memory) {
        self.steps.lock().extend(allocation.shadow().cloned().map(Step::Free));
    }

    pub(crate) fn calls_host_code(&self, buffers: &[Memory]) {
        buffers.iter().for_each(Memory::assume_initialised);
        self.steps.lock().push(Step::Native);
    }

    /// Whether the command should wait for the host to wait, so that a change of its source cannot slip past it.
    pub(crate) fn compares_source(&self) -> bool {
        self.steps.lock().iter().any(|step| matches!(step, Step::Compare { .. }))
    }

    /// Where the event stands, if it has completed.
    pub(super) fn placed(&self) -> Option<&Place> {
        self.place.get()
    }

    /// Places an event that is ending, unless it has failed.
    pub(super) fn place<'c>(
        &self,
        causes: impl Iterator<Item = Option<&'c Plan>>,
        joins_queue: bool,
        status: Status,
    ) -> Option<&Place> {
        if status != Status::Complete {
            return None;
        }
        let Some((host, queue)) = &self.origin else {
            return Some(self.place.get_or_init(|| order::place(Clock::clone(&order::host_clock()))));
        };
        let mut clock = Clock::clone(host);
        for cause in causes {
            match cause.and_then(Plan::placed) {
                Some(cause) => clock.join(&cause.clock),
                None => clock.join(&order::everything_ended()),
            }
        }
        if joins_queue {
            clock.join(&queue.0.lock());
        }
        let place = self.place.get_or_init(|| order::place(clock));
        queue.0.lock().join(&place.clock);
        Some(place)
    }

    /// Checks and records what the command has done: nothing, if it has no `place`.
    pub(super) fn carry_out(&self, actor: &Actor, place: Option<&Place>) {
        for step in std::mem::take(&mut *self.steps.lock()) {
            match (step, place) {
                (Step::Unmap { shadow, view }, _) => shadow.unmap(&view),
                (Step::Hold(allocation), _) => drop(allocation),
                (_, None) => {}
                (Step::Touch { shadow, access, visible }, Some(place)) => {
                    if access.writes {
                        shadow.initialise(&access.ranges);
                        VISIBLE_WRITES.fetch_add((visible || shadow.is_mapped()).into(), Relaxed);
                    }
                    shadow.touch(access, actor, place);
                }
                (Step::Compare { source, digest, visible_writes }, _) => {
                    if VISIBLE_WRITES.load(Relaxed) == visible_writes {
                        compare_source(&source, digest, actor);
                    }
                }
                (Step::Map { shadow, memory, access, view }, _) => {
                    VISIBLE_WRITES.fetch_add(1, Relaxed);
                    // SAFETY: a mapping is readable from the end of its command until its unmapping is enqueued.
                    unsafe { shadow.map(access, view, actor) };
                    drop(memory);
                }
                (Step::Free(shadow), Some(place)) => shadow.free_by_command(actor, place),
                (Step::Native, _) => _ = VISIBLE_WRITES.fetch_add(1, Relaxed),
            }
        }
    }
}

fn compare_source(source: &Block, before: u64, actor: &Actor) {
    // SAFETY: a write's source is readable until the program can see that the command has ended.
    if unsafe { digest(source) } != before {
        let bytes = source.start.0.addr()..source.start.0.addr() + source.span();
        let problem =
            format!("the host changed them before {actor}, a non-blocking write from them, was complete");
        let finding = Shadow::of_host().finding(Classes::HOST, "changed source", bytes, problem);
        finding.with("commands", [actor]).report(format!("source {}", actor.name));
    }
}
