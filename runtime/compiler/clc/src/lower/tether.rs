//! Keeps in their loop the sub-group functions that come before a `break` or `return`.
//!
//! Code that cannot lead to another trip is outside the loop to every later stage, so the work-items of all trips
//! would run it together. A *tether* is an edge to the next trip that is never taken, which no pass can tell before
//! the kernel is widened.

use std::ops::Range;

use oxalis_ir::{Block, Builder, CompareOp, FuncId, Id, IdVec, Module, Op, SubGroupOp, Type, Value};

use crate::source::Loc;

/// A jump or return in a loop's body.
pub struct Departure {
    pub function: FuncId,
    /// The block that it ends.
    pub block: Block,
    /// Where `continue` goes.
    pub next: Block,
    /// The numbers of the values that the body has defined before it.
    pub values: Range<usize>,
}

/// Tethers the departures that follow an exchange. `calls` has each function's callees.
pub fn tether(module: &mut Module, departures: &[Departure], calls: &[Vec<(FuncId, Loc)>]) {
    if departures.is_empty() {
        return;
    }
    let exchanges = exchanging(module, calls);
    for group in
        departures.chunk_by(|a, b| a.function == b.function).filter(|group| exchanges[group[0].function])
    {
        let function = &mut module.functions[group[0].function];
        let is_exchange =
            |value: &Value| matches!(function[*value].op, Op::Call(callee) if exchanges[callee]);
        let found: Vec<usize> = function.values.ids().filter(is_exchange).map(Id::index).collect();
        for Departure { block, next, values, .. } in group {
            let first = found.get(found.partition_point(|&index| index < values.start));
            if first.is_some_and(|index| values.contains(index)) {
                add_edge(&mut Builder::new(function, *block), *next);
            }
        }
    }
}

/// Whether each function leads to an exchange.
fn exchanging(module: &Module, calls: &[Vec<(FuncId, Loc)>]) -> IdVec<FuncId, bool> {
    let mut exchanges = IdVec::filled(false, module.functions.len());
    let has_own = |id: &FuncId| module.functions[*id].insts().any(|inst| matches!(inst.op, Op::SubGroup(_)));
    let mut work: Vec<FuncId> = module.functions.ids().filter(has_own).collect();
    let mut callers = IdVec::filled(Vec::new(), exchanges.len());
    for (caller, callees) in module.functions.ids().zip(calls).filter(|_| !work.is_empty()) {
        callees.iter().for_each(|&(callee, _)| callers[callee].push(caller));
    }
    while let Some(id) = work.pop() {
        exchanges[id] = true;
        work.append(&mut callers[id]);
    }
    exchanges
}

fn add_edge(out: &mut Builder<'_>, next: Block) {
    let (block, rest) = (out.block, out.add_block());
    out[rest].terminator = out[block].terminator.clone();
    let [no, zero] = [Type::BOOL, Type::I32].map(|ty| out.constant(ty, 0));
    let votes = out.push(Op::SubGroup(SubGroupOp::Ballot), Type::I32, &[no]);
    let never = out.compare(CompareOp::Ne, votes, zero);
    out.branch(never, next, rest);
}
