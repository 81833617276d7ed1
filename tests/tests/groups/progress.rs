//! Work-items that wait for each other by spinning all finish.

use oxalis_tests::{NdRange, output};

use crate::program;

#[test]
fn locks_are_released() {
    let locks = [
        ("while (atomic_exchange(lock, 1));", "atomic_store(lock, 0);"),
        (
            "int free; do free = 0; while (!atomic_compare_exchange_weak(lock, &free, 1));",
            "atomic_store(lock, 0);",
        ),
        ("while (atomic_load(lock) || atomic_fetch_or(lock, 1));", "atomic_fetch_and(lock, 0);"),
        ("while (atomic_fetch_add(lock, 1)) atomic_fetch_sub(lock, 1);", "atomic_fetch_sub(lock, 1);"),
        (
            "int ticket = atomic_fetch_add(lock, 1); while (atomic_load(lock + 1) != ticket);",
            "atomic_fetch_add(lock + 1, 1);",
        ),
    ];
    for ((take, release), attribute) in locks.into_iter().zip(["", "", "__attribute__((noinline))", "", ""]) {
        let built = program(&format!(
            "{attribute} void take(global atomic_int *lock) {{ {take} }}
            kernel void k(global atomic_int *lock, global int *count) {{ take(lock); ++*count; {release} }}"
        ));
        let mut count = [0];
        built.run("k", NdRange::new([96]).local([48]), [output(&mut [0; 2]), output(&mut count)]);
        assert_eq!(count, [96], "{take}");
    }
}

/// The last takes its turn first, and each passes on a sum in plain memory. Barriers come before and after.
fn relay(id: &str, count: &str, leader: &str, add: &str) -> [i32; 40] {
    let built = program(&format!(
        "kernel void k(global int *out) {{
            local atomic_int turn;
            local int sum;
            if (get_local_id(0) == 0) {{ atomic_init(&turn, {count} - 1); sum = 0; }}
            barrier(CLK_LOCAL_MEM_FENCE);
            int own = {add}, before = 0;
            if ({leader}) {{
                while (atomic_load_explicit(&turn, memory_order_acquire, memory_scope_work_group) != {id});
                before = sum;
                sum = before + own;
                atomic_store_explicit(&turn, {id} - 1, memory_order_release, memory_scope_work_group);
            }}
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = 100 * before + sum;
        }}"
    ));
    let mut out = [0; 40];
    built.run("k", NdRange::new([40]).local([20]), [output(&mut out)]);
    out
}

#[test]
fn work_items_wait_for_later_ones() {
    let out = relay("get_local_id(0)", "get_local_size(0)", "true", "1");
    assert_eq!(out, std::array::from_fn(|i| 100 * (19 - i as i32 % 20) + 20));
}

#[test]
fn sub_groups_wait_for_later_ones() {
    let out =
        relay("get_sub_group_id()", "get_num_sub_groups()", "sub_group_elect()", "sub_group_reduce_add(1)");
    let expected = |i| match i % 20 {
        0 => 1220,
        8 => 420,
        _ => 20,
    };
    assert_eq!(out, std::array::from_fn(expected));
}
