//! Arranges each instruction's operands so that the allocator needs few moves, and gives constants their place.
//!
//! An instruction that overwrites an operand should overwrite one that is not needed again. A vector constant becomes
//! a memory operand where it can; any other constant is made just before its use, since the allocator would sooner
//! spill a value than compute it again.

use crate::machine::table::{COMMUTES, REG};
use crate::machine::{Base, Constant, Form, Function, Inst, Mem, NO_REG, Op, Pool, Reg, fma};

/// A constant in a register serves later uses for this many instructions.
const REUSE_DISTANCE: usize = 8;

#[derive(Clone, Copy, Default)]
struct Life {
    defined_in: usize,
    last_use: usize,
    /// A block parameter, or the result of overwriting one.
    carried: bool,
}

struct Arranger<'a> {
    function: &'a mut Function,
    pool: &'a Pool,
    lives: Vec<Life>,
    position: usize,
    /// The first block of the innermost loop around the current one.
    header: usize,
    insts: Vec<Inst>,
    /// Constants lately made in this block: the constant, its copy and where that was made.
    recent: Vec<(Reg, Reg, usize)>,
}

pub fn arrange(function: &mut Function, pool: &Pool) {
    let (lives, loops) = (lives(function), function.loops());
    let mut blocks = std::mem::take(&mut function.blocks);
    let mut arranger =
        Arranger { function, pool, lives, position: 0, header: 0, insts: vec![], recent: vec![] };
    for (block, around) in blocks.iter_mut().zip(loops) {
        arranger.header = around.map_or(0, |(header, _)| header);
        arranger.insts.reserve(block.insts.len() + block.insts.len() / 4);
        arranger.recent.clear();
        for &inst in &block.insts {
            arranger.position += 1;
            if inst.op == Op::Jump {
                block.args.iter_mut().for_each(|arg| *arg = arranger.fresh(*arg));
            }
            arranger.place(inst);
        }
        block.insts = std::mem::take(&mut arranger.insts);
    }
    function.blocks = blocks;
}

fn lives(function: &Function) -> Vec<Life> {
    let mut lives = vec![Life::default(); function.reg_count()];
    let mut position = 0;
    for (index, block) in function.blocks.iter().enumerate() {
        for param in &block.params {
            lives[param.vreg()] = Life { defined_in: index, last_use: 0, carried: true };
        }
        for inst in &block.insts {
            position += 1;
            function.uses(block, inst, |reg| lives[reg.vreg()].last_use = position);
            if inst.dst != NO_REG {
                lives[inst.dst.vreg()].defined_in = index;
            }
        }
    }
    lives
}

impl Arranger<'_> {
    fn place(&mut self, mut inst: Inst) {
        if inst.has_transfer() {
            let mut uses = std::mem::take(&mut self.function.transfers[inst.imm as usize].uses);
            uses.iter_mut().for_each(|used| used.0 = self.fresh(used.0));
            self.function.transfers[inst.imm as usize].uses = uses;
        }
        let form = inst.op.row().form;
        match form {
            Form::Fma => self.order_fma(&mut inst),
            Form::Tied | Form::TiedX => self.order_tied(&mut inst),
            _ => {
                let swaps = |&b: &Reg| inst.has(COMMUTES) && self.remoteness(inst.a) > self.remoteness(b);
                if let Some(b) = inst.b.reg().filter(swaps) {
                    (inst.a, inst.b) = (b, inst.a.into());
                }
            }
        }
        if let Some(Constant::Vector(entry)) = inst.b.reg().and_then(|b| self.function.constants[b.vreg()])
            && !inst.has(REG)
        {
            inst.b = Mem::new(Base::Pool(entry), 0).into();
        }
        if matches!(form, Form::Fma | Form::Tied | Form::TiedX) && inst.a != NO_REG {
            self.lives[inst.dst.vreg()].carried = self.lives[inst.a.vreg()].carried;
            inst.a = self.fresh(inst.a);
        }
        inst.uses_mut(|reg| *reg = self.shared(*reg));
        self.insts.push(inst);
    }

    fn is_constant(&self, reg: Reg) -> bool {
        self.function.constants[reg.vreg()].is_some()
    }

    /// Orders registers by how likely they are to be in memory: constants, then values from outside the loop.
    fn remoteness(&self, reg: Reg) -> (bool, bool) {
        (self.is_constant(reg), self.lives[reg.vreg()].defined_in < self.header)
    }

    /// How good it is to overwrite `reg` here. At 0 it takes a move.
    fn merit(&self, reg: Reg) -> u8 {
        let life = self.lives[reg.vreg()];
        match life.last_use == self.position && life.defined_in >= self.header {
            _ if self.is_constant(reg) => 1,
            true => 2 + u8::from(life.carried),
            false => 0,
        }
    }

    fn order_tied(&self, inst: &mut Inst) {
        if let Some(b) = inst.b.reg().filter(|&b| inst.has(COMMUTES) && self.merit(b) > self.merit(inst.a)) {
            (inst.a, inst.b) = (b, inst.a.into());
        }
        if self.merit(inst.a) > 0 {
            return;
        }
        let sum = match (inst.op, inst.b.reg()) {
            (Op::Add, Some(b)) => Mem::at(inst.a).indexed(b, 1),
            (Op::AddImm, _) => Mem::new(Base::Reg(inst.a), inst.imm as i32),
            (Op::ShlImm, _) if inst.imm <= 3 => Mem::new(Base::None, 0).indexed(inst.a, 1 << inst.imm),
            _ => return,
        };
        *inst = Inst { dst: inst.dst, b: sum.into(), ..Inst::new(Op::Lea, inst.size) };
    }

    fn order_fma(&self, inst: &mut Inst) {
        let best = fma::orders(*inst).max_by_key(|&Inst { a, b, c, .. }| {
            (
                !self.is_constant(c),
                self.merit(a),
                b.reg().is_some_and(|b| self.lives[b.vreg()].defined_in < self.header),
            )
        });
        *inst = best.expect("at most one operand is in memory");
    }

    /// `reg`, or if it is a constant, a register that holds it and that others may use.
    fn shared(&mut self, reg: Reg) -> Reg {
        if !self.is_constant(reg) {
            return reg;
        }
        self.recent.retain(|&(_, _, made)| made + REUSE_DISTANCE > self.position);
        if let Some(&(_, copy, _)) = self.recent.iter().find(|recent| recent.0 == reg) {
            return copy;
        }
        let copy = self.fresh(reg);
        self.recent.push((reg, copy, self.position));
        copy
    }

    /// `reg`, or if it is a constant, a new register that holds it.
    fn fresh(&mut self, reg: Reg) -> Reg {
        let inst = match self.function.constants[reg.vreg()] {
            None => return reg,
            Some(Constant::Int(imm)) => Inst { imm, ..Inst::new(Op::Constant, 8) },
            Some(Constant::Frame(at)) => {
                Inst { b: Mem::new(Base::Frame, at).into(), ..Inst::new(Op::Lea, 8) }
            }
            Some(Constant::Vector(entry)) => match self.pool.entries[entry as usize] {
                bytes if bytes == [0; 32] => Inst::new(Op::Zeros, 32),
                bytes if bytes == [0xff; 32] => Inst::new(Op::Ones, 32),
                _ => Inst { b: Mem::new(Base::Pool(entry), 0).into(), ..Inst::new(Op::Vmovups, 32) },
            },
        };
        let dst = self.function.new_reg(reg.class());
        self.insts.push(Inst { dst, ..inst });
        dst
    }
}
