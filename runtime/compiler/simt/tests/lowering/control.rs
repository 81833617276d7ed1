//! Masks and linearisation.

use oxalis_simt::CodeShape;

use crate::harness::{Kernel, Launch, agree, agree_with};

#[test]
fn ids_in_three_dimensions() {
    let ids = "get_global_id(0) | get_global_id(1) << 8 | get_global_id(2) << 16";
    let merged = Kernel::new("", &format!("out[id] = {ids};"));
    let grouped =
        Kernel::new("", &format!("out[id] = ({ids}) * 1000 + lid * get_group_id(1) + get_group_id(2);"));
    for local in [[1, 1, 1], [3, 2, 1], [16, 1, 2]] {
        let launch = Launch { local, groups: [3, 2, 3], offset: [9, 0, 2] };
        for (kernel, specialise) in [(&merged, true), (&merged, false), (&grouped, true), (&grouped, false)] {
            kernel.check(CodeShape::Auto, launch, specialise);
        }
    }
}

#[test]
fn ids_beyond_32_bits() {
    let kernel = Kernel::new(
        "",
        "size_t x = get_global_id(0); out[id] = (x >> 30) + (long)(int)x / 3 + ((ulong)(uint)x >> 31) + (x < n);",
    );
    for first in [(1 << 31) - 13, (1 << 32) - 16] {
        kernel.check(
            CodeShape::Lanes(8),
            Launch { local: [16, 1, 1], groups: [2, 1, 1], offset: [first, 0, 0] },
            true,
        );
    }
}

#[test]
fn bits_of_aligned_ids() {
    agree(
        "int x = get_local_id(0), g = get_global_id(0);
         out[id] = in[x / 16] + in[x % 16] + in[x & 3] + in[(x << 1) | 1] + in[g ^ 8] + in[g >> 3] + (char)(g + 120);",
    );
}

#[test]
fn guards_and_early_returns() {
    agree(
        "if (id >= 50) return; if (id % 5 == 0) { out[id] = 1; return; } out[id] = in[id] + in[id + n] + in[3 * id];",
    );
}

#[test]
fn comparisons_that_wrap_within_a_chunk() {
    agree(
        "uint x = get_global_id(0) - n;
         if (x < 12) out[id] = in[id];
         if ((int)(x + 0x7ffffffa) > n && x != 20) out[id + 100] = in[id];
         if (n - x <= 3 || x == 17) out[id + 200] = in[id];
         if (!(2 * x + get_global_id(1) < 40 && n > 2)) out[id + 300] = in[min(x, 40u)] + in[x / (n << 27)];",
    );
}

#[test]
fn uniform_branches_inside_varying_ones() {
    agree(
        "uint x = 1;
         if (in[id] & 1) { if (n > 3) x = in[n]; else x = in[0]; out[id + 100] = x; }
         else if (n < 3 || in[id] & 2) for (int i = 0; i < n; i++) x += in[i] ^ id;
         out[id] = x;",
    );
}

#[test]
fn a_block_that_no_lane_takes_has_no_effect() {
    agree("if (in[id] == 0) out[1 << n << 20] = in[1 << n << 21]; out[id] = 1;");
}

#[test]
fn values_after_a_divergent_loop_are_each_lanes_own() {
    agree(
        "int i = 0; uint last = 0; global const uint *at = in;
         for (; i < 20; i++, at += 2) { last = in[i]; if ((last ^ in[id]) % 7 == 0) break; if (last & id) continue; at++; }
         out[id] = i + last + *at;",
    );
}

#[test]
fn exits_from_several_loops_at_once() {
    agree(
        "uint sum = 0;
         for (int i = 0; i < n; i++)
             for (uint j = 0; j < id % 4 + i; j++) {
                 uint x = in[id + i * 9 + j];
                 if (x % 23 == 0) goto found;
                 if (x % 29 == 0) { out[id] = j + 1; return; }
                 if (i == 5) break;
                 sum += x;
             }
         sum = ~sum;
         found: out[id] = sum;",
    );
}

#[test]
fn grid_stride_loops() {
    agree("for (size_t i = id; i < 300; i += 128) out[i] = in[i] + in[i + 1] + in[2 * i] + i;");
}

#[test]
fn a_jump_into_a_loop() {
    agree(
        "uint x = id; if (in[id] & 4) goto middle; while (x < 90) { x += 3; middle: x = x * 2 + 1; } out[id] = x;",
    );
}

#[test]
fn a_lock_is_released() {
    agree(
        "for (bool done = false; !done;)
             if (atomic_cmpxchg(out, 0, 1) == 0) { atomic_add(out + 1, id); atomic_xchg(out, 0); done = true; }",
    );
}

#[test]
fn calls_that_stay_calls() {
    agree_with(
        "constant uint table[] = {3, 1, 4, 1, 5};
         __attribute__((noinline)) uint2 f(uint2 x, bool flag, uint *counter) {
             uint big[3000];
             for (int i = 0; i < 8; i++) big[i * 400] = x.x + i;
             ++*counter;
             return flag ? x.yx + table[x.y % 5] : big[x.y % 8 * 400] + id;
         }",
        "uint counter = id; uint2 x = vload2(id, in);
         if (id % 3) x = f(x, x.x & 1, &counter);
         out[id] = x.x - x.y + counter + f(n, true, &counter).y;",
    );
}

#[test]
fn the_kernels_own_vectors() {
    agree(
        "uint4 a = vload4(id, in); float3 f = convert_float3(a.xyz >> 20);
         for (int i = 0; i < id % 3; i++) { f = f.zxy * f + 1; a.y += i; }
         uchar16 bytes = as_uchar16(a); ulong2 longs = as_ulong2(bytes.sfedcba9876543210);
         uint4 b = any(a > 3000000000u) ? as_uint4(longs + n) : select(a, (uint4)(as_uint3(f), n), a & 1 << 31);
         vstore4(b, id, out);",
    );
}

#[test]
fn all_lanes_divide_by_a_number_that_changes() {
    for ty in ["int", "uint"] {
        agree(&format!(
            "for (int i = 0; i < 4 * n; i++) {{
                 {ty} d = i < 5 ? i - 2 : ({ty})in[i] >> (i + 3);
                 {ty} multiple = ({ty})in[id] / (d | !d) * d, x = id < 4 ? INT_MIN - id : multiple + id % 3 - 1;
                 out[id] = out[id] * 3 + x / d + x % d;
             }}"
        ));
    }
}
