//! The `oxalis` command, as a user runs it. Checks that need a real loader are in `packaging/check`.

#[path = "../common/mod.rs"]
mod common;
mod compiling;
mod installing;
mod profiling;
mod running;
mod testing;

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
