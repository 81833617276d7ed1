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
    /// Nothing but the kernel or command buffer that it is a child of.
    Parent,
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
            Kind::Command if event.end > event.start && !event.is_replay => commands.push(index),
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
    let last = after().max_by_key(|&index| events[index].complete);
    // A child is held back only by what outlasts the start of its parent, or the end if it waited for that.
    let parent = event.parent.map(|index| &events[index]);
    let released =
        parent.map_or(0, |parent| if event.ready >= parent.end { parent.end } else { parent.start });
    let dependency = last
        .filter(|&index| events[index].complete >= event.submit || event.ready > event.submit)
        .filter(|&index| events[index].complete >= released);
    // The host acts on a user event when it sets it, and on anything else when it submits it.
    let host_acted = if event.kind == Kind::Soft { event.end } else { event.submit };
    let released_by = dependency.or(event.parent).or_else(|| host?.last_before(host_acted));
    // Work that ended early in the delay does not explain the rest of it.
    let midway = event.ready.midpoint(event.start);
    let occupier = commands.last_before(event.start).filter(|&index| events[index].end > midway);
    let failed = after().filter(|&index| events[index].status < 0).min_by_key(|&index| events[index].end);

    let (reason, cause) = match event.kind {
        Kind::Command if event.status < 0 && failed.is_some() => (Reason::Abort, failed),
        Kind::Command if occupier.is_some() => (Reason::Core, occupier),
        Kind::Command if dependency.is_some() => (Reason::Dependency, dependency),
        Kind::Command if parent.is_some() => (Reason::Parent, event.parent),
        Kind::Command if event.compiled => (Reason::Compile, released_by),
        Kind::Command => (Reason::Enqueue, released_by),
        _ => return Start { reason: None, cause: released_by },
    };
    Start { reason: Some(reason), cause }
}

/// For each event, the one whose end completed it: itself, or a descendant.
fn finishers(events: &[Event]) -> Vec<usize> {
    let mut finishers: Vec<usize> = (0..events.len()).collect();
    // Events are in order of their starts, so descendants are settled first.
    for (index, event) in events.iter().enumerate().rev() {
        let Some(parent) = event.parent else { continue };
        let (own, rival) = (finishers[index], finishers[parent]);
        if events[own].end > events[rival].end || events[rival].is_replay {
            finishers[parent] = own;
        }
    }
    finishers
}

/// The chain of causes that leads to the last command's end, earliest first.
pub fn critical_path(events: &[Event], starts: &[Start]) -> Vec<usize> {
    let last = (0..events.len())
        .filter(|&index| events[index].kind == Kind::Command)
        .max_by_key(|&index| events[index].end);
    // A damaged trace may hold a cycle.
    let mut seen = vec![false; events.len()];
    let finishers = finishers(events);
    // What follows a parent waits for its last descendant, but a descendant goes back to the parent itself.
    let cause_of = |&index: &usize| {
        let cause = starts[index].cause?;
        Some(
            if events[finishers[cause]].complete <= events[index].start && events[index].parent != Some(cause)
            {
                finishers[cause]
            } else {
                cause
            },
        )
    };
    let chain = std::iter::successors(last.map(|index| finishers[index]), cause_of);
    let mut path: Vec<usize> =
        chain.take_while(|&index| !std::mem::replace(&mut seen[index], true)).collect();
    // A wait only passes on the delay of what it waited for.
    path.retain(|&index| events[index].kind != Kind::Wait);
    path.reverse();
    path
}
