//! What a check reports.

/// A kind of bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// An access that was stopped.
    Memory,
    /// A data race.
    Race,
    /// A divergent barrier.
    Barrier,
    /// A read of memory that nothing has written.
    Uninitialised,
}

/// The first occurrence in a launch of one class of bug at one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The kind of bug.
    pub class: Class,
    /// The kernel's name.
    pub kernel: String,
    /// `file:line:column`.
    pub place: String,
    /// The work-item's global id.
    pub work_item: [u64; 3],
    /// The argument or variable, in words; empty for a barrier.
    pub object: String,
    /// In bytes from the object's start.
    pub offset: Option<i64>,
    /// What happened, naming the object and offset.
    pub message: String,
}
