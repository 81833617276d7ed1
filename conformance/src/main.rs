//! Runs OpenCL test suites against any ICD, one process per sub-test.
//!
//! The stages: list the cases of each suite ([`suites`]), select some ([`select`]), run them
//! ([`execute`]) while recording each result ([`journal`]), then report ([`report`], [`junit`]) and
//! compare with what is expected ([`expected`]).
#![forbid(unsafe_code)]

mod execute;
mod expected;
mod journal;
mod junit;
mod outcome;
mod report;
mod select;
mod suites;

use std::fs;
use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::execute::Runner;
use crate::expected::Expected;
use crate::journal::Journal;
use crate::outcome::Outcome;
use crate::select::Selection;
use crate::suites::{Case, Sources};

/// Runs the Khronos CTS, piglit, and pyopencl's and CLBlast's tests against an OpenCL ICD.
///
/// Exits with 0 if nothing regressed, 1 if something did, and 2 if the run could not be made.
#[derive(Parser)]
#[command(version)]
struct Options {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    selection: Selection,
    /// The ICD's library [default: liboxalis.so beside this program]
    #[arg(long, value_name = "LIBRARY", help_heading = "Running")]
    icd: Option<PathBuf>,
    /// How many sub-tests run at once
    #[arg(short, long, default_value = "1", help_heading = "Running")]
    jobs: NonZeroUsize,
    /// The time limit of one sub-test
    #[arg(long, value_name = "SECONDS", default_value = "600", help_heading = "Running")]
    timeout: NonZeroU32,
    /// Run only the sub-tests that have no result in the output folder yet
    #[arg(long, group = "reuse", help_heading = "Running")]
    resume: bool,
    /// Like --resume, but also run again what failed, crashed or timed out
    #[arg(long, group = "reuse", help_heading = "Running")]
    retry: bool,
    /// Run nothing; report the results already in the output folder
    #[arg(long, group = "reuse", help_heading = "Running")]
    report_only: bool,
    /// Print the names of the selected sub-tests and stop
    #[arg(long, help_heading = "Running")]
    list: bool,
    /// The folder for results.json, junit.xml, the journal and the logs of failures
    #[arg(short, long, value_name = "DIR", default_value = "target/conformance", help_heading = "Results")]
    out: PathBuf,
    /// The folder of expected results; without it every failure is a regression
    #[arg(long, value_name = "DIR", help_heading = "Results")]
    expect: Option<PathBuf>,
    /// Write this run's results into the folder of expected results
    #[arg(long, requires = "expect", help_heading = "Results")]
    bless: bool,
}

impl Options {
    fn icd(&self) -> Result<PathBuf> {
        let path = match &self.icd {
            Some(path) => path.clone(),
            None => std::env::current_exe()?.with_file_name("liboxalis.so"),
        };
        path.canonicalize().with_context(|| format!("no ICD at {}; name one with --icd", path.display()))
    }

    fn must_run(&self, case: &Case, recorded: Option<&Outcome>) -> bool {
        match recorded {
            _ if self.report_only => false,
            // Such as a wimpy result, which says little about an exhaustive run.
            Some(outcome) if outcome.command.get(1..) != case.command.get(1..) => true,
            Some(_) if self.resume => false,
            Some(outcome) if self.retry => outcome.status.is_bad(),
            _ => true,
        }
    }
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Returns whether the run was free of regressions.
fn run(options: &Options) -> Result<bool> {
    let Options { sources, selection, out, .. } = options;
    let mut expected = options.expect.as_deref().map(Expected::load).transpose()?.unwrap_or_default();
    let icd = options.icd()?;
    let runner = Runner::new(&icd, out, Duration::from_secs(options.timeout.get().into()))?;

    let mut cases = sources.list(&runner, selection)?;
    cases.retain(|case| selection.matches(&case.name));
    ensure!(!cases.is_empty(), "no sub-test matches");
    selection.check_patterns(&cases)?;
    let mut missing = expected.absent_from(&cases, |name| sources.covers(name) && selection.matches(name));
    let cases = selection.shard(cases);
    if options.list {
        // The reader, such as `head`, may have seen enough.
        _ = cases.iter().try_for_each(|case| writeln!(io::stdout(), "{}", case.name));
        return Ok(true);
    }

    let journal = Journal::open(out, &icd)?;
    let recorded = journal.read()?;
    let pending: Vec<&Case> =
        cases.iter().filter(|case| options.must_run(case, recorded.get(&case.name))).collect();
    // A failure stands until it is replaced: --retry takes it up again.
    let is_stale =
        |name: &String| recorded.get(name).is_some_and(|old| !options.retry || !old.status.is_bad());
    journal.withdraw(pending.iter().map(|case| case.name.clone()).filter(is_stale).collect())?;
    runner.run_all(&pending, options.jobs, &journal)?;

    let mut recorded = journal.read()?;
    let not_run = cases.iter().map(|case| &case.name).filter(|name| !recorded.contains_key(*name));
    missing.extend(not_run.filter(|name| expected.should_pass(name)).cloned());
    let outcomes: Vec<Outcome> = cases.iter().filter_map(|case| recorded.remove(&case.name)).collect();
    ensure!(
        !outcomes.is_empty() || cases.is_empty(),
        "{} holds no result of these sub-tests and this ICD",
        out.display()
    );
    fs::write(out.join("results.json"), report::json(&icd, &outcomes)?)?;
    fs::write(out.join("junit.xml"), junit::document(&outcomes, out))?;
    print!("{}", report::table(&cases, &outcomes));

    if let (true, Some(folder)) = (options.bless, &options.expect) {
        expected.update(&outcomes);
        expected.save(folder)?;
    }
    Ok(expected.compare(&outcomes, &missing, out))
}
