//! Work-groups and sub-groups as the host sees them.

use crate::support::*;
use oxalis_tests::NdRange;

const SIZES: &str = "kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }";

/// The size of each work-item's group.
fn local_sizes(kernel: &mut Kernel, items: usize, range: NdRange) -> client::Result<Vec<i32>> {
    let (queue, out) = (queue(), context().buffer(&vec![0; items])?);
    kernel.set_arg(0, (&out).into())?;
    queue.launch(kernel, range, &[])?;
    Ok(contents(&queue, &out))
}

#[test]
fn the_last_group_may_be_short_only_if_the_build_allows_it() {
    let launch = |options, local| {
        let mut kernel = context().build(SIZES, options).unwrap().kernel("k").unwrap();
        local_sizes(&mut kernel, 6, NdRange::new([6]).local([local]))
    };
    for options in ["-cl-std=CL2.0", "-cl-std=CL3.0", "-cl-std=CL3.1"] {
        assert_eq!(launch(options, 4).unwrap(), [4, 4, 4, 4, 2, 2]);
    }
    assert_eq!(launch("-cl-std=CL3.0", 64).unwrap(), [6; 6]);
    for (options, local) in [("", 4), ("-cl-std=CL3.0 -cl-uniform-work-group-size", 4), ("-cl-std=CL3.0", 0)]
    {
        assert_eq!(code(launch(options, local)), CL_INVALID_WORK_GROUP_SIZE, "{options}");
    }
}

#[test]
fn the_suggested_local_size_is_the_one_a_launch_gets() {
    let (queue, mut kernel) = (queue(), context().build(SIZES, "").unwrap().kernel("k").unwrap());
    let suggest = |kernel: &Kernel, items: usize| {
        let mut local = [0; 2];
        unsafe {
            call!(clGetKernelSuggestedLocalWorkSize(
                queue.raw(),
                kernel.raw(),
                1,
                null(),
                &items,
                local.as_mut_ptr()
            ))
        }
        .map(|()| local)
    };
    assert_eq!(code(suggest(&kernel, 8)), CL_INVALID_KERNEL_ARGS);
    for items in [1, 96, 1009, 4096] {
        let used = local_sizes(&mut kernel, items, items.into()).unwrap()[0] as usize;
        kernel.set_arg(0, Argument::Null).unwrap();
        assert_eq!(suggest(&kernel, items).unwrap(), [used, 0]);
    }
    assert_eq!(code(suggest(&kernel, 0)), CL_INVALID_GLOBAL_WORK_SIZE);
}

#[test]
fn sub_groups_are_counted() {
    let source = "kernel void any() {} __attribute__((reqd_work_group_size(4, 4, 1))) kernel void fixed() {}";
    let program = context().build(source, "").unwrap();
    let ask = |name, query, input: &[usize]| -> client::Result<Vec<usize>> {
        let kernel = program.kernel(name)?;
        unsafe {
            call!(info clGetKernelSubGroupInfo(kernel.raw(), null_mut(), query, size_of_val(input), input.as_ptr().cast()))
        }
    };
    assert_eq!(ask("any", CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[20]).unwrap(), [8]);
    assert_eq!(ask("any", CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[5, 5]).unwrap(), [4]);
    assert_eq!(ask("any", CL_KERNEL_MAX_NUM_SUB_GROUPS, &[]).unwrap(), [512]);
    for (name, count, size) in
        [("any", 3, [24, 1, 1]), ("any", 513, [0; 3]), ("fixed", 2, [4, 4, 1]), ("fixed", 1, [0; 3])]
    {
        assert_eq!(ask(name, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[count]).unwrap(), size);
    }
    for input in [&[][..], &[1; 4]] {
        assert_eq!(code(ask("any", CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, input)), CL_INVALID_VALUE);
    }
}

#[test]
fn a_required_size_does_not_hold_for_the_last_group() {
    let source = format!("__attribute__((reqd_work_group_size(4, 1, 1))) {SIZES}");
    let mut kernel = context().build(source, "-cl-std=CL3.0").unwrap().kernel("k").unwrap();
    assert_eq!(local_sizes(&mut kernel, 6, 6.into()).unwrap(), [4, 4, 4, 4, 2, 2]);
}
