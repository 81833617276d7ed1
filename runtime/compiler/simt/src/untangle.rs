//! Makes control flow reducible: a cycle with several entries gets one header, which goes on to the entry meant.

use oxalis_ir::cfg::{Cfg, Dominators};
use oxalis_ir::{Block, Builder, Edge, Function, IdVec, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::emit::{Variable, switch};

/// Leaves a reducible function as it is.
pub fn untangle(function: &mut Function) {
    if tangled_entries(function).is_none() {
        return;
    }
    demote(function);
    while let Some(entries) = tangled_entries(function) {
        add_header(function, &entries);
    }
    oxalis_opt::promote_slots(function);
}

/// The entries of some cycle that has several.
fn tangled_entries(function: &Function) -> Option<Vec<Block>> {
    let cfg = Cfg::of(function);
    let dominators = Dominators::of(&cfg);
    let (from, to) = cfg.order.iter().find_map(|&to| {
        let retreats = |from: Block| cfg.position(from) > cfg.position(to) && !dominators.dominates(to, from);
        cfg.predecessors[to].iter().find(|&&from| retreats(from)).map(|&from| (from, to))
    })?;
    let mut above = std::iter::successors(Some(to), |&block| dominators.parent(block));
    let top = above.find(|&block| dominators.dominates(block, from))?;
    let reach = |neighbours: &dyn Fn(Block) -> Vec<Block>| {
        let (mut seen, mut work) = (FxHashSet::default(), vec![to]);
        while let Some(block) = work.pop() {
            if block != top && dominators.dominates(top, block) && seen.insert(block) {
                work.extend(neighbours(block));
            }
        }
        seen
    };
    let after = reach(&|block| function[block].terminator.edges().iter().map(|edge| edge.to).collect());
    let before = reach(&|block| cfg.predecessors[block].to_vec());
    let is_inside = |block: &Block| after.contains(block) && before.contains(block);
    let is_entry = |block: &Block| is_inside(block) && !cfg.predecessors[*block].iter().all(is_inside);
    Some(cfg.order.iter().copied().filter(is_entry).collect())
}

fn add_header(function: &mut Function, entries: &[Block]) {
    let (blocks, header) = (function.blocks.ids(), function.add_block());
    let choice = function.add_param(header, Type::I32);
    let numbers: FxHashMap<Block, Value> =
        (0..).zip(entries).map(|(number, &entry)| (entry, function.constant(Type::I32, number))).collect();
    for block in blocks {
        for edge in function[block].terminator.edges_mut() {
            if let Some(&number) = numbers.get(&edge.to) {
                *edge = Edge::new(header, &[number]);
            }
        }
    }
    let choices: Vec<_> = entries.iter().copied().enumerate().collect();
    switch(&mut Builder::new(function, header), choice, &choices);
}

/// Passes all that goes from block to block through variables, so that edges can be changed freely.
pub fn demote(function: &mut Function) {
    let order = Cfg::of(function).order;
    let mut out = Builder::new(function, Function::ENTRY);
    let mut variables: IdVec<Value, Option<Variable>> = IdVec::filled(None, out.values.len());
    let mut arguments = FxHashMap::default();
    for &block in &order[1..] {
        let params = out[block].params.clone();
        for value in params.iter().copied().chain(out[block].insts.clone()) {
            let ty = out.ty(value);
            variables[value] = (ty != Type::VOID).then(|| Variable::new(&mut out, ty));
        }
        let incoming: Vec<_> = params.iter().map(|&param| out.ty(param)).collect();
        arguments.insert(block, Vec::from_iter(incoming.into_iter().map(|ty| Variable::new(&mut out, ty))));
    }
    let read = |out: &mut Builder<'_>, value: Value| match variables.get(value) {
        Some(Some(variable)) => variable.get(out),
        _ => value,
    };
    for &block in &order {
        out.block = block;
        let insts = std::mem::take(&mut out[block].insts);
        for argument in arguments.get(&block).into_iter().flatten() {
            let (param, value) = (out[block].params.remove(0), argument.get(&mut out));
            variables[param].iter().for_each(|variable| variable.set(&mut out, value));
        }
        for inst in insts {
            out[inst].args = out[inst].args.clone().into_iter().map(|arg| read(&mut out, arg)).collect();
            out[block].insts.push(inst);
            variables[inst].iter().for_each(|variable| variable.set(&mut out, inst));
        }
        let mut terminator = std::mem::replace(&mut out[block].terminator, Terminator::Return(None));
        terminator.map_uses(|value| read(&mut out, value));
        for edge in terminator.edges_mut().iter_mut().filter(|edge| !edge.args.is_empty()) {
            out.block = out.add_block();
            arguments[&edge.to]
                .iter()
                .zip(&edge.args)
                .for_each(|(variable, &arg)| variable.set(&mut out, arg));
            out.jump(edge.to, &[]);
            *edge = Edge::new(out.block, &[]);
        }
        out[block].terminator = terminator;
    }
}
