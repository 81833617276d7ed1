//! Tests of command buffers, device-side enqueue, and launches on device addresses.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is a launch or an OpenCL call with the arguments beside it"
)]

mod command_buffer_calls;
mod command_buffers;
mod device_addresses;
mod device_enqueue;
mod device_queue_handles;
mod dispatch_updates;
mod observers;
mod rig;
