//! Folds pointer arithmetic into `base + index × scale + offset`.

use oxalis_ir::{self as ir, BinaryOp, Value};

use super::Selector;
use crate::machine::{Base, Mem, NO_REG};

/// Offsets stay far enough inside 32 bits for a frame position or a value's size to be added.
const MAX_OFFSET: u64 = 1 << 29;
/// How many additions are looked through, which keeps a long chain linear.
const MAX_DEPTH: usize = 6;

fn displaced(mem: Mem, count: i64, scale: u8) -> Option<Mem> {
    let offset = count.checked_mul(scale.into())?.checked_add(mem.offset.into())?;
    (offset.unsigned_abs() < MAX_OFFSET).then_some(Mem { offset: offset as i32, ..mem })
}

impl Selector<'_> {
    pub fn address(&self, pointer: Value) -> Mem {
        self.fold_address(pointer, true)
    }

    /// An address whose index is still free.
    pub fn base_address(&self, pointer: Value) -> Mem {
        self.fold_address(pointer, false)
    }

    fn fold_address(&self, mut pointer: Value, may_index: bool) -> Mem {
        let mut mem = Mem::new(Base::None, 0);
        for _ in 0..MAX_DEPTH {
            let inst = &self.source[pointer];
            if inst.op != ir::Op::PtrAdd {
                break;
            }
            mem =
                match self.source.as_constant(inst.args[1]).and_then(|bytes| displaced(mem, bytes as i64, 1))
                {
                    Some(mem) => mem,
                    None if may_index && mem.index == NO_REG && self.is_near(pointer) => {
                        self.with_index(mem, inst.args[1])
                    }
                    None => break,
                };
            pointer = inst.args[0];
        }
        match self.source[pointer].op {
            ir::Op::Slot(slot) => {
                Mem { base: Base::Frame, offset: mem.offset + self.slot_offsets[slot], ..mem }
            }
            _ => Mem { base: Base::Reg(self.reg(pointer)), ..mem },
        }
    }

    /// Adds an integer to an address that has no index yet.
    pub fn with_index(&self, mut mem: Mem, mut index: Value) -> Mem {
        let mut scale = 1;
        for _ in 0..MAX_DEPTH {
            if let Some((rest, count)) = self.match_constant(index, BinaryOp::Add)
                && self.is_near(index)
                && let Some(moved) = displaced(mem, count, scale)
            {
                (mem, index) = (moved, rest);
            } else if let Some((rest, factor)) = self.match_scaled(index)
                && scale * factor <= 8
            {
                (scale, index) = (scale * factor, rest);
            } else {
                break;
            }
        }
        mem.indexed(self.reg(index), scale)
    }

    /// Matches a multiplication by 2, 4 or 8.
    pub fn match_scaled(&self, value: Value) -> Option<(Value, u8)> {
        match (self.match_constant(value, BinaryOp::Shl), self.match_constant(value, BinaryOp::Mul)) {
            (Some((rest, count @ 1..=3)), _) => Some((rest, 1 << count)),
            (_, Some((rest, factor @ (2 | 4 | 8)))) => Some((rest, factor as u8)),
            _ => None,
        }
    }
}
