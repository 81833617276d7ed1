//! `oxalis demo`: two queues, a gate, a fork and a join, through the library's OpenCL entry points.

use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use oxalis_client::sys::{CL_COMPLETE, CL_DEVICE_NAME, CL_PLATFORM_VERSION, CL_QUEUE_PROFILING_ENABLE};
use oxalis_client::{Argument, Buffer, Context, Event, Queue, Times};

use crate::library;

const SOURCE: &str = "
kernel void square(global uint *x) { size_t i = get_global_id(0); x[i] *= x[i]; }
kernel void triple(global uint *y) { y[get_global_id(0)] *= 3; }
kernel void add(global uint *x, global const uint *y) { size_t i = get_global_id(0); x[i] += y[i]; }";
const COUNT: usize = 1 << 20;
const GATE_DELAY: Duration = Duration::from_millis(1);
const CHART_WIDTH: u64 = 48;

pub fn run() -> Result<ExitCode> {
    let platform = library::platform()?;
    let device = platform.device()?;
    println!(
        "Platform: {}\nDevice:   {}\n",
        platform.info_text(CL_PLATFORM_VERSION)?,
        device.info_text(CL_DEVICE_NAME)?
    );
    println!("A user event holds back two queues for {GATE_DELAY:?}. One squares x, the other triples y,");
    println!("and the first then adds them. Times are in microseconds.\n");

    let context = Context::new(&device)?;
    let program = context.build(SOURCE, "")?;
    let (first, second) =
        (context.queue(CL_QUEUE_PROFILING_ENABLE)?, context.queue(CL_QUEUE_PROFILING_ENABLE)?);
    let (x, y) = (context.empty_buffer(4 * COUNT)?, context.empty_buffer(4 * COUNT)?);
    let launch = |queue: &Queue, name: &str, buffers: &[&Buffer], after: &[&Event]| {
        let mut kernel = program.kernel(name)?;
        kernel.set_args(&buffers.iter().copied().map(Argument::Buffer).collect::<Vec<_>>())?;
        queue.launch(&kernel, COUNT, after)
    };
    let (x_values, y_values): (Vec<u32>, Vec<u32>) = (0..COUNT as u32).map(|i| (i, i + 1)).unzip();

    let gate = context.user_event()?;
    let write_x = first.start_write(&x, x_values, &[&gate])?;
    let write_y = second.start_write(&y, y_values, &[&gate])?;
    let square = launch(&first, "square", &[&x], &[])?;
    let triple = launch(&second, "triple", &[&y], &[])?;
    let add = launch(&first, "add", &[&x, &y], &[&triple])?;
    let read = first.start_read::<u32>(&x, COUNT, &[])?;
    thread::sleep(GATE_DELAY);
    gate.set_status(CL_COMPLETE)?;
    read.event().wait()?;

    print_timeline(&[
        (1, "write x", write_x.event().times()?),
        (2, "write y", write_y.event().times()?),
        (1, "square", square.times()?),
        (2, "triple", triple.times()?),
        (1, "add", add.times()?),
        (1, "read x", read.event().times()?),
    ]);
    let right = |(i, &found): (u32, &u32)| found == i.wrapping_mul(i).wrapping_add(3 * (i + 1));
    ensure!((0..).zip(&read.finish()?).all(right), "the result is wrong");
    println!("\nAll {COUNT} results are correct.");
    Ok(ExitCode::SUCCESS)
}

fn print_timeline(commands: &[(u32, &str, Times)]) {
    let origin = commands.iter().map(|(.., times)| times.queued).min().unwrap_or(0);
    let span = commands.iter().map(|(.., times)| times.end - origin).max().unwrap_or(0) + 1;
    println!("queue command    queued   submit    start      end  . waiting  # running");
    for (queue, name, Times { queued, submit, start, end }) in commands {
        let stamps =
            [queued, submit, start, end].map(|time| format!("{:9.1}", (time - origin) as f64 / 1e3)).concat();
        let [queued, start, end] =
            [queued, start, end].map(|time| ((time - origin) * CHART_WIDTH / span) as usize);
        let bar = [" ".repeat(queued), ".".repeat(start - queued), "#".repeat(end - start + 1)].concat();
        println!("{queue:>5} {name:8}{stamps}  {bar}");
    }
}
