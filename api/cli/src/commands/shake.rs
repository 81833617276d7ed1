//! `oxalis shake`: runs a program under one seed after another, until it fails or hangs.

use std::fs::File;
use std::io::{self, Seek};
use std::num::NonZeroU64;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use crate::commands::run::{NotStarted, Program};

const DEFAULT_RUNS: u64 = 20;

#[derive(Args)]
pub struct Options {
    /// How many seeds to try [default: 20, or 1 with --seed]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU64>,
    /// The first seed [default: 1]
    #[arg(long)]
    seed: Option<u64>,
    /// A run that takes longer counts as hanging, and is stopped
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    #[command(flatten)]
    program: Program,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler makes only async-signal-safe calls.
        unsafe { libc::signal(signal, interrupted as *const () as usize) };
    }
    let runs = options.runs.map_or(if options.seed.is_some() { 1 } else { DEFAULT_RUNS }, u64::from);
    for seed in (0..runs).map(|run| options.seed.unwrap_or(1).wrapping_add(run)) {
        let mut output = tempfile::tempfile()?;
        let mut command = options.program.command()?;
        let Some(failure) = attempt(command.env("OXALIS_SHAKE", seed.to_string()), &output, options.timeout)?
        else {
            eprintln!("oxalis: seed {seed} passed");
            continue;
        };
        output.rewind()?;
        io::copy(&mut output, &mut io::stderr())?;
        eprintln!(
            "oxalis: seed {seed} {failure}\nReplay it with: OXALIS_SHAKE={seed} oxalis run -- {}",
            options.program
        );
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// The process group of the current run, or 0. A group of its own lets a hung run be stopped with
/// all its children, but it no longer hears the terminal's signals.
static GROUP: AtomicI32 = AtomicI32::new(0);

fn stop_run() {
    let group = GROUP.load(Ordering::SeqCst);
    if group != 0 {
        // SAFETY: the call has no preconditions, and the group is one that this process made.
        unsafe { libc::killpg(group, libc::SIGKILL) };
    }
}

extern "C" fn interrupted(signal: libc::c_int) {
    stop_run();
    // SAFETY: the call is allowed in a signal handler.
    unsafe { libc::_exit(128 + signal) }
}

/// Runs the program once, and says how it went wrong if it did.
fn attempt(command: &mut Command, output: &File, timeout: Duration) -> Result<Option<String>> {
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?).process_group(0);
    let mut child = command.spawn().map_err(|error| NotStarted::new(command, error))?;
    GROUP.store(child.id() as i32, Ordering::SeqCst);
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    let failure = match ended.recv_timeout(timeout) {
        Ok(status) => {
            Some(status?).filter(|status| !status.success()).map(|status| format!("failed with {status}"))
        }
        Err(_) => {
            stop_run();
            Some(format!("hung: it was still running after {timeout:?}"))
        }
    };
    GROUP.store(0, Ordering::SeqCst);
    Ok(failure)
}
