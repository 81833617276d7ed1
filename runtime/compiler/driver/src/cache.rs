//! The compile cache: a folder of independent entries that any number of processes share without a lock.
//!
//! An entry is `KEY.oxc` in a subfolder named for the format version. It holds a SHA-256 of its key and
//! content, then the content. It appears by rename, so it is whole or absent, and anything that fails its checksum
//! is a miss. Keys include the compiler's fingerprint: another build ignores the entries and evicts them in time.
//!
//! The *length* of the file `tally` counts the blocks written, which tells a writer when to evict without
//! listing the folder. Entries hold machine code, so the subfolder is used only if it is the user's alone.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

const SUBFOLDER: &str = "kernels-v1";
const TALLY: &str = "tally";
const SUFFIX: &str = ".oxc";
/// Files take whole blocks of disk, so sizes are counted in them.
const BLOCK: u64 = 4096;

/// What an entry depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key([u8; 32]);

impl Key {
    pub fn of<'p>(parts: impl IntoIterator<Item = &'p [u8]>) -> Self {
        let mut hash = Sha256::new_with_prefix(env!("COMPILER_FINGERPRINT"));
        for part in parts {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        Self(hash.finalize().into())
    }

    /// The key of something that also depends on `detail`.
    pub fn and(&self, detail: &[u8]) -> Self {
        Self::of([&self.0[..], detail])
    }

    fn file_name(&self) -> String {
        let (high, _) = self.0.split_first_chunk().expect("a key has 32 bytes");
        format!("{:032x}{SUFFIX}", u128::from_be_bytes(*high))
    }

    fn checksum(&self, content: &[u8]) -> [u8; 32] {
        Sha256::new_with_prefix(self.0).chain_update(content).finalize().into()
    }
}

/// A cache folder and its size bound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cache {
    /// Made when first written. Only the cache's own subfolder of it is ever touched.
    pub dir: PathBuf,
    /// Past this size, the entries used longest ago are removed.
    pub max_bytes: u64,
}

/// What a cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheUsage {
    /// The number of entries: one or two per program, and one per kernel and kind of launch.
    pub entries: usize,
    /// The disk space that they take.
    pub bytes: u64,
}

impl Cache {
    /// Counts the entries.
    pub fn usage(&self) -> io::Result<CacheUsage> {
        let entries = self.entries()?;
        Ok(CacheUsage {
            entries: entries.len(),
            bytes: entries.iter().map(|(_, file)| disk_bytes(file)).sum(),
        })
    }

    /// Removes every entry.
    pub fn clear(&self) -> io::Result<()> {
        self.shrink_to(0)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: Key, what: &str) -> Option<T> {
        match self.read(key) {
            Ok(value) => {
                tracing::info!(dir = ?self.dir, what, "cache hit");
                return Some(value);
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                tracing::info!(dir = ?self.dir, what, "cache miss");
            }
            Err(error) => tracing::warn!(dir = ?self.dir, what, %error, "cannot read from the cache"),
        }
        None
    }

    pub(crate) fn put(&self, key: Key, value: &impl Serialize) {
        if let Err(error) = self.write(key, value) {
            tracing::warn!(dir = ?self.dir, %error, "cannot write to the cache");
        }
    }

    fn private_folder(&self) -> io::Result<PathBuf> {
        let folder = self.dir.join(SUBFOLDER);
        is_private(&fs::metadata(&folder)?).then_some(folder).ok_or_else(not_private)
    }

    fn read<T: DeserializeOwned>(&self, key: Key) -> io::Result<T> {
        let mut file = File::open(self.private_folder()?.join(key.file_name()))?;
        // The folder could have been swapped since it was checked; the open file cannot.
        is_private(&file.metadata()?).then_some(()).ok_or_else(not_private)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let intact =
            bytes.split_first_chunk().filter(|(checksum, content)| **checksum == key.checksum(content));
        let value = intact.and_then(|(_, content)| postcard::from_bytes(content).ok());
        // Eviction goes by this time. A read-only cache still serves.
        _ = file.set_modified(SystemTime::now());
        value.ok_or_else(|| io::Error::other("the entry is damaged"))
    }

    fn write(&self, key: Key, value: &impl Serialize) -> io::Result<()> {
        let content = postcard::to_stdvec(value).map_err(io::Error::other)?;
        let bytes = [&key.checksum(&content)[..], &content].concat();
        DirBuilder::new().recursive(true).mode(0o700).create(self.dir.join(SUBFOLDER))?;
        let folder = self.private_folder()?;

        // Counted first and named like an entry, so that a killed writer's remains are evicted too.
        let mut tally = open_tally(&folder)?;
        tally.write_all(&vec![0; bytes.len().div_ceil(BLOCK as usize)])?;
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&folder)?;
        file.write_all(&bytes)?;
        file.persist(folder.join(key.file_name()))?;
        if tally.metadata()?.len() * BLOCK > self.max_bytes {
            self.shrink_to(self.max_bytes / 4 * 3)?;
        }
        Ok(())
    }

    fn entries(&self) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let listing = match self.private_folder().and_then(fs::read_dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let ours = listing
            .flatten()
            .filter(|entry| entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes()));
        Ok(ours.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect())
    }

    fn shrink_to(&self, limit: u64) -> io::Result<()> {
        let mut entries = self.entries()?;
        if entries.is_empty() {
            return Ok(());
        }
        entries.sort_by_key(|(_, file)| (file.mtime(), file.mtime_nsec()));
        let mut bytes: u64 = entries.iter().map(|(_, file)| disk_bytes(file)).sum();
        for (path, file) in entries {
            if bytes <= limit {
                break;
            }
            bytes -= disk_bytes(&file);
            // Another process may be evicting too.
            fs::remove_file(path)
                .or_else(|error| (error.kind() == io::ErrorKind::NotFound).then_some(()).ok_or(error))?;
        }
        open_tally(&self.private_folder()?)?.set_len(bytes / BLOCK)
    }
}

fn open_tally(folder: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(folder.join(TALLY))
}

fn disk_bytes(file: &Metadata) -> u64 {
    file.len().max(1).next_multiple_of(BLOCK)
}

fn is_private(file: &Metadata) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o022 == 0
}

fn not_private() -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, "another user owns it or can write to it")
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn cache(blocks: u64) -> (tempfile::TempDir, Cache) {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache { dir: root.path().join("cache"), max_bytes: blocks * BLOCK };
        (root, cache)
    }

    fn key(number: u32) -> Key {
        Key::of([&number.to_le_bytes()[..]])
    }

    fn path(cache: &Cache, number: u32) -> PathBuf {
        cache.dir.join(SUBFOLDER).join(key(number).file_name())
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let (_root, cache) = cache(100);
        cache.put(key(1), &"one");
        assert_eq!(cache.get::<String>(key(1), "").as_deref(), Some("one"));
        fs::copy(path(&cache, 1), path(&cache, 2)).unwrap();
        assert_eq!(cache.get::<String>(key(2), ""), None);
        let mut bytes = fs::read(path(&cache, 1)).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(path(&cache, 1), bytes).unwrap();
        assert_eq!(cache.get::<String>(key(1), ""), None);
    }

    #[test]
    fn the_bound_holds_and_used_entries_stay() {
        let (_root, cache) = cache(8);
        for number in 0..40 {
            cache.put(key(number), &number);
            assert_eq!(cache.get(key(0), ""), Some(0u32));
            assert!(cache.usage().unwrap().bytes <= cache.max_bytes);
        }
        assert_eq!(cache.get::<u32>(key(1), ""), None);
    }

    #[test]
    fn clearing_spares_other_files() {
        let (_root, cache) = cache(8);
        cache.clear().unwrap();
        cache.put(key(1), &1);
        fs::write(cache.dir.join("notes.oxc"), "mine").unwrap();
        assert_eq!(cache.usage().unwrap(), CacheUsage { entries: 1, bytes: BLOCK });
        cache.clear().unwrap();
        assert_eq!(cache.usage().unwrap(), CacheUsage::default());
        assert!(cache.dir.join("notes.oxc").exists());
    }

    #[test]
    fn a_folder_that_others_can_write_is_not_used() {
        let (_root, cache) = cache(8);
        cache.put(key(1), &1u32);
        let folder = cache.dir.join(SUBFOLDER);
        assert_eq!(fs::metadata(&folder).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        cache.put(key(2), &2u32);
        assert_eq!(cache.get::<u32>(key(1), ""), None);
        assert!(!path(&cache, 2).exists());
    }
}
