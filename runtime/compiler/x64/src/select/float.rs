//! Floating-point arithmetic, on scalars and vectors alike.

use oxalis_ir::{self as ir, BinaryOp, UnaryOp, Value};

use super::{Selector, Val};
use crate::machine::{Form, Inst, Op, fma};

/// The rounding immediates, without the precision exception.
pub const NEAREST: u8 = 8;
const DOWN: u8 = 9;
const UP: u8 = 10;
pub const TOWARDS_ZERO: u8 = 11;

/// Chooses among the `ps`, `pd`, `ss` and `sd` forms of an instruction.
pub fn form_for(value: &Val, forms: [Op; 4]) -> Op {
    forms[usize::from(value.width == 8) + 2 * usize::from(value.lanes == 1)]
}

impl Selector<'_> {
    pub fn float_unary(&self, op: UnaryOp, a: &Val) -> Val {
        const ROUND: [Op; 4] = [Op::Vroundps, Op::Vroundpd, Op::Vroundss, Op::Vroundsd];
        let (forms, imm) = match op {
            UnaryOp::FNeg => return self.each([a], |p, [a]| p.op2(Op::Vxorps, a, p.sign_bit())),
            UnaryOp::FAbs => {
                return self.each([a], |p, [a]| p.op2(Op::Vandps, a, p.splat((1 << (p.bits() - 1)) - 1)));
            }
            UnaryOp::Sqrt => ([Op::Vsqrtps, Op::Vsqrtpd, Op::Vsqrtss, Op::Vsqrtsd], 0),
            UnaryOp::Floor => (ROUND, DOWN),
            UnaryOp::Ceil => (ROUND, UP),
            UnaryOp::FTrunc => (ROUND, TOWARDS_ZERO),
            _ => (ROUND, NEAREST),
        };
        let op = form_for(a, forms);
        self.each([a], |p, [a]| {
            if op.row().form == Form::Rm { p.op1_imm(op, a, imm) } else { p.op2_imm(op, a, a, imm) }
        })
    }

    pub fn float_binary(&self, op: BinaryOp, a: &Val, b: &Val) -> Val {
        let forms = match op {
            BinaryOp::FAdd => [Op::Vaddps, Op::Vaddpd, Op::Vaddss, Op::Vaddsd],
            BinaryOp::FSub => [Op::Vsubps, Op::Vsubpd, Op::Vsubss, Op::Vsubsd],
            BinaryOp::FMul => [Op::Vmulps, Op::Vmulpd, Op::Vmulss, Op::Vmulsd],
            BinaryOp::FDiv => [Op::Vdivps, Op::Vdivpd, Op::Vdivss, Op::Vdivsd],
            BinaryOp::FLesser => [Op::Vminps, Op::Vminpd, Op::Vminss, Op::Vminsd],
            _ => [Op::Vmaxps, Op::Vmaxpd, Op::Vmaxss, Op::Vmaxsd],
        };
        let op = form_for(a, forms);
        self.each([a, b], |p, [a, b]| p.op2(op, a, b))
    }

    pub fn fma(&self, operands: [Value; 3]) -> Val {
        let negations = operands.map(|operand| self.match_unary(operand, ir::Op::Unary(UnaryOp::FNeg)));
        let [x, y, z] = [0, 1, 2].map(|at| self.get(negations[at].unwrap_or(operands[at])));
        let [first, second, addend] = negations.map(|negation| i64::from(negation.is_some()));
        self.multiply_add([&x, &y, &z], (first ^ second) * fma::NEGATE_PRODUCT + addend * fma::NEGATE_ADDEND)
    }

    pub fn multiply_add(&self, operands: [&Val; 3], signs: i64) -> Val {
        let op = form_for(operands[0], [Op::FmaPs, Op::FmaPd, Op::FmaSs, Op::FmaSd]);
        self.each(operands, |p, [a, c, b]| {
            self.b.define(Inst { a, b: b.into(), c, imm: fma::ORDER_213 | signs, ..Inst::new(op, p.size) })
        })
    }
}
