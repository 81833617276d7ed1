//! Copies the reachable body of one function into another: the mechanism of inlining and of compaction.

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Block, Function, IdVec, Loc, Op, Slot, Terminator, Value};

/// Where a body goes.
pub(crate) struct Site<'a> {
    /// Receives the instructions of the entry block.
    pub block: Block,
    /// Stand for the function's parameters.
    pub args: &'a [Value],
    /// Given to instructions without a location.
    pub loc: Loc,
    /// The address of each slot that already has one at the destination; the others are added when used.
    pub slots: &'a mut IdVec<Slot, Option<Value>>,
}

/// Copies the body and returns the copies of the blocks that return.
pub(crate) fn transplant(into: &mut Function, from: &Function, site: Site<'_>) -> Vec<Block> {
    let order = Cfg::of(from).order;
    let mut values = IdVec::filled(None, from.values.len());
    let mut blocks = IdVec::filled(site.block, from.blocks.len());
    for (&param, &arg) in from.params().iter().zip(site.args) {
        values[param] = Some(arg);
    }
    for &block in &order[1..] {
        let copy = into.add_block();
        into[copy].cold = from[block].cold || into[site.block].cold;
        into[copy].unroll = from[block].unroll;
        blocks[block] = copy;
        for &param in &from[block].params {
            values[param] = Some(into.add_param(copy, from.ty(param)));
        }
    }
    // In reverse postorder only floating values are used before they are copied.
    let mut operand = |into: &mut Function, known: &mut Option<Value>, value: Value| {
        *known.get_or_insert_with(|| match from[value].op {
            Op::Slot(slot) => *site.slots[slot]
                .get_or_insert_with(|| into.add_slot(from.slots[slot].size, from.slots[slot].align)),
            ref op => into.floating(op.clone(), from.ty(value)),
        })
    };
    let mut returns = Vec::new();
    for &block in &order {
        let copy = blocks[block];
        for &inst in &from[block].insts {
            let mut data = from[inst].clone();
            data.args.iter_mut().for_each(|arg| *arg = operand(into, &mut values[*arg], *arg));
            if data.loc.line == 0 {
                data.loc = site.loc;
            }
            let value = into.values.push(data);
            into[copy].insts.push(value);
            values[inst] = Some(value);
        }
        let mut terminator = from[block].terminator.clone();
        terminator.map_uses(|value| operand(into, &mut values[value], value));
        terminator.edges_mut().iter_mut().for_each(|edge| edge.to = blocks[edge.to]);
        if let Terminator::Return(_) = terminator {
            returns.push(copy);
        }
        into[copy].terminator = terminator;
    }
    returns
}

/// Copies a body that has one return to the end of a block, and gives the block where it ends. `slots` has the
/// addresses of those of its slots that exist already.
pub fn paste(
    into: &mut Function,
    from: &Function,
    block: Block,
    args: &[Value],
    slots: &mut IdVec<Slot, Option<Value>>,
) -> Block {
    transplant(into, from, Site { block, args, loc: Loc::default(), slots })[0]
}

/// Renumbers values, slots and blocks, the last in reverse postorder, leaving out all that is unused.
pub fn compact(function: &mut Function) {
    let types: Vec<_> = function.params().iter().map(|&param| function.ty(param)).collect();
    let mut dense = Function::new(std::mem::take(&mut function.name), &types, function.result);
    (dense.linkage, dense.inlining, dense.loc) = (function.linkage, function.inlining, function.loc);
    dense.kernel = function.kernel.take();
    let (args, slots) = (&dense.params().to_vec(), &mut IdVec::filled(None, function.slots.len()));
    transplant(&mut dense, function, Site { block: Function::ENTRY, args, loc: Loc::default(), slots });
    *function = dense;
}
