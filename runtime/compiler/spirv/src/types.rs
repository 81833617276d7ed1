//! Types, their layout in memory, and how the IR holds their values.
//!
//! A `half` is its bits in an `i16`. A vector of Booleans is a mask of `i32` lanes, as in OpenCL C. The value of a
//! struct, an array or a sampled image is the address of a private copy that nothing changes.

use oxalis_builtins::ImageKind;
use oxalis_ir::{self as ir, Access, Scalar, Space};
use spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::error::{Result, fail, require};
use crate::limits;
use crate::unit::{Definition, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Bool,
    Int(Scalar),
    Half,
    Float(Scalar),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `void`, or an opaque struct.
    Void,
    /// A scalar or a vector, with its lanes.
    Number(Element, u8),
    /// The pointee, which may be declared later, is in [`Unit::pointees`] under this id.
    Pointer(Space, Id),
    Array(Id, u64),
    /// The members are in [`Unit::members`] under this id.
    Struct(Id),
    Image(ImageKind, Access),
    /// The image, of this type, followed by the sampler.
    SampledImage(Id),
    Sampler,
    Pipe(Access),
    Queue,
    /// An event of either kind, or a pipe's reservation.
    Handle,
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub size: u32,
    pub align: u32,
    depth: u32,
}

/// A part of a composite.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Type,
    pub offset: u64,
}

impl Type {
    pub const VOID: Self = Self { kind: Kind::Void, size: 0, align: 1, depth: 0 };
    pub const BOOL: Self = Self::number(Element::Bool, 1);
    pub const INT: Self = Self::number(Element::Int(Scalar::I32), 1);
    pub const LONG: Self = Self::number(Element::Int(Scalar::I64), 1);
    pub const SAMPLER: Self = Self::plain(Kind::Sampler, 4);

    const fn plain(kind: Kind, size: u32) -> Self {
        Self { kind, size, align: size, depth: 0 }
    }

    pub const fn number(element: Element, lanes: u8) -> Self {
        Self::plain(
            Kind::Number(element, lanes),
            held(element, lanes).bytes() * lanes.next_power_of_two() as u32,
        )
    }

    pub fn ir(self) -> ir::Type {
        match self.kind {
            Kind::Void | Kind::Function => ir::Type::VOID,
            Kind::Number(element, lanes) => ir::Type::new(held(element, lanes), lanes),
            Kind::Sampler => ir::Type::I32,
            Kind::Handle => ir::Type::I64,
            _ => ir::Type::PTR,
        }
    }

    pub fn may_point_to_private(self) -> bool {
        matches!(self.kind, Kind::Pointer(Space::Private | Space::Generic, _))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Struct(_) | Kind::SampledImage(_))
    }

    pub fn element(self) -> Option<Element> {
        if let Kind::Number(element, _) = self.kind { Some(element) } else { None }
    }

    pub fn lanes(self) -> u8 {
        self.ir().lanes
    }

    /// A number with other lanes; any other type stays as it is.
    pub fn with_lanes(self, lanes: u8) -> Self {
        self.element().map_or(self, |element| Self::number(element, lanes))
    }

    pub fn is_int(self) -> bool {
        matches!(self.element(), Some(Element::Int(_)))
    }

    pub fn is_real(self) -> bool {
        matches!(self.element(), Some(Element::Half | Element::Float(_)))
    }

    pub fn is_bool(self) -> bool {
        self.element() == Some(Element::Bool)
    }
}

const fn held(element: Element, lanes: u8) -> Scalar {
    match element {
        Element::Bool if lanes == 1 => Scalar::Bool,
        Element::Bool => Scalar::I32,
        Element::Half => Scalar::I16,
        Element::Int(scalar) | Element::Float(scalar) => scalar,
    }
}

pub fn space(class: StorageClass) -> Result<Space> {
    Ok(match class {
        StorageClass::Function | StorageClass::Input => Space::Private,
        StorageClass::CrossWorkgroup => Space::Global,
        StorageClass::UniformConstant => Space::Constant,
        StorageClass::Workgroup => Space::Local,
        StorageClass::Generic => Space::Generic,
        _ => fail!("the storage class {class:?} is not supported"),
    })
}

impl Unit<'_> {
    pub fn ty(&self, id: Id) -> Result<Type> {
        let Some(&Definition::Type(ty)) = self.definitions.get(&id) else { fail!("%{id} is not a type") };
        Ok(ty)
    }

    /// A type that has values.
    pub fn object_type(&self, id: Id) -> Result<Type> {
        let ty = self.ty(id)?;
        require!(ty.ir() != ir::Type::VOID, "the type %{id} has no values");
        Ok(ty)
    }

    /// Where a pointer points, and to what.
    pub fn pointee(&self, pointer: Type) -> Result<(Space, Type)> {
        let Kind::Pointer(space, id) = pointer.kind else { fail!("a pointer is needed") };
        let Some(&pointee) = self.pointees.get(&id) else { fail!("the pointer type %{id} is incomplete") };
        Ok((space, self.ty(pointee)?))
    }

    /// How many parts a composite has.
    pub fn part_count(&self, whole: Type) -> u64 {
        match whole.kind {
            Kind::Number(_, lanes @ 2..) => lanes.into(),
            Kind::Array(_, length) => length,
            Kind::Struct(id) => self.members[&id].len() as u64,
            _ => 0,
        }
    }

    pub fn part(&self, whole: Type, index: u64) -> Result<Member> {
        require!(index < self.part_count(whole), "the composite has no part {index}");
        if let Kind::Struct(id) = whole.kind {
            return Ok(self.members[&id][index as usize]);
        }
        let (ty, stride) = self.element_of(whole)?;
        Ok(Member { ty, offset: index * stride })
    }

    /// The element of an array or vector, and the bytes from one to the next.
    pub fn element_of(&self, whole: Type) -> Result<(Type, u64)> {
        match whole.kind {
            Kind::Number(_, 2..) => Ok((whole.with_lanes(1), whole.ir().elem.bytes().into())),
            Kind::Array(element, _) => self.ty(element).map(|ty| (ty, ty.size.into())),
            _ => fail!("an index leads into a type that is no composite"),
        }
    }

    pub fn declare_type(&mut self, mut inst: Instruction<'_>) -> Result<()> {
        let id = inst.word()?;
        let ty = match inst.op {
            Op::TypeVoid | Op::TypeOpaque => Type::VOID,
            Op::TypeBool => Type::BOOL,
            Op::TypeInt | Op::TypeFloat => Type::number(element(inst)?, 1),
            Op::TypeVector => match (self.ty(inst.word()?)?.kind, inst.word()?) {
                (Kind::Number(element, 1), lanes @ (2 | 3 | 4 | 8 | 16)) => {
                    Type::number(element, lanes as u8)
                }
                _ => fail!("a vector has 2, 3, 4, 8 or 16 scalars"),
            },
            Op::TypePointer | Op::TypeForwardPointer => {
                let space = space(inst.named(StorageClass::from_u32)?)?;
                return self.declare_pointer(id, space, inst.optional());
            }
            Op::TypeArray => {
                let element_id = inst.word()?;
                let (element, length) = (self.object_type(element_id)?, self.integer(inst.word()?)?);
                let size = length.saturating_mul(element.size.into());
                aggregate(Kind::Array(element_id, length), size, element.align, element.depth)?
            }
            Op::TypeStruct => self.lay_out(id, inst.rest)?,
            Op::TypeImage => Type::plain(image(inst)?, 8),
            Op::TypeSampledImage => aggregate(Kind::SampledImage(inst.word()?), 16, 8, 0)?,
            Op::TypeSampler => Type::SAMPLER,
            Op::TypePipe => Type::plain(Kind::Pipe(access(&mut inst)?), 8),
            Op::TypeQueue => Type::plain(Kind::Queue, 8),
            Op::TypeFunction => Type { kind: Kind::Function, ..Type::VOID },
            _ => Type::plain(Kind::Handle, 8),
        };
        self.define(id, Definition::Type(ty))
    }

    /// A forward declaration has no pointee.
    fn declare_pointer(&mut self, id: Id, space: Space, pointee: Option<Id>) -> Result<()> {
        let ty = Type::plain(Kind::Pointer(space, id), 8);
        if self.pointees.contains_key(&id) || self.ty(id).ok() != Some(ty) {
            self.define(id, Definition::Type(ty))?;
        }
        self.pointees.extend(pointee.map(|pointee| (id, pointee)));
        Ok(())
    }

    fn lay_out(&mut self, id: Id, member_ids: &[Id]) -> Result<Type> {
        let is_packed = self.annotations.has(id, Decoration::CPacked);
        let (mut members, mut end, mut align, mut depth) = (Vec::new(), 0u64, 1, 0);
        for &member in member_ids {
            let ty = self.object_type(member)?;
            let own_align = if is_packed { 1 } else { ty.align };
            let offset = end.next_multiple_of(own_align.into());
            members.push(Member { ty, offset });
            (end, align, depth) = (offset + u64::from(ty.size), align.max(own_align), depth.max(ty.depth));
        }
        self.members.insert(id, members);
        aggregate(Kind::Struct(id), end.next_multiple_of(align.into()), align, depth)
    }
}

fn aggregate(kind: Kind, size: u64, align: u32, inner_depth: u32) -> Result<Type> {
    require!(size <= limits::OBJECT_BYTES, "the type is larger than {} bytes", limits::OBJECT_BYTES);
    require!(inner_depth < limits::NESTING, "types are nested more than {} deep", limits::NESTING);
    Ok(Type { kind, size: size as u32, align, depth: inner_depth + 1 })
}

fn element(mut inst: Instruction<'_>) -> Result<Element> {
    let bits = inst.word()?;
    Ok(match (inst.op, bits, inst.rest) {
        (Op::TypeInt, ..) if let Some(scalar) = Scalar::int(bits) => Element::Int(scalar),
        (Op::TypeFloat, 16, []) => Element::Half,
        (Op::TypeFloat, 32, []) => Element::Float(Scalar::F32),
        (Op::TypeFloat, 64, []) => Element::Float(Scalar::F64),
        _ => fail!("this type of {bits} bits is not supported"),
    })
}

fn access(inst: &mut Instruction<'_>) -> Result<Access> {
    Ok(match inst.named(AccessQualifier::from_u32)? {
        AccessQualifier::ReadOnly => Access::ReadOnly,
        AccessQualifier::WriteOnly => Access::WriteOnly,
        AccessQualifier::ReadWrite => Access::ReadWrite,
    })
}

fn image(mut inst: Instruction<'_>) -> Result<Kind> {
    let (_sampled_type, dimensions) = (inst.word()?, inst.named(Dim::from_u32)?);
    let [depth, arrayed, multisampled, _sampled, _format] = inst.words()?;
    let kind = match (dimensions, depth, arrayed, multisampled) {
        (Dim::Dim1D, 0, 0, 0) => ImageKind::Image1d,
        (Dim::Dim1D, 0, 1, 0) => ImageKind::Image1dArray,
        (Dim::DimBuffer, 0, 0, 0) => ImageKind::Image1dBuffer,
        (Dim::Dim2D, 0, 0, 0) => ImageKind::Image2d,
        (Dim::Dim2D, 0, 1, 0) => ImageKind::Image2dArray,
        (Dim::Dim2D, 1, 0, 0) => ImageKind::Image2dDepth,
        (Dim::Dim2D, 1, 1, 0) => ImageKind::Image2dArrayDepth,
        (Dim::Dim3D, 0, 0, 0) => ImageKind::Image3d,
        _ => fail!("this kind of image is not supported"),
    };
    Ok(Kind::Image(kind, access(&mut inst)?))
}
