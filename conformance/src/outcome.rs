//! What became of one sub-test.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The five results, which are always counted apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Crash,
    Timeout,
    Skip,
}

impl Status {
    pub const ALL: [Self; 5] = [Self::Pass, Self::Fail, Self::Crash, Self::Timeout, Self::Skip];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::Skip => "skip",
        }
    }

    pub fn is_bad(self) -> bool {
        !matches!(self, Self::Pass | Self::Skip)
    }
}

/// The record of one run of a sub-test.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub name: String,
    pub status: Status,
    /// One line on why it did not pass, or on what a pass said that it skipped.
    pub detail: String,
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// The program and its arguments.
    pub command: Vec<String>,
}

/// The `SOURCE/SUITE` part of a sub-test's name.
pub fn suite_of(name: &str) -> &str {
    name.match_indices('/').nth(1).map_or(name, |(end, _)| &name[..end])
}

/// The `SOURCE` part of a sub-test's name.
pub fn source_of(name: &str) -> &str {
    name.split('/').next().unwrap_or(name)
}

/// Where the output of a sub-test is kept, unless it passed without remark.
pub fn log_path(out: &Path, name: &str) -> PathBuf {
    out.join("logs").join(format!("{}.log", name.replace([' ', '/'], "_")))
}
