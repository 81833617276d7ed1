//! What code may assume about a launch, and the local size to use when the program gives none.

use oxalis_ir::abi::{Header, MAX_WORK_GROUP_SIZE};
use serde::{Deserialize, Serialize};

/// Offsets within a memory object up to this size fit an `i32`, with room for small displacements.
pub(crate) const SMALL_OBJECT: u64 = (1 << 31) - (1 << 26);

/// The facts about a launch that its code is compiled for. The default assumes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    /// The local size, or 0 where it is unknown.
    pub(crate) local: [u16; 3],
    /// In the first two dimensions, how many low bits of the local size are known to be clear.
    pub(crate) local_align: [u8; 2],
    /// Likewise for the first global id of each work-group.
    pub(crate) origin_align: [u8; 2],
    /// About how long a tile is in dimension 0 if that is very short, or else 0.
    pub(crate) narrow: u8,
    /// Neighbouring work-groups may run as one.
    pub(crate) merge_groups: bool,
    /// The work-groups have the enqueued size, so the box starts with the launch's first.
    pub(crate) full_groups: bool,
    /// A work-group is run as one row; see `sub_groups`.
    pub(crate) flat: bool,
    /// Every global id fits 31 bits.
    pub(crate) small_ids: bool,
    /// No memory object is larger than [`SMALL_OBJECT`].
    pub(crate) small_objects: bool,
}

impl Variant {
    /// The variant for a launch. `groups_matter` unless the kernel has no barrier, local memory, local id or
    /// group query. `largest_object` bounds the size of the buffers, images and program data that it can
    /// reach. Without `specialise`, a kernel has at most two variants, and those serve short work-groups too.
    pub fn for_launch(header: &Header, groups_matter: bool, largest_object: u64, specialise: bool) -> Self {
        let small_ids =
            (0..3).all(|d| header.global_offset[d].saturating_add(header.global_size[d]) < (1 << 31) - 64);
        let small = small_ids && largest_object <= SMALL_OBJECT;
        let generic =
            Self { merge_groups: !groups_matter, small_ids: small, small_objects: small, ..Self::default() };
        if !specialise || header.local_size != header.enqueued_local_size {
            return generic;
        }
        let local = header.local_size;
        let align = |d: usize, size: u64| size.trailing_zeros().min([5, 2][d]) as u8;
        Self {
            local: [0, 1, 2]
                .map(|d| if groups_matter || d > 0 && local[d] == 1 { local[d] as u16 } else { 0 }),
            local_align: [0, 1].map(|d| align(d, local[d])),
            origin_align: [0, 1].map(|d| align(d, local[d] | header.global_offset[d])),
            narrow: narrow_row(header),
            full_groups: true,
            small_ids,
            ..generic
        }
    }

    /// What the optimiser may assume.
    pub fn launch(&self) -> oxalis_opt::Launch {
        oxalis_opt::Launch { local_size: self.local, small_ids: self.small_ids }
    }

    /// The most work-items that a tile has along dimension 0, if that is known.
    pub(crate) fn row(&self) -> Option<u16> {
        [self.local[0], self.narrow.into()].into_iter().find(|&size| size != 0)
    }

    /// Whether work-groups are known to be one work-item wide and several high.
    pub(crate) fn is_column(&self) -> bool {
        self.local[0] == 1 && self.local[1] > 1
    }

    /// Whether chunks of `step` work-items along one of the first two dimensions fill a work-group exactly.
    pub(crate) fn divides(&self, dimension: usize, step: u8) -> bool {
        step.trailing_zeros() <= self.local_align[dimension].into()
    }
}

/// Threads claim about this share of a launch's work-groups at a time.
const CLAIMS: u64 = 16;

/// See [`Variant::narrow`].
fn narrow_row(header: &Header) -> u8 {
    let groups = header.box_groups.iter().fold(1u64, |product, &count| product.saturating_mul(count));
    let claimed = header.local_size[0].saturating_mul((groups / CLAIMS).max(1));
    let row = if claimed < 8 { claimed.min(header.global_size[0]) } else { header.global_size[0] };
    if row < 32 { row.next_power_of_two() as u8 } else { 0 }
}

/// A local size that divides `global`, fills the lanes, and leaves every thread several work-groups.
pub fn default_local_size(global: [u64; 3], threads: usize, groups_matter: bool) -> [u64; 3] {
    let items = global.iter().fold(1u64, |product, &size| product.saturating_mul(size));
    let most = if groups_matter { 256 } else { MAX_WORK_GROUP_SIZE as u64 };
    let share = items / threads.max(1) as u64;
    let budget = (share / 16).clamp(share.clamp(1, 32), most);
    // A few rows let lanes share loads along the second dimension too.
    let rows = if budget >= 128 { 1 << global[1].trailing_zeros().min(2) } else { 1 };
    let x = best_divisor(global[0], budget / rows);
    let y = if x >= 32 { rows } else { best_divisor(global[1], (budget / x).min(256)) };
    [x, y, 1]
}

/// A divisor of `size` up to `limit`: the largest of those that fill the most lanes.
fn best_divisor(size: u64, limit: u64) -> u64 {
    if size <= limit {
        return size.max(1);
    }
    let step = 1 << size.trailing_zeros().min(5).min(limit.ilog2());
    // The search is short because it is paid at every launch.
    let multiples = (1..=(limit / step).min(128)).rev();
    multiples.map(|multiple| multiple * step).find(|&divisor| size.is_multiple_of(divisor)).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_sizes_divide_and_fit() {
        let sizes = [1, 2, 7, 31, 64, 500, 1000, 1024, 4099, 65_537, 1 << 23, 3 << 33];
        for (x, y, matter) in sizes.iter().flat_map(|&x| sizes.map(|y| (x, y, (x + y) % 3 == 0))) {
            let local = default_local_size([x, y, 3], 2, matter);
            assert!(x % local[0] == 0 && y % local[1] == 0 && 3 % local[2] == 0, "{x} {y}: {local:?}");
            assert!(local.iter().product::<u64>() <= MAX_WORK_GROUP_SIZE as u64);
        }
        assert_eq!(default_local_size([1 << 23, 1, 1], 2, false), [4096, 1, 1]);
        assert_eq!(default_local_size([500, 500, 1], 2, false), [500, 4, 1]);
    }
}
