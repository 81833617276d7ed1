//! The instructions of work-groups and sub-groups, as calls to the built-ins of OpenCL C.

use oxalis_ir::{BinaryOp, Value};
use spirv::{GroupOperation, Op};

use super::{Emitter, Operand};
use crate::error::{Result, fail, require};
use crate::types::Type;

/// For a reduction or scan: the last word of the built-in's name, and whether all work-items must take part.
#[rustfmt::skip]
pub fn collective(op: Op) -> Option<(&'static str, bool)> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupFAdd => ("add", true),
        GroupSMin | GroupUMin | GroupFMin => ("min", true),
        GroupSMax | GroupUMax | GroupFMax => ("max", true),
        GroupIMulKHR | GroupFMulKHR => ("mul", true),
        GroupBitwiseAndKHR => ("and", true),
        GroupBitwiseOrKHR => ("or", true),
        GroupBitwiseXorKHR => ("xor", true),
        GroupLogicalAndKHR => ("logical_and", true),
        GroupLogicalOrKHR => ("logical_or", true),
        GroupLogicalXorKHR => ("logical_xor", true),
        GroupNonUniformIAdd | GroupNonUniformFAdd => ("add", false),
        GroupNonUniformSMin | GroupNonUniformUMin | GroupNonUniformFMin => ("min", false),
        GroupNonUniformSMax | GroupNonUniformUMax | GroupNonUniformFMax => ("max", false),
        GroupNonUniformIMul | GroupNonUniformFMul => ("mul", false),
        GroupNonUniformBitwiseAnd => ("and", false),
        GroupNonUniformBitwiseOr => ("or", false),
        GroupNonUniformBitwiseXor => ("xor", false),
        GroupNonUniformLogicalAnd => ("logical_and", false),
        GroupNonUniformLogicalOr => ("logical_or", false),
        GroupNonUniformLogicalXor => ("logical_xor", false),
        _ => return None,
    })
}

/// For an instruction with a built-in of its own: the name after the group's, and whether it applies to each lane.
pub fn exchange(op: Op) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::GroupAll => ("all", false),
        Op::GroupAny => ("any", false),
        Op::GroupNonUniformElect => ("elect", false),
        Op::GroupNonUniformAll => ("non_uniform_all", false),
        Op::GroupNonUniformAny => ("non_uniform_any", false),
        Op::GroupNonUniformBallot => ("ballot", false),
        Op::GroupNonUniformInverseBallot => ("inverse_ballot", false),
        Op::GroupNonUniformBallotBitExtract => ("ballot_bit_extract", false),
        Op::GroupNonUniformBallotFindLSB => ("ballot_find_lsb", false),
        Op::GroupNonUniformBallotFindMSB => ("ballot_find_msb", false),
        Op::GroupNonUniformBroadcast => ("non_uniform_broadcast", true),
        Op::GroupNonUniformBroadcastFirst => ("broadcast_first", true),
        Op::GroupNonUniformShuffle => ("shuffle", true),
        Op::GroupNonUniformShuffleXor => ("shuffle_xor", true),
        Op::GroupNonUniformShuffleUp => ("shuffle_up", true),
        Op::GroupNonUniformShuffleDown => ("shuffle_down", true),
        Op::GroupNonUniformRotateKHR => ("rotate", true),
        _ => return None,
    })
}

impl Emitter<'_, '_> {
    /// Takes an execution scope, and gives what the names of its built-ins begin with.
    pub(super) fn group(&mut self) -> Result<&'static str> {
        Ok(if self.is_work_group()? { "work_group" } else { "sub_group" })
    }

    /// Takes the remaining operands as `uint`s.
    fn indices(&mut self) -> Result<Vec<Operand>> {
        (0..self.inst.rest.len()).map(|_| self.integer(Type::INT, false)).collect()
    }

    /// Calls a built-in on each lane of `data`, with the same other operands, and gives the lanes of the result.
    fn each_lane(
        &mut self,
        name: &str,
        data: Operand,
        others: &[Operand],
        is_signed: bool,
    ) -> Result<Vec<Value>> {
        let call = |lane| {
            let operands = Vec::from_iter([self.lane(data, lane)].into_iter().chain(others.iter().copied()));
            self.call(name, &operands, is_signed)
        };
        (0..data.ty.lanes()).map(call).collect()
    }

    /// The same, where the result has the type of `data`.
    fn map_lanes(&mut self, name: &str, data: Operand, others: &[Operand], is_signed: bool) -> Result<Value> {
        let lanes = self.each_lane(name, data, others, is_signed)?;
        let value = self.code.build(&lanes);
        Ok(self.adapt(value, data.ty))
    }

    /// A built-in's result in the instruction's type.
    fn adapt(&mut self, value: Value, ty: Type) -> Value {
        match ty {
            _ if ty.is_bool() => self.truth(value),
            _ if ty.is_int() => self.resize(value, ty.ir().elem, false),
            _ => value,
        }
    }

    pub(super) fn collective(&mut self, ty: Type) -> Result<Value> {
        let (op, group) = (self.inst.op, self.group()?);
        let (operation, is_uniform) = collective(op).unwrap_or_default();
        let is_plain = is_uniform && (group == "work_group" || matches!(operation, "add" | "min" | "max"));
        let family = if is_plain { "" } else { "non_uniform_" };
        let name = match self.inst.named(GroupOperation::from_u32)? {
            GroupOperation::Reduce => format!("{group}_{family}reduce_{operation}"),
            GroupOperation::InclusiveScan => format!("{group}_{family}scan_inclusive_{operation}"),
            GroupOperation::ExclusiveScan => format!("{group}_{family}scan_exclusive_{operation}"),
            GroupOperation::ClusteredReduce => format!("{group}_clustered_reduce_{operation}"),
            other => fail!("the group operation {other:?} is not supported"),
        };
        let (data, cluster) = (self.operand_if(|found| found == ty)?, self.indices()?);
        let is_unsigned =
            matches!(op, Op::GroupUMin | Op::GroupUMax | Op::GroupNonUniformUMin | Op::GroupNonUniformUMax);
        self.map_lanes(&name, data, &cluster, !is_unsigned)
    }

    pub(super) fn exchange(&mut self, ty: Type) -> Result<Value> {
        let (group, (operation, is_per_lane)) = (self.group()?, exchange(self.inst.op).unwrap_or_default());
        let data = if self.inst.op == Op::GroupNonUniformElect { None } else { Some(self.operand()?) };
        let indices = self.indices()?;
        let name = format!("{group}_{}{operation}", if indices.len() == 2 { "clustered_" } else { "" });
        if let Some(data) = data.filter(|_| is_per_lane) {
            return self.map_lanes(&name, data, &indices, true);
        }
        let result = self.call(&name, &Vec::from_iter(data.into_iter().chain(indices)), false)?;
        Ok(self.adapt(result, ty))
    }

    pub(super) fn broadcast(&mut self, _: Type) -> Result<Value> {
        let (group, data, id) = (self.group()?, self.operand()?, self.operand_if(Type::is_int)?);
        let ty = if group == "work_group" { Type::LONG } else { Type::INT };
        let coordinates = Vec::from_iter((0..id.ty.lanes()).map(|lane| {
            let coordinate = self.code.extract(id.value, lane);
            Operand { ty, value: self.resize(coordinate, ty.ir().elem, false) }
        }));
        self.map_lanes(&format!("{group}_broadcast"), data, &coordinates, false)
    }

    pub(super) fn all_equal(&mut self, _: Type) -> Result<Value> {
        require!(!self.is_work_group()?, "the execution scope must be the sub-group");
        let data = self.operand()?;
        let mut all = self.code.constant(Type::BOOL.ir(), 1);
        for answer in self.each_lane("sub_group_non_uniform_all_equal", data, &[], true)? {
            let is_equal = self.condition(answer);
            all = self.code.binary(BinaryOp::And, all, is_equal);
        }
        Ok(all)
    }

    pub(super) fn ballot_count(&mut self, ty: Type) -> Result<Value> {
        let group = self.group()?;
        let operation = match self.inst.named(GroupOperation::from_u32)? {
            GroupOperation::Reduce => "bit_count",
            GroupOperation::InclusiveScan => "inclusive_scan",
            GroupOperation::ExclusiveScan => "exclusive_scan",
            other => fail!("the group operation {other:?} is not supported"),
        };
        let ballot = self.operand()?;
        let count = self.call(&format!("{group}_ballot_{operation}"), &[ballot], false)?;
        Ok(self.adapt(count, ty))
    }
}
