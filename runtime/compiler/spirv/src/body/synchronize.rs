//! Atomics, barriers and fences. Every atomic is sequentially consistent, whatever scope and order it asks for.

use oxalis_ir::{self as ir, SubGroupOp, Value};
use spirv::{MemorySemantics, Op, Scope};

use super::{Argument, Emitter, Operand};
use crate::error::{Result, fail, require};
use crate::library;
use crate::types::Type;

impl Emitter<'_, '_> {
    /// Takes an execution scope: true for the work-group, and false for the sub-group.
    pub(super) fn is_work_group(&mut self) -> Result<bool> {
        match Scope::from_u32(self.literal()? as u32) {
            Some(Scope::Workgroup) => Ok(true),
            Some(Scope::Subgroup) => Ok(false),
            _ => fail!("the execution scope must be the work-group or the sub-group"),
        }
    }

    /// Takes a pointer, a scope and semantics.
    fn atomic_object(&mut self, is_signed: bool) -> Result<(Argument, Type)> {
        let ((place, ty), [_scope, _semantics]) = (self.pointer()?, self.inst.words()?);
        Ok(((library::pointer_shape(place.mem.space, ty, is_signed)?, place.address), ty))
    }

    pub(super) fn atomic(&mut self, _: Type) -> Result<Value> {
        let op = self.inst.op;
        let is_signed = !matches!(op, Op::AtomicUMin | Op::AtomicUMax);
        let (object, ty) = self.atomic_object(is_signed)?;
        let name = match op {
            Op::AtomicLoad => return self.call_with("atomic_load", &[object]),
            Op::AtomicFlagTestAndSet => return self.call_with("atomic_flag_test_and_set", &[object]),
            Op::AtomicExchange => "atomic_exchange",
            Op::AtomicIAdd | Op::AtomicIIncrement | Op::AtomicFAddEXT => "atomic_fetch_add",
            Op::AtomicISub | Op::AtomicIDecrement => "atomic_fetch_sub",
            Op::AtomicSMin | Op::AtomicUMin | Op::AtomicFMinEXT => "atomic_fetch_min",
            Op::AtomicSMax | Op::AtomicUMax | Op::AtomicFMaxEXT => "atomic_fetch_max",
            Op::AtomicAnd => "atomic_fetch_and",
            Op::AtomicOr => "atomic_fetch_or",
            _ => "atomic_fetch_xor",
        };
        let operand = match op {
            Op::AtomicIIncrement | Op::AtomicIDecrement => self.number(ty, 1),
            _ => Operand { ty, value: self.operand_of(ty)? },
        };
        let operand = self.argument(operand, is_signed)?;
        self.call_with(name, &[object, operand])
    }

    pub(super) fn atomic_store(&mut self) -> Result<()> {
        let (object, ty) = self.atomic_object(true)?;
        let operand = if self.inst.op == Op::AtomicStore { self.operand()? } else { self.number(ty, 0) };
        let operand = self.argument(operand, true)?;
        self.call_with("atomic_store", &[object, operand]).map(drop)
    }

    pub(super) fn compare_exchange(&mut self, ty: Type) -> Result<Value> {
        let ((place, _), [_scope, _if_equal, _if_unequal]) = (self.pointer()?, self.inst.words()?);
        require!(
            ty.ir().lanes == 1 && (ty.is_int() || ty.is_real()) && ty.size >= 4,
            "the result has the wrong type"
        );
        let bits = if ty.size == 4 { ir::Type::I32 } else { ir::Type::I64 };
        let operands = [self.operand_of(ty)?, self.operand_of(ty)?];
        let [desired, expected] = operands.map(|value| self.code.bitcast(bits, value));
        let found =
            self.code.push(ir::Op::CompareExchange(place.mem), bits, &[place.address, expected, desired]);
        Ok(self.code.bitcast(ty.ir(), found))
    }

    /// Also waits for copies, of which each work-item has done its share at once.
    pub(super) fn barrier(&mut self) -> Result<()> {
        let op = if self.is_work_group()? { ir::Op::Barrier } else { ir::Op::SubGroup(SubGroupOp::Barrier) };
        if self.inst.op == Op::ControlBarrier {
            let scope = self.literal().ok().and_then(|scope| Scope::from_u32(scope as u32));
            if !matches!(scope, Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation)) {
                self.fence_for_semantics();
            }
        }
        self.code.push(op, ir::Type::VOID, &[]);
        Ok(())
    }

    pub(super) fn fence(&mut self) -> Result<()> {
        let _scope = self.inst.word()?;
        self.fence_for_semantics();
        Ok(())
    }

    /// Takes memory semantics. Local memory needs no fence, since only one thread ever touches it.
    fn fence_for_semantics(&mut self) {
        let shared = MemorySemantics::CROSS_WORKGROUP_MEMORY | MemorySemantics::IMAGE_MEMORY;
        if !self.literal().is_ok_and(|semantics| semantics as u32 & shared.bits() == 0) {
            self.code.push(ir::Op::Fence, ir::Type::VOID, &[]);
        }
    }

    pub(super) fn async_copy(&mut self, _: Type) -> Result<Value> {
        require!(self.is_work_group()?, "only a work-group can copy");
        let (to, from) = (self.operand()?, self.operand()?);
        let (count, stride) = (self.integer(Type::LONG, false)?, self.integer(Type::LONG, false)?);
        let event = self.operand()?;
        self.call("async_work_group_strided_copy", &[to, from, count, stride, event], false)
    }
}
