//! Code in executable memory. A mapping is writable while it is filled and executable afterwards, never both.

use std::io::{self, Write};
use std::ptr;

use crate::Code;

/// Loaded code, unmapped when dropped.
#[derive(Debug)]
pub struct Executable {
    start: *mut u8,
    size: usize,
}

// SAFETY: the mapping is owned, and never changes once `load` has returned.
unsafe impl Send for Executable {}
// SAFETY: as for `Send`.
unsafe impl Sync for Executable {}

impl Executable {
    /// Maps `code` and binds its calls to host functions.
    pub fn load(code: &Code) -> io::Result<Self> {
        let size = code.bytes.len();
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping at an address of the kernel's choice touches nothing else.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let executable = Self { start: start.cast(), size };
        // SAFETY: the mapping is `size` writable bytes that nothing else refers to.
        let bytes = unsafe { std::slice::from_raw_parts_mut(executable.start, size) };
        bytes.copy_from_slice(&code.bytes);
        for relocation in &code.relocations {
            let address = oxalis_host::FUNCTIONS[relocation.function as usize].entry as usize as u64;
            bytes[relocation.offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
        }
        // SAFETY: this is the mapping made above, and `bytes` is not used again.
        if unsafe { libc::mprotect(start, size, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(executable)
    }

    /// The entry function, which follows the System V convention.
    pub fn entry(&self) -> *const u8 {
        self.start
    }

    /// Appends a line to this process's perf map, from which `perf` names the code.
    pub fn name_for_perf(&self, name: &str) -> io::Result<()> {
        use std::os::unix::fs::OpenOptionsExt;
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let mut map =
            std::fs::File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)?;
        map.write_all(format!("{:x} {:x} {}\n", self.start.addr(), self.size, name.escape_debug()).as_bytes())
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the mapping is owned, and callers keep the `Executable` alive while its code runs.
        unsafe { libc::munmap(self.start.cast(), self.size) };
    }
}
