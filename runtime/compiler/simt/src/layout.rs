//! Which work-items run together. A *chunk* is a small rectangle of a work-group, one work-item per lane.

use crate::Variant;

/// The size of a chunk. Lanes go along dimension 0 first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The work-items along dimensions 0 and 1, both powers of two.
    pub size: [u8; 2],
    /// The kernel's own vectors stay whole, one work-item's after another's, instead of becoming one value per
    /// component.
    pub packed: bool,
    /// Chunks follow one another along dimension 1 before dimension 0.
    pub downwards: bool,
}

impl Layout {
    /// One work-item at a time.
    pub const SCALAR: Self = Self::split(1, 1);

    /// A layout with one value per component.
    pub const fn split(x: u8, y: u8) -> Self {
        Self { size: [x, y], packed: false, downwards: false }
    }

    /// A row whose vectors stay whole, or a column if rows have one work-item.
    pub fn packed(count: u8, variant: Variant) -> Self {
        let [x, y] = if variant.is_column() { [1, count] } else { [count, 1] };
        Self { packed: true, ..Self::split(x, y) }
    }

    /// The work-items in a chunk.
    pub fn lanes(self) -> u8 {
        self.size[0] * self.size[1]
    }

    /// How far each lane is from the first, for a value with these strides.
    pub fn offsets(self, strides: [i64; 2]) -> impl Iterator<Item = i64> {
        let row = i64::from(self.size[0]);
        (0..self.lanes().into()).map(move |lane: i64| {
            strides[0].wrapping_mul(lane % row).wrapping_add(strides[1].wrapping_mul(lane / row))
        })
    }
}
