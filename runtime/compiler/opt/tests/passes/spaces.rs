use crate::{assert_counts, optimized};

/// A loop that stores through a pointer which starts at one of two others.
fn walk_from(first: &str, second: &str) -> String {
    optimized(&format!(
        "var g0 local 64 4 0 []
        var g1 local 64 4 0 []
        var g2 global 64 4 0 []
        fn f -> void {{ b0(c: bool, end: ptr):
            start: ptr = select c, {first}, {second}
            jump b1(start)
        b1(at: ptr):
            store.generic.4 at, 1:i32
            next: ptr = ptradd at, 4:i64
            more: bool = ne next, end
            branch more, b1(next), b2
        b2:
            return }}"
    ))
}

#[test]
fn a_generic_access_takes_the_space_that_all_its_origins_share() {
    assert_counts(&walk_from("g0", "g1"), &[("generic", 0), ("local", 1)]);
    assert_counts(&walk_from("0:ptr", "g2"), &[("generic", 0), ("global", 1)]);
    assert_counts(&walk_from("g0", "g2"), &[("generic", 1)]);
    assert_counts(&walk_from("g0", "end"), &[("generic", 1)]);
}
