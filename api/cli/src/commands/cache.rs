//! `oxalis cache`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use oxalis_core::Settings;

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Show the folder, its entries and its size bound (the default)
    Show,
    /// Remove every entry
    Clear,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Some(cache) = &Settings::get().compiler.cache else {
        println!("The compile cache is off.");
        return Ok(ExitCode::SUCCESS);
    };
    let folder = cache.dir.display();
    if let Some(Action::Clear) = options.action {
        cache.clear().with_context(|| format!("cannot clear {folder}"))?;
    }
    let usage = cache.usage().with_context(|| format!("cannot read {folder}"))?;
    let [used, bound] = [usage.bytes, cache.max_bytes].map(|bytes| bytes as f64 / f64::from(1 << 20));
    println!("folder:  {folder}\nentries: {}\nsize:    {used:.1} of {bound:.0} MiB", usage.entries);
    Ok(ExitCode::SUCCESS)
}
