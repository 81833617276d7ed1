//! SSA construction for variables with several definitions, after Cytron and others.
//!
//! Parameters go on the iterated dominance frontier of a variable's writes, but not where two cheap tests show it
//! to be dead: outside the scope of a write that dominates every mention, and past the last read.

use oxalis_ir::cfg::{Cfg, Dominators};
use oxalis_ir::{Block, Function, IdVec, Type, Value, define_id};
use smallvec::SmallVec;

use crate::edit::{homes, map_uses_in, preorder, uses_in};

define_id!(
    /// Something that is assigned more than once.
    pub Variable, "x"
);

struct Mentions {
    ty: Type,
    writes: SmallVec<[Block; 2]>,
    /// The position of the last block that reads what another block wrote.
    last_read: Option<usize>,
    /// The first write dominates every mention.
    scoped: bool,
}

/// Collects reads and writes, in reverse postorder, and then renames them.
pub(crate) struct Ssa<'c> {
    cfg: &'c Cfg,
    dominators: Dominators,
    variables: IdVec<Variable, Mentions>,
}

/// The value of each variable at one point of the renaming walk.
pub(crate) struct Current {
    values: IdVec<Variable, Value>,
    undo: Vec<(Variable, Value)>,
}

impl Current {
    /// The last value written; zero if there is none.
    pub fn get(&self, variable: Variable) -> Value {
        self.values[variable]
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.undo.push((variable, std::mem::replace(&mut self.values[variable], value)));
    }

    fn roll_back(&mut self, mark: usize) {
        for (variable, value) in self.undo.drain(mark..).rev() {
            self.values[variable] = value;
        }
    }
}

impl<'c> Ssa<'c> {
    pub fn new(cfg: &'c Cfg) -> Self {
        Self { cfg, dominators: Dominators::of(cfg), variables: IdVec::new() }
    }

    pub fn declare(&mut self, ty: Type) -> Variable {
        self.variables.push(Mentions { ty, writes: SmallVec::new(), last_read: None, scoped: true })
    }

    pub fn note_read(&mut self, variable: Variable, block: Block) {
        let mentions = &mut self.variables[variable];
        if mentions.writes.last() != Some(&block) {
            mentions.last_read = Some(self.cfg.position(block));
            mentions.scoped &=
                mentions.writes.first().is_some_and(|&first| self.dominators.dominates(first, block));
        }
    }

    pub fn note_write(&mut self, variable: Variable, block: Block) {
        let writes = &mut self.variables[variable].writes;
        if writes.last() != Some(&block) {
            writes.push(block);
        }
    }

    /// Adds the parameters and their arguments. `visit` rewrites one block's reads and writes.
    pub fn rename(self, function: &mut Function, mut visit: impl FnMut(&mut Function, Block, &mut Current)) {
        let params = self.place_params(function);
        let values = self.variables.values().map(|variable| function.constant(variable.ty, 0)).collect();
        let mut current = Current { values, undo: Vec::new() };
        let mut scopes: Vec<(Block, usize)> = Vec::new();
        for block in preorder(&self.dominators) {
            while let Some((_, mark)) = scopes.pop_if(|(above, _)| !self.dominators.dominates(*above, block))
            {
                current.roll_back(mark);
            }
            scopes.push((block, current.undo.len()));
            for &(variable, param) in &params[block] {
                current.set(variable, param);
            }
            visit(function, block, &mut current);
            for edge in function[block].terminator.edges_mut() {
                edge.args.extend(params[edge.to].iter().map(|&(variable, _)| current.get(variable)));
            }
        }
    }

    fn place_params(&self, function: &mut Function) -> IdVec<Block, Vec<(Variable, Value)>> {
        let mut params: IdVec<Block, Vec<(Variable, Value)>> =
            IdVec::filled(Vec::new(), function.blocks.len());
        let (frontiers, earliest) = (self.frontiers(), self.earliest_reachable());
        let mut work = Vec::new();
        for (variable, mentions) in self.variables.iter() {
            let Some(last_read) = mentions.last_read else { continue };
            let in_scope = |join| {
                let first = mentions.writes[0];
                !mentions.scoped || (first != join && self.dominators.dominates(first, join))
            };
            work.extend_from_slice(&mentions.writes);
            while let Some(block) = work.pop() {
                for &join in &frontiers[block] {
                    let placed = params[join].last().is_some_and(|&(last, _)| last == variable);
                    if !placed && earliest[self.cfg.position(join)] <= last_read && in_scope(join) {
                        params[join].push((variable, function.add_param(join, mentions.ty)));
                        work.push(join);
                    }
                }
            }
        }
        params
    }

    fn frontiers(&self) -> IdVec<Block, SmallVec<[Block; 2]>> {
        let mut frontiers = IdVec::filled(SmallVec::new(), self.cfg.predecessors.len());
        for &join in &self.cfg.order {
            for &from in &self.cfg.predecessors[join] {
                let climb = std::iter::successors(Some(from), |&block| self.dominators.parent(block));
                for block in climb.take_while(|&block| Some(block) != self.dominators.parent(join)) {
                    if frontiers[block].last() == Some(&join) {
                        break;
                    }
                    frontiers[block].push(join);
                }
            }
        }
        frontiers
    }

    /// For each position in reverse postorder, a lower bound on the positions that can be reached from it.
    fn earliest_reachable(&self) -> Vec<usize> {
        let (mut start, mut end) = (0, 0);
        let bound = |(position, &block): (usize, &Block)| {
            if position > end {
                start = position;
            }
            let sources = self.cfg.predecessors[block].iter().map(|&from| self.cfg.position(from));
            end = sources.fold(end, usize::max);
            start
        };
        self.cfg.order.iter().enumerate().map(bound).collect()
    }
}

/// Restores dominance after blocks were copied. Each `(block, original, copy)` says that from the start of
/// `block` on, `copy` plays the part of `original`. Every use of an original gets the version that reaches it.
pub fn repair_ssa(function: &mut Function, versions: &[(Block, Value, Value)]) {
    if versions.is_empty() {
        return;
    }
    let (cfg, homes) = (Cfg::of(function), homes(function));
    let mut ssa = Ssa::new(&cfg);
    let mut variables = IdVec::filled(None, function.values.len());
    let mut writes = IdVec::filled(Vec::new(), function.blocks.len());
    for &(block, original, copy) in versions {
        let variable = *variables[original].get_or_insert_with(|| {
            let variable = ssa.declare(function.ty(original));
            if let Some(home) = homes[original] {
                writes[home].push((variable, original));
            }
            variable
        });
        writes[block].push((variable, copy));
    }
    for &block in &cfg.order {
        for &(variable, _) in &writes[block] {
            ssa.note_write(variable, block);
        }
        for variable in uses_in(function, block).filter_map(|value| variables[value]) {
            ssa.note_read(variable, block);
        }
    }
    ssa.rename(function, |function, block, current| {
        for &(variable, value) in &writes[block] {
            current.set(variable, value);
        }
        map_uses_in(function, block, |value| {
            variables[value].map_or(value, |variable| current.get(variable))
        });
    });
}
