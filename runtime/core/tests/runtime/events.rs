//! Events, callbacks and timestamps.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use oxalis_core::*;

use crate::rig::*;

/// Deep enough to overflow the stack of anything that recurses along it.
const LONG_CHAIN: usize = 100_000;

fn long_chain(rig: &Rig) -> (UserEvent, Event) {
    let (gate, [mut last]) = rig.gate();
    for _ in 0..LONG_CHAIN {
        last = rig.queue.enqueue().after(&[last]).marker().unwrap();
    }
    (gate, last)
}

#[test]
fn a_long_chain_is_triggered_aborted_and_dropped_without_recursion() {
    let rig = Rig::new();
    let (gate, last) = long_chain(&rig);
    gate.complete().unwrap();
    last.wait().unwrap();

    let (gate, last) = long_chain(&rig);
    drop(gate);
    assert_eq!(last.status(), ABORTED);
}

#[test]
fn work_progresses_with_nobody_waiting() {
    let rig = Rig::new();
    let buffer = Memory::buffer(&rig.context, MemFlags::empty(), 8 << 20).unwrap();
    let fill = rig.queue.enqueue().fill_buffer(&buffer, &[1], 0, buffer.size()).unwrap();
    let marker = rig.queue_with(QueueProperties::empty()).enqueue().after(&[fill]).marker().unwrap();
    eventually(|| marker.status() == Status::Complete);
}

#[test]
fn timestamps_bracket_the_work() {
    let rig = Rig::new();
    let (gate, list) = rig.gate();
    let (sender, inside) = mpsc::channel();
    let before = clock::now();
    let event =
        rig.queue.enqueue().after(&list).native(&[], move || sender.send(clock::now()).unwrap()).unwrap();
    let enqueued = clock::now();
    gate.complete().unwrap();
    event.wait().unwrap();

    let Profile { queued, submit, ready, start, end, complete } = event.profile().unwrap();
    let moments =
        [before, queued, submit, enqueued, ready, start, inside.recv().unwrap(), end, complete, clock::now()];
    assert!(moments.is_sorted(), "{moments:?}");
}

#[test]
fn an_aborted_command_stops_waiting_for_user_events() {
    let rig = Rig::new();
    let ((failing, [a]), (_never_set, [b])) = (rig.gate(), rig.gate());
    let event = rig.queue.enqueue().after(&[a, b]).marker().unwrap();
    failing.set_status(-1).unwrap();
    rig.queue.finish();
    assert_eq!(event.status(), ABORTED);
}

#[test]
fn finish_waits_for_what_runs_ahead_of_an_aborted_command() {
    for properties in [QueueProperties::empty(), QueueProperties::OUT_OF_ORDER] {
        let rig = Rig::new();
        let queue = rig.queue_with(properties);
        let (running, release) = occupy(&queue);
        let (gate, list) = rig.gate();
        queue.enqueue().after(&list).marker().unwrap();
        let aborted = queue.enqueue().barrier().unwrap();
        gate.set_status(-1).unwrap();
        assert_eq!(refused(aborted.wait()), Code::ExecStatusErrorForEventsInWaitList);

        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(10));
            drop(release);
        });
        queue.finish();
        assert_eq!(running.status(), Status::Complete);
    }
}

#[test]
fn a_waiting_thread_does_not_take_on_unrelated_work() {
    let rig = Rig::new();
    let queue = rig.queue_with(QueueProperties::OUT_OF_ORDER);
    let (release, released) = mpsc::channel::<()>();
    queue.enqueue().native(&[], move || _ = released.recv()).unwrap();
    queue.enqueue().blocking(true).native(&[], || ()).unwrap();
    drop(release);
    queue.finish();
}

#[test]
fn a_command_that_panics_fails_and_aborts_its_chain() {
    let rig = Rig::new();
    let (gate, list) = rig.gate();
    let failing =
        rig.queue.enqueue().after(&list).native(&[], || std::panic::resume_unwind(Box::new(()))).unwrap();
    let behind = rig.queue.enqueue().marker().unwrap();
    gate.complete().unwrap();
    rig.queue.finish();
    assert_eq!((failing.status(), behind.status()), (Status::Failed(Code::OutOfResources as i32), ABORTED));
    rig.queue.enqueue().blocking(true).marker().unwrap();
}

#[test]
fn an_event_lets_go_of_its_memory_before_it_shows_as_ended() {
    for status in [0, -1] {
        let rig = Rig::new();
        let (buffer, (gate, list)) = (rig.buffer(&[0]), rig.gate());
        let (sender, destroyed) = mpsc::channel();
        for order in [2, 1] {
            let sender = sender.clone();
            buffer.on_destroy(move || sender.send(order).unwrap());
        }
        let fill = rig.queue.enqueue().after(&list).fill_buffer(&buffer, &[1], 0, 1).unwrap();
        drop(buffer);
        assert!(destroyed.try_recv().is_err());
        gate.set_status(status).unwrap();
        eventually(|| fill.status().is_final());
        assert_eq!(destroyed.try_iter().collect::<Vec<_>>(), [1, 2]);
    }
}

#[test]
fn a_callback_may_take_a_lock_that_is_held_while_registering_and_waiting() {
    let rig = Rig::new();
    let called = Arc::new(Mutex::new(false));
    let held = called.lock().unwrap();
    let (event, flag) = (rig.queue.enqueue().marker().unwrap(), called.clone());
    event.on_status(Status::Complete, move |_| *flag.lock().unwrap() = true).unwrap();
    rig.queue.finish();
    drop(held);
    eventually(|| *called.lock().unwrap());
}

#[test]
fn callbacks_may_enqueue_and_register_callbacks_without_end() {
    fn relay(queue: Queue, hops: Arc<AtomicUsize>) {
        if hops.fetch_add(1, Relaxed) < 20_000 {
            let event = queue.enqueue().marker().unwrap();
            event.on_status(Status::Complete, move |_| relay(queue, hops)).unwrap();
        }
    }
    let hops = Arc::new(AtomicUsize::new(0));
    relay(Rig::new().queue, hops.clone());
    eventually(|| hops.load(Relaxed) > 20_000);
}

#[test]
fn threads_that_share_a_queue_keep_their_order() {
    let rig = Rig::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let (from, to) = (rig.buffer(&[0; 200_000]), rig.buffer(&[0; 200_000]));
                for round in 1..=100 {
                    let size = if round % 4 == 0 { from.size() } else { 1 };
                    rig.queue.enqueue().fill_buffer(&from, &[round], 0, size).unwrap();
                    rig.queue.enqueue().copy_buffer(&from, &to, 0, 0, size).unwrap();
                    let mut last = [0];
                    rig.queue.enqueue().read(&to, size - 1, &mut last).unwrap();
                    assert_eq!(last, [round]);
                }
            });
        }
    });
}

#[test]
fn misuse_is_refused() {
    let (rig, other) = (Rig::new(), Rig::new());
    let ((gate, [own]), (_foreign_gate, [foreign])) = (rig.gate(), other.gate());
    assert_eq!(refused(gate.set_status(1)), Code::InvalidValue);
    assert_eq!(refused(own.on_status(Status::Queued, drop)), Code::InvalidValue);
    assert_eq!(refused(Event::wait_all(&[])), Code::InvalidValue);
    let mixed = [own, foreign];
    assert_eq!(refused(Event::wait_all(&mixed)), Code::InvalidContext);
    assert_eq!(refused(rig.queue.enqueue().after(&mixed).marker()), Code::InvalidContext);
    gate.complete().unwrap();
    assert_eq!(refused(gate.complete()), Code::InvalidOperation);
}

#[test]
fn finishing_an_out_of_order_queue_runs_no_later_command() {
    succeeds_in_process(&[("OXALIS_THREADS", "1")], || {
        let rig = Rig::new();
        let (queue, (gate, list)) = (rig.queue_with(QueueProperties::OUT_OF_ORDER), rig.gate());
        // With the only worker busy, the finishing thread runs `earlier`, and then finds `later` ready.
        let (_, worker) = occupy(&rig.queue);
        let ((sender, threads), same) = (std::sync::mpsc::channel(), queue.clone());
        let earlier = move || {
            let later = move || sender.send(std::thread::current().id()).unwrap();
            same.enqueue().native(&[], later).unwrap();
            std::thread::spawn(move || {
                std::thread::sleep(std::time::Duration::from_millis(50));
                drop(worker);
                gate.complete().unwrap();
            });
        };
        queue.enqueue().native(&[], earlier).unwrap();
        queue.enqueue().after(&list).marker().unwrap();
        queue.finish();
        assert_ne!(threads.recv_timeout(PATIENCE).unwrap(), std::thread::current().id());
    });
}
