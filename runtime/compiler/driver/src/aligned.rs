//! Zeroed memory that kernels reach by address.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

use crate::OutOfMemory;

pub const PAGE: usize = 4096;

/// An aligned allocation. Pages that are never touched are never committed.
pub struct Aligned {
    allocation: NonNull<u8>,
    layout: Layout,
    align: usize,
}

// SAFETY: the allocation is owned, and handed out only as a raw pointer.
unsafe impl Send for Aligned {}
// SAFETY: likewise.
unsafe impl Sync for Aligned {}

impl Aligned {
    /// The alignment is at least a page's.
    pub fn new(bytes: usize, align: usize) -> Result<Self, OutOfMemory> {
        let align = align.max(PAGE);
        // Aligning by hand keeps this a plain `calloc`, which does not write fresh pages.
        let layout = bytes.checked_add(align).and_then(|padded| Layout::array::<u8>(padded).ok());
        let layout = layout.ok_or(OutOfMemory)?;
        // SAFETY: the size is not zero.
        let allocation = NonNull::new(unsafe { alloc_zeroed(layout) }).ok_or(OutOfMemory)?;
        Ok(Self { allocation, layout, align })
    }

    pub fn len(&self) -> usize {
        self.layout.size() - self.align
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.allocation.as_ptr().map_addr(|address| address.next_multiple_of(self.align))
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: the range is inside the zeroed allocation, which is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.as_ptr(), self.len()) }
    }
}

impl Drop for Aligned {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { dealloc(self.allocation.as_ptr(), self.layout) }
    }
}
