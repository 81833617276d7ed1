//! Integer arithmetic on vectors. What AVX2 lacks at one width is done at a wider one, or else lane by lane.

use oxalis_ir::{self as ir, BinaryOp, CastOp, UnaryOp, Value};

use super::part::Part;
use super::scalar::is_signed;
use super::{Selector, Val, by_width};
use crate::machine::{Op, Reg};

impl Selector<'_> {
    pub fn vector_unary(&self, op: UnaryOp, a: &Val) -> Val {
        match (op, a.width) {
            (UnaryOp::Abs, 8) => self.each([a], |p, [a]| p.blend(a, p.sub(p.zero(), a), a)),
            (UnaryOp::Abs, _) => {
                self.each([a], |p, [a]| p.op1(by_width([Op::Vpabsb, Op::Vpabsw, Op::Vpabsd], p.width), a))
            }
            (UnaryOp::Clz, 4) => self.each([a], |p, [a]| leading_zeros(p, a)),
            (UnaryOp::Clz, _) => self.each([a], |p, [a]| {
                let smeared = (0..p.bits().ilog2()).fold(a, |a, step| p.or(a, p.shift_right(a, 1 << step)));
                population(p, p.xor(smeared, p.ones()))
            }),
            (UnaryOp::Ctz, _) => self.each([a], |p, [a]| population(p, p.and_not(p.add(a, p.ones()), a))),
            _ => self.each([a], |p, [a]| population(p, a)),
        }
    }

    /// Like [`Self::vector_binary`], but looks at how the operands were computed.
    pub fn vector_pattern(&self, op: BinaryOp, a: Value, b: Value) -> Val {
        use BinaryOp::*;
        let (first, second) = (self.get(a), self.get(b));
        for (x, y) in [(&first, b), (&second, a)] {
            if op == And
                && let Some(complement) = self.match_not(y)
            {
                return self.each([x, &self.get(complement)], |p, [x, complement]| p.and_not(x, complement));
            }
            if op == Add
                && let Some(flag) = self.match_unary(y, ir::Op::Cast(CastOp::ZExt))
                && self.source.ty(flag).elem == ir::Scalar::Bool
            {
                return self.each([x, &self.mask(flag, x.width)], |p, [x, mask]| p.sub(x, mask));
            }
        }
        let count = self.source.as_constant(b).map(|count| (count % u64::from(8 * first.width)) as u8);
        match (op, count) {
            (Shl, Some(count)) => self.each([&first], |p, [a]| p.shift_left(a, count)),
            (LShr, Some(count)) => self.each([&first], |p, [a]| p.shift_right(a, count)),
            (AShr, Some(count)) => self.each([&first], |p, [a]| p.shift_right_signed(a, count)),
            (Rotl, Some(count)) => self.each([&first], |p, [a]| rotate(p, a, count)),
            (Mul, _)
                if matches!(first.width, 1 | 8)
                    && let Some(factor @ 2..) = self.source.as_constant(b)
                    && (factor - 1).is_power_of_two() =>
            {
                self.each([&first], |p, [a]| p.add(p.shift_left(a, (factor - 1).ilog2() as u8), a))
            }
            (Mul, _) if first.width == 8 => {
                let [a, b] = [a, b].map(|factor| self.fits_32_bits(factor));
                self.each([&first, &second], |p, factors| multiply_long(p, factors, [a, b]))
            }
            _ => self.vector_binary(op, &first, &second),
        }
    }

    fn fits_32_bits(&self, value: Value) -> Fit {
        let value = self.match_unary(value, ir::Op::Splat).unwrap_or(value);
        let value = self
            .match_constant(value, BinaryOp::UMax)
            .filter(|&(_, least)| least == 1)
            .map_or(value, |(x, _)| x);
        let constant = self.source.as_constant(value);
        let masked =
            self.match_constant(value, BinaryOp::And).is_some_and(|(_, bits)| u32::try_from(bits).is_ok());
        let shifted = self.match_constant(value, BinaryOp::LShr).is_some_and(|(_, count)| count & 32 != 0);
        let is_cast = |op| self.source[value].op == ir::Op::Cast(op);
        Fit {
            unsigned: is_cast(CastOp::ZExt)
                || masked
                || shifted
                || constant.is_some_and(|bits| bits >> 32 == 0),
            signed: is_cast(CastOp::SExt) || constant.is_some_and(|bits| i32::try_from(bits as i64).is_ok()),
        }
    }

    fn vector_binary(&self, op: BinaryOp, a: &Val, b: &Val) -> Val {
        use BinaryOp::*;
        let each =
            |sequence: &dyn Fn(Part, Reg, Reg) -> Reg| self.each([a, b], |p, [a, b]| sequence(p, a, b));
        let sized = |ops: [Op; 3]| each(&|p, a, b| p.sized(ops, a, b));
        match (op, a.width) {
            (Add, _) => each(&|p, a, b| p.add(a, b)),
            (Sub, _) => each(&|p, a, b| p.sub(a, b)),
            (And, _) => each(&|p, a, b| p.and(a, b)),
            (Or, _) => each(&|p, a, b| p.or(a, b)),
            (Xor, _) => each(&|p, a, b| p.xor(a, b)),
            (Mul, 1) => each(&multiply_bytes),
            (Mul, 2) => each(&|p, a, b| p.op2(Op::Vpmullw, a, b)),
            (Mul, _) => each(&|p, a, b| p.op2(Op::Vpmulld, a, b)),
            (SMin, 8) => each(&|p, a, b| p.blend(p.greater(a, b), b, a)),
            (SMax, 8) => each(&|p, a, b| p.blend(p.greater(a, b), a, b)),
            (UMin, 8) => each(&|p, a, b| p.blend(p.above(a, b), b, a)),
            (UMax, 8) => each(&|p, a, b| p.blend(p.above(a, b), a, b)),
            (SMin, _) => sized([Op::Vpminsb, Op::Vpminsw, Op::Vpminsd]),
            (SMax, _) => sized([Op::Vpmaxsb, Op::Vpmaxsw, Op::Vpmaxsd]),
            (UMin, _) => sized([Op::Vpminub, Op::Vpminuw, Op::Vpminud]),
            (UMax, _) => sized([Op::Vpmaxub, Op::Vpmaxuw, Op::Vpmaxud]),
            (Rotl, _) => {
                let right = self.vector_binary(LShr, a, &self.each([b], |p, [b]| p.sub(p.zero(), b)));
                self.vector_binary(Or, &self.vector_binary(Shl, a, b), &right)
            }
            (Shl | LShr | AShr, _) => {
                let count = self.each([b], |p, [count]| reduce_count(p, count));
                let [wide, count] =
                    [a, &count].map(|operand| self.resize(operand, a.width.max(4), op == AShr));
                self.resize(
                    &self.each([&wide, &count], |p, [a, count]| shift(p, op, a, count)),
                    a.width,
                    false,
                )
            }
            (SMulHi | UMulHi, 1) => {
                let [a, b] = [a, b].map(|operand| self.resize(operand, 2, is_signed(op)));
                self.resize(
                    &self.each([&a, &b], |p, [a, b]| p.shift_right(p.op2(Op::Vpmullw, a, b), 8)),
                    1,
                    false,
                )
            }
            (SMulHi, 2) => each(&|p, a, b| p.op2(Op::Vpmulhw, a, b)),
            (UMulHi, 2) => each(&|p, a, b| p.op2(Op::Vpmulhuw, a, b)),
            (SMulHi, 4) => each(&|p, a, b| multiply_high(p, Op::Vpmuldq, a, b)),
            (UMulHi, 4) => each(&|p, a, b| multiply_high(p, Op::Vpmuludq, a, b)),
            (UMulHi, 8) if a.lanes >= 4 => each(&multiply_high_long),
            (SMulHi, 8) if a.lanes >= 4 => each(&|p, a, b| {
                let excess = p.add(p.and(p.greater(p.zero(), a), b), p.and(p.greater(p.zero(), b), a));
                p.sub(multiply_high_long(p, a, b), excess)
            }),
            (SDiv | UDiv | SRem | URem, ..8) => self.vector_divide(op, a, b),
            _ => {
                let lane =
                    |at| self.scalar_binary(op, a.width, self.lane(a, at, false), self.lane(b, at, false));
                self.build((0..a.lanes).map(lane), a.width, a.lanes)
            }
        }
    }

    /// Divides in a floating-point type that holds the operands exactly. The quotient cannot round up to the next
    /// integer, since it is at least 1 / divisor below it.
    fn vector_divide(&self, op: BinaryOp, a: &Val, b: &Val) -> Val {
        let (signed, float) = (is_signed(op), if a.width == 4 { 8 } else { 4 });
        let divisor = self.each([b], |p, [b]| p.sub(b, p.equal(b, p.zero())));
        let [x, y] = [a, &divisor].map(|operand| self.int_to_float(operand, float, signed));
        let quotient = self.float_to_int(&self.float_binary(BinaryOp::FDiv, &x, &y), a.width, signed);
        match op {
            BinaryOp::SDiv | BinaryOp::UDiv => quotient,
            _ => {
                self.vector_binary(BinaryOp::Sub, a, &self.vector_binary(BinaryOp::Mul, &quotient, &divisor))
            }
        }
    }
}

/// How a 64-bit value is known to fit in 32 bits.
#[derive(Clone, Copy)]
struct Fit {
    unsigned: bool,
    signed: bool,
}

/// Each odd 32-bit lane, moved to the even lane below it.
fn odd_lanes(p: Part, a: Reg) -> Reg {
    match p.b.as_bytes(a) {
        Some(bytes) => p.b.bytes(std::array::from_fn(|at| bytes[at | 4])),
        None => p.op1_imm(Op::Vpshufd, a, 0xf5),
    }
}

fn multiply_long(p: Part, [a, b]: [Reg; 2], fits: [Fit; 2]) -> Reg {
    if fits[0].signed && fits[1].signed {
        return p.op2(Op::Vpmuldq, a, b);
    }
    if a == b && !fits[0].unsigned {
        let crossed = p.op2(Op::Vpmuludq, odd_lanes(p, a), a);
        return p.add(p.op2(Op::Vpmuludq, a, a), p.shift_left(crossed, 33));
    }
    let crossed = [(a, b, fits[0]), (b, a, fits[1])].into_iter().filter(|(_, _, fit)| !fit.unsigned);
    let high = crossed.map(|(x, y, _)| p.op2(Op::Vpmuludq, odd_lanes(p, x), y)).reduce(|x, y| p.add(x, y));
    let low = p.op2(Op::Vpmuludq, a, b);
    high.map_or(low, |high| p.add(low, p.shift_left(high, 32)))
}

fn multiply_bytes(p: Part, a: Reg, b: Reg) -> Reg {
    let p = p.with_width(2);
    let even = p.and(p.op2(Op::Vpmullw, a, b), p.splat(0xff));
    p.or(even, p.op2(Op::Vpmullw, p.shift_right(a, 8), p.and(b, p.splat(0xff00))))
}

fn multiply_high(p: Part, op: Op, a: Reg, b: Reg) -> Reg {
    let odd = p.op2(op, odd_lanes(p, a), odd_lanes(p, b));
    p.op2_imm(Op::Vblendps, odd_lanes(p, p.op2(op, a, b)), odd, 0xaa)
}

/// Long multiplication in 32-bit digits; neither partial sum can overflow.
fn multiply_high_long(p: Part, a: Reg, b: Reg) -> Reg {
    let product = |x, y| p.op2(Op::Vpmuludq, x, y);
    let (a_high, b_high) = (odd_lanes(p, a), odd_lanes(p, b));
    let first = p.add(product(a_high, b), p.shift_right(product(a, b), 32));
    let second = p.add(product(a, b_high), p.and(first, p.splat(0xffff_ffff)));
    p.add(p.add(product(a_high, b_high), p.shift_right(first, 32)), p.shift_right(second, 32))
}

fn reduce_count(p: Part, count: Reg) -> Reg {
    let limit = p.bits() - 1;
    match p.b.as_bytes(count) {
        Some(bytes) => p.b.lanes(p.width, |lane| (bytes[lane * usize::from(p.width)] & limit).into()),
        None => p.and(count, p.splat(limit.into())),
    }
}

fn shift(p: Part, op: BinaryOp, a: Reg, count: Reg) -> Reg {
    match (op, p.width) {
        (BinaryOp::Shl, 4) => p.op2(Op::Vpsllvd, a, count),
        (BinaryOp::Shl, _) => p.op2(Op::Vpsllvq, a, count),
        (BinaryOp::LShr, 4) => p.op2(Op::Vpsrlvd, a, count),
        (BinaryOp::LShr, _) => p.op2(Op::Vpsrlvq, a, count),
        (_, 4) => p.op2(Op::Vpsravd, a, count),
        _ => {
            let sign = p.greater(p.zero(), a);
            p.xor(p.op2(Op::Vpsrlvq, p.xor(a, sign), count), sign)
        }
    }
}

fn rotate(p: Part, a: Reg, count: u8) -> Reg {
    let width = usize::from(p.width);
    let source = |at: usize| (at % 16 / width * width + (at + width - usize::from(count / 8)) % width) as u8;
    match count {
        0 => a,
        32 => p.op1_imm(Op::Vpshufd, a, 0xb1),
        _ if count.is_multiple_of(8) => p.op2(Op::Vpshufb, a, p.b.bytes(std::array::from_fn(source))),
        _ => p.or(p.shift_left(a, count), p.shift_right(a, p.bits() - count)),
    }
}

/// Looks up each half byte, then sums the bytes of a lane.
fn population(p: Part, a: Reg) -> Reg {
    let bytes = p.with_width(1);
    let table = p.b.lanes(1, |at| (at % 16).count_ones().into());
    let [low, high] =
        [p.and(a, bytes.splat(15)), bytes.shift_right(a, 4)].map(|half| p.op2(Op::Vpshufb, table, half));
    let counts = bytes.add(low, high);
    match p.width {
        1 => counts,
        2 => p.op2(Op::Vpmaddubsw, counts, bytes.splat(1)),
        4 => p.op2(Op::Vpmaddwd, p.op2(Op::Vpmaddubsw, counts, bytes.splat(1)), p.with_width(2).splat(1)),
        _ => p.op2(Op::Vpsadbw, counts, p.zero()),
    }
}

/// Reads the exponent of the lane as a float. Clearing a bit below the top one keeps it from rounding up, and a
/// set sign bit saturates the difference to zero.
fn leading_zeros(p: Part, a: Reg) -> Reg {
    let exponent = p.shift_right(p.op1(Op::Vcvtdq2ps, p.and_not(a, p.shift_right(a, 8))), 23);
    p.op2(Op::Vpminsd, p.op2(Op::Vpsubusw, p.splat(127 + 31), exponent), p.splat(32))
}
