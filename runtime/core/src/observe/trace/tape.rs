//! A JSON array in a file that is complete at every moment, however the process ends.
//!
//! The file grows by a stretch of blanks and a closing bracket, and elements are copied over the blanks through a
//! shared mapping. So an element costs no system call, yet belongs to the kernel as soon as it is written.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::memory::Address;

/// The file grows by this much. It is a multiple of every page size.
const STRETCH: usize = 256 << 10;
const CLOSING: &[u8] = b"\n]\n";

pub(super) struct Tape {
    file: File,
    /// Where the next element goes.
    position: usize,
    window: Option<Window>,
    /// Kept, since fresh memory for each stretch would cost as much as the file's.
    blanks: Vec<u8>,
}

/// The mapped end of the file.
struct Window {
    address: Address,
    start: usize,
    end: usize,
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: exactly the mapping that `Tape::grow` made.
        unsafe { libc::munmap(self.address.0.cast(), self.end - self.start) };
    }
}

impl Tape {
    /// Starts an array with its `first` element: at `path`, or beside it if that file already holds something.
    pub(super) fn create(path: &Path, first: &[u8]) -> io::Result<(Self, PathBuf)> {
        let opening = [b"[\n", first].concat();
        for path in std::iter::once(path.to_owned()).chain((0..).map(|attempt| sibling(path, attempt))) {
            let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            if !file.metadata()?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            file.lock()?;
            if file.metadata()?.len() == 0 {
                file.write_all_at(&[&opening, CLOSING].concat(), 0)?;
                file.unlock()?;
                return Ok((Self { file, position: opening.len(), window: None, blanks: Vec::new() }, path));
            }
        }
        unreachable!("there is no end of siblings")
    }

    /// Adds text that begins with a comma.
    pub(super) fn append(&mut self, text: &[u8]) -> io::Result<()> {
        let needed = self.position + text.len() + CLOSING.len();
        let window = match &self.window {
            Some(window) if needed <= window.end => window,
            _ => {
                let grown = self.grow(needed)?;
                self.window.insert(grown)
            }
        };
        let to = window.address.offset(self.position - window.start);
        // SAFETY: the window covers `position..needed`, and only this tape writes there.
        unsafe { std::ptr::copy_nonoverlapping(text.as_ptr(), to.0, text.len()) };
        self.position += text.len();
        Ok(())
    }

    fn grow(&mut self, needed: usize) -> io::Result<Window> {
        let (start, end) = (self.position - self.position % STRETCH, needed.next_multiple_of(STRETCH));
        // Real bytes rather than a hole, so that a full disk is an error here and not a signal later.
        self.blanks.resize(end - self.position - CLOSING.len(), b' ');
        self.blanks.extend(CLOSING);
        let written = self.file.write_all_at(&self.blanks, self.position as u64);
        self.blanks.truncate(self.blanks.len() - CLOSING.len());
        written?;
        let (access, descriptor) = (libc::PROT_READ | libc::PROT_WRITE, self.file.as_raw_fd());
        // SAFETY: a new mapping of a range that the file now has.
        let address = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                end - start,
                access,
                libc::MAP_SHARED,
                descriptor,
                start as libc::off_t,
            )
        };
        if address == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Window { address: Address(address.cast()), start, end })
    }

    /// Cuts off the blanks.
    pub(super) fn close(self) -> io::Result<()> {
        self.file.write_all_at(CLOSING, self.position as u64)?;
        self.file.set_len((self.position + CLOSING.len()) as u64)
    }
}

/// `STEM.PID.EXT`, and then `STEM.PID-1.EXT` and so on, since process ids repeat.
fn sibling(path: &Path, attempt: u32) -> PathBuf {
    let mut extension = OsString::from(std::process::id().to_string());
    if attempt > 0 {
        extension.push(format!("-{attempt}"));
    }
    if let Some(original) = path.extension() {
        extension.push(".");
        extension.push(original);
    }
    path.with_extension(extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(path: &Path) -> Vec<String> {
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
    }

    #[test]
    fn the_file_is_a_whole_array_before_and_after_closing() {
        let folder = tempfile::tempdir().unwrap();
        let (mut tape, path) = Tape::create(&folder.path().join("t.json"), b"\"\"").unwrap();
        let mut elements = vec![String::new()];
        for length in [10, STRETCH - 22, 1, 2 * STRETCH, 5] {
            elements.push("x".repeat(length));
            tape.append(format!(",\n\"{}\"", elements.last().unwrap()).as_bytes()).unwrap();
            assert_eq!(parse(&path), elements);
        }
        tape.close().unwrap();
        assert!(std::fs::read(&path).unwrap().ends_with(b"x\"\n]\n"));
    }

    #[test]
    fn only_an_empty_file_is_taken_over() {
        let folder = tempfile::tempdir().unwrap();
        let wanted = folder.path().join("t.json");
        std::fs::write(&wanted, "").unwrap();
        let paths =
            ["\"a\"", "\"b\"", "\"c\""].map(|first| Tape::create(&wanted, first.as_bytes()).unwrap().1);
        assert_eq!(paths[..2], [wanted, folder.path().join(format!("t.{}.json", std::process::id()))]);
        assert_eq!(paths.map(|path| parse(&path).concat()), ["a", "b", "c"]);
    }
}
