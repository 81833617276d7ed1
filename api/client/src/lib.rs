//! A small OpenCL host library that calls a driver's dispatch table directly, so it needs no loader.
//!
//! It serves the `oxalis` command, the tests and the benchmarks, and works with any installable
//! client driver. Each object owns one reference to its handle. Kernels are trusted to stay within
//! their arguments. Whatever is not wrapped here is reached with [`call!`] and the `raw` handles.

mod context;
mod event;
mod object;
mod platform;
mod program;
mod queue;

pub use bytemuck::Pod;
pub use context::{Buffer, Context, Image, Sampler};
pub use event::{Event, Times};
pub use object::{Error, Result, check, create, dispatch, query};
pub use opencl_sys as sys;
pub use platform::{Device, Entry, Platform};
pub use program::{Argument, Kernel, Program};
pub use queue::{NdRange, Queue, Transfer};
