//! The checker: each program has one mistake, which must be found, and a corrected twin, which must be clean.

use std::sync::mpsc;
use std::time::Duration;

use oxalis_core::*;
use serde_json::Value;

use crate::rig::*;

pub const SIZE: usize = 256;

/// Runs the program with and without its mistake. Returns the one finding, which must be of `class`.
#[track_caller]
pub fn twins(class: &str, program: impl Fn(&Rig, bool)) -> Value {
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

pub fn second_queue(rig: &Rig) -> Queue {
    rig.queue_with(QueueProperties::empty())
}

pub fn fill(command: Enqueue<'_>, buffer: &Memory) -> Event {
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
