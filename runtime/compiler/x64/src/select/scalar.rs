//! Integer arithmetic in general registers. Narrow integers use 32-bit instructions, and are extended only where
//! their upper bits would matter.

use oxalis_ir::{BinaryOp, UnaryOp, Value};

use super::{Selector, by_width};
use crate::machine::{Cond, Mem, Op, RAX, RDX, Reg};

/// The number in the low `width` bytes of `bits`.
pub fn extended(bits: i64, width: u8, signed: bool) -> i64 {
    let spare = 64 - 8 * width;
    if signed { bits << spare >> spare } else { ((bits as u64) << spare >> spare) as i64 }
}

pub fn is_signed(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, SMulHi | SDiv | SRem | AShr | SMin | SMax)
}

impl Selector<'_> {
    /// The operand as an immediate, if it can be one.
    pub fn immediate(&self, reg: Reg, width: u8) -> Option<i64> {
        self.b
            .as_int(reg)
            .map(|bits| extended(bits, width, true))
            .filter(|&number| i32::try_from(number).is_ok())
    }

    pub fn extend(&self, reg: Reg, from: u8, to: u8, signed: bool) -> Reg {
        match self.b.as_int(reg) {
            _ if from >= to => reg,
            Some(bits) => self.b.int(extended(bits, from, signed)),
            None if signed => {
                self.b.op1(by_width([Op::MovsxByte, Op::MovsxWord, Op::Movsxd], from), to.max(4), reg)
            }
            None if self.b.is_zero_extended(reg, from) => reg,
            None => self.b.op1(by_width([Op::MovzxByte, Op::MovzxWord, Op::Mov], from), 4, reg),
        }
    }

    /// `then` if the flags just set meet the condition, or else `otherwise`.
    pub fn choose(&self, cond: Cond, size: u8, then: Reg, otherwise: Reg) -> Reg {
        self.b.op2_imm(Op::Cmov, size, otherwise, then, cond.0.into())
    }

    pub fn scalar_unary(&self, op: UnaryOp, width: u8, a: Reg) -> Reg {
        let (size, bits) = (width.max(4), i64::from(8 * width));
        let whole = self.extend(a, width, size, op == UnaryOp::Abs);
        match op {
            UnaryOp::Abs => self.scalar_binary(BinaryOp::SMax, size, self.b.op1(Op::Neg, size, whole), whole),
            UnaryOp::Clz if width < 4 => {
                self.b.op1_imm(Op::AddImm, 4, self.b.op1(Op::Lzcnt, 4, whole), bits - 32)
            }
            UnaryOp::Clz => self.b.op1(Op::Lzcnt, size, a),
            UnaryOp::Ctz if width < 4 => self.b.op1(Op::Tzcnt, 4, self.b.op1_imm(Op::OrImm, 4, a, 1 << bits)),
            UnaryOp::Ctz => self.b.op1(Op::Tzcnt, size, a),
            _ => self.b.op1(Op::Popcnt, size, whole),
        }
    }

    /// Like [`Self::scalar_binary`], but looks at how the operands were computed.
    pub fn scalar_pattern(&self, op: BinaryOp, width: u8, a: Value, b: Value) -> Reg {
        for (x, y) in [(a, b), (b, a)] {
            if op == BinaryOp::Add
                && let Some((index, scale)) = self.match_scaled(y).filter(|_| self.is_near(y))
                && self.source.as_constant(x).is_none()
            {
                return self.b.op1(
                    Op::Lea,
                    width.max(4),
                    Mem::at(self.reg(x)).indexed(self.reg(index), scale),
                );
            }
            if op == BinaryOp::And
                && let Some(complement) = self.match_not(y)
            {
                return self.b.op2(Op::Andn, width.max(4), self.reg(complement), self.reg(x));
            }
        }
        self.scalar_binary(op, width, self.reg(a), self.reg(b))
    }

    pub fn scalar_binary(&self, op: BinaryOp, width: u8, a: Reg, b: Reg) -> Reg {
        use BinaryOp::*;
        let size = width.max(4);
        let immediate = self.immediate(b, width);
        let simple = |with_register, with_immediate| match immediate {
            Some(imm) => self.b.op1_imm(with_immediate, size, a, imm),
            None => self.b.op2(with_register, size, a, b),
        };
        let extreme = |cond| {
            self.b.effect(Op::Cmp, width, a, b);
            self.choose(cond, size, b, a)
        };
        match (op, immediate) {
            (Add, _) => simple(Op::Add, Op::AddImm),
            (Sub, Some(imm)) if imm != i32::MIN.into() => self.b.op1_imm(Op::AddImm, size, a, -imm),
            (Sub, _) if self.b.as_int(a) == Some(0) => self.b.op1(Op::Neg, size, b),
            (Sub, _) => self.b.op2(Op::Sub, size, a, b),
            (Mul, Some(imm @ (3 | 5 | 9))) => self.b.op1(Op::Lea, size, Mem::at(a).indexed(a, imm as u8 - 1)),
            (Mul, Some(imm @ 2..)) if imm.count_ones() == 1 => {
                self.b.op1_imm(Op::ShlImm, size, a, imm.ilog2().into())
            }
            (Mul, _) => simple(Op::Imul, Op::ImulImm),
            (And, _) if width == 8 && self.b.as_int(b) == Some(0xffff_ffff) => self.extend(a, 4, 8, false),
            (And, _) => simple(Op::And, Op::AndImm),
            (Or, _) => simple(Op::Or, Op::OrImm),
            (Xor, _) => simple(Op::Xor, Op::XorImm),
            (Shl | LShr | AShr, _) => self.scalar_shift(op, width, a, b),
            (Rotl, _) => self.scalar_rotate(width, a, b),
            (SMulHi | UMulHi, _) => self.scalar_multiply_high(is_signed(op), width, a, b),
            (SMin, _) => extreme(Cond::GREATER),
            (SMax, _) => extreme(Cond::LESS),
            (UMin, _) => extreme(Cond::ABOVE),
            (UMax, _) => extreme(Cond::BELOW),
            _ => self.scalar_divide(op, width, a, b),
        }
    }

    fn scalar_shift(&self, op: BinaryOp, width: u8, a: Reg, count: Reg) -> Reg {
        let (size, limit) = (width.max(4), i64::from(8 * width - 1));
        let (variable, constant, a) = match op {
            BinaryOp::Shl => (Op::Shlx, Op::ShlImm, a),
            BinaryOp::LShr => (Op::Shrx, Op::ShrImm, self.extend(a, width, size, false)),
            _ => (Op::Sarx, Op::SarImm, self.extend(a, width, size, true)),
        };
        match self.b.as_int(count) {
            Some(count) => self.b.op1_imm(constant, size, a, count & limit),
            None if width < 4 => self.b.op2(variable, size, self.b.op1_imm(Op::AndImm, 4, count, limit), a),
            None => self.b.op2(variable, size, count, a),
        }
    }

    fn scalar_rotate(&self, width: u8, a: Reg, count: Reg) -> Reg {
        let (size, limit) = (width.max(4), i64::from(8 * width - 1));
        match self.b.as_int(count) {
            Some(count) if width < 4 => self.b.op1_imm(Op::RolImm, width, a, count & limit),
            Some(count) => self.b.op1_imm(Op::Rorx, size, a, count.wrapping_neg() & limit),
            None => {
                let right = self.scalar_shift(BinaryOp::LShr, width, a, self.b.op1(Op::Neg, 4, count));
                self.b.op2(Op::Or, size, self.scalar_shift(BinaryOp::Shl, width, a, count), right)
            }
        }
    }

    fn scalar_multiply_high(&self, signed: bool, width: u8, a: Reg, b: Reg) -> Reg {
        if width == 8 {
            return self.b.op2_imm(if signed { Op::ImulHigh } else { Op::MulHigh }, 8, a, b, RDX.into());
        }
        let [a, b] = [a, b].map(|reg| self.extend(reg, width, 8, signed));
        self.b.op1_imm(Op::ShrImm, 8, self.scalar_binary(BinaryOp::Mul, 8, a, b), (8 * width).into())
    }

    /// The processor traps on a divisor of 0 and on signed overflow, so 0 and -1 are replaced by 1.
    fn scalar_divide(&self, op: BinaryOp, width: u8, a: Reg, b: Reg) -> Reg {
        let (size, signed) = (width.max(4), is_signed(op));
        let [mut a, b] = [a, b].map(|reg| self.extend(reg, width, size, signed));
        if op == BinaryOp::SDiv {
            let negated = self.b.op1(Op::Neg, size, a);
            self.b.effect_imm(Op::CmpImm, size, b, -1);
            a = self.choose(Cond::EQUAL, size, negated, a);
        }
        self.b.effect_imm(
            Op::CmpImm,
            size,
            if signed { self.b.op1_imm(Op::AddImm, size, b, 1) } else { b },
            2,
        );
        let divisor = self.choose(Cond::ABOVE_EQUAL, size, b, self.b.int(1));
        let result = if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) { RAX } else { RDX };
        self.b.op2_imm(if signed { Op::Idiv } else { Op::Div }, size, a, divisor, result.into())
    }
}
