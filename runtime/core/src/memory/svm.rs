//! Shared virtual memory: allocations that the host and kernels know by the same addresses.
//!
//! Any memory of the host's can be shared. An allocation adds what a bare address lacks: bounds, for the code
//! generator and the checker, and a lifetime. It is a buffer that the application never sees, which its context
//! holds until it is freed, and commands hold until they end.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::RwLock;

use super::storage::HUGE_PAGE;
use super::{Allocation, Backing, Memory};
use crate::limits::BASE_ALIGNMENT;
use crate::{Context, MemFlags, Result, bail, ensure, hardware};

bitflags::bitflags! {
    /// `cl_svm_mem_flags`: how an allocation of shared virtual memory is used.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SvmFlags: u64 {
        /// Kernels read and write it. This is the default.
        const READ_WRITE = MemFlags::READ_WRITE.bits();
        /// Kernels only write it.
        const WRITE_ONLY = MemFlags::WRITE_ONLY.bits();
        /// Kernels only read it.
        const READ_ONLY = MemFlags::READ_ONLY.bits();
        /// The host uses it without mapping it.
        const FINE_GRAIN_BUFFER = 1 << 10;
        /// Atomic operations order the accesses of the host and of running kernels.
        const ATOMICS = 1 << 11;
    }
}

/// What a context knows of shared virtual memory.
#[derive(Default)]
pub(crate) struct SharedMemory {
    /// By their first address.
    allocations: RwLock<BTreeMap<usize, Memory>>,
    is_in_use: AtomicBool,
}

impl Context {
    /// Allocates `size` zero bytes of shared virtual memory, which keep the context alive until they are
    /// [freed](Self::svm_free). An `alignment` of zero suits every type.
    pub fn svm_alloc(&self, flags: SvmFlags, size: usize, alignment: usize) -> Result<NonNull<u8>> {
        let (access, limit) = (MemFlags::from_bits_truncate(flags.bits()), hardware::max_allocation());
        access.check(std::ptr::null_mut())?;
        ensure!(
            flags.contains(SvmFlags::FINE_GRAIN_BUFFER) || !flags.contains(SvmFlags::ATOMICS),
            InvalidValue,
            "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER"
        );
        ensure!(
            (1..=limit).contains(&(size as u64)),
            InvalidBufferSize,
            "size is {size}, not from 1 to {limit}"
        );
        ensure!(
            alignment == 0 || alignment.is_power_of_two() && alignment <= HUGE_PAGE,
            InvalidValue,
            "alignment is {alignment}, not a power of two up to {HUGE_PAGE}"
        );
        let storage = Allocation::aligned(size, alignment.max(BASE_ALIGNMENT))?;
        let allocation = Memory::assemble(self, access, Backing::Svm(storage, flags), size, None);
        let start = NonNull::new(allocation.as_ptr()).expect("an allocation has an address");
        self.shared_memory().allocations.write().insert(start.addr().get(), allocation);
        self.declare_svm_use();
        Ok(start)
    }

    /// Frees what [`svm_alloc`](Self::svm_alloc) gave. Its bytes last until the commands and buffers that were
    /// given them are done.
    pub fn svm_free(&self, pointer: *mut u8) -> Result<()> {
        if let Some(shadow) = self.take_allocation(pointer)?.as_ref().and_then(Memory::shadow) {
            shadow.free_by_host();
        }
        Ok(())
    }

    /// Takes the allocation that starts at `pointer` out of the context. Null has none.
    pub(crate) fn take_allocation(&self, pointer: *mut u8) -> Result<Option<Memory>> {
        let allocation = self.shared_memory().allocations.write().remove(&pointer.addr());
        if allocation.is_none() && !pointer.is_null() {
            bail!(InvalidValue, "svm_pointer {pointer:p} is not the start of an allocation of the context");
        }
        Ok(allocation)
    }

    /// Says that kernels may reach memory that is not among their arguments, which the checker must then allow.
    /// Making an allocation or passing a pointer says so too.
    pub fn declare_svm_use(&self) {
        self.shared_memory().is_in_use.store(true, Relaxed);
    }

    /// Whether that has been [declared](Self::declare_svm_use).
    pub fn uses_svm(&self) -> bool {
        self.shared_memory().is_in_use.load(Relaxed)
    }

    /// The allocation that holds the byte at `pointer`.
    pub(crate) fn allocation_at(&self, pointer: *const u8) -> Option<Memory> {
        let allocations = self.shared_memory().allocations.read();
        let (_, allocation) = allocations.range(..=pointer.addr()).next_back()?;
        allocation.addresses().contains(&pointer.addr()).then(|| allocation.clone())
    }
}

impl Memory {
    /// Whether this is a buffer, or a sub-buffer of one, that uses an allocation of shared virtual memory.
    pub fn uses_svm_pointer(&self) -> bool {
        self.image_info().is_none() && self.root_svm_flags().is_some()
    }

    /// The flags of the allocation that this object is, or lies in.
    pub(crate) fn root_svm_flags(&self) -> Option<SvmFlags> {
        self.root().svm_flags()
    }

    /// How this allocation of shared virtual memory was asked for, if it is one.
    pub(crate) fn svm_flags(&self) -> Option<SvmFlags> {
        match self.0.backing {
            Backing::Svm(_, flags) => Some(flags),
            _ => None,
        }
    }

    /// The bytes from `pointer`, which lies in this object, to its end.
    pub(crate) fn bytes_from(&self, pointer: *const u8) -> usize {
        self.addresses().end - pointer.addr()
    }
}
