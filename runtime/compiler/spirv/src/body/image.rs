//! Images and samplers.

use oxalis_builtins::ImageKind;
use oxalis_host::image::{channel_order, channel_type};
use oxalis_ir::{self as ir, BinaryOp, CompareOp, Scalar, Value};
use spirv::{ImageOperands, Op};

use super::memory::Place;
use super::{Emitter, Operand};
use crate::error::{Result, fail, require};
use crate::types::{Element, Kind, Type};

/// Where the sampler is in a sampled image.
const SAMPLER_OFFSET: u64 = 8;

/// The built-ins that give an image's extent along each coordinate.
fn extents(kind: ImageKind) -> &'static [&'static str] {
    match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => &["get_image_width"],
        ImageKind::Image1dArray => &["get_image_width", "get_image_array_size"],
        ImageKind::Image2d | ImageKind::Image2dDepth => &["get_image_width", "get_image_height"],
        ImageKind::Image2dArray | ImageKind::Image2dArrayDepth => {
            &["get_image_width", "get_image_height", "get_image_array_size"]
        }
        ImageKind::Image3d => &["get_image_width", "get_image_height", "get_image_depth"],
    }
}

fn kind_of(image: Operand) -> Result<ImageKind> {
    let Kind::Image(kind, _) = image.ty.kind else { fail!("an image is needed") };
    Ok(kind)
}

impl Emitter<'_, '_> {
    pub(super) fn sampled_image(&mut self, ty: Type) -> Result<Value> {
        let Kind::SampledImage(_) = ty.kind else { fail!("the result must be a sampled image") };
        let (image, sampler) = (self.operand()?, self.operand_if(|found| found == Type::SAMPLER)?);
        kind_of(image)?;
        let pair = self.temporary(ty);
        let second = self.within(pair.address, SAMPLER_OFFSET);
        self.store(pair, image);
        self.store(second, sampler);
        Ok(pair.address)
    }

    /// Takes a sampled image, and gives the image and the sampler.
    fn sampled_pair(&mut self) -> Result<[Operand; 2]> {
        let pair = self.operand()?;
        let Kind::SampledImage(image) = pair.ty.kind else { fail!("a sampled image is needed") };
        let (ty, second) = (self.unit.object_type(image)?, self.within(pair.value, SAMPLER_OFFSET));
        let image = Operand { ty, value: self.load(Place::private(pair.value), ty) };
        kind_of(image)?;
        Ok([image, Operand { ty: Type::SAMPLER, value: self.load(second, Type::SAMPLER) }])
    }

    pub(super) fn image_of_sampled(&mut self, _: Type) -> Result<Value> {
        Ok(self.sampled_pair()?[0].value)
    }

    /// Takes a coordinate, and gives it the lanes and width that the built-ins want.
    fn coordinate(&mut self, image: Operand) -> Result<Operand> {
        let needed = extents(kind_of(image)?).len() as u8;
        let at = self.operand_if(|ty| (ty.is_int() || ty.is_real()) && ty.lanes() >= needed)?;
        let mut at = self.widen(at);
        if at.ty.is_int() {
            at = Operand {
                ty: Type::INT.with_lanes(at.ty.lanes()),
                value: self.resize(at.value, Scalar::I32, true),
            };
        }
        let lanes = needed.next_power_of_two();
        let value = match lanes {
            _ if lanes == at.ty.lanes() => at.value,
            1 => self.code.extract(at.value, 0),
            _ => self.code.shuffle(at.value, at.value, &[0, 1, 2, 2][..lanes.into()]),
        };
        Ok(Operand { ty: at.ty.with_lanes(lanes), value })
    }

    /// Takes the image operands, and gives the ending of the built-in's name unless they leave an integer's sign open.
    fn texel_suffix(&mut self, texel: Type) -> Result<Option<&'static str>> {
        let given = ImageOperands::from_bits_retain(self.inst.optional().unwrap_or(0));
        let known = ImageOperands::LOD | ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND;
        require!(known.contains(given), "these image operands are not supported");
        Ok(match texel.element() {
            Some(Element::Half) => Some("h"),
            Some(Element::Float(_)) => Some("f"),
            _ if given.contains(ImageOperands::ZERO_EXTEND) => Some("ui"),
            _ => given.contains(ImageOperands::SIGN_EXTEND).then_some("i"),
        })
    }

    /// Runs `access` with the ending that the module gives, or else with the one that suits the image's channels.
    fn by_suffix(
        &mut self,
        image: Operand,
        texel: Type,
        access: impl Fn(&mut Self, &str) -> Result<Value>,
    ) -> Result<Value> {
        if let Some(suffix) = self.texel_suffix(texel)? {
            return access(self, suffix);
        }
        let channels = self.call("get_image_channel_data_type", &[image], true)?;
        let last_signed = self.number(Type::INT, channel_type::SIGNED_INT32.into()).value;
        let is_signed = self.code.compare(CompareOp::ULe, channels, last_signed);
        let [signed, unsigned, join] = [(); 3].map(|()| self.code.add_block());
        self.code.branch(is_signed, signed, unsigned);
        let mut result = channels;
        for (block, suffix) in [(signed, "i"), (unsigned, "ui")] {
            self.code.block = block;
            result = access(self, suffix)?;
            let passed = (self.code.ty(result) != ir::Type::VOID).then_some(result);
            self.code.jump(join, passed.as_slice());
        }
        self.code.block = join;
        let ty = self.code.ty(result);
        Ok(if ty == ir::Type::VOID { result } else { self.code.add_param(join, ty) })
    }

    pub(super) fn read_image(&mut self, ty: Type) -> Result<Value> {
        let mut operands =
            if self.inst.op == Op::ImageRead { vec![self.operand()?] } else { self.sampled_pair()?.to_vec() };
        operands.push(self.coordinate(operands[0])?);
        let read = |this: &mut Self, suffix: &str| this.call(&format!("read_image{suffix}"), &operands, true);
        let texel = self.by_suffix(operands[0], ty, read)?;
        // A depth image gives a scalar, and a sample is a vector all the same.
        Ok(match (self.code.ty(texel).lanes, ty.lanes()) {
            (1, lanes) => self.code.splat(lanes, texel),
            (_, 1) => self.code.extract(texel, 0),
            _ => texel,
        })
    }

    pub(super) fn write_image(&mut self) -> Result<()> {
        let image = self.operand()?;
        let (at, texel) = (self.coordinate(image)?, self.operand()?);
        let write = |this: &mut Self, suffix: &str| {
            let arguments = [
                this.argument(image, true)?,
                this.argument(at, true)?,
                this.argument(texel, suffix != "ui")?,
            ];
            this.call_with(&format!("write_image{suffix}"), &arguments)
        };
        self.by_suffix(image, texel.ty, write).map(drop)
    }

    pub(super) fn image_size(&mut self, ty: Type) -> Result<Value> {
        require!(ty.is_int(), "the result must be integers");
        let (image, mut lanes) = (self.operand()?, Vec::new());
        for name in extents(kind_of(image)?) {
            let extent = self.call(name, &[image], true)?;
            lanes.push(self.resize(extent, ty.ir().elem, false));
        }
        Ok(self.code.build(&lanes))
    }

    /// SPIR-V numbers orders and types as OpenCL does, but from zero.
    pub(super) fn image_format(&mut self, ty: Type) -> Result<Value> {
        let (name, first) = match self.inst.op {
            Op::ImageQueryOrder => ("get_image_channel_order", channel_order::R),
            _ => ("get_image_channel_data_type", channel_type::SNORM_INT8),
        };
        let image = self.operand()?;
        let code = self.call(name, &[image], true)?;
        let index = self.code.binary_constant(BinaryOp::Sub, code, first.into());
        Ok(self.resize(index, ty.ir().elem, false))
    }
}
