//! The timeline page, driven in headless Chromium.

#[path = "../common/mod.rs"]
mod common;

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{GRAPH, Home};

/// What `driver.js` saw on the page of this trace.
fn drive(trace: &str) -> Value {
    let home = Home::new();
    home.write("trace.json", trace);
    home.ok(&["timeline", "trace.json"]);
    home.write(
        "driven.html",
        &format!("{}<script>{}</script>", home.read("trace.html"), include_str!("driver.js")),
    );
    let is_root = home.path("driven.html").metadata().unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
            "--dump-dom",
        ])
        .args(["--disable-background-networking", "--disable-component-update", "--window-size=1400,700"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", home.path("profile").display()))
        .arg(home.path("driven.html"))
        .output()
        .expect("chromium is on the path");
    let page = String::from_utf8(output.stdout).unwrap();
    let seen = page.split(['<', '>']).find(|text| text.starts_with('{'));
    serde_json::from_str(seen.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr))))
        .unwrap()
}

#[test]
fn a_known_graph_shows_its_critical_path_and_start_reasons() {
    let seen = drive(GRAPH);
    let path = ["build", "codegen", "setup", "user event", "fork", "left", "right", "join"];
    assert_eq!(seen["path"], json!(path));
    for (name, reason) in [
        ("setup", "Its kernel had to be compiled, so it was submitted 30 µs after it was queued."),
        ("fill buffer", "Nothing held it back: it started 2 µs after the host enqueued it."),
        ("fork", "It waited for user event, its last dependency, and started 2 µs later."),
        ("right", "It was ready, but no core was free for 201 µs, until left ended."),
        ("join", "It waited for right, its last dependency, and started 2 µs later."),
        ("doomed", "It never ran: user event failed, which aborted it."),
    ] {
        assert_eq!(seen["clicks"][name]["reason"], reason);
    }
    assert_eq!(seen["clicks"]["join"]["after"], json!(["left", "right"]));
    let facts = seen["clicks"]["right"]["facts"].as_array().unwrap();
    assert!(facts.contains(&json!("start501.000 µs")), "{facts:?}");
    assert!(facts.contains(&json!(r#"options-DX="</script><img src=x onerror=alert(1)>""#)), "{facts:?}");
    assert_eq!(seen["images"], 0);
    assert_eq!(seen["search"], json!(["1 found", "right"]));
    assert!(seen["zoom"].as_f64().unwrap() > 2.0);
}

#[test]
fn drawing_costs_no_more_than_the_screen_shows() {
    let mut trace: String = GRAPH.split_inclusive('\n').take(2).collect();
    for id in 1..=100_000 {
        let name = if id == 77_777 { "right" } else { "step" };
        let args = json!({"id": id, "queue": id % 2, "queued": 0, "submit": 0, "start": id * 10, "end": id * 10 + 9, "waits": [id - 1]});
        trace +=
            &format!("{},\n", json!({"ph": "X", "cat": "command", "name": name, "pid": 1, "args": args}));
    }
    let seen = drive(&trace);
    assert_eq!(seen["summary"], "100,000 events in 1 ms");
    assert!(seen["rectangles"].as_u64().unwrap() < 2 * 1400, "{}", seen["rectangles"]);
    assert_eq!(seen["search"], json!(["1 found", "right"]));
}

#[test]
fn the_critical_path_goes_through_child_kernels_and_recorded_commands() {
    let mut trace: String = GRAPH.split_inclusive('\n').take(2).collect();
    for (id, (name, ready, start, end, more)) in (1..).zip([
        ("outer", 0, 1, 10, json!({"complete": 31_000})),
        ("inner", 10, 11, 20, json!({"parent": 1, "submit": 5_000, "complete": 31_000})),
        ("right", 20, 21, 30, json!({"parent": 2, "submit": 15_000})),
        ("CL_COMMAND_COMMAND_BUFFER_KHR", 31, 32, 61, json!({"follows": [1]})),
        ("first", 32, 33, 45, json!({"parent": 4, "follows": [1]})),
        ("second", 45, 46, 60, json!({"parent": 4, "follows": [5]})),
        ("after", 61, 62, 70, json!({"follows": [4]})),
    ]) {
        let [ready, start, end] = [ready, start, end].map(|micros| micros * 1000);
        let mut args = json!({"id": id, "queue": 1, "queued": 0, "submit": 0, "ready": ready, "start": start, "end": end});
        args.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        trace +=
            &format!("{},\n", json!({"ph": "X", "cat": "command", "name": name, "pid": 1, "args": args}));
    }
    let seen = drive(&trace);
    assert_eq!(
        seen["path"],
        json!(["outer", "inner", "right", "command buffer", "first", "second", "after"])
    );
    let reason = "Only its parent, outer, held it back: it started 1 µs after it was ready.";
    assert_eq!(seen["clicks"]["inner"]["reason"], reason);
    assert!(seen["clicks"]["outer"]["facts"].as_array().unwrap().contains(&json!("complete31.000 µs")));
}
