//! Division by constants as multiplication, after Granlund and Montgomery, and remainders as division.

use oxalis_ir::BinaryOp::*;
use oxalis_ir::{CastOp, CompareOp, Scalar, Value};

use super::folder::Folder;
use super::range::Range;

/// The least shift `s`, from `least` on, and the factor `m` with `x * m >> s == x / divisor` for all `x <= largest`.
fn reciprocal(divisor: u64, largest: u64, least: u32) -> (u128, u32) {
    let (divisor, largest) = (u128::from(divisor), u128::from(largest));
    let candidate = |shift: u32| ((1 << shift) / divisor + 1, shift);
    let exact = |&(factor, shift): &(u128, u32)| (factor * divisor - (1 << shift)) * largest < 1 << shift;
    (least..127).map(candidate).find(exact).unwrap_or(candidate(127))
}

impl Folder<'_> {
    pub fn fold_division(&mut self, signed: bool, a: Value, b: Value) -> Option<Value> {
        let elem = self.ty(a).elem;
        let natural = self.range(a).is_natural() && self.range(b).is_natural();
        let narrow = [a, b].iter().all(|&value| self.range(value).is_within(Range::signed(Scalar::I32)));
        if elem == Scalar::I64 && natural && narrow {
            let [a, b] = [a, b].map(|value| self.cast(CastOp::Trunc, Scalar::I32, value));
            let quotient = self.binary(SDiv, a, b);
            return Some(self.cast(CastOp::SExt, elem, quotient));
        }
        if natural && self.range(a).high < self.range(b).low {
            return Some(self.like(a, 0));
        }
        // Signed division is the cheaper one, since only signed integers convert to floating point directly.
        if natural && !signed && !self.is_constant(b) {
            return Some(self.binary(SDiv, a, b));
        }
        let is_shift = |divisor: &u64| divisor.is_power_of_two() && (natural || !signed);
        let divisor = self.bits(b).filter(|divisor| self.context.is_late || is_shift(divisor))?;
        Some(if signed && !natural {
            let quotient = self.signed_quotient(a, elem.signed(divisor).unsigned_abs());
            if elem.signed(divisor) < 0 { self.negate(quotient) } else { quotient }
        } else {
            self.unsigned_quotient(a, divisor)
        })
    }

    fn unsigned_quotient(&mut self, a: Value, divisor: u64) -> Value {
        let elem = self.ty(a).elem;
        if divisor.is_power_of_two() {
            return self.binary_constant(LShr, a, divisor.ilog2().into());
        }
        if elem.signed(divisor) < 0 {
            let divisor = self.like(a, divisor);
            let once = self.compare(CompareOp::ULe, divisor, a);
            return self.cast(CastOp::ZExt, elem, once);
        }
        let range = self.range(a);
        let largest = if range.is_natural() { range.high as u64 } else { elem.ones() };
        let (factor, shift) = reciprocal(divisor, largest, 0);
        if shift < elem.bits() && factor.saturating_mul(largest.into()) <= elem.ones().into() {
            let product = self.binary_constant(Mul, a, factor as u64);
            return self.binary_constant(LShr, product, shift.into());
        }
        let (factor, shift) = reciprocal(divisor, largest, elem.bits());
        let (high, shift) = (self.binary_constant(UMulHi, a, factor as u64), u64::from(shift - elem.bits()));
        if factor <= elem.ones().into() {
            return self.binary_constant(LShr, high, shift);
        }
        // The factor's top bit did not fit: add `a` for it, halving first so that the sum does not overflow.
        let rest = self.binary(Sub, a, high);
        let half = self.binary_constant(LShr, rest, 1);
        let sum = self.binary(Add, half, high);
        self.binary_constant(LShr, sum, shift - 1)
    }

    fn signed_quotient(&mut self, a: Value, divisor: u64) -> Value {
        let elem = self.ty(a).elem;
        let sign = self.binary_constant(AShr, a, (elem.bits() - 1).into());
        if divisor.is_power_of_two() {
            let bias = self.binary_constant(And, sign, divisor - 1);
            let biased = self.binary(Add, a, bias);
            return self.binary_constant(AShr, biased, divisor.ilog2().into());
        }
        let (factor, shift) = reciprocal(divisor, 1 << (elem.bits() - 1), elem.bits());
        let mut high = self.binary_constant(SMulHi, a, factor as u64);
        if elem.signed(factor as u64) < 0 {
            high = self.binary(Add, high, a);
        }
        let floor = self.binary_constant(AShr, high, (shift - elem.bits()).into());
        self.binary(Sub, floor, sign)
    }

    pub fn fold_remainder(&mut self, signed: bool, a: Value, b: Value) -> Option<Value> {
        let (x, y) = (self.range(a), self.range(b));
        let natural = !signed || (x.is_natural() && y.is_natural());
        if let Some(divisor) =
            self.bits(b).map(|bits| bits.max(1)).filter(|bits| natural && bits.is_power_of_two())
        {
            return Some(self.binary_constant(And, a, divisor - 1));
        } else if x.is_natural() && x.high < y.low {
            return Some(a);
        } else if !self.context.is_late {
            return None;
        }
        // The quotient is often wanted too.
        let quotient = self.binary(if signed { SDiv } else { UDiv }, a, b);
        let nonzero = self.binary_constant(UMax, b, 1);
        let product = self.binary(Mul, quotient, nonzero);
        Some(self.binary(Sub, a, product))
    }
}
