//! The built-in functions, each against an evaluation in Rust or a value that the specification prescribes.

mod atomics;
mod bits;
mod conversions;
mod images;
mod integers;
mod lanes;
mod maths;
mod memory;
mod printf;
mod vectors;
