//! Running the commands of a finalised buffer.
//!
//! Neighbouring commands that would gain nothing from more threads form a *batch*, which one thread runs in the order
//! of recording with no event between them. A buffer of one batch is a single command; otherwise each batch is a child
//! of the replay's event. While an observer listens or the schedule is shaken, every command is a child of its own.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::Recorded;
use crate::check::Plan;
use crate::event::graph::{Builder, Edge};
use crate::event::{Fired, Stamps, Timing, Token};
use crate::memory::Transfer;
use crate::observe::Note;
use crate::queue::Enqueue;
use crate::scheduler::{self, Children, Lane, Outcome, Work};
use crate::{Event, Result, shake};

pub(super) struct Script {
    commands: Vec<Arc<Recorded>>,
    batches: Vec<Batch>,
    /// Each command as a batch of its own.
    singles: Vec<Batch>,
}

struct Batch {
    commands: Range<usize>,
    /// The indices of the batches that it waits for.
    wait_list: Vec<usize>,
    ahead: Vec<usize>,
    nanos: Option<u64>,
}

impl Script {
    pub(super) fn new(commands: Vec<Arc<Recorded>>, is_out_of_order: bool, lane: &Lane) -> Self {
        let suits_one_thread = |work: &dyn Work| {
            if is_out_of_order { scheduler::is_brief_work(work) } else { !scheduler::is_shared(work, lane) }
        };
        let joins = |command: &Recorded| {
            command.relaunch.is_none() && command.work.as_deref().is_none_or(suits_one_thread)
        };
        Self { batches: batch(&commands, joins), singles: batch(&commands, |_| false), commands }
    }

    /// The work of one replay.
    pub(super) fn replay(self: &Arc<Self>, call: &Enqueue<'_>) -> Result<Option<Box<dyn Work>>> {
        let one_by_one = call.observed || shake::is_on();
        let batches = if one_by_one { &self.singles } else { &self.batches };
        let step = |batch: &Batch| self.step(batch, call);
        Ok(match &batches[..] {
            [] => None,
            [only] if !one_by_one && self.commands[0].relaunch.is_none() => step(only)?.work,
            _ => {
                let steps = batches.iter().map(step).collect::<Result<_>>()?;
                Some(Box::new(Replay { script: self.clone(), one_by_one, steps }))
            }
        })
    }

    fn step(self: &Arc<Self>, batch: &Batch, call: &Enqueue<'_>) -> Result<Step> {
        let first = &self.commands[batch.commands.start];
        let plan = Plan::new(Some(&call.queue.0.clock));
        if let Some((kernel, size)) = &first.relaunch {
            // SAFETY: whoever recorded the kernel vouched for every replay.
            let (work, _) = unsafe { call.queue.kernel_work(kernel, size, plan.as_ref()) }?;
            return Ok(Step { work, plan });
        }
        if let Some(plan) = &plan
            && let Some(transfer) =
                first.work.as_deref().and_then(|work| (work as &dyn Any).downcast_ref::<Transfer>())
        {
            // An earlier command of the replay may yet change the source, so it is not compared.
            plan.transfers(transfer, true);
        }
        let sequence =
            Sequence { script: self.clone(), commands: batch.commands.clone(), nanos: batch.nanos };
        Ok(Step { work: Some(Box::new(sequence)), plan })
    }
}

/// Puts each run of commands that `joins` accepts into one batch. The order of recording satisfies every dependency.
fn batch(commands: &[Arc<Recorded>], joins: impl Fn(&Recorded) -> bool) -> Vec<Batch> {
    let (mut batches, mut batch_of) = (Vec::new(), Vec::with_capacity(commands.len()));
    for run in commands.chunk_by(|before, after| joins(before) && joins(after)) {
        let start = batch_of.len();
        let earlier = |edges: fn(&Recorded) -> &Vec<usize>| {
            let mut indices: Vec<usize> = run
                .iter()
                .flat_map(|command| edges(command))
                .filter_map(|&to| batch_of.get(to).copied())
                .collect();
            indices.sort_unstable();
            indices.dedup();
            indices
        };
        let mut works = run.iter().filter_map(|command| command.work.as_ref());
        batches.push(Batch {
            commands: start..start + run.len(),
            wait_list: earlier(|command| &command.wait_list),
            ahead: earlier(|command| &command.ahead),
            nanos: works.try_fold(0, |sum: u64, work| Some(sum.saturating_add(work.nanos()?))),
        });
        batch_of.resize(start + run.len(), batches.len() - 1);
    }
    batches
}

/// The work of a batch. Only that of a single command can be shared among threads.
struct Sequence {
    script: Arc<Script>,
    commands: Range<usize>,
    nanos: Option<u64>,
}

impl Sequence {
    fn works(&self) -> impl Iterator<Item = &dyn Work> {
        self.script.commands[self.commands.clone()].iter().filter_map(|command| command.work.as_deref())
    }

    fn single(&self) -> Option<&dyn Work> {
        (self.commands.len() == 1).then(|| self.works().next())?
    }
}

impl Work for Sequence {
    fn units(&self) -> u64 {
        self.single().map_or(1, Work::units)
    }

    fn nanos(&self) -> Option<u64> {
        self.nanos
    }

    fn run(&self, units: Range<u64>) -> Outcome {
        match self.single() {
            Some(work) => work.run(units),
            None => self.works().try_for_each(|work| work.run(0..work.units())),
        }
    }
}

/// What one batch needs in one replay.
struct Step {
    work: Option<Box<dyn Work>>,
    plan: Option<Arc<Plan>>,
}

/// The work of a replay with children. They are made only now, so that an aborted replay has none.
struct Replay {
    script: Arc<Script>,
    one_by_one: bool,
    steps: Vec<Step>,
}

impl Work for Replay {
    fn units(&self) -> u64 {
        0
    }

    fn nanos(&self) -> Option<u64> {
        Some(0)
    }

    fn run(&self, _: Range<u64>) -> Outcome {
        Ok(())
    }

    fn conclude(self: Box<Self>, token: Token, _: Outcome) -> Fired {
        let (Self { script, one_by_one, steps }, parent) = (*self, &token.node().payload);
        let batches = if one_by_one { &script.singles } else { &script.batches };
        let outer_causes = parent.note.as_ref().map(|note| note.pending_causes());
        let children = Children::of(token.node());
        let (mut events, mut fired) = (Vec::<Event>::with_capacity(steps.len()), Fired::new());
        for (batch, Step { work, plan }) in batches.iter().zip(steps) {
            let first = &script.commands[batch.commands.start];
            let mut details = parent.child(Some(first.command), Stamps::queued(Timing::None));
            if let Some(outer_causes) = &outer_causes {
                let list =
                    |indices: &[usize]| Vec::from_iter(indices.iter().map(|&index| events[index].clone()));
                let (wait_list, ahead) = (list(&batch.wait_list), list(&batch.ahead));
                let ahead = if wait_list.is_empty() && ahead.is_empty() { outer_causes } else { &ahead };
                details.note = Some(Note::new(first.subject.clone(), plan, &wait_list, ahead));
                details.stamps = parent.stamps.inherited();
            }
            let mut child = Builder::new(details, work);
            children.collector().collect(child.node());
            for &index in batch.wait_list.iter().chain(&batch.ahead) {
                child.wait_for(&events[index].0, Edge::WaitList);
            }
            events.push(Event(child.node().clone()));
            fired.extend(child.arm());
        }
        if let Some(note) = &parent.note {
            note.adopt(events);
        }
        fired.extend(children.then(move |failure| {
            token.node().payload.stamps.end();
            match failure {
                None => token.complete(),
                Some(code) => token.fail(code),
            }
        }));
        fired
    }
}
