//! Rules for comparisons.

use oxalis_ir::CompareOp::{self, *};
use oxalis_ir::{BinaryOp, CastOp, Op, Scalar, Value, eval};

use super::folder::Folder;
use super::range::Range;

impl Folder<'_> {
    pub fn fold_compare(&mut self, op: CompareOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if let Some(simpler) = self.compare_choice(op, a, b) {
            return Some(simpler);
        }
        if op.is_float() {
            let (a, b) = (self.as_single(a)?, self.as_single(b)?);
            return Some(self.compare(op, a, b));
        }
        if ty.elem == Scalar::Bool {
            let differ = self.binary(BinaryOp::Xor, a, b);
            return Some(if op == Ne { differ } else { self.not(differ) });
        }
        if let (Eq | Ne, Some((first, x)), Some((second, y))) =
            (op, self.as_widened_bool(a), self.as_widened_bool(b))
            && first == second
        {
            return Some(self.compare(op, x, y));
        }
        if let Some(outcome) = self.outcome(op, a, b) {
            return Some(self.function.constant(ty.with_elem(Scalar::Bool), outcome.into()));
        }
        if ty.elem == Scalar::Ptr {
            return None;
        }
        let (x, y) = (self.range(a), self.range(b));
        let limits = Range::signed(ty.elem);
        let (op, a, b) = match op {
            ULt if x.is_natural() && y.is_natural() => (SLt, a, b),
            ULe if x.is_natural() && y.is_natural() => (SLe, a, b),
            ULt if self.bits(a) == Some(0) => (Ne, b, a),
            SLe if self.is_constant(b) && y.high < limits.high => {
                (SLt, a, self.binary_constant(BinaryOp::Add, b, 1))
            }
            SLe if self.is_constant(a) && x.low > limits.low => {
                (SLt, self.binary_constant(BinaryOp::Sub, a, 1), b)
            }
            Eq | Ne if let Some((a, b)) = self.undo_for_equality(a, b) => (op, a, b),
            Eq | Ne if let Some((a, b)) = self.untruncated(a, b) => (op, a, b),
            _ => return self.compare_narrower(op, a, b),
        };
        Some(self.compare(op, a, b))
    }

    /// The result, where the operands' bounds decide it.
    fn outcome(&self, op: CompareOp, a: Value, b: Value) -> Option<bool> {
        if a == b {
            return Some(matches!(op, Eq | SLe | ULe));
        }
        let (x, y) = (self.range(a), self.range(b));
        let less =
            |x: Range, y: Range| if x.high < y.low { Some(true) } else { (x.low >= y.high).then_some(false) };
        match op {
            Eq | Ne => (x.high < y.low || y.high < x.low).then_some(op == Ne),
            SLt => less(x, y),
            SLe => less(y, x).map(|greater| !greater),
            ULt if self.bits(b) == Some(0) => Some(false),
            ULe if self.bits(a) == Some(0) => Some(true),
            _ => None,
        }
    }

    /// Compares one of two constants with a third, which covers C's tests of `int` truth values.
    fn compare_choice(&mut self, op: CompareOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let (flag, outcomes) = match (self.bits(a), self.bits(b)) {
            (_, Some(b)) => self.as_choice(a).map(|(flag, x, y)| (flag, [(x, b), (y, b)]))?,
            (Some(a), _) => self.as_choice(b).map(|(flag, x, y)| (flag, [(a, x), (a, y)]))?,
            _ => return None,
        };
        let truth = |(a, b)| {
            self.function.constant(ty.with_elem(Scalar::Bool), eval::compare(op, ty.elem, a, b).into())
        };
        let [then, otherwise] = outcomes.map(truth);
        Some(self.select(flag, then, otherwise))
    }

    /// Simpler operands that are equal just when these are.
    fn undo_for_equality(&mut self, a: Value, b: Value) -> Option<(Value, Value)> {
        for (x, difference) in [(a, b), (b, a)] {
            if let Some((_, y)) = self.as_binary(difference, BinaryOp::Sub).filter(|&(from, _)| from == x) {
                return Some((y, self.like(y, 0)));
            }
        }
        let bits = self.bits(b)?;
        if bits != 0 {
            return None;
        }
        if let Some((x, divisor)) = self.as_binary_constant(a, BinaryOp::SRem)
            && divisor.is_power_of_two()
        {
            return Some((self.binary_constant(BinaryOp::And, x, divisor - 1), b));
        }
        self.as_binary(a, BinaryOp::Xor).or(self.as_binary(a, BinaryOp::Sub))
    }

    /// A vector that loses nothing by its truncation, and a constant of its type. Packing lanes takes longer than
    /// comparing them.
    fn untruncated(&mut self, a: Value, b: Value) -> Option<(Value, Value)> {
        let (ty, bits) = (self.ty(a), self.bits(b)?);
        let wide = self.operand_of(a, Op::Cast(CastOp::Trunc)).filter(|_| ty.is_vector())?;
        let is_exact =
            self.ty(wide).elem == Scalar::I64 && self.range(wide).is_within(Range::signed(ty.elem));
        is_exact.then(|| (wide, self.like(wide, ty.elem.signed(bits) as u64)))
    }

    /// Compares extended or small 64-bit operands in 32 bits, which vector units do far better.
    fn compare_narrower(&mut self, op: CompareOp, a: Value, b: Value) -> Option<Value> {
        let cheap = |value| self.is_constant(value) || self.as_extension(value).is_some();
        let is_id = |value: Value| matches!(self.function[value].op, Op::Query(..));
        if self.ty(a).elem != Scalar::I64 || ![a, b].into_iter().all(|value| cheap(value) || is_id(value)) {
            return None;
        }
        let both =
            |op| [a, b].iter().all(|&value| self.range(value).is_within(Range::extended(op, Scalar::I32)));
        let op = match op {
            _ if both(CastOp::SExt) => op,
            _ if !both(CastOp::ZExt) => return None,
            SLt => ULt,
            SLe => ULe,
            _ => op,
        };
        let [a, b] = [a, b].map(|value| self.cast(CastOp::Trunc, Scalar::I32, value));
        Some(self.compare(op, a, b))
    }
}
