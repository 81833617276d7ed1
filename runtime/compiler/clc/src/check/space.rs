//! The built-ins that ask which address space a pointer is in.

use oxalis_ir::{CompareOp, Op};

use super::Checker;
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::tree::ExprRef;
use crate::types::{Qualified, Qualifiers, Space, Type};

const LOCAL_MEM_FENCE: u64 = 1;
const GLOBAL_MEM_FENCE: u64 = 2;

impl<'a> Checker<'a> {
    /// `to_global`, `to_local` or `to_private`.
    pub(super) fn to_space(&self, space: Space, arguments: &[ExprRef<'a>], loc: Loc) -> Result<ExprRef<'a>> {
        let (pointer, pointee) = only_pointer(arguments, loc)?;
        let qualifiers = Qualifiers { space: Some(space), ..pointee.qualifiers };
        let ty = self.pointer_to(Qualified { qualifiers, ..pointee });
        Ok(self.sharing(pointer, |pointer| {
            self.op(
                Op::Select,
                ty,
                &[self.is_in(pointer, space, loc), pointer, self.constant(ty, 0, loc)],
                loc,
            )
        }))
    }

    pub(super) fn get_fence(&self, arguments: &[ExprRef<'a>], loc: Loc) -> Result<ExprRef<'a>> {
        let [local, global] =
            [LOCAL_MEM_FENCE, GLOBAL_MEM_FENCE].map(|flag| self.constant(Type::UINT, flag, loc));
        Ok(self.sharing(only_pointer(arguments, loc)?.0, |pointer| {
            self.op(Op::Select, Type::UINT, &[self.is_in(pointer, Space::Local, loc), local, global], loc)
        }))
    }

    fn is_in(&self, pointer: ExprRef<'a>, space: Space, loc: Loc) -> ExprRef<'a> {
        let number = |space: Space| self.constant(Type::ULONG, space as u64, loc);
        let actual = match pointer.ty.pointee().map(|pointee| pointee.qualifiers.space()) {
            Some(named) if named != Space::Generic => number(named),
            _ => self
                .host_call(oxalis_host::space::SPACE_OF, &[pointer], loc)
                .expect("the host has this function"),
        };
        self.op(Op::Compare(CompareOp::Eq), Type::BOOL, &[actual, number(space)], loc)
    }
}

fn only_pointer<'a>(arguments: &[ExprRef<'a>], loc: Loc) -> Result<(ExprRef<'a>, Qualified<'a>)> {
    let &[pointer] = arguments else { fail!(loc, "expected one argument, not {}", arguments.len()) };
    match pointer.ty.pointee() {
        Some(&pointee) if pointee.qualifiers.space() != Space::Constant => Ok((pointer, pointee)),
        _ => fail!(pointer.loc, "expected a generic pointer, not '{}'", pointer.ty),
    }
}
