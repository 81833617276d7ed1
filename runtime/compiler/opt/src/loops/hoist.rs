//! Moves what does not change in a loop to its preheader.
//!
//! A hoisted value is live all through the loop, which costs registers and the allocator's time, so their number is
//! capped. Loops with barriers are left alone, since a value that lives across a barrier goes through memory.

use oxalis_ir::cfg::Loop;
use oxalis_ir::{Block, Function, IdVec, Value};
use rustc_hash::FxHashMap;

use super::form::Nest;
use super::has_barrier;
use crate::alias::{Aliases, Writes};
use crate::edit::homes;

/// The most hoisted values that one loop keeps live. Blocks that some trips skip may use up half.
const MAX_LIVE: usize = 64;

pub(crate) fn run(function: &mut Function, aliases: &Aliases<'_>) {
    let Some(nest) = Nest::of(function) else { return };
    let mut uses = IdVec::filled(0, function.values.len());
    function.uses().for_each(|value| uses[value] += 1);
    let mut hoister = Hoister { nest: &nest, aliases, homes: homes(function), uses };
    for (id, data) in nest.loops.loops.iter() {
        if !has_barrier(function, &data.blocks) {
            hoister.hoist(function, id);
        }
    }
}

struct Hoister<'a> {
    nest: &'a Nest,
    aliases: &'a Aliases<'a>,
    homes: IdVec<Value, Option<Block>>,
    uses: IdVec<Value, u32>,
}

impl Hoister<'_> {
    fn hoist(&mut self, function: &mut Function, id: Loop) {
        let Self { nest, aliases, .. } = *self;
        let (data, preheader) = (&nest.loops[id], nest.preheader(id));
        let writes = Writes::of(function, aliases, &data.blocks);
        // The hoisted values that are still needed, with how many of their uses have stayed behind.
        let mut live: FxHashMap<Value, u32> = FxHashMap::default();
        let mut may_have_left = false;
        for &block in &data.blocks {
            let every_trip = nest.dominators.dominates(block, nest.latch(id));
            let always_runs = every_trip && !may_have_left;
            may_have_left |= nest.exit_edge(function, id, block).is_some();
            if nest.loops.innermost(block) != Some(id)
                || (function[block].cold && !function[data.header].cold)
            {
                continue;
            }
            let limit = if every_trip { MAX_LIVE } else { MAX_LIVE / 2 };
            for inst in std::mem::take(&mut function[block].insts) {
                let args = &function[inst].args;
                let outside =
                    |&arg: &Value| self.homes[arg].is_none_or(|home| !nest.loops.contains(id, home));
                let movable = !function[inst].op.has_effects()
                    && args.iter().all(outside)
                    && (live.len() < limit || args.iter().any(|arg| live.get(arg) == Some(&1)))
                    && aliases.read_by(function, inst).is_none_or(|read| {
                        !writes.may_change(&read) && (always_runs || aliases.may_speculate(function, &read))
                    });
                if movable {
                    args.iter().for_each(|&arg| release(&mut live, arg));
                    live.insert(inst, self.uses[inst]);
                    self.homes[inst] = Some(preheader);
                }
                function[if movable { preheader } else { block }].insts.push(inst);
            }
        }
    }
}

fn release(live: &mut FxHashMap<Value, u32>, value: Value) {
    if let Some(uses @ 2..) = live.remove(&value) {
        live.insert(value, uses - 1);
    }
}
