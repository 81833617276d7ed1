//! Expected results, and the comparison that finds regressions.
//!
//! A folder holds one `SOURCE.tsv` per source of tests. After the header, each line has a status, a
//! name and optionally a note, which survives updates for as long as the status stays the same.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::outcome::{Outcome, Status, log_path, source_of};
use crate::suites::Case;

const HEADER: &str = "# oxalis-conformance expected results, version 1";

struct Entry {
    status: Status,
    note: String,
}

#[derive(Default)]
pub struct Expected(BTreeMap<String, Entry>);

fn parse_line(line: &str) -> Option<(String, Entry)> {
    let mut fields = line.splitn(3, '\t');
    let word = fields.next()?;
    let status = Status::ALL.into_iter().find(|status| status.name() == word)?;
    Some((fields.next()?.into(), Entry { status, note: fields.next().unwrap_or_default().into() }))
}

/// A sub-test with no entry is held to the same standard as one that skips: it must not go wrong.
fn regressed(expected: Option<Status>, found: Status) -> bool {
    match expected {
        Some(Status::Pass) => found != Status::Pass,
        Some(Status::Skip) | None => found.is_bad(),
        Some(known) => found == Status::Crash && known != Status::Crash,
    }
}

impl Expected {
    pub fn load(folder: &Path) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for file in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let path = file?.path();
            if path.extension().is_none_or(|extension| extension != "tsv") {
                continue;
            }
            let text = fs::read_to_string(&path)?;
            ensure!(text.lines().next() == Some(HEADER), "{} does not begin with `{HEADER}`", path.display());
            for (line, number) in text.lines().zip(1..).filter(|(l, _)| !l.is_empty() && !l.starts_with('#'))
            {
                let place = || format!("{}:{number}: expected a status, a tab and a name", path.display());
                entries.extend([parse_line(line).with_context(place)?]);
            }
        }
        Ok(Self(entries))
    }

    pub fn update(&mut self, outcomes: &[Outcome]) {
        for Outcome { name, status, .. } in outcomes {
            if self.status(name) != Some(*status) {
                self.0.insert(name.clone(), Entry { status: *status, note: String::new() });
            }
        }
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut files = BTreeMap::new();
        for (name, Entry { status, note }) in &self.0 {
            let text = files.entry(source_of(name)).or_insert_with(|| format!("{HEADER}\n"));
            *text += format!("{}\t{name}\t{note}", status.name()).trim_end();
            text.push('\n');
        }
        Ok(files
            .iter()
            .try_for_each(|(source, text)| fs::write(folder.join(format!("{source}.tsv")), text))?)
    }

    fn status(&self, name: &str) -> Option<Status> {
        self.0.get(name).map(|entry| entry.status)
    }

    pub fn should_pass(&self, name: &str) -> bool {
        self.status(name) == Some(Status::Pass)
    }

    /// The wanted sub-tests that should pass, but which the suites no longer offer.
    pub fn absent_from(&self, cases: &[Case], wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let offered: HashSet<_> = cases.iter().map(|case| &case.name).collect();
        let passing = self.0.iter().filter(|(_, entry)| entry.status == Status::Pass).map(|(name, _)| name);
        passing.filter(|name| wanted(name) && !offered.contains(name)).cloned().collect()
    }

    /// Prints each difference, and returns whether none is a regression. `missing` should pass, but have no result.
    pub fn compare(&self, outcomes: &[Outcome], missing: &[String], out: &Path) -> bool {
        let mut regressions = missing.len();
        for name in missing {
            println!("regression: {name} should pass, but was not run or is not in its suite");
        }
        for Outcome { name, status, .. } in outcomes {
            let expected = self.status(name);
            if regressed(expected, *status) {
                regressions += 1;
                println!("regression: {} {name} ({})", status.name(), log_path(out, name).display());
            } else if let Some(expected) = expected.filter(|expected| expected != status) {
                println!("changed: {name} from {} to {}", expected.name(), status.name());
            }
        }
        println!("Regressions: {regressions}");
        regressions == 0
    }
}
