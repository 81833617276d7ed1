use crate::{assert_counts, checked, edge_pairs, optimized};

#[test]
fn short_circuits_and_diamonds_become_selects() {
    let text = checked(
        "fn f -> i32 { b0(a: i32, b: i32):
            first: bool = slt a, 5:i32
            branch first, b1, b2(0:bool)
        b1:
            second: bool = ult b, a
            jump b2(second)
        b2(both: bool):
            branch both, b3, b4
        b3:
            x: i32 = mul a, b
            jump b5(x)
        b4:
            y: i32 = xor a, b
            jump b5(y)
        b5(result: i32):
            return result }",
        edge_pairs(32),
    );
    assert_counts(&text, &[("branch", 0), ("jump", 0)]);
}

fn diamond(then: &str, otherwise: &str) -> String {
    optimized(&format!(
        "kernel f -> void {{ b0(a: ptr, b: ptr, c: bool):
            branch c, b1, b2
        b1:
            {then}
            jump b3
        b2:
            {otherwise}
            jump b3
        b3:
            return }}"
    ))
}

#[test]
fn two_stores_to_one_place_become_one() {
    let text = diamond("store.global.4 a, 5:i32", "store.global.4 a, 7:i32");
    assert_counts(&text, &[("branch", 0), ("store", 1), ("select", 1)]);
}

#[test]
fn guarded_accesses_and_barriers_stay_guarded() {
    for then in ["store.global.4 b, 5:i32", "x: i32 = load.global.4 b\n store.global.4 a, x", "barrier"] {
        assert_counts(&diamond(then, "store.global.4 a, 7:i32"), &[("branch", 1)]);
    }
}

#[test]
fn a_cycle_with_two_entries_survives_losing_one() {
    let function = |first: &str| {
        format!(
            "fn f -> i32 {{ b0(a: i32, b: i32):
                c: bool = {first}
                branch c, b1(a, 0:i32), b2(b, 0:i32)
            b1(x: i32, i: i32):
                tripled: i32 = mul x, 3:i32
                jump b2(tripled, i)
            b2(y: i32, j: i32):
                next: i32 = add j, 1:i32
                again: bool = slt next, 4:i32
                branch again, b1(y, next), b3
            b3:
                return y }}"
        )
    };
    for first in ["slt a, b", "eq a, a", "ne a, a"] {
        checked(&function(first), edge_pairs(32));
    }
}
