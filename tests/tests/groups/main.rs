//! What work-items do together, against results computed in Rust: collectives, atomics, clocks and pipes.

mod atomics;
mod collectives;
mod exchanges;
mod pipes;
mod progress;

use std::process::Command;

use oxalis_tests::{Built, build};

/// Builds OpenCL C 3.0 with half precision.
fn program(source: &str) -> Built {
    build(format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}"), "-cl-std=CL3.0")
}

/// Runs all the other tests in a process with a setting.
fn again_with(setting: &str, value: &str, findings: &std::path::Path) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let run = command.args(["--skip", "again_"]).env(setting, value).env("OXALIS_CHECK_FILE", findings);
    let output = run.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn again_on_the_interpreter() {
    again_with("OXALIS_ENGINE", "interp", tempfile::NamedTempFile::new().unwrap().path());
}

#[test]
fn again_under_the_checker_without_findings() {
    let findings = tempfile::NamedTempFile::new().unwrap();
    again_with("OXALIS_CHECK", "1", findings.path());
    assert_eq!(std::fs::read_to_string(findings.path()).unwrap(), "");
}
