//! Replaces branches around cheap, harmless code by selects, and joins the tests of `&&` and `||` chains.

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{BinaryOp, Block, Builder, Edge, Function, IdVec, Op, Terminator, UnaryOp, Value};

use crate::alias::Aliases;
use crate::edit::{Replacements, clear_block};
use crate::flow::absorb_successor;

/// The most that is run needlessly on one side, in simple instructions.
const MAX_COST: usize = 12;

/// Tells whether any branch went.
pub(crate) fn run(function: &mut Function, aliases: &Aliases<'_>) -> bool {
    if function[Function::ENTRY].terminator.edges().is_empty() {
        return false;
    }
    let cfg = Cfg::of(function);
    let entries = cfg.predecessors.values().map(|sources| sources.len()).collect();
    let mut converter = Converter { function, aliases, entries, replacements: Replacements::default() };
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        while converter.convert(block) {
            changed = true;
        }
    }
    converter.replacements.apply(function);
    changed
}

struct Converter<'a> {
    function: &'a mut Function,
    aliases: &'a Aliases<'a>,
    /// How many edges lead to each block.
    entries: IdVec<Block, usize>,
    replacements: Replacements,
}

impl Converter<'_> {
    /// What it costs to run an instruction where it is not needed; none if that is not allowed.
    fn cost(&self, inst: Value) -> Option<usize> {
        use BinaryOp::*;
        let op = &self.function[inst].op;
        Some(match op {
            Op::Host { .. } => return None,
            Op::Binary(SDiv | UDiv | SRem | URem, _) => {
                self.function.as_constant(self.function[inst].args[1]).map(|_| 4)?
            }
            Op::Binary(FDiv, _) | Op::Unary(UnaryOp::Sqrt) => 8,
            Op::Bitcast | Op::Query(..) => 0,
            Op::Load(mem) if !mem.volatile => {
                let read = self.aliases.read_by(self.function, inst)?;
                self.aliases.is_in_bounds(self.function, &read).then_some(1)?
            }
            _ => op.is_pure().then_some(1)?,
        })
    }

    /// The terminator at the end of an edge, if the block there can run before the branch instead.
    fn beyond(&self, edge: &Edge) -> Option<Terminator> {
        let side = &self.function[edge.to];
        if self.entries[edge.to] != 1
            || side.cold
            || !side.params.is_empty()
            || side.insts.len() > 2 * MAX_COST
        {
            return None;
        }
        let cost = side.insts.iter().map(|&inst| self.cost(inst)).sum::<Option<usize>>()?;
        (cost <= MAX_COST).then(|| side.terminator.clone())
    }

    fn speculate(&mut self, block: Block, side: Block) {
        let insts = std::mem::take(&mut self.function[side].insts);
        self.function[block].insts.extend(insts);
        clear_block(self.function, side);
    }

    fn builder(&mut self, block: Block, condition: Value) -> Builder<'_> {
        Builder { loc: self.function[condition].loc, function: self.function, block }
    }

    /// One edge in place of two to the same block.
    fn blend(&mut self, block: Block, condition: Value, then: &Edge, otherwise: &Edge) -> Edge {
        self.entries[then.to] -= 1;
        let mut builder = self.builder(block, condition);
        let pick = |(&a, &b): (&Value, &Value)| if a == b { a } else { builder.select(condition, a, b) };
        Edge { to: then.to, args: then.args.iter().zip(&otherwise.args).map(pick).collect() }
    }

    fn convert(&mut self, block: Block) -> bool {
        let Terminator::Branch(condition, edges) = self.function[block].terminator.clone() else {
            return false;
        };
        let beyond = [self.beyond(&edges[0]), self.beyond(&edges[1])];
        self.convert_diamond(block, condition, &edges, &beyond)
            || (0..2).any(|side| self.join_tests(block, condition, &edges, side, &beyond[side]))
    }

    fn convert_diamond(
        &mut self,
        block: Block,
        condition: Value,
        edges: &[Edge; 2],
        beyond: &[Option<Terminator>; 2],
    ) -> bool {
        let ends = [0, 1].map(|side| match &beyond[side] {
            Some(Terminator::Jump(onward)) => onward,
            _ => &edges[side],
        });
        if ends[0].to != ends[1].to || !self.may_blend(ends[0], ends[1]) {
            return false;
        }
        for side in (0..2).filter(|&side| ends[side].to != edges[side].to) {
            self.speculate(block, edges[side].to);
        }
        let edge = self.blend(block, condition, ends[0], ends[1]);
        // Joining a small successor now lets the branch around this one go in the same sweep.
        let absorb = self.entries[edge.to] == 1 && self.function[edge.to].insts.len() <= MAX_COST;
        self.function[block].terminator = Terminator::Jump(edge);
        if absorb {
            absorb_successor(self.function, block, &mut self.replacements);
        }
        true
    }

    fn may_blend(&self, a: &Edge, b: &Edge) -> bool {
        a.args.iter().zip(&b.args).filter(|(a, b)| a != b).count() <= MAX_COST
    }

    /// Merges the branch at the end of one side into this one, if the two have a destination in common.
    fn join_tests(
        &mut self,
        block: Block,
        condition: Value,
        edges: &[Edge; 2],
        side: usize,
        beyond: &Option<Terminator>,
    ) -> bool {
        let Some(Terminator::Branch(second, later)) = beyond else { return false };
        let direct = &edges[1 - side];
        let Some(shared) = later.iter().position(|edge| edge.to == direct.to) else { return false };
        if !self.may_blend(direct, &later[shared]) {
            return false;
        }
        self.speculate(block, edges[side].to);
        let ends = if side == 0 { [&later[shared], direct] } else { [direct, &later[shared]] };
        let common = self.blend(block, condition, ends[0], ends[1]);
        let mut builder = self.builder(block, condition);
        let second = if shared == side { builder.not(*second) } else { *second };
        let joined = builder.binary(if side == 0 { BinaryOp::And } else { BinaryOp::Or }, condition, second);
        let mut edges = [later[1 - shared].clone(), common];
        edges.swap(0, side);
        builder.terminate(Terminator::Branch(joined, edges));
        true
    }
}
