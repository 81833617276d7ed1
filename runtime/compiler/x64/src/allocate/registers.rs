//! The registers' contents at one place. General registers are numbered from 0, and vector registers from 16.

use crate::machine::{CALLEE_SAVED, NO_REG, RSP, Reg, gpr, is_vector, ymm};

/// A bit for each register.
pub type Set = u32;

/// The registers that can be allocated, general and vector.
pub const CLASSES: [Set; 2] = [0xffff & !bit(RSP), 0xffff_0000];

pub const CALLER_SAVED: Set = {
    let (mut set, mut at) = (CLASSES[0] | CLASSES[1], 0);
    while at < CALLEE_SAVED.len() {
        set &= !bit(CALLEE_SAVED[at]);
        at += 1;
    }
    set
};

pub const fn bit(register: u8) -> Set {
    1 << register
}

pub fn lowest(set: Set) -> Option<u8> {
    (set != 0).then(|| set.trailing_zeros() as u8)
}

pub fn members(mut set: Set) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || lowest(set).inspect(|_| set &= set - 1))
}

/// An index into [`CLASSES`].
pub fn class(value: Reg) -> usize {
    usize::from(is_vector(value))
}

/// The register of a value's class that has a number in the instruction encoding.
pub fn numbered(value: Reg, number: u8) -> u8 {
    16 * class(value) as u8 + number
}

pub fn physical(register: u8) -> Reg {
    if register < 16 { gpr(register) } else { ymm(register - 16) }
}

/// What the registers hold. No value is in two of them.
#[derive(Clone, Copy)]
pub struct Contents {
    values: [Reg; 32],
    pub used: Set,
    /// The registers whose value may not be in its spill slot.
    pub dirty: Set,
}

impl Contents {
    pub const EMPTY: Self = Self { values: [NO_REG; 32], used: 0, dirty: 0 };

    pub fn value(&self, register: u8) -> Reg {
        self.values[usize::from(register)]
    }

    pub fn find(&self, value: Reg) -> Option<u8> {
        // Comparing all at once is quicker than stopping at the match.
        let first = 16 * class(value);
        let matches =
            self.values[first..][..16].iter().zip(0..).map(|(&held, at)| Set::from(held == value) << at);
        lowest(matches.fold(0, |set, one| set | one) << first)
    }

    pub fn is_dirty(&self, register: u8) -> bool {
        self.dirty & bit(register) != 0
    }

    pub fn put(&mut self, register: u8, value: Reg, is_dirty: bool) {
        self.values[usize::from(register)] = value;
        self.used |= bit(register);
        self.dirty = self.dirty & !bit(register) | Set::from(is_dirty) << register;
    }

    pub fn clear(&mut self, register: u8) {
        self.values[usize::from(register)] = NO_REG;
        self.used &= !bit(register);
        self.dirty &= !bit(register);
    }

    pub fn retain(&mut self, keep: impl Fn(Reg) -> bool) {
        for register in members(self.used) {
            if !keep(self.value(register)) {
                self.clear(register);
            }
        }
    }
}
