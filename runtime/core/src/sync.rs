//! The primitives under the event graph. `tests/loom.rs` swaps this module for loom's models of them.

pub(crate) use parking_lot::Mutex;
pub(crate) use std::sync::{Arc, atomic};
pub(crate) use std::thread;
