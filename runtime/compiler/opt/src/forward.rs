//! Redundant load elimination: a load takes its value from an earlier load or store of the same bytes.
//!
//! A bounded list of known contents flows forward. A join keeps what all its predecessors agree on, and a loop header what
//! the loop cannot change.

use oxalis_ir::cfg::Loop;
use oxalis_ir::cfg::{Cfg, Dominators, Loops};
use oxalis_ir::{Block, Builder, Function, IdVec, Op, Terminator, Value};

use crate::alias::{Aliases, Range, Writes};
use crate::edit::{Replacements, is_header};

/// How many ranges are remembered.
const CAPACITY: usize = 48;

type Contents = Vec<(Range, Value)>;

/// Tells whether any load went.
pub(crate) fn run(function: &mut Function, aliases: &Aliases<'_>) -> bool {
    let cfg = Cfg::of(function);
    let dominators = Dominators::of(&cfg);
    let loops = Loops::of(&cfg, &dominators);
    let mut replacements = Replacements::default();
    let mut at_end: IdVec<Block, Contents> = IdVec::filled(Vec::new(), function.blocks.len());
    for &block in &cfg.order {
        let mut sources = cfg.predecessors[block].iter().filter(|&&from| !dominators.dominates(block, from));
        let mut known = sources.next().map(|&from| at_end[from].clone()).unwrap_or_default();
        for &from in sources {
            known.retain(|entry| at_end[from].contains(entry));
        }
        if is_header(&cfg, block) && !known.is_empty() {
            match loops.innermost(block).filter(|&id| loops[id].header == block) {
                Some(id) => enter_loop(function, aliases, &loops, id, &mut known),
                None => known.clear(),
            }
        }
        let mut builder = Builder::new(function, block);
        for inst in std::mem::take(&mut builder[block].insts) {
            replacements.apply_to(&mut builder, inst);
            match visit(&mut builder, aliases, inst, &mut known) {
                Some(value) => replacements.set(inst, value),
                None => builder[block].insts.push(inst),
            }
        }
        if !matches!(function[block].terminator, Terminator::Return(_)) {
            at_end[block] = known;
        }
    }
    replacements.apply(function)
}

fn enter_loop(function: &Function, aliases: &Aliases<'_>, loops: &Loops, id: Loop, known: &mut Contents) {
    let writes = Writes::of(function, aliases, &loops[id].blocks);
    known.retain(|(range, _)| !writes.may_change(range));
}

/// Updates what is known, and returns the value of a load if that is known.
fn visit(
    builder: &mut Builder<'_>,
    aliases: &Aliases<'_>,
    inst: Value,
    known: &mut Contents,
) -> Option<Value> {
    let entry = match (builder[inst].op.clone(), aliases.written_by(builder, inst)) {
        // A value that lives across a barrier is stored and loaded again anyway.
        (Op::Barrier, _) => {
            known.clear();
            return None;
        }
        (Op::Load(mem), _) if !mem.volatile => {
            let range = aliases.read_by(builder, inst)?;
            builder.loc = builder[inst].loc;
            let mut earlier = known.iter().rev();
            let found =
                earlier.find_map(|&(whole, value)| part_of(builder, value, whole.position_of(&range)?, inst));
            if found.is_some() {
                return found;
            }
            (range, inst)
        }
        (op, Some(write)) => {
            known.retain(|(range, _)| !write.may_change(range));
            match (op, write) {
                (Op::Store(mem), crate::alias::Write::Range(range)) if !mem.volatile => {
                    (range, builder[inst].args[1])
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    if known.len() == CAPACITY {
        known.remove(0);
    }
    known.push(entry);
    None
}

/// What `load` gives if it reads at a byte offset into `whole`, provided that this is all of it or one lane.
fn part_of(builder: &mut Builder<'_>, whole: Value, offset: u32, load: Value) -> Option<Value> {
    let (have, want) = (builder.ty(whole), builder.ty(load));
    if have.bytes() == want.bytes() {
        return Some(builder.bitcast(want, whole));
    }
    // Reading a lane again is cheaper than extracting it, unless the read would wait for a store.
    let is_lane =
        have.scalar() == want && offset.is_multiple_of(want.bytes()) && !builder[whole].op.is_load();
    is_lane.then(|| builder.extract(whole, (offset / want.bytes()) as u8))
}
