//! Structs, unions and enumerations: tags, layout and member lookup.

use std::cell::Cell;

use super::Checker;
use super::scope::{Entity, Name};
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::source::Loc;
use crate::token::Symbol;
use crate::types::{Array, Contents, Element, Field, Layout, Qualified, Record, Scalar, Type};

/// What `packed`, `aligned` and `#pragma pack` ask of a record or of one member.
#[derive(Clone, Copy, Default)]
pub struct Packing {
    pub packed: bool,
    pub at_least: Option<u16>,
    pub at_most: Option<u16>,
}

pub struct Member<'a> {
    pub name: Option<Symbol>,
    pub declared: Qualified<'a>,
    pub packing: Packing,
    pub loc: Loc,
}

impl<'a> Checker<'a> {
    /// The record that a tag names. With `declares`, only the innermost scope is searched.
    pub fn record(
        &mut self,
        is_union: bool,
        tag: Option<Symbol>,
        declares: bool,
        loc: Loc,
    ) -> Result<&'a Record<'a>> {
        let find = |tag| {
            if declares { self.scopes.find_here(Name::Tag(tag)) } else { self.scopes.find(Name::Tag(tag)) }
        };
        let name = tag.map_or("(unnamed)", |tag| self.name(tag));
        match tag.and_then(find) {
            Some(Entity::Tag(Type::Record(record))) if record.is_union == is_union => return Ok(record),
            Some(_) => fail!(loc, "'{name}' was declared as another kind of tag"),
            None => {}
        }
        let record = &*self.arena.alloc(Record {
            is_union,
            tag: self.arena.alloc_str(name),
            alias: Cell::new(None),
            layout: Cell::new(None),
        });
        if let Some(tag) = tag {
            self.scopes.bind(Name::Tag(tag), Entity::Tag(Type::Record(record)));
        }
        Ok(record)
    }

    pub fn define_record(
        &mut self,
        record: &'a Record<'a>,
        members: &[Member<'a>],
        packing: Packing,
        loc: Loc,
    ) -> Result<()> {
        if record.layout.get().is_some() {
            fail!(loc, "redefinition of '{}'", Type::Record(record));
        }
        let mut fields = Vec::with_capacity(members.len());
        let (mut size, mut align, mut depth) = (0u64, u64::from(packing.at_least.unwrap_or(1)), 0);
        for (index, member) in members.iter().enumerate() {
            let bytes = self.member_size(member, index + 1 == members.len())?;
            let natural =
                if packing.packed || member.packing.packed { 1 } else { member.declared.align() as u16 };
            let own =
                natural.max(member.packing.at_least.unwrap_or(1)).min(packing.at_most.unwrap_or(u16::MAX));
            let offset = if record.is_union { 0 } else { size.next_multiple_of(own.into()) };
            let mut declared = member.declared;
            (declared.qualifiers.align, declared.qualifiers.space) = (Some(own), None);
            let field = Field { name: member.name, declared, offset };
            self.enter_names(record, &field, index, member.loc)?;
            fields.push(field);
            (size, align, depth) =
                (size.max(offset + bytes), align.max(own.into()), depth.max(declared.ty.depth()));
        }
        if size > limits::OBJECT_BYTES {
            fail!(loc, "this type is larger than {} GiB", limits::OBJECT_BYTES >> 30);
        } else if depth >= limits::NESTING {
            fail!(loc, "this type is nested more than {} deep", limits::NESTING);
        }
        let layout = Layout {
            fields: self.list(&fields),
            size: size.next_multiple_of(align),
            align,
            depth: depth + 1,
            contents: fields
                .iter()
                .map(|field| Contents::of(field.declared))
                .fold(Contents::default(), Contents::with),
        };
        record.layout.set(Some(self.arena.alloc(layout)));
        Ok(())
    }

    fn member_size(&self, member: &Member<'a>, is_last: bool) -> Result<u64> {
        match member.declared.ty {
            _ if member.declared.qualifiers.space.is_some() => {
                fail!(member.loc, "a member cannot have an address space of its own")
            }
            ty @ (Type::Image(..) | Type::Sampler | Type::Event | Type::Pipe(..) | Type::Block(_)) => {
                fail!(member.loc, "a member cannot have type '{ty}'")
            }
            Type::Array(Array { length: None, .. }) if is_last => Ok(0),
            ty => self.size_of(ty, member.loc),
        }
    }

    /// Records the names that a field brings: its own, or those of an anonymous record's members.
    fn enter_names(
        &mut self,
        record: &'a Record<'a>,
        field: &Field<'a>,
        index: usize,
        loc: Loc,
    ) -> Result<()> {
        match field.name {
            Some(name) if self.members.insert((record, name), index).is_some() => {
                fail!(loc, "duplicate member '{}'", self.name(name))
            }
            Some(_) => Ok(()),
            None => fields_of(field.declared.ty)
                .iter()
                .try_for_each(|inner| self.enter_names(record, inner, index, loc)),
        }
    }

    /// The field that is the named member, or the anonymous one that holds it, and its index.
    pub(super) fn find_member(&self, ty: Type<'a>, name: Symbol, loc: Loc) -> Result<(usize, Field<'a>)> {
        let Type::Record(record) = ty else { fail!(loc, "'{ty}' is not a struct, a union or a vector") };
        self.size_of(ty, loc)?;
        let index = self.members.get(&(std::ptr::from_ref(record), name));
        match index.and_then(|&index| Some((index, *fields_of(ty).get(index)?))) {
            Some(found) => Ok(found),
            None => fail!(loc, "'{ty}' has no member '{}'", self.name(name)),
        }
    }

    /// The type of an enumeration whose values span a range.
    pub fn enumeration_type(&self, least: i128, greatest: i128, packed: bool, loc: Loc) -> Result<Scalar> {
        use Scalar::*;
        let candidates = &[UChar, Char, UShort, Short, UInt, Int, ULong, Long][if packed { 0 } else { 4 }..];
        match candidates.iter().find(|scalar| scalar.holds(least) && scalar.holds(greatest)) {
            Some(&scalar) => Ok(scalar),
            None => fail!(loc, "no integer type holds all the values of this enumeration"),
        }
    }
}

pub(super) fn fields_of(ty: Type<'_>) -> &[Field<'_>] {
    match ty {
        Type::Record(record) => record.layout.get().map_or(&[], |layout| layout.fields),
        _ => &[],
    }
}
