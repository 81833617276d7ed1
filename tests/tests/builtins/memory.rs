//! Work-item queries, vector loads and stores, and work-group copies.

use oxalis_tests::{NdRange, build, input, output, run};

#[test]
fn queries_take_any_dimension() {
    let source = "kernel void k(global ulong8 *out) {
        uint d = get_global_linear_id();
        out[d] = (ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_offset(d),
                          get_global_size(d), get_local_size(d), get_num_groups(d), get_work_dim());
    }";
    let mut rows = [[0_u64; 8]; 4];
    run(source, NdRange::new([1, 4]).local([1, 2]).offset([10, 20]), [output(&mut rows)]);
    let unused = [0, 0, 0, 0, 1, 1, 1, 2];
    assert_eq!(rows, [[10, 0, 0, 10, 1, 1, 1, 2], [21, 1, 0, 20, 4, 2, 2, 2], unused, unused]);
}

#[test]
fn three_lanes_touch_three_elements_at_any_alignment() {
    let source = "kernel void k(global short *out, constant short *in) {
        vstore3(vload3(get_global_id(0), in + 1).zyx, get_global_id(0), out + 1);
    }";
    let mut out = [-1_i16; 8];
    run(source, 2, [output(&mut out), input(&[0_i16, 1, 2, 3, 4, 5, 6])]);
    assert_eq!(out, [-1, 3, 2, 1, 6, 5, 4, -1]);
}

#[test]
fn aligned_halves_skip_the_fourth_lane() {
    let source = "kernel void k(global half *p) { vstorea_half3(vloada_half3(1, p) * 2, 0, p); }";
    let mut halves = [9_u16, 9, 9, 9, 0x3c00, 0x4000, 0xc000, 7];
    run(source, 1, [output(&mut halves)]);
    assert_eq!(halves[..4], [0x4000, 0x4400, 0xc400, 9]);
}

#[test]
fn a_work_group_copies_more_elements_than_it_has_items() {
    let source = "kernel void k(global int3 *out, global const int3 *in) {
        local int3 tile[11];
        event_t event = async_work_group_strided_copy(tile, in + get_group_id(0), 11, 2, 0);
        wait_group_events(1, &event);
        event = async_work_group_copy(out + 11 * get_group_id(0), tile, 11, 0);
        wait_group_events(1, &event);
    }";
    let numbers: Vec<[i32; 4]> = (0..22).map(|n| [n, -n, 2 * n, 3 * n]).collect();
    let mut out = [[0; 4]; 22];
    run(source, NdRange::new([4, 2]).local([2, 2]), [output(&mut out), input(&numbers)]);
    let expected: Vec<_> = (0..2).flat_map(|group| numbers.iter().skip(group).step_by(2).copied()).collect();
    assert_eq!(out[..], expected);
}

#[test]
fn built_ins_take_generic_pointers_to_every_space() {
    let source = "void change(float *p, int *n, half *h) {
        vstore2(vload2(0, p).yx, 0, p);
        p[2] = fract(p[0], p + 3) + frexp(8.0f, n);
        vstore_half2_rtp(vload2(0, p), 0, h);
        p[1] = vload_half(1, h) * *n;
    }
    kernel void k(global float *out, global int *n, global half *h) {
        local float shared[4];
        float own[4];
        float *spaces[] = { out, shared, own };
        for (int i = 0; i < *n; i++) {
            vstore2((float2)(3, 1.25f + i), 0, spaces[i]);
            change(spaces[i], n + 1, h);
            vstore4(vload4(0, spaces[i]), i, out);
        }
    }";
    let (mut out, mut n, mut h) = ([[0_f32; 4]; 3], [3, 0], [0_u16; 2]);
    build(source, "-cl-std=CL2.0").run("k", 1, [output(&mut out), output(&mut n), output(&mut h)]);
    assert_eq!(out, [1.0, 2.0, 3.0].map(|whole| [whole + 0.25, 12.0, 0.75, whole]));
}
