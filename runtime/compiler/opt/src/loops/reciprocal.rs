//! Division by a value that does not change in a loop becomes multiplication by its reciprocal, found before the loop.
//! So does division of many lanes by one value.
//!
//! With `m = (2^w - 1) / n`, the high half of `x * m` is the quotient or one less, and the remainder tells which.

use oxalis_ir::BinaryOp::*;
use oxalis_ir::{Block, Builder, CastOp, CompareOp, Function, Op, Scalar, Type, UnaryOp, Value};
use rustc_hash::FxHashMap;

use super::form::Nest;
use crate::edit::{Replacements, homes};

/// Whether an instruction is a division that is slower than the multiplications. Scalars up to 32 bits are not.
fn is_slow_division(function: &Function, inst: Value) -> bool {
    let ty = function.ty(inst);
    matches!(function[inst].op, Op::Binary(SDiv | UDiv, _)) && (ty.is_vector() || ty == Type::I64)
}

/// Whether one scalar division would replace so many that it pays even if it is made each time.
fn serves_many_lanes(function: &Function, inst: Value) -> bool {
    let ty = function.ty(inst);
    function[function[inst].args[1]].op == Op::Splat && ty.elem.bytes() >= 4 && ty.bytes() >= 64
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
    let mut remainders = FxHashMap::default();
    for &block in &nest.cfg.order {
        let mut builder = Builder::new(function, block);
        for inst in std::mem::take(&mut builder[block].insts) {
            if let Some((dividend, remainder)) = as_multiple(&builder, inst, &remainders) {
                builder.loc = builder[inst].loc;
                replacements.set(inst, builder.binary(Sub, dividend, remainder));
                continue;
            }
            let is_outside =
                |id| homes[builder[inst].args[1]].is_none_or(|home| !nest.loops.contains(id, home));
            let worthwhile = is_slow_division(&builder, inst) && !builder[block].cold;
            let outermost = nest.loops.around(block).take_while(|&id| worthwhile && is_outside(id)).last();
            let here = (worthwhile && serves_many_lanes(&builder, inst)).then_some(block);
            match outermost.map(|id| nest.preheader(id)).or(here) {
                Some(place) => {
                    let [quotient, remainder] = divide(&mut builder, inst, place);
                    replacements.set(inst, quotient);
                    remainders.insert(inst, remainder);
                }
                None => builder[block].insts.push(inst),
            }
        }
    }
    replacements.apply(function)
}

/// If an instruction is `x / n * n` for a division that has been replaced, `x` and the remainder that it falls short by.
fn as_multiple(
    function: &Function,
    inst: Value,
    remainders: &FxHashMap<Value, Value>,
) -> Option<(Value, Value)> {
    let operands = |value: Value, op| match (&function[value].op, &function[value].args[..]) {
        (&Op::Binary(own, _), &[a, b]) if own == op => Some((a, b)),
        _ => None,
    };
    let unsplat =
        |value: Value| if function[value].op == Op::Splat { function[value].args[0] } else { value };
    let (a, b) = operands(inst, Mul)?;
    [(a, b), (b, a)].into_iter().find_map(|(quotient, factor)| {
        let remainder = *remainders.get(&quotient)?;
        let (divisor, least) = operands(unsplat(factor), UMax)?;
        let division = &function[quotient].args;
        let matches = unsplat(division[1]) == unsplat(divisor);
        (matches && function.as_constant(least) == Some(1)).then_some((division[0], remainder))
    })
}

/// The quotient and the remainder. The reciprocal is found at the end of `place`.
fn divide(builder: &mut Builder<'_>, inst: Value, place: Block) -> [Value; 2] {
    let (dividend, divisor, ty) = (builder[inst].args[0], builder[inst].args[1], builder.ty(inst));
    let signed = matches!(builder[inst].op, Op::Binary(SDiv, _));
    let magnitude =
        |builder: &mut Builder<'_>, value| if signed { builder.unary(UnaryOp::Abs, value) } else { value };
    builder.loc = builder[inst].loc;

    let block = std::mem::replace(&mut builder.block, place);
    let distinct = if builder[divisor].op == Op::Splat { builder[divisor].args[0] } else { divisor };
    let is_small = builder[distinct].op == Op::Cast(CastOp::ZExt);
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
    let reduced = builder.binary(Sub, remainder, n);
    // The remainder is below twice the divisor, so a small divisor leaves the answer in the sign.
    let zero = builder.constant(ty, 0);
    let is_right = match is_small {
        true => builder.compare(CompareOp::SLt, reduced, zero),
        false => builder.compare(CompareOp::ULt, remainder, n),
    };
    let too_low = builder.not(is_right);
    let correction = builder.cast(CastOp::SExt, ty.elem, too_low);
    let quotient = builder.binary(Sub, estimate, correction);
    let remainder = match ty.elem {
        Scalar::I64 => builder.select(is_right, remainder, reduced),
        _ => builder.binary(UMin, remainder, reduced),
    };
    if !signed {
        return [quotient, remainder];
    }
    [(quotient, builder.binary(Xor, dividend, divisor)), (remainder, dividend)].map(|(magnitude, signs)| {
        let negative = builder.binary_constant(AShr, signs, (ty.elem.bits() - 1).into());
        let flipped = builder.binary(Xor, magnitude, negative);
        builder.binary(Sub, flipped, negative)
    })
}
