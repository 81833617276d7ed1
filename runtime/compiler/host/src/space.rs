//! Which address space a generic pointer is in, for the pointers whose origin the optimiser cannot see.
//!
//! A work-item's local and private memory belong to the thread that runs it, so each thread notes where they are.
//! Any other address is global.

use std::cell::Cell;
use std::ops::Range;

/// The name of the host function.
pub const SPACE_OF: &str = "space_of";

/// Its result for private memory. The three are the numbers of the IR's address spaces.
pub const PRIVATE: u64 = 0;
/// Its result for global memory.
pub const GLOBAL: u64 = 1;
/// Its result for local memory.
pub const LOCAL: u64 = 3;

#[derive(Clone, Copy)]
struct Scratch {
    local: usize,
    arena: usize,
    end: usize,
    /// The kernel's frames are below this. Above it are the host's, which it may share as global memory.
    stack: usize,
}

thread_local! {
    static SCRATCH: Cell<Scratch> = const { Cell::new(Scratch { local: 0, arena: 0, end: 0, stack: 0 }) };
    static FRAMES: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// Calls `work`, which runs kernels with `scratch` as their local memory and, from `arena` on, private memory.
pub fn with_scratch<T>(scratch: Range<*mut u8>, arena: *mut u8, work: impl FnOnce() -> T) -> T {
    let (local, end, stack) = (scratch.start.addr(), scratch.end.addr(), (&raw const scratch).addr());
    SCRATCH.set(Scratch { local, arena: arena.addr(), end, stack });
    work()
}

/// Calls `work` on behalf of an interpreted work-item, which has `frames` in place of a stack.
pub fn with_frames<T>(frames: Range<*const u8>, work: impl FnOnce() -> T) -> T {
    FRAMES.set((frames.start.addr(), frames.end.addr()));
    let result = work();
    FRAMES.set((0, 0));
    result
}

pub(crate) extern "C" fn space_of(address: u64, _: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    let (Scratch { local, arena, end, stack }, frames) = (SCRATCH.get(), FRAMES.get());
    let private = [arena..end, (&raw const address).addr()..stack, frames.0..frames.1];
    match address as usize {
        address if (local..arena).contains(&address) => LOCAL,
        address if private.iter().any(|range| range.contains(&address)) => PRIVATE,
        _ => GLOBAL,
    }
}
