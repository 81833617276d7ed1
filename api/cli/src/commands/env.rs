//! `oxalis env`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use crate::library;

/// Replaces the loader's folder of `.icd` files. A folder suits both ocl-icd and Khronos's loader.
pub const VENDORS: &str = "OCL_ICD_VENDORS";
/// Adds libraries to those in the folder.
pub const FILENAMES: &str = "OCL_ICD_FILENAMES";

#[derive(Args)]
pub struct Options {
    /// The syntax to print
    #[arg(long, value_enum, default_value = "sh")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For `eval` in sh, bash or zsh
    Sh,
    /// For `source` in fish
    Fish,
    /// NAME=VALUE, for $GITHUB_ENV and other environment files
    Plain,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let vendors = library::unpack()?.vendors;
    let folder = vendors.to_str().with_context(|| format!("{} is not valid UTF-8", vendors.display()))?;
    match options.format {
        Format::Sh => println!("export {VENDORS}={}\nunset {FILENAMES}", quoted(folder)),
        Format::Fish => {
            let folder = folder.replace('\\', r"\\").replace('\'', r"\'");
            println!("set -gx {VENDORS} '{folder}'\nset -e {FILENAMES}");
        }
        Format::Plain => println!("{VENDORS}={folder}"),
    }
    Ok(ExitCode::SUCCESS)
}

/// One word for a POSIX shell.
pub fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
