//! Rules for conversions, among them the narrowing of C's integer promotions.

use oxalis_ir::BinaryOp::*;
use oxalis_ir::CastOp::{self, *};
use oxalis_ir::{Op, Scalar, Type, Value, eval};

use super::folder::Folder;
use super::range::Range;

/// How many levels of an expression are narrowed.
const NARROWING_DEPTH: u32 = 4;
/// How many levels of an expression are searched for the halves that it comes from.
const HALF_DEPTH: u32 = 3;

pub(super) fn other_extension(extension: CastOp) -> CastOp {
    if extension == ZExt { SExt } else { ZExt }
}

impl Folder<'_> {
    pub fn as_widened_bool(&self, value: Value) -> Option<(CastOp, Value)> {
        self.as_extension(value).filter(|&(_, flag)| self.ty(flag).elem == Scalar::Bool)
    }

    pub fn fold_cast(&mut self, op: CastOp, to: Scalar, a: Value) -> Option<Value> {
        let ty = self.ty(a);
        if let Some((flag, then, otherwise)) = self.as_choice(a) {
            let convert = |bits| self.function.constant(ty.with_elem(to), eval::cast(op, ty.elem, to, bits));
            let [then, otherwise] = [then, otherwise].map(convert);
            return Some(self.select(flag, then, otherwise));
        }
        match op {
            Trunc => self.can_narrow(a, to, NARROWING_DEPTH).then(|| self.narrow(a, to)),
            ZExt | SExt => self.fold_extension(op, to, a),
            // Only signed 32-bit integers convert in one vector instruction.
            UToF if self.range(a).is_natural() => Some(self.cast(SToF, to, a)),
            SToF if ty.elem == Scalar::I64 && self.range(a).is_within(Range::signed(Scalar::I32)) => {
                let narrow = self.cast(Trunc, Scalar::I32, a);
                Some(self.cast(SToF, to, narrow))
            }
            FConvert if to == Scalar::F32 => self.round_to_single(a),
            HalfToFloat => self.operand_of(a, Op::Cast(FloatToHalf)).filter(|&x| self.is_half(x, HALF_DEPTH)),
            FloatToHalf => self.operand_of(a, Op::Cast(HalfToFloat)),
            _ => None,
        }
    }

    /// Whether an `f32` is sure to hold a number that a half can hold.
    fn is_half(&self, value: Value, depth: u32) -> bool {
        use oxalis_ir::UnaryOp::*;
        let inst = &self.function[value];
        let operands =
            |from: usize| depth > 0 && inst.args[from..].iter().all(|&arg| self.is_half(arg, depth - 1));
        match inst.op {
            Op::Cast(HalfToFloat) => true,
            Op::Const(bits) => {
                let half = eval::cast(FloatToHalf, Scalar::F32, Scalar::I16, bits);
                eval::cast(HalfToFloat, Scalar::I16, Scalar::F32, half) == bits
            }
            Op::Unary(FNeg | FAbs | Floor | Ceil | FTrunc | Rint) | Op::Binary(FLesser | FGreater, _) => {
                operands(0)
            }
            Op::Select => operands(1),
            _ => false,
        }
    }

    fn fold_extension(&mut self, op: CastOp, to: Scalar, a: Value) -> Option<Value> {
        if let Some((inner, x)) = self.as_extension(a) {
            return (inner == op || inner == ZExt).then(|| self.cast(inner, to, x));
        }
        if let Some(x) = self.operand_of(a, Op::Cast(Trunc))
            && self.range(x).is_within(Range::extended(op, self.ty(a).elem))
        {
            return Some(self.resize(SExt, to, x));
        }
        None
    }

    /// Whether the low bits of a value can be had without any truncation.
    pub fn can_narrow(&self, value: Value, to: Scalar, depth: u32) -> bool {
        let inst = &self.function[value];
        let operands = |from: usize| {
            depth > 0 && inst.args[from..].iter().all(|&arg| self.can_narrow(arg, to, depth - 1))
        };
        // Vector units have no multiplication or shifts of bytes.
        let wide = to != Scalar::I8;
        let within = |op| inst.args.iter().all(|&arg| self.range(arg).is_within(Range::extended(op, to)));
        let short_count = || self.bits(inst.args[1]).is_some_and(|count| count < to.bits().into());
        match inst.op {
            Op::Const(_) | Op::Lanes(_) | Op::Splat | Op::Cast(Trunc | ZExt | SExt) => true,
            Op::Binary(Add | Sub | And | Or | Xor, _) => operands(0),
            Op::Binary(Mul, _) => wide && operands(0),
            Op::Binary(Shl, _) => wide && short_count() && operands(0),
            Op::Binary(LShr, _) => wide && short_count() && within(ZExt) && operands(0),
            Op::Binary(SMin | SMax, _) => (within(SExt) || within(ZExt)) && operands(0),
            Op::Binary(UMin | UMax, _) => within(ZExt) && operands(0),
            Op::Select => operands(1),
            _ => false,
        }
    }

    fn narrow(&mut self, value: Value, to: Scalar) -> Value {
        let inst = self.function[value].clone();
        let arg = |folder: &mut Self, index: usize| folder.cast(Trunc, to, inst.args[index]);
        match inst.op {
            Op::Cast(op) => self.resize(op, to, inst.args[0]),
            Op::Splat => {
                let scalar = arg(self, 0);
                self.splat(inst.ty.lanes, scalar)
            }
            Op::Select => {
                let (a, b) = (arg(self, 1), arg(self, 2));
                self.select(inst.args[0], a, b)
            }
            Op::Binary(op, _) => {
                let signed = inst.args.iter().all(|&arg| self.range(arg).is_within(Range::signed(to)));
                let op = match op {
                    SMin if !signed => UMin,
                    SMax if !signed => UMax,
                    _ => op,
                };
                let (a, b) = (arg(self, 0), arg(self, 1));
                self.binary(op, a, b)
            }
            _ => self.cast(Trunc, to, value),
        }
    }

    pub fn fold_bitcast(&mut self, to: Type, a: Value) -> Option<Value> {
        if self.ty(a) == to {
            return Some(a);
        }
        if let Some(x) = self.operand_of(a, Op::Bitcast) {
            return Some(self.bitcast(to, x));
        }
        let inst = self.function[a].clone();
        if inst.op != Op::Build || !to.elem.is_int() || to.is_vector() || !inst.ty.elem.is_int() {
            return None;
        }
        // Packing scalars into an integer needs no vector register.
        let zero = self.function.constant(to, 0);
        Some(inst.args.iter().zip(0..).fold(zero, |packed, (&lane, index)| {
            let wide = self.cast(ZExt, to.elem, lane);
            let placed = self.binary_constant(Shl, wide, index * u64::from(inst.ty.elem.bits()));
            self.binary(Or, packed, placed)
        }))
    }
}
