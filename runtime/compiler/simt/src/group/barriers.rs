//! Cuts a function at its barriers and finds what must survive them.
//!
//! A *resume point* is the entry or the block after a barrier. A *region* is all that can run from a resume
//! point without passing another, so regions may overlap. In a kernel that waits (see `waits`), the block after a
//! fence is a resume point too: a *yield*, from which a chunk goes on without waiting for the others to arrive.

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Block, Edge, Function, IdVec, Op, Terminator, Value};

use crate::divergence::{Divergence, Sources};
use crate::flow::{Flow, canonicalise, homes};
use crate::layout::Layout;
use crate::shape::Shape;

/// The longest computation that is repeated after a barrier instead of saving its result.
const MAX_RECOMPUTED: u8 = 4;

/// How a value gets past a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Survival {
    /// It never has to.
    None,
    /// It is computed again from ids and arguments.
    Recomputed,
    /// All work-items agree on it, so one copy serves the work-group.
    Shared,
    /// Each chunk stores it as soon as it is defined.
    SavedEarly,
    /// Each chunk stores it on reaching the barrier, because it is defined in an inner loop.
    SavedLate,
}

/// A function's barriers.
pub struct Barriers {
    /// The resume points, the entry first.
    pub resumes: Vec<Block>,
    /// The index of the first yield. They come last.
    pub first_yield: usize,
    /// Each resume point's index.
    pub resume_index: IdVec<Block, Option<usize>>,
    /// For each resume point, the values that must be restored there.
    pub live: Vec<Vec<Value>>,
    /// How each value survives.
    pub survival: IdVec<Value, Survival>,
    /// The block that defines each value.
    pub home: IdVec<Value, Block>,
    /// Some work-items may return while others wait at a barrier.
    pub may_part: bool,
}

impl Barriers {
    /// Replaces each barrier by a jump to a resume point. The last `per_chunk` parameters differ between chunks.
    pub fn cut(function: &mut Function, per_chunk: usize, waits: bool) -> Self {
        let mut resumes = vec![Function::ENTRY];
        split_at(function, &Op::Barrier, &mut resumes);
        let first_yield = resumes.len();
        if waits {
            split_at(function, &Op::Fence, &mut resumes);
        }
        let reducible = resumes.len() > 1 && canonicalise(function);
        let cfg = Cfg::of(function);
        let mut barriers = Self {
            resume_index: IdVec::filled(None, function.blocks.len()),
            live: vec![Vec::new(); resumes.len()],
            survival: IdVec::filled(Survival::None, function.values.len()),
            home: homes(function, &cfg.order),
            may_part: resumes.len() > 1,
            resumes,
            first_yield,
        };
        for (index, &block) in barriers.resumes.iter().enumerate() {
            barriers.resume_index[block] = Some(index);
        }
        if barriers.resumes.len() > 1 {
            barriers.mark_recomputed(function, &cfg);
            let uses = barriers.distant_uses(function, &cfg);
            barriers.find_live(&cfg, &uses);
            if reducible && !barriers.has_yields() {
                barriers.refine(function, &uses, per_chunk);
            }
        }
        barriers
    }

    /// Whether chunks may be at different resume points and all go on.
    pub fn has_yields(&self) -> bool {
        self.first_yield < self.resumes.len()
    }

    fn mark_recomputed(&mut self, function: &Function, cfg: &Cfg) {
        let mut cost: IdVec<Value, u8> =
            function.values.values().map(|inst| if inst.op.is_floating() { 0 } else { u8::MAX }).collect();
        function.params().iter().for_each(|&param| cost[param] = 0);
        for &value in cfg.order.iter().flat_map(|&block| &function[block].insts) {
            let inst = &function[value];
            let own = match inst.op {
                Op::Query(..) | Op::Splat => 0,
                Op::Binary(..) | Op::Cast(_) | Op::PtrAdd | Op::Compare(_) if !inst.ty.is_vector() => 1,
                _ => continue,
            };
            cost[value] = inst.args.iter().fold(own, |sum: u8, &arg| sum.saturating_add(cost[arg]));
            if cost[value] <= MAX_RECOMPUTED {
                self.survival[value] = Survival::Recomputed;
            }
        }
    }

    /// The uses of values outside their own blocks, sorted by value.
    fn distant_uses(&self, function: &Function, cfg: &Cfg) -> Vec<(Value, Block)> {
        let mut uses = Vec::new();
        for &block in &cfg.order {
            let data = &function[block];
            let operands = data.insts.iter().flat_map(|&inst| function[inst].args.iter().copied());
            let distant = operands.chain(data.terminator.uses()).filter(|&value| {
                let op = &function[value].op;
                let everywhere = op.is_floating() || *op == Op::Param && self.home[value] == Function::ENTRY;
                self.home[value] != block && !everywhere && self.survival[value] != Survival::Recomputed
            });
            uses.extend(distant.map(|value| (value, block)));
        }
        uses.sort_unstable();
        uses.dedup();
        uses
    }

    /// Walks back from each use to the definition, noting the resume points on the way.
    fn find_live(&mut self, cfg: &Cfg, uses: &[(Value, Block)]) {
        let mut seen = IdVec::filled(None, self.resume_index.len());
        let mut work = Vec::new();
        for &(value, block) in uses {
            work.push(block);
            while let Some(block) = work.pop() {
                if block == self.home[value] || seen[block].replace(value) == Some(value) {
                    continue;
                }
                if let Some(index) = self.resume_index[block] {
                    self.live[index].push(value);
                    self.survival[value] = Survival::SavedLate;
                }
                work.extend(&cfg.predecessors[block]);
            }
        }
    }

    /// Finds what the whole work-group agrees on, by treating its chunks as lanes.
    fn refine(&mut self, function: &Function, uses: &[(Value, Block)], per_chunk: usize) {
        let flow = Flow::of(function);
        let mut params = vec![Shape::UNIFORM; function.params().len() - per_chunk];
        params.resize(function.params().len(), Shape::Varying);
        let ids = [Shape::Varying; 3];
        let sources = Sources { layout: Layout::split(2, 2), local: ids, global: ids, params };
        let divergence = Divergence::of(function, &flow, &sources);
        let converged = divergence.converged(&flow);
        self.may_part = self.resumes.iter().any(|&block| !converged[block]);

        let mut has_barrier = IdVec::filled(false, flow.loops.loops.len());
        for id in self.resumes.iter().flat_map(|&block| flow.loops.around(block)) {
            has_barrier[id] = true;
        }
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let value = uses[0].0;
            if self.survival[value] != Survival::SavedLate {
                continue;
            }
            if uses.iter().all(|&(_, block)| divergence.shape_at(&flow, value, block).is_uniform()) {
                self.survival[value] = Survival::Shared;
            } else if flow.loops.innermost(self.home[value]).is_none_or(|id| has_barrier[id]) {
                self.survival[value] = Survival::SavedEarly;
            }
        }
    }

    /// The blocks that can run from the given resume points, each after those that dominate it.
    pub fn region(&self, function: &Function, entries: &[usize]) -> Vec<Block> {
        let mut seen = IdVec::filled(false, function.blocks.len());
        let mut blocks = Vec::new();
        let mut work: Vec<Block> = entries.iter().rev().map(|&index| self.resumes[index]).collect();
        while let Some(block) = work.pop() {
            blocks.push(block);
            for edge in function[block].terminator.edges().iter().rev() {
                if self.resume_index[edge.to].is_none() && !std::mem::replace(&mut seen[edge.to], true) {
                    work.push(edge.to);
                }
            }
        }
        blocks
    }
}

fn split_at(function: &mut Function, op: &Op, resumes: &mut Vec<Block>) {
    for block in Cfg::of(function).order {
        split_block(function, block, op, resumes);
    }
}

fn split_block(function: &mut Function, block: Block, op: &Op, resumes: &mut Vec<Block>) {
    if !function[block].insts.iter().any(|&inst| function[inst].op == *op) {
        return;
    }
    let insts = std::mem::take(&mut function[block].insts);
    let terminator = function[block].terminator.clone();
    let mut current = block;
    for inst in insts {
        if function[inst].op != Op::Barrier {
            function[current].insts.push(inst);
        }
        if function[inst].op == *op && (current == block || !function[current].insts.is_empty()) {
            let resume = function.add_block();
            function[current].terminator = Terminator::Jump(Edge::new(resume, &[]));
            resumes.push(resume);
            current = resume;
        }
    }
    function[current].terminator = terminator;
}
