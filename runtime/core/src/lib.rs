//! The Oxalis OpenCL runtime as a Rust library: the objects, rules and errors of OpenCL 3.1, without the C layer.
//!
//! Every object is a cheap, thread-safe handle, and lives as long as a handle or a command needs it. A call that
//! breaks a rule of the specification returns that rule's [`Code`] with a sentence that names it. Only calls
//! that lend out the host's memory or run a kernel are `unsafe`.
//!
//! ```
//! use oxalis_core::{Context, Device, MemFlags, Memory, Queue, QueueProperties, UserEvent};
//!
//! let device = Device::root();
//! let context = Context::new(&[device.clone()])?;
//! let queue = Queue::new(&context, &device, QueueProperties::PROFILING)?;
//! let buffer = Memory::buffer(&context, MemFlags::READ_WRITE, 1024)?;
//!
//! let gate = UserEvent::new(&context);
//! let fill = queue.enqueue().after(&[gate.event().clone()]).fill_buffer(&buffer, &[7], 0, 1024)?;
//! gate.complete()?;
//!
//! let mut bytes = [0; 4];
//! let read = queue.enqueue().read(&buffer, 0, &mut bytes)?;
//! assert_eq!(bytes, [7; 4]);
//! assert!(fill.profile()?.end <= read.profile()?.start);
//! # Ok::<(), oxalis_core::Error>(())
//! ```
//!
//! [`Enqueue`] lists the commands, and [`Kernel`] shows a launch.

#[macro_use]
mod cl_enum;
#[macro_use]
mod shared;

mod cgroup;
pub mod check;
pub mod clock;
mod context;
mod device;
mod error;
mod event;
mod hardware;
pub mod limits;
mod memory;
mod observe;
mod process;
mod program;
mod queue;
mod sampler;
mod scheduler;
mod settings;
mod shake;
mod sync;

pub use context::Context;
pub use device::{Device, Partition};
pub use error::{Code, Error, Result};
pub use event::{CommandType, Event, Profile, Status, UserEvent};
pub use hardware::Hardware;
pub use memory::{
    ImageDesc, ImageFormat, ImageInfo, ImageKind, MapFlags, Mapping, MemFlags, Memory, PipeInfo, Rect,
    SvmFlags,
};
pub use observe::{init, report};
/// The compiler's own types, for describing kernels and images.
pub use oxalis_driver as compiler;
pub use program::{Arg, ArgClass, BinaryType, BuildInfo, BuildStatus, Kernel, Program, WorkSize};
pub use queue::{
    CommandBuffer, DeviceQueue, Dispatch, Enqueue, HintLevel, Queue, QueueHints, QueueProperties, SyncPoint,
    Update,
};
pub use sampler::{Addressing, Filter, Sampler};
pub use settings::Settings;

/// Makes the examples of the guide into tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/events.md")]
struct Guide;
