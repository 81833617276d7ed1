//! Arithmetic, logic and comparisons.

use oxalis_ir::{self as ir, BinaryOp, CastOp, CompareOp, Scalar, UnaryOp, Value, Wrap};
use spirv::{Decoration, Op};

use super::{Emitter, Operand};
use crate::error::{Result, require};
use crate::library;
use crate::types::{Element, Kind, Type};

impl Emitter<'_, '_> {
    /// Two operands of the result's type, which must pass a test.
    fn pair(&mut self, ty: Type, accepts: fn(Type) -> bool) -> Result<(Value, Value)> {
        require!(accepts(ty), "the result has the wrong type");
        Ok((self.operand_of(ty)?, self.operand_of(ty)?))
    }

    /// An operation with the promises that decorate the result.
    fn promised(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let has = |kind| self.unit.annotations.has(self.result, kind);
        let wrap = match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl => {
                Wrap { nsw: has(Decoration::NoSignedWrap), nuw: has(Decoration::NoUnsignedWrap) }
            }
            _ => Wrap::ANY,
        };
        self.code.push(ir::Op::Binary(op, wrap), self.code.ty(a), &[a, b])
    }

    pub(super) fn integer_binary(&mut self, ty: Type) -> Result<Value> {
        let (a, b) = self.pair(ty, Type::is_int)?;
        let op = match self.inst.op {
            Op::IAdd => BinaryOp::Add,
            Op::ISub => BinaryOp::Sub,
            Op::IMul => BinaryOp::Mul,
            Op::UDiv => BinaryOp::UDiv,
            Op::SDiv => BinaryOp::SDiv,
            Op::UMod => BinaryOp::URem,
            Op::SRem | Op::SMod => BinaryOp::SRem,
            Op::BitwiseAnd => BinaryOp::And,
            Op::BitwiseOr => BinaryOp::Or,
            _ => BinaryOp::Xor,
        };
        let result = self.promised(op, a, b);
        Ok(if self.inst.op == Op::SMod { self.with_sign_of_divisor(result, b) } else { result })
    }

    /// Turns a remainder into a modulus.
    fn with_sign_of_divisor(&mut self, remainder: Value, divisor: Value) -> Value {
        let ty = self.code.ty(divisor);
        let (less, unequal, add) = match ty.elem.is_float() {
            true => (CompareOp::FLt, CompareOp::FNe, BinaryOp::FAdd),
            false => (CompareOp::SLt, CompareOp::Ne, BinaryOp::Add),
        };
        let zero = self.code.constant(ty, 0);
        let signs = [remainder, divisor].map(|value| self.code.compare(less, value, zero));
        let signs_differ = self.code.binary(BinaryOp::Xor, signs[0], signs[1]);
        let is_inexact = self.code.compare(unequal, remainder, zero);
        let is_off = self.code.binary(BinaryOp::And, signs_differ, is_inexact);
        let moved = self.code.binary(add, remainder, divisor);
        self.code.select(is_off, moved, remainder)
    }

    pub(super) fn shift(&mut self, ty: Type) -> Result<Value> {
        require!(ty.is_int(), "the result must be an integer");
        let base = self.operand_of(ty)?;
        let count = self.operand_if(|count| count.is_int() && count.lanes() == ty.lanes())?;
        let count = self.resize(count.value, ty.ir().elem, false);
        let op = match self.inst.op {
            Op::ShiftLeftLogical => BinaryOp::Shl,
            Op::ShiftRightLogical => BinaryOp::LShr,
            _ => BinaryOp::AShr,
        };
        Ok(self.promised(op, base, count))
    }

    pub(super) fn integer_unary(&mut self, ty: Type) -> Result<Value> {
        require!(ty.is_int(), "the result must be an integer");
        let (a, zero) = (self.operand_of(ty)?, self.code.constant(ty.ir(), 0));
        Ok(if self.inst.op == Op::Not { self.code.not(a) } else { self.promised(BinaryOp::Sub, zero, a) })
    }

    /// A real number in a type that the IR computes with: a half becomes a `float`.
    pub(super) fn widen(&mut self, Operand { ty, value }: Operand) -> Operand {
        if ty.element() != Some(Element::Half) {
            return Operand { ty, value };
        }
        let value = self.code.cast(CastOp::HalfToFloat, Scalar::F32, value);
        Operand { ty: Type::number(Element::Float(Scalar::F32), ty.lanes()), value }
    }

    /// Undoes [`Self::widen`].
    pub(super) fn narrow(&mut self, value: Value, ty: Type) -> Value {
        if ty.element() == Some(Element::Half) {
            self.code.cast(CastOp::FloatToHalf, Scalar::I16, value)
        } else {
            value
        }
    }

    fn real(&mut self, ty: Type) -> Result<Operand> {
        let operand = self.operand_if(|found| found == ty && ty.is_real())?;
        Ok(self.widen(operand))
    }

    /// Two real operands of one type, widened.
    fn reals(&mut self) -> Result<(Value, Value)> {
        let first = self.operand_if(Type::is_real)?;
        Ok((self.widen(first).value, self.real(first.ty)?.value))
    }

    pub(super) fn real_binary(&mut self, ty: Type) -> Result<Value> {
        let a = self.real(ty)?;
        let b = if self.inst.op == Op::VectorTimesScalar {
            let scalar = self.real(ty.with_lanes(1))?;
            Operand { ty: a.ty, value: self.code.splat(ty.lanes(), scalar.value) }
        } else {
            self.real(ty)?
        };
        let result = match self.inst.op {
            Op::FAdd => self.code.binary(BinaryOp::FAdd, a.value, b.value),
            Op::FSub => self.code.binary(BinaryOp::FSub, a.value, b.value),
            Op::FDiv => self.code.binary(BinaryOp::FDiv, a.value, b.value),
            Op::FRem => self.call("fmod", &[a, b], true)?,
            Op::FMod => {
                let remainder = self.call("fmod", &[a, b], true)?;
                self.with_sign_of_divisor(remainder, b.value)
            }
            _ => self.code.binary(BinaryOp::FMul, a.value, b.value),
        };
        Ok(self.narrow(result, ty))
    }

    pub(super) fn real_negate(&mut self, ty: Type) -> Result<Value> {
        let a = self.operand_if(|found| found == ty && ty.is_real())?.value;
        Ok(match ty.element() {
            Some(Element::Half) => self.code.binary_constant(BinaryOp::Xor, a, 1 << 15),
            _ => self.code.unary(UnaryOp::FNeg, a),
        })
    }

    /// Sums in the order of the library's `dot`, which stops at four lanes.
    pub(super) fn dot(&mut self, ty: Type) -> Result<Value> {
        let (a, b) = self.reals()?;
        let factors = [a, b].map(|vector| self.code.extract(vector, 0));
        let mut sum = self.code.binary(BinaryOp::FMul, factors[0], factors[1]);
        for lane in 1..self.code.ty(a).lanes {
            let [x, y] = [a, b].map(|vector| self.code.extract(vector, lane));
            sum = self.code.push(ir::Op::Fma, self.code.ty(sum), &[x, y, sum]);
        }
        Ok(self.narrow(sum, ty))
    }

    pub(super) fn logical(&mut self, ty: Type) -> Result<Value> {
        require!(ty.is_bool(), "the result must be Boolean");
        let mut next = || self.operand_of(ty).map(|value| self.condition(value));
        let (a, b) = (next()?, next());
        let result = match self.inst.op {
            Op::LogicalNot => self.code.not(a),
            Op::LogicalAnd => self.code.binary(BinaryOp::And, a, b?),
            Op::LogicalOr => self.code.binary(BinaryOp::Or, a, b?),
            Op::LogicalNotEqual => self.code.binary(BinaryOp::Xor, a, b?),
            _ => {
                let differ = self.code.binary(BinaryOp::Xor, a, b?);
                self.code.not(differ)
            }
        };
        Ok(self.truth(result))
    }

    pub(super) fn any_or_all(&mut self, _: Type) -> Result<Value> {
        let masks = self.operand_if(Type::is_bool)?;
        let op = if self.inst.op == Op::Any { BinaryOp::Or } else { BinaryOp::And };
        let mut result = self.code.extract(masks.value, 0);
        for lane in 1..masks.ty.lanes() {
            let next = self.code.extract(masks.value, lane);
            result = self.code.binary(op, result, next);
        }
        Ok(self.condition(result))
    }

    pub(super) fn integer_compare(&mut self, _: Type) -> Result<Value> {
        let a = self.operand_if(|ty| ty.is_int() || matches!(ty.kind, Kind::Pointer(..)))?;
        let (a, b) = (a.value, self.operand_of(a.ty)?);
        let (op, a, b) = match self.inst.op {
            Op::IEqual | Op::PtrEqual => (CompareOp::Eq, a, b),
            Op::INotEqual | Op::PtrNotEqual => (CompareOp::Ne, a, b),
            Op::ULessThan => (CompareOp::ULt, a, b),
            Op::SLessThan => (CompareOp::SLt, a, b),
            Op::UGreaterThan => (CompareOp::ULt, b, a),
            Op::SGreaterThan => (CompareOp::SLt, b, a),
            Op::ULessThanEqual => (CompareOp::ULe, a, b),
            Op::SLessThanEqual => (CompareOp::SLe, a, b),
            Op::UGreaterThanEqual => (CompareOp::ULe, b, a),
            _ => (CompareOp::SLe, b, a),
        };
        let result = self.code.compare(op, a, b);
        Ok(self.truth(result))
    }

    /// An unordered comparison is the negation of the opposite ordered one.
    pub(super) fn real_compare(&mut self, _: Type) -> Result<Value> {
        use CompareOp::{FEq, FLe, FLt, FNe};
        let (a, b) = self.reals()?;
        let (first, second, is_negated) = match self.inst.op {
            Op::FOrdEqual => ((FEq, a, b), None, false),
            Op::FUnordNotEqual => ((FNe, a, b), None, false),
            Op::FOrdLessThan => ((FLt, a, b), None, false),
            Op::FOrdGreaterThan => ((FLt, b, a), None, false),
            Op::FOrdLessThanEqual => ((FLe, a, b), None, false),
            Op::FOrdGreaterThanEqual => ((FLe, b, a), None, false),
            Op::FUnordGreaterThanEqual => ((FLt, a, b), None, true),
            Op::FUnordLessThanEqual => ((FLt, b, a), None, true),
            Op::FUnordGreaterThan => ((FLe, a, b), None, true),
            Op::FUnordLessThan => ((FLe, b, a), None, true),
            Op::Ordered | Op::Unordered => ((FNe, a, a), Some((FNe, b, b)), self.inst.op == Op::Ordered),
            op => ((FLt, a, b), Some((FLt, b, a)), op == Op::FUnordEqual),
        };
        let mut result = self.code.compare(first.0, first.1, first.2);
        if let Some((op, a, b)) = second {
            let other = self.code.compare(op, a, b);
            result = self.code.binary(BinaryOp::Or, result, other);
        }
        if is_negated {
            result = self.code.not(result);
        }
        Ok(self.truth(result))
    }

    pub(super) fn classify(&mut self, _: Type) -> Result<Value> {
        let name = match self.inst.op {
            Op::IsNan => "isnan",
            Op::IsInf => "isinf",
            Op::IsFinite => "isfinite",
            Op::IsNormal => "isnormal",
            _ => "signbit",
        };
        let operand = self.operand()?;
        let answer = self.call(name, &[operand], true)?;
        Ok(self.truth(answer))
    }

    pub(super) fn select(&mut self, ty: Type) -> Result<Value> {
        let test = self.operand_if(|test| test.is_bool() && [1, ty.lanes()].contains(&test.lanes()))?;
        let (condition, a, b) = (self.condition(test.value), self.operand_of(ty)?, self.operand_of(ty)?);
        Ok(self.code.select(condition, a, b))
    }

    /// The operations that give a low and a high word.
    pub(super) fn two_words(&mut self, ty: Type) -> Result<Value> {
        let members = [self.unit.part(ty, 0)?, self.unit.part(ty, 1)?];
        let word = members[0].ty;
        require!(
            ty.is_aggregate() && members[1].ty == word,
            "the result must be a struct of two like members"
        );
        let (a, b) = self.pair(word, Type::is_int)?;
        let low = match self.inst.op {
            Op::IAddCarry => self.code.binary(BinaryOp::Add, a, b),
            Op::ISubBorrow => self.code.binary(BinaryOp::Sub, a, b),
            _ => self.code.binary(BinaryOp::Mul, a, b),
        };
        let high = match self.inst.op {
            Op::IAddCarry => self.code.compare(CompareOp::ULt, low, a),
            Op::ISubBorrow => self.code.compare(CompareOp::ULt, a, b),
            Op::UMulExtended => self.code.binary(BinaryOp::UMulHi, a, b),
            _ => self.code.binary(BinaryOp::SMulHi, a, b),
        };
        let (high, result) = (self.resize(high, word.ir().elem, false), self.temporary(ty).address);
        for (member, value) in members.into_iter().zip([low, high]) {
            let place = self.within(result, member.offset);
            self.store(place, Operand { ty: word, value });
        }
        Ok(result)
    }

    pub(super) fn bits(&mut self, ty: Type) -> Result<Value> {
        let mut operands = vec![self.operand_if(Type::is_int)?];
        let name = match self.inst.op {
            Op::BitCount => {
                let count = self.code.unary(UnaryOp::Popcount, operands[0].value);
                return Ok(self.resize(count, ty.ir().elem, false));
            }
            Op::BitReverse => return self.call("bit_reverse", &operands, false),
            Op::BitFieldSExtract => "bitfield_extract_signed",
            Op::BitFieldUExtract => "bitfield_extract_unsigned",
            _ => {
                operands.push(self.operand()?);
                "bitfield_insert"
            }
        };
        operands.extend([self.integer(Type::INT, false)?, self.integer(Type::INT, false)?]);
        self.call(name, &operands, false)
    }

    /// Both operands are four bytes, packed or not.
    pub(super) fn integer_dot(&mut self, ty: Type) -> Result<Value> {
        const BYTES: Type = Type::number(Element::Int(Scalar::I8), 4);
        require!(ty.is_int() && ty.lanes() == 1, "the result must be a scalar integer");
        let op = self.inst.op;
        let (is_signed, both_signed) =
            (!matches!(op, Op::UDot | Op::UDotAccSat), matches!(op, Op::SDot | Op::SDotAccSat));
        let mut factor = |is_signed| {
            let operand = self.operand_if(|found| found == BYTES || found == Type::INT)?;
            Ok((library::shape(BYTES, is_signed)?, self.code.bitcast(BYTES.ir(), operand.value)))
        };
        let factors = [factor(is_signed)?, factor(both_signed)?];
        let product = self.call_with("dot", &factors)?;
        let value = self.resize(product, ty.ir().elem, is_signed);
        if matches!(op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(value);
        }
        let accumulator = self.operand()?;
        self.call("add_sat", &[Operand { ty, value }, accumulator], is_signed)
    }
}
