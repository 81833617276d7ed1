//! The built-ins that take a block: `enqueue_kernel` and the queries. Each makes the block's function a kernel,
//! and calls the library as [`oxalis_host::enqueue`] describes.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::Checker;
use super::block::literal_of;
use super::convert::is_null;
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::tree::{ExprRef, Properties};
use crate::types::{Opaque, Qualified, Qualifiers, Scalar, Space, Type};

/// The queries, and whether each takes a range before the block.
const QUERIES: [(&str, bool); 4] = [
    ("get_kernel_work_group_size", false),
    ("get_kernel_preferred_work_group_size_multiple", false),
    ("get_kernel_sub_group_count_for_ndrange", true),
    ("get_kernel_max_sub_group_size_for_ndrange", true),
];

/// A built-in that asks about a block.
pub fn block_query(name: &str) -> Option<(&'static str, bool)> {
    QUERIES.into_iter().find(|&(known, _)| known == name)
}

impl<'a> Checker<'a> {
    pub(super) fn enqueue_kernel(&mut self, arguments: &[ExprRef<'a>], loc: Loc) -> Result<ExprRef<'a>> {
        let is_block = |argument: ExprRef<'a>| matches!(argument.ty, Type::Block(_));
        let ([queue, flags, range], events, block, sizes) = match *arguments {
            [queue, flags, range, block, ref sizes @ ..] if is_block(block) => {
                ([queue, flags, range], None, block, sizes)
            }
            [queue, flags, range, count, list, event, block, ref sizes @ ..] => {
                ([queue, flags, range], Some([count, list, event]), block, sizes)
            }
            _ => fail!(loc, "'enqueue_kernel' needs a block as its fourth or seventh argument"),
        };
        let queue = self.convert(queue, Type::Opaque(Opaque::Queue))?;
        let mut passed =
            vec![self.retype(queue, Type::ULONG), self.convert(flags, Type::INT)?, self.range(range)?];
        passed.extend(match events {
            Some([count, list, event]) => {
                [self.convert(count, Type::UINT)?, self.events(list, true)?, self.events(event, false)?]
            }
            None => [Type::UINT, Type::ULONG, Type::ULONG].map(|ty| self.constant(ty, 0, loc)),
        });
        passed.extend([self.block_kernel(block)?, self.address_of_copy(block.ty, &[block], loc)]);
        passed.push(self.local_sizes(block, sizes, loc)?);
        self.warn_of_short_lived_captures(block)?;
        self.library_call("__enqueue_kernel", &mut passed, loc)
    }

    pub(super) fn query_block(
        &mut self,
        (name, takes_range): (&str, bool),
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let mut passed = match (takes_range, arguments) {
            (false, &[block]) => vec![self.block_kernel(block)?],
            (true, &[range, block]) => vec![self.range(range)?, self.block_kernel(block)?],
            _ => fail!(loc, "'{name}' takes {}", if takes_range { "a range and a block" } else { "a block" }),
        };
        self.library_call(&format!("__{name}"), &mut passed, loc)
    }

    /// Makes a block's function a kernel, and gives its id.
    fn block_kernel(&mut self, block: ExprRef<'a>) -> Result<ExprRef<'a>> {
        let (function, _) = literal_of(block)?;
        let is_local =
            |ty: &Type<'a>| ty.pointee().is_some_and(|pointee| pointee.qualifiers.space() == Space::Local);
        if function.signature.result != Type::Void {
            fail!(block.loc, "a block that runs as a kernel must return void");
        } else if !function.signature.parameters[1..].iter().all(is_local) {
            fail!(block.loc, "the parameters of a block that runs as a kernel must point to local memory");
        } else if !function.properties.get().is_kernel {
            function.properties.update(|old| Properties { is_kernel: true, ..old });
            self.unit.functions.push(function);
        }
        let (id, _) = self.block_kernel_name(function.name);
        Ok(self.constant(Type::ULONG, id, block.loc))
    }

    /// The id and the linker's name of the kernel that a block with this label becomes.
    pub fn block_kernel_name(&mut self, label: &str) -> (u64, String) {
        let hash = || BuildHasherDefault::<DefaultHasher>::default().hash_one(self.text);
        oxalis_host::enqueue::block_kernel(*self.text_hash.get_or_insert_with(hash), label)
    }

    fn range(&mut self, range: ExprRef<'a>) -> Result<ExprRef<'a>> {
        let range = self.convert(range, Type::Opaque(Opaque::Range))?;
        Ok(self.address_of_copy(range.ty, &[range], range.loc))
    }

    fn events(&mut self, pointer: ExprRef<'a>, is_const: bool) -> Result<ExprRef<'a>> {
        let (ty, qualifiers) = (Type::Opaque(Opaque::DeviceEvent), Qualifiers::in_space(Space::Generic));
        if !is_null(pointer) && pointer.ty.pointee().is_none_or(|pointee| pointee.ty != ty) {
            fail!(pointer.loc, "expected a pointer to clk_event_t, not '{}'", pointer.ty);
        }
        let generic = self.pointer_to(Qualified { ty, qualifiers: Qualifiers { is_const, ..qualifiers } });
        let pointer = self.convert(pointer, generic)?;
        Ok(self.word(pointer, Scalar::ULong))
    }

    fn local_sizes(&mut self, block: ExprRef<'a>, sizes: &[ExprRef<'a>], loc: Loc) -> Result<ExprRef<'a>> {
        let count = literal_of(block)?.0.signature.parameters.len() - 1;
        if sizes.len() != count {
            fail!(loc, "the block has {count} local parameters, but {} sizes are given", sizes.len());
        }
        let mut words = Vec::new();
        for size in sizes {
            let size = self.promoted_integer(size)?;
            words.push(self.widen(size, Type::ULONG));
        }
        Ok(self.address_of_copy(self.array_of(Type::ULONG, Some(count as u64), loc)?, &words, loc))
    }

    /// Puts values one after another in a private object, and gives its address as a `ulong`.
    fn address_of_copy(&self, ty: Type<'a>, values: &[ExprRef<'a>], loc: Loc) -> ExprRef<'a> {
        let entries: Vec<_> =
            values.iter().zip(0..).map(|(&value, index)| (index * value.stored_bytes(), value)).collect();
        let copy = self.literal_object(ty.into(), self.list(&entries), loc);
        self.word(self.address(copy, ty.into(), loc), Scalar::ULong)
    }

    fn warn_of_short_lived_captures(&mut self, block: ExprRef<'a>) -> Result<()> {
        for (_, value) in literal_of(block)?.1.captures {
            if let Some(space @ (Space::Local | Space::Private)) =
                value.ty.pointee().map(|to| to.qualifiers.space())
            {
                self.warn(value.loc, format!("an enqueued block cannot use its parent's {space} memory"));
            }
        }
        Ok(())
    }
}
