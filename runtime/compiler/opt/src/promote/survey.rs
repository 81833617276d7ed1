//! Finds how each slot is used.

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Function, IdVec, Inst, Op, Slot, Type, Value};
use smallvec::SmallVec;

use super::MAX_AGGREGATE;

#[derive(Clone, Default)]
pub(super) struct Usage {
    /// Its address is needed: it escapes, or is accessed at a varying offset, out of bounds or as volatile.
    pub pinned: bool,
    /// The distinct offsets and types of its loads and stores, sorted.
    pub accesses: SmallVec<[(u32, Type); 2]>,
}

pub(super) struct Survey {
    pub slots: IdVec<Slot, Usage>,
    places: IdVec<Value, Option<(Slot, u32)>>,
}

impl Survey {
    pub fn of(function: &Function, cfg: &Cfg) -> Self {
        let start = |inst: &Inst| if let Op::Slot(slot) = inst.op { Some((slot, 0)) } else { None };
        let places = function.values.values().map(start).collect();
        let mut survey = Self { slots: IdVec::filled(Usage::default(), function.slots.len()), places };
        for &block in &cfg.order {
            for &inst in &function[block].insts {
                for (index, &arg) in function[inst].args.iter().enumerate() {
                    if let Some((slot, offset)) = survey.places[arg] {
                        let understood = survey.note(function, inst, index, slot, offset);
                        survey.slots[slot].pinned |= !understood;
                    }
                }
            }
            for (slot, _) in function[block].terminator.uses().filter_map(|value| survey.places[value]) {
                survey.slots[slot].pinned = true;
            }
        }
        for usage in survey.slots.values_mut() {
            usage.accesses.sort_unstable();
            usage.accesses.dedup();
        }
        survey
    }

    /// The slot and offset that a pointer is known to hold.
    pub fn place(&self, pointer: Value) -> Option<(Slot, u32)> {
        *self.places.get(pointer)?
    }

    /// Records that operand `index` of an instruction points into a slot, if that use allows promotion.
    fn note(&mut self, function: &Function, inst: Value, index: usize, slot: Slot, offset: u32) -> bool {
        let data = &function[inst];
        let fits = |bytes: u32| u64::from(offset) + u64::from(bytes) <= function.slots[slot].size.into();
        let (mem, ty) = match (&data.op, index) {
            (Op::PtrAdd, 0) => {
                let moved = function.as_constant(data.args[1]).map(|by| by.wrapping_add(offset.into()));
                self.places[inst] = moved.and_then(|moved| Some((slot, u32::try_from(moved).ok()?)));
                return self.places[inst].is_some();
            }
            (&Op::Zero(mem, bytes), _) => return !mem.volatile && fits(bytes),
            (&Op::Copy { to, from, bytes }, _) => {
                return !to.volatile && !from.volatile && bytes <= MAX_AGGREGATE && fits(bytes);
            }
            (Op::Load(mem), _) => (mem, data.ty),
            (Op::Store(mem), 0) => (mem, function.ty(data.args[1])),
            _ => return false,
        };
        let accesses = &mut self.slots[slot].accesses;
        if accesses.last() != Some(&(offset, ty)) {
            accesses.push((offset, ty));
        }
        !mem.volatile && fits(ty.bytes())
    }
}
