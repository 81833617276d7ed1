//! The value of each pure operation, shared by the constant folder and the interpreter.
//!
//! An element is a `u64` whose bits beyond the type's width are clear.

use half::f16;

use crate::{BinaryOp, CastOp, CompareOp, Op, Scalar, Type, UnaryOp};

/// Evaluates one expression at the precision of `$ty`, with each name bound to its floating-point value.
macro_rules! float {
    ($ty:expr, |$($name:ident),*| $body:expr) => {
        if $ty == Scalar::F32 {
            $(let $name = f32::from_bits($name as u32);)*
            u64::from($body.to_bits())
        } else {
            $(let $name = f64::from_bits($name);)*
            $body.to_bits()
        }
    };
}

fn widen(ty: Scalar, bits: u64) -> f64 {
    if ty == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// One lane of [`Op::Unary`].
pub fn unary(op: UnaryOp, ty: Scalar, a: u64) -> u64 {
    match op {
        UnaryOp::Abs => ty.signed(a).unsigned_abs() & ty.ones(),
        UnaryOp::Clz => (a.leading_zeros() - (64 - ty.bits())).into(),
        UnaryOp::Ctz => a.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::Popcount => a.count_ones().into(),
        UnaryOp::FNeg => a ^ 1 << (ty.bits() - 1),
        UnaryOp::FAbs => a & ty.ones() >> 1,
        UnaryOp::Sqrt => float!(ty, |a| a.sqrt()),
        UnaryOp::Floor => float!(ty, |a| a.floor()),
        UnaryOp::Ceil => float!(ty, |a| a.ceil()),
        UnaryOp::FTrunc => float!(ty, |a| a.trunc()),
        UnaryOp::Rint => float!(ty, |a| a.round_ties_even()),
    }
}

/// One lane of [`Op::Binary`].
pub fn binary(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> u64 {
    let (signed_a, signed_b, width) = (ty.signed(a), ty.signed(b), u64::from(ty.bits()));
    let count = b & (width - 1);
    let signed_divisor = if b == 0 { 1 } else { signed_b };
    let result = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::SMulHi => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        BinaryOp::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        BinaryOp::SDiv => signed_a.wrapping_div(signed_divisor) as u64,
        BinaryOp::UDiv => a / b.max(1),
        BinaryOp::SRem => signed_a.wrapping_rem(signed_divisor) as u64,
        BinaryOp::URem => a % b.max(1),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::LShr => a >> count,
        BinaryOp::AShr => (signed_a >> count) as u64,
        BinaryOp::Rotl => a << count | a >> ((width - count) & (width - 1)),
        BinaryOp::SMin => signed_a.min(signed_b) as u64,
        BinaryOp::SMax => signed_a.max(signed_b) as u64,
        BinaryOp::UMin => a.min(b),
        BinaryOp::UMax => a.max(b),
        BinaryOp::FAdd => float!(ty, |a, b| (a + b)),
        BinaryOp::FSub => float!(ty, |a, b| (a - b)),
        BinaryOp::FMul => float!(ty, |a, b| (a * b)),
        BinaryOp::FDiv => float!(ty, |a, b| (a / b)),
        BinaryOp::FLesser => float!(ty, |a, b| (if a < b { a } else { b })),
        BinaryOp::FGreater => float!(ty, |a, b| (if a > b { a } else { b })),
    };
    result & ty.ones()
}

/// One lane of [`Op::Fma`].
pub fn fma(ty: Scalar, a: u64, b: u64, c: u64) -> u64 {
    float!(ty, |a, b, c| a.mul_add(b, c))
}

/// One lane of [`Op::Compare`], on operands of type `ty`.
pub fn compare(op: CompareOp, ty: Scalar, a: u64, b: u64) -> bool {
    match op {
        CompareOp::Eq => a == b,
        CompareOp::Ne => a != b,
        CompareOp::SLt => ty.signed(a) < ty.signed(b),
        CompareOp::SLe => ty.signed(a) <= ty.signed(b),
        CompareOp::ULt => a < b,
        CompareOp::ULe => a <= b,
        CompareOp::FEq => widen(ty, a) == widen(ty, b),
        CompareOp::FNe => widen(ty, a) != widen(ty, b),
        CompareOp::FLt => widen(ty, a) < widen(ty, b),
        CompareOp::FLe => widen(ty, a) <= widen(ty, b),
    }
}

/// One lane of [`Op::Cast`].
pub fn cast(op: CastOp, from: Scalar, to: Scalar, a: u64) -> u64 {
    macro_rules! rounded {
        ($number:expr) => {
            if to == Scalar::F32 { ($number as f32).to_bits().into() } else { ($number as f64).to_bits() }
        };
    }
    let result = match op {
        CastOp::Trunc | CastOp::ZExt => a,
        CastOp::SExt => from.signed(a) as u64,
        CastOp::FToS => widen(from, a) as i64 as u64,
        // Negative numbers wrap, which is what programs that get this wrong see on other devices.
        CastOp::FToU => widen(from, a) as i128 as u64,
        CastOp::SToF => rounded!(from.signed(a)),
        CastOp::UToF => rounded!(a),
        CastOp::FConvert => rounded!(widen(from, a)),
        CastOp::HalfToFloat => f16::from_bits(a as u16).to_f32().to_bits().into(),
        CastOp::FloatToHalf => f16::from_f32(f32::from_bits(a as u32)).to_bits().into(),
    };
    result & to.ones()
}

/// Evaluates an arithmetic or lane-moving operation of result type `ty` into `out`, one element per lane.
/// `operand(n)` gives the type and lanes of operand `n`. Returns false for any other operation.
pub fn apply<'a>(op: &Op, ty: Type, operand: impl Fn(usize) -> (Type, &'a [u64]), out: &mut [u64]) -> bool {
    fn fill(out: &mut [u64], lane: impl Fn(usize) -> u64) {
        for (index, element) in out.iter_mut().enumerate() {
            *element = lane(index);
        }
    }
    let lanes = |n| operand(n).1;
    let source = || operand(0).0.elem;
    match *op {
        Op::Const(bits) => out.fill(bits),
        Op::Lanes(ref bits) => out.copy_from_slice(bits),
        Op::Unary(op) => fill(out, |i| unary(op, ty.elem, lanes(0)[i])),
        Op::Binary(op, _) => fill(out, |i| binary(op, ty.elem, lanes(0)[i], lanes(1)[i])),
        Op::Fma => fill(out, |i| fma(ty.elem, lanes(0)[i], lanes(1)[i], lanes(2)[i])),
        Op::Compare(op) => fill(out, |i| compare(op, source(), lanes(0)[i], lanes(1)[i]).into()),
        Op::Cast(op) => fill(out, |i| cast(op, source(), ty.elem, lanes(0)[i])),
        Op::Bitcast => bitcast(source(), lanes(0), ty.elem, out),
        Op::Select => {
            let condition = lanes(0);
            fill(out, |i| lanes(if condition[i.min(condition.len() - 1)] != 0 { 1 } else { 2 })[i]);
        }
        Op::PtrAdd => fill(out, |i| lanes(0)[i].wrapping_add(lanes(1)[i])),
        Op::Splat => out.fill(lanes(0)[0]),
        Op::Build => fill(out, |i| lanes(i)[0]),
        Op::Extract(lane) => out[0] = lanes(0)[usize::from(lane)],
        Op::Insert(lane) => fill(out, |i| if i == usize::from(lane) { lanes(1)[0] } else { lanes(0)[i] }),
        Op::Shuffle(ref picks) => {
            let count = lanes(0).len();
            fill(out, |i| lanes(usize::from(picks[i]) / count)[usize::from(picks[i]) % count]);
        }
        Op::Permute => fill(out, |i| lanes(0)[lanes(1)[i] as usize % 8]),
        Op::Any => out[0] = lanes(0).contains(&1).into(),
        Op::All => out[0] = (!lanes(0).contains(&0)).into(),
        Op::MaskBits => out[0] = lanes(0).iter().rev().fold(0, |bits, lane| bits << 1 | lane),
        _ => return false,
    }
    true
}

fn bitcast(from: Scalar, lanes: &[u64], to: Scalar, out: &mut [u64]) {
    let mut bytes = lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(from.bytes() as usize));
    for element in out {
        let own = bytes.by_ref().take(to.bytes() as usize);
        *element = own.enumerate().fold(0, |bits, (index, byte)| bits | u64::from(byte) << (8 * index));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_never_traps() {
        assert_eq!(binary(BinaryOp::SDiv, Scalar::I32, 7, 0), 7);
        assert_eq!(binary(BinaryOp::URem, Scalar::I8, 7, 0), 0);
        assert_eq!(binary(BinaryOp::SDiv, Scalar::I32, 0x8000_0000, 0xffff_ffff), 0x8000_0000);
        assert_eq!(binary(BinaryOp::SRem, Scalar::I64, 1 << 63, u64::MAX), 0);
    }

    #[test]
    fn counts_are_taken_modulo_the_width() {
        assert_eq!(binary(BinaryOp::Shl, Scalar::I8, 0x81, 9), 2);
        assert_eq!(binary(BinaryOp::AShr, Scalar::I16, 0x8000, 31), 0xffff);
        assert_eq!(binary(BinaryOp::Rotl, Scalar::I8, 0x81, 1), 3);
        assert_eq!(binary(BinaryOp::Rotl, Scalar::I64, 5, 64), 5);
    }

    #[test]
    fn integers_round_to_float_once() {
        let above_a_tie = (1 << 60) + (1 << 36) + 1;
        let expected = ((1u64 << 60) + (1 << 37)) as f32;
        assert_eq!(cast(CastOp::UToF, Scalar::I64, Scalar::F32, above_a_tie), expected.to_bits().into());
    }

    #[test]
    fn bitcasts_are_little_endian() {
        let mut out = [0; 2];
        bitcast(Scalar::I8, &[1, 2, 3, 4], Scalar::I16, &mut out);
        assert_eq!(out, [0x0201, 0x0403]);
    }
}
