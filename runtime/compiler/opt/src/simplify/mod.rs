//! Folding and value numbering, in one walk of the dominator tree.
//!
//! Each instruction goes through the [`Folder`], whose rules are in the other files here. Branches on known
//! conditions fold on the way, so blocks that become unreachable are never visited and add nothing to a join.

mod address;
mod bits;
mod cast;
mod compare;
mod divide;
mod float;
mod folder;
mod integer;
mod memory;
mod query;
mod range;
mod select;
mod shorten;
mod vector;
mod widened;

use folder::Folder;
use oxalis_ir::cfg::{Cfg, Dominators};
use oxalis_ir::{Args, Block, Function, Global, GlobalId, IdVec, Terminator};

use crate::Launch;
use crate::edit::{Replacements, is_header, preorder};

/// What folding knows beyond the function.
#[derive(Clone, Copy)]
pub(crate) struct Context<'m> {
    pub globals: &'m IdVec<GlobalId, Global>,
    pub launch: Launch,
    /// The rules that hide bounds apply: division by constants and remainders are spelt out, and `int`s are shortened.
    pub is_late: bool,
}

/// The edges seen so far that can be taken into a block.
#[derive(Clone)]
enum Entries {
    None,
    /// All of them pass these arguments.
    Agreeing(Args),
    Differing,
}

/// Leaves dead instructions and unreachable blocks behind.
pub(crate) fn run(function: &mut Function, context: Context<'_>) {
    let cfg = Cfg::of(function);
    let dominators = Dominators::of(&cfg);
    let mut entries = IdVec::filled(Entries::None, function.blocks.len());
    entries[Function::ENTRY] = Entries::Differing;
    let mut visited = IdVec::filled(false, function.blocks.len());
    let mut folder = Folder::new(function, &dominators, context);
    let mut replacements = Replacements::default();

    for block in preorder(&dominators) {
        let sources = &cfg.predecessors[block];
        let entered_later =
            |&from: &Block| cfg.position(from) > cfg.position(block) && !dominators.dominates(block, from);
        match &entries[block] {
            _ if dominators.parent(block).is_some_and(|parent| !visited[parent]) => continue,
            Entries::None if !sources.iter().any(entered_later) => continue,
            Entries::Agreeing(args) if !is_header(&cfg, block) => {
                folder.function[block]
                    .params
                    .iter()
                    .zip(args)
                    .for_each(|(&param, &arg)| replacements.set(param, arg));
            }
            Entries::Agreeing(args)
                if let [_, latch] = sources[..]
                    && dominators.dominates(block, latch) =>
            {
                folder.bound_counters(block, args, latch);
            }
            _ => {}
        }
        visited[block] = true;
        folder.enter(block, if let [only] = sources[..] { Some(only) } else { None });
        for inst in std::mem::take(&mut folder.function[block].insts) {
            replacements.apply_to(folder.function, inst);
            if let Some(simpler) = folder.visit(inst) {
                replacements.set(inst, simpler);
            }
        }
        folder.function[block].terminator.map_uses(|value| replacements.get(value));
        fold_branch(&mut folder, block);
        for edge in folder.function[block].terminator.edges() {
            match &entries[edge.to] {
                Entries::None => entries[edge.to] = Entries::Agreeing(edge.args.clone()),
                Entries::Agreeing(args) if *args == edge.args => {}
                _ => entries[edge.to] = Entries::Differing,
            }
        }
    }
}

fn fold_branch(folder: &mut Folder<'_>, block: Block) {
    let Terminator::Branch(condition, _) = folder.function[block].terminator else { return };
    let (decided, negated) = (folder.decided(condition), folder.as_not(condition));
    let terminator = &mut folder.function[block].terminator;
    if let Some(taken) = decided {
        *terminator = Terminator::Jump(terminator.edges()[usize::from(!taken)].clone());
    } else if let (Some(positive), Terminator::Branch(condition, edges)) = (negated, terminator) {
        *condition = positive;
        edges.swap(0, 1);
    }
}
