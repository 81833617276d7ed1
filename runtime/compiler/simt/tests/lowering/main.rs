//! Every code shape must compute what the interpreter computes from the kernel as it was written.

mod barriers;
mod choices;
mod control;
mod harness;
mod memory;
mod random;
mod strips;
mod sub_groups;
