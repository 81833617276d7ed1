//! What a command costs, with nobody observing, with the report and with the trace.
//!
//! Settings are read once, so each column is measured in a process of its own.

use std::hint::black_box;
use std::process::Command;

use oxalis_core::*;

const BATCH: u32 = 10_000;
const BATCHES: usize = 15;
const ROUNDS: usize = 7;
const RECORDED: u32 = 100;
const LONG_RUN: u32 = 10_000_000;

const SOURCE: &str = "
    kernel void tiny(global uint *n) { n[get_global_id(0)]++; }
    kernel void looping(global uint *n) { for (uint i = 0; i < n[1]; i++) n[0] ^= n[0] << i; }";

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("costs") => costs(),
        Some("memory") => memory(),
        _ => {
            compare();
            Ok(())
        }
    }
}

fn compare() {
    let run = |mode: &str, variable: Option<&str>| {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let mut command = Command::new(std::env::current_exe().expect("the benchmark's path"));
        command.arg(mode).envs(variable.map(|name| (name, folder.path().join(name))));
        let output = command.output().expect("the benchmark starts");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    // Columns take turns, so that a noisy spell of the machine falls on all of them.
    let mut rows: Vec<(String, [Vec<u64>; 3])> = Vec::new();
    for _ in 0..ROUNDS {
        for (column, variable) in
            [None, Some("OXALIS_REPORT_FILE"), Some("OXALIS_TRACE")].into_iter().enumerate()
        {
            for (row, line) in run("costs", variable).lines().enumerate() {
                let (name, nanos) = line.split_once('\t').expect("a name and a time");
                if row == rows.len() {
                    rows.push((name.into(), Default::default()));
                }
                rows[row].1[column].push(nanos.parse().expect("a time"));
            }
        }
    }
    println!("{:<40}{:>8}{:>8}{:>8}", "ns per command", "plain", "report", "trace");
    for (name, columns) in rows {
        let [plain, report, trace] = columns.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
        println!("{name:<40}{plain:>8}{report:>8}{trace:>8}");
    }
    print!("{}", run("memory", Some("OXALIS_REPORT_FILE")));
}

struct Bench {
    queue: Queue,
    buffer: Memory,
    program: Program,
}

impl Bench {
    fn new() -> Result<Self> {
        let context = Context::new(&[Device::root()])?;
        let program = Program::with_source(&context, SOURCE);
        program.build(&[], "")?;
        let queue = Queue::new(&context, &Device::root(), QueueProperties::empty())?;
        Ok(Self { queue, buffer: Memory::buffer(&context, MemFlags::empty(), 8)?, program })
    }

    fn launcher(&self, name: &str) -> Result<impl Fn() -> Result<Event>> {
        let kernel = Kernel::new(&self.program, name)?;
        kernel.set_arg(0, Arg::Memory(Some(&self.buffer)))?;
        // SAFETY: one work-item touches at most the buffer's two words.
        Ok(move || unsafe { self.queue.enqueue().kernel(&kernel, &WorkSize::new([1])) })
    }

    fn measure_replay(&self, name: &str) -> Result<()> {
        let (kernel, buffer) = (Kernel::new(&self.program, name)?, CommandBuffer::new(&self.queue));
        kernel.set_arg(0, Arg::Memory(Some(&self.buffer)))?;
        for _ in 0..RECORDED {
            // SAFETY: one work-item touches at most the buffer's two words.
            buffer.record(&[], |command| unsafe { command.task(&kernel) })?;
        }
        buffer.finalize()?;
        let replay = || self.queue.enqueue().command_buffer(&buffer);
        self.measure_each(&format!("{name} kernel, {RECORDED} to a replay"), RECORDED, replay)
    }

    fn measure(&self, name: &str, command: impl Fn() -> Result<Event>) -> Result<()> {
        self.measure_each(name, 1, command)
    }

    /// Prints the median over batches of a command's mean cost, where each `call` enqueues that many `commands`.
    fn measure_each(&self, name: &str, commands: u32, call: impl Fn() -> Result<Event>) -> Result<()> {
        let mut means = [0; BATCHES];
        for mean in &mut means {
            let start = clock::now();
            (0..BATCH / commands).try_for_each(|_| call().map(drop))?;
            self.queue.finish();
            *mean = (clock::now() - start) / u64::from(BATCH);
        }
        means.sort_unstable();
        println!("{name}\t{}", means[BATCHES / 2]);
        Ok(())
    }
}

fn costs() -> Result<()> {
    let bench = Bench::new()?;
    bench.measure("blocking read of 4 bytes", || {
        bench.queue.enqueue().read(&bench.buffer, 0, black_box(&mut [0; 4]))
    })?;
    for name in ["tiny", "looping"] {
        let launch = bench.launcher(name)?;
        bench.measure(&format!("{name} kernel, batched"), &launch)?;
        bench.measure(&format!("{name} kernel, launch and finish"), || {
            launch().inspect(|_| bench.queue.finish())
        })?;
        bench.measure_replay(name)?;
    }
    Ok(())
}

fn memory() -> Result<()> {
    let bench = Bench::new()?;
    let launch = bench.launcher("tiny")?;
    for (done, more) in [(0, BATCH), (BATCH, LONG_RUN - BATCH)] {
        (0..more).try_for_each(|_| launch().map(drop))?;
        bench.queue.finish();
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or_default();
        println!("resident with the report, after {} commands: {}", done + more, resident.trim());
    }
    Ok(())
}
