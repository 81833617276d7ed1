//! Undoes the 64-bit forms in which LLVM states 32-bit arithmetic, such as `(x << 32) + (1 << 32) >> 32` for an
//! `int` plus one. Bounds, addresses and the vectoriser all understand conversions better than shifts.

use oxalis_ir::BinaryOp::{self, *};
use oxalis_ir::CastOp::{SExt, Trunc, ZExt};
use oxalis_ir::{Op, Scalar, Value};

use super::folder::Folder;

/// How many levels of an expression are searched.
const SEARCH_DEPTH: u32 = 3;

impl Folder<'_> {
    /// A right shift of a value whose low half is zero extends its high half.
    pub fn shift_high_half(&mut self, op: BinaryOp, a: Value, count: u64) -> Option<Value> {
        if op != AShr || self.ty(a).elem != Scalar::I64 || count > 32 || !self.is_high_half(a, SEARCH_DEPTH) {
            return None;
        }
        let half = self.high_half(a);
        let extended = self.cast(SExt, Scalar::I64, half);
        Some(self.binary_constant(Shl, extended, 32 - count))
    }

    /// Keeping the low half is a conversion, which is worth saying if that half is at hand.
    pub fn mask_low_half(&mut self, a: Value, mask: u64) -> Option<Value> {
        let is_id = matches!(self.function[a].op, Op::Query(..));
        if self.ty(a).elem != Scalar::I64
            || mask != u32::MAX.into()
            || !(is_id || self.can_narrow(a, Scalar::I32, SEARCH_DEPTH))
        {
            return None;
        }
        let half = self.cast(Trunc, Scalar::I32, a);
        Some(self.cast(ZExt, Scalar::I64, half))
    }

    fn is_high_half(&self, value: Value, depth: u32) -> bool {
        let inst = &self.function[value];
        match inst.op {
            Op::Const(bits) => bits as u32 == 0,
            Op::Binary(Shl, _) => self.bits(inst.args[1]).is_some_and(|count| (32..64).contains(&count)),
            Op::Binary(Mul, _) if depth > 0 => inst.args.iter().any(|&arg| self.is_high_half(arg, depth - 1)),
            Op::Binary(Add | Sub | And | Or | Xor, _) if depth > 0 => {
                inst.args.iter().all(|&arg| self.is_high_half(arg, depth - 1))
            }
            _ => false,
        }
    }

    /// The high half of a value that [`Self::is_high_half`] accepts.
    fn high_half(&mut self, value: Value) -> Value {
        let inst = &self.function[value];
        let (&Op::Binary(op, _), &[a, b]) = (&inst.op, &inst.args[..]) else {
            return self
                .function
                .constant(inst.ty.with_elem(Scalar::I32), self.bits(value).unwrap_or(0) >> 32);
        };
        let (a, b) = match op {
            Shl => {
                let low = self.cast(Trunc, Scalar::I32, a);
                (low, self.like(low, self.bits(b).unwrap_or(0) % 32))
            }
            Mul if self.is_high_half(b, SEARCH_DEPTH) => {
                (self.cast(Trunc, Scalar::I32, a), self.high_half(b))
            }
            Mul => (self.high_half(a), self.cast(Trunc, Scalar::I32, b)),
            _ => (self.high_half(a), self.high_half(b)),
        };
        self.binary(op, a, b)
    }
}
