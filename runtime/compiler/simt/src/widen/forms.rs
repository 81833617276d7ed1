//! The three ways in which a chunk holds a value of the kernel, and the conversions between them.

use oxalis_ir::{Args, BinaryOp, Inst, Op, Scalar, Type, Value, Wrap};
use smallvec::{SmallVec, smallvec};

use super::vectors::{pick, repeat_lanes};
use super::{Mask, Widener};
use crate::emit::Variable;
use crate::shape::Shape;

/// A varying value: a vector for each of its components or, in a packed layout, one for all.
pub type Parts = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub enum Form {
    /// As in the source.
    Uniform(Value),
    /// The first lane and the two strides.
    Affine(Value, [Value; 2]),
    Wide(Parts),
}

/// The type of the strides of a value.
fn stride_type(ty: Type) -> Type {
    if ty == Type::PTR { Type::I64 } else { ty }
}

impl Widener<'_> {
    /// A value as the current block sees it.
    pub(super) fn form(&mut self, value: Value) -> Form {
        let inst = &self.source[value];
        if inst.op.is_floating() {
            let first = self.out.floating(inst.op.clone(), inst.ty);
            return self.with_strides(first, self.plan.divergence.shape(value), |_, _| unreachable!());
        }
        if self.plan.divergence.loop_left(&self.plan.kernel.flow, value, self.block).is_some() {
            return Form::Wide(
                self.kept[&value].iter().map(|variable| variable.get(&mut self.out)).collect(),
            );
        }
        self.forms[value].clone().expect("definitions come before uses")
    }

    /// The form for an affine shape. `compute` gives the strides that are not constant.
    fn with_strides(
        &mut self,
        first: Value,
        shape: Shape,
        mut compute: impl FnMut(&mut Self, usize) -> Value,
    ) -> Form {
        let Shape::Affine { strides, .. } = shape else { unreachable!("the shape is affine") };
        if shape.is_uniform() {
            return Form::Uniform(first);
        }
        let ty = stride_type(self.out.ty(first));
        let stride = |d: usize| match strides[d] {
            Some(known) => self.out.constant(ty, known as u64),
            None => compute(self, d),
        };
        Form::Affine(first, [0, 1].map(stride))
    }

    /// The first lane of a value that does not vary.
    pub(super) fn first(&mut self, value: Value) -> Value {
        match self.form(value) {
            Form::Uniform(first) | Form::Affine(first, _) => first,
            Form::Wide(_) => unreachable!("{value} varies"),
        }
    }

    /// A stride of a value that does not vary.
    pub(super) fn stride(&mut self, value: Value, dimension: usize) -> Value {
        match self.form(value) {
            Form::Affine(_, strides) => strides[dimension],
            _ => self.out.constant(stride_type(self.source.ty(value)), 0),
        }
    }

    /// Widens an instruction whose result does not vary, by running it on the first lanes.
    pub(super) fn affine(&mut self, value: Value, shape: Shape) -> Form {
        let inst = &self.source[value];
        let firsts: Args = inst.args.iter().map(|&arg| self.first(arg)).collect();
        // The first lane may be off, and a promise covers only those that are on.
        let op = match inst.op {
            Op::Binary(op, _) if !shape.is_uniform() && self.mask.is_some() => Op::Binary(op, Wrap::ANY),
            ref op => op.clone(),
        };
        let first = match self.has_clear_first_lane(inst) {
            true => self.out.constant(inst.ty, 0),
            false => self.out.push(op, inst.ty, &firsts),
        };
        self.with_strides(first, shape, |this, d| this.result_stride(inst, &firsts, d))
    }

    /// Whether an instruction keeps only bits that are clear in the first lane, as `id & 7` does.
    fn has_clear_first_lane(&self, inst: &Inst) -> bool {
        let (Op::Binary(BinaryOp::And, _), &[a, b]) = (&inst.op, &inst.args[..]) else { return false };
        matches!((self.plan.shape_at(a, self.block), self.source.as_constant(b)),
            (Shape::Affine { align, .. }, Some(bits)) if bits >> align == 0)
    }

    /// Computes a stride of a result, since it is known only at run time.
    fn result_stride(&mut self, inst: &Inst, firsts: &[Value], dimension: usize) -> Value {
        let stride = |this: &mut Self, index: usize| this.stride(inst.args[index], dimension);
        match inst.op {
            Op::Binary(op @ (BinaryOp::Mul | BinaryOp::Shl), _) => {
                let factor = usize::from(self.plan.shape_at(inst.args[1], self.block).is_uniform());
                let scaled = stride(self, 1 - factor);
                self.out.binary(op, scaled, firsts[factor])
            }
            Op::Binary(..) | Op::PtrAdd => {
                let (a, b) = (stride(self, 0), stride(self, 1));
                self.out.binary(if let Op::Binary(op, _) = inst.op { op } else { BinaryOp::Add }, a, b)
            }
            Op::Select => {
                let (a, b) = (stride(self, 1), stride(self, 2));
                self.out.select(firsts[0], a, b)
            }
            Op::Cast(op) => {
                let wider = stride(self, 0);
                self.out.cast(op, inst.ty.elem, wider)
            }
            _ => stride(self, 0),
        }
    }

    /// The constant with each lane's distance from the first.
    pub(super) fn lane_offsets(&mut self, elem: Scalar, strides: [i64; 2]) -> Value {
        let offsets: SmallVec<[u64; 32]> = self.layout.offsets(strides).map(|offset| offset as u64).collect();
        self.out.lanes(elem, &offsets)
    }

    /// A scalar in every lane.
    pub(super) fn broadcast(&mut self, lanes: u8, scalar: Value) -> Value {
        match self.out.as_constant(scalar) {
            Some(bits) => {
                let ty = self.out.ty(scalar).with_lanes(lanes);
                self.out.constant(ty, bits)
            }
            None => self.out.splat(lanes, scalar),
        }
    }

    /// The type of each part of a varying value, and their number.
    pub(super) fn part_type(&self, ty: Type) -> (Type, u8) {
        match self.layout.packed {
            true => (ty.with_lanes(ty.lanes * self.lanes()), 1),
            false => (ty.with_lanes(self.lanes()), ty.lanes),
        }
    }

    /// A value with all its lanes spelt out.
    pub(super) fn wide(&mut self, value: Value) -> Parts {
        let form = match self.form(value) {
            Form::Wide(parts) => return parts,
            form => form,
        };
        if let Some(parts) = self.widened.get(&value) {
            return parts.clone();
        }
        let parts = match form {
            Form::Affine(first, strides) => smallvec![self.spell_out(first, strides)],
            _ => {
                let uniform = self.first(value);
                self.replicate(uniform)
            }
        };
        self.widened.insert(value, parts.clone());
        parts
    }

    /// The parts in which every work-item has the same value.
    pub(super) fn replicate(&mut self, uniform: Value) -> Parts {
        let ty = self.out.ty(uniform);
        let (part, count) = self.part_type(ty);
        if let Some(bits) = self.out.as_constant(uniform) {
            return smallvec![self.out.constant(part, bits); count.into()];
        }
        if self.layout.packed && ty.is_vector() {
            return smallvec![pick(&mut self.out, uniform, (0..part.lanes).map(|lane| lane % ty.lanes))];
        }
        let component = |index: u8| {
            let scalar = match self.out.constant_lane(uniform, index.into()) {
                Some(bits) => self.out.constant(ty.scalar(), bits),
                None => self.out.extract(uniform, index),
            };
            self.broadcast(part.lanes, scalar)
        };
        (0..count).map(component).collect()
    }

    fn spell_out(&mut self, first: Value, strides: [Value; 2]) -> Value {
        let (lanes, elem) = (self.lanes(), self.out.ty(strides[0]).elem);
        let known = strides.map(|stride| self.out.as_constant(stride));
        let mut offsets = self.lane_offsets(elem, known.map(|stride| stride.unwrap_or(0) as i64));
        for d in (0..2).filter(|&d| known[d].is_none()) {
            let steps = self.lane_offsets(elem, [0, 1].map(|axis| i64::from(axis == d)));
            let stride = self.out.splat(lanes, strides[d]);
            let distance = self.out.binary(BinaryOp::Mul, stride, steps);
            offsets = self.out.binary(BinaryOp::Add, distance, offsets);
        }
        let first = self.broadcast(lanes, first);
        match self.out.ty(first).elem {
            Scalar::Ptr => self.out.ptr_add(first, offsets),
            _ => self.out.binary(BinaryOp::Add, first, offsets),
        }
    }

    /// The variables that can hold a value with a shape.
    pub(super) fn variables(&mut self, ty: Type, shape: Shape) -> SmallVec<[Variable; 4]> {
        let types: SmallVec<[Type; 4]> = match shape {
            Shape::Varying => smallvec![self.part_type(ty).0; self.part_type(ty).1.into()],
            Shape::Affine { strides, .. } => {
                let unknown = strides.iter().filter(|stride| stride.is_none());
                std::iter::once(ty).chain(unknown.map(|_| stride_type(ty))).collect()
            }
        };
        types.into_iter().map(|ty| Variable::new(&mut self.out, ty)).collect()
    }

    /// What goes into the [`Self::variables`] for a shape.
    pub(super) fn pieces(&mut self, value: Value, shape: Shape) -> Parts {
        let Shape::Affine { strides, .. } = shape else { return self.wide(value) };
        let mut pieces: Parts = smallvec![self.first(value)];
        pieces.extend((0..2).filter(|&d| strides[d].is_none()).map(|d| self.stride(value, d)));
        pieces
    }

    /// The reverse of [`Self::pieces`].
    pub(super) fn assemble(&mut self, pieces: Parts, shape: Shape) -> Form {
        if shape == Shape::Varying {
            return Form::Wide(pieces);
        }
        let mut strides = pieces[1..].iter().copied();
        self.with_strides(pieces[0], shape, |_, _| strides.next().expect("one piece per unknown stride"))
    }

    /// Assigns the lanes of a mask and leaves the others.
    pub(super) fn assign(&mut self, variables: &[Variable], pieces: &[Value], mask: Mask) {
        for (variable, &(mut piece)) in variables.iter().zip(pieces) {
            if let Some(mask) = mask {
                let lanes = self.out.ty(piece).lanes;
                let mask = repeat_lanes(&mut self.out, mask, lanes);
                let old = variable.get(&mut self.out);
                piece = self.out.select(mask, piece, old);
            }
            variable.set(&mut self.out, piece);
        }
    }
}
