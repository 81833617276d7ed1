//! Gives a loop registers of its own, by copying values on the way in and on the way out. The allocator then decides
//! about them apart from what happens to the same values elsewhere.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::machine::{Block, Function, Inst, NO_REG, Reg};

/// The copies that one place needs.
#[derive(Default)]
struct Copies {
    insts: Vec<Inst>,
    made: FxHashMap<Reg, Reg>,
}

impl Copies {
    fn fresh(&mut self, function: &mut Function, reg: Reg) -> Reg {
        let copy = function.new_reg(reg.class());
        self.insts.push(Inst::copy(copy.into(), reg.into()));
        copy
    }

    /// Makes the blocks use a copy of each register that passes a test.
    fn rename(&mut self, function: &mut Function, blocks: &mut [Block], test: impl Fn(Reg) -> bool) {
        let mut rename = |reg: &mut Reg| {
            if test(*reg) {
                let copy = self.made.get(reg).copied().unwrap_or_else(|| self.fresh(function, *reg));
                self.made.insert(std::mem::replace(reg, copy), copy);
            }
        };
        for block in blocks {
            block.insts.iter_mut().for_each(|inst| inst.uses_mut(&mut rename));
            block.args.iter_mut().for_each(&mut rename);
        }
    }
}

/// Returns false, and changes nothing, for a loop that has several ways in or makes calls.
pub fn run(function: &mut Function, inside: &RangeInclusive<usize>) -> bool {
    let edges = function
        .blocks
        .iter()
        .enumerate()
        .flat_map(|(from, block)| block.successors.iter().map(move |&to| (from, to)));
    let (entries, exits): (Vec<_>, Vec<_>) = edges
        .filter(|(from, to)| inside.contains(from) != inside.contains(to))
        .partition(|(_, to)| inside.contains(to));
    let [(entry, header)] = entries[..] else { return false };
    if header != *inside.start()
        || function.blocks[inside.clone()]
            .iter()
            .any(|block| !block.cold && block.insts.iter().any(Inst::has_transfer))
    {
        return false;
    }
    let mut blocks = std::mem::take(&mut function.blocks);
    let mut is_inner = vec![false; function.reg_count()];
    for block in &blocks[inside.clone()] {
        let transfers = block
            .insts
            .iter()
            .filter(|inst| inst.has_transfer())
            .map(|inst| &function.transfers[inst.imm as usize]);
        let results = transfers.flat_map(|transfer| &transfer.defs).map(|def| def.0);
        let defined =
            block.params.iter().copied().chain(block.insts.iter().map(|inst| inst.dst)).chain(results);
        defined.filter(|&reg| reg != NO_REG).for_each(|reg| is_inner[reg.vreg()] = true);
    }
    let is_inner = |reg: Reg| is_inner.get(reg.vreg()) == Some(&true);

    let mut copies = Copies::default();
    for block in blocks[inside.clone()].chunks_mut(1).filter(|block| !block[0].cold) {
        copies.rename(function, block, |reg| !is_inner(reg));
    }
    blocks[entry].args.iter_mut().for_each(|arg| *arg = copies.fresh(function, *arg));
    let jump = blocks[entry].insts.len() - 1;
    blocks[entry].insts.splice(jump..jump, copies.insts);

    // A block that a branch leads to has no other predecessor, and a sole exit dominates every later use.
    for &(from, exit) in &exits {
        if blocks[from].successors.len() == 2 && exit > from {
            let end = if exits.len() == 1 { blocks.len() } else { exit + 1 };
            let mut copies = Copies::default();
            copies.rename(function, &mut blocks[exit..end], is_inner);
            blocks[exit].insts.splice(0..0, copies.insts);
        }
    }
    function.blocks = blocks;
    true
}
