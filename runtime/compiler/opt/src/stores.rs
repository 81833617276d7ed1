//! Dead store elimination: removes a store whose bytes are written again in its block before anything can read them.

use oxalis_ir::{Function, Op};

use crate::alias::{Aliases, Range, Write};

/// How many later stores are remembered.
const CAPACITY: usize = 32;

pub(crate) fn run(function: &mut Function, aliases: &Aliases<'_>) {
    let mut overwritten: Vec<Range> = Vec::new();
    for block in function.blocks.ids() {
        overwritten.clear();
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.reverse();
        insts.retain(|&inst| {
            let op = &function[inst].op;
            match aliases.written_by(function, inst) {
                Some(Write::Range(range)) if op.mem().is_some_and(|mem| !mem.volatile) => {
                    if matches!(op, Op::Store(_) | Op::Zero(..)) {
                        if overwritten.iter().any(|later| later.position_of(&range).is_some()) {
                            return false;
                        }
                        if overwritten.len() == CAPACITY {
                            overwritten.remove(0);
                        }
                        overwritten.push(range);
                    }
                }
                Some(_) => overwritten.clear(),
                None => {}
            }
            if let Some(read) = aliases.read_by(function, inst) {
                overwritten.retain(|later| !later.may_overlap(&read));
            }
            true
        });
        insts.reverse();
        function[block].insts = insts;
    }
}
