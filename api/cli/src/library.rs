//! The `liboxalis.so` that this executable carries, and the private copy that programs load.

use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::{env, slice};

use anyhow::{Context, Result, ensure};
use oxalis_client::Platform;

use crate::layout::Layout;

std::arch::global_asm!(
    ".pushsection .rodata.oxalis_library, \"a\"",
    ".globl oxalis_library_start, oxalis_library_end",
    "oxalis_library_start:",
    env!("OXALIS_INCLUDE_LIBRARY"),
    "oxalis_library_end:",
    ".popsection",
);

unsafe extern "C" {
    static oxalis_library_start: u8;
    static oxalis_library_end: u8;
}

/// The library's file contents.
pub fn bytes() -> &'static [u8] {
    let (start, end) = (&raw const oxalis_library_start, &raw const oxalis_library_end);
    // SAFETY: the two labels enclose the read-only bytes included above.
    unsafe { slice::from_raw_parts(start, end.addr() - start.addr()) }
}

/// Makes sure that this user has an up-to-date copy of the library, registered in a folder of its own.
///
/// The folder is named after the executable's path: an upgrade replaces its copy in place, and two
/// versions in different places do not disturb each other.
pub fn unpack() -> Result<Layout> {
    let slot =
        format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(env::current_exe()?));
    let unpack_in = |folder: PathBuf| {
        let layout = Layout::under(&folder.join(&slot));
        layout.write().map(|()| layout)
    };
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).context("there is no home folder");
    // Containers often run as a user whose home is missing or read-only.
    cache
        .and_then(|cache| unpack_in(cache.join("oxalis-library")))
        .or_else(|_| unpack_in(private_temporary_folder()?))
}

fn private_temporary_folder() -> Result<PathBuf> {
    // SAFETY: the call has no preconditions.
    let user = unsafe { libc::geteuid() };
    let folder = env::temp_dir().join(format!("oxalis-library-{user}"));
    let advice = || format!("cannot use {}; set XDG_CACHE_HOME to a writable folder", folder.display());
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).with_context(advice)?;
    let found = fs::symlink_metadata(&folder)?;
    ensure!(found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0, advice());
    Ok(folder)
}

/// Loads the library into this process.
pub fn platform() -> Result<Platform> {
    let library = unpack()?.library;
    // SAFETY: the file has just been checked to hold Oxalis's own driver.
    unsafe { Platform::load(&library) }.with_context(|| format!("cannot load {}", library.display()))
}
