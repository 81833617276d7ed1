//! Queue properties, launches, markers and native kernels.

use crate::support::*;
use oxalis_tests::NdRange;

#[test]
fn queue_properties_are_checked_and_kept() {
    let create = |list: &[u64]| unsafe {
        call!(new clCreateCommandQueueWithProperties(context().raw(), device().raw(), list.as_ptr()))
            .map(|raw| Queue::from_raw(raw))
    };
    let (bits, size) = (CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into());
    let list = [bits, CL_QUEUE_PROFILING_ENABLE, 0];
    let profiled = create(&list).unwrap();
    assert_eq!(profiled.info_list::<u64>(CL_QUEUE_PROPERTIES_ARRAY).unwrap(), list);
    assert_eq!(profiled.info::<u64>(CL_QUEUE_PROPERTIES).unwrap(), CL_QUEUE_PROFILING_ENABLE);
    assert!(queue().info_list::<u64>(CL_QUEUE_PROPERTIES_ARRAY).unwrap().is_empty());

    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    assert_eq!(code(create(&[bits, on_device, 0])), CL_SUCCESS);
    for invalid in [[bits, CL_QUEUE_ON_DEVICE, 0], [bits, 1 << 20, 0], [size, 64, 0], [77, 0, 0]] {
        assert_eq!(code(create(&invalid)), CL_INVALID_VALUE, "{invalid:?}");
    }
    for hint in [CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR] {
        let codes = [0, 1, 2, 3, 4, 1 << 32 | 1].map(|level| code(create(&[hint, level, 0])) == CL_SUCCESS);
        assert_eq!(codes, [false, true, true, false, true, false]);
        assert_eq!(code(create(&[hint, 1, bits, on_device, 0])), CL_INVALID_QUEUE_PROPERTIES);
    }
}

#[test]
fn markers_and_barriers_have_timestamps() {
    for order in [0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE] {
        let queue = context().queue(CL_QUEUE_PROFILING_ENABLE | order).unwrap();
        let (gate, buffer) = (context().user_event().unwrap(), context().empty_buffer(64).unwrap());
        let fill = queue.fill(&buffer, 7u8, 64, &[&gate]).unwrap();
        let mut deprecated = null_mut();
        assert_code!(CL_SUCCESS, clEnqueueMarker(queue.raw(), &mut deprecated));
        let followers =
            [unsafe { Event::from_raw(deprecated) }, queue.marker(&[]).unwrap(), queue.barrier(&[]).unwrap()];
        assert_eq!(code(followers[0].times()), CL_PROFILING_INFO_NOT_AVAILABLE);
        gate.set_status(CL_COMPLETE).unwrap();
        queue.finish().unwrap();
        for times in followers.map(|event| event.times().unwrap()) {
            assert!(
                [1, times.queued, times.submit, fill.times().unwrap().end, times.start, times.end]
                    .is_sorted()
            );
        }
    }
}

#[test]
fn index_spaces_are_checked() {
    let (queue, out) = (queue(), context().buffer(&[0; 8]).unwrap());
    let mut kernel = context().build(STORE, "").unwrap().kernel("store").unwrap();
    assert_eq!(code(queue.launch(&kernel, 8, &[])), CL_INVALID_KERNEL_ARGS);
    kernel.set_args(&[(&out).into(), Argument::value(&5)]).unwrap();

    let launch = |dimensions, global| {
        code(unsafe {
            call!(clEnqueueNDRangeKernel(
                queue.raw(),
                kernel.raw(),
                dimensions,
                null(),
                global,
                null(),
                0,
                null(),
                null_mut()
            ))
        })
    };
    assert_eq!([0, 4].map(|dimensions| launch(dimensions, [1; 4].as_ptr())), [CL_INVALID_WORK_DIMENSION; 2]);
    assert_eq!([launch(1, null()), launch(1, &0)], [CL_SUCCESS; 2]);
    assert_eq!(code(queue.launch(&kernel, NdRange::new([8]).local([3]), &[])), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(
        code(queue.launch(&kernel, NdRange::new([8]).offset([usize::MAX]), &[])),
        CL_INVALID_GLOBAL_OFFSET
    );
    assert_eq!(contents::<i32>(&queue, &out), [0; 8]);

    queue.launch(&kernel, NdRange::new([3]).offset([4]), &[]).unwrap();
    assert_code!(CL_SUCCESS, clEnqueueTask(queue.raw(), kernel.raw(), 0, null(), null_mut()));
    assert_eq!(contents::<i32>(&queue, &out), [5, 0, 0, 0, 5, 5, 5, 0]);
}

#[test]
fn a_native_kernel_gets_a_copy_of_its_arguments_with_addresses_filled_in() {
    #[repr(C)]
    struct Arguments {
        value: i32,
        target: *mut i32,
    }
    unsafe extern "C" fn store(arguments: Handle) {
        let arguments = unsafe { &*arguments.cast::<Arguments>() };
        unsafe { *arguments.target = arguments.value };
    }
    let (queue, out, gate) = (queue(), context().buffer(&[0]).unwrap(), context().user_event().unwrap());
    let mut arguments = Arguments { value: 42, target: out.raw().cast() };
    let (start, inside) = ((&raw mut arguments).cast(), (&raw const arguments.target).cast());
    let enqueue = |mut place| {
        code(unsafe {
            call!(clEnqueueNativeKernel(
                queue.raw(),
                Some(store),
                start,
                size_of::<Arguments>(),
                1,
                &out.raw(),
                &mut place,
                1,
                &gate.raw(),
                null_mut()
            ))
        })
    };
    assert_eq!(enqueue(null()), CL_INVALID_VALUE);
    assert_eq!(enqueue(inside), CL_SUCCESS);
    unsafe { (&raw mut arguments.value).write_volatile(-1) };
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!(contents::<i32>(&queue, &out), [42]);
}

#[test]
fn a_native_kernel_gets_a_null_pointer_for_a_null_buffer() {
    unsafe extern "C" fn tell(arguments: Handle) {
        let [buffer, mailbox] = unsafe { *arguments.cast::<[Handle; 2]>() };
        unsafe { Mailbox::post(mailbox, buffer.addr()) };
    }
    let (queue, mailbox) = (queue(), Mailbox::<usize>::new());
    let mut arguments = [mailbox.address(); 2];
    let start: Handle = arguments.as_mut_ptr().cast();
    let (size, buffer, mut place) = (size_of_val(&arguments), null_mut(), start.cast_const());
    assert_code!(
        CL_SUCCESS,
        clEnqueueNativeKernel(
            queue.raw(),
            Some(tell),
            start,
            size,
            1,
            &buffer,
            &mut place,
            0,
            null(),
            null_mut()
        )
    );
    assert_eq!(mailbox.next(), 0);
}
