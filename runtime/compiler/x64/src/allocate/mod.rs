//! Register allocation, in time linear in the size of the function. Afterwards every register is physical, and spills
//! are ordinary loads and stores.
//!
//! One walk visits the blocks in order, knowing which value each register holds. A live value that is in no register
//! is in its spill slot. When registers run out, the value that is needed last gives way, as in Belady's algorithm.
//!
//! - `lives` finds where values are used and live, and `demand` what a loop needs.
//! - `entry` decides what is in the registers where paths join, and `walk` gives instructions their registers.
//! - `edges` makes each jump deliver what its target expects, by the parallel moves of `moves`.
//! - `slots` places the spilled values in the frame.

mod demand;
mod edges;
mod entry;
mod lives;
mod moves;
mod registers;
mod slots;
mod walk;

use lives::Lives;
use moves::Mover;
use slots::Slots;
use walk::Walk;

use crate::machine::Function;

pub fn run(function: &mut Function) {
    let mover = Mover::new(function);
    let lives = Lives::of(function);
    let mut outcomes = Walk::new(function, &lives, mover).run();
    let mut slots = Slots::new(&lives);
    edges::resolve(function, &mut outcomes, &mut slots, mover);
    function.blocks.iter_mut().zip(outcomes).for_each(|(block, outcome)| block.insts = outcome.insts);
    slots.place(function);
}
