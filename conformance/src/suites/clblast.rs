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
    // Each precision ends with lines such as `36 test(s) passed`, wrapped in colour codes.
    let any = |what: &str| {
        let counts = output.lines().filter_map(|line| line.split_once(what)).map(|(before, _)| before);
        counts.filter_map(|text| text.rsplit(|c: char| !c.is_ascii_digit()).next()).any(|count| count != "0")
    };
    match (success && !any(" test(s) failed"), any(" test(s) passed")) {
        (true, true) => (Status::Pass, String::new()),
        (true, false) => (Status::Skip, "no test ran".into()),
        (false, _) => failure(output),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counts_decide() {
        assert_eq!(judge(true, "   30 test(s) passed\n   0 test(s) failed\n").0, Status::Pass);
        assert_eq!(judge(true, "   0 test(s) passed\n   0 test(s) failed\n").0, Status::Skip);
        assert_eq!(judge(true, "   3 test(s) passed\n   \x1b[31m10 test(s) failed\x1b[0m\n").0, Status::Fail);
    }
}
