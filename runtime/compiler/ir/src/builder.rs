//! Appending instructions to a block. Nothing is folded here.

use std::ops::{Deref, DerefMut};

use crate::{
    BinaryOp, Block, CastOp, CompareOp, Edge, Function, Loc, Mem, Op, Scalar, Terminator, Type, UnaryOp,
    Value, Wrap,
};

/// A function and the place where its next instruction goes.
pub struct Builder<'f> {
    /// The function being built, also reached by dereferencing.
    pub function: &'f mut Function,
    /// Instructions are appended here.
    pub block: Block,
    /// Instructions get this location.
    pub loc: Loc,
}

impl<'f> Builder<'f> {
    /// A builder at the end of a block.
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self { function, block, loc: Loc::default() }
    }

    /// Appends any instruction.
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add_inst(op, ty, args, self.loc);
        self.function[self.block].insts.push(value);
        value
    }

    /// Appends [`Op::Unary`].
    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.push(Op::Unary(op), self.ty(a), &[a])
    }

    /// Appends [`Op::Binary`] with no promise about wrapping.
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op, Wrap::ANY), self.ty(a), &[a, b])
    }

    /// Appends [`Op::Binary`] with a constant second operand.
    pub fn binary_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.function.constant(self.function.ty(a), bits);
        self.binary(op, a, b)
    }

    /// Flips every bit.
    pub fn not(&mut self, a: Value) -> Value {
        self.binary_constant(BinaryOp::Xor, a, u64::MAX)
    }

    /// Appends [`Op::Compare`].
    pub fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        self.push(Op::Compare(op), self.ty(a).with_elem(Scalar::Bool), &[a, b])
    }

    /// Appends [`Op::Cast`].
    pub fn cast(&mut self, op: CastOp, to: Scalar, a: Value) -> Value {
        self.push(Op::Cast(op), self.ty(a).with_elem(to), &[a])
    }

    /// Appends [`Op::Bitcast`], unless the value has that type already.
    pub fn bitcast(&mut self, to: Type, a: Value) -> Value {
        if self.ty(a) == to { a } else { self.push(Op::Bitcast, to, &[a]) }
    }

    /// Appends [`Op::Select`].
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.push(Op::Select, self.ty(a), &[condition, a, b])
    }

    /// Appends [`Op::PtrAdd`].
    pub fn ptr_add(&mut self, pointer: Value, offset: Value) -> Value {
        self.push(Op::PtrAdd, self.ty(pointer), &[pointer, offset])
    }

    /// Moves a pointer by a constant, unless that is zero.
    pub fn ptr_offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let offset = self.function.constant(self.function.ty(pointer).with_elem(Scalar::I64), bytes as u64);
        self.ptr_add(pointer, offset)
    }

    /// Appends [`Op::Splat`], unless one lane is wanted.
    pub fn splat(&mut self, lanes: u8, a: Value) -> Value {
        if lanes == 1 { a } else { self.push(Op::Splat, self.ty(a).with_lanes(lanes), &[a]) }
    }

    /// Appends [`Op::Build`], unless there is one lane.
    pub fn build(&mut self, lanes: &[Value]) -> Value {
        match lanes {
            [only] => *only,
            _ => self.push(Op::Build, self.ty(lanes[0]).with_lanes(lanes.len() as u8), lanes),
        }
    }

    /// Appends [`Op::Extract`], unless the value is a scalar.
    pub fn extract(&mut self, vector: Value, lane: u8) -> Value {
        let ty = self.ty(vector);
        if ty.is_vector() { self.push(Op::Extract(lane), ty.scalar(), &[vector]) } else { vector }
    }

    /// Appends [`Op::Insert`].
    pub fn insert(&mut self, vector: Value, lane: u8, scalar: Value) -> Value {
        self.push(Op::Insert(lane), self.ty(vector), &[vector, scalar])
    }

    /// Appends [`Op::Shuffle`].
    pub fn shuffle(&mut self, a: Value, b: Value, picks: &[u8]) -> Value {
        self.push(Op::Shuffle(picks.into()), self.ty(a).with_lanes(picks.len() as u8), &[a, b])
    }

    /// Appends [`Op::Load`].
    pub fn load(&mut self, mem: Mem, ty: Type, pointer: Value) -> Value {
        self.push(Op::Load(mem), ty, &[pointer])
    }

    /// Appends [`Op::Store`].
    pub fn store(&mut self, mem: Mem, pointer: Value, value: Value) {
        self.push(Op::Store(mem), Type::VOID, &[pointer, value]);
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(to, args)));
    }

    /// Ends the block with a branch to two blocks without parameters.
    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.terminate(Terminator::Branch(condition, [Edge::new(then, &[]), Edge::new(otherwise, &[])]));
    }

    /// Ends the block.
    pub fn terminate(&mut self, terminator: Terminator) {
        self.function[self.block].terminator = terminator;
    }
}

impl Deref for Builder<'_> {
    type Target = Function;
    fn deref(&self) -> &Function {
        self.function
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Function {
        self.function
    }
}
