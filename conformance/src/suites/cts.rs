//! The Khronos OpenCL CTS: a suite per row of its own test list, a case per name that `--list` prints.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use wildmatch::WildMatch;

use super::{Case, failure, mentions};
use crate::execute::Runner;
use crate::outcome::Status;
use crate::select::Selection;

const QUICK_LIST: &str = "opencl_conformance_tests_quick.csv";
/// Suites and sub-tests that the quick list leaves out.
const BEYOND_QUICK: &str = "
Conversions,conversions/test_conversions
Integer Functions,integer_ops/test_integer_ops extended_bit_ops_* popcount*
Vectors,vectors/test_vectors
Multiple Device Context,multiple_device_context/test_multiples
cl_ext_buffer_device_address,extensions/cl_ext_buffer_device_address/test_cl_ext_buffer_device_address";

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// A test list in the CTS's CSV form [default: its quick list, with conversions, vectors, bit operations,
    /// multiple_device_context and cl_ext_buffer_device_address]
    #[arg(long, value_name = "FILE")]
    cts_list: Option<PathBuf>,
    /// A further argument for one CTS suite, such as 'math=-[512]'
    #[arg(long, value_name = "SUITE=ARGUMENT", value_parser = suite_argument)]
    cts_arg: Vec<(String, String)>,
    /// Do not ask the CTS for its wimpy mode
    #[arg(long)]
    exhaustive: bool,
}

fn suite_argument(text: &str) -> Result<(String, String), &'static str> {
    let (suite, argument) = text.split_once('=').ok_or("expected SUITE=ARGUMENT")?;
    Ok((suite.into(), argument.into()))
}

/// A row of a test list: `[DEVICE TYPE,]TITLE,PROGRAM ARGUMENTS`.
struct Row<'a> {
    suite: String,
    program: &'a str,
    /// Arguments that choose sub-tests; a case's own name takes their place.
    selectors: Vec<&'a str>,
    arguments: Vec<&'a str>,
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.split('#').next()?.rsplit(',');
        let mut words = fields.next()?.split_whitespace();
        let title = fields.next()?.to_lowercase();
        let title: Vec<_> =
            title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let program = words.next()?;
        let (selectors, arguments) = words.filter(|&word| word != "all").partition(|word| word.contains('*'));
        Some(Self { suite: title.join("_"), program, selectors, arguments })
    }

    fn selects(&self, name: &str) -> bool {
        self.selectors.is_empty()
            || self.selectors.iter().any(|selector| WildMatch::new(selector).matches(name))
    }
}

pub fn list(build: &Path, options: &Options, runner: &Runner, selection: &Selection) -> Result<Vec<Case>> {
    let nested = build.join("test_conformance");
    let root = if nested.is_dir() { &nested } else { build };
    let read =
        |path: &Path| fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
    let rows = match &options.cts_list {
        Some(path) => read(path)?,
        None => read(&root.join(QUICK_LIST))? + BEYOND_QUICK,
    };

    let rows: Vec<_> = rows.lines().filter_map(Row::parse).collect();
    let is_built = rows.iter().any(|row| root.join(row.program).is_file());
    ensure!(is_built, "--cts: {} holds none of the suites' programs; name the build folder", root.display());
    for (suite, _) in &options.cts_arg {
        ensure!(rows.iter().any(|row| row.suite == *suite), "--cts-arg: the test list has no suite {suite}");
    }

    let mut cases = Vec::new();
    for row in rows {
        let (name, program) = (format!("cts/{}", row.suite), root.join(row.program));
        if !selection.may_match(&name) {
            continue;
        }
        if !program.is_file() {
            eprintln!("warning: {name} is left out: {} is not built", row.program);
            continue;
        }
        // Suites look for their headers and data in the current folder.
        let suite = Case::new(&name, &program, program.parent().unwrap_or(root), judge);
        let listing = runner.listing(&suite.clone().with(["--list"]))?;
        let extra = options.cts_arg.iter().filter(|(suite, _)| *suite == row.suite).map(|(_, word)| word);
        let wimpy = (!options.exhaustive).then_some("-w");
        let suite =
            suite.with(wimpy).with(row.arguments.iter().copied().filter(|&word| word != "-w")).with(extra);
        for name in
            listing.lines().filter_map(|line| line.strip_prefix('\t')).filter(|name| row.selects(name))
        {
            match name {
                "conversions" if row.program.ends_with("test_conversions") => {
                    cases.extend(conversions(&suite))
                }
                _ => cases.push(suite.child(name).with([name])),
            }
        }
    }
    Ok(cases)
}

/// The conversions suite lists itself as one sub-test. This makes a case of each pair of types.
fn conversions(suite: &Case) -> impl Iterator<Item = Case> {
    const TYPES: [&str; 11] =
        ["uchar", "char", "ushort", "short", "uint", "int", "ulong", "long", "half", "float", "double"];
    const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtp", "_rtn", "_rtz"];
    TYPES.into_iter().flat_map(|to| TYPES.map(|from| (to, from))).map(|(to, from)| {
        let saturations = if matches!(to, "half" | "float" | "double") { &[""][..] } else { &["", "_sat"] };
        let modes =
            saturations.iter().flat_map(|sat| ROUNDINGS.map(|round| format!("{to}{sat}{round}_{from}")));
        suite.child(&format!("{to}_{from}")).with(modes)
    })
}

fn judge(success: bool, output: &str) -> (Status, String) {
    let lines: Vec<&str> =
        output.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)).collect();
    if !success || lines.iter().any(|line| line.starts_with("FAILED ") && line.contains("test")) {
        return failure(output);
    }
    let passed =
        lines.iter().enumerate().rev().find_map(|(at, line)| Some((at, line.strip_suffix(" passed")?)));
    let Some((end, name)) = passed else {
        return match lines.iter().find(|line| announces_skip(line)) {
            Some(reason) => (Status::Skip, reason.to_string()),
            None => (Status::Fail, "exited without a verdict".into()),
        };
    };
    let start = lines[..end].iter().rposition(|line| line.strip_suffix("...") == Some(name));
    let body = &lines[start.map_or(end, |start| start + 1)..end];
    match sole_notice(body) {
        Some(reason) => (Status::Skip, reason.into()),
        // The output cannot tell whether a part or all was skipped, so the notice is kept for the reader.
        None => {
            (Status::Pass, body.iter().copied().find(|line| announces_skip(line)).unwrap_or_default().into())
        }
    }
}

/// Many sub-tests say that they skip and then report success. One that printed only such notices and
/// their headings tested nothing; this gives its first notice.
fn sole_notice<'a>(body: &[&'a str]) -> Option<&'a str> {
    let heads_notice =
        |at: usize| body[at].ends_with("...") && body.get(at + 1).is_some_and(|next| announces_skip(next));
    let nothing_else = (0..body.len()).all(|at| announces_skip(body[at]) || heads_notice(at));
    body.iter().copied().find(|line| nothing_else && announces_skip(line))
}

fn announces_skip(line: &str) -> bool {
    // The CTS prints a driver's explanations of errors, which the sub-test may have provoked on purpose.
    let from_driver = line.contains(": CL_INVALID_");
    !from_driver
        && mentions(line, &["skipping", "skipped", "not supported", "does not support", "not implemented"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sub_test_that_ran_and_said_so_passes() {
        for (success, output, status) in [
            (true, "abs...\nint ok\nabs passed\nPASSED test.", Status::Pass),
            (true, "abs...\nint ok\nhalf not supported, skipping\nabs passed", Status::Pass),
            (true, "abs...\nclSVMAlloc: CL_INVALID_OPERATION: not supported\nabs passed", Status::Pass),
            (true, "abs...\nint...\nhalf...\nSkipping half\nabs passed", Status::Pass),
            (true, "abs...\nhalf...\n-----\nSkipping half\nabs passed", Status::Skip),
            (true, "abs...\nNo images. Skipping test.\nabs passed\nPASSED test.", Status::Skip),
            (true, "clGetX...\nclGetX test not supported\nPASSED test.", Status::Skip),
            (true, "Test skipped while initialization\nSKIPPED 3 of 3 tests.", Status::Skip),
            (true, "abs...\nabs passed\nFAILED 1 of 4 sub-tests.\nPASSED test.", Status::Fail),
            (true, "Usage: test_abs [<test name>*]", Status::Fail),
            (false, "abs...\nabs passed", Status::Fail),
        ] {
            assert_eq!(judge(success, output).0, status, "{output}");
        }
    }

    #[test]
    fn a_pass_keeps_its_notice_of_what_it_skipped() {
        assert_eq!(
            judge(true, "abs...\nint ok\nSkipping half\nabs passed"),
            (Status::Pass, "Skipping half".into())
        );
        assert_eq!(judge(true, "Skipping GL\nabs...\nint ok\nabs passed"), (Status::Pass, String::new()));
    }

    #[test]
    fn a_row_separates_selectors_from_arguments() {
        let row = Row::parse("CL_DEVICE_TYPE_CPU, Images (Big size),a/test_a max quick_* all").unwrap();
        assert_eq!(
            (row.suite.as_str(), row.program, &row.arguments[..]),
            ("images_big_size", "a/test_a", &["max"][..])
        );
        assert!(row.selects("quick_add") && !row.selects("add"));
        assert!(Row::parse("#Off,off/test_off").is_none());
    }
}
