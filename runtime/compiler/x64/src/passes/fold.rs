//! Turns a load that one later instruction of its block uses into that instruction's memory operand.

use crate::machine::table::{COMMUTES, COPIES, EFFECT, REG};
use crate::machine::{Form, Function, Inst, Mem, NO_REG, Reg, Rm, fma};

#[derive(Clone, Copy)]
struct Load {
    at: usize,
    mem: Mem,
    bytes: u8,
    /// The value of the clock for its kind of memory.
    time: u32,
}

struct Folder {
    use_counts: Vec<u32>,
    loads: Vec<Option<Load>>,
    /// One for ordinary and one for scratch memory; each advances whenever that memory may change.
    clocks: [u32; 2],
}

fn clock_of(operand: Rm) -> usize {
    usize::from(operand.is_scratch())
}

pub fn loads(function: &mut Function) {
    let mut use_counts = vec![0; function.reg_count()];
    for block in &function.blocks {
        block.insts.iter().for_each(|inst| function.uses(block, inst, |reg| use_counts[reg.vreg()] += 1));
    }
    let mut folder = Folder { use_counts, loads: vec![None; function.reg_count()], clocks: [0; 2] };
    for block in &mut function.blocks {
        folder.clocks = folder.clocks.map(|time| time + 1);
        let mut kept = vec![true; block.insts.len()];
        for (at, inst) in block.insts.iter_mut().enumerate() {
            if let Some(load) = folder.fold_into(inst) {
                kept[load.at] = false;
            }
            folder.note(at, inst);
        }
        let mut kept = kept.into_iter();
        block.insts.retain(|_| kept.next() == Some(true));
    }
}

impl Folder {
    fn note(&mut self, at: usize, inst: &Inst) {
        if inst.has(EFFECT) {
            self.clocks[clock_of(inst.b)] += 1;
        } else if let Rm::Mem(mem) = inst.b
            && inst.has(COPIES)
            && self.use_counts[inst.dst.vreg()] == 1
        {
            let (bytes, time) = (inst.op.row().rm.bytes(inst.size), self.clocks[clock_of(inst.b)]);
            self.loads[inst.dst.vreg()] = Some(Load { at, mem, bytes, time });
        }
    }

    fn fold_into(&self, inst: &mut Inst) -> Option<Load> {
        let row = inst.op.row();
        let b = inst.b.reg().filter(|_| !row.has(REG))?;
        let bytes = row.rm.bytes(inst.size);
        let foldable = |reg: Reg| {
            let load = if reg == NO_REG { None } else { self.loads[reg.vreg()] };
            load.filter(|load| load.bytes >= bytes && load.time == self.clocks[clock_of(load.mem.into())])
        };
        let load = if let Some(load) = foldable(b) {
            load
        } else if row.has(COMMUTES) {
            let load = foldable(inst.a)?;
            inst.a = b;
            load
        } else if row.form == Form::Fma {
            let (load, other) =
                foldable(inst.c).map(|load| (load, inst.a)).or(foldable(inst.a).map(|load| (load, inst.c)))?;
            (inst.a, inst.c, inst.imm) = (other, b, inst.imm & !fma::ORDER | fma::ORDER_132);
            load
        } else {
            return None;
        };
        inst.b = load.mem.into();
        Some(load)
    }
}
