//! Random kernels must give the same bits on the interpreter, on native code in every shape, and in Rust.
//!
//! `cargo test` runs a few seeds. For more, name a range; a failing program is shrunk and printed:
//!
//! ```text
//! DIFFERENTIAL_SEEDS=1000..50000 cargo test --release --test differential -- --nocapture
//! ```
//!
//! `DIFFERENTIAL_SETUPS=1,4` picks rows of `engines::SETUPS`. `DIFFERENTIAL_SHOW=1` prints each program before it
//! runs, which helps when generated code crashes.

mod engines;
mod evaluate;
mod generate;
mod number;
mod print;
mod program;
mod reduce;

use std::env;
use std::mem::discriminant;
use std::ops::Range;

use engines::{Failure, SETUPS, check};
use evaluate::evaluate;
use generate::generate;
use program::Program;

const QUICK_SEEDS: Range<u64> = 0..10;

fn numbers(variable: &str, separator: &str) -> Option<Vec<u64>> {
    let parse =
        |text: &str| text.parse().unwrap_or_else(|_| panic!("{variable} holds {text:?}, not a number"));
    Some(env::var(variable).ok()?.split(separator).map(parse).collect())
}

fn report(seed: u64, program: Program, setup: usize, failure: Failure) -> ! {
    let failure_of = |program: &Program| check(program, &evaluate(program).ok()?, SETUPS[setup]).err();
    eprintln!("seed {seed} fails on {:?}; shrinking it", SETUPS[setup]);
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let small = reduce::reduce(program, |candidate| {
        failure_of(candidate).is_some_and(|other| discriminant(&other) == discriminant(&failure))
    });
    std::panic::set_hook(hook);
    let (Failure::Error(problem) | Failure::Mismatch(problem)) = failure_of(&small).unwrap_or(failure);
    panic!("{small}\nseed {seed} on {:?}\nover {:?}:\n{problem}", SETUPS[setup], small.range);
}

#[test]
fn every_engine_and_shape_agrees_with_rust() {
    let seeds = numbers("DIFFERENTIAL_SEEDS", "..")
        .map_or(QUICK_SEEDS, |ends| ends[0]..ends.get(1).copied().unwrap_or(ends[0] + 1));
    let setups = numbers("DIFFERENTIAL_SETUPS", ",").unwrap_or_else(|| (0..SETUPS.len() as u64).collect());
    let (total, mut compared) = (seeds.clone().count(), 0);
    for seed in seeds {
        let program = generate(seed);
        if env::var_os("DIFFERENTIAL_SHOW").is_some() {
            eprintln!("{program}// {:?}", program.range);
        }
        let expected = match evaluate(&program) {
            Ok(expected) => expected,
            Err(undefined) => {
                eprintln!("seed {seed} is skipped: {}", undefined.0);
                continue;
            }
        };
        for &setup in &setups {
            eprintln!("seed {seed}, setup {setup}");
            if let Err(failure) = check(&program, &expected, SETUPS[setup as usize]) {
                report(seed, program, setup as usize, failure);
            }
        }
        compared += 1;
    }
    assert!(compared * 10 >= total * 8, "only {compared} of {total} programs had defined results");
}
