//! Drives the runner against a mock CTS whose sub-tests end in every possible way.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

struct Rig(TempDir);

impl Rig {
    fn new() -> Self {
        let rig = Self(TempDir::new().unwrap());
        symlink(Path::new(FIXTURES).join("test_mock"), rig.0.path().join("test_mock")).unwrap();
        fs::create_dir(rig.0.path().join("expected")).unwrap();
        rig.write("list.csv", "Mock,test_mock\n");
        rig.write("libmock.so", "");
        rig
    }

    /// The exit code, or -1 after a signal, and standard output.
    fn run(&self, arguments: &str) -> (i32, String) {
        let output = Command::new(env!("CARGO_BIN_EXE_oxalis-conformance"))
            .args("--cts . --cts-list list.csv --icd libmock.so --out out".split(' '))
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .output()
            .unwrap();
        (output.status.code().unwrap_or(-1), String::from_utf8(output.stdout).unwrap())
    }

    fn read(&self, file: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.0.path().join(file)).unwrap()).into()
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.0.path().join(file), text).unwrap();
    }
}

fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(FIXTURES).join(name)).unwrap()
}

#[test]
fn every_ending_is_counted_apart_and_stored_in_the_versioned_forms() {
    let rig = Rig::new();
    assert_eq!(rig.run("-j 5 --timeout 2 --expect expected --bless").0, 0);
    assert_eq!(rig.read("expected/cts.tsv"), fixture("expected.tsv"));

    let mut results: Value = serde_json::from_str(&rig.read("out/results.json")).unwrap();
    results["icd"] = "libmock.so".into();
    for test in results["tests"].as_array_mut().unwrap() {
        (test["seconds"], test["cpu_seconds"], test["command"][0]) = (0.into(), 0.into(), "test_mock".into());
    }
    assert_eq!(results, serde_json::from_str::<Value>(&fixture("results.json")).unwrap());

    let junit = rig.read("out/junit.xml");
    assert!(junit.contains(r#"tests="5" failures="1" errors="2" skipped="1""#), "{junit}");
    assert!(junit.contains("ERROR: got &lt;1&gt; &amp; \u{fffd}\n\u{fffd}\u{fffd}]]&gt;"), "{junit}");
    assert!(rig.read("out/logs/cts_mock_wrong.log").contains("libmock.so"));
}

#[test]
fn resuming_runs_only_what_has_no_result_and_retrying_adds_the_failures() {
    let rig = Rig::new();
    rig.write("started", "");
    fs::create_dir(rig.0.path().join("out")).unwrap();
    rig.write("out/journal.jsonl", fixture("journal.jsonl").trim_end());
    rig.run("--resume -x */hangs -x */crashes");
    assert_eq!(rig.read("started"), "skips\n");
    rig.run("--retry -x */hangs -x */crashes");
    assert_eq!(rig.read("started"), "skips\nwrong\n");
}

#[test]
fn shards_share_out_the_selection() {
    let rig = Rig::new();
    assert_eq!(rig.run("--list --shard 1/2 -x */hangs").1, "cts/mock/crashes\ncts/mock/skips\n");
    assert_eq!(rig.run("--list --shard 2/2 -x */hangs").1, "cts/mock/good\ncts/mock/wrong\n");
}

#[test]
fn arguments_that_would_test_less_than_was_meant_are_refused() {
    let rig = Rig::new();
    for arguments in [
        "--shard 3/2",
        "cts/other",
        "*/good */typo",
        "*/good --cts-arg other=1",
        "*/good --timeout 0",
        "--report-only",
    ] {
        assert_eq!(rig.run(arguments).0, 2, "{arguments}");
    }
    assert!(!rig.0.path().join("started").exists());
}

#[test]
fn the_time_limit_ends_what_a_sub_test_started() {
    let rig = Rig::new();
    assert_eq!(rig.run("--timeout 2 */hangs").0, 1);
    // A process that is dead but not yet reaped has no command line either.
    let command_line = format!("/proc/{}/cmdline", rig.read("descendant").trim());
    let has_ended = |_| {
        sleep(Duration::from_millis(20));
        fs::read(&command_line).unwrap_or_default().is_empty()
    };
    assert!((0..500).any(has_ended));
}

#[test]
fn the_time_limit_ends_a_listing_too() {
    let rig = Rig::new();
    rig.write("stuck", "");
    assert_eq!(rig.run("--timeout 1 --list"), (2, String::new()));
}

#[test]
fn resuming_takes_no_result_from_an_earlier_run_or_another_mode() {
    let rig = Rig::new();
    rig.run("*/good */skips");
    rig.write("interrupt", "");
    assert_eq!(rig.run("*/good */skips").0, -1);
    for (arguments, started) in [("", "good\nskips\n"), ("", ""), ("--exhaustive", "good\nskips\n")] {
        rig.write("started", "");
        assert_eq!(rig.run(&format!("--resume */good */skips {arguments}")).0, 0);
        assert_eq!(rig.read("started"), started);
    }
}

#[test]
fn a_report_that_lacks_an_expected_pass_fails() {
    let rig = Rig::new();
    rig.write("expected/cts.tsv", &fixture("expected.tsv"));
    rig.run("*/skips");
    assert_eq!(rig.run("--report-only --expect expected").0, 1);
    rig.run("*/good");
    assert_eq!(rig.run("--report-only --expect expected").0, 0);
}

#[test]
fn only_regressions_fail_the_run() {
    let rig = Rig::new();
    let header = fixture("expected.tsv").lines().next().unwrap().to_owned();
    for (expected, selected, code) in [
        ("", "*/good", 0),
        ("", "*/wrong", 1),
        ("fail\tcts/mock/wrong\twrong by the specification", "*/wrong", 0),
        ("fail\tcts/mock/good", "*/good", 0),
        ("fail\tcts/mock/crashes", "*/crashes", 1),
        ("pass\tcts/mock/skips", "*/skips", 1),
        ("pass\tcts/mock/gone", "*/go*", 1),
        ("good\tcts/mock/good", "*/good", 2),
    ] {
        rig.write("expected/cts.tsv", &format!("{header}\n{expected}\n"));
        assert_eq!(rig.run(&format!("--expect expected {selected}")).0, code, "{expected}");
    }
}
