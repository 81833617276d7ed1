//! Blocks: the boxes of bytes that every transfer, fill and mapping is reduced to.

use super::Address;
use crate::{Result, ensure};

/// Where a box of bytes lies in linear memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    /// Its corner, in bytes, rows and slices.
    pub origin: [usize; 3],
    /// Bytes from one row to the next; zero for the box's width.
    pub row_pitch: usize,
    /// Bytes from one slice to the next; zero for its height in rows.
    pub slice_pitch: usize,
}

/// A box of bytes whose rows do not overlap and come in order of address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) start: Address,
    /// Bytes in a row, rows in a slice, and slices.
    pub(crate) size: [usize; 3],
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

impl Block {
    /// A box with no gaps.
    pub(crate) fn packed(start: Address, size: [usize; 3]) -> Self {
        Self { start, size, row_pitch: size[0], slice_pitch: size[0] * size[1] }
    }

    pub(crate) fn line(start: Address, bytes: usize) -> Self {
        Self::packed(start, [bytes, 1, 1])
    }

    /// Checks a rectangular region of `what`, which has `limit` bytes at `base`.
    pub(crate) fn rect(
        what: &str,
        base: Address,
        limit: usize,
        rect: Rect,
        size: [usize; 3],
    ) -> Result<Self> {
        ensure!(!size.contains(&0), InvalidValue, "region {size:?} has an empty side");
        let row_pitch = if rect.row_pitch == 0 { size[0] } else { rect.row_pitch };
        ensure!(row_pitch >= size[0], InvalidValue, "the row pitch of {what} is less than region[0]");
        let rows = row_pitch.saturating_mul(size[1]);
        let slice_pitch = if rect.slice_pitch == 0 { rows } else { rect.slice_pitch };
        ensure!(
            slice_pitch >= rows && slice_pitch % row_pitch == 0,
            InvalidValue,
            "the slice pitch of {what} is less than region[1] rows, or not a multiple of the row pitch"
        );
        let offset_of = |[x, y, z]: [usize; 3]| {
            x.saturating_add(y.saturating_mul(row_pitch)).saturating_add(z.saturating_mul(slice_pitch))
        };
        let offset = offset_of(rect.origin);
        let end = offset.saturating_add(offset_of([size[0], size[1] - 1, size[2] - 1]));
        ensure!(end <= limit, InvalidValue, "the region ends at byte {end}, outside {what}");
        Ok(Self { start: base.offset(offset), size, row_pitch, slice_pitch })
    }

    pub(crate) fn rows(&self) -> usize {
        self.size[1] * self.size[2]
    }

    pub(crate) fn bytes(&self) -> usize {
        self.size[0] * self.rows()
    }

    /// The start of a row, counting through all slices.
    pub(crate) fn row(&self, index: usize) -> Address {
        self.start.offset(index % self.size[1] * self.row_pitch + index / self.size[1] * self.slice_pitch)
    }

    pub(crate) fn is_packed(&self) -> bool {
        self.span() == self.bytes()
    }

    /// The distance from the first byte to just past the last.
    pub(crate) fn span(&self) -> usize {
        (self.size[2] - 1) * self.slice_pitch + (self.size[1] - 1) * self.row_pitch + self.size[0]
    }

    /// Whether the two have a byte in common.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let before = |a: Address, length, b: Address| a.0.addr() + length <= b.0.addr();
        if before(self.start, self.span(), other.start) || before(other.start, other.span(), self.start) {
            return false;
        }
        let (mut own, mut others) = (0, 0);
        while own < self.rows() && others < other.rows() {
            let (a, b) = (self.row(own), other.row(others));
            if before(a, self.size[0], b) {
                own += 1;
            } else if before(b, other.size[0], a) {
                others += 1;
            } else {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn blocks() -> impl Strategy<Value = Block> {
        (0..60usize, [1..5usize, 1..4usize, 1..3usize], 0..6usize, 0..3usize).prop_map(
            |(at, size, gap, rows)| {
                let row_pitch = size[0] + gap;
                let start = Address(std::ptr::without_provenance_mut(at));
                Block { start, size, row_pitch, slice_pitch: row_pitch * (size[1] + rows) }
            },
        )
    }

    fn addresses(block: Block) -> Vec<usize> {
        (0..block.rows())
            .flat_map(|row| (0..block.size[0]).map(move |x| block.row(row).0.addr() + x))
            .collect()
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn overlap_means_a_common_byte(a in blocks(), b in blocks()) {
            let common = addresses(a).iter().any(|address| addresses(b).contains(address));
            prop_assert_eq!(a.overlaps(&b), common);
        }
    }
}
