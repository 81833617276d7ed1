//! Atomics on floating point, and through generic pointers.

use oxalis_tests::{NdRange, output};

use crate::program;

#[test]
fn floating_point_updates_are_never_lost() {
    for name in ["half", "float", "double"] {
        let built = program(&format!(
            "void update(volatile atomic_{name} *cells, {name} id) {{
                atomic_fetch_add(cells, 3);
                atomic_fetch_sub_explicit(cells, 1, memory_order_relaxed);
                atomic_fetch_max(cells + 1, id == 5 ? NAN : id);
                atomic_fetch_min_explicit(cells + 2, -id, memory_order_acq_rel, memory_scope_device);
            }}
            kernel void fill(global atomic_{name} *shared, global double *out, global double *tickets) {{
                local atomic_{name} own[4];
                int i = get_local_id(0);
                if (i < 4) atomic_init(own + i, 0);
                barrier(CLK_LOCAL_MEM_FENCE);
                update(own, i);
                update(shared, get_global_id(0));
                tickets[get_global_id(0)] = atomic_fetch_add(shared + 3, 1);
                barrier(CLK_LOCAL_MEM_FENCE);
                if (i < 3 && get_group_id(0) == 0) out[i] = atomic_load(own + i);
            }}
            kernel void read(global atomic_{name} *shared, global double *out) {{
                out[get_global_id(0)] = atomic_exchange(shared + get_global_id(0), 0);
            }}"
        ));
        let (mut shared, mut out, mut tickets) = ([0u64; 4], [0.0; 3], [0.0; 600]);
        let args = [output(&mut shared), output(&mut out), output(&mut tickets)];
        built.run("fill", NdRange::new([600]).local([20]), args);
        assert_eq!(out, [40.0, 19.0, -19.0], "local {name}");
        tickets.sort_by(f64::total_cmp);
        assert_eq!(tickets, std::array::from_fn(|i| i as f64), "{name}");
        built.run("read", 3, [output(&mut shared), output(&mut out)]);
        assert_eq!(out, [1200.0, 599.0, -599.0], "global {name}");
    }
}

#[test]
fn a_half_leaves_its_neighbours_alone() {
    let built = program(
        "kernel void k(global atomic_half *cells) {
            half expected = 1;
            if (!atomic_compare_exchange_strong(cells + 1, &expected, 5)) atomic_store(cells + 2, -expected);
        }",
    );
    let mut cells = [7u16, 0x4000, 9];
    built.run("k", 1, [output(&mut cells)]);
    assert_eq!(cells, [7, 0x4000, 0xc000]);
}
