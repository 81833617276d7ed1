//! Guesses the stride that a varying value has in most chunks: a clamped coordinate is usually consecutive, and
//! a quotient is usually uniform. Code checks a guess before it relies on it.

use oxalis_ir::{BinaryOp, Block, Function, IdVec, Op, UnaryOp, Value};
use smallvec::SmallVec;

use crate::divergence::Divergence;
use crate::flow::Flow;
use crate::shape::Shape;

/// Smaller divisors change the quotient within most chunks.
const MIN_PERIOD: u64 = 16;

/// The likely stride of each value along dimension 0.
pub type Guesses = IdVec<Value, Option<i64>>;

/// Guesses in one pass. A loop is taken to keep the strides with which it starts.
pub fn guess(function: &Function, flow: &Flow, divergence: &Divergence) -> Guesses {
    let known = |value| match divergence.shape(value) {
        Shape::Affine { strides, .. } => strides[0],
        Shape::Varying => None,
    };
    let mut guesses: Guesses = function.values.ids().map(known).collect();
    let seen_from = |guesses: &Guesses, value: Value, block: Block| {
        guesses[value].filter(|_| divergence.loop_left(flow, value, block).is_none())
    };
    for &block in &flow.order {
        for &value in function[block].params.iter().chain(&function[block].insts) {
            if divergence.shape(value) != Shape::Varying {
                continue;
            }
            guesses[value] = if let Some(arguments) = flow.incoming.get(&value) {
                let mut strides =
                    arguments.iter().map(|&(argument, from)| seen_from(&guesses, argument, from));
                let stride = match flow.headed_by(block) {
                    Some(_) => strides.next().flatten(),
                    None => strides.try_fold(0, |a, b| either(a, b?)),
                };
                stride.filter(|&stride| stride != 0)
            } else if matches!(function[value].op, Op::Compare(_))
                && function[value]
                    .args
                    .iter()
                    .all(|&arg| divergence.shape_at(flow, arg, block) != Shape::Varying)
            {
                Some(0)
            } else {
                let operands: Option<SmallVec<[i64; 4]>> =
                    function[value].args.iter().map(|&arg| seen_from(&guesses, arg, block)).collect();
                operands.and_then(|operands| of_result(function, value, &operands))
            };
        }
    }
    guesses
}

/// The stride of a choice between two values: a uniform one is taken to be the exception.
fn either(a: i64, b: i64) -> Option<i64> {
    (a == b || a == 0 || b == 0).then_some(a | b)
}

fn of_result(function: &Function, value: Value, operands: &[i64]) -> Option<i64> {
    use BinaryOp::*;
    let inst = &function[value];
    if inst.op.has_effects() || operands.is_empty() {
        return None;
    }
    let constant = inst.args.get(1).and_then(|&arg| function.as_constant(arg));
    let is_long = |period: Option<u64>| period.is_none_or(|period| period >= MIN_PERIOD);
    let power = constant.map(|count| 1u64.wrapping_shl(count as u32));
    match (&inst.op, operands) {
        _ if operands.iter().all(|&stride| stride == 0) => Some(0),
        (Op::PtrAdd | Op::Binary(Add | FAdd | Or | Xor, _), &[a, b]) => Some(a.wrapping_add(b)),
        (Op::Binary(Sub | FSub, _), &[a, b]) => Some(a.wrapping_sub(b)),
        (Op::Binary(Mul, _), &[a, 0]) => Some(a.wrapping_mul(inst.ty.elem.signed(constant?))),
        (Op::Binary(Shl, _), &[a, 0]) => Some(a.wrapping_mul(power? as i64)),
        (Op::Binary(SMin | SMax | UMin | UMax | FLesser | FGreater, _), &[a, b])
        | (Op::Select, &[_, a, b]) => either(a, b),
        (Op::Binary(SDiv | UDiv, _), &[1, 0]) => is_long(constant).then_some(0),
        (Op::Binary(SMulHi | UMulHi, _), &[1, 0]) | (Op::Compare(_), _) => Some(0),
        (Op::Binary(LShr | AShr, _), &[1, 0]) => is_long(power).then_some(0),
        (Op::Binary(SRem | URem, _), &[a, 0]) => is_long(constant).then_some(a),
        (Op::Binary(And, _), &[a, 0]) => {
            keeps_low_bits(function, inst.args[1]).map(|keeps| a * i64::from(keeps))
        }
        (Op::Binary(And, _), &[0, b]) => {
            keeps_low_bits(function, inst.args[0]).map(|keeps| b * i64::from(keeps))
        }
        (Op::Cast(_) | Op::Unary(UnaryOp::Abs | UnaryOp::Floor | UnaryOp::Rint | UnaryOp::FTrunc), &[a]) => {
            Some(a)
        }
        _ => None,
    }
}

/// Whether a mask looks like `size - 1`, or like its complement.
fn keeps_low_bits(function: &Function, mask: Value) -> Option<bool> {
    let inst = &function[mask];
    match inst.op {
        Op::Const(bits) => [0, MIN_PERIOD - 1].contains(&(bits % MIN_PERIOD)).then_some(bits & 1 == 1),
        Op::Binary(BinaryOp::Xor, _) => Some(false),
        Op::Binary(BinaryOp::Sub, _) => Some(function.as_constant(inst.args[0]) != Some(0)),
        _ => Some(true),
    }
}
