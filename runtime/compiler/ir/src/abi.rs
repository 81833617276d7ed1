//! How a launch reaches a kernel, for both engines.
//!
//! A *launch block* is a [`Header`] followed by the arguments at the offsets of an [`ArgLayout`]. Nothing writes
//! it while the kernel runs. A lowered kernel is a function with the parameters of [`Entry`].

use crate::{ArgKind, KernelSignature, Query};

/// The least alignment of local memory, an arena and a program's data: that of `long16`. A launch block has 8.
pub const ALIGN: usize = 128;

/// The most work-items in a work-group.
pub const MAX_WORK_GROUP_SIZE: usize = 4096;

/// The work-items in every sub-group but perhaps a work-group's last.
pub const SUB_GROUP_SIZE: u8 = 8;

/// Runs the box's work-groups numbered `first..end`, a range that is not empty, with dimension 0 varying fastest.
/// `local` is the local memory, and `arena` is scratch memory for large slots and values that live across
/// barriers. Both belong to the calling thread.
pub type Entry =
    unsafe extern "C" fn(launch: *const u8, first: u64, end: u64, local: *mut u8, arena: *mut u8);

/// The coordinates of the element with a linear index, in a box of some size.
pub fn unflatten(index: u64, [x, y, _]: [u64; 3]) -> [u64; 3] {
    [index % x, index / x % y, index / x / y]
}

/// The start of a launch block. Unused dimensions have size 1 and offset 0.
///
/// It describes a *box* of work-groups of one size. A uniform launch is one box, and any other has up to eight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Header {
    /// `get_global_offset`.
    pub global_offset: [u64; 3],
    /// `get_global_size`.
    pub global_size: [u64; 3],
    /// `get_local_size`.
    pub local_size: [u64; 3],
    /// `get_enqueued_local_size`.
    pub enqueued_local_size: [u64; 3],
    /// `get_num_groups`.
    pub group_count: [u64; 3],
    /// The id of the box's first work-group.
    pub first_group: [u64; 3],
    /// How many work-groups the box has.
    pub box_groups: [u64; 3],
    /// `get_work_dim`.
    pub work_dim: u64,
    /// The address of the program's data, to which the offsets of non-local variables are added.
    pub data: u64,
}

impl Header {
    /// Where [`Header::data`] is.
    pub const DATA_OFFSET: usize = std::mem::offset_of!(Self, data);

    /// Where [`Header::first_group`] is.
    pub const FIRST_GROUP_OFFSET: usize = std::mem::offset_of!(Self, first_group);
    /// Where [`Header::box_groups`] is.
    pub const BOX_GROUPS_OFFSET: usize = std::mem::offset_of!(Self, box_groups);

    /// The box of a launch's work-groups that have the full size. It is empty if `local` exceeds `global`.
    pub fn new(work_dim: u64, offset: [u64; 3], global: [u64; 3], local: [u64; 3], data: u64) -> Self {
        Self {
            global_offset: offset,
            global_size: global,
            local_size: local,
            enqueued_local_size: local,
            group_count: [0, 1, 2].map(|d| global[d].div_ceil(local[d])),
            first_group: [0; 3],
            box_groups: [0, 1, 2].map(|d| global[d] / local[d]),
            work_dim,
            data,
        }
    }

    /// All of the launch's boxes that are not empty, given the one from [`Header::new`], which comes first.
    pub fn boxes(self) -> impl Iterator<Item = Self> {
        (0..8).filter_map(move |short_dimensions| {
            let mut part = self;
            for d in (0..3).filter(|d| short_dimensions >> d & 1 == 1) {
                part.local_size[d] = self.global_size[d] % self.local_size[d];
                part.first_group[d] = self.box_groups[d];
                part.box_groups[d] = self.group_count[d] - self.box_groups[d];
            }
            (!part.box_groups.contains(&0)).then_some(part)
        })
    }

    /// The id of the box's work-group with a number.
    pub fn group_id(&self, index: u64) -> [u64; 3] {
        let within = unflatten(index, self.box_groups);
        [0, 1, 2].map(|d| self.first_group[d] + within[d])
    }

    /// Where the answer to a query is, unless it depends on the work-item or work-group.
    pub fn offset_of(query: Query, dimension: u8) -> Option<usize> {
        let field = match query {
            Query::GlobalOffset => std::mem::offset_of!(Self, global_offset),
            Query::GlobalSize => std::mem::offset_of!(Self, global_size),
            Query::LocalSize => std::mem::offset_of!(Self, local_size),
            Query::EnqueuedLocalSize => std::mem::offset_of!(Self, enqueued_local_size),
            Query::GroupCount => std::mem::offset_of!(Self, group_count),
            Query::WorkDim => std::mem::offset_of!(Self, work_dim),
            Query::GlobalId | Query::LocalId | Query::GroupId => return None,
        };
        Some(field + 8 * usize::from(dimension))
    }
}

/// Where a kernel's arguments are in its launch block.
///
/// An [`ArgKind::Aggregate`] parameter is the address of its place. An [`ArgKind::Local`] one is the address of
/// local memory plus the `u64` in its place. Any other is loaded from its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgLayout {
    /// One per argument, from the start of the block.
    pub offsets: Vec<usize>,
    /// The size of the whole block.
    pub size: usize,
}

impl ArgLayout {
    /// Lays out the arguments in order, each at its natural alignment.
    pub fn of(signature: &KernelSignature) -> Self {
        let mut end = size_of::<Header>();
        let place = |kind| {
            let (size, align) = match kind {
                ArgKind::Value { size } => (size, size),
                ArgKind::Aggregate { size, align } => (size, align),
                ArgKind::Sampler => (4, 4),
                ArgKind::Global
                | ArgKind::Constant
                | ArgKind::Local
                | ArgKind::Image(_)
                | ArgKind::Pipe(_)
                | ArgKind::Queue => (8, 8),
            };
            let offset = end.next_multiple_of((align as usize).clamp(1, ALIGN));
            end = offset + size as usize;
            offset
        };
        let offsets = signature.args.iter().map(|arg| arg.kind).map(place).collect();
        Self { offsets, size: end }
    }
}
