//! A launch whose code has checks compiled in. It tells them about the memory objects, and collects what they find.

use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use oxalis_driver::check::{Checks, Class, Footprint, Monitor, Surroundings, Watched};
use oxalis_driver::{OutOfMemory, check};
use parking_lot::Mutex;

use super::findings::Finding;
use super::shadow::{Access, Manner};
use super::{Classes, Plan};
use crate::process::PerProcess;
use crate::program::KernelWork;
use crate::scheduler::{Outcome, Work};
use crate::{Code, Error, MemFlags, Memory, SvmFlags, ensure};

impl Classes {
    /// What the compiler has to build into kernels for these classes.
    pub(crate) fn in_kernels(self) -> Checks {
        Checks {
            memory: self.contains(Self::MEMORY),
            races: self.contains(Self::RACES),
            barriers: self.contains(Self::BARRIERS),
            uninitialised: self.contains(Self::UNINITIALISED),
            footprints: self.intersects(Self::OF_COMMANDS),
        }
    }
}

/// A buffer or image argument.
pub(crate) struct Operand {
    pub(crate) index: usize,
    pub(crate) name: String,
    pub(crate) memory: Memory,
}

/// The names and addresses of a kernel's buffers.
type Loan = Vec<(String, Range<u64>)>;

/// The buffers of the kernels that have started and may have blocks to come. A block's pointers lead into these.
fn loans() -> &'static Mutex<Vec<Weak<Loan>>> {
    static LOANS: PerProcess<Mutex<Vec<Weak<Loan>>>> = PerProcess::new();
    LOANS.get_or_make(Mutex::default)
}

pub(crate) struct CheckedLaunch {
    work: KernelWork,
    operands: Vec<Operand>,
    plan: Option<Arc<Plan>>,
    /// Whether pointers in memory may lead to shared virtual memory.
    shares_memory: bool,
    /// Made if the kernel may enqueue. The launch lives until its descendants have ended.
    loan: OnceLock<Arc<Loan>>,
    /// Made when the command starts, since earlier commands decide which bytes are initialised.
    monitor: OnceLock<Result<Monitor, OutOfMemory>>,
}

impl CheckedLaunch {
    pub(crate) fn new(work: KernelWork, operands: Vec<Operand>, plan: Option<Arc<Plan>>) -> Self {
        Self { work, operands, plan, shares_memory: false, loan: OnceLock::new(), monitor: OnceLock::new() }
    }

    pub(crate) fn sharing_memory(self, shares_memory: bool) -> Self {
        Self { shares_memory, ..self }
    }

    fn watch(&self) -> Result<Monitor, OutOfMemory> {
        let watched = self.operands.iter().map(|Operand { index, memory, .. }| Watched {
            arg: *index,
            readable: !memory.flags().contains(MemFlags::WRITE_ONLY),
            writable: !memory.flags().contains(MemFlags::READ_ONLY),
            initialised: memory
                .shadow()
                .map(|shadow| shadow.initialised(memory.addresses()))
                .unwrap_or_default(),
        });
        self.work.launch.monitor(&watched.collect::<Vec<_>>(), self.surroundings(), Box::new(report))
    }

    fn surroundings(&self) -> Surroundings {
        let (launch, mut inherited) = (&self.work.launch, Vec::new());
        if launch.is_block() {
            inherited
                .extend(loans().lock().iter().filter_map(Weak::upgrade).flat_map(|loan| Vec::clone(&loan)));
        } else if launch.enqueues() {
            let lend = |Operand { index, name, memory }: &Operand| {
                let Range { start, end } = memory.addresses();
                (format!("argument {index} '{name}' of kernel {}", launch.name()), start as u64..end as u64)
            };
            let loan = self.loan.get_or_init(|| Arc::new(self.operands.iter().map(lend).collect()));
            let mut loans = loans().lock();
            loans.retain(|loan| loan.strong_count() > 0);
            loans.push(Arc::downgrade(loan));
        }
        Surroundings { shares_memory: self.shares_memory, inherited }
    }

    fn note_footprint(&self, plan: &Plan, footprint: Footprint, signals: bool, acquires: bool) {
        let Footprint { arg, read, written, atomically_read, atomically_written } = footprint;
        let Some(Operand { name, memory, .. }) = self.operands.iter().find(|operand| operand.index == arg)
        else {
            return;
        };
        let has_atomics =
            |memory: &Memory| memory.root_svm_flags().is_some_and(|flags| flags.contains(SvmFlags::ATOMICS));
        // Through such an allocation the kernel may hand the others to the host, or be handed them.
        let meets_host =
            (signals || acquires) && self.operands.iter().any(|other| has_atomics(&other.memory));
        let base = memory.as_ptr().addr();
        let parts = [
            (read, false, false),
            (written, true, false),
            (atomically_read, false, true),
            (atomically_written, true, true),
        ];
        for (offsets, writes, atomic) in parts {
            let manner = match memory.root_svm_flags() {
                None => Manner::Exclusive,
                Some(_) if meets_host || has_atomics(memory) => Manner::Concurrent,
                Some(_) => Manner::AmongKernels { atomic, signals, acquires },
            };
            let ranges = offsets.into_iter().map(|range| base + range.start..base + range.end).collect();
            plan.touches(Some(memory), Access { ranges, writes, through: Some(name.clone()), manner });
        }
    }
}

impl Work for CheckedLaunch {
    fn units(&self) -> u64 {
        self.work.units()
    }

    fn nanos(&self) -> Option<u64> {
        self.work.nanos()
    }

    fn run(&self, groups: Range<u64>) -> Outcome {
        let monitor = self.monitor.get_or_init(|| self.watch()).as_ref().map_err(|_| {
            Error::new(
                Code::OutOfResources,
                format!("there is no memory to check kernel {}", self.work.launch.name()),
            )
        })?;
        // SAFETY: as for the plain launch that this wraps.
        unsafe { self.work.launch.run_checked(monitor, groups) }.map_err(|_| self.work.out_of_memory())
    }

    fn finish(mut self: Box<Self>) -> Outcome {
        let Some(Ok(monitor)) = self.monitor.take() else { return Ok(()) };
        let outcome = monitor.finish();
        if let Some(plan) = &self.plan {
            if self.shares_memory {
                // It may have written any of the host's memory.
                plan.calls_host_code(&[]);
            }
            for footprint in outcome.footprints {
                self.note_footprint(plan, footprint, outcome.signals, outcome.acquires);
            }
        }
        ensure!(
            !outcome.failed,
            OutOfResources,
            "the checker has found a fault in kernel {}",
            self.work.launch.name()
        );
        Ok(())
    }
}

fn report(check::Finding { class, kernel, place, work_item, object, offset, message }: check::Finding) {
    let class = match class {
        Class::Memory => Classes::MEMORY,
        Class::Race => Classes::RACES,
        Class::Barrier => Classes::BARRIERS,
        Class::Uninitialised => Classes::UNINITIALISED,
    };
    let [x, y, z] = work_item;
    Finding::new(class, format!("{message}\nat {place}, in work-item ({x}, {y}, {z}) of kernel {kernel}"))
        .with("kernel", &kernel)
        .with("place", &place)
        .with("work_item", work_item)
        .with("object", object)
        .with("offset", offset)
        .report(format!("{kernel} {place}"));
}
