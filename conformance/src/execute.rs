//! Runs cases in processes of their own, each seeing only the chosen ICD.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::{NamedTempFile, TempDir};
use wait4::{ResUse, Wait4};

use crate::journal::Journal;
use crate::outcome::{Outcome, Status, log_path};
use crate::suites::Case;

/// A sub-test that prints more than this is stopped before it fills the disk.
const MAX_LOG_BYTES: u64 = 256 << 20;
/// Every suite prints its verdict last.
const VERDICT_BYTES: u64 = 256 << 10;
const SIGINT: i32 = 2;

pub struct Runner {
    /// A folder with one `.icd` file, which both ocl-icd and Khronos's loader accept.
    vendors: TempDir,
    out: PathBuf,
    timeout: Duration,
}

impl Runner {
    pub fn new(icd: &Path, out: &Path, timeout: Duration) -> Result<Self> {
        fs::create_dir_all(out.join("logs")).with_context(|| format!("cannot create {}", out.display()))?;
        let vendors = TempDir::new()?;
        fs::write(vendors.path().join("tested.icd"), icd.as_os_str().as_bytes())?;
        Ok(Self { vendors, out: out.to_owned(), timeout })
    }

    fn command(&self, case: &Case) -> Command {
        let mut command = Command::new(&case.command[0]);
        command.args(&case.command[1..]).current_dir(&case.folder).stdin(Stdio::null());
        command.env("OCL_ICD_VENDORS", self.vendors.path()).env_remove("OCL_ICD_FILENAMES");
        command.envs(case.environment.iter().copied());
        command
    }

    /// The standard output of a command that lists a suite's sub-tests.
    pub fn listing(&self, case: &Case) -> Result<String> {
        let line = case.command.join(" ");
        let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
        let child = self.command(case).stdout(stdout.reopen()?).stderr(stderr.reopen()?).spawn();
        let child = child.with_context(|| format!("cannot run {line}"))?;
        let (usage, stopped) = self.supervise(child, stdout.as_file(), Instant::now())?;
        if let Some((_, reason)) = stopped {
            bail!("{line} was stopped: {reason}");
        }
        let listing = tail(stdout.path(), MAX_LOG_BYTES)?;
        ensure!(usage.status.success(), "{line} failed:\n{listing}{}", tail(stderr.path(), VERDICT_BYTES)?);
        Ok(listing)
    }

    pub fn run_all(&self, cases: &[&Case], jobs: NonZeroUsize, journal: &Journal) -> Result<()> {
        let style = ProgressStyle::with_template("{elapsed_precise} {bar:30} {pos}/{len} {wide_msg}")?;
        let bar = ProgressBar::new(cases.len() as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(500));
        let next = AtomicUsize::new(0);
        let work = || -> Result<()> {
            while let Some(case) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
                bar.set_message(case.name.clone());
                let outcome = self.run(case).with_context(|| format!("cannot run {}", case.name))?;
                if outcome.status.is_bad() {
                    let detail = outcome.detail.replace(char::is_control, " ");
                    bar.suspend(|| eprintln!("{} {}: {detail}", outcome.status.name(), case.name));
                }
                journal.append(outcome)?;
                bar.inc(1);
            }
            Ok(())
        };
        let result = thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs.get().min(cases.len())).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
        });
        bar.finish_and_clear();
        result
    }

    fn run(&self, case: &Case) -> Result<Outcome> {
        let path = log_path(&self.out, &case.name);
        let log = File::create(&path)?;
        let start = Instant::now();
        let child = self.command(case).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn();
        let child = child.with_context(|| case.command[0].clone())?;
        let (usage, stopped) = self.supervise(child, &log, start)?;
        let seconds = start.elapsed().as_secs_f64();
        // Ctrl-C reaches the sub-test too, and says nothing about it.
        ensure!(usage.status.signal() != Some(SIGINT), "interrupted");

        let (status, detail) = match (stopped, usage.status.signal()) {
            (Some(verdict), _) => verdict,
            (None, Some(_)) => (Status::Crash, usage.status.to_string()),
            (None, None) => (case.judge)(usage.status.success(), &tail(&path, VERDICT_BYTES)?),
        };
        if status == Status::Pass && detail.is_empty() {
            fs::remove_file(&path)?;
        }
        let cpu_seconds = (usage.rusage.utime + usage.rusage.stime).as_secs_f64();
        let detail = detail.trim().chars().take(200).collect();
        Ok(Outcome {
            name: case.name.clone(),
            status,
            detail,
            seconds,
            cpu_seconds,
            command: case.command.clone(),
        })
    }

    /// Waits for the child, and gives a verdict as well if it had to be stopped.
    fn supervise(
        &self,
        mut child: Child,
        log: &File,
        start: Instant,
    ) -> Result<(ResUse, Option<(Status, String)>)> {
        let verdict = loop {
            if let Some(usage) = child.try_wait4()? {
                return Ok((usage, None));
            }
            if start.elapsed() > self.timeout {
                break (Status::Timeout, format!("still running after {:?}", self.timeout));
            }
            if log.metadata()?.len() > MAX_LOG_BYTES {
                break (Status::Fail, format!("printed more than {} MiB", MAX_LOG_BYTES >> 20));
            }
            thread::sleep((start.elapsed() / 20).clamp(Duration::from_millis(2), Duration::from_millis(200)));
        };
        kill_with_descendants(Pid::from_child(&child));
        Ok((child.wait4()?, Some(verdict)))
    }
}

/// A process group would be simpler, but then Ctrl-C, or the end of a CI job, would no longer reach the sub-tests.
fn kill_with_descendants(root: Pid) {
    // Errors mean that a process has ended by itself.
    let mut pending = vec![root];
    while let Some(process) = pending.pop() {
        // Stopped, it starts no further children, and reaps none whose id could then be reused.
        _ = kill_process(process, Signal::STOP);
        let threads = fs::read_dir(format!("/proc/{}/task", process.as_raw_nonzero()));
        for thread in threads.into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            pending.extend(children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)));
        }
        _ = kill_process(process, Signal::KILL);
    }
}

/// At most the last `bytes` of a file, as text.
pub fn tail(path: &Path, bytes: u64) -> std::io::Result<String> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    Ok(String::from_utf8_lossy(&text).into())
}
