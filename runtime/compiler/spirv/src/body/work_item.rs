//! Built-in variables, and the clock.

use oxalis_ir::{self as ir, Query, Value};
use spirv::{BuiltIn, Scope};

use super::{Emitter, Operand};
use crate::binary::Id;
use crate::error::{Result, fail, require};
use crate::types::Type;

impl Emitter<'_, '_> {
    /// A pointer to a built-in variable, for any use but a plain load.
    pub(super) fn built_in_variable(&mut self, id: Id, which: BuiltIn, pointer: Type) -> Result<Operand> {
        let ty = self.unit.pointee(pointer)?.1;
        let (value, copy) = (self.built_in(which, ty)?, self.private_copy(id, ty));
        self.store(copy, Operand { ty, value });
        Ok(Operand { ty: pointer, value: copy.address })
    }

    pub(super) fn built_in(&mut self, which: BuiltIn, ty: Type) -> Result<Value> {
        let value = if let Some(query) = query(which) {
            let lanes = [0, 1, 2]
                .map(|dimension| self.code.push(ir::Op::Query(query, dimension), ir::Type::I64, &[]));
            self.code.build(&lanes)
        } else {
            let Some(name) = function(which) else {
                fail!("the built-in variable {which:?} is not supported")
            };
            self.call(name, &[], false)?
        };
        require!(ty.is_int() && ty.lanes() == self.code.ty(value).lanes, "{which:?} has another type");
        Ok(self.resize(value, ty.ir().elem, false))
    }

    pub(super) fn read_clock(&mut self, ty: Type) -> Result<Value> {
        let scope = match Scope::from_u32(self.literal()? as u32) {
            Some(Scope::Subgroup) => "sub_group",
            Some(Scope::Workgroup) => "work_group",
            _ => "device",
        };
        self.call(&format!("clock_read_{}{scope}", if ty.lanes() == 1 { "" } else { "hilo_" }), &[], false)
    }
}

fn query(which: BuiltIn) -> Option<Query> {
    Some(match which {
        BuiltIn::GlobalInvocationId => Query::GlobalId,
        BuiltIn::LocalInvocationId => Query::LocalId,
        BuiltIn::WorkgroupId => Query::GroupId,
        BuiltIn::GlobalSize => Query::GlobalSize,
        BuiltIn::WorkgroupSize => Query::LocalSize,
        BuiltIn::EnqueuedWorkgroupSize => Query::EnqueuedLocalSize,
        BuiltIn::NumWorkgroups => Query::GroupCount,
        BuiltIn::GlobalOffset => Query::GlobalOffset,
        _ => return None,
    })
}

fn function(which: BuiltIn) -> Option<&'static str> {
    Some(match which {
        BuiltIn::WorkDim => "get_work_dim",
        BuiltIn::GlobalLinearId => "get_global_linear_id",
        BuiltIn::LocalInvocationIndex => "get_local_linear_id",
        BuiltIn::SubgroupSize => "get_sub_group_size",
        BuiltIn::SubgroupMaxSize => "get_max_sub_group_size",
        BuiltIn::NumSubgroups => "get_num_sub_groups",
        BuiltIn::NumEnqueuedSubgroups => "get_enqueued_num_sub_groups",
        BuiltIn::SubgroupId => "get_sub_group_id",
        BuiltIn::SubgroupLocalInvocationId => "get_sub_group_local_id",
        BuiltIn::SubgroupEqMask => "get_sub_group_eq_mask",
        BuiltIn::SubgroupGeMask => "get_sub_group_ge_mask",
        BuiltIn::SubgroupGtMask => "get_sub_group_gt_mask",
        BuiltIn::SubgroupLeMask => "get_sub_group_le_mask",
        BuiltIn::SubgroupLtMask => "get_sub_group_lt_mask",
        _ => return None,
    })
}
