//! Buffers that kernels may be given by address instead of as objects.
//!
//! No buffer ever moves, so an address needs no pinning. Knowing which buffer it lies in lets a launch keep that
//! buffer alive, and gives the code generator and the checker its bounds. The host's own bytes are left out:
//! there one buffer's end may be another's start, and the wrong choice would hide that two arguments overlap.

use std::collections::BTreeMap;

use parking_lot::RwLock;

use super::{Memory, WeakMemory};
use crate::Context;

/// A context's exposed buffers, by their first address.
#[derive(Default)]
pub(crate) struct Exposed(RwLock<BTreeMap<usize, WeakMemory>>);

impl Memory {
    /// Lets kernels reach this object's bytes through any pointer into them, until it is destroyed.
    pub fn expose(&self) {
        let (context, start) = (self.context().clone(), self.addresses().start);
        context.declare_svm_use();
        // The checker cannot see a write through a pointer that came from memory.
        self.assume_initialised();
        if !self.host_ptr().is_null() {
            return;
        }
        context.exposed().0.write().insert(start, self.downgrade());
        self.on_destroy(move || {
            let mut buffers = context.exposed().0.write();
            // Another buffer may have this address by now.
            if buffers.get(&start).is_some_and(WeakMemory::is_dead) {
                buffers.remove(&start);
            }
        });
    }
}

impl Context {
    /// The SVM allocation or exposed buffer that holds the byte at `pointer`.
    pub(crate) fn object_at(&self, pointer: *const u8) -> Option<Memory> {
        self.allocation_at(pointer).or_else(|| {
            let nearest = self.exposed().0.read().range(..=pointer.addr()).next_back()?.1.upgrade();
            nearest.filter(|buffer| buffer.addresses().contains(&pointer.addr()))
        })
    }
}
