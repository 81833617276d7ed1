//! The handles of on-device queues.

use std::ffi::c_void;

use oxalis_tests::client::{self, Argument, Context, Queue, call};
use oxalis_tests::device;
use oxalis_tests::sys::*;

type Handle = *mut c_void;

fn code<T>(result: client::Result<T>) -> cl_int {
    match result {
        Err(client::Error::Call { code, .. }) => code,
        _ => CL_SUCCESS,
    }
}

#[test]
fn the_default_device_queue_is_shared_replaceable_and_no_host_queue() {
    let context = Context::new(&device()).unwrap();
    let create = |bits: u64| unsafe {
        let list = [
            CL_QUEUE_PROPERTIES.into(),
            bits | CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
            0,
        ];
        Queue::from_raw(
            call!(new clCreateCommandQueueWithProperties(context.raw(), device().raw(), list.as_ptr()))
                .unwrap(),
        )
    };
    let host = context.queue(0).unwrap();
    let default = || host.info::<usize>(CL_QUEUE_DEVICE_DEFAULT).unwrap() as Handle;
    let set = |queue: &Queue| {
        code(unsafe { call!(clSetDefaultDeviceCommandQueue(context.raw(), device().raw(), queue.raw())) })
    };
    assert!(default().is_null());
    let (first, again, other) =
        (create(CL_QUEUE_ON_DEVICE_DEFAULT), create(CL_QUEUE_ON_DEVICE_DEFAULT), create(0));
    assert_eq!([again.raw(), default()], [first.raw(); 2]);
    assert_eq!(first.info::<u32>(CL_QUEUE_REFERENCE_COUNT).unwrap(), 2);
    assert_eq!([code(first.marker(&[])), code(first.finish()), set(&host)], [CL_INVALID_COMMAND_QUEUE; 3]);
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let huge = [CL_QUEUE_PROPERTIES.into(), on_device, CL_QUEUE_SIZE.into(), 1 << 30, 0];
    let refused = unsafe {
        call!(new clCreateCommandQueueWithProperties(context.raw(), device().raw(), huge.as_ptr()))
    };
    assert_eq!(code(refused), CL_INVALID_VALUE);
    assert_eq!((set(&other), default()), (CL_SUCCESS, other.raw()));

    let source = "kernel void k(global int *p, queue_t q) {
        enqueue_kernel(q, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ *p = 5; });
    }";
    let mut kernel = context.build(source, "-cl-std=CL2.0").unwrap().kernel("k").unwrap();
    let (out, mut word) = (context.buffer(&[0]).unwrap(), [0]);
    assert_eq!(code(kernel.set_arg(1, Argument::value(&host.raw().addr()))), CL_INVALID_DEVICE_QUEUE);
    kernel.set_args(&[(&out).into(), Argument::value(&first.raw().addr())]).unwrap();
    host.launch(&kernel, 1, &[]).unwrap();
    host.read(&out, &mut word).unwrap();
    assert_eq!(word, [5]);
    drop(other);
    assert!(default().is_null());
}
