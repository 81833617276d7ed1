//! Where findings go. The first of a kind is written at once, so that a crash loses none; repeats are counted.

use std::collections::BTreeMap;
use std::fmt::Write;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Classes;
use crate::process::PerProcess;
use crate::{Settings, settings};

/// The version of the JSON form.
const VERSION: u32 = 1;
/// Past this many distinct findings, new ones are only counted.
const MAX_FINDINGS: usize = 1000;

static LOG: PerProcess<Mutex<Log>> = PerProcess::new();

#[derive(Default)]
struct Log {
    /// The number and the repeats of each distinct finding.
    known: BTreeMap<(u8, String), (usize, u64)>,
    unshown: u64,
}

#[derive(Serialize)]
#[must_use]
pub(super) struct Finding {
    version: u32,
    pid: u32,
    class: String,
    message: String,
    #[serde(flatten)]
    facts: Map<String, Value>,
    #[serde(skip)]
    classes: Classes,
}

impl Finding {
    pub(super) fn new(class: Classes, message: String) -> Self {
        let pid = std::process::id();
        Self { version: VERSION, pid, class: class.names(), message, facts: Map::new(), classes: class }
    }

    /// Adds a field to the JSON form.
    pub(super) fn with(mut self, name: &str, fact: impl Serialize) -> Self {
        self.facts.insert(name.into(), serde_json::to_value(fact).expect("it is plain data"));
        self
    }

    /// Writes the finding, unless one of its class has had the same `identity`.
    pub(super) fn report(self, identity: impl Into<String>) {
        let mut log = LOG.get_or_make(Mutex::default).lock();
        let (key, number) = ((self.classes.bits(), identity.into()), log.known.len() + 1);
        if let Some((_, repeats)) = log.known.get_mut(&key) {
            *repeats += 1;
        } else if number > MAX_FINDINGS {
            log.unshown += 1;
        } else {
            log.known.insert(key, (number, 0));
            settings::complain(format!("finding {number} [{}]: {}", self.class, printable(&self.message)));
            if let Some(path) = &Settings::get().check_file {
                let line = serde_json::to_string(&self).expect("it is plain data") + "\n";
                settings::append("findings", path, &line);
            }
        }
    }
}

/// Escapes what could drive a terminal: file names come from the program's source. Lines are indented.
fn printable(message: &str) -> String {
    let show = |c: char| match c {
        '\n' => "\n  ".into(),
        _ if c.is_control() => c.escape_default().to_string(),
        _ => c.into(),
    };
    message.chars().map(show).collect()
}

/// Says how many findings this process had, if any, and how often they recurred.
pub(super) fn summarise() {
    let Some(log) = LOG.get().map(Mutex::lock) else { return };
    let count = log.known.len();
    let mut summary =
        format!("{count} finding{} in process {}", if count == 1 { "" } else { "s" }, std::process::id());
    let repeated: BTreeMap<_, _> = log.known.values().copied().filter(|(_, repeats)| *repeats > 0).collect();
    for (number, repeats) in repeated {
        _ = write!(summary, "\n  finding {number} occurred {} times", repeats + 1);
    }
    if log.unshown > 0 {
        _ = write!(summary, "\n  {} more were not shown", log.unshown);
    }
    settings::complain(summary);
}
