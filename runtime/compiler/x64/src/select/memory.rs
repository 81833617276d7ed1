//! Loads, stores, block copies and atomics. No access touches a byte outside its value.

use oxalis_ir::{self as ir, AtomicOp, Value};

use super::{Selector, Val, by_width, class_of, width_of};
use crate::machine::{Cond, Inst, Mem, Op, Reg, VECTOR, is_vector};

/// Larger copies loop over pieces of this size.
const UNROLLED_BYTES: usize = 256;

/// Splits fewer than 16 bytes into powers of two, largest first, as pairs of offset and size.
fn pieces(bytes: u8) -> impl Iterator<Item = (u8, u8)> {
    [8, 4, 2, 1]
        .into_iter()
        .filter(move |size| bytes & size != 0)
        .map(move |size| (bytes & !(2 * size - 1), size))
}

impl Selector<'_> {
    pub fn access(&self, value: Value) -> Val {
        let ir::Inst { ref op, ty, ref args, .. } = self.source[value];
        let Some(ir::Mem { volatile, .. }) = op.mem() else { unreachable!("{op} is not in lowered IR") };
        let forget_if_volatile = || volatile.then(|| self.b.forget_memory());
        forget_if_volatile();
        let mut result = Val::default();
        match *op {
            ir::Op::Load(_) if class_of(ty) == VECTOR => {
                result = self.load(self.address(args[0]), width_of(ty), ty.lanes)
            }
            ir::Op::Load(_) => {
                result = Val::scalar(self.load_int(self.address(args[0]), width_of(ty)), width_of(ty))
            }
            ir::Op::Store(_) => self.store(self.address(args[0]), &self.get(args[1])),
            ir::Op::MaskedLoad(_) => result = self.masked_load(args[0], args[1], ty),
            ir::Op::MaskedStore(_) => self.masked_store(args[0], &self.get(args[1]), args[2]),
            ir::Op::Gather(_, scale) => result = self.gather(args[0], args[1], scale, args[2], ty),
            ir::Op::Scatter(_, scale) => self.scatter(args[0], args[1], scale, &self.get(args[2]), args[3]),
            ir::Op::Copy { bytes, .. } => self.fill(args[0], Some(args[1]), bytes as usize),
            ir::Op::Zero(_, bytes) => self.fill(args[0], None, bytes as usize),
            ir::Op::Atomic(op, _) if let Some(op) = op.binary().filter(|op| op.is_float()) => {
                result = self.float_atomic(op, self.address(args[0]), &self.get(args[1]))
            }
            ir::Op::Atomic(op, _) => {
                result =
                    self.atomic(op, self.address(args[0]), &self.get(args[1]), self.use_counts[value] > 0)
            }
            _ => {
                let old = self.compare_exchange(
                    self.address(args[0]),
                    width_of(ty),
                    self.reg(args[1]),
                    self.reg(args[2]),
                );
                result = Val::scalar(old, width_of(ty));
            }
        }
        forget_if_volatile();
        result
    }

    pub fn load_int(&self, mem: Mem, width: u8) -> Reg {
        self.b.op1(by_width([Op::MovzxByte, Op::MovzxWord, Op::Mov, Op::Mov], width), width.max(4), mem)
    }

    /// Loads up to 32 bytes into a vector register.
    pub fn load_bytes(&self, mem: Mem, bytes: u8) -> Reg {
        let reg = match bytes {
            16 | 32 => self.b.op1(Op::Vmovups, bytes, mem),
            17.. => self.b.op2_imm(
                Op::Vinsertf128,
                32,
                self.load_bytes(mem, 16),
                self.load_bytes(mem.plus(16), bytes - 16),
                1,
            ),
            _ => {
                let first = by_width([Op::Vpbroadcastb, Op::Vpbroadcastw, Op::Vmovss, Op::Vmovsd], bytes);
                pieces(bytes).skip(1).fold(self.b.op1(first, 16, mem), |reg, (offset, size)| {
                    let op = by_width([Op::Vpinsrb, Op::Vpinsrw, Op::Vpinsrd], size);
                    self.b.op2_imm(op, 16, reg, mem.plus(offset.into()), (offset / size).into())
                })
            }
        };
        self.b.note_load(reg, mem, bytes);
        reg
    }

    pub fn load(&self, mem: Mem, width: u8, lanes: u8) -> Val {
        let bytes = usize::from(width) * usize::from(lanes);
        Val::from_parts(width, lanes, |part| {
            self.load_bytes(mem.plus(32 * part), (bytes - 32 * part).min(32) as u8)
        })
    }

    /// Stores `size` bytes, from `offset` on, of the low half of a vector register.
    pub fn store_piece(&self, mem: Mem, reg: Reg, offset: u8, size: u8) {
        let op = match (offset, size) {
            (0, 4) => Op::VmovssStore,
            (0, 8) => Op::VmovsdStore,
            _ => by_width([Op::VpextrbStore, Op::VpextrwStore, Op::VpextrdStore, Op::VpextrqStore], size),
        };
        self.b.push(Inst { a: reg, b: mem.into(), imm: (offset / size).into(), ..Inst::new(op, 16) });
    }

    /// Stores the low bytes of a register of either class.
    pub fn store_bytes(&self, mem: Mem, reg: Reg, bytes: u8) {
        match bytes {
            _ if !is_vector(reg) => match self.immediate(reg, bytes) {
                Some(imm) => self.b.effect_imm(Op::MovImm, bytes, mem, imm),
                None => self.b.effect(Op::MovStore, bytes, reg, mem),
            },
            16 | 32 => self.b.effect(Op::VmovupsStore, bytes, reg, mem),
            17.. => {
                self.store_bytes(mem, reg, 16);
                self.store_bytes(mem.plus(16), self.bytes_from(reg, 16, 16), bytes - 16);
            }
            _ => pieces(bytes)
                .for_each(|(offset, size)| self.store_piece(mem.plus(offset.into()), reg, offset, size)),
        }
    }

    pub fn store(&self, mem: Mem, data: &Val) {
        for (part, &reg) in data.parts.iter().enumerate() {
            self.store_bytes(mem.plus(32 * part), reg, data.bytes_in(part));
        }
    }

    /// Copies from `source`, or without one writes zeros.
    fn fill(&self, target: Value, source: Option<Value>, bytes: usize) {
        let (to, from) = (self.base_address(target), source.map(|source| self.base_address(source)));
        let looped = if bytes > UNROLLED_BYTES { bytes - bytes % UNROLLED_BYTES } else { 0 };
        if looped > 0 {
            self.b.repeat(self.b.int(0), |done| {
                self.fill_unrolled(
                    to.indexed(done, 1),
                    from.map(|from| from.indexed(done, 1)),
                    UNROLLED_BYTES,
                );
                let done = self.b.op1_imm(Op::AddImm, 8, done, UNROLLED_BYTES as i64);
                self.b.effect(Op::Cmp, 8, done, self.b.int(looped as i64));
                (done, Cond::NOT_EQUAL)
            });
        }
        let rest = |mem: Mem| if looped > 0 { mem.indexed(self.b.int(looped as i64), 1) } else { mem };
        self.fill_unrolled(rest(to), from.map(rest), bytes - looped);
    }

    fn fill_unrolled(&self, to: Mem, from: Option<Mem>, bytes: usize) {
        let mut done = 0;
        while done < bytes {
            let size = 1 << (bytes - done).min(32).ilog2();
            let data = match (from, size) {
                (Some(from), 16..) => self.load_bytes(from.plus(done), size),
                (Some(from), _) => self.load_int(from.plus(done), size),
                (None, 16..) => self.b.bytes([0; 32]),
                (None, _) => self.b.int(0),
            };
            self.store_bytes(to.plus(done), data, size);
            done += usize::from(size);
        }
    }

    /// Gives the old value, and sets the flags to equal if it was replaced.
    fn compare_exchange(&self, mem: Mem, size: u8, expected: Reg, desired: Reg) -> Reg {
        self.b.define(Inst { a: desired, b: mem.into(), c: expected, ..Inst::new(Op::Cmpxchg, size) })
    }

    fn float_atomic(&self, op: ir::BinaryOp, mem: Mem, operand: &Val) -> Val {
        let size = operand.width;
        let real = |bits| Val::scalar(self.to_vector(bits, size), size);
        real(self.b.repeat(self.load_int(mem, size), |old| {
            let new = self.lane(&self.float_binary(op, &real(old), operand), 0, false);
            (self.compare_exchange(mem, size, old, new), Cond::NOT_EQUAL)
        }))
    }

    fn atomic(&self, op: AtomicOp, mem: Mem, operand: &Val, is_used: bool) -> Val {
        let (size, operand) = (operand.width, operand.reg());
        let without_result = |op| {
            self.b.effect(op, size, operand, mem);
            operand
        };
        let old = match (op, op.binary()) {
            (_, None) => self.b.op2(Op::Xchg, size, operand, mem),
            (AtomicOp::Add, _) => self.b.op2(Op::Xadd, size, operand, mem),
            (AtomicOp::Sub, _) => self.b.op2(Op::Xadd, size, self.b.op1(Op::Neg, size, operand), mem),
            (AtomicOp::And, _) if !is_used => without_result(Op::AndLocked),
            (AtomicOp::Or, _) if !is_used => without_result(Op::OrLocked),
            (AtomicOp::Xor, _) if !is_used => without_result(Op::XorLocked),
            (_, Some(op)) => self.b.repeat(self.load_int(mem, size), |old| {
                (
                    self.compare_exchange(mem, size, old, self.scalar_binary(op, size, old, operand)),
                    Cond::NOT_EQUAL,
                )
            }),
        };
        Val::scalar(old, size)
    }
}
