//! The bytes behind memory objects.
//!
//! They are only ever reached through raw pointers: commands and the host may race on them, which OpenCL allows.

use std::alloc::{self, Layout};
use std::ptr;

use crate::limits::BASE_ALIGNMENT;
use crate::{Result, ensure, shake};

pub(super) const HUGE_PAGE: usize = 2 << 20;

/// Large allocations start at different offsets in their first page. If all were page-aligned, the same
/// index of every buffer would compete for one cache set, and loads would falsely depend on stores.
const STAGGER: usize = 5 * BASE_ALIGNMENT;
const PAGE: usize = 4096;

/// An address that may be sent between threads. Whoever stores one says why it stays valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address(pub(crate) *mut u8);

// SAFETY: an address is only a number; each access through it is `unsafe` and justified where it happens.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

impl Address {
    pub(crate) fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

/// Memory aligned to [`BASE_ALIGNMENT`], and zeroed unless `OXALIS_SHAKE` is set.
pub(super) struct Allocation {
    pub(super) data: Address,
    source: Source,
}

enum Source {
    Heap(Layout),
    Pages { start: Address, length: usize },
}

impl Allocation {
    /// Allocates `size` bytes, which must be within the device's limit.
    pub(super) fn new(size: usize) -> Result<Self> {
        Self::aligned(size, BASE_ALIGNMENT)
    }

    /// The same at a multiple of `alignment`, a power of two from the base alignment to [`HUGE_PAGE`].
    pub(super) fn aligned(size: usize, alignment: usize) -> Result<Self> {
        let allocation = if size < HUGE_PAGE {
            Self::from_heap(size, alignment)
        } else {
            Self::from_pages(size, alignment)
        };
        ensure!(!allocation.data.0.is_null(), MemObjectAllocationFailure, "the system refused {size} bytes");
        if let Some(junk) = shake::junk() {
            // SAFETY: the allocation is new and has `size` bytes.
            unsafe { allocation.data.0.write_bytes(junk, size) };
        }
        Ok(allocation)
    }

    fn from_heap(size: usize, alignment: usize) -> Self {
        // With a spare byte, a pointer to the end is never taken for the start of another object.
        let layout = Layout::from_size_align((size + 1).next_multiple_of(BASE_ALIGNMENT), alignment)
            .expect("the size is small and the alignment a power of two");
        // SAFETY: the layout's size is not zero.
        Self { data: Address(unsafe { alloc::alloc_zeroed(layout) }), source: Source::Heap(layout) }
    }

    fn from_pages(size: usize, alignment: usize) -> Self {
        use std::sync::atomic::{AtomicUsize, Ordering};
        static NEXT_OFFSET: AtomicUsize = AtomicUsize::new(0);
        let stagger = NEXT_OFFSET.fetch_add(STAGGER, Ordering::Relaxed) % PAGE / alignment * alignment;
        let length = size + HUGE_PAGE + PAGE;
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping aliases nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, access, kind, -1, 0) };
        let source = Source::Pages { start: Address(start.cast()), length };
        if start == libc::MAP_FAILED {
            return Self { data: Address(ptr::null_mut()), source };
        }
        let aligned = start.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        // SAFETY: the range lies in the new mapping, and the advice changes no contents.
        unsafe { libc::madvise(aligned, size, libc::MADV_HUGEPAGE) };
        Self { data: Address(aligned.cast()).offset(stagger), source }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        match self.source {
            _ if self.data.0.is_null() => {}
            // SAFETY: allocated in `from_heap` with this layout.
            Source::Heap(layout) => unsafe { alloc::dealloc(self.data.0, layout) },
            // SAFETY: exactly the mapping that `from_pages` made.
            Source::Pages { start, length } => _ = unsafe { libc::munmap(start.0.cast(), length) },
        }
    }
}
