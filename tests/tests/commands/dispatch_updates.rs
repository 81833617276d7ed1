//! Changing recorded launches between replays.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::rig::*;

const APPEND: &str =
    "kernel void k(global int *p, int digit) { p[get_global_id(0)] = 10 * p[get_global_id(0)] + digit; }";

/// A finalised buffer of launches of `source` on one work-item, each with its digit and after the one before.
fn chain<const N: usize>(rig: &Rig, source: &str, digits: [i32; N]) -> (CommandBuffer, [SyncPoint; N]) {
    let (commands, kernel, mut last) = (CommandBuffer::new(&rig.queue), rig.kernel(source, ""), None);
    let points = digits.map(|digit| {
        kernel.set_arg(1, Arg::Value(&digit.to_ne_bytes())).unwrap();
        let size = WorkSize::new([1]).in_groups_of([1]);
        *last.insert(unsafe { commands.record_dispatch(last.as_slice(), &kernel, &size) }.unwrap())
    });
    commands.finalize().unwrap();
    (commands, points)
}

fn set_digit(update: &mut Update, point: SyncPoint, digit: i32) -> Result<()> {
    update.dispatch(point)?.kernel().set_arg(1, Arg::Value(&digit.to_ne_bytes()))
}

fn replay(rig: &Rig, commands: &CommandBuffer) {
    rig.queue.enqueue().command_buffer(commands).unwrap().wait().unwrap();
}

#[test]
fn an_updated_launch_keeps_its_place_in_the_order() {
    for properties in [QueueProperties::empty(), QueueProperties::OUT_OF_ORDER] {
        let rig = Rig::new(properties);
        let (commands, [_, middle, _]) = chain(&rig, APPEND, [1, 2, 3]);
        replay(&rig, &commands);
        let edit = |update: &mut Update| {
            update.dispatch(middle)?.size.global[0] = WORDS;
            set_digit(update, middle, 9)
        };
        unsafe { commands.update(edit) }.unwrap();
        replay(&rig, &commands);
        assert_eq!(rig.words(), [123_193, 9]);
    }
}

#[test]
fn a_replay_that_is_already_enqueued_keeps_the_old_arguments() {
    let rig = Rig::in_order();
    let ((commands, [only]), gate) = (chain(&rig, APPEND, [1]), UserEvent::new(&rig.context));
    for digit in [2, 3, 4] {
        rig.queue.enqueue().after(&[gate.event().clone()]).command_buffer(&commands).unwrap();
        unsafe { commands.update(|update| set_digit(update, only, digit)) }.unwrap();
    }
    gate.set_status(0).unwrap();
    assert_eq!(rig.words(), [123]);
}

#[test]
fn a_refused_update_changes_nothing() {
    let rig = Rig::in_order();
    let (commands, [first, second]) = chain(&rig, APPEND, [1, 2]);
    for (size, expected) in [
        (WorkSize::new([3]).in_groups_of([2]), Code::InvalidOperation),
        (WorkSize::new([1, 1]), Code::InvalidOperation),
        (WorkSize::new([1]).in_groups_of([0]), Code::InvalidWorkGroupSize),
    ] {
        let edit = |update: &mut Update| {
            update.dispatch(second)?.size = size;
            set_digit(update, first, 9)
        };
        assert_eq!(code(unsafe { commands.update(edit) }), Some(expected));
    }
    for point in [0, 3].map(SyncPoint) {
        let refused = unsafe { commands.update(|update| set_digit(update, point, 9)) };
        assert_eq!(code(refused), Some(Code::InvalidMutableCommandKhr));
    }
    replay(&rig, &commands);
    assert_eq!(rig.words(), [12, 0]);
}

#[test]
fn uniformity_goes_by_a_required_size_too() {
    let rig = Rig::in_order();
    let kernel =
        rig.kernel("kernel __attribute__((reqd_work_group_size(8, 1, 1))) void k(global int *p) {}", "");
    let commands = CommandBuffer::new(&rig.queue);
    let point = unsafe { commands.record_dispatch(&[], &kernel, &WorkSize::new([60])) }.unwrap();
    commands.finalize().unwrap();
    let resize =
        |size| code(unsafe { commands.update(|update| update.dispatch(point).map(|it| it.size = size)) });
    assert_eq!(resize(WorkSize::new([60]).in_groups_of([8])), None);
    assert_eq!(resize(WorkSize::new([64])), Some(Code::InvalidOperation));
}

#[test]
fn a_replaced_argument_is_let_go_and_its_destructor_may_use_the_buffer() {
    let rig = Rig::in_order();
    let (commands, [only]) = chain(&rig, APPEND, [1]);
    let point_at = |memory: &Memory| unsafe {
        commands
            .update(|update| update.dispatch(only)?.kernel().set_arg(0, Arg::Memory(Some(memory))))
            .unwrap();
    };
    let other = Memory::buffer_from(&rig.context, MemFlags::READ_WRITE, &[0; 4]).unwrap();
    let is_freed = Arc::new(AtomicBool::new(false));
    let (flag, asked) = (is_freed.clone(), commands.clone());
    other.on_destroy(move || flag.store(asked.is_executable(), Relaxed));
    point_at(&other);
    replay(&rig, &commands);
    drop(other);
    assert!(!is_freed.load(Relaxed));
    point_at(&rig.buffer);
    assert!(is_freed.load(Relaxed));
}

#[test]
fn a_launch_that_enqueues_blocks_can_be_updated() {
    let rig = Rig::in_order();
    let _default = rig.default_device_queue(1 << 16);
    let source = "kernel void k(global int *p, int digit) {
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ *p = 10 * *p + digit; });
    }";
    let (commands, [only]) = chain(&rig, source, [1]);
    replay(&rig, &commands);
    unsafe { commands.update(|update| set_digit(update, only, 2)) }.unwrap();
    replay(&rig, &commands);
    replay(&rig, &commands);
    assert_eq!(rig.words(), [122]);
}
