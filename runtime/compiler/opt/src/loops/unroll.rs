//! Unrolls loops with a known trip count completely.
//!
//! The limit is small unless the source asks for it, or the counter indexes a private array, which may then live in
//! registers. Only the latter justifies copying a barrier.

use oxalis_ir::cfg::Loop;
use oxalis_ir::{Block, Function, IdVec, Op, Terminator, Unroll, Value};
use rustc_hash::FxHashSet;

use super::form::Nest;
use super::has_barrier;
use super::trips::{self, Trips};
use crate::alias::root;
use crate::edit::{clone_blocks, homes, redirect};
use crate::promote::MAX_AGGREGATE;
use crate::ssa::repair_ssa;

/// Limits on the unrolled size, in instructions before folding.
const ORDINARY: usize = 320;
const REQUESTED: usize = 1600;
const FREES_ARRAY: usize = 8000;
const MAX_TRIPS: usize = 256;

/// How many instructions one function may gain.
pub(crate) const BUDGET: usize = 40_000;

/// Unrolls at most one loop of each nest, the innermost first. Tells whether there was any.
pub(crate) fn run(function: &mut Function, budget: &mut usize) -> bool {
    let Some(nest) = Nest::of(function) else { return false };
    let homes = homes(function);
    let mut chosen = Vec::new();
    let mut holds_chosen = IdVec::filled(false, nest.loops.loops.len());
    for (id, data) in nest.loops.loops.iter() {
        if !holds_chosen[id] {
            let size = data.blocks.iter().map(|&block| function[block].insts.len() + 1).sum::<usize>();
            let limit = (size_limit(function, &nest, id).min(*budget) / size).min(MAX_TRIPS) + 1;
            let Some(trips) = trips::count(function, &nest, &homes, id, limit) else { continue };
            *budget -= (trips.count - 1) * size;
            chosen.push((id, trips));
        }
        if let Some(parent) = data.parent {
            holds_chosen[parent] = true;
        }
    }
    if chosen.is_empty() {
        return false;
    }
    let escapes = nest.escapes(function);
    let mut versions = Vec::new();
    for (id, trips) in chosen {
        let leaving = leaving(function, &nest, &escapes, id);
        unroll(function, &nest, id, &trips, &leaving, &mut versions);
    }
    repair_ssa(function, &versions);
    true
}

/// The values of a loop that are used outside it, with their blocks.
fn leaving(
    function: &Function,
    nest: &Nest,
    escapes: &IdVec<Value, Option<Loop>>,
    id: Loop,
) -> Vec<(Block, Value)> {
    let defined = nest.loops[id].blocks.iter().flat_map(|&home| {
        function[home].params.iter().chain(&function[home].insts).map(move |&value| (home, value))
    });
    defined.filter(|&(_, value)| escapes[value] >= Some(id)).collect()
}

fn size_limit(function: &Function, nest: &Nest, id: Loop) -> usize {
    let data = &nest.loops[id];

    match function[data.header].unroll {
        Unroll::By(1) => 0,
        _ if function[data.header].cold => 0,
        _ if indexes_private_array(function, nest, id) => FREES_ARRAY,
        _ if !nest.is_innermost(id) || has_barrier(function, &data.blocks) => 0,
        Unroll::Full | Unroll::By(_) => REQUESTED,
        Unroll::Auto => ORDINARY,
    }
}

/// Whether an offset into a small slot depends on the loop's counters, and on nothing else but those of other loops.
fn indexes_private_array(function: &Function, nest: &Nest, id: Loop) -> bool {
    let data = &nest.loops[id];
    let mut counted: FxHashSet<Value> = function[data.header].params.iter().copied().collect();
    let in_small_slot = |pointer| matches!(function[root(function, pointer)].op, Op::Slot(slot) if function.slots[slot].size <= MAX_AGGREGATE);
    let [first, _] = nest.header_args(function, id);
    if first.iter().any(|&start| in_small_slot(start)) {
        return true;
    }
    for &block in &data.blocks {
        for &inst in &function[block].insts {
            let args = &function[inst].args;
            let known = |arg: &Value| counted.contains(arg) || !function[*arg].op.is_load();
            if function[inst].op.is_pure()
                && args.iter().any(|arg| counted.contains(arg))
                && args.iter().all(known)
            {
                if function[inst].op == Op::PtrAdd && in_small_slot(args[0]) {
                    return true;
                }
                counted.insert(inst);
            }
        }
    }
    false
}

/// Puts a copy before the loop for each trip but the last, which the original runs.
fn unroll(
    function: &mut Function,
    nest: &Nest,
    id: Loop,
    trips: &Trips,
    leaving: &[(Block, Value)],
    versions: &mut Vec<(Block, Value, Value)>,
) {
    let data = &nest.loops[id];
    let decide = |function: &mut Function, block: Block, edge: usize| {
        function[block].terminator = Terminator::Jump(function[block].terminator.edges()[edge].clone());
    };
    function[data.header].unroll = Unroll::Auto;
    let (mut previous, mut target) = (nest.preheader(id), data.header);
    for _ in 1..trips.count {
        let copies = clone_blocks(function, &data.blocks);
        redirect(function, previous, target, copies.block(data.header));
        decide(function, copies.block(trips.exiting), 1 - trips.exit_edge);
        versions
            .extend(leaving.iter().map(|&(home, value)| (copies.block(home), value, copies.value(value))));
        (previous, target) = (copies.block(nest.latch(id)), copies.block(data.header));
    }
    redirect(function, previous, target, data.header);
    decide(function, trips.exiting, trips.exit_edge);
}
