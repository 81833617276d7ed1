//! Appends machine instructions to blocks, reusing an equal instruction of the same block where there is one.
//!
//! Methods take `&self`, so that a sequence can be written as nested calls.

use std::cell::RefCell;

use oxalis_ir::FuncId;
use rustc_hash::FxHashMap;

use super::Program;
use crate::machine::table::{EFFECT, Kind, SETS, TESTS};
use crate::machine::{
    Base, Block, Callee, Cond, Constant, Form, Function, Inst, Mem, Op, PoolEntry, Reg, RegClass, Rm,
    Transfer, VECTOR,
};

/// Room for the indices and the data of the widest value.
pub const SCRATCH_BYTES: usize = 1024;

/// What is known about a register's contents.
#[derive(Clone, Copy, Default)]
enum Fact {
    #[default]
    None,
    /// Only so many low bytes can be other than zero.
    ZeroExtended(u8),
    /// Its low bytes equal memory for as long as the clock shows `time`.
    Loaded { mem: Mem, bytes: u8, time: u32 },
}

/// The results of earlier instructions, by the instruction without `dst` and the clock if it reads memory.
type Available = FxHashMap<(Inst, u32), Reg>;

struct State<'p> {
    function: Function,
    program: &'p mut Program,
    current: usize,
    /// Blocks in the order in which they were begun.
    order: Vec<usize>,
    facts: Vec<Fact>,
    constants: FxHashMap<Constant, Reg>,
    available: Available,
    /// Advances with each block and whenever memory may change.
    clock: u32,
    /// The offset and size of the largest area so far for arguments that are passed in memory.
    overflow: (i32, usize),
}

impl State<'_> {
    fn new_reg(&mut self, class: RegClass) -> Reg {
        self.facts.push(Fact::None);
        self.function.new_reg(class)
    }

    fn append(&mut self, inst: Inst) {
        if inst.has(EFFECT) && !inst.b.is_scratch() {
            self.clock += 1;
        }
        self.function.blocks[self.current].insts.push(inst);
    }
}

pub struct Builder<'p>(RefCell<State<'p>>);

impl<'p> Builder<'p> {
    pub fn new(program: &'p mut Program) -> Self {
        Self(RefCell::new(State {
            function: Function { frame_size: SCRATCH_BYTES, ..Function::default() },
            program,
            current: 0,
            order: Vec::new(),
            facts: Vec::new(),
            constants: FxHashMap::default(),
            available: FxHashMap::default(),
            clock: 1,
            overflow: (0, 0),
        }))
    }

    /// The function, with its blocks in the order in which they were begun.
    pub fn finish(self) -> Function {
        let State { mut function, order, .. } = self.0.into_inner();
        let mut positions = vec![0; function.blocks.len()];
        order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
        function.blocks = order.iter().map(|&block| std::mem::take(&mut function.blocks[block])).collect();
        function
            .blocks
            .iter_mut()
            .flat_map(|block| &mut block.successors)
            .for_each(|to| *to = positions[*to]);
        function
    }

    pub fn new_reg(&self, class: RegClass) -> Reg {
        self.0.borrow_mut().new_reg(class)
    }

    /// Sets aside part of the frame and returns its offset.
    pub fn reserve(&self, size: usize, align: usize) -> i32 {
        let Function { frame_size, frame_align, .. } = &mut self.0.borrow_mut().function;
        *frame_align = align.max(*frame_align);
        let offset = frame_size.next_multiple_of(align);
        *frame_size = offset + size;
        offset as i32
    }

    /// The offset of room for one call's arguments.
    pub fn overflow_area(&self, size: usize) -> i32 {
        if self.0.borrow().overflow.1 < size {
            let size = size.next_power_of_two();
            self.0.borrow_mut().overflow = (self.reserve(size, 32), size);
        }
        self.0.borrow().overflow.0
    }

    pub fn constant(&self, constant: Constant) -> Reg {
        let state = &mut *self.0.borrow_mut();
        if let Some(&reg) = state.constants.get(&constant) {
            return reg;
        }
        let reg = state.new_reg(if matches!(constant, Constant::Vector(_)) { VECTOR } else { RegClass::Int });
        state.function.constants[reg.vreg()] = Some(constant);
        state.constants.insert(constant, reg);
        reg
    }

    pub fn int(&self, number: i64) -> Reg {
        self.constant(Constant::Int(number))
    }

    pub fn bytes(&self, bytes: PoolEntry) -> Reg {
        let entry = self.0.borrow_mut().program.pool.intern(bytes);
        self.constant(Constant::Vector(entry))
    }

    /// A vector constant with lanes of `width` bytes.
    pub fn lanes(&self, width: u8, lane: impl Fn(usize) -> u64) -> Reg {
        let mut bytes = [0; 32];
        for (index, chunk) in bytes.chunks_mut(width.into()).enumerate() {
            chunk.copy_from_slice(&lane(index).to_le_bytes()[..width.into()]);
        }
        self.bytes(bytes)
    }

    pub fn as_constant(&self, reg: Reg) -> Option<Constant> {
        self.0.borrow().function.constants[reg.vreg()]
    }

    pub fn as_int(&self, reg: Reg) -> Option<i64> {
        match self.as_constant(reg)? {
            Constant::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_bytes(&self, reg: Reg) -> Option<PoolEntry> {
        match self.as_constant(reg)? {
            Constant::Vector(entry) => Some(self.0.borrow().program.pool.entries[entry as usize]),
            _ => None,
        }
    }

    pub fn is_zero_extended(&self, reg: Reg, width: u8) -> bool {
        matches!(self.0.borrow().facts[reg.vreg()], Fact::ZeroExtended(bytes) if bytes <= width)
    }

    /// Notes that the low `bytes` of a vector register have just been read from `mem`.
    pub fn note_load(&self, reg: Reg, mem: Mem, bytes: u8) {
        let state = &mut *self.0.borrow_mut();
        if mem.base != Base::Scratch {
            state.facts[reg.vreg()] = Fact::Loaded { mem, bytes, time: state.clock };
        }
    }

    /// Memory that still holds `count` bytes of the register, from `offset` on.
    pub fn in_memory(&self, reg: Reg, offset: u8, count: u8) -> Option<Mem> {
        let state = self.0.borrow();
        match state.facts[reg.vreg()] {
            Fact::Loaded { mem, bytes, time } if time == state.clock && offset + count <= bytes => {
                Some(mem.plus(offset.into()))
            }
            _ => None,
        }
    }

    /// Makes later loads read memory afresh.
    pub fn forget_memory(&self) {
        self.0.borrow_mut().clock += 1;
    }

    /// Appends an instruction that has no result.
    pub fn push(&self, inst: Inst) {
        self.0.borrow_mut().append(inst);
    }

    /// Appends an instruction and returns its result.
    pub fn define(&self, inst: Inst) -> Reg {
        let state = &mut *self.0.borrow_mut();
        let row = inst.op.row();
        let reusable = !row.has(EFFECT | TESTS | SETS) && !inst.b.is_scratch();
        let key = (inst, if inst.reads_memory() { state.clock } else { 0 });
        if reusable && let Some(&reg) = state.available.get(&key) {
            return reg;
        }
        let kind = if row.form == Form::Out { row.rm } else { row.reg };
        let dst = state.new_reg(if kind.is_vector() { VECTOR } else { RegClass::Int });
        state.facts[dst.vreg()] = match inst.op {
            Op::MovzxByte | Op::Vpextrb => Fact::ZeroExtended(1),
            Op::MovzxWord | Op::Vpextrw => Fact::ZeroExtended(2),
            Op::SetIf | Op::Cmpxchg => Fact::None,
            _ if kind == Kind::Gn(4) || kind == Kind::G && inst.size == 4 => Fact::ZeroExtended(4),
            _ => Fact::None,
        };
        if reusable {
            state.available.insert(key, dst);
        }
        state.append(Inst { dst, ..inst });
        dst
    }

    pub fn op1(&self, op: Op, size: u8, source: impl Into<Rm>) -> Reg {
        self.op1_imm(op, size, source, 0)
    }

    pub fn op1_imm(&self, op: Op, size: u8, source: impl Into<Rm>, imm: i64) -> Reg {
        match (op.row().form, source.into()) {
            (Form::TiedX | Form::Out, Rm::Reg(a)) => self.define(Inst { a, imm, ..Inst::new(op, size) }),
            (_, b) => self.define(Inst { b, imm, ..Inst::new(op, size) }),
        }
    }

    pub fn op2(&self, op: Op, size: u8, a: Reg, b: impl Into<Rm>) -> Reg {
        self.op2_imm(op, size, a, b, 0)
    }

    pub fn op2_imm(&self, op: Op, size: u8, a: Reg, b: impl Into<Rm>, imm: i64) -> Reg {
        self.define(Inst { a, b: b.into(), imm, ..Inst::new(op, size) })
    }

    /// Appends a store or a comparison.
    pub fn effect(&self, op: Op, size: u8, a: Reg, b: impl Into<Rm>) {
        self.push(Inst { a, b: b.into(), ..Inst::new(op, size) });
    }

    pub fn effect_imm(&self, op: Op, size: u8, b: impl Into<Rm>, imm: i64) {
        self.push(Inst { b: b.into(), imm, ..Inst::new(op, size) });
    }

    pub fn transfer(&self, op: Op, transfer: Transfer) {
        let state = &mut *self.0.borrow_mut();
        state.append(Inst { imm: state.function.transfers.len() as i64, ..Inst::new(op, 8) });
        state.function.transfers.push(transfer);
    }

    pub fn host(&self, index: u16) -> Callee {
        let entry = self.0.borrow_mut().program.pool.host(index.into());
        if self.is_cold() { Callee::RareHost(entry) } else { Callee::Host(entry) }
    }

    pub fn local(&self, function: FuncId) -> Callee {
        Callee::Local(self.0.borrow_mut().program.position(function))
    }

    pub fn new_block(&self, params: Vec<Reg>, cold: bool) -> usize {
        let blocks = &mut self.0.borrow_mut().function.blocks;
        blocks.push(Block { params, cold, ..Block::default() });
        blocks.len() - 1
    }

    /// A block that is cold if the current one is.
    fn sibling(&self, params: Vec<Reg>) -> usize {
        self.new_block(params, self.is_cold())
    }

    fn is_cold(&self) -> bool {
        let state = self.0.borrow();
        state.function.blocks[state.current].cold
    }

    pub fn begin(&self, block: usize) {
        let state = &mut *self.0.borrow_mut();
        state.current = block;
        state.order.push(block);
        state.clock += 1;
        // Clearing takes time in proportion to the capacity, which one long block could make large.
        state.available.clear();
        state.available.shrink_to(256);
    }

    /// Takes the instructions that can be reused, before a detour through other blocks.
    fn set_aside(&self) -> Available {
        std::mem::take(&mut self.0.borrow_mut().available)
    }

    /// Begins the block where a detour ends, in which what came before it can be reused again.
    fn resume(&self, block: usize, available: Available) {
        self.begin(block);
        self.0.borrow_mut().available = available;
    }

    fn terminate(&self, inst: Inst, successors: &[usize], args: Vec<Reg>) {
        let state = &mut *self.0.borrow_mut();
        state.append(inst);
        let block = &mut state.function.blocks[state.current];
        (block.successors, block.args) = (successors.into(), args);
    }

    pub fn jump(&self, to: usize, args: Vec<Reg>) {
        self.terminate(Inst::new(Op::Jump, 8), &[to], args);
    }

    /// Neither target may have another predecessor.
    pub fn branch(&self, cond: Cond, targets: [usize; 2]) {
        self.terminate(Inst { imm: cond.0.into(), ..Inst::new(Op::Branch, 8) }, &targets, Vec::new());
    }

    /// Runs one of two sequences and merges their results. The second is laid out of line.
    pub fn either(
        &self,
        cond: Cond,
        usual: impl FnOnce() -> Vec<Reg>,
        other: impl FnOnce() -> Vec<Reg>,
    ) -> Vec<Reg> {
        let sides = [self.sibling(Vec::new()), self.new_block(Vec::new(), true)];
        self.branch(cond, sides);
        let available = self.set_aside();
        self.begin(sides[0]);
        let results = usual();
        let merged: Vec<Reg> = results.iter().map(|result| self.new_reg(result.class())).collect();
        let join = self.sibling(merged.clone());
        self.jump(join, results);
        self.begin(sides[1]);
        self.jump(join, other());
        self.resume(join, available);
        merged
    }

    /// Runs `body` on `first`, and again on what it returns for as long as the condition that it returns holds.
    /// Gives the last value returned.
    pub fn repeat(&self, first: Reg, body: impl FnOnce(Reg) -> (Reg, Cond)) -> Reg {
        let carried = self.new_reg(first.class());
        let [header, again, done] = [vec![carried], vec![], vec![]].map(|params| self.sibling(params));
        self.jump(header, vec![first]);
        self.begin(header);
        let (next, cond) = body(carried);
        self.branch(cond, [again, done]);
        self.begin(again);
        self.jump(header, vec![next]);
        self.begin(done);
        next
    }

    /// Runs `body` with the number of each bit that is set, from the lowest.
    pub fn for_each_bit(&self, bits: Reg, body: impl FnOnce(Reg)) {
        let left = self.new_reg(RegClass::Int);
        let [header, more, done] = [vec![left], vec![], vec![]].map(|params| self.sibling(params));
        self.jump(header, vec![bits]);
        let available = self.set_aside();
        self.begin(header);
        self.effect(Op::Test, 8, left, left);
        self.branch(Cond::NOT_EQUAL, [more, done]);
        self.begin(more);
        body(self.op1(Op::Tzcnt, 8, left));
        self.jump(header, vec![self.op1(Op::Blsr, 8, left)]);
        self.resume(done, available);
    }
}
