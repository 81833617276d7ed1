//! Sub-group ids, shuffles, votes and ballots, and the clocks.

use oxalis_tests::{NdRange, output};

use crate::program;

/// An expression, and its value for a linear local id wherever that is defined.
type Case = (&'static str, fn(u32) -> Option<u32>);

/// Evaluates the cases in a work-group of 7 by 3, in the work-items that meet a condition. `i` is the linear id.
fn check(condition: &str, cases: &[Case]) {
    let lines: String = cases.iter().map(|(expression, _)| format!("*out++ = {expression};\n")).collect();
    let source = format!(
        "kernel void k(global uint *out) {{
            uint i = get_local_linear_id();
            out += i * {};
            if ({condition}) {{ {lines} }}
        }}",
        cases.len()
    );
    let mut results = vec![u32::MAX; 21 * cases.len()];
    program(&source).run("k", NdRange::new([7, 3]).local([7, 3]), [output(&mut results)]);
    for (i, results) in (0..).zip(results.chunks(cases.len())) {
        for (&result, (expression, model)) in results.iter().zip(cases) {
            assert!(model(i).is_none_or(|expected| expected == result), "{expression} is {result} at {i}");
        }
    }
}

/// The value of another work-item, if it exists.
fn of(other: u32) -> Option<u32> {
    (other < 21).then_some(other)
}

#[test]
fn ids_and_sizes() {
    check(
        "true",
        &[
            ("get_sub_group_id()", |i| Some(i / 8)),
            ("get_sub_group_local_id()", |i| Some(i % 8)),
            ("get_sub_group_size()", |i| Some(if i < 16 { 8 } else { 5 })),
            ("get_max_sub_group_size()", |_| Some(8)),
            ("get_num_sub_groups() * get_enqueued_num_sub_groups()", |_| Some(9)),
            ("get_sub_group_gt_mask().x", |i| Some(0xfe << (i % 8) & 0xff)),
            ("get_sub_group_le_mask().x", |i| Some(0xff >> (7 - i % 8))),
        ],
    );
}

#[test]
fn shuffles() {
    check(
        "true",
        &[
            ("sub_group_broadcast((short3)(0, 1, i), 2).z", |i| of(i & !7 | 2)),
            ("sub_group_shuffle((double)i, i * 3 % 8)", |i| of(i & !7 | (i * 3 % 8))),
            ("sub_group_shuffle_xor((uchar)i, 5)", |i| of(i ^ 5)),
            ("sub_group_shuffle_up((half)i, 2)", |i| (i % 8 >= 2).then(|| i - 2)),
            ("sub_group_shuffle_down((long)i, 3)", |i| of(i + 3).filter(|_| i % 8 < 5)),
            ("sub_group_rotate((float)i, -1)", |i| of(i & !7 | ((i + 7) % 8))),
            ("sub_group_clustered_rotate(i, 1, 4)", |i| of(i & !3 | ((i + 1) % 4))),
        ],
    );
}

#[test]
fn votes_count_only_active_work_items() {
    fn odd(i: u32, value: u32) -> Option<u32> {
        Some(if i % 2 == 1 { value } else { u32::MAX })
    }
    check(
        "i % 2",
        &[
            ("sub_group_elect()", |i| odd(i, (i % 8 == 1).into())),
            ("sub_group_broadcast_first(i)", |i| odd(i, i & !7 | 1)),
            ("sub_group_ballot(i != 3).x", |i| odd(i, [0xa2, 0xaa, 0x0a][i as usize / 8])),
            ("sub_group_ballot_exclusive_scan(sub_group_ballot(1))", |i| odd(i, i % 8 / 2)),
            ("sub_group_ballot_find_msb(sub_group_ballot(1))", |i| odd(i, if i < 16 { 7 } else { 3 })),
            ("sub_group_ballot_bit_count((uint4)(~0u))", |i| odd(i, 8)),
            ("sub_group_non_uniform_all(i > 0 && i != 9)", |i| odd(i, (i / 8 != 1).into())),
            ("sub_group_non_uniform_any(i == 2 || i == 9)", |i| odd(i, (i / 8 == 1).into())),
            ("sub_group_non_uniform_all_equal(i < 8 ? NAN : i % 2)", |i| odd(i, (i >= 8).into())),
        ],
    );
}

#[test]
fn a_sub_group_barrier_publishes_local_memory() {
    let built = program(
        "kernel void k(global uint *out) {
            local uint cells[24];
            uint i = get_local_id(0);
            cells[i] = i;
            for (uint round = 0; round < get_sub_group_id(); round++) {
                sub_group_barrier(CLK_LOCAL_MEM_FENCE);
                uint other = cells[i ^ (1 + round)];
                sub_group_barrier(CLK_LOCAL_MEM_FENCE);
                cells[i] = other;
            }
            out[i] = cells[i];
        }",
    );
    let mut out = [0u32; 24];
    built.run("k", NdRange::new([24]).local([24]), [output(&mut out)]);
    assert_eq!(out, std::array::from_fn(|i| i as u32 ^ [0, 1, 3][i / 8]));
}

#[test]
fn kernels_read_the_hosts_clock() {
    let built = program(
        "kernel void k(global ulong *out) {
            out[0] = clock_read_device();
            out[1] = as_ulong(clock_read_hilo_work_group());
            out[2] = clock_read_sub_group();
        }",
    );
    let mut times = [0u64; 5];
    times[0] = oxalis_core::clock::now();
    built.run("k", 1, [output(&mut times[1..4])]);
    times[4] = oxalis_core::clock::now();
    assert!(times.is_sorted(), "{times:?}");
}
