//! CLBlast's correctness tests: a case per routine, each checked against a BLAS on the host.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{Case, failure};
use crate::outcome::Status;

pub fn list(folder: &Path) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(routine) = entry.file_name().to_string_lossy().strip_prefix("clblast_test_x") {
            cases.push(
                Case::new(&format!("clblast/routines/{routine}"), &entry.path(), folder, judge).with(["-q"]),
            );
        }
    }
    Ok(cases)
}

fn judge(success: bool, output: &str) -> (Status, String) {
    // The output of each precision begins with its routine's name, in quotes.
    let name = |part| str::split(part, '\'').nth(1);
    let parts = output.split("Starting tests for");
    let failed: Vec<_> = parts.filter(|part| counts_any(part, "failed")).filter_map(name).collect();
    match (success, &failed[..]) {
        (_, [_, ..]) => (Status::Fail, format!("tests of {} failed", failed.join(", "))),
        (true, []) if counts_any(output, "passed") => (Status::Pass, String::new()),
        (true, []) => (Status::Skip, "no test ran".into()),
        (false, []) => failure(output),
    }
}

/// Whether a line such as `36 test(s) passed`, wrapped in colour codes, has a count above zero.
fn counts_any(text: &str, verdict: &str) -> bool {
    let words = format!(" test(s) {verdict}");
    let counts = text.lines().filter_map(|line| line.split_once(&words)).map(|(before, _)| before);
    counts.filter_map(|text| text.rsplit(|c: char| !c.is_ascii_digit()).next()).any(|count| count != "0")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counts_decide() {
        let part = |name, passed, failed| {
            format!(
                "* Starting tests for the \x1b[1m'{name}'\x1b[0m routine.\n {passed} test(s) passed\n\x1b[31m {failed} test(s) failed\n"
            )
        };
        assert_eq!(judge(true, &part("SDOT", 30, 0)).0, Status::Pass);
        assert_eq!(judge(true, &part("SDOT", 0, 0)).0, Status::Skip);
        assert_eq!(judge(false, &part("SDOT", 30, 0)).0, Status::Fail);
        let both = part("SDOT", 30, 0) + &part("HDOT", 3, 10);
        assert_eq!(judge(true, &both), (Status::Fail, "tests of HDOT failed".into()));
    }
}
