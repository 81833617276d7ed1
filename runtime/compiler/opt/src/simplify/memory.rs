//! Rules for memory accesses that need no knowledge of other accesses.

use oxalis_ir::{Linkage, Op, Space, Type, Value};

use super::folder::{Folder, Lanes};
use crate::alias::split_offset;

impl Folder<'_> {
    pub fn fold_access(&mut self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        let mask = args.last().and_then(|&mask| self.bits(mask));
        match (op, mask) {
            (Op::Load(mem), _) if !mem.volatile => self.read_constant(ty, args[0]),
            (&Op::MaskedLoad(mem), Some(1)) => Some(self.emit(Op::Load(mem), ty, &args[..1])),
            (&Op::MaskedStore(mem), Some(1)) => Some(self.emit(Op::Store(mem), ty, &args[..2])),
            (Op::MaskedLoad(_) | Op::MaskedStore(_) | Op::Gather(..) | Op::Scatter(..), Some(0)) => {
                Some(self.function.constant(if ty == Type::VOID { Type::BOOL } else { ty }, 0))
            }
            _ => None,
        }
    }

    fn read_constant(&mut self, ty: Type, pointer: Value) -> Option<Value> {
        let (base, offset) = split_offset(self.function, pointer);
        let Op::Global(id) = self.function[base].op else { return None };
        let global = self.context.globals.get(id)?;
        let start = u64::try_from(offset).ok()?;
        let end = start + u64::from(ty.bytes());
        if global.space != Space::Constant || global.linkage == Linkage::Imported || end > global.size {
            return None;
        }
        if let Some(pointer) =
            global.relocations.iter().find(|pointer| pointer.at < end && start < pointer.at + 8)
        {
            let parts = [
                self.function.global(pointer.target),
                self.function.constant(Type::I64, pointer.addend as u64),
            ];
            return (pointer.at == start && ty == Type::PTR).then(|| self.emit(Op::PtrAdd, ty, &parts));
        }
        let size = ty.elem.bytes() as usize;
        let byte = |at: usize| u64::from(global.init.get(at).copied().unwrap_or(0));
        let lane = |at: usize| (at..at + size).rev().fold(0, |bits, at| bits << 8 | byte(at));
        let lanes: Lanes = (start as usize..end as usize).step_by(size).map(lane).collect();
        Some(self.function.lanes(ty.elem, &lanes))
    }
}
