//! Does `int` arithmetic on bytes and shorts in 16 bits where its bounds allow, which doubles the lanes per register.
//!
//! The result is extended again, so the next operation sees a short operand too, and whole expressions follow.

use oxalis_ir::BinaryOp::*;
use oxalis_ir::CastOp::{self, SExt, Trunc, ZExt};
use oxalis_ir::{Args, CompareOp, Op, Scalar, Type, UnaryOp, Value, Wrap};

use super::folder::Folder;
use super::range::Range;

/// The extension from 16 bits that gives back every value in all the ranges.
fn restoring(ranges: impl Iterator<Item = Range> + Clone) -> Option<CastOp> {
    [SExt, ZExt]
        .into_iter()
        .find(|&op| ranges.clone().all(|range| range.is_within(Range::extended(op, Scalar::I16))))
}

impl Folder<'_> {
    pub fn shorten(&mut self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        let operands = args.get(usize::from(*op == Op::Select)..)?;
        let is_short = |&value: &Value| {
            self.as_extension(value)
                .is_some_and(|(_, from)| matches!(self.ty(from).elem, Scalar::I8 | Scalar::I16))
        };
        if !operands.iter().any(is_short)
            || !operands.iter().all(|value| {
                self.ty(*value).elem == Scalar::I32 && (is_short(value) || self.is_constant(*value))
            })
        {
            return None;
        }
        let read_as = restoring(operands.iter().map(|&value| self.range(value)));
        let short_count = || self.bits(args[1]).is_some_and(|count| count < 16);
        let short_op = match (op, read_as) {
            (&Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor), _), _) => Op::Binary(op, Wrap::ANY),
            (Op::Binary(Shl, _), _) if short_count() => Op::Binary(Shl, Wrap::ANY),
            (Op::Binary(AShr, _), Some(SExt)) if self.bits(args[1]) == Some(31) => {
                return Some(self.binary_constant(AShr, args[0], 15));
            }
            (Op::Binary(AShr, _), Some(SExt)) if short_count() => op.clone(),
            (Op::Binary(LShr, _), Some(_)) if short_count() && self.range(args[0]).is_natural() => op.clone(),
            (Op::Binary(SMin, _), Some(ZExt)) => Op::Binary(UMin, Wrap::ANY),
            (Op::Binary(SMax, _), Some(ZExt)) => Op::Binary(UMax, Wrap::ANY),
            (Op::Compare(CompareOp::SLt), Some(ZExt)) => Op::Compare(CompareOp::ULt),
            (Op::Compare(CompareOp::SLe), Some(ZExt)) => Op::Compare(CompareOp::ULe),
            (Op::Binary(SMin | SMax | UMin | UMax, _) | Op::Compare(_) | Op::Select, Some(_)) => op.clone(),
            (Op::Unary(UnaryOp::Abs), Some(SExt)) => op.clone(),
            _ => return None,
        };
        let range = self.range_of_result(op, ty, args);
        let extension = if ty.elem == Scalar::Bool { None } else { Some(restoring([range].into_iter())?) };
        let shorten = |&arg: &Value| {
            if self.ty(arg).elem == Scalar::Bool { arg } else { self.cast(Trunc, Scalar::I16, arg) }
        };
        let args: Args = args.iter().map(shorten).collect();
        let Some(extension) = extension else { return Some(self.emit(short_op, ty, &args)) };
        let short = self.emit(short_op, ty.with_elem(Scalar::I16), &args);
        let wide = self.cast(extension, Scalar::I32, short);
        // Above the signed limit, the short value's own bounds say nothing.
        if !self.is_constant(wide) && range.is_within(self.range(wide)) {
            self.ranges[wide] = range;
        }
        Some(wide)
    }
}
