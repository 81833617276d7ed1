//! `profile` and `timeline`. The page's behaviour is tested in a browser, by `tests/browser`.

use serde_json::Value;

use crate::assert_has;
use crate::common::{GRAPH, Home, OXALIS};

fn data_of(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once('<').unwrap().0).unwrap()
}

fn critical_path(data: &Value) -> Vec<&str> {
    let name = |index: &Value| data["events"][index.as_u64().unwrap() as usize]["name"].as_str().unwrap();
    data["path"].as_array().unwrap().iter().map(name).collect()
}

#[test]
fn one_page_shows_every_process_and_the_status_is_the_programs() {
    let home = Home::new();
    let script = r#"cd /; "$0" demo; "$0" demo; exit 3"#;
    let (code, text) =
        home.run(&["profile", "-o", "report.txt", "--html", "page.html", "--", "sh", "-c", script, OXALIS]);
    assert_eq!(code, 3, "{text}");
    assert_has(&home.read("report.txt"), "triple");

    let data = data_of(&home.read("page.html"));
    let events = data["events"].as_array().unwrap();
    assert_eq!(events.iter().filter(|event| event["kind"] == "command").count(), 12);
    let path = critical_path(&data);
    assert!(path.contains(&"user event") && path.ends_with(&["add", "read buffer"]), "{path:?}");
}

#[test]
fn a_trace_cut_short_by_a_crash_still_makes_a_page() {
    let home = Home::new();
    home.write("trace.json", GRAPH);
    home.ok(&["timeline", "trace.json"]);
    let data = data_of(&home.read("trace.html"));
    assert_eq!(
        critical_path(&data),
        ["build", "codegen", "setup", "user event", "fork", "left", "right", "join"]
    );
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let home = Home::new();
    for (contents, reason) in [
        (String::new(), "not a trace"),
        (r#"{"traceEvents": []}"#.into(), "not a trace"),
        (GRAPH.replace(r#""version":1"#, r#""version":2"#), "version 2"),
        (GRAPH.replace(r#""name":"left""#, "?"), "line 14 is damaged"),
    ] {
        home.write("trace.json", &contents);
        let (code, text) = home.run(&["timeline", "trace.json"]);
        assert_eq!(code, 1);
        assert_has(&text, reason);
    }
}
