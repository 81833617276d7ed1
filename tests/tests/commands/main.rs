//! Tests of the commands that start other commands: command buffers and device-side enqueue.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is a launch or an OpenCL call with the arguments beside it"
)]

mod command_buffer_calls;
mod command_buffers;
mod device_enqueue;
mod device_queue_handles;
mod dispatch_updates;
mod observers;
mod rig;
