//! `oxalis run`, and the starting of programs that other subcommands share.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Args;

use crate::commands::env;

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
        command
            .args(&self.words[1..])
            .env(env::VENDORS, crate::library::unpack()?.vendors)
            .env_remove(env::FILENAMES);
        Ok(command)
    }

    /// Reports that the program did not start, with the status that a shell would give.
    pub fn not_started(&self, error: &io::Error) -> ExitCode {
        eprintln!("oxalis: cannot run {}: {error}", self.words[0].display());
        ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
    }
}

/// Becomes the program, so that its exit status and signals need no passing on.
pub fn run(program: &Program) -> Result<ExitCode> {
    Ok(program.not_started(&program.command()?.exec()))
}
