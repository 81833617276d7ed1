//! Running a launch under the kernel checker.

use std::ops::Range;

pub use oxalis_check::{Checks, Class, Finding, Footprint, Monitor, Outcome, Watched};

use crate::{Launch, OutOfMemory};

impl Launch {
    /// The monitor for this launch, whose compiler has some [`Checks`] on. `sink` gets each finding at once.
    pub fn monitor(
        &self,
        watched: &[Watched],
        sink: Box<dyn Fn(Finding) + Send + Sync>,
    ) -> Result<Monitor, OutOfMemory> {
        let plan = self.code.plan.clone().expect("the compiler has checks on");
        Monitor::new(plan, *self.header(), &self.block.bounds, watched, sink).ok_or(OutOfMemory)
    }

    /// Takes the place of [`Launch::run`] when the compiler has checks on.
    ///
    /// # Safety
    /// `groups` must be within [`Launch::groups`], `monitor` must be this launch's, and the memory that the
    /// arguments point to must be alive.
    pub unsafe fn run_checked(&self, monitor: &Monitor, groups: Range<u64>) -> Result<(), OutOfMemory> {
        self.with_scratch(|local, arena| {
            // The checker's own argument comes last, and differs between threads.
            let mut words = self.block.words.clone();
            words.push(0);
            let attended = monitor.attend(groups, local, |groups, context| {
                words[self.block.words.len()] = context;
                // SAFETY: the block was laid out for this code, and the caller vouches for the rest.
                unsafe { self.code.run(words.as_ptr().cast(), groups, local, arena) }
            });
            attended.ok_or(OutOfMemory)
        })?
    }
}
