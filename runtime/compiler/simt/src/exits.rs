//! Splits loop tests such as `i < n && x < limit`, so that the uniform half is a branch and not a mask.

use oxalis_ir::{BinaryOp, Block, Edge, Function, Op, Terminator, Value};

use crate::divergence::{Divergence, Sources};
use crate::flow::Flow;

/// The halves of the test that ends a block, if it can leave a loop, and the edge that either half decides.
fn compound_exit(function: &Function, flow: &Flow, block: Block) -> Option<([Value; 2], usize)> {
    let Terminator::Branch(condition, edges) = &function[block].terminator else { return None };
    let decided = match function[*condition].op {
        Op::Binary(BinaryOp::And, _) => 1,
        Op::Binary(BinaryOp::Or, _) => 0,
        _ => return None,
    };
    let leaves = flow.exits[flow.loops.innermost(block)?].contains(&edges[decided].to);
    leaves.then(|| ([0, 1].map(|index| function[*condition].args[index]), decided))
}

/// Returns whether anything changed. The function stays in canonical form.
pub fn split_tests(function: &mut Function, flow: &Flow, sources: &Sources) -> bool {
    let tests: Vec<_> =
        flow.order.iter().filter_map(|&block| Some((block, compound_exit(function, flow, block)?))).collect();
    if tests.is_empty() {
        return false;
    }
    let divergence = Divergence::of(function, flow, sources);
    let mut changed = false;
    for (block, (halves, decided)) in tests {
        let is_uniform = halves.map(|half| divergence.shape_at(flow, half, block).is_uniform());
        let Terminator::Branch(_, mut edges) = function[block].terminator.clone() else { continue };
        if is_uniform[0] != is_uniform[1] {
            let rest = function.add_block();
            function[rest].terminator = Terminator::Branch(halves[usize::from(is_uniform[0])], edges.clone());
            edges[1 - decided] = Edge::new(rest, &[]);
            function[block].terminator = Terminator::Branch(halves[usize::from(is_uniform[1])], edges);
            changed = true;
        }
    }
    changed
}
