//! Tests of the runtime through its public Rust API.

mod check;
mod check_svm;
mod events;
mod graphs;
mod guest;
mod hints;
mod kernels;
mod memory;
mod observers;
mod rig;
mod shake;
