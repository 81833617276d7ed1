//! The two files of an installation: the library, and the `.icd` file that names it to loaders.

use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::library;

/// Where loaders look when no variable says otherwise.
pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

pub struct Layout {
    pub library: PathBuf,
    /// The folder of the `.icd` file.
    pub vendors: PathBuf,
    /// What the `.icd` file says: the library's path once any staging folder is gone.
    entry: Vec<u8>,
}

impl Layout {
    /// The layout below an absolute prefix.
    pub fn under(prefix: &Path) -> Self {
        let is_system = prefix == Path::new("/usr") || prefix == Path::new("/usr/local");
        let vendors = if is_system { SYSTEM_VENDORS.into() } else { prefix.join("etc/OpenCL/vendors") };
        let library = prefix.join("lib/oxalis/liboxalis.so");
        Self { entry: [library.as_os_str().as_bytes(), b"\n"].concat(), library, vendors }
    }

    /// The same layout inside a folder that stands for `/`.
    pub fn staged_in(self, root: &Path) -> Self {
        let stage = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
        Self { library: stage(&self.library), vendors: stage(&self.vendors), ..self }
    }

    pub fn icd_file(&self) -> PathBuf {
        self.vendors.join("oxalis.icd")
    }

    /// The library that the `.icd` file names, if it exists and belongs to another installation.
    pub fn foreign_entry(&self) -> Option<String> {
        let found =
            fs::read(self.icd_file()).ok().filter(|found| found.trim_ascii() != self.entry.trim_ascii())?;
        Some(String::from_utf8_lossy(found.trim_ascii()).into())
    }

    pub fn write(&self) -> Result<()> {
        [(self.library.clone(), library::bytes()), (self.icd_file(), &self.entry)].iter().try_for_each(
            |(path, contents)| {
                replace(path, contents).with_context(|| format!("cannot write {}", path.display()))
            },
        )
    }
}

/// Renames a new file into place, so that a program that has the old library mapped keeps running.
fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|found| found == contents) {
        return Ok(());
    }
    let folder = path.parent().context("the path has no folder")?;
    DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.as_file().set_permissions(Permissions::from_mode(0o644))?;
    file.persist(path)?;
    Ok(())
}
