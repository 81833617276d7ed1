//! The C side: extension functions, and the handles of on-device queues.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use oxalis_tests::client::{self, Argument, Context, Event, Queue, call};
use oxalis_tests::sys::*;
use oxalis_tests::{device, queue};

type Handle = *mut c_void;

unsafe fn extension<F>(name: &CStr) -> F {
    let address = unsafe { oxalis::clGetExtensionFunctionAddress(name.as_ptr()) };
    assert!(!address.is_null(), "{name:?}");
    unsafe { std::mem::transmute_copy(&address) }
}

fn code<T>(result: client::Result<T>) -> cl_int {
    match result {
        Err(client::Error::Call { code, .. }) => code,
        _ => CL_SUCCESS,
    }
}

#[test]
fn a_command_buffer_is_recorded_replayed_and_released_through_its_functions() {
    type Create = unsafe extern "C" fn(u32, *const Handle, *const u64, *mut i32) -> Handle;
    type Unary = unsafe extern "C" fn(Handle) -> i32;
    #[rustfmt::skip]
    type Copy = unsafe extern "C" fn(
        Handle, Handle, *const u64, Handle, Handle, usize, usize, usize, u32, *const u32, *mut u32, *mut Handle,
    ) -> i32;
    type Replay = unsafe extern "C" fn(u32, *const Handle, Handle, u32, *const Handle, *mut Handle) -> i32;

    let (queue, data) = (queue(), oxalis_tests::context().buffer(&[7, 0, 0]).unwrap());
    let (mut status, mut point, mut event, mut words) = (1, 0, null_mut(), [0; 3]);
    unsafe {
        let create = extension::<Create>(c"clCreateCommandBufferKHR");
        create(
            1,
            &queue.raw(),
            [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR, 0].as_ptr(),
            &mut status,
        );
        assert_eq!(status, CL_INVALID_PROPERTY);
        let buffer = create(1, &queue.raw(), null(), &mut status);
        let copy = |to, on, count, list, point| {
            let copy = extension::<Copy>(c"clCommandCopyBufferKHR");
            copy(buffer, on, null(), data.raw(), data.raw(), to - 4, to, 4, count, list, point, null_mut())
        };
        assert_eq!(copy(4, queue.raw(), 0, null(), null_mut()), CL_INVALID_COMMAND_QUEUE);
        assert_eq!(copy(4, null_mut(), 1, null(), null_mut()), CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
        assert_eq!(copy(4, null_mut(), 0, null(), &mut point), CL_SUCCESS);
        assert_eq!(copy(8, null_mut(), 1, &point, null_mut()), CL_SUCCESS);
        assert_eq!(extension::<Unary>(c"clFinalizeCommandBufferKHR")(buffer), CL_SUCCESS);
        let replay = extension::<Replay>(c"clEnqueueCommandBufferKHR");
        assert_eq!(replay(0, null(), buffer, 0, null(), &mut event), CL_SUCCESS);
        assert_eq!(extension::<Unary>(c"clReleaseCommandBufferKHR")(buffer), CL_SUCCESS);
        assert_eq!(replay(0, null(), buffer, 0, null(), null_mut()), CL_INVALID_COMMAND_BUFFER_KHR);
        assert_eq!(
            Event::from_raw(event).info::<u32>(CL_EVENT_COMMAND_TYPE).unwrap(),
            CL_COMMAND_COMMAND_BUFFER_KHR
        );
    }
    queue.read(&data, &mut words).unwrap();
    assert_eq!(words, [7; 3]);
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
