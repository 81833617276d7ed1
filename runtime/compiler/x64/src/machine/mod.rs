//! Machine code before and after register allocation.
//!
//! Until allocation a function is in SSA form with block parameters, and has no critical edges. An instruction that
//! tests the flags directly follows the one that sets them; only moves, which leave the flags alone, come between.

pub mod encode;
pub mod listing;
pub mod table;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub use table::{Form, Op};

/// A virtual register or, after allocation, the physical register with the same number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Reg(u32);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RegClass {
    Int,
    Vector,
}

impl Reg {
    const fn new(number: usize, class: RegClass) -> Self {
        Self((number as u32) << 1 | class as u32)
    }

    /// Its number. Those of virtual registers are unique across the classes.
    pub fn vreg(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn class(self) -> RegClass {
        if self.0 & 1 == 0 { RegClass::Int } else { VECTOR }
    }
}

pub const NO_REG: Reg = Reg(u32::MAX << 1);
pub const VECTOR: RegClass = RegClass::Vector;

pub const RAX: u8 = 0;
pub const RDX: u8 = 2;
pub const RSP: u8 = 4;
/// The System V argument registers: rdi, rsi, rdx, rcx, r8 and r9.
pub const ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
/// rbx, rbp and r12 to r15.
pub const CALLEE_SAVED: [u8; 6] = [3, 5, 12, 13, 14, 15];

pub const fn gpr(number: u8) -> Reg {
    Reg::new(number as usize, RegClass::Int)
}

pub const fn ymm(number: u8) -> Reg {
    Reg::new(number as usize, VECTOR)
}

pub fn is_vector(reg: Reg) -> bool {
    reg.class() == VECTOR
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Base {
    None,
    Reg(Reg),
    /// The stack pointer, for stack slots and spills.
    Frame,
    /// The stack pointer, for the area that expansions pass lanes through. Nothing else aliases it.
    Scratch,
    /// An entry of the constant pool.
    Pool(u32),
    /// The spill slot of a value, until the allocator has placed it in the frame.
    Spill(Reg),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Mem {
    pub base: Base,
    pub index: Reg,
    pub scale: u8,
    pub offset: i32,
}

impl Mem {
    pub fn new(base: Base, offset: i32) -> Self {
        Self { base, index: NO_REG, scale: 1, offset }
    }

    pub fn at(base: Reg) -> Self {
        Self::new(Base::Reg(base), 0)
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as i32, ..self }
    }

    pub fn indexed(self, index: Reg, scale: u8) -> Self {
        debug_assert!(self.index == NO_REG);
        Self { index, scale, ..self }
    }
}

/// The operand that may be in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Rm {
    Reg(Reg),
    Mem(Mem),
}

impl Rm {
    pub fn is_scratch(self) -> bool {
        matches!(self, Rm::Mem(Mem { base: Base::Scratch, .. }))
    }

    pub fn reg(self) -> Option<Reg> {
        match self {
            Rm::Reg(reg) if reg != NO_REG => Some(reg),
            _ => None,
        }
    }
}

impl From<Reg> for Rm {
    fn from(reg: Reg) -> Self {
        Rm::Reg(reg)
    }
}

impl From<Mem> for Rm {
    fn from(mem: Mem) -> Self {
        Rm::Mem(mem)
    }
}

/// A condition on the flags, numbered as in the opcode.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cond(pub u8);

impl Cond {
    pub const BELOW: Self = Self(2);
    pub const ABOVE_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_EQUAL: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const LESS: Self = Self(12);
    pub const LESS_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// The condition that holds after comparing the same operands in the other order.
    pub fn swapped(self) -> Self {
        match self.0 {
            2 | 3 | 6 | 7 => Self(self.0 ^ 5),
            12..=15 => Self(self.0 ^ 3),
            _ => self,
        }
    }
}

/// One instruction. Its [`Form`] says what each field means; unused registers are `NO_REG`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Inst {
    pub op: Op,
    /// In bytes: 1 to 8 for integers, 16 or 32 for anything in vector registers.
    pub size: u8,
    pub dst: Reg,
    pub a: Reg,
    pub b: Rm,
    pub c: Reg,
    pub imm: i64,
}

impl Inst {
    pub fn new(op: Op, size: u8) -> Self {
        Self { op, size, dst: NO_REG, a: NO_REG, b: Rm::Reg(NO_REG), c: NO_REG, imm: 0 }
    }

    /// A copy of the whole of `from` to `to`, at most one of which is in memory.
    pub fn copy(to: Rm, from: Rm) -> Self {
        let vector = to.reg().or(from.reg()).is_some_and(is_vector);
        let (load, store, size) =
            if vector { (Op::Vmovups, Op::VmovupsStore, 32) } else { (Op::Mov, Op::MovStore, 8) };
        match (to, from) {
            (Rm::Mem(_), Rm::Reg(a)) => Self { a, b: to, ..Self::new(store, size) },
            (to, b) => Self { dst: to.reg().unwrap_or(NO_REG), b, ..Self::new(load, size) },
        }
    }

    pub fn has(&self, flags: u32) -> bool {
        self.op.row().has(flags)
    }

    pub fn reads_memory(&self) -> bool {
        matches!(self.b, Rm::Mem(mem) if !matches!(mem.base, Base::Pool(_))) && self.op != Op::Lea
    }

    /// Whether `imm` is the index of a [`Transfer`] with further operands.
    pub fn has_transfer(&self) -> bool {
        matches!(self.op, Op::Arguments | Op::Call | Op::Return)
    }

    /// Visits the registers that are read, `a` first.
    #[inline]
    pub fn uses_mut(&mut self, mut visit: impl FnMut(&mut Reg)) {
        let mut visit = |reg: &mut Reg| {
            if *reg != NO_REG {
                visit(reg);
            }
        };
        visit(&mut self.a);
        match &mut self.b {
            Rm::Reg(reg) => visit(reg),
            Rm::Mem(mem) => {
                if let Base::Reg(base) = &mut mem.base {
                    visit(base);
                }
                visit(&mut mem.index);
            }
        }
        if self.c != NO_REG && self.op.row().form != Form::Gather {
            visit(&mut self.c);
        }
    }

    #[inline]
    pub fn uses(mut self, mut visit: impl FnMut(Reg)) {
        self.uses_mut(|reg| visit(*reg));
    }
}

/// Bits of a fused multiply-add's `imm`.
pub mod fma {
    use super::Inst;

    pub const NEGATE_ADDEND: i64 = 2;
    pub const NEGATE_PRODUCT: i64 = 4;
    /// `a × b + c`
    pub const ORDER_132: i64 = 0;
    /// `a × c + b`
    pub const ORDER_213: i64 = 0x10;
    /// `b × c + a`
    pub const ORDER_231: i64 = 0x20;
    pub const ORDER: i64 = 0x30;

    /// The instruction with its operands in each order that leaves `a` and `c` in registers.
    pub fn orders(inst: Inst) -> impl Iterator<Item = Inst> {
        let [a, b, c] = [inst.a.into(), inst.b, inst.c.into()];
        // Two factors and the addend.
        let [x, y, z] = match inst.imm & ORDER {
            ORDER_132 => [a, b, c],
            ORDER_213 => [a, c, b],
            _ => [b, c, a],
        };
        let orders = [
            (ORDER_132, x, y, z),
            (ORDER_132, y, x, z),
            (ORDER_213, y, z, x),
            (ORDER_213, x, z, y),
            (ORDER_231, z, x, y),
            (ORDER_231, z, y, x),
        ];
        orders.into_iter().filter_map(move |(order, a, b, c)| {
            Some(Inst { a: a.reg()?, b, c: c.reg()?, imm: inst.imm & !ORDER | order, ..inst })
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Callee {
    /// A function of the same program, by its position.
    Local(usize),
    /// A host function, by the pool entry that holds its address.
    Host(u32),
    /// Likewise, but through a stub that keeps every register except rax, so that a rare call costs the code around
    /// it nothing.
    RareHost(u32),
}

/// The values that enter or leave at a call, a return or a function's start, each in a fixed register.
#[derive(Default)]
pub struct Transfer {
    pub callee: Option<Callee>,
    pub uses: Vec<(Reg, u8)>,
    pub defs: Vec<(Reg, u8)>,
}

/// A value that is cheaper to make again than to keep. Its register has no definition until one is placed at a use.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Constant {
    Int(i64),
    /// A pool entry.
    Vector(u32),
    /// An address in the frame.
    Frame(i32),
}

pub type PoolEntry = [u8; 32];

/// The constants of a whole program.
#[derive(Default)]
pub struct Pool {
    pub entries: Vec<PoolEntry>,
    known: FxHashMap<PoolEntry, u32>,
    /// Pairs of an entry and the host function whose address it receives at load time.
    pub hosts: Vec<(u32, u32)>,
}

impl Pool {
    pub fn intern(&mut self, bytes: PoolEntry) -> u32 {
        *self.known.entry(bytes).or_insert_with(|| {
            self.entries.push(bytes);
            self.entries.len() as u32 - 1
        })
    }

    pub fn host(&mut self, function: u32) -> u32 {
        if let Some(&(entry, _)) = self.hosts.iter().find(|host| host.1 == function) {
            return entry;
        }
        self.hosts.push((self.entries.len() as u32, function));
        self.entries.push([0; 32]);
        self.entries.len() as u32 - 1
    }
}

#[derive(Default)]
pub struct Block {
    pub params: Vec<Reg>,
    /// Ends with `Jump`, `Branch` or `Return`.
    pub insts: Vec<Inst>,
    /// For a `Branch`, where it goes when the condition holds, then where it goes otherwise.
    pub successors: SmallVec<[usize; 2]>,
    /// What a `Jump` passes.
    pub args: Vec<Reg>,
    pub cold: bool,
}

/// Blocks are in reverse postorder, with each loop contiguous.
#[derive(Default)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub transfers: Vec<Transfer>,
    /// Has an element for each register.
    pub constants: Vec<Option<Constant>>,
    /// The bytes above the stack pointer that are taken before any spill.
    pub frame_size: usize,
    /// The strictest alignment of a stack slot.
    pub frame_align: usize,
    /// Whether Rust calls the function.
    pub is_entry: bool,
}

impl Function {
    pub fn new_reg(&mut self, class: RegClass) -> Reg {
        self.constants.push(None);
        Reg::new(self.constants.len() - 1, class)
    }

    pub fn reg_count(&self) -> usize {
        self.constants.len()
    }

    /// Visits what an instruction of `block` reads, including call and jump arguments.
    #[inline]
    pub fn uses(&self, block: &Block, inst: &Inst, mut visit: impl FnMut(Reg)) {
        if inst.has_transfer() {
            self.transfers[inst.imm as usize].uses.iter().for_each(|used| visit(used.0));
        } else if inst.op == Op::Jump {
            block.args.iter().copied().for_each(visit);
        } else {
            inst.uses(visit);
        }
    }

    /// Visits what an instruction defines.
    #[inline]
    pub fn definitions(&self, inst: &Inst, mut visit: impl FnMut(Reg)) {
        if inst.has_transfer() {
            self.transfers[inst.imm as usize].defs.iter().for_each(|defined| visit(defined.0));
        } else if inst.dst != NO_REG {
            visit(inst.dst);
        }
    }

    /// For each block, the first and last block of the innermost loop around it.
    pub fn loops(&self) -> Vec<Option<(usize, usize)>> {
        let mut ends = vec![None; self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.successors.iter().filter(|&&to| to <= index).for_each(|&header| ends[header] = Some(index));
        }
        let mut open: Vec<(usize, usize)> = Vec::new();
        let innermost = ends.iter().enumerate().map(|(index, end)| {
            while open.pop_if(|last| last.1 < index).is_some() {}
            open.extend(end.map(|end| (index, end)));
            open.last().copied()
        });
        innermost.collect()
    }
}
