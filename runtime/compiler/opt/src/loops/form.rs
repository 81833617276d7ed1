//! The canonical and closed forms of loops.

use oxalis_ir::cfg::{Cfg, Dominators, Loop, Loops};
use oxalis_ir::{Block, Function, IdVec, Terminator, Value};

use crate::dead::remove_dead_code;
use crate::edit::{funnel, homes, is_header, split_edge, uses_in};
use crate::ssa::repair_ssa;

/// The analyses of a function in which every loop has a preheader and one latch.
pub(crate) struct Nest {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Nest {
    fn analyse(function: &Function, cfg: Cfg) -> Self {
        debug_assert_eq!(cfg.predecessors.len(), function.blocks.len());
        let dominators = Dominators::of(&cfg);
        Self { loops: Loops::of(&cfg, &dominators), cfg, dominators }
    }

    /// Brings the loops into that form; none if there are no cycles.
    pub fn of(function: &mut Function) -> Option<Self> {
        let cfg = Cfg::of(function);
        if !cfg.order.iter().any(|&block| is_header(&cfg, block)) {
            return None;
        }
        let nest = Self::analyse(function, cfg);
        let blocks = function.blocks.len();
        for data in nest.loops.loops.values() {
            let sources = nest.cfg.predecessors[data.header].iter().copied();
            let (latches, entries): (Vec<_>, Vec<_>) =
                sources.partition(|&from| nest.dominators.dominates(data.header, from));
            match entries[..] {
                [only] if matches!(function[only].terminator, Terminator::Jump(_)) => {}
                [only] => {
                    let edges = function[only].terminator.edges();
                    split_edge(function, only, usize::from(edges[0].to != data.header));
                }
                _ => _ = funnel(function, &entries, data.header),
            }
            if latches.len() > 1 {
                funnel(function, &latches, data.header);
            }
        }
        Some(if function.blocks.len() == blocks { nest } else { Self::analyse(function, Cfg::of(function)) })
    }

    /// The only block outside a loop that jumps to its header.
    pub fn preheader(&self, id: Loop) -> Block {
        self.cfg.predecessors[self.loops[id].header][0]
    }

    pub fn latch(&self, id: Loop) -> Block {
        self.loops[id].latches[0]
    }

    /// The arguments for the header's parameters on entry, and on each later trip.
    pub fn header_args<'f>(&self, function: &'f Function, id: Loop) -> [&'f [Value]; 2] {
        [self.preheader(id), self.latch(id)].map(|from| {
            let edges = function[from].terminator.edges();
            &edges[usize::from(edges[0].to != self.loops[id].header)].args[..]
        })
    }

    /// Passes arguments for a new last parameter of the header, on entry and on each later trip.
    pub fn pass_to_header(&self, function: &mut Function, id: Loop, args: [Value; 2]) {
        for (from, arg) in [self.preheader(id), self.latch(id)].into_iter().zip(args) {
            let edges = function[from].terminator.edges_mut();
            edges[usize::from(edges[0].to != self.loops[id].header)].args.push(arg);
        }
    }

    pub fn is_innermost(&self, id: Loop) -> bool {
        self.loops[id].blocks.iter().all(|&block| self.loops.innermost(block) == Some(id))
    }

    /// If a block branches out of a loop one way and stays in it the other, the index of the edge that leaves.
    pub fn exit_edge(&self, function: &Function, id: Loop, block: Block) -> Option<usize> {
        let Terminator::Branch(_, edges) = &function[block].terminator else { return None };
        let inside = |to: Block| to.0 as usize >= self.cfg.predecessors.len() || self.loops.contains(id, to);
        edges.iter().position(|edge| !inside(edge.to))
    }

    /// For each value, the outermost loop that holds its definition but not all its uses.
    pub fn escapes(&self, function: &Function) -> IdVec<Value, Option<Loop>> {
        let homes = homes(function);
        let mut escapes = IdVec::filled(None, function.values.len());
        for &block in &self.cfg.order {
            for value in uses_in(function, block) {
                if let Some(home) = homes[value].filter(|&home| home != block) {
                    let left = self.loops.around(home).take_while(|&id| !self.loops.contains(id, block));
                    escapes[value] = escapes[value].max(left.last());
                }
            }
        }
        escapes
    }
}

/// Gives every natural loop a preheader that only jumps to it, a single back edge, and exit blocks that have one
/// predecessor each.
pub fn canonicalize_loops(function: &mut Function) {
    let Some(Nest { cfg, loops, .. }) = Nest::of(function) else { return };
    for &block in &cfg.order {
        let Some(id) = loops.innermost(block) else { continue };
        for index in 0..function[block].terminator.edges().len() {
            let to = function[block].terminator.edges()[index].to;
            if !loops.contains(id, to) && cfg.predecessors[to].len() > 1 {
                split_edge(function, block, index);
            }
        }
    }
}

/// Canonicalizes loops, and makes each value that is used outside its loop leave through a parameter of an exit
/// block.
pub fn close_loops(function: &mut Function) {
    canonicalize_loops(function);
    let Some(nest) = Nest::of(function) else { return };
    let escapes = nest.escapes(function);
    let mut versions = Vec::new();
    for (id, data) in nest.loops.loops.iter() {
        let defined = data.blocks.iter().flat_map(|&home| {
            function[home].params.iter().chain(&function[home].insts).map(move |&value| (home, value))
        });
        let leaving: Vec<_> = defined.filter(|&(_, value)| escapes.get(value) >= Some(&Some(id))).collect();
        for &from in &data.blocks {
            let Some(index) = nest.exit_edge(function, id, from) else { continue };
            let exit = function[from].terminator.edges()[index].to;
            for &(_, value) in leaving.iter().filter(|&&(home, _)| nest.dominators.dominates(home, from)) {
                let passed =
                    function[from].terminator.edges()[index].args.iter().position(|&arg| arg == value);
                let param = passed.map(|at| function[exit].params[at]).unwrap_or_else(|| {
                    function[from].terminator.edges_mut()[index].args.push(value);
                    function.add_param(exit, function.ty(value))
                });
                versions.push((exit, value, param));
            }
        }
    }
    repair_ssa(function, &versions);
    remove_dead_code(function);
}
