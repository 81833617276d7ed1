//! What a second thread gains on kernels that are bound by arithmetic.

use std::path::Path;

use anyhow::Result;

use crate::turn::Setup;
use crate::{Runtime, table};

const COMPUTE_BOUND: &[&str] =
    &["peak_fma", "bilateral", "collatz", "matmul_blocked", "power_modulo", "random_walk", "ray_spheres"];

/// Prints the run times of Oxalis, whose setting limits the threads.
pub fn report(
    subject: &Runtime,
    kernels: &Path,
    rounds: u32,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<()> {
    table::print_columns(&["Kernel", "One thread, ms", "Two threads, ms", "Gain"]);
    for name in COMPUTE_BOUND.iter().filter(|name| is_wanted(name)) {
        let time = |threads| -> Result<f64> {
            let (path, setup) =
                (kernels.join(format!("{name}.cl")), Setup { threads: Some(threads), ..Setup::WARM });
            Ok(1e3 * crate::race(std::slice::from_ref(subject), &path, rounds, &[setup])?.times[0].run)
        };
        let (one, two) = (time(1)?, time(2)?);
        println!("| {name:16} | {one:7.2} | {two:7.2} | {:.2} |", one / two);
    }
    Ok(())
}
