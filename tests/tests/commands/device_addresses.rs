//! Launches that are given buffers by address: `cl_ext_buffer_device_address`.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use oxalis_tests::client::{self, Buffer, call};
use oxalis_tests::sys::*;
use oxalis_tests::{context, extension, queue};

use crate::rig::{Arg, MemFlags, Memory, Rig, UserEvent, WorkSize};

fn buffer_with_address(value: u64) -> client::Result<Buffer> {
    let list = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, value, 0];
    unsafe {
        Ok(Buffer::from_raw(
            call!(new clCreateBufferWithProperties(context().raw(), list.as_ptr(), 0, 16, null_mut()))?,
        ))
    }
}

#[test]
fn a_kernel_reaches_a_buffer_as_an_object_an_address_and_a_stored_pointer_at_once() {
    type SetPointer = unsafe extern "C" fn(*mut c_void, u32, u64) -> i32;
    let source = "kernel void k(global int *whole, global int *second, constant ulong *stored) {
        whole[0] = 1;
        whole[1] = 2;
        *second += 10;
        *(global int *)*stored += 20;
        whole[2] = whole[0] + whole[1];
    }";
    let (queue, data) = (queue(), buffer_with_address(1).unwrap());
    let address = data.info::<u64>(CL_MEM_DEVICE_ADDRESS_EXT).unwrap();
    let stored = context().buffer(&[address]).unwrap();
    let mut kernel = context().build(source, "").unwrap().kernel("k").unwrap();
    kernel.set_arg(0, (&data).into()).unwrap();
    kernel.set_arg(2, (&stored).into()).unwrap();
    let set = |index| unsafe {
        extension::<SetPointer>(c"clSetKernelArgDevicePointerEXT")(kernel.raw(), index, address + 4)
    };
    assert_eq!([1, 2, 3].map(set), [CL_SUCCESS, CL_INVALID_ARG_INDEX, CL_INVALID_ARG_INDEX]);
    queue.launch(&kernel, 1, &[]).unwrap();
    let mut words = [0; 3];
    queue.read(&data, &mut words).unwrap();
    assert_eq!(words, [21, 12, 33]);
}

#[test]
fn only_a_buffer_that_asked_for_an_address_has_one() {
    for buffer in [buffer_with_address(0), context().buffer(&[0])] {
        let address = buffer.unwrap().info::<u64>(CL_MEM_DEVICE_ADDRESS_EXT);
        assert!(matches!(address, Err(client::Error::Call { code: CL_INVALID_OPERATION, .. })));
    }
    assert!(matches!(buffer_with_address(2), Err(client::Error::Call { code: CL_INVALID_PROPERTY, .. })));
}

#[test]
fn a_launch_keeps_the_buffer_behind_an_address_alive() {
    let rig = Rig::in_order();
    let source =
        Memory::buffer_from(&rig.context, MemFlags::READ_ONLY, bytemuck::cast_slice(&[3, 4])).unwrap();
    let is_freed = Arc::new(AtomicBool::new(false));
    let flag = is_freed.clone();
    source.expose();
    source.on_destroy(move || flag.store(true, Relaxed));
    let kernel = rig.kernel("kernel void k(global int *p, global int *q) { *p = *q; }", "");
    kernel.set_arg(1, Arg::Pointer(source.as_ptr().wrapping_add(4))).unwrap();
    let gate = UserEvent::new(&rig.context);
    unsafe { rig.queue.enqueue().after(&[gate.event().clone()]).kernel(&kernel, &WorkSize::new([1])) }
        .unwrap();
    drop(source);
    assert!(!is_freed.load(Relaxed));
    gate.set_status(0).unwrap();
    assert_eq!((rig.words(), is_freed.load(Relaxed)), ([4], true));
}

#[test]
fn the_end_of_one_buffer_is_not_taken_for_its_neighbour() {
    let (rig, mut host) = (Rig::in_order(), [0i32; 64]);
    let start = host.as_mut_ptr().cast::<u8>();
    let [first, _second] = [0, 128].map(|offset| {
        let at = start.wrapping_add(offset);
        let buffer =
            unsafe { Memory::buffer_with_host(&rig.context, MemFlags::USE_HOST_PTR, 128, at) }.unwrap();
        buffer.expose();
        buffer
    });
    let source = "kernel void k(global int *out, global int *whole, global int *end) {
        whole[31] = 1;
        end[-1] = 4;
        *out = whole[31];
    }";
    let kernel = rig.kernel(source, "");
    kernel.set_arg(1, Arg::Memory(Some(&first))).unwrap();
    kernel.set_arg(2, Arg::Pointer(start.wrapping_add(128))).unwrap();
    rig.run(&kernel, WorkSize::new([1]));
    assert_eq!(rig.words(), [4]);
}
