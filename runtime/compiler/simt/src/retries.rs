//! Keeps a lane that waits from holding up the other lanes of its sub-group.
//!
//! Lanes that leave a loop wait outside it for the rest, so the one that has taken a lock would never release it.
//! A *stretch* is a waiting loop and all that follows it up to the next exchange or barrier. Each stretch becomes one
//! loop, in which a lane that has to wait sits out the rest of the trip and resumes on the next.

use oxalis_ir::cfg::{Cfg, Dominators, Loops};
use oxalis_ir::{Block, Builder, Edge, Function, IdVec, Op, Terminator, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::emit::{Variable, switch};
use crate::untangle::demote;

/// Takes a kernel that `waits::mark` has marked. The result may be irreducible.
pub fn enclose(kernel: &mut Function) {
    let loops = Structure::of(kernel).loops;
    let has_fence = |&latch: &Block| kernel[latch].insts.iter().any(|&inst| kernel[inst].op == Op::Fence);
    let waiting = loops.loops.values().filter(|data| data.latches.iter().any(has_fence));
    let waiting: FxHashSet<Block> = waiting.map(|data| data.header).collect();
    isolate_ends(kernel);
    demote(kernel);
    let structure = Structure::of(kernel);
    for stretch in structure.stretches(kernel, &waiting) {
        let retries = |from, to| waiting.contains(&to) && structure.dominators.dominates(to, from);
        close(kernel, &stretch, retries);
    }
    oxalis_opt::promote_slots(kernel);
}

/// Makes each return, exchange and barrier begin a block, so that a stretch can take all before it.
fn isolate_ends(kernel: &mut Function) {
    for block in kernel.blocks.ids() {
        let first = kernel[block].insts.iter().position(|&inst| kernel[inst].op.is_convergent());
        let returns = matches!(kernel[block].terminator, Terminator::Return(_));
        if let Some(at) = first.or(returns.then_some(kernel[block].insts.len())) {
            split(kernel, block, at);
        }
    }
}

/// Moves the end of a block to a new one, which it returns.
fn split(kernel: &mut Function, block: Block, at: usize) -> Block {
    let rest = kernel.add_block();
    kernel[rest].insts = kernel[block].insts.split_off(at);
    kernel[rest].terminator =
        std::mem::replace(&mut kernel[block].terminator, Terminator::Jump(Edge::new(rest, &[])));
    rest
}

struct Structure {
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
}

impl Structure {
    fn of(kernel: &Function) -> Self {
        let cfg = Cfg::of(kernel);
        let dominators = Dominators::of(&cfg);
        Self { loops: Loops::of(&cfg, &dominators), cfg, dominators }
    }

    /// The blocks of each stretch. Only the first is entered from outside.
    fn stretches(&self, kernel: &Function, waiting: &FxHashSet<Block>) -> Vec<Vec<Block>> {
        let mut ends = IdVec::filled(false, kernel.blocks.len());
        for &block in &self.cfg.order {
            if kernel[block].insts.iter().any(|&inst| kernel[inst].op.is_convergent()) {
                ends[block] = true;
                self.loops.around(block).for_each(|id| ends[self.loops[id].header] = true);
            }
            ends[block] |= matches!(kernel[block].terminator, Terminator::Return(_));
        }
        let (mut stretches, mut owner) = (Vec::<Vec<Block>>::new(), IdVec::filled(None, ends.len()));
        for &block in self.cfg.order.iter().filter(|&&block| !ends[block]) {
            let forward = |&&from: &&Block| !self.dominators.dominates(block, from);
            let mut owners = self.cfg.predecessors[block].iter().filter(forward).map(|&from| owner[from]);
            let common = owners.next().flatten().filter(|&first| owners.all(|other| other == Some(first)));
            owner[block] = common.or_else(|| {
                waiting.contains(&block).then(|| {
                    stretches.push(Vec::new());
                    stretches.len() - 1
                })
            });
            owner[block].into_iter().for_each(|index: usize| stretches[index].push(block));
        }
        stretches
    }
}

/// Leads a stretch's exits, and the back edges that are `retries`, to the end of one loop around it.
fn close(kernel: &mut Function, stretch: &[Block], retries: impl Fn(Block, Block) -> bool) {
    let (first, inside) = (stretch[0], FxHashSet::from_iter(stretch.iter().copied()));
    let moved = split(kernel, first, 0);
    let place = |block| if block == first { moved } else { block };
    let [top, bottom, after] = [(); 3].map(|()| kernel.add_block());
    let mut out = Builder::new(kernel, first);
    let (next, again) = (Variable::new(&mut out, Type::I32), Variable::new(&mut out, Type::BOOL));
    next.clear(&mut out);
    out.jump(top, &[]);

    // Where a lane can go on, after the loop and within it, each with its number.
    let mut choices = [Vec::new(), vec![(0, moved)]];
    let mut numbers = FxHashMap::from_iter([(moved, 0)]);
    for &block in stretch {
        let mut terminator = out[place(block)].terminator.clone();
        for edge in terminator
            .edges_mut()
            .iter_mut()
            .filter(|edge| !inside.contains(&edge.to) || retries(block, edge.to))
        {
            let (stays, target) = (inside.contains(&edge.to), place(edge.to));
            let list = &mut choices[usize::from(stays)];
            let number = *numbers.entry(target).or_insert_with(|| {
                list.push((list.len(), target));
                list.len() - 1
            });
            out.block = out.add_block();
            edge.to = out.block;
            for (variable, ty, bits) in [(next, Type::I32, number as u64), (again, Type::BOOL, stays.into())]
            {
                let value = out.constant(ty, bits);
                variable.set(&mut out, value);
            }
            out.jump(bottom, &[]);
        }
        out[place(block)].terminator = terminator;
    }
    out.block = bottom;
    let repeats = again.get(&mut out);
    out.branch(repeats, top, after);
    for (block, choices) in [after, top].into_iter().zip(choices).filter(|(_, choices)| !choices.is_empty()) {
        out.block = block;
        let number = next.get(&mut out);
        switch(&mut out, number, &choices);
    }
}
