//! Makes each jump leave values where its target expects them. A branch's targets take the registers as they are.

use smallvec::SmallVec;

use super::moves::{Move, Mover, Place};
use super::registers::members;
use super::slots::Slots;
use super::walk::Outcome;
use crate::machine::{Function, Reg};

pub fn resolve(function: &Function, outcomes: &mut [Outcome], slots: &mut Slots<'_>, mover: Mover) {
    let jumps = function.blocks.iter().enumerate().filter_map(|(from, block)| match block.successors[..] {
        [to] => Some((from, to)),
        _ => None,
    });
    let passed = |from: usize, to: usize| {
        function.blocks[from].args.iter().copied().zip(function.blocks[to].params.iter().copied())
    };
    // Later jumps first: they are those that close loops.
    for (from, to) in jumps.clone().rev() {
        let (exit, entry) = (&outcomes[from].exit, &outcomes[to].entry);
        for (arg, param) in passed(from, to).filter(|&(_, param)| entry.find(param).is_none()) {
            if exit.find(arg).is_none_or(|register| !exit.is_dirty(register)) {
                slots.share(arg, param);
            }
        }
    }
    for (from, to) in jumps {
        let (exit, entry) = (outcomes[from].exit, outcomes[to].entry);
        let slot = |value: Reg| Place::Slot(slots.owner(value));
        let place = |value: Reg| exit.find(value).map_or_else(|| slot(value), Place::Register);
        let stays_live = |value: Reg| slots.lives.is_live_in(value, to as u32);
        let mut moves = SmallVec::new();
        for (arg, param) in passed(from, to) {
            let is_stored =
                slot(arg) == slot(param) && exit.find(arg).is_none_or(|register| !exit.is_dirty(register));
            match entry.find(param) {
                Some(register) => moves.push(Move { to: Place::Register(register), from: place(arg) }),
                None if is_stored => {}
                None => moves.push(Move { to: slot(param), from: place(arg) }),
            }
        }
        for register in members(entry.used).filter(|&register| stays_live(entry.value(register))) {
            let value = entry.value(register);
            if exit.value(register) != value {
                moves.push(Move { to: Place::Register(register), from: place(value) });
            }
        }
        for register in members(exit.dirty).filter(|&register| stays_live(exit.value(register))) {
            let value = exit.value(register);
            if entry.find(value).is_none_or(|there| !entry.is_dirty(there)) {
                moves.push(Move { to: slot(value), from: Place::Register(register) });
            }
        }
        let insts = &mut outcomes[from].insts;
        let jump = insts.pop();
        mover.emit(&mut moves, entry.used, insts);
        insts.extend(jump);
    }
}
