//! `junit.xml`: a failure is a `<failure>`; a crash or time-out is an `<error>` of that type.

use std::path::Path;

use crate::execute::tail;
use crate::outcome::{Outcome, Status, log_path, suite_of};

const LOG_BYTES: u64 = 8 << 10;

pub fn document(outcomes: &[Outcome], out: &Path) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    for suite in outcomes.chunk_by(|a, b| suite_of(&a.name) == suite_of(&b.name)) {
        let count = |tag| suite.iter().filter(|outcome| element(outcome.status) == Some(tag)).count();
        xml += &format!(
            "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3}\">\n",
            escape(suite_of(&suite[0].name)),
            suite.len(),
            count("failure"),
            count("error"),
            count("skipped"),
            suite.iter().map(|outcome| outcome.seconds).sum::<f64>(),
        );
        xml.extend(suite.iter().map(|outcome| test_case(outcome, out)));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn element(status: Status) -> Option<&'static str> {
    match status {
        Status::Pass => None,
        Status::Fail => Some("failure"),
        Status::Crash | Status::Timeout => Some("error"),
        Status::Skip => Some("skipped"),
    }
}

fn test_case(outcome: &Outcome, out: &Path) -> String {
    let Outcome { name, status, detail, seconds, .. } = outcome;
    let suite = suite_of(name);
    let (class, short) = (escape(suite), escape(name[suite.len()..].trim_start_matches('/')));
    let body = element(*status).map_or_else(String::new, |tag| {
        if !status.is_bad() {
            return format!("<{tag} message=\"{}\"/>", escape(detail));
        }
        let log = escape(&tail(&log_path(out, name), LOG_BYTES).unwrap_or_default());
        format!("<{tag} type=\"{}\" message=\"{}\">{log}</{tag}>", status.name(), escape(detail))
    });
    format!("    <testcase classname=\"{class}\" name=\"{short}\" time=\"{seconds:.3}\">{body}</testcase>\n")
}

/// XML 1.0 cannot hold most control characters at all, even escaped.
fn escape(text: &str) -> String {
    let forbidden = |c: char| (c < ' ' && !matches!(c, '\n' | '\t')) || matches!(c, '\u{fffe}' | '\u{ffff}');
    let text = text.replace(forbidden, "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
