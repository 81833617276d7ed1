//! Keeps a memory location that a loop updates, as in `sum[i] += x`, in a register from one trip to the next.
//!
//! The store stays in the loop if anything else there may touch the location, but no trip waits for it.

use oxalis_ir::cfg::Loop;
use oxalis_ir::{Block, Function, IdVec, Op, Value};

use super::form::Nest;
use crate::alias::{Aliases, Write};
use crate::edit::{Replacements, homes, split_edge};

/// Loops with more memory accesses than this are not searched.
const MAX_ACCESSES: usize = 256;

/// Expects invariant addresses to have been hoisted.
pub(crate) fn run(function: &mut Function, aliases: &Aliases<'_>) {
    let Some(nest) = Nest::of(function) else { return };
    let homes = homes(function);
    let mut replacements = Replacements::default();
    for id in nest.loops.loops.ids().filter(|&id| nest.is_innermost(id)) {
        let insts = nest.loops[id].blocks.iter().flat_map(|&block| &function[block].insts).copied();
        let accesses: Vec<_> = insts.filter(|&inst| !function[inst].op.is_pure()).collect();
        if accesses.len() <= MAX_ACCESSES {
            let mut carrier =
                Carrier { function, aliases, nest: &nest, homes: &homes, id, accesses, exit: None };
            for position in 0..carrier.accesses.len() {
                carrier.carry(position, &mut replacements);
                carrier.sink_if_unseen(carrier.accesses[position]);
            }
        }
    }
    replacements.apply(function);
}

struct Carrier<'a> {
    function: &'a mut Function,
    aliases: &'a Aliases<'a>,
    nest: &'a Nest,
    homes: &'a IdVec<Value, Option<Block>>,
    id: Loop,
    /// In an order that every trip follows.
    accesses: Vec<Value>,
    /// Where stores go, once one has left the loop.
    exit: Option<Block>,
}

impl Carrier<'_> {
    fn carry(&mut self, position: usize, replacements: &mut Replacements) -> Option<()> {
        let (function, nest, load) = (&*self.function, self.nest, self.accesses[position]);
        let (header, latch) = (nest.loops[self.id].header, nest.latch(self.id));
        let pointer = *function[load].args.first()?;
        let moves = self.homes[pointer].is_some_and(|home| nest.loops.contains(self.id, home));
        if !matches!(function[load].op, Op::Load(mem) if !mem.volatile)
            || moves
            || self.homes[load] != Some(header)
        {
            return None;
        }
        let range = self.aliases.read_by(function, load)?;
        let changes = |&&inst: &&Value| {
            self.aliases.written_by(function, inst).is_some_and(|write| write.may_change(&range))
        };
        let reads = |&&inst: &&Value| {
            self.aliases.read_by(function, inst).is_some_and(|read| read.may_overlap(&range))
        };
        let (before, after) = self.accesses.split_at(position);
        let store = *after.iter().rfind(changes).filter(|_| !before.iter().any(|inst| changes(&inst)))?;
        let (Op::Store(mem), &[target, value]) = (&function[store].op, &function[store].args[..]) else {
            return None;
        };
        let every_trip = nest.dominators.dominates(self.homes[store]?, latch);
        if mem.volatile || target != pointer || function.ty(value) != function.ty(load) || !every_trip {
            return None;
        }
        let is_alone = self.accesses.iter().filter(|inst| changes(inst) || reads(inst)).count() == 2;

        let (preheader, param) =
            (nest.preheader(self.id), self.function.add_param(header, self.function.ty(load)));
        let first = self.function.values.push(self.function[load].clone());
        self.function[preheader].insts.push(first);
        self.function[header].insts.retain(|&inst| inst != load);
        nest.pass_to_header(self.function, self.id, [first, value]);
        replacements.set(load, param);
        if is_alone {
            self.sink(store);
        }
        Some(())
    }

    /// Only the last trip's store counts if nothing else in the loop touches its location. Other compilers leave
    /// such stores behind when they carry the value themselves.
    fn sink_if_unseen(&mut self, store: Value) -> Option<()> {
        let (function, nest) = (&*self.function, self.nest);
        let (Op::Store(mem), &[pointer, _]) = (&function[store].op, &function[store].args[..]) else {
            return None;
        };
        let moves = self.homes.get(pointer)?.is_some_and(|home| nest.loops.contains(self.id, home));
        if mem.volatile || moves || !nest.dominators.dominates(self.homes[store]?, nest.latch(self.id)) {
            return None;
        }
        let Some(Write::Range(range)) = self.aliases.written_by(function, store) else { return None };
        let touches = |&inst: &Value| {
            let writes =
                || self.aliases.written_by(function, inst).is_some_and(|write| write.may_change(&range));
            self.aliases.read_by(function, inst).is_some_and(|read| read.may_overlap(&range))
                || inst != store && writes()
        };
        if self.accesses.iter().any(touches) { None } else { self.sink(store) }
    }

    /// Moves a store out of a loop that ends only at its latch.
    fn sink(&mut self, store: Value) -> Option<()> {
        let (nest, latch) = (self.nest, self.nest.latch(self.id));
        if self.exit.is_none() {
            let mut exits = nest.loops[self.id]
                .blocks
                .iter()
                .filter_map(|&block| Some((block, nest.exit_edge(self.function, self.id, block)?)));
            let (_, edge) = exits.next().filter(|&(block, _)| block == latch && exits.next().is_none())?;
            self.exit = Some(split_edge(self.function, latch, edge));
        }
        self.function[self.homes[store]?].insts.retain(|&inst| inst != store);
        self.function[self.exit?].insts.push(store);
        Some(())
    }
}
