//! Generic pointers and program-scope variables across work-items, launches and programs.

use oxalis_tests::{NdRange, build, output};

#[test]
fn neighbouring_work_items_point_into_different_spaces() {
    let source = "
        int space(void *p) { return !!to_global(p) + 2 * !!to_local(p) + 3 * !!to_private(p); }
        kernel void k(global int *out) {
            local int shared[100];
            int i = get_global_id(0), own[SIZE], *named[] = {&out[i], &shared[i], &own[i % SIZE]};
            out[i] = shared[i] = own[i % SIZE] = 0;
            int *p = named[i % 3];
            *p = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            *p += 1000 * space(p);
            out[i] += shared[i] * 2 + own[i % SIZE] * 3;
        }";
    let expected = Vec::from_iter((0..100).map(|i| (i + 1000 * (i % 3 + 1)) * (i % 3 + 1)));
    for size in [1, 5, 3000] {
        let mut out = [0i32; 100];
        build(source, &format!("-cl-std=CL2.0 -D SIZE={size}")).run(
            "k",
            NdRange::from(100).local([100]),
            [output(&mut out)],
        );
        assert_eq!(out[..], expected, "with {size} private elements");
    }
}

#[test]
fn a_variable_lasts_as_long_as_its_program_and_belongs_to_it_alone() {
    let source = "
        int total = 100, seen[64];
        kernel void add(global int *out) { seen[get_global_id(0)] += 2; atomic_inc(&total); }
        kernel void get(global int *out) { out[0] = total, out[1] = seen[63]; }";
    let [first, second] = [(); 2].map(|()| build(source, "-cl-std=CL3.0"));
    let mut out = [0; 2];
    for _ in 0..3 {
        first.run("add", 64, [output(&mut out)]);
    }
    first.run("get", 1, [output(&mut out)]);
    assert_eq!(out, [100 + 3 * 64, 6]);
    second.run("get", 1, [output(&mut out)]);
    assert_eq!(out, [100, 0]);
}
