//! Sets of addresses.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::memory::Block;

/// Ranges that are sorted and neither overlap nor touch.
#[derive(Default)]
pub(super) struct Ranges(Vec<Range<usize>>);

impl FromIterator<Range<usize>> for Ranges {
    /// The ranges must be sorted by their starts.
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut merged: Vec<Range<usize>> = Vec::new();
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            match merged.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => merged.push(range),
            }
        }
        Self(merged)
    }
}

impl Ranges {
    pub(super) fn of(block: &Block) -> Self {
        (0..block.rows())
            .map(|row| block.row(row).0.addr())
            .map(|start| start..start + block.size[0])
            .collect()
    }

    pub(super) fn as_slice(&self) -> &[Range<usize>] {
        &self.0
    }

    /// The first range that ends after `address`.
    fn after(&self, address: usize) -> Option<&Range<usize>> {
        self.0.get(self.0.partition_point(|range| range.end <= address))
    }

    /// The first run of addresses that both have.
    pub(super) fn first_common(&self, other: &Self) -> Option<Range<usize>> {
        let (few, many) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().find_map(|a| {
            let b = many.after(a.start).filter(|b| b.start < a.end)?;
            Some(a.start.max(b.start)..a.end.min(b.end))
        })
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|b| self.after(b.start).is_some_and(|a| a.start <= b.start && b.end <= a.end))
    }
}

/// A set that only grows, by any number of small steps. It maps starts to ends.
#[derive(Default)]
pub(super) struct GrowingSet(BTreeMap<usize, usize>);

impl GrowingSet {
    pub(super) fn insert(&mut self, Range { mut start, mut end }: Range<usize>) {
        while let Some((&from, &to)) = self.0.range(..=end).next_back().filter(|(_, to)| **to >= start) {
            if from <= start && end <= to {
                return;
            }
            self.0.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        self.0.insert(start, end);
    }

    /// The part of the set that lies in `window`, counted from the window's start.
    pub(super) fn within(&self, window: Range<usize>) -> Vec<Range<usize>> {
        let inside = self.0.range(..window.end).rev().take_while(|(_, end)| **end > window.start);
        let relative = |address: usize| address.clamp(window.start, window.end) - window.start;
        let mut ranges: Vec<_> = inside.map(|(&start, &end)| relative(start)..relative(end)).collect();
        ranges.reverse();
        ranges
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// A set of the addresses 0 to 63, built in any order, and its bits.
    fn build(pieces: &[(usize, usize)]) -> (Ranges, u64) {
        let mut set = GrowingSet::default();
        pieces.iter().for_each(|&(start, length)| set.insert(start..start + length));
        let bits = pieces.iter().fold(0, |bits, (start, length)| bits | ((1u64 << length) - 1) << start);
        (Ranges(set.within(0..64)), bits)
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn sets_agree_with_bits(pieces in [(); 2].map(|()| prop::collection::vec((0..48usize, 1..16usize), 0..6))) {
            let [(a, a_bits), (b, b_bits)] = pieces.map(|pieces| build(&pieces));
            prop_assert_eq!(a.covers(&b), b_bits & !a_bits == 0);
            let common = a_bits & b_bits;
            let start = common.trailing_zeros() as usize;
            let expected = (common != 0).then(|| start..start + (common >> start).trailing_ones() as usize);
            prop_assert_eq!(a.first_common(&b), expected);
        }
    }
}
