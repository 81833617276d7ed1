//! The forest of natural loops.

use std::ops::Index;

use super::{Cfg, Dominators};
use crate::{Block, IdVec, define_id};

define_id!(
    /// A natural loop. Inner loops have lower ids than the loops around them.
    pub Loop, "loop"
);

/// The blocks on the cycles through one header.
pub struct LoopData {
    /// Dominates the whole loop.
    pub header: Block,
    /// The sources of the back edges.
    pub latches: Vec<Block>,
    /// All blocks, those of inner loops too, in reverse postorder.
    pub blocks: Vec<Block>,
    /// The loop around this one.
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
}

/// All natural loops of a function.
pub struct Loops {
    /// Inner loops first.
    pub loops: IdVec<Loop, LoopData>,
    /// Some cycle has several entries, and is in no loop of its own.
    pub irreducible: bool,
    innermost: IdVec<Block, Option<Loop>>,
}

impl Loops {
    /// Finds the loops.
    pub fn of(cfg: &Cfg, dominators: &Dominators) -> Self {
        let innermost = IdVec::filled(None, cfg.predecessors.len());
        let mut forest = Self { loops: IdVec::new(), irreducible: false, innermost };
        for &header in cfg.order.iter().rev() {
            let mut latches = Vec::new();
            for &from in &cfg.predecessors[header] {
                if dominators.dominates(header, from) {
                    latches.push(from);
                } else {
                    forest.irreducible |= cfg.position(from) > cfg.position(header);
                }
            }
            if !latches.is_empty() {
                latches.dedup();
                forest.add(cfg, header, latches);
            }
        }
        for id in forest.loops.ids().rev() {
            forest.loops[id].depth = forest[id].parent.map_or(1, |parent| forest[parent].depth + 1);
        }
        for &block in &cfg.order {
            let mut around = forest.innermost[block];
            while let Some(id) = around {
                forest.loops[id].blocks.push(block);
                around = forest[id].parent;
            }
        }
        forest
    }

    /// Walks back from the latches, claiming free blocks and adopting the loops found earlier.
    fn add(&mut self, cfg: &Cfg, header: Block, latches: Vec<Block>) {
        let mut work = latches.clone();
        let id = self.loops.push(LoopData { header, latches, blocks: Vec::new(), parent: None, depth: 0 });
        self.innermost[header] = Some(id);
        while let Some(block) = work.pop() {
            match self.around(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    work.extend(&cfg.predecessors[block]);
                }
                Some(inner) if inner != id => {
                    self.loops[inner].parent = Some(id);
                    work.extend(&cfg.predecessors[self[inner].header]);
                }
                Some(_) => {}
            }
        }
    }

    /// The smallest loop that holds the block.
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// The loops that hold the block, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.innermost[block], |&id| self[id].parent)
    }

    /// Whether the block is in the loop or one inside it.
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.around(block).any(|around| around == id)
    }

    /// How many loops hold the block.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |id| self[id].depth)
    }
}

impl Index<Loop> for Loops {
    type Output = LoopData;
    fn index(&self, id: Loop) -> &LoopData {
        &self.loops[id]
    }
}
