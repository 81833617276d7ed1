//! Initialisers: nested braces and designators become a flat list of values at byte offsets.
//!
//! A list in braces is walked with a stack of the aggregates that enclose the current position. A designator
//! rebuilds the stack, and a value that does not fit an aggregate pushes that aggregate on it.

use oxalis_ir::Linkage;

use super::Checker;
use super::record::fields_of;
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::{Expr, ExprKind, ExprRef, Initializer, Variable};
use crate::types::{Qualified, Scalar, Space, Type};

/// An initialiser as written.
#[derive(Clone, Copy)]
pub enum Written<'a> {
    Expr(ExprRef<'a>),
    Braces(&'a [Item<'a>], Loc),
}

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub designators: &'a [(Designator, Loc)],
    pub value: Written<'a>,
}

#[derive(Clone, Copy)]
pub enum Designator {
    Member(Symbol),
    /// The first and last index.
    Elements(i128, i128),
}

impl Written<'_> {
    fn loc(self) -> Loc {
        match self {
            Self::Expr(expr) => expr.loc,
            Self::Braces(_, loc) => loc,
        }
    }
}

/// A position in an aggregate that starts at `offset`.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    ty: Type<'a>,
    offset: u64,
    index: u64,
}

impl<'a> Cursor<'a> {
    fn start((ty, offset): (Type<'a>, u64)) -> Self {
        Self { ty, offset, index: 0 }
    }

    /// The type and offset of the member or element here, or `None` past the end.
    fn child(self) -> Option<(Type<'a>, u64)> {
        match self.ty {
            Type::Array(array) => {
                let length = array.length.unwrap_or(limits::OBJECT_BYTES);
                (self.index < length).then(|| (array.element, self.offset + self.index * array.stride))
            }
            _ => {
                let field = fields_of(self.ty).get(self.index as usize)?;
                field.declared.ty.size().map(|_| (field.declared.ty, self.offset + field.offset))
            }
        }
    }

    fn advance(&mut self) {
        self.index = if matches!(self.ty, Type::Record(record) if record.is_union) {
            u64::MAX
        } else {
            self.index + 1
        };
    }
}

/// The name of every compound literal outside private memory.
const LITERAL: &str = ".literal";

type Entries<'a> = Vec<(u64, ExprRef<'a>)>;

impl<'a> Checker<'a> {
    /// Checks an initialiser, and gives an array without a length the one that it implies.
    pub(super) fn initializer(&mut self, ty: &mut Type<'a>, written: Written<'a>) -> Result<Initializer<'a>> {
        let mut entries = Vec::new();
        if !matches!(ty, Type::Array(_)) {
            self.size_of(*ty, written.loc())?;
        }
        let length = self.fill(*ty, 0, written, &mut entries)?;
        if let Type::Array(array) = *ty
            && array.length.is_none()
        {
            *ty = self.array_of(array.element, Some(length), written.loc())?;
        }
        Ok(self.list(&entries))
    }

    /// Initialises one object. For an array, returns how many elements the initialiser reaches.
    fn fill(
        &mut self,
        ty: Type<'a>,
        offset: u64,
        written: Written<'a>,
        entries: &mut Entries<'a>,
    ) -> Result<u64> {
        let value = match written {
            Written::Expr(expr)
            | Written::Braces(&[Item { designators: [], value: Written::Expr(expr) }], _)
                if let Some(text) = string_for(ty, expr) =>
            {
                let room = ty.size().unwrap_or(u64::MAX).min(text.len() as u64) as usize;
                if room < text.len() {
                    self.warn(expr.loc, "this string is longer than the array");
                }
                entries.push((offset, self.node(ExprKind::Bytes(&text[..room]), ty, expr.loc)));
                return Ok(text.len() as u64 + 1);
            }
            Written::Expr(expr) if matches!(ty, Type::Array(_)) => {
                fail!(expr.loc, "an array's initialiser needs braces")
            }
            // A literal of the same type is taken apart, so that it can initialise a constant.
            Written::Expr(expr)
                if expr.ty == ty
                    && let Some(inner) = literal_entries(expr) =>
            {
                entries.extend(inner.iter().map(|&(at, value)| (offset + at, value)));
                return Ok(0);
            }
            Written::Expr(expr) => self.convert(expr, ty)?,
            Written::Braces(items, _) if ty.is_aggregate() => {
                return self.fill_aggregate(ty, offset, items, entries);
            }
            Written::Braces(items, loc) => self.braced_value(ty, items, loc)?,
        };
        entries.push((offset, value));
        Ok(0)
    }

    /// A scalar or vector written in braces.
    fn braced_value(&mut self, ty: Type<'a>, items: &[Item<'a>], loc: Loc) -> Result<ExprRef<'a>> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            values.push(match (item.designators, item.value) {
                ([(_, loc), ..], _) => fail!(*loc, "a designator cannot be used with '{ty}'"),
                (_, Written::Expr(expr)) => expr,
                (_, Written::Braces(inner, loc)) => self.braced_value(
                    ty.element().filter(|_| items.len() > 1).map_or(ty, Type::Scalar),
                    inner,
                    loc,
                )?,
            });
        }
        match values[..] {
            _ if ty.is_vector() => self.compose(ty, &values, true, loc),
            [] => self.convert(self.constant(Type::INT, 0, loc), ty),
            [first, ref excess @ ..] => {
                if let Some(extra) = excess.first() {
                    self.warn(extra.loc, "excess elements in this initialiser");
                }
                self.convert(first, ty)
            }
        }
    }

    fn fill_aggregate(
        &mut self,
        ty: Type<'a>,
        offset: u64,
        items: &[Item<'a>],
        entries: &mut Entries<'a>,
    ) -> Result<u64> {
        let mut stack = vec![Cursor::start((ty, offset))];
        let (mut length, mut reached) = (0, offset);
        for item in items {
            let repeats = self.designate(&mut stack, item.designators)?;
            let Some((ty, offset)) = seek(&mut stack, item.value) else {
                self.warn(item.value.loc(), "excess elements in this initialiser");
                continue;
            };
            let (first, size) = (entries.len(), ty.size().unwrap_or(0));
            // An aggregate that is initialised again keeps nothing from before.
            if offset < reached && ty.is_aggregate() {
                let copies = repeats.map_or(1, |(_, count)| count + 1);
                self.count_repeated(copies * (size / 64), item.value.loc())?;
                entries.push((offset, self.node(ExprKind::Zeros, ty, item.value.loc())));
            }
            self.fill(ty, offset, item.value, entries)?;
            if let Some((level, count)) = repeats {
                self.repeat(&mut stack[level], count, first, entries, item.value.loc())?;
            }
            // The cursor of a range is now at its last element.
            let last = repeats.and_then(|(level, _)| stack[level].child()).unwrap_or((ty, offset));
            reached = reached.max(last.1 + last.0.size().unwrap_or(0));
            length = length.max(stack[0].index + 1);
            stack.last_mut().into_iter().for_each(Cursor::advance);
        }
        Ok(length)
    }

    /// Moves to what the designators name. For a range, returns its level and how many more elements it has.
    fn designate(
        &self,
        stack: &mut Vec<Cursor<'a>>,
        designators: &[(Designator, Loc)],
    ) -> Result<Option<(usize, u64)>> {
        let (root, mut repeats) = (stack[0], None);
        let mut object = (root.ty, root.offset);
        if !designators.is_empty() {
            stack.clear();
        }
        for &(designator, loc) in designators {
            loop {
                let (index, found) = match designator {
                    Designator::Member(name) => {
                        let (index, field) = self.find_member(object.0, name, loc)?;
                        (index as u64, field.name.is_some())
                    }
                    Designator::Elements(first, last) => {
                        let end =
                            Cursor { index: last.try_into().unwrap_or(u64::MAX), ..Cursor::start(object) };
                        if !matches!(object.0, Type::Array(_))
                            || !(0..=last).contains(&first)
                            || end.child().is_none()
                        {
                            fail!(loc, "'{}' has no such element", object.0);
                        } else if last > first
                            && repeats.replace((stack.len(), (last - first) as u64)).is_some()
                        {
                            fail!(loc, "a designator can hold only one range");
                        }
                        (first as u64, true)
                    }
                };
                let cursor = Cursor { index, ..Cursor::start(object) };
                let Some(child) = cursor.child() else {
                    fail!(loc, "a flexible array cannot be initialised")
                };
                stack.push(cursor);
                object = child;
                if found {
                    break;
                }
            }
        }
        Ok(repeats)
    }

    /// Copies the entries from `first` on into the next `count` elements of an array.
    fn repeat(
        &mut self,
        array: &mut Cursor<'a>,
        count: u64,
        first: usize,
        entries: &mut Entries<'a>,
        loc: Loc,
    ) -> Result<()> {
        let (end, stride) = (entries.len(), array.child().and_then(|(ty, _)| ty.size()).unwrap_or(0));
        self.count_repeated(count * (end - first).max(1) as u64, loc)?;
        if entries[first..].iter().any(|(_, value)| !value.is_static()) {
            fail!(loc, "the value of a range of elements must be constant");
        }
        for step in 1..=count {
            for index in first..end {
                entries.push((entries[index].0 + step * stride, entries[index].1));
            }
        }
        array.index += count;
        Ok(())
    }

    fn count_repeated(&mut self, entries: u64, loc: Loc) -> Result<()> {
        self.repeated_entries += entries;
        if self.repeated_entries > limits::TOKENS as u64 {
            fail!(loc, "designators and ranges initialise more than {} elements", limits::TOKENS);
        }
        Ok(())
    }

    /// `(TYPE){...}`
    pub fn compound_literal(
        &mut self,
        mut declared: Qualified<'a>,
        written: Written<'a>,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        if matches!(declared.ty, Type::Block(_) | Type::Pipe(..)) {
            fail!(loc, "a compound literal cannot have type '{}'", declared.ty);
        }
        let entries = self.initializer(&mut declared.ty, written)?;
        if self.function.is_none() && self.is_modern() {
            declared.qualifiers.space.get_or_insert(Space::Global);
        }
        match (entries, declared.qualifiers.space()) {
            (&[(_, value)], space)
                if value.ty == declared.ty
                    && (value.ty.is_vector() && space != Space::Private || self.function.is_none()) =>
            {
                Ok(value)
            }
            (_, Space::Private) => Ok(self.literal_object(declared, entries, loc)),
            (_, space) if space == Space::Constant || space == Space::Global && self.function.is_none() => {
                let variable = self.new_variable(LITERAL, declared, Some(Linkage::Internal), loc);
                set_initializer(variable, entries)?;
                Ok(self.mention(variable, loc))
            }
            (_, space) => fail!(loc, "a compound literal cannot be in the {space} address space"),
        }
    }

    pub(super) fn literal_object(
        &self,
        declared: Qualified<'a>,
        entries: Initializer<'a>,
        loc: Loc,
    ) -> ExprRef<'a> {
        let height = entries.iter().map(|(_, value)| value.height).max().unwrap_or(0) + 1;
        self.arena.alloc(Expr { height, ..self.object(ExprKind::Literal(entries), declared, loc).clone() })
    }
}

pub(super) fn set_initializer<'a>(variable: &Variable<'a>, entries: Initializer<'a>) -> Result<()> {
    if let Some((_, value)) =
        entries.iter().find(|(_, value)| variable.linkage.get().is_some() && !value.is_static())
    {
        fail!(value.loc, "the initialiser of a program-scope, static or constant variable must be constant");
    }
    variable.is_ordered.set(entries.is_sorted_by(|a, b| a.0 + a.1.stored_bytes() <= b.0));
    variable.initializer.set(Some(entries));
    Ok(())
}

/// Moves to the next object that `value` can initialise, entering aggregates whose braces are left out.
fn seek<'a>(stack: &mut Vec<Cursor<'a>>, value: Written<'a>) -> Option<(Type<'a>, u64)> {
    loop {
        let Some((ty, offset)) = stack.last()?.child() else {
            if stack.len() == 1 {
                return None;
            }
            stack.pop();
            stack.last_mut()?.advance();
            continue;
        };
        match value {
            Written::Expr(expr) if ty.is_aggregate() && expr.ty != ty && string_for(ty, expr).is_none() => {
                // Nothing fits in an empty aggregate, and there may be billions of them.
                if ty.size() == Some(0) && matches!(stack.last()?.ty, Type::Array(_)) {
                    return None;
                }
                stack.push(Cursor::start((ty, offset)));
            }
            _ => return Some((ty, offset)),
        }
    }
}

/// The characters of `expr`, if it is a string literal and `ty` is an array that one can initialise.
fn string_for<'a>(ty: Type<'a>, expr: ExprRef<'a>) -> Option<&'a [u8]> {
    let (Type::Array(array), ExprKind::Variable(variable)) = (ty, &expr.kind) else { return None };
    variable.text().filter(|_| matches!(array.element, Type::Scalar(Scalar::Char | Scalar::UChar)))
}

/// The entries of a compound literal, if they are all constant.
fn literal_entries(expr: ExprRef<'_>) -> Option<Initializer<'_>> {
    let entries = match expr.kind {
        ExprKind::Literal(entries) => entries,
        ExprKind::Variable(variable) if variable.name == LITERAL => variable.initializer.get()?,
        _ => return None,
    };
    (expr.ty.is_aggregate() && entries.iter().all(|(_, value)| value.is_static())).then_some(entries)
}
