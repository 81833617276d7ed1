//! How a value differs between the lanes of a chunk.
//!
//! All claims are exact in the wrapping arithmetic of the value's own type, and hold for the lanes that are on.
//! No promise about overflow is trusted here.

use oxalis_ir::{BinaryOp, CastOp, CompareOp, Function, Inst, Op, Scalar, SubGroupOp, Type};

use crate::layout::Layout;

/// Alignments above this many bits tell nothing more about a chunk.
pub const MAX_ALIGN: u8 = 12;

/// The difference between neighbouring lanes in each of a chunk's two dimensions. `None` is the same for all
/// neighbours but known only at run time.
pub type Strides = [Option<i64>; 2];

/// A point in the lattice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The first lane's value plus multiples of the strides. Only scalar integers and pointers have strides
    /// other than zero.
    Affine {
        /// See [`Strides`].
        strides: Strides,
        /// How many low bits of the first lane are clear.
        align: u8,
    },
    /// Anything.
    Varying,
}

impl Shape {
    /// The same in every lane.
    pub const UNIFORM: Self = Self::uniform(0);

    /// The same in every lane, with some low bits clear.
    pub const fn uniform(align: u8) -> Self {
        Self::Affine { strides: [Some(0); 2], align }
    }

    /// Whether all lanes agree.
    pub fn is_uniform(self) -> bool {
        self.known_strides() == Some([0, 0])
    }

    /// The strides, if both are constants.
    pub fn known_strides(self) -> Option<[i64; 2]> {
        match self {
            Self::Affine { strides: [Some(x), Some(y)], .. } => Some([x, y]),
            _ => None,
        }
    }

    /// The least shape that covers both.
    pub fn join(self, other: Self) -> Self {
        self.zip(other, |a, b| (a == b).then_some(a))
    }

    fn zip(self, other: Self, combine: impl Fn(i64, i64) -> Option<i64>) -> Self {
        let (Self::Affine { strides: a, align: a_align }, Self::Affine { strides: b, align: b_align }) =
            (self, other)
        else {
            return Self::Varying;
        };
        Self::Affine { strides: [0, 1].map(|d| combine(a[d]?, b[d]?)), align: a_align.min(b_align) }
    }

    /// The product with a uniform factor, which may be a known constant.
    fn scaled(self, factor: Self, constant: Option<i64>) -> Self {
        let (Self::Affine { strides, align }, Self::Affine { align: more, .. }) = (self, factor) else {
            return Self::Varying;
        };
        let scale = |stride: i64| if stride == 0 { Some(0) } else { Some(stride.wrapping_mul(constant?)) };
        Self::Affine { strides: strides.map(|stride| scale(stride?)), align: (align + more).min(MAX_ALIGN) }
    }

    /// The number of low bits outside which all lanes agree, if the first lane has them clear.
    pub fn changing_bits(self, layout: Layout) -> Option<u32> {
        let Self::Affine { align, .. } = self else { return None };
        let [x, y] = self.known_strides()?.map(|stride| u16::try_from(stride).ok());
        let span =
            u32::from(x?) * u32::from(layout.size[0] - 1) + u32::from(y?) * u32::from(layout.size[1] - 1);
        Some(u32::BITS - span.leading_zeros()).filter(|&bits| bits <= align.into())
    }

    /// Cuts the strides to a type's width.
    fn wrapped(self, ty: Type) -> Self {
        match self {
            Self::Affine { strides, align } => {
                Self::Affine { strides: strides.map(|stride| Some(ty.elem.signed(stride? as u64))), align }
            }
            Self::Varying => self,
        }
    }

    /// The shape of a constant.
    pub fn of_constant(bits: u64) -> Self {
        Self::uniform(bits.trailing_zeros().min(MAX_ALIGN.into()) as u8)
    }

    /// The shape of a result, from those of the operands. Ids and slots are the caller's concern.
    pub fn of_result(function: &Function, inst: &Inst, operands: &[Self], layout: Layout) -> Self {
        if let Op::SubGroup(op) = inst.op {
            let varies = op == SubGroupOp::Shuffle && !operands[1].is_uniform();
            return if varies { Self::Varying } else { Self::UNIFORM };
        }
        if inst.op.has_effects() {
            return Self::Varying;
        }
        if let (Op::Compare(CompareOp::Eq | CompareOp::Ne), [a, b]) = (&inst.op, operands)
            && a.known_strides().is_some()
            && a.known_strides() == b.known_strides()
        {
            return Self::UNIFORM;
        }
        let is_index = !inst.ty.is_vector() && (inst.ty.elem.is_int() || inst.ty.elem == Scalar::Ptr);
        let shape = is_index.then(|| Self::of_index(function, inst, operands, layout)).flatten();
        match shape {
            Some(shape @ Self::Affine { .. }) => shape.wrapped(inst.ty),
            _ if operands.iter().all(|shape| shape.is_uniform()) => Self::UNIFORM,
            _ => Self::Varying,
        }
    }

    /// Whenever this gives an affine shape, the operation applied to first lanes gives the first lane.
    fn of_index(function: &Function, inst: &Inst, operands: &[Self], layout: Layout) -> Option<Self> {
        let constant = |index: usize| Some(inst.ty.elem.signed(function.as_constant(inst.args[index])?));
        let count = || Some(constant(1)? as u32 % inst.ty.elem.bits());
        Some(match (&inst.op, operands) {
            (Op::Binary(BinaryOp::Add, _) | Op::PtrAdd, &[a, b]) => a.zip(b, |a, b| Some(a.wrapping_add(b))),
            (Op::Binary(BinaryOp::Sub, _), &[a, b]) => a.zip(b, |a, b| Some(a.wrapping_sub(b))),
            (Op::Binary(BinaryOp::Mul, _), &[a, b]) if b.is_uniform() => a.scaled(b, constant(1)),
            (Op::Binary(BinaryOp::Mul, _), &[a, b]) if a.is_uniform() => b.scaled(a, constant(0)),
            (Op::Binary(BinaryOp::Shl, _), &[a, b]) if b.is_uniform() => {
                let factor = count().map(|count| 1 << count);
                a.scaled(factor.map_or(Self::UNIFORM, |factor| Self::of_constant(factor as u64)), factor)
            }
            (Op::Binary(BinaryOp::LShr | BinaryOp::AShr, _), &[a, _]) => {
                (a.changing_bits(layout)? <= count()?).then_some(Self::UNIFORM)?
            }
            (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), _), &[a, _]) => {
                a.masked(*op, constant(1)?, layout)?
            }
            (Op::Cast(CastOp::Trunc), &[a]) => a,
            (Op::Cast(CastOp::ZExt | CastOp::SExt), &[a]) => {
                (a.changing_bits(layout)? < function.ty(inst.args[0]).elem.bits()).then_some(a)?
            }
            (Op::Bitcast, &[a]) if !function.ty(inst.args[0]).is_vector() && !a.is_uniform() => a,
            (Op::Select, &[condition, a, b]) if condition.is_uniform() => a.join(b),
            _ => return None,
        })
    }

    /// A bitwise operation with a constant that treats all the changing bits alike.
    fn masked(self, op: BinaryOp, constant: i64, layout: Layout) -> Option<Self> {
        let Self::Affine { strides, align } = self else { return None };
        let changing = (1 << self.changing_bits(layout)?) - 1;
        let clear = constant.trailing_zeros().min(MAX_ALIGN.into()) as u8;
        match (op, constant & changing) {
            (BinaryOp::And, 0) => Some(Self::uniform(align.max(clear))),
            (BinaryOp::And, kept) => (kept == changing).then_some(self),
            (_, 0) => Some(Self::Affine { strides, align: align.min(clear) }),
            _ => None,
        }
    }
}
