//! The `__builtin_` functions of clang that OpenCL programs use.

use oxalis_ir::{BinaryOp, Mem, Op, UnaryOp, Wrap};

use super::Checker;
use super::convert::as_truth;
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::{ExprKind, ExprRef};
use crate::types::{Qualified, Scalar, Space, Type};

const PREFIX: &str = "__builtin_";

/// Those handled here or by the parser. The rest are C's maths functions.
const NAMES: &str = "abs add_overflow assume astype choose_expr clz clzl clzll constant_p convertvector ctz ctzl \
                     ctzll expect expect_with_probability huge_val huge_valf inf inff isfinite isinf isnan memcpy \
                     memset mul_overflow nan nanf nontemporal_load nontemporal_store offsetof popcount popcountl \
                     popcountll prefetch shufflevector sub_overflow types_compatible_p unreachable";

/// C's maths functions whose parameters and result all have one type, and which OpenCL C also has.
const MATHS: &str = "acos asin atan atan2 cbrt ceil copysign cos cosh exp exp2 fabs floor fma fmax fmin fmod \
                     hypot log log10 log2 pow rint round sin sinh sqrt tan tanh trunc";

/// Whether `__has_builtin(name)` holds.
pub fn is_compiler_builtin(name: &str) -> bool {
    name.strip_prefix(PREFIX).is_some_and(|name| {
        NAMES.split(' ').any(|known| known == name) || maths(name).is_some() || bitwise(name).is_some()
    })
}

/// The library's name for a C maths function, and the type that it works in.
fn maths(name: &str) -> Option<(&'static str, Scalar)> {
    let (stem, scalar) = name.strip_suffix('f').map_or((name, Scalar::Double), |stem| (stem, Scalar::Float));
    Some((MATHS.split(' ').find(|&known| known == stem)?, scalar))
}

/// The stem of a name that ends in a number of bits, such as `bswap32`, and the type that it works in.
fn bitwise(name: &str) -> Option<(&'static str, Scalar)> {
    let mut stems = ["bitreverse", "bswap", "rotateleft", "rotateright"].into_iter();
    let stem = stems.find(|stem| name.starts_with(stem))?;
    let scalar = match &name[stem.len()..] {
        "8" if stem != "bswap" => Scalar::UChar,
        "16" => Scalar::UShort,
        "32" => Scalar::UInt,
        "64" => Scalar::ULong,
        _ => return None,
    };
    Some((stem, scalar))
}

impl<'a> Checker<'a> {
    pub(super) fn clang_builtin(
        &mut self,
        symbol: Symbol,
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<Option<ExprRef<'a>>> {
        let name = &self.name(symbol)[PREFIX.len()..];
        let real = |value: f64, scalar| {
            self.widen(
                self.constant(Type::Scalar(Scalar::Double), value.to_bits(), loc),
                Type::Scalar(scalar),
            )
        };
        Ok(Some(match (name, arguments) {
            ("expect", &[value, usual]) | ("expect_with_probability", &[value, usual, _]) => {
                self.expectation(value, usual, loc)?
            }
            ("assume", [_]) | ("unreachable", []) => {
                self.doubts.in_function = true;
                self.discard(&[], loc)
            }
            ("prefetch", [_, ..]) => self.discard(arguments, loc),
            ("nontemporal_load", &[pointer]) => {
                let place = self.dereference(pointer, loc)?;
                self.value(place)?
            }
            ("nontemporal_store", &[value, pointer]) => {
                let place = self.dereference(pointer, loc)?;
                self.assign(place, value, false, loc)?
            }
            (_, &[value])
                if let Some(test) = ["isfinite", "isinf", "isnan"].into_iter().find(|&test| test == name) =>
            {
                self.library_call(test, &mut [value], loc)?
            }
            ("abs", &[value]) => {
                let value = self.convert(value, Type::INT)?;
                let magnitude = self.library_call("abs", &mut [value], loc)?;
                self.widen(magnitude, Type::INT)
            }
            _ if let Some((stem, scalar)) = bitwise(name) => {
                self.move_bits(stem, Type::Scalar(scalar), arguments, loc)?
            }
            ("constant_p", [value]) => self.constant(Type::INT, value.constant().is_some().into(), loc),
            ("choose_expr", &[test, a, b]) => {
                if self.integer_constant(test)? != 0 {
                    a
                } else {
                    b
                }
            }
            ("inff" | "huge_valf", []) => real(f64::INFINITY, Scalar::Float),
            ("inf" | "huge_val", []) => real(f64::INFINITY, Scalar::Double),
            ("nanf", [_]) => real(f64::NAN, Scalar::Float),
            ("nan", [_]) => real(f64::NAN, Scalar::Double),
            ("memcpy", &[to, from, bytes]) => self.memcpy(to, from, bytes, loc)?,
            ("memset", &[to, value, bytes]) => {
                let mut arguments =
                    [self.byte_pointer(to, true)?, self.cast(value, Type::UCHAR, loc)?, bytes];
                self.library_call("__memset", &mut arguments, loc)?
            }
            ("add_overflow" | "sub_overflow" | "mul_overflow", &[a, b, result]) => {
                self.overflows(&format!("__exact_{}", &name[..3]), [a, b], result, loc)?
            }
            ("shufflevector", [a, b, picks @ ..]) => self.shuffle_vector(a, b, picks, loc)?,
            (_, &[value])
                if let Some(op @ (UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount)) =
                    UnaryOp::from_mnemonic(name.trim_end_matches('l')) =>
            {
                let value =
                    self.convert(value, if name.ends_with('l') { Type::ULONG } else { Type::UINT })?;
                self.widen(self.op(Op::Unary(op), value.ty, &[value], loc), Type::INT)
            }
            _ if let Some((name, scalar)) = maths(name) => {
                let converted: Result<Vec<_>> =
                    arguments.iter().map(|argument| self.convert(argument, Type::Scalar(scalar))).collect();
                self.library_call(name, &mut converted?, loc)?
            }
            _ => return Ok(None),
        }))
    }

    fn move_bits(
        &mut self,
        stem: &str,
        ty: Type<'a>,
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let converted: Result<Vec<_>> = arguments.iter().map(|argument| self.convert(argument, ty)).collect();
        match (stem, &converted?[..]) {
            ("bitreverse", &[value]) => self.library_call("bit_reverse", &mut [value], loc),
            ("rotateleft", &[value, count]) => self.library_call("rotate", &mut [value, count], loc),
            ("rotateright", &[value, count]) => {
                let zero = self.constant(ty, 0, loc);
                let count = self.op(Op::Binary(BinaryOp::Sub, Wrap::ANY), ty, &[zero, count], loc);
                self.library_call("rotate", &mut [value, count], loc)
            }
            ("bswap", &[value]) => {
                let count = ty.ir().bytes() as u8;
                let bytes = self.reinterpret(value, Type::Vector(Scalar::UChar, count), loc)?;
                self.reinterpret(self.pick(bytes, &Vec::from_iter((0..count).rev()), loc), ty, loc)
            }
            _ => fail!(loc, "this function cannot take {} arguments", arguments.len()),
        }
    }

    fn expectation(&mut self, value: ExprRef<'a>, usual: ExprRef<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        let truth = if self.in_library { Some(self.condition(value)?) } else { as_truth(value) };
        let value = match (truth, usual.integer()) {
            (Some(truth), Some(usual)) if truth.ty == Type::BOOL && truth.constant().is_none() => {
                self.node(ExprKind::Expect(truth, usual != 0), Type::BOOL, loc)
            }
            _ => value,
        };
        self.convert(value, Type::LONG)
    }

    fn memcpy(
        &mut self,
        to: ExprRef<'a>,
        from: ExprRef<'a>,
        bytes: ExprRef<'a>,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let (to, from) = (self.byte_pointer(to, true)?, self.byte_pointer(from, false)?);
        let access = |pointer: ExprRef<'a>| {
            Mem::new(pointer.ty.pointee().map(|pointee| pointee.qualifiers).unwrap_or_default().space(), 1)
        };
        match bytes.integer().and_then(|bytes| u64::try_from(bytes).ok()) {
            Some(bytes @ 1..=limits::OBJECT_BYTES) => {
                let copy = Op::Copy { to: access(to), from: access(from), bytes: bytes as u32 };
                Ok(self.op(copy, Type::Void, &[to, from], loc))
            }
            _ => self.library_call("__memcpy", &mut [to, from, bytes], loc),
        }
    }

    /// The same address as a pointer to `uchar`.
    fn byte_pointer(&self, pointer: ExprRef<'a>, is_written: bool) -> Result<ExprRef<'a>> {
        match pointer.ty.pointee().map(|pointee| pointee.qualifiers) {
            Some(qualifiers) if is_written && qualifiers.space() == Space::Constant => {
                fail!(pointer.loc, "cannot write to the constant address space")
            }
            Some(qualifiers) => {
                Ok(self.retype(pointer, self.pointer_to(Qualified { ty: Type::UCHAR, qualifiers })))
            }
            None => fail!(pointer.loc, "'{}' is not a pointer", pointer.ty),
        }
    }

    /// Stores what the library's `operation` gives, and tells whether that did not fit.
    fn overflows(
        &mut self,
        operation: &str,
        mut operands: [ExprRef<'a>; 2],
        result: ExprRef<'a>,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        if !result.ty.pointee().is_some_and(|pointee| pointee.ty.is_integer() && pointee.ty != Type::BOOL) {
            fail!(result.loc, "expected a pointer to an integer, not '{}'", result.ty);
        }
        for operand in &mut operands {
            let integer = self.promoted_integer(operand)?;
            *operand = self.library_call("__exact", &mut [integer], loc)?;
        }
        let exact = self.library_call(operation, &mut operands, loc)?;
        self.library_call("__store_overflows", &mut [exact, result], loc)
    }

    fn shuffle_vector(
        &mut self,
        a: ExprRef<'a>,
        b: ExprRef<'a>,
        picks: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        // An index of -1 leaves its lane unspecified.
        let lane = |pick: &ExprRef<'a>| {
            pick.integer()
                .filter(|lane| (-1..2 * i128::from(a.ty.lanes())).contains(lane))
                .map(|lane| lane.max(0) as u8)
        };
        match (a.ty, picks.iter().map(lane).collect::<Option<Vec<_>>>()) {
            (Type::Vector(element, lanes), Some(picks))
                if a.ty == b.ty && matches!(picks.len(), 2..=4 | 8 | 16) =>
            {
                let both =
                    self.node(ExprKind::Compose(self.list(&[a, b])), Type::Vector(element, 2 * lanes), loc);
                Ok(self.pick(both, &picks, loc))
            }
            _ => fail!(
                loc,
                "expected two vectors of one type, and a constant index for each lane of the result"
            ),
        }
    }
}
