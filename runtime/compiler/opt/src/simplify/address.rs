//! Rules for addresses. A constant offset ends up in the outermost `ptradd`, where alias analysis and instruction
//! selection look for it, so that neighbouring elements share the rest of their address.

use oxalis_ir::BinaryOp::*;
use oxalis_ir::{CastOp, Op, Value};

use super::folder::Folder;

/// How many levels of an offset are searched for constants.
const SEARCH_DEPTH: u32 = 5;

impl Folder<'_> {
    pub fn fold_address(&mut self, pointer: Value, offset: Value) -> Option<Value> {
        if self.bits(offset) == Some(0) {
            return Some(pointer);
        }
        let inst = &self.function[pointer];
        let (base, earlier) = match (&inst.op, &inst.args[..]) {
            (Op::PtrAdd, &[base, earlier]) if let Some(earlier) = self.bits(earlier) => (base, earlier),
            _ => (pointer, 0),
        };
        let split = self.split_constant(offset, SEARCH_DEPTH);
        if base == pointer && (split.is_none() || self.is_constant(offset)) {
            return None;
        }
        let (rest, constant) = split.unwrap_or((offset, 0));
        let (ty, constant) = (self.ty(pointer), self.like(offset, earlier.wrapping_add(constant)));
        let varying = self.emit(Op::PtrAdd, ty, &[base, rest]);
        Some(self.emit(Op::PtrAdd, ty, &[varying, constant]))
    }

    /// A 64-bit offset as the sum of another and a constant, if there is one in it.
    fn split_constant(&mut self, offset: Value, depth: u32) -> Option<(Value, u64)> {
        let (inst, depth) = (self.function[offset].clone(), depth.checked_sub(1)?);
        match (inst.op, &inst.args[..]) {
            (Op::Const(bits), _) => Some((self.like(offset, 0), bits)),
            (Op::Binary(Add, _), &[a, b]) => {
                let parts = [a, b].map(|part| self.split_constant(part, depth));
                let [(a, x), (b, y)] = parts[0]
                    .or(parts[1])
                    .map(|_| [parts[0].unwrap_or((a, 0)), parts[1].unwrap_or((b, 0))])?;
                Some((self.binary(Add, a, b), x.wrapping_add(y)))
            }
            (Op::Binary(op @ (Mul | Shl), _), &[a, b]) => {
                let (by, (rest, constant)) = (self.bits(b)?, self.split_constant(a, depth)?);
                Some((self.binary(op, rest, b), oxalis_ir::eval::binary(op, inst.ty.elem, constant, by)))
            }
            (Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)), &[index]) => {
                let (rest, constant) = self.as_binary_constant(index, Add)?;
                let wrap = self.wrap_of(index);
                let exact = if op == CastOp::SExt { wrap.nsw } else { wrap.nuw };
                let constant = oxalis_ir::eval::cast(op, self.ty(index).elem, inst.ty.elem, constant);
                exact.then(|| (self.cast(op, inst.ty.elem, rest), constant))
            }
            _ => None,
        }
    }
}
