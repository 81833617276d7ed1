//! Kernels that enqueue blocks.

use crate::rig::*;

const NAMES: &str = "-DQ=get_default_queue() -DONE=ndrange_1D(1) -DNOW=CLK_ENQUEUE_FLAGS_NO_WAIT \
                     -DLATER=CLK_ENQUEUE_FLAGS_WAIT_KERNEL";

/// Runs one work-item of a kernel with this body, whose argument is `p`.
#[track_caller]
fn run(queue_size: usize, options: &str, body: &str) -> (Rig, Event) {
    let rig = Rig::in_order();
    let _queue = rig.default_device_queue(queue_size);
    let kernel =
        rig.kernel(&format!("kernel void k(global int *p) {{ {body} }}"), &format!("{NAMES} {options}"));
    let event = rig.run(&kernel, WorkSize::new([1]));
    (rig, event)
}

#[test]
fn each_flag_waits_for_what_it_names() {
    let rig = Rig::in_order();
    let _queue = rig.default_device_queue(1 << 20);
    let source = "kernel void k(global int *p) {
        global int *done = p + 3 + get_group_id(0);
        enqueue_kernel(Q, NOW, ONE, ^{ atomic_inc(p); });
        enqueue_kernel(Q, CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, ONE, ^{ if (*done == 12) atomic_inc(p + 1); });
        enqueue_kernel(Q, LATER, ONE, ^{
            int all = 0;
            for (int i = 0; i < 20; i++) all += p[3 + i];
            if (all == 240) atomic_inc(p + 2);
        });
        atomic_inc(done);
    }";
    rig.run(&rig.kernel(source, NAMES), WorkSize::new([240]).in_groups_of([12]));
    assert_eq!(rig.words(), [240; 3]);
}

#[test]
fn a_block_gets_its_range_captures_and_local_memory() {
    let body = "const size_t offset[2] = {5, 7}, size[2] = {10, 4}, group[2] = {4, 2};
        short3 captured = (short3)(1, 2, 3);
        enqueue_kernel(Q, NOW, ndrange_2D(offset, size, group), ^(local int *a, local void *b) {
            a[get_local_linear_id()] = get_global_id(0);
            ((local int *)b)[get_local_linear_id()] = captured.z;
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_max(p, a[0]);
            atomic_add(p + 1, ((local int *)b)[0]);
            atomic_max(p + 2, (int)get_global_id(1));
        }, 32u, 32u);
        p[3] = get_kernel_work_group_size(^{});
        p[4] = get_kernel_sub_group_count_for_ndrange(ndrange_1D(100, 20), ^{});";
    assert_eq!(run(1024, "", body).0.words(), [13, 120, 10, 4096, 3]);
}

#[test]
fn a_parent_completes_after_its_descendants_and_times_can_be_captured() {
    let body = "clk_event_t child;
        enqueue_kernel(Q, LATER, ONE, 0, NULL, &child, ^{
            enqueue_kernel(Q, LATER, ONE, ^{ for (volatile int i = 0; i < 100000; i++) p[4]++; });
        });
        capture_event_profiling_info(child, CLK_PROFILING_COMMAND_EXEC_TIME, p);
        enqueue_kernel(Q, NOW, ONE, 1, &child, NULL, ^{ p[5] = p[4]; p[6] = p[2]; });
        release_event(child);
        p[7] = is_valid_event(child) + 2 * is_valid_event(CLK_NULL_EVENT);";
    let (rig, event) = run(1024, "", body);
    let (times, [own, _, total, _, counted, seen, total_seen, valid]) =
        (event.profile().unwrap(), rig.words());
    assert_eq!((counted, seen, total_seen, valid), (100_000, 100_000, total, 0));
    let (own, total) = (own as u64, total as u64);
    assert!(0 < own && own < total && total <= times.complete - times.end, "{own} {total} {times:?}");
}

#[test]
fn a_long_line_of_descendants_needs_one_seat_and_no_stack() {
    let rig = Rig::in_order();
    let _queue = rig.default_device_queue(128);
    // The first generations have events, and so must each wait for all that follow.
    let source = "kernel void k(global int *p) {
        clk_event_t event;
        if (++*p < 20000) enqueue_kernel(Q, LATER, ONE, 0, NULL, *p < 15000 ? &event : NULL, ^{ k(p); });
    }";
    let event = rig.run(&rig.kernel(source, NAMES), WorkSize::new([1]));
    assert_eq!((event.status(), rig.words()), (Status::Complete, [20_000]));
}

#[test]
fn user_events_and_markers_hold_children_back() {
    let body = "clk_event_t gate = create_user_event(), marker;
        enqueue_marker(Q, 1, &gate, &marker);
        enqueue_kernel(Q, NOW, ONE, 1, &marker, NULL, ^{ p[1] = p[0]; });
        enqueue_kernel(Q, LATER, ONE, ^{ p[0] = 7; set_user_event_status(gate, CL_COMPLETE); release_event(gate); });
        release_event(marker);";
    let (rig, event) = run(1024, "", body);
    assert_eq!((event.status(), rig.words(), rig.messages()), (Status::Complete, [7, 7], vec![]));
}

#[test]
fn a_failed_descendant_fails_the_parent_but_not_its_siblings() {
    let body = "enqueue_kernel(Q, LATER, ONE, ^{
            clk_event_t gate = create_user_event();
            enqueue_kernel(Q, NOW, ONE, 1, &gate, NULL, ^{ p[0] = 1; });
            enqueue_kernel(Q, LATER, ONE, ^{ p[1] = 1; });
            set_user_event_status(gate, -77);
        });
        enqueue_kernel(Q, LATER, ONE, ^{ p[2] = 1; });";
    let (rig, event) = run(1024, "", body);
    assert_eq!((event.status(), rig.words()), (Status::Failed(-77), [0, 1, 1]));
}

#[test]
fn a_user_event_that_nobody_can_set_fails_instead_of_hanging() {
    for (ending, reason) in [("", "no kernel is left"), ("release_event(gate);", "released before it is set")]
    {
        let body = "clk_event_t gate = create_user_event();
            enqueue_kernel(Q, NOW, ONE, 1, &gate, NULL, ^{ p[0] = 1; });
            enqueue_kernel(Q, NOW, ONE, ^{ p[1] = 1; });";
        let (rig, event) = run(1024, "", &format!("{body}{ending}"));
        assert_eq!((event.status(), rig.words()), (Status::Failed(-14), [0, 1]));
        assert!(matches!(&rig.messages()[..], [message] if message.contains(reason)), "{:?}", rig.messages());
    }
}

#[test]
fn refusals_have_their_own_codes_only_in_a_debug_build() {
    let body = "clk_event_t none = CLK_NULL_EVENT, event;
        p[0] = enqueue_kernel(CLK_NULL_QUEUE, NOW, ONE, ^{});
        p[1] = enqueue_kernel(Q, NOW, ndrange_1D(10000, 10000), ^{});
        p[2] = enqueue_kernel(Q, NOW, ONE, 1, &none, NULL, ^{});
        p[3] = enqueue_marker(Q, 0, NULL, &event);
        p[4] = enqueue_kernel(Q, NOW, ONE, ^(local void *a) {}, 0u);
        p[5] = enqueue_kernel(Q, NOW, ONE, ^(local void *a) {}, 1u << 30);
        while (is_valid_event(create_user_event())) {}
        p[6] = enqueue_kernel(Q, NOW, ONE, 0, NULL, &event, ^{});
        while (!(p[7] = enqueue_kernel(Q, LATER, ONE, ^{ atomic_inc(p + 9); }))) p[8]++;";
    for (options, codes) in [("-g", [-102, -160, -57, -57, -51, -5, -100, -161]), ("", [-101; 8])] {
        let (rig, event) = run(1024, options, body);
        let [given @ .., accepted, ran] = rig.words::<10>();
        assert_eq!((event.status(), given, ran), (Status::Complete, codes, accepted));
        assert!((8..=16).contains(&accepted), "{accepted}");
        assert!(
            matches!(&rig.messages()[..], [message] if message.contains("enqueue_kernel fails: the queue"))
        );
    }
}

#[test]
fn a_kernel_sees_the_queues_of_the_moment_it_was_enqueued() {
    let rig = Rig::in_order();
    let kernel = rig
        .kernel("kernel void k(global int *p) { p[0] = enqueue_kernel(Q, NOW, ONE, ^{ p[1]++; }); }", NAMES);
    rig.run(&kernel, WorkSize::new([1]));
    assert_eq!(rig.words(), [-101, 0]);

    let (gate, queue) = (UserEvent::new(&rig.context), rig.default_device_queue(1024));
    unsafe { rig.queue.enqueue().after(&[gate.event().clone()]).task(&kernel) }.unwrap();
    drop(queue);
    assert_eq!(DeviceQueue::default_of(&rig.context, &Device::root()), None);
    gate.complete().unwrap();
    assert_eq!(rig.words(), [0, 1]);
}

#[test]
fn a_command_that_fails_while_running_tells_the_context_why() {
    let rig = Rig::in_order();
    let event = rig.queue.enqueue().native(&[], || std::panic::resume_unwind(Box::new("no luck"))).unwrap();
    assert!(event.wait().is_err());
    assert!(
        matches!(&rig.messages()[..], [message] if message.contains("CL_OUT_OF_RESOURCES") && message.contains("no luck"))
    );
}

#[test]
fn blocks_of_linked_units_stay_apart_though_their_names_agree() {
    let rig = Rig::in_order();
    let _queue = rig.default_device_queue(1024);
    let unit = |index: usize, rest: &str| {
        let source = format!(
            "static void mark(global int *p) {{ enqueue_kernel(Q, NOW, ONE, ^{{ p[{index}] = 5 + {index}; }}); }} {rest}"
        );
        let program = Program::with_source(&rig.context, source);
        program.compile(&[], &format!("-cl-std=CL3.0 -g {NAMES}"), &[]).unwrap();
        program
    };
    let units = [
        unit(0, "void other(global int *p) { mark(p); }"),
        unit(
            1,
            "void other(global int *p); kernel void k(global int *p) { mark(p); other(p); p[2] = enqueue_marker(CLK_NULL_QUEUE, 0, NULL, NULL); }",
        ),
    ];
    let (program, linked) = Program::link(&rig.context, &[], "", &units).unwrap();
    linked.unwrap();
    assert_eq!(Kernel::all(&program).unwrap().len(), 1, "block kernels are hidden");
    let kernel = Kernel::new(&program, "k").unwrap();
    kernel.set_arg(0, Arg::Memory(Some(&rig.buffer))).unwrap();
    rig.run(&kernel, WorkSize::new([1]));
    assert_eq!(rig.words(), [5, 6, -102], "-g counts though the link had no options");
}

#[test]
fn the_arguments_of_the_first_kernel_outlive_its_descendants() {
    let rig = Rig::in_order();
    let _queue = rig.default_device_queue(1024);
    let source = "kernel void k(global int *p, global int *q) {
        enqueue_kernel(Q, LATER, ONE, ^{ enqueue_kernel(Q, LATER, ONE, ^{ p[0] = q[0]; }); });
    }";
    let (kernel, gate) = (rig.kernel(source, NAMES), UserEvent::new(&rig.context));
    let short_lived = Memory::buffer_from(&rig.context, MemFlags::READ_WRITE, &9i32.to_ne_bytes()).unwrap();
    let (sender, destroyed) = std::sync::mpsc::channel();
    short_lived.on_destroy(move || sender.send(clock::now()).unwrap());
    kernel.set_arg(1, Arg::Memory(Some(&short_lived))).unwrap();
    let event = unsafe { rig.queue.enqueue().after(&[gate.event().clone()]).task(&kernel) }.unwrap();
    drop(short_lived);
    gate.complete().unwrap();
    assert_eq!(rig.words(), [9]);
    assert!(destroyed.try_recv().unwrap() >= event.profile().unwrap().complete);
}
