//! A kernel with its arguments and sizes, ready for any thread to run.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use oxalis_check::Bound;
use oxalis_host::image::Descriptor;
use oxalis_ir::abi::{ALIGN, ArgLayout, Header};
use smallvec::SmallVec;

use crate::aligned::Aligned;
use crate::codegen::Code;

/// A thread keeps scratch memory up to this size between launches.
const KEPT_SCRATCH_BYTES: usize = 64 << 20;

/// Scratch memory begins with the local variables of any kernel, so it has the strictest alignment they can ask for.
const SCRATCH_ALIGN: usize = oxalis_clc::limits::ALIGNMENT as usize;

thread_local! {
    static SCRATCH: Cell<Option<Aligned>> = const { Cell::new(None) };
}

/// Memory could not be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("out of memory")]
pub struct OutOfMemory;

/// The sizes of a launch. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// From 1 to 3.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [usize; 3],
    /// The number of work-items; none is 0.
    pub global: [usize; 3],
    /// The size of a work-group, or none to let the compiler choose. Where it does not divide the global size, the
    /// last groups are smaller.
    pub local: Option<[usize; 3]>,
}

/// The value of one kernel argument, of the kind that the kernel's signature names.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A scalar, vector or aggregate of the right size.
    Bytes(&'a [u8]),
    /// A global or constant pointer to this many bytes.
    Buffer(*mut u8, usize),
    /// A pointer into shared virtual memory.
    Shared {
        /// What the kernel gets.
        address: *mut u8,
        /// The start and size of the allocation that holds it; none for memory of the host's own.
        allocation: Option<(*mut u8, usize)>,
    },
    /// A pipe or a device queue.
    Handle(u64),
    /// This many bytes of local memory.
    Local(usize),
    /// An image.
    Image(Descriptor),
    /// A sampler's bits.
    Sampler(u32),
}

pub(crate) type Words = SmallVec<[u64; 40]>;

/// A launch block, and what its arguments need.
pub(crate) struct Block {
    pub words: Words,
    /// The words point into this.
    _images: Vec<Descriptor>,
    local_bytes: usize,
    /// The size of the largest buffer or image.
    pub largest_object: u64,
    /// Whether no two buffers overlap.
    pub disjoint: bool,
    /// Whether some pointer is not the start of a known object.
    pub interior: bool,
    /// One per argument, if the launch is checked.
    pub bounds: Vec<Bound>,
}

impl Block {
    /// `local_bytes` is the local memory that the kernel declares.
    pub fn new<'a>(
        header: &Header,
        layout: &ArgLayout,
        mut local_bytes: usize,
        is_checked: bool,
        args: impl IntoIterator<Item = Argument<'a>>,
    ) -> Self {
        let mut words = Words::from_elem(0, layout.size.div_ceil(8));
        // SAFETY: the words begin with room for a header and have its alignment, and any bytes are valid words.
        let bytes = unsafe {
            words.as_mut_ptr().cast::<Header>().write(*header);
            std::slice::from_raw_parts_mut(words.as_mut_ptr().cast::<u8>(), layout.size)
        };
        let (mut images, mut bounds, mut largest_object) = (Vec::new(), Vec::new(), 0);
        let mut interior = false;
        let mut buffers = SmallVec::<[(usize, usize); 8]>::new();
        for (&offset, arg) in layout.offsets.iter().zip(args) {
            let mut put = |value: &[u8]| bytes[offset..][..value.len()].copy_from_slice(value);
            let mut bound = Bound::Value;
            match arg {
                Argument::Bytes(value) => put(value),
                Argument::Sampler(bits) => put(&bits.to_ne_bytes()),
                Argument::Buffer(address, size) => {
                    put(&(address as usize).to_ne_bytes());
                    largest_object = largest_object.max(size as u64);
                    buffers.push((address as usize, size));
                    bound = Bound::Buffer(address as u64, size as u64);
                }
                Argument::Shared { address, allocation } => {
                    put(&(address as usize).to_ne_bytes());
                    let (start, size) =
                        allocation.map_or((0, usize::MAX), |(start, size)| (start as usize, size));
                    largest_object = largest_object.max(size as u64);
                    buffers.push((start, size));
                    interior |= start != address as usize;
                    bound = allocation.map_or(Bound::Opaque, |_| Bound::Buffer(start as u64, size as u64));
                }
                Argument::Handle(handle) => {
                    put(&handle.to_ne_bytes());
                    bound = Bound::Opaque;
                }
                Argument::Local(size) => {
                    let start = local_bytes.next_multiple_of(ALIGN);
                    put(&start.to_ne_bytes());
                    local_bytes = start + size;
                    bound = Bound::Local(start as u64, size as u64);
                }
                Argument::Image(image) => {
                    if images.is_empty() {
                        // Room for all, so that no descriptor moves after its address is taken.
                        images.reserve_exact(layout.offsets.len());
                    }
                    let address = std::ptr::from_ref(images.push_mut(image)) as u64;
                    put(&address.to_ne_bytes());
                    let [width, height, depth] = image.size.map(u64::from);
                    let extent = (width * 16).max(height * image.row_pitch).max(depth * image.slice_pitch);
                    largest_object = largest_object.max(extent);
                    bound = Bound::Image(address, image);
                }
            }
            if is_checked {
                bounds.push(bound);
            }
        }
        buffers.sort_unstable();
        let disjoint = buffers.is_sorted_by(|(first, size), (next, _)| first + size <= *next);
        Self { words, _images: images, local_bytes, largest_object, disjoint, interior, bounds }
    }
}

/// A box of smaller work-groups, at the far side of a launch that is not uniform.
pub(crate) struct Rim {
    pub code: Arc<Code>,
    words: Words,
}

impl Rim {
    pub fn new(code: Arc<Code>, block: &Block, header: Header) -> Self {
        let mut words = block.words.clone();
        // SAFETY: the words begin with a header.
        unsafe { words.as_mut_ptr().cast::<Header>().write(header) };
        Self { code, words }
    }
}

pub(crate) fn header_of(words: &Words) -> &Header {
    // SAFETY: `Block::new` wrote it there.
    unsafe { &*words.as_ptr().cast() }
}

/// A launch block, with the code that reads it.
pub struct Launch {
    pub(crate) code: Arc<Code>,
    pub(crate) block: Block,
    /// The boxes after the first.
    pub(crate) rims: Vec<Rim>,
    pub(crate) compile_time: Option<Duration>,
}

// SAFETY: a launch is immutable, and its pointers are only followed by the unsafe `run`.
unsafe impl Send for Launch {}
// SAFETY: likewise.
unsafe impl Sync for Launch {}

impl Launch {
    pub(crate) fn header(&self) -> &Header {
        header_of(&self.block.words)
    }

    /// Each box's code and launch block.
    pub(crate) fn boxes(&self) -> impl Iterator<Item = (&Code, &Words)> {
        [(&*self.code, &self.block.words)]
            .into_iter()
            .chain(self.rims.iter().map(|rim| (&*rim.code, &rim.words)))
    }

    /// The number of work-groups.
    pub fn groups(&self) -> u64 {
        self.header().group_count.iter().product()
    }

    /// The size of a work-group, as given or chosen.
    pub fn local_size(&self) -> [usize; 3] {
        self.header().enqueued_local_size.map(|size| size as usize)
    }

    /// A bound on the instructions that one work-item runs, if it has no loop and makes no call.
    pub fn cost(&self) -> Option<u64> {
        self.code.cost
    }

    /// The name of the kernel, or the label of a block.
    pub fn name(&self) -> &str {
        oxalis_host::enqueue::parse_block_kernel(&self.code.name).map_or(&self.code.name, |(_, label)| label)
    }

    /// How long preparing this launch spent on generating or loading code, if it had to.
    pub fn compile_time(&self) -> Option<Duration> {
        self.compile_time
    }

    /// Runs some of the work-groups on this thread. The floating-point mode is set and restored.
    ///
    /// # Safety
    /// `groups` must be within [`Launch::groups`]. The memory that the arguments point to must be alive, and the
    /// kernel must stay inside it.
    pub unsafe fn run(&self, groups: Range<u64>) -> Result<(), OutOfMemory> {
        assert!(self.code.plan.is_none(), "checked code needs a monitor");
        self.with_scratch(|local, arena| {
            let mut first = 0;
            for (code, words) in self.boxes() {
                let count = header_of(words).box_groups.iter().product();
                let [start, end] =
                    [groups.start, groups.end].map(|group| group.saturating_sub(first).min(count));
                if start < end {
                    // SAFETY: the block was laid out for this code, and the caller vouches for the rest.
                    unsafe { code.run(words.as_ptr().cast(), start..end, local, arena) };
                }
                first += count;
            }
        })
    }

    /// Lends `work` this thread's local memory and arena, both large enough for this launch.
    pub(crate) fn with_scratch<T>(&self, work: impl FnOnce(*mut u8, *mut u8) -> T) -> Result<T, OutOfMemory> {
        let arena_start = self.block.local_bytes.next_multiple_of(crate::aligned::PAGE);
        let arenas = self.boxes().map(|(code, words)| code.arena.bytes(header_of(words).local_size));
        let bytes = arena_start + arenas.max().unwrap_or(0) as usize;
        // The thread's storage is gone when this runs from an exit handler.
        let kept = SCRATCH.try_with(Cell::take).ok().flatten().filter(|scratch| scratch.len() >= bytes);
        let scratch = kept.map_or_else(|| Aligned::new(bytes, SCRATCH_ALIGN), Ok)?;
        let [local, arena, end] = [0, arena_start, bytes].map(|offset| scratch.as_ptr().wrapping_add(offset));
        let result = oxalis_host::space::with_scratch(local..end, arena, || work(local, arena));
        if scratch.len() <= KEPT_SCRATCH_BYTES {
            _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
        }
        Ok(result)
    }
}
