//! The runtime as a guest in somebody else's process. Each test has a process of its own.

use std::sync::mpsc;
use std::time::Duration;

use oxalis_core::*;

use crate::rig::*;

/// Has workers fill a buffer and the callback thread report it, with no help from the calling thread.
fn use_every_thread(rig: &Rig) {
    let buffer = Memory::buffer(&rig.context, MemFlags::empty(), 4 << 20).unwrap();
    let fill = rig.queue.enqueue().fill_buffer(&buffer, &[1], 0, buffer.size()).unwrap();
    let (sender, receiver) = mpsc::channel();
    fill.on_status(Status::Complete, move |status| sender.send(status).unwrap()).unwrap();
    assert_eq!(receiver.recv_timeout(PATIENCE), Ok(Status::Complete));
}

/// A field of the status of each of the runtime's threads.
fn of_runtime_threads(name: &str) -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    let statuses = tasks.map(|task| std::fs::read_to_string(task.unwrap().path().join("status")).unwrap());
    statuses
        .filter(|status| field(status, "Name").starts_with("oxalis-"))
        .map(|status| field(&status, name))
        .collect()
}

#[test]
fn threads_start_lazily_and_as_many_as_asked() {
    succeeds_in_process(&[("OXALIS_THREADS", "3")], || {
        let before = own("Threads");
        let rig = Rig::new();
        rig.contents(&rig.buffer(&[0; 64]));
        assert_eq!((Device::root().compute_units(), own("Threads")), (3, before));
        use_every_thread(&rig);
        eventually(|| of_runtime_threads("Name").len() == 3 + 1);
    });
}

#[test]
fn the_affinity_mask_bounds_the_threads() {
    succeeds_in_process(&[], || {
        // SAFETY: all zeros is an empty set, and the calls touch only the set and this thread's mask.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
        assert_eq!(Device::root().compute_units(), 1);
        use_every_thread(&Rig::new());
    });
}

#[test]
fn idle_threads_sleep() {
    succeeds_in_process(&[], || {
        use_every_thread(&Rig::new());
        eventually(|| {
            let switches = of_runtime_threads("voluntary_ctxt_switches");
            std::thread::sleep(Duration::from_millis(100));
            of_runtime_threads("State").iter().all(|state| state.starts_with('S'))
                && of_runtime_threads("voluntary_ctxt_switches") == switches
        });
    });
}

#[test]
fn signals_and_output_are_left_to_the_program() {
    let errors = succeeds_in_process(&[], || {
        let before = (own("SigCgt"), own("SigIgn"));
        use_every_thread(&Rig::new());
        assert_eq!((own("SigCgt"), own("SigIgn")), before);
        eventually(|| !of_runtime_threads("Name").is_empty());
        for mask in of_runtime_threads("SigBlk") {
            let is_blocked = |signal: i32| u64::from_str_radix(&mask, 16).unwrap() >> (signal - 1) & 1 == 1;
            assert!(is_blocked(libc::SIGINT) && !is_blocked(libc::SIGSEGV));
        }
    });
    assert_eq!(errors, "");
}

#[test]
fn a_forked_child_has_threads_of_its_own() {
    succeeds_in_process(&[], || {
        let rig = Rig::new();
        use_every_thread(&rig);
        let (_, release) = occupy(&Rig::new().queue);
        fork_and_wait(|| {
            use_every_thread(&Rig::new());
            use_every_thread(&rig);
            fork_and_wait(|| use_every_thread(&Rig::new()));
        });
        drop(release);
        use_every_thread(&rig);
    });
}

#[test]
fn exit_does_not_wait_for_work_in_flight() {
    let output = in_process(&[("OXALIS_REPORT", "1")], || {
        let rig = Rig::new();
        let (buffer, (_gate, list)) = (rig.buffer(&vec![0; 1 << 20]), rig.gate());
        let _running = occupy(&rig.queue_with(QueueProperties::empty()));
        for _ in 0..1000 {
            rig.queue.enqueue().fill_buffer(&buffer, &[1], 0, buffer.size()).unwrap();
        }
        rig.queue.enqueue().after(&list).marker().unwrap();
        std::process::exit(42);
    });
    assert_eq!(output.status.code(), Some(42));
}

fn limit_address_space(spare_bytes: u64) {
    let bytes = (own_kibibytes("VmSize") << 10) + spare_bytes;
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
    // SAFETY: the call only reads the limit.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
}

#[test]
fn a_failed_allocation_is_an_error_code_and_work_goes_on_without_threads() {
    succeeds_in_process(&[], || {
        let rig = Rig::new();
        let buffer = rig.buffer(&vec![0; 1 << 20]);
        limit_address_space(4 << 20);
        let refusal = refused(Memory::buffer(&rig.context, MemFlags::empty(), 64 << 20));
        assert_eq!(refusal, Code::MemObjectAllocationFailure);

        let fill = rig.queue.enqueue().fill_buffer(&buffer, &[1], 0, buffer.size()).unwrap();
        assert_eq!(fill.status(), Status::Complete);
        assert_eq!(refused(fill.on_status(Status::Complete, drop)), Code::OutOfResources);
    });
}

#[test]
fn history_holds_no_memory() {
    succeeds_in_process(&[("OXALIS_REPORT", "2")], || {
        let rig = Rig::new();
        let (queue, buffer) = (rig.queue_with(QueueProperties::OUT_OF_ORDER), rig.buffer(&[0]));
        let mut last = queue.enqueue().marker().unwrap();
        let mut resident_after = |commands| {
            for _ in 0..commands {
                last = queue.enqueue().after(&[last.clone()]).fill_buffer(&buffer, &[1], 0, 1).unwrap();
            }
            own_kibibytes("RssAnon")
        };
        let (warm, later) = (resident_after(1000), resident_after(100_000));
        assert!(later < warm + 1000, "grew from {warm} to {later} KiB");
    });
}
