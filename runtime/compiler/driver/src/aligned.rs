//! Zeroed memory that kernels reach by address.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

use crate::OutOfMemory;

/// The strictest alignment that a variable can ask for.
pub const PAGE: usize = 4096;

/// A page-aligned allocation. Pages that are never touched are never committed.
pub struct Aligned {
    allocation: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the allocation is owned, and handed out only as a raw pointer.
unsafe impl Send for Aligned {}
// SAFETY: likewise.
unsafe impl Sync for Aligned {}

impl Aligned {
    pub fn new(bytes: usize) -> Result<Self, OutOfMemory> {
        // Aligning by hand keeps this a plain `calloc`, which does not write fresh pages.
        let layout = bytes.checked_add(PAGE).and_then(|padded| Layout::array::<u8>(padded).ok());
        let layout = layout.ok_or(OutOfMemory)?;
        // SAFETY: the size is not zero.
        let allocation = NonNull::new(unsafe { alloc_zeroed(layout) }).ok_or(OutOfMemory)?;
        Ok(Self { allocation, layout })
    }

    pub fn len(&self) -> usize {
        self.layout.size() - PAGE
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.allocation.as_ptr().map_addr(|address| address.next_multiple_of(PAGE))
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
