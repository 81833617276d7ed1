use oxalis_ir::Op;
use oxalis_opt::{Launch, forced_growth};

use crate::{assert_counts, last, optimized_for};

/// Functions that each call the one before twice, down to `leaf`.
fn doubling(depth: usize, leaf: &str) -> String {
    let first = format!(
        "fn f0 -> i64 {{ b0(a: i64):\n {leaf}\n id: i64 = local_id.0\n x: i64 = mul a, id\n return x }}\n"
    );
    (1..=depth).fold(first, |text, level| {
        let call = format!("call.{}", level - 1);
        text + &format!(
            "fn f{level} -> i64 {{ b0(a: i64):\n x: i64 = {call} a\n y: i64 = {call} x\n return y }}\n"
        )
    })
}

#[test]
fn growth_is_bounded_and_queries_reach_the_kernel() {
    let module = optimized_for(&doubling(60, ""), Launch::default());
    assert!(module.functions.values().map(|function| function.insts().count()).sum::<usize>() < 200_000);
    for (id, function) in module.functions.iter() {
        assert_eq!(function.insts().any(|inst| matches!(inst.op, Op::Query(..))), id == last(&module));
    }
}

#[test]
fn barriers_are_inlined_against_the_wish_of_the_source() {
    let module =
        optimized_for(&doubling(3, "barrier").replace("-> i64", "-> i64 noinline"), Launch::default());
    assert_counts(&module.to_string(), &[("barrier", 8), ("call", 0)]);
}

#[test]
fn forced_growth_is_known_beforehand() {
    let growth = |leaf| {
        let module = oxalis_ir::parse(&doubling(100, leaf)).unwrap();
        forced_growth(&module, last(&module))
    };
    assert_eq!((growth(""), growth("barrier")), (0, usize::MAX));
}
