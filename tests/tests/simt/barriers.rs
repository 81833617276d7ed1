//! Barriers where other runtimes get them wrong: under conditions, in nested loops, in loops with trip counts
//! of each work-item's own, and with private values across them.

use oxalis_tests::{NdRange, build, output, value};

/// The last of these sizes comes after the kernel has stopped specialising.
const LOCAL_SIZES: [usize; 6] = [1, 7, 16, 33, 64, 24];
const GROUPS: usize = 3;

/// Runs `body`, which changes `x`, and compares each work-group with `model(group, values)`. `pass(x)` gives
/// every work-item the `x` of the next.
fn check(body: &str, model: impl Fn(u32, &mut [u32])) {
    let source = format!(
        "uint pass_on(local uint *shared, uint x) {{
             shared[get_local_id(0)] = x;
             barrier(CLK_LOCAL_MEM_FENCE);
             x = shared[(get_local_id(0) + 1) % get_local_size(0)];
             barrier(CLK_LOCAL_MEM_FENCE);
             return x;
         }}
         #define pass(x) x = pass_on(shared, x)
         kernel void k(global uint *values, uint n) {{
             local uint shared[64];
             uint x = values[get_global_id(0)], me = get_local_id(0), group = get_group_id(0);
             {body};
             values[get_global_id(0)] = x;
         }}"
    );
    let program = build(source, "");
    for size in LOCAL_SIZES {
        let mut values: Vec<u32> = (0..(size * GROUPS) as u32).map(|i| i * 37 % 101).collect();
        let mut expected = values.clone();
        (0..).zip(expected.chunks_mut(size)).for_each(|(group, values)| model(group, values));
        program.run("k", NdRange::new([size * GROUPS]).local([size]), [output(&mut values), value(4u32)]);
        assert_eq!(values, expected, "local size {size}");
    }
}

fn each(values: &mut [u32], change: impl Fn(u32, u32) -> u32) {
    (0..).zip(values).for_each(|(me, x)| *x = change(me, *x));
}

#[test]
fn under_a_condition_on_the_group() {
    check("if (group == 1) pass(x); else if (group < n) { x += me; pass(x); pass(x); }", |group, values| {
        if group != 1 {
            each(values, |me, x| x + me);
            values.rotate_left(1);
        }
        values.rotate_left(1);
    });
}

#[test]
fn under_a_condition_that_only_looks_divergent() {
    check("if (x < 1000) pass(x); if (x > 1000) pass(x)", |_, values| values.rotate_left(1));
}

#[test]
fn in_nested_loops() {
    let body = "for (uint i = 0; i < n; i++) for (uint j = group; j < i; j++) { x += me * j; pass(x); }";
    check(body, |group, values| {
        for j in (0..4).flat_map(|i| group..i) {
            each(values, |me, x| x + me * j);
            values.rotate_left(1);
        }
    });
}

#[test]
fn between_loops_with_trips_of_their_own() {
    let body = "for (uint i = 0; i < n; i++) { uint j = 0; while (j < x % 5) j++; pass(x); x += j; }";
    check(body, |_, values| {
        for _ in 0..4 {
            let trips: Vec<u32> = values.iter().map(|x| x % 5).collect();
            values.rotate_left(1);
            each(values, |me, x| x + trips[me as usize]);
        }
    });
}

#[test]
fn in_only_the_trips_that_all_items_make() {
    check("for (uint i = 0; i < 2 + me % n; i++) { if (i < 2) pass(x); x += i; }", |_, values| {
        values.rotate_left(2 % values.len());
        each(values, |me, x| x + (0..2 + me % 4).sum::<u32>());
    });
}

#[test]
fn private_arrays_keep_their_values_and_alignment() {
    let body = "uchar bytes[5]; uint words[6] __attribute__((aligned(512)));
                for (uint i = 0; i <= n; i++) bytes[i] = me + i, words[i] = x * i;
                pass(x);
                x += bytes[x % 5] + words[me % 5] + (size_t)words % 512";
    check(body, |_, values| {
        let before = values.to_vec();
        values.rotate_left(1);
        each(values, |me, x| x + me + x % 5 + before[me as usize] * (me % 5));
    });
}

#[test]
fn private_vectors_and_structs_keep_their_values_and_alignment() {
    let body = "struct { uchar tag; ulong16 wide; uint3 three; } items[2];
                uint3 three = (uint3)(me, x, group);
                for (uint i = 0; i < n / 2; i++) items[i].tag = i, items[i].wide = x + i, items[i].three = three;
                pass(x);
                x += items[me % 2].wide.sf + items[x % 2].tag + items[x % 2].three.x + three.z;
                x += (size_t)&items[me % 2].wide % 128";
    check(body, |group, values| {
        let before = values.to_vec();
        values.rotate_left(1);
        each(values, |me, x| x + before[me as usize] + me % 2 + x % 2 + me + group);
    });
}
