//! Rules for floating point. None changes a rounding or the sign of a zero.

use oxalis_ir::BinaryOp::{self, *};
use oxalis_ir::UnaryOp::{self, *};
use oxalis_ir::{CastOp, Op, Scalar, Value};

use super::folder::Folder;

impl Folder<'_> {
    /// The number in every lane of a constant.
    fn number(&self, value: Value) -> Option<f64> {
        let bits = self.bits(value)?;
        Some(if self.ty(value).elem == Scalar::F32 {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        })
    }

    fn is_number(&self, value: Value, number: f64) -> bool {
        self.number(value).map(f64::to_bits) == Some(number.to_bits())
    }

    pub fn fold_unary(&mut self, op: UnaryOp, a: Value) -> Option<Value> {
        if op == Abs && self.range(a).is_natural() {
            return Some(a);
        }
        let Op::Unary(inner) = self.function[a].op else { return None };
        let x = self.function[a].args[0];
        match (op, inner) {
            (FNeg, FNeg) => Some(x),
            (FAbs, FNeg) => Some(self.unary(FAbs, x)),
            (FAbs, FAbs) | (Abs, Abs) | (Floor | Ceil | FTrunc | Rint, Floor | Ceil | FTrunc | Rint) => {
                Some(a)
            }
            _ => None,
        }
    }

    pub fn fold_float(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let negated = [a, b].map(|value| self.operand_of(value, Op::Unary(FNeg)));
        match (op, negated) {
            (FMul | FDiv, _) if self.is_number(b, 1.0) => Some(a),
            (FMul | FDiv, _) if self.is_number(b, -1.0) => Some(self.unary(FNeg, a)),
            (FAdd, _) if self.is_number(b, -0.0) => Some(a),
            (FSub, _) if self.is_number(b, 0.0) => Some(a),
            (FAdd, [_, Some(y)]) => Some(self.binary(FSub, a, y)),
            (FAdd, [Some(x), _]) => Some(self.binary(FSub, b, x)),
            (FSub, [_, Some(y)]) => Some(self.binary(FAdd, a, y)),
            (FMul | FDiv, [Some(x), Some(y)]) => Some(self.binary(op, x, y)),
            (FMul | FDiv, [Some(x), _]) if self.is_constant(b) => {
                let y = self.unary(FNeg, b);
                Some(self.binary(op, x, y))
            }
            (FDiv, _) => {
                let divisor = self.number(b)?;
                let power_of_two = divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs());
                let factor = power_of_two.then(|| self.function.float(self.ty(b), divisor.recip()))?;
                Some(self.binary(FMul, a, factor))
            }
            _ => None,
        }
    }

    pub fn fold_fma(&mut self, a: Value, b: Value, c: Value) -> Option<Value> {
        if self.is_number(b, 1.0) {
            Some(self.binary(FAdd, a, c))
        } else if self.is_number(b, -1.0) {
            Some(self.binary(FSub, c, a))
        } else {
            self.is_number(c, -0.0).then(|| self.binary(FMul, a, b))
        }
    }

    /// The `f32` that an `f64` is equal to.
    pub fn as_single(&mut self, value: Value) -> Option<Value> {
        let ty = Some(self.ty(value)).filter(|ty| ty.elem == Scalar::F64)?;
        self.operand_of(value, Op::Cast(CastOp::FConvert)).or_else(|| {
            let number = self.number(value).filter(|&number| f64::from(number as f32) == number)?;
            Some(self.function.float(ty.with_elem(Scalar::F32), number))
        })
    }

    /// One basic operation on floats, done in double and rounded to float, equals that operation done in float.
    pub fn round_to_single(&mut self, value: Value) -> Option<Value> {
        let inst = self.function[value].clone();
        if !matches!(inst.op, Op::Binary(..) | Op::Unary(_)) {
            return self.as_single(value);
        }
        let args = inst.args.iter().map(|&arg| self.as_single(arg)).collect::<Option<oxalis_ir::Args>>()?;
        Some(self.emit(inst.op, inst.ty.with_elem(Scalar::F32), &args))
    }
}
