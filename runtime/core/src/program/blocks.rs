//! The blocks that a kernel may enqueue, and the launch of one.

use std::sync::Arc;

use oxalis_driver::{ArgKind, Argument, Binary, NdRange, enqueue};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::launch::KernelWork;
use crate::check::{self, CheckedLaunch, Classes};
use crate::limits::LOCAL_MEMORY_BYTES;
use crate::observe::{self, Activity, KernelLabel, Subject};
use crate::scheduler::Work;
use crate::{Code, Error, Result, WorkSize, ensure};

/// The block kernels of a program, by id.
pub(crate) struct Blocks {
    kernels: FxHashMap<u64, Arc<Block>>,
    /// Whether the program was compiled with `-g`, which makes a refused enqueue give its reason.
    pub(crate) is_debugged: bool,
}

pub(crate) struct Block {
    code: Arc<oxalis_driver::Kernel>,
    label: Arc<KernelLabel>,
}

/// A checked launch of a block, which may still lack its code.
pub(crate) struct BlockLaunch {
    block: Arc<Block>,
    range: NdRange,
    threads: usize,
    literal: SmallVec<[u8; 64]>,
    local_sizes: SmallVec<[u64; 2]>,
}

impl Blocks {
    pub(super) fn of(binary: &Binary, options: &Arc<str>) -> Self {
        let entry = |code: &Arc<oxalis_driver::Kernel>| {
            let (id, name) = enqueue::parse_block_kernel(&code.info().name)?;
            let label = Arc::new(KernelLabel { name: name.into(), options: options.clone() });
            Some((id, Arc::new(Block { code: code.clone(), label })))
        };
        Self {
            kernels: binary.blocks().iter().filter_map(entry).collect(),
            is_debugged: binary.is_debugged(),
        }
    }

    pub(crate) fn get(&self, id: u64) -> Option<&Arc<Block>> {
        self.kernels.get(&id)
    }
}

impl Block {
    pub(crate) fn max_work_group_size(&self) -> usize {
        self.code.info().max_work_group_size
    }

    /// The size of a work-group over a range, or zeros if that is empty.
    pub(crate) fn local_size(&self, range: &enqueue::NdRange, threads: usize) -> Result<[usize; 3]> {
        Ok(self.group_in(&self.check_range(range)?, threads))
    }

    fn group_in(&self, range: &NdRange, threads: usize) -> [usize; 3] {
        if range.global.contains(&0) { [0; 3] } else { self.code.local_size(range, threads) }
    }

    fn check_range(&self, range: &enqueue::NdRange) -> Result<NdRange> {
        let &enqueue::NdRange { dimensions, offset, global, local } = range;
        let dimensions = dimensions as usize;
        let is_given = local.iter().take(dimensions).any(|&size| size != 0);
        WorkSize { dimensions, offset, global, local: is_given.then_some(local) }.check(self.code.info())
    }

    /// Checks the sizes and copies the arguments.
    ///
    /// # Safety
    /// The pointers of `call` lead to this block's arguments, and the block must stay within its memory when it runs.
    pub(crate) unsafe fn launch(
        self: &Arc<Self>,
        call: &enqueue::Block,
        threads: usize,
    ) -> Result<BlockLaunch> {
        let (info, range) = (self.code.info(), self.check_range(&call.range)?);
        let kinds = || info.signature.args.iter().map(|arg| arg.kind);
        let literal = match kinds().next() {
            // SAFETY: the caller vouches for the literal.
            Some(ArgKind::Aggregate { size, .. }) if size > 0 => unsafe {
                SmallVec::from_slice(std::slice::from_raw_parts(call.literal, size as usize))
            },
            _ => SmallVec::new(),
        };
        // SAFETY: the caller vouches for a size for each local argument.
        let size_of_argument = |index| unsafe { call.local_sizes.add(index).read_unaligned() };
        let local_sizes: SmallVec<_> = (0..kinds().skip(1).len()).map(size_of_argument).collect();
        ensure!(!local_sizes.contains(&0), InvalidArgSize, "a local argument has a size of zero");
        let needed = local_sizes.iter().copied().fold(info.local_bytes, u64::saturating_add);
        ensure!(
            needed <= LOCAL_MEMORY_BYTES as u64,
            OutOfResources,
            "the block needs {needed} bytes of local memory, and the device has {LOCAL_MEMORY_BYTES}"
        );
        Ok(BlockLaunch { block: self.clone(), range, threads, literal, local_sizes })
    }
}

impl BlockLaunch {
    pub(crate) fn argument_bytes(&self) -> usize {
        self.literal.len() + size_of_val(&self.local_sizes[..])
    }

    /// Whether the block may enqueue commands itself.
    pub(crate) fn enqueues(&self) -> bool {
        self.block.code.info().enqueues
    }

    pub(crate) fn subject(&self) -> Subject {
        let (global, local) = (self.range.global, self.block.group_in(&self.range, self.threads));
        Subject::Kernel { label: self.block.label.clone(), global, local, compile: 0 }
    }

    /// Generates code if there is none yet. An empty launch has no work.
    pub(crate) fn into_work(self, context: u64) -> Result<Option<Box<dyn Work>>> {
        if self.range.global.contains(&0) {
            return Ok(None);
        }
        let Block { code, label } = &*self.block;
        let locals = self.local_sizes.iter().map(|&size| Argument::Local(size as usize));
        let arguments = [Argument::Bytes(&self.literal)].into_iter().chain(locals);
        let launch = code.prepare(&self.range, self.threads, arguments);
        let launch = launch.map_err(|error| Error::new(Code::OutOfResources, error.log))?;
        if let Some(time) = launch.compile_time() {
            let activity = Activity::Compile { context, step: "codegen", detail: &label.name };
            observe::Span::began_ago(time.as_nanos() as u64).end(activity);
        }
        let plain = KernelWork::without_objects(launch, self.range.global);
        Ok(Some(if check::is_on(Classes::OF_KERNELS) {
            Box::new(CheckedLaunch::new(plain, Vec::new(), None))
        } else {
            Box::new(plain)
        }))
    }
}
