//! Internal to Oxalis: checks that find the bugs in kernels. Its API changes freely between releases.
//!
//! [`instrument`] rewrites an optimised kernel, before it is vectorised, and describes what it added in a
//! [`Plan`]. Every pointer is traced to the object that it was derived from, and every access is guarded by a
//! comparison with that object's bounds: one that fails does not happen, and a load gives 0. For the other checks
//! the kernel also tells a [`Monitor`] of each access to shared memory and of each barrier.

mod finding;
mod instrument;
mod monitor;
mod plan;
mod stamp;

pub use finding::{Class, Finding};
pub use instrument::instrument;
pub use monitor::{Bound, Footprint, Monitor, Outcome, Surroundings, Watched};
pub use plan::Plan;

/// What to look for. With any of these, accesses outside their objects are stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    /// Out-of-bounds, null and misaligned accesses, and those that a buffer's flags forbid.
    pub memory: bool,
    /// Accesses of two work-items to the same bytes with no barrier between them.
    pub races: bool,
    /// Barriers that only part of a work-group reaches.
    pub barriers: bool,
    /// Reads of local memory or buffers that nothing has written.
    pub uninitialised: bool,
    /// Which bytes of each argument were read and written.
    pub footprints: bool,
}

impl Checks {
    /// Whether kernels are instrumented at all.
    pub fn any(self) -> bool {
        self != Self::default()
    }

    /// Whether the monitor is told of each access to shared memory.
    pub fn tracks_accesses(self) -> bool {
        self.races || self.uninitialised || self.footprints
    }
}
