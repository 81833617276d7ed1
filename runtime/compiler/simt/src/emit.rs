//! Small pieces of code that several stages write: variables, loops and conditionals.

use oxalis_ir::{BinaryOp, Block, Builder, CompareOp, Edge, Mem, Op, Space, Terminator, Type, Value, Wrap};

/// An access to memory that only this thread sees.
pub const PRIVATE: Mem = Mem::new(Space::Private, 1);

/// A value that can be assigned many times. It is a slot until [`oxalis_opt::promote_slots`] has run.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    slot: Value,
    ty: Type,
}

impl Variable {
    /// A variable with no value yet.
    pub fn new(out: &mut Builder<'_>, ty: Type) -> Self {
        Self { slot: out.add_slot(ty.bytes(), 1), ty }
    }

    /// A variable with a first value.
    pub fn holding(out: &mut Builder<'_>, value: Value) -> Self {
        let variable = Self::new(out, out.ty(value));
        variable.set(out, value);
        variable
    }

    /// Reads it.
    pub fn get(self, out: &mut Builder<'_>) -> Value {
        out.load(PRIVATE, self.ty, self.slot)
    }

    /// Assigns it.
    pub fn set(self, out: &mut Builder<'_>, value: Value) {
        debug_assert_eq!(out.ty(value), self.ty);
        out.store(PRIVATE, self.slot, value);
    }

    /// Assigns it zero.
    pub fn clear(self, out: &mut Builder<'_>) {
        let zero = out.constant(self.ty, 0);
        self.set(out, zero);
    }
}

/// Ends the current block with a jump to a new one, and goes on there.
pub fn next_block(out: &mut Builder<'_>) -> Block {
    let block = out.add_block();
    out.jump(block, &[]);
    out.block = block;
    block
}

/// Goes on in a new block if `condition` holds, and at `otherwise` if not.
pub fn go_on_if(out: &mut Builder<'_>, condition: Value, otherwise: Block) {
    let block = out.add_block();
    out.branch(condition, block, otherwise);
    out.block = block;
}

/// Goes back to `header` if `condition` holds, and on in a new block if not.
pub fn repeat_if(out: &mut Builder<'_>, condition: Value, header: Block, args: &[Value]) {
    let block = out.add_block();
    out.terminate(Terminator::Branch(condition, [Edge::new(header, args), Edge::new(block, &[])]));
    out.block = block;
}

/// Integer arithmetic on sizes and ids, which never wraps.
pub fn exact(out: &mut Builder<'_>, op: BinaryOp, a: Value, b: Value) -> Value {
    let ty = out.ty(a);
    out.push(Op::Binary(op, Wrap::NEVER), ty, &[a, b])
}

/// Goes to the block for a number, by binary search among sorted choices.
pub fn switch(out: &mut Builder<'_>, number: Value, choices: &[(usize, Block)]) {
    if let [(_, only)] = *choices {
        return out.jump(only, &[]);
    }
    let (low, high) = choices.split_at(choices.len() / 2);
    let pivot = out.constant(Type::I32, high[0].0 as u64);
    let is_low = out.compare(CompareOp::ULt, number, pivot);
    let halves = [out.add_block(), out.add_block()];
    out.branch(is_low, halves[0], halves[1]);
    for (block, choices) in halves.into_iter().zip([low, high]) {
        out.block = block;
        switch(out, number, choices);
    }
}
