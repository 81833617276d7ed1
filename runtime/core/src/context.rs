//! Contexts: the scope within which queues, memory, programs and events may be combined.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use crate::memory::{Exposed, SharedMemory};
use crate::queue::DeviceQueues;
use crate::shared::Destructors;
use crate::{Device, Result, ensure};

/// A set of devices and the objects made for them. Clones refer to the same context.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

by_identity!(Context);

/// A context that this does not keep alive.
pub(crate) struct WeakContext(Weak<Inner>);

impl WeakContext {
    pub(crate) fn upgrade(&self) -> Option<Context> {
        self.0.upgrade().map(Context)
    }
}

type Notify = Box<dyn Fn(&str) + Send + Sync>;

struct Inner {
    id: u64,
    devices: Vec<Device>,
    notify: Option<Notify>,
    shared_memory: SharedMemory,
    exposed: Exposed,
    device_queues: DeviceQueues,
    destructors: Destructors,
}

impl Context {
    /// A context for the given devices. Repeated devices count once.
    pub fn new(devices: &[Device]) -> Result<Self> {
        Self::create(devices, None)
    }

    /// The same, with a function that is told of errors, on any thread.
    pub fn with_notify(devices: &[Device], notify: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        Self::create(devices, Some(Box::new(notify)))
    }

    fn create(listed: &[Device], notify: Option<Notify>) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        ensure!(!listed.is_empty(), InvalidValue, "a context needs at least one device");
        let mut devices = Vec::new();
        for device in listed {
            if !devices.contains(device) {
                devices.push(device.clone());
            }
        }
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (shared_memory, exposed, device_queues, destructors) = Default::default();
        Ok(Self(Arc::new(Inner { id, devices, notify, shared_memory, exposed, device_queues, destructors })))
    }

    /// The number by which the report knows this context, counting from 1.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The devices.
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    /// Whether `device` is one of the devices, or a sub-device of one.
    pub fn has_device(&self, device: &Device) -> bool {
        device.position_in(self.devices()).is_some()
    }

    /// Passes `message` to the context's notify function, if it has one.
    pub fn notify(&self, message: &str) {
        if let Some(notify) = &self.0.notify {
            notify(message);
        }
    }

    pub(crate) fn exposed(&self) -> &Exposed {
        &self.0.exposed
    }

    pub(crate) fn shared_memory(&self) -> &SharedMemory {
        &self.0.shared_memory
    }

    pub(crate) fn device_queues(&self) -> &DeviceQueues {
        &self.0.device_queues
    }

    pub(crate) fn downgrade(&self) -> WeakContext {
        WeakContext(Arc::downgrade(&self.0))
    }

    /// Calls `callback` once the context and all its objects are gone. Later callbacks run first.
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.destructors.push(callback);
    }
}
