//! Device-side enqueue: the contract between the front ends, the library, the driver and the runtime.
//!
//! # Types
//!
//! | Type | Representation |
//! | --- | --- |
//! | `queue_t` | A 64-bit handle. `CLK_NULL_QUEUE` is zero. As a kernel argument it is an `ArgKind::Queue` |
//! | `clk_event_t` | A 64-bit handle. `CLK_NULL_EVENT` is zero, and all ones is never valid either |
//! | `ndrange_t` | Memory that starts with an [`NdRange`]. The library's functions return it as a `ulong16` |
//! | `kernel_enqueue_flags_t`, `clk_profiling_info` | `int` |
//!
//! Handles are looked up, never dereferenced. [`constant`] has the `CLK_*` values.
//!
//! # Blocks
//!
//! A block that is enqueued or queried becomes a *block kernel*: a kernel with internal linkage, named by
//! [`block_kernel`], which also gives the id by which code refers to it. So a kernel may enqueue itself and the
//! call graph still has no cycle.
//!
//! Its first argument is the *literal*, an `ArgKind::Aggregate` of at least one byte, and the others are
//! `ArgKind::Local`. The runtime copies the literal, at the size of that argument, and never looks inside. So the
//! layout is the front end's own, but must not point into private memory: a captured block is held by value.
//! Captured images and pipes stay valid until the kernel that the host enqueued is complete.
//!
//! # Calls
//!
//! A front end lowers whatever takes a block to the first functions of `library/enqueue.cl`. They take addresses and
//! handles as `ulong`, with zero for a list or an event that is absent. `sizes` is the address of one `ulong` for each
//! local argument.
//!
//! ```text
//! int  __enqueue_kernel(ulong queue, int flags, ulong range, uint count, ulong wait_list, ulong event,
//!                       ulong block, ulong literal, ulong sizes)
//! uint __get_kernel_work_group_size(ulong block)
//! uint __get_kernel_preferred_work_group_size_multiple(ulong block)
//! uint __get_kernel_sub_group_count_for_ndrange(ulong range, ulong block)
//! uint __get_kernel_max_sub_group_size_for_ndrange(ulong range, ulong block)
//! ```
//!
//! The other built-ins are ordinary templates. Each has a twin with a `__` prefix and `ulong` for handles and addresses.
//!
//! # Reaching the runtime
//!
//! The library calls the host functions of this module, which [`is_call`] recognises. They forward to the [`Runtime`]
//! that the running thread has installed through [`with_runtime`]. Without one, there is no valid queue or event.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr::NonNull;

const BLOCK_PREFIX: &str = "__block_";

/// The id and the name of a block kernel.
///
/// `unit` tells its translation unit from others: a hash of the source or module. `label` is unique within the unit,
/// and is what reports call the kernel, such as `parent_block_1`.
pub fn block_kernel(unit: u64, label: &str) -> (u64, String) {
    let mut hasher = DefaultHasher::new();
    (unit, label).hash(&mut hasher);
    let id = hasher.finish();
    (id, format!("{BLOCK_PREFIX}{id:016x}_{label}"))
}

/// The id and the label, if `name` is that of a block kernel.
pub fn parse_block_kernel(name: &str) -> Option<(u64, &str)> {
    let (id, label) = name.strip_prefix(BLOCK_PREFIX)?.split_once('_').filter(|(id, _)| id.len() == 16)?;
    Some((u64::from_str_radix(id, 16).ok()?, label))
}

/// Whether the host function with this index needs a [`Runtime`].
pub fn is_call(index: u16) -> bool {
    crate::FUNCTIONS.get(usize::from(index)).is_some_and(|function| function.name.starts_with("device_"))
}

macro_rules! constants {
    ($($name:ident = $value:literal,)*) => {
        $(#[doc = concat!("`CLK_", stringify!($name), "`")] pub const $name: i32 = $value;)*

        /// The integer constants of device-side enqueue, each under its name without `CLK_`.
        pub const CONSTANTS: &[(&str, i32)] = &[$((stringify!($name), $value),)*];
    };
}

constants! {
    SUCCESS = 0,
    ENQUEUE_FAILURE = -101,
    INVALID_QUEUE = -102,
    INVALID_NDRANGE = -160,
    INVALID_EVENT_WAIT_LIST = -57,
    DEVICE_QUEUE_FULL = -161,
    INVALID_ARG_SIZE = -51,
    EVENT_ALLOCATION_FAILURE = -100,
    OUT_OF_RESOURCES = -5,
    ENQUEUE_FLAGS_NO_WAIT = 0,
    ENQUEUE_FLAGS_WAIT_KERNEL = 1,
    ENQUEUE_FLAGS_WAIT_WORK_GROUP = 2,
    PROFILING_COMMAND_EXEC_TIME = 1,
}

/// The value of the constant that OpenCL C calls `CLK_` and then this name.
pub fn constant(name: &str) -> Option<i32> {
    CONSTANTS.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
}

/// An `ndrange_t`, laid out as the result of SPIR-V's `OpBuildNDRange` is. Entries past `dimensions` are ignored.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NdRange {
    /// From 1 to 3.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [usize; 3],
    /// The number of work-items.
    pub global: [usize; 3],
    /// The size of a work-group, or zeros to let the runtime choose.
    pub local: [usize; 3],
}

/// What every command from a kernel has.
pub struct Command<'a> {
    /// The queue's handle.
    pub queue: u64,
    /// The handles to wait for; `None` if the list's address and length contradict each other.
    pub wait_list: Option<&'a [u64]>,
    /// Whether the kernel wants a handle to the command's event.
    pub wants_event: bool,
}

/// A block to run.
pub struct Block {
    /// One of the `ENQUEUE_FLAGS_*`.
    pub flags: i32,
    /// Its sizes.
    pub range: NdRange,
    /// The block kernel's id.
    pub id: u64,
    /// The kernel's first argument.
    pub literal: *const u8,
    /// The size of each further argument.
    pub local_sizes: *const u64,
}

/// What the runtime does for a running kernel.
pub trait Runtime {
    /// `get_default_queue`
    fn default_queue(&self) -> u64;

    /// `enqueue_kernel`, or without a block `enqueue_marker`. Gives the event's handle, or the `CLK_*` error.
    ///
    /// # Safety
    /// The block's pointers lead to as much as its kernel's signature asks for.
    unsafe fn enqueue(&self, command: Command<'_>, block: Option<Block>) -> Result<u64, i32>;

    /// The most work-items in a group of a block kernel.
    fn work_group_size(&self, block: u64) -> u64;

    /// The work-items that a group of a block kernel has over this range.
    fn group_items(&self, block: u64, range: &NdRange) -> u64;

    /// `create_user_event`
    fn create_user_event(&self) -> u64;

    /// `set_user_event_status`
    fn set_user_event_status(&self, event: u64, status: i32);

    /// Adds `change` to an event's reference count, and tells whether the handle was valid.
    fn count_references(&self, event: u64, change: i32) -> bool;

    /// `capture_event_profiling_info`
    ///
    /// # Safety
    /// `times` can be written until the kernel that the host enqueued is complete.
    unsafe fn capture_times(&self, event: u64, times: *mut [u64; 2]);
}

thread_local! {
    static RUNTIME: Cell<Option<NonNull<dyn Runtime>>> = const { Cell::new(None) };
}

/// Has `runtime` serve the kernels that `work` runs on this thread.
pub fn with_runtime<T>(runtime: &(impl Runtime + 'static), work: impl FnOnce() -> T) -> T {
    struct Restore(Option<NonNull<dyn Runtime>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            RUNTIME.set(self.0);
        }
    }
    let _restore = Restore(RUNTIME.replace(Some(NonNull::from(runtime as &dyn Runtime))));
    work()
}

fn serve<T>(call: impl FnOnce(&dyn Runtime) -> T) -> Option<T> {
    // SAFETY: `with_runtime` borrows the runtime for as long as the pointer is installed.
    RUNTIME.get().map(|runtime| call(unsafe { runtime.as_ref() }))
}

/// `block` is zero for a marker, or points to the flags, the range's address, the id, and the two addresses.
///
/// # Safety
/// Every address that is not zero leads to what the module's documentation says.
pub(crate) unsafe extern "C" fn enqueue(
    queue: u64,
    count: u64,
    list: u64,
    event: u64,
    block: u64,
    _: u64,
) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        let wait_list = match (count, list) {
            (0, 0) => Some(&[][..]),
            (0, _) | (_, 0) => None,
            _ => Some(std::slice::from_raw_parts(list as *const u64, count as usize)),
        };
        let block = (block as *const [u64; 5]).as_ref().map(|&[flags, range, id, literal, sizes]| Block {
            flags: flags as i32,
            range: (range as *const NdRange).read_unaligned(),
            id,
            literal: literal as *const u8,
            local_sizes: sizes as *const u64,
        });
        let command = Command { queue, wait_list, wants_event: event != 0 };
        match serve(|runtime| runtime.enqueue(command, block)).unwrap_or(Err(ENQUEUE_FAILURE)) {
            Ok(handle) if event != 0 => (event as *mut u64).write_unaligned(handle),
            Ok(_) => {}
            Err(code) => return code as u64,
        }
    }
    SUCCESS as u64
}

/// Defines host functions that forward to the runtime, and give zero without one.
macro_rules! forward {
    ($($name:ident($runtime:ident, $a:pat, $b:pat) $body:block)*) => {$(
        /// # Safety
        /// An address among the arguments leads to what the built-in function asks for.
        pub(crate) unsafe extern "C" fn $name($a: u64, $b: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
            serve(|$runtime| $body).unwrap_or(0)
        }
    )*};
}

forward! {
    default_queue(runtime, _, _) { runtime.default_queue() }
    work_group_size(runtime, block, _) { runtime.work_group_size(block) }
    create_user_event(runtime, _, _) { runtime.create_user_event() }
    count_references(runtime, event, change) { runtime.count_references(event, change as i32).into() }
    group_items(runtime, block, range) {
        // SAFETY: the caller's promise.
        runtime.group_items(block, &unsafe { (range as *const NdRange).read_unaligned() })
    }
    set_user_event_status(runtime, event, status) {
        runtime.set_user_event_status(event, status as i32);
        0
    }
    capture_times(runtime, event, times) {
        // SAFETY: the caller's promise.
        unsafe { runtime.capture_times(event, times as *mut [u64; 2]) };
        0
    }
}
