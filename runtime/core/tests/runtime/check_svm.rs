//! The checker and shared virtual memory, in twins as in `check`.

use std::time::Duration;

use oxalis_core::*;
use serde_json::Value;

use crate::check::{SIZE, fill, second_queue, twins};
use crate::rig::*;

const FINE: SvmFlags = SvmFlags::FINE_GRAIN_BUFFER;

fn svm(rig: &Rig, flags: SvmFlags) -> *mut u8 {
    rig.context.svm_alloc(flags, SIZE, 0).unwrap().as_ptr()
}

#[test]
fn an_earlier_command_may_change_a_source_in_svm() {
    twins("host", |rig, mistake| {
        let (buffer, source, other) = (rig.buffer(&[0; SIZE]), svm(rig, FINE), svm(rig, FINE));
        for round in 0..3 {
            let (gate, list) = rig.gate();
            let first = rig.queue.enqueue().after(&list);
            // SAFETY: the allocations are never freed, and the host writes only while no command is running.
            unsafe {
                match round {
                    0 => first.svm_fill(source, &[7], SIZE),
                    1 => first.svm_copy(source, other, SIZE),
                    _ => first.marker(),
                }
                .unwrap();
                rig.queue.enqueue().write_buffer(&buffer, 0, SIZE, source).unwrap();
                *source += u8::from(mistake && round == 2);
            }
            gate.complete().unwrap();
            rig.queue.finish();
            assert_eq!(rig.contents(&buffer)[1], if round == 0 { 7 } else { 0 });
        }
    });
}

/// Launches one work-item of a kernel with this body, whose `p` is `arg`.
fn launch_on(rig: &Rig, command: Enqueue<'_>, body: &str, arg: Arg<'_>) -> Event {
    let source =
        format!("kernel void k(global int *p) {{ global atomic_int *a = (global atomic_int *)p; {body}; }}");
    let kernel = rig.kernel(&source, "-cl-std=CL2.0");
    kernel.set_arg(0, arg).unwrap();
    // SAFETY: the checker stops any access outside the object.
    unsafe { command.task(&kernel) }.unwrap()
}

/// Runs two kernels with nothing to order them.
fn side_by_side(rig: &Rig, bodies: [&str; 2], arg: Arg<'_>) {
    let queues = [second_queue(rig), second_queue(rig)];
    for (queue, body) in queues.iter().zip(bodies) {
        launch_on(rig, queue.enqueue(), body, arg);
    }
    queues.iter().for_each(Queue::finish);
}

fn buffer_over(rig: &Rig, pointer: *mut u8) -> Memory {
    // SAFETY: the buffer keeps the allocation's bytes alive.
    unsafe { Memory::buffer_with_host(&rig.context, MemFlags::USE_HOST_PTR, SIZE, pointer) }.unwrap()
}

const COUNT: &str = "atomic_fetch_add(a, 1)";

#[test]
fn kernels_may_share_svm_through_atomics() {
    twins("dependencies", |rig, mistake| {
        let counter = Arg::Pointer(svm(rig, SvmFlags::empty()));
        side_by_side(rig, [COUNT, COUNT], counter);
        side_by_side(rig, [COUNT, if mistake { "p[1] = p[0]" } else { "p[1] = atomic_load(a)" }], counter);
    });
}

#[test]
fn kernels_may_not_share_a_plain_buffer_through_atomics() {
    twins("dependencies", |rig, mistake| {
        let buffer = if mistake { rig.buffer(&[0; SIZE]) } else { buffer_over(rig, svm(rig, FINE)) };
        side_by_side(rig, [COUNT, COUNT], Arg::Memory(Some(&buffer)));
    });
}

#[test]
fn a_flag_in_svm_orders_the_plain_accesses_of_kernels() {
    twins("dependencies", |rig, mistake| {
        let consumer = if mistake { "p[2] = p[1]" } else { "if (atomic_load(a)) p[2] = p[1]" };
        side_by_side(rig, ["p[1] = 5; atomic_store(a, 1)", consumer], Arg::Pointer(svm(rig, FINE)));
    });
}

#[test]
fn an_atomic_does_not_hide_the_plain_write_before_it() {
    twins("dependencies", |rig, mistake| {
        let counter = Arg::Pointer(svm(rig, FINE));
        let cleared = [launch_on(rig, rig.queue.enqueue(), "*p = 0", counter)];
        launch_on(rig, rig.queue.enqueue(), COUNT, counter);
        let other = second_queue(rig);
        launch_on(rig, other.enqueue().after(if mistake { &[] } else { &cleared }), COUNT, counter);
        [&rig.queue, &other].into_iter().for_each(Queue::finish);
    });
}

#[test]
fn a_buffer_has_the_atomics_of_its_allocation() {
    twins("dependencies", |rig, mistake| {
        let buffer = buffer_over(rig, svm(rig, if mistake { FINE } else { FINE | SvmFlags::ATOMICS }));
        let part = buffer.sub_buffer(MemFlags::empty(), 0, 4).unwrap();
        let filled = fill(rig.queue.enqueue(), &buffer);
        launch_on(rig, second_queue(rig).enqueue(), COUNT, Arg::Memory(Some(&part))).wait().unwrap();
        filled.wait().unwrap();
    });
}

/// A transfer between an object and SVM on one queue, and a kernel on that SVM on another.
fn transfer_beside_kernel(transfer: impl Fn(&Rig, *mut u8) -> Result<Event>) {
    let finding = twins("dependencies", |rig, mistake| {
        let pointer = svm(rig, FINE);
        let moved = [transfer(rig, pointer.wrapping_add(16)).unwrap()];
        let other = second_queue(rig);
        launch_on(
            rig,
            other.enqueue().after(if mistake { &[] } else { &moved }),
            "p[5] = 0",
            Arg::Pointer(pointer),
        );
        [&rig.queue, &other].into_iter().for_each(Queue::finish);
    });
    assert_eq!(finding["object"], "SVM allocation 1 (256 bytes)");
    assert_eq!(finding["range"], serde_json::json!([20, 24]));
}

#[test]
fn a_read_into_svm_races_with_a_kernel() {
    // SAFETY: the bytes are in an allocation that is never freed.
    transfer_beside_kernel(|rig, host| unsafe {
        rig.queue.enqueue().read_buffer(&rig.buffer(&[0; 8]), 0, 8, host)
    });
}

#[test]
fn a_write_from_svm_races_with_a_kernel() {
    // SAFETY: the bytes are in an allocation that is never freed.
    transfer_beside_kernel(|rig, host| unsafe {
        let (buffer, rect) = (rig.buffer(&[0; 8]), Rect::default());
        rig.queue.enqueue().write_buffer_rect(&buffer, rect, rect, [4, 2, 1], host)
    });
}

#[test]
fn mapped_svm_may_be_the_hosts_side_of_a_transfer() {
    twins("host", |rig, mistake| {
        let (pointer, buffer) = (svm(rig, SvmFlags::empty()), rig.buffer(&[0; SIZE]));
        rig.queue.enqueue().svm_map(pointer, MapFlags::WRITE, SIZE).unwrap();
        // SAFETY: the allocation is never freed.
        unsafe {
            rig.queue.enqueue().read_buffer(&buffer, 0, SIZE, pointer).unwrap();
            rig.queue.enqueue().blocking(true).write_buffer(&buffer, 0, SIZE, pointer).unwrap();
        }
        if mistake {
            launch_on(rig, rig.queue.enqueue(), "*p = 1", Arg::Pointer(pointer));
        }
        rig.queue.enqueue().svm_unmap(pointer).unwrap();
        rig.queue.finish();
    });
}

/// A kernel on an allocation, which `free` is to free after the wait list. It runs before that call if it is `early`.
fn free_after_kernel(flags: SvmFlags, early: bool, free: impl Fn(&Rig, *mut u8, &[Event])) -> Value {
    twins("dependencies", |rig, mistake| {
        let (pointer, (gate, list)) = (svm(rig, flags), rig.gate());
        let command = rig.queue.enqueue().after(if mistake && !early { &list } else { &[] });
        let used = [launch_on(rig, command, "p[1] = 1", Arg::Pointer(pointer))];
        if early {
            // Waiting for the event would order it.
            std::thread::sleep(Duration::from_millis(100));
        }
        free(rig, pointer, if mistake { &[] } else { &used });
        gate.complete().unwrap();
        rig.queue.finish();
    })
}

fn free_on_host(rig: &Rig, pointer: *mut u8, wait_list: &[Event]) {
    wait_list.iter().for_each(|event| event.wait().unwrap());
    rig.context.svm_free(pointer).unwrap();
}

fn free_by_command(rig: &Rig, pointer: *mut u8, wait_list: &[Event]) {
    second_queue(rig).enqueue().after(wait_list).svm_free(&[pointer]).unwrap().wait().unwrap();
}

#[test]
fn the_host_must_not_free_svm_under_a_pending_kernel() {
    let finding = free_after_kernel(FINE | SvmFlags::ATOMICS, false, free_on_host);
    assert_has_fields_of(include_str!("../fixtures/finding-v1.json"), &finding);
    assert_eq!(
        finding["message"],
        "use after free on bytes 4..8 of SVM allocation 1 (256 bytes)\n\
         kernel k (event 2, queue 1) writes them through 'p'\n\
         clSVMFree frees the allocation, and nothing orders that after event 2"
    );
}

#[test]
fn the_host_must_not_free_svm_after_a_kernel_that_happens_to_be_over() {
    free_after_kernel(FINE, true, free_on_host);
}

#[test]
fn a_command_must_not_free_svm_under_a_pending_kernel() {
    free_after_kernel(SvmFlags::empty(), false, free_by_command);
}

#[test]
fn a_command_must_not_free_svm_after_a_kernel_that_happens_to_be_over() {
    free_after_kernel(FINE, true, free_by_command);
}

#[test]
fn a_function_that_the_runtime_calls_may_free_svm() {
    twins("dependencies", |rig, mistake| {
        for round in 0..3 {
            let (pointer, (gate, list), other) = (svm(rig, FINE), rig.gate(), rig.buffer(&[0; SIZE]));
            let (context, address) = (rig.context.clone(), pointer.expose_provenance());
            let free = move || context.svm_free(std::ptr::with_exposed_provenance_mut(address)).unwrap();
            // SAFETY: the command keeps the allocation's bytes alive.
            unsafe { rig.queue.enqueue().after(&list).read_buffer(&other, 0, SIZE, pointer) }.unwrap();
            match round {
                0 if mistake => free(),
                0 => _ = rig.queue.enqueue().svm_free_with(free).unwrap(),
                1 => _ = rig.queue.enqueue().native(&[], free).unwrap(),
                _ => other.on_destroy(free),
            }
            drop(other);
            gate.complete().unwrap();
            rig.queue.finish();
        }
    });
}

#[test]
fn a_kernel_may_hand_svm_to_the_host_through_a_flag_with_atomics() {
    twins("dependencies", |rig, mistake| {
        let source =
            "kernel void k(global int *p, global atomic_int *flag) { *p = 1; atomic_store(flag, 1); }";
        let (kernel, data) = (rig.kernel(source, "-cl-std=CL2.0"), svm(rig, FINE));
        let flag = svm(rig, if mistake { FINE } else { FINE | SvmFlags::ATOMICS });
        kernel.set_arg(0, Arg::Pointer(data)).unwrap();
        kernel.set_arg(1, Arg::Pointer(flag)).unwrap();
        // SAFETY: the allocations are never freed.
        unsafe {
            rig.queue.enqueue().task(&kernel).unwrap();
            eventually(|| flag.read_volatile() == 1);
            second_queue(rig)
                .enqueue()
                .blocking(true)
                .write_buffer(&rig.buffer(&[0; 4]), 0, 4, data)
                .unwrap();
        }
        rig.queue.finish();
    });
}
