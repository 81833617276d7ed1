//! Small edits and queries that several passes share.

use oxalis_ir::cfg::{Cfg, Dominators};
use oxalis_ir::{Args, Block, Edge, Function, Id, IdVec, Terminator, Value};
use rustc_hash::FxHashMap;

/// Values that stand for others, collected during a pass so that uses are rewritten in one sweep.
#[derive(Default)]
pub(crate) struct Replacements(Vec<Option<Value>>);

impl Replacements {
    pub fn get(&self, mut value: Value) -> Value {
        while let Some(&Some(next)) = self.0.get(value.index()) {
            value = next;
        }
        value
    }

    pub fn set(&mut self, old: Value, new: Value) {
        if self.0.len() <= old.index() {
            self.0.resize((old.index() + 1).next_power_of_two(), None);
        }
        self.0[old.index()] = Some(self.get(new)).filter(|&new| new != old);
    }

    pub fn apply_to(&self, function: &mut Function, inst: Value) {
        for arg in &mut function[inst].args {
            *arg = self.get(*arg);
        }
    }

    /// Rewrites every use, and tells whether anything was to be replaced.
    pub fn apply(&self, function: &mut Function) -> bool {
        if !self.0.is_empty() {
            function.map_uses(|value| self.get(value));
        }
        !self.0.is_empty()
    }
}

/// The block that defines each value; none for floating and removed ones.
pub fn homes(function: &Function) -> IdVec<Value, Option<Block>> {
    let mut homes = IdVec::filled(None, function.values.len());
    for (block, data) in function.blocks.iter() {
        for &value in data.params.iter().chain(&data.insts) {
            homes[value] = Some(block);
        }
    }
    homes
}

/// Every value that a block's instructions and terminator use.
pub(crate) fn uses_in(function: &Function, block: Block) -> impl Iterator<Item = Value> + '_ {
    let operands = function[block].insts.iter().flat_map(|&inst| function[inst].args.iter().copied());
    operands.chain(function[block].terminator.uses())
}

/// Replaces every value that a block's instructions and terminator use.
pub(crate) fn map_uses_in(function: &mut Function, block: Block, mut map: impl FnMut(Value) -> Value) {
    for &inst in &function.blocks[block].insts {
        for arg in &mut function.values[inst].args {
            *arg = map(*arg);
        }
    }
    function[block].terminator.map_uses(map);
}

/// The number of instructions and blocks.
pub(crate) fn size(function: &Function) -> usize {
    function.blocks.values().map(|block| block.insts.len() + block.terminator.edges().len()).sum()
}

/// The dominator tree in preorder. A block comes after the sources of all its forward edges.
pub(crate) fn preorder(dominators: &Dominators) -> Vec<Block> {
    let (mut order, mut stack) = (Vec::new(), vec![Function::ENTRY]);
    while let Some(block) = stack.pop() {
        order.push(block);
        stack.extend(dominators.children(block).iter().rev());
    }
    order
}

/// Whether a cycle, reducible or not, is entered again at this block.
pub(crate) fn is_header(cfg: &Cfg, block: Block) -> bool {
    cfg.predecessors[block].last().is_some_and(|&from| cfg.position(from) >= cfg.position(block))
}

/// Empties a block that nothing reaches any more.
pub(crate) fn clear_block(function: &mut Function, block: Block) {
    let data = &mut function[block];
    (data.params, data.insts, data.terminator) = (Vec::new(), Vec::new(), Terminator::Return(None));
}

/// Puts a new empty block on one of a block's outgoing edges.
pub fn split_edge(function: &mut Function, from: Block, edge: usize) -> Block {
    let between = function.add_block();
    let old = std::mem::replace(&mut function[from].terminator.edges_mut()[edge], Edge::new(between, &[]));
    function[between].cold = function[from].cold || function[old.to].cold;
    function[between].terminator = Terminator::Jump(old);
    between
}

/// Makes the edges from `from` to `old` lead to `new`, which has the same parameter types.
pub(crate) fn redirect(function: &mut Function, from: Block, old: Block, new: Block) {
    for edge in function[from].terminator.edges_mut().iter_mut().filter(|edge| edge.to == old) {
        edge.to = new;
    }
}

/// Gathers the edges from `sources` to `to` in a new block, which jumps to `to`.
pub(crate) fn funnel(function: &mut Function, sources: &[Block], to: Block) -> Block {
    let between = function.add_block();
    let params = function[to].params.clone();
    let args: Args = params.iter().map(|&param| function.add_param(between, function.ty(param))).collect();
    function[between].cold = function[to].cold;
    function[between].terminator = Terminator::Jump(Edge { to, args });
    for &from in sources {
        redirect(function, from, to, between);
    }
    between
}

/// What [`clone_blocks`] made.
#[derive(Default)]
pub struct Copies {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl Copies {
    /// The copy of a value, or the value itself if it is defined elsewhere.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// The copy of a block, or the block itself if it was not copied.
    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }
}

/// Copies blocks. The copies use each other's values and jump to each other; nothing leads to them yet.
pub fn clone_blocks(function: &mut Function, blocks: &[Block]) -> Copies {
    let mut copies = Copies::default();
    for &block in blocks {
        let mut data = function[block].clone();
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let copy = function.values.push(function[*value].clone());
            copies.values.insert(std::mem::replace(value, copy), copy);
        }
        copies.blocks.insert(block, function.blocks.push(data));
    }
    for &block in blocks {
        let copy = copies.block(block);
        map_uses_in(function, copy, |value| copies.value(value));
        for edge in function[copy].terminator.edges_mut() {
            edge.to = copies.block(edge.to);
        }
    }
    copies
}
