//! Atomic functions, with many work-groups contending for each location.

use oxalis_tests::{NdRange, build, output};

const ITEMS: usize = 512;

#[test]
fn updates_lose_nothing() {
    for (element, prefix) in [("int", "atomic"), ("long", "atom")] {
        let source = "kernel void k(global long *cells) {
            #define CELL(n) ((global T *)(cells + n))
            T i = get_global_id(0);
            F_add(CELL(0), i);
            F_sub(CELL(1), 2);
            F_inc(CELL(2));
            F_dec(CELL(3));
            F_min(CELL(4), i - 9);
            F_max((global uT *)CELL(5), (uT)-i);
            F_or(CELL(6), 1 << i % 7);
            F_xor(CELL(7), i + 1);
            for (T seen = 0, old; (old = F_cmpxchg(CELL(8), seen, seen + 3)) != seen;) seen = old;
        }";
        let source = source.replace("F_", &format!("{prefix}_"));
        let mut cells = [0_i64; 9];
        let program = build(source, &format!("-DT={element} -DuT=u{element}"));
        program.run("k", NdRange::from(ITEMS).local([32]), [output(&mut cells)]);
        let cells = cells.map(|cell| if element == "int" { (cell as i32).into() } else { cell });
        assert_eq!(cells, [511 * 256, -1024, 512, -512, -9, -1, 127, 512, 1536], "{element}");
    }
}

#[test]
fn each_work_item_sees_its_own_old_value() {
    let source = "kernel void k(global uint *tickets) {
        local uint next;
        if (get_local_id(0) == 0) next = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        tickets[get_global_id(0)] = atomic_inc(&next);
    }";
    let mut tickets = [0_u32; ITEMS];
    build(source, "").run("k", NdRange::from(ITEMS).local([64]), [output(&mut tickets)]);
    tickets.sort_unstable();
    assert!(tickets.into_iter().eq(0..ITEMS as u32));
}

#[test]
fn c11_atomics_sum_floats_and_elect_one_winner() {
    let source =
        "kernel void k(global atomic_float *sum, global atomic_flag *flag, global atomic_int *winners) {
        float seen = atomic_load_explicit(sum, memory_order_relaxed, memory_scope_work_group);
        while (!atomic_compare_exchange_weak_explicit(sum, &seen, seen + 0.5f, memory_order_relaxed,
                                                      memory_order_relaxed, memory_scope_work_group)) {}
        if (!atomic_flag_test_and_set_explicit(flag, memory_order_relaxed, memory_scope_work_group))
            atomic_fetch_add_explicit(winners, 1, memory_order_relaxed, memory_scope_work_group);
    }";
    let (mut sum, mut flag, mut winners) = ([0_f32], [0], [0]);
    let arguments = [output(&mut sum), output(&mut flag), output(&mut winners)];
    build(source, "-cl-std=CL3.0").run("k", NdRange::from(ITEMS).local([128]), arguments);
    assert_eq!((sum, winners), ([256.0], [1]));
}
