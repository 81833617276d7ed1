//! Runs a program through the compiler, and compares its output with the evaluation in Rust.

use std::panic::{AssertUnwindSafe, catch_unwind};

use oxalis_driver::{Argument, Compiler, Config, Engine};

use crate::program::Program;

/// The ways to run a kernel, as an engine and debug switches. Each uses more of the compiler than those before it,
/// so the first that fails points at the stage to blame.
pub const SETUPS: [(Engine, &str); 10] = [
    (Engine::Interp, "no-opt"),
    (Engine::Interp, "verify"),
    (Engine::Interp, "verify,keep-calls,interp-wide,lanes8"),
    (Engine::Native, "verify,keep-calls,scalar"),
    (Engine::Native, "verify,keep-calls,lanes8"),
    (Engine::Native, "verify,lanes8x2"),
    (Engine::Native, "verify,lanes32"),
    (Engine::Native, "verify,keep-calls,packed4"),
    (Engine::Native, "verify,keep-calls,generic"),
    (Engine::Native, "verify"),
];

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; 128]);

/// An aligned copy of some bytes.
fn buffer(bytes: &[u8]) -> Vec<Line> {
    let line = |chunk: &[u8]| Line(std::array::from_fn(|index| chunk.get(index).copied().unwrap_or(0)));
    bytes.chunks(128).map(line).collect()
}

fn run(program: &Program, (engine, switches): (Engine, &str)) -> Result<Vec<u8>, String> {
    let compiler = Compiler::new(Config { engine, debug: switches.parse()?, ..Config::default() });
    let options = if program.has_generic_space { "-w -cl-std=CL3.0" } else { "-w" };
    let built = compiler.build(program.to_string().as_bytes(), options).map_err(|error| error.log)?;
    let (mut input, mut output) = (buffer(&program.input), buffer(&program.output));
    let mut apart = buffer(&[0]);
    let [first, second, apart] = [&mut input, &mut output, &mut apart]
        .map(|lines| (lines.as_mut_ptr().cast::<u8>(), size_of_val(&lines[..])));
    let third = program.overlap.map_or(apart, |start| (second.0.wrapping_add(start), second.1 - start));
    let buffers = [first, second, third].map(|(start, bytes)| Argument::Buffer(start.cast(), bytes));
    let values = program
        .kernel()
        .params
        .iter()
        .map(|param| Argument::Bytes(&program.input[param.offset..][..param.ty.size()]));
    let args = buffers.into_iter().chain([Argument::Local(program.local_bytes)]).chain(values);
    let launch = built.binary.kernels()[0].prepare(&program.range, 2, args).map_err(|error| error.log)?;
    for groups in [0..1, 1..launch.groups()] {
        // SAFETY: the buffers outlive the launch, and the evaluation has shown that the kernel stays inside them.
        unsafe { launch.run(groups) }.map_err(|_| "out of memory")?;
    }
    Ok(output.iter().flat_map(|line| line.0).take(program.output.len()).collect())
}

/// How a run went wrong.
pub enum Failure {
    Error(String),
    Mismatch(String),
}

pub fn check(program: &Program, expected: &[u8], setup: (Engine, &str)) -> Result<(), Failure> {
    let actual = catch_unwind(AssertUnwindSafe(|| run(program, setup)));
    let actual = actual.unwrap_or_else(|_| Err("the compiler panicked".into())).map_err(Failure::Error)?;
    if actual == expected {
        return Ok(());
    }
    for cell in &program.outputs {
        let elem = cell.ty.elem;
        for lane in 0..cell.count * cell.ty.lanes {
            let bits = |buffer: &[u8]| {
                let bytes = &buffer[cell.offset + lane * elem.size()..][..elem.size()];
                bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
            };
            let (got, wanted) = (bits(&actual), bits(expected));
            if got != wanted && !(elem.is_float() && elem.real(got).is_nan() && elem.real(wanted).is_nan()) {
                return Err(Failure::Mismatch(format!(
                    "{elem} {lane} of {} is {got:#x}, not {wanted:#x}",
                    cell.text
                )));
            }
        }
    }
    Ok(())
}
