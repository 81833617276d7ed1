//! The results as a Markdown table.

use crate::Runtime;
use crate::turn::Times;

/// One kernel's best times, a pair per runtime with the subject first.
pub struct Row {
    pub name: String,
    pub flops: f64,
    pub bytes: f64,
    pub times: Vec<Times>,
}

/// The fastest rates that any runtime reached on the two peak kernels, per second.
#[derive(Clone, Copy, Default)]
pub struct Peaks {
    flops: f64,
    bytes: f64,
}

impl Peaks {
    pub const KERNELS: [&str; 2] = ["peak_fma", "peak_bandwidth"];

    pub fn note(&mut self, row: &Row) {
        let best = row.times.iter().map(|times| times.run).fold(f64::INFINITY, f64::min);
        if row.name == Self::KERNELS[0] {
            self.flops = row.flops / best;
        } else if row.name == Self::KERNELS[1] {
            self.bytes = row.bytes / best;
        }
    }

    /// How near the subject comes to the tighter of the two limits.
    fn share(self, row: &Row) -> String {
        if self.flops == 0.0 || self.bytes == 0.0 {
            return String::new();
        }
        let (computing, moving) = (row.flops / self.flops, row.bytes / self.bytes);
        let limit = if computing > moving { "FMA" } else { "memory" };
        format!("{:.0}% {limit}", 100.0 * computing.max(moving) / row.times[0].run)
    }
}

type Measure = fn(&Times) -> f64;

const MEASURES: [(&str, Measure); 3] = [
    ("run", |times| times.run),
    ("cold compile", |times| times.cold_compile),
    ("later compile", |times| times.later_compile),
];

impl Row {
    /// The subject's time over the best other one.
    fn ratio(&self, measure: Measure) -> Option<f64> {
        Some(measure(&self.times[0]) / self.times[1..].iter().map(measure).reduce(f64::min)?)
    }

    pub fn print(&self, peaks: Peaks) {
        print!("| {:16}", self.name);
        for (_, measure) in MEASURES {
            self.times.iter().for_each(|times| print!(" | {:7.2}", 1e3 * measure(times)));
            self.ratio(measure).into_iter().for_each(|ratio| print!(" | {ratio:.3}"));
        }
        println!(" | {:>11} |", peaks.share(self));
    }
}

pub fn print_columns(columns: &[&str]) {
    println!("| {} |\n| --- |{}", columns.join(" | "), " ---: |".repeat(columns.len() - 1));
}

pub fn print_heading(runtimes: &[Runtime]) {
    let mut columns = vec!["Kernel".to_owned()];
    for (measure, _) in MEASURES {
        columns.extend(runtimes.iter().map(|runtime| format!("{} {measure}, ms", runtime.name)));
        columns.extend((runtimes.len() > 1).then(|| "Ratio".to_owned()));
    }
    columns.push("Of peak".to_owned());
    print_columns(&columns.iter().map(String::as_str).collect::<Vec<_>>());
}

pub fn print_summary(rows: &[Row], peaks: Peaks) {
    println!();
    if peaks.flops > 0.0 && peaks.bytes > 0.0 {
        println!(
            "Peaks: {:.0} GFLOP/s in single precision, {:.1} GB/s.",
            peaks.flops / 1e9,
            peaks.bytes / 1e9
        );
    }
    for (name, measure) in MEASURES {
        let ratios: Vec<_> = rows.iter().filter_map(|row| Some((row.ratio(measure)?, &row.name))).collect();
        if let Some((worst, kernel)) = ratios.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
            let mean = (ratios.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            println!("Ratio of {name} times: geometric mean {mean:.3}, worst {worst:.3} ({kernel}).");
        }
    }
}
