//! Brings the work-items of a sub-group together at their exchanges.
//!
//! Each runs alone until it stops. Of those stopped at an exchange, the ones that have got least far make it
//! together. How far is told by the trips made in each loop around, and then by the place in the code.

use oxalis_ir::abi::SUB_GROUP_SIZE;
use oxalis_ir::cfg::{Cfg, Dominators, Loops};
use oxalis_ir::{Block, Function, SubGroupOp};

use crate::item::{Group, Item, Stop};

/// A function's order and loops.
pub struct Structure {
    cfg: Cfg,
    loops: Loops,
}

impl Structure {
    pub fn of(function: &Function) -> Self {
        let cfg = Cfg::of(function);
        Self { loops: Loops::of(&cfg, &Dominators::of(&cfg)), cfg }
    }

    /// A counter for each loop.
    pub fn trips(&self) -> Vec<u64> {
        vec![0; self.loops.loops.len()]
    }

    /// Notes that a work-item follows an edge.
    pub fn count_trip(&self, trips: &mut [u64], from: Block, to: Block) {
        if let Some(id) = self.loops.innermost(to).filter(|&id| self.loops[id].header == to) {
            let count = &mut trips[id.0 as usize];
            *count = if self.loops.contains(id, from) { *count + 1 } else { 0 };
        }
    }

    /// Numbers that grow, in dictionary order, as a work-item goes through the function.
    pub fn progress(&self, trips: &[u64], block: Block, next: usize) -> Vec<u64> {
        let position = |block| self.cfg.position(block) as u64;
        let mut numbers = vec![next as u64, position(block)];
        for id in self.loops.around(block) {
            numbers.extend([trips[id.0 as usize], position(self.loops[id].header)]);
        }
        numbers.reverse();
        numbers
    }
}

/// The work-items of one sub-group that have not returned, with the reason for which each has stopped.
#[derive(Default)]
pub struct SubGroup<'i>(Vec<(Item<'i>, Stop)>);

impl<'i> SubGroup<'i> {
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a work-item has stopped only to let others run.
    pub fn has_yielded(&self) -> bool {
        self.0.iter().any(|(_, stop)| matches!(stop, Stop::Yield))
    }

    /// Takes away the work-items that have yielded or, if the barrier is open, all.
    pub fn take(&mut self, is_open: bool) -> Vec<Item<'i>> {
        let taken = self.0.extract_if(.., |(_, stop)| is_open || matches!(stop, Stop::Yield));
        taken.map(|(item, _)| item).collect()
    }

    /// Runs a work-item until it stops. It joins the sub-group, or `idle` if it has returned.
    ///
    /// # Safety
    /// Every address that the code uses must be valid for that use.
    pub unsafe fn run(&mut self, mut item: Item<'i>, group: &Group<'_>, idle: &mut Vec<Item<'i>>) {
        // SAFETY: the caller vouches for the accesses.
        match unsafe { item.run(Some(group)) } {
            Stop::Returned(_) => idle.push(item),
            stop => self.0.push((item, stop)),
        }
    }

    /// Makes exchanges until no work-item waits at one, or one that has yielded might still join it.
    ///
    /// # Safety
    /// As for [`Self::run`].
    pub unsafe fn settle(&mut self, group: &Group<'_>, idle: &mut Vec<Item<'i>>) {
        while let Some((op, mut active)) = self.take_hindmost() {
            active.sort_by_key(|item| item.lane);
            exchange(op, &mut active);
            // SAFETY: the caller vouches for the accesses.
            active.into_iter().for_each(|item| unsafe { self.run(item, group, idle) });
        }
    }

    fn take_hindmost(&mut self) -> Option<(SubGroupOp, Vec<Item<'i>>)> {
        let waiting = |(item, stop): &(Item<'_>, Stop)| match *stop {
            Stop::Exchange(op) => Some((item.progress(), op)),
            _ => None,
        };
        let least = self.0.iter().filter_map(waiting).min().filter(|_| !self.has_yielded())?;
        let active = self.0.extract_if(.., |member| waiting(member).as_ref() == Some(&least));
        Some((least.1, active.map(|(item, _)| item).collect()))
    }
}

fn exchange(op: SubGroupOp, active: &mut [Item<'_>]) {
    if op == SubGroupOp::Barrier {
        return;
    }
    let mut values = [0; SUB_GROUP_SIZE as usize];
    active.iter().for_each(|item| values[item.lane] = item.operand(0));
    for item in active {
        match op {
            SubGroupOp::Shuffle => item.give(&[values[item.operand(1) as usize % values.len()]]),
            SubGroupOp::Ballot => item.give(&[values.iter().rev().fold(0, |bits, bit| bits << 1 | bit)]),
            _ => item.give(&values),
        }
    }
}
