//! Vectors of `bool`. A mask keeps the width at which it was computed until a use needs another, and its
//! complement is only noted, since most uses can absorb it.

use oxalis_ir::{BinaryOp, Value};

use super::shuffle::distinct;
use super::{MASK_WIDTH, Selector, Val, by_width};
use crate::machine::{Cond, Op, Reg};

fn low_bits(count: u8) -> i64 {
    (u64::MAX >> (64 - count)) as i64
}

impl Selector<'_> {
    /// A mask at a width, perhaps inverted.
    pub fn raw_mask(&self, value: Value, width: u8) -> Val {
        if self.source[value].op.is_floating() {
            return self.constant(value, width);
        }
        let mask = &self.values[value];
        let resized =
            if width < mask.width { self.narrow_mask(mask, width) } else { self.resize(mask, width, true) };
        Val { inverted: mask.inverted, ..resized }
    }

    pub fn mask(&self, value: Value, width: u8) -> Val {
        let mask = self.raw_mask(value, width);
        if mask.inverted { self.each([&mask], |p, [mask]| p.xor(mask, p.ones())) } else { mask }
    }

    /// A scalar `bool` as 0 or -1.
    pub fn bool_to_mask(&self, value: Value) -> Reg {
        match self.source.as_constant(value) {
            Some(bit) => self.b.int(-(bit as i64)),
            None => self.b.op1(Op::Neg, 8, self.extend(self.reg(value), 1, 8, false)),
        }
    }

    pub fn is_all_on(&self, mask: Value) -> bool {
        self.source.as_constant(mask) == Some(1)
    }

    pub fn mask_logic(&self, op: BinaryOp, a: Value, b: Value) -> Val {
        if op == BinaryOp::Xor && self.is_all_on(b) {
            let mask = self.get(a);
            return Val { inverted: !mask.inverted, ..mask };
        }
        let width = match (self.values[a].width, self.values[b].width) {
            (0, 0) => MASK_WIDTH,
            (width, 0) | (0, width) => width,
            (first, second) if first == second => first,
            _ => MASK_WIDTH,
        };
        let (a, b) = (self.raw_mask(a, width), self.raw_mask(b, width));
        if op == BinaryOp::Xor {
            return Val {
                inverted: a.inverted != b.inverted,
                ..self.each([&a, &b], |p, [a, b]| p.xor(a, b))
            };
        }
        // `a | b` is `!(!a & !b)`.
        let is_or = op == BinaryOp::Or;
        let complemented = (a.inverted != is_or, b.inverted != is_or);
        let mask = self.each([&a, &b], |p, [a, b]| match complemented {
            (false, false) => p.and(a, b),
            (false, true) => p.and_not(a, b),
            (true, false) => p.and_not(b, a),
            (true, true) => p.or(a, b),
        });
        Val { inverted: is_or != (complemented == (true, true)), ..mask }
    }

    /// Bit N from lane N of the registers as they are; the bits above are zero.
    fn sign_bits(&self, mask: &Val) -> Reg {
        if mask.width == 2 || mask.parts.len() > 2 {
            return self.sign_bits(&self.narrow_mask(mask, 1));
        }
        let op = by_width([Op::Vpmovmskb, Op::Vpmovmskb, Op::Vmovmskps, Op::Vmovmskpd], mask.width);
        let mut bits = self.b.op1(op, mask.size(), mask.reg());
        if let Some(&upper) = mask.parts.get(1) {
            let upper = self.b.op1_imm(Op::ShlImm, 8, self.b.op1(op, 32, upper), (32 / mask.width).into());
            bits = self.b.op2(Op::Or, 8, bits, upper);
        }
        match mask.bytes() {
            16 | 32 | 64 => bits,
            _ => self.scalar_binary(BinaryOp::And, 8, bits, self.b.int(low_bits(mask.lanes))),
        }
    }

    pub fn mask_bits(&self, value: Value) -> Reg {
        let mask = self.get(value);
        match mask.lanes {
            1 => self.extend(mask.reg(), 1, 8, false),
            _ if mask.inverted => {
                self.scalar_binary(BinaryOp::Xor, 8, self.sign_bits(&mask), self.b.int(low_bits(mask.lanes)))
            }
            _ => self.sign_bits(&mask),
        }
    }

    /// Sets the flags from whether any lane is set, or all are.
    pub fn test_lanes(&self, value: Value, all: bool) -> Cond {
        let mut mask = self.get(value);
        if mask.lanes == 1 {
            self.b.effect_imm(Op::TestImm, 1, mask.reg(), 1);
            return Cond::NOT_EQUAL;
        }
        let inverted = mask.inverted;
        let all = all != inverted;
        if mask.bytes().is_multiple_of(32) {
            let op = if all { Op::Vpand } else { Op::Vpor };
            let different = distinct(mask.parts.iter().copied());
            let merged = different[1..].iter().fold(mask.reg(), |a, &b| self.b.op2(op, 32, a, b));
            let width = if mask.width == 2 { 1 } else { mask.width };
            mask = Val::from_parts(width, 32 / width, |_| merged);
        }
        let (bits, size) = (self.sign_bits(&mask), if mask.lanes > 32 { 8 } else { 4 });
        let expected = self.b.int(if all { low_bits(mask.lanes) } else { 0 });
        match self.immediate(expected, size) {
            Some(imm) => self.b.effect_imm(Op::CmpImm, size, bits, imm),
            None => self.b.effect(Op::Cmp, size, bits, expected),
        }
        if all != inverted { Cond::EQUAL } else { Cond::NOT_EQUAL }
    }
}
