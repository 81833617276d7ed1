//! Races OpenCL runtimes on the kernels in `benches/kernels`, in turns, and checks that their results agree. Also
//! measures how the first one scales with the source and with threads.

mod case;
mod growth;
mod table;
mod threads;
mod turn;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use case::Case;
use clap::{Parser, ValueEnum};
use table::{Peaks, Row};
use turn::{Setup, Times};

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels");

/// Races OpenCL runtimes. Each ratio is the first runtime's time over the best other one's.
#[derive(Parser)]
struct Arguments {
    /// The drivers, with paths that are absolute or start at the workspace's root [default: oxalis=target/release/liboxalis.so]
    #[arg(value_name = "NAME=LIBRARY", value_parser = runtime)]
    runtimes: Vec<Runtime>,
    /// The tables to measure
    #[arg(long, value_delimiter = ',', default_value = "kernels,growth,threads")]
    tables: Vec<Table>,
    /// Only the rows whose names contain one of these words
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Repeats of each measurement; the best counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The folder of kernels for the first table
    #[arg(long, default_value = KERNELS, hide_default_value = true)]
    kernels: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    /// What a child process is started with
    #[arg(long, hide = true, num_args = 3)]
    turn: Vec<PathBuf>,
    /// Whether that child builds another kernel first
    #[arg(long, hide = true)]
    warm: bool,
}

impl Arguments {
    fn wants(&self, row: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|word| row.contains(word))
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// Run and compile times of every runtime
    Kernels,
    /// Compile time against the size of the source
    Growth,
    /// One thread against two
    Threads,
}

#[derive(Clone)]
struct Runtime {
    name: String,
    library: PathBuf,
}

fn runtime(text: &str) -> Result<Runtime> {
    let (name, library) = text.split_once('=').context("expected NAME=LIBRARY")?;
    Ok(Runtime {
        name: name.to_owned(),
        library: Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(library),
    })
}

/// The kernels' names, those that measure the peaks first.
fn kernel_names(arguments: &Arguments) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in
        std::fs::read_dir(&arguments.kernels).with_context(|| arguments.kernels.display().to_string())?
    {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".cl").map(String::from));
    }
    names.retain(|name| arguments.wants(name));
    names.sort_by_key(|name| (!Peaks::KERNELS.contains(&name.as_str()), name.clone()));
    ensure!(!names.is_empty(), "no kernel matches");
    Ok(names)
}

/// Gives each runtime one turn per round and set-up.
fn race(runtimes: &[Runtime], kernel: &Path, rounds: u32, setups: &[Setup]) -> Result<Row> {
    let case = Case::read(kernel)?;
    let mut best = vec![Times::UNKNOWN; runtimes.len()];
    let mut reference = None;
    for &setup in (0..rounds).flat_map(|_| setups) {
        for (Runtime { name, library }, best) in runtimes.iter().zip(&mut best) {
            let (times, written) =
                turn::take(library, kernel, setup).with_context(|| format!("{name} failed"))?;
            *best = best.min(times);
            let agrees = case.agrees(reference.get_or_insert_with(|| written.clone()), &written);
            ensure!(agrees, "{name} disagrees with the first result of {}", runtimes[0].name);
        }
    }
    let name = kernel.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Row { name, flops: case.flops, bytes: case.bytes(), times: best })
}

fn report_kernels(arguments: &Arguments) -> Result<()> {
    let names = kernel_names(arguments)?;
    table::print_heading(&arguments.runtimes);
    let (mut rows, mut peaks) = (Vec::new(), Peaks::default());
    for name in &names {
        let path = arguments.kernels.join(format!("{name}.cl"));
        match race(&arguments.runtimes, &path, arguments.rounds, &[Setup::COLD, Setup::WARM]) {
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

fn main() -> Result<()> {
    let mut arguments = Arguments::parse();
    if let [library, kernel, results] = &arguments.turn[..] {
        return turn::play(library, kernel, results, arguments.warm);
    }
    if arguments.runtimes.is_empty() {
        arguments.runtimes.push(runtime("oxalis=target/release/liboxalis.so")?);
    }
    let Arguments { ref runtimes, rounds, .. } = arguments;
    for table in &arguments.tables {
        match table {
            Table::Kernels => report_kernels(&arguments)?,
            Table::Growth => growth::report(runtimes, rounds, |row| arguments.wants(row))?,
            Table::Threads => {
                threads::report(&runtimes[0], Path::new(KERNELS), rounds, |row| arguments.wants(row))?
            }
        }
        println!();
    }
    Ok(())
}
