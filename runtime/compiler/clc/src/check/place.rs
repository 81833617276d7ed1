//! Names, literals and lvalues: variables, dereferences, members and elements, and reading or writing them.

use oxalis_ir::{BinaryOp, Linkage, Op, Wrap};

use super::Checker;
use super::scope::{Entity, Name};
use crate::diagnostics::{Result, fail};
use crate::literal::Number;
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::{Expr, ExprKind, ExprRef, Variable};
use crate::types::{Qualified, Qualifiers, Scalar, Space, Type};

/// An address constant is copied into each use of its variable, so it must be small.
const TALLEST_KNOWN_VALUE: u32 = 8;

/// The enumerators of `memory_order` and `memory_scope`, with the values that other compilers give them.
const PREDECLARED_ENUMERATORS: [(&str, u64); 11] = [
    ("memory_order_relaxed", 0),
    ("memory_order_acquire", 2),
    ("memory_order_release", 3),
    ("memory_order_acq_rel", 4),
    ("memory_order_seq_cst", 5),
    ("memory_scope_work_item", 0),
    ("memory_scope_work_group", 1),
    ("memory_scope_device", 2),
    ("memory_scope_all_svm_devices", 3),
    ("memory_scope_all_devices", 3),
    ("memory_scope_sub_group", 4),
];

impl<'a> Checker<'a> {
    pub fn identifier(&mut self, symbol: Symbol, loc: Loc) -> Result<ExprRef<'a>> {
        let name = || self.name(symbol);
        match (self.scopes.find(Name::Ordinary(symbol)), self.function) {
            (Some(Entity::Variable(variable)), _) if self.blocks.is_empty() => {
                Ok(self.mention(variable, loc))
            }
            (Some(Entity::Variable(variable)), _) => {
                let variable = self.captured(variable, self.scopes.depth_of(Name::Ordinary(symbol)), loc)?;
                Ok(self.mention(variable, loc))
            }
            (Some(Entity::Enumerator(number, scalar)), _) => {
                Ok(self.constant(Type::Scalar(scalar), number as u64, loc))
            }
            (Some(Entity::Functions(_)), _) => fail!(loc, "function '{}' can only be called", name()),
            (Some(_), _) => fail!(loc, "expected an expression, found the type '{}'", name()),
            (None, Some(function))
                if matches!(name(), "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") =>
            {
                self.string(function.name.split('.').next().unwrap_or_default().as_bytes(), loc)
            }
            (None, _) => match PREDECLARED_ENUMERATORS.iter().find(|(known, _)| *known == name()) {
                Some(&(_, number)) => Ok(self.constant(Type::UINT, number, loc)),
                None => fail!(loc, "use of undeclared identifier '{}'", name()),
            },
        }
    }

    pub(super) fn mention(&self, variable: &'a Variable<'a>, loc: Loc) -> ExprRef<'a> {
        variable.exposures.update(|count| count + 1);
        self.object(ExprKind::Variable(variable), variable.declared.get(), loc)
    }

    pub fn number(&self, number: Number, loc: Loc) -> ExprRef<'a> {
        let (scalar, bits) = match number {
            Number::Int(bits, scalar) => (scalar, bits),
            Number::Float(value, scalar) => {
                let single = self.options.single_precision_constant && !self.in_library;
                match scalar.unwrap_or(if single { Scalar::Float } else { Scalar::Double }) {
                    Scalar::Float => (Scalar::Float, (value as f32).to_bits().into()),
                    Scalar::Half => {
                        let exact = self.constant(Type::Scalar(Scalar::Double), value.to_bits(), loc);
                        return self.narrow_to_half(exact);
                    }
                    scalar => (scalar, value.to_bits()),
                }
            }
        };
        self.constant(Type::Scalar(scalar), bits, loc)
    }

    /// A string literal: an array in constant memory, shared between equal literals.
    pub fn string(&mut self, text: &[u8], loc: Loc) -> Result<ExprRef<'a>> {
        if let Some(variable) = self.strings.get(text) {
            return Ok(self.mention(variable, loc));
        }
        let ty = self.array_of(Type::CHAR, Some(text.len() as u64 + 1), loc)?;
        let declared = Qualified { ty, qualifiers: Qualifiers::in_space(Space::Constant) };
        let variable = self.new_variable(Variable::STRING, declared, Some(Linkage::Internal), loc);
        let text = self.list(text);
        variable.initializer.set(Some(self.list(&[(0, self.node(ExprKind::Bytes(text), ty, loc))])));
        self.strings.insert(text, variable);
        Ok(self.mention(variable, loc))
    }

    /// The value of an expression: an array becomes a pointer, and any other lvalue is read.
    pub fn value(&mut self, expr: ExprRef<'a>) -> Result<ExprRef<'a>> {
        if let Type::Array(array) = expr.ty {
            let qualifiers = expr.place.unwrap_or_default();
            return Ok(self.address(expr, Qualified { ty: array.element, qualifiers }, expr.loc));
        }
        let Some(qualifiers) = expr.place else { return Ok(expr) };
        if expr.ty == Type::Void {
            return Ok(self.discard(&[expr], expr.loc));
        }
        self.size_of(expr.ty, expr.loc)?;
        match expr.kind {
            ExprKind::Literal(&[(_, only)]) if expr.ty.is_vector() => return Ok(only),
            ExprKind::Swizzle(vector, lanes) if lanes.len() > 1 || is_register_like(vector, qualifiers) => {
                let whole = self.value(vector)?;
                return Ok(self.pick(whole, lanes, expr.loc));
            }
            _ if matches!(expr.ty, Type::Atomic(_)) && qualifiers.space() != Space::Private => {
                let place = Some(Qualifiers { is_volatile: true, ..qualifiers });
                let shared = self.arena.alloc(Expr { place, ..expr.clone() });
                return Ok(self.node(ExprKind::Load(shared), expr.ty, expr.loc));
            }
            _ => note_harmless_use(expr),
        }
        Ok(match known_value(expr) {
            Some(known) => self.arena.alloc(Expr { loc: expr.loc, ..known.clone() }),
            None => self.node(ExprKind::Load(expr), expr.ty, expr.loc),
        })
    }

    pub(super) fn address(&self, place: ExprRef<'a>, pointee: Qualified<'a>, loc: Loc) -> ExprRef<'a> {
        let ty = self.pointer_to(pointee);
        match place.kind {
            ExprKind::Deref(pointer) => self.retype(pointer, ty),
            _ => self.node(ExprKind::Address(place), ty, loc),
        }
    }

    pub fn address_of(&self, expr: ExprRef<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        match (expr.place, &expr.kind) {
            _ if matches!(expr.ty, Type::Block(_) | Type::Pipe(..) | Type::Image(..) | Type::Sampler) => {
                fail!(loc, "cannot take the address of '{}'", expr.ty)
            }
            (None, _) => fail!(loc, "cannot take the address of a value that is not an lvalue"),
            (_, ExprKind::Swizzle(..)) => fail!(loc, "cannot take the address of a vector component"),
            (Some(qualifiers), _) => Ok(self.address(expr, Qualified { ty: expr.ty, qualifiers }, loc)),
        }
    }

    pub fn dereference(&mut self, expr: ExprRef<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        let pointer = self.value(expr)?;
        match pointer.ty {
            Type::Pointer(pointee) => Ok(self.object(ExprKind::Deref(pointer), *pointee, loc)),
            ty => fail!(loc, "'{ty}' is not a pointer"),
        }
    }

    /// `index * stride` as a `long`.
    pub(super) fn byte_offset(&self, index: ExprRef<'a>, stride: i64, loc: Loc) -> ExprRef<'a> {
        let index = self.widen(index, Type::LONG);
        if stride == 1 {
            return index;
        }
        let stride = self.constant(Type::LONG, stride as u64, loc);
        self.op(Op::Binary(BinaryOp::Mul, Wrap::NSW), Type::LONG, &[index, stride], loc)
    }

    /// The member or element of type `declared` at a byte offset in `whole`.
    pub(super) fn part(
        &self,
        whole: ExprRef<'a>,
        offset: ExprRef<'a>,
        mut declared: Qualified<'a>,
        loc: Loc,
    ) -> ExprRef<'a> {
        let outer = whole.place.unwrap_or_default();
        let align = outer.align.filter(|&align| u64::from(align) < declared.align());
        declared.qualifiers = declared.qualifiers.with(Qualifiers { align, ..outer });
        let kind = match whole.kind {
            ExprKind::Deref(pointer) if offset.integer() == Some(0) => ExprKind::Deref(pointer),
            ExprKind::Deref(pointer) => {
                ExprKind::Deref(self.op(Op::PtrAdd, pointer.ty, &[pointer, offset], loc))
            }
            _ => ExprKind::Part(whole, offset),
        };
        let part = self.object(kind, declared, loc);
        match whole.place {
            None if !declared.ty.is_aggregate() => self.node(ExprKind::Load(part), part.ty, loc),
            _ => part,
        }
    }

    pub fn subscript(&mut self, base: ExprRef<'a>, index: ExprRef<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        let (mut base, index) = if base.ty.is_integer() { (index, base) } else { (base, index) };
        let index = self.promoted_integer(index)?;
        let element = match (base.ty, index.integer()) {
            (Type::Array(array), _) => array.element,
            (Type::Vector(_, lanes), Some(lane)) if (0..lanes.into()).contains(&lane) => {
                return Ok(self.pick(base, &[lane as u8], loc));
            }
            // Code that is generic in the width has these in branches that never run.
            (Type::Vector(..), Some(lane)) => {
                self.warn(index.loc, format!("'{}' has no component {lane}", base.ty));
                return Ok(self.pick(base, &[0], loc));
            }
            (Type::Vector(element, _), None) => {
                if matches!(base.kind, ExprKind::Swizzle(..)) {
                    base = self.value(base)?;
                } else if let ExprKind::Variable(variable) = base.kind {
                    // A varying index needs the vector in memory.
                    variable.exposures.update(|count| count + 1);
                }
                Type::Scalar(element)
            }
            (Type::Pointer(_), _) => {
                let pointer = self.value(base)?;
                let moved = self.pointer_offset(pointer, index, 1, loc)?;
                return self.dereference(moved, loc);
            }
            (ty, _) => fail!(loc, "'{ty}' is not an array, a pointer or a vector"),
        };
        let offset = self.byte_offset(index, self.size_of(element, loc)? as i64, loc);
        Ok(self.part(base, offset, element.into(), loc))
    }

    pub fn member(&mut self, mut base: ExprRef<'a>, name: Symbol, loc: Loc) -> Result<ExprRef<'a>> {
        if base.ty.is_vector() {
            return self.swizzle(base, name, loc);
        }
        loop {
            let (_, field) = self.find_member(base.ty, name, loc)?;
            base = self.part(base, self.constant(Type::LONG, field.offset, loc), field.declared, loc);
            if field.name.is_some() {
                return Ok(base);
            }
        }
    }

    fn require_writable(&self, place: ExprRef<'a>, loc: Loc) -> Result<()> {
        match (place.place, place.ty, &place.kind) {
            (None, ..) => fail!(loc, "this expression cannot be assigned to"),
            (Some(qualifiers), ..) if qualifiers.is_const => fail!(loc, "cannot assign to a const object"),
            (_, ty, _) if ty.contents().has_const => {
                fail!(loc, "cannot assign to '{ty}', which has a const member")
            }
            (Some(Qualifiers { space: Some(Space::Constant), .. }), ..) => {
                fail!(loc, "cannot assign to an object in the constant address space")
            }
            (
                _,
                Type::Void
                | Type::Array(_)
                | Type::Image(..)
                | Type::Sampler
                | Type::Atomic(_)
                | Type::Pipe(..)
                | Type::Block(_),
                _,
            ) => {
                fail!(loc, "cannot assign to an object of type '{}'", place.ty)
            }
            (.., ExprKind::Swizzle(_, lanes))
                if (1..lanes.len()).any(|at| lanes[..at].contains(&lanes[at])) =>
            {
                fail!(loc, "cannot assign to a vector component twice")
            }
            _ => self.size_of(place.ty, loc).map(drop),
        }
    }

    /// Stores `value`, which may use [`Checker::current`].
    pub fn assign(
        &mut self,
        place: ExprRef<'a>,
        value: ExprRef<'a>,
        yields_old: bool,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        self.require_writable(place, loc)?;
        if let Type::Atomic(_) = value.ty {
            fail!(value.loc, "cannot assign an '{}'; use atomic_load", value.ty);
        }
        let value = self.convert(value, place.ty)?;
        Ok(self.node(ExprKind::Assign { place, value, yields_old }, place.ty, loc))
    }

    /// What the target of a compound assignment holds beforehand.
    pub fn current(&self, place: ExprRef<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        self.require_writable(place, loc)?;
        Ok(self.node(ExprKind::Current, place.ty, place.loc))
    }
}

/// Whether a vector is better read and written whole than lane by lane.
fn is_register_like(vector: ExprRef<'_>, qualifiers: Qualifiers) -> bool {
    qualifiers.space() == Space::Private || known_value(vector).is_some()
}

/// Takes back the mention of the variable that holds `place`, which is only read or measured.
pub fn note_harmless_use(mut place: ExprRef<'_>) {
    while let ExprKind::Part(whole, _) | ExprKind::Swizzle(whole, _) = place.kind {
        place = whole;
    }
    if let ExprKind::Variable(variable) = place.kind {
        variable.exposures.update(|count| count.saturating_sub(1));
    }
}

/// The constant in an object that can never change. Array bounds and `case` labels may use such objects.
fn known_value(place: ExprRef<'_>) -> Option<ExprRef<'_>> {
    let qualifiers = place.place?;
    let is_fixed = qualifiers.is_const || qualifiers.space() == Space::Constant || place.ty == Type::Sampler;
    if !is_fixed || qualifiers.is_volatile {
        return None;
    }
    let (variable, offset) = place.within_variable()?;
    let whole = variable.declared.get();
    let is_whole_fixed =
        whole.qualifiers.is_const || whole.qualifiers.space() == Space::Constant || !whole.ty.is_aggregate();
    let entries = variable.initializer.get().filter(|_| is_whole_fixed && variable.is_ordered.get())?;
    let (_, value) = entries[entries.binary_search_by_key(&(offset as u64), |entry| entry.0).ok()?];
    (value.ty == place.ty
        && !value.ty.is_aggregate()
        && value.height <= TALLEST_KNOWN_VALUE
        && value.is_static())
    .then_some(value)
}
