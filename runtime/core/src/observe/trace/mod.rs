//! `OXALIS_TRACE`: every event, host wait, callback and build, streamed in Chrome's trace format.
//!
//! `docs/profiling.md` describes the records. Each is written when its subject ends, and for an event before its
//! status shows, so the trace holds everything that the program has seen finish.

mod tape;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use serde_json::json;

use super::{Activity, Causes, Note, Observer, Record, Subject, thread_id};
use crate::event::{Details, Timing};
use crate::process::PerProcess;
use crate::{Event, Profile, Settings, Status, settings};
use tape::Tape;

const VERSION: u32 = 1;
/// Tracks that are not threads get numbers above every thread id.
const SOFT_TRACK: u32 = 1 << 23;

pub(super) static OBSERVER: Observer =
    Observer { is_on: AtomicBool::new(false), timing: Timing::All, observe, at_exit };
static WRITER: PerProcess<Mutex<Slot>> = PerProcess::new();

enum Slot {
    Unopened,
    Open(Writer),
    Closed,
}

pub(super) fn start() {
    OBSERVER.is_on.store(true, Relaxed);
    write(|_| {});
}

fn observe(record: &Record<'_>) {
    match *record {
        Record::Event { details, note, causes, status } => {
            write(|writer| writer.event(details, note, causes, status))
        }
        Record::Activity { start, end, ref activity } => {
            write(|writer| writer.activity(start, end, activity))
        }
        Record::Seen { .. } => {}
    }
}

/// Appends what `compose` emits. A forked child opens a file of its own here.
fn write(compose: impl FnOnce(&mut Writer)) {
    let mut slot = WRITER.get_or_make(|| Mutex::new(Slot::Unopened)).lock();
    if let Slot::Unopened = *slot {
        *slot = Writer::open().map_or(Slot::Closed, Slot::Open);
    }
    let Slot::Open(writer) = &mut *slot else { return };
    compose(writer);
    match writer.tape.append(&writer.text) {
        Ok(()) => writer.text.clear(),
        Err(error) => {
            settings::complain(format!("the trace ends here: {error}"));
            slot.close();
        }
    }
}

fn at_exit() {
    if let Some(slot) = WRITER.get() {
        slot.lock().close();
    }
}

impl Slot {
    fn close(&mut self) {
        if let Self::Open(writer) = std::mem::replace(self, Self::Closed) {
            // If this fails, the blanks stay, which harms no reader.
            _ = writer.tape.close();
        }
    }
}

/// One element of the trace. Times are in microseconds.
#[derive(Serialize)]
struct Element<'a, Rest> {
    ph: &'a str,
    cat: &'a str,
    name: &'a str,
    pid: u32,
    tid: u32,
    ts: f64,
    #[serde(flatten)]
    rest: Rest,
}

#[derive(Serialize)]
struct Slice<Args> {
    dur: f64,
    args: Args,
}

#[derive(Serialize)]
struct Flow {
    id: u64,
    bp: &'static str,
}

#[derive(Serialize)]
struct EventArgs<'a> {
    id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    queue: Option<u64>,
    host: u32,
    status: i32,
    queued: u64,
    submit: u64,
    ready: u64,
    start: u64,
    end: u64,
    waits: Ids<'a>,
    follows: Ids<'a>,
    #[serde(flatten)]
    subject: SubjectArgs<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum SubjectArgs<'a> {
    Nothing {},
    Transfer {
        bytes: u64,
    },
    Kernel {
        global: [usize; 3],
        local: [usize; 3],
        options: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        compile: Option<u64>,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum ActivityArgs<'a> {
    Wait { start: u64, end: u64, events: Ids<'a> },
    Callback { start: u64, end: u64, event: u64, status: i32 },
    Compile { start: u64, end: u64, detail: &'a str },
}

struct Ids<'a>(&'a [Event]);

impl Serialize for Ids<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Event::id))
    }
}

/// A row of slices that do not overlap.
struct Track {
    tid: u32,
    free_from: u64,
}

struct Writer {
    tape: Tape,
    /// Elements that have yet to go to the tape.
    text: Vec<u8>,
    pid: u32,
    queues: FxHashMap<u64, Vec<Track>>,
    last_track: u32,
    named: FxHashSet<u32>,
    arrows: u64,
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1000.0
}

impl Writer {
    fn open() -> Option<Self> {
        let (wanted, pid) = (Settings::get().trace.as_ref()?, std::process::id());
        let header =
            json!({"ph": "M", "name": "oxalis_trace", "pid": pid, "tid": 0, "args": {"version": VERSION}});
        let (tape, path) = Tape::create(wanted, header.to_string().as_bytes())
            .inspect_err(|error| settings::complain(format!("cannot trace to {}: {error}", wanted.display())))
            .ok()?;
        tracing::info!(target: "oxalis::trace", ?path, "tracing");
        let (text, queues, named) = Default::default();
        let mut writer = Self { tape, text, pid, queues, last_track: SOFT_TRACK, named, arrows: 0 };
        let program = std::env::args_os().next().unwrap_or_default();
        writer.metadata("process_name", 0, &program.to_string_lossy());
        Some(writer)
    }

    fn emit(&mut self, element: &impl Serialize) {
        self.text.extend(b",\n");
        serde_json::to_writer(&mut self.text, element).expect("it is plain data, and goes to memory");
    }

    fn metadata(&mut self, what: &str, tid: u32, name: &str) {
        self.emit(&json!({"ph": "M", "name": what, "pid": self.pid, "tid": tid, "args": {"name": name}}));
    }

    fn name_track(&mut self, tid: u32, name: impl FnOnce() -> String) {
        if self.named.insert(tid) {
            self.metadata("thread_name", tid, &name());
        }
    }

    fn slice(&mut self, cat: &str, name: &str, tid: u32, (start, end): (u64, u64), args: impl Serialize) {
        let rest = Slice { dur: micros(end - start), args };
        self.emit(&Element { ph: "X", cat, name, pid: self.pid, tid, ts: micros(start), rest });
    }

    /// The queue's first track that is free. Commands of an out-of-order queue overlap, and slices must not.
    fn track(&mut self, queue: u64, times: &Profile) -> u32 {
        let tracks = self.queues.entry(queue).or_default();
        // A slice without length fits anywhere.
        let fits = |track: &Track| track.free_from <= times.start || times.start == times.end;
        let index = tracks.iter().position(fits).unwrap_or_else(|| {
            self.last_track += 1;
            tracks.push(Track { tid: self.last_track, free_from: 0 });
            tracks.len() - 1
        });
        let track = &mut tracks[index];
        if times.start < times.end {
            track.free_from = times.end;
        }
        let tid = track.tid;
        self.name_track(tid, || match index {
            0 => format!("queue {queue}"),
            _ => format!("queue {queue} ({})", index + 1),
        });
        tid
    }

    fn event(&mut self, details: &Details, note: &Note, causes: &Causes, status: Status) {
        let times @ Profile { queued, submit, ready, start, end, .. } = details.stamps.read();
        let queue = details.command.and(details.lane.as_ref()).map(|lane| lane.id);
        let (cat, tid) = match queue {
            Some(queue) => ("command", self.track(queue, &times)),
            None => {
                self.name_track(SOFT_TRACK, || "soft events".into());
                ("soft", SOFT_TRACK)
            }
        };
        let command = details.command.map_or("join", |command| command.name());
        let (name, subject) = match note.subject {
            Subject::Nothing | Subject::Native => (command, SubjectArgs::Nothing {}),
            Subject::Transfer { bytes } => (command, SubjectArgs::Transfer { bytes }),
            Subject::Kernel { ref label, global, local, compile } => {
                let compile = (compile > 0).then_some(compile);
                (&*label.name, SubjectArgs::Kernel { global, local, options: &label.options, compile })
            }
        };
        let (id, host, status) = (details.id, note.thread, status.code());
        let (waits, follows) = (Ids(&causes.wait_list), Ids(&causes.ahead));
        let args =
            EventArgs { id, queue, host, status, queued, submit, ready, start, end, waits, follows, subject };
        self.slice(cat, name, tid, (start, end), args);
        note.track.store(tid, Relaxed);
        causes.wait_list.iter().for_each(|cause| self.arrow(&cause.0.payload, tid, start));
    }

    /// Draws an arrow from the slice of `cause`, if it has one yet, to the slice that begins at `start`.
    fn arrow(&mut self, cause: &Details, tid: u32, start: u64) {
        let from = cause.note.as_ref().map_or(0, |note| note.track.load(Relaxed));
        if from == 0 {
            return;
        }
        // Flow ids are global to a trace, and traces of several processes may be merged.
        self.arrows += 1;
        let (pid, id) = (self.pid, u64::from(self.pid) << 30 | self.arrows);
        for (ph, tid, time) in [("s", from, cause.stamps.read().start), ("f", tid, start)] {
            let rest = Flow { id, bp: "e" };
            self.emit(&Element { ph, cat: "dependency", name: "waits", pid, tid, ts: micros(time), rest });
        }
    }

    fn activity(&mut self, start: u64, end: u64, activity: &Activity<'_>) {
        let (cat, name, args) = match *activity {
            Activity::Wait { events } => {
                ("wait", "wait", ActivityArgs::Wait { start, end, events: Ids(events) })
            }
            Activity::Callback { event, status } => {
                ("callback", "callback", ActivityArgs::Callback { start, end, event, status: status.code() })
            }
            Activity::Compile { step, detail, .. } => {
                ("compile", step, ActivityArgs::Compile { start, end, detail })
            }
        };
        let tid = thread_id();
        self.name_track(tid, || if cat == "callback" { "callbacks".into() } else { format!("host {tid}") });
        self.slice(cat, name, tid, (start, end), args);
    }
}
