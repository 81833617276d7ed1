//! `OXALIS_TRACE`: every event, host wait, callback and build, streamed in Chrome's trace format.
//!
//! `docs/profiling.md` describes the records. Each is written when its subject ends, and for an event before its
//! status shows, so the trace holds everything that the program has seen finish.

mod tape;
mod text;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::{Activity, Causes, Note, Observer, Record, Subject, thread_id};
use crate::event::{Details, Lineage, Timing};
use crate::process::PerProcess;
use crate::{CommandType, Event, Profile, Settings, Status, settings};
use tape::Tape;
use text::Text;

const VERSION: u32 = 1;
/// Tracks that are not threads get numbers above every thread id.
const SOFT_TRACK: u32 = 1 << 23;

pub(super) static OBSERVER: Observer =
    Observer { is_on: AtomicBool::new(false), timing: Timing::All, observe, at_exit };
static WRITER: PerProcess<Mutex<Slot>> = PerProcess::new();

enum Slot {
    Unopened,
    Open(Box<Writer>),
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
        *slot = Writer::open().map_or(Slot::Closed, |writer| Slot::Open(writer.into()));
    }
    let Slot::Open(writer) = &mut *slot else { return };
    compose(writer);
    match writer.tape.append(writer.text.as_bytes()) {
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

/// A row of slices that do not overlap.
struct Track {
    tid: u32,
    free_from: u64,
}

struct Writer {
    tape: Tape,
    /// Elements that have yet to go to the tape.
    text: Text,
    pid: u32,
    queues: FxHashMap<u64, Vec<Track>>,
    last_track: u32,
    named: FxHashSet<u32>,
    arrows: u64,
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

    fn metadata(&mut self, what: &str, tid: u32, name: &str) {
        let record = json!({"ph": "M", "name": what, "pid": self.pid, "tid": tid, "args": {"name": name}});
        self.text.raw(&format!(",\n{record}"));
    }

    fn name_track(&mut self, tid: u32, name: impl FnOnce() -> String) {
        if self.named.insert(tid) {
            self.metadata("thread_name", tid, &name());
        }
    }

    /// Opens a record at `time` on a track. `phase` is its first field.
    #[inline(always)]
    fn record(&mut self, phase: &str, name: &str, tid: u32, time: u64) -> &mut Text {
        let text = self.text.raw(",\n{").raw(phase).raw(r#","name":"#).string(name);
        text.raw(r#","pid":"#).number(self.pid).raw(r#","tid":"#).number(tid).raw(r#","ts":"#).micros(time)
    }

    /// Opens a slice and its arguments, which `}}` closes.
    #[inline(always)]
    fn slice(&mut self, category: &str, name: &str, tid: u32, Range { start, end }: Range<u64>) -> &mut Text {
        let text = self.record(r#""ph":"X""#, name, tid, start).raw(r#","cat":""#).raw(category);
        text.raw(r#"","dur":"#).micros(end - start);
        text.raw(r#","args":{"start":"#).number(start).raw(r#","end":"#).number(end)
    }

    /// The queue's first track that is free. Commands of an out-of-order queue overlap, and slices must not.
    fn track(&mut self, queue: u64, times: &Profile) -> u32 {
        let tracks = self.queues.entry(queue).or_default();
        // A slice without length fits anywhere.
        let fits = |track: &Track| track.free_from <= times.start || times.start == times.end;
        let found = tracks.iter().position(fits);
        let is_new = found.is_none();
        let index = found.unwrap_or_else(|| {
            self.last_track += 1;
            tracks.push(Track { tid: self.last_track, free_from: 0 });
            tracks.len() - 1
        });
        let track = &mut tracks[index];
        if times.start < times.end {
            track.free_from = times.end;
        }
        let tid = track.tid;
        if is_new {
            let suffix = if index == 0 { String::new() } else { format!(" ({})", index + 1) };
            self.metadata("thread_name", tid, &format!("queue {queue}{suffix}"));
        }
        tid
    }

    fn event(&mut self, details: &Details, note: &Note, causes: &Causes, status: Status) {
        let times @ Profile { queued, submit, ready, start, end, complete } = details.stamps.read();
        let queue = details.command.and(details.lane.as_ref()).map(|lane| lane.id);
        let (cat, tid) = match queue {
            Some(queue) => ("command", self.track(queue, &times)),
            None => {
                self.name_track(SOFT_TRACK, || "soft events".into());
                ("soft", SOFT_TRACK)
            }
        };
        let name = note.kernel_name().unwrap_or(details.command.map_or("join", CommandType::name));
        let text = self.slice(cat, name, tid, start..end);
        text.raw(r#","id":"#).number(details.id).raw(r#","host":"#).number(note.thread);
        text.raw(r#","status":"#).signed(status.code()).raw(r#","queued":"#).number(queued);
        text.raw(r#","submit":"#).number(submit).raw(r#","ready":"#).number(ready);
        text.raw(r#","waits":"#).numbers(ids(&causes.wait_list));
        text.raw(r#","follows":"#).numbers(note.follows.iter().copied());
        if let Some(queue) = queue {
            text.raw(r#","queue":"#).number(queue);
        }
        if let Some(Lineage { parent, device_queue, .. }) = details.lineage {
            text.raw(r#","parent":"#).number(parent);
            if let Some(queue) = device_queue {
                text.raw(r#","device_queue":"#).number(queue.get());
            }
        }
        if complete > end {
            text.raw(r#","complete":"#).number(complete);
        }
        describe(&note.subject, text);
        text.raw("}}");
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
        let id = u64::from(self.pid) << 30 | self.arrows;
        for (phase, tid, time) in
            [(r#""ph":"s""#, from, cause.stamps.read().start), (r#""ph":"f""#, tid, start)]
        {
            self.record(phase, "waits", tid, time)
                .raw(r#","cat":"dependency","bp":"e","id":"#)
                .number(id)
                .raw("}");
        }
    }

    fn activity(&mut self, start: u64, end: u64, activity: &Activity<'_>) {
        let (tid, span) = (thread_id(), start..end);
        let is_callback = matches!(activity, Activity::Callback { .. });
        self.name_track(tid, || if is_callback { "callbacks".into() } else { format!("host {tid}") });
        let text = match *activity {
            Activity::Wait { events } => {
                self.slice("wait", "wait", tid, span).raw(r#","events":"#).numbers(ids(events))
            }
            Activity::Callback { event, status } => {
                let text = self.slice("callback", "callback", tid, span);
                text.raw(r#","event":"#).number(event).raw(r#","status":"#).signed(status.code())
            }
            Activity::Compile { step, detail, .. } => {
                self.slice("compile", step, tid, span).raw(r#","detail":"#).string(detail)
            }
        };
        text.raw("}}");
    }
}

fn ids(events: &[Event]) -> impl Iterator<Item = u64> {
    events.iter().map(Event::id)
}

fn describe(subject: &Subject, text: &mut Text) {
    match *subject {
        Subject::Nothing | Subject::Native => {}
        Subject::Transfer { bytes } => _ = text.raw(r#","bytes":"#).number(bytes),
        Subject::Kernel { ref label, global, local, compile } => {
            let [global, local] = [global, local].map(|sizes| sizes.map(|size| size as u64));
            text.raw(r#","global":"#).numbers(global).raw(r#","local":"#).numbers(local);
            text.raw(r#","options":"#).string(&label.options);
            if compile > 0 {
                text.raw(r#","compile":"#).number(compile);
            }
        }
    }
}
