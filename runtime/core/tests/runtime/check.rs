//! The checker: each program has one mistake, which must be found, and a corrected twin, which must be clean.

use std::sync::mpsc;
use std::time::Duration;

use oxalis_core::*;
use serde_json::Value;

use crate::rig::*;

const SIZE: usize = 256;

/// Runs the program with and without its mistake. Returns the one finding, which must be of `class`.
#[track_caller]
fn twins(class: &str, program: impl Fn(&Rig, bool)) -> Value {
    let findings = |classes: &str, mistake: bool| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let variables = [
            ("OXALIS_CHECK", classes),
            ("OXALIS_CHECK_FILE", file.path().to_str().unwrap()),
            ("OXALIS_CHECK_STALL", "0.05"),
            ("MISTAKE", if mistake { "yes" } else { "no" }),
        ];
        let errors = succeeds_in_process(&variables, || {
            program(&Rig::new(), std::env::var("MISTAKE").unwrap() == "yes")
        });
        let lines = std::fs::read_to_string(file.path()).unwrap();
        (lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>(), errors)
    };
    assert_eq!(findings("1", false), (vec![], String::new()), "the corrected twin");
    let (mut found, errors) = findings("1", true);
    assert!(found.len() == 1 && found[0]["class"] == class && errors.contains("finding 1"), "{errors}");
    if class != "memory" {
        assert_eq!(findings(&format!("-{class}"), true).0, [] as [Value; 0], "with the class switched off");
    }
    found.remove(0)
}

fn second_queue(rig: &Rig) -> Queue {
    rig.queue_with(QueueProperties::empty())
}

fn fill(command: Enqueue<'_>, buffer: &Memory) -> Event {
    command.fill_buffer(buffer, &[1], 0, buffer.size()).unwrap()
}

fn launch(command: Enqueue<'_>, kernel: &Kernel, buffer: &Memory, items: usize) -> Event {
    kernel.set_arg(0, Arg::Memory(Some(buffer))).unwrap();
    // SAFETY: the checker stops any access outside the buffer.
    unsafe { command.kernel(kernel, &WorkSize::new([items]).in_groups_of([4])) }.unwrap()
}

/// A fill on one queue and a read on another, which `order` may put in order.
fn fill_then_read(order: impl Fn(&Rig, &Event) -> Vec<Event>) -> Value {
    twins("dependencies", |rig, mistake| {
        let buffer = rig.buffer(&[0; SIZE]);
        let filled = fill(rig.queue.enqueue(), &buffer);
        let wait_list = if mistake { vec![] } else { order(rig, &filled) };
        second_queue(rig).enqueue().after(&wait_list).read(&buffer, 16, &mut [0; 8]).unwrap();
    })
}

#[test]
fn a_wait_list_orders_two_queues() {
    let finding = fill_then_read(|_, filled| vec![filled.clone()]);
    assert_has_fields_of(include_str!("../fixtures/finding-v1.json"), &finding);
    assert_eq!(
        finding["message"],
        "missing dependency on bytes 16..24 of buffer 1 (256 bytes)\n\
         CL_COMMAND_FILL_BUFFER (event 1, queue 1) writes them\n\
         CL_COMMAND_READ_BUFFER (event 2, queue 2) reads them\n\
         nothing orders the two: add event 1 to the wait list of event 2"
    );
}

#[test]
fn a_later_command_of_the_same_queue_orders_them() {
    fill_then_read(|rig, _| vec![rig.queue.enqueue().marker().unwrap()]);
}

#[test]
fn a_host_wait_orders_them() {
    fill_then_read(|rig, _| {
        rig.queue.finish();
        vec![]
    });
}

#[test]
fn polling_orders_them() {
    fill_then_read(|_, filled| {
        eventually(|| filled.status() == Status::Complete);
        vec![]
    });
}

#[test]
fn a_callback_that_sets_a_user_event_orders_them() {
    twins("dependencies", |rig, mistake| {
        let (buffer, (gate, opened), (link, linked)) = (rig.buffer(&[0; SIZE]), rig.gate(), rig.gate());
        let filled = fill(rig.queue.enqueue().after(&opened), &buffer);
        let other = second_queue(rig);
        fill(other.enqueue().after(&linked), &buffer);
        match mistake {
            true => link.complete().unwrap(),
            false => filled.on_status(Status::Complete, move |_| link.complete().unwrap()).unwrap(),
        }
        gate.complete().unwrap();
        [&rig.queue, &other].into_iter().for_each(Queue::finish);
    });
}

#[test]
fn a_barrier_orders_an_out_of_order_queue_however_many_commands_came_first() {
    twins("dependencies", |rig, mistake| {
        let (queue, buffer) = (rig.queue_with(QueueProperties::OUT_OF_ORDER), rig.buffer(&[0; SIZE]));
        for byte in 0..SIZE {
            queue.enqueue().fill_buffer(&buffer, &[1], byte, 1).unwrap();
        }
        if !mistake {
            queue.enqueue().barrier().unwrap();
        }
        queue.enqueue().read(&buffer, 0, &mut [0; SIZE]).unwrap();
    });
}

#[test]
fn kernels_race_only_on_the_bytes_that_they_touch() {
    let finding = twins("dependencies", |rig, mistake| {
        let (whole, other) = (rig.buffer(&[0; 2 * SIZE]), second_queue(rig));
        let half = whole.sub_buffer(MemFlags::empty(), SIZE, SIZE).unwrap();
        let source = "kernel void store(global uchar *out) { out[AT + 2 * get_global_id(0)] = 1; }";
        let at = format!("-DAT={}", if mistake { SIZE + 6 } else { SIZE + 1 });
        launch(rig.queue.enqueue(), &rig.kernel(source, "-DAT=0"), &half, 8);
        launch(other.enqueue(), &rig.kernel(source, &at), &whole, 8);
        [&rig.queue, &other].into_iter().for_each(Queue::finish);
    });
    assert_eq!(finding["range"], serde_json::json!([SIZE + 6, SIZE + 7]));
}

#[test]
fn commands_race_on_the_hosts_memory_too() {
    twins("dependencies", |rig, mistake| {
        let (from, to, mut staging) = (rig.buffer(&[0; SIZE]), rig.buffer(&[0; SIZE]), [0; SIZE]);
        // SAFETY: a read this small is over when the call returns.
        let read =
            [unsafe { rig.queue.enqueue().read_buffer(&from, 0, SIZE, staging.as_mut_ptr()) }.unwrap()];
        second_queue(rig).enqueue().after(if mistake { &[] } else { &read }).write(&to, 0, &staging).unwrap();
    });
}

#[test]
fn an_abort_invents_no_race() {
    fill_then_read(|rig, _| {
        let (gate, list) = rig.gate();
        rig.queue.enqueue().after(&list).marker().unwrap();
        gate.set_status(-1).unwrap();
        vec![rig.queue.enqueue().marker().unwrap()]
    });
}

#[test]
fn a_mapped_region_must_be_left_alone() {
    twins("host", |rig, mistake| {
        let buffer = rig.buffer(&[0; SIZE]);
        let (_, mapping) =
            rig.queue.enqueue().blocking(true).map_buffer(&buffer, MapFlags::WRITE, 0, 16).unwrap();
        rig.queue.enqueue().read(&buffer, if mistake { 15 } else { 16 }, &mut [0; 4]).unwrap();
        rig.queue.enqueue().unmap(&buffer, mapping.pointer).unwrap();
        rig.contents(&buffer);
    });
}

#[test]
fn the_host_must_not_write_through_a_mapping_for_reading() {
    twins("host", |rig, mistake| {
        let (buffer, flags) =
            (rig.buffer(&[0; SIZE]), if mistake { MapFlags::READ } else { MapFlags::WRITE });
        let (_, mapping) = rig.queue.enqueue().blocking(true).map_buffer(&buffer, flags, 0, 16).unwrap();
        // SAFETY: the byte is mapped.
        unsafe { mapping.pointer.write(1) };
        rig.queue.enqueue().unmap(&buffer, mapping.pointer).unwrap();
    });
}

#[test]
fn the_source_of_a_non_blocking_write_must_not_change() {
    twins("host", |rig, mistake| {
        let (buffer, mut byte, (gate, list)) = (rig.buffer(&[0]), 0, rig.gate());
        let source = &raw mut byte;
        // SAFETY: `byte` outlives the queue's commands, and changes only while none is running.
        unsafe {
            // An earlier command may change it.
            rig.queue.enqueue().after(&list).read_buffer(&rig.buffer(&[5]), 0, 1, source).unwrap();
            rig.queue.enqueue().write_buffer(&buffer, 0, 1, source).unwrap();
            gate.complete().unwrap();
            rig.queue.finish();

            let (gate, list) = rig.gate();
            rig.queue.enqueue().after(&list).write_buffer(&buffer, 0, 1, source).unwrap();
            *source += u8::from(mistake);
            gate.complete().unwrap();
            rig.queue.finish();
            *source += 1;
        }
    });
}

#[test]
fn a_stall_shows_the_chain_to_its_user_event() {
    let finding = twins("stalls", |rig, mistake| {
        let (gate, list) = rig.gate();
        rig.queue.enqueue().after(&list).marker().unwrap();
        (0..100).for_each(|_| drop(rig.queue.enqueue().barrier()));
        // A wait that is long only because of the work is no stall.
        rig.queue.enqueue().native(&[], || std::thread::sleep(Duration::from_millis(100))).unwrap();
        if mistake {
            std::thread::spawn(move || {
                let reported =
                    || std::fs::metadata(Settings::get().check_file.as_ref().unwrap()).unwrap().len() > 0;
                if check::Classes::STALLS.intersects(Settings::get().check) {
                    eventually(reported);
                }
                gate.complete()
            });
        } else {
            gate.complete().unwrap();
        }
        second_queue(rig)
            .enqueue()
            .after(&[rig.queue.enqueue().marker().unwrap()])
            .blocking(true)
            .marker()
            .unwrap();
    });
    let message = finding["message"].as_str().unwrap();
    assert!(
        message.ends_with("user event 1, which nobody has set") && message.contains("97 more"),
        "{message}"
    );
}

/// A kernel over 8 work-items in groups of 4, built with `MISTAKE` as 1 or 0. Returns the finding.
#[track_caller]
fn kernel_twins(class: &str, body: &str) -> Value {
    twins(class, |rig, mistake| {
        let source = format!(
            "kernel void k(global int *p) {{\nlocal int shared[4]; int i = get_local_id(0);\n{body}\n}}"
        );
        let kernel = rig.kernel(&source, &format!("-DMISTAKE={}", u8::from(mistake)));
        for _ in 0..2 {
            let failed = launch(rig.queue.enqueue(), &kernel, &rig.buffer(&[0; 32]), 8).wait().is_err();
            assert!(mistake || !failed);
            assert!(class != "memory" || failed == mistake);
        }
    })
}

#[test]
fn a_kernel_that_leaves_its_buffer_fails() {
    let finding = kernel_twins("memory", "p[get_global_id(0) + MISTAKE] = 1;");
    assert_eq!((&finding["work_item"][0], &finding["offset"]), (&7.into(), &32.into()));
    assert!(finding["place"].as_str().unwrap().contains(":3:"));
}

#[test]
fn work_items_race_without_a_barrier() {
    let body = "shared[i] = 0; barrier(CLK_LOCAL_MEM_FENCE); shared[i] = i;
                if (!MISTAKE) barrier(CLK_LOCAL_MEM_FENCE);
                if (i == 3) p[get_global_id(0)] = shared[0];";
    kernel_twins("races", body);
}

#[test]
fn a_barrier_must_be_reached_by_the_whole_group() {
    kernel_twins("barriers", "if (i < 4 - MISTAKE) barrier(CLK_LOCAL_MEM_FENCE);");
}

#[test]
fn a_kernel_must_not_read_what_no_command_has_written() {
    twins("uninitialised", |rig, mistake| {
        let buffer = Memory::buffer(&rig.context, MemFlags::empty(), 8).unwrap();
        let source = "kernel void k(global uchar *p) { p[get_global_id(0)] STEP; }";
        launch(rig.queue.enqueue(), &rig.kernel(source, "-DSTEP==1"), &buffer, 4);
        rig.queue.enqueue().write(&buffer, 4, &[0; 4][usize::from(mistake)..]).unwrap();
        launch(rig.queue.enqueue(), &rig.kernel(source, "-DSTEP=++"), &buffer, 8);
        rig.queue.finish();
    });
}

#[test]
fn repeats_are_folded_and_memory_is_bounded() {
    let errors = succeeds_in_process(&[("OXALIS_CHECK", "1")], || {
        let rig = Rig::new();
        let (queue, buffer) = (rig.queue_with(QueueProperties::OUT_OF_ORDER), rig.buffer(&[0; 30_000]));
        let resident_after = |bytes: std::ops::Range<usize>| {
            bytes.for_each(|byte| drop(queue.enqueue().fill_buffer(&buffer, &[1], byte, 1)));
            own_kibibytes("RssAnon")
        };
        let (warm, later) = (resident_after(0..1000), resident_after(1000..buffer.size()));
        assert!(later < warm + 1000, "grew from {warm} to {later} KiB");

        let (sender, done) = mpsc::channel();
        queue
            .enqueue()
            .marker()
            .unwrap()
            .on_status(Status::Complete, move |_| sender.send(()).unwrap())
            .unwrap();
        done.recv().unwrap();
        (0..3).for_each(|_| drop(queue.enqueue().fill_buffer(&buffer, &[1], 0, 1)));
    });
    assert!(
        errors.matches("missing dependency").count() == 1 && errors.contains("occurred 3 times"),
        "{errors}"
    );
}

#[test]
fn a_block_is_held_to_the_buffers_of_its_ancestor() {
    let finding = twins("memory", |rig, mistake| {
        let queue = DeviceQueue::new(&rig.context, &Device::root(), 4096).unwrap();
        queue.make_default();
        let source = "kernel void k(global int *p) {
            if (get_global_id(0) == 0) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL,
                ndrange_1D(ITEMS), ^{ p[get_global_id(0)] = 1; });
        }";
        let kernel =
            rig.kernel(source, &format!("-cl-std=CL2.0 -DITEMS={}", SIZE / 4 + usize::from(mistake)));
        assert_eq!(launch(rig.queue.enqueue(), &kernel, &rig.buffer(&[0; SIZE]), 4).wait().is_err(), mistake);
    });
    assert_eq!(finding["object"], "argument 0 'p' of kernel k");
}

#[test]
fn an_address_is_held_to_its_buffer_but_may_follow_an_argument() {
    let finding = twins("memory", |rig, mistake| {
        let (whole, other) = (rig.buffer(&[0; SIZE]), rig.buffer(&[0; SIZE]));
        [&whole, &other].into_iter().for_each(Memory::expose);
        let head = whole.sub_buffer(MemFlags::empty(), 0, SIZE / 2).unwrap();
        let tail = rig.buffer(&(whole.as_ptr().addr() + SIZE / 2).to_ne_bytes());
        let source = "kernel void k(global int *head, global ulong *tail, global char *last) {
            if (get_global_id(0) == 0) *head = 1, *(global int *)*tail = 2, last[MISTAKE] = 3;
        }";
        let kernel = rig.kernel(source, &format!("-DMISTAKE={}", u8::from(mistake)));
        kernel.set_arg(1, Arg::Memory(Some(&tail))).unwrap();
        kernel.set_arg(2, Arg::Pointer(other.as_ptr().wrapping_add(SIZE - 1))).unwrap();
        assert_eq!(launch(rig.queue.enqueue(), &kernel, &head, 4).wait().is_err(), mistake);
    });
    assert_eq!(finding["offset"], SIZE);
}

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
fn the_callback_of_a_free_command_may_free_svm() {
    free_after_kernel(FINE, false, |rig, pointer, wait_list| {
        let (context, address) = (rig.context.clone(), pointer.expose_provenance());
        let free = move || context.svm_free(std::ptr::with_exposed_provenance_mut(address)).unwrap();
        second_queue(rig).enqueue().after(wait_list).svm_free_with(free).unwrap().wait().unwrap();
    });
}

#[test]
fn the_destructor_of_a_buffer_may_free_its_svm() {
    twins("dependencies", |rig, mistake| {
        let (pointer, (gate, list)) = (svm(rig, FINE), rig.gate());
        let (buffer, context, address) =
            (buffer_over(rig, pointer), rig.context.clone(), pointer.expose_provenance());
        fill(rig.queue.enqueue().after(&list), &buffer);
        match mistake {
            true => free_by_command(rig, pointer, &[]),
            false => buffer.on_destroy(move || {
                context.svm_free(std::ptr::with_exposed_provenance_mut(address)).unwrap()
            }),
        }
        drop(buffer);
        gate.complete().unwrap();
        rig.queue.finish();
    });
}
