//! Works out why each event started when it did, and the critical path.

use std::collections::HashMap;

use serde::Serialize;

use super::trace::{Event, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    /// Nothing was outstanding when the host enqueued it.
    Enqueue,
    Dependency,
    /// Enqueuing it generated its code, and nothing else was outstanding by then.
    Compile,
    /// It was ready, but other commands had every core.
    Core,
    Abort,
}

/// The last thing to hold an event back.
#[derive(Debug, Serialize)]
pub struct Start {
    /// Only commands have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The event that it was waiting for, or that the host was waiting for before enqueuing it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<usize>,
}

/// Some of the events, ordered by their ends.
struct Endings<'a> {
    events: &'a [Event],
    order: Vec<usize>,
}

impl<'a> Endings<'a> {
    fn new(events: &'a [Event], mut order: Vec<usize>) -> Self {
        order.sort_by_key(|&index| events[index].end);
        Self { events, order }
    }

    fn last_before(&self, time: u64) -> Option<usize> {
        self.order[..self.order.partition_point(|&index| self.events[index].end < time)].last().copied()
    }
}

pub fn starts(events: &[Event]) -> Vec<Start> {
    let (mut commands, mut hosts) = (Vec::new(), HashMap::<_, Vec<usize>>::new());
    for (index, event) in events.iter().enumerate() {
        match event.kind {
            Kind::Command if event.end > event.start => commands.push(index),
            Kind::Wait | Kind::Build => hosts.entry(event.host).or_default().push(index),
            _ => {}
        }
    }
    let commands = Endings::new(events, commands);
    let hosts: HashMap<_, _> =
        hosts.into_iter().map(|(host, spans)| (host, Endings::new(events, spans))).collect();
    events.iter().map(|event| start_of(event, events, &commands, hosts.get(&event.host))).collect()
}

fn start_of(event: &Event, events: &[Event], commands: &Endings, host: Option<&Endings>) -> Start {
    let after = || event.after.iter().copied();
    let last = after().max_by_key(|&index| events[index].end);
    let dependency = last.filter(|&index| events[index].end >= event.submit || event.ready > event.submit);
    // The host acts on a user event when it sets it, and on anything else when it submits it.
    let host_acted = if event.kind == Kind::Soft { event.end } else { event.submit };
    let released_by = dependency.or_else(|| host?.last_before(host_acted));
    // Work that ended early in the delay does not explain the rest of it.
    let midway = event.ready.midpoint(event.start);
    let occupier = commands.last_before(event.start).filter(|&index| events[index].end > midway);
    let failed = after().filter(|&index| events[index].status < 0).min_by_key(|&index| events[index].end);

    let (reason, cause) = match event.kind {
        Kind::Command if event.status < 0 && failed.is_some() => (Reason::Abort, failed),
        Kind::Command if occupier.is_some() => (Reason::Core, occupier),
        Kind::Command if dependency.is_some() => (Reason::Dependency, dependency),
        Kind::Command if event.compiled => (Reason::Compile, released_by),
        Kind::Command => (Reason::Enqueue, released_by),
        _ => return Start { reason: None, cause: released_by },
    };
    Start { reason: Some(reason), cause }
}

/// The chain of causes that leads to the last command's end, earliest first.
pub fn critical_path(events: &[Event], starts: &[Start]) -> Vec<usize> {
    let last = (0..events.len())
        .filter(|&index| events[index].kind == Kind::Command)
        .max_by_key(|&index| events[index].end);
    // A damaged trace may hold a cycle.
    let mut seen = vec![false; events.len()];
    let chain = std::iter::successors(last, |&index| starts[index].cause);
    let mut path: Vec<usize> =
        chain.take_while(|&index| !std::mem::replace(&mut seen[index], true)).collect();
    // A wait only passes on the delay of what it waited for.
    path.retain(|&index| events[index].kind != Kind::Wait);
    path.reverse();
    path
}
