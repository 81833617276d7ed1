//! The types that appear in built-in signatures. `size_t` is `ulong`; flags, memory orders and scopes are
//! `uint`; `atomic_flag` is `atomic_int`.

/// An element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum AddressSpace {
    Private,
    Global,
    Local,
    Constant,
}

/// An image's dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ImageKind {
    Image1d,
    Image1dBuffer,
    Image1dArray,
    Image2d,
    Image2dArray,
    Image3d,
}

/// An image's access qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// A pointer to a scalar, a vector or an atomic scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    /// The pointee's element type.
    pub element: Scalar,
    /// The pointee's lanes: 1 for a scalar.
    pub lanes: u8,
    /// The pointee's address space.
    pub space: AddressSpace,
    /// The pointee is `const`.
    pub is_const: bool,
    /// The pointee is `volatile`.
    pub is_volatile: bool,
    /// The pointee is `atomic_int` or one of its kin.
    pub is_atomic: bool,
}

/// A parameter or return type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// No result.
    Void,
    /// A scalar.
    Scalar(Scalar),
    /// A vector of 2, 3, 4, 8 or 16 lanes.
    Vector(Scalar, u8),
    /// A pointer to data.
    Pointer(Pointer),
    /// An image.
    Image(ImageKind, Access),
    /// `sampler_t`.
    Sampler,
    /// `event_t`.
    Event,
    /// `event_t *`, in private memory.
    EventPointer,
}

impl Type {
    /// Reads a type as the library spells it: qualifiers, a name, and perhaps a star.
    pub(crate) fn parse(text: &str) -> Self {
        let pointee = text.strip_suffix(" *");
        let words = pointee.unwrap_or(text);
        let (qualifiers, name) = words.rsplit_once(' ').unwrap_or(("", words));
        let has = |qualifier: &str| qualifiers.split(' ').any(|word| word == qualifier);
        if let Some(kind) = image_kind(name) {
            let access = match qualifiers {
                "write_only" => Access::WriteOnly,
                "read_write" => Access::ReadWrite,
                _ => Access::ReadOnly,
            };
            return Self::Image(kind, access);
        }
        match (name, pointee) {
            ("void", _) => Self::Void,
            ("sampler_t", _) => Self::Sampler,
            ("event_t", None) => Self::Event,
            ("event_t", Some(_)) => Self::EventPointer,
            (_, None) => match numeric(name) {
                (element, 1) => Self::Scalar(element),
                (element, lanes) => Self::Vector(element, lanes),
            },
            (_, Some(_)) => {
                let atomic = name.strip_prefix("atomic_");
                let (element, lanes) = numeric(atomic.unwrap_or(name));
                let space = SPACES.iter().find(|(word, _)| has(word));
                Self::Pointer(Pointer {
                    element,
                    lanes,
                    space: space.map_or(AddressSpace::Private, |&(_, space)| space),
                    is_const: has("const"),
                    is_volatile: has("volatile"),
                    is_atomic: atomic.is_some(),
                })
            }
        }
    }
}

const SPACES: [(&str, AddressSpace); 3] =
    [("global", AddressSpace::Global), ("local", AddressSpace::Local), ("constant", AddressSpace::Constant)];

fn image_kind(name: &str) -> Option<ImageKind> {
    Some(match name {
        "image1d_t" => ImageKind::Image1d,
        "image1d_buffer_t" => ImageKind::Image1dBuffer,
        "image1d_array_t" => ImageKind::Image1dArray,
        "image2d_t" => ImageKind::Image2d,
        "image2d_array_t" => ImageKind::Image2dArray,
        "image3d_t" => ImageKind::Image3d,
        _ => return None,
    })
}

fn numeric(name: &str) -> (Scalar, u8) {
    let element = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let scalar = match element {
        "bool" => Scalar::Bool,
        "char" => Scalar::Char,
        "uchar" => Scalar::UChar,
        "short" => Scalar::Short,
        "ushort" => Scalar::UShort,
        "int" => Scalar::Int,
        "uint" => Scalar::UInt,
        "long" => Scalar::Long,
        "ulong" | "size_t" => Scalar::ULong,
        "half" => Scalar::Half,
        "float" => Scalar::Float,
        "double" => Scalar::Double,
        _ => panic!("the library names an unknown type, `{name}`"),
    };
    (scalar, name[element.len()..].parse().unwrap_or(1))
}
