//! Lays out allocated functions and writes their bytes: frames, jumps, expansions and the constant pool.
//!
//! A frame holds, upwards from the stack pointer: scratch space and stack slots, spills, and the stack pointer as it
//! was before alignment. No register is set aside to point at it.

use std::fmt::Write;

use crate::code::{Code, Relocation};
use crate::machine::encode::{PoolUse, encode};
use crate::machine::listing::{CONDITIONS, register};
use crate::machine::table::Kind;
use crate::machine::{
    Base, CALLEE_SAVED, Callee, Cond, Form, Function, Inst, Mem, NO_REG, Op, Pool, RAX, RDX, RSP, Reg, Rm,
    gpr, ymm,
};

/// The least alignment of a frame: a cache line.
const FRAME_ALIGN: usize = 64;
const PAGE: usize = 4096;
const FETCH_LINE: usize = 64;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
/// The recommended no-operations of 1 to 8 bytes.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

#[derive(Default)]
pub struct Emitter {
    code: Vec<u8>,
    listing: Option<String>,
    pool_uses: Vec<PoolUse>,
    function_starts: Vec<usize>,
    /// Pairs of a 32-bit field and the function that it must reach.
    calls: Vec<(usize, usize)>,
    /// The 32-bit fields that must reach the stub which preserves registers.
    rare_calls: Vec<usize>,
    /// Where each block of the current function starts, once it has been written.
    labels: Vec<Option<usize>>,
    /// Pairs of a 32-bit field and the block that it must reach.
    jumps: Vec<(usize, usize)>,
}

struct Frame {
    saved: Vec<u8>,
    /// 0 for a function that needs none.
    size: usize,
    align: usize,
}

impl Frame {
    fn of(function: &Function) -> Self {
        let (mut written, mut uses_stack) = (0u16, false);
        for inst in function.blocks.iter().flat_map(|block| &block.insts) {
            if inst.dst != NO_REG && inst.dst == gpr(inst.dst.vreg() as u8) {
                written |= 1 << inst.dst.vreg();
            }
            uses_stack |= inst.op == Op::Call
                || matches!(inst.b, Rm::Mem(Mem { base: Base::Frame | Base::Scratch, .. }));
        }
        let align = function.frame_align.max(FRAME_ALIGN);
        Frame {
            align,
            saved: CALLEE_SAVED.into_iter().filter(|number| written >> number & 1 != 0).collect(),
            size: if uses_stack { (function.frame_size + 8).next_multiple_of(align) } else { 0 },
        }
    }

    fn old_stack_pointer(&self) -> Rm {
        Mem::new(Base::Frame, 0).plus(self.size - 8).into()
    }
}

/// For each block, the first block with any code that control reaches from it.
fn destinations(function: &Function) -> Vec<usize> {
    let mut destinations: Vec<usize> = (0..function.blocks.len()).collect();
    let is_empty =
        |block: usize| block != 0 && matches!(function.blocks[block].insts[..], [Inst { op: Op::Jump, .. }]);
    for block in (0..function.blocks.len()).rev().filter(|&block| is_empty(block)) {
        let next = function.blocks[block].successors[0];
        // Stopping at an empty block that lies behind keeps one block of an empty loop.
        if next > block || !is_empty(next) {
            destinations[block] = destinations[next];
        }
    }
    destinations
}

impl Emitter {
    pub fn new(listing: bool) -> Self {
        Self { listing: listing.then(String::new), ..Self::default() }
    }

    pub fn function(&mut self, name: &str, function: &Function) {
        self.align(FETCH_LINE);
        let number = self.function_starts.len();
        self.function_starts.push(self.code.len());
        self.list(|| format!("function{number}: ; {name:?}"));
        let (frame, destinations, loops) = (Frame::of(function), destinations(function), function.loops());
        let mut order: Vec<usize> =
            (0..function.blocks.len()).filter(|&block| destinations[block] == block).collect();
        order.sort_by_key(|&block| block != 0 && function.blocks[block].cold);
        self.labels = vec![None; function.blocks.len()];
        self.prologue(&frame);
        for (position, &index) in order.iter().enumerate() {
            let block = &function.blocks[index];
            if !block.cold
                && loops[index].is_some_and(|(first, last)| first == index && loops[last] == loops[first])
            {
                self.align(FETCH_LINE / 2);
            }
            self.labels[index] = Some(self.code.len());
            self.list(|| format!(".b{index}:"));
            let next = order.get(position + 1).copied();
            let target = |which: usize| destinations[block.successors[which]];
            for inst in &block.insts {
                match inst.op {
                    Op::Jump if Some(target(0)) == next => {}
                    Op::Jump => self.jump(None, target(0)),
                    Op::Branch => self.branch(Cond(inst.imm as u8), target(0), target(1), next),
                    Op::Return => self.epilogue(&frame, function.is_entry),
                    Op::Call => {
                        self.call(function.transfers[inst.imm as usize].callee.expect("a call has a callee"))
                    }
                    _ => self.expand(inst),
                }
            }
        }
        for (field, block) in std::mem::take(&mut self.jumps) {
            self.patch(field, field + 4, self.labels[block].expect("jumps reach blocks with code"));
        }
    }

    /// Returns the program and, if one was asked for, its listing.
    pub fn finish(mut self, pool: &Pool) -> (Code, String) {
        for (field, function) in std::mem::take(&mut self.calls) {
            self.patch(field, field + 4, self.function_starts[function]);
        }
        if !self.rare_calls.is_empty() {
            self.preserving_stub();
        }
        self.align(FETCH_LINE);
        let pool_start = self.code.len();
        let entry_start = |entry: u32| pool_start + entry as usize * 32;
        for PoolUse { field, end, entry } in std::mem::take(&mut self.pool_uses) {
            self.patch(field, end, entry_start(entry));
        }
        for (index, entry) in pool.entries.iter().enumerate() {
            self.code.extend(entry);
            let words = entry.as_chunks().0.iter().map(|&word| format!(" {:08x}", u32::from_le_bytes(word)));
            self.list(|| format!("pool{index}:{}", words.collect::<String>()));
        }
        let relocation = |&(entry, function)| Relocation { offset: entry_start(entry) as u32, function };
        let relocations = pool.hosts.iter().map(relocation).collect();
        (Code { bytes: self.code, relocations }, self.listing.unwrap_or_default())
    }

    fn list(&mut self, line: impl FnOnce() -> String) {
        if let Some(listing) = &mut self.listing {
            let _ = writeln!(listing, "{}", line());
        }
    }

    fn raw(&mut self, bytes: &[u8], text: impl FnOnce() -> String) {
        self.code.extend_from_slice(bytes);
        self.list(|| format!("    {}", text()));
    }

    fn put(&mut self, inst: Inst) {
        self.pool_uses.extend(encode(&inst, &mut self.code));
        self.list(|| format!("    {inst}"));
    }

    fn patch(&mut self, field: usize, from: usize, to: usize) {
        let field = self.code[field..].first_chunk_mut().expect("the field has been written");
        *field = (i32::from_le_bytes(*field) + to as i32 - from as i32).to_le_bytes();
    }

    fn align(&mut self, boundary: usize) {
        while !self.code.len().is_multiple_of(boundary) {
            let gap = boundary - self.code.len() % boundary;
            self.code.extend(NOPS[gap.min(NOPS.len()) - 1]);
        }
    }

    fn update(&mut self, op: Op, number: u8, imm: i64) {
        self.put(Inst { dst: gpr(number), imm, ..Inst::new(op, 8) });
    }

    /// Writes an instruction whose opcode holds its register.
    fn with_register(&mut self, opcode: u8, wide: bool, reg: Reg, text: impl FnOnce() -> String) {
        let number = reg.vreg() as u8;
        if wide || number >= 8 {
            self.code.push(0x40 | u8::from(wide) << 3 | number >> 3);
        }
        self.raw(&[opcode | number & 7], text);
    }

    fn prologue(&mut self, frame: &Frame) {
        for reg in frame.saved.iter().map(|&number| gpr(number)) {
            self.with_register(0x50, false, reg, || format!("push {}", register(reg, Kind::G, 8)));
        }
        if frame.size == 0 {
            return;
        }
        self.put(Inst::copy(gpr(RAX).into(), gpr(RSP).into()));
        self.update(Op::AndImm, RSP, -(frame.align as i64));
        // Touching each page in turn means that a large frame cannot step over the stack's guard page.
        let mut remaining = frame.size;
        while remaining > 0 {
            let step = remaining.min(PAGE / 2);
            self.update(Op::AddImm, RSP, -(step as i64));
            if frame.size > PAGE / 2 {
                self.put(Inst { b: Mem::new(Base::Frame, 0).into(), ..Inst::new(Op::CmpImm, 4) });
            }
            remaining -= step;
        }
        self.put(Inst::copy(frame.old_stack_pointer(), gpr(RAX).into()));
    }

    fn epilogue(&mut self, frame: &Frame, to_rust: bool) {
        if frame.size != 0 {
            self.put(Inst::copy(gpr(RSP).into(), frame.old_stack_pointer()));
        }
        for reg in frame.saved.iter().rev().map(|&number| gpr(number)) {
            self.with_register(0x58, false, reg, || format!("pop {}", register(reg, Kind::G, 8)));
        }
        if to_rust {
            self.raw(&VZEROUPPER, || "vzeroupper".into());
        }
        self.raw(&[0xc3], || "ret".into());
    }

    fn branch(&mut self, cond: Cond, taken: usize, otherwise: usize, next: Option<usize>) {
        let loops_back = self.labels[otherwise].is_some() && Some(otherwise) != next;
        let (cond, taken, otherwise) = if Some(taken) == next || loops_back {
            (cond.negated(), otherwise, taken)
        } else {
            (cond, taken, otherwise)
        };
        self.jump(Some(cond), taken);
        if Some(otherwise) != next {
            self.jump(None, otherwise);
        }
    }

    fn jump(&mut self, cond: Option<Cond>, block: usize) {
        let text = || format!("j{} .b{block}", cond.map_or("mp", |cond| CONDITIONS[usize::from(cond.0)]));
        let distance = self.labels[block].map(|label| label as isize - self.code.len() as isize - 2);
        if let Some(Ok(distance)) = distance.map(i8::try_from) {
            return self.raw(&[cond.map_or(0xeb, |cond| 0x70 | cond.0), distance as u8], text);
        }
        match cond {
            Some(cond) => self.raw(&[0x0f, 0x80 | cond.0, 0, 0, 0, 0], text),
            None => self.raw(&[0xe9, 0, 0, 0, 0], text),
        }
        self.jumps.push((self.code.len() - 4, block));
    }

    fn call(&mut self, callee: Callee) {
        match callee {
            Callee::Local(function) => {
                self.raw(&[0xe8, 0, 0, 0, 0], || format!("call function{function}"));
                self.calls.push((self.code.len() - 4, function));
            }
            Callee::RareHost(entry) => {
                self.put(Inst::copy(gpr(RAX).into(), Mem::new(Base::Pool(entry), 0).into()));
                self.raw(&[0xe8, 0, 0, 0, 0], || "call preserving".into());
                self.rare_calls.push(self.code.len() - 4);
            }
            Callee::Host(entry) => {
                self.raw(&VZEROUPPER, || "vzeroupper".into());
                self.raw(&[0xff, 0x15, 0, 0, 0, 0], || format!("call [pool{entry}]"));
                self.pool_uses.push(PoolUse { field: self.code.len() - 4, end: self.code.len(), entry });
            }
        }
    }

    /// Writes a function that calls the address in rax and keeps every other register.
    fn preserving_stub(&mut self) {
        for field in std::mem::take(&mut self.rare_calls) {
            self.patch(field, field + 4, self.code.len());
        }
        let integers =
            (0..16).filter(|number| ![RAX, RSP].contains(number) && !CALLEE_SAVED.contains(number));
        let saved = integers.map(gpr).chain((0..16).map(ymm)).enumerate();
        let saved: Vec<(Rm, Rm)> =
            saved.map(|(at, reg)| (reg.into(), Mem::new(Base::Frame, 0).plus(32 * at).into())).collect();
        // With the return address, this keeps the stack aligned to 16 bytes.
        let size = 32 * saved.len() as i64 + 8;
        self.list(|| "preserving:".into());
        self.update(Op::AddImm, RSP, -size);
        saved.iter().for_each(|&(reg, slot)| self.put(Inst::copy(slot, reg)));
        self.raw(&VZEROUPPER, || "vzeroupper".into());
        self.raw(&[0xff, 0xd0], || "call rax".into());
        saved.iter().for_each(|&(reg, slot)| self.put(Inst::copy(reg, slot)));
        self.update(Op::AddImm, RSP, size);
        self.raw(&[0xc3], || "ret".into());
    }

    fn with_itself(&mut self, op: Op, size: u8, dst: Reg) {
        self.put(Inst { dst, a: dst, b: dst.into(), ..Inst::new(op, size) });
    }

    fn expand(&mut self, inst: &Inst) {
        let Inst { dst, size, imm, .. } = *inst;
        match inst.op {
            Op::Arguments => {}
            Op::Fence => self.raw(&[0xf0, 0x83, 0x4c, 0x24, 0xf8, 0], || "lock or dword [rsp-8], 0".into()),
            Op::Zeros => self.with_itself(Op::Vpxor, 16, dst),
            Op::Ones => self.with_itself(Op::Vpcmpeqd, 32, dst),
            Op::Constant => {
                let size = if u32::try_from(imm).is_ok() { 4 } else { 8 };
                self.with_register(0xb8, size == 8, dst, || {
                    format!("mov {}, {imm}", register(dst, Kind::G, size))
                });
                self.code.extend(&imm.to_le_bytes()[..size.into()]);
            }
            Op::Div => {
                self.with_itself(Op::Xor, 4, gpr(RDX));
                self.put(*inst);
            }
            Op::Idiv => {
                self.raw(if size == 8 { &[0x48, 0x99] } else { &[0x99] }, || {
                    if size == 8 { "cqo" } else { "cdq" }.into()
                });
                self.put(*inst);
            }
            op if op.row().form == Form::Gather => {
                self.with_itself(Op::Vpxor, 16, dst);
                self.put(Inst::copy(inst.c.into(), inst.a.into()));
                self.put(*inst);
            }
            _ => self.put(*inst),
        }
    }
}
