//! Turns one instruction with physical registers into bytes, as its table row directs.

use super::table::{self, Form, Kind, Row};
use super::{Base, Inst, Mem, NO_REG, Reg, Rm};

/// A 32-bit field that must come to hold the distance from `end` to a pool entry, plus what it holds now.
pub struct PoolUse {
    pub field: usize,
    pub end: usize,
    pub entry: u32,
}

/// The operands in ModRM.reg, VEX.vvvv and ModRM.rm. An absent one is `NO_REG`.
fn fields(inst: &Inst) -> (Reg, Reg, Rm) {
    let Inst { dst, a, b, c, .. } = *inst;
    match inst.op.row().form {
        Form::Rm | Form::Tied => (dst, NO_REG, b),
        Form::Rvm | Form::Rmv | Form::Rvmr => (dst, a, b),
        Form::Vx => (NO_REG, dst, b),
        Form::Out => (a, NO_REG, Rm::Reg(dst)),
        Form::TiedX | Form::Set => (NO_REG, NO_REG, Rm::Reg(dst)),
        Form::Fma | Form::Gather => (dst, c, b),
        Form::Compare | Form::Store => (a, NO_REG, b),
        Form::Mx => (NO_REG, NO_REG, b),
        Form::Mvr => (a, c, b),
        Form::Pseudo => unreachable!("{:?} has no encoding", inst.op),
    }
}

fn number(reg: Reg, absent: u8) -> u8 {
    if reg == NO_REG { absent } else { reg.vreg() as u8 }
}

/// Appends the bytes of `inst`.
pub fn encode(inst: &Inst, code: &mut Vec<u8>) -> Option<PoolUse> {
    let row = inst.op.row();
    let (reg, vvvv, rm) = fields(inst);
    let reg = number(reg, row.encoding.extension);
    let (index, base) = match rm {
        Rm::Reg(reg) => (0, number(reg, 0)),
        Rm::Mem(mem) => (number(mem.index, 0), base_number(mem).unwrap_or(0)),
    };
    let rxb = (reg >> 3) << 2 | (index >> 3) << 1 | base >> 3;
    let short = row.has(table::SHORT) && i8::try_from(inst.imm).is_ok() && inst.size != 1;
    let mut opcode = row.encoding.opcode | u8::from(short) << 1;
    if row.has(table::VARIANT) {
        opcode += inst.imm as u8;
    }
    if row.encoding.vex {
        vex_prefix(row, inst.size, rxb, number(vvvv, 0), code);
    } else {
        // Without a REX prefix, byte registers 4 to 7 would be ah to bh.
        let byte_rm = row.rm.bytes(inst.size) == 1 && matches!(rm, Rm::Reg(_)) && base >= 4;
        let byte_operands = inst.size == 1 && row.rm == Kind::G;
        legacy_prefixes(row, inst.size, rxb, byte_rm || byte_operands && reg >= 4, code);
        opcode &= !u8::from(byte_operands);
    }
    code.push(opcode);
    let field = code.len() + 1;
    match rm {
        Rm::Reg(_) => code.push(0xc0 | (reg & 7) << 3 | base & 7),
        Rm::Mem(mem) => memory_operand(reg & 7, mem, code),
    }
    if row.form == Form::Rvmr {
        code.push(number(inst.c, 0) << 4);
    } else if row.has(table::IB) || short {
        code.push(inst.imm as u8);
    } else if row.has(table::IZ) {
        code.extend_from_slice(&inst.imm.to_le_bytes()[..inst.size.min(4).into()]);
    }
    match rm {
        Rm::Mem(Mem { base: Base::Pool(entry), .. }) => Some(PoolUse { field, end: code.len(), entry }),
        _ => None,
    }
}

fn base_number(mem: Mem) -> Option<u8> {
    match mem.base {
        Base::Reg(reg) => Some(number(reg, 0)),
        Base::Frame | Base::Scratch | Base::Spill(_) => Some(super::RSP),
        Base::Pool(_) | Base::None => None,
    }
}

fn legacy_prefixes(row: &Row, size: u8, rxb: u8, force_rex: bool, code: &mut Vec<u8>) {
    if size == 2 {
        code.push(0x66);
    }
    if row.has(table::LOCK) {
        code.push(0xf0);
    }
    if row.encoding.prefix != 0 {
        code.push(row.encoding.prefix);
    }
    if size == 8 || rxb != 0 || force_rex {
        code.push(0x40 | u8::from(size == 8) << 3 | rxb);
    }
    if row.encoding.map == 1 {
        code.push(0x0f);
    }
}

fn vex_prefix(row: &Row, size: u8, rxb: u8, vvvv: u8, code: &mut Vec<u8>) {
    let pp = match row.encoding.prefix {
        0 => 0,
        0x66 => 1,
        0xf3 => 2,
        _ => 3,
    };
    let wide = row.has(table::W1) || size == 8;
    let tail = (!vvvv & 15) << 3 | u8::from(size == 32) << 2 | pp;
    if row.encoding.map == 1 && !wide && rxb & 3 == 0 {
        code.extend([0xc5, (!rxb & 4) << 5 | tail]);
    } else {
        code.extend([0xc4, (!rxb & 7) << 5 | row.encoding.map, u8::from(wide) << 7 | tail]);
    }
}

fn memory_operand(reg: u8, mem: Mem, code: &mut Vec<u8>) {
    const HAS_SIB: u8 = 4;
    const NO_INDEX: u8 = 4;
    const NO_BASE: u8 = 5;
    let sib = |base| (mem.scale.ilog2() as u8) << 6 | (number(mem.index, NO_INDEX) & 7) << 3 | base;
    let Some(base) = base_number(mem).map(|base| base & 7) else {
        match mem.base {
            Base::Pool(_) => code.push(reg << 3 | NO_BASE),
            _ => code.extend([reg << 3 | HAS_SIB, sib(NO_BASE)]),
        }
        return code.extend(mem.offset.to_le_bytes());
    };
    let (mode, offset_bytes) = match mem.offset {
        0 if base != NO_BASE => (0, 0),
        -128..=127 => (0x40, 1),
        _ => (0x80, 4),
    };
    if mem.index != NO_REG || base == HAS_SIB {
        code.extend([mode | reg << 3 | HAS_SIB, sib(base)]);
    } else {
        code.push(mode | reg << 3 | base);
    }
    code.extend_from_slice(&mem.offset.to_le_bytes()[..offset_bytes]);
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, Formatter, IntelFormatter, MemorySizeOptions};

    use super::super::table::{ALL, Op};
    use super::super::{gpr, ymm};
    use super::*;

    fn sizes(op: Op) -> &'static [u8] {
        let row = op.row();
        match op {
            Op::MovStore | Op::MovImm | Op::Cmp | Op::CmpImm | Op::Test | Op::TestImm | Op::RolImm => {
                &[1, 2, 4, 8]
            }
            _ if row.has(table::LOCK) || op == Op::Xchg => &[1, 2, 4, 8],
            Op::Movsxd => &[8],
            Op::SetIf => &[4],
            Op::Vinsertf128 | Op::Vextractf128 | Op::Vpermps | Op::Vpermpd | Op::Vperm2f128 => &[32],
            _ if row.reg == Kind::G || row.rm == Kind::G => &[4, 8],
            _ if row.reg == Kind::V || row.rm == Kind::V => &[16, 32],
            _ => &[16],
        }
    }

    /// Between them, the sixteen turns put every register in every field.
    fn example(op: Op, size: u8, turn: u8, in_memory: bool) -> Inst {
        let row = op.row();
        let reg = |kind: Kind, step: u8| if kind.is_vector() { ymm } else { gpr }((turn + step) % 16);
        let index = match (turn + 9) % 16 {
            index if row.form == Form::Gather => ymm(index),
            4 | 13 | 14 => NO_REG,
            index => gpr(index),
        };
        let mem = Mem {
            base: if turn == 7 { Base::None } else { Base::Reg(gpr((turn + 1) % 16)) },
            index,
            scale: if index == NO_REG { 1 } else { 1 << (turn % 4) },
            offset: [0, 0, 8, -128, 0, 128, -70_000][usize::from(turn % 7)],
        };
        let imm = match row.form {
            Form::Fma => i64::from(turn % 3 * 0x10 + turn % 4 * 2),
            _ if row.has(table::VARIANT) => turn.into(),
            _ if row.has(table::IZ) && size > 1 => [-3, 1000][usize::from(turn % 2)],
            _ => 65,
        };
        let dst = reg(if row.form == Form::Out { row.rm } else { row.reg }, 0);
        let b = if in_memory { Rm::Mem(mem) } else { Rm::Reg(reg(row.rm, 5)) };
        Inst { op, size, dst, a: reg(row.reg, 3), b, c: reg(row.reg, 6), imm }
    }

    fn disassemble(code: &[u8]) -> String {
        let decoded = Decoder::new(64, code, 0).decode();
        assert_eq!(decoded.len(), code.len(), "{code:02x?}");
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_memory_size_options(MemorySizeOptions::Never);
        options.set_number_base(iced_x86::NumberBase::Decimal);
        options.set_space_after_operand_separator(true);
        options.set_signed_immediate_operands(true);
        let mut text = String::new();
        formatter.format(&decoded, &mut text);
        text
    }

    #[test]
    fn every_row_decodes_to_its_listing() {
        for &op in ALL.iter().filter(|op| op.row().form != Form::Pseudo) {
            for &size in sizes(op) {
                for (turn, in_memory) in (0..16).flat_map(|turn| [(turn, false), (turn, true)]) {
                    if op.row().has(if in_memory { table::REG } else { table::MEM }) {
                        continue;
                    }
                    let inst = example(op, size, turn, in_memory);
                    let mut code = Vec::new();
                    encode(&inst, &mut code);
                    assert_eq!(disassemble(&code), inst.to_string(), "{inst:?}");
                    let decoded = Decoder::new(64, &code, 0).decode();
                    let bytes = decoded.memory_size().size();
                    if in_memory
                        && fields(&inst).2 == inst.b
                        && op != Op::Lea
                        && op.row().form != Form::Gather
                    {
                        assert_eq!(bytes, op.row().rm.bytes(size).into(), "{inst}");
                    }
                }
            }
        }
    }
}
