//! Rules for selects.

use oxalis_ir::BinaryOp::*;
use oxalis_ir::{CastOp, CompareOp, Op, Scalar, UnaryOp, Value};

use super::folder::Folder;

impl Folder<'_> {
    pub fn fold_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(holds) = self.decided(condition).or((a == b).then_some(true)) {
            return Some(if holds { a } else { b });
        }
        if let Some(positive) = self.as_not(condition) {
            return Some(self.select(positive, b, a));
        }
        let (then, otherwise) = (self.under(condition, a, 1), self.under(condition, b, 2));
        if (then, otherwise) != (a, b) {
            return Some(self.select(condition, then, otherwise));
        }
        let ty = self.ty(a);
        if ty.elem == Scalar::Bool {
            return self.select_masks(condition, a, b);
        }
        if self.ty(condition).lanes != ty.lanes {
            return None;
        }
        let extension = |bits| {
            if bits == 1 { Some(CastOp::ZExt) } else { (bits == ty.elem.ones()).then_some(CastOp::SExt) }
        };
        match (self.bits(a), self.bits(b)) {
            (Some(bits), Some(0)) if ty.elem.is_int() => {
                Some(self.cast(extension(bits)?, ty.elem, condition))
            }
            (Some(0), Some(bits)) if ty.elem.is_int() => {
                let (extension, opposite) = (extension(bits)?, self.not(condition));
                Some(self.cast(extension, ty.elem, opposite))
            }
            _ => self.select_extreme(condition, a, b).or_else(|| self.select_count(condition, a, b)),
        }
    }

    /// One side of a select, without a second select on the same condition.
    fn under(&self, condition: Value, side: Value, index: usize) -> Value {
        if self.operand_of(side, Op::Select) == Some(condition) {
            self.function[side].args[index]
        } else {
            side
        }
    }

    fn select_masks(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (op, negate, other) = match (self.bits(a), self.bits(b)) {
            (Some(1), _) => (Or, false, b),
            (Some(_), _) => (And, true, b),
            (_, Some(1)) => (Or, true, a),
            (_, Some(_)) => (And, false, a),
            _ if a == condition => (Or, false, b),
            _ if b == condition => (And, false, a),
            _ => return None,
        };
        let mut mask = if negate { self.not(condition) } else { condition };
        if self.ty(mask) != self.ty(a) {
            mask = self.splat(self.ty(a).lanes, mask);
        }
        Some(self.binary(op, mask, other))
    }

    /// Recognises minimum, maximum and magnitude.
    fn select_extreme(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let inst = &self.function[condition];
        let (&Op::Compare(op), &[x, y]) = (&inst.op, &inst.args[..]) else { return None };
        // C compares narrow integers after promoting them.
        let (op, x, y) = match (self.as_extension(x), self.as_extension(y)) {
            (Some((CastOp::ZExt, x)), Some((CastOp::ZExt, y))) if [x, y] == [a, b] || [y, x] == [a, b] => {
                (if op == CompareOp::SLt || op == CompareOp::SLe { CompareOp::ULe } else { op }, x, y)
            }
            (Some((CastOp::SExt, x)), Some((CastOp::SExt, y))) if [x, y] == [a, b] || [y, x] == [a, b] => {
                (op, x, y)
            }
            _ => (op, x, y),
        };
        let (lesser, greater) = match op {
            _ if self.ty(a).elem == Scalar::Ptr => return None,
            CompareOp::SLt | CompareOp::SLe => (SMin, SMax),
            CompareOp::ULt | CompareOp::ULe => (UMin, UMax),
            CompareOp::FLt => (FLesser, FGreater),
            _ => return None,
        };
        // `x <= 9` has become `x < 10`, and `0 <= x` has become `-1 < x`.
        let adjacent = |low: Value, high: Value| {
            let number = |value| self.bits(value).map(|bits| i128::from(self.ty(value).elem.signed(bits)));
            low == high
                || (op == CompareOp::SLt && number(low).is_some_and(|low| number(high) == Some(low + 1)))
        };
        let negates = |negative, x| {
            self.as_binary(negative, Sub).is_some_and(|(zero, of)| self.bits(zero) == Some(0) && of == x)
        };
        if (a == x && adjacent(b, y)) || (b == y && adjacent(x, a)) {
            Some(self.binary(lesser, a, b))
        } else if (b == x && adjacent(a, y)) || (a == y && adjacent(x, b)) {
            Some(self.binary(greater, a, b))
        } else if lesser == SMin && b == x && negates(a, x) && self.bits(y) == Some(0) {
            Some(self.unary(UnaryOp::Abs, x))
        } else {
            (lesser == SMin && a == y && negates(b, y) && self.bits(x) == Some(0))
                .then(|| self.unary(UnaryOp::Abs, y))
        }
    }

    /// `c ? x + 1 : x` subtracts the mask.
    fn select_count(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        self.as_binary_constant(a, Add).filter(|&found| found == (b, 1))?;
        let mask = self.cast(CastOp::SExt, self.ty(a).elem, condition);
        Some(self.binary(Sub, b, mask))
    }
}
