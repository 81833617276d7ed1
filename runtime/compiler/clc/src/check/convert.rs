//! Conversions: implicit ones, casts, truth values and reinterpretation.

use oxalis_ir::{CastOp, CompareOp, Op};

use super::Checker;
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::tree::{ExprKind, ExprRef};
use crate::types::{Element, Opaque, Qualified, Scalar, Space, Type, encloses};

/// Whether an expression is `0` or `(void *)0`.
pub fn is_null(expr: ExprRef<'_>) -> bool {
    let is_void = |pointee: &Qualified<'_>| {
        pointee.ty == Type::Void && matches!(pointee.qualifiers.space(), Space::Private | Space::Generic)
    };
    expr.constant() == Some(&[0]) && (expr.ty.is_integer() || expr.ty.pointee().is_some_and(is_void))
}

/// The type that an integer narrower than `int` becomes in arithmetic.
pub fn promoted(scalar: Scalar) -> Scalar {
    if scalar.rank() < Scalar::Int.rank() { Scalar::Int } else { scalar }
}

/// The result of the usual arithmetic conversions.
pub fn common(a: Scalar, b: Scalar) -> Scalar {
    promoted(if a.rank() > b.rank() { a } else { b })
}

/// The `bool` that an integer was made from, if it was.
pub fn as_truth(expr: ExprRef<'_>) -> Option<ExprRef<'_>> {
    match expr.kind {
        ExprKind::Op(Op::Cast(CastOp::ZExt | CastOp::SExt), &[inner])
            if inner.ty.element() == Some(Scalar::Bool) =>
        {
            Some(inner)
        }
        _ => (expr.ty.element() == Some(Scalar::Bool)).then_some(expr),
    }
}

/// Whether two types are the same but for the length of an array that one leaves open.
pub fn compatible<'a>(a: Type<'a>, b: Type<'a>) -> bool {
    match (a, b) {
        (Type::Array(a), Type::Array(b)) if a.length.is_none() || b.length.is_none() => {
            a.element == b.element
        }
        _ => a == b,
    }
}

impl<'a> Checker<'a> {
    /// Converts each lane of a scalar or vector value.
    pub(super) fn convert_lanes(&self, expr: ExprRef<'a>, to: Scalar) -> ExprRef<'a> {
        let Some(from) = expr.ty.element().filter(|&from| from != to) else { return expr };
        let ty = expr.ty.with_element(to);
        let cast = match (from.is_float(), to.is_float()) {
            _ if to == Scalar::Bool => return self.nonzero(expr),
            _ if from == Scalar::Half => return self.convert_lanes(self.widen_half(expr), to),
            _ if to == Scalar::Half => return self.narrow_to_half(expr),
            (true, true) => CastOp::FConvert,
            (true, false) if to.is_signed() => CastOp::FToS,
            (true, false) => CastOp::FToU,
            (false, true) if from == Scalar::Bool => return self.convert_lanes(self.truth_value(expr), to),
            (false, true) if from.is_signed() => CastOp::SToF,
            (false, true) => CastOp::UToF,
            _ if from.ir() == to.ir() => return self.retype(expr, ty),
            _ if from.ir().bits() > to.ir().bits() => CastOp::Trunc,
            _ if from.is_signed() => CastOp::SExt,
            _ => CastOp::ZExt,
        };
        self.op(Op::Cast(cast), ty, &[expr], expr.loc)
    }

    /// Converts a scalar to a scalar or vector type, or the lanes of a vector to another element.
    pub(super) fn widen(&self, expr: ExprRef<'a>, to: Type<'a>) -> ExprRef<'a> {
        let converted = to.element().map_or(expr, |element| self.convert_lanes(expr, element));
        if converted.ty == to { converted } else { self.op(Op::Splat, to, &[converted], expr.loc) }
    }

    /// Whether each lane of a number, or a pointer, differs from zero.
    pub(super) fn nonzero(&self, expr: ExprRef<'a>) -> ExprRef<'a> {
        as_truth(expr).unwrap_or_else(|| {
            let compare = if expr.ty.is_float() { CompareOp::FNe } else { CompareOp::Ne };
            let zero = self.constant(expr.ty, 0, expr.loc);
            self.op(Op::Compare(compare), expr.ty.with_element(Scalar::Bool), &[expr, zero], expr.loc)
        })
    }

    /// A `bool` as the `int` 0 or 1.
    pub(super) fn truth_value(&self, truth: ExprRef<'a>) -> ExprRef<'a> {
        self.convert_lanes(truth, Scalar::Int)
    }

    /// The value of an expression, or the number in it if it is atomic. Clang allows that outside operators.
    pub(super) fn plain_value(&mut self, expr: ExprRef<'a>) -> Result<ExprRef<'a>> {
        let value = self.value(expr)?;
        let Type::Atomic(scalar) = value.ty else { return Ok(value) };
        self.warn(expr.loc, format!("an '{}' should be read with atomic_load", value.ty));
        Ok(self.retype(value, Type::Scalar(scalar)))
    }

    /// The `bool` that controls an `if`, a loop or a logical operator.
    pub fn condition(&mut self, expr: ExprRef<'a>) -> Result<ExprRef<'a>> {
        let value = self.plain_value(expr)?;
        match value.ty {
            Type::Scalar(_) | Type::Pointer(_) => Ok(self.nonzero(value)),
            ty => fail!(expr.loc, "a condition must be a scalar, not '{ty}'"),
        }
    }

    /// An integer after promotion, as `switch` needs.
    pub fn promoted_integer(&mut self, expr: ExprRef<'a>) -> Result<ExprRef<'a>> {
        let value = self.plain_value(expr)?;
        match value.ty {
            Type::Scalar(scalar) if !scalar.is_float() => Ok(self.convert_lanes(value, promoted(scalar))),
            ty => fail!(expr.loc, "expected an integer, not '{ty}'"),
        }
    }

    /// Converts as assignment, initialisation, argument passing and `return` do.
    pub fn convert(&mut self, expr: ExprRef<'a>, to: Type<'a>) -> Result<ExprRef<'a>> {
        let value = if expr.ty == to { self.value(expr)? } else { self.plain_value(expr)? };
        let (from, loc) = (value.ty, expr.loc);
        match (from, to) {
            _ if from == to => return Ok(value),
            _ if is_null(value) && has_null(to) => {}
            (Type::Scalar(_), Type::Scalar(_) | Type::Atomic(_)) | (Type::Pointer(_), Type::BOOL) => {}
            // Unlike a cast, this gives 1 for `true`.
            (Type::BOOL, Type::Vector(..)) => return self.cast(self.truth_value(value), to, loc),
            (Type::Scalar(_), Type::Vector(..) | Type::Sampler) => {}
            (Type::Pointer(source), Type::Pointer(target)) => {
                if !encloses(target.qualifiers.space(), source.qualifiers.space()) {
                    fail!(loc, "converting '{from}' to '{to}' changes the address space");
                } else if inner_spaces_differ(source.ty, target.ty) {
                    fail!(loc, "converting '{from}' to '{to}' changes the address space of an inner pointer");
                } else if !compatible(source.ty, target.ty)
                    && source.ty != Type::Void
                    && target.ty != Type::Void
                {
                    self.warn(loc, format!("converting '{from}' to the incompatible type '{to}'"));
                } else if !target.qualifiers.includes(source.qualifiers)
                    && target.qualifiers.space() != Space::Constant
                {
                    self.warn(loc, format!("converting '{from}' to '{to}' discards qualifiers"));
                }
            }
            (Type::Pointer(_), other) | (other, Type::Pointer(_)) if other.is_integer() => {
                self.warn(loc, format!("converting '{from}' to '{to}' without a cast"));
            }
            _ => fail!(loc, "cannot convert '{from}' to '{to}'"),
        }
        self.cast(value, to, loc)
    }

    pub fn cast(&mut self, expr: ExprRef<'a>, to: Type<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        if to == Type::Void {
            return Ok(self.discard(&[expr], loc));
        }
        let value = self.plain_value(expr)?;
        let from = value.ty;
        Ok(match (from, to) {
            _ if from == to => value,
            (Type::BOOL, Type::Vector(element, _)) if !element.is_float() => {
                self.widen(self.op(Op::Cast(CastOp::SExt), Type::Scalar(element), &[value], loc), to)
            }
            (Type::Scalar(_), Type::Scalar(_) | Type::Vector(..)) => self.widen(value, to),
            (Type::Scalar(_), Type::Atomic(scalar)) => self.retype(self.convert_lanes(value, scalar), to),
            _ if is_null(value) && has_null(to) => self.constant(to, 0, loc),
            (Type::Pointer(source), Type::Pointer(target)) => {
                let (source, target) = (source.qualifiers.space(), target.qualifiers.space());
                if !encloses(source, target) && !encloses(target, source) && !self.in_library {
                    fail!(loc, "casting '{from}' to '{to}' changes the address space");
                }
                self.retype(value, to)
            }
            (Type::Pointer(_), Type::BOOL) => self.nonzero(value),
            (Type::Pointer(_), _) if to.is_integer() => {
                self.widen(self.op(Op::Bitcast, Type::ULONG, &[value], loc), to)
            }
            (_, Type::Pointer(_)) if from.is_integer() => {
                self.op(Op::Bitcast, to, &[self.widen(value, Type::LONG)], loc)
            }
            (_, Type::Sampler) if from.is_integer() => self.retype(self.widen(value, Type::UINT), to),
            (Type::Image(..) | Type::Sampler | Type::Event | Type::Opaque(_), _) | (_, Type::Opaque(_))
                if self.in_library && from.ir() == to.ir() =>
            {
                self.retype(value, to)
            }
            (Type::Vector(..), Type::Vector(..)) => {
                fail!(loc, "cannot cast '{from}' to '{to}'; use convert_{to} or as_{to}")
            }
            _ => fail!(loc, "cannot cast '{from}' to '{to}'"),
        })
    }

    /// `as_TYPE(expr)`. Three lanes take the room of four.
    pub fn reinterpret(&mut self, expr: ExprRef<'a>, to: Type<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        let mut value = self.value(expr)?;
        let has_bits = |ty: Type<'a>| {
            ty.element().is_some_and(|element| element != Scalar::Bool) || ty.pointee().is_some()
        };
        if !has_bits(value.ty) || !has_bits(to) || value.ty.size() != to.size() {
            fail!(loc, "cannot reinterpret '{}' as '{to}': their sizes must be equal", value.ty);
        }
        if value.ty.ir() == to.ir() {
            return Ok(self.retype(value, to));
        } else if value.ty.lanes() == to.lanes() {
            return Ok(self.op(Op::Bitcast, to, &[value], loc));
        } else if value.ty.lanes() == 3 {
            value = self.pick(value, &[0, 1, 2, 3], loc);
        }
        Ok(match to {
            Type::Vector(element, 3) => {
                let whole = self.reinterpret(value, Type::Vector(element, 4), loc)?;
                self.pick(whole, &[0, 1, 2], loc)
            }
            _ if value.ty.ir() == to.ir() => self.retype(value, to),
            _ => self.op(Op::Bitcast, to, &[value], loc),
        })
    }
}

/// Whether a null pointer constant converts to a type.
pub fn has_null(ty: Type<'_>) -> bool {
    matches!(ty, Type::Pointer(_) | Type::Event | Type::Opaque(_)) && ty != Type::Opaque(Opaque::Range)
}

fn inner_spaces_differ<'a>(a: Type<'a>, b: Type<'a>) -> bool {
    let (Type::Pointer(a), Type::Pointer(b)) = (a, b) else { return false };
    a.qualifiers.space() != b.qualifiers.space() || inner_spaces_differ(a.ty, b.ty)
}
