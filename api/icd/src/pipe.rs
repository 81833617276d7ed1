//! Pipes.

use crate::boundary::{Ref, Reply, Result, bail, bitfield, ensure, entry_points, publish};
use crate::context::Context;
use crate::memory::Memory;
use opencl_sys::*;
use oxalis_core::PipeInfo;

entry_points!(
    fn clCreatePipe(
        context: Ref<Context>,
        flags: u64,
        pipe_packet_size: u32,
        pipe_max_packets: u32,
        properties: *const isize,
    ) -> Result<cl_mem> {
        ensure!(properties.is_null(), InvalidValue, "properties is not NULL, but a pipe has none");
        let info = PipeInfo { packet_size: pipe_packet_size, max_packets: pipe_max_packets };
        let core = oxalis_core::Memory::pipe(&context.core, bitfield(flags, "flags")?, info)?;
        Ok(publish(Memory { core, parent: None, context, properties: Vec::new() }))
    }

    fn clGetPipeInfo(pipe: Ref<Memory>, param_name: u32, reply: Reply) -> Result<()> {
        let Some(info) = pipe.core.pipe_info() else {
            bail!(InvalidMemObject, "pipe is a buffer or an image, not a pipe")
        };
        match param_name {
            CL_PIPE_PACKET_SIZE => reply.uint(info.packet_size),
            CL_PIPE_MAX_PACKETS => reply.uint(info.max_packets),
            CL_PIPE_PROPERTIES => reply.list::<cl_pipe_properties>(&[]),
            _ => reply.unknown(param_name),
        }
    }
);
