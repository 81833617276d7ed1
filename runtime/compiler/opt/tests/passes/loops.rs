use oxalis_ir::FuncId;

use crate::{VERIFY, assert_counts, checked, edge_pairs, optimized};

/// A function whose loop runs `body` with `i` from `start` while `i < end`. The body gives the next `sum` as `new`.
fn counting(signature: &str, setup: &str, [start, end]: [&str; 2], body: &str) -> String {
    format!(
        "{signature}:
            {setup}
            jump b1({start}, 0:i32)
        b1(i: i32, sum: i32):
            more: bool = slt i, {end}
            branch more, b2, b3
        b2:
            index: i64 = sext i
            bytes: i64 = mul index, 4:i64
            {body}
            next: i32 = add.nsw i, 1:i32
            jump b1(next, new)
        b3:
            return sum }}"
    )
}

const SCALARS: &str = "fn f -> i32 { b0(a: i32, b: i32)";
const BUFFERS: &str = "kernel f -> i32 { b0(a: ptr, b: ptr, n: i32)";

#[test]
fn unrolling_frees_a_private_array() {
    let body = "at: ptr = ptradd s0, bytes\n old: i32 = load.private.4 at\n store.private.4 s0, a\n new: i32 = add sum, old";
    let signature = "fn f -> i32 { slot s0 400 4\n b0(a: i32, b: i32)";
    let text = checked(
        &counting(signature, "zero.private.4.400 s0", ["0:i32", "100:i32"], body),
        edge_pairs(32).take(20),
    );
    assert_counts(&text, &[("slot", 0), ("branch", 0)]);
}

#[test]
fn a_window_around_an_unknown_is_unrolled() {
    let setup = "low: i32 = add.nsw a, -1:i32\n high: i32 = add.nsw a, 2:i32";
    let text =
        checked(&counting(SCALARS, setup, ["low", "high"], "new: i32 = xor sum, i"), (0..9).map(|a| [a, 0]));
    assert_counts(&text, &[("branch", 0)]);
}

#[test]
fn a_barrier_is_not_copied() {
    let text = optimized(&counting(BUFFERS, "", ["0:i32", "3:i32"], "barrier\n new: i32 = add sum, i"));
    assert_counts(&text, &[("barrier", 1)]);
}

/// The block that branches back to itself.
fn single_block_loop(text: &str) -> &str {
    let loops_back = |block: &&str| {
        let name = format!(" b{}(", block.split('(').next().unwrap_or_default());
        block.lines().any(|line| line.contains("branch") && line.contains(&name))
    };
    text.split("\nb").find(loops_back).unwrap_or_else(|| panic!("no such loop in\n{text}"))
}

#[test]
fn an_updated_location_stays_in_a_register() {
    let update = |space: &str| {
        let body = format!(
            "at: ptr = ptradd b, bytes\n x: i32 = load.{space}.4 at\n old: i32 = load.global.4 a
             new: i32 = add old, x\n store.global.4 a, new"
        );
        optimized(&counting(BUFFERS, "", ["0:i32", "n"], &body))
    };
    assert_counts(single_block_loop(&update("global")), &[("load", 1), ("store", 1)]);
    assert_counts(single_block_loop(&update("local")), &[("load", 1), ("store", 0)]);
}

#[test]
fn addresses_advance_without_multiplication_unless_they_may_wrap() {
    let tidied = |mul: &str| {
        let body = format!(
            "row: i32 = {mul} i, n\n wide: i64 = sext row\n at: ptr = ptradd a, wide
             x: i32 = load.global.4 at\n new: i32 = add sum, x"
        );
        let mut module = oxalis_ir::parse(&optimized(&counting(BUFFERS, "", ["0:i32", "n"], &body))).unwrap();
        oxalis_opt::tidy(&mut module.functions[FuncId(0)], &VERIFY);
        module.to_string()
    };
    assert_counts(single_block_loop(&tidied("mul.nsw")), &[("mul", 0), ("sext", 0)]);
    assert_counts(single_block_loop(&tidied("mul")), &[("mul", 1), ("sext", 1)]);
}

#[test]
fn an_invariant_divisor_is_inverted_once() {
    for (op, divisor) in
        ["sdiv", "udiv", "srem", "urem"].into_iter().flat_map(|op| [(op, "b"), (op, "small")])
    {
        let body = format!(
            "short: i32 = trunc b\n small: i64 = zext short
             x: i64 = sub a, index\n q: i64 = {op} x, {divisor}\n halves: i32x2 = bitcast q\n low: i32 = extract.0 halves
             high: i32 = extract.1 halves\n mixed: i32 = rotl sum, high\n new: i32 = add mixed, low"
        );
        let text = checked(
            &counting("fn f -> i32 { b0(a: i64, b: i64)", "", ["0:i32", "70:i32"], &body),
            edge_pairs(64),
        );
        assert_counts(single_block_loop(&text), &[("sdiv", 0), ("udiv", 0), ("umulhi", 1), ("mul", 1)]);
    }
}

#[test]
fn only_so_many_invariants_are_kept_live() {
    let store = |k| format!("x{k}: i32 = mul n, {}:i32\n store.global.4.volatile a, x{k}\n", 2 * k + 3);
    let body = (0..100).map(store).collect::<String>() + "new: i32 = add sum, i";
    let text = optimized(&counting(BUFFERS, "", ["0:i32", "n"], &body));
    assert_counts(single_block_loop(&text), &[("mul", 36)]);
}

#[test]
fn only_the_last_of_a_loops_unseen_stores_is_made() {
    let stores = |space: &str| {
        let body = format!(
            "at: ptr = ptradd b, bytes\n x: i32 = load.{space}.4 at\n new: i32 = add sum, x\n store.global.4 a, new"
        );
        optimized(&counting(BUFFERS, "", ["0:i32", "n"], &body))
    };
    assert_counts(single_block_loop(&stores("global")), &[("store", 1)]);
    assert_counts(single_block_loop(&stores("local")), &[("store", 0)]);
}

#[test]
fn many_lanes_share_one_division_by_a_changing_divisor() {
    for op in ["sdiv", "udiv", "srem", "urem"] {
        let body = format!(
            "by: i32 = sub b, i\n all: i32x16 = splat by\n same: i32x16 = splat a
             x: i32x16 = add same, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]:i32x16
             q: i32x16 = {op} x, all\n halves: i16x32 = bitcast q\n mixed: i16x32 = mul halves, halves
             words: i32x16 = bitcast mixed\n last: i32 = extract.15 words\n new: i32 = xor sum, last"
        );
        let text = checked(&counting(SCALARS, "", ["0:i32", "70:i32"], &body), edge_pairs(32).step_by(3));
        assert_counts(single_block_loop(&text), &[("sdiv", 0), ("udiv", 1), ("umulhi", 1)]);
    }
}
