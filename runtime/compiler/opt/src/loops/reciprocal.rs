//! Division by a value that does not change in a loop becomes multiplication by its reciprocal, found before the loop.
//!
//! With `m = (2^w - 1) / n`, the high half of `x * m` is the quotient or one less, and the remainder tells which.

use oxalis_ir::BinaryOp::*;
use oxalis_ir::{Block, Builder, CastOp, CompareOp, Function, Op, Type, UnaryOp, Value};

use super::form::Nest;
use crate::edit::{Replacements, homes};

/// Whether an instruction is a division that is slower than the multiplications. Scalars up to 32 bits are not.
fn is_slow_division(function: &Function, inst: Value) -> bool {
    let ty = function.ty(inst);
    matches!(function[inst].op, Op::Binary(SDiv | UDiv, _)) && (ty.is_vector() || ty == Type::I64)
}

/// Expects invariants to have been hoisted. Tells whether any division went.
pub(crate) fn run(function: &mut Function) -> bool {
    if !function.blocks.values().flat_map(|block| &block.insts).any(|&inst| is_slow_division(function, inst))
    {
        return false;
    }
    let Some(nest) = Nest::of(function) else { return false };
    let homes = homes(function);
    let mut replacements = Replacements::default();
    for &block in &nest.cfg.order {
        let mut builder = Builder::new(function, block);
        for inst in std::mem::take(&mut builder[block].insts) {
            let is_outside =
                |id| homes[builder[inst].args[1]].is_none_or(|home| !nest.loops.contains(id, home));
            let worthwhile = is_slow_division(&builder, inst) && !builder[block].cold;
            match nest.loops.around(block).take_while(|&id| worthwhile && is_outside(id)).last() {
                Some(id) => replacements.set(inst, divide(&mut builder, inst, nest.preheader(id))),
                None => builder[block].insts.push(inst),
            }
        }
    }
    replacements.apply(function)
}

fn divide(builder: &mut Builder<'_>, inst: Value, preheader: Block) -> Value {
    let (dividend, divisor, ty) = (builder[inst].args[0], builder[inst].args[1], builder.ty(inst));
    let signed = matches!(builder[inst].op, Op::Binary(SDiv, _));
    let magnitude =
        |builder: &mut Builder<'_>, value| if signed { builder.unary(UnaryOp::Abs, value) } else { value };
    builder.loc = builder[inst].loc;

    let block = std::mem::replace(&mut builder.block, preheader);
    let distinct = if builder[divisor].op == Op::Splat { builder[divisor].args[0] } else { divisor };
    let distinct = magnitude(builder, distinct);
    let nonzero = builder.binary_constant(UMax, distinct, 1);
    let ones = builder.function.constant(builder.ty(nonzero), u64::MAX);
    let reciprocal = builder.binary(UDiv, ones, nonzero);
    let copies = ty.lanes / builder.ty(nonzero).lanes;
    let [n, reciprocal] = [nonzero, reciprocal].map(|value| builder.splat(copies, value));
    builder.block = block;

    let x = magnitude(builder, dividend);
    let estimate = builder.binary(UMulHi, x, reciprocal);
    let product = builder.binary(Mul, estimate, n);
    let remainder = builder.binary(Sub, x, product);
    let too_low = builder.compare(CompareOp::ULe, n, remainder);
    let correction = builder.cast(CastOp::SExt, ty.elem, too_low);
    let quotient = builder.binary(Sub, estimate, correction);
    if !signed {
        return quotient;
    }
    let signs = builder.binary(Xor, dividend, divisor);
    let negative = builder.binary_constant(AShr, signs, (ty.elem.bits() - 1).into());
    let flipped = builder.binary(Xor, quotient, negative);
    builder.binary(Sub, flipped, negative)
}
