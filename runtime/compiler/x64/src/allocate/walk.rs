//! Gives each instruction its registers, loading and spilling values on the way.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::demand::{self, BlockDemand};
use super::lives::{Lives, Use};
use super::moves::{Move, Mover, Place, slot};
use super::registers::{
    CALLER_SAVED, CLASSES, Contents, Set, bit, class, lowest, members, numbered, physical,
};
use crate::machine::table::{COMMUTES, REG};
use crate::machine::{Callee, Form, Function, Inst, NO_REG, Op, RAX, RDX, Reg, Rm, fma};

/// A spilled operand is loaded, and not read from memory, if it is used again within so many instructions.
const SOON: u32 = 24;
/// Added to the distance of a use that the current loop does not wait for.
const FAR: u64 = 1 << 32;
/// How many block parameters are followed to find where a value should go.
const MAX_HOPS: usize = 4;

/// What the walk made of a block.
pub struct Outcome {
    pub entry: Contents,
    pub exit: Contents,
    pub insts: Vec<Inst>,
}

/// Where a value is expected to be at the start of a block.
#[derive(Clone, Copy, PartialEq)]
pub enum Expected {
    Anywhere,
    Register(u8),
    Memory,
}

pub struct Walk<'a> {
    pub(super) function: &'a Function,
    pub(super) lives: &'a Lives,
    pub(super) demands: Vec<BlockDemand>,
    pub(super) outcomes: Vec<Outcome>,
    pub(super) contents: Contents,
    pub(super) expected: Vec<Expected>,
    pub(super) block: u32,
    /// Registers that later instructions or the next trip want, and that others should keep out of.
    pub(super) avoided: Set,
    /// The header of the innermost loop, once its entry is decided.
    header: Option<u32>,
    position: u32,
    /// For each value, its first use that the walk may not have passed; `u32::MAX` stands for its first of all.
    cursors: Vec<u32>,
    insts: Vec<Inst>,
    mover: Mover,
}

/// The registers that an instruction needs for itself.
pub fn clobbers(function: &Function, inst: &Inst) -> Set {
    match inst.op {
        Op::Div | Op::Idiv | Op::MulHigh | Op::ImulHigh => bit(RAX) | bit(RDX),
        Op::Cmpxchg => bit(RAX),
        Op::Call => match &function.transfers[inst.imm as usize] {
            call if matches!(call.callee, Some(Callee::RareHost(_))) => {
                call.uses.iter().fold(bit(RAX), |set, &(value, number)| set | bit(numbered(value, number)))
            }
            _ => CALLER_SAVED,
        },
        _ => 0,
    }
}

impl<'a> Walk<'a> {
    pub fn new(function: &'a Function, lives: &'a Lives, mover: Mover) -> Self {
        Self {
            function,
            lives,
            demands: demand::of_blocks(function, lives),
            outcomes: Vec::with_capacity(function.blocks.len()),
            contents: Contents::EMPTY,
            expected: vec![Expected::Anywhere; function.reg_count()],
            block: 0,
            avoided: 0,
            header: None,
            position: 0,
            cursors: vec![u32::MAX; function.reg_count()],
            insts: Vec::new(),
            mover,
        }
    }

    pub fn run(mut self) -> Vec<Outcome> {
        for (block, number) in self.function.blocks.iter().zip(0..) {
            let facts = &self.lives.blocks[number as usize];
            (self.block, self.position) = (number, facts.start);
            self.work_within(facts.outer);
            self.enter();
            self.outcomes.push(Outcome { entry: self.contents, exit: Contents::EMPTY, insts: Vec::new() });
            self.work_within(self.lives.loops_around(number).next());
            self.insts.reserve(block.insts.len() + block.insts.len() / 4);
            for &inst in &block.insts {
                self.position += 1;
                self.instruction(inst);
            }
            let outcome = &mut self.outcomes[number as usize];
            (outcome.exit, outcome.insts) = (self.contents, std::mem::take(&mut self.insts));
        }
        self.outcomes
    }

    fn work_within(&mut self, header: Option<u32>) {
        self.header = header;
        self.avoided = header.map_or(0, |header| self.outcomes[header as usize].entry.used);
    }

    /// The register in which the current loop wants a value for its next trip.
    pub(super) fn pinned(&self, value: Reg) -> Option<u8> {
        self.header.and_then(|header| {
            self.outcomes[header as usize].entry.find(value).filter(|_| self.lives[value].block < header)
        })
    }

    /// A value's first use after the current instruction.
    fn next_use(&mut self, value: Reg) -> &'a Use {
        let (uses, cursor) = (&self.lives.uses, &mut self.cursors[value.vreg()]);
        if *cursor == u32::MAX {
            *cursor = self.lives[value].first_use;
        }
        while uses[*cursor as usize].position <= self.position {
            *cursor = uses[*cursor as usize].next;
        }
        &uses[*cursor as usize]
    }

    fn is_dead(&mut self, value: Reg) -> bool {
        self.next_use(value).position > self.lives.blocks[self.block as usize].end
            && !self.lives.is_live_out(value, self.block)
    }

    fn is_used_soon(&mut self, value: Reg) -> bool {
        self.next_use(value).position < self.lives.blocks[self.block as usize].end.min(self.position + SOON)
    }

    /// How long it is until a value is wanted in a register.
    pub(super) fn distance(&mut self, value: Reg) -> u64 {
        let mut next = self.next_use(value);
        if !self.function.blocks[self.block as usize].cold {
            next = &self.lives.uses[next.hot as usize];
        }
        let last = self.header.and_then(|header| self.lives.blocks[header as usize].loop_end);
        let end = last.map_or(u32::MAX - 1, |last| self.lives.blocks[last as usize].end);
        let distance = u64::from(next.position - self.position);
        if next.is_passed && self.expected[self.lives[value].becomes.vreg()] == Expected::Memory {
            2 * FAR
        } else if next.position <= end {
            distance
        } else if self.pinned(value).is_some() {
            u64::from(end - self.position) + 1
        } else {
            FAR + distance
        }
    }

    /// The register that is best emptied. One that needs no store is preferred.
    pub(super) fn victim(&mut self, candidates: Set) -> Option<u8> {
        members(candidates).max_by_key(|&register| {
            self.distance(self.contents.value(register)) << u32::from(!self.contents.is_dirty(register))
        })
    }

    /// The free register that suits a value best.
    pub(super) fn free_register(&self, value: Reg, blocked: Set) -> Option<u8> {
        let free = CLASSES[class(value)] & !self.contents.used & !blocked;
        let wanted = self.wanted(value).map_or(0, bit);
        let choices = [wanted, !self.avoided & CALLER_SAVED & !bit(RAX) & !bit(RDX), !self.avoided, Set::MAX];
        choices.into_iter().find_map(|choice| lowest(free & choice))
    }

    /// The register in which a value would need no move later.
    pub(super) fn wanted(&self, value: Reg) -> Option<u8> {
        let mut next = value;
        for _ in 0..MAX_HOPS {
            if let Expected::Register(register) = self.expected[next.vreg()] {
                return Some(register);
            }
            next = Some(self.lives[next].becomes).filter(|&param| param != NO_REG)?;
        }
        None
    }

    fn spill(&mut self, register: u8) {
        if self.contents.is_dirty(register) {
            self.insts.push(Inst::copy(slot(self.contents.value(register)), physical(register).into()));
        }
        self.contents.clear(register);
    }

    /// An empty register for a value.
    fn make_room(&mut self, value: Reg, blocked: Set) -> u8 {
        self.free_register(value, blocked).unwrap_or_else(|| {
            let register =
                self.victim(CLASSES[class(value)] & !blocked).expect("an instruction has few operands");
            self.spill(register);
            register
        })
    }

    fn load(&mut self, value: Reg, blocked: Set) -> u8 {
        self.contents.find(value).unwrap_or_else(|| {
            let register = self.make_room(value, blocked);
            self.insts.push(Inst::copy(physical(register).into(), slot(value)));
            self.contents.put(register, value, false);
            register
        })
    }

    fn define(&mut self, value: Reg, register: u8) {
        let life = &self.lives[value];
        if life.first_use != 0 {
            self.contents.put(register, value, true);
        }
        // The other arguments for the same parameter then aim for this register.
        if life.becomes != NO_REG
            && self.expected[life.becomes.vreg()] == Expected::Anywhere
            && self.wanted(value).is_none()
        {
            self.expected[life.becomes.vreg()] = Expected::Register(register);
        }
    }

    /// Takes a value out of a register, into a free one if there is any.
    fn vacate(&mut self, register: u8, blocked: Set) {
        let (value, is_dirty) = (self.contents.value(register), self.contents.is_dirty(register));
        let Some(other) = self.free_register(value, blocked) else { return self.spill(register) };
        self.insts.push(Inst::copy(physical(other).into(), physical(register).into()));
        self.contents.clear(register);
        self.contents.put(other, value, is_dirty);
    }

    fn instruction(&mut self, mut inst: Inst) {
        let clobbers = clobbers(self.function, &inst);
        if inst.has_transfer() {
            return self.transfer(inst, clobbers);
        } else if clobbers != 0 {
            return self.with_accumulator(inst, clobbers);
        }
        self.commute(&mut inst);
        let (form, result, first) = (inst.op.row().form, inst.dst, inst.a);
        let is_tied = matches!(form, Form::Tied | Form::TiedX | Form::Fma);
        let is_fleeting = is_tied && self.contents.find(first).is_none() && !self.is_used_soon(first);
        let (read, dying) = self.read_operands(&mut inst, 0);
        let register = match form {
            _ if result == NO_REG => None,
            Form::Gather => {
                let register = self.make_room(result, read);
                inst.c = physical(self.make_room(first, read | bit(register)));
                Some(register)
            }
            _ if is_tied => {
                let source = numbered(first, inst.a.vreg() as u8);
                let register =
                    self.overwritable(result, source, is_fleeting || dying & bit(source) != 0, read);
                inst.a = physical(register);
                Some(register)
            }
            _ => {
                members(dying).for_each(|register| self.contents.clear(register));
                Some(self.make_room(result, 0))
            }
        };
        members(dying).for_each(|register| self.contents.clear(register));
        if let Some(register) = register {
            self.define(result, register);
            inst.dst = physical(register);
        }
        if inst.b.reg() != Some(inst.dst) || inst != Inst::copy(inst.b, inst.b) {
            self.insts.push(inst);
        }
    }

    /// An empty register with the bits of `source`, which is that one itself if its value is not needed there.
    fn overwritable(&mut self, result: Reg, source: u8, is_spare: bool, read: Set) -> u8 {
        if is_spare {
            self.contents.clear(source);
            return source;
        }
        let register = self.make_room(result, read & !bit(source));
        if register != source {
            self.insts.push(Inst::copy(physical(register).into(), physical(source).into()));
        }
        register
    }

    /// Swaps operands so that a spilled one is read from memory, and one that is overwritten is not needed again.
    fn commute(&mut self, inst: &mut Inst) {
        let form = inst.op.row().form;
        if form == Form::Fma {
            return self.order_fma(inst);
        }
        let Some(b) = inst.b.reg().filter(|&b| inst.has(COMMUTES) && self.contents.find(b).is_some()) else {
            return;
        };
        let swaps = match form {
            Form::Tied => self.merit(b, inst.dst) > self.merit(inst.a, inst.dst),
            _ => self.contents.find(inst.a).is_none(),
        };
        if swaps {
            (inst.a, inst.b) = (b, inst.a.into());
        }
    }

    /// How good it is to overwrite a value with a result: from 0 if that takes a move, to 2 if it saves a later one.
    fn merit(&mut self, value: Reg, result: Reg) -> u8 {
        let Some(register) = self.contents.find(value).filter(|_| self.is_dead(value)) else { return 0 };
        1 + u8::from(self.wanted(result).is_none_or(|wanted| wanted == register))
    }

    fn order_fma(&mut self, inst: &mut Inst) {
        let mut rank = |inst: &Inst| {
            let loads =
                [inst.a, inst.c].into_iter().filter(|&value| self.contents.find(value).is_none()).count();
            (Reverse(loads), self.merit(inst.a, inst.dst))
        };
        if rank(inst) != (Reverse(0), 2) {
            *inst = fma::orders(*inst).chain([*inst]).max_by_key(rank).unwrap_or(*inst);
        }
    }

    /// Makes the operands physical. Returns the registers that are read, and those of them that are free afterwards.
    fn read_operands(&mut self, inst: &mut Inst, blocked: Set) -> (Set, Set) {
        if let Some(b) = inst
            .b
            .reg()
            .filter(|&b| !inst.has(REG) && b != inst.a && b != inst.c && self.contents.find(b).is_none())
        {
            // One register is left for the result.
            let has_room = (CLASSES[class(b)] & !self.contents.used & !blocked).count_ones() > 1;
            if !(has_room && self.is_used_soon(b)) {
                inst.b = slot(b);
            }
        }
        let (mut read, mut dying) = (0, 0);
        inst.uses(|value| read |= self.contents.find(value).map_or(0, bit));
        inst.uses_mut(|value| {
            let register = self.load(*value, read | blocked);
            read |= bit(register);
            dying |= Set::from(self.is_dead(*value)) << register;
            *value = physical(register);
        });
        (read, dying)
    }

    /// Places an instruction that takes one operand in rax, and leaves its result there or in rdx.
    fn with_accumulator(&mut self, mut inst: Inst, clobbers: Set) {
        let is_exchange = inst.op == Op::Cmpxchg;
        let input = std::mem::replace(if is_exchange { &mut inst.c } else { &mut inst.a }, NO_REG);
        let mut is_read_again = false;
        inst.uses(|value| is_read_again |= value == input);
        let is_in_place = self.contents.find(input) == Some(RAX);
        for register in members(clobbers & self.contents.used) {
            if self.contents.value(register) != input || is_read_again || !self.is_dead(input) {
                self.vacate(register, clobbers);
            }
        }
        let source = self.contents.find(input);
        if !is_in_place {
            self.insts.push(Inst::copy(
                physical(RAX).into(),
                source.map_or(slot(input), |at| Rm::Reg(physical(at))),
            ));
        }
        if let Some(register) = source.filter(|_| !is_read_again && self.is_dead(input)) {
            self.contents.clear(register);
        }
        let (_, dying) = self.read_operands(&mut inst, clobbers);
        members(dying).for_each(|register| self.contents.clear(register));
        *(if is_exchange { &mut inst.c } else { &mut inst.a }) = physical(RAX);
        let register = if is_exchange { RAX } else { inst.imm as u8 };
        self.define(inst.dst, register);
        self.insts.push(Inst { dst: physical(register), ..inst });
    }

    fn transfer(&mut self, inst: Inst, clobbers: Set) {
        let transfer = &self.function.transfers[inst.imm as usize];
        for register in members(clobbers & self.contents.used) {
            if !self.is_dead(self.contents.value(register)) {
                self.vacate(register, clobbers);
            }
        }
        let argument = |&(value, number): &(Reg, u8)| Move {
            to: Place::Register(numbered(value, number)),
            from: self.contents.find(value).map_or(Place::Slot(value), Place::Register),
        };
        let mut moves: SmallVec<_> = transfer.uses.iter().map(argument).collect();
        self.mover.emit(&mut moves, self.contents.used, &mut self.insts);
        for register in members(self.contents.used) {
            if self.is_dead(self.contents.value(register)) {
                self.contents.clear(register);
            }
        }
        transfer.defs.iter().for_each(|&(value, number)| self.define(value, numbered(value, number)));
        self.insts.push(inst);
    }
}
