//! Work-items that wait for each other by spinning all finish.

use oxalis_driver::{Compiler, Config};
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
        (
            "while (atomic_flag_test_and_set((global atomic_flag *)lock)) while (atomic_load(lock));",
            "atomic_store(lock, 0);",
        ),
        ("while (atomic_fetch_add(lock, 1)) atomic_fetch_sub(lock, 1);", "atomic_fetch_sub(lock, 1);"),
        (
            "int ticket = atomic_fetch_add(lock, 1); while (atomic_load(lock + 1) != ticket);",
            "atomic_fetch_add(lock + 1, 1);",
        ),
    ];
    for ((take, release), attribute) in
        locks.into_iter().zip(["", "", "__attribute__((noinline))", "", "", ""])
    {
        // The second kernel has to run in lanes.
        let built = program(&format!(
            "{attribute} void take(global atomic_int *lock) {{ {take} }}
            kernel void alone(global atomic_int *lock, global int *count) {{ take(lock); ++*count; {release} }}
            kernel void together(global atomic_int *lock, global int *count) {{
                for (int round = 0; round < 2; round++) {{
                    for (int i = 0; i < get_local_id(0) % 3; i++) {{ take(lock); ++*count; {release} }}
                    int step = sub_group_reduce_add(100);
                    take(lock); *count += step; {release}
                }}
            }}"
        ));
        for (kernel, expected) in [("alone", 48), ("together", 2 * 48 * 801)] {
            let mut count = [0];
            built.run(kernel, NdRange::new([48]).local([24]), [output(&mut [0; 2]), output(&mut count)]);
            assert_eq!(count, [expected], "{kernel}: {take}");
        }
    }
}

#[test]
fn a_loop_may_wait_through_a_call_or_with_a_delay() {
    let waits = [
        "while (!is_next(turn, id));",
        "for (int delay = 1; atomic_load(turn) != id; delay *= 2) for (int i = 0; i < delay % 9; i++) out[id]++;",
        "int seen = 0; do seen |= atomic_fetch_add(turn, 0) == id; while (!seen);",
        "while (atomic_cmpxchg((volatile global int *)turn, id, -1) != id);",
    ];
    for wait in waits {
        let built = program(&format!(
            "__attribute__((noinline)) bool is_next(global atomic_int *turn, int id) {{ return atomic_load(turn) == id; }}
            kernel void k(global atomic_int *turn, global int *out) {{
                int id = 11 - get_global_id(0);
                {wait}
                atomic_store(turn, id + 1);
            }}"
        ));
        let mut turn = [0];
        built.run("k", NdRange::new([12]).local([12]), [output(&mut turn), output(&mut [0; 12])]);
        assert_eq!(turn, [12], "{wait}");
    }
}

/// The last takes its turn first, and each passes on a sum in plain memory. Barriers come before and after.
fn relay(id: &str, count: &str, leader: &str, add: &str) -> [i32; 40] {
    let built = program(&format!(
        "__attribute__((noinline)) void wait(atomic_int *turn, int id) {{
            while (atomic_load_explicit(turn, memory_order_acquire, memory_scope_work_group) != id);
        }}
        kernel void k(global int *out) {{
            local atomic_int turn;
            local int sum;
            if (get_local_id(0) == 0) {{ atomic_init(&turn, {count} - 1); sum = 0; }}
            barrier(CLK_LOCAL_MEM_FENCE);
            int own = {add}, before = 0;
            if ({leader}) {{
                wait(&turn, {id});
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
    for one in ["1", "sub_group_reduce_max(1)"] {
        let out = relay("get_local_id(0)", "get_local_size(0)", "true", one);
        assert_eq!(out, std::array::from_fn(|i| 100 * (19 - i as i32 % 20) + 20), "{one}");
    }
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

#[test]
fn loops_that_end_unaided_are_not_taken_for_waits() {
    let add = "int old = *p, seen; do { seen = old; old = atomic_cmpxchg(p, seen, seen * 3); } while (old != seen);";
    let loops = [
        (add, false),
        (&format!("for (float w = x[i]; w > 0; w = x[(int)w]) {{ {add} }}"), false),
        ("int old; do old = *p; while (atomic_cmpxchg(p, old, old ^ i) != old);", false),
        ("while ((i = atomic_inc(p)) < 1000) x[i] = 1;", false),
        ("while (p[i] != i) i = p[i]; x[i] = 1;", false),
        ("for (int j = 0; j < i; j++) if (*p) x[j]++;", false),
        ("atomic_fetch_max((global atomic_float *)p, x[i]);", false),
        ("while (*p != i) x[i]++;", true),
    ];
    for (body, waits) in loops {
        let source = format!(
            "kernel void k(volatile global int *p, global float *x) {{ int i = get_global_id(0); {body} }}"
        );
        let binary =
            Compiler::new(Config::default()).build(source.as_bytes(), "-cl-std=CL3.0").unwrap().binary;
        let range =
            oxalis_driver::NdRange { dimensions: 1, offset: [0; 3], global: [1024, 1, 1], local: None };
        let remarks = binary.kernels()[0].listing(&range, 1).unwrap().remarks;
        assert_eq!(remarks[0].contains("may wait"), waits, "{body}: {remarks:?}");
    }
}

#[test]
fn a_sub_group_may_wait_for_another_in_any_way() {
    let waits = [
        "while (!sub_group_all(atomic_load(flag)));",
        "for (int i = 0; !atomic_load(flag + i); i = (i + 1) % 3);",
        "for (int spins = 0; !atomic_load(flag) && spins < 1000000; spins++);",
        "for (int seen = 0; !seen; sub_group_barrier(CLK_LOCAL_MEM_FENCE)) {
            if (get_sub_group_local_id() == 0) told = atomic_load(flag);
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            seen = told;
        }",
    ];
    for wait in waits {
        let built = program(&format!(
            "kernel void k(global atomic_int *flag, global int *out) {{
                local int told;
                if (get_sub_group_id() == 0) {{ {wait} }} else atomic_store(flag, 1);
                out[get_local_id(0)] = atomic_load(flag);
            }}"
        ));
        let mut out = [0; 16];
        built.run("k", NdRange::new([16]).local([16]), [output(&mut [0; 3]), output(&mut out)]);
        assert_eq!(out, [1; 16], "{wait}");
    }
}
