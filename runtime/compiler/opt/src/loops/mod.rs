//! The passes that work on natural loops.

pub(crate) mod carry;
pub(crate) mod form;
pub(crate) mod hoist;
pub(crate) mod induction;
pub(crate) mod reciprocal;
pub(crate) mod rotate;
mod trips;
pub(crate) mod unroll;

use oxalis_ir::{Block, Function, Op};

fn has_barrier(function: &Function, blocks: &[Block]) -> bool {
    blocks.iter().flat_map(|&block| &function[block].insts).any(|&inst| function[inst].op == Op::Barrier)
}
