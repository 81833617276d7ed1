//! What the checker remembers of one piece of memory: recent accesses, initialised bytes and mappings.
//!
//! A sub-buffer or image shares the shadow of its buffer, and the host's memory as a whole has one. An access is
//! forgotten once a later one stands in for it, or when the bounded history is full.

use std::collections::VecDeque;
use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::findings::Finding;
use super::order::{self, Clock, Place, Tick};
use super::ranges::{GrowingSet, Ranges};
use super::{Actor, Classes, is_on};
use crate::Memory;
use crate::memory::{Address, Block};
use crate::process::PerProcess;

const MAX_HISTORY: usize = 256;
/// The most ranges in the history's accesses together, beyond those of the latest.
const MAX_RANGES: usize = 1 << 20;

pub(crate) struct Shadow {
    name: String,
    /// Findings count bytes from this address.
    base: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    history: VecDeque<Past>,
    initialised: GrowingSet,
    mappings: Vec<Mapped>,
    /// Of an SVM allocation that has been freed.
    freed_by: Option<Freer>,
}

/// The id of the first event after the last native kernel or destructor callback began.
pub(super) static HOST_CALLED_AT: AtomicU64 = AtomicU64::new(0);

enum Freer {
    /// With [`HOST_CALLED_AT`] as it was then. The host may know that earlier events have ended, which no clock shows.
    Host(u64),
    Command(Actor),
}

/// Bytes that a command reads, or writes.
pub(super) struct Access {
    pub(super) ranges: Ranges,
    pub(super) writes: bool,
    /// The kernel's parameter.
    pub(super) through: Option<String>,
    pub(super) manner: Manner,
}

/// What besides events may make an access safe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    /// Nothing.
    Exclusive,
    /// By a read or write command to its host pointer, which a mapping is there to allow.
    ForHost,
    /// By a kernel to shared virtual memory, which running kernels may share through atomics. It is `atomic` itself,
    /// or its kernel `signals` to another that `acquires`.
    AmongKernels { atomic: bool, signals: bool, acquires: bool },
    /// By a kernel that has an allocation with SVM atomics, which may order it with anything.
    Concurrent,
}

impl Manner {
    fn may_overlap(self, other: Self) -> bool {
        match (self, other) {
            (Self::Concurrent, _) | (_, Self::Concurrent) => true,
            (
                Self::AmongKernels { atomic, signals, acquires },
                Self::AmongKernels { atomic: also_atomic, signals: is_signalled, acquires: is_awaited },
            ) => atomic && also_atomic || signals && is_awaited || acquires && is_signalled,
            _ => false,
        }
    }

    /// Whether it conflicts with all that `other` does.
    fn is_as_strict_as(self, other: Self) -> bool {
        self == other
            || other == Self::Concurrent
            || !self.may_overlap(Self::AmongKernels { atomic: true, signals: true, acquires: true })
    }
}

struct Past {
    access: Access,
    actor: Actor,
    tick: Tick,
}

/// A mapping, from the end of its map command to the end of its unmap command.
struct Mapped {
    access: Access,
    actor: Actor,
    /// Where the host sees it.
    view: Block,
    /// Of a mapping for reading, until its unmapping is enqueued.
    digest: Option<u64>,
}

/// A hash of the bytes in `block`.
///
/// # Safety
/// They must be readable.
pub(super) unsafe fn digest(block: &Block) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    let mut piece = [0; 1024];
    for (row, column) in
        (0..block.rows()).flat_map(|row| (0..block.size[0]).step_by(1024).map(move |x| (row, x)))
    {
        let length = piece.len().min(block.size[0] - column);
        // SAFETY: the caller vouches for the block. It is copied because a faulty program may be changing it.
        unsafe { std::ptr::copy_nonoverlapping(block.row(row).offset(column).0, piece.as_mut_ptr(), length) };
        hasher.write(&piece[..length]);
    }
    hasher.finish()
}

impl Access {
    fn conflict_with(&self, other: &Self) -> Option<Range<usize>> {
        let excludes = (self.writes || other.writes) && !self.manner.may_overlap(other.manner);
        excludes.then(|| self.ranges.first_common(&other.ranges))?
    }

    fn describe(&self, actor: &Actor) -> String {
        let verb = if self.writes { "writes" } else { "reads" };
        let through = self.through.as_ref().map(|name| format!(" through '{name}'")).unwrap_or_default();
        format!("{actor} {verb} them{through}")
    }
}

impl Shadow {
    /// The shadow of a new memory object with storage of its own, if anything will use it.
    pub(crate) fn of_object(kind: &str, data: Address, size: usize, initialised: bool) -> Option<Arc<Self>> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        is_on(Classes::OF_COMMANDS).then(|| {
            let name = format!("{kind} {} ({size} bytes)", NEXT_NUMBER.fetch_add(1, Relaxed));
            let (base, mut state) = (data.0.addr(), State::default());
            if initialised {
                state.initialised.insert(base..base + size);
            }
            Arc::new(Self { name, base, state: Mutex::new(state) })
        })
    }

    pub(super) fn of_host() -> &'static Arc<Self> {
        static HOST: PerProcess<Arc<Shadow>> = PerProcess::new();
        HOST.get_or_make(|| Arc::new(Self { name: "host memory".into(), base: 0, state: Mutex::default() }))
    }

    fn is_host(&self) -> bool {
        self.base == 0
    }

    /// The bytes of `window` that something has written, counted from its start.
    pub(super) fn initialised(&self, window: Range<usize>) -> Vec<Range<usize>> {
        self.state.lock().initialised.within(window)
    }

    pub(super) fn initialise(&self, ranges: &Ranges) {
        if is_on(Classes::UNINITIALISED) && !self.is_host() {
            let mut state = self.state.lock();
            ranges.as_slice().iter().for_each(|range| state.initialised.insert(range.clone()));
        }
    }

    pub(super) fn is_mapped(&self) -> bool {
        !self.state.lock().mappings.is_empty()
    }

    /// Checks an access by a command that has just completed, and remembers it.
    pub(super) fn touch(&self, access: Access, actor: &Actor, place: &Place) {
        let state = &mut *self.state.lock();
        for mapped in state.mappings.iter_mut().filter(|_| access.manner != Manner::ForHost) {
            if let Some(bytes) = access.conflict_with(&mapped.access) {
                mapped.digest = None;
                self.report_mapped(bytes, mapped, &access, actor);
            }
        }
        if !is_on(Classes::DEPENDENCIES) {
            return;
        }
        if let Some(freer) = &state.freed_by {
            return self.report_freed(&access, actor, freer);
        }
        state.history.retain(|past| {
            if place.clock.includes(past.tick) {
                // Whatever would race with the earlier access will race with this one.
                return !((access.writes || !past.access.writes)
                    && access.manner.is_as_strict_as(past.access.manner)
                    && access.ranges.covers(&past.access.ranges));
            }
            if let Some(bytes) = access.conflict_with(&past.access) {
                self.report_race(bytes, [(&past.actor, &past.access), (actor, &access)]);
            }
            true
        });
        let size = |past: &Past| past.access.ranges.as_slice().len();
        let mut ranges: usize = state.history.iter().map(size).sum();
        while state.history.len() >= MAX_HISTORY || ranges > MAX_RANGES {
            ranges -= state.history.pop_front().as_ref().map_or(0, size);
        }
        state.history.push_back(Past { access, actor: actor.clone(), tick: place.tick });
    }

    /// Checks that `clSVMFree` follows every access.
    pub(crate) fn free_by_host(&self) {
        self.free(Freer::Host(HOST_CALLED_AT.load(Relaxed)), &order::host_clock());
    }

    pub(super) fn free_by_command(&self, actor: &Actor, place: &Place) {
        self.free(Freer::Command(actor.clone()), &place.clock);
    }

    /// Reports the accesses so far that are not in `clock`. Any that is still to come is at fault too.
    fn free(&self, freer: Freer, clock: &Clock) {
        let state = &mut *self.state.lock();
        for past in state.history.drain(..).filter(|past| !clock.includes(past.tick)) {
            self.report_freed(&past.access, &past.actor, &freer);
        }
        state.freed_by = Some(freer);
    }

    /// # Safety
    /// `view` must be readable until [`check_view`](Self::check_view) is called for it.
    pub(super) unsafe fn map(&self, access: Access, view: Block, actor: &Actor) {
        // SAFETY: the caller vouches for the view.
        let digest = (!access.writes).then(|| unsafe { digest(&view) });
        self.state.lock().mappings.push(Mapped { access, actor: actor.clone(), view, digest });
    }

    /// Checks that the host has not written through a mapping for reading, which it is now giving up.
    pub(super) fn check_view(&self, pointer: Address) {
        let mut state = self.state.lock();
        let mut views = state.mappings.iter_mut().filter(|mapped| mapped.view.start == pointer);
        let Some(mapped) = views.rfind(|mapped| mapped.digest.is_some()) else { return };
        // SAFETY: `map` was promised that the view is readable until now.
        if mapped.digest.take() != Some(unsafe { digest(&mapped.view) }) {
            let first = mapped.access.ranges.as_slice()[0].start;
            let problem =
                format!("the host has changed them, but {} mapped them for reading only", mapped.actor);
            let finding = self.finding(
                Classes::HOST,
                "write through a mapping",
                first..first + mapped.view.span(),
                problem,
            );
            finding.with("commands", [&mapped.actor]).report(format!("view {}", mapped.actor.name));
        }
    }

    pub(super) fn unmap(&self, view: &Block) {
        let mappings = &mut self.state.lock().mappings;
        let is_it = |mapped: &Mapped| (mapped.view.start, mapped.view.size) == (view.start, view.size);
        if let Some(position) = mappings.iter().rposition(is_it) {
            mappings.remove(position);
        }
    }

    pub(super) fn finding(
        &self,
        class: Classes,
        title: &str,
        bytes: Range<usize>,
        problem: String,
    ) -> Finding {
        let (start, end) = (bytes.start - self.base, bytes.end - self.base);
        let range = if self.is_host() { format!("{start:#x}..{end:#x}") } else { format!("{start}..{end}") };
        let message = format!("{title} on bytes {range} of {}\n{problem}", self.name);
        Finding::new(class, message).with("object", &self.name).with("range", [start, end])
    }

    fn report_race(&self, bytes: Range<usize>, mut pair: [(&Actor, &Access); 2]) {
        pair.sort_by_key(|(actor, _)| actor.event);
        let [(first, before), (second, after)] = pair;
        let problem = format!(
            "{}\n{}\nnothing orders the two: add event {} to the wait list of event {}",
            before.describe(first),
            after.describe(second),
            first.event,
            second.event
        );
        let identity = format!("{} {:?} {} {:?}", first.name, before.through, second.name, after.through);
        let finding = self.finding(Classes::DEPENDENCIES, "missing dependency", bytes, problem);
        finding.with("commands", [first, second]).report(identity);
    }

    fn report_freed(&self, access: &Access, actor: &Actor, freer: &Freer) {
        let (name, command) = match freer {
            Freer::Host(called_at) if actor.event < *called_at => return,
            Freer::Host(_) => ("clSVMFree".into(), None),
            Freer::Command(command) => (command.to_string(), Some(command)),
        };
        let problem = format!(
            "{}\n{name} frees the allocation, and nothing orders that after event {}",
            access.describe(actor),
            actor.event
        );
        let bytes = access.ranges.as_slice()[0].clone();
        let finding = self.finding(Classes::DEPENDENCIES, "use after free", bytes, problem);
        finding.with("commands", Vec::from_iter([actor].into_iter().chain(command))).report(format!(
            "freed {} {:?} {}",
            actor.name,
            access.through,
            command.is_some()
        ));
    }

    fn report_mapped(&self, bytes: Range<usize>, mapped: &Mapped, access: &Access, actor: &Actor) {
        let purpose = if mapped.access.writes { "writing" } else { "reading" };
        let problem = format!(
            "{} mapped them for {purpose}\n{} before they are unmapped",
            mapped.actor,
            access.describe(actor)
        );
        let finding = self.finding(Classes::HOST, "use of a mapped region", bytes, problem);
        finding
            .with("commands", [&mapped.actor, actor])
            .report(format!("mapped {} {:?}", actor.name, access.through));
    }
}

impl Memory {
    /// Counts every byte as written, for an object that something may write unseen.
    pub(crate) fn assume_initialised(&self) {
        if let Some(shadow) = self.shadow() {
            shadow.initialise(&Ranges::from_iter([self.addresses()]));
        }
    }
}
