//! The optimiser on the IR's text form: what each pass achieves, and that results keep their bits.

mod arithmetic;
mod calls;
mod control;
mod loops;
mod memory;
mod spaces;

use oxalis_interp::Interpreter;
use oxalis_ir::{FuncId, Module};
use oxalis_opt::{Launch, Options, optimize_for, tidy};

const VERIFY: Options = Options { verify: true, exact_reads: false };

fn last(module: &Module) -> FuncId {
    module.functions.ids().next_back().expect("there is a function")
}

fn optimized_for(text: &str, launch: Launch) -> Module {
    let mut module = oxalis_ir::parse(text).unwrap();
    oxalis_ir::verify(&module).unwrap();
    let kernel = last(&module);
    optimize_for(&mut module, kernel, launch, &VERIFY);
    module
}

/// The text of the last function after optimisation.
fn optimized(text: &str) -> String {
    let module = optimized_for(text, Launch::default());
    module.functions[last(&module)].to_string()
}

/// Optimises and tidies a function of two scalars, checks that it still gives the same results, and returns its text.
fn checked(text: &str, inputs: impl IntoIterator<Item = [u64; 2]>) -> String {
    let mut module = optimized_for(text, Launch::default());
    let entry = last(&module);
    tidy(&mut module.functions[entry], &VERIFY);
    let after = module.functions[entry].to_string();
    let engines = [oxalis_ir::parse(text).unwrap(), module].map(|module| Interpreter::new(module, entry));
    for [a, b] in inputs {
        // SAFETY: these functions touch only their own slots.
        let [expected, actual] = engines.each_ref().map(|engine| unsafe { engine.call(&[&[a], &[b]]) });
        assert_eq!(actual, expected, "on {a:#x} and {b:#x}:\n{text}\nbecame\n{after}");
    }
    after
}

/// All pairs of some numbers at the edges of a width.
fn edge_pairs(bits: u32) -> impl Iterator<Item = [u64; 2]> {
    let (ones, sign) = (u64::MAX >> (64 - bits), 1 << (bits - 1));
    let edges = [
        0,
        1,
        2,
        3,
        7,
        100,
        sign - 1,
        sign,
        sign + 1,
        ones - 6,
        ones - 1,
        ones,
        0x9e37_79b9_7f4a_7c15 & ones,
    ];
    edges.into_iter().flat_map(move |a| edges.map(|b| [a, b]))
}

/// Checks how often each word occurs in a function's text.
#[track_caller]
fn assert_counts(text: &str, expected: &[(&str, usize)]) {
    for &(word, count) in expected {
        assert_eq!(
            text.split([' ', '.', '\n']).filter(|&found| found == word).count(),
            count,
            "{word} in\n{text}"
        );
    }
}
