//! Value types: an element and a lane count.

use std::fmt;

use crate::op::mnemonics;

mnemonics! {
    /// An element type. Integers have no sign; operations do.
    Scalar {
        /// The type of an instruction with no result.
        Void = "void",
        /// 0 or 1. Never loaded, stored or bitcast; its only arithmetic is `and`, `or` and `xor`.
        Bool = "bool",
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        F64 = "f64",
        /// A 64-bit address. All address spaces share one flat range.
        Ptr = "ptr",
    }
}

impl Scalar {
    /// The width in bits.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    /// The width in bytes.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether this is `i8`, `i16`, `i32` or `i64`.
    pub const fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The integer type of a width in bits.
    pub const fn int(bits: u32) -> Option<Self> {
        match bits {
            8 => Some(Self::I8),
            16 => Some(Self::I16),
            32 => Some(Self::I32),
            64 => Some(Self::I64),
            _ => None,
        }
    }

    /// All of this type's bits set. An element is held in a `u64` with the other bits clear.
    pub const fn ones(self) -> u64 {
        if self.bits() == 64 { u64::MAX } else { (1 << self.bits()) - 1 }
    }

    /// An element's bits read as a signed number.
    pub const fn signed(self, bits: u64) -> i64 {
        let spare = (64 - self.bits()) % 64;
        (bits << spare) as i64 >> spare
    }
}

/// The type of a value. One lane is a scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    /// The type of each lane.
    pub elem: Scalar,
    /// From 1 to [`Type::MAX_LANES`], not only powers of two.
    pub lanes: u8,
}

#[allow(missing_docs)]
impl Type {
    pub const VOID: Self = Self::new(Scalar::Void, 1);
    pub const BOOL: Self = Self::new(Scalar::Bool, 1);
    pub const I8: Self = Self::new(Scalar::I8, 1);
    pub const I16: Self = Self::new(Scalar::I16, 1);
    pub const I32: Self = Self::new(Scalar::I32, 1);
    pub const I64: Self = Self::new(Scalar::I64, 1);
    pub const F32: Self = Self::new(Scalar::F32, 1);
    pub const F64: Self = Self::new(Scalar::F64, 1);
    pub const PTR: Self = Self::new(Scalar::Ptr, 1);
}

impl Type {
    /// The most lanes in one value.
    pub const MAX_LANES: u8 = 64;

    /// A type from its parts.
    pub const fn new(elem: Scalar, lanes: u8) -> Self {
        Self { elem, lanes }
    }

    /// The same lanes with another element.
    pub const fn with_elem(self, elem: Scalar) -> Self {
        Self::new(elem, self.lanes)
    }

    /// The same element with another lane count.
    pub const fn with_lanes(self, lanes: u8) -> Self {
        Self::new(self.elem, lanes)
    }

    /// The type of one lane.
    pub const fn scalar(self) -> Self {
        self.with_lanes(1)
    }

    /// Whether there are several lanes.
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The bytes that a load or store touches: 12 for `f32x3`.
    pub const fn bytes(self) -> u32 {
        self.elem.bytes() * self.lanes as u32
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() { write!(f, "{}x{}", self.elem, self.lanes) } else { write!(f, "{}", self.elem) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
