//! Running a launch under the kernel checker.

use std::ops::Range;

pub use oxalis_check::{Checks, Class, Finding, Footprint, Monitor, Outcome, Surroundings, Watched};
use oxalis_ir::abi::{Header, unflatten};

use crate::launch::{Words, header_of};
use crate::{Launch, OutOfMemory};

impl Launch {
    /// Whether its kernel is a block, which only other kernels enqueue.
    pub fn is_block(&self) -> bool {
        oxalis_host::enqueue::parse_block_kernel(&self.code.name).is_some()
    }

    /// Whether its kernel may enqueue blocks.
    pub fn enqueues(&self) -> bool {
        self.code.enqueues
    }

    /// The monitor for this launch, whose compiler has some [`Checks`] on. `sink` gets each finding at once.
    pub fn monitor(
        &self,
        watched: &[Watched],
        surroundings: Surroundings,
        sink: Box<dyn Fn(Finding) + Send + Sync>,
    ) -> Result<Monitor, OutOfMemory> {
        let plan = self.code.plan.clone().expect("the compiler has checks on");
        Monitor::new(plan, *self.header(), &self.block.bounds, watched, surroundings, sink).ok_or(OutOfMemory)
    }

    /// Takes the place of [`Launch::run`] when the compiler has checks on.
    ///
    /// # Safety
    /// `groups` must be within [`Launch::groups`], `monitor` must be this launch's, and the memory that the
    /// arguments point to must be alive.
    pub unsafe fn run_checked(&self, monitor: &Monitor, groups: Range<u64>) -> Result<(), OutOfMemory> {
        self.with_scratch(|local, arena| {
            let attended = monitor.attend(groups, local, |groups, context| {
                let run = |words: &Words, groups| {
                    // The checker's own argument comes last, and differs between threads.
                    let words: Words = words.iter().copied().chain([context]).collect();
                    // SAFETY: the block was laid out for this code, and the caller vouches for the rest.
                    unsafe { self.code.run(words.as_ptr().cast(), groups, local, arena) }
                };
                if self.rims.is_empty() {
                    return run(&self.block.words, groups);
                }
                for (words, index) in groups.map(|group| self.locate(group)) {
                    run(words, index..index + 1);
                }
            });
            attended.ok_or(OutOfMemory)
        })?
    }

    /// The box that holds the work-group with a linear id, and the group's number in it.
    fn locate(&self, group: u64) -> (&Words, u64) {
        let id = unflatten(group, self.header().group_count);
        let index_in = |header: &Header| {
            (0..3).rev().try_fold(0, |above, axis| {
                let within = id[axis].checked_sub(header.first_group[axis])?;
                (within < header.box_groups[axis]).then(|| above * header.box_groups[axis] + within)
            })
        };
        self.boxes()
            .find_map(|(_, words)| Some((words, index_in(header_of(words))?)))
            .expect("the boxes cover the launch")
    }
}
