//! Tells the command where to find the `liboxalis.so` that it embeds.
//!
//! Cargo installs only executables, so the command carries the library. As a dependency the library
//! is built anyway, before the command's code is generated, so the assembler can include it and
//! nothing is compiled twice. `include_bytes!` would need the file under `cargo check` too.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let deps = out.ancestors().nth(3).map(|profile| profile.join("deps")).filter(|deps| deps.is_dir());
    let library = deps.unwrap_or_else(|| build_separately(&out)).join("liboxalis.so");

    // Incremental builds do not see into the included file, so the directive changes with its sources.
    let stamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let quoted: String =
        library.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    println!("cargo::rustc-env=OXALIS_INCLUDE_LIBRARY=.incbin \"{quoted}\" /* {stamp} */");
    for source in ["build.rs", "../icd", "../../runtime", "../../Cargo.lock"] {
        println!("cargo::rerun-if-changed={source}");
    }
}

/// For a Cargo whose build folder has no shared `deps`: builds a private copy and returns its folder.
fn build_separately(out: &Path) -> PathBuf {
    let variable = |name| env::var(name).expect("Cargo sets this variable");
    let (target, profile) = (variable("TARGET"), variable("PROFILE"));
    let status = Command::new(variable("CARGO"))
        .args(["build", "--manifest-path", "../icd/Cargo.toml", "--target", &target])
        .args((profile == "release").then_some("--release"))
        .env("CARGO_TARGET_DIR", out)
        .env("CARGO_BUILD_BUILD_DIR", out)
        .status();
    assert!(status.is_ok_and(|status| status.success()), "the library did not build");
    out.join(target).join(profile)
}
