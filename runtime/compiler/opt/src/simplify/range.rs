//! Signed bounds on integers, computed as they are built.
//!
//! Bounds come from the operations themselves and from the tests of loops, never from the branches around a value,
//! so they hold wherever it is moved.

use oxalis_ir::{BinaryOp, CastOp, Op, Scalar, Type, UnaryOp, Value, Wrap};

use super::folder::Folder;

/// Inclusive bounds on every lane, read as a signed number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const ANY: Self = Self::new(i64::MIN, i64::MAX);

    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    /// The values of a signed type.
    pub fn signed(elem: Scalar) -> Self {
        let high = (elem.ones() >> 1) as i64;
        Self::new(!high, high)
    }

    /// The values that an extension from a narrower type can give.
    pub fn extended(op: CastOp, from: Scalar) -> Self {
        if op == CastOp::SExt { Self::signed(from) } else { Self::new(0, from.ones() as i64) }
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The bits that may be set.
    pub fn possible_bits(self) -> u64 {
        if self.is_natural() { u64::MAX.unbounded_shr(self.high.leading_zeros()) } else { u64::MAX }
    }

    /// The bounds of an addition, subtraction, multiplication or left shift that cannot overflow.
    fn arithmetic(op: BinaryOp, elem: Scalar, a: Self, b: Self) -> Option<Self> {
        let result = match op {
            BinaryOp::Add => Self::new(a.low.checked_add(b.low)?, a.high.checked_add(b.high)?),
            BinaryOp::Sub => Self::new(a.low.checked_sub(b.high)?, a.high.checked_sub(b.low)?),
            BinaryOp::Mul => {
                let by = |factor: i64| Some((a.low.checked_mul(factor)?, a.high.checked_mul(factor)?));
                let ((p, q), (r, s)) = (by(b.low)?, by(b.high)?);
                Self::new(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
            }
            BinaryOp::Shl if b.is_within(Self::new(0, i64::from(elem.bits()) - 2)) => {
                return Self::arithmetic(BinaryOp::Mul, elem, a, Self::new(1 << b.low, 1 << b.high));
            }
            _ => return None,
        };
        result.is_within(Self::signed(elem)).then_some(result)
    }

    fn binary(op: BinaryOp, elem: Scalar, a: Self, b: Self) -> Option<Self> {
        use BinaryOp::*;
        let natural = a.is_natural() && b.is_natural();
        let count = (b.low == b.high).then_some(b.low & i64::from(elem.bits() - 1));
        let below_naturals =
            || [a, b].iter().filter(|range| range.is_natural()).map(|range| range.high).min();
        Some(match op {
            And | UMin => Self::new(0, below_naturals()?),
            Or | Xor if natural => Self::new(0, (a.possible_bits() | b.possible_bits()) as i64),
            SMin => Self::new(a.low.min(b.low), a.high.min(b.high)),
            SMax => Self::new(a.low.max(b.low), a.high.max(b.high)),
            UMax if natural => Self::new(a.low.max(b.low), a.high.max(b.high)),
            LShr if !a.is_natural() => {
                Self::new(0, (elem.ones() >> count.filter(|&count| count > 0)?) as i64)
            }
            LShr | AShr => match count {
                Some(count) => Self::new(a.low >> count, a.high >> count),
                None => a.hull(Self::new(0, 0)),
            },
            UDiv | SDiv if a.is_natural() && (op == UDiv || natural) => Self::new(0, a.high / b.low.max(1)),
            SDiv if b.low > 0 => Self::new(a.low.min(0) / b.low, a.high.max(0) / b.low),
            URem | SRem if b.is_natural() => {
                let largest = (b.high - 1).max(0);
                Self::new(if op == URem || a.is_natural() { 0 } else { -largest }, largest)
            }
            UMulHi if b.is_natural() => Self::new(0, b.high),
            _ => Self::arithmetic(op, elem, a, b)?,
        })
    }
}

impl Folder<'_> {
    pub fn range(&self, value: Value) -> Range {
        let inst = &self.function[value];
        let exactly = |bits: u64| Range::new(inst.ty.elem.signed(bits), inst.ty.elem.signed(bits));
        match &inst.op {
            Op::Const(bits) => exactly(*bits),
            Op::Lanes(lanes) => lanes.iter().map(|&bits| exactly(bits)).fold(exactly(lanes[0]), Range::hull),
            _ => match self.ranges.get(value) {
                Some(&range) if range != Range::ANY => range,
                _ => Range::signed(inst.ty.elem),
            },
        }
    }

    pub fn range_of_result(&self, op: &Op, ty: Type, args: &[Value]) -> Range {
        if !ty.elem.is_int() {
            return Range::ANY;
        }
        let arg = |index: usize| self.range(args[index]);

        let range = match *op {
            Op::Binary(op, _) => Range::binary(op, ty.elem, arg(0), arg(1)),
            Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount) => {
                Some(Range::new(0, ty.elem.bits().into()))
            }
            Op::Unary(UnaryOp::Abs) => {
                arg(0).low.checked_neg().map(|negated| Range::new(0, negated.max(arg(0).high)))
            }
            Op::Cast(op @ CastOp::ZExt) if !arg(0).is_natural() => {
                Some(Range::extended(op, self.ty(args[0]).elem))
            }
            Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) | Op::Splat | Op::Extract(_) => {
                Some(arg(0))
            }
            Op::Select => Some(arg(1).hull(arg(2))),
            Op::Build | Op::Insert(_) | Op::Shuffle(_) => (0..args.len()).map(arg).reduce(Range::hull),
            Op::Query(query, dimension) => self.range_of_query(query, dimension),
            _ => None,
        };
        range.filter(|range| range.is_within(Range::signed(ty.elem))).unwrap_or(Range::ANY)
    }

    /// The promises that the operands' bounds make true.
    pub fn proven_wrap(&self, op: BinaryOp, a: Value, b: Value) -> Wrap {
        if !matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl) {
            return Wrap::ANY;
        }
        let (elem, a, b) = (self.ty(a).elem, self.range(a), self.range(b));
        let result = Range::arithmetic(op, elem, a, b);
        Wrap {
            nsw: result.is_some(),
            nuw: result.is_some_and(|result| [a, b, result].iter().all(|r| r.is_natural())),
        }
    }
}
