//! Prints an instruction with physical registers in Intel syntax.

use std::fmt;

use super::table::{self, Form, Kind, Op};
use super::{Base, Inst, Mem, NO_REG, Reg, Rm};

/// Condition mnemonics by their number in the opcode.
pub const CONDITIONS: [&str; 16] =
    ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

pub fn register(reg: Reg, kind: Kind, size: u8) -> String {
    let number = reg.vreg();
    if kind.is_vector() {
        return format!("{}mm{number}", if kind.bytes(size) == 32 { 'y' } else { 'x' });
    }
    let bytes = if matches!(kind, Kind::Low(_)) { 4 } else { kind.bytes(size) };
    match (["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(number), bytes) {
        (Some(name), 1) => format!("{}l", name.trim_end_matches('x')),
        (Some(name), 2) => name.to_string(),
        (Some(name), 4) => format!("e{name}"),
        (Some(name), _) => format!("r{name}"),
        (None, _) => format!("r{number}{}", ["b", "w", "d", ""][bytes.ilog2() as usize]),
    }
}

fn memory(mem: Mem, index: Kind, size: u8) -> String {
    let mut terms = match mem.base {
        Base::Reg(reg) => vec![register(reg, Kind::G, 8)],
        Base::Frame | Base::Scratch | Base::Spill(_) => vec!["rsp".into()],
        Base::Pool(entry) => vec![format!("pool{entry}")],
        Base::None => vec![],
    };
    if mem.index != NO_REG {
        let scale = if mem.scale == 1 { String::new() } else { format!("*{}", mem.scale) };
        terms.push(register(mem.index, index, size) + &scale);
    }
    let offset = if mem.offset == 0 { String::new() } else { format!("{:+}", mem.offset) };
    format!("[{}{offset}]", terms.join("+"))
}

fn mnemonic(inst: &Inst) -> String {
    let row = inst.op.row();
    let end = row.name[1..].find(char::is_uppercase).map_or(row.name.len(), |at| at + 1);
    let (name, suffix) = (row.name[..end].to_lowercase(), row.name[end..].to_lowercase());
    let variant = inst.imm as usize;
    match row.form {
        Form::Fma => {
            let signs = ["madd", "msub", "nmadd", "nmsub"][(variant & 7) / 2];
            format!("vf{signs}{}{suffix}", ["132", "213", "231"][variant >> 4])
        }
        _ if row.has(table::VARIANT) => name + CONDITIONS[variant],
        _ if row.has(table::LOCK) => format!("lock {name}"),
        _ => name,
    }
}

impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let row = self.op.row();
        let reg = |reg| register(reg, row.reg, self.size);
        let rm = |rm| match rm {
            Rm::Reg(reg) => register(reg, row.rm, self.size),
            Rm::Mem(mem) => {
                memory(mem, if row.form == Form::Gather { row.rm } else { Kind::Gn(8) }, self.size)
            }
        };
        let Inst { dst, a, b, c, .. } = *self;
        let mut operands = match row.form {
            _ if matches!(self.op, Op::Xchg | Op::Xadd) => vec![rm(b), reg(dst)],
            _ if self.op == Op::Test => vec![rm(b), reg(a)],
            Form::Rm | Form::Vx | Form::Tied => vec![reg(dst), rm(b)],
            Form::Rvm => vec![reg(dst), reg(a), rm(b)],
            Form::Rmv => vec![reg(dst), rm(b), reg(a)],
            Form::Rvmr => vec![reg(dst), reg(a), rm(b), reg(c)],
            Form::Out => vec![rm(dst.into()), reg(a)],
            Form::TiedX | Form::Set => vec![rm(dst.into())],
            Form::Fma => vec![reg(dst), reg(c), rm(b)],
            Form::Compare => vec![reg(a), rm(b)],
            Form::Mx => vec![rm(b)],
            Form::Store => vec![rm(b), reg(a)],
            Form::Mvr => vec![rm(b), reg(c), reg(a)],
            Form::Gather => vec![reg(dst), rm(b), reg(c)],
            Form::Pseudo => vec![],
        };
        if row.has(table::IB | table::IZ) {
            operands.push(self.imm.to_string());
        }
        write!(f, "{} {}", mnemonic(self), operands.join(", "))
    }
}
