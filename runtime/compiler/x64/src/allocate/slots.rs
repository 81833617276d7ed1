//! Spill slots. A jump's argument shares one with its parameter where it can, so that no copy is needed, and values
//! whose lives lie apart take turns in one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::lives::Lives;
use super::registers::class;
use crate::machine::{Base, Function, Mem, Reg, Rm};

/// The most values that share a slot, each of which is tested against each other.
const MAX_SHARERS: usize = 16;
/// For each class of register.
const SLOT_BYTES: [usize; 2] = [8, 32];

pub struct Slots<'a> {
    pub lives: &'a Lives,
    /// The value that names the slot of another.
    owners: FxHashMap<Reg, Reg>,
    /// The values that use an owner's slot, with the owner itself, if there are several.
    sharers: FxHashMap<Reg, Vec<Reg>>,
}

impl<'a> Slots<'a> {
    pub fn new(lives: &'a Lives) -> Self {
        Self { lives, owners: FxHashMap::default(), sharers: FxHashMap::default() }
    }

    pub fn owner(&self, value: Reg) -> Reg {
        self.owners.get(&value).copied().unwrap_or(value)
    }

    fn sharers<'s>(&'s self, owner: &'s Reg) -> &'s [Reg] {
        self.sharers.get(owner).map_or(std::slice::from_ref(owner), Vec::as_slice)
    }

    /// Gives two values one slot, unless it would be needed twice at once.
    pub fn share(&mut self, a: Reg, b: Reg) {
        let (a, b) = (self.owner(a), self.owner(b));
        let (first, second) = (self.sharers(&a), self.sharers(&b));
        let clashes = |&x: &Reg| second.iter().any(|&y| self.lives.interfere(x, y));
        if a != b && first.len() + second.len() <= MAX_SHARERS && !first.iter().any(clashes) {
            let all = [first, second].concat();
            self.owners.extend(all.iter().map(|&value| (value, a)));
            self.sharers.remove(&b);
            self.sharers.insert(a, all);
        }
    }

    /// Adds the slots that the instructions name to the frame, and makes them name their places there.
    pub fn place(&self, function: &mut Function) {
        let mut offsets: FxHashMap<Reg, usize> =
            spills(function).map(|(value, _)| (self.owner(value), 0)).collect();
        let span = |owner: &Reg| {
            let spans = self.sharers(owner).iter().map(|&value| self.lives.span(value));
            spans.fold((u32::MAX, 0), |a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        let mut owners: Vec<_> = offsets.keys().map(|owner| (span(owner), *owner)).collect();
        owners.sort_unstable_by_key(|&(span, owner)| (Reverse(class(owner)), span, owner.vreg()));
        let mut taken: [BinaryHeap<Reverse<(u32, usize)>>; 2] = Default::default();
        for ((start, end), owner) in owners {
            let taken = &mut taken[class(owner)];
            let is_free = taken.peek().is_some_and(|&Reverse((until, _))| until < start);
            let offset = is_free
                .then(|| taken.pop())
                .flatten()
                .map_or(function.frame_size, |Reverse((_, offset))| offset);
            function.frame_size = function.frame_size.max(offset + SLOT_BYTES[class(owner)]);
            taken.push(Reverse((end, offset)));
            offsets.insert(owner, offset);
        }
        for (value, operand) in spills(function) {
            *operand = Mem::new(Base::Frame, 0).plus(offsets[&self.owner(value)]).into();
        }
    }
}

/// The operands that name a value's slot.
fn spills(function: &mut Function) -> impl Iterator<Item = (Reg, &mut Rm)> {
    function.blocks.iter_mut().flat_map(|block| &mut block.insts).filter_map(|inst| match inst.b {
        Rm::Mem(Mem { base: Base::Spill(value), .. }) => Some((value, &mut inst.b)),
        _ => None,
    })
}
