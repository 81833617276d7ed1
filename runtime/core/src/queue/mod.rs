//! Command queues: they turn queue order into edges of the event graph, and hand commands to the scheduler.
//!
//! A queue owns no thread and holds no commands, only the events that later commands must follow. Every
//! enqueue flushes, so dropping a queue never waits.

mod buffers;
mod command_buffer;
mod device;
mod enqueue;
mod images;
mod kernels;
mod order;
mod svm;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub use command_buffer::{CommandBuffer, Dispatch, SyncPoint, Update};
pub use device::DeviceQueue;
pub(crate) use device::DeviceQueues;
pub use enqueue::Enqueue;
use parking_lot::Mutex;

use crate::check::QueueClock;
use crate::event::graph::Milestone;
use crate::event::host_wait;
use crate::scheduler::Lane;
use crate::shake::stage;
use crate::{Context, Device, Result, ensure};
use order::Order;

bitflags::bitflags! {
    /// `cl_command_queue_properties`
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct QueueProperties: u64 {
        /// Commands wait only for their wait lists and for barriers.
        const OUT_OF_ORDER = 1 << 0;
        /// Events have timestamps.
        const PROFILING = 1 << 1;
    }
}

/// The strength of a hint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum HintLevel {
    High,
    #[default]
    Medium,
    Low,
}

/// How a queue shares the processor with others. Hints change no dependency between commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueHints {
    /// A free worker goes to a queue of the highest priority that has a ready command.
    pub priority: HintLevel,
    /// At the low level, a command uses half of the device's compute units.
    pub throttle: HintLevel,
}

/// A sequence of commands for one device. Clones refer to the same queue, and any thread may enqueue.
#[derive(Clone)]
pub struct Queue(Arc<Inner>);

by_identity!(Queue);

struct Inner {
    context: Context,
    device: Device,
    profiling: AtomicBool,
    lane: Arc<Lane>,
    order: Mutex<Order>,
    clock: Arc<QueueClock>,
}

/// A number that no other queue of this process has, on the host or on the device.
fn next_id() -> u64 {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    NEXT_ID.fetch_add(1, Relaxed)
}

impl Queue {
    /// A queue for one of the context's devices, or a sub-device of one.
    pub fn new(context: &Context, device: &Device, properties: QueueProperties) -> Result<Self> {
        Self::with_hints(context, device, properties, QueueHints::default())
    }

    /// The same, with hints for the scheduler.
    pub fn with_hints(
        context: &Context,
        device: &Device,
        properties: QueueProperties,
        hints: QueueHints,
    ) -> Result<Self> {
        ensure!(context.has_device(device), InvalidDevice, "device is not in the context");
        let units = device.compute_units() as usize;
        let width = if hints.throttle == HintLevel::Low { units.div_ceil(2) } else { units };
        let queue = Self(Arc::new(Inner {
            context: context.clone(),
            device: device.clone(),
            profiling: AtomicBool::new(false),
            lane: Lane::new(next_id(), context, width, hints.priority),
            order: Mutex::default(),
            clock: Arc::default(),
        }));
        queue.set_properties(properties);
        Ok(queue)
    }

    /// The context.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The current properties.
    pub fn properties(&self) -> QueueProperties {
        let mut properties = QueueProperties::empty();
        properties.set(QueueProperties::OUT_OF_ORDER, self.0.lane.is_out_of_order());
        properties.set(QueueProperties::PROFILING, self.0.profiling.load(Relaxed));
        properties
    }

    /// Changes the properties for later commands. A change of order first waits for the earlier ones.
    pub fn set_properties(&self, properties: QueueProperties) {
        let out_of_order = properties.contains(QueueProperties::OUT_OF_ORDER);
        if out_of_order != self.0.lane.is_out_of_order() {
            self.finish();
            self.0.lane.set_out_of_order(out_of_order);
        }
        self.0.profiling.store(properties.contains(QueueProperties::PROFILING), Relaxed);
    }

    /// Begins a command, and stamps it QUEUED.
    pub fn enqueue(&self) -> Enqueue<'_> {
        Enqueue::new(self)
    }

    /// Makes sure that the commands enqueued so far will run. Only `OXALIS_SHAKE` ever holds them back.
    pub fn flush(&self) {
        stage::flush(&self.0.lane);
    }

    /// Waits until every command enqueued so far has ended, well or not, helping to run them meanwhile.
    pub fn finish(&self) {
        let order = self.0.order.lock();
        let last = match order.open() {
            [] => return,
            [last] if !self.0.lane.is_out_of_order() => Some(last.clone()),
            _ => None,
        };
        drop(order);
        host_wait(&[last.unwrap_or_else(|| self.enqueue().join())], Milestone::Retired, None);
    }
}
