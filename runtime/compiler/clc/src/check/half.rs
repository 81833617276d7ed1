//! Arithmetic on `half`. A value is its bits; an operation widens its operands and rounds its result once.
//!
//! `float` has more than twice the precision of `half`, so rounding a sum, product, quotient or square root to
//! `float` first cannot change the result. A fused multiply-add needs `double` for the same guarantee.

use oxalis_ir::{BinaryOp, CastOp, Op, UnaryOp, Wrap};
use smallvec::SmallVec;

use super::Checker;
use crate::source::Loc;
use crate::tree::ExprRef;
use crate::types::{Scalar, Type};

const SIGN: u64 = 0x8000;

/// The bits of a `double`'s fraction that a `float` lacks.
const BEYOND_FLOAT: u64 = (1 << 29) - 1;

impl<'a> Checker<'a> {
    /// A floating-point operation on halves; `None` for any other operation or operands.
    pub(super) fn half_op(
        &self,
        op: &Op,
        ty: Type<'a>,
        operands: &[ExprRef<'a>],
        loc: Loc,
    ) -> Option<ExprRef<'a>> {
        let first = operands.first().filter(|first| first.ty.element() == Some(Scalar::Half))?;
        let working = match *op {
            Op::Unary(UnaryOp::FNeg) => return Some(self.with_bits(BinaryOp::Xor, first, SIGN)),
            Op::Unary(UnaryOp::FAbs) => return Some(self.with_bits(BinaryOp::And, first, !SIGN)),
            Op::Unary(op) if op.is_float() => Scalar::Float,
            Op::Binary(op, _) if op.is_float() => Scalar::Float,
            Op::Compare(op) if op.is_float() => Scalar::Float,
            Op::Fma => Scalar::Double,
            _ => return None,
        };
        let wide: SmallVec<[_; 3]> =
            operands.iter().map(|operand| self.convert_lanes(operand, working)).collect();
        Some(match op {
            Op::Compare(_) => self.op(op.clone(), ty, &wide, loc),
            _ => self.narrow_to_half(self.op(op.clone(), wide[0].ty, &wide, loc)),
        })
    }

    pub(super) fn widen_half(&self, half: ExprRef<'a>) -> ExprRef<'a> {
        self.op(Op::Cast(CastOp::HalfToFloat), half.ty.with_element(Scalar::Float), &[half], half.loc)
    }

    /// Any integer that `float` has to round is beyond the range of `half`, so only `double` needs care.
    pub(super) fn narrow_to_half(&self, mut value: ExprRef<'a>) -> ExprRef<'a> {
        if value.ty.element() == Some(Scalar::Double) {
            value = self.round_to_odd(value);
        }
        let single = self.convert_lanes(value, Scalar::Float);
        self.op(Op::Cast(CastOp::FloatToHalf), value.ty.with_element(Scalar::Half), &[single], value.loc)
    }

    /// Cuts a `double` to the precision of `float`, and sets the last bit if anything was cut.
    fn round_to_odd(&self, value: ExprRef<'a>) -> ExprRef<'a> {
        let bits = self.op(Op::Bitcast, value.ty.with_element(Scalar::ULong), &[value], value.loc);
        let odd = self.sharing(bits, |bits| {
            let cut = self.with_bits(BinaryOp::And, bits, BEYOND_FLOAT);
            let carried = self.with_bits(BinaryOp::Add, cut, BEYOND_FLOAT);
            let sticky = self.op(Op::Binary(BinaryOp::Or, Wrap::ANY), bits.ty, &[bits, carried], value.loc);
            self.with_bits(BinaryOp::And, sticky, !BEYOND_FLOAT)
        });
        self.op(Op::Bitcast, value.ty, &[odd], value.loc)
    }

    fn with_bits(&self, op: BinaryOp, value: ExprRef<'a>, bits: u64) -> ExprRef<'a> {
        let operands = [value, self.constant(value.ty, bits, value.loc)];
        self.op(Op::Binary(op, Wrap::ANY), value.ty, &operands, value.loc)
    }
}
