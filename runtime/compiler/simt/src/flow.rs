//! The order in which lanes that have parted visit the blocks.
//!
//! It is the preorder of a tree like the dominator tree, in which the blocks after a loop hang from the loop's
//! preheader. So every edge but a back edge goes forwards, and each loop and each subtree is one run of blocks.

use oxalis_ir::cfg::{Cfg, Dominators, Loop, Loops};
use oxalis_ir::{Args, Block, Edge, Function, IdVec, Terminator, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The structure of a reducible function.
pub struct Flow {
    /// The reachable blocks.
    pub order: Vec<Block>,
    /// Each block's index in `order`.
    pub position: IdVec<Block, usize>,
    /// Where each block's subtree ends in `order`.
    pub end: IdVec<Block, usize>,
    /// The tree. The entry is its own parent.
    pub parent: IdVec<Block, Block>,
    /// The loops.
    pub loops: Loops,
    /// The blocks outside each loop that its edges lead to.
    pub exits: IdVec<Loop, Vec<Block>>,
    /// The block that defines each value; the entry for floating ones.
    pub home: IdVec<Value, Block>,
    /// The arguments that each block parameter receives, with the blocks that pass them.
    pub incoming: Incoming,
    ways_in: IdVec<Block, usize>,
}

/// Gives the function one return, and each loop a preheader and a latch that only jump to its header.
/// Returns false if the control flow is irreducible.
pub fn canonicalise(function: &mut Function) -> bool {
    let cfg = Cfg::of(function);
    let loops = Loops::of(&cfg, &Dominators::of(&cfg));
    let exit = function.add_block();
    for &block in &cfg.order {
        if function[block].terminator == Terminator::Return(None) {
            function[block].terminator = Terminator::Jump(Edge::new(exit, &[]));
        }
    }
    for (id, data) in loops.loops.iter() {
        let (latches, entries): (Vec<_>, Vec<_>) =
            cfg.predecessors[data.header].iter().partition(|&&from| loops.contains(id, from));
        funnel(function, &entries, data.header);
        funnel(function, &latches, data.header);
    }
    !loops.irreducible
}

/// Leads the edges from `sources` to `header` through one new block.
fn funnel(function: &mut Function, sources: &[Block], header: Block) {
    let block = function.add_block();
    let mut args = Args::new();
    if sources.len() > 1 {
        let types: Vec<Type> = function[header].params.iter().map(|&param| function.ty(param)).collect();
        args = types.into_iter().map(|ty| function.add_param(block, ty)).collect();
    }
    for &source in sources {
        for edge in function[source].terminator.edges_mut().iter_mut().filter(|edge| edge.to == header) {
            edge.to = block;
            if sources.len() == 1 {
                args = std::mem::take(&mut edge.args);
            }
        }
    }
    function[block].terminator = Terminator::Jump(Edge { to: header, args });
}

/// The block that defines each value; the entry for floating ones.
pub fn homes(function: &Function, blocks: &[Block]) -> IdVec<Value, Block> {
    let mut home = IdVec::filled(Function::ENTRY, function.values.len());
    for &block in blocks {
        for &value in function[block].params.iter().chain(&function[block].insts) {
            home[value] = block;
        }
    }
    home
}

/// For each block parameter, the arguments that it receives and the blocks that pass them.
pub type Incoming = FxHashMap<Value, SmallVec<[(Value, Block); 2]>>;

/// Collects the arguments on the edges from some blocks, in the blocks' order.
pub fn incoming(function: &Function, blocks: &[Block]) -> Incoming {
    let mut incoming = Incoming::default();
    for &block in blocks {
        for edge in function[block].terminator.edges() {
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                incoming.entry(param).or_default().push((arg, block));
            }
        }
    }
    incoming
}

impl Flow {
    /// Orders the blocks of a function that [`canonicalise`] has accepted.
    pub fn of(function: &Function) -> Self {
        let cfg = Cfg::of(function);
        let dominators = Dominators::of(&cfg);
        let loops = Loops::of(&cfg, &dominators);
        let count = function.blocks.len();

        let mut parent = IdVec::filled(Function::ENTRY, count);
        let mut exits = IdVec::filled(Vec::new(), loops.loops.len());
        for &block in &cfg.order {
            let left_from = |from: Block| loops.around(from).take_while(|&id| !loops.contains(id, block));
            let above = dominators.parent(block).unwrap_or(block);
            let preheader = left_from(above).last().and_then(|id| dominators.parent(loops[id].header));
            parent[block] = preheader.unwrap_or(above);
            for id in cfg.predecessors[block].iter().flat_map(|&from| left_from(from)) {
                if exits[id].last() != Some(&block) {
                    exits[id].push(block);
                }
            }
        }

        let mut size = IdVec::filled(1, count);
        for &block in cfg.order[1..].iter().rev() {
            size[parent[block]] += size[block];
        }
        let (mut position, mut end) = (IdVec::filled(0, count), IdVec::filled(1, count));
        let mut order = cfg.order.clone();
        for &block in &cfg.order[1..] {
            // Until the loop is done, `end` is where a block's next child goes.
            position[block] = end[parent[block]];
            end[parent[block]] += size[block];
            end[block] = position[block] + 1;
            order[position[block]] = block;
        }
        let (home, incoming) = Default::default();
        let ways_in = cfg.predecessors.values().map(|edges| edges.len()).collect();
        let mut flow = Self { order, position, end, parent, loops, exits, home, incoming, ways_in };
        flow.find_values(function);
        flow
    }

    /// Takes note of values added since, as long as the edges are the same.
    pub fn find_values(&mut self, function: &Function) {
        (self.home, self.incoming) = (homes(function, &self.order), incoming(function, &self.order));
    }

    /// The loop that a block is the header of.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.loops.innermost(block).filter(|&id| self.loops[id].header == block)
    }

    /// The loop that a block is the latch of.
    pub fn closed_by(&self, block: Block) -> Option<Loop> {
        self.loops.innermost(block).filter(|&id| self.loops[id].latches[0] == block)
    }

    /// Whether one edge from `from` is all that leads to `to`, and it leaves no loop.
    pub fn is_only_way(&self, from: Block, to: Block) -> bool {
        self.parent[to] == from && self.ways_in[to] == 1
    }

    /// The blocks of a subtree, in order.
    pub fn subtree(&self, block: Block) -> &[Block] {
        &self.order[self.position[block]..self.end[block]]
    }

    /// The loops, from the inside out, that define `value` but do not hold `block`.
    pub fn loops_left(&self, value: Value, block: Block) -> impl Iterator<Item = Loop> + '_ {
        self.loops.around(self.home[value]).take_while(move |&id| {
            let header = self.loops[id].header;
            !(self.position[header]..self.end[header]).contains(&self.position[block])
        })
    }
}
