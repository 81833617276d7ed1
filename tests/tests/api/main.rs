//! Black-box tests of the C API, through the dispatch table.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is an OpenCL call with the arguments beside it"
)]

mod arguments;
mod buffers;
mod callbacks;
mod devices;
mod errors;
mod handles;
mod il;
mod images;
mod library;
mod process;
mod programs;
mod queues;
mod support;
mod svm;
mod work_groups;
