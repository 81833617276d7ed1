//! `oxalis timeline`: turns a trace into one HTML page that needs nothing else.

mod analysis;
mod trace;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;

use self::analysis::Start;
use self::trace::{Event, Reader, Trace};

#[derive(Args)]
pub struct Options {
    /// A trace written through OXALIS_TRACE or `oxalis profile --trace`; those of several processes
    /// go on one page
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The page to write [default: TRACE with the extension .html]
    #[arg(short, long, value_name = "PAGE")]
    output: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let page = options.output.clone().unwrap_or_else(|| options.traces[0].with_extension("html"));
    ensure!(
        !options.traces.contains(&page),
        "the page would replace the trace; choose another name with --output"
    );
    convert(&options.traces, &page)?;
    Ok(ExitCode::SUCCESS)
}

pub fn convert(traces: &[PathBuf], page: &Path) -> Result<()> {
    let mut reader = Reader::default();
    for path in traces {
        let mut read = || reader.read(BufReader::new(File::open(path)?));
        read().with_context(|| format!("cannot read {}", path.display()))?;
    }
    let trace = reader.finish();
    fs::write(page, render(&trace)?).with_context(|| format!("cannot write {}", page.display()))?;
    eprintln!("oxalis: wrote {} with {} events", page.display(), trace.events.len());
    Ok(())
}

#[derive(Serialize)]
struct Data<'a> {
    lanes: &'a [String],
    events: Vec<Explained<'a>>,
    path: Vec<usize>,
}

#[derive(Serialize)]
struct Explained<'a> {
    #[serde(flatten)]
    event: &'a Event,
    #[serde(flatten)]
    start: Start,
}

fn render(Trace { lanes, events }: &Trace) -> Result<String> {
    let starts = analysis::starts(events);
    let path = analysis::critical_path(events, &starts);
    let events = events.iter().zip(starts).map(|(event, start)| Explained { event, start }).collect();
    // Without a literal `<`, no name can close the script element. The data goes in last for the same reason.
    let data = serde_json::to_string(&Data { lanes, events, path })?.replace('<', "\\u003c");
    Ok(include_str!("page.html")
        .replace("/*SCRIPT*/", include_str!("page.js"))
        .replacen("/*DATA*/", &data, 1))
}
