//! The kernel report: where the time went, by context and kernel.
//!
//! It adds up the START and END timestamps of every command that completes, also in queues without profiling.
//! It makes nothing wait, and its memory is bounded.
//!
//! ```
//! # use oxalis_core::*;
//! # let context = Context::new(&[Device::root()])?;
//! # let queue = Queue::new(&context, &Device::root(), QueueProperties::empty())?;
//! # let buffer = Memory::buffer(&context, MemFlags::empty(), 64)?;
//! report::start(report::Level::Kernels);
//! queue.enqueue().write(&buffer, 0, &[1; 64])?;
//! report::stop();
//!
//! let report = report::read();
//! assert_eq!((&*report.rows[0].name, report.rows[0].bytes), ("CL_COMMAND_WRITE_BUFFER", 64));
//! println!("{report}");
//! # Ok::<(), Error>(())
//! ```

mod table;
mod tally;

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::Serialize;
pub use tally::{Percentiles, Times};

use super::{Activity, Observer, Record, Subject};
use crate::event::Timing;
use crate::process::PerProcess;
use crate::{CommandType, Settings, Status, settings};
use tally::Tally;

/// The version of the report's JSON form.
const VERSION: u32 = 1;
/// Past this many rows, new ones are added up as one row called `(other)`.
const MAX_ROWS: usize = 4096;
/// Past this many kinds of launch, new ones count only towards their kernel's row.
const MAX_LAUNCHES: usize = 4096;

/// How much the report tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// A row for each kernel, for each kind of transfer, and for compiling.
    #[default]
    Kernels,
    /// Also percentiles, and each kernel split by build options and launch size.
    Launches,
}

/// What has been recorded. It displays as a table and serialises as the JSON report.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// The version of the JSON form.
    pub version: u32,
    /// The process.
    pub pid: u32,
    /// By context, and within one by falling total time.
    pub rows: Vec<Row>,
}

/// What a row is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A kernel, or all native kernels.
    Kernel,
    /// One type of read, write, copy or fill.
    Transfer,
    /// Building, compiling, linking and generating code.
    Compile,
    /// Whatever came after the report was full.
    Other,
}

/// The calls of one kernel or transfer, or all compiling, in one context.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    /// The [`Context::id`](crate::Context::id); zero for [`Kind::Other`].
    pub context: u64,
    /// What it is about.
    pub kind: Kind,
    /// The kernel's name or the command's type.
    pub name: Arc<str>,
    /// How long the calls took.
    #[serde(flatten)]
    pub times: Times,
    /// The bytes that they transferred.
    pub bytes: u64,
    /// At [`Level::Launches`], a kernel's calls by options and size, by falling total time.
    pub launches: Vec<Launches>,
}

/// The options and sizes that some launches have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Shape {
    /// The program's build options.
    pub options: Arc<str>,
    /// The global size.
    pub global: [usize; 3],
    /// The work-group size, as given or chosen.
    pub local: [usize; 3],
}

/// The launches of one kernel with one shape.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Launches {
    /// What they have in common.
    #[serde(flatten)]
    pub shape: Shape,
    /// How long they took.
    #[serde(flatten)]
    pub times: Times,
}

/// Records the commands that are enqueued from now on, adding to what has been recorded.
pub fn start(level: Level) {
    // First, so that the settings cannot overrule this call later.
    crate::init();
    switch_on(level);
}

/// Stops recording. Commands that have yet to complete are left out.
pub fn stop() {
    OBSERVER.is_on.store(false, Relaxed);
}

/// Forgets what has been recorded.
pub fn clear() {
    *ledger().lock() = Ledger::default();
}

/// What has been recorded in this process.
pub fn read() -> Report {
    let mut rows: Vec<Row> = ledger().lock().accounts.iter().map(|(key, account)| account.row(key)).collect();
    rows.sort_by(|a, b| (a.context, b.times.total_ns, &a.name).cmp(&(b.context, a.times.total_ns, &b.name)));
    Report { version: VERSION, pid: std::process::id(), rows }
}

pub(super) static OBSERVER: Observer =
    Observer { is_on: AtomicBool::new(false), timing: Timing::Work, observe, at_exit };
static BY_LAUNCH: AtomicBool = AtomicBool::new(false);
static DUE_AT_EXIT: AtomicBool = AtomicBool::new(false);
static LEDGER: PerProcess<Mutex<Ledger>> = PerProcess::new();

fn ledger() -> &'static Mutex<Ledger> {
    LEDGER.get_or_make(Mutex::default)
}

fn switch_on(level: Level) {
    ledger();
    BY_LAUNCH.store(level == Level::Launches, Relaxed);
    OBSERVER.is_on.store(true, Relaxed);
}

pub(super) fn start_until_exit(level: Level) {
    switch_on(level);
    DUE_AT_EXIT.store(true, Relaxed);
}

#[derive(Default)]
struct Ledger {
    accounts: FxHashMap<(u64, Topic), Account>,
    launches: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Topic {
    Kernel(Arc<str>),
    Command(CommandType),
    Compile,
    Other,
}

#[derive(Default)]
struct Account {
    tally: Tally,
    bytes: u64,
    launches: FxHashMap<Shape, Tally>,
}

impl Account {
    fn row(&self, (context, topic): &(u64, Topic)) -> Row {
        let (kind, name) = match topic {
            Topic::Kernel(name) => (Kind::Kernel, name.clone()),
            Topic::Command(command @ CommandType::NativeKernel) => (Kind::Kernel, command.name().into()),
            Topic::Command(command) => (Kind::Transfer, command.name().into()),
            Topic::Compile => (Kind::Compile, "(compile)".into()),
            Topic::Other => (Kind::Other, "(other)".into()),
        };
        let launches = self
            .launches
            .iter()
            .map(|(shape, tally)| Launches { shape: shape.clone(), times: tally.times() });
        let mut launches: Vec<_> = launches.collect();
        launches.sort_by_key(|launches| std::cmp::Reverse(launches.times.total_ns));
        Row { context: *context, kind, name, times: self.tally.times(), bytes: self.bytes, launches }
    }
}

fn observe(record: &Record<'_>) {
    match *record {
        Record::Event { details, note, status: Status::Complete, .. } => {
            let topic = match (&note.subject, details.command) {
                (Subject::Kernel { label, .. }, _) => Topic::Kernel(label.name.clone()),
                (Subject::Nothing, _) | (_, None) => return,
                (_, Some(command)) => Topic::Command(command),
            };
            ledger().lock().add((details.context, topic), details.stamps.read().duration(), &note.subject);
        }
        Record::Activity { start, end, activity: Activity::Compile { context, .. } } => {
            ledger().lock().add((context, Topic::Compile), end - start, &Subject::Nothing);
        }
        _ => {}
    }
}

impl Ledger {
    fn add(&mut self, key: (u64, Topic), nanos: u64, subject: &Subject) {
        let has_room = self.accounts.len() < MAX_ROWS || self.accounts.contains_key(&key);
        let account = self.accounts.entry(if has_room { key } else { (0, Topic::Other) }).or_default();
        let by_launch = BY_LAUNCH.load(Relaxed);
        account.tally.add(nanos, by_launch);
        match subject {
            Subject::Transfer { bytes } => account.bytes += bytes,
            &Subject::Kernel { ref label, global, local, .. } if by_launch && has_room => {
                let shape = Shape { options: label.options.clone(), global, local };
                if self.launches < MAX_LAUNCHES || account.launches.contains_key(&shape) {
                    let new = || {
                        self.launches += 1;
                        Tally::default()
                    };
                    account.launches.entry(shape).or_insert_with(new).add(nanos, true);
                }
            }
            _ => {}
        }
    }
}

fn at_exit() {
    // A forked child that has recorded nothing has no ledger, and stays silent.
    if !DUE_AT_EXIT.swap(false, Relaxed) || LEDGER.get().is_none() {
        return;
    }
    let Some(path) = &Settings::get().report_file else {
        _ = std::io::stderr().write_all(read().to_string().as_bytes());
        return;
    };
    let text = match path.extension() {
        Some(extension) if extension == "json" => {
            serde_json::to_string(&read()).expect("it is plain data") + "\n"
        }
        _ => read().to_string(),
    };
    settings::append("report", path, &text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_ledger_adds_new_rows_up_and_keeps_the_old() {
        let mut ledger = Ledger::default();
        for context in (1..=2 * MAX_ROWS as u64).chain([1]) {
            ledger.add((context, Topic::Compile), 5, &Subject::Nothing);
        }
        assert_eq!(ledger.accounts.len(), MAX_ROWS + 1);
        assert_eq!(ledger.accounts[&(1, Topic::Compile)].tally.times().calls, 2);
        assert_eq!(ledger.accounts[&(0, Topic::Other)].tally.times().calls, MAX_ROWS as u64);
    }
}
