//! The dominator tree, by the iterative algorithm of Cooper, Harvey and Kennedy.

use smallvec::SmallVec;

use super::Cfg;
use crate::{Block, Function, IdVec};

/// The dominator tree of the reachable blocks.
pub struct Dominators {
    parent: IdVec<Block, Option<Block>>,
    children: IdVec<Block, SmallVec<[Block; 2]>>,
    /// The range of preorder numbers in each block's subtree.
    span: IdVec<Block, (u32, u32)>,
}

impl Dominators {
    /// Builds the tree.
    pub fn of(cfg: &Cfg) -> Self {
        let parent = immediate_dominators(cfg);
        let mut children = IdVec::filled(SmallVec::new(), parent.len());
        let mut size = IdVec::filled(1, parent.len());
        for &block in cfg.order.iter().rev() {
            if let Some(above) = parent[block] {
                size[above] += size[block];
            }
        }
        let mut span = IdVec::filled((0, 0), parent.len());
        let mut next = IdVec::filled(0, parent.len());
        for &block in &cfg.order {
            let mut start = 0;
            if let Some(above) = parent[block] {
                children[above].push(block);
                start = next[above];
                next[above] += size[block];
            }
            span[block] = (start, start + size[block]);
            next[block] = start + 1;
        }
        Self { parent, children, span }
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// The blocks that this one immediately dominates, in reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block]
    }

    /// Whether every path to `block`, which is reachable, passes through `above`. A block dominates itself.
    pub fn dominates(&self, above: Block, block: Block) -> bool {
        let (start, end) = self.span[above];
        (start..end).contains(&self.span[block].0)
    }
}

fn immediate_dominators(cfg: &Cfg) -> IdVec<Block, Option<Block>> {
    let mut parent = IdVec::filled(None, cfg.predecessors.len());
    // The search that last climbed past each block. Each passes a block once, however many edges meet at its join.
    let (mut passed, mut search) = (IdVec::filled(0_u32, parent.len()), 0);
    let mut changed = true;
    while changed {
        changed = false;
        for &block in &cfg.order[1..] {
            search += 1;
            let common = (cfg.predecessors[block].iter().rev().copied())
                .filter(|&from| from == Function::ENTRY || parent[from].is_some())
                .reduce(|mut a, mut b| {
                    while a != b && passed[b] != search {
                        let later = if cfg.position(a) > cfg.position(b) { &mut a } else { &mut b };
                        passed[*later] = search;
                        *later = parent[*later].unwrap_or(Function::ENTRY);
                    }
                    a
                });
            changed |= std::mem::replace(&mut parent[block], common) != common;
        }
    }
    parent
}
