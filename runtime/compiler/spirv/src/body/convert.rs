//! Conversions of numbers and pointers.

use oxalis_ir::{self as ir, BinaryOp, CastOp, CompareOp, Scalar, Space, Value};
use spirv::{Decoration, FPRoundingMode, MemorySemantics, Op, StorageClass};

use super::{Emitter, Operand};
use crate::error::{Result, require};
use crate::library;
use crate::types::{self, Element, Type};

/// What the names of built-ins that round in a mode end with.
pub fn rounding_suffix(mode: FPRoundingMode) -> &'static str {
    match mode {
        FPRoundingMode::RTE => "_rte",
        FPRoundingMode::RTZ => "_rtz",
        FPRoundingMode::RTP => "_rtp",
        FPRoundingMode::RTN => "_rtn",
    }
}

impl Emitter<'_, '_> {
    pub(super) fn convert(&mut self, ty: Type) -> Result<Value> {
        // For each side, whether it is a signed integer; `None` for a real number.
        let (from_sign, to_sign) = match self.inst.op {
            Op::ConvertFToU => (None, Some(false)),
            Op::ConvertFToS => (None, Some(true)),
            Op::ConvertUToF => (Some(false), None),
            Op::ConvertSToF => (Some(true), None),
            Op::UConvert => (Some(false), Some(false)),
            Op::SConvert => (Some(true), Some(true)),
            Op::SatConvertSToU => (Some(true), Some(false)),
            Op::SatConvertUToS => (Some(false), Some(true)),
            _ => (None, None),
        };
        let suits = |ty: Type, sign: Option<bool>| if sign.is_some() { ty.is_int() } else { ty.is_real() };
        require!(suits(ty, to_sign), "the result has the wrong type");
        let from = self.operand_if(|from| suits(from, from_sign) && from.lanes() == ty.lanes())?;
        let from = self.widen(from);

        let annotations = &self.unit.annotations;
        let saturates = matches!(self.inst.op, Op::SatConvertSToU | Op::SatConvertUToS)
            || ty.is_int() && annotations.has(self.result, Decoration::SaturatedConversion);
        let rounding = match annotations.decoration(self.result, Decoration::FPRoundingMode) {
            Some(mut operands) => rounding_suffix(operands.named(FPRoundingMode::from_u32)?),
            None => "",
        };
        if saturates || !rounding.is_empty() {
            let target = library::spell(ty, to_sign == Some(true));
            let name = format!("convert_{target}{}{rounding}", if saturates { "_sat" } else { "" });
            return self.call(&name, &[from], from_sign == Some(true));
        }
        self.convert_plainly(from, from_sign, ty, to_sign)
    }

    fn convert_plainly(
        &mut self,
        from: Operand,
        from_sign: Option<bool>,
        ty: Type,
        to_sign: Option<bool>,
    ) -> Result<Value> {
        let is_half = ty.element() == Some(Element::Half);
        let (source, target) = (from.ty.ir().elem, if is_half { Scalar::F32 } else { ty.ir().elem });
        let op = match (from_sign, to_sign) {
            (Some(is_signed), Some(_)) => return Ok(self.resize(from.value, target, is_signed)),
            (None, None) if is_half && source == Scalar::F64 => return self.call("__to_half", &[from], true),
            (None, None) if source == target => return Ok(self.narrow(from.value, ty)),
            (None, None) => CastOp::FConvert,
            (None, Some(true)) => CastOp::FToS,
            (None, Some(false)) => CastOp::FToU,
            (Some(true), None) => CastOp::SToF,
            (Some(false), None) => CastOp::UToF,
        };
        // An integer that a `float` rounds is beyond the range of a half, so rounding twice does no harm.
        let converted = self.code.cast(op, target, from.value);
        Ok(self.narrow(converted, ty))
    }

    /// LLVM also uses these on events and queues.
    pub(super) fn convert_pointer(&mut self, ty: Type) -> Result<Value> {
        if self.inst.op == Op::ConvertPtrToU {
            require!(ty.is_int(), "the result must be an integer");
            let address = self.next_word()?;
            return Ok(self.resize(address.value, ty.ir().elem, false));
        }
        require!(!ty.is_aggregate(), "the result must be a pointer");
        let address = self.integer(Type::LONG, false)?;
        Ok(self.code.bitcast(ty.ir(), address.value))
    }

    pub(super) fn bitcast(&mut self, ty: Type) -> Result<Value> {
        let from = self.operand_if(|from| !from.is_aggregate())?;
        if from.ty.is_bool() && ty.is_int() && u32::from(from.ty.lanes()) == 8 * ty.size {
            return Ok(self.pack_bits(from, ty));
        }
        let (source, target) = (from.ty.ir(), ty.ir());
        let fits =
            source.bytes() == target.bytes() && !ty.is_aggregate() && !ty.is_bool() && !from.ty.is_bool();
        require!(fits, "the types differ in size");
        // Only an `i64` turns into a pointer and back.
        let has_pointer = source != target && [source, target].contains(&ir::Type::PTR);
        let value = if has_pointer { self.code.bitcast(ir::Type::I64, from.value) } else { from.value };
        Ok(self.code.bitcast(target, value))
    }

    /// A bit for each Boolean, which is how LLVM tests a whole vector.
    fn pack_bits(&mut self, masks: Operand, ty: Type) -> Value {
        let mut bits = self.code.constant(ir::Type::I32, 0);
        for lane in 0..masks.ty.lanes() {
            let mask = self.code.extract(masks.value, lane);
            let bit = self.code.binary_constant(BinaryOp::And, mask, 1 << lane);
            bits = self.code.binary(BinaryOp::Or, bits, bit);
        }
        self.resize(bits, ty.ir().elem, false)
    }

    /// The instructions that ask where a generic pointer points.
    pub(super) fn test_generic(&mut self, ty: Type) -> Result<Value> {
        let pointer = self.pointer()?.0.address;
        let address = self.code.bitcast(ir::Type::I64, pointer);
        let actual = self.call_host(oxalis_host::space::SPACE_OF, &[address])?;
        let (space, if_so, if_not) = if self.inst.op == Op::GenericPtrMemSemantics {
            let [local, global] =
                [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
                    .map(|semantics| self.code.constant(ty.ir(), semantics.bits().into()));
            (Space::Local, local, global)
        } else {
            (types::space(self.inst.named(StorageClass::from_u32)?)?, pointer, self.code.constant(ty.ir(), 0))
        };
        let wanted = self.number(Type::LONG, space as u64).value;
        let is_there = self.code.compare(CompareOp::Eq, actual, wanted);
        Ok(self.code.select(is_there, if_so, if_not))
    }
}
