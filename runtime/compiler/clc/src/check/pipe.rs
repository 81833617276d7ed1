//! Pipes. Their built-ins work for any type of packet, so the checker tests the types and calls a library
//! function of the same name after `__`. That sees a pipe as a `global uint *` and a reservation as a `ulong`.

use super::Checker;
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::ExprRef;
use crate::types::{Access, Opaque, Qualified, Qualifiers, Scalar, Space, Type};

#[derive(Clone, Copy)]
pub enum PipeFunction {
    Transfer(Access),
    Reserve(Access),
    Commit(Access),
    Count,
    IsValid,
}

impl PipeFunction {
    pub fn named(name: &str) -> Option<Self> {
        let (stem, access) = match name {
            "get_pipe_num_packets" | "get_pipe_max_packets" => return Some(Self::Count),
            "is_valid_reserve_id" => return Some(Self::IsValid),
            _ if let Some(stem) = name.strip_suffix("read_pipe") => (stem, Access::ReadOnly),
            _ => (name.strip_suffix("write_pipe")?, Access::WriteOnly),
        };
        match stem {
            "" => Some(Self::Transfer(access)),
            "reserve_" | "work_group_reserve_" | "sub_group_reserve_" => Some(Self::Reserve(access)),
            "commit_" | "work_group_commit_" | "sub_group_commit_" => Some(Self::Commit(access)),
            _ => None,
        }
    }
}

impl<'a> Checker<'a> {
    /// A pipe that is read-only, as it is without an access qualifier.
    pub fn pipe_of(&self, packet: Type<'a>, loc: Loc) -> Result<Type<'a>> {
        if !matches!(
            packet,
            Type::Scalar(_) | Type::Vector(..) | Type::Record(_) | Type::Array(_) | Type::Pointer(_)
        ) {
            fail!(loc, "a pipe cannot carry packets of type '{packet}'");
        }
        Ok(Type::Pipe(self.arena.alloc(packet), Access::ReadOnly))
    }

    pub(super) fn pipe_call(
        &mut self,
        function: PipeFunction,
        name: Symbol,
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        use PipeFunction::*;
        let mut passed = Vec::new();
        match (function, arguments) {
            (IsValid, &[reservation]) => passed.push(self.reservation(reservation)?),
            (Count, &[pipe]) => passed.push(self.pipe(pipe, None)?.0),
            (Reserve(access), &[pipe, count]) => {
                passed.extend([self.pipe(pipe, Some(access))?.0, self.convert(count, Type::UINT)?]);
            }
            (Commit(access), &[pipe, reservation]) => {
                passed.extend([self.pipe(pipe, Some(access))?.0, self.reservation(reservation)?]);
            }
            (Transfer(access), &[pipe, pointer] | &[pipe, _, _, pointer]) => {
                let (pipe, packet) = self.pipe(pipe, Some(access))?;
                passed.push(pipe);
                if let [_, reservation, index, _] = *arguments {
                    passed.extend([self.reservation(reservation)?, self.convert(index, Type::UINT)?]);
                }
                passed.push(self.packet_pointer(pointer, packet, access)?);
                passed.push(self.constant(Type::UINT, self.size_of(packet, loc)?, loc));
            }
            _ => fail!(loc, "'{}' cannot take {} arguments", self.name(name), arguments.len()),
        }
        let result = self.library_call(&format!("__{}", self.name(name)), &mut passed, loc)?;
        Ok(if matches!(function, Reserve(_)) {
            self.retype(result, Type::Opaque(Opaque::Reservation))
        } else {
            result
        })
    }

    /// A pipe as the library sees it, and the type of its packets.
    fn pipe(&self, pipe: ExprRef<'a>, needed: Option<Access>) -> Result<(ExprRef<'a>, Type<'a>)> {
        let Type::Pipe(packet, access) = pipe.ty else {
            fail!(pipe.loc, "expected a pipe, not '{}'", pipe.ty)
        };
        if let Some(needed) = needed.filter(|&needed| needed != access) {
            fail!(pipe.loc, "expected a '{}', not a '{}'", Type::Pipe(packet, needed), pipe.ty);
        }
        let header = Qualified { ty: Type::UINT, qualifiers: Qualifiers::in_space(Space::Global) };
        Ok((self.retype(pipe, self.pointer_to(header)), *packet))
    }

    fn reservation(&mut self, reservation: ExprRef<'a>) -> Result<ExprRef<'a>> {
        let reservation = self.convert(reservation, Type::Opaque(Opaque::Reservation))?;
        Ok(self.retype(reservation, Type::ULONG))
    }

    fn packet_pointer(
        &mut self,
        pointer: ExprRef<'a>,
        packet: Type<'a>,
        access: Access,
    ) -> Result<ExprRef<'a>> {
        if pointer.ty.pointee().is_none_or(|pointee| pointee.ty != packet) {
            fail!(pointer.loc, "expected a pointer to a packet of type '{packet}', not '{}'", pointer.ty);
        }
        let qualifiers =
            Qualifiers { is_const: access == Access::WriteOnly, ..Qualifiers::in_space(Space::Generic) };
        let pointer = self.convert(pointer, self.pointer_to(Qualified { ty: packet, qualifiers }))?;
        Ok(self.retype(pointer, self.pointer_to(Qualified { ty: Type::Scalar(Scalar::UChar), qualifiers })))
    }
}
