//! Races OpenCL runtimes on the kernels in `benches/kernels`, in turns, and checks that their results agree.

mod case;
mod table;
mod turn;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use case::Case;
use clap::Parser;
use table::{Peaks, Row};
use turn::Times;

/// Races OpenCL runtimes. Each ratio is the first runtime's time over the best other one's.
#[derive(Parser)]
struct Arguments {
    /// The drivers, with paths that are absolute or start at the workspace's root [default: oxalis=target/release/liboxalis.so]
    #[arg(value_name = "NAME=LIBRARY", value_parser = runtime)]
    runtimes: Vec<(String, PathBuf)>,
    /// Only the kernels whose names contain one of these words
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Turns per runtime and kernel; the best counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The folder of kernels
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels"), hide_default_value = true)]
    kernels: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    /// What a child process is started with
    #[arg(long, hide = true, num_args = 3)]
    turn: Vec<PathBuf>,
}

fn runtime(text: &str) -> Result<(String, PathBuf)> {
    let (name, library) = text.split_once('=').context("expected NAME=LIBRARY")?;
    Ok((name.to_owned(), Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(library)))
}

/// The kernels' names, those that measure the peaks first.
fn kernel_names(arguments: &Arguments) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in
        std::fs::read_dir(&arguments.kernels).with_context(|| arguments.kernels.display().to_string())?
    {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".cl").map(String::from));
    }
    names.retain(|name| arguments.only.is_empty() || arguments.only.iter().any(|word| name.contains(word)));
    names.sort_by_key(|name| (!Peaks::KERNELS.contains(&name.as_str()), name.clone()));
    ensure!(!names.is_empty(), "no kernel matches");
    Ok(names)
}

fn race(arguments: &Arguments, name: &str) -> Result<Row> {
    let path = arguments.kernels.join(format!("{name}.cl"));
    let case = Case::read(&path)?;
    let mut best = vec![Times { compile: f64::INFINITY, run: f64::INFINITY }; arguments.runtimes.len()];
    let mut reference = None;
    for _ in 0..arguments.rounds {
        for ((runtime, library), best) in arguments.runtimes.iter().zip(&mut best) {
            let (times, written) = turn::take(library, &path).with_context(|| format!("{runtime} failed"))?;
            *best = Times { compile: best.compile.min(times.compile), run: best.run.min(times.run) };
            let agrees = case.agrees(reference.get_or_insert_with(|| written.clone()), &written);
            ensure!(agrees, "{runtime} disagrees with the first result of {}", arguments.runtimes[0].0);
        }
    }
    Ok(Row { name: name.to_owned(), flops: case.flops, bytes: case.bytes(), times: best })
}

fn main() -> Result<()> {
    let mut arguments = Arguments::parse();
    if let [library, kernel, results] = &arguments.turn[..] {
        return turn::play(library, kernel, results);
    }
    if arguments.runtimes.is_empty() {
        arguments.runtimes.push(runtime("oxalis=target/release/liboxalis.so")?);
    }
    let names = kernel_names(&arguments)?;
    table::print_heading(&arguments.runtimes.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>());
    let (mut rows, mut peaks) = (Vec::new(), Peaks::default());
    for name in &names {
        match race(&arguments, name) {
            Ok(row) => {
                peaks.note(&row);
                row.print(peaks);
                rows.push(row);
            }
            Err(error) => eprintln!("{name}: {error:#}"),
        }
    }
    table::print_summary(&rows, peaks);
    ensure!(rows.len() == names.len(), "{} of {} kernels failed", names.len() - rows.len(), names.len());
    Ok(())
}
