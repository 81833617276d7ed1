//! The append-only record of results that makes a run resumable.
//!
//! Each result is one JSON line, added by one write, so runners may share a folder and an
//! interruption loses only what was running. The newest line for a sub-test counts. A run
//! first withdraws the results that it will replace, so that resuming it cannot take them for its own.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    icd: String,
    #[serde(flatten)]
    entry: Entry,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Entry {
    Result(Outcome),
    Withdrawal { withdrawn: Vec<String> },
}

pub struct Journal {
    path: PathBuf,
    file: File,
    /// The library's file name: another ICD's results are never taken for this one's.
    icd: String,
}

impl Journal {
    pub fn open(out: &Path, icd: &Path) -> Result<Self> {
        let path = out.join("journal.jsonl");
        let file = OpenOptions::new().create(true).append(true).open(&path);
        let mut file = file.with_context(|| format!("cannot open {}", path.display()))?;
        if fs::read(&path)?.last().is_some_and(|&byte| byte != b'\n') {
            file.write_all(b"\n")?;
        }
        Ok(Self { path, file, icd: icd.file_name().unwrap_or_default().to_string_lossy().into() })
    }

    pub fn append(&self, outcome: Outcome) -> Result<()> {
        self.write(Entry::Result(outcome))
    }

    /// Leaves the named sub-tests without a result.
    pub fn withdraw(&self, names: Vec<String>) -> Result<()> {
        if names.is_empty() { Ok(()) } else { self.write(Entry::Withdrawal { withdrawn: names }) }
    }

    fn write(&self, entry: Entry) -> Result<()> {
        let line = serde_json::to_string(&Line { version: VERSION, icd: self.icd.clone(), entry })? + "\n";
        Ok((&self.file).write_all(line.as_bytes())?)
    }

    /// The newest result of each sub-test. A torn line is no result.
    pub fn read(&self) -> Result<HashMap<String, Outcome>> {
        let text = fs::read(&self.path)?;
        let lines =
            text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        let mut results = HashMap::new();
        for line in lines.filter(|line| line.version == VERSION && line.icd == self.icd) {
            match line.entry {
                Entry::Result(outcome) => _ = results.insert(outcome.name.clone(), outcome),
                Entry::Withdrawal { withdrawn } => withdrawn.iter().for_each(|name| _ = results.remove(name)),
            }
        }
        Ok(results)
    }
}
