//! The `oxalis` command. Each subcommand is a module of [`commands`].
//!
//! Kernels run as they do in any program, through the `liboxalis.so` that the command carries
//! ([`library`]). Flags that change the runtime's behaviour only set `OXALIS_*` variables.

mod commands;
mod layout;
mod library;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::{cache, check, compile, demo, doctor, env, install, profile, run, shake, timeline};

/// An OpenCL runtime for CPUs, with its own compiler.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run a small graph of transfers and kernels, and show each command's timestamps
    Demo,
    /// Run an OpenCL program on Oxalis alone, with nothing installed
    #[command(after_help = "Example: oxalis run -- clinfo --list")]
    Run(run::Program),
    /// Run a program like `run`, and report where its OpenCL time went
    #[command(after_help = "Example: oxalis profile --html timeline.html -- python3 solver.py")]
    Profile(profile::Options),
    /// Make one self-contained HTML page of a trace
    Timeline(timeline::Options),
    /// Run a program like `run`, and fail on missing dependencies, memory errors, races and other mistakes
    #[command(after_help = "Example: oxalis check --skip uninitialised -- ./solver")]
    Check(check::Options),
    /// Rerun a program under unusual but legal schedules, until it fails or hangs
    #[command(
        after_help = "Only a failing run's output is shown.\n\nExample: oxalis shake --runs 50 -- ./solver"
    )]
    Shake(shake::Options),
    /// Check a kernel file, and show its IR, its machine code or why it was vectorised
    #[command(after_help = "Example: oxalis compile blur.cl --emit remarks -- -D RADIUS=3")]
    Compile(compile::Options),
    /// Show or clear the compile cache
    Cache(cache::Options),
    /// Print the variables that make programs in a shell or CI job see Oxalis alone
    #[command(after_help = "Example: eval \"$(oxalis env)\"")]
    Env(env::Options),
    /// Register Oxalis with the OpenCL loader, for the system or under a prefix
    Install(install::Options),
    /// Remove what `install` wrote, and nothing else
    Uninstall(install::Options),
    /// Show the loader and drivers that a program would see, run a kernel, and name any remedy
    Doctor,
}

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet. Like any filter, the command should end quietly under `| head`.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let result = match Command::parse() {
        Command::Demo => demo::run(),
        Command::Run(program) => run::run(&program),
        Command::Profile(options) => profile::run(&options),
        Command::Timeline(options) => timeline::run(&options),
        Command::Check(options) => check::run(&options),
        Command::Shake(options) => shake::run(&options),
        Command::Compile(options) => compile::run(&options),
        Command::Cache(options) => cache::run(&options),
        Command::Env(options) => env::run(&options),
        Command::Install(options) => install::install(&options),
        Command::Uninstall(options) => install::uninstall(&options),
        Command::Doctor => doctor::run(),
    };
    result.unwrap_or_else(|error| {
        eprintln!("oxalis: {error:#}");
        ExitCode::from(error.downcast_ref().map_or(1, run::NotStarted::status))
    })
}
