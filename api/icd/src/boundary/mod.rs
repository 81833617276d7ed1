//! The mechanisms that every entry point shares: handles, parameters, replies and the guard.

pub mod entry;
pub mod handle;
pub mod parameter;
pub mod reply;

pub(crate) use entry::entry_points;
pub(crate) use handle::{Handle, Ref, object, publish};
pub(crate) use oxalis_core::{Code, Error, Result, bail, ensure};
pub(crate) use parameter::{List, Out, Properties, UserData, bitfield, counted, required, slice};
pub(crate) use reply::{Listing, Reply};
