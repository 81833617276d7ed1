//! The report, the trace and the log, as a program with `OXALIS_*` variables set produces them.

use std::path::Path;

use oxalis_core::*;
use serde_json::{Value, json};

use crate::rig::*;

/// Options that would end a JSON string, a line or a script element if they were not escaped.
const AWKWARD_OPTIONS: &str = "-D TEXT=\"</script>\"\n-D OTHER";

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn launch(command: Enqueue<'_>, kernel: &Kernel, items: usize) -> Event {
    // SAFETY: the kernels here touch no memory.
    unsafe { command.kernel(kernel, &WorkSize::new([items]).in_groups_of([1])) }.unwrap()
}

/// A gate, a fork over two queues, a join, an abort and a callback. Prints what the trace must say of each event.
fn known_graph() {
    let rig = Rig::new();
    let other = rig.queue_with(QueueProperties::PROFILING | QueueProperties::OUT_OF_ORDER);
    let (kernel, buffer) = (rig.kernel("kernel void idle() {}", AWKWARD_OPTIONS), rig.buffer(&[0; 64]));
    let ((gate, opened), (doomed, failed)) = (rig.gate(), rig.gate());

    let root = [rig.queue.enqueue().after(&opened).fill_buffer(&buffer, &[1], 0, 64).unwrap()];
    let fork = [launch(other.enqueue().after(&root), &kernel, 4), launch(rig.queue.enqueue(), &kernel, 4)];
    let join = other.enqueue().after(&fork).marker().unwrap();
    let aborted = rig.queue.enqueue().after(&failed).marker().unwrap();
    let (sender, called) = std::sync::mpsc::channel();
    join.on_status(Status::Complete, drop).unwrap();
    join.on_status(Status::Complete, move |_| sender.send(()).unwrap()).unwrap();
    gate.complete().unwrap();
    doomed.set_status(-7).unwrap();
    called.recv().unwrap();
    other.finish();

    let describe = |event: &Event, waits: &[Event], follows: &[Event]| {
        let [waits, follows] = [waits, follows].map(|list| list.iter().map(Event::id).collect::<Vec<_>>());
        let mut expected =
            json!({"id": event.id(), "status": event.status().code(), "waits": waits, "follows": follows});
        if let Ok(Profile { queued, submit, ready, start, end, .. }) = event.profile() {
            for (name, time) in
                [("queued", queued), ("submit", submit), ("ready", ready), ("start", start), ("end", end)]
            {
                expected[name] = time.into();
            }
        }
        eprintln!("{expected}");
    };
    describe(&opened[0], &[], &[]);
    describe(&failed[0], &[], &[]);
    describe(&root[0], &opened, &[]);
    describe(&fork[0], &root, &[]);
    describe(&fork[1], &[], &root);
    describe(&join, &fork, &[]);
    describe(&aborted, &failed, &fork[1..]);
}

#[test]
fn the_trace_has_exactly_the_graphs_events_edges_and_timestamps() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let printed = succeeds_in_process(&[("OXALIS_TRACE", path.to_str().unwrap())], known_graph);
    let trace = read_json(&path);
    assert_has_fields_of(include_str!("../fixtures/trace-v1.json"), &trace);

    let records = trace.as_array().unwrap();
    let count = |field: &str, value: &str| records.iter().filter(|record| record[field] == value).count();
    assert_eq!(records[0]["args"], json!({"version": 1}));
    assert_eq!([count("cat", "command"), count("cat", "soft"), count("name", "join")], [5, 3, 1]);
    assert_eq!([count("ph", "s"), count("ph", "f"), count("cat", "wait")], [5, 5, 1]);
    for line in printed.lines() {
        let expected: serde_json::Map<String, Value> = serde_json::from_str(line).unwrap();
        let found = records.iter().find(|record| record["args"]["id"] == expected["id"]).unwrap();
        assert!(expected.iter().all(|(name, value)| found["args"][name] == *value), "{found} is not {line}");
    }

    // Code is generated once, in the first enqueue call, and so outside START and END.
    let launches = records.iter().filter(|record| record["name"] == "idle").map(|record| &record["args"]);
    let compiled: Vec<_> = launches.filter(|args| args.get("compile").is_some()).collect();
    let time = |name: &str| compiled[0][name].as_u64().unwrap();
    assert!(compiled.len() == 1 && time("compile") <= time("submit") - time("queued"));
    assert_eq!(compiled[0]["options"], AWKWARD_OPTIONS);
}

#[test]
fn a_crash_keeps_the_trace_and_a_forked_child_has_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let output = in_process(&[("OXALIS_TRACE", path.to_str().unwrap())], || {
        let markers = |count| (0..count).for_each(|_| drop(Rig::new().queue.enqueue().marker().unwrap()));
        markers(1000);
        eprint!("{}", fork_and_wait(|| markers(3)));
        markers(1000);
        // SAFETY: the process ends here.
        unsafe { libc::raise(libc::SIGKILL) };
    });
    let child = folder.path().join(format!("trace.{}.json", String::from_utf8_lossy(&output.stderr)));
    let commands =
        |path: &Path| read_json(path).as_array().unwrap().iter().filter(|r| r["cat"] == "command").count();
    assert_eq!((commands(&path), commands(&child)), (2000, 3));
}

#[test]
fn the_report_adds_up_the_events_own_timestamps() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.json");
    let variables = [("OXALIS_REPORT", "2"), ("OXALIS_REPORT_FILE", path.to_str().unwrap())];
    let total = succeeds_in_process(&variables, || {
        let rig = Rig::new();
        let kernel = rig.kernel("kernel void idle() {}", AWKWARD_OPTIONS);
        let events = [2, 2, 8].map(|items| launch(rig.queue.enqueue().blocking(true), &kernel, items));
        eprint!("{}", events.iter().map(|event| event.profile().unwrap().duration()).sum::<u64>());

        let unprofiled = rig.queue_with(QueueProperties::empty());
        let write = unprofiled.enqueue().write(&rig.buffer(&[0; 100]), 0, &[1; 100]).unwrap();
        assert_eq!(refused(write.profile()), Code::ProfilingInfoNotAvailable);
    });
    let report = read_json(&path);
    assert_has_fields_of(include_str!("../fixtures/report-v1.json"), &report);

    let rows = report["rows"].as_array().unwrap();
    assert!(rows.len() == 3 && rows.iter().rev().is_sorted_by_key(|row| row["total_ns"].as_u64()));
    let row = |name: &str| rows.iter().find(|row| row["name"] == name).unwrap();
    assert_eq!((&row("idle")["calls"], row("idle")["total_ns"].to_string()), (&json!(3), total));
    assert_eq!(
        (&row("CL_COMMAND_WRITE_BUFFER")["bytes"], &row("(compile)")["kind"]),
        (&json!(100), &json!("compile"))
    );
    let launches = row("idle")["launches"].as_array().unwrap();
    let pairs = launches.iter().find(|launches| launches["global"] == json!([2, 1, 1])).unwrap();
    assert_eq!((launches.len(), &pairs["calls"], &pairs["options"]), (2, &json!(2), &json!(AWKWARD_OPTIONS)));
}

#[test]
fn the_report_is_written_once_after_exit_handlers_and_without_a_parents_rows() {
    extern "C" fn in_exit_handler() {
        let rig = Rig::new();
        rig.queue.enqueue().write(&rig.buffer(&[0]), 0, &[1]).unwrap();
    }
    let errors =
        succeeds_in_process(&[("OXALIS_REPORT", "1"), ("OXALIS_LOG", "oxalis::event=debug")], || {
            let rig = Rig::new();
            let buffer = rig.buffer(&[0]);
            rig.contents(&buffer);
            fork_and_wait(|| ());
            fork_and_wait(|| drop(rig.queue.enqueue().fill_buffer(&buffer, &[1], 0, 1)));
            // SAFETY: the handler is an ordinary function.
            unsafe { libc::atexit(in_exit_handler) };
        });
    let count = |text| errors.matches(text).count();
    let rows = ["READ_BUFFER\n", "FILL_BUFFER\n", "WRITE_BUFFER\n"].map(count);
    assert_eq!((rows, count("Oxalis report"), count("enqueued")), ([1; 3], 3, 3), "{errors}");
}

#[test]
fn recording_is_switched_at_run_time() {
    let errors = succeeds_in_process(&[], || {
        let rig = Rig::new();
        let buffer = rig.buffer(&[0; 8]);
        rig.contents(&buffer);
        report::start(report::Level::Kernels);
        rig.contents(&buffer);
        report::stop();
        rig.contents(&buffer);
        assert_eq!(
            report::read().rows.iter().map(|row| (row.times.calls, row.bytes)).collect::<Vec<_>>(),
            [(1, 8)]
        );
        report::clear();
        assert_eq!(report::read().rows, []);
    });
    assert_eq!(errors, "");
}

#[test]
fn files_that_cannot_be_written_are_reported_and_the_program_goes_on() {
    let variables = [("OXALIS_TRACE", "/dev/null"), ("OXALIS_REPORT_FILE", "/dev/null/report")];
    let errors = succeeds_in_process(&variables, || {
        let rig = Rig::new();
        assert_eq!(rig.contents(&rig.buffer(&[5])), [5]);
    });
    let lines: Vec<_> = errors.lines().collect();
    assert!(
        lines.len() == 2 && lines[0].contains("cannot trace") && lines[1].contains("cannot write the report")
    );
}

#[test]
fn a_replayed_launch_is_not_charged_for_the_code_made_when_it_was_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    succeeds_in_process(&[("OXALIS_TRACE", path.to_str().unwrap())], || {
        let rig = Rig::new();
        let (kernel, commands) = (rig.kernel("kernel void idle() {}", ""), CommandBuffer::new(&rig.queue));
        commands.record(&[], |command| Ok(launch(command, &kernel, 1))).unwrap();
        commands.finalize().unwrap();
        rig.queue.enqueue().command_buffer(&commands).unwrap();
        rig.queue.finish();
    });
    let trace = read_json(&path);
    let named = |name: &str| trace.as_array().unwrap().iter().find(|record| record["name"] == name).unwrap();
    assert_eq!(named("codegen")["args"]["detail"], "idle");
    assert_eq!(named("idle")["args"].get("compile"), None);
}
