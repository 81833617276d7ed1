//! Stale, mistyped and wild handles, and what keeps a handle usable.

use crate::support::*;

type Retain = unsafe extern "C" fn(Handle) -> cl_int;

/// Each kind's retain and release, and its code for a bad handle.
fn kinds() -> [(Retain, Retain, cl_int); 7] {
    let table = table();
    [
        (table.clRetainContext, table.clReleaseContext, CL_INVALID_CONTEXT),
        (table.clRetainCommandQueue, table.clReleaseCommandQueue, CL_INVALID_COMMAND_QUEUE),
        (table.clRetainMemObject, table.clReleaseMemObject, CL_INVALID_MEM_OBJECT),
        (table.clRetainSampler, table.clReleaseSampler, CL_INVALID_SAMPLER),
        (table.clRetainProgram, table.clReleaseProgram, CL_INVALID_PROGRAM),
        (table.clRetainKernel, table.clReleaseKernel, CL_INVALID_KERNEL),
        (table.clRetainEvent, table.clReleaseEvent, CL_INVALID_EVENT),
    ]
    .map(|(retain, release, code)| (retain.unwrap(), release.unwrap(), code))
}

/// Shows `inspect` a new object of each kind, in the order of [`kinds`], and then releases them.
fn with_objects(inspect: impl FnOnce([Handle; 7])) -> [Handle; 7] {
    let context = Context::new(&device()).unwrap();
    let (queue, buffer) = (context.queue(0).unwrap(), context.empty_buffer(4).unwrap());
    let sampler = context.sampler(false, CL_ADDRESS_NONE, CL_FILTER_NEAREST).unwrap();
    let program = context.build(STORE, "").unwrap();
    let (kernel, event) = (program.kernel("store").unwrap(), queue.marker(&[]).unwrap());
    let handles =
        [context.raw(), queue.raw(), buffer.raw(), sampler.raw(), program.raw(), kernel.raw(), event.raw()];
    inspect(handles);
    handles
}

#[test]
fn a_handle_is_valid_for_its_own_kind_only() {
    with_objects(|handles| {
        for (kind, (retain, release, invalid)) in kinds().into_iter().enumerate() {
            for (index, handle) in handles.into_iter().chain([device().raw(), platform().raw()]).enumerate() {
                let expected = if index == kind { CL_SUCCESS } else { invalid };
                assert_eq!(unsafe { [retain(handle), release(handle)] }, [expected; 2], "{index} as {kind}");
            }
        }
    });
}

#[test]
fn wild_handles_are_refused_without_being_read() {
    with_objects(|handles| {
        for ((retain, _, invalid), handle) in kinds().into_iter().zip(handles) {
            for wild in [0, 1, 0xdead_beef, usize::MAX, handle as usize + 1, handle as usize + 8] {
                assert_eq!(unsafe { retain(wild as Handle) }, invalid, "{wild:#x}");
            }
        }
    });
}

#[test]
fn released_handles_stay_invalid_while_new_objects_are_made() {
    crate::process::alone("handles::released_handles_stay_invalid_while_new_objects_are_made", || {
        let stale = with_objects(drop);
        for _ in 0..20 {
            with_objects(|_| {
                for ((retain, release, invalid), handle) in kinds().into_iter().zip(stale) {
                    assert_eq!(unsafe { [retain(handle), release(handle)] }, [invalid; 2]);
                }
            });
        }
    });
}

#[test]
fn slots_are_reused_and_pools_grow() {
    crate::process::alone("handles::slots_are_reused_and_pools_grow", || {
        let queue = queue();
        let seen: std::collections::HashSet<_> =
            (0..10_000).map(|_| queue.marker(&[]).unwrap().raw()).collect();
        assert!((1000..2000).contains(&seen.len()), "{} distinct handles", seen.len());
        let live: Vec<_> = (0..10_000).map(|_| queue.marker(&[]).unwrap()).collect();
        assert!(live.iter().all(|event| event.info::<u32>(CL_EVENT_REFERENCE_COUNT).unwrap() == 1));
    });
}

#[test]
fn a_released_parent_is_usable_through_its_child() {
    let context = Context::new(&device()).unwrap();
    let queue = context.queue(CL_QUEUE_PROFILING_ENABLE).unwrap();
    let (event, raw_context, raw_queue) = (queue.marker(&[]).unwrap(), context.raw(), queue.raw());
    drop((queue, context));

    assert_eq!(event.info::<usize>(CL_EVENT_COMMAND_QUEUE).unwrap(), raw_queue as usize);
    assert_eq!(event.info::<usize>(CL_EVENT_CONTEXT).unwrap(), raw_context as usize);
    assert_code!(CL_SUCCESS, clFinish(raw_queue));
    assert_code!(CL_SUCCESS, clRetainContext(raw_context));
    assert_code!(CL_SUCCESS, clReleaseContext(raw_context));
    assert_code!(CL_INVALID_CONTEXT, clReleaseContext(raw_context));
    assert!(event.times().is_ok());
}

#[test]
fn the_reference_count_is_the_applications_alone() {
    let buffer = context().empty_buffer(256).unwrap();
    let _child = sub_buffer(&buffer, 0, 128, 1).unwrap();
    let count = || buffer.info::<u32>(CL_MEM_REFERENCE_COUNT).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..2000).for_each(|_| drop(buffer.retain().unwrap())));
        }
    });
    assert_eq!(count(), 1);
    let _second = buffer.retain().unwrap();
    assert_eq!(count(), 2);
}

#[test]
fn the_checker_is_told_of_stale_and_leaked_handles() {
    let name = "handles::the_checker_is_told_of_stale_and_leaked_handles";
    let Some(report) = crate::process::alone_with(name, &[("OXALIS_CHECK", "1")], || {
        let context = Context::new(&device()).unwrap();
        let stale = context.empty_buffer(4).unwrap().raw();
        std::mem::forget(context.empty_buffer(4).unwrap());
        assert_code!(CL_INVALID_MEM_OBJECT, clRetainMemObject(stale));
        assert_code!(CL_INVALID_EVENT, clRetainEvent(context.raw()));
    }) else {
        return;
    };
    assert!(report.contains("clRetainMemObject is given a stale handle"), "{report}");
    assert!(!report.contains("clRetainEvent"), "{report}");
    assert!(report.lines().any(|line| line.ends_with("not released at exit: 1 cl_mem")), "{report}");
}
