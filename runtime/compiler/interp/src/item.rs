//! One work-item's state, and the loop that advances it.

use oxalis_host::space::with_frames;
use oxalis_ir::abi::Header;
use oxalis_ir::{
    Block, FuncId, Function, IdVec, Op, Query, Space, SubGroupOp, Terminator, Type, Value, eval,
};

use crate::{Interpreter, memory};

/// The work-group that an item belongs to.
pub struct Group<'l> {
    pub header: &'l Header,
    pub id: [u64; 3],
}

/// Why an item stopped running.
pub enum Stop {
    Returned(Option<Value>),
    Barrier,
    /// It goes on once it has been given the result.
    Exchange(SubGroupOp),
    /// It may be waiting for another work-item to write memory, and lets the others run.
    Yield,
}

/// How many atomic or volatile accesses a work-item makes in one turn.
const POLLS_PER_TURN: u32 = 64;

/// The next instruction of an active function.
#[derive(Clone, Copy)]
struct Position {
    function: FuncId,
    block: Block,
    next: usize,
}

pub struct Item<'i> {
    code: &'i Interpreter,
    local_id: [u64; 3],
    /// Its place in its sub-group.
    pub lane: usize,
    /// The polls made since it last yielded.
    polls: u32,
    /// The trips made so far in each loop, if the code has exchanges.
    trips: IdVec<FuncId, Vec<u64>>,
    registers: Vec<u64>,
    /// Reached only through the slot addresses in the registers.
    private: Vec<u8>,
    stack: Vec<Position>,
    /// Holds block and call arguments, which move in parallel.
    moving: Vec<u64>,
}

impl<'i> Item<'i> {
    /// Makes a state with its floating values in place, given the addresses of program data and local memory.
    pub fn new(code: &'i Interpreter, data: u64, local: u64) -> Self {
        let mut private = vec![0; code.private_bytes + code.private_align];
        let base = (private.as_mut_ptr() as usize).next_multiple_of(code.private_align);
        let mut registers = vec![0; code.registers];
        for (frame, function) in code.frames.values().zip(code.module.functions.values()) {
            for &value in &frame.floating {
                let inst = &function[value];
                let lanes = &mut registers[frame.registers[value] as usize..][..inst.ty.lanes.into()];
                match inst.op {
                    Op::Slot(slot) => lanes[0] = (base + frame.slots[slot]) as u64,
                    Op::Global(global) => {
                        let global = &code.module.globals[global];
                        lanes[0] = global.offset + if global.space == Space::Local { local } else { data };
                    }
                    _ => _ = eval::apply(&inst.op, inst.ty, |_| (Type::VOID, &[]), lanes),
                }
            }
        }
        let trips = code.structures.values().map(|structure| structure.trips()).collect();
        Self {
            code,
            local_id: [0; 3],
            lane: 0,
            polls: 0,
            trips,
            registers,
            private,
            stack: Vec::new(),
            moving: Vec::new(),
        }
    }

    /// Puts the item at the beginning of the entry function.
    pub fn start(&mut self, args: &[&[u64]], local_id: [u64; 3], lane: usize) {
        let function = self.code.entry;
        (self.local_id, self.lane) = (local_id, lane);
        for (&param, lanes) in self.function(function).params().iter().zip(args) {
            self.set(function, param, lanes);
        }
        self.stack.push(Position { function, block: Function::ENTRY, next: 0 });
    }

    fn function(&self, id: FuncId) -> &'i Function {
        &self.code.module.functions[id]
    }

    fn place(&self, function: FuncId, value: Value) -> std::ops::Range<usize> {
        let first = self.code.frames[function].registers[value] as usize;
        first..first + usize::from(self.function(function).ty(value).lanes)
    }

    pub fn lanes(&self, function: FuncId, value: Value) -> &[u64] {
        &self.registers[self.place(function, value)]
    }

    fn set(&mut self, function: FuncId, value: Value, lanes: &[u64]) {
        let place = self.place(function, value);
        self.registers[place].copy_from_slice(lanes);
    }

    /// How far it has got, comparable among the items of a sub-group.
    pub fn progress(&self) -> Vec<u64> {
        let within = |at: &Position| {
            self.code.structures[at.function].progress(&self.trips[at.function], at.block, at.next)
        };
        self.stack.iter().flat_map(within).collect()
    }

    /// The instruction at which it has stopped, and that one's function.
    fn stopped_at(&self) -> (FuncId, Value) {
        let at = self.stack.last().expect("the item has not returned");
        (at.function, self.function(at.function)[at.block].insts[at.next - 1])
    }

    /// An operand of the exchange at which it has stopped.
    pub fn operand(&self, index: usize) -> u64 {
        let (function, value) = self.stopped_at();
        self.lanes(function, self.function(function)[value].args[index])[0]
    }

    /// Sets the result of the exchange at which it has stopped.
    pub fn give(&mut self, lanes: &[u64]) {
        let (function, value) = self.stopped_at();
        self.set(function, value, lanes);
    }

    /// Passes arguments from a function to a block's parameters, and returns the block's beginning.
    fn enter(&mut self, from: FuncId, args: &[Value], function: FuncId, block: Block) -> Position {
        let mut moving = std::mem::take(&mut self.moving);
        moving.clear();
        for &arg in args {
            moving.extend_from_slice(self.lanes(from, arg));
        }
        let mut rest = &moving[..];
        for &param in &self.function(function)[block].params {
            let (own, others) = rest.split_at(self.function(function).ty(param).lanes.into());
            self.set(function, param, own);
            rest = others;
        }
        self.moving = moving;
        Position { function, block, next: 0 }
    }

    /// Runs to the next barrier, exchange or yield, or the end.
    ///
    /// # Safety
    /// Every address that the code uses must be valid for that use.
    pub unsafe fn run(&mut self, group: Option<&Group<'_>>) -> Stop {
        let mut result = [0; Type::MAX_LANES as usize];
        let mut at = self.stack.pop().expect("the item was started");
        loop {
            let function = self.function(at.function);
            let Some(&value) = function[at.block].insts.get(at.next) else {
                match self.leave_block(at) {
                    Ok(next) => at = next,
                    Err(stop) => return stop,
                }
                continue;
            };
            at.next += 1;
            let inst = &function[value];
            let out = &mut result[..inst.ty.lanes.into()];
            let operand = |n: usize| (function.ty(inst.args[n]), self.lanes(at.function, inst.args[n]));
            match inst.op {
                Op::Barrier => {
                    self.stack.push(at);
                    return Stop::Barrier;
                }
                Op::SubGroup(op) => {
                    self.stack.push(at);
                    return Stop::Exchange(op);
                }
                Op::Call(callee) => {
                    self.stack.push(at);
                    at = self.enter(at.function, &inst.args, callee, Function::ENTRY);
                    continue;
                }
                Op::Query(query, dimension) => {
                    out[0] = self.answer(
                        group.expect("a lowered function has no queries"),
                        query,
                        dimension.into(),
                    );
                }
                _ if eval::apply(&inst.op, inst.ty, operand, out) => {}
                _ => {
                    // SAFETY: the caller vouches for the addresses.
                    with_frames(self.private.as_ptr_range(), || unsafe { memory::apply(inst, operand, out) })
                }
            }
            self.set(at.function, value, out);
            self.polls += u32::from(group.is_some() && inst.op.polls());
            if self.polls == POLLS_PER_TURN {
                self.polls = 0;
                self.stack.push(at);
                return Stop::Yield;
            }
        }
    }

    fn leave_block(&mut self, at: Position) -> Result<Position, Stop> {
        let edge = match &self.function(at.function)[at.block].terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch(condition, edges) => {
                &edges[usize::from(self.lanes(at.function, *condition)[0] == 0)]
            }
            Terminator::Return(value) => {
                let caller = self.stack.pop().ok_or(Stop::Returned(*value))?;
                if let Some(value) = *value {
                    let call = self.function(caller.function)[caller.block].insts[caller.next - 1];
                    let (from, to) = (self.place(at.function, value), self.place(caller.function, call));
                    self.registers.copy_within(from, to.start);
                }
                return Ok(caller);
            }
        };
        if let Some(structure) = self.code.structures.get(at.function) {
            structure.count_trip(&mut self.trips[at.function], at.block, edge.to);
        }
        Ok(self.enter(at.function, &edge.args, at.function, edge.to))
    }

    fn answer(&self, Group { header, id }: &Group<'_>, query: Query, axis: usize) -> u64 {
        match query {
            Query::GlobalId => {
                header.global_offset[axis] + id[axis] * header.enqueued_local_size[axis] + self.local_id[axis]
            }
            Query::LocalId => self.local_id[axis],
            Query::GroupId => id[axis],
            Query::GlobalSize => header.global_size[axis],
            Query::LocalSize => header.local_size[axis],
            Query::EnqueuedLocalSize => header.enqueued_local_size[axis],
            Query::GroupCount => header.group_count[axis],
            Query::GlobalOffset => header.global_offset[axis],
            Query::WorkDim => header.work_dim,
        }
    }
}
