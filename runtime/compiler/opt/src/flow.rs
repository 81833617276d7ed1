//! Simplifies control flow: edges skip empty blocks, and a block joins its only predecessor.
//!
//! No instruction is copied, so barriers keep their identity. No edge skips a loop header, so loops stay distinct
//! and reducible.

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Block, Edge, Function, IdVec, Terminator, Value};

use crate::edit::{Replacements, clear_block, is_header, uses_in};

/// Merging makes new passages, as in nested `&&`, so a few rounds pay.
const MAX_ROUNDS: usize = 3;

pub(crate) fn run(function: &mut Function) {
    (0..MAX_ROUNDS).find(|_| !round(function));
}

fn round(function: &mut Function) -> bool {
    if function[Function::ENTRY].terminator.edges().is_empty() {
        return false;
    }
    let mut cfg = Cfg::of(function);
    let threaded = thread(function, &cfg);
    if threaded {
        cfg = Cfg::of(function);
        for block in function.blocks.ids().filter(|&block| !cfg.is_reachable(block)) {
            clear_block(function, block);
        }
    }
    merge(function, &cfg) | threaded
}

/// The blocks that do nothing but pass control and their parameters on.
fn passages(function: &Function, cfg: &Cfg) -> IdVec<Block, bool> {
    let mut passages = IdVec::filled(false, function.blocks.len());
    let mut owners: IdVec<Value, Option<Block>> = IdVec::filled(None, function.values.len());
    let mut any_params = false;
    for &block in &cfg.order[1..] {
        let data = &function[block];
        if data.insts.is_empty() && !data.cold && !is_header(cfg, block) {
            passages[block] = true;
            any_params |= !data.params.is_empty();
            data.params.iter().for_each(|&param| owners[param] = Some(block));
        }
    }
    if any_params {
        for &block in &cfg.order {
            for owner in uses_in(function, block).filter_map(|value| owners[value]) {
                passages[owner] &= owner == block;
            }
        }
    }
    passages
}

fn thread(function: &mut Function, cfg: &Cfg) -> bool {
    let passages = passages(function, cfg);
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        for index in 0..function[block].terminator.edges().len() {
            while let edge = &function[block].terminator.edges()[index]
                && passages[edge.to]
                && let Some(onward) = onward(function, edge)
            {
                function[block].terminator.edges_mut()[index] = onward;
                changed = true;
            }
        }
        if let Terminator::Branch(_, [first, second]) = &function[block].terminator
            && first == second
        {
            function[block].terminator = Terminator::Jump(first.clone());
            changed = true;
        }
    }
    changed
}

/// The edge by which control leaves a passage that it enters by `edge`, if that is known.
fn onward(function: &Function, edge: &Edge) -> Option<Edge> {
    let passage = &function[edge.to];
    let passed =
        |value| passage.params.iter().position(|&param| param == value).map_or(value, |at| edge.args[at]);
    let next = match &passage.terminator {
        Terminator::Jump(next) => next,
        Terminator::Branch(condition, edges) => {
            &edges[usize::from(function.as_constant(passed(*condition))? == 0)]
        }
        Terminator::Return(_) => return None,
    };
    Some(Edge { to: next.to, args: next.args.iter().map(|&arg| passed(arg)).collect() })
}

fn merge(function: &mut Function, cfg: &Cfg) -> bool {
    let mut replacements = Replacements::default();
    let mut changed = false;
    for &block in &cfg.order {
        while let Terminator::Jump(edge) = &function[block].terminator
            && cfg.predecessors[edge.to].len() == 1
        {
            absorb_successor(function, block, &mut replacements);
            changed = true;
        }
    }
    replacements.apply(function);
    changed
}

/// Appends to a block the one that it jumps to, which has no other predecessor.
pub(crate) fn absorb_successor(function: &mut Function, block: Block, replacements: &mut Replacements) {
    let Terminator::Jump(edge) = function[block].terminator.clone() else { return };
    let next = &mut function[edge.to];
    for (param, arg) in next.params.drain(..).zip(edge.args) {
        replacements.set(param, arg);
    }
    let (insts, cold) = (std::mem::take(&mut next.insts), next.cold);
    function[block].terminator = std::mem::replace(&mut next.terminator, Terminator::Return(None));
    function[block].insts.extend(insts);
    function[block].cold |= cold && block != Function::ENTRY;
}
