//! `oxalis run`, and the starting of programs that other subcommands share.

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Args;

use crate::commands::env::{FILENAMES, VENDORS, quoted};
use crate::library;

#[derive(Args)]
pub struct Program {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
}

impl Program {
    /// The program, set up to see Oxalis alone.
    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env(VENDORS, library::unpack()?.vendors).env_remove(FILENAMES);
        Ok(command)
    }
}

/// As it would be typed in a shell.
impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let words: Vec<_> = self.words.iter().map(|word| quoted(&word.to_string_lossy())).collect();
        formatter.write_str(&words.join(" "))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot run {}", program.display())]
pub struct NotStarted {
    program: OsString,
    source: io::Error,
}

impl NotStarted {
    pub fn new(command: &Command, source: io::Error) -> Self {
        Self { program: command.get_program().into(), source }
    }

    /// The status that a shell would give.
    pub fn status(&self) -> u8 {
        if self.source.kind() == ErrorKind::NotFound { 127 } else { 126 }
    }
}

pub fn run(program: &Program) -> Result<ExitCode> {
    become_program(&mut program.command()?)
}

/// Replaces this process, so that the program's exit status and signals need no passing on.
pub fn become_program(command: &mut Command) -> Result<ExitCode> {
    let error = command.exec();
    Err(NotStarted::new(command, error).into())
}

/// Runs the program and returns its status as a shell would. Ctrl-C stops only the program, so that
/// what it left behind can still be reported.
pub fn run_to_end(command: &mut Command) -> Result<u8> {
    let mut child = command.spawn().map_err(|error| NotStarted::new(command, error))?;
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    let status = child.wait()?;
    Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8)
}

/// Prepares a file for the program to write: clears an earlier run's output, finds a bad path before
/// any time is spent, and makes the path absolute because the program may change folder.
pub fn emptied(file: &Path) -> Result<PathBuf> {
    File::create(file).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(path::absolute(file)?)
}
