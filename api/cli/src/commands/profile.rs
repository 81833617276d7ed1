//! `oxalis profile`.

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Args;
use tempfile::TempDir;

use crate::commands::run::Program;
use crate::commands::timeline;

#[derive(Args)]
pub struct Options {
    /// 2 splits each kernel by build options and launch size, and adds percentiles
    #[arg(long, default_value = "1", value_parser = ["1", "2"])]
    level: String,
    /// Write the report to FILE instead of standard error; as JSON if its name ends in .json
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write a trace for Perfetto or `oxalis timeline`
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Also make a timeline page of every process that used Oxalis
    #[arg(long, value_name = "PAGE", conflicts_with = "trace")]
    html: Option<PathBuf>,
    #[command(flatten)]
    program: Program,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let mut command = options.program.command()?;
    command.env("OXALIS_REPORT", &options.level);
    for (variable, file) in [("OXALIS_REPORT_FILE", &options.output), ("OXALIS_TRACE", &options.trace)] {
        if let Some(file) = file {
            command.env(variable, emptied(file)?);
        }
    }
    match &options.html {
        Some(page) => run_for_page(command, &options.program, &emptied(page)?),
        None => Ok(options.program.not_started(&command.exec())),
    }
}

/// Clears an earlier run's output, and finds a bad path before the program has spent any time.
/// The path is made absolute because the program may change folder.
fn emptied(file: &Path) -> Result<PathBuf> {
    File::create(file).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(path::absolute(file)?)
}

fn run_for_page(mut command: Command, program: &Program, page: &Path) -> Result<ExitCode> {
    let folder = TempDir::new()?;
    let mut child = match command.env("OXALIS_TRACE", folder.path().join("trace.json")).spawn() {
        Ok(child) => child,
        Err(error) => return Ok(program.not_started(&error)),
    };
    // SAFETY: ignoring a signal runs no code. Ctrl-C should stop the program and still leave a page.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    let status = child.wait()?;
    let traces = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    timeline::convert(&traces, page)?;
    Ok(ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8))
}
