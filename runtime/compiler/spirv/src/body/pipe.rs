//! Pipes. Each instruction is a helper of the library with the same operands. None of these takes the packet's
//! alignment, and only reading and writing take its size.

use oxalis_ir::{Scalar, Space, Value};
use spirv::Op;

use super::{Argument, Emitter};
use crate::error::Result;
use crate::library;
use crate::types::{Element, Kind, Type};

impl Emitter<'_, '_> {
    pub(super) fn pipe_call(&mut self) -> Result<Value> {
        use Op::*;
        let op = self.inst.op;
        let is_by_group = matches!(
            op,
            GroupReserveReadPipePackets
                | GroupReserveWritePipePackets
                | GroupCommitReadPipe
                | GroupCommitWritePipe
        );
        let group = if is_by_group { format!("{}_", self.group()?) } else { Default::default() };
        let operation = match op {
            ReadPipe | ReservedReadPipe => "read_pipe",
            WritePipe | ReservedWritePipe => "write_pipe",
            ReserveReadPipePackets | GroupReserveReadPipePackets => "reserve_read_pipe",
            ReserveWritePipePackets | GroupReserveWritePipePackets => "reserve_write_pipe",
            CommitReadPipe | GroupCommitReadPipe => "commit_read_pipe",
            CommitWritePipe | GroupCommitWritePipe => "commit_write_pipe",
            GetNumPipePackets => "get_pipe_num_packets",
            _ => "get_pipe_max_packets",
        };
        let unused =
            if matches!(op, ReadPipe | WritePipe | ReservedReadPipe | ReservedWritePipe) { 1 } else { 2 };
        let arguments =
            (unused..self.inst.rest.len()).map(|_| self.pipe_argument()).collect::<Result<Vec<_>>>()?;
        self.call_with(&format!("__{group}{operation}"), &arguments)
    }

    pub(super) fn is_valid_reservation(&mut self, _: Type) -> Result<Value> {
        let reservation = self.pipe_argument()?;
        self.call_with("__is_valid_reserve_id", &[reservation])
    }

    fn pipe_argument(&mut self) -> Result<Argument> {
        const BYTE: Type = Type::number(Element::Int(Scalar::I8), 1);
        let operand = self.operand()?;
        let shape = match operand.ty.kind {
            Kind::Pipe(_) => library::pointer_shape(Space::Global, Type::INT, false),
            Kind::Pointer(..) => library::pointer_shape(Space::Generic, BYTE, false),
            Kind::Handle => library::shape(Type::LONG, false),
            _ => library::shape(operand.ty, false),
        };
        Ok((shape?, operand.value))
    }
}
