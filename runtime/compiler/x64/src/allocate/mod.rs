//! Register allocation. Afterwards every register is physical, and spills are ordinary loads and stores.
//!
//! regalloc2 splits a value at most twice before it spills the value everywhere, so pressure in one loop can put
//! another loop's accumulator in memory. When an innermost loop ends up with spills, allocation is tried once more
//! with that loop isolated, and the better result is kept.

mod isolate;
mod view;

use std::ops::RangeInclusive;

use crate::machine::table::{COPIES, EFFECT};
use crate::machine::{Base, Function, Inst, Mem, Rm};

/// Larger functions are not worth a second attempt.
const RETRY_INSTRUCTIONS: usize = 4000;
/// How many times a loop is assumed to go round.
const TRIPS: u64 = 16;

/// One outcome of allocation.
struct Assignment {
    blocks: Vec<Vec<Inst>>,
    /// The part of the frame that holds spills.
    spills: std::ops::Range<usize>,
}

impl Assignment {
    /// A store counts most: with its reload, it lengthens a chain of dependencies.
    fn spill_cost(&self, block: usize) -> u64 {
        let cost = |inst: &Inst| match inst.b {
            Rm::Mem(Mem { base: Base::Frame, offset, .. }) if self.spills.contains(&(offset as usize)) => {
                if inst.has(EFFECT) {
                    8
                } else {
                    u64::from(inst.has(COPIES))
                }
            }
            _ => 0,
        };
        self.blocks[block].iter().map(cost).sum()
    }

    fn cost(&self, function: &Function, loops: &[RangeInclusive<usize>]) -> u64 {
        let hot = (0..self.blocks.len()).filter(|&block| !function.blocks[block].cold);
        hot.map(|block| {
            let depth = loops.iter().filter(|blocks| blocks.contains(&block)).take(8).count();
            (self.blocks[block].len() as u64 + self.spill_cost(block)) * TRIPS.pow(depth as u32)
        })
        .sum()
    }
}

pub fn run(function: &mut Function) {
    let mut best = view::allocate(function);
    if function.blocks.iter().map(|block| block.insts.len()).sum::<usize>() <= RETRY_INSTRUCTIONS {
        let loops = hot_loops(function);
        let is_innermost = |at: usize| loops.get(at + 1).is_none_or(|next| next.start() > loops[at].end());
        let has_spills = |at: usize| {
            loops[at].clone().any(|block| !function.blocks[block].cold && best.spill_cost(block) > 1)
        };
        let troubled: Vec<usize> =
            (0..loops.len()).filter(|&at| is_innermost(at) && has_spills(at)).collect();
        if troubled.into_iter().filter(|&at| isolate::run(function, &loops[at])).count() > 0 {
            let second = view::allocate(function);
            best = std::cmp::min_by_key(best, second, |assignment| assignment.cost(function, &loops));
        }
    }
    function.blocks.iter_mut().zip(best.blocks).for_each(|(block, insts)| block.insts = insts);
    function.frame_size = best.spills.end;
}

/// The blocks of each loop that is not cold, by first block.
fn hot_loops(function: &Function) -> Vec<RangeInclusive<usize>> {
    let around = function.loops().into_iter().enumerate();
    let headed = around.filter_map(|(block, around)| around.filter(|&(first, _)| first == block));
    headed.filter(|&(first, _)| !function.blocks[first].cold).map(|(first, last)| first..=last).collect()
}
