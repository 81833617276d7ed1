//! Replaces branches around cheap, harmless code by selects, and joins the tests of `&&` and `||` chains.
//! Two sides that each end by storing to one place become a store of a select.

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{BinaryOp, Block, Builder, Edge, Function, IdVec, Op, Terminator, UnaryOp, Value};

use crate::alias::Aliases;
use crate::edit::{Replacements, clear_block};
use crate::flow::absorb_successor;

/// The most that is run needlessly on one side, in simple instructions.
const MAX_COST: usize = 12;
/// How many levels of two addresses are compared.
const ADDRESS_DEPTH: u32 = 7;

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
                self.aliases.may_speculate(self.function, &read).then_some(1)?
            }
            _ => op.is_pure().then_some(1)?,
        })
    }

    /// The terminator at the end of an edge, if the block there can run before the branch instead,
    /// apart from one instruction.
    fn beyond(&self, edge: &Edge, except: Option<Value>) -> Option<Terminator> {
        let side = &self.function[edge.to];
        if self.entries[edge.to] != 1
            || side.cold
            || !side.params.is_empty()
            || side.insts.len() > 2 * MAX_COST
        {
            return None;
        }
        let cost = side
            .insts
            .iter()
            .filter(|&&inst| Some(inst) != except)
            .map(|&inst| self.cost(inst))
            .sum::<Option<usize>>()?;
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
        self.merge_stores(block, condition, &edges);
        let beyond = [self.beyond(&edges[0], None), self.beyond(&edges[1], None)];
        self.convert_diamond(block, condition, &edges, &beyond)
            || (0..2).any(|side| self.join_tests(block, condition, &edges, side, &beyond[side]))
    }

    /// Whether two values are computed in the same way from the same operands.
    fn is_same(&self, a: Value, b: Value, depth: u32) -> bool {
        let (a, b) = (self.replacements.get(a), self.replacements.get(b));
        let (x, y) = (&self.function[a], &self.function[b]);
        let alike =
            depth > 0 && x.op == y.op && x.ty == y.ty && x.op.is_pure() && x.args.len() == y.args.len();
        a == b || (alike && x.args.iter().zip(&y.args).all(|(&a, &b)| self.is_same(a, b, depth - 1)))
    }

    /// If both sides can run early but for a last store to one place, moves all that before the branch.
    fn merge_stores(&mut self, block: Block, condition: Value, edges: &[Edge; 2]) -> Option<()> {
        let last = |edge: &Edge| self.function[edge.to].insts.last().copied();
        let stores = [last(&edges[0])?, last(&edges[1])?];
        let [a, b] = stores.map(|store| &self.function[store]);
        let mergeable = matches!(a.op, Op::Store(mem) if !mem.volatile)
            && a.op == b.op
            && self.function.ty(a.args[1]) == self.function.ty(b.args[1])
            && self.is_same(a.args[0], b.args[0], ADDRESS_DEPTH)
            && (0..2).all(|side| self.beyond(&edges[side], Some(stores[side])).is_some());
        let [then, otherwise] = mergeable.then(|| [a.args[1], b.args[1]])?;
        for edge in edges {
            let mut insts = std::mem::take(&mut self.function[edge.to].insts);
            insts.pop();
            self.function[block].insts.extend(insts);
        }
        self.function[stores[0]].args[1] = self.builder(block, condition).select(condition, then, otherwise);
        self.function[block].insts.push(stores[0]);
        Some(())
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
