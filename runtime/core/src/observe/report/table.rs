//! The report as text: one table for each context.

use std::fmt::{self, Display, Formatter};

use super::{Kind, Launches, Report, Row, Times};

const HEADINGS: [&str; 13] = [
    "share",
    "total",
    "calls",
    "mean",
    "min",
    "max",
    "deviation",
    "p50",
    "p90",
    "p99",
    "bytes",
    "GB/s",
    "name",
];

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.rows.is_empty() {
            return writeln!(f, "Oxalis report, process {}: no kernel, transfer or build", self.pid);
        }
        for rows in self.rows.chunk_by(|a, b| a.context == b.context) {
            let total = rows.iter().map(|row| row.times.total_ns).sum();
            writeln!(
                f,
                "Oxalis report, process {}, context {}: {}",
                self.pid,
                rows[0].context,
                time(total as f64)
            )?;
            let mut lines = vec![HEADINGS.map(String::from)];
            for row in rows {
                lines.push(row_cells(row, total));
                lines.extend(row.launches.iter().map(|launches| launch_cells(launches, total)));
            }
            write_columns(f, &lines)?;
        }
        Ok(())
    }
}

type Line = [String; HEADINGS.len()];

fn row_cells(row: &Row, whole: u64) -> Line {
    let traffic = (row.kind == Kind::Transfer).then(|| {
        let speed = row.bytes as f64 / row.times.total_ns.max(1) as f64;
        [scaled(row.bytes as f64, &["B", "kB", "MB", "GB", "TB"]), format!("{speed:.2}")]
    });
    cells(&row.times, whole, traffic.unwrap_or_default(), row.name.to_string())
}

fn launch_cells(Launches { shape, times }: &Launches, whole: u64) -> Line {
    let dimensions = shape.global.iter().rposition(|&size| size != 1).map_or(1, |last| last + 1);
    let sides = |size: [usize; 3]| size.map(|side| side.to_string())[..dimensions].join("x");
    // Quoted and escaped, so that options cannot break the line or drive the terminal.
    let options = if shape.options.is_empty() { String::new() } else { format!(", {:?}", shape.options) };
    cells(
        times,
        whole,
        Default::default(),
        format!("  {} in {}{options}", sides(shape.global), sides(shape.local)),
    )
}

fn cells(times: &Times, whole: u64, [bytes, speed]: [String; 2], name: String) -> Line {
    let share = format!("{:.1}%", 100.0 * times.total_ns as f64 / whole.max(1) as f64);
    let [total, min, max] = [times.total_ns, times.min_ns, times.max_ns].map(|nanos| time(nanos as f64));
    let percentiles =
        times.percentiles.map(|p| [p.p50_ns, p.p90_ns, p.p99_ns].map(|nanos| time(nanos as f64)));
    let [p50, p90, p99] = percentiles.unwrap_or_default();
    let (calls, mean, deviation) = (times.calls.to_string(), time(times.mean_ns), time(times.deviation_ns));
    [share, total, calls, mean, min, max, deviation, p50, p90, p99, bytes, speed, name]
}

/// Right-aligns the figures, and leaves out columns that have only a heading.
fn write_columns(f: &mut Formatter<'_>, lines: &[Line]) -> fmt::Result {
    let widest =
        |column: usize, lines: &[Line]| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
    let columns = (0..HEADINGS.len() - 1).filter(|&column| widest(column, &lines[1..]) > 0);
    let widths: Vec<_> = columns.map(|column| (column, widest(column, lines))).collect();
    for line in lines {
        widths.iter().try_for_each(|&(column, width)| write!(f, "{:>width$}  ", line[column]))?;
        writeln!(f, "{}", line[HEADINGS.len() - 1])?;
    }
    Ok(())
}

fn time(nanos: f64) -> String {
    scaled(nanos, &["ns", "us", "ms", "s"])
}

/// The value in the largest of `units`, each a thousand of the one before, that keeps it above one.
fn scaled(value: f64, units: &[&str]) -> String {
    let step = ((value.max(1.0).log10() / 3.0) as usize).min(units.len() - 1);
    let decimals = if step == 0 { 0 } else { 2 };
    format!("{:.decimals$} {}", value / 1000f64.powi(step as i32), units[step])
}
