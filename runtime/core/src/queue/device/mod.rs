//! Device-side enqueue: the queues that kernels fill, and what becomes of their commands.
//!
//! A kernel that the host enqueued and all its descendants are a `family`, which shares its queues and event handles.
//! Each of its commands is a `member`. While a member's kernel runs, `calls` serves its built-in functions.
//!
//! An on-device queue is out of order and has no barriers, so it orders nothing: it only limits how much may wait.

mod calls;
mod family;
mod member;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

pub(super) use member::Member;
use parking_lot::Mutex;

use crate::limits::{DEVICE_QUEUE_MAX_BYTES, MAX_DEVICE_QUEUES};
use crate::{Context, Device, Result, ensure};

/// A queue that kernels enqueue to. Clones refer to the same queue.
///
/// A kernel can use the queues, and sees the default queue, that its context and device have when the host enqueues it.
#[derive(Clone)]
pub struct DeviceQueue(Arc<Inner>);

by_identity!(DeviceQueue);

struct Inner {
    context: Context,
    device: Device,
    room: Arc<Room>,
}

/// The part of a queue that its commands hold on to.
struct Room {
    id: u64,
    size: usize,
    used: AtomicUsize,
}

/// A waiting command's bytes in its queue.
struct Seat {
    room: Arc<Room>,
    bytes: usize,
}

impl Room {
    fn seat(self: &Arc<Self>, bytes: usize) -> Option<Seat> {
        let grown = |used: usize| Some(used + bytes).filter(|&used| used <= self.size);
        self.used.fetch_update(Relaxed, Relaxed, grown).ok()?;
        Some(Seat { room: self.clone(), bytes })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.room.used.fetch_sub(self.bytes, Relaxed);
    }
}

/// The on-device queues of a context, which does not keep them alive.
#[derive(Default)]
pub(crate) struct DeviceQueues(Mutex<Vec<Listing>>);

struct Listing {
    queue: Weak<Inner>,
    device: Device,
    is_default: bool,
}

impl DeviceQueues {
    /// The live queues of a device, each with whether it is the default.
    fn of(&self, device: &Device) -> Vec<(DeviceQueue, bool)> {
        let listings = self.0.lock();
        let of_device = listings.iter().filter(|listing| listing.device == *device);
        of_device
            .filter_map(|listing| Some((DeviceQueue(listing.queue.upgrade()?), listing.is_default)))
            .collect()
    }
}

impl DeviceQueue {
    /// A queue in which `size` bytes of commands can wait.
    pub fn new(context: &Context, device: &Device, size: usize) -> Result<Self> {
        ensure!(context.has_device(device), InvalidDevice, "device is not in the context");
        Self::check_size(size)?;
        let mut listings = context.device_queues().0.lock();
        listings.retain(|listing| listing.queue.strong_count() > 0);
        // Programs that ask for the limit commonly do not count their default queue.
        ensure!(
            listings.iter().filter(|listing| listing.device == *device && !listing.is_default).count()
                < MAX_DEVICE_QUEUES,
            OutOfResources,
            "the context has {MAX_DEVICE_QUEUES} on-device queues for this device already"
        );
        let room = Arc::new(Room { id: super::next_id(), size, used: 0.into() });
        let queue = Arc::new(Inner { context: context.clone(), device: device.clone(), room });
        listings.push(Listing { queue: Arc::downgrade(&queue), device: device.clone(), is_default: false });
        Ok(Self(queue))
    }

    /// Refuses a size that no queue can have.
    pub fn check_size(size: usize) -> Result<()> {
        ensure!(
            (1..=DEVICE_QUEUE_MAX_BYTES).contains(&size),
            InvalidValue,
            "CL_QUEUE_SIZE is {size}, not from 1 to {DEVICE_QUEUE_MAX_BYTES}"
        );
        Ok(())
    }

    /// The queue that `get_default_queue` gives, if there is one.
    pub fn default_of(context: &Context, device: &Device) -> Option<Self> {
        context
            .device_queues()
            .of(device)
            .into_iter()
            .find_map(|(queue, is_default)| is_default.then_some(queue))
    }

    /// Makes this the default queue of its context and device, for as long as it lives or until another replaces it.
    pub fn make_default(&self) {
        let mut listings = self.context().device_queues().0.lock();
        for listing in listings.iter_mut().filter(|listing| listing.device == self.0.device) {
            listing.is_default = listing.queue.as_ptr() == Arc::as_ptr(&self.0);
        }
    }

    /// The number by which the trace knows the queue, and the value of a `queue_t` that stands for it.
    pub fn id(&self) -> u64 {
        self.0.room.id
    }

    /// The context.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.0.room.size
    }
}
