//! What a loop asks of the registers: how many its own values take, and how much it uses each value from outside.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::lives::Lives;
use super::registers::{Set, class};
use super::walk::clobbers;
use crate::machine::table::REG;
use crate::machine::{Function, Reg};

/// With more values than this live between its blocks, a loop is taken to need every register.
const MAX_CROSSING: usize = 96;
/// The log of how much more often each level of loops runs, and how many levels are told apart.
const TRIP_BITS: u32 = 3;
const LEVELS: u32 = 6;

/// One block's part in the demand of the loops around it.
#[derive(Default)]
pub struct BlockDemand {
    /// The most registers of each class that it takes beyond those taken before its start.
    growth: [i32; 2],
    clobbers: Set,
    /// Each use of another block's value, with what a register saves there.
    imports: Vec<(Reg, u32)>,
    /// Its values that other blocks use.
    exports: Vec<Reg>,
}

pub fn of_blocks(function: &Function, lives: &Lives) -> Vec<BlockDemand> {
    let mut seen_in = vec![u32::MAX; function.reg_count()];
    let summarise = |(block, number): (&crate::machine::Block, u32)| {
        let mut demand = BlockDemand::default();
        if lives.blocks[number as usize].depth == 0 {
            return demand;
        }
        // Counted backwards, from the block's end.
        let (mut live, mut most) = ([0; 2], [0; 2]);
        let mut define = |value: Reg, live: &mut [i32; 2]| {
            live[class(value)] -= i32::from(lives[value].first_use != 0);
            demand.exports.extend((lives[value].last_block > number).then_some(value));
        };
        for inst in block.insts.iter().rev() {
            function.definitions(inst, |value| define(value, &mut live));
            function.uses(block, inst, |value| {
                let is_last = std::mem::replace(&mut seen_in[value.vreg()], number) != number;
                live[class(value)] += i32::from(is_last && !lives.is_live_out(value, number));
                if lives[value].block != number {
                    let may_be_memory = inst.b.reg() == Some(value) && !inst.has(REG);
                    demand.imports.push((value, if may_be_memory { 1 } else { 2 }));
                }
            });
            most = [0, 1].map(|class| most[class].max(live[class]));
            demand.clobbers |= clobbers(function, inst);
        }
        block.params.iter().for_each(|&param| define(param, &mut live));
        BlockDemand { growth: [0, 1].map(|class| most[class] - live[class]), ..demand }
    };
    function.blocks.iter().zip(0..).map(summarise).collect()
}

pub struct LoopDemand {
    /// The most values of each class that are defined in the loop and live at once.
    pub own: [i32; 2],
    /// The registers that some instruction needs for itself.
    pub clobbers: Set,
    /// The values from outside that it uses, those that gain most from a register first.
    pub invariants: Vec<Reg>,
    pub is_innermost: bool,
}

impl LoopDemand {
    /// Cold blocks do not count, unless the whole loop is cold.
    pub fn of(function: &Function, lives: &Lives, blocks: &[BlockDemand], header: u32, last: u32) -> Self {
        let mut demand = Self { own: [0; 2], clobbers: 0, invariants: Vec::new(), is_innermost: true };
        let (mut crossing, mut weights) = (Vec::<Reg>::new(), FxHashMap::<Reg, u64>::default());
        let is_cold = |block: u32| function.blocks[block as usize].cold;
        for number in (header..=last).filter(|&block| !is_cold(block) || is_cold(header)) {
            let block = &blocks[number as usize];
            let depth = lives.blocks[number as usize].depth - lives.blocks[header as usize].depth;
            for &(value, gain) in block.imports.iter().filter(|import| lives[import.0].block < header) {
                *weights.entry(value).or_default() += u64::from(gain) << (TRIP_BITS * depth.min(LEVELS));
            }
            crossing.retain(|&value| lives[value].last_block >= number);
            let mut taken = block.growth;
            crossing
                .iter()
                .for_each(|&value| taken[class(value)] += i32::from(lives.is_live_in(value, number)));
            crossing.extend(block.exports.iter().take(MAX_CROSSING - crossing.len()));
            demand.own = [0, 1].map(|class| demand.own[class].max(taken[class]));
            demand.clobbers |= block.clobbers;
            demand.is_innermost &= depth == 0;
        }
        let mut ranked: Vec<_> =
            weights.into_iter().filter(|&(value, _)| lives.is_live_in(value, header)).collect();
        ranked.sort_unstable_by_key(|&(value, weight)| (Reverse(weight), value.vreg()));
        Self { invariants: ranked.into_iter().map(|(value, _)| value).collect(), ..demand }
    }
}
