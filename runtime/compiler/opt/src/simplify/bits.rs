//! Rules for bitwise operations and shifts, on integers and masks.

use oxalis_ir::BinaryOp::{self, *};
use oxalis_ir::{CastOp, CompareOp, Op, Scalar, Value, Wrap};

use super::folder::Folder;

impl Folder<'_> {
    pub fn fold_bitwise(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        for (x, y) in [(a, b), (b, a)] {
            if let Some(simpler) = self.absorb(op, x, y).or_else(|| self.fold_rotation(op, x, y)) {
                return Some(simpler);
            }
        }
        if let (Some((extension, x)), Some((other, y))) = (self.as_widened_bool(a), self.as_widened_bool(b))
            && extension == other
        {
            let flag = self.binary(op, x, y);
            return Some(self.cast(extension, self.ty(a).elem, flag));
        }
        let (elem, mask) = (self.ty(a).elem, self.bits(b)?);
        if let Some((flag, set, clear)) = self.as_choice(a) {
            let [set, clear] =
                [set, clear].map(|bits| self.like(a, oxalis_ir::eval::binary(op, elem, bits, mask)));
            return Some(self.select(flag, set, clear));
        }
        match op {
            Xor if elem == Scalar::Bool => self.invert_comparison(a),
            And if let Some((x, count)) = self.as_binary_constant(a, AShr)
                && mask == 1
                && count + 1 == elem.bits().into() =>
            {
                Some(self.binary_constant(LShr, x, count))
            }
            And if self.possible_bits(a) & !mask == 0 => Some(a),
            And if self.possible_bits(a) & mask == 0 => Some(self.like(a, 0)),
            And => self.mask_low_half(a, mask),
            // Addresses and counters are understood as sums.
            Or if elem != Scalar::Bool && mask.unbounded_shr(self.possible_bits(a).trailing_zeros()) == 0 => {
                Some(self.promising(Add, Wrap::NEVER, a, b))
            }
            _ => None,
        }
    }

    fn possible_bits(&self, value: Value) -> u64 {
        let elem = self.ty(value).elem;
        let shifted_in =
            self.as_binary_constant(value, Shl).map_or(0, |(_, count)| count % u64::from(elem.bits()));
        self.range(value).possible_bits() & elem.ones() & u64::MAX << shifted_in
    }

    /// Folds `x op y` where `x` is made from `y`.
    fn absorb(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        if self.as_not(x) == Some(y) {
            return Some(self.like(x, if op == And { 0 } else { u64::MAX }));
        }
        let inst = &self.function[x];
        let Op::Binary(inner, _) = inst.op else { return None };
        let rest = inst.args[1 - inst.args.iter().position(|&arg| arg == y)?];
        match (inner, op) {
            (And, And) | (Or, Or) => Some(x),
            (And, Or) | (Or, And) => Some(y),
            (Xor, Xor) => Some(rest),
            _ => None,
        }
    }

    fn fold_rotation(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let ((a, left), (b, right)) = (self.as_binary_constant(x, Shl)?, self.as_binary_constant(y, LShr)?);
        let whole = left.checked_add(right) == Some(self.ty(a).elem.bits().into()) && left != 0 && right != 0;
        (op != And && a == b && whole).then(|| self.binary_constant(Rotl, a, left))
    }

    fn invert_comparison(&mut self, value: Value) -> Option<Value> {
        use CompareOp::*;
        let inst = &self.function[value];
        let (Op::Compare(op), &[a, b]) = (&inst.op, &inst.args[..]) else { return None };
        let (op, a, b) = match op {
            Eq => (Ne, a, b),
            Ne => (Eq, a, b),
            FEq => (FNe, a, b),
            FNe => (FEq, a, b),
            SLe => (SLt, b, a),
            ULe => (ULt, b, a),
            // Vector units have no "less or equal" on integers, and with a NaN no float comparison is the opposite.
            SLt | ULt | FLt | FLe => return None,
        };
        Some(self.compare(op, a, b))
    }

    pub fn fold_shift(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let elem = self.ty(a).elem;
        let width = u64::from(elem.bits());
        if let Some((count, mask)) = self.as_binary_constant(b, And)
            && mask & (width - 1) == width - 1
        {
            return Some(self.binary(op, a, count));
        }
        let count = self.bits(b)?;
        if count >= width {
            return Some(self.binary_constant(op, a, count % width));
        }
        if let Some((x, first)) = self.as_binary_constant(a, op).filter(|&(_, first)| first < width) {
            return Some(match op {
                Shl | LShr if first + count >= width => self.like(a, 0),
                AShr => self.binary_constant(op, x, (first + count).min(width - 1)),
                // Only a promise that covers both steps could be kept, and scaled indices need it more.
                Shl if self.wrap_of(a) != Wrap::ANY && elem != Scalar::I64 => return None,
                _ => self.binary_constant(op, x, first + count),
            });
        }
        match (op, self.as_widened_bool(a)) {
            (AShr, Some((CastOp::SExt, _))) => Some(a),
            (LShr, Some((CastOp::SExt, flag))) if count == width - 1 => {
                Some(self.cast(CastOp::ZExt, elem, flag))
            }
            (AShr, _) if self.range(a).is_natural() => {
                self.shift_high_half(op, a, count).or_else(|| Some(self.binary(LShr, a, b)))
            }
            (LShr, _) if self.possible_bits(a) >> count == 0 => Some(self.like(a, 0)),
            _ => self.shift_high_half(op, a, count),
        }
    }
}
