//! The types of OpenCL C, with their sizes and alignments.
//!
//! A type is a small value that refers into the unit's arena. An enumeration is its underlying integer type.
//! The qualifiers of an array's elements are those of the array.

use std::cell::Cell;
use std::fmt;

pub use oxalis_builtins::{Access, ImageKind, Opaque, Scalar};
use oxalis_ir as ir;
pub use oxalis_ir::Space;

use crate::token::Symbol;
use crate::tree::Closure;

/// The scalar types and their names, in order of conversion rank.
pub const SCALARS: [(Scalar, &str); 12] = [
    (Scalar::Bool, "bool"),
    (Scalar::Char, "char"),
    (Scalar::UChar, "uchar"),
    (Scalar::Short, "short"),
    (Scalar::UShort, "ushort"),
    (Scalar::Int, "int"),
    (Scalar::UInt, "uint"),
    (Scalar::Long, "long"),
    (Scalar::ULong, "ulong"),
    (Scalar::Half, "half"),
    (Scalar::Float, "float"),
    (Scalar::Double, "double"),
];

pub const IMAGES: [(ImageKind, &str); 8] = [
    (ImageKind::Image1d, "image1d_t"),
    (ImageKind::Image1dBuffer, "image1d_buffer_t"),
    (ImageKind::Image1dArray, "image1d_array_t"),
    (ImageKind::Image2d, "image2d_t"),
    (ImageKind::Image2dArray, "image2d_array_t"),
    (ImageKind::Image3d, "image3d_t"),
    (ImageKind::Image2dDepth, "image2d_depth_t"),
    (ImageKind::Image2dArrayDepth, "image2d_array_depth_t"),
];

const ACCESSES: [&str; 3] = ["read_only", "write_only", "read_write"];

/// Whether a pointer into one address space converts to a pointer into another without a cast.
pub fn encloses(outer: Space, inner: Space) -> bool {
    outer == inner || outer == Space::Generic && inner != Space::Constant
}

/// Facts about a scalar type, which the built-in library declares.
pub trait Element: Copy {
    /// The greater rank is the common type of two promoted operands.
    fn rank(self) -> usize;
    fn ir(self) -> ir::Scalar;
    fn is_signed(self) -> bool;
    fn is_float(self) -> bool;

    fn name(self) -> &'static str {
        SCALARS[self.rank()].1
    }

    /// The number that an integer's bits stand for.
    fn number(self, bits: u64) -> i128 {
        if self.is_signed() { self.ir().signed(bits).into() } else { bits.into() }
    }

    /// Whether an integer type can represent a number.
    fn holds(self, number: i128) -> bool {
        self.number(number as u64 & self.ir().ones()) == number
    }

    /// The signed integer type of the same size, which comparing vectors gives.
    fn mask(self) -> Scalar {
        match self.ir().bytes() {
            1 => Scalar::Char,
            2 => Scalar::Short,
            4 => Scalar::Int,
            _ => Scalar::Long,
        }
    }
}

impl Element for Scalar {
    fn rank(self) -> usize {
        self as usize
    }

    fn ir(self) -> ir::Scalar {
        match self {
            Self::Bool => ir::Scalar::Bool,
            Self::Char | Self::UChar => ir::Scalar::I8,
            Self::Short | Self::UShort | Self::Half => ir::Scalar::I16,
            Self::Int | Self::UInt => ir::Scalar::I32,
            Self::Long | Self::ULong => ir::Scalar::I64,
            Self::Float => ir::Scalar::F32,
            Self::Double => ir::Scalar::F64,
        }
    }

    fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Type<'a> {
    Void,
    Scalar(Scalar),
    /// Vectors of `bool` exist only inside the checker, as the results of comparisons.
    Vector(Scalar, u8),
    Atomic(Scalar),
    Pointer(&'a Qualified<'a>),
    Array(&'a Array<'a>),
    Record(&'a Record<'a>),
    Function(&'a Signature<'a>),
    Image(ImageKind, Access),
    Sampler,
    Event,
    Opaque(Opaque),
    /// A pipe of packets of some type.
    Pipe(&'a Type<'a>, Access),
    Block(&'a Block<'a>),
}

#[derive(Clone, Copy, Default)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// Declared as `size_t` or one of its kin.
    pub is_address_sized: bool,
    /// `None` until the context supplies the default. Pointees and objects always have one.
    pub space: Option<Space>,
    /// An alignment that an attribute or packing puts in place of the type's own.
    pub align: Option<u16>,
}

impl Qualifiers {
    pub fn in_space(space: Space) -> Self {
        Self { space: Some(space), ..Self::default() }
    }

    pub fn space(self) -> Space {
        self.space.unwrap_or(Space::Private)
    }

    pub fn with(self, more: Self) -> Self {
        Self {
            is_const: self.is_const || more.is_const,
            is_volatile: self.is_volatile || more.is_volatile,
            is_restrict: self.is_restrict || more.is_restrict,
            is_address_sized: self.is_address_sized || more.is_address_sized,
            space: more.space.or(self.space),
            align: more.align.or(self.align),
        }
    }

    /// Whether a pointer to `other` converts to a pointer to these without losing `const` or `volatile`.
    pub fn includes(self, other: Self) -> bool {
        self.is_const >= other.is_const && self.is_volatile >= other.is_volatile
    }
}

#[derive(Clone, Copy)]
pub struct Qualified<'a> {
    pub ty: Type<'a>,
    pub qualifiers: Qualifiers,
}

impl Qualified<'_> {
    pub fn align(&self) -> u64 {
        self.qualifiers.align.map_or_else(|| self.ty.align(), u64::from)
    }
}

impl PartialEq for Qualified<'_> {
    fn eq(&self, other: &Self) -> bool {
        let (mine, theirs) = (self.qualifiers, other.qualifiers);
        mine.includes(theirs)
            && theirs.includes(mine)
            && mine.space() == theirs.space()
            && self.ty == other.ty
    }
}

impl<'a> From<Type<'a>> for Qualified<'a> {
    fn from(ty: Type<'a>) -> Self {
        Self { ty, qualifiers: Qualifiers::default() }
    }
}

#[derive(PartialEq)]
pub struct Array<'a> {
    pub element: Type<'a>,
    pub stride: u64,
    pub length: Option<u64>,
}

/// A struct or union. Two are the same type only if they are the same object.
pub struct Record<'a> {
    pub is_union: bool,
    pub tag: &'a str,
    /// The first typedef of a record without a tag, which names it in messages and in the names of overloads.
    pub alias: Cell<Option<&'a str>>,
    /// Set when the definition ends.
    pub layout: Cell<Option<&'a Layout<'a>>>,
}

impl Record<'_> {
    pub fn has_tag(&self) -> bool {
        !self.tag.starts_with('(')
    }
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

pub struct Layout<'a> {
    pub fields: &'a [Field<'a>],
    pub size: u64,
    pub align: u64,
    pub depth: usize,
    pub contents: Contents,
}

/// What an object is or holds, at any depth of members and elements.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    pub has_const: bool,
    pub has_pointer: bool,
    /// A `bool`, a `size_t` or one of its kin.
    pub has_device_sized: bool,
}

impl Contents {
    pub fn of(Qualified { ty, qualifiers }: Qualified<'_>) -> Self {
        let own = Self {
            has_const: qualifiers.is_const,
            has_pointer: ty.innermost().pointee().is_some(),
            has_device_sized: qualifiers.is_address_sized || ty.innermost() == Type::BOOL,
        };
        own.with(ty.contents())
    }

    pub fn with(self, more: Self) -> Self {
        Self {
            has_const: self.has_const || more.has_const,
            has_pointer: self.has_pointer || more.has_pointer,
            has_device_sized: self.has_device_sized || more.has_device_sized,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// `None` for an anonymous struct or union.
    pub name: Option<Symbol>,
    pub declared: Qualified<'a>,
    pub offset: u64,
}

#[derive(PartialEq)]
pub struct Signature<'a> {
    pub result: Type<'a>,
    pub parameters: &'a [Type<'a>],
}

/// Two blocks have the same type if they have the same signature.
pub struct Block<'a> {
    pub signature: &'a Signature<'a>,
    /// The literal, for the type of a value; `None` for a type as it is declared.
    pub closure: Option<&'a Closure<'a>>,
}

impl PartialEq for Block<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.signature == other.signature
    }
}

impl<'a> Type<'a> {
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    pub const CHAR: Self = Self::Scalar(Scalar::Char);
    pub const UCHAR: Self = Self::Scalar(Scalar::UChar);
    pub const INT: Self = Self::Scalar(Scalar::Int);
    pub const UINT: Self = Self::Scalar(Scalar::UInt);
    pub const LONG: Self = Self::Scalar(Scalar::Long);
    pub const ULONG: Self = Self::Scalar(Scalar::ULong);

    /// A scalar for one lane, and otherwise a vector.
    pub fn numeric(element: Scalar, lanes: u8) -> Self {
        if lanes == 1 { Self::Scalar(element) } else { Self::Vector(element, lanes) }
    }

    /// The element of a scalar or vector.
    pub fn element(self) -> Option<Scalar> {
        match self {
            Self::Scalar(element) | Self::Vector(element, _) => Some(element),
            _ => None,
        }
    }

    pub fn lanes(self) -> u8 {
        if let Self::Vector(_, lanes) = self { lanes } else { 1 }
    }

    pub fn with_element(self, element: Scalar) -> Self {
        Self::numeric(element, self.lanes())
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(..))
    }

    /// Whether this is a scalar integer.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Scalar(scalar) if !scalar.is_float())
    }

    /// Whether this is a floating-point scalar or vector.
    pub fn is_float(self) -> bool {
        self.element().is_some_and(Element::is_float)
    }

    /// The type of an array's innermost elements, or else this type.
    pub fn innermost(self) -> Self {
        if let Self::Array(array) = self { array.element.innermost() } else { self }
    }

    /// What the members of a record, or of an array's records, hold.
    pub fn contents(self) -> Contents {
        match self.innermost() {
            Self::Record(record) if let Some(layout) = record.layout.get() => layout.contents,
            _ => Contents::default(),
        }
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(_) | Self::Record(_) | Self::Block(_))
    }

    pub fn pointee(self) -> Option<&'a Qualified<'a>> {
        if let Self::Pointer(pointee) = self { Some(pointee) } else { None }
    }

    /// `None` for an incomplete type.
    pub fn size(self) -> Option<u64> {
        match self {
            Self::Void | Self::Function(_) => None,
            Self::Array(array) => Some(array.stride * array.length?),
            Self::Record(record) => Some(record.layout.get()?.size),
            Self::Block(block) => Some(block.closure?.size),
            _ => Some(u64::from(self.ir().bytes()).next_power_of_two()),
        }
    }

    pub fn align(self) -> u64 {
        match self {
            Self::Array(array) => array.element.align(),
            Self::Record(record) => record.layout.get().map_or(1, |layout| layout.align),
            Self::Opaque(_) => 8,
            Self::Block(block) => block.closure.map_or(1, |closure| closure.align),
            _ => self.size().unwrap_or(1),
        }
    }

    /// How deep a walk over this type can recurse.
    pub fn depth(self) -> usize {
        match self {
            Self::Pointer(Qualified { ty: Self::Record(_), .. }) => 1,
            Self::Pointer(pointee) => pointee.ty.depth() + 1,
            Self::Array(Array { element, .. }) | Self::Pipe(element, _) => element.depth() + 1,
            Self::Record(record) => record.layout.get().map_or(0, |layout| layout.depth),
            _ => 0,
        }
    }

    /// The type of a value in the IR. An aggregate is passed around as its address.
    pub fn ir(self) -> ir::Type {
        match self {
            Self::Void | Self::Function(_) => ir::Type::VOID,
            Self::Scalar(element) | Self::Atomic(element) | Self::Vector(element, _) => {
                ir::Type::new(element.ir(), self.lanes())
            }
            Self::Pointer(_)
            | Self::Array(_)
            | Self::Record(_)
            | Self::Image(..)
            | Self::Pipe(..)
            | Self::Block(_) => ir::Type::PTR,
            Self::Sampler => ir::Type::I32,
            Self::Opaque(Opaque::Range) => ir::Type::I64.with_lanes(16),
            Self::Event | Self::Opaque(_) => ir::Type::I64,
        }
    }

    /// A type that needs no declaration. A program may reuse these names, as it may a header's typedefs.
    pub fn predeclared(name: &str) -> Option<Self> {
        Some(match name {
            "size_t" | "uintptr_t" => Self::ULONG,
            "ptrdiff_t" | "intptr_t" => Self::LONG,
            "cl_mem_fence_flags" | "memory_order" | "memory_scope" => Self::UINT,
            "kernel_enqueue_flags_t" | "clk_profiling_info" => Self::INT,
            _ if let Some(kind) = Opaque::named(name) => Self::Opaque(kind),
            "_Float16" | "__fp16" => Self::Scalar(Scalar::Half),
            "sampler_t" => Self::Sampler,
            "event_t" => Self::Event,
            "atomic_flag" => Self::Atomic(Scalar::Int),
            _ if name.starts_with("image") => {
                Self::Image(IMAGES.iter().find(|(_, known)| *known == name)?.0, Access::ReadOnly)
            }
            _ if name.starts_with("atomic_") && !name[7..].starts_with('a') => {
                match Self::predeclared(&name[7..])? {
                    Self::Scalar(scalar) if scalar.ir().bytes() >= 4 || scalar.is_float() => {
                        Self::Atomic(scalar)
                    }
                    _ => return None,
                }
            }
            _ => {
                let (element, lanes) =
                    name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
                let element = SCALARS[1..].iter().find(|(_, known)| *known == element)?.0;
                match lanes {
                    "" => Self::Scalar(element),
                    "2" | "3" | "4" | "8" | "16" => Self::Vector(element, lanes.parse().ok()?),
                    _ => return None,
                }
            }
        })
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => f.write_str("void"),
            Self::Scalar(scalar) => f.write_str(scalar.name()),
            Self::Vector(element, lanes) => write!(f, "{}{lanes}", element.name()),
            Self::Atomic(scalar) => write!(f, "atomic_{}", scalar.name()),
            Self::Pointer(Qualified { ty, qualifiers }) => {
                let word = |on, word| if on { word } else { "" };
                let (constant, volatile) =
                    (word(qualifiers.is_const, "const "), word(qualifiers.is_volatile, "volatile "));
                write!(f, "{constant}{volatile}{} {ty} *", qualifiers.space())
            }
            Self::Array(Array { element, length: Some(length), .. }) => write!(f, "{element}[{length}]"),
            Self::Array(Array { element, .. }) => write!(f, "{element}[]"),
            Self::Record(record) if let Some(alias) = record.alias.get() => f.write_str(alias),
            Self::Record(record) => {
                write!(f, "{} {}", if record.is_union { "union" } else { "struct" }, record.tag)
            }
            Self::Function(signature) => write!(f, "{} ()", signature.result),
            Self::Image(kind, access) => {
                write!(f, "{} {}", ACCESSES[access as usize], IMAGES[kind as usize].1)
            }
            Self::Pipe(packet, access) => write!(f, "{} pipe {packet}", ACCESSES[access as usize]),
            Self::Opaque(kind) => f.write_str(kind.name()),
            Self::Block(Block { signature, .. }) => {
                let parameters: Vec<_> = signature.parameters.iter().map(Self::to_string).collect();
                write!(f, "{} (^)({})", signature.result, parameters.join(", "))
            }
            Self::Sampler => f.write_str("sampler_t"),
            Self::Event => f.write_str("event_t"),
        }
    }
}
