//! Command-queues and their commands.

use crate::object::object;
use crate::{Buffer, Event, Image, Kernel, Pod, Result, call};
use opencl_sys::*;
use std::ptr::{null, null_mut};

object!(
    /// A command-queue.
    Queue, clRetainCommandQueue, clReleaseCommandQueue, clGetCommandQueueInfo
);

/// The index space of a launch. A `usize` or an array of sizes converts to one.
#[derive(Clone, Copy, Debug)]
pub struct NdRange {
    dimensions: u32,
    global: [usize; 3],
    local: Option<[usize; 3]>,
    offset: [usize; 3],
}

fn padded<const N: usize>(sizes: [usize; N], padding: usize) -> [usize; 3] {
    const { assert!(1 <= N && N <= 3, "an index space has one to three dimensions") };
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(padding))
}

impl NdRange {
    /// An index space whose work-group size the driver chooses.
    pub fn new<const N: usize>(global: [usize; N]) -> Self {
        Self { dimensions: N as u32, global: padded(global, 1), local: None, offset: [0; 3] }
    }

    /// Fixes the work-group size.
    pub fn local<const N: usize>(self, local: [usize; N]) -> Self {
        Self { local: Some(padded(local, 1)), ..self }
    }

    /// Sets the global offset.
    pub fn offset<const N: usize>(self, offset: [usize; N]) -> Self {
        Self { offset: padded(offset, 0), ..self }
    }
}

impl From<usize> for NdRange {
    fn from(global: usize) -> Self {
        Self::new([global])
    }
}

impl<const N: usize> From<[usize; N]> for NdRange {
    fn from(global: [usize; N]) -> Self {
        Self::new(global)
    }
}

/// A transfer in flight, which owns its host memory. Dropping it waits for its end.
#[derive(Debug)]
pub struct Transfer<T> {
    event: Event,
    data: Vec<T>,
}

impl<T> Transfer<T> {
    /// The command's event.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the transfer and gives its host memory.
    pub fn finish(mut self) -> Result<Vec<T>> {
        self.event.wait().map(|()| std::mem::take(&mut self.data))
    }
}

impl<T> Drop for Transfer<T> {
    fn drop(&mut self) {
        let _ = self.event.wait();
    }
}

/// Makes a `clEnqueue*` call, adding the wait list and the event. Needs an `unsafe` block.
macro_rules! enqueue {
    ($name:ident($($argument:expr),*), $after:expr) => {{
        let after: &[&Event] = $after;
        let list: Vec<cl_event> = after.iter().map(|event| event.raw()).collect();
        let start = if list.is_empty() { null() } else { list.as_ptr() };
        let mut event = null_mut();
        call!($name($($argument,)* list.len() as u32, start, &mut event)).map(|()| Event::from_raw(event))
    }};
}

impl Queue {
    /// Enqueues a kernel behind the events in `after`.
    pub fn launch(&self, kernel: &Kernel, range: impl Into<NdRange>, after: &[&Event]) -> Result<Event> {
        let NdRange { dimensions, global, local, offset } = &range.into();
        let (offset, global) = (offset.as_ptr(), global.as_ptr());
        let local = local.as_ref().map_or(null(), |sizes| sizes.as_ptr());
        // SAFETY: the handles are live and each array covers the dimensions.
        unsafe {
            enqueue!(clEnqueueNDRangeKernel(self.0, kernel.raw(), *dimensions, offset, global, local), after)
        }
    }

    /// Writes `data` to the start of `buffer`, blocking.
    pub fn write<T: Pod>(&self, buffer: &Buffer, data: &[T]) -> Result<Event> {
        let (size, host) = (size_of_val(data), data.as_ptr().cast());
        // SAFETY: the call blocks, so the slice outlives the transfer.
        unsafe { enqueue!(clEnqueueWriteBuffer(self.0, buffer.raw(), CL_TRUE, 0, size, host), &[]) }
    }

    /// Fills `data` from the start of `buffer`, blocking.
    pub fn read<T: Pod>(&self, buffer: &Buffer, data: &mut [T]) -> Result<Event> {
        let (size, host) = (size_of_val(data), data.as_mut_ptr().cast());
        // SAFETY: the call blocks, so the slice outlives the transfer.
        unsafe { enqueue!(clEnqueueReadBuffer(self.0, buffer.raw(), CL_TRUE, 0, size, host), &[]) }
    }

    /// Enqueues a write of `data` to the start of `buffer`.
    pub fn start_write<T: Pod>(
        &self,
        buffer: &Buffer,
        data: Vec<T>,
        after: &[&Event],
    ) -> Result<Transfer<T>> {
        let (size, host) = (size_of_val(&data[..]), data.as_ptr().cast());
        // SAFETY: the transfer keeps `data` until the command has ended.
        unsafe { enqueue!(clEnqueueWriteBuffer(self.0, buffer.raw(), CL_FALSE, 0, size, host), after) }
            .map(|event| Transfer { event, data })
    }

    /// Enqueues a read of `count` elements from the start of `buffer`.
    pub fn start_read<T: Pod>(&self, buffer: &Buffer, count: usize, after: &[&Event]) -> Result<Transfer<T>> {
        let mut data = vec![T::zeroed(); count];
        let (size, host) = (size_of_val(&data[..]), data.as_mut_ptr().cast());
        // SAFETY: the transfer keeps `data` until the command has ended.
        unsafe { enqueue!(clEnqueueReadBuffer(self.0, buffer.raw(), CL_FALSE, 0, size, host), after) }
            .map(|event| Transfer { event, data })
    }

    /// Enqueues a copy of the first `size` bytes of `from` to the start of `to`.
    pub fn copy(&self, from: &Buffer, to: &Buffer, size: usize, after: &[&Event]) -> Result<Event> {
        // SAFETY: the handles are live.
        unsafe { enqueue!(clEnqueueCopyBuffer(self.0, from.raw(), to.raw(), 0, 0, size), after) }
    }

    /// Enqueues a fill of the first `count` elements of `buffer`.
    pub fn fill<T: Pod>(&self, buffer: &Buffer, value: T, count: usize, after: &[&Event]) -> Result<Event> {
        let (pattern, size) = ((&raw const value).cast(), size_of::<T>());
        // SAFETY: the driver copies the pattern during the call.
        unsafe { enqueue!(clEnqueueFillBuffer(self.0, buffer.raw(), pattern, size, 0, size * count), after) }
    }

    /// Writes a whole image from tightly packed pixels, blocking. Panics if the sizes differ.
    pub fn write_image<T: Pod>(&self, image: &Image, data: &[T]) -> Result<Event> {
        let (origin, region) = ([0; 3], whole_region(image, size_of_val(data))?);
        let (origin, region, host) = (origin.as_ptr(), region.as_ptr(), data.as_ptr().cast());
        // SAFETY: the slice covers the region, and the call blocks.
        unsafe {
            enqueue!(clEnqueueWriteImage(self.0, image.raw(), CL_TRUE, origin, region, 0, 0, host), &[])
        }
    }

    /// Reads a whole image as tightly packed pixels, blocking. Panics if the sizes differ.
    pub fn read_image<T: Pod>(&self, image: &Image, data: &mut [T]) -> Result<Event> {
        let (origin, region) = ([0; 3], whole_region(image, size_of_val(data))?);
        let (origin, region, host) = (origin.as_ptr(), region.as_ptr(), data.as_mut_ptr().cast());
        // SAFETY: the slice covers the region, and the call blocks.
        unsafe { enqueue!(clEnqueueReadImage(self.0, image.raw(), CL_TRUE, origin, region, 0, 0, host), &[]) }
    }

    /// Enqueues a marker.
    pub fn marker(&self, after: &[&Event]) -> Result<Event> {
        // SAFETY: the handles are live.
        unsafe { enqueue!(clEnqueueMarkerWithWaitList(self.0), after) }
    }

    /// Enqueues a barrier.
    pub fn barrier(&self, after: &[&Event]) -> Result<Event> {
        // SAFETY: the handles are live.
        unsafe { enqueue!(clEnqueueBarrierWithWaitList(self.0), after) }
    }

    /// Hands the enqueued commands to the device.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(clFlush(self.0)) }
    }

    /// Blocks until every enqueued command has ended.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(clFinish(self.0)) }
    }
}

/// The region that covers `image`, which must hold exactly `bytes`.
fn whole_region(image: &Image, bytes: usize) -> Result<[usize; 3]> {
    let names = [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE];
    let sizes = names.into_iter().map(|name| image.info(name)).collect::<Result<Vec<usize>>>()?;
    // A dimension that the image's type lacks is reported as zero.
    let mut present = sizes.into_iter().filter(|&size| size != 0);
    let region = std::array::from_fn(|_| present.next().unwrap_or(1));
    let pixel: usize = image.info(CL_IMAGE_ELEMENT_SIZE)?;
    assert_eq!(bytes, pixel * region.iter().product::<usize>(), "the slice must match the image");
    Ok(region)
}
