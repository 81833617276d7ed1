//! One runtime's turn on one kernel, in a process of its own so that runtimes never share threads or caches.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use oxalis_client::sys::{CL_MEM_OBJECT_IMAGE2D, CL_RGBA, CL_UNORM_INT8};
use oxalis_client::{Argument, Buffer, Context, Image, NdRange, Platform, Queue};

use crate::case::{Case, Parameter};

/// Launches are repeated for about this long, and the fastest counts.
const DURATION: Duration = Duration::from_millis(200);
const LAUNCHES: std::ops::Range<usize> = 3..100;
/// A turn is stopped after so many seconds.
const TIME_LIMIT: u32 = 60;
const CACHE_VARIABLES: [&str; 3] = ["XDG_CACHE_HOME", "OXALIS_CACHE_DIR", "POCL_CACHE_DIR"];

/// The state of the process in which a turn's kernel is built.
#[derive(Clone, Copy)]
pub struct Setup {
    /// Another kernel has been built and run.
    pub is_warm: bool,
    /// A limit on Oxalis's threads.
    pub threads: Option<u32>,
}

impl Setup {
    pub const COLD: Self = Self { is_warm: false, threads: None };
    pub const WARM: Self = Self { is_warm: true, threads: None };
}

/// In seconds.
#[derive(Clone, Copy)]
pub struct Times {
    /// From source to the end of the first launch, less a later launch, for the first kernel of a process.
    pub cold_compile: f64,
    /// The same for a later kernel.
    pub later_compile: f64,
    /// From enqueueing a launch to the return of `clFinish`.
    pub run: f64,
}

impl Times {
    pub const UNKNOWN: Self =
        Self { cold_compile: f64::INFINITY, later_compile: f64::INFINITY, run: f64::INFINITY };

    pub fn min(self, other: Self) -> Self {
        Self {
            cold_compile: self.cold_compile.min(other.cold_compile),
            later_compile: self.later_compile.min(other.later_compile),
            run: self.run.min(other.run),
        }
    }
}

/// Runs a turn in a child process with empty caches, and returns its times and written buffers.
pub fn take(library: &Path, kernel: &Path, setup: Setup) -> Result<(Times, Vec<u8>)> {
    let scratch = tempfile::tempdir()?;
    let results = scratch.path().join("results");
    let mut child = Command::new(std::env::current_exe()?);
    child.arg("--turn").args([library, kernel, &results]).args(setup.is_warm.then_some("--warm"));
    child.envs(CACHE_VARIABLES.map(|variable| (variable, scratch.path())));
    child.envs(setup.threads.map(|count| ("OXALIS_THREADS", count.to_string())));
    let output = child.output()?;
    ensure!(output.status.signal() != Some(libc::SIGALRM), "it took more than {TIME_LIMIT} s");
    ensure!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    let mut bytes = std::fs::read(results)?;
    let [compile, run] = bytemuck::pod_read_unaligned(&bytes.split_off(bytes.len() - 16));
    let mut times = Times { run, ..Times::UNKNOWN };
    *(if setup.is_warm { &mut times.later_compile } else { &mut times.cold_compile }) = compile;
    Ok((times, bytes))
}

enum Bound {
    Buffer(Buffer),
    Image(Image),
    Value(Vec<u8>),
    Local(usize),
}

impl Bound {
    fn new(context: &Context, queue: &Queue, parameter: &Parameter, seed: u64) -> Result<Self> {
        let contents = parameter.contents(seed);
        Ok(match *parameter {
            Parameter::Read { .. } | Parameter::Write { .. } => Self::Buffer(context.buffer(&contents)?),
            Parameter::Value(..) => Self::Value(contents),
            Parameter::Local(bytes) => Self::Local(bytes),
            Parameter::Image([width, height]) => {
                let image =
                    context.image(CL_MEM_OBJECT_IMAGE2D, (CL_RGBA, CL_UNORM_INT8), [width, height, 1])?;
                queue.write_image(&image, &contents)?;
                Self::Image(image)
            }
        })
    }

    fn argument(&self) -> Argument<'_> {
        match self {
            Self::Buffer(buffer) => buffer.into(),
            Self::Image(image) => image.into(),
            Self::Value(bytes) => Argument::Value(bytes),
            Self::Local(bytes) => Argument::Local(*bytes),
        }
    }
}

fn range(case: &Case) -> Result<NdRange> {
    Ok(match (&case.global[..], &case.local[..]) {
        (&[x], []) => NdRange::new([x]),
        (&[x, y], []) => NdRange::new([x, y]),
        (&[x, y, z], []) => NdRange::new([x, y, z]),
        (&[x], &[a]) => NdRange::new([x]).local([a]),
        (&[x, y], &[a, b]) => NdRange::new([x, y]).local([a, b]),
        (&[x, y, z], &[a, b, c]) => NdRange::new([x, y, z]).local([a, b, c]),
        _ => bail!("the launch sizes do not match"),
    })
}

/// Starts the runtime's compiler and threads, which a program pays for only once.
fn warm_up(context: &Context, queue: &Queue) -> Result<()> {
    let program = context.build("kernel void warm(global int *out) { out[get_global_id(0)] = 1; }", "")?;
    let (mut kernel, buffer) = (program.kernel("warm")?, context.empty_buffer(4 << 16)?);
    kernel.set_args(&[(&buffer).into()])?;
    queue.launch(&kernel, 1 << 16, &[])?;
    Ok(queue.finish()?)
}

/// The child's side of [`take`].
pub fn play(library: &Path, kernel: &Path, results: &Path, is_warm: bool) -> Result<()> {
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(TIME_LIMIT) };
    let case = Case::read(kernel)?;
    // SAFETY: the user named this file as an OpenCL driver.
    let platform = unsafe { Platform::load(library) }.with_context(|| library.display().to_string())?;
    let context = Context::new(&platform.device()?)?;
    let queue = context.queue(0)?;
    if is_warm {
        warm_up(&context, &queue)?;
    }
    let bind = |(parameter, seed)| Bound::new(&context, &queue, parameter, seed);
    let bound = case.parameters.iter().zip(0..).map(bind).collect::<Result<Vec<_>>>()?;

    let start = Instant::now();
    let mut kernel = context.build(&case.source, "")?.kernel("run")?;
    let built = start.elapsed().as_secs_f64();
    kernel.set_args(&bound.iter().map(Bound::argument).collect::<Vec<_>>())?;
    let launch = || -> Result<f64> {
        let start = Instant::now();
        queue.launch(&kernel, range(&case)?, &[])?;
        queue.finish()?;
        Ok(start.elapsed().as_secs_f64())
    };
    launch()?;
    let first = start.elapsed().as_secs_f64();

    let mut written = Vec::new();
    for (parameter, bound) in case.parameters.iter().zip(&bound) {
        if let (Parameter::Write { .. }, Bound::Buffer(buffer)) = (parameter, bound) {
            let mut bytes = vec![0_u8; parameter.bytes()];
            queue.read(buffer, &mut bytes)?;
            written.extend(bytes);
        }
    }
    let (start, mut run) = (Instant::now(), f64::INFINITY);
    for _ in (0..LAUNCHES.end).take_while(|&count| count < LAUNCHES.start || start.elapsed() < DURATION) {
        run = run.min(launch()?);
    }
    // On a busy machine, even the best later launch can be slower than the first.
    written.extend(bytemuck::bytes_of(&[built.max(first - run), run]));
    Ok(std::fs::write(results, written)?)
}
