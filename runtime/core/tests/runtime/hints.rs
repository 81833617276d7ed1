//! Priority and throttle hints.

use std::sync::mpsc;

use oxalis_core::*;

use crate::rig::*;

fn queue(rig: &Rig, hints: QueueHints) -> Queue {
    Queue::with_hints(&rig.context, &Device::root(), QueueProperties::empty(), hints).unwrap()
}

#[test]
fn a_free_worker_serves_queues_by_priority() {
    use HintLevel::*;
    succeeds_in_process(&[("OXALIS_THREADS", "1")], || {
        let (rig, (sender, receiver)) = (Rig::new(), mpsc::channel());
        let (_, release) = occupy(&rig.queue);
        for priority in [Low, High, Medium] {
            let queue = queue(&rig, QueueHints { priority, ..QueueHints::default() });
            for sender in [sender.clone(), sender.clone()] {
                queue.enqueue().native(&[], move || sender.send(priority).unwrap()).unwrap();
            }
        }
        drop(release);
        let order = [(); 6].map(|()| receiver.recv_timeout(PATIENCE).unwrap());
        assert_eq!(order, [High, High, Medium, Medium, Low, Low]);
    });
}

#[test]
fn a_throttled_queue_leaves_half_the_compute_units_free() {
    succeeds_in_process(&[("OXALIS_THREADS", "2")], || {
        let rig = Rig::new();
        let buffer = Memory::buffer(&rig.context, MemFlags::empty(), 16 << 20).unwrap();
        // The calling thread runs a blocking command, and workers start only once their help is wanted.
        let starts_workers = |throttle| {
            let (before, queue) =
                (own("Threads"), queue(&rig, QueueHints { throttle, ..QueueHints::default() }));
            queue.enqueue().blocking(true).fill_buffer(&buffer, &[1], 0, buffer.size()).unwrap();
            own("Threads") != before
        };
        assert_eq!([HintLevel::Low, HintLevel::High].map(starts_workers), [false, true]);
    });
}
