//! The operations, with their operands and meaning. Arithmetic works lane by lane.

use std::sync::Arc;

use crate::{FuncId, GlobalId, Slot};

/// Defines an enum together with the names that the text form and the library's intrinsics use.
macro_rules! mnemonics {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[allow(missing_docs)]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in the text form.
            pub const fn mnemonic(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The variant with a name.
            pub fn from_mnemonic(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.mnemonic())
            }
        }
    };
}
pub(crate) use mnemonics;

mnemonics! {
    /// An operation whose result has its operand's type.
    UnaryOp {
        /// Signed magnitude; the minimum stays as it is.
        Abs = "abs",
        /// Leading zeros; the width for 0.
        Clz = "clz",
        /// Trailing zeros; the width for 0.
        Ctz = "ctz",
        Popcount = "popcount",
        FNeg = "fneg",
        FAbs = "fabs",
        Sqrt = "sqrt",
        Floor = "floor",
        Ceil = "ceil",
        FTrunc = "ftrunc",
        /// To the nearest integer, ties to even.
        Rint = "rint",
    }
}

impl UnaryOp {
    /// Whether the operand is floating point.
    pub const fn is_float(self) -> bool {
        !matches!(self, Self::Abs | Self::Clz | Self::Ctz | Self::Popcount)
    }
}

mnemonics! {
    /// An operation on two operands of the result's type.
    ///
    /// Shift and rotate counts are taken modulo the width. A divisor of 0, or of -1 under the signed minimum,
    /// acts as 1. Which NaN a floating-point operation returns is unspecified.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        SMulHi = "smulhi",
        UMulHi = "umulhi",
        SDiv = "sdiv",
        UDiv = "udiv",
        SRem = "srem",
        URem = "urem",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        Rotl = "rotl",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        /// `a < b ? a : b`.
        FLesser = "flesser",
        /// `a > b ? a : b`.
        FGreater = "fgreater",
    }
}

impl BinaryOp {
    /// Whether the operands are floating point.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FLesser | Self::FGreater)
    }

    /// Whether the operands can be swapped.
    pub const fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | SMulHi | UMulHi | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul)
    }
}

/// Promises about `add`, `sub`, `mul` and `shl`. The operation wraps all the same, but a pass may assume the
/// promise when it widens an index or counts a loop's trips. A promise holds only for active work-items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wrap {
    /// No signed overflow.
    pub nsw: bool,
    /// No unsigned overflow.
    pub nuw: bool,
}

impl Wrap {
    /// No promise.
    pub const ANY: Self = Self { nsw: false, nuw: false };
    /// No signed overflow.
    pub const NSW: Self = Self { nsw: true, nuw: false };
    /// Neither kind of overflow.
    pub const NEVER: Self = Self { nsw: true, nuw: true };
}

mnemonics! {
    /// A comparison, giving `bool` lanes. "Greater" swaps the operands. Integer comparisons also take pointers,
    /// and `eq` and `ne` take `bool`. With a NaN, only `fne` is true.
    CompareOp {
        Eq = "eq",
        Ne = "ne",
        SLt = "slt",
        SLe = "sle",
        ULt = "ult",
        ULe = "ule",
        FEq = "feq",
        FNe = "fne",
        FLt = "flt",
        FLe = "fle",
    }
}

impl CompareOp {
    /// Whether the operands are floating point.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::FEq | Self::FNe | Self::FLt | Self::FLe)
    }
}

mnemonics! {
    /// A conversion of each lane. Floating-point results round to nearest even.
    CastOp {
        /// To a narrower integer, never `bool`.
        Trunc = "trunc",
        /// From a narrower integer or `bool`.
        ZExt = "zext",
        /// From a narrower integer or `bool`.
        SExt = "sext",
        /// Towards zero. The result is unspecified when out of range.
        FToS = "ftos",
        /// Towards zero. The result is unspecified when out of range.
        FToU = "ftou",
        SToF = "stof",
        UToF = "utof",
        /// Between `f32` and `f64`.
        FConvert = "fconvert",
        /// From the bits of a half in an `i16` to `f32`.
        HalfToFloat = "half_to_float",
        /// From `f32` to the bits of a half in an `i16`.
        FloatToHalf = "float_to_half",
    }
}

mnemonics! {
    /// An address space. Different named spaces never alias, except that `constant` may be a view of `global`
    /// memory that the launch does not write.
    Space {
        Private = "private",
        Global = "global",
        Constant = "constant",
        Local = "local",
        /// Any of the others.
        Generic = "generic",
    }
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mem {
    /// Where the bytes are.
    pub space: Space,
    /// The alignment that the source promises, in bytes. Code generation must not rely on it.
    pub align: u16,
    /// The access is neither removed, merged nor moved past another volatile one. Such a load from shared memory
    /// acquires: what another work-item wrote before the value that it reads is visible after it.
    pub volatile: bool,
}

impl Mem {
    /// An ordinary access.
    pub const fn new(space: Space, align: u16) -> Self {
        Self { space, align, volatile: false }
    }
}

mnemonics! {
    /// What an atomic read-modify-write stores.
    AtomicOp {
        Exchange = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Or = "or",
        Xor = "xor",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        /// The only one on floating point.
        FAdd = "fadd",
    }
}

impl AtomicOp {
    /// The operation that combines the old value with the operand; none for an exchange.
    pub fn binary(self) -> Option<BinaryOp> {
        BinaryOp::from_mnemonic(self.mnemonic())
    }
}

mnemonics! {
    /// A work-item function. Unused dimensions have size 1 and index 0.
    Query {
        GlobalId = "global_id",
        LocalId = "local_id",
        GroupId = "group_id",
        GlobalSize = "global_size",
        /// Smaller than the enqueued size in the last work-group of a non-uniform launch.
        LocalSize = "local_size",
        EnqueuedLocalSize = "enqueued_local_size",
        GroupCount = "group_count",
        GlobalOffset = "global_offset",
        /// Asked with dimension 0.
        WorkDim = "work_dim",
    }
}

mnemonics! {
    /// An exchange within a sub-group: [`crate::abi::SUB_GROUP_SIZE`] work-items with consecutive linear local ids.
    ///
    /// The *active* ones are those that reach the instruction together. Work-items that part at a branch meet
    /// again where their paths join, and those that leave a loop wait outside it for the rest. The others, and
    /// those that a short sub-group lacks, give 0. So a pass must not add to or take from the conditions under
    /// which one of these runs. `x` is a scalar of any type but `bool`.
    SubGroupOp {
        /// `x`: a vector with each work-item's `x` in its lane.
        Values = "values",
        /// `x, lane`: the `x` of the work-item that an `i32` names, modulo the size.
        Shuffle = "shuffle",
        /// `condition`: an `i32` with bit N from work-item N's `bool`.
        Ballot = "ballot",
        /// Orders the memory accesses of the active work-items.
        Barrier = "barrier",
    }
}

/// What an instruction does. Each comment begins with the operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Floating: these bits in every lane.
    Const(u64),
    /// Floating: each lane's bits, not all equal.
    Lanes(Arc<[u64]>),
    /// Floating: the address of a stack slot.
    Slot(Slot),
    /// Floating: the address of a program-scope or local variable.
    Global(GlobalId),
    /// A block's parameter.
    Param,

    /// `a`
    Unary(UnaryOp),
    /// `a, b`
    Binary(BinaryOp, Wrap),
    /// `a, b, c`: `a * b + c` with one rounding.
    Fma,
    /// `a, b`
    Compare(CompareOp),
    /// `a`
    Cast(CastOp),
    /// `a`: the same bytes as another type, with any lane count. Also converts between `ptr` and `i64`.
    Bitcast,
    /// `condition, a, b`. The condition is one `bool`, or one per lane.
    Select,
    /// `pointer, offset`: adds `i64` bytes. Both operands have the result's lanes.
    PtrAdd,

    /// `scalar`: in every lane.
    Splat,
    /// `scalar...`: one per lane.
    Build,
    /// `vector`: one of its lanes.
    Extract(u8),
    /// `vector, scalar`: the vector with a lane replaced.
    Insert(u8),
    /// `a, b`: two vectors of one type. Each lane of the result, a vector of any length, picks from `a` then `b`.
    Shuffle(Arc<[u8]>),
    /// `words, indices`: both `i32x8`. Each lane of the result is the word that its index names, modulo 8.
    Permute,
    /// `mask`: whether any lane is set.
    Any,
    /// `mask`: whether every lane is set.
    All,
    /// `mask`: an `i64` with bit N from lane N.
    MaskBits,

    /// `pointer`: consecutive lanes.
    Load(Mem),
    /// `pointer, value`
    Store(Mem),
    /// `pointer, mask`: consecutive lanes. Those that are off touch no memory and give 0.
    MaskedLoad(Mem),
    /// `pointer, value, mask`
    MaskedStore(Mem),
    /// `base, indices, mask`: lane N comes from `base + indices[N] * scale`. The base is a scalar, the indices
    /// are signed `i32` or `i64`, and the scale is 1, 2, 4 or 8. Lanes that are off touch no memory and give 0.
    Gather(Mem, u8),
    /// `base, indices, value, mask`: addressed like a gather. Lanes are stored in ascending order.
    Scatter(Mem, u8),
    /// `to, from`: copies this many bytes, between ranges that are the same or disjoint.
    Copy {
        /// The destination.
        to: Mem,
        /// The source.
        from: Mem,
        /// How much is copied.
        bytes: u32,
    },
    /// `pointer`: clears this many bytes.
    Zero(Mem, u32),
    /// `pointer, operand`: on a scalar of 32 or 64 bits, or an `i16` to exchange. Sequentially consistent.
    /// Gives the old value.
    Atomic(AtomicOp, Mem),
    /// `pointer, expected, desired`: likewise.
    CompareExchange(Mem),
    /// Orders memory accesses for all threads.
    Fence,

    /// Waits for the whole work-group, and orders its memory accesses.
    Barrier,
    /// See [`SubGroupOp`].
    SubGroup(SubGroupOp),
    /// An `i64` about the work-item, in dimension 0, 1 or 2.
    Query(Query, u8),
    /// `argument...`
    Call(FuncId),
    /// `argument...`: calls an entry of the host function table with up to six `i64`, giving an `i64`.
    Host {
        /// The position in the table.
        index: u16,
        /// The result depends only on the arguments, and no memory is touched.
        pure: bool,
    },
}

impl Op {
    /// Whether the value belongs to no block and can be used anywhere in its function.
    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Const(_) | Self::Lanes(_) | Self::Slot(_) | Self::Global(_))
    }

    /// Whether the instruction must run even if its result is unused.
    pub fn has_effects(&self) -> bool {
        match self {
            Self::Load(mem) | Self::MaskedLoad(mem) | Self::Gather(mem, _) => mem.volatile,
            Self::Host { pure, .. } => !pure,
            Self::Store(_)
            | Self::MaskedStore(_)
            | Self::Scatter(..)
            | Self::Copy { .. }
            | Self::Zero(..)
            | Self::Atomic(..)
            | Self::CompareExchange(_)
            | Self::Fence
            | Self::Barrier
            | Self::SubGroup(_)
            | Self::Call(_) => true,
            _ => false,
        }
    }

    /// Whether work-items run the instruction together, so that it can only be in a kernel when that is lowered.
    pub fn is_convergent(&self) -> bool {
        matches!(self, Self::Barrier | Self::SubGroup(_))
    }

    /// Whether the instruction can see what another work-item writes with no barrier between them.
    pub fn polls(&self) -> bool {
        match *self {
            Self::Load(mem) => mem.volatile && mem.space != Space::Private,
            Self::Atomic(..) | Self::CompareExchange(_) => true,
            _ => false,
        }
    }

    /// Whether the instruction is a load of some kind.
    pub fn is_load(&self) -> bool {
        matches!(self, Self::Load(_) | Self::MaskedLoad(_) | Self::Gather(..))
    }

    /// Whether the result depends only on the operands and the work-item, so that the instruction can be
    /// moved, repeated or merged freely.
    pub fn is_pure(&self) -> bool {
        !self.has_effects() && !self.is_load() && *self != Self::Param
    }

    /// How the instruction touches the memory at its first operand, if it does.
    pub fn mem(&self) -> Option<Mem> {
        match *self {
            Self::Load(mem)
            | Self::Store(mem)
            | Self::MaskedLoad(mem)
            | Self::MaskedStore(mem)
            | Self::Gather(mem, _)
            | Self::Scatter(mem, _)
            | Self::Copy { to: mem, .. }
            | Self::Zero(mem, _)
            | Self::Atomic(_, mem)
            | Self::CompareExchange(mem) => Some(mem),
            _ => None,
        }
    }
}
