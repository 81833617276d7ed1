//! Pipes: memory objects that only kernels reach, as queues of packets.

use oxalis_driver::pipe::Pipe;

use super::storage::Allocation;
use super::{Backing, MemFlags, Memory};
use crate::limits::PIPE_MAX_PACKET_BYTES;
use crate::{Context, Result, ensure, hardware};

/// The dimensions of a pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PipeInfo {
    /// The bytes in a packet.
    pub packet_size: u32,
    /// The most packets that it holds.
    pub max_packets: u32,
}

impl Memory {
    /// An empty pipe.
    pub fn pipe(context: &Context, flags: MemFlags, info: PipeInfo) -> Result<Self> {
        let PipeInfo { packet_size, max_packets } = info;
        let allowed = MemFlags::READ_WRITE | MemFlags::HOST_NO_ACCESS;
        ensure!(
            allowed.contains(flags),
            InvalidValue,
            "the flags of a pipe can only be CL_MEM_READ_WRITE and CL_MEM_HOST_NO_ACCESS"
        );
        ensure!(
            (1..=PIPE_MAX_PACKET_BYTES).contains(&(packet_size as usize)),
            InvalidPipeSize,
            "pipe_packet_size is {packet_size}, not from 1 to {PIPE_MAX_PACKET_BYTES}"
        );
        ensure!(max_packets > 0, InvalidPipeSize, "pipe_max_packets is zero");
        let (size, limit) = (packet_size as usize * max_packets as usize, hardware::max_allocation());
        ensure!(
            size as u64 <= limit,
            MemObjectAllocationFailure,
            "the pipe needs {size} bytes, and an object can have {limit}"
        );
        let packets = Allocation::new(size)?;
        let books = Box::new(Pipe::new(packets.data.0, packet_size, max_packets));
        let flags = if flags.is_empty() { allowed } else { flags };
        Ok(Self::assemble(context, flags, Backing::Pipe(packets, books), size, None))
    }

    /// The dimensions, if this is a pipe.
    pub fn pipe_info(&self) -> Option<PipeInfo> {
        self.books().map(|pipe| PipeInfo { packet_size: pipe.packet_size(), max_packets: pipe.capacity() })
    }

    /// What a kernel is given, if this is a pipe. It is valid while the object lives.
    pub(crate) fn pipe_handle(&self) -> Option<u64> {
        self.books().map(|pipe| std::ptr::from_ref(pipe) as u64)
    }

    fn books(&self) -> Option<&Pipe> {
        match &self.0.backing {
            Backing::Pipe(_, books) => Some(books),
            _ => None,
        }
    }
}
