//! Exchanges within sub-groups.

use oxalis_simt::CodeShape;

use crate::harness::{Kernel, Launch};

const HELPERS: &str = "#define lane get_sub_group_local_id()
                       #define active (sub_group_ballot(1).x)
                       __attribute__((noinline)) uint others(uint x) { return x & 1 ? active : ~active; }";

/// Whole rows, a short row, rectangles, and work-groups that have to be flattened.
const LOCAL_SIZES: [[u64; 3]; 6] = [[16, 2, 1], [13, 1, 1], [4, 3, 1], [2, 4, 2], [4, 3, 2], [5, 3, 2]];

fn agree(body: &str) {
    let kernel = Kernel::new(HELPERS, body);
    for local in LOCAL_SIZES {
        kernel.check(CodeShape::Auto, Launch { local, groups: [2, 2, 1], offset: [3, 1, 0] }, true);
    }
    kernel.check(CodeShape::Scalar, Launch::new([5, 3, 2], [2, 1, 2]), false);
}

fn results(body: &str, count: u64) -> Vec<u32> {
    Kernel::new(HELPERS, body).expected(Launch::new([count, 1, 1], [1; 3]))[..count as usize].to_vec()
}

#[test]
fn the_active_set_follows_branches_and_loops() {
    let branch = "if (lane & 1) out[id] = active; out[id] += active << 8;";
    assert_eq!(results(branch, 11)[6..], [0xff00, 0xffaa, 0x700, 0x702, 0x700]);
    let skips = "for (uint i = 0; i < 3; i++) if (lane != i) out[id] = out[id] << 4 | active;";
    assert_eq!(results(skips, 4), [0xdb, 0xeb, 0xed, 0xedb]);
    let leaves = "for (uint i = 0; i <= lane; i++) out[id] = active; out[id] += active << 4;";
    assert_eq!(results(leaves, 4), [0xff, 0xfe, 0xfc, 0xf8]);
    let calls = "out[id] = lane < 2 ? others(1) : others(lane) & 15;";
    assert_eq!(results(calls, 4), [3, 3, 11, 8]);
    [branch, skips, leaves, calls].into_iter().for_each(agree);
}

#[test]
fn shuffles_move_elements_of_every_size() {
    agree(
        "uint x = in[id], from = in[id + 1] >> 9;
         out[id] = sub_group_shuffle(x, from) + sub_group_shuffle((uchar)x, lane ^ 1) + sub_group_broadcast(x, 2);
         if (x & 64) out[id] += sub_group_shuffle((ulong)x * x, from) >> 20 ^ sub_group_shuffle((short)x, n - 6);
         out[id] += (uint)sub_group_shuffle_down((double)x, 1) + as_uint(sub_group_shuffle_up((float)x, 2));",
    );
}

#[test]
fn exchanges_work_in_nested_ragged_loops() {
    agree(
        "uint x = in[id], seen = 0;
         for (uint i = 0; i < (x & 3) + 1; i++) {
             if (x >> i & 16) continue;
             for (uint j = 0; j < (x >> 8 & 3); j++) {
                 seen = sub_group_non_uniform_reduce_add(x + j);
                 if ((seen & 7) == lane) break;
             }
             out[id] = out[id] * 31 + active + seen;
         }
         if (x & 4096) return;
         out[id] += sub_group_non_uniform_scan_inclusive_max(x) + seen;",
    );
}

#[test]
fn barriers_of_both_kinds_order_memory() {
    agree(
        "local uint shared[64];
         uint total = sub_group_reduce_add(in[id]);
         shared[lid] = in[id];
         if (get_sub_group_id() != 1) {
             sub_group_barrier(CLK_LOCAL_MEM_FENCE);
             uint first = shared[lid - lane];
             sub_group_barrier(CLK_LOCAL_MEM_FENCE);
             shared[lid] += first;
         }
         sync();
         out[id] = shared[size - 1 - lid] + total + sub_group_scan_exclusive_add(total);",
    );
}

#[test]
fn work_items_meet_after_a_cycle_with_two_entries() {
    agree(
        "uint x = in[id], y = 1;
         for (int round = 0; round < n; round += 4) {
             if (x & 32) goto second;
             first: x = x * 5 + 1; y += x;
             second: x >>= 2;
             if (x > 1000 && (y & 3) != 2) goto first;
             x += sub_group_reduce_add(y);
         }
         out[id] = x + y + active;",
    );
}

#[test]
fn an_exchange_before_a_break_or_return_belongs_to_its_trip() {
    let matching = "lane % 3 == sub_group_broadcast_first(lane % 3)";
    for body in [
        format!("for (;;) if ({matching}) {{ out[id] = active; break; }}"),
        format!("for (;;) {{ if (!({matching})) continue; out[id] = others(1); return; }}"),
    ] {
        assert_eq!(results(&body, 5), [9, 18, 4, 9, 18]);
        agree(&body);
    }
}
