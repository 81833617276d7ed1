//! The CPU device, its sub-devices and its timers.

mod info;

use crate::boundary::{Listing, Out, Ref, Result, bail, ensure, entry_points, object, publish};
use crate::platform::Platform;
pub use info::clGetDeviceInfo;
use opencl_sys::*;
use oxalis_core::{Partition, clock};
use std::sync::LazyLock;

pub struct Device {
    pub core: oxalis_core::Device,
    parent: Option<Ref<Device>>,
    /// The property list that made a sub-device.
    partition_type: Vec<cl_device_partition_property>,
}

object!(Device, cl_device_id, InvalidDevice);

/// The device that `device_type` selects.
pub fn of_type(device_type: cl_device_type) -> Result<Ref<Device>> {
    static ROOT: LazyLock<Ref<Device>> = LazyLock::new(|| {
        let root = Device { core: oxalis_core::Device::root(), parent: None, partition_type: Vec::new() };
        Ref::find(publish(root)).expect("a new handle is live")
    });
    const OURS: u64 = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU;
    const DEFINED: u64 = OURS | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    let valid = device_type == CL_DEVICE_TYPE_ALL || (1..=DEFINED).contains(&device_type);
    ensure!(valid, InvalidDeviceType, "device_type {device_type:#x} is not a set of CL_DEVICE_TYPE_* bits");
    ensure!(device_type & OURS != 0, DeviceNotFound, "device_type {device_type:#x} leaves out the CPU");
    Ok(ROOT.clone())
}

/// The core's devices behind some handles.
pub fn cores(devices: &[Ref<Device>]) -> Vec<oxalis_core::Device> {
    devices.iter().map(|device| device.core.clone()).collect()
}

/// `devices` in order, without repeats.
pub fn distinct(devices: Vec<Ref<Device>>) -> Vec<Ref<Device>> {
    let mut seen = std::collections::HashSet::new();
    devices.into_iter().filter(|device| seen.insert(device.handle())).collect()
}

entry_points!(
    #[allow(unused_variables)]
    fn clGetDeviceIDs(platform: Platform, device_type: u64, devices: Listing<cl_device_id>) -> Result<()> {
        devices.check_wanted()?;
        let found = of_type(device_type);
        devices.fill(found.iter().map(Ref::handle))?;
        found.map(drop)
    }

    fn clCreateSubDevices(
        in_device: Ref<Device>,
        properties: *const cl_device_partition_property,
        out_devices: Listing<cl_device_id>,
    ) -> Result<()> {
        ensure!(!properties.is_null(), InvalidValue, "properties must not be NULL");
        // SAFETY: the application passes a list that ends with zero, and reading stops there.
        let items = (0..).map(|index| unsafe { *properties.add(index) });
        let mut partition_type: Vec<_> = items.take_while(|&item| item != 0).collect();
        let partition = partition(&partition_type)?;
        if let Partition::ByCounts(_) = partition {
            partition_type.push(CL_DEVICE_PARTITION_BY_COUNTS_LIST_END);
        }
        partition_type.push(0);
        out_devices.fill_all(in_device.core.partition(partition)?.into_iter().map(|core| {
            publish(Device { core, parent: Some(in_device.clone()), partition_type: partition_type.clone() })
        }))
    }

    /// The root device is not counted.
    fn clRetainDevice(device: Ref<Device>) -> Result<()> {
        if device.parent.is_some() { device.retain() } else { Ok(()) }
    }

    fn clReleaseDevice(device: Ref<Device>) -> Result<()> {
        if device.parent.is_some() { device.release() } else { Ok(()) }
    }

    #[allow(unused_variables)]
    fn clGetDeviceAndHostTimer(
        device: Ref<Device>,
        device_timestamp: Out<u64>,
        host_timestamp: Out<u64>,
    ) -> Result<()> {
        device_timestamp.require("device_timestamp")?;
        host_timestamp.require("host_timestamp")?;
        let now = clock::now();
        device_timestamp.set(now);
        host_timestamp.set(now);
        Ok(())
    }

    #[allow(unused_variables)]
    fn clGetHostTimer(device: Ref<Device>, host_timestamp: Out<u64>) -> Result<()> {
        host_timestamp.require("host_timestamp")?;
        host_timestamp.set(clock::now());
        Ok(())
    }
);

/// Reads the properties of `clCreateSubDevices`, up to their first zero.
fn partition(properties: &[cl_device_partition_property]) -> Result<Partition> {
    // A negative count is as impossible as one that is too large.
    let units = |count: isize| u32::try_from(count).unwrap_or(u32::MAX);
    Ok(match *properties {
        [CL_DEVICE_PARTITION_EQUALLY, each] => Partition::Equally(units(each)),
        [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ ..] => {
            Partition::ByCounts(counts.iter().copied().map(units).collect())
        }
        _ => bail!(InvalidValue, "properties {properties:x?} partition neither equally nor by counts"),
    })
}
