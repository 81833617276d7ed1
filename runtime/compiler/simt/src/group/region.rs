//! Copies one region into its loop over chunks, saving and restoring what lives across barriers.

use oxalis_ir::{
    Args, Block, Builder, CastOp, CompareOp, Edge, Function, Op, Scalar, Slot, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use super::barriers::Survival;
use super::grid::Chunks;
use super::{RETURNED, SlotHome, Wrapper, plain_atomic};
use crate::emit::{PRIVATE, Variable, switch};

/// The loop that a region is copied into.
pub struct Frame<'a> {
    /// The loop's counters.
    pub chunks: &'a Chunks,
    /// Runs once, before the first chunk. Shared values are read here, before any chunk replaces them.
    pub prologue: Block,
    /// The chunk's context.
    pub context: Value,
    /// Where the chunk notes its barrier, if chunks may disagree.
    pub state: Option<Value>,
    /// The number of the resume point.
    pub current: Value,
    /// Where the chunk is done.
    pub done: Block,
}

struct Copier<'a, 'w> {
    wrapper: &'a mut Wrapper<'w>,
    frame: &'a Frame<'a>,
    blocks: FxHashMap<Block, Block>,
    /// The copies that are valid wherever the original is used in the region.
    values: FxHashMap<Value, Value>,
    /// Those valid only in the current block.
    nearby: FxHashMap<Value, Value>,
    /// The values that are both restored and defined anew in the region.
    variables: FxHashMap<Value, Variable>,
    exits: Vec<usize>,
}

/// Copies the region at the current block. Returns the resume points that it can lead to, in order.
pub fn copy(wrapper: &mut Wrapper<'_>, frame: &Frame<'_>, entries: &[usize], blocks: &[Block]) -> Vec<usize> {
    let mut copier = Copier {
        blocks: blocks.iter().map(|&block| (block, wrapper.out.add_block())).collect(),
        wrapper,
        frame,
        values: FxHashMap::default(),
        nearby: FxHashMap::default(),
        variables: FxHashMap::default(),
        exits: Vec::new(),
    };
    copier.enter(entries);
    for &block in blocks {
        copier.copy_block(block);
    }
    copier.exits.sort_unstable();
    copier.exits.dedup();
    copier.exits
}

/// Masks are kept in the width that comparisons most often give them.
fn stored_type(ty: Type) -> Type {
    if ty.elem == Scalar::Bool { ty.with_elem(Scalar::I32) } else { ty }
}

impl<'w> Copier<'_, 'w> {
    fn out(&mut self) -> &mut Builder<'w> {
        &mut self.wrapper.out
    }

    fn is_defined_here(&self, value: Value) -> bool {
        self.blocks.contains_key(&self.wrapper.barriers.home[value])
    }

    fn enter(&mut self, entries: &[usize]) {
        let source = self.wrapper.source;
        for (index, &param) in source.params().iter().enumerate() {
            let Wrapper { arguments, grid, out, .. } = &mut *self.wrapper;
            let left = |out: &mut Builder<'_>| grid.left(out, self.frame.chunks, index - arguments.len());
            self.values.insert(param, arguments.get(index).copied().unwrap_or_else(|| left(out)));
        }
        let choices: Vec<_> = entries.iter().map(|&entry| (entry, self.out().add_block())).collect();
        switch(&mut self.wrapper.out, self.frame.current, &choices);
        for (entry, block) in choices {
            self.out().block = block;
            for value in self.wrapper.barriers.live[entry].clone() {
                if self.is_defined_here(value) {
                    let restored = self.restore(value);
                    let out = &mut self.wrapper.out;
                    let variable =
                        self.variables.entry(value).or_insert_with(|| Variable::new(out, source.ty(value)));
                    variable.set(out, restored);
                }
            }
            let first = self.blocks[&self.wrapper.barriers.resumes[entry]];
            self.out().jump(first, &[]);
        }
    }

    fn copy_block(&mut self, block: Block) {
        let source = self.wrapper.source;
        let (data, copy) = (&source[block], self.blocks[&block]);
        self.nearby.clear();
        self.out().block = copy;
        (self.out()[copy].cold, self.out()[copy].unroll) = (data.cold, data.unroll);
        if block != Function::ENTRY {
            for &param in &data.params {
                let new = self.out().add_param(copy, source.ty(param));
                self.define(param, new);
            }
        }
        for &value in &data.insts {
            // These are copied at their uses, wherever those are.
            if self.wrapper.barriers.survival[value] != Survival::Recomputed {
                let new = self.copy_inst(value);
                self.define(value, new);
            }
        }
        let terminator = match &data.terminator {
            Terminator::Return(_) => return self.leave(RETURNED),
            Terminator::Jump(edge) => match self.wrapper.barriers.resume_index[edge.to] {
                Some(index) => return self.leave(index),
                None => Terminator::Jump(self.copy_edge(edge)),
            },
            Terminator::Branch(condition, edges) => {
                Terminator::Branch(self.value(*condition), edges.each_ref().map(|edge| self.copy_edge(edge)))
            }
        };
        self.out().terminate(terminator);
    }

    fn copy_edge(&mut self, edge: &Edge) -> Edge {
        Edge { to: self.blocks[&edge.to], args: edge.args.iter().map(|&arg| self.value(arg)).collect() }
    }

    fn copy_inst(&mut self, value: Value) -> Value {
        let inst = &self.wrapper.source[value];
        let args: Args = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let Wrapper { grid, out, .. } = &mut *self.wrapper;
        out.loc = inst.loc;
        if let Op::Query(query, dimension) = inst.op {
            return grid.answer(out, self.frame.chunks, query, dimension.into());
        }
        plain_atomic(out, &inst.op, inst.ty, &args)
            .unwrap_or_else(|| out.push(inst.op.clone(), inst.ty, &args))
    }

    fn define(&mut self, value: Value, new: Value) {
        if let Some(variable) = self.variables.get(&value) {
            variable.set(&mut self.wrapper.out, new);
        } else {
            self.values.insert(value, new);
        }
        if self.wrapper.barriers.survival[value] == Survival::SavedEarly {
            self.save(value, new);
        }
    }

    /// A value of the source as the current block sees it.
    fn value(&mut self, value: Value) -> Value {
        if let Some(&known) = self.values.get(&value).or_else(|| self.nearby.get(&value)) {
            return known;
        }
        if let Some(variable) = self.variables.get(&value) {
            return variable.get(&mut self.wrapper.out);
        }
        let inst = &self.wrapper.source[value];
        let new = match inst.op {
            Op::Slot(slot) => self.slot(slot),
            _ if inst.op.is_floating() => return self.out().floating(inst.op.clone(), inst.ty),
            _ if self.wrapper.barriers.survival[value] == Survival::Recomputed => self.copy_inst(value),
            _ => self.restore(value),
        };
        self.nearby.insert(value, new);
        new
    }

    fn slot(&mut self, slot: Slot) -> Value {
        let Wrapper { source, barriers, out, context, slots, .. } = &mut *self.wrapper;
        let data = source.slots[slot];
        let home = slots[slot].get_or_insert_with(|| match barriers.resumes.len() {
            1 => SlotHome::Frame(out.add_slot(data.size, data.align)),
            _ => SlotHome::Context(context.place(data)),
        });
        match *home {
            SlotHome::Frame(address) => address,
            SlotHome::Context(place) => place.address(out, self.frame.context),
        }
    }

    fn place_of(&mut self, value: Value) -> Value {
        let Wrapper { source, barriers, out, arguments, arena, context, saved, .. } = &mut *self.wrapper;
        let (memory, base) = match barriers.survival[value] {
            Survival::Shared => (&mut **arena, arguments[arguments.len() - 1]),
            _ => (context, self.frame.context),
        };
        let size = u64::from(stored_type(source.ty(value)).bytes()).next_power_of_two();
        let offset = *saved.entry(value).or_insert_with(|| memory.reserve(size, size.min(32)));
        out.ptr_offset(base, offset as i64)
    }

    fn save(&mut self, value: Value, mut current: Value) {
        let place = self.place_of(value);
        if self.out().ty(current).elem == Scalar::Bool {
            current = self.out().cast(CastOp::SExt, Scalar::I32, current);
        }
        self.out().store(PRIVATE, place, current);
    }

    fn restore(&mut self, value: Value) -> Value {
        let (here, ty) = (self.out().block, self.wrapper.source.ty(value));
        if self.wrapper.barriers.survival[value] == Survival::Shared {
            self.out().block = self.frame.prologue;
        }
        let place = self.place_of(value);
        let out = self.out();
        let mut restored = out.load(PRIVATE, stored_type(ty), place);
        if ty.elem == Scalar::Bool {
            let zero = out.constant(stored_type(ty), 0);
            restored = out.compare(CompareOp::SLt, restored, zero);
        }
        out.block = here;
        restored
    }

    /// Ends the chunk's turn at a resume point or the return.
    fn leave(&mut self, exit: usize) {
        self.exits.push(exit);
        for value in self.wrapper.barriers.live[exit].clone() {
            if self.is_defined_here(value) && self.wrapper.barriers.survival[value] != Survival::SavedEarly {
                let current = self.value(value);
                self.save(value, current);
            }
        }
        let Wrapper { out, next, .. } = &mut *self.wrapper;
        let number = out.constant(Type::I32, exit as u64);
        if exit != RETURNED {
            next.set(out, number);
        }
        if let Some(state) = self.frame.state {
            out.store(PRIVATE, state, number);
        }
        out.jump(self.frame.done, &[]);
    }
}
