//! Shared virtual memory: allocations, commands, kernel arguments and buffers over it.

use crate::support::*;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

const FINE: u64 = CL_MEM_SVM_FINE_GRAIN_BUFFER;

fn allocate(flags: u64, size: usize, alignment: u32) -> Handle {
    unsafe { call!(@raw clSVMAlloc(context().raw(), flags, size, alignment)) }
}

/// An allocation of `int`s.
struct Shared(Handle, usize);

impl Shared {
    fn new(flags: u64, values: &[i32]) -> Self {
        let shared = Self(allocate(flags, size_of_val(values), 0), values.len());
        unsafe { shared.0.cast::<i32>().copy_from(values.as_ptr(), values.len()) };
        shared
    }

    fn at(&self, index: usize) -> Handle {
        self.0.wrapping_byte_add(4 * index)
    }

    fn values(&self) -> Vec<i32> {
        unsafe { std::slice::from_raw_parts(self.0.cast(), self.1) }.to_vec()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        unsafe { call!(@raw clSVMFree(context().raw(), self.0)) }
    }
}

fn kernel_with(source: &str, pointers: &[Handle]) -> Kernel {
    let kernel = context().build(source, "-cl-std=CL3.0").unwrap().kernel("k").unwrap();
    for (index, &pointer) in (0..).zip(pointers) {
        assert_code!(CL_SUCCESS, clSetKernelArgSVMPointer(kernel.raw(), index, pointer));
    }
    kernel
}

fn run(kernel: &Kernel, items: usize) {
    queue().launch(kernel, items, &[]).unwrap().wait().unwrap();
}

#[test]
fn allocations_follow_their_flags_and_alignment() {
    for (size, alignment) in [(1, 0), (100, 4096), (3 << 20, 1024), (3 << 20, 1 << 16)] {
        let shared = Shared(allocate(FINE | CL_MEM_SVM_ATOMICS, size, alignment), 0);
        assert!(!shared.0.is_null() && shared.0.addr().is_multiple_of(alignment.max(128) as usize));
    }
    let refused = [
        (CL_MEM_SVM_ATOMICS, 4, 0),
        (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, 0),
        (CL_MEM_ALLOC_HOST_PTR, 4, 0),
        (0, 0, 0),
        (0, usize::MAX, 0),
        (0, 4, 24),
    ];
    for (flags, size, alignment) in refused {
        assert!(allocate(flags, size, alignment).is_null(), "{flags:#x}, {size}, {alignment}");
    }
}

#[test]
fn commands_fill_copy_and_map_and_name_themselves() {
    let (queue, shared, mut plain) = (queue(), Shared::new(0, &[1, 2, 3, 4]), [0; 4]);
    let (raw, mut events) = (queue.raw(), [null_mut(); 5]);
    let [fill, copy, map, unmap, migrate] = events.each_mut();
    assert_code!(
        CL_SUCCESS,
        clEnqueueSVMMemFill(raw, shared.at(1), [9].as_ptr().cast(), 4, 8, 0, null(), fill)
    );
    assert_code!(
        CL_SUCCESS,
        clEnqueueSVMMemcpy(raw, 0, plain.as_mut_ptr().cast(), shared.0, 16, 0, null(), copy)
    );
    assert_code!(CL_SUCCESS, clEnqueueSVMMap(raw, CL_TRUE, CL_MAP_WRITE, shared.0, 16, 0, null(), map));
    assert_eq!(plain, [1, 9, 9, 4]);
    assert_code!(CL_SUCCESS, clEnqueueSVMUnmap(raw, shared.0, 0, null(), unmap));
    let mut pointers = [shared.at(2).cast_const()];
    assert_code!(
        CL_SUCCESS,
        clEnqueueSVMMigrateMem(raw, 1, pointers.as_mut_ptr(), null(), 0, 0, null(), migrate)
    );
    assert_eq!(
        events.map(|event| unsafe { Event::from_raw(event) }.info::<u32>(CL_EVENT_COMMAND_TYPE).unwrap()),
        [
            CL_COMMAND_SVM_MEMFILL,
            CL_COMMAND_SVM_MEMCPY,
            CL_COMMAND_SVM_MAP,
            CL_COMMAND_SVM_UNMAP,
            CL_COMMAND_SVM_MIGRATE_MEM
        ]
    );
}

#[test]
fn malformed_commands_are_refused() {
    let (queue, shared) = (queue(), Shared::new(0, &[0; 4]));
    let (raw, pattern, no_event) = (queue.raw(), [0u64].as_ptr().cast(), null_mut());
    let copy = |to, from, size| {
        code(unsafe { call!(clEnqueueSVMMemcpy(raw, 1, to, from, size, 0, null(), no_event)) })
    };
    assert_eq!(copy(shared.at(1), shared.0, 8), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(shared.at(3), shared.0, 8), CL_INVALID_VALUE);
    assert_eq!(copy(null_mut(), null_mut(), 8), CL_INVALID_VALUE);
    assert_eq!(copy(shared.at(2), shared.0, 8), CL_SUCCESS);
    assert_eq!(copy(shared.0, shared.0, 0), CL_SUCCESS);
    assert_code!(
        CL_INVALID_VALUE,
        clEnqueueSVMMemFill(raw, shared.at(1), pattern, 8, 8, 0, null(), no_event)
    );
    assert_code!(CL_INVALID_VALUE, clEnqueueSVMMemFill(raw, shared.0, pattern, 3, 6, 0, null(), no_event));
    assert_code!(CL_INVALID_VALUE, clEnqueueSVMMap(raw, 1, CL_MAP_READ, shared.0, 0, 0, null(), no_event));
    assert_code!(CL_INVALID_VALUE, clEnqueueSVMUnmap(raw, null_mut(), 0, null(), no_event));
    assert_code!(
        CL_INVALID_VALUE,
        clEnqueueSVMFree(raw, 1, null_mut(), None, null_mut(), 0, null(), no_event)
    );
    assert_code!(
        CL_INVALID_VALUE,
        clEnqueueSVMFree(raw, 1, &mut shared.at(1), None, null_mut(), 0, null(), no_event)
    );
    assert_code!(
        CL_INVALID_VALUE,
        clEnqueueSVMMigrateMem(raw, 1, &mut shared.0.cast_const(), &17, 0, 0, null(), no_event)
    );

    let kernel = context().build(STORE, "").unwrap().kernel("store").unwrap();
    assert_code!(CL_INVALID_ARG_VALUE, clSetKernelArgSVMPointer(kernel.raw(), 1, shared.0));
    assert_code!(CL_INVALID_ARG_INDEX, clSetKernelArgSVMPointer(kernel.raw(), 2, shared.0));
    assert_code!(CL_SUCCESS, clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, 0, null()));
    assert_code!(
        CL_INVALID_VALUE,
        clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, null())
    );
    assert_code!(
        CL_INVALID_VALUE,
        clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, 7, pattern)
    );
    assert_code!(CL_INVALID_VALUE, clSetKernelExecInfo(kernel.raw(), 0, 8, pattern));
}

#[test]
fn freeing_waits_its_turn_and_calls_the_application() {
    unsafe extern "C" fn free(_: cl_command_queue, count: u32, pointers: *mut Handle, mailbox: Handle) {
        unsafe { Mailbox::post(mailbox, (count, pointers.read().addr())) }
    }
    let (queue, gate, mailbox) = (queue(), context().user_event().unwrap(), Mailbox::<(u32, usize)>::new());
    let mut pointer = allocate(0, 4, 0);
    let address = pointer.addr();
    assert_code!(
        CL_SUCCESS,
        clEnqueueSVMFree(
            queue.raw(),
            1,
            &mut pointer,
            Some(free),
            mailbox.address(),
            1,
            &gate.raw(),
            null_mut()
        )
    );
    assert_code!(
        CL_SUCCESS,
        clEnqueueSVMFree(queue.raw(), 1, &mut pointer, None, null_mut(), 0, null(), null_mut())
    );
    assert!(mailbox.is_empty());
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!(mailbox.next(), (1, address));
    queue.finish().unwrap();
}

#[test]
fn pointers_into_one_allocation_may_overlap_and_reach_backwards() {
    let source = "kernel void k(global int *first, global int *middle) {
        int i = get_global_id(0);
        first[i] = 1;
        middle[i - 32] += 2;
        first[i] *= 10;
    }";
    let shared = Shared::new(FINE, &[0; 64]);
    run(&kernel_with(source, &[shared.0, shared.at(32)]), 32);
    assert_eq!(shared.values(), [[30; 32], [0; 32]].concat());

    let mut plain = vec![0; 64];
    let start: Handle = plain.as_mut_ptr().cast();
    run(&kernel_with(source, &[start, start.wrapping_byte_add(128)]), 32);
    assert_eq!(plain, shared.values());
}

#[test]
fn a_stored_or_computed_pointer_may_reach_beyond_four_gibibytes() {
    let (size, flags) = (6 << 30, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_FLOAT };
    let image =
        unsafe { call!(new clCreateImage2D(context().raw(), 0, &format, 1, 1, 0, null_mut())).unwrap() };
    for (space, pointer) in [
        ("global", "link->pages"),
        ("constant", "link->pages"),
        ("global", "(global char *)(uintptr_t)link->pages"),
        ("global", "(global char *)((uintptr_t)link + link->distance)"),
    ] {
        let source = format!(
            "typedef struct {{ global char *pages; long distance; }} Link;
            kernel void k({space} Link *link, global uint *order, image2d_t image) {{
                global char *pages = {pointer};
                size_t i = get_global_id(0);
                order[i] = ((global int *)pages)[order[i] << 26] * get_image_width(image) + (int)sin(i * 1e-20f);
            }}"
        );
        let pages = unsafe { libc::mmap(null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        assert_ne!(pages, libc::MAP_FAILED);
        let link = Shared::new(FINE, &[0; 4]);
        unsafe {
            link.0.cast::<[usize; 2]>().write([pages.addr(), pages.addr().wrapping_sub(link.0.addr())])
        };
        (0..24).for_each(|index| unsafe { pages.cast::<i32>().add(index << 26).write(100 + index as i32) });
        let order = Shared::new(FINE, &Vec::from_iter(0..24));
        let kernel = kernel_with(&source, &[link.0, order.0]);
        assert_code!(
            CL_SUCCESS,
            clSetKernelArg(kernel.raw(), 2, size_of::<Handle>(), (&raw const image).cast())
        );
        run(&kernel, 24);
        unsafe { libc::munmap(pages, size) };
        assert_eq!(order.values(), Vec::from_iter(100..124), "{source}");
    }
    assert_code!(CL_SUCCESS, clReleaseMemObject(image));
}

#[test]
fn a_running_kernel_and_the_host_talk_through_atomics() {
    let source = "kernel void k(global atomic_uint *turn) {
        atomic_store(turn, 1);
        while (atomic_load_explicit(turn, memory_order_acquire, memory_scope_all_devices) != 2) {}
        atomic_store(turn, 3);
    }";
    let (queue, shared) = (queue(), Shared::new(FINE | CL_MEM_SVM_ATOMICS, &[0]));
    let turn = unsafe { AtomicU32::from_ptr(shared.0.cast()) };
    let launch = queue.launch(&kernel_with(source, &[shared.0]), 1, &[]).unwrap();
    queue.flush().unwrap();
    while turn.compare_exchange(1, 2, SeqCst, SeqCst).is_err() {
        std::thread::yield_now();
    }
    launch.wait().unwrap();
    assert_eq!(turn.load(SeqCst), 3);
}

#[test]
fn a_buffer_over_an_allocation_is_the_same_memory() {
    let (queue, shared) = (queue(), Shared::new(FINE, &[0; 64]));
    let create = |size| unsafe {
        call!(new clCreateBuffer(context().raw(), CL_MEM_USE_HOST_PTR, size, shared.0))
            .map(|raw| Buffer::from_raw(raw))
    };
    assert_eq!(code(create(257)), CL_INVALID_BUFFER_SIZE);
    let buffer = create(256).unwrap();
    let half = sub_buffer(&buffer, 0, 128, 128).unwrap();
    queue.fill(&half, 7, 32, &[]).unwrap().wait().unwrap();
    assert_eq!(shared.values(), [[0; 32], [7; 32]].concat());
    let uses_svm = |buffer: &Buffer| buffer.info::<u32>(CL_MEM_USES_SVM_POINTER).unwrap();
    assert_eq!([&buffer, &half, &context().empty_buffer(4).unwrap()].map(uses_svm), [1, 1, 0]);
}
