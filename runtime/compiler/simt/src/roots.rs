//! Traces each pointer back to its *root*: the argument, slot or loaded pointer that it is an offset from.
//! Where pointers with different roots meet, the result is a root itself.

use oxalis_ir::{Block, Function, IdVec, Op, Type, Value};

use crate::flow::Incoming;

/// The root of each pointer.
pub type Roots = IdVec<Value, Option<Value>>;

/// Finds the roots. `order` has every block after its dominators.
pub fn find(function: &Function, order: &[Block], incoming: &Incoming) -> Roots {
    let is_source = |value: Value| function[value].op.is_floating() && function.ty(value) == Type::PTR;
    let mut roots: Roots = function.values.ids().map(|value| is_source(value).then_some(value)).collect();
    let pointers: Vec<Value> = (order.iter())
        .flat_map(|&block| function[block].params.iter().chain(&function[block].insts).copied())
        .filter(|&value| function.ty(value) == Type::PTR)
        .collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &value in &pointers {
            let inst = &function[value];
            let merged = |sources: &mut dyn Iterator<Item = Value>| {
                // Starting from the old root makes any change final, so the passes end.
                let all = sources.filter_map(|source| roots[source]).chain(roots[value]);
                all.reduce(|a, b| if a == b { a } else { value })
            };
            let root = match (&inst.op, incoming.get(&value)) {
                (Op::PtrAdd, _) => roots[inst.args[0]],
                (Op::Select, _) => merged(&mut inst.args[1..].iter().copied()),
                (_, Some(arguments)) => merged(&mut arguments.iter().map(|&(argument, _)| argument)),
                _ => Some(value),
            };
            changed |= std::mem::replace(&mut roots[value], root) != root;
        }
    }
    roots
}
