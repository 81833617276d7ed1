//! Finds the loops in which a work-item may wait for another, such as those that take a lock.
//!
//! A *poll* is an atomic or volatile read of shared memory. A loop *waits* if a poll decides one of its branches and
//! nothing shows that it ends unaided. Its back edges get a fence, and at a fence of such a kernel a chunk lets the
//! rest of its work-group run. To take a loop for a waiting one costs only speed.

use oxalis_ir::cfg::{Cfg, Dominators, Loop, Loops};
use oxalis_ir::{
    AtomicOp, Block, Builder, Edge, FuncId, Function, IdVec, Inlining, Linkage, Module, Op, SubGroupOp,
    Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::{Incoming, homes, incoming};

/// The most instructions in a loop that is taken to do no work of its own.
const MAX_IDLE_LOOP: usize = 16;

/// Asks for every function that leads to a waiting loop to be inlined, since only the kernel itself can yield.
/// Returns whether there is any.
pub fn demand_inlining(module: &mut Module, kernel: FuncId) -> bool {
    let callees: Vec<_> = callees(module, kernel).collect();
    let calls_poll = callees.iter().any(|&id| survey(&module.functions[id], false).polls);
    let waits = |id: &FuncId| !survey(&module.functions[*id], calls_poll).back_edges.is_empty();
    let mut work: Vec<_> = callees.iter().copied().filter(waits).collect();
    if work.is_empty() {
        return false;
    }
    let mut callers = FxHashMap::<_, Vec<_>>::default();
    for &id in &callees {
        for inst in module.functions[id].insts() {
            if let Op::Call(callee) = inst.op {
                callers.entry(callee).or_default().push(id);
            }
        }
    }
    while let Some(id) = work.pop() {
        module.functions[id].inlining = Inlining::Always;
        work.extend(callers.remove(&id).into_iter().flatten());
    }
    true
}

fn callees(module: &Module, kernel: FuncId) -> impl Iterator<Item = FuncId> + '_ {
    module
        .functions
        .ids()
        .filter(move |&id| id != kernel && module.functions[id].linkage != Linkage::Imported)
}

/// Puts a fence on the back edges of the kernel's waiting loops. Returns whether it, or a callee, has any.
pub fn mark(module: &Module, id: FuncId, kernel: &mut Function) -> bool {
    let callees: Vec<_> = callees(module, id).map(|id| survey(&module.functions[id], false)).collect();
    let Survey { back_edges, .. } = survey(kernel, callees.iter().any(|callee| callee.polls));
    for &(latch, header) in &back_edges {
        for index in 0..kernel[latch].terminator.edges().len() {
            let edge = kernel[latch].terminator.edges()[index].clone();
            if edge.to == header {
                let block = kernel.add_block();
                kernel[latch].terminator.edges_mut()[index] = Edge::new(block, &[]);
                let mut out = Builder::new(kernel, block);
                out.push(Op::Fence, Type::VOID, &[]);
                out.terminate(Terminator::Jump(edge));
            }
        }
    }
    !back_edges.is_empty() || callees.iter().any(|callee| !callee.back_edges.is_empty())
}

#[derive(Default)]
struct Survey {
    /// Those of the waiting loops, each as a latch and a header.
    back_edges: Vec<(Block, Block)>,
    /// A caller could wait by calling the function again and again.
    polls: bool,
}

fn survey(function: &Function, calls_poll: bool) -> Survey {
    if !calls_poll && !function.insts().any(|inst| inst.op.polls()) {
        return Survey::default();
    }
    let cfg = Cfg::of(function);
    let dominators = Dominators::of(&cfg);
    let loops = Loops::of(&cfg, &dominators);
    let (home, incoming) = (homes(function, &cfg.order), incoming(function, &cfg.order));
    let analysis = Analysis { function, dominators, loops: &loops, home, incoming };

    // The polls of a loop that ends unaided are its own affair; the others count for the loop around too.
    let mut polls = analysis.polls(&cfg.order, calls_poll);
    let mut back_edges = Vec::new();
    for (id, data) in loops.loops.iter() {
        if let Some(own) = polls.remove(&Some(id)).filter(|own| analysis.waits(id, own)) {
            back_edges.extend(data.latches.iter().map(|&latch| (latch, data.header)));
            polls.entry(data.parent).or_default().extend(own);
        }
    }
    Survey { back_edges, polls: polls.contains_key(&None) }
}

struct Analysis<'a> {
    function: &'a Function,
    dominators: Dominators,
    loops: &'a Loops,
    home: IdVec<Value, Block>,
    incoming: Incoming,
}

impl Analysis<'_> {
    /// The polls by their innermost loop. An addition only draws a number, unless it adds 0 or a like one undoes it.
    fn polls(&self, blocks: &[Block], calls_poll: bool) -> FxHashMap<Option<Loop>, Vec<Value>> {
        let function = self.function;
        let insts = || blocks.iter().flat_map(|&block| &function[block].insts).copied();
        let counter = |value: Value| match function[value].op {
            Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _)
                if function.as_constant(function[value].args[1]) != Some(0) =>
            {
                Some((self.loops.innermost(self.home[value]), function[value].args[0]))
            }
            _ => None,
        };
        let mut steps = FxHashMap::<_, FxHashSet<_>>::default();
        for (place, value) in insts().filter_map(|value| Some((counter(value)?, value))) {
            let step = function
                .as_constant(function[value].args[1])
                .map(|bits| function.ty(value).elem.signed(bits));
            let subtracts = matches!(function[value].op, Op::Atomic(AtomicOp::Sub, _));
            steps.entry(place).or_default().insert(subtracts != step.is_some_and(|step| step < 0));
        }
        let mut polls = FxHashMap::<_, Vec<_>>::default();
        for value in insts() {
            let op = &function[value].op;
            let reads = op.polls() || calls_poll && matches!(op, Op::Call(_));
            if reads && counter(value).is_none_or(|place| steps[&place].len() == 2) {
                polls.entry(self.loops.innermost(self.home[value])).or_default().push(value);
            }
        }
        polls
    }

    fn waits(&self, id: Loop, polls: &[Value]) -> bool {
        let (function, data) = (self.function, &self.loops[id]);
        let condition = |&block: &Block| match function[block].terminator {
            Terminator::Branch(condition, _) => Some(condition),
            _ => None,
        };
        let insts =
            || data.blocks.iter().flat_map(|&block| &function[block].insts).map(|&inst| &function[inst]);
        let mut deciding = self.sources(id, data.blocks.iter().filter_map(condition));
        // One work-item may poll, and tell the rest of its sub-group through memory.
        if insts().any(|inst| inst.op == Op::SubGroup(SubGroupOp::Barrier)) {
            let stored = insts().filter(|inst| matches!(inst.op, Op::Store(_))).map(|store| store.args[1]);
            deciding.extend(self.sources(id, stored));
        }
        let polls: Vec<_> = polls.iter().copied().filter(|poll| deciding.contains(poll)).collect();
        let on_every_trip = |block| data.latches.iter().all(|&latch| self.dominators.dominates(block, latch));
        let has_barrier = |&block: &Block| {
            function[block].insts.iter().any(|&inst| function[inst].op == Op::Barrier) && on_every_trip(block)
        };
        if polls.is_empty() || data.blocks.iter().any(has_barrier) {
            return false;
        }
        // If a swap of what was last seen fails, another work-item's has succeeded.
        let retries = |&poll: &Value| {
            matches!(function[poll].op, Op::CompareExchange(_))
                && self.loops.innermost(self.home[poll]) == Some(id)
                && self.varies(id, function[poll].args[1])
                && (polls.len() == 1 || on_every_trip(self.home[poll]))
        };
        let leaves = |block: &&Block| {
            function[**block].terminator.edges().iter().any(|edge| !self.loops.contains(id, edge.to))
        };
        let ending = self.sources(id, data.blocks.iter().filter(leaves).filter_map(condition));
        // A short loop that does nothing but look is waiting, even if it looks around or gives up in the end.
        let is_idle =
            insts().count() <= MAX_IDLE_LOOP && insts().all(|inst| inst.op.is_pure() || inst.op.is_load());
        // The checker's calls hide what the loop itself does, and speed matters little beside them.
        let is_watched = insts().any(|inst| matches!(inst.op, Op::Host { .. }));
        let only_looks = is_idle || is_watched && polls.iter().all(|&poll| function[poll].op.is_load());
        let followed = self.sources(id, function[data.header].params.iter().copied());
        if only_looks && polls.iter().all(|poll| ending.contains(poll) && !followed.contains(poll)) {
            return true;
        }
        let counts = |&param: &Value| ending.contains(&param) && self.advances(id, param);
        !polls.iter().any(retries) && !function[data.header].params.iter().any(counts)
    }

    /// Whether every trip derives a new value of a header's parameter from the old, and not from a fixed place.
    fn advances(&self, id: Loop, param: Value) -> bool {
        let function = self.function;
        let (mut seen, mut steps) = (FxHashSet::default(), Vec::new());
        let mut work: Vec<_> = self.arguments(id, param).collect();
        while let Some(value) = work.pop() {
            match function[value].op {
                _ if value == param || !self.varies(id, value) => return false,
                _ if !seen.insert(value) => {}
                Op::Param if self.home[value] != self.loops[id].header => {
                    work.extend(self.arguments(id, value))
                }
                Op::Select => work.extend(&function[value].args[1..]),
                _ => steps.push(value),
            }
        }
        let sources = self.sources(id, steps);
        let watches =
            |&value: &Value| function[value].op.polls() && !self.varies(id, function[value].args[0]);
        sources.contains(&param) && !sources.iter().any(watches)
    }

    fn varies(&self, id: Loop, value: Value) -> bool {
        self.loops.contains(id, self.home[value])
    }

    /// What a parameter is given from within a loop.
    fn arguments(&self, id: Loop, param: Value) -> impl Iterator<Item = Value> + '_ {
        let all = self.incoming.get(&param).into_iter().flatten();
        all.filter(move |&&(_, from)| self.loops.contains(id, from)).map(|&(value, _)| value)
    }

    /// The values of a loop that some are computed from, on any trip.
    fn sources(&self, id: Loop, values: impl IntoIterator<Item = Value>) -> FxHashSet<Value> {
        let (mut found, mut work) = (FxHashSet::default(), Vec::from_iter(values));
        while let Some(value) = work.pop() {
            if self.varies(id, value) && found.insert(value) {
                work.extend(self.function[value].args.iter().copied().chain(self.arguments(id, value)));
            }
        }
        found
    }
}
