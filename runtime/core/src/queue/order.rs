//! Queue order: which earlier commands a new one follows.

use crate::Event;
use crate::event::graph::Milestone;

/// How a command stands to the others in its queue.
#[derive(Clone, Copy)]
pub(super) struct Role {
    /// It follows every earlier command, not just the last barrier.
    pub(super) follows_all: bool,
    /// Every later command follows it.
    pub(super) is_barrier: bool,
}

#[derive(Default)]
pub(super) struct Order {
    /// Once these have retired, every command so far has. An in-order queue has just its last command here.
    open: Vec<Event>,
    barrier: Option<Event>,
}

impl Order {
    pub(super) fn open(&self) -> &[Event] {
        &self.open
    }

    /// The events that a command in this role must follow.
    pub(super) fn ahead_of(&self, role: Role) -> &[Event] {
        if role.follows_all { &self.open } else { self.barrier.as_slice() }
    }

    pub(super) fn append(&mut self, event: &Event, role: Role) {
        if role.follows_all {
            self.open.clear();
        } else if self.open.len() == self.open.capacity() {
            // Pruning only when full, and leaving as much room as is used, keeps its cost constant per command.
            self.open.retain(|event| !event.0.has_reached(Milestone::Retired));
            self.open.reserve(self.open.len());
        }
        self.open.push(event.clone());
        if role.is_barrier {
            self.barrier = Some(event.clone());
        }
    }
}
