//! What a kernel from the host shares with all its descendants: blocks, queues and the events behind `clk_event_t`.
//!
//! Only a running member can end a user event or enqueue a command. So once no member is ready or running, a user
//! event that is still unset never will be, and it fails rather than hang the host.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicIsize};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Room;
use crate::event::graph::ABORTED;
use crate::event::{Fired, Token};
use crate::limits::MAX_DEVICE_EVENTS;
use crate::memory::Address;
use crate::program::Blocks;
use crate::scheduler::{self, Lane};
use crate::{Event, Profile, Queue};

pub(super) struct Family {
    pub(super) blocks: Arc<Blocks>,
    pub(super) rooms: Vec<Arc<Room>>,
    /// Zero if there is none.
    pub(super) default_queue: u64,
    pub(super) threads: usize,
    /// By event id.
    handles: Mutex<FxHashMap<u64, Handle>>,
    /// The members and collectors that have fired and have yet to end.
    active: AtomicIsize,
    has_complained: AtomicBool,
}

/// What a `clk_event_t` stands for.
pub(super) struct Handle {
    pub(super) event: Event,
    pub(super) references: u64,
    /// Present for a user event that is not set.
    pub(super) switch: Option<Token>,
    /// Present for a command.
    pub(super) capture: Option<Arc<Capture>>,
}

impl Family {
    pub(super) fn new(blocks: Arc<Blocks>, queue: &Queue) -> Arc<Self> {
        let queues = queue.context().device_queues().of(queue.device());
        Arc::new(Self {
            blocks,
            rooms: queues.iter().map(|(queue, _)| queue.0.room.clone()).collect(),
            default_queue: queues
                .iter()
                .find(|(_, is_default)| *is_default)
                .map_or(0, |(queue, _)| queue.id()),
            threads: queue.device().compute_units() as usize,
            handles: Mutex::default(),
            active: 1.into(),
            has_complained: false.into(),
        })
    }

    /// Keeps the handle that `make` returns and gives its event, if there is room for another.
    pub(super) fn add_handle(&self, make: impl FnOnce() -> Handle) -> Option<Event> {
        let mut handles = self.handles.lock();
        let handle = (handles.len() < MAX_DEVICE_EVENTS).then(make)?;
        let event = handle.event.clone();
        handles.insert(event.id(), handle);
        Some(event)
    }

    pub(super) fn with_handle<T>(&self, id: u64, action: impl FnOnce(&mut Handle) -> T) -> Option<T> {
        self.handles.lock().get_mut(&id).map(action)
    }

    /// Changes a handle's reference count. Gives `None` if it is not valid, and the handle if it is gone now.
    pub(super) fn count_references(&self, id: u64, change: i32) -> Option<Option<Handle>> {
        let mut handles = self.handles.lock();
        let handle = handles.get_mut(&id)?;
        handle.references = handle.references.saturating_add_signed(change.into());
        Some(if handle.references == 0 { handles.remove(&id) } else { None })
    }

    /// Hands over what a running member has fired.
    pub(super) fn dispatch(&self, fired: Fired) {
        self.count_fired(&fired);
        scheduler::dispatch(fired);
    }

    /// Notes relatives that have fired, before they are handed over.
    pub(super) fn count_fired(&self, fired: &Fired) {
        if !fired.is_empty() {
            self.active.fetch_add(fired.len() as isize, AcqRel);
        }
    }

    /// Notes that a member or a collector is over, and has fired these, which the caller will hand over.
    pub(super) fn pass_on(&self, mut fired: Fired, lane: &Lane) -> Fired {
        // The end of the first member fires commands of the host's.
        let relatives =
            |fired: &Fired| fired.iter().filter(|ready| ready.token.node().payload.lineage.is_some()).count();
        let change = relatives(&fired) as isize - 1;
        if self.active.fetch_add(change, AcqRel) + change == 0 {
            let unset: Vec<_> =
                self.handles.lock().values_mut().filter_map(|handle| handle.switch.take()).collect();
            let freed: Fired = unset.into_iter().flat_map(|switch| switch.fail(ABORTED)).collect();
            if !freed.is_empty() {
                self.complain(lane, || {
                    "a command waits for a user event that no kernel is left to set".into()
                });
            }
            self.count_fired(&freed);
            fired.extend(freed);
        }
        fired
    }

    /// Tells the context of the family's first mistake. Every work-item is likely to repeat it.
    pub(super) fn complain(&self, lane: &Lane, problem: impl FnOnce() -> String) {
        if !self.has_complained.swap(true, Relaxed) {
            lane.notify(&format!("device-side enqueue: {}", problem()));
        }
    }
}

/// Where `capture_event_profiling_info` meets the end of the command. Whichever comes second writes the times.
#[derive(Default)]
pub(super) struct Capture(Mutex<(Option<Address>, Option<[u64; 2]>)>);

impl Capture {
    /// # Safety
    /// Two words at `target` can be written until the command has ended.
    pub(super) unsafe fn request(&self, target: *mut [u64; 2]) {
        self.update(|(wanted, _)| *wanted = Some(Address(target.cast())));
    }

    pub(super) fn supply(&self, Profile { start, end, complete, .. }: Profile) {
        self.update(|(_, times)| *times = Some([end - start, complete - start]));
    }

    fn update(&self, change: impl FnOnce(&mut (Option<Address>, Option<[u64; 2]>))) {
        let mut state = self.0.lock();
        change(&mut state);
        if let (Some(target), Some(times)) = *state {
            // SAFETY: the caller of `request` vouched for the target.
            unsafe { target.0.cast::<[u64; 2]>().write_unaligned(times) };
        }
    }
}
