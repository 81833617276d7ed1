//! Recorded launches whose arguments and sizes change between replays.
//!
//! An update edits copies, prepares each as if it were being recorded, and only then swaps them all in. So a refused
//! update changes nothing, and a replay that is already enqueued keeps what it had.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use oxalis_driver::NdRange;

use super::{CommandBuffer, Recorded, SyncPoint};
use crate::observe::Subject;
use crate::{CommandType, Kernel, Result, WorkSize, bail, ensure};

/// What can change in a recorded launch.
pub struct Dispatch {
    kernel: Kernel,
    /// The index space. An update cannot change its number of dimensions, or whether its work-groups are uniform.
    pub size: WorkSize,
}

impl Dispatch {
    /// The launch's own copy of the kernel, whose arguments are the launch's.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    fn of(kernel: &Kernel, size: WorkSize) -> Self {
        Self { kernel: kernel.duplicate(), size }
    }
}

/// The changes of one [`CommandBuffer::update`].
pub struct Update<'a> {
    buffer: &'a CommandBuffer,
    /// By sync point.
    changed: BTreeMap<u32, Dispatch>,
}

impl Update<'_> {
    /// The launch at `point`, with this update's changes so far.
    pub fn dispatch(&mut self, point: SyncPoint) -> Result<&mut Dispatch> {
        Ok(match self.changed.entry(point.0) {
            Entry::Occupied(changed) => changed.into_mut(),
            Entry::Vacant(unchanged) => unchanged
                .insert(self.buffer.inspect(point, |_, now| Ok(Dispatch::of(&now.kernel, now.size)))?),
        })
    }
}

impl CommandBuffer {
    /// Records a launch that [`update`](Self::update) can change. Arguments that the kernel lacks must be given
    /// that way before a replay.
    ///
    /// # Safety
    /// As for [`Enqueue::kernel`](crate::Enqueue::kernel), in every replay.
    pub unsafe fn record_dispatch(
        &self,
        wait_list: &[SyncPoint],
        kernel: &Kernel,
        size: &WorkSize,
    ) -> Result<SyncPoint> {
        // SAFETY: the caller vouches for the kernel.
        self.append(wait_list, || unsafe { self.prepare(Dispatch::of(kernel, *size)) })
    }

    /// The index space of the launch at `point`, after the last update.
    pub fn dispatch_size(&self, point: SyncPoint) -> Result<WorkSize> {
        self.inspect(point, |_, dispatch| Ok(dispatch.size))
    }

    /// Changes launches of a finalised buffer for the replays that are enqueued from now on: all that `edit` has
    /// touched or, on an error, none. They capture all their arguments anew, and any code that they need is generated now.
    ///
    /// # Safety
    /// As for [`Enqueue::kernel`](crate::Enqueue::kernel), with the new arguments and sizes.
    pub unsafe fn update(&self, edit: impl FnOnce(&mut Update<'_>) -> Result<()>) -> Result<()> {
        ensure!(self.is_finalized(), InvalidOperation, "command_buffer has not been finalised");
        let mut update = Update { buffer: self, changed: BTreeMap::new() };
        edit(&mut update)?;
        let successor = |(number, new): (u32, Dispatch)| {
            self.inspect(SyncPoint(number), |before, old| {
                let range = |dispatch: &Dispatch| dispatch.kernel.range_on(self.queue(), &dispatch.size);
                check_change(&range(old)?, &range(&new)?)?;
                // SAFETY: the caller vouches for the kernel.
                let after = unsafe { self.prepare(new) }?;
                let (wait_list, ahead) = (before.wait_list.clone(), before.ahead.clone());
                Ok((number as usize - 1, Arc::new(Recorded { wait_list, ahead, ..after })))
            })
        };
        let mut swapped = update.changed.into_iter().map(successor).collect::<Result<Vec<_>>>()?;

        let mut recording = self.0.recording.lock();
        for (index, command) in &mut swapped {
            recording.incomplete += usize::from(command.lacks_arguments);
            std::mem::swap(&mut recording.commands[*index], command);
            recording.incomplete -= usize::from(command.lacks_arguments);
        }
        let _outdated = recording.script.take();
        // Letting go of an old argument may run its destructor callbacks, which may use this buffer.
        drop(recording);
        Ok(())
    }

    /// Calls `look` with the launch at `point`, holding no lock.
    fn inspect<T>(
        &self,
        point: SyncPoint,
        look: impl FnOnce(&Recorded, &Dispatch) -> Result<T>,
    ) -> Result<T> {
        let recorded = self.0.recording.lock().commands.get((point.0 as usize).wrapping_sub(1)).cloned();
        match recorded.as_deref() {
            Some(recorded @ Recorded { dispatch: Some(dispatch), .. }) => look(recorded, dispatch),
            _ => bail!(InvalidMutableCommandKhr, "command {} of command_buffer cannot be updated", point.0),
        }
    }

    /// # Safety
    /// As for [`Enqueue::kernel`](crate::Enqueue::kernel).
    unsafe fn prepare(&self, dispatch: Dispatch) -> Result<Recorded> {
        let Dispatch { kernel, size } = &dispatch;
        let recorded = if kernel.has_all_args() {
            // SAFETY: the caller vouches for the kernel.
            self.capture(|command| unsafe { command.kernel(kernel, size) })?
        } else {
            kernel.range_on(self.queue(), size)?;
            let placeholder = Recorded::new(CommandType::NdRangeKernel, None, Subject::default());
            Recorded { lacks_arguments: true, ..placeholder }
        };
        Ok(Recorded { dispatch: Some(dispatch), ..recorded })
    }
}

fn check_change(old: &NdRange, new: &NdRange) -> Result<()> {
    let is_uniform = |range: &NdRange| {
        range.local.is_none_or(|local| (0..3).all(|axis| range.global[axis].is_multiple_of(local[axis])))
    };
    let (was, is) = (old.dimensions, new.dimensions);
    ensure!(was == is, InvalidOperation, "work_dim is {is}, but the launch was recorded with {was}");
    ensure!(
        is_uniform(old) == is_uniform(new),
        InvalidOperation,
        "the new sizes change whether the work-group size divides global_work_size"
    );
    Ok(())
}
