//! Waits that are stuck behind a user event that nobody has set.

use std::collections::VecDeque;
use std::thread;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::findings::Finding;
use super::{Actor, Classes, is_on};
use crate::event::graph::Milestone;
use crate::{Event, Settings};

/// A longer chain is shown by its two ends.
const SHOWN_LINKS: usize = 8;

/// How a host thread parks while it waits for `target`: as usual, or looking for a stall once it is overdue.
pub(crate) fn park_and_watch(target: &Event) -> impl FnMut() {
    let mut since = is_on(Classes::STALLS).then(Instant::now);
    move || {
        let Some(start) = since else { return thread::park() };
        let patience = Settings::get().stall_after;
        thread::park_timeout(patience.saturating_sub(start.elapsed()));
        if start.elapsed() >= patience {
            since = None;
            if let Some(chain) = chain_to_user_event(target) {
                report(chain, patience.as_secs_f64());
            }
        }
    }
}

/// The shortest chain of unfinished events from `target` to a user event.
fn chain_to_user_event(target: &Event) -> Option<Vec<Event>> {
    let mut waiter_of = FxHashMap::default();
    let mut frontier = VecDeque::from([target.clone()]);
    while let Some(event) = frontier.pop_front() {
        let details = &event.0.payload;
        if event.0.has_reached(Milestone::Retired) {
            continue;
        }
        if details.lane.is_none() {
            let mut chain: Vec<_> =
                std::iter::successors(Some(event), |link| waiter_of.remove(&link.id())).collect();
            chain.reverse();
            return Some(chain);
        }
        for cause in details.note.iter().flat_map(|note| note.pending_causes()) {
            waiter_of.entry(cause.id()).or_insert_with(|| {
                frontier.push_back(cause);
                event.clone()
            });
        }
    }
    None
}

fn report(mut chain: Vec<Event>, seconds: f64) {
    let hidden = chain.len().saturating_sub(SHOWN_LINKS);
    if hidden > 0 {
        chain.drain(SHOWN_LINKS / 2..SHOWN_LINKS / 2 + hidden);
    }
    let details = chain.iter().map(|event| &event.0.payload);
    let actors: Vec<_> =
        details.filter_map(|details| Some(Actor::new(details, details.note.as_ref()?))).collect();
    let mut links: Vec<_> = actors.iter().map(Actor::to_string).collect();
    if hidden > 0 {
        links.insert(SHOWN_LINKS / 2, format!("a chain of {hidden} more commands"));
    }
    let message = format!(
        "a host thread has been blocked for {seconds} s\nit waits for {}, which nobody has set",
        links.join("\nwhich waits for ")
    );
    let identity = actors.iter().map(|actor| &*actor.name).collect::<String>();
    Finding::new(Classes::STALLS, message).with("commands", actors).report(identity);
}
