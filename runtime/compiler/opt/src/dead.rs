//! Removes unreachable blocks, and instructions and block parameters that no effect depends on.

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Block, Function, IdVec, Terminator, Value};

use crate::edit::clear_block;

/// Removes dead code. Control flow and the function's own parameters stay as they are.
pub fn remove_dead_code(function: &mut Function) {
    let cfg = Cfg::of(function);
    let live = mark(function, &cfg);
    for block in function.blocks.ids() {
        if cfg.is_reachable(block) {
            function[block].insts.retain(|&inst| live[inst]);
        } else {
            clear_block(function, block);
        }
    }
    retain_params(function, &cfg, |param| live[param]);
}

fn mark(function: &Function, cfg: &Cfg) -> IdVec<Value, bool> {
    let mut positions: IdVec<Value, Option<(Block, u32)>> = IdVec::filled(None, function.values.len());
    let mut work = Vec::new();
    for &block in &cfg.order {
        let data = &function[block];
        for (index, &param) in data.params.iter().enumerate() {
            positions[param] = Some((block, index as u32));
        }
        work.extend(data.insts.iter().filter(|&&inst| function[inst].op.has_effects()));
        if let Terminator::Branch(value, _) | Terminator::Return(Some(value)) = data.terminator {
            work.push(value);
        }
    }
    let mut live = IdVec::filled(false, function.values.len());
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        match positions[value] {
            Some((block, index)) => work.extend(incoming(function, cfg, block, index as usize)),
            None => work.extend(function[value].args.iter().filter(|&&arg| !live[arg])),
        }
    }
    live
}

/// The arguments that reach one of a block's parameters.
pub(crate) fn incoming<'f>(
    function: &'f Function,
    cfg: &'f Cfg,
    block: Block,
    index: usize,
) -> impl Iterator<Item = Value> + 'f {
    let edges = cfg.predecessors[block].iter().flat_map(|&from| function[from].terminator.edges());
    edges.filter(move |edge| edge.to == block).map(move |edge| edge.args[index])
}

/// Drops block parameters together with their arguments.
pub(crate) fn retain_params(function: &mut Function, cfg: &Cfg, keep: impl Fn(Value) -> bool) {
    for &block in &cfg.order[1..] {
        if function[block].params.iter().all(|&param| keep(param)) {
            continue;
        }
        let mut params = std::mem::take(&mut function[block].params);
        for &from in &cfg.predecessors[block] {
            for edge in function[from].terminator.edges_mut() {
                if edge.to == block && edge.args.len() == params.len() {
                    let mut params = params.iter();
                    edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
                }
            }
        }
        params.retain(|param| keep(*param));
        function[block].params = params;
    }
}
