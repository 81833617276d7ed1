//! The `oxalis` command.

fn main() {}
