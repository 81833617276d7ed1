use crate::{assert_counts, checked, edge_pairs, optimized};

#[test]
fn unions_copies_and_partial_clears_become_values() {
    let text = checked(
        "fn f -> i64 { slot s0 16 8
            slot s1 16 8
        b0(a: i32, b: i32):
            zero.private.8.16 s0
            high: ptr = ptradd s0, 4:i64
            store.private.4 s0, a
            store.private.4 high, b
            odd: ptr = ptradd s0, 3:i64
            store.private.1 odd, [1, 2, 3]:i8x3
            zero.private.1.1 s0
            copy.private.8.private.8.16 s1, s0
            whole: i64 = load.private.8 s1
            return whole }",
        edge_pairs(32),
    );
    assert_counts(&text, &[("slot", 0), ("load", 0), ("store", 0)]);
}

#[test]
fn a_slot_stays_if_it_is_volatile_or_indexed() {
    let text = optimized(
        "fn f -> i32 { slot s0 4 4
            slot s1 16 4
        b0(offset: i64):
            store.private.4.volatile s0, 1:i32
            store.private.4 s1, 2:i32
            at: ptr = ptradd s1, offset
            x: i32 = load.private.4 at
            return x }",
    );
    assert_counts(&text, &[("slot", 2), ("store", 2)]);
}

fn loads_around(between: &str) -> usize {
    let text = optimized(&format!(
        "kernel f -> void {{ b0(a: ptr, b: ptr):
            next: ptr = ptradd a, 4:i64
            x: i32 = load.global.4 a
            {between}
            y: i32 = load.global.4 a
            sum: i32 = add x, y
            store.global.4 b, sum
            return }}"
    ));
    text.matches("load").count()
}

#[test]
fn a_load_is_repeated_only_if_its_bytes_may_have_changed() {
    assert_eq!(loads_around("store.global.4 next, 1:i32"), 1);
    assert_eq!(loads_around("store.local.4 b, 1:i32"), 1);
    assert_eq!(loads_around("store.global.4 a, 1:i32"), 1);
    assert_eq!(loads_around("store.global.4 b, 1:i32"), 2);
    assert_eq!(loads_around("store.global.1 a, 1:i8"), 2);
    assert_eq!(loads_around("barrier"), 2);
    assert_eq!(loads_around("old: i32 = atomic.add.global.4 next, 1:i32"), 2);
}

#[test]
fn a_store_dies_only_if_nothing_can_read_it() {
    let stores_around = |between: &str| {
        let first = "kernel f -> void { b0(a: ptr, b: ptr):\n store.global.4 a, 1:i32";
        optimized(&format!("{first}\n{between}\n store.global.4 a, x\n return }}")).matches("store").count()
    };
    assert_eq!(stores_around("x: i32 = load.local.4 b"), 1);
    assert_eq!(stores_around("x: i32 = load.global.4 b"), 2);
    assert_eq!(stores_around("barrier\n x: i32 = load.local.4 b"), 2);
}

#[test]
fn constant_variables_are_read_at_compile_time() {
    let text = optimized(
        "var g0 constant 8 4 0 [1, 0, 0, 0, 44, 1]
        fn f -> i32 { b0:
            at: ptr = ptradd g0, 4:i64
            x: i32 = load.constant.4 at
            return x }",
    );
    assert!(text.contains("return 300:i32"), "{text}");
}

#[test]
fn a_constant_leaves_an_index_only_under_a_promise() {
    let address = |add: &str| {
        optimized(&format!(
            "fn f -> ptr {{ b0(a: ptr, i: i32):
                next: i32 = {add} i, 1:i32
                wide: i64 = sext next
                bytes: i64 = mul wide, 4:i64
                at: ptr = ptradd a, bytes
                return at }}"
        ))
    };
    assert_counts(&address("add.nsw"), &[("add", 0), ("ptradd", 2)]);
    assert_counts(&address("add"), &[("add", 1), ("ptradd", 1)]);
}
