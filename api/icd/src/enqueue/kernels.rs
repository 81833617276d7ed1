//! Commands that run code: kernels, and native kernels.

use super::Events;
use crate::boundary::{Code, Handle, List, Ref, Result, bail, ensure, entry_points, required, slice};
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::queue::Queue;
use oxalis_core::WorkSize;
use std::ffi::c_void;

entry_points!(
    fn clEnqueueNDRangeKernel(
        command_queue: Ref<Queue>,
        kernel: Ref<Kernel>,
        work_dim: u32,
        global_work_offset: *const usize,
        global_work_size: *const usize,
        local_work_size: *const usize,
        events: Events,
    ) -> Result<()> {
        // SAFETY: the application passes NULL or `work_dim` entries in each array.
        let size = unsafe { work_size(work_dim, global_work_offset, global_work_size, local_work_size) }?;
        // SAFETY: the application vouches for its kernel.
        events.enqueue(command_queue, |command| unsafe { command.kernel(&kernel.core, &size) })
    }

    fn clEnqueueTask(command_queue: Ref<Queue>, kernel: Ref<Kernel>, events: Events) -> Result<()> {
        // SAFETY: the application vouches for its kernel.
        events.enqueue(command_queue, |command| unsafe { command.task(&kernel.core) })
    }

    fn clEnqueueNativeKernel(
        command_queue: Ref<Queue>,
        user_func: Option<unsafe extern "C" fn(Handle)>,
        args: Handle,
        cb_args: usize,
        mem_list: List,
        args_mem_loc: *mut *const c_void,
        events: Events,
    ) -> Result<()> {
        let (function, count) = (required(user_func, "user_func")?, mem_list.handles.len());
        ensure!(
            args.is_null() == (cb_args == 0),
            InvalidValue,
            "args must be NULL exactly when cb_args is zero"
        );
        ensure!(count == 0 || !args.is_null(), InvalidValue, "args is NULL, but there are memory objects");
        ensure!(
            count != 0 || args_mem_loc.is_null(),
            InvalidValue,
            "args_mem_loc is not NULL, but mem_list is"
        );
        // SAFETY: the application passes `cb_args` bytes, and a place for each memory object.
        let (bytes, places) = unsafe {
            (slice(args.cast::<u8>(), cb_args, "args")?, slice(args_mem_loc, count, "args_mem_loc")?)
        };
        let listed = (0..count).map(|index| buffer_or_null(&mem_list, index)).collect::<Result<Vec<_>>>()?;
        let mut copy = native_arguments(bytes, places, &listed)?;
        let buffers: Vec<_> = listed.into_iter().flatten().collect();
        events.enqueue(command_queue, |command| {
            command.native(&buffers, move || {
                let start = if copy.is_empty() { std::ptr::null_mut() } else { copy.as_mut_ptr().cast() };
                // SAFETY: the application passed the function for these arguments.
                unsafe { function(start) }
            })
        })
    }
);

/// # Safety
/// Each array is NULL or has `work_dim` entries.
pub unsafe fn work_size(
    work_dim: u32,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Result<WorkSize> {
    let dimensions = work_dim as usize;
    ensure!((1..=3).contains(&dimensions), InvalidWorkDimension, "work_dim is {work_dim}, not 1, 2 or 3");
    // SAFETY: the caller vouches for the entries.
    let [offset, global, local] = [offset, global, local].map(|start| unsafe { sizes(start, dimensions) });
    Ok(WorkSize { dimensions, offset: offset.unwrap_or_default(), global: global.unwrap_or_default(), local })
}

/// # Safety
/// `start` is NULL or has `dimensions` entries.
#[inline]
pub unsafe fn sizes(start: *const usize, dimensions: usize) -> Option<[usize; 3]> {
    // SAFETY: the caller vouches for the entries.
    let size = |axis| if axis < dimensions { unsafe { start.add(axis).read() } } else { 0 };
    (!start.is_null()).then(|| std::array::from_fn(size))
}

fn buffer_or_null(list: &List, index: usize) -> Result<Option<oxalis_core::Memory>> {
    let buffer = || Ok(list.object::<Memory>(index, Code::InvalidMemObject)?.core.clone());
    (!list.handles[index].is_null()).then(buffer).transpose()
}

/// A piece of a native kernel's arguments, aligned for any OpenCL type.
#[derive(Clone)]
#[repr(C, align(128))]
struct Aligned([u8; 128]);

/// Copies `bytes`, with the address of each buffer written at its place.
fn native_arguments(
    bytes: &[u8],
    places: &[*const c_void],
    buffers: &[Option<oxalis_core::Memory>],
) -> Result<Vec<Aligned>> {
    let mut patched = bytes.to_vec();
    for (place, buffer) in places.iter().zip(buffers) {
        let offset = place.addr().wrapping_sub(bytes.as_ptr().addr());
        let field = patched.get_mut(offset..).and_then(|rest| rest.first_chunk_mut());
        let Some(field) = field else { bail!(InvalidValue, "a place in args_mem_loc lies outside args") };
        *field = buffer.as_ref().map_or(0, |buffer| buffer.as_ptr().expose_provenance()).to_ne_bytes();
    }
    let piece = |chunk: &[u8]| Aligned(std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0)));
    Ok(patched.chunks(size_of::<Aligned>()).map(piece).collect())
}
