//! Short names for operations on one vector register, at a given size and lane width.

use super::builder::Builder;
use super::{Selector, Val, by_width};
use crate::machine::{Inst, Op, Reg};

#[derive(Clone, Copy)]
pub struct Part<'a, 'p> {
    pub b: &'a Builder<'p>,
    pub size: u8,
    pub width: u8,
}

impl<'p> Selector<'p> {
    pub fn part(&self, size: u8, width: u8) -> Part<'_, 'p> {
        Part { b: &self.b, size, width }
    }

    /// Applies a sequence to the corresponding registers of values that have one shape.
    pub fn each<const N: usize>(&self, operands: [&Val; N], sequence: impl Fn(Part, [Reg; N]) -> Reg) -> Val {
        let shape = operands[0];
        let part = self.part(shape.size(), shape.width);
        Val::from_parts(shape.width, shape.lanes, |at| {
            sequence(part, operands.map(|operand| operand.parts[at]))
        })
    }
}

impl Part<'_, '_> {
    pub fn with_width(self, width: u8) -> Self {
        Self { width, ..self }
    }

    pub fn bits(self) -> u8 {
        8 * self.width
    }

    pub fn splat(self, bits: u64) -> Reg {
        self.b.lanes(self.width, |_| bits)
    }

    pub fn float(self, number: f64) -> Reg {
        self.splat(if self.width == 4 { (number as f32).to_bits().into() } else { number.to_bits() })
    }

    pub fn zero(self) -> Reg {
        self.b.bytes([0; 32])
    }

    pub fn ones(self) -> Reg {
        self.b.bytes([0xff; 32])
    }

    pub fn sign_bit(self) -> Reg {
        self.splat(1 << (self.bits() - 1))
    }

    pub fn op1(self, op: Op, a: Reg) -> Reg {
        self.b.op1(op, self.size, a)
    }

    pub fn op1_imm(self, op: Op, a: Reg, imm: u8) -> Reg {
        self.b.op1_imm(op, self.size, a, imm.into())
    }

    pub fn op2(self, op: Op, a: Reg, b: Reg) -> Reg {
        self.b.op2(op, self.size, a, b)
    }

    pub fn op2_imm(self, op: Op, a: Reg, b: Reg, imm: u8) -> Reg {
        self.b.op2_imm(op, self.size, a, b, imm.into())
    }

    /// Applies the one of `ops` that suits the width.
    pub fn sized<const N: usize>(self, ops: [Op; N], a: Reg, b: Reg) -> Reg {
        self.op2(by_width(ops, self.width), a, b)
    }

    pub fn add(self, a: Reg, b: Reg) -> Reg {
        self.sized([Op::Vpaddb, Op::Vpaddw, Op::Vpaddd, Op::Vpaddq], a, b)
    }

    pub fn sub(self, a: Reg, b: Reg) -> Reg {
        self.sized([Op::Vpsubb, Op::Vpsubw, Op::Vpsubd, Op::Vpsubq], a, b)
    }

    pub fn and(self, a: Reg, b: Reg) -> Reg {
        self.op2(Op::Vpand, a, b)
    }

    /// `a & !b`
    pub fn and_not(self, a: Reg, b: Reg) -> Reg {
        self.op2(Op::Vpandn, b, a)
    }

    pub fn or(self, a: Reg, b: Reg) -> Reg {
        self.op2(Op::Vpor, a, b)
    }

    pub fn xor(self, a: Reg, b: Reg) -> Reg {
        self.op2(Op::Vpxor, a, b)
    }

    pub fn equal(self, a: Reg, b: Reg) -> Reg {
        self.sized([Op::Vpcmpeqb, Op::Vpcmpeqw, Op::Vpcmpeqd, Op::Vpcmpeqq], a, b)
    }

    pub fn greater(self, a: Reg, b: Reg) -> Reg {
        self.sized([Op::Vpcmpgtb, Op::Vpcmpgtw, Op::Vpcmpgtd, Op::Vpcmpgtq], a, b)
    }

    /// Unsigned `a > b`.
    pub fn above(self, a: Reg, b: Reg) -> Reg {
        let [a, b] = [a, b].map(|reg| match self.b.as_bytes(reg) {
            Some(mut bytes) => {
                bytes.chunks_mut(self.width.into()).for_each(|lane| lane[lane.len() - 1] ^= 0x80);
                self.b.bytes(bytes)
            }
            None => self.xor(reg, self.sign_bit()),
        });
        self.greater(a, b)
    }

    /// Takes each lane from `then` or `otherwise`. For 4 and 8 bytes only the top bit of the mask's lane counts.
    pub fn blend(self, mask: Reg, then: Reg, otherwise: Reg) -> Reg {
        let op = by_width([Op::Vpblendvb, Op::Vpblendvb, Op::Vblendvps, Op::Vblendvpd], self.width);
        self.b.define(Inst { a: otherwise, b: then.into(), c: mask, ..Inst::new(op, self.size) })
    }

    /// Takes the lanes that pass a test from `then`, and the others from `otherwise`.
    pub fn blend_lanes(self, test: impl Fn(usize) -> bool, then: Reg, otherwise: Reg) -> Reg {
        if self.width < 4 {
            return self.blend(
                self.b.lanes(self.width, |lane| u64::from(test(lane)).wrapping_neg()),
                then,
                otherwise,
            );
        }
        let words =
            (0..8).fold(0, |imm, word| imm | u8::from(test(4 * word / usize::from(self.width))) << word);
        self.op2_imm(Op::Vblendps, otherwise, then, words)
    }

    pub fn shift_left(self, a: Reg, count: u8) -> Reg {
        match (count, self.width) {
            (0, _) => a,
            (1, _) => self.add(a, a),
            (_, 1) => self.and(self.op1_imm(Op::VpsllwImm, a, count), self.splat(0xff << count)),
            _ => self.op1_imm(
                by_width([Op::VpsllwImm, Op::VpslldImm, Op::VpsllqImm], self.width / 2),
                a,
                count,
            ),
        }
    }

    pub fn shift_right(self, a: Reg, count: u8) -> Reg {
        match (count, self.width) {
            (0, _) => a,
            (_, 1) => self.and(self.op1_imm(Op::VpsrlwImm, a, count), self.splat(0xff >> count)),
            _ => self.op1_imm(
                by_width([Op::VpsrlwImm, Op::VpsrldImm, Op::VpsrlqImm], self.width / 2),
                a,
                count,
            ),
        }
    }

    pub fn shift_right_signed(self, a: Reg, count: u8) -> Reg {
        match self.width {
            2 => self.op1_imm(Op::VpsrawImm, a, count),
            4 => self.op1_imm(Op::VpsradImm, a, count),
            _ if count == self.bits() - 1 => self.greater(self.zero(), a),
            8 if count < 32 => {
                let high = self.op1_imm(Op::VpsradImm, a, count);
                self.op2_imm(Op::Vblendps, self.shift_right(a, count), high, 0xaa)
            }
            _ => {
                let sign = self.splat(1 << (self.bits() - 1 - count));
                self.sub(self.xor(self.shift_right(a, count), sign), sign)
            }
        }
    }
}
