//! The work of one command of a family: the kernel from the host, a block, or a marker.
//!
//! A block's code is generated just before its own START, so in no kernel's time. A member with children is stamped
//! END after its own work, and COMPLETE after its last descendant. But where nobody can see when a member completes, it
//! leaves its children to its parent's collector and ends at once. So a kernel that keeps enqueueing itself holds no
//! memory for past generations.

use std::ops::Range;
use std::sync::Arc;

use oxalis_driver::enqueue;

use super::Seat;
use super::calls::{Calls, Parent};
use super::family::{Capture, Family};
use crate::Queue;
use crate::event::{Fired, Node, Token};
use crate::program::{BlockLaunch, Blocks};
use crate::scheduler::{self, Outcome, Work};

pub(crate) struct Member {
    family: Arc<Family>,
    /// A block that has yet to become `work`.
    block: Option<BlockLaunch>,
    work: Option<Box<dyn Work>>,
    is_first: bool,
    seat: Option<Seat>,
    capture: Option<Arc<Capture>>,
    /// The collector that waits for this member, if it is to wait for the member's children too.
    guardian: Option<Arc<Node>>,
    /// Present from the start of a kernel that may enqueue.
    parent: Option<Arc<Parent>>,
}

impl Member {
    /// Founds a family with the work of a kernel that the host enqueues to `queue`.
    pub(crate) fn first(work: Box<dyn Work>, blocks: Arc<Blocks>, queue: &Queue) -> Self {
        let family = Family::new(blocks, queue);
        Self {
            family,
            block: None,
            work: Some(work),
            is_first: true,
            seat: None,
            capture: None,
            guardian: None,
            parent: None,
        }
    }

    pub(super) fn child(
        family: Arc<Family>,
        block: Option<BlockLaunch>,
        seat: Seat,
        capture: Option<Arc<Capture>>,
        guardian: Option<Arc<Node>>,
    ) -> Self {
        Self { family, block, work: None, is_first: false, seat: Some(seat), capture, guardian, parent: None }
    }

    /// Ends the command, whose descendants have all ended.
    fn end(mut self, token: Token, outcome: Outcome, failure_below: Option<i32>) -> Fired {
        let (node, outcome) = (token.node().clone(), self.let_go(outcome));
        let fired = match failure_below {
            Some(code) if outcome.is_ok() => token.fail(code),
            _ => {
                if let Some(capture) = self.capture.filter(|_| outcome.is_ok()) {
                    capture.supply(node.payload.stamps.read());
                }
                scheduler::end(token, outcome)
            }
        };
        self.family.pass_on(fired, scheduler::lane_of(&node))
    }

    fn let_go(&mut self, outcome: Outcome) -> Outcome {
        outcome.and(self.work.take().map_or(Ok(()), Work::finish))
    }
}

impl Work for Member {
    fn prepare(&mut self, node: &Arc<Node>) -> Outcome {
        self.seat = None;
        let mut enqueues = self.is_first;
        if let Some(block) = self.block.take() {
            enqueues = block.enqueues();
            self.work = block.into_work(node.payload.context)?;
        }
        self.parent = enqueues.then(|| Parent::new(self.family.clone(), node.clone(), self.guardian.take()));
        Ok(())
    }

    fn units(&self) -> u64 {
        self.work.as_ref().map_or(0, |work| work.units())
    }

    fn nanos(&self) -> Option<u64> {
        let is_unknown = self.is_first || self.parent.is_some() || self.block.is_some();
        if is_unknown { None } else { self.work.as_ref().map_or(Some(0), |work| work.nanos()) }
    }

    fn run(&self, units: Range<u64>) -> Outcome {
        let Some(work) = &self.work else { return Ok(()) };
        let Some(parent) = &self.parent else { return work.run(units) };
        let calls = Calls::new(parent.clone());
        enqueue::with_runtime(&calls, || work.run(units))?;
        calls.groups_are_done();
        Ok(())
    }

    fn conclude(mut self: Box<Self>, token: Token, mut outcome: Outcome) -> Fired {
        let Some(parent) = self.parent.take() else { return self.end(token, outcome, None) };
        let (children, mut fired) = parent.finish(&outcome);
        let Some(children) = children else {
            self.family.count_fired(&fired);
            fired.extend(self.end(token, outcome, None));
            return fired;
        };
        // The first member's arguments hold the images and buffers that blocks have captured.
        if !self.is_first {
            outcome = self.let_go(outcome);
        }
        let (family, lane) = (self.family.clone(), scheduler::lane_of(token.node()).clone());
        fired.extend(children.then(move |failure_below| {
            token.node().payload.stamps.complete();
            self.end(token, outcome, failure_below)
        }));
        family.pass_on(fired, &lane)
    }
}
