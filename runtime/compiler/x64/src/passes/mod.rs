//! The passes between instruction selection and register allocation. Each takes linear time.

mod dead;
mod fold;
mod operands;
mod schedule;

use crate::machine::{Function, Pool};

pub fn run(function: &mut Function, pool: &Pool) {
    dead::remove(function);
    fold::loads(function);
    schedule::run(function);
    operands::arrange(function, pool);
}
