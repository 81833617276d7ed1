//! What instrumented code and its monitor agree on.
//!
//! The kernel gains a last argument, which points to a [`Context`] followed by one [`Record`] per object.

use oxalis_host::Entry;
use oxalis_ir::Space;

use crate::Checks;

/// The objects and accesses of an instrumented kernel.
pub struct Plan {
    pub(crate) checks: Checks,
    pub(crate) kernel: String,
    /// Whether a pointer argument may be anywhere in its object.
    pub(crate) interior: bool,
    /// Whether other launches can leave it pointers: it is a block, or has global variables.
    pub(crate) inherits_pointers: bool,
    pub(crate) has_sub_group_barriers: bool,
    /// [`WILD`], [`UNBOUNDED`], the kernel's arguments, then the module's variables.
    pub(crate) objects: Vec<Object>,
    pub(crate) sites: Vec<Site>,
}

/// The object of a pointer that points into no object.
pub const WILD: usize = 0;
/// The object of a pointer whose bounds are lost: a private one that went through memory, or one into memory that
/// the host or another launch shares.
pub const UNBOUNDED: usize = 1;
pub const FIRST_ARGUMENT: usize = 2;

pub struct Object {
    /// As a finding names it.
    pub name: String,
    pub space: Space,
    /// The offset and size of a variable.
    pub variable: Option<(u64, u64)>,
    /// Whether some site may write it.
    pub written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Read,
    Write,
    /// An atomic read and write.
    Update,
    Barrier,
    Return,
}

/// An instrumented instruction.
pub struct Site {
    pub place: String,
    pub action: Action,
    pub space: Space,
    pub bytes: u32,
    pub align: u32,
    pub volatile: bool,
    /// The bytes' old value matters, as it does not to a plain or atomic store.
    pub reads: bool,
    /// It may tell the work-item that another is done.
    pub acquires: bool,
}

impl Site {
    /// Whether it is an atomic access, or a volatile read, which may stand for one.
    pub fn is_careful(&self) -> bool {
        self.action == Action::Update || self.volatile && self.action == Action::Read
    }
}

/// The bounds of an object, for one thread.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Record {
    pub base: u64,
    /// Its size, or 0 if it may not be read.
    pub readable: u64,
    /// Its size, or 0 if it may not be written.
    pub writable: u64,
    /// Its index in the plan. A private variable has [`UNBOUNDED`].
    pub object: u64,
    /// If reads of it need only be remembered: the address of a byte per byte, which the kernel sets itself.
    pub seen: u64,
}

/// A way into the monitor. The `callback` host function calls `entry` with this struct's address first.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Hook {
    pub entry: Entry,
    pub thread: *const (),
}

/// The hooks, each with the arguments that follow its own address.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Context {
    /// `address`: gives the address of the record of the object there.
    pub find: Hook,
    /// `site, stamp, object, offset, size`: an access was stopped.
    pub fault: Hook,
    /// `site, stamp, object, offset, digest of what is stored`: an access is about to happen.
    pub access: Hook,
    /// `site, stamp`: a work-item has come to a barrier or to its end.
    pub arrive: Hook,
    /// The address of a word that is set while the work-group has diverged at a barrier and must stop.
    pub diverged: *const u64,
}
