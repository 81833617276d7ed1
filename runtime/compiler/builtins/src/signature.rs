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
    Generic,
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
    Image2dDepth,
    Image2dArrayDepth,
}

/// An image's access qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// A type that programs can only copy and pass on. The library casts it to and from its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opaque {
    /// `queue_t`, a `ulong`.
    Queue,
    /// `clk_event_t`, a `ulong`.
    DeviceEvent,
    /// `reserve_id_t`, a `ulong`.
    Reservation,
    /// `ndrange_t`, a `ulong16`: the number of dimensions, then three offsets, global sizes and local sizes.
    Range,
}

impl Opaque {
    /// The name in OpenCL C.
    pub fn name(self) -> &'static str {
        ["queue_t", "clk_event_t", "reserve_id_t", "ndrange_t"][self as usize]
    }

    /// The type with a name.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Queue, Self::DeviceEvent, Self::Reservation, Self::Range]
            .into_iter()
            .find(|kind| kind.name() == name)
    }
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
    /// `event_t *`, private or generic. The library never follows it.
    EventPointer,
    /// `queue_t` or one of its kin.
    Opaque(Opaque),
    /// A pointer to one of those.
    OpaquePointer(Opaque, AddressSpace),
    /// `void *`.
    VoidPointer(AddressSpace),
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
        let space =
            SPACES.iter().find(|(word, _)| has(word)).map_or(AddressSpace::Private, |&(_, space)| space);
        match (name, pointee) {
            ("void", None) => Self::Void,
            ("void", Some(_)) => Self::VoidPointer(space),
            (_, None) if let Some(kind) = Opaque::named(name) => Self::Opaque(kind),
            (_, Some(_)) if let Some(kind) = Opaque::named(name) => Self::OpaquePointer(kind, space),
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
                Self::Pointer(Pointer {
                    element,
                    lanes,
                    space,
                    is_const: has("const"),
                    is_volatile: has("volatile"),
                    is_atomic: atomic.is_some(),
                })
            }
        }
    }
}

const SPACES: [(&str, AddressSpace); 4] = [
    ("global", AddressSpace::Global),
    ("local", AddressSpace::Local),
    ("constant", AddressSpace::Constant),
    ("generic", AddressSpace::Generic),
];

fn image_kind(name: &str) -> Option<ImageKind> {
    Some(match name {
        "image1d_t" => ImageKind::Image1d,
        "image1d_buffer_t" => ImageKind::Image1dBuffer,
        "image1d_array_t" => ImageKind::Image1dArray,
        "image2d_t" => ImageKind::Image2d,
        "image2d_array_t" => ImageKind::Image2dArray,
        "image3d_t" => ImageKind::Image3d,
        "image2d_depth_t" => ImageKind::Image2dDepth,
        "image2d_array_depth_t" => ImageKind::Image2dArrayDepth,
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
        "int" | "kernel_enqueue_flags_t" | "clk_profiling_info" => Scalar::Int,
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
