//! The shaker: each program has a mistake that a plain run forgives. Some seed must show it, and show it again,
//! while the corrected twin passes under every seed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use oxalis_core::*;

use crate::rig::*;

const SEEDS: std::ops::RangeInclusive<u32> = 1..=20;

/// `program` says whether it got the right result.
#[track_caller]
fn twins(program: impl Fn(&Rig, bool) -> bool) {
    let passes = |seed: &str, mistake: &str| {
        let output = in_process(&[("OXALIS_SHAKE", seed), ("MISTAKE", mistake)], || {
            let right = program(&Rig::new(), std::env::var("MISTAKE").unwrap() == "yes");
            std::process::exit(if right { 0 } else { 3 });
        });
        assert!(matches!(output.status.code(), Some(0 | 3)), "{}", String::from_utf8_lossy(&output.stderr));
        output.status.success()
    };
    // The mistakes are races, which a busy machine can lose, in a plain run or in a replay.
    let mostly = |outcome: &dyn Fn() -> bool| (0..5).any(|_| outcome());
    assert!(mostly(&|| passes("", "yes")), "a plain run shows the mistake");
    let seeds = || SEEDS.map(|seed| seed.to_string());
    let seed = seeds().find(|seed| !passes(seed, "yes")).expect("no seed shows the mistake");
    assert!(mostly(&|| !passes(&seed, "yes")), "seed {seed} does not replay");
    assert_eq!(seeds().find(|seed| !passes(seed, "no")), None, "a seed fails the corrected twin");
}

#[test]
fn a_result_is_not_there_before_a_wait() {
    twins(|rig, mistake| {
        let result = Box::into_raw(Box::new(0));
        // SAFETY: the byte is never freed.
        unsafe {
            rig.queue.enqueue().blocking(!mistake).read_buffer(&rig.buffer(&[7]), 0, 1, result).unwrap();
            result.read_volatile() == 7
        }
    });
}

#[test]
fn polling_needs_a_flush() {
    twins(|rig, mistake| {
        let event = rig.queue.enqueue().marker().unwrap();
        if mistake {
            std::thread::sleep(Duration::from_millis(60));
            return event.status() != Status::Queued;
        }
        rig.queue.flush();
        eventually(|| event.status() == Status::Complete);
        true
    });
}

#[test]
fn an_out_of_order_queue_reorders() {
    twins(|rig, mistake| {
        let (queue, buffer) = (rig.queue_with(QueueProperties::OUT_OF_ORDER), rig.buffer(&[0]));
        let first = [queue.enqueue().fill_buffer(&buffer, &[1], 0, 1).unwrap()];
        queue.enqueue().after(if mistake { &[] } else { &first }).fill_buffer(&buffer, &[2], 0, 1).unwrap();
        queue.finish();
        rig.contents(&buffer) == [2]
    });
}

#[test]
fn work_groups_run_in_any_order() {
    twins(|rig, mistake| {
        let update = if mistake { "*last = get_group_id(0)" } else { "atomic_max(last, get_group_id(0))" };
        let device =
            Device::root().partition(Partition::Equally(1)).map_or(Device::root(), |mut all| all.remove(0));
        let queue = Queue::new(&rig.context, &device, QueueProperties::empty()).unwrap();
        let kernel = rig.kernel(&format!("kernel void k(volatile global uint *last) {{ {update}; }}"), "");
        let buffer = rig.buffer(&[0; 4]);
        kernel.set_arg(0, Arg::Memory(Some(&buffer))).unwrap();
        // SAFETY: the kernel writes only the buffer's one word.
        unsafe { queue.enqueue().blocking(true).kernel(&kernel, &WorkSize::new([8]).in_groups_of([1])) }
            .unwrap();
        rig.contents(&buffer) == 7u32.to_ne_bytes()
    });
}

#[test]
fn a_callback_may_come_after_finish() {
    twins(|rig, mistake| {
        let called = Arc::new(AtomicBool::new(false));
        let (event, flag) = (rig.queue.enqueue().marker().unwrap(), called.clone());
        event.on_status(Status::Complete, move |_| flag.store(true, Relaxed)).unwrap();
        rig.queue.finish();
        eventually(|| mistake || called.load(Relaxed));
        called.load(Relaxed)
    });
}

#[test]
fn the_hosts_memory_is_up_to_date_only_while_it_is_mapped() {
    twins(|rig, mistake| {
        let host = Box::leak(Box::new([1, 2])).as_mut_ptr();
        // SAFETY: the two bytes are never freed, and are touched only while no command runs.
        unsafe {
            let buffer = Memory::buffer_with_host(&rig.context, MemFlags::USE_HOST_PTR, 2, host).unwrap();
            rig.queue.enqueue().blocking(true).fill_buffer(&buffer, &[7], 1, 1).unwrap();
            if mistake {
                return host.add(1).read() == 7;
            }
            let flags = MapFlags::READ | MapFlags::WRITE;
            let (_, mapping) = rig.queue.enqueue().blocking(true).map_buffer(&buffer, flags, 0, 2).unwrap();
            *host += *host.add(1);
            rig.queue.enqueue().unmap(&buffer, mapping.pointer).unwrap();
            mapping.pointer == host && rig.contents(&buffer) == [8, 7]
        }
    });
}

#[test]
fn new_memory_is_not_zero() {
    twins(|rig, mistake| {
        let buffer = Memory::buffer(&rig.context, MemFlags::empty(), 4).unwrap();
        rig.queue.enqueue().fill_buffer(&buffer, &[0], 0, if mistake { 3 } else { 4 }).unwrap();
        rig.contents(&buffer) == [0; 4]
    });
}
