use oxalis_driver::{Argument, NdRange};

use crate::compiler;

#[test]
fn code_for_separate_buffers_is_not_used_for_overlapping_ones() {
    let source = b"kernel void k(global int *a, global int *b) { *a = 1; *b = 2; *a += 10; }";
    let binary = compiler().build(source, "").unwrap().binary;
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };
    for (second, expected) in [(1, [11, 2]), (0, [12, 0]), (1, [11, 2])] {
        let mut data = [0i32; 2];
        let start = data.as_mut_ptr();
        let args = [0, second].map(|index| Argument::Buffer(start.wrapping_add(index).cast(), 4));
        let launch = binary.kernels()[0].prepare(&range, 1, args).unwrap();
        // SAFETY: each argument points to one element.
        unsafe { launch.run(0..1) }.unwrap();
        assert_eq!(data, expected);
    }
}

#[test]
fn many_local_sizes_share_a_few_variants() {
    let source = b"kernel void k(global int *a) { a[get_global_id(0)] = get_local_size(0); }";
    let binary = compiler().build(source, "").unwrap().binary;
    let mut compilations = 0;
    for size in 1..=40 {
        let mut data = vec![0i32; size];
        let range =
            NdRange { dimensions: 1, offset: [0; 3], global: [size, 1, 1], local: Some([size, 1, 1]) };
        let args = [Argument::Buffer(data.as_mut_ptr().cast(), 4 * size)];
        let launch = binary.kernels()[0].prepare(&range, 1, args).unwrap();
        compilations += usize::from(launch.compile_time().is_some());
        // SAFETY: there is one element per work-item.
        unsafe { launch.run(0..1) }.unwrap();
        assert_eq!(data, vec![size as i32; size]);
    }
    assert!(compilations <= 5);
}
