//! How compile time grows with the source, for each way in which a kernel can be large.

use std::path::Path;

use anyhow::Result;

use crate::turn::Setup;
use crate::{Runtime, table};

/// One way to grow a kernel.
struct Growth {
    name: &'static str,
    /// The parts in the smaller source.
    parts: usize,
    source: fn(usize) -> String,
}

const GROWTHS: &[Growth] = &[
    Growth { name: "straight_line", parts: 1000, source: unrolled },
    Growth {
        name: "ifs",
        parts: 300,
        source: |parts| {
            kernel(
                "",
                &each(parts, |n| {
                    format!("if (a % 1021 > {n}) {{ b += in[i + {n}]; out[i] = b; }} a = a * 5 + b;")
                }),
            )
        },
    },
    Growth {
        name: "early_returns",
        parts: 300,
        source: |parts| {
            kernel(
                "",
                &each(parts, |n| {
                    format!("a = a * 5 + b; if (a == {n}) {{ out[i] = b; return; }} b ^= a >> 3;")
                }),
            )
        },
    },
    Growth {
        name: "loops",
        parts: 100,
        source: |parts| {
            kernel(
                "",
                &each(parts, |n| format!("for (int k = 0; k < trips; k++) a = a * 5 + in[i + k + {n}];")),
            )
        },
    },
    Growth {
        name: "divergent_loops",
        parts: 100,
        source: |parts| {
            kernel("", &each(parts, |n| format!("for (uint k = a & 3; k < 5; k++) a = a * 5 + (b ^ {n});")))
        },
    },
    Growth {
        name: "functions",
        parts: 300,
        source: |parts| {
            let function =
                |n| format!("uint f{n}(uint a, uint b) {{ return a > b ? a * 5 + {n} : (a >> 3) ^ b; }}");
            kernel(&each(parts, function), &each(parts, |n| format!("a = f{n}(a, b); b += a;")))
        },
    },
    Growth {
        name: "switch_cases",
        parts: 300,
        source: |parts| {
            let cases = each(parts, |n| format!("case {n}: a = a * 5 + in[i + {n}]; b ^= a >> 3; break;"));
            kernel("", &format!("switch (b % {parts}) {{\n{cases}}}"))
        },
    },
    Growth {
        name: "barriers",
        parts: 50,
        source: |parts| {
            let exchange = |n| {
                let wait = "barrier(CLK_LOCAL_MEM_FENCE);";
                format!("shared[i % 64] = a; {wait} a = a * 5 + shared[(i + {n}) % 64] + b; {wait}")
            };
            kernel("", &format!("local uint shared[64];\n{}", each(parts, exchange)))
        },
    },
    Growth {
        name: "live_values",
        parts: 300,
        source: |parts| {
            let definitions = each(parts, |n| format!("uint v{n} = a = a * 5 + in[i + {n}];"));
            kernel("", &(definitions + &each(parts, |n| format!("a = (a >> 1) ^ v{n};"))))
        },
    },
];

fn each(parts: usize, line: impl Fn(usize) -> String) -> String {
    (0..parts).map(|number| line(number) + "\n").collect()
}

fn kernel(functions: &str, body: &str) -> String {
    format!(
        "// @launch 256 by 64\n// @read uint 16384 0 1e9\n// @write uint 256\n// @value int 3\n{functions}\
         kernel void run(global const uint *in, global uint *out, int trips) {{\n\
         int i = get_global_id(0);\nuint a = in[i], b = in[i + 1];\n{body}\nout[i] = a + b;\n}}\n"
    )
}

/// Rounds of a hash, a line each.
fn unrolled(lines: usize) -> String {
    let round = |n: usize| match n % 2 {
        0 => format!("a += rotate(b, {}u) ^ in[i + {n}];", n % 31 + 1),
        _ => format!("b = b * 5 + (a >> {}) + {n};", n % 13 + 1),
    };
    kernel("", &each(lines, round))
}

/// A runtime's best compile time on a source, in milliseconds.
fn compile_time(runtime: &Runtime, rounds: u32, scratch: &Path, source: &str) -> Result<f64> {
    let path = scratch.join("grown.cl");
    std::fs::write(&path, source)?;
    Ok(1e3
        * crate::race(std::slice::from_ref(runtime), &path, rounds, &[Setup::WARM])?.times[0].later_compile)
}

/// Prints the subject's growth, and times every runtime on one long kernel.
pub fn report(runtimes: &[Runtime], rounds: u32, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let time = |runtime, rounds, source: String| compile_time(runtime, rounds, scratch.path(), &source);
    table::print_columns(&["Growth", "Parts", "Compile, ms", "Ten times the parts, ms", "Ratio"]);
    for Growth { name, parts, source } in GROWTHS.iter().filter(|growth| is_wanted(growth.name)) {
        let small = time(&runtimes[0], rounds, source(*parts))?;
        let large = time(&runtimes[0], rounds, source(10 * parts))?;
        println!("| {name:16} | {parts:4} | {small:7.2} | {large:7.2} | {:4.1} |", large / small);
    }
    if is_wanted("unrolled") {
        println!("\nA kernel of 10,000 unrolled lines compiles in:");
        for runtime in runtimes {
            match time(runtime, 1, unrolled(10_000)) {
                Ok(time) => println!("- {time:.0} ms on {}", runtime.name),
                Err(error) => println!("- no time, since {error:#}"),
            }
        }
    }
    Ok(())
}
