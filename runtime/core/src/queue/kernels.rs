//! Commands that run code: kernels, and native kernels.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::device::Member;
use super::{Enqueue, Queue};
use crate::check::{self, Classes, Plan};
use crate::observe::Subject;
use crate::scheduler::{Outcome, Work};
use crate::{CommandType, Event, Kernel, Memory, Result, WorkSize};

impl Enqueue<'_> {
    /// Runs a kernel over an index space, with the arguments that it has now.
    ///
    /// If the kernel needs code generated, that happens in this call, between QUEUED and SUBMIT.
    ///
    /// # Safety
    /// OpenCL C is not memory-safe: the kernel must stay within its memory objects and variables.
    pub unsafe fn kernel(self, kernel: &Kernel, size: &WorkSize) -> Result<Event> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch(CommandType::NdRangeKernel, kernel, size) }
    }

    /// Runs a kernel as one work-item.
    ///
    /// # Safety
    /// As for [`kernel`](Self::kernel).
    pub unsafe fn task(self, kernel: &Kernel) -> Result<Event> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch(CommandType::Task, kernel, &WorkSize::new([1]).in_groups_of([1])) }
    }

    unsafe fn launch(self, command: CommandType, kernel: &Kernel, size: &WorkSize) -> Result<Event> {
        self.check([("kernel", kernel.program().context())])?;
        // SAFETY: the caller vouches for the kernel.
        let (work, subject) = unsafe { self.queue.kernel_work(kernel, size, self.plan.as_ref()) }?;
        if let Some(recorder) = self.recorder {
            // The checker's monitor and a family of child kernels each serve a single run.
            let runs_once = check::is_on(Classes::OF_KERNELS) || kernel.blocks(self.queue.device()).is_some();
            *recorder.relaunch.lock() = runs_once.then(|| (kernel.duplicate(), *size));
        }
        self.submit(command, work, subject)
    }

    /// Calls `function` as a command, keeping `buffers` alive until it has returned. A panic fails the event.
    pub fn native(self, buffers: &[Memory], function: impl FnOnce() + Send + 'static) -> Result<Event> {
        buffers.iter().try_for_each(|buffer| buffer.expect_buffer("an object in mem_list"))?;
        self.check(buffers.iter().map(|buffer| ("a buffer in mem_list", buffer.context())))?;
        self.plan.iter().for_each(|plan| plan.calls_host_code(buffers));
        let work = Native { function: Mutex::new(Some(function)), _keep_alive: buffers.to_vec() };
        self.submit(CommandType::NativeKernel, Some(Box::new(work)), || Subject::Native)
    }
}

type MaybeWork = Option<Box<dyn Work>>;

impl Queue {
    /// The work of one launch on this queue.
    ///
    /// # Safety
    /// As for [`Enqueue::kernel`].
    #[inline]
    pub(super) unsafe fn kernel_work<'k>(
        &self,
        kernel: &'k Kernel,
        size: &WorkSize,
        plan: Option<&Arc<Plan>>,
    ) -> Result<(MaybeWork, impl FnOnce() -> Subject + use<'k>)> {
        // SAFETY: the caller vouches for the kernel.
        let (mut work, subject) = unsafe { kernel.launch(self.device(), size, plan) }?;
        if let Some(blocks) = kernel.blocks(self.device()) {
            work = work.map(|work| Box::new(Member::first(work, blocks.clone(), self)) as _);
        }
        Ok((work, subject))
    }
}

struct Native<F> {
    function: Mutex<Option<F>>,
    _keep_alive: Vec<Memory>,
}

impl<F: FnOnce() + Send + 'static> Work for Native<F> {
    fn units(&self) -> u64 {
        1
    }

    fn nanos(&self) -> Option<u64> {
        None
    }

    fn run(&self, _: Range<u64>) -> Outcome {
        let function = self.function.lock().take();
        check::host_is_called();
        function.expect("a unit runs once")();
        Ok(())
    }
}
