//! Removes instructions and block parameters that no effect depends on.
//!
//! Selection lowers every IR instruction, and looks through operands for patterns without asking who else uses them.
//! This pass drops whatever the patterns made unnecessary.

use crate::machine::table::{EFFECT, SETS, TESTS};
use crate::machine::{Function, NO_REG, Reg};

#[derive(Clone, Copy)]
enum Source {
    None,
    Inst { block: u32, at: u32 },
    Param { block: u32, at: u32 },
}

pub fn remove(function: &mut Function) {
    let live = live_registers(function);
    for index in 0..function.blocks.len() {
        let mut args = std::mem::take(&mut function.blocks[index].args);
        if let [target] = function.blocks[index].successors[..] {
            let mut params = function.blocks[target].params.iter();
            args.retain(|_| params.next().is_some_and(|param| live[param.vreg()]));
        }
        function.blocks[index].args = args;
    }
    for block in &mut function.blocks {
        block.params.retain(|param| live[param.vreg()]);
        let mut flags_wanted = false;
        block.insts.reverse();
        block.insts.retain(|inst| {
            let keep = inst.has(EFFECT)
                || inst.dst != NO_REG && live[inst.dst.vreg()]
                || inst.has(SETS) && flags_wanted;
            flags_wanted = keep && inst.has(TESTS);
            keep
        });
        block.insts.reverse();
    }
}

fn live_registers(function: &Function) -> Vec<bool> {
    let mut sources = vec![Source::None; function.reg_count()];
    let mut predecessors = vec![Vec::new(); function.blocks.len()];
    let mut wanted: Vec<Reg> = Vec::new();
    let want_operands = |block: usize, at: usize, wanted: &mut Vec<Reg>| {
        let insts = &function.blocks[block].insts;
        insts[at].uses(|reg| wanted.push(reg));
        if insts[at].has(TESTS) {
            insts[at - 1].uses(|reg| wanted.push(reg));
        }
    };
    for (index, block) in function.blocks.iter().enumerate() {
        if !block.args.is_empty() {
            predecessors[block.successors[0]].push(block);
        }
        for (at, param) in block.params.iter().enumerate() {
            sources[param.vreg()] = Source::Param { block: index as u32, at: at as u32 };
        }
        for (at, inst) in block.insts.iter().enumerate() {
            if inst.has(EFFECT) {
                want_operands(index, at, &mut wanted);
            } else if inst.dst != NO_REG {
                sources[inst.dst.vreg()] = Source::Inst { block: index as u32, at: at as u32 };
            }
        }
    }
    wanted.extend(function.transfers.iter().flat_map(|transfer| &transfer.uses).map(|used| used.0));
    let mut live = vec![false; function.reg_count()];
    while let Some(reg) = wanted.pop() {
        if std::mem::replace(&mut live[reg.vreg()], true) {
            continue;
        }
        match sources[reg.vreg()] {
            Source::None => {}
            Source::Inst { block, at } => want_operands(block as usize, at as usize, &mut wanted),
            Source::Param { block, at } => {
                wanted.extend(predecessors[block as usize].iter().map(|from| from.args[at as usize]));
            }
        }
    }
    live
}
