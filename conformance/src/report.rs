//! The summary table and `results.json`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::outcome::{Outcome, Status, suite_of};
use crate::suites::Case;

const VERSION: u32 = 1;

pub fn json(icd: &Path, tests: &[Outcome]) -> Result<String> {
    #[derive(Serialize)]
    struct Results<'a> {
        version: u32,
        icd: &'a Path,
        counts: BTreeMap<&'static str, usize>,
        tests: &'a [Outcome],
    }
    let count = |status: Status| (status.name(), tests.iter().filter(|test| test.status == status).count());
    let counts = Status::ALL.map(count).into();
    Ok(serde_json::to_string_pretty(&Results { version: VERSION, icd, counts, tests })? + "\n")
}

/// A Markdown table with a row per suite.
pub fn table(cases: &[Case], outcomes: &[Outcome]) -> String {
    let by_name: HashMap<_, _> = outcomes.iter().map(|outcome| (&outcome.name, outcome)).collect();
    let width = cases.iter().map(|case| suite_of(&case.name).len()).fold("Suite".len(), usize::max);
    let line = |label: &str, cells: &[String]| {
        let cells: String = cells.iter().map(|cell| format!(" {cell:>7} |")).collect();
        format!("| {label:width$} |{cells}\n")
    };
    let row = |label: &str, cases: &[Case]| {
        let run: Vec<_> = cases.iter().filter_map(|case| by_name.get(&case.name)).collect();
        let count = |status| run.iter().filter(|outcome| outcome.status == status).count().to_string();
        let total = |time: fn(&Outcome) -> f64| run.iter().fold(0.0, |sum, outcome| sum + time(outcome));
        let mut cells = Status::ALL.map(count).to_vec();
        cells.push((cases.len() - run.len()).to_string());
        cells.extend([total(|o| o.seconds), total(|o| o.cpu_seconds)].map(|time| format!("{time:.1}")));
        line(label, &cells)
    };

    let heads = ["Pass", "Fail", "Crash", "Timeout", "Skip", "Not run", "Wall s", "CPU s"];
    let mut table = line("Suite", &heads.map(String::from));
    table += &line(&"-".repeat(width), &heads.map(|_| "------:".into()));
    for suite in cases.chunk_by(|a, b| suite_of(&a.name) == suite_of(&b.name)) {
        table += &row(suite_of(&suite[0].name), suite);
    }
    table + &row("Total", cases)
}
