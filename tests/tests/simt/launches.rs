//! Every work-item runs exactly once, whatever the sizes.

use oxalis_tests::{NdRange, build, input, output, value};

const COUNT: &str = "kernel void k(global uint *runs) {
    size_t place = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0);
    runs[place + get_global_id(0)] += 1 + EXTRA;
}";

#[test]
fn null_local_sizes() {
    // The second form can tell how it is grouped, though it adds nothing.
    for extra in ["0", "get_local_id(0)/get_local_size(0)"] {
        let program = build(COUNT, &format!("-DEXTRA={extra}"));
        for size in [[1, 1, 1], [4099, 1, 1], [1, 257, 1], [3, 50, 7], [500, 12, 1], [64, 64, 2], [31, 2, 2]]
        {
            let items = size.iter().product();
            let mut runs = vec![0u32; items + 64];
            program.run("k", NdRange::new(size), [output(&mut runs)]);
            assert!(runs[..items].iter().all(|&count| count == 1), "{size:?}");
            assert_eq!(runs[items..], [0; 64], "{size:?}");
        }
    }
}

#[test]
fn a_product_in_blocks_of_rows_at_odd_sizes() {
    let program = build(
        "kernel void k(global const float *a, global const float *b, global float *c, int n) {
             int x = get_global_id(0), y = get_global_id(1);
             if (x >= n || y >= n) return;
             float sum = 0;
             for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
             c[y * n + x] = sum;
         }",
        "",
    );
    let n = 77;
    let a: Vec<f32> = (0..n * n).map(|i| (i % 13) as f32).collect();
    let dot = |i: usize| (0..n).map(|k| a[i / n * n + k] * a[k * n + i % n]).sum();
    let expected: Vec<f32> = (0..n * n).map(dot).collect();
    for range in [NdRange::new([n, n]), NdRange::new([100, 80]), NdRange::new([80, 80]).local([4, 16])] {
        let mut c = vec![0f32; n * n];
        program.run("k", range, [input(&a), input(&a), output(&mut c), value(n as i32)]);
        assert_eq!(c, expected);
    }
}

#[test]
fn a_frame_larger_than_a_threads_stack_budget() {
    let program = build(
        "kernel void k(global uint *out, uint n) {
             uint table[50000];
             for (uint i = 0; i < n; i++) table[i] = i * get_global_id(0);
             out[get_global_id(0)] = table[n - 1 - get_global_id(0)];
         }",
        "",
    );
    let mut out = [0u32; 20];
    program.run("k", 20, [output(&mut out), value(50_000u32)]);
    assert_eq!(out, std::array::from_fn(|id| ((49_999 - id) * id) as u32));
}
