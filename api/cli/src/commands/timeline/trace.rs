//! Reads version 1 traces: Chrome trace JSON with one record per line.
//!
//! Reading by line keeps a trace usable when its process died in the middle of a record.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Command,
    Soft,
    Wait,
    Callback,
    #[serde(alias = "compile")]
    Build,
    /// Records that only other viewers need.
    #[serde(other)]
    Other,
}

/// A span on the page. Times are nanoseconds from the trace's beginning.
#[derive(Debug, Serialize)]
pub struct Event {
    pub name: String,
    pub kind: Kind,
    pub lane: usize,
    pub status: i32,
    pub queued: u64,
    pub submit: u64,
    pub ready: u64,
    pub start: u64,
    pub end: u64,
    /// When its child commands were done too.
    pub complete: u64,
    /// The kernel or command buffer that it is a child of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// Indices of the events that it waited for.
    pub after: Vec<usize>,
    pub details: BTreeMap<String, String>,
    /// Whether enqueuing it generated code.
    #[serde(skip)]
    pub compiled: bool,
    /// Whether it is a command buffer, which spans its commands and does no work of its own.
    #[serde(skip)]
    pub is_replay: bool,
    /// The process, and the host thread that made or enqueued it.
    #[serde(skip)]
    pub host: (u32, u64),
}

/// The events of one or more processes, sorted by start.
pub struct Trace {
    pub lanes: Vec<String>,
    pub events: Vec<Event>,
}

#[derive(Deserialize)]
struct Record {
    ph: char,
    cat: Option<Kind>,
    name: String,
    pid: u32,
    #[serde(default)]
    tid: u64,
    #[serde(default)]
    args: Box<Arguments>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    version: Option<u64>,
    name: String,
    id: Option<u64>,
    queue: Option<u64>,
    host: Option<u64>,
    status: i32,
    queued: Option<u64>,
    submit: Option<u64>,
    ready: Option<u64>,
    start: u64,
    end: u64,
    complete: u64,
    parent: Option<u64>,
    #[serde(alias = "events")]
    waits: Vec<u64>,
    follows: Vec<u64>,
    event: Option<u64>,
    #[serde(flatten)]
    details: BTreeMap<String, Value>,
}

/// Queues sort before the tracks of host threads, and an out-of-order queue's tracks make one lane.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Queue(u64),
    Track(u64),
}

impl Record {
    fn lane(&self) -> (u32, Lane) {
        (self.pid, self.args.queue.map_or(Lane::Track(self.tid), Lane::Queue))
    }
}

/// Collects the records of trace files.
#[derive(Default)]
pub struct Reader {
    spans: Vec<Record>,
    track_names: HashMap<(u32, u64), String>,
}

impl Reader {
    pub fn read(&mut self, file: impl BufRead) -> Result<()> {
        let (mut recognised, mut torn) = (false, None);
        for (line, number) in file.split(b'\n').zip(1..) {
            let line = line?;
            let Some(json) = record_in(&line) else { continue };
            if let Some(error) = torn {
                return Err(error);
            }
            match serde_json::from_slice::<Record>(json) {
                Ok(record) if recognised => self.add(record),
                Ok(Record { name, args, .. }) if name == "oxalis_trace" => {
                    let version = args.version.context("it has no version")?;
                    ensure!(
                        version == VERSION,
                        "it has version {version}, and this command reads version {VERSION}"
                    );
                    recognised = true;
                }
                Err(error) if recognised => {
                    torn = Some(anyhow::Error::new(error).context(format!("line {number} is damaged")))
                }
                _ => break,
            }
        }
        if !recognised {
            bail!("it is not a trace written by Oxalis");
        }
        Ok(())
    }

    fn add(&mut self, mut record: Record) {
        match (record.ph, record.cat) {
            // A soft event does no work, so its bar shows how long it was pending.
            ('X', Some(Kind::Soft)) => {
                record.args.start = record.args.queued.unwrap_or(record.args.start);
                self.spans.push(record);
            }
            ('X', Some(kind)) if kind != Kind::Other => self.spans.push(record),
            ('M', _) if record.name == "thread_name" => {
                self.track_names.insert((record.pid, record.tid), record.args.name);
            }
            _ => {}
        }
    }

    pub fn finish(mut self) -> Trace {
        self.spans.sort_by_key(|record| record.args.start);
        let mut lanes: Vec<_> = self.spans.iter().map(Record::lane).collect();
        lanes.sort();
        lanes.dedup();
        let several_processes = lanes.first().map(|lane| lane.0) != lanes.last().map(|lane| lane.0);
        let names = lanes.iter().map(|&(pid, lane)| {
            let name = match lane {
                Lane::Queue(number) => format!("queue {number}"),
                Lane::Track(tid) => {
                    self.track_names.get(&(pid, tid)).cloned().unwrap_or_else(|| format!("host {tid}"))
                }
            };
            if several_processes { format!("{pid}: {name}") } else { name }
        });
        let names = names.collect();

        let origin = self
            .spans
            .iter()
            .map(|record| record.args.queued.unwrap_or(record.args.start))
            .min()
            .unwrap_or(0);
        let indices: HashMap<_, _> = self
            .spans
            .iter()
            .enumerate()
            .filter_map(|(index, record)| Some(((record.pid, record.args.id?), index)))
            .collect();
        let events = self.spans.into_iter().map(|record| {
            let lane = lanes.partition_point(|&lane| lane < record.lane());
            event_of(record, lane, origin, &indices)
        });
        Trace { lanes: names, events: events.collect() }
    }
}

/// A line without the array's punctuation around its record.
fn record_in(line: &[u8]) -> Option<&[u8]> {
    let is_content = |byte: &u8| !b"[], \t\r\0".contains(byte);
    Some(&line[line.iter().position(is_content)?..=line.iter().rposition(is_content)?])
}

fn event_of(record: Record, lane: usize, origin: u64, indices: &HashMap<(u32, u64), usize>) -> Event {
    let Record { cat, name, pid, tid, args, .. } = record;
    // An event that never ended is not in the trace.
    let ids = args.waits.iter().chain(&args.follows).chain(&args.event);
    let mut after: Vec<usize> = ids.filter_map(|&id| indices.get(&(pid, id)).copied()).collect();
    after.sort();
    after.dedup();
    let time = |stamp: Option<u64>| stamp.unwrap_or(args.start).saturating_sub(origin);
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    Event {
        is_replay: name == "CL_COMMAND_COMMAND_BUFFER_KHR",
        name: short_name(name),
        kind: cat.unwrap_or(Kind::Other),
        lane,
        status: args.status,
        queued: time(args.queued),
        submit: time(args.submit),
        ready: time(args.ready),
        start: time(None),
        end: time(Some(args.end.max(args.start))),
        complete: time(Some(args.complete.max(args.end).max(args.start))),
        parent: args.parent.and_then(|id| indices.get(&(pid, id)).copied()),
        after,
        details: args
            .details
            .iter()
            .map(|(key, value)| (key.clone(), text(value)))
            .filter(|(_, text)| !text.is_empty())
            .collect(),
        compiled: args.details.contains_key("compile"),
        host: (pid, args.host.unwrap_or(tid)),
    }
}

/// `CL_COMMAND_READ_BUFFER` becomes `read buffer`, which fits on a bar.
fn short_name(name: String) -> String {
    match name.strip_prefix("CL_COMMAND_") {
        Some("USER") => "user event".into(),
        Some(command) => command.trim_end_matches("_KHR").to_lowercase().replace('_', " "),
        None => name,
    }
}
