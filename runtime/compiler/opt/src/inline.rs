//! Inlining, callees first, so that decisions see optimised sizes.
//!
//! A function with a barrier is always inlined. Any other is inlined while a budget for the caller and one for the
//! module last, which keeps growth linear. Functions that stay receive their work-item queries as parameters.

use oxalis_ir::{
    Block, Edge, FuncId, Function, IdVec, Inlining, Linkage, Loc, Module, Op, Slot, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::edit::{Replacements, size};
use crate::promote::MAX_AGGREGATE;
use crate::transplant::{Site, transplant};

/// A body of this size costs no more than a call.
const TINY: usize = 24;
/// How much a function may grow, beyond a multiple of its own size.
const CALLER_BUDGET: usize = 12_000;
/// How many instructions may be copied in all, beyond a multiple of the module's size.
const MODULE_BUDGET: usize = 100_000;
const GROWTH: usize = 4;

fn callees(function: &Function) -> impl Iterator<Item = FuncId> + '_ {
    function.insts().filter_map(|inst| if let Op::Call(callee) = inst.op { Some(callee) } else { None })
}

/// The functions with a body that `root` reaches, each after its callees.
pub(crate) fn bottom_up(module: &Module, root: FuncId) -> Vec<FuncId> {
    let mut seen = IdVec::filled(false, module.functions.len());
    let (mut order, mut stack) = (Vec::new(), vec![(root, callees(&module.functions[root]))]);
    while let Some((id, rest)) = stack.last_mut() {
        let Some(callee) = rest.next() else {
            order.push(*id);
            stack.pop();
            continue;
        };
        let function = &module.functions[callee];
        if !std::mem::replace(&mut seen[callee], true) && function.linkage != Linkage::Imported {
            stack.push((callee, callees(function)));
        }
    }
    order
}

/// How many instructions have to be copied to bring all barriers into the kernel. This is the only growth without
/// a budget, so a kernel for which it is huge has to be refused.
pub fn forced_growth(module: &Module, kernel: FuncId) -> usize {
    let mut forced: IdVec<FuncId, Option<usize>> = IdVec::filled(None, module.functions.len());
    let mut total = 0_usize;
    for id in bottom_up(module, kernel) {
        let function = &module.functions[id];
        let copied = callees(function).filter_map(|callee| forced[callee]).fold(0, usize::saturating_add);
        if copied != 0 || has_barrier(function) {
            forced[id] = Some(copied.saturating_add(size(function)));
        }
        total = total.saturating_add(copied);
    }
    total
}

/// Whether a function will be inlined as it is, so that it is enough to optimise its copies.
pub(crate) fn is_trivial(function: &Function) -> bool {
    let is_straight = function.blocks.len() == 1 && function.slots.is_empty();
    is_straight && size(function) <= TINY && function.inlining != Inlining::Never
}

pub(crate) fn has_barrier(function: &Function) -> bool {
    function.insts().any(|inst| inst.op.is_convergent())
}

#[derive(Clone, Copy)]
struct Summary {
    size: usize,
    has_barrier: bool,
}

pub(crate) struct Inliner {
    /// Of the functions that are finished.
    summaries: IdVec<FuncId, Option<Summary>>,
    budget: usize,
}

impl Inliner {
    pub fn new(module: &Module) -> Self {
        let budget = MODULE_BUDGET + GROWTH * module.functions.values().map(size).sum::<usize>();
        Self { summaries: IdVec::filled(None, module.functions.len()), budget }
    }

    /// Offers an optimised function to its callers.
    pub fn finish(&mut self, id: FuncId, function: &Function) {
        self.summaries[id] = Some(Summary { size: size(function), has_barrier: has_barrier(function) });
    }

    /// Decides about one call, and charges the budgets for it.
    fn accepts(&mut self, id: FuncId, callee: &Function, room: &mut usize) -> bool {
        let Some(Summary { size, has_barrier }) = self.summaries[id] else { return false };
        let accepted = has_barrier
            || match callee.inlining {
                Inlining::Never => false,
                _ if size <= TINY => return true,
                Inlining::Always => size <= self.budget,
                Inlining::Auto => size <= self.budget.min(*room),
            };
        if accepted {
            self.budget = self.budget.saturating_sub(size);
            *room = room.saturating_sub(size);
        }
        accepted
    }

    /// Inlines into a function that has been taken out of the module.
    pub fn run(&mut self, caller: &mut Function, functions: &IdVec<FuncId, Function>) {
        if callees(caller).next().is_none() {
            return;
        }
        let mut room = CALLER_BUDGET + GROWTH * size(caller);
        let mut replacements = Replacements::default();
        let mut frames: FxHashMap<FuncId, IdVec<Slot, Option<Value>>> = FxHashMap::default();
        for mut block in caller.blocks.ids() {
            let terminator = std::mem::replace(&mut caller[block].terminator, Terminator::Return(None));
            for inst in std::mem::take(&mut caller[block].insts) {
                match caller[inst].op {
                    Op::Call(id) if self.accepts(id, &functions[id], &mut room) => {
                        let callee = &functions[id];
                        let slots =
                            frames.entry(id).or_insert_with(|| IdVec::filled(None, callee.slots.len()));
                        // Calls never overlap, so they can share the slots that are too large to promote.
                        for (slot, _) in callee.slots.iter().filter(|(_, slot)| slot.size <= MAX_AGGREGATE) {
                            slots[slot] = None;
                        }
                        let (args, loc) = (&caller[inst].args.clone(), caller[inst].loc);
                        let result;
                        (block, result) = splice(caller, callee, Site { block, args, loc, slots });
                        result.into_iter().for_each(|result| replacements.set(inst, result));
                    }
                    _ => caller[block].insts.push(inst),
                }
            }
            caller[block].terminator = terminator;
        }
        replacements.apply(caller);
    }
}

/// Copies a body to the end of a block. Returns the block where the caller goes on, and the result.
fn splice(caller: &mut Function, callee: &Function, site: Site<'_>) -> (Block, Option<Value>) {
    let cold = caller[site.block].cold;
    let returns = transplant(caller, callee, site);
    if let [only] = returns[..] {
        caller[only].cold = cold;
        return (only, caller[only].terminator.uses().next());
    }
    let after = caller.add_block();
    caller[after].cold = cold;
    for block in returns {
        let args = caller[block].terminator.uses().collect();
        caller[block].terminator = Terminator::Jump(Edge { to: after, args });
    }
    (after, (callee.result != Type::VOID).then(|| caller.add_param(after, callee.result)))
}

/// Moves the work-item queries of the functions that are still called into the kernel, and empties the others.
pub(crate) fn isolate_kernel(module: &mut Module, kernel: FuncId) {
    let mut needs: IdVec<FuncId, Option<Vec<Op>>> = IdVec::filled(None, module.functions.len());
    for id in bottom_up(module, kernel) {
        let function = &mut module.functions[id];
        for block in function.blocks.ids() {
            for inst in std::mem::take(&mut function[block].insts) {
                if let Op::Call(callee) = function[inst].op {
                    for query in needs[callee].iter().flatten() {
                        let answer = function.add_inst(query.clone(), Type::I64, &[], Loc::default());
                        function[block].insts.push(answer);
                        function[inst].args.push(answer);
                    }
                }
                function[block].insts.push(inst);
            }
        }
        needs[id] = Some(if id == kernel { Vec::new() } else { queries_to_params(function) });
    }
    for id in module.functions.ids().filter(|&id| needs[id].is_none()) {
        let function = &mut module.functions[id];
        let params: Vec<_> = function.params().iter().map(|&param| function.ty(param)).collect();
        *function = Function::new(std::mem::take(&mut function.name), &params, function.result);
        function.linkage = Linkage::Imported;
    }
}

fn queries_to_params(function: &mut Function) -> Vec<Op> {
    let mut params: Vec<(Op, Value)> = Vec::new();
    let mut replacements = Replacements::default();
    for block in function.blocks.ids() {
        for inst in std::mem::take(&mut function[block].insts) {
            let op @ Op::Query(..) = function[inst].op.clone() else {
                function[block].insts.push(inst);
                continue;
            };
            let index = params.iter().position(|(known, _)| *known == op).unwrap_or_else(|| {
                params.push((op, function.add_param(Function::ENTRY, Type::I64)));
                params.len() - 1
            });
            replacements.set(inst, params[index].1);
        }
    }
    replacements.apply(function);
    function.kernel = None;
    params.into_iter().map(|(query, _)| query).collect()
}
