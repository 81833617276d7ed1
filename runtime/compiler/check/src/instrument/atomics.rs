//! What atomic accesses are used for, which the IR does not say.
//!
//! An *acquiring* access may tell a work-item that another is done: a lock, a flag or a ticket. Those are the atomic
//! and volatile reads that decide a branch, or that are handed to the group through local memory. A counter whose
//! value only picks an index is not one.

use oxalis_ir::{AtomicOp, Function, Module, Op, Space, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// What is special about some of a function's accesses.
#[derive(Default)]
pub struct Roles {
    pub acquiring: FxHashSet<Value>,
    pub stores: FxHashSet<Value>,
}

impl Roles {
    pub fn of(function: &Function) -> Self {
        Self { acquiring: acquiring_accesses(function), stores: atomic_stores(function) }
    }
}

pub fn has_atomics(module: &Module) -> bool {
    let mut insts = module.functions.values().flat_map(|function| function.insts());
    insts.any(|inst| matches!(inst.op, Op::Atomic(..) | Op::CompareExchange(_)))
}

/// The exchanges whose old value is unused, which is what an atomic store is.
fn atomic_stores(function: &Function) -> FxHashSet<Value> {
    let is_exchange = |&value: &Value| matches!(function[value].op, Op::Atomic(AtomicOp::Exchange, _));
    let mut stores: FxHashSet<_> = function.values.ids().filter(is_exchange).collect();
    function.uses().for_each(|used| _ = stores.remove(&used));
    stores
}

fn acquiring_accesses(function: &Function) -> FxHashSet<Value> {
    let (mut incoming, mut pending) = (FxHashMap::<Value, Vec<Value>>::default(), Vec::new());
    for block in function.blocks.values() {
        match block.terminator {
            Terminator::Branch(value, _) | Terminator::Return(Some(value)) => pending.push(value),
            _ => {}
        }
        for edge in block.terminator.edges() {
            let pairs = function[edge.to].params.iter().zip(&edge.args);
            pairs.for_each(|(&param, &arg)| incoming.entry(param).or_default().push(arg));
        }
    }
    let local_stores =
        function.insts().filter(|inst| matches!(inst.op, Op::Store(mem) if mem.space == Space::Local));
    pending.extend(local_stores.map(|store| store.args[1]));

    let (mut seen, mut found) = (FxHashSet::default(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match function[value].op {
            Op::Atomic(..) | Op::CompareExchange(_) => _ = found.insert(value),
            Op::Load(mem) if mem.volatile => _ = found.insert(value),
            Op::Load(_) => {}
            Op::Param => pending.extend(incoming.get(&value).into_iter().flatten()),
            _ => pending.extend(&function[value].args),
        }
    }
    found
}
