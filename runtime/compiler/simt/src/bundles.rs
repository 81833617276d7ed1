//! Finds scalar accesses to neighbouring bytes, such as the fields of a struct, that can be made as one.
//!
//! Where lanes are not consecutive, one access of several elements per lane and a transposition cost far less
//! than an access per element. Loads move up to the first of their bundle and stores down to the last.

use oxalis_ir::{Block, Op, Space, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::offsets::Offset;
use crate::plan::{Plan, Prepared, Route};
use crate::roots::argument;
use crate::shape::Shape;

/// The most elements in a bundle.
const MAX_MEMBERS: usize = 8;

/// The most groups of accesses that are followed at once.
const MAX_OPEN: usize = 16;

/// Accesses that are made as one.
#[derive(Clone, Debug)]
pub struct Bundle {
    /// In the order of their addresses.
    pub members: SmallVec<[Value; MAX_MEMBERS]>,
    /// The address of the first.
    pub offset: Offset,
    /// The type of the whole.
    pub ty: Type,
}

/// For each member: the bundle if that is made in this member's place, and otherwise `None`.
pub type Bundles = FxHashMap<Value, Option<Bundle>>;

#[derive(Clone, Copy)]
struct Access {
    value: Value,
    position: usize,
    offset: Offset,
    ty: Type,
    space: Space,
    is_store: bool,
}

impl Access {
    fn has_base_of(&self, other: &Self) -> bool {
        (self.offset.root, self.offset.index) == (other.offset.root, other.offset.index)
    }

    /// Whether two accesses with the same base share a byte.
    fn meets(&self, other: &Self) -> bool {
        self.offset.displacement < other.end() && other.offset.displacement < self.end()
    }

    fn end(&self) -> i32 {
        self.offset.displacement + self.ty.bytes() as i32
    }
}

/// Finds the bundles for a layout.
pub fn find(plan: &Plan<'_>) -> Bundles {
    let mut bundles = Bundles::default();
    if plan.layout.lanes() > 1 && !plan.layout.packed {
        plan.kernel.flow.order.iter().for_each(|&block| find_in(plan, block, &mut bundles));
    }
    bundles
}

fn find_in(plan: &Plan<'_>, block: Block, bundles: &mut Bundles) {
    let kernel = plan.kernel;
    let mut open: Vec<Vec<Access>> = Vec::new();
    for (position, &value) in kernel.function[block].insts.iter().enumerate() {
        let op = &kernel.function[value].op;
        if op.is_pure() {
            continue;
        }
        let access = match *op {
            Op::Load(mem) | Op::Store(mem) if !mem.volatile => {
                kernel.offsets.get(&value).map(|&offset| Access {
                    value,
                    position,
                    offset,
                    ty: plan.data_type(value),
                    space: mem.space,
                    is_store: !op.is_load(),
                })
            }
            _ => None,
        };
        let must_close = |group: &mut Vec<Access>| match &access {
            Some(access) => {
                let repeats = |member: &Access| member.has_base_of(access) && member.meets(access);
                blocks(kernel, group, access)
                    || group.len() >= 4 * MAX_MEMBERS
                    || !access.is_store && group.iter().any(repeats)
            }
            None => group[0].is_store || op.has_effects(),
        };
        open.extract_if(.., must_close).for_each(|group| close(plan, group, bundles));
        let Some(access) = access.filter(|access| !access.ty.is_vector() && room(plan, access) > 1) else {
            continue;
        };
        let is_alike = |first: &Access| {
            first.has_base_of(&access)
                && first.is_store == access.is_store
                && first.ty.bytes() == access.ty.bytes()
        };
        match open.iter_mut().find(|group| is_alike(&group[0])) {
            Some(group) => group.push(access),
            None => {
                // A store that began to wait earlier could sink below the load that later ones rise to.
                let is_older = |group: &mut Vec<Access>| {
                    !access.is_store && group[0].is_store && group[0].has_base_of(&access)
                };
                open.extract_if(.., is_older).for_each(|group| close(plan, group, bundles));
                open.push(vec![access]);
            }
        }
        if open.len() > MAX_OPEN {
            close(plan, open.remove(0), bundles);
        }
    }
    open.into_iter().for_each(|group| close(plan, group, bundles));
}

/// Whether a group must end at an access, because its members could not move past it.
fn blocks(kernel: &Prepared, group: &[Access], access: &Access) -> bool {
    let first = &group[0];
    if !first.is_store && !access.is_store || !may_share_memory(kernel, first, access) {
        return false;
    }
    // A load may move up past a store to the very bytes of an earlier member, which it cannot share.
    let meets = |member: &Access| member.meets(access);
    let is_covered = |member: &Access| {
        (member.offset.displacement, member.end()) == (access.offset.displacement, access.end())
    };
    !first.has_base_of(access)
        || if first.is_store { group.iter().any(meets) } else { !group.iter().any(is_covered) }
}

fn may_share_memory(kernel: &Prepared, a: &Access, b: &Access) -> bool {
    let function = &kernel.function;
    let in_other_spaces = a.space != b.space && a.space != Space::Generic && b.space != Space::Generic;
    let (first, second) = (argument(function, a.offset.root), argument(function, b.offset.root));
    let are_restricted =
        first.zip(second).is_some_and(|(first, second)| first.is_restrict || second.is_restrict);
    !in_other_spaces && (a.offset.root == b.offset.root || !are_restricted)
}

/// How many elements fit between one lane's address and the next.
fn room(plan: &Plan<'_>, access: &Access) -> usize {
    let block = plan.kernel.flow.home[access.value];
    let is_slot = matches!(plan.kernel.function[access.offset.root].op, Op::Slot(_));
    if is_slot || !plan.shape_at(access.offset.root, block).is_uniform() {
        return 0;
    }
    let stride = match plan.shape_at(access.offset.index, block) {
        Shape::Affine { strides, .. } => strides[usize::from(plan.layout.size[0] == 1)],
        Shape::Varying => plan.likely_stride(Route::Offset(access.offset), block, access.ty),
    };
    stride.map_or(usize::MAX, |stride| (stride.unsigned_abs() / u64::from(access.ty.bytes())) as usize)
}

/// Cuts a group into runs without gaps.
fn close(plan: &Plan<'_>, mut group: Vec<Access>, bundles: &mut Bundles) {
    group.sort_by_key(|access| access.offset.displacement);
    let most = room(plan, &group[0]).min(MAX_MEMBERS);
    let runs = group.chunk_by(|a, b| a.end() == b.offset.displacement).flat_map(|run| run.chunks(most));
    for run in runs.filter(|run| run.len() > 1) {
        let by_position = run.iter().map(|access| (access.position, access.value));
        let leader = if run[0].is_store { by_position.max() } else { by_position.min() };
        let members = run.iter().map(|access| access.value).collect();
        let bundle = Bundle { members, offset: run[0].offset, ty: run[0].ty.with_lanes(run.len() as u8) };
        bundles.extend(run.iter().map(|access| (access.value, None)));
        bundles.extend(leader.map(|(_, leader)| (leader, Some(bundle))));
    }
}
