//! `oxalis check`. The library prints each finding itself; this turns them into an exit status.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use tempfile::NamedTempFile;

use crate::commands::run::{Program, emptied, run_to_end};

const CLASSES: [&str; 8] =
    ["dependencies", "memory", "races", "barriers", "uninitialised", "host", "stalls", "leaks"];

#[derive(Args)]
pub struct Options {
    /// Kinds of mistake not to look for
    #[arg(long, value_name = "CLASS", value_delimiter = ',', value_parser = CLASSES)]
    skip: Vec<String>,
    /// Also write the findings to FILE, one JSON object per line
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    program: Program,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let temporary = NamedTempFile::new()?;
    let findings = emptied(options.json.as_deref().unwrap_or(temporary.path()))?;
    let skipped: Vec<_> = options.skip.iter().map(|class| format!("-{class}")).collect();
    let classes = if skipped.is_empty() { "1".into() } else { skipped.join(",") };

    let status = run_to_end(
        options.program.command()?.env("OXALIS_CHECK", classes).env("OXALIS_CHECK_FILE", &findings),
    )?;
    let count = fs::read_to_string(&findings)?.lines().count();
    eprintln!("oxalis: {count} {} in all", if count == 1 { "finding" } else { "findings" });
    Ok(ExitCode::from(if status == 0 { u8::from(count > 0) } else { status }))
}
