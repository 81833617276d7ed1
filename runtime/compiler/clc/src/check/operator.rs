//! Unary, binary and conditional operators, on scalars, vectors and pointers.

use oxalis_ir::{BinaryOp, CastOp, CompareOp, Op, UnaryOp, Wrap};

use super::Checker;
use super::convert::{as_truth, common, compatible, has_null, is_null, promoted};
use crate::diagnostics::{Error, Result, fail};
use crate::source::Loc;
use crate::token::Punct;
use crate::tree::{Expr, ExprKind, ExprRef};
use crate::types::{Element, Qualified, Qualifiers, Scalar, Type, encloses};

/// Operands of `&&`, `||` and `?:` that cost no more than this are evaluated without a branch.
const SPECULATED_COST: u8 = 8;

impl<'a> Checker<'a> {
    /// `+`, `-`, `~` or `!`.
    pub fn unary(&mut self, operator: Punct, operand: ExprRef<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        let mut value = self.value(operand)?;
        if operator == Punct::Bang && (value.ty.element().is_some() || value.ty.pointee().is_some()) {
            return Ok(self.relation(self.not(self.nonzero(value), loc), value.ty));
        } else if let Type::Scalar(scalar) = value.ty {
            value = self.convert_lanes(value, promoted(scalar));
        }
        let ty = value.ty;
        Ok(match (operator, ty.element().map(Element::is_float)) {
            (Punct::Plus, Some(_)) => value,
            (Punct::Minus, Some(true)) => self.op(Op::Unary(UnaryOp::FNeg), ty, &[value], loc),
            (Punct::Minus, Some(false)) => self.op(
                Op::Binary(BinaryOp::Sub, overflow_promise(ty)),
                ty,
                &[self.constant(ty, 0, loc), value],
                loc,
            ),
            (Punct::Tilde, Some(false)) => self.not(value, loc),
            _ => fail!(loc, "invalid operand to '{}': '{ty}'", operator.spelling()),
        })
    }

    fn not(&self, value: ExprRef<'a>, loc: Loc) -> ExprRef<'a> {
        self.wrapping(BinaryOp::Xor, value, self.constant(value.ty, u64::MAX, loc), loc)
    }

    fn wrapping(&self, op: BinaryOp, a: ExprRef<'a>, b: ExprRef<'a>, loc: Loc) -> ExprRef<'a> {
        self.op(Op::Binary(op, Wrap::ANY), a.ty, &[a, b], loc)
    }

    /// A truth about operands of type `about` as the language gives it: 1 for scalars, all ones for vectors.
    fn relation(&self, truth: ExprRef<'a>, about: Type<'a>) -> ExprRef<'a> {
        match about {
            Type::Vector(element, lanes) => {
                self.op(Op::Cast(CastOp::SExt), Type::Vector(element.mask(), lanes), &[truth], truth.loc)
            }
            _ => self.truth_value(truth),
        }
    }

    /// `++` or `--`, given as `+` or `-`.
    pub fn step(
        &mut self,
        operator: Punct,
        place: ExprRef<'a>,
        postfix: bool,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        if place.ty.is_vector() && place.ty.is_float() {
            fail!(loc, "cannot increment or decrement a '{}'; use '{}= 1'", place.ty, operator.spelling());
        }
        let one = self.constant(Type::INT, 1, loc);
        let one = if place.ty.is_vector() { self.widen(one, place.ty) } else { one };
        let value = self.binary(operator, self.current(place, loc)?, one, loc)?;
        self.assign(place, value, postfix, loc)
    }

    pub fn binary(
        &mut self,
        operator: Punct,
        left: ExprRef<'a>,
        right: ExprRef<'a>,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let (a, b) = (self.value(left)?, self.value(right)?);
        let invalid = || {
            Error::new(
                loc,
                format!("invalid operands to '{}': '{}' and '{}'", operator.spelling(), a.ty, b.ty),
            )
        };
        if matches!(a.ty, Type::Atomic(_)) || matches!(b.ty, Type::Atomic(_)) {
            return Err(invalid());
        } else if matches!(operator, Punct::AmpAmp | Punct::PipePipe)
            && !a.ty.is_vector()
            && !b.ty.is_vector()
        {
            let (a, b) = (self.condition(a)?, self.condition(b)?);
            return Ok(self.truth_value(self.short_circuit(operator == Punct::AmpAmp, a, b, loc)));
        }
        let (Some(first), Some(second)) = (a.ty.element(), b.ty.element()) else {
            return self.pointer_binary(operator, a, b, loc)?.ok_or_else(invalid);
        };
        if matches!(operator, Punct::Shl | Punct::Shr) {
            if first.is_float() || second.is_float() || b.ty.is_vector() && a.ty.lanes() != b.ty.lanes() {
                return Err(invalid());
            }
            let a = if a.ty.is_vector() { a } else { self.convert_lanes(a, promoted(first)) };
            return self.arithmetic(operator, a, self.widen(b, a.ty), loc).ok_or_else(invalid);
        }
        let ty = self.common_type(a, b, loc)?;
        if matches!(operator, Punct::Slash | Punct::Percent) && b.integer() == Some(0) && ty.is_integer() {
            self.warn(loc, "division by zero");
        }
        self.arithmetic(operator, self.widen(a, ty), self.widen(b, ty), loc).ok_or_else(invalid)
    }

    /// The type in which two scalars or vectors are combined.
    fn common_type(&self, a: ExprRef<'a>, b: ExprRef<'a>, loc: Loc) -> Result<Type<'a>> {
        let (vector, scalar) = if a.ty.is_vector() { (a, b) } else { (b, a) };
        match (vector.ty, scalar.ty) {
            (Type::Scalar(first), Type::Scalar(second)) => return Ok(Type::Scalar(common(first, second))),
            (Type::Vector(element, _), Type::Scalar(other)) if other.rank() > element.rank() => {
                // With -cl-single-precision-constant, other compilers make even `DBL_EPSILON` a float.
                let is_demoted = self.options.single_precision_constant
                    && other == Scalar::Double
                    && scalar.constant().is_some();
                if !(self.in_library || is_demoted) || other.is_float() != element.is_float() {
                    fail!(
                        loc,
                        "the scalar operand, '{}', has a greater rank than the elements of '{}'; cast it to '{}'",
                        scalar.ty,
                        vector.ty,
                        element.name()
                    );
                }
            }
            (Type::Vector(..), Type::Scalar(_)) => {}
            _ if a.ty == b.ty => {}
            _ => fail!(loc, "there is no implicit conversion between '{}' and '{}'", a.ty, b.ty),
        }
        Ok(vector.ty)
    }

    /// An operator on two values of one type; `None` if that type lacks it.
    fn arithmetic(&self, operator: Punct, a: ExprRef<'a>, b: ExprRef<'a>, loc: Loc) -> Option<ExprRef<'a>> {
        use BinaryOp::*;
        let (ty, element) = (a.ty, a.ty.element()?);
        let (signed, unsigned, float) = match operator {
            Punct::Plus => (Add, Add, Some(FAdd)),
            Punct::Minus => (Sub, Sub, Some(FSub)),
            Punct::Star => (Mul, Mul, Some(FMul)),
            Punct::Slash => (SDiv, UDiv, Some(FDiv)),
            Punct::Percent => (SRem, URem, None),
            Punct::Amp => (And, And, None),
            Punct::Pipe => (Or, Or, None),
            Punct::Caret => (Xor, Xor, None),
            Punct::Shl => (Shl, Shl, None),
            Punct::Shr => (AShr, LShr, None),
            Punct::AmpAmp | Punct::PipePipe => {
                let op = if operator == Punct::AmpAmp { And } else { Or };
                return Some(self.relation(self.wrapping(op, self.nonzero(a), self.nonzero(b), loc), ty));
            }
            _ => return self.compare(operator, a, b, loc),
        };
        let op = if element.is_float() {
            float?
        } else if element.is_signed() {
            signed
        } else {
            unsigned
        };
        if let Some(fused) = self.contracted(op, a, b, loc) {
            return Some(fused);
        } else if let (And | Or | Xor, Some(x), Some(y)) = (op, as_truth(a), as_truth(b))
            && (a.kind.cast(), b.kind.cast()) == (Some(CastOp::ZExt), Some(CastOp::ZExt))
        {
            return Some(self.widen(self.wrapping(op, x, y, loc), ty));
        }
        let promise = if matches!(op, Add | Sub | Mul) { overflow_promise(ty) } else { Wrap::ANY };
        Some(self.op(Op::Binary(op, promise), ty, &[a, b], loc))
    }

    /// `a ± b` as one fused operation, if either is a product and contraction is on.
    fn contracted(&self, op: BinaryOp, a: ExprRef<'a>, b: ExprRef<'a>, loc: Loc) -> Option<ExprRef<'a>> {
        if !self.contract || !matches!(op, BinaryOp::FAdd | BinaryOp::FSub) {
            return None;
        }
        let negated = |value, negate| {
            if negate { self.op(Op::Unary(UnaryOp::FNeg), a.ty, &[value], loc) } else { value }
        };
        let subtracts = op == BinaryOp::FSub;
        let operands = match (&a.kind, &b.kind) {
            (ExprKind::Op(Op::Binary(BinaryOp::FMul, _), [x, y]), _) => [*x, *y, negated(b, subtracts)],
            (_, ExprKind::Op(Op::Binary(BinaryOp::FMul, _), [x, y])) => [negated(*x, subtracts), *y, a],
            _ => return None,
        };
        Some(self.op(Op::Fma, a.ty, &operands, loc))
    }

    fn compare(&self, operator: Punct, a: ExprRef<'a>, b: ExprRef<'a>, loc: Loc) -> Option<ExprRef<'a>> {
        use CompareOp::*;
        let (signed, unsigned, float) = match operator {
            Punct::EqEq => (Eq, Eq, FEq),
            Punct::BangEq => (Ne, Ne, FNe),
            Punct::Less | Punct::Greater => (SLt, ULt, FLt),
            Punct::LessEq | Punct::GreaterEq => (SLe, ULe, FLe),
            _ => return None,
        };
        let element = a.ty.element().unwrap_or(Scalar::ULong);
        let op = if element.is_float() {
            float
        } else if element.is_signed() {
            signed
        } else {
            unsigned
        };
        let operands = if matches!(operator, Punct::Greater | Punct::GreaterEq) { [b, a] } else { [a, b] };
        Some(self.relation(self.op(Op::Compare(op), a.ty.with_element(Scalar::Bool), &operands, loc), a.ty))
    }

    fn short_circuit(&self, is_and: bool, a: ExprRef<'a>, b: ExprRef<'a>, loc: Loc) -> ExprRef<'a> {
        match a.integer() {
            Some(known) if (known != 0) == is_and => b,
            Some(_) => a,
            None if a.cost < Expr::COSTLY && b.integer() == Some((!is_and).into()) => b,
            None if b.cost <= SPECULATED_COST
                && !matches!(a.kind, ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Expect(..)) =>
            {
                self.wrapping(if is_and { BinaryOp::And } else { BinaryOp::Or }, a, b, loc)
            }
            None => self.node(if is_and { ExprKind::And(a, b) } else { ExprKind::Or(a, b) }, Type::BOOL, loc),
        }
    }

    fn stride(&self, pointer: Type<'a>, loc: Loc) -> Result<i64> {
        match pointer.pointee().map_or(Type::Void, |pointee| pointee.ty) {
            Type::Void => Ok(1),
            ty => Ok(self.size_of(ty, loc)? as i64),
        }
    }

    pub(super) fn pointer_offset(
        &self,
        pointer: ExprRef<'a>,
        index: ExprRef<'a>,
        sign: i64,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let offset = self.byte_offset(index, sign * self.stride(pointer.ty, loc)?, loc);
        Ok(if offset.integer() == Some(0) {
            pointer
        } else {
            self.op(Op::PtrAdd, pointer.ty, &[pointer, offset], loc)
        })
    }

    fn pointer_binary(
        &mut self,
        operator: Punct,
        a: ExprRef<'a>,
        b: ExprRef<'a>,
        loc: Loc,
    ) -> Result<Option<ExprRef<'a>>> {
        Ok(match (operator, a.ty, b.ty) {
            (Punct::Plus, Type::Pointer(_), index) if index.is_integer() => {
                Some(self.pointer_offset(a, b, 1, loc)?)
            }
            (Punct::Plus, index, Type::Pointer(_)) if index.is_integer() => {
                Some(self.pointer_offset(b, a, 1, loc)?)
            }
            (Punct::Minus, Type::Pointer(_), index) if index.is_integer() => {
                Some(self.pointer_offset(a, b, -1, loc)?)
            }
            (Punct::Minus, Type::Pointer(first), Type::Pointer(second))
                if compatible(first.ty, second.ty) =>
            {
                let spaces = (first.qualifiers.space(), second.qualifiers.space());
                if !encloses(spaces.0, spaces.1) && !encloses(spaces.1, spaces.0) {
                    fail!(loc, "'{}' and '{}' point to different address spaces", a.ty, b.ty);
                }
                let stride = self.stride(a.ty, loc)?.max(1) as u64;
                let [a, b] = [a, b].map(|pointer| self.op(Op::Bitcast, Type::LONG, &[pointer], loc));
                let (op, by) = match stride.is_power_of_two() {
                    true => (BinaryOp::AShr, stride.ilog2().into()),
                    false => (BinaryOp::SDiv, stride),
                };
                Some(self.wrapping(
                    op,
                    self.wrapping(BinaryOp::Sub, a, b, loc),
                    self.constant(Type::LONG, by, loc),
                    loc,
                ))
            }
            (Punct::Plus | Punct::Minus, ..) => None,
            (_, Type::Opaque(_), _) | (_, _, Type::Opaque(_))
                if !matches!(operator, Punct::EqEq | Punct::BangEq) =>
            {
                None
            }
            _ => self.unify_pointers(a, b, loc)?.and_then(|(a, b)| self.compare(operator, a, b, loc)),
        })
    }

    /// Gives one type to two pointers, or a pointer and an integer, that are compared or chosen between.
    /// Queues and events count as pointers here.
    fn unify_pointers(
        &mut self,
        a: ExprRef<'a>,
        b: ExprRef<'a>,
        loc: Loc,
    ) -> Result<Option<(ExprRef<'a>, ExprRef<'a>)>> {
        let ty = match (a.ty, b.ty) {
            (Type::Pointer(_), other) if other.is_integer() || is_null(b) => a.ty,
            (other, Type::Pointer(_)) if other.is_integer() || is_null(a) => b.ty,
            (Type::Pointer(first), Type::Pointer(second)) => {
                let space = match (first.qualifiers.space(), second.qualifiers.space()) {
                    (outer, inner) | (inner, outer) if encloses(outer, inner) => Some(outer),
                    _ => fail!(loc, "'{}' and '{}' point to different address spaces", a.ty, b.ty),
                };
                let ty = if compatible(first.ty, second.ty) { first.ty } else { Type::Void };
                self.pointer_to(Qualified {
                    ty,
                    qualifiers: Qualifiers { space, ..first.qualifiers.with(second.qualifiers) },
                })
            }
            (Type::Opaque(_), _) if has_null(a.ty) && (a.ty == b.ty || is_null(b)) => a.ty,
            (_, Type::Opaque(_)) if has_null(b.ty) && is_null(a) => b.ty,
            _ => return Ok(None),
        };
        Ok(Some((self.convert(a, ty)?, self.convert(b, ty)?)))
    }

    pub fn conditional(
        &mut self,
        test: ExprRef<'a>,
        a: ExprRef<'a>,
        b: ExprRef<'a>,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let (test, a, b) = (self.value(test)?, self.value(a)?, self.value(b)?);
        if test.ty.is_vector() {
            return self.choose_lanes(test, a, b, loc);
        } else if test.ty.is_float() {
            fail!(loc, "the condition of '?:' cannot be a '{}'; compare it with zero", test.ty);
        }
        let test = self.condition(test)?;
        let (a, b) = match (a.ty, b.ty) {
            (Type::Scalar(_) | Type::Vector(..), Type::Scalar(_) | Type::Vector(..)) => {
                let ty = self.common_type(a, b, loc)?;
                (self.widen(a, ty), self.widen(b, ty))
            }
            (ty @ (Type::Block(_) | Type::Pipe(..)), _) => fail!(loc, "'?:' cannot choose a '{ty}'"),
            (Type::Void, _) | (_, Type::Void) => (self.discard(&[a], loc), self.discard(&[b], loc)),
            _ if a.ty == b.ty => (a, b),
            _ => match self.unify_pointers(a, b, loc)? {
                Some(unified) => unified,
                None => fail!(loc, "the arms of '?:' have incompatible types, '{}' and '{}'", a.ty, b.ty),
            },
        };
        let is_eager = self.in_library || a.cost.saturating_add(b.cost) <= SPECULATED_COST;
        Ok(match test.integer() {
            Some(0) => b,
            Some(_) => a,
            None if is_eager && a.ty != Type::Void && !a.ty.is_aggregate() => {
                self.op(Op::Select, a.ty, &[test, a, b], loc)
            }
            None => self.node(ExprKind::Conditional(test, a, b), a.ty, loc),
        })
    }

    /// GNU C's `a ?: b`, which evaluates `a` once.
    pub fn or_else(&mut self, a: ExprRef<'a>, b: ExprRef<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        let a = self.value(a)?;
        if a.constant().is_some() {
            return self.conditional(a, a, b, loc);
        }
        let saved = self.new_variable("", a.ty.into(), None, loc);
        let save = self.assign(self.mention(saved, loc), a, false, loc)?;
        self.conditional(save, self.mention(saved, loc), b, loc)
    }

    /// `?:` under a vector: each lane is chosen by the top bit of the test's lane.
    fn choose_lanes(
        &mut self,
        test: ExprRef<'a>,
        a: ExprRef<'a>,
        b: ExprRef<'a>,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let ty = match (a.ty, b.ty) {
            (Type::Scalar(x), Type::Scalar(y)) => {
                test.ty.with_element(if x.rank() > y.rank() { x } else { y })
            }
            _ if a.ty.element().is_some() && b.ty.element().is_some() => self.common_type(a, b, loc)?,
            _ => fail!(loc, "a vector condition cannot choose between '{}' and '{}'", a.ty, b.ty),
        };
        let fits = ty.lanes() == test.ty.lanes() && (ty.size() == test.ty.size() || self.in_library);
        if test.ty.is_float() || !fits || ty.element() == Some(Scalar::Bool) {
            fail!(loc, "a condition of type '{}' cannot choose between values of type '{ty}'", test.ty);
        }
        let chosen = as_truth(test).filter(|_| test.kind.cast() == Some(CastOp::SExt)).unwrap_or_else(|| {
            let zero = self.constant(test.ty, 0, loc);
            self.op(Op::Compare(CompareOp::SLt), test.ty.with_element(Scalar::Bool), &[test, zero], loc)
        });
        Ok(self.op(Op::Select, ty, &[chosen, self.widen(a, ty), self.widen(b, ty)], loc))
    }

    /// The comma operator, over two or more operands.
    pub fn sequence(&mut self, operands: &mut [ExprRef<'a>], loc: Loc) -> Result<ExprRef<'a>> {
        let Some((last, others)) = operands.split_last_mut() else { return Ok(self.discard(&[], loc)) };
        *last = self.value(last)?;
        let last = *last;
        if others.iter().all(|operand| operand.constant().is_some()) {
            return Ok(last);
        }
        Ok(self.node(ExprKind::Sequence(self.list(operands)), last.ty, loc))
    }
}

/// Signed scalar arithmetic may not overflow. Vectors wrap, as they do with other compilers.
fn overflow_promise(ty: Type<'_>) -> Wrap {
    if ty == Type::INT || ty == Type::LONG { Wrap::NSW } else { Wrap::ANY }
}
