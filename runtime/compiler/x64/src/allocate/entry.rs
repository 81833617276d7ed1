//! Decides what the registers hold at the start of a block. Nothing is moved here: `edges` does that.

use smallvec::SmallVec;

use super::demand::LoopDemand;
use super::registers::{CALLER_SAVED, CLASSES, Contents, Set, bit, class, members};
use super::walk::{Expected, Walk};
use crate::machine::Reg;

/// So many of a loop's parameters start each trip in registers, whatever else the loop needs.
const LEAST_PARAMETERS: i32 = 6;

impl Walk<'_> {
    pub(super) fn enter(&mut self) {
        let (number, lives, blocks) = (self.block, self.lives, &self.function.blocks);
        let facts = &lives.blocks[number as usize];
        let earlier =
            facts.predecessors.iter().map(|&from| from as usize).filter(|&from| from < number as usize);
        // The registers stay as the likeliest predecessor leaves them.
        let Some(main) = earlier.clone().min_by_key(|&from| blocks[from].cold) else { return };
        let before = self.outcomes[main].exit;
        self.contents = before;
        self.contents.retain(|value| lives.is_live_in(value, number));
        earlier
            .filter(|&from| from != main && blocks[from].cold == blocks[main].cold)
            .for_each(|from| self.agree_with(from));

        let params = blocks[number as usize].params.iter().copied().zip(&blocks[main].args);
        let params: Params = params.map(|(param, &arg)| (param, before.find(arg))).collect();
        params.iter().for_each(|&(param, _)| self.expected[param.vreg()] = Expected::Anywhere);
        match facts.loop_end {
            Some(last) => self.enter_loop(params.clone(), last),
            None => self.enter_join(&params),
        }
        for (param, _) in params {
            self.expected[param.vreg()] =
                self.contents.find(param).map_or(Expected::Memory, Expected::Register);
        }
    }

    /// Spares another predecessor the stores and loads that may be of no use.
    fn agree_with(&mut self, from: usize) {
        for register in members(self.contents.used) {
            let (value, other) = (self.contents.value(register), &self.outcomes[from].exit);
            match other.find(value) {
                Some(there) => self.contents.dirty |= Set::from(other.is_dirty(there)) << register,
                None if !self.contents.is_dirty(register) && self.pinned(value).is_none() => {
                    self.contents.clear(register)
                }
                None => {}
            }
        }
    }

    /// Gives parameters the registers of their arguments where those are free, and returns the others.
    fn inherit(&mut self, params: &[(Reg, Option<u8>)], blocked: Set) -> SmallVec<[Reg; 8]> {
        let mut rest = SmallVec::new();
        for &(param, source) in params {
            match source.filter(|&register| (self.contents.used | blocked) & bit(register) == 0) {
                Some(register) => self.contents.put(register, param, true),
                None => rest.push(param),
            }
        }
        rest
    }

    fn enter_join(&mut self, params: &Params) {
        // Where a parameter goes next counts for more than where one of its arguments comes from.
        let mut rest = Params::new();
        for &(param, source) in params {
            match self.wanted(param).filter(|&register| self.contents.used & bit(register) == 0) {
                Some(register) => self.contents.put(register, param, true),
                None => rest.push((param, source)),
            }
        }
        for param in self.inherit(&rest, 0) {
            let register = self.free_register(param, 0).or_else(|| {
                let victim = self.victim(CLASSES[class(param)])?;
                (self.distance(self.contents.value(victim)) > self.distance(param)).then_some(victim)
            });
            register.into_iter().for_each(|register| self.contents.put(register, param, true));
        }
    }

    /// The loop's own values come first. What they leave goes to the invariants that it uses most, and then to
    /// values that only pass through.
    fn enter_loop(&mut self, mut params: Params, last: u32) {
        let demand = LoopDemand::of(self.function, self.lives, &self.demands, self.block, last);
        let before = std::mem::replace(&mut self.contents, Contents::EMPTY);
        params.sort_by_key(|&(param, _)| self.lives.uses[self.lives[param].first_use as usize].position);
        // Values that calls would destroy are no better off elsewhere once the preserved registers are taken.
        let reserved = if demand.clobbers == CALLER_SAVED { 0 } else { demand.clobbers };
        for (index, registers) in CLASSES.into_iter().enumerate() {
            let mut own: Params =
                params.iter().copied().filter(|&(param, _)| class(param) == index).collect();
            let mut spare = (registers & !reserved).count_ones() as i32 - demand.own[index];
            if spare < 0 {
                own.truncate((own.len() as i32 + spare - 1).max(LEAST_PARAMETERS) as usize);
            }
            let used = demand.invariants.iter().copied().filter(|&value| class(value) == index);
            let is_crowded = used.clone().count() as i32 > spare;
            // One register is left for loading the rest.
            spare -= i32::from(is_crowded);
            let room = (spare.max(0) as usize).min((registers & !demand.clobbers).count_ones() as usize);
            let mut kept: SmallVec<[Reg; 16]> = used.take(room).collect();
            for value in members(before.used & registers).map(|register| before.value(register)) {
                if kept.len() < room && !kept.contains(&value) {
                    kept.push(value);
                }
            }
            self.keep(&kept, &before, demand.clobbers);
            if is_crowded || !demand.is_innermost {
                // Any that has to give way for a while then needs no store in the loop.
                self.contents.dirty &= !registers;
            }
            for param in self.inherit(&own, reserved) {
                let register =
                    self.free_register(param, demand.clobbers).or_else(|| self.free_register(param, 0));
                register.into_iter().for_each(|register| self.contents.put(register, param, true));
            }
        }
    }

    /// Puts values in registers, those that they are in already if possible.
    fn keep(&mut self, values: &[Reg], before: &Contents, blocked: Set) {
        let stays = |value| before.find(value).filter(|&register| blocked & bit(register) == 0);
        let (staying, moving): (SmallVec<[Reg; 16]>, SmallVec<[Reg; 16]>) =
            values.iter().copied().partition(|&value| stays(value).is_some());
        for value in staying.into_iter().chain(moving) {
            if let Some(register) = stays(value).or_else(|| self.free_register(value, blocked)) {
                self.contents.put(
                    register,
                    value,
                    before.find(value).is_some_and(|old| before.is_dirty(old)),
                );
                self.expected[value.vreg()] = Expected::Register(register);
            }
        }
    }
}

/// Block parameters, each with the register in which its argument arrives.
type Params = SmallVec<[(Reg, Option<u8>); 8]>;
