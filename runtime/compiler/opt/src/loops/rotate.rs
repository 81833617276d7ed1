//! Moves a loop's test from its top to its bottom, with a copy as a guard before the loop.
//!
//! This saves a jump per trip, and makes the body run whenever the loop is entered, so that loads can be hoisted.

use oxalis_ir::Function;

use super::form::Nest;
use crate::edit::{clone_blocks, redirect, split_edge};
use crate::ssa::repair_ssa;

/// The most instructions that are copied for one loop.
const MAX_HEADER: usize = 32;

/// Tells whether any loop was rotated.
pub(crate) fn run(function: &mut Function) -> bool {
    let Some(nest) = Nest::of(function) else { return false };
    let mut versions = Vec::new();
    let mut changed = false;
    for (id, data) in nest.loops.loops.iter() {
        let (header, latch) = (data.header, nest.latch(id));
        let Some(exit) = nest.exit_edge(function, id, header) else { continue };
        let tests_last = function[latch].terminator.edges().len() == 2;
        let converges = function[header].insts.iter().any(|&inst| function[inst].op.is_convergent());
        // A loop that waits lets others run at its back edge, by when the body must have undone a failed attempt.
        let polls = function[header].insts.iter().any(|&inst| function[inst].op.polls());
        if tests_last || function[header].insts.len() > MAX_HEADER || converges || polls {
            continue;
        }
        // A block of its own keeps the new header apart from that of an inner loop.
        let body = split_edge(function, header, 1 - exit);
        function[body].unroll = std::mem::take(&mut function[header].unroll);
        let copies = clone_blocks(function, &[header]);
        let guard = copies.block(header);
        redirect(function, nest.preheader(id), header, guard);
        let defined = function[header].params.iter().chain(&function[header].insts);
        versions.extend(defined.map(|&value| (guard, value, copies.value(value))));
        changed = true;
    }
    repair_ssa(function, &versions);
    changed
}
