//! Work whose units run one at a time, in shuffled order.

use std::ops::Range;
use std::sync::Arc;

use crate::event::{Fired, Node, Token};
use crate::scheduler::{Outcome, Work};

pub(super) struct Shuffled {
    pub(super) work: Box<dyn Work>,
    pub(super) random: u64,
}

impl Work for Shuffled {
    fn prepare(&mut self, node: &Arc<Node>) -> Outcome {
        self.work.prepare(node)
    }

    fn units(&self) -> u64 {
        1
    }

    fn nanos(&self) -> Option<u64> {
        None
    }

    fn run(&self, _: Range<u64>) -> Outcome {
        shuffle(self.work.units(), self.random).try_for_each(|unit| self.work.run(unit..unit + 1))
    }

    fn conclude(self: Box<Self>, token: Token, outcome: Outcome) -> Fired {
        self.work.conclude(token, outcome)
    }
}

/// Each number below `count` once, by steps around the circle, which takes no memory.
fn shuffle(count: u64, random: u64) -> impl Iterator<Item = u64> {
    let is_coprime = |&step: &u64| {
        let (mut a, mut b) = (count, step);
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    let step = ((random >> 32) % count.max(1)..).find(is_coprime).unwrap_or(1);
    let at = move |index| (u128::from(random) + u128::from(index) * u128::from(step)) % u128::from(count);
    (0..count).map(move |index| at(index) as u64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_unit_comes_once() {
        for (count, random) in (0..50).flat_map(|count| (0..50).map(move |n| (count, n * 0x1_0000_0007))) {
            let mut units: Vec<_> = super::shuffle(count, random).collect();
            units.sort_unstable();
            assert!(units.into_iter().eq(0..count));
        }
    }
}
