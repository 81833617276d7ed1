//! `oxalis profile`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use tempfile::TempDir;

use crate::commands::run::{Program, become_program, emptied, run_to_end};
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
    let Some(page) = &options.html else { return become_program(&mut command) };
    let (page, folder) = (emptied(page)?, TempDir::new()?);
    let status = run_to_end(command.env("OXALIS_TRACE", folder.path().join("trace.json")))?;
    let traces = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    timeline::convert(&traces, &page)?;
    Ok(ExitCode::from(status))
}
