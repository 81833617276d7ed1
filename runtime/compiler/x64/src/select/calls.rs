//! The calling convention: System V, extended to values of any type and number.
//!
//! Each register of an argument takes the next free one of its class: six general and all sixteen vector registers.
//! If that does not suffice, the first general register points at the rest, in the caller's frame. A result is in rax
//! or from ymm0 upwards. No vector register survives a call.

use oxalis_ir::{Type, Value};

use super::{Selector, Val};
use crate::machine::{
    ARGUMENTS, Base, Callee, Constant, Inst, Mem, Op, RAX, Reg, RegClass, Transfer, is_vector,
};

const VECTOR_REGISTERS: usize = 16;
const OVERFLOW_STRIDE: usize = 32;

/// Splits arguments into those in registers and those in memory. With any in memory, `ARGUMENTS[0]` stays free.
fn assign(parts: Vec<Reg>) -> (Vec<(Reg, u8)>, Vec<Reg>) {
    let (vectors, integers): (Vec<Reg>, Vec<Reg>) = parts.into_iter().partition(|&part| is_vector(part));
    let overflows = vectors.len() > VECTOR_REGISTERS || integers.len() > ARGUMENTS.len();
    let (mut vectors, mut integers) = (vectors.into_iter(), integers.into_iter());
    let mut fixed: Vec<_> =
        ARGUMENTS[usize::from(overflows)..].iter().zip(&mut integers).map(|(&at, reg)| (reg, at)).collect();
    fixed.extend(vectors.by_ref().take(VECTOR_REGISTERS).zip(0..));
    (fixed, integers.chain(vectors).collect())
}

fn result_registers(result: &Val) -> Vec<(Reg, u8)> {
    result.parts.iter().copied().zip(RAX..).collect()
}

impl Selector<'_> {
    pub fn enter(&self) {
        let parts = self.source.params().iter().flat_map(|&param| self.get(param).parts).collect();
        let (mut defs, overflow) = assign(parts);
        let pointer = self.b.new_reg(RegClass::Int);
        if !overflow.is_empty() {
            defs.push((pointer, ARGUMENTS[0]));
        }
        self.b.transfer(Op::Arguments, Transfer { defs, ..Transfer::default() });
        for (index, part) in overflow.into_iter().enumerate() {
            self.b.push(Inst::copy(part.into(), Mem::at(pointer).plus(index * OVERFLOW_STRIDE).into()));
        }
    }

    pub fn leave(&self, result: Option<Value>) {
        let uses = result.map(|result| result_registers(&self.canonical(result))).unwrap_or_default();
        self.b.transfer(Op::Return, Transfer { uses, ..Transfer::default() });
    }

    pub fn call(&self, callee: Callee, args: &[Value], ty: Type) -> Val {
        let (mut uses, overflow) = assign(args.iter().flat_map(|&arg| self.canonical(arg).parts).collect());
        if !overflow.is_empty() {
            let area = self.b.overflow_area(overflow.len() * OVERFLOW_STRIDE);
            for (index, part) in overflow.into_iter().enumerate() {
                self.b.push(Inst::copy(
                    Mem::new(Base::Frame, area).plus(index * OVERFLOW_STRIDE).into(),
                    part.into(),
                ));
            }
            uses.push((self.b.constant(Constant::Frame(area)), ARGUMENTS[0]));
        }
        let result = self.fresh(ty);
        self.b.transfer(Op::Call, Transfer { callee: Some(callee), uses, defs: result_registers(&result) });
        result
    }
}
