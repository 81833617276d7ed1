//! Writes the blocks in the planned order, with their masks.
//!
//! An edge adds its lanes to those that wait at its target and hands over their arguments; where control goes
//! next is a separate matter. A block with a mask of its own is skipped if no lane is on, and a subtree that
//! gains from it gets a second copy for when all lanes are on.

use oxalis_ir::{BinaryOp, Block, CastOp, Edge, Function, Op, Scalar, Terminator, Type, Value};
use rustc_hash::FxHashSet;

use super::forms::Parts;
use super::{Mask, Widener};
use crate::emit::{Variable, go_on_if};
use crate::offsets::Offset;
use crate::plan::Route;
use crate::shape::Shape;

/// The most instructions that are copied, in all, for paths with every lane on.
pub const COPY_BUDGET: usize = 1200;

/// Running this many operations for nobody costs no more than the test that would avoid them.
const CHEAP_BLOCK: usize = 10;

/// Accesses must gain this much, in units of one masked access, to be worth a second copy.
const WORTH_A_COPY: usize = 4;

/// Whether an address has an unsigned index that may have gone below zero. A masked access so far from any object is
/// slow even with no lane on.
fn may_be_wild(function: &Function, address: Value, depth: u32) -> bool {
    let inst = &function[address];
    match inst.op {
        Op::Cast(CastOp::ZExt) => {
            matches!(function[inst.args[0]].op, Op::Binary(BinaryOp::Add | BinaryOp::Sub, wrap) if !wrap.nuw)
        }
        Op::PtrAdd | Op::Binary(..) => {
            depth > 0 && inst.args.iter().any(|&arg| may_be_wild(function, arg, depth - 1))
        }
        _ => false,
    }
}

impl Widener<'_> {
    pub(super) fn widen_blocks(&mut self) {
        let plan = self.plan;
        for &block in &plan.kernel.flow.order[1..] {
            if plan.divergence.steps[block].own_mask {
                let ty = Type::new(Scalar::Bool, self.lanes());
                self.arrivals.insert(block, Variable::new(&mut self.out, ty));
            }
            for &param in self.source[block].params.iter().filter(|&&param| plan.needed[param]) {
                let variables = self.variables(self.source.ty(param), plan.divergence.shape(param));
                self.params.insert(param, variables);
            }
        }
        for &value in plan.kept.keys() {
            let variables = self.variables(self.source.ty(value), Shape::Varying);
            self.kept.insert(value, variables);
        }
        self.widen_subtree(Function::ENTRY, false, true);
    }

    /// Writes one copy of a subtree at the current block. If `entered`, the root's mask is settled.
    fn widen_subtree(&mut self, root: Block, entered: bool, may_copy: bool) {
        let flow = &self.plan.kernel.flow;
        for &block in &flow.subtree(root)[1..] {
            self.starts[block] = self.out.add_block();
            self.out[self.starts[block]].cold = self.source[block].cold;
        }
        let mut position = flow.position[root];
        while position < flow.end[root] {
            let block = flow.order[position];
            if block != root {
                self.out.block = self.starts[block];
            }
            if block != root || !entered {
                self.settle_mask(block);
                if let Some(mask) = self.masks[block].filter(|_| may_copy && self.takes_copy(block)) {
                    self.widen_twice(block, mask);
                    position = flow.end[block];
                    continue;
                }
                self.skip_if_empty(block);
            }
            self.widen_block(block);
            position += 1;
        }
    }

    fn settle_mask(&mut self, block: Block) {
        let parent = self.plan.kernel.flow.parent[block];
        (self.masks[block], self.summaries[block]) = match self.direct.remove(&block) {
            _ if !self.plan.divergence.steps[block].own_mask => (self.masks[parent], self.summaries[parent]),
            Some((mask, summary)) => (Some(mask), summary),
            None => (Some(self.arrivals[&block].get(&mut self.out)), [None; 2]),
        };
    }

    /// Skips a block's subtree if no lane is on.
    fn skip_if_empty(&mut self, block: Block) {
        let (flow, step) = (&self.plan.kernel.flow, self.plan.divergence.steps[block]);
        let Some(mut mask) = self.masks[block].filter(|_| step.own_mask) else { return };
        if flow.headed_by(block).is_some() || self.runs_when_empty(block) {
            return;
        }
        let waiting = self.starts[step.waiting.expect("the lanes that are off wait somewhere")];
        if let Some(none) = self.summaries[block][0].filter(|_| self.lanes() > 8) {
            let some = self.out.not(none);
            go_on_if(&mut self.out, some, waiting);
            mask = self.recompute(mask);
            self.masks[block] = Some(mask);
        }
        let any = self.out.push(Op::Any, Type::BOOL, &[mask]);
        go_on_if(&mut self.out, any, waiting);
        let here = self.out.block;
        self.out[here].cold = self.source[block].cold;
    }

    fn runs_when_empty(&self, block: Block) -> bool {
        let flow = &self.plan.kernel.flow;
        let is_harmless = |value: Value| match self.source[value].op {
            Op::Host { .. } => false,
            Op::Load(_) => {
                self.is_consecutive(value)
                    && self.source.ty(value).elem.bytes() >= 4
                    && self.layout.size[1] == 1
                    && !may_be_wild(self.source, self.source[value].args[0], 4)
            }
            ref op => op.is_pure() || *op == Op::Param,
        };
        let is_leaf = flow.subtree(block).len() == 1 && flow.closed_by(block).is_none();
        is_leaf
            && self.plan.values_in(block).count() <= CHEAP_BLOCK
            && self.plan.values_in(block).all(is_harmless)
    }

    /// Whether a load or store of a scalar is one plain vector access per row.
    fn is_consecutive(&self, access: Value) -> bool {
        let ty = self.plan.data_type(access);
        let (Route::Pointer(address) | Route::Offset(Offset { index: address, .. })) =
            self.plan.route(access)
        else {
            return false;
        };
        let shape = self.plan.shape_at(address, self.plan.kernel.flow.home[access]);
        !ty.is_vector()
            && matches!(shape, Shape::Affine { strides: [Some(x), _], .. } if x == ty.bytes().into())
    }

    /// Decides whether a subtree gets a copy for when all its lanes are on, and charges that to the budget.
    fn takes_copy(&mut self, root: Block) -> bool {
        let (plan, flow) = (self.plan, &self.plan.kernel.flow);
        let gain_in = |block: Block| -> usize {
            let accesses = plan.values_in(block).filter(|&value| self.source[value].op.mem().is_some());
            let varying =
                accesses.filter(|&access| !plan.shape_at(self.source[access].args[0], block).is_uniform());
            let is_cheap = |access: Value| self.source[access].op.is_load() && self.is_consecutive(access);
            varying.map(|access| if is_cheap(access) { 1 } else { WORTH_A_COPY }).sum()
        };
        // Values leave a loop through variables only if it is divergent, as a mask of its own implies.
        let is_closed = plan.divergence.steps[root].own_mask || flow.loops.innermost(root).is_none();
        let has_loop =
            flow.order.get(flow.position[root] + 1).is_some_and(|&next| flow.headed_by(next).is_some());
        if !is_closed || self.source[root].cold || !has_loop && gain_in(root) == 0 {
            return false;
        }
        let (mut size, mut gain) = (0, 0);
        let mut shares_mask = FxHashSet::default();
        for &block in flow.subtree(root) {
            size += 1 + plan.values_in(block).count();
            if size > self.spare || plan.values_in(block).any(|value| self.source[value].op == Op::Barrier) {
                return false;
            }
            if block == root
                || !plan.divergence.steps[block].own_mask && shares_mask.contains(&flow.parent[block])
            {
                shares_mask.insert(block);
                let repeats = flow.loops.depth(block) > flow.loops.depth(flow.parent[root]);
                gain += gain_in(block) * if repeats { WORTH_A_COPY } else { 1 };
            }
        }
        // Masks matter less in a long computation.
        let least = if self.summaries[root][1].is_some() { 1 } else { WORTH_A_COPY };
        let is_worth_it = gain >= least && gain * 40 >= size;
        self.spare -= if is_worth_it { size } else { 0 };
        is_worth_it
    }

    fn widen_twice(&mut self, root: Block, mask: Value) {
        let summary = self.summaries[root];
        let all = summary[1].unwrap_or_else(|| self.out.push(Op::All, Type::BOOL, &[mask]));
        let partial = self.out.add_block();
        go_on_if(&mut self.out, all, partial);
        self.masks[root] = None;
        self.widen_subtree(root, true, true);
        self.out.block = partial;
        self.masks[root] = Some(if summary[1].is_some() { self.recompute(mask) } else { mask });
        self.skip_if_empty(root);
        self.widen_subtree(root, true, false);
    }

    fn widen_block(&mut self, block: Block) {
        (self.block, self.mask) = (block, self.masks[block]);
        self.widened.clear();
        for value in self.plan.values_in(block) {
            if self.source[value].op != Op::Param {
                self.widen_inst(value);
            } else if let Some(variables) = self.params.get(&value) {
                let pieces: Parts = variables.iter().map(|variable| variable.get(&mut self.out)).collect();
                let form = self.assemble(pieces, self.plan.divergence.shape(value));
                self.define(value, form);
            }
        }
        self.clear_variables(block);
        self.leave(block);
    }

    /// Gives the variables of a block's children a value, so that none seems to live around an outer loop.
    fn clear_variables(&mut self, block: Block) {
        let flow = &self.plan.kernel.flow;
        let mut position = flow.position[block] + 1;
        while position < flow.end[block] {
            let child = flow.order[position];
            position = flow.end[child];
            let params =
                self.source[child].params.iter().filter_map(|param| self.params.get(param)).flatten();
            params.chain(self.arrivals.get(&child)).for_each(|variable| variable.clear(&mut self.out));
            if let Some(id) = flow.headed_by(child).filter(|&id| self.plan.divergence.divergent[id]) {
                let values = flow.subtree(child).iter().flat_map(|&inner| self.plan.values_in(inner));
                let kept = values.filter(|value| self.plan.kept.get(value) == Some(&id));
                kept.flat_map(|value| &self.kept[&value]).for_each(|variable| variable.clear(&mut self.out));
            }
        }
    }

    fn leave(&mut self, block: Block) {
        let step = self.plan.divergence.steps[block];
        let jump = |this: &mut Self, index: usize| {
            let next = step.next[index].expect("every edge has somewhere to go");
            this.out.jump(this.starts[next], &[]);
        };
        match &self.source[block].terminator {
            Terminator::Return(_) => self.out.terminate(Terminator::Return(None)),
            Terminator::Jump(edge) => {
                self.take(edge, self.mask, step.joins[0]);
                jump(self, 0);
            }
            Terminator::Branch(condition, edges) if step.parts => {
                let taken = self.wide(*condition)[0];
                let conditions = [taken, self.out.not(taken)];
                let [off, on] = self.summarise(*condition, 0);
                for index in 0..2 {
                    let mask = self.within(self.mask, conditions[index]);
                    self.take(&edges[index], Some(mask), step.joins[index]);
                    if self.plan.kernel.flow.is_only_way(block, edges[index].to) {
                        let mut summary = [[off, on], [on, off]][index];
                        if self.mask.is_some() {
                            summary = self.combine(BinaryOp::And, self.summaries[block], summary);
                        }
                        self.direct.insert(edges[index].to, (mask, summary));
                    }
                }
                jump(self, 0);
            }
            Terminator::Branch(condition, edges) => {
                let condition = self.first(*condition);
                let sides = [self.out.add_block(), self.out.add_block()];
                self.out.branch(condition, sides[0], sides[1]);
                for index in 0..2 {
                    self.out.block = sides[index];
                    self.widened.clear();
                    self.take(&edges[index], self.mask, step.joins[index]);
                    jump(self, index);
                }
            }
        }
    }

    /// Sends the lanes of a mask along an edge, to join those that may be waiting.
    fn take(&mut self, edge: &Edge, mask: Mask, joins: bool) {
        for (param, &arg) in self.source[edge.to].params.iter().zip(&edge.args) {
            if let Some(variables) = self.params.get(param).cloned() {
                let pieces = self.pieces(arg, self.plan.divergence.shape(*param));
                self.assign(&variables, &pieces, mask.filter(|_| joins));
            }
        }
        if let Some(&arrivals) = self.arrivals.get(&edge.to) {
            let mut lanes = self.mask_value(mask, self.lanes());
            if joins && mask.is_some() {
                let earlier = arrivals.get(&mut self.out);
                lanes = self.out.binary(BinaryOp::Or, earlier, lanes);
            }
            arrivals.set(&mut self.out, lanes);
        }
    }
}
