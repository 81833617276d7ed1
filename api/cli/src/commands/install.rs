//! `oxalis install` and `oxalis uninstall`. Neither touches an `.icd` file that names another library.

use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::commands::env::{VENDORS, quoted};
use crate::layout::{Layout, SYSTEM_VENDORS};

#[derive(Args)]
pub struct Options {
    /// The library goes in DIR/lib/oxalis and its .icd file in DIR/etc/OpenCL/vendors; for /usr and
    /// /usr/local, in /etc/OpenCL/vendors
    #[arg(long, value_name = "DIR", default_value = "/usr/local")]
    prefix: PathBuf,
    /// Work inside DIR as if it were /, to build a package or an image
    #[arg(long, value_name = "DIR", default_value = "/")]
    root: PathBuf,
}

impl Options {
    fn layout(&self) -> Result<Layout> {
        Ok(Layout::under(&path::absolute(&self.prefix)?).staged_in(&self.root))
    }
}

pub fn install(options: &Options) -> Result<ExitCode> {
    let layout = options.layout()?;
    if let Some(other) = layout.foreign_entry() {
        bail!("{} already registers {other}; remove that installation first", layout.icd_file().display());
    }
    layout.write().map_err(advise)?;
    println!("Installed {}\nInstalled {}", layout.library.display(), layout.icd_file().display());
    if options.root == Path::new("/") && layout.vendors != Path::new(SYSTEM_VENDORS) {
        println!("Programs see it after: export {VENDORS}={}", quoted(&layout.vendors.to_string_lossy()));
    }
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall(options: &Options) -> Result<ExitCode> {
    let layout = options.layout()?;
    let mut files = vec![layout.library.clone()];
    match layout.foreign_entry() {
        Some(other) => println!("Kept {}, which registers {other}", layout.icd_file().display()),
        None => files.insert(0, layout.icd_file()),
    }
    files.retain(|file| file.exists());
    if files.is_empty() {
        println!("Oxalis is not installed under {}", options.prefix.display());
    }
    for file in files {
        fs::remove_file(&file)
            .with_context(|| format!("cannot remove {}", file.display()))
            .map_err(advise)?;
        println!("Removed {}", file.display());
    }
    // This fails, rightly, if anything else has been put there.
    layout.library.parent().map(fs::remove_dir);
    Ok(ExitCode::SUCCESS)
}

fn advise(error: anyhow::Error) -> anyhow::Error {
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != ErrorKind::PermissionDenied) {
        return error;
    }
    // The path in full, because sudo's PATH rarely has Cargo's or a virtual environment's programs.
    let program = quoted(&env::current_exe().unwrap_or_default().to_string_lossy());
    error.context(format!("run `sudo {program}` with the same arguments, or choose a --prefix of your own"))
}
