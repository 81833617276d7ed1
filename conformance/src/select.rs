//! Chooses the sub-tests of a run: by name, then by shard.

use anyhow::{Result, ensure};
use clap::Args;
use wildmatch::WildMatch;

use crate::suites::Case;

#[derive(Args)]
pub struct Selection {
    /// Sub-tests or suites to run, such as cts/events or 'piglit/*/atomic*' [default: all]
    #[arg(value_name = "PATTERN")]
    include: Vec<String>,
    /// Sub-tests or suites to leave out
    #[arg(short = 'x', long, value_name = "PATTERN", help_heading = "Selecting")]
    exclude: Vec<String>,
    /// Run the I-th of N even shares, counting from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = Shard::parse, help_heading = "Selecting")]
    shard: Shard,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let numbers = text.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("expected I/N with I from 1 to N"),
        }
    }
}

/// Whether `pattern` names the sub-test or a folder above it.
fn names(pattern: &str, name: &str) -> bool {
    let pattern = WildMatch::new(pattern.trim_end_matches('/'));
    pattern.matches(name) || name.match_indices('/').any(|(end, _)| pattern.matches(&name[..end]))
}

impl Selection {
    pub fn matches(&self, name: &str) -> bool {
        (self.include.is_empty() || self.include.iter().any(|pattern| names(pattern, name)))
            && !self.exclude.iter().any(|pattern| names(pattern, name))
    }

    /// Refuses a pattern that selects none of `cases`, since a mistyped one would leave its tests out unnoticed.
    pub fn check_patterns(&self, cases: &[Case]) -> Result<()> {
        for pattern in &self.include {
            ensure!(cases.iter().any(|case| names(pattern, &case.name)), "no sub-test matches {pattern}");
        }
        Ok(())
    }

    /// Whether anything in `suite` might match, so that the others need not be listed.
    pub fn may_match(&self, suite: &str) -> bool {
        let folder = format!("{suite}/");
        let overlaps = |pattern: &String| {
            let literal = pattern.split(['*', '?']).next().unwrap_or_default();
            literal.starts_with(&folder) || folder.starts_with(literal)
        };
        (self.include.is_empty() || self.include.iter().any(overlaps))
            && !self.exclude.iter().any(|pattern| names(pattern, suite))
    }

    /// Deals the cases out like cards, so that a slow suite is spread over all shards.
    pub fn shard(&self, cases: Vec<Case>) -> Vec<Case> {
        cases.into_iter().skip(self.shard.index - 1).step_by(self.shard.count).collect()
    }
}
