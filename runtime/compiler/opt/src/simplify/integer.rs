//! Rules for integer arithmetic. Constants gather in the second operand of the outermost operation.

use oxalis_ir::BinaryOp::{self, *};
use oxalis_ir::{Op, Scalar, Value, Wrap, eval};

use super::folder::Folder;

impl Folder<'_> {
    pub fn fold_integer(&mut self, op: BinaryOp, wrap: Wrap, a: Value, b: Value) -> Option<Value> {
        if let Some(simpler) = self.fold_identity(op, a, b).or_else(|| self.merge_constants(op, wrap, a, b)) {
            return Some(simpler);
        }
        match op {
            Add => self.fold_add(a, b),
            Sub => self.fold_sub(wrap, a, b),
            Mul => self.fold_mul(wrap, a, b),
            SDiv | UDiv => self.fold_division(op == SDiv, a, b),
            SRem | URem => self.fold_remainder(op == SRem, a, b),
            And | Or | Xor => self.fold_bitwise(op, a, b),
            Shl | LShr | AShr | Rotl => self.fold_shift(op, a, b),
            SMin | SMax | UMin | UMax => self.fold_extreme(op, a, b),
            _ => None,
        }
    }

    fn fold_identity(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let ones = self.ty(a).elem.ones();
        match (op, self.bits(b)) {
            (And | Or | SMin | SMax | UMin | UMax, _) if a == b => Some(a),
            (Sub | Xor, _) if a == b => Some(self.like(a, 0)),
            (Shl | LShr | AShr | Rotl | SDiv | UDiv, _) if self.bits(a) == Some(0) => Some(a),
            (Add | Sub | Or | Xor | Shl | LShr | AShr | Rotl | UMax, Some(0)) => Some(a),
            (Mul, Some(1)) | (SDiv | UDiv, Some(0 | 1)) => Some(a),
            (Mul | And | UMin | SMulHi | UMulHi, Some(0)) => Some(b),
            (And | UMin, Some(bits)) if bits == ones => Some(a),
            (Or | UMax, Some(bits)) if bits == ones => Some(b),
            _ => None,
        }
    }

    /// `(x op c) op d` is `x op (c op d)`.
    fn merge_constants(&mut self, op: BinaryOp, wrap: Wrap, a: Value, d: Value) -> Option<Value> {
        let associates = matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax);
        let (x, c) = self
            .as_binary(a, op)
            .filter(|&(_, c)| associates && self.is_constant(c) && self.is_constant(d))?;
        let (inner, exact) = (self.wrap_of(a), self.proven_wrap(op, c, d));
        let wrap = Wrap { nsw: wrap.nsw && inner.nsw && exact.nsw, nuw: wrap.nuw && inner.nuw && exact.nuw };
        let merged = self.binary(op, c, d);
        Some(self.promising(op, wrap, x, merged))
    }

    fn fold_add(&mut self, a: Value, b: Value) -> Option<Value> {
        [(a, b), (b, a)].into_iter().find_map(|(difference, other)| {
            let (x, y) = self.as_binary(difference, Sub)?;
            if y == other {
                return Some(x);
            }
            (self.bits(x) == Some(0) && !self.is_constant(other)).then(|| self.binary(Sub, other, y))
        })
    }

    fn fold_sub(&mut self, wrap: Wrap, a: Value, b: Value) -> Option<Value> {
        if self.is_constant(b) {
            let nsw = wrap.nsw && self.range(b).low > super::range::Range::signed(self.ty(b).elem).low;
            let negated = self.negate(b);
            return Some(self.promising(Add, Wrap { nsw, nuw: false }, a, negated));
        }
        match (self.as_binary(a, Add), self.as_binary(b, Sub)) {
            (Some((x, y)), _) if x == b => Some(y),
            (Some((x, y)), _) if y == b => Some(x),
            (_, Some((x, y))) if x == a => Some(y),
            _ if self.bits(a) == Some(0) => {
                let (extension, flag) = self.as_widened_bool(b)?;
                Some(self.cast(super::cast::other_extension(extension), self.ty(a).elem, flag))
            }
            _ => None,
        }
    }

    fn fold_mul(&mut self, wrap: Wrap, a: Value, b: Value) -> Option<Value> {
        let (elem, factor) = (self.ty(a).elem, self.bits(b)?);
        if factor == elem.ones() {
            let zero = self.like(a, 0);
            return Some(self.promising(Sub, Wrap { nuw: false, ..wrap }, zero, a));
        }
        let count = self.like(a, factor.is_power_of_two().then(|| factor.ilog2())?.into());
        Some(self.promising(Shl, Wrap { nsw: wrap.nsw && elem.signed(factor) > 0, ..wrap }, a, count))
    }

    fn fold_extreme(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let (x, y) = (self.range(a), self.range(b));
        if matches!(op, UMin | UMax) && !(x.is_natural() && y.is_natural()) {
            return None;
        }
        let (lesser, greater) = if x.high <= y.low { (a, b) } else { (y.high <= x.low).then_some((b, a))? };
        Some(if matches!(op, SMin | UMin) { lesser } else { greater })
    }

    /// A value that is one of two constants: the condition, and the bits when it holds and when not.
    pub fn as_choice(&self, value: Value) -> Option<(Value, u64, u64)> {
        let inst = &self.function[value];
        if let Some((extension, flag)) = self.as_widened_bool(value) {
            return Some((flag, eval::cast(extension, Scalar::Bool, inst.ty.elem, 1), 0));
        }
        match (&inst.op, &inst.args[..]) {
            (Op::Select, &[condition, a, b]) => Some((condition, self.bits(a)?, self.bits(b)?)),
            _ => None,
        }
    }
}
