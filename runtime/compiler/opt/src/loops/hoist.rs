//! Moves what does not change in a loop to its preheader.
//!
//! Loops with barriers are left alone, since a value that lives across a barrier goes through memory.

use oxalis_ir::cfg::Loop;
use oxalis_ir::{Block, Function, IdVec, Value};

use super::form::Nest;
use super::has_barrier;
use crate::alias::{Aliases, Writes};
use crate::edit::homes;

pub(crate) fn run(function: &mut Function, aliases: &Aliases<'_>) {
    let Some(nest) = Nest::of(function) else { return };
    let mut homes = homes(function);
    for (id, data) in nest.loops.loops.iter() {
        if !has_barrier(function, &data.blocks) {
            hoist(function, &nest, id, aliases, &mut homes);
        }
    }
}

fn hoist(
    function: &mut Function,
    nest: &Nest,
    id: Loop,
    aliases: &Aliases<'_>,
    homes: &mut IdVec<Value, Option<Block>>,
) {
    let (data, preheader) = (&nest.loops[id], nest.preheader(id));
    let writes = Writes::of(function, aliases, &data.blocks);
    // Blocks up to the first exit that dominate the latch run whenever the loop is entered.
    let mut may_have_left = false;
    for &block in &data.blocks {
        let always_runs = !may_have_left && nest.dominators.dominates(block, nest.latch(id));
        may_have_left |= nest.exit_edge(function, id, block).is_some();
        if nest.loops.innermost(block) != Some(id) || (function[block].cold && !function[data.header].cold) {
            continue;
        }
        for inst in std::mem::take(&mut function[block].insts) {
            let outside = |&arg: &Value| homes[arg].is_none_or(|home| !nest.loops.contains(id, home));
            let op = &function[inst].op;
            let movable = !op.has_effects()
                && function[inst].args.iter().all(outside)
                && aliases.read_by(function, inst).is_none_or(|read| {
                    !writes.may_change(&read) && (always_runs || aliases.is_in_bounds(function, &read))
                });
            let to = if movable { preheader } else { block };
            function[to].insts.push(inst);
            homes[inst] = Some(to);
        }
    }
}
