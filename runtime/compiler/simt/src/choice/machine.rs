//! A rough model of a core with sixteen 256-bit registers. Times are in cycles.

use oxalis_ir::{BinaryOp, CastOp, Op, Scalar, Type, UnaryOp};

use crate::plan::Divisor;

/// The vector registers that values can have, leaving some for temporaries.
pub const REGISTERS: f32 = 14.0;

/// The work, in cycles, that the core can hold while it waits for a chain of dependent operations.
pub const WINDOW: f32 = 24.0;

/// What an operation costs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// The time that it takes from other work.
    pub busy: f32,
    /// The time until its result is ready.
    pub latency: f32,
}

impl Cost {
    /// A cost from its parts.
    pub const fn new(busy: f32, latency: f32) -> Self {
        Self { busy, latency }
    }
}

/// The registers that `count` elements fill.
pub fn registers(elem: Scalar, count: u32) -> f32 {
    let bytes = if elem == Scalar::Bool { 4 } else { elem.bytes() };
    (bytes * count).div_ceil(32) as f32
}

/// The cost of a pure operation on one register, where `wider` is the larger of its operand and result types.
pub fn arithmetic(op: &Op, wider: Type, divisor: Option<Divisor>) -> Cost {
    use BinaryOp::*;
    let (is_vector, is_long) = (wider.is_vector(), wider.elem.bytes() == 8);
    let lanes = f32::from(wider.lanes).min(32.0 / wider.elem.bytes().max(1) as f32);
    match *op {
        Op::Fma => Cost::new(0.5, 4.0),
        Op::Binary(FMul, _) => Cost::new(0.4, 3.0),
        Op::Binary(FAdd | FSub, _)
        | Op::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::FTrunc | UnaryOp::Rint) => Cost::new(0.3, 3.0),
        Op::Binary(FDiv, _) => Cost::new(3.5, 12.0),
        Op::Unary(UnaryOp::Sqrt) => Cost::new(5.0, 15.0),
        Op::Binary(SDiv | UDiv | SRem | URem, _) => match (is_vector, is_long, divisor) {
            (true, true, Some(Divisor::Steady)) => Cost::new(5.0, 16.0),
            (false, true, Some(Divisor::Steady)) => Cost::new(3.0, 9.0),
            (true, false, Some(Divisor::Steady)) => Cost::new(2.5, 12.0),
            (true, true, Some(Divisor::Uniform)) => Cost::new(7.0, 20.0),
            (true, false, Some(Divisor::Uniform)) => Cost::new(5.0, 16.0),
            (true, true, _) => Cost::new(5.0 * lanes, 40.0),
            (true, false, _) => Cost::new(12.0, 30.0),
            (false, true, _) => Cost::new(8.0, 22.0),
            (false, false, _) => Cost::new(6.0, 12.0),
        },
        Op::Binary(Mul, _) if is_vector && is_long => Cost::new(1.7, 7.0),
        Op::Binary(SMulHi | UMulHi, _) if is_vector => Cost::new(if is_long { 4.0 } else { 2.0 }, 8.0),
        Op::Binary(Mul | SMulHi | UMulHi, _) => Cost::new(if is_vector { 0.5 } else { 0.7 }, 3.0),
        Op::Binary(Rotl, _) if is_vector => Cost::new(0.9, 2.0),
        Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount) if is_vector => Cost::new(2.5, 10.0),
        Op::Cast(CastOp::FToS | CastOp::FToU | CastOp::SToF | CastOp::UToF | CastOp::FConvert) => {
            Cost::new(0.7, 4.0)
        }
        Op::Cast(_) if is_vector => Cost::new(0.6, 3.0),
        Op::Cast(_) | Op::Query(..) | Op::Param | Op::Bitcast => Cost::default(),
        Op::Select => Cost::new(0.5, 1.0),
        Op::Shuffle(_) | Op::Splat | Op::Extract(_) | Op::Insert(_) => Cost::new(0.7, 3.0),
        Op::Build => Cost::new(0.5 * lanes, 4.0),
        _ => Cost::new(if is_vector { 0.3 } else { 0.25 }, 1.0),
    }
}
