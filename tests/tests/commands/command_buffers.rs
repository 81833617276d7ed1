//! Recording and replaying.

use crate::rig::*;

/// Applications do not commute, so the result shows their order.
const STEP: &str =
    "kernel void k(global uint *p, uint n) { size_t i = get_global_id(0); p[i] = p[i] * 3 + n; }";

fn step(buffer: &CommandBuffer, kernel: &Kernel, n: u32, items: usize, after: &[SyncPoint]) -> SyncPoint {
    kernel.set_arg(1, Arg::Value(&n.to_ne_bytes())).unwrap();
    buffer.record(after, |command| unsafe { command.kernel(kernel, &WorkSize::new([items])) }).unwrap()
}

fn stepped(steps: impl IntoIterator<Item = i32>) -> i32 {
    steps.into_iter().fold(0, |value, n| value.wrapping_mul(3).wrapping_add(n))
}

#[test]
fn replays_run_small_and_large_commands_in_order_with_the_recorded_arguments() {
    let rig = Rig::in_order();
    let (kernel, buffer) = (rig.kernel(STEP, ""), CommandBuffer::new(&rig.queue));
    for (n, items) in [(1, 1), (2, 1), (3, WORDS), (4, WORDS), (5, 1), (6, 2)] {
        step(&buffer, &kernel, n, items, &[]);
    }
    buffer.finalize().unwrap();
    drop(kernel);
    assert_eq!(rig.words(), [0], "recording runs nothing");

    let events = [(); 3].map(|()| rig.queue.enqueue().command_buffer(&buffer).unwrap());
    drop(buffer);
    let expected = [&[1, 2, 3, 4, 5, 6][..], &[3, 4, 6], &[3, 4]].map(|steps| stepped(steps.repeat(3)));
    assert_eq!(rig.words(), expected);
    let times = events.each_ref().map(|event| event.profile().unwrap());
    assert!(times.iter().flat_map(|t| [t.start, t.end, t.complete]).is_sorted());
    assert!(times.iter().all(|t| t.queued <= t.submit && t.submit <= t.start && t.start < t.end));
    assert_eq!(events[0].command_type(), CommandType::CommandBuffer);
}

#[test]
fn sync_points_and_barriers_order_an_out_of_order_buffer() {
    let rig = Rig::new(QueueProperties::OUT_OF_ORDER);
    let (kernel, buffer) = (rig.kernel(STEP, ""), CommandBuffer::new(&rig.queue));
    let first = step(&buffer, &kernel, 1, WORDS, &[]);
    let second = step(&buffer, &kernel, 2, 1, &[first]);
    step(&buffer, &kernel, 3, WORDS, &[second]);
    buffer.record(&[], |command| command.barrier()).unwrap();
    let fourth = step(&buffer, &kernel, 4, WORDS, &[]);
    buffer.record(&[fourth], |command| command.barrier()).unwrap();
    step(&buffer, &kernel, 5, WORDS, &[]);
    buffer.finalize().unwrap();
    for _ in 0..20 {
        rig.queue.enqueue().blocking(true).command_buffer(&buffer).unwrap();
    }
    assert_eq!(rig.words(), [stepped([1, 2, 3, 4, 5].repeat(20)), stepped([1, 3, 4, 5].repeat(20))]);
}

#[test]
fn one_buffer_runs_on_several_queues_at_once() {
    let rig = Rig::in_order();
    let kernel = rig.kernel("kernel void k(global int *p) { atomic_inc(p); }", "");
    let buffer = CommandBuffer::new(&rig.queue);
    for items in [1, 1000, 1] {
        buffer.record(&[], |command| unsafe { command.kernel(&kernel, &WorkSize::new([items])) }).unwrap();
    }
    buffer.finalize().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let queue = Queue::new(&rig.context, &Device::root(), QueueProperties::OUT_OF_ORDER).unwrap();
                (0..50).for_each(|_| _ = queue.enqueue().command_buffer(&buffer).unwrap());
                queue.finish();
            });
        }
    });
    assert_eq!(rig.words(), [150 * 1002]);
}

#[test]
fn an_aborted_replay_runs_nothing_and_spoils_nothing() {
    let rig = Rig::in_order();
    let (kernel, buffer) = (rig.kernel(STEP, ""), CommandBuffer::new(&rig.queue));
    step(&buffer, &kernel, 1, WORDS, &[]);
    step(&buffer, &kernel, 2, WORDS, &[]);
    buffer.finalize().unwrap();
    let gate = UserEvent::new(&rig.context);
    let held = rig.queue.enqueue().after(&[gate.event().clone()]).command_buffer(&buffer).unwrap();
    gate.set_status(-1).unwrap();
    assert_eq!((held.status(), rig.words()), (Status::Failed(-14), [0]));
    rig.queue.enqueue().command_buffer(&buffer).unwrap();
    assert_eq!(rig.words(), [stepped([1, 2])]);
}

#[test]
fn a_recorded_kernel_has_new_children_in_each_replay() {
    let rig = Rig::in_order();
    let _queue = rig.default_device_queue(1024);
    let source = "kernel void k(global int *p) {
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ p[0]++; });
    }";
    let (kernel, buffer) = (rig.kernel(source, ""), CommandBuffer::new(&rig.queue));
    buffer.record(&[], |command| unsafe { command.task(&kernel) }).unwrap();
    buffer.record(&[], |command| command.copy_buffer(&rig.buffer, &rig.buffer, 0, 4, 4)).unwrap();
    buffer.finalize().unwrap();
    (0..3).for_each(|_| _ = rig.queue.enqueue().command_buffer(&buffer).unwrap());
    assert_eq!(rig.words(), [3, 3]);
}

#[test]
fn misuse_is_refused_and_leaves_no_command() {
    let rig = Rig::in_order();
    let buffer = CommandBuffer::new(&rig.queue);
    let fill = |after: &[SyncPoint], size| {
        buffer.record(after, |command| command.fill_buffer(&rig.buffer, &[1], 0, size))
    };
    assert_eq!(code(fill(&[SyncPoint(1)], 4)), Some(Code::InvalidSyncPointWaitListKhr));
    assert_eq!(code(fill(&[], 8 * WORDS)), Some(Code::InvalidValue));
    let read = buffer.record(&[], |command| command.read(&rig.buffer, 0, &mut [0]));
    assert_eq!(code(read), Some(Code::InvalidOperation));
    assert_eq!(code(rig.queue.enqueue().command_buffer(&buffer)), Some(Code::InvalidOperation));

    buffer.finalize().unwrap();
    assert_eq!([code(buffer.finalize()), code(fill(&[], 4))], [Some(Code::InvalidOperation); 2]);
    assert_eq!(code(Rig::in_order().queue.enqueue().command_buffer(&buffer)), Some(Code::InvalidContext));
    rig.queue.enqueue().command_buffer(&buffer).unwrap();
    assert_eq!(rig.words(), [0]);
}
