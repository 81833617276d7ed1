//! The CPU device and its sub-devices.
//!
//! All devices share one pool of workers. A device's compute units bound the threads that one of its commands uses.

use std::num::NonZero;
use std::sync::{Arc, OnceLock};

use crate::{Hardware, Result, Settings, ensure};

/// The CPU, or a share of its threads. Clones refer to the same device.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

by_identity!(Device);

struct Inner {
    compute_units: u32,
    parent: Option<Device>,
}

/// How to split a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Partition {
    /// As many sub-devices of this many compute units as fit.
    Equally(u32),
    /// One sub-device of each of these numbers of compute units.
    ByCounts(Vec<u32>),
}

impl Device {
    /// The whole CPU: `OXALIS_THREADS` compute units, or as many as the affinity mask and cgroup quota allow.
    pub fn root() -> Self {
        static ROOT: OnceLock<Device> = OnceLock::new();
        let root = ROOT.get_or_init(|| {
            crate::init();
            let available = || std::thread::available_parallelism().map_or(1, NonZero::get) as u32;
            let compute_units = Settings::get().threads.map_or_else(available, NonZero::get);
            tracing::info!(target: "oxalis::device", compute_units, "using the CPU");
            Self(Arc::new(Inner { compute_units, parent: None }))
        });
        root.clone()
    }

    /// The most threads that run one command.
    pub fn compute_units(&self) -> u32 {
        self.0.compute_units
    }

    /// The device that this one was split from.
    pub fn parent(&self) -> Option<&Device> {
        self.0.parent.as_ref()
    }

    /// The processor and memory.
    pub fn hardware(&self) -> &'static Hardware {
        Hardware::get()
    }

    /// Splits the device into sub-devices.
    pub fn partition(&self, partition: Partition) -> Result<Vec<Device>> {
        let units = self.compute_units();
        let counts = match partition {
            Partition::Equally(each) => {
                ensure!(each > 0, InvalidValue, "a sub-device cannot have zero compute units");
                ensure!(
                    each <= units,
                    InvalidDevicePartitionCount,
                    "the device has {units} compute units, not {each}"
                );
                ensure!(
                    each < units,
                    DevicePartitionFailed,
                    "parts of {each} compute units would not split the device"
                );
                vec![each; (units / each) as usize]
            }
            Partition::ByCounts(counts) => {
                let total: u64 = counts.iter().map(|&count| u64::from(count)).sum();
                ensure!(
                    !counts.is_empty() && !counts.contains(&0) && total <= units.into(),
                    InvalidDevicePartitionCount,
                    "the counts {counts:?} must be positive and add up to at most the {units} compute units"
                );
                ensure!(units > 1, DevicePartitionFailed, "one compute unit cannot be split");
                counts
            }
        };
        let sub_device = |compute_units| Self(Arc::new(Inner { compute_units, parent: Some(self.clone()) }));
        Ok(counts.into_iter().map(sub_device).collect())
    }

    /// The position in `devices` of this device or, failing that, of its nearest ancestor.
    pub(crate) fn position_in(&self, devices: &[Device]) -> Option<usize> {
        self.positions_in(devices).next()
    }

    /// The positions in `devices` of this device and of its ancestors, nearest first.
    pub(crate) fn positions_in(&self, devices: &[Device]) -> impl Iterator<Item = usize> {
        let lineage = std::iter::successors(Some(self), |device| device.parent());
        lineage.filter_map(|device| devices.iter().position(|listed| listed == device))
    }
}
