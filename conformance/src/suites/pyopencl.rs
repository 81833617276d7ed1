//! pyopencl's pytest suite. A case is a test function with all its parameters, because their names
//! hold the device's name and address and so differ from run to run.

use std::path::{self, Path};

use anyhow::Result;

use super::{Case, failure};
use crate::execute::Runner;
use crate::outcome::Status;

pub fn list(folder: &Path, python: &Path, runner: &Runner) -> Result<Vec<Case>> {
    // Not resolved further: a virtual environment's Python is a link that must be run by its own name.
    let python = if python.components().count() > 1 { path::absolute(python)? } else { python.into() };
    let mut pytest = Case::new("pyopencl", &python, folder, judge);
    pytest.environment = &[("PYOPENCL_TEST", "0"), ("PYOPENCL_CTX", "0")];
    let pytest = pytest.with(["-m", "pytest", "-q", "--color=no", "--rootdir=.", "-p", "no:cacheprovider"]);
    let listing = runner.listing(&pytest.clone().with(["--collect-only"]))?;
    let functions = listing.lines().filter_map(|line| line.split('[').next()?.split_once(".py::"));
    let case = |(file, function)| {
        pytest.child(&format!("{file}/{function}")).with([format!("{file}.py::{function}")])
    };
    Ok(functions.map(case).collect())
}

fn judge(success: bool, output: &str) -> (Status, String) {
    // The driver may print after pytest has finished, so the summary is found by its form.
    let summary = output.lines().rfind(|line| is_summary(line));
    let Some(summary) = summary else { return failure(output) };
    match success {
        true if summary.contains(" passed") => (Status::Pass, String::new()),
        true => (Status::Skip, summary.into()),
        false => output.lines().find(|line| line.starts_with("E  ")).map_or_else(|| failure(output), failure),
    }
}

/// Whether a line has the form `2 passed, 1 skipped in 0.10s`, perhaps with a time of day after it.
fn is_summary(line: &str) -> bool {
    let is_count =
        |count: &str| count.split_once(' ').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    let is_time =
        |time: &str| time.split_once('s').is_some_and(|(seconds, _)| seconds.parse::<f64>().is_ok());
    line.split_once(" in ").is_some_and(|(counts, time)| counts.split(", ").all(is_count) && is_time(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_passes_if_any_of_its_parameters_ran() {
        assert_eq!(judge(true, "..s\n2 passed, 1 skipped in 0.1s\n").0, Status::Pass);
        assert_eq!(
            judge(true, "1 passed in 61.20s (0:01:01)\noxalis: 2 findings in 1 kernel\n").0,
            Status::Pass
        );
        assert_eq!(judge(true, "a read in kernel scan\n").0, Status::Fail);
        assert_eq!(judge(true, "x\n1 xfailed in 0.1s\n").0, Status::Skip);
        assert_eq!(
            judge(false, "E   assert 0\n1 failed, 1 passed in 0.1s\n"),
            (Status::Fail, "E   assert 0".into())
        );
    }
}
