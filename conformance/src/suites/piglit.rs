//! piglit's `cl` profile, whose programs end with a line of JSON that holds the result.

use std::path::Path;

use anyhow::Result;

use super::{Case, failure};
use crate::execute::Runner;
use crate::outcome::Status;

pub fn list(piglit: &Path, runner: &Runner) -> Result<Vec<Case>> {
    // The listed programs are relative to piglit's own folder.
    let folder = piglit.parent().unwrap_or(piglit);
    let lister =
        Case::new("piglit", piglit, folder, judge).with(["print-cmd", "cl", "--format", "{name}\t{command}"]);
    let case = |(name, command): (&str, &str)| {
        let (program, file) = command.split_once(' ').map_or((command, None), |(p, file)| (p, Some(file)));
        Case::new(&format!("piglit/{}", name.replace('@', "/")), &folder.join(program), folder, judge)
            .with(file)
    };
    Ok(runner.listing(&lister)?.lines().filter_map(|line| line.split_once('\t')).map(case).collect())
}

fn judge(success: bool, output: &str) -> (Status, String) {
    let result = output.lines().rev().find_map(|line| {
        let json: serde_json::Value = serde_json::from_str(line.strip_prefix("PIGLIT:")?).ok()?;
        json["result"].as_str().map(String::from)
    });
    match result.as_deref() {
        Some("pass") if success => (Status::Pass, String::new()),
        Some("skip") if success => (Status::Skip, "piglit skipped it".into()),
        _ => failure(output),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_line_decides_and_sub_test_lines_do_not() {
        let sub_test = "PIGLIT: {\"subtest\": {\"a\": \"pass\"}}\n";
        assert_eq!(judge(true, sub_test).0, Status::Fail);
        for (word, status) in [("pass", Status::Pass), ("skip", Status::Skip), ("warn", Status::Fail)] {
            assert_eq!(judge(true, &format!("{sub_test}PIGLIT: {{\"result\": \"{word}\" }}\n")).0, status);
        }
    }
}
