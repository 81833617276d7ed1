//! Commands that other commands start: the child kernels of a kernel, and the commands of a command buffer.
//!
//! A child is an ordinary event in its parent's lane. When the parent's own work is over, its token passes to a
//! *collector*, a soft event that fires once every child has retired, and that ends the parent. So no thread waits for
//! a child, and a line of descendants of any length ends one step at a time.

use std::ops::Range;
use std::sync::Arc;

use super::{Outcome, Work};
use crate::event::graph::Builder;
use crate::event::{Details, Fired, Node, Stamps, Timing, Token};

/// The children of one running command.
pub(crate) struct Children {
    collector: Builder<Details>,
}

impl Children {
    pub(crate) fn of(parent: &Node) -> Self {
        Self { collector: Builder::collector(parent.payload.child(None, Stamps::queued(Timing::None))) }
    }

    /// What the parent's end waits for is added to this.
    pub(crate) fn collector(&self) -> &Arc<Node> {
        self.collector.node()
    }

    /// Calls `end` as a command, after the last child. It is given the code of the first failure among them.
    pub(crate) fn then(mut self, end: impl FnOnce(Option<i32>) -> Fired + Send + Sync + 'static) -> Fired {
        self.collector.set_work(Some(Box::new(Epilogue(end))));
        self.collector.arm()
    }
}

struct Epilogue<F>(F);

impl<F: FnOnce(Option<i32>) -> Fired + Send + Sync + 'static> Work for Epilogue<F> {
    fn units(&self) -> u64 {
        0
    }

    fn nanos(&self) -> Option<u64> {
        Some(0)
    }

    fn run(&self, _: Range<u64>) -> Outcome {
        Ok(())
    }

    fn conclude(self: Box<Self>, collector: Token, _: Outcome) -> Fired {
        let failure = collector.collected_failure();
        // Nothing waits for a collector, so this fires nothing.
        collector.complete();
        self.0(failure)
    }
}
