//! `OpSpecConstantOp`. The operation is translated like any other, into a scratch function, which is then evaluated.
//! So it means the same in a constant as in a kernel.

use oxalis_ir::{self as ir, BinaryOp, CastOp, Function, GlobalId, IdVec, Scalar, Value, eval};
use smallvec::smallvec;
use spirv::Op;

use crate::binary::{Id, Instruction};
use crate::body;
use crate::constants::{Constant, Data, Lanes};
use crate::error::{Result, fail, require};
use crate::types::Type;
use crate::unit::Unit;

/// Numbers, or an offset into a variable.
#[derive(Clone, Default)]
struct Known {
    base: Option<GlobalId>,
    lanes: Lanes,
}

impl<'m> Unit<'m> {
    pub fn fold(&mut self, ty: Type, id: Id, mut inst: Instruction<'m>) -> Result<Data> {
        let constant = match inst.op {
            Op::CompositeExtract => {
                let whole = self.constant(inst.word()?)?.clone();
                inst.rest.iter().try_fold(whole, |whole, &index| self.constant_part(&whole, index.into()))?
            }
            Op::CompositeInsert => {
                let (part, whole) =
                    (self.constant(inst.word()?)?.clone(), self.constant(inst.word()?)?.clone());
                self.replace(&whole, inst.rest, part)?
            }
            Op::Select if ty.is_aggregate() => {
                let [condition, a, b] = inst.words()?;
                self.constant(if self.constant(condition)?.bits() == Some(0) { b } else { a })?.clone()
            }
            _ => {
                require!(!ty.is_aggregate(), "this operation cannot give a constant aggregate");
                let function = body::translate_alone(self, ty, id, inst)?;
                let Some(known) = self.evaluate(&function) else { fail!("the result is not a constant") };
                let address = known.base.map(|base| Data::Address(base, known.lanes[0] as i64));
                return Ok(address.unwrap_or(Data::Lanes(known.lanes)));
            }
        };
        require!(constant.ty == ty, "the result has the wrong type");
        Ok(constant.data)
    }

    fn replace(&mut self, whole: &Constant, path: &[u32], part: Constant) -> Result<Constant> {
        let Some((&index, deeper)) = path.split_first() else { return Ok(part) };
        let replaced = self.replace(&self.constant_part(whole, index.into())?, deeper, part)?;
        let count = self.part_count(whole.ty);
        self.charge(count.min(u32::MAX.into()) as usize)?;
        let mut parts =
            (0..count).map(|index| self.constant_part(whole, index)).collect::<Result<Vec<_>>>()?;
        parts[index as usize] = replaced;
        Ok(Constant { ty: whole.ty, data: self.compose(whole.ty, parts)? })
    }

    /// The result of a function of one block, unless it is ill-typed or needs more than arithmetic.
    fn evaluate(&self, function: &Function) -> Option<Known> {
        ir::verify_function(function).ok()?;
        let mut values = IdVec::<Value, Known>::new();
        for inst in function.values.values() {
            let operand = |n: usize| (function.ty(inst.args[n]), &values[inst.args[n]].lanes[..]);
            let mut known = Known { base: None, lanes: smallvec![0; inst.ty.lanes.into()] };
            match inst.op {
                ir::Op::Global(id) => known.base = Some(id),
                ir::Op::Call(callee) => {
                    let apply = library_function(&self.module.functions[callee].name)?;
                    for (lane, result) in known.lanes.iter_mut().enumerate() {
                        *result =
                            apply(inst.ty.elem, operand(0).1[lane], operand(inst.args.len() - 1).1[lane]);
                    }
                }
                ref op => {
                    eval::apply(op, inst.ty, operand, &mut known.lanes).then_some(())?;
                    let bases = inst.args.iter().map(|&arg| values[arg].base).collect::<Vec<_>>();
                    known.base = match (op, &bases[..]) {
                        (ir::Op::Select, &[None, a, b]) => [b, a][operand(0).1[0] as usize],
                        _ => base_of(op, inst.ty, &bases)?,
                    };
                }
            }
            values.push(known);
        }
        function[Function::ENTRY].terminator.uses().next().map(|result| values[result].clone())
    }
}

/// The variable that a result points into, given those of the operands, if the operation keeps that known.
fn base_of(op: &ir::Op, ty: ir::Type, bases: &[Option<GlobalId>]) -> Option<Option<GlobalId>> {
    use ir::Op::{Binary, Bitcast, PtrAdd};
    match (op, bases) {
        _ if bases.iter().all(Option::is_none) => Some(None),
        (Bitcast, &[base]) if ty == ir::Type::PTR || ty == ir::Type::I64 => Some(base),
        (PtrAdd | Binary(BinaryOp::Add | BinaryOp::Sub, _), &[base, None]) => Some(base),
        (Binary(BinaryOp::Add, _), &[None, base]) => Some(base),
        (Binary(BinaryOp::Sub, _) | ir::Op::Compare(_), &[a, b]) if a == b => Some(None),
        _ => None,
    }
}

/// One lane of a built-in that an operation on constants may call.
fn library_function(name: &str) -> Option<fn(Scalar, u64, u64) -> u64> {
    fn remainder(element: Scalar, a: u64, b: u64) -> u64 {
        match element {
            Scalar::F64 => (f64::from_bits(a) % f64::from_bits(b)).to_bits(),
            _ => (f32::from_bits(a as u32) % f32::from_bits(b as u32)).to_bits().into(),
        }
    }
    /// Rounding to an odd `float` first keeps the second rounding correct.
    fn double_to_half(_: Scalar, bits: u64, _: u64) -> u64 {
        const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
        let odd = bits & !DROPPED | if bits & DROPPED == 0 { 0 } else { DROPPED + 1 };
        let single = eval::cast(CastOp::FConvert, Scalar::F64, Scalar::F32, odd);
        eval::cast(CastOp::FloatToHalf, Scalar::F32, Scalar::I16, single)
    }
    match name {
        "fmod" => Some(remainder),
        "__to_half" => Some(double_to_half),
        _ => None,
    }
}
