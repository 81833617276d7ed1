//! Every way of reaching memory, with all lanes on and under a mask.

use crate::harness::{agree, agree_with};

/// Runs a statement for every work-item, and again for an irregular half of them. `x` counts along rows.
fn plain_and_masked(helpers: &str, statement: &str) {
    let statement = format!(
        "{{ uint x = get_global_id(0) + 40 * (get_global_id(1) + 4 * get_global_id(2)); {statement} }}"
    );
    agree_with(helpers, &format!("{statement} out += 2048; if (in[id] & 8) {statement}"));
}

#[test]
fn scalar_strides() {
    plain_and_masked(
        "",
        "out[x] = in[x] + in[2 * x] + in[3 * x + 1] + in[900 - x] + in[900 - 2 * x] + in[9 * x] + in[x * n];",
    );
    plain_and_masked(
        "",
        "out[300 - x] = x; out[400 + 2 * x] = n; out[1000 + x * (n - 4)] = in[get_global_id(1)];",
    );
}

#[test]
fn vectors_of_each_element_size() {
    for ty in ["uchar2", "uchar4", "uchar16", "ushort3", "uint2", "uint3", "ulong2"] {
        let statement = format!(
            "global const {ty} *from = (global const {ty} *)in; global {ty} *to = (global {ty} *)out;
             to[x] = from[x] + from[300 - x] + from[x * (n - 5)] + from[in[x] % 99];"
        );
        plain_and_masked("", &statement);
    }
    plain_and_masked("", "vstore3(vload3(x, in) + vload3(0, in + x), x, out); vstore2(n, 440 + x * 2, out);");
}

#[test]
fn transpositions_go_down_columns() {
    let (across, down) = ("get_global_id(0)", "(get_global_id(1) + 4 * get_global_id(2))");
    agree(&format!("out[{across} * (n + 2) + {down}] = in[id];"));
    agree(&format!("uint x = in[{across} * (n + 2) + {down}]; sync(); out[id] = x;"));
}

#[test]
fn gathers_and_scatters() {
    plain_and_masked("", "out[x * 37 % 251] = in[in[x] % 4096] + ((global const uchar *)in)[in[x] >> 20];");
    plain_and_masked("", "out[x] = *(in[x] & 1 ? in + x : out + 1000);");
}

#[test]
fn guesses_that_hold_and_fail() {
    plain_and_masked(
        "",
        "out[x / 19 * 20 + x % 19] = in[clamp((int)x - n, 0, 50)] + in[x / (n * 3)] + in[(x + n) & 31];",
    );
}

#[test]
fn an_index_may_wrap_in_lanes_that_are_off() {
    agree(
        "uint x = get_global_id(0) - n; if (x < 99) out[id] = in[x] + in[(ulong)(x + 4294967290u + 6) * 2];",
    );
    agree("uint x = get_global_id(0) - n; if (x == 0) out[id] = in[x * (n << 26)];");
}

#[test]
fn pointers_that_walk() {
    agree(
        "global const uint *p = in + id * n; uint sum = 0; for (int i = 0; i < n; i++, p += id) sum += *p; out[id] = sum;",
    );
}

#[test]
fn one_lane_stores_to_a_uniform_address() {
    agree("if (id == 13) vstore2((uint2)(id, in[id]), n, out); out[1] = n;");
}

#[test]
fn private_arrays() {
    let uses = "for (int i = 0; i < n; i++) if (in[i + id] & 1) a[i] += id; a[id % 9] ^= 5;
                for (int i = 0; i < n + 2; i++) out[id] = out[id] * 3 + a[i];";
    for declaration in [
        "uint a[50] = {0};",
        "ushort a[9] = {1, 2, 3, 4, 5};",
        "ulong a[3000]; for (int i = 0; i < n + 2; i++) a[i] = i;",
    ] {
        agree(&format!("{declaration} {uses}"));
    }
    agree("uint a[4] = {id, 2, 3, n}; ((uchar *)a)[in[id] % 16] = 9; out[id] = a[n & 3] + a[id & 3];");
    agree(
        "uint2 a[8]; for (int i = 0; i <= n; i++) a[i] = (uint2)(i, id); a[id % 8] += 7; out[id] = a[in[id] % 8].x * a[n].y;",
    );
}

#[test]
fn structs() {
    plain_and_masked(
        "typedef struct { uint a, b[2]; } Small; typedef struct { uint a[11]; } Large;",
        "Small s = ((global const Small *)in)[x]; s.b[x & 1]++; ((global Small *)out)[x] = s;
         if (x < 60) ((global Large *)out)[x + 70] = ((global const Large *)in)[x];",
    );
}

#[test]
fn neighbouring_fields_move_together() {
    plain_and_masked(
        "",
        "uint r = in[3 * x], g = in[3 * x + 1], b = in[3 * x + 2]; out[3 * x + 2] = r; out[3 * x] = g; out[3 * x + 1] = b;",
    );
    plain_and_masked(
        "",
        "global uint *p = out + 4 * x; p[0] += x; p[1] += p[0]; p[3] = 5; p[2] += p[3]; p[0] ^= p[2];",
    );
    plain_and_masked(
        "",
        "global const uchar *p = (global const uchar *)in + in[x] % 999; out[x] = p[0] + p[1] * p[2] - (char)p[3] + p[5];",
    );
    plain_and_masked(
        "",
        "global uint *p = out + x * n, *q = p + n - 6; uint a = p[0]; *q = x; uint b = p[1]; p[2] = a + b; p[3] = q[1];",
    );
}

#[test]
fn atomics() {
    plain_and_masked(
        "",
        "atomic_add(out + in[x] % 5, x); atomic_max(out + 5, in[x]); atomic_min((global int *)out + 6, in[x]);
         atomic_inc(out + 100 + atomic_inc(out + 7)); atomic_dec(out + 400 + (int)atomic_sub(out + 8, 2));",
    );
}
