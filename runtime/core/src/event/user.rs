//! User events: soft events that the host ends.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{CommandType, Details, Event, Node, Stamps, Timing, Token, graph};
use crate::check::Plan;
use crate::observe::{self, Note, Subject};
use crate::{Context, Result, bail, ensure, scheduler};

/// An event that commands can wait for and that only the host ends. Clones refer to the same event.
///
/// If the last clone is dropped before the status is set, nobody can set it any more, so the event fails and
/// aborts what waits for it.
#[derive(Clone)]
pub struct UserEvent {
    event: Event,
    switch: Arc<Switch>,
}

struct Switch(Mutex<Option<Token>>);

impl UserEvent {
    /// A new event with status [`Submitted`](super::Status::Submitted).
    pub fn new(context: &Context) -> Self {
        let timing = observe::timing();
        let token = Node::gate(Details {
            id: super::next_id(),
            context: context.id(),
            command: Some(CommandType::User),
            lane: None,
            lineage: None,
            profiled: false,
            stamps: Stamps::queued(timing).submit(),
            note: (timing != Timing::None).then(|| Note::new(Subject::Nothing, Plan::new(None), &[], &[])),
        });
        Self { event: Event(token.node().clone()), switch: Arc::new(Switch(Mutex::new(Some(token)))) }
    }

    /// The event, for wait lists and queries.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Completes the event, which lets the commands behind it run.
    pub fn complete(&self) -> Result<()> {
        self.set_status(0)
    }

    /// Ends the event, once: with zero as complete, or with a negative code, which aborts the commands behind it.
    pub fn set_status(&self, code: i32) -> Result<()> {
        ensure!(code <= 0, InvalidValue, "execution_status is {code}, neither CL_COMPLETE nor negative");
        let Some(token) = self.switch.0.lock().take() else {
            bail!(InvalidOperation, "the status of a user event can be set only once");
        };
        end(token, code);
        Ok(())
    }
}

fn end(token: Token, code: i32) {
    scheduler::dispatch(if code == 0 { token.complete() } else { token.fail(code) });
}

impl Drop for Switch {
    fn drop(&mut self) {
        if let Some(token) = self.0.get_mut().take() {
            let event = token.node().payload.id;
            tracing::warn!(target: "oxalis::event", event, "a user event was released before it was set");
            end(token, graph::ABORTED);
        }
    }
}

impl PartialEq for UserEvent {
    fn eq(&self, other: &Self) -> bool {
        self.event == other.event
    }
}

impl std::fmt::Debug for UserEvent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.event.fmt(f)
    }
}
