//! Commands on buffers. Each checks its regions, which reduces them to blocks, and enqueues one transfer.

use super::Enqueue;
use super::enqueue::Hold;
use crate::memory::{Address, Block, Source, Transfer};
use crate::observe::Subject;
use crate::scheduler::Work;
use crate::{CommandType, Event, MapFlags, Mapping, Memory, Rect, Result, ensure};

/// The size limit of a region in the host's memory.
const HOST_BYTES: usize = isize::MAX as usize;

impl Enqueue<'_> {
    /// Reads from `offset` into `destination`, and waits for it.
    pub fn read(self, buffer: &Memory, offset: usize, destination: &mut [u8]) -> Result<Event> {
        // SAFETY: the slice is borrowed until the command has ended.
        unsafe {
            self.blocking(true).read_buffer(buffer, offset, destination.len(), destination.as_mut_ptr())
        }
    }

    /// Writes `source` at `offset`, and waits for it.
    pub fn write(self, buffer: &Memory, offset: usize, source: &[u8]) -> Result<Event> {
        // SAFETY: the slice is borrowed until the command has ended.
        unsafe { self.blocking(true).write_buffer(buffer, offset, source.len(), source.as_ptr()) }
    }

    /// Copies `size` bytes from `offset` to the host.
    ///
    /// # Safety
    /// The bytes at `host` must be writable, and left alone, until the command has ended.
    pub unsafe fn read_buffer(
        self,
        buffer: &Memory,
        offset: usize,
        size: usize,
        host: *mut u8,
    ) -> Result<Event> {
        let block = buffer.line("buffer", offset, size)?;
        // SAFETY: the caller vouches for `host`.
        unsafe { self.download(CommandType::ReadBuffer, buffer, block, Block::line(Address(host), size)) }
    }

    /// Copies `size` bytes from the host to `offset`.
    ///
    /// # Safety
    /// The bytes at `host` must be readable, and unchanged, until the command has ended.
    pub unsafe fn write_buffer(
        self,
        buffer: &Memory,
        offset: usize,
        size: usize,
        host: *const u8,
    ) -> Result<Event> {
        let block = buffer.line("buffer", offset, size)?;
        // SAFETY: the caller vouches for `host`.
        unsafe {
            self.upload(CommandType::WriteBuffer, buffer, block, Block::line(Address(host.cast_mut()), size))
        }
    }

    /// Copies a box of `region` bytes, rows and slices to the host.
    ///
    /// # Safety
    /// As for [`read_buffer`](Self::read_buffer), for the box that `on_host` places at `host`.
    pub unsafe fn read_buffer_rect(
        self,
        buffer: &Memory,
        in_buffer: Rect,
        on_host: Rect,
        region: [usize; 3],
        host: *mut u8,
    ) -> Result<Event> {
        let block = buffer.rect("buffer", in_buffer, region)?;
        let host = Block::rect("the host's memory", Address(host), HOST_BYTES, on_host, region)?;
        // SAFETY: the caller vouches for `host`.
        unsafe { self.download(CommandType::ReadBufferRect, buffer, block, host) }
    }

    /// Copies a box of `region` bytes, rows and slices from the host.
    ///
    /// # Safety
    /// As for [`write_buffer`](Self::write_buffer), for the box that `on_host` places at `host`.
    pub unsafe fn write_buffer_rect(
        self,
        buffer: &Memory,
        in_buffer: Rect,
        on_host: Rect,
        region: [usize; 3],
        host: *const u8,
    ) -> Result<Event> {
        let block = buffer.rect("buffer", in_buffer, region)?;
        let host = Block::rect("the host's memory", Address(host.cast_mut()), HOST_BYTES, on_host, region)?;
        // SAFETY: the caller vouches for `host`.
        unsafe { self.upload(CommandType::WriteBufferRect, buffer, block, host) }
    }

    /// Copies `size` bytes between buffers, or between parts of one that do not overlap.
    pub fn copy_buffer(
        self,
        source: &Memory,
        target: &Memory,
        source_offset: usize,
        target_offset: usize,
        size: usize,
    ) -> Result<Event> {
        let from = source.line("src_buffer", source_offset, size)?;
        let to = target.line("dst_buffer", target_offset, size)?;
        self.copy(CommandType::CopyBuffer, (source, from), (target, to))
    }

    /// Copies a box of `region` bytes, rows and slices between buffers.
    pub fn copy_buffer_rect(
        self,
        source: &Memory,
        target: &Memory,
        in_source: Rect,
        in_target: Rect,
        region: [usize; 3],
    ) -> Result<Event> {
        let from = source.rect("src_buffer", in_source, region)?;
        let to = target.rect("dst_buffer", in_target, region)?;
        ensure!(
            source != target || (from.row_pitch, from.slice_pitch) == (to.row_pitch, to.slice_pitch),
            InvalidValue,
            "a copy within one buffer must have the same pitches on both sides"
        );
        self.copy(CommandType::CopyBufferRect, (source, from), (target, to))
    }

    /// Repeats `pattern` over `size` bytes from `offset`.
    pub fn fill_buffer(self, buffer: &Memory, pattern: &[u8], offset: usize, size: usize) -> Result<Event> {
        let block = buffer.line("buffer", offset, size)?;
        ensure!(
            offset.is_multiple_of(pattern.len()) && size.is_multiple_of(pattern.len()),
            InvalidValue,
            "offset {offset} and size {size} must be multiples of pattern_size {}",
            pattern.len()
        );
        self.fill(CommandType::FillBuffer, buffer, block, pattern)
    }

    /// Maps `size` bytes from `offset` for the host.
    pub fn map_buffer(
        self,
        buffer: &Memory,
        flags: MapFlags,
        offset: usize,
        size: usize,
    ) -> Result<(Event, Mapping)> {
        let block = buffer.line("buffer", offset, size)?;
        ensure!(size > 0, InvalidValue, "the size of a mapping cannot be zero");
        self.map(CommandType::MapBuffer, buffer, flags, block)
    }

    pub(super) fn map(
        self,
        command: CommandType,
        memory: &Memory,
        flags: MapFlags,
        block: Block,
    ) -> Result<(Event, Mapping)> {
        self.check([("the memory object", memory.context())])?;
        let (region, work) = memory.map(flags, block)?;
        self.plan.iter().for_each(|plan| plan.maps(memory, &region));
        let mapping = memory.mapping(&region);
        let event = self.submit(command, Some(or_hold(work, memory)), Subject::default);
        Ok((event.inspect_err(|_| _ = memory.unmap(mapping.pointer))?, mapping))
    }

    /// Ends a mapping of a buffer or image.
    pub fn unmap(self, memory: &Memory, pointer: *mut u8) -> Result<Event> {
        self.check([("memobj", memory.context())])?;
        let (region, work) = memory.unmap(pointer)?;
        self.plan.iter().for_each(|plan| plan.unmaps(memory, &region));
        self.submit(CommandType::UnmapMemObject, Some(or_hold(work, memory)), Subject::default)
    }

    /// # Safety
    /// `host` must be writable until the command has ended.
    pub(super) unsafe fn download(
        self,
        command: CommandType,
        memory: &Memory,
        block: Block,
        host: Block,
    ) -> Result<Event> {
        self.check([("the memory object", memory.context())])?;
        memory.flags().check_host_access(MapFlags::READ)?;
        // SAFETY: `block` lies in `memory`, and the caller vouches for `host`.
        self.transfer(command, unsafe { Transfer::new(Source::Block(block), host, [Some(memory), None]) })
    }

    /// # Safety
    /// `host` must be readable until the command has ended.
    pub(super) unsafe fn upload(
        self,
        command: CommandType,
        memory: &Memory,
        block: Block,
        host: Block,
    ) -> Result<Event> {
        self.check([("the memory object", memory.context())])?;
        memory.flags().check_host_access(MapFlags::WRITE)?;
        // SAFETY: `block` lies in `memory`, and the caller vouches for `host`.
        self.transfer(command, unsafe { Transfer::new(Source::Block(host), block, [None, Some(memory)]) })
    }

    pub(super) fn copy(
        self,
        command: CommandType,
        (source, from): (&Memory, Block),
        (target, to): (&Memory, Block),
    ) -> Result<Event> {
        self.check([("the source", source.context()), ("the destination", target.context())])?;
        ensure!(
            !(source.shares_storage_with(target) && from.overlaps(&to)),
            MemCopyOverlap,
            "the source and destination regions overlap"
        );
        // SAFETY: each block lies in its object.
        self.transfer(command, unsafe {
            Transfer::new(Source::Block(from), to, [Some(source), Some(target)])
        })
    }

    pub(super) fn fill(
        self,
        command: CommandType,
        memory: &Memory,
        block: Block,
        pattern: &[u8],
    ) -> Result<Event> {
        self.check([("the memory object", memory.context())])?;
        let source = Source::pattern(pattern)?;
        // SAFETY: `block` lies in `memory`.
        self.transfer(command, unsafe { Transfer::new(source, block, [None, Some(memory)]) })
    }

    pub(super) fn transfer(self, command: CommandType, transfer: Transfer) -> Result<Event> {
        self.plan.iter().for_each(|plan| plan.transfers(&transfer, self.blocking));
        let bytes = transfer.bytes() as u64;
        self.submit(command, Some(Box::new(transfer)), || Subject::Transfer { bytes })
    }
}

/// The work of mapping or unmapping `memory`, which seldom needs a transfer.
pub(super) fn or_hold(transfer: Option<Transfer>, memory: &Memory) -> Box<dyn Work> {
    match transfer {
        Some(transfer) => Box::new(transfer),
        None => Box::new(Hold(memory.clone())),
    }
}
