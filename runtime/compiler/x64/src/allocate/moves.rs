//! Moves that are to happen all at once, put in an order in which none destroys the source of another.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::registers::{CLASSES, Set, bit, class, lowest, physical};
use crate::machine::{Base, Function, Inst, Mem, Reg, Rm, is_vector};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Register(u8),
    /// The spill slot of a value.
    Slot(Reg),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Place,
    pub from: Place,
}

pub fn slot(value: Reg) -> Rm {
    Mem::new(Base::Spill(value), 0).into()
}

impl Place {
    fn class(self) -> usize {
        match self {
            Self::Register(register) => usize::from(is_vector(physical(register))),
            Self::Slot(value) => class(value),
        }
    }

    fn operand(self) -> Rm {
        match self {
            Self::Register(register) => physical(register).into(),
            Self::Slot(value) => slot(value),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Mover {
    /// Room in the frame for when no register is free: to break a cycle, and to borrow a register.
    temporaries: [Rm; 2],
}

impl Mover {
    pub fn new(function: &mut Function) -> Self {
        let start = function.frame_size.next_multiple_of(32);
        function.frame_size = start + 64;
        Self { temporaries: [start, start + 32].map(|at| Mem::new(Base::Frame, 0).plus(at).into()) }
    }

    /// No two moves have one destination. Registers that are neither `busy` nor named by a move may be overwritten.
    pub fn emit(self, moves: &mut SmallVec<[Move; 16]>, mut busy: Set, insts: &mut Vec<Inst>) {
        for place in moves.iter().flat_map(|each| [each.to, each.from]) {
            if let Place::Register(register) = place {
                busy |= bit(register);
            }
        }
        moves.retain(|each| each.to != each.from);
        let mut readers: FxHashMap<Place, u32> = FxHashMap::default();
        moves.iter().for_each(|each| *readers.entry(each.from).or_default() += 1);
        let mut sources: FxHashMap<Place, Place> = moves.iter().map(|each| (each.to, each.from)).collect();
        for mut to in moves.iter().map(|each| each.to) {
            while readers.get(&to).is_none_or(|&count| count == 0)
                && let Some(from) = sources.remove(&to)
            {
                self.copy(to.operand(), from.operand(), to.class(), busy, insts);
                readers.entry(from).and_modify(|count| *count -= 1);
                to = from;
            }
        }
        // Only cycles are left.
        for first in moves.iter().map(|each| each.to) {
            if !sources.contains_key(&first) {
                continue;
            }
            let class = first.class();
            let free = lowest(CLASSES[class] & !busy);
            let (saved, busy) =
                free.map_or((self.temporaries[0], busy), |free| (physical(free).into(), busy | bit(free)));
            self.copy(saved, first.operand(), class, busy, insts);
            let mut to = first;
            while let Some(from) = sources.remove(&to) {
                self.copy(
                    to.operand(),
                    if from == first { saved } else { from.operand() },
                    class,
                    busy,
                    insts,
                );
                to = from;
            }
        }
    }

    fn copy(self, to: Rm, from: Rm, class: usize, busy: Set, insts: &mut Vec<Inst>) {
        if to.reg().or(from.reg()).is_some() {
            return insts.push(Inst::copy(to, from));
        }
        let free = lowest(CLASSES[class] & !busy);
        let through = Rm::Reg(physical(free.unwrap_or(CLASSES[class].trailing_zeros() as u8)));
        // A register that was borrowed for the move before is simply kept.
        let gives_back = |last: &mut Inst| last.b == self.temporaries[1] && Some(last.dst) == through.reg();
        if free.is_none() && insts.pop_if(gives_back).is_none() {
            insts.push(Inst::copy(self.temporaries[1], through));
        }
        insts.extend([Inst::copy(through, from), Inst::copy(to, through)]);
        insts.extend(free.is_none().then(|| Inst::copy(through, self.temporaries[1])));
    }
}
