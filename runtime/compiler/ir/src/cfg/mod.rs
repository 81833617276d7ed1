//! Control-flow analyses. Each is a snapshot: compute it again after changing a terminator.

mod dominators;
mod loops;

pub use dominators::Dominators;
pub use loops::{Loop, LoopData, Loops};
use smallvec::SmallVec;

use crate::{Block, Function, IdVec};

const UNREACHABLE: u32 = u32::MAX;

/// The reachable blocks, their order and their predecessors.
pub struct Cfg {
    /// Reverse postorder. Of a branch's two sides, the first comes first where there is a choice.
    pub order: Vec<Block>,
    /// One entry per edge from a reachable block.
    pub predecessors: IdVec<Block, SmallVec<[Block; 2]>>,
    position: IdVec<Block, u32>,
}

impl Cfg {
    /// Walks a function from its entry.
    pub fn of(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut order = Vec::with_capacity(count);
        let mut seen = IdVec::filled(false, count);
        let mut stack = vec![(Function::ENTRY, function[Function::ENTRY].terminator.edges())];
        seen[Function::ENTRY] = true;
        while let Some((block, edges)) = stack.last_mut() {
            let Some(edge) = edges.split_off_last() else {
                order.push(*block);
                stack.pop();
                continue;
            };
            if !std::mem::replace(&mut seen[edge.to], true) {
                stack.push((edge.to, function[edge.to].terminator.edges()));
            }
        }
        order.reverse();

        let mut position = IdVec::filled(UNREACHABLE, count);
        let mut predecessors = IdVec::filled(SmallVec::new(), count);
        for (index, &block) in order.iter().enumerate() {
            position[block] = index as u32;
            for edge in function[block].terminator.edges() {
                predecessors[edge.to].push(block);
            }
        }
        Self { order, predecessors, position }
    }

    /// Whether a path from the entry leads to the block.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHABLE
    }

    /// A reachable block's index in [`Cfg::order`].
    pub fn position(&self, block: Block) -> usize {
        self.position[block] as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn analyse(body: &str) -> (Cfg, Dominators, Loops) {
        let module = crate::parse(&format!("fn f -> void {{\n{body}\n}}")).unwrap();
        let cfg = Cfg::of(&module.functions[crate::FuncId(0)]);
        let dominators = Dominators::of(&cfg);
        let loops = Loops::of(&cfg, &dominators);
        (cfg, dominators, loops)
    }

    #[test]
    fn nested_loops() {
        let (cfg, dominators, loops) = analyse(
            "b0(c: bool): jump b1
             b1: branch c, b2, b5
             b2: branch c, b3, b4
             b3: jump b2
             b4: jump b1
             b5: return
             b6: jump b1",
        );
        assert!(!cfg.is_reachable(Block(6)));
        assert_eq!(dominators.parent(Block(4)), Some(Block(2)));
        assert!(dominators.dominates(Block(1), Block(3)) && !dominators.dominates(Block(2), Block(5)));
        let (inner, outer) = (loops.innermost(Block(3)).unwrap(), loops.innermost(Block(4)).unwrap());
        assert_eq!(
            (loops[inner].header, loops[inner].parent, loops[inner].depth),
            (Block(2), Some(outer), 2)
        );
        assert_eq!(loops[outer].blocks, [Block(1), Block(2), Block(3), Block(4)]);
        assert!(loops.contains(outer, Block(3)) && !loops.contains(inner, Block(4)));
        assert!(!loops.irreducible);
    }

    #[test]
    fn a_cycle_with_two_entries_is_irreducible() {
        let (_, _, loops) =
            analyse("b0(c: bool): branch c, b1, b2\n b1: jump b2\n b2: branch c, b1, b3\n b3: return");
        assert!(loops.irreducible && loops.loops.is_empty());
    }
}
