//! Conversions between element types, which move lanes between registers when the width changes.

use oxalis_ir::{self as ir, BinaryOp, CastOp, Scalar, Type, UnaryOp, Value};

use super::float::NEAREST;
use super::{Selector, Val, class_of, size_for};
use crate::machine::{Cond, Op, Reg, VECTOR, is_vector};

const TWO_31: f64 = (1u64 << 31) as f64;
/// From here up, a double's last bit counts ones.
const TWO_52: f64 = (1u64 << 52) as f64;
const TWO_63: f64 = (1u64 << 63) as f64;
/// From here up, it counts units of 2³².
const TWO_84: f64 = (1u128 << 84) as f64;

fn extension(from: u8, to: u8, signed: bool) -> Op {
    let (zero, sign) = match (from, to) {
        (1, 2) => (Op::Vpmovzxbw, Op::Vpmovsxbw),
        (1, 4) => (Op::Vpmovzxbd, Op::Vpmovsxbd),
        (1, _) => (Op::Vpmovzxbq, Op::Vpmovsxbq),
        (2, 4) => (Op::Vpmovzxwd, Op::Vpmovsxwd),
        (2, _) => (Op::Vpmovzxwq, Op::Vpmovsxwq),
        _ => (Op::Vpmovzxdq, Op::Vpmovsxdq),
    };
    if signed { sign } else { zero }
}

impl Selector<'_> {
    pub fn cast(&self, op: CastOp, operand: Value, ty: Type) -> Val {
        let width = ty.elem.bytes() as u8;
        if self.source.ty(operand).elem == Scalar::Bool {
            return self.extend_bool(operand, width, op == CastOp::SExt);
        }
        let signed = matches!(op, CastOp::SExt | CastOp::SToF);
        let extends = signed || matches!(op, CastOp::ZExt | CastOp::UToF);
        if let Some(wide) = extends
            .then(|| self.extend_in_place(operand, signed))
            .flatten()
            .filter(|wide| wide.width <= width)
        {
            return if ty.elem.is_float() {
                self.int_to_float(&wide, width, true)
            } else {
                self.resize(&wide, width, signed)
            };
        }
        let a = &self.get(operand);
        match op {
            CastOp::Trunc | CastOp::ZExt => self.resize(a, width, false),
            CastOp::SExt => self.resize(a, width, true),
            CastOp::SToF | CastOp::UToF => self.int_to_float(a, width, op == CastOp::SToF),
            CastOp::FToS if ty.is_vector() && (a.width, width) == (4, 4) => {
                match self.match_unary(operand, ir::Op::Unary(UnaryOp::Rint)) {
                    Some(unrounded) => self.each([&self.get(unrounded)], |p, [a]| p.op1(Op::Vcvtps2dq, a)),
                    None => self.float_to_int(a, width, true),
                }
            }
            CastOp::FToS | CastOp::FToU => self.float_to_int(a, width, op == CastOp::FToS),
            CastOp::FConvert => self.float_to_float(a, width),
            CastOp::HalfToFloat => self.widen_with(Op::Vcvtph2ps, &self.in_vector_registers(a), 4),
            CastOp::FloatToHalf => self.bitcast(&self.narrow_with(Op::Vcvtps2ph, a), ty),
        }
    }

    /// A truncated vector extended back to the width that it had, without moving its lanes.
    fn extend_in_place(&self, narrow: Value, signed: bool) -> Option<Val> {
        let ty = self.source.ty(narrow);
        let wide =
            self.get(self.match_unary(narrow, ir::Op::Cast(CastOp::Trunc)).filter(|_| ty.is_vector())?);
        let spare = 8 * wide.width - ty.elem.bits() as u8;
        Some(self.each([&wide], |p, [a]| match signed {
            true => p.shift_right_signed(p.shift_left(a, spare), spare),
            false => p.and(a, p.splat(ty.elem.ones())),
        }))
    }

    fn extend_bool(&self, operand: Value, width: u8, signed: bool) -> Val {
        if !self.source.ty(operand).is_vector() {
            let reg = if signed {
                self.bool_to_mask(operand)
            } else {
                self.extend(self.reg(operand), 1, width, false)
            };
            Val::scalar(reg, width)
        } else if signed {
            self.mask(operand, width)
        } else {
            let mask = self.raw_mask(operand, width);
            self.each([&mask], |p, [bits]| {
                if mask.inverted { p.and_not(p.splat(1), bits) } else { p.and(bits, p.splat(1)) }
            })
        }
    }

    fn in_vector_registers(&self, a: &Val) -> Val {
        Val::from_parts(a.width, a.lanes, |part| self.to_vector(a.parts[part], a.width))
    }

    pub fn bitcast(&self, a: &Val, ty: Type) -> Val {
        let width = ty.elem.bytes() as u8;
        match class_of(ty) {
            VECTOR => Val { width, lanes: ty.lanes, ..self.in_vector_registers(a) },
            _ if is_vector(a.reg()) => Val::scalar(self.lane(&Val::scalar(a.reg(), width), 0, false), width),
            _ => a.clone(),
        }
    }

    /// Extends or truncates integers.
    pub fn resize(&self, a: &Val, width: u8, signed: bool) -> Val {
        if a.lanes == 1 {
            return Val::scalar(self.extend(a.reg(), a.width, width, signed), width);
        }
        if width > a.width {
            return self.widen_with(extension(a.width, width, signed), a, width);
        }
        let mut a = if a.width == 8 && width < 8 { self.halve(a, Op::Vshufps) } else { a.clone() };
        if width < a.width {
            // The packing instructions saturate.
            a = self.each([&a], |p, [a]| p.and(a, p.splat((1 << (8 * width)) - 1)));
        }
        while width < a.width {
            a = self.halve(&a, if a.width == 4 { Op::Vpackusdw } else { Op::Vpackuswb });
        }
        a
    }

    pub fn narrow_mask(&self, mask: &Val, width: u8) -> Val {
        match mask.width {
            from if from == width => mask.clone(),
            8 => self.narrow_mask(&self.halve(mask, Op::Vshufps), width),
            4 => self.narrow_mask(&self.halve(mask, Op::Vpackssdw), width),
            _ => self.halve(mask, Op::Vpacksswb),
        }
    }

    /// Halves the lanes' width with an instruction that packs two registers, 16 bytes at a time.
    fn halve(&self, a: &Val, pack: Op) -> Val {
        const EVEN_LANES: i64 = 0x88;
        const ORDER_QUARTERS: i64 = 0xd8;
        Val::from_parts(a.width / 2, a.lanes, |part| match a.parts[2 * part..] {
            [low, high, ..] => self.b.op1_imm(
                Op::Vpermpd,
                32,
                self.b.op2_imm(pack, 32, low, high, EVEN_LANES),
                ORDER_QUARTERS,
            ),
            _ => {
                let low = a.parts[2 * part];
                let high = if a.bytes_in(2 * part) > 16 { self.bytes_from(low, 16, 16) } else { low };
                self.b.op2_imm(pack, 16, low, high, EVEN_LANES)
            }
        })
    }

    /// Applies an instruction that reads the low part of a register.
    fn widen_with(&self, op: Op, a: &Val, width: u8) -> Val {
        let size = size_for(usize::from(width) * usize::from(a.lanes));
        let step = size / (width / a.width);
        Val::from_parts(width, a.lanes, |part| {
            let start = part * usize::from(step);
            let (reg, offset) = (a.parts[start / 32], (start % 32) as u8);
            match self.b.in_memory(reg, offset, step) {
                Some(mem) => self.b.op1(op, size, mem),
                None => self.b.op1(op, size, self.bytes_from(reg, offset, step)),
            }
        })
    }

    /// Applies an instruction that writes half a register.
    fn narrow_with(&self, op: Op, a: &Val) -> Val {
        let half = |&reg: &Reg| self.b.op1_imm(op, a.size(), reg, (NEAREST & 3).into());
        Val::from_parts(a.width / 2, a.lanes, |part| {
            let low = half(&a.parts[2 * part]);
            a.parts
                .get(2 * part + 1)
                .map_or(low, |high| self.b.op2_imm(Op::Vinsertf128, 32, low, half(high), 1))
        })
    }

    fn float_to_float(&self, a: &Val, width: u8) -> Val {
        match (a.lanes, width) {
            _ if width == a.width => a.clone(),
            (1, 8) => Val::scalar(self.b.op2(Op::Vcvtss2sd, 16, a.reg(), a.reg()), 8),
            (1, _) => Val::scalar(self.b.op2(Op::Vcvtsd2ss, 16, a.reg(), a.reg()), 4),
            (_, 8) => self.widen_with(Op::Vcvtps2pd, a, 8),
            _ => self.narrow_with(Op::Vcvtpd2ps, a),
        }
    }

    pub fn int_to_float(&self, a: &Val, width: u8, signed: bool) -> Val {
        match (a.width, width, signed) {
            _ if a.lanes == 1 => Val::scalar(self.scalar_to_float(a.reg(), a.width, width, signed), width),
            (..4, ..) => self.int_to_float(&self.resize(a, 4, signed), width, true),
            (4, 4, true) => self.each([a], |p, [a]| p.op1(Op::Vcvtdq2ps, a)),
            (4, 4, false) => self.each([a], |p, [a]| {
                let [high, low] =
                    [p.shift_right(a, 16), p.and(a, p.splat(0xffff))].map(|half| p.op1(Op::Vcvtdq2ps, half));
                p.op2(Op::Vaddps, p.op2(Op::Vmulps, high, p.float(65536.0)), low)
            }),
            (4, _, true) => self.widen_with(Op::Vcvtdq2pd, a, 8),
            (4, _, false) => self.each([&self.resize(a, 8, false)], |p, [a]| {
                p.op2(Op::Vsubpd, p.or(a, p.float(TWO_52)), p.float(TWO_52))
            }),
            (_, 8, _) => self.each([a], |p, [a]| {
                // Each half becomes the significand of a double; only the final sum rounds.
                let (flip, bias) = if signed { (1 << 31, TWO_63) } else { (0, 0.0) };
                let high = p.xor(p.shift_right(a, 32), p.splat(TWO_84.to_bits() | flip));
                let low = p.op2_imm(Op::Vblendps, a, p.float(TWO_52), 0xaa);
                p.op2(Op::Vaddpd, p.op2(Op::Vsubpd, high, p.float(TWO_84 + bias + TWO_52)), low)
            }),
            _ => {
                // Large numbers keep their last 11 bits as one sticky bit, so that going through doubles is exact.
                let exact = self.each([a], |p, [a]| {
                    let sticky =
                        p.and_not(p.or(a, p.add(p.and(a, p.splat(0x7ff)), p.splat(0x7ff))), p.splat(0x7ff));
                    let magnitude = if signed { p.add(a, p.splat(1 << 52)) } else { a };
                    p.blend(p.equal(p.shift_right(magnitude, 53), p.zero()), a, sticky)
                });
                self.float_to_float(&self.int_to_float(&exact, 8, signed), 4)
            }
        }
    }

    fn scalar_to_float(&self, a: Reg, from: u8, to: u8, signed: bool) -> Reg {
        let p = self.part(16, to);
        // Merging into zero avoids waiting for the register's last writer.
        let convert =
            |size, a| self.b.op2(if to == 4 { Op::Vcvtsi2ss } else { Op::Vcvtsi2sd }, size, p.zero(), a);
        if signed || from < 8 {
            let size = if signed { from.max(4) } else { 8 };
            return convert(size, self.extend(a, from, size, signed));
        }
        // A number with its top bit set is halved, keeping the lost bit for rounding, and doubled afterwards.
        let halved =
            self.b.op2(Op::Or, 8, self.b.op1_imm(Op::ShrImm, 8, a, 1), self.b.op1_imm(Op::AndImm, 4, a, 1));
        self.b.effect(Op::Test, 8, a, a);
        let float = Val::scalar(convert(8, self.choose(Cond::LESS, 8, halved, a)), to);
        let is_large = self.b.op1(Op::Vmovq, 16, self.b.op1_imm(Op::SarImm, 8, a, 63));
        self.float_binary(BinaryOp::FAdd, &float, &Val::scalar(p.and(float.reg(), is_large), to)).reg()
    }

    pub fn float_to_int(&self, a: &Val, width: u8, signed: bool) -> Val {
        match (a.width, width, signed) {
            _ if a.lanes == 1 => Val::scalar(self.scalar_to_int(a, width, signed), width),
            (_, ..4, _) => self.resize(&self.float_to_int(a, 4, true), width, false),
            (4, 4, true) => self.each([a], |p, [a]| p.op1(Op::Vcvttps2dq, a)),
            (4, 4, false) => self.each([a], |p, [a]| {
                // Too large a number gives the top bit alone; the other bits come from what is left below it.
                let [direct, rest] =
                    [a, p.op2(Op::Vsubps, a, p.float(TWO_31))].map(|x| p.op1(Op::Vcvttps2dq, x));
                p.or(direct, p.and(rest, p.shift_right_signed(direct, 31)))
            }),
            (_, 4, true) => self.narrow_with(Op::Vcvttpd2dq, a),
            (_, 4, false) => {
                let whole = self.float_unary(UnaryOp::FTrunc, a);
                self.resize(
                    &self.each([&whole], |p, [a]| p.op2(Op::Vaddpd, a, p.float(1.5 * TWO_52))),
                    4,
                    false,
                )
            }
            _ => self.each([&self.float_to_float(a, 8)], |p, [a]| {
                // The significand is shifted into place; whichever count is negative shifts everything out.
                let exponent = p.and(p.shift_right(a, 52), p.splat(0x7ff));
                let significand = p.or(p.and(a, p.splat((1 << 52) - 1)), p.splat(1 << 52));
                let unit = p.splat(TWO_52.to_bits() >> 52);
                let left = p.op2(Op::Vpsllvq, significand, p.sub(exponent, unit));
                let magnitude = p.or(left, p.op2(Op::Vpsrlvq, significand, p.sub(unit, exponent)));
                p.blend(a, p.sub(p.zero(), magnitude), magnitude)
            }),
        }
    }

    fn scalar_to_int(&self, a: &Val, width: u8, signed: bool) -> Reg {
        let op = if a.width == 4 { Op::Vcvttss2si } else { Op::Vcvttsd2si };
        let direct = self.b.op1(op, if signed { width.max(4) } else { 8 }, a.reg());
        if signed || width < 8 {
            return direct;
        }
        let top = Val::scalar(self.part(16, a.width).float(TWO_63), a.width);
        let rest = self.b.op1(op, 8, self.float_binary(BinaryOp::FSub, a, &top).reg());
        self.b.op2(Op::Or, 8, self.b.op2(Op::And, 8, rest, self.b.op1_imm(Op::SarImm, 8, direct, 63)), direct)
    }
}
