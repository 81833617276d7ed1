//! Barrier regions, and what lives across them.

use oxalis_simt::CodeShape;

use crate::harness::{Kernel, Launch, agree, agree_with};

/// Replaces `x` with its neighbour's.
const SWAP: &str = "#define swap(x) { shared[lid] = x; sync(); x = shared[(lid + 1) % size]; sync(); }";

fn agree_swapping(body: &str) {
    agree_with(SWAP, &format!("local uint shared[64]; uint x = in[id]; {body}; out[id] = x;"));
}

#[test]
fn a_tree_reduction() {
    agree(
        "local uint sums[64]; sums[lid] = in[id];
         for (uint step = 32; step > 0; step >>= 1) { sync(); if (lid < step && lid + step < size) sums[lid] += sums[lid + step]; }
         if (lid == 0) out[id] = sums[0];",
    );
}

#[test]
fn under_conditions() {
    agree_swapping("if (n > 3) swap(x) else x++; if (get_group_id(0) + get_group_id(1)) { x *= 3; swap(x) }");
    agree_swapping("if (in[id] != 0) swap(x)");
}

#[test]
fn in_nested_loops_with_exits() {
    agree_swapping(
        "for (int i = 0; i < n; i++) { if (i == 2) continue; for (int j = i; j < 4; j++) { x += j; swap(x) if (j == i + 1) break; } if (i == 4) break; }",
    );
}

#[test]
fn in_loops_with_other_trips_per_item() {
    agree_swapping(
        "for (int i = 0; i < n; i++) { int j = 0; while (j < x % 4) j++; if (i & 1) swap(x) x += j; }",
    );
    agree_swapping("for (uint i = lid; i < 3 * size; i += size) { x += i; swap(x) }");
}

#[test]
fn uniform_values_change_once_per_group() {
    agree_swapping(
        "uint a = 1, b = n; for (int i = 0; i < n; i++) { x += a; sync(); uint c = a + b; a = b; b = c; x ^= b; }",
    );
}

#[test]
fn private_values_survive() {
    agree_swapping(
        "uint a[9] __attribute__((aligned(256))); bool odd = x & 1; double3 d = x;
         for (int i = 0; i < n + 2; i++) a[i] = x + i;
         swap(x) a[x % 9] = 1; swap(x)
         x += a[id % 9] + (ulong)a % 256 + (odd ? as_uint2(d.z).y : 2)",
    );
}

#[test]
fn local_atomics() {
    agree(
        "local uint bins[8]; if (lid < 8) bins[lid] = 0; sync();
         atomic_add(bins + in[id] % 7, id); if (id & 1) atomic_cmpxchg(bins + 7, 0, n); sync();
         out[id] = bins[lid % 8];",
    );
}

#[test]
fn items_that_have_returned_stay_out() {
    agree(
        "local uint shared[64]; if (lid >= 13) return; shared[lid] = in[id]; sync(); out[id] = shared[12 - lid];",
    );
}

#[test]
fn many_conditional_barriers_do_not_multiply_the_code() {
    let steps: String =
        (0..40).map(|i| format!("x = x * 3 + in[id + {i}]; if (in[{i}] & 1) sync();")).collect();
    let kernel = Kernel::new("", &format!("uint x = 0; {steps} out[id] = x;"));
    let launch = Launch::new([16, 1, 1], [2, 1, 1]);
    kernel.check(CodeShape::Lanes(8), launch, true);
    let lowered = kernel.lower(CodeShape::Scalar, launch, true);
    assert!(lowered.module.functions[lowered.entry].insts().count() < 3000);
}
