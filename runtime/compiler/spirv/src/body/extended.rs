//! The instruction set `OpenCL.std`. Nearly every instruction is the built-in of the same name.

use oxalis_host::printf;
use oxalis_ir::{self as ir, CastOp, Scalar, Value};
use spirv::{FPRoundingMode, OpenclStd100Op as Standard};

use super::convert::rounding_suffix;
use super::{Emitter, Operand};
use crate::error::{Result, fail, require};
use crate::library::lane_suffix;
use crate::types::{Element, Kind, Type};
use crate::unit::Definition;

impl Emitter<'_, '_> {
    pub(super) fn extended(&mut self, ty: Type) -> Result<Value> {
        use Standard::*;
        let set = self.inst.word()?;
        if self.unit.is_debug_info(set) {
            return self.nothing(ty);
        }
        require!(
            matches!(self.unit.definitions.get(&set), Some(Definition::Standard)),
            "%{set} is no instruction set"
        );
        let op = self.inst.named(Standard::from_u32)?;
        let spelled = format!("{op:?}");
        let name = match op {
            printf => return self.printf(),
            prefetch => return self.nothing(ty),
            vloadn | vload_half | vload_halfn | vloada_halfn => return self.vector_load(&spelled, ty),
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn
            | vstorea_halfn_r => {
                return self.vector_store(&spelled);
            }
            // Producers spell every contraction so, and a call for each would slow the build.
            mad | fma if matches!(ty.element(), Some(Element::Float(_))) => {
                let operands = [self.operand_of(ty)?, self.operand_of(ty)?, self.operand_of(ty)?];
                return Ok(self.code.push(ir::Op::Fma, ty.ir(), &operands));
            }
            fclamp => "clamp",
            fmax_common => "max",
            fmin_common => "min",
            _ => spelled.strip_prefix("s_").or(spelled.strip_prefix("u_")).unwrap_or(&spelled),
        };
        let operands = self.remaining()?;
        self.call(name, &operands, !spelled.starts_with("u_"))
    }

    /// The result of an instruction that does nothing.
    fn nothing(&mut self, ty: Type) -> Result<Value> {
        self.undefined(if ty.ir() == ir::Type::VOID { Type::INT } else { ty })
    }

    fn vector_load(&mut self, spelled: &str, ty: Type) -> Result<Value> {
        let operands = [self.integer(Type::LONG, false)?, self.operand()?];
        self.call(&format!("{}{}", spelled.trim_end_matches('n'), lane_suffix(ty)), &operands, false)
    }

    fn vector_store(&mut self, spelled: &str) -> Result<Value> {
        let operands = [self.operand()?, self.integer(Type::LONG, false)?, self.operand()?];
        let (stem, rounding) = match spelled.strip_suffix("_r") {
            Some(stem) => (stem, rounding_suffix(self.inst.named(FPRoundingMode::from_u32)?)),
            None => (spelled, ""),
        };
        self.call(
            &format!("{}{}{rounding}", stem.trim_end_matches('n'), lane_suffix(operands[0].ty)),
            &operands,
            false,
        )
    }

    /// Packs the arguments into private memory, as [`oxalis_host::printf`] describes.
    fn printf(&mut self) -> Result<Value> {
        let (format, operands) = (self.next_word()?, self.remaining()?);
        let count: u32 = operands.iter().map(|operand| 1 + u32::from(operand.ty.lanes())).sum();
        let (words, mut offset) = (self.code.add_slot(8 * count.max(1), 8), 0);
        for operand in operands {
            let (kind, lanes) = self.printed(operand)?;
            let header = self.code.constant(ir::Type::I64, printf::header(kind, operand.ty.lanes()));
            for value in [header, lanes] {
                let place = self.within(words, offset);
                self.code.store(place.mem, place.address, value);
                offset += u64::from(self.code.ty(value).bytes());
            }
        }
        let arguments = [
            format.value,
            self.code.bitcast(ir::Type::I64, words),
            self.number(Type::LONG, count.into()).value,
        ];
        let status = self.call_host("printf", &arguments)?;
        Ok(self.resize(status, Scalar::I32, true))
    }

    /// An argument of `printf` with 64 bits in each lane.
    fn printed(&mut self, operand: Operand) -> Result<(printf::Kind, Value)> {
        let Operand { ty, value } = self.widen(operand);
        Ok(match ty.kind {
            Kind::Number(Element::Float(Scalar::F64), _) => (printf::Kind::Real, value),
            Kind::Number(Element::Float(_), _) => {
                (printf::Kind::Real, self.code.cast(CastOp::FConvert, Scalar::F64, value))
            }
            Kind::Number(..) => (printf::Kind::Integer, self.resize(value, Scalar::I64, ty.is_int())),
            Kind::Pointer(..) => (printf::Kind::Pointer, self.code.bitcast(ir::Type::I64, value)),
            _ => fail!("'printf' cannot print a value of this type"),
        })
    }
}
