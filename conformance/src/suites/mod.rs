//! The sources of tests. Each module lists its [`Case`]s and judges their output.

mod clblast;
mod cts;
mod piglit;
mod pyopencl;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::execute::Runner;
use crate::outcome::{Status, source_of};
use crate::select::Selection;

/// Gives the status and its reason, from whether the process exited with 0 and the end of its output.
pub type Judge = fn(bool, &str) -> (Status, String);

/// One sub-test: a process to start, and the way to read its result.
#[derive(Clone)]
pub struct Case {
    /// `SOURCE/SUITE/SUB-TEST`.
    pub name: String,
    pub command: Vec<String>,
    pub folder: PathBuf,
    pub environment: &'static [(&'static str, &'static str)],
    pub judge: Judge,
}

impl Case {
    fn new(name: &str, program: &Path, folder: &Path, judge: Judge) -> Self {
        let command = vec![program.to_string_lossy().into()];
        Self { name: name.into(), command, folder: folder.into(), environment: &[], judge }
    }

    fn with(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.command.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// The same command, named as one sub-test below this case.
    fn child(&self, name: &str) -> Self {
        Self { name: format!("{}/{name}", self.name), ..self.clone() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Suites")]
pub struct Sources {
    /// A build of the Khronos OpenCL CTS
    #[arg(long, value_name = "DIR")]
    cts: Option<PathBuf>,
    #[command(flatten)]
    cts_options: cts::Options,
    /// piglit's `cl` profile, through the given `piglit` program
    #[arg(long, value_name = "PROGRAM", num_args = 0..=1, require_equals = true, default_missing_value = "/usr/bin/piglit")]
    piglit: Option<PathBuf>,
    /// The `test` folder of pyopencl's source distribution
    #[arg(long, value_name = "DIR")]
    pyopencl: Option<PathBuf>,
    /// A Python that has pyopencl and pytest
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: PathBuf,
    /// The folder of CLBlast's `clblast_test_*` programs
    #[arg(long, value_name = "DIR")]
    clblast: Option<PathBuf>,
}

impl Sources {
    fn given(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        [
            ("cts", &self.cts),
            ("piglit", &self.piglit),
            ("pyopencl", &self.pyopencl),
            ("clblast", &self.clblast),
        ]
        .into_iter()
        .filter_map(|(source, path)| Some((source, path.as_deref()?)))
    }

    /// Whether the named sub-test belongs to a source that was given.
    pub fn covers(&self, name: &str) -> bool {
        self.given().any(|(source, _)| source == source_of(name))
    }

    /// The cases, sorted by name so that every machine cuts the same shards.
    pub fn list(&self, runner: &Runner, selection: &Selection) -> Result<Vec<Case>> {
        ensure!(self.given().next().is_some(), "name a suite: --cts, --piglit, --pyopencl or --clblast");
        let mut cases = Vec::new();
        for (source, path) in self.given().filter(|(source, _)| selection.may_match(source)) {
            let path = path.canonicalize().with_context(|| format!("--{source}: {}", path.display()))?;
            cases.extend(match source {
                "cts" => cts::list(&path, &self.cts_options, runner, selection)?,
                "piglit" => piglit::list(&path, runner)?,
                "pyopencl" => pyopencl::list(&path, &self.python, runner)?,
                _ => clblast::list(&path)?,
            });
        }
        cases.sort_by(|a, b| a.name.split('/').cmp(b.name.split('/')));
        cases.dedup_by(|a, b| a.name == b.name);
        Ok(cases)
    }
}

fn mentions(line: &str, words: &[&str]) -> bool {
    let line = line.to_lowercase();
    words.iter().any(|word| line.contains(word))
}

/// A failure, explained by the first line that speaks of one, or else by the last line.
fn failure(output: &str) -> (Status, String) {
    let mut lines = output.lines().filter(|line| !line.trim().is_empty());
    let complaint = lines.clone().find(|line| mentions(line, &["error:", "error ", "fail", "panicked"]));
    (Status::Fail, complaint.or_else(|| lines.next_back()).unwrap_or("no output").into())
}
