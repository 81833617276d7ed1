//! Constants, after specialisation, and the bytes that they take in memory.
//!
//! The parts of a composite always have the composite's part types, so a constant is no deeper than its type.

use std::rc::Rc;

use oxalis_host::image;
use oxalis_ir::{GlobalId, Relocation};
use smallvec::{SmallVec, smallvec};
use spirv::{Decoration, Op, SamplerAddressingMode, SamplerFilterMode};

use crate::binary::{Id, Instruction};
use crate::error::{Result, fail, require};
use crate::types::{Kind, Type};
use crate::unit::{Definition, Unit};

pub type Lanes = SmallVec<[u64; 2]>;

#[derive(Clone)]
pub struct Constant {
    pub ty: Type,
    pub data: Data,
}

#[derive(Clone)]
pub enum Data {
    /// Of any type. It also stands for an undefined value.
    Zero,
    /// The bits of each lane, as the IR holds them.
    Lanes(Lanes),
    /// A pointer or a 64-bit integer: so many bytes into a variable.
    Address(GlobalId, i64),
    /// The parts of a struct or an array.
    Parts(Rc<[Constant]>),
}

/// A variable's initial value.
#[derive(Default)]
pub struct Image {
    /// Zeros follow these.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

impl Constant {
    /// The bits of a scalar.
    pub fn bits(&self) -> Option<u64> {
        match &self.data {
            _ if self.ty.lanes() > 1 || self.ty.is_aggregate() => None,
            Data::Zero => Some(0),
            Data::Lanes(lanes) => Some(lanes[0]),
            _ => None,
        }
    }
}

impl<'m> Unit<'m> {
    pub fn constant(&self, id: Id) -> Result<&Constant> {
        let Some(Definition::Constant(constant)) = self.definitions.get(&id) else {
            fail!("%{id} is not a constant")
        };
        Ok(constant)
    }

    /// The value of a constant integer, without sign.
    pub fn integer(&self, id: Id) -> Result<u64> {
        let constant = self.constant(id)?;
        let Some(bits) = constant.bits().filter(|_| constant.ty.is_int()) else {
            fail!("%{id} is not a constant integer")
        };
        Ok(bits)
    }

    pub fn declare_constant(&mut self, mut inst: Instruction<'m>) -> Result<()> {
        let (type_id, id) = (inst.word()?, inst.word()?);
        // Debug information uses undefined values of type `void`.
        let ty = if inst.op == Op::Undef { self.ty(type_id)? } else { self.object_type(type_id)? };
        let scalar = |bits| Data::Lanes(smallvec![bits]);
        let data = match inst.op {
            Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                require!(ty == Type::BOOL, "the type must be Boolean");
                let default = matches!(inst.op, Op::ConstantTrue | Op::SpecConstantTrue);
                scalar(self.specialization(id).map_or(default, |bits| bits != 0).into())
            }
            Op::Constant | Op::SpecConstant => {
                require!(
                    (ty.is_int() || ty.is_real()) && ty.lanes() == 1,
                    "the type must be a scalar number"
                );
                let element = ty.ir().elem;
                scalar(self.specialization(id).unwrap_or(inst.number(element.bits())?) & element.ones())
            }
            Op::ConstantSampler => {
                require!(ty == Type::SAMPLER, "the type must be a sampler");
                scalar(sampler(inst)?.into())
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let parts = inst.rest.iter().map(|&part| self.constant(part).cloned());
                self.compose(ty, parts.collect::<Result<_>>()?)?
            }
            Op::SpecConstantOp => {
                inst.op = inst.named(Op::from_u32)?;
                inst.blame(|inst| self.fold(ty, id, inst))?
            }
            _ => Data::Zero,
        };
        self.define(id, Definition::Constant(Constant { ty, data }))
    }

    fn specialization(&self, id: Id) -> Option<u64> {
        let spec_id = self.annotations.decoration(id, Decoration::SpecId)?.optional()?;
        self.specializations.get(&spec_id).copied()
    }

    pub fn compose(&mut self, ty: Type, parts: Vec<Constant>) -> Result<Data> {
        self.charge(parts.len())?;
        let count = self.part_count(ty);
        require!(parts.len() as u64 == count, "the type has {count} parts, not {}", parts.len());
        for (part, index) in parts.iter().zip(0..) {
            require!(self.part(ty, index)?.ty == part.ty, "part {index} has the wrong type");
        }
        if ty.is_aggregate() || parts.is_empty() {
            return Ok(if parts.is_empty() { Data::Zero } else { Data::Parts(parts.into()) });
        }
        let true_bits = if ty.is_bool() { ty.ir().elem.ones() } else { 1 };
        let Some(lanes) = parts.iter().map(|part| Some(part.bits()? * true_bits)).collect() else {
            fail!("a constant vector cannot hold an address")
        };
        Ok(Data::Lanes(lanes))
    }

    /// One part of a composite.
    pub fn constant_part(&self, whole: &Constant, index: u64) -> Result<Constant> {
        let ty = self.part(whole.ty, index)?.ty;
        let data = match &whole.data {
            Data::Parts(parts) => return Ok(parts[index as usize].clone()),
            Data::Lanes(lanes) => Data::Lanes(smallvec![lanes[index as usize] & ty.ir().elem.ones()]),
            _ => Data::Zero,
        };
        Ok(Constant { ty, data })
    }

    /// Writes a constant at an offset. Offsets must ascend.
    pub fn write(&mut self, constant: &Constant, at: u64, image: &mut Image) -> Result<()> {
        self.charge(1)?;
        match &constant.data {
            Data::Zero => {}
            Data::Lanes(lanes) if lanes.iter().all(|&bits| bits == 0) => {}
            Data::Lanes(lanes) => {
                let width = constant.ty.ir().elem.bytes() as usize;
                image.bytes.resize(at as usize, 0);
                image.bytes.extend(lanes.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(width)));
            }
            &Data::Address(target, addend) => {
                let is_local = self.module.globals[target].space == oxalis_ir::Space::Local;
                require!(!is_local, "the address of local memory is not a constant");
                image.bytes.resize(at as usize + 8, 0);
                image.relocations.push(Relocation { at, target, addend });
            }
            Data::Parts(parts) => {
                debug_assert!(matches!(constant.ty.kind, Kind::Array(..) | Kind::Struct(_)));
                for (part, index) in parts.iter().zip(0..) {
                    self.write(part, at + self.part(constant.ty, index)?.offset, image)?;
                }
            }
        }
        Ok(())
    }
}

fn sampler(mut inst: Instruction<'_>) -> Result<u32> {
    use image::sampler::*;
    let addressing = match inst.named(SamplerAddressingMode::from_u32)? {
        SamplerAddressingMode::None => ADDRESS_NONE,
        SamplerAddressingMode::ClampToEdge => ADDRESS_CLAMP_TO_EDGE,
        SamplerAddressingMode::Clamp => ADDRESS_CLAMP,
        SamplerAddressingMode::Repeat => ADDRESS_REPEAT,
        SamplerAddressingMode::RepeatMirrored => ADDRESS_MIRRORED_REPEAT,
    };
    let coordinates = if inst.word()? == 0 { NORMALIZED_COORDS_FALSE } else { NORMALIZED_COORDS_TRUE };
    let filter = match inst.named(SamplerFilterMode::from_u32)? {
        SamplerFilterMode::Nearest => FILTER_NEAREST,
        SamplerFilterMode::Linear => FILTER_LINEAR,
    };
    Ok(addressing | coordinates | filter)
}
