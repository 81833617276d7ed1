//! The work of a kernel command: its checked sizes, and its arguments as they were when it was enqueued.

use std::ops::Range;
use std::sync::Arc;

use oxalis_driver::{Argument, KernelInfo, Launch, NdRange};
use smallvec::SmallVec;

use super::Blocks;
use super::kernel::{Bound, Compiled, Kernel, local_bytes};
use crate::check::{self, CheckedLaunch, Classes, Operand, Plan};
use crate::limits::{LOCAL_MEMORY_BYTES, MAX_WORK_GROUP_SIZE, SUB_GROUP_SIZE};
use crate::observe::{self, Activity, Subject};
use crate::scheduler::{Outcome, Work};
use crate::{Code, Context, Device, Error, Memory, Queue, Result, bail, ensure};

/// A cautious figure for the instructions of work-items that a thread runs in a nanosecond.
const INSTRUCTIONS_PER_NANO: u64 = 16;

/// The index space of a launch. Entries past `dimensions` are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkSize {
    /// From 1 to 3.
    pub dimensions: usize,
    /// The first global id.
    pub offset: [usize; 3],
    /// The number of work-items. If one is zero, the command runs nothing.
    pub global: [usize; 3],
    /// The size of a work-group, or `None` to let the compiler choose. It must divide `global`, unless the
    /// program allows non-uniform work-groups.
    pub local: Option<[usize; 3]>,
}

impl WorkSize {
    /// This many work-items, from zero, in work-groups of the compiler's choice.
    pub fn new<const N: usize>(global: [usize; N]) -> Self {
        Self { dimensions: N, offset: [0; 3], global: padded(&global, 1), local: None }
    }

    /// The same in work-groups of the given size.
    pub fn in_groups_of<const N: usize>(self, local: [usize; N]) -> Self {
        Self { local: Some(padded(&local, 1)), ..self }
    }

    /// The number of work-groups, if the local size is given.
    pub fn groups(&self) -> Option<usize> {
        let mut sides = self.global.iter().zip(self.local?).take(self.dimensions);
        sides.try_fold(1, |groups: usize, (global, local)| groups.checked_mul(global.div_ceil(local.max(1))))
    }

    pub(super) fn check(&self, kernel: &KernelInfo) -> Result<NdRange> {
        let dimensions = self.dimensions;
        ensure!(
            (1..=3).contains(&dimensions),
            InvalidWorkDimension,
            "work_dim is {dimensions}, not 1, 2 or 3"
        );
        let (offset, global) = (padded(&self.offset[..dimensions], 0), padded(&self.global[..dimensions], 1));
        ensure!(
            global.iter().try_fold(1, |items: usize, &size| items.checked_mul(size)).is_some(),
            InvalidGlobalWorkSize,
            "global_work_size {global:?} has more work-items than size_t can count"
        );
        ensure!(
            (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some()),
            InvalidGlobalOffset,
            "global_work_offset {offset:?} plus global_work_size {global:?} overflows size_t"
        );
        let local =
            self.local.map(|local| padded(&local[..dimensions], 1)).or_else(|| required_local_size(kernel));
        ensure!(
            local.is_none_or(|local| !local.contains(&0)),
            InvalidWorkGroupSize,
            "local_work_size has a side of zero"
        );
        if let Some(local) = local.filter(|_| !global.contains(&0)) {
            check_local_size(local, global, kernel)?;
        }
        Ok(NdRange { dimensions: dimensions as u32, offset, global, local })
    }
}

fn padded(sizes: &[usize], padding: usize) -> [usize; 3] {
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(padding))
}

/// The local size of a launch that gives none, if the kernel leaves no choice.
fn required_local_size(kernel: &KernelInfo) -> Option<[usize; 3]> {
    let row_of = |sub_groups: usize| [sub_groups.saturating_mul(SUB_GROUP_SIZE), 1, 1];
    kernel.signature.required_local_size.or(kernel.signature.required_sub_groups.map(row_of))
}

fn check_local_size(local: [usize; 3], global: [usize; 3], kernel: &KernelInfo) -> Result<()> {
    let (name, limit) = (&kernel.name, kernel.max_work_group_size);
    ensure!(
        local.iter().all(|&size| size <= MAX_WORK_GROUP_SIZE),
        InvalidWorkItemSize,
        "local_work_size {local:?} has a side above the device's {MAX_WORK_GROUP_SIZE}"
    );
    ensure!(
        (1..=limit).contains(&local.iter().product()),
        InvalidWorkGroupSize,
        "local_work_size {local:?} does not have from 1 to {limit} work-items, as kernel {name} needs"
    );
    if let Some(required) = kernel.signature.required_local_size {
        ensure!(
            local == required,
            InvalidWorkGroupSize,
            "local_work_size is {local:?}, but {name} requires {required:?}"
        );
    }
    if let Some(required) = kernel.signature.required_sub_groups {
        ensure!(
            local.iter().product::<usize>().div_ceil(SUB_GROUP_SIZE) == required,
            InvalidWorkGroupSize,
            "local_work_size {local:?} does not make the {required} sub-groups of {SUB_GROUP_SIZE} that {name} requires"
        );
    }
    ensure!(
        kernel.non_uniform || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
        InvalidWorkGroupSize,
        "the work-group size {local:?} does not divide global_work_size {global:?}, as it must before -cl-std=CL2.0 \
         and with -cl-uniform-work-group-size"
    );
    Ok(())
}

type MaybeWork = Option<Box<dyn Work>>;
/// For each argument that is an object or a pointer, in order: the object, or the allocation that it points into.
type Objects = SmallVec<[Option<Memory>; 6]>;

pub(crate) struct KernelWork {
    pub(crate) launch: Launch,
    global: [usize; 3],
    _keep_alive: Objects,
}

impl KernelWork {
    /// The error of a launch whose work-groups cannot start.
    pub(crate) fn out_of_memory(&self) -> Error {
        let (name, local) = (self.launch.name(), self.launch.local_size());
        let problem = format!(
            "there is no memory for the local and private variables of kernel {name}, in work-groups of {local:?}"
        );
        Error::new(Code::OutOfResources, problem)
    }

    /// The launch of a block, whose memory its ancestors keep alive.
    pub(super) fn without_objects(launch: Launch, global: [usize; 3]) -> Self {
        Self { launch, global, _keep_alive: Objects::new() }
    }
}

impl Work for KernelWork {
    fn units(&self) -> u64 {
        self.launch.groups()
    }

    fn nanos(&self) -> Option<u64> {
        let items = self.global.iter().product::<usize>() as u64;
        Some((self.launch.cost()?.saturating_mul(items) / INSTRUCTIONS_PER_NANO).saturating_add(self.units()))
    }

    fn run(&self, groups: Range<u64>) -> Outcome {
        // SAFETY: the scheduler stays within `units`, this value keeps the arguments' memory alive, and the caller
        // of `Kernel::launch` vouched for the kernel.
        unsafe { self.launch.run(groups) }.map_err(|_| self.out_of_memory())
    }
}

impl Kernel {
    /// The local size that a launch on `queue` would have, with the arguments as they are set now.
    pub fn suggested_local_size(&self, queue: &Queue, size: &WorkSize) -> Result<[usize; 3]> {
        let range = self.range_on(queue, &WorkSize { local: None, ..*size })?;
        let code = &self.compiled_for(queue.device())?.code;
        live_objects(queue.context(), code.info(), &self.0.args.lock())?;
        ensure!(
            !range.global.contains(&0),
            InvalidGlobalWorkSize,
            "global_work_size is NULL or has a side of zero"
        );
        Ok(code.local_size(&range, queue.device().compute_units() as usize))
    }

    /// Checks all of a launch on `queue` but its arguments.
    pub(crate) fn range_on(&self, queue: &Queue, size: &WorkSize) -> Result<NdRange> {
        let is_at_home = self.program().context() == queue.context();
        ensure!(is_at_home, InvalidContext, "kernel is not of the queue's context");
        size.check(self.compiled_for(queue.device())?.code.info())
    }

    /// Checks a launch, captures the arguments and generates code if there is none yet. An empty one has no work.
    ///
    /// # Safety
    /// The kernel must stay within its memory objects when it is run with these sizes and arguments.
    pub(crate) unsafe fn launch(
        &self,
        device: &Device,
        size: &WorkSize,
        plan: Option<&Arc<Plan>>,
    ) -> Result<(MaybeWork, impl FnOnce() -> Subject + use<'_>)> {
        let Compiled { code, label, blocks } = self.compiled_for(device)?;
        let args = self.0.args.lock();
        let objects = live_objects(self.program().context(), code.info(), &args)?;
        let range = size.check(code.info())?;
        let needed = local_bytes(code.info(), &args);
        ensure!(
            needed <= LOCAL_MEMORY_BYTES as u64,
            OutOfResources,
            "kernel {} needs {needed} bytes of local memory, and the device has {LOCAL_MEMORY_BYTES}",
            label.name
        );

        let (global, mut local, mut compile, mut work) = (range.global, [0; 3], 0, None);
        if !global.contains(&0) {
            let launch = code.prepare(&range, device.compute_units() as usize, arguments(&args, &objects));
            let launch = launch.map_err(|error| Error::new(Code::OutOfResources, error.log))?;
            if let Some(time) = launch.compile_time() {
                compile = time.as_nanos() as u64;
                let context = self.program().context().id();
                observe::Span::began_ago(compile).end(Activity::Compile {
                    context,
                    step: "codegen",
                    detail: &label.name,
                });
            }
            local = launch.local_size();
            if let Some(plan) = plan.filter(|_| blocks.is_some()) {
                // The checker cannot tell which objects a block's pointers lead to.
                plan.calls_host_code(&Vec::from_iter(objects.iter().flatten().cloned()));
            }
            let operands = check::is_on(Classes::OF_KERNELS).then(|| operands(code.info(), &args, &objects));
            let plain = KernelWork { launch, global, _keep_alive: objects };
            work = Some::<Box<dyn Work>>(match operands {
                None => Box::new(plain),
                Some(operands) => Box::new(
                    CheckedLaunch::new(plain, operands, plan.cloned())
                        .sharing_memory(self.program().context().uses_svm()),
                ),
            });
        }
        tracing::debug!(target: "oxalis::launch", kernel = &*label.name, ?global, ?local, "launch");
        Ok((work, move || Subject::Kernel { label: label.clone(), global, local, compile }))
    }

    /// The blocks of the kernel's program, if the kernel may enqueue.
    #[inline]
    pub(crate) fn blocks(&self, device: &Device) -> Option<&Arc<Blocks>> {
        // Most kernels enqueue on no device, and are spared the search for this one.
        self.0.compiled.iter().flatten().find(|compiled| compiled.blocks.is_some())?;
        self.compiled_for(device).ok()?.blocks.as_ref()
    }

    pub(super) fn compiled_for(&self, device: &Device) -> Result<&Compiled> {
        match device.positions_in(self.program().devices()).find_map(|slot| self.0.compiled[slot].as_ref()) {
            Some(compiled) => Ok(compiled),
            None => {
                bail!(InvalidProgramExecutable, "the kernel's program is not built for the queue's device")
            }
        }
    }
}

/// Checks that every argument is set, and takes hold of the memory objects among them.
fn live_objects(context: &Context, kernel: &KernelInfo, args: &[Bound]) -> Result<Objects> {
    let mut objects = Objects::new();
    for (index, arg) in args.iter().enumerate() {
        match arg {
            Bound::Unset => bail!(InvalidKernelArgs, "argument {index} of kernel {} is not set", kernel.name),
            Bound::Memory(memory) => match memory.upgrade() {
                Some(memory) => objects.push(Some(memory)),
                None => {
                    bail!(InvalidKernelArgs, "argument {index} of kernel {} has been released", kernel.name)
                }
            },
            Bound::Pointer(address) => objects.push(context.object_at(address.0)),
            _ => {}
        }
    }
    Ok(objects)
}

/// The objects whose use the checker follows.
fn operands(kernel: &KernelInfo, args: &[Bound], objects: &Objects) -> Vec<Operand> {
    let indices =
        (0..args.len()).filter(|&index| matches!(args[index], Bound::Memory(_) | Bound::Pointer(_)));
    let operand = |(index, memory): (usize, &Option<Memory>)| {
        let memory = memory.clone().filter(|memory| memory.pipe_info().is_none())?;
        Some(Operand { index, name: kernel.signature.args[index].name.clone(), memory })
    };
    indices.zip(objects).filter_map(operand).collect()
}

fn arguments<'a>(args: &'a [Bound], objects: &'a Objects) -> impl Iterator<Item = Argument<'a>> {
    let mut objects = objects.iter();
    let mut next_object = move || objects.next().and_then(Option::as_ref);
    args.iter().map(move |arg| match arg {
        Bound::Value(bytes) => Argument::Bytes(bytes),
        Bound::Local(size) => Argument::Local(*size),
        Bound::Sampler(bits) => Argument::Sampler(*bits),
        Bound::Null | Bound::Unset => Argument::Buffer(std::ptr::null_mut(), 0),
        Bound::Memory(_) => {
            let memory = next_object().expect("there is an object for each such argument");
            if let Some(handle) = memory.pipe_handle() {
                return Argument::Handle(handle);
            }
            memory.descriptor().map_or(Argument::Buffer(memory.as_ptr(), memory.size()), Argument::Image)
        }
        Bound::Pointer(address) => {
            let allocation = next_object().map(|allocation| (allocation.as_ptr(), allocation.size()));
            Argument::Shared { address: address.0, allocation }
        }
    })
}
