//! Type legalisation and instruction selection, in one forward walk.
//!
//! Every IR value becomes a [`Val`]. A pattern looks through an operand to its definition freely; if that leaves the
//! operand's own instructions unused, a later pass removes them.

mod address;
mod builder;
mod calls;
mod compare;
mod control;
mod convert;
mod float;
mod lanes;
mod masked;
mod masks;
mod memory;
mod part;
mod scalar;
mod shuffle;
mod vector;

use builder::Builder;
use oxalis_ir::cfg::Loop;
use oxalis_ir::{self as ir, BinaryOp, FuncId, IdVec, Scalar, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::machine::{Constant, Function, Inst, Op, Pool, Reg, RegClass, VECTOR};

/// What the functions of one compilation share.
pub struct Program {
    pub pool: Pool,
    /// The entry function, then each callee as it is met.
    pub functions: Vec<FuncId>,
    positions: FxHashMap<FuncId, usize>,
}

impl Program {
    pub fn new(entry: FuncId) -> Self {
        Self { pool: Pool::default(), functions: vec![entry], positions: FxHashMap::default() }
    }

    fn position(&mut self, callee: FuncId) -> usize {
        *self.positions.entry(callee).or_insert_with(|| {
            self.functions.push(callee);
            self.functions.len() - 1
        })
    }
}

/// The lane width of masks that cross blocks or calls, or have no reason for another.
const MASK_WIDTH: u8 = 4;

/// An IR value in registers.
///
/// An integer, pointer or `bool` scalar is in the low bytes of a general register, a `bool` as the byte 0 or 1.
/// Anything else is packed into as many vector registers as it needs. A `bool` vector is a *mask*: each lane is all
/// ones or all zeros, at whichever width it was computed. Bytes beyond the value are unspecified.
#[derive(Clone, Default)]
struct Val {
    parts: SmallVec<[Reg; 4]>,
    /// Bytes per lane.
    width: u8,
    lanes: u8,
    /// The registers hold the complement of this mask.
    inverted: bool,
}

impl Val {
    fn scalar(reg: Reg, width: u8) -> Self {
        Self { parts: smallvec![reg], width, lanes: 1, inverted: false }
    }

    /// A value whose registers are made one by one.
    fn from_parts(width: u8, lanes: u8, part: impl FnMut(usize) -> Reg) -> Self {
        let count = (usize::from(width) * usize::from(lanes)).div_ceil(32);
        Self { parts: (0..count).map(part).collect(), width, lanes, inverted: false }
    }

    fn reg(&self) -> Reg {
        self.parts[0]
    }

    fn bytes(&self) -> usize {
        usize::from(self.width) * usize::from(self.lanes)
    }

    /// How many of the value's bytes are in one of its registers.
    fn bytes_in(&self, part: usize) -> u8 {
        (self.bytes() - part * 32).min(32) as u8
    }

    /// The size of the instructions that work on it.
    fn size(&self) -> u8 {
        size_for(self.bytes())
    }
}

fn size_for(bytes: usize) -> u8 {
    if bytes > 16 { 32 } else { 16 }
}

fn width_of(ty: Type) -> u8 {
    if ty.elem == Scalar::Bool && ty.is_vector() { MASK_WIDTH } else { ty.elem.bytes() as u8 }
}

fn class_of(ty: Type) -> RegClass {
    if ty.is_vector() || ty.elem.is_float() { VECTOR } else { RegClass::Int }
}

/// The entry of `choices` for a width of 1, 2, 4 or 8 bytes.
fn by_width<T: Copy, const N: usize>(choices: [T; N], width: u8) -> T {
    choices[width.ilog2() as usize]
}

struct Selector<'a> {
    source: &'a ir::Function,
    b: Builder<'a>,
    values: IdVec<Value, Val>,
    use_counts: IdVec<Value, u32>,
    /// The innermost loop around each value's definition.
    homes: IdVec<Value, Option<Loop>>,
    current_loop: Option<Loop>,
    slot_offsets: IdVec<ir::Slot, i32>,
}

pub fn run(source: &ir::Function, program: &mut Program) -> Function {
    let b = Builder::new(program);
    let align = |slot: &ir::SlotData| slot.align.max(slot.size.next_power_of_two().min(32)) as usize;
    let slot_offsets = source.slots.values().map(|slot| b.reserve(slot.size as usize, align(slot))).collect();
    let mut use_counts = IdVec::filled(0, source.values.len());
    source.uses().for_each(|value| use_counts[value] += 1);
    let mut selector = Selector {
        source,
        b,
        values: IdVec::filled(Val::default(), source.values.len()),
        use_counts,
        homes: IdVec::filled(None, source.values.len()),
        current_loop: None,
        slot_offsets,
    };
    selector.blocks();
    selector.b.finish()
}

impl Selector<'_> {
    /// The registers of a value. A mask may be inverted, and has any width.
    fn get(&self, value: Value) -> Val {
        let inst = &self.source[value];
        match inst.op {
            ir::Op::Const(_) | ir::Op::Lanes(_) => self.constant(value, width_of(inst.ty)),
            ir::Op::Slot(slot) => Val::scalar(self.b.constant(Constant::Frame(self.slot_offsets[slot])), 8),
            _ => self.values[value].clone(),
        }
    }

    fn reg(&self, value: Value) -> Reg {
        self.get(value).reg()
    }

    fn constant(&self, value: Value, width: u8) -> Val {
        let ty = self.source.ty(value);
        let lane = |lane: usize| self.source.constant_lane(value, lane % usize::from(ty.lanes)).unwrap_or(0);
        if class_of(ty) == RegClass::Int {
            return Val::scalar(self.b.int(lane(0) as i64), width);
        }
        let bits = |at| if ty.elem == Scalar::Bool { lane(at).wrapping_neg() } else { lane(at) };
        let per_part = usize::from(32 / width);
        Val::from_parts(width, ty.lanes, |part| self.b.lanes(width, |lane| bits(part * per_part + lane)))
    }

    /// New registers for a value of a type.
    fn fresh(&self, ty: Type) -> Val {
        Val::from_parts(width_of(ty), ty.lanes, |_| self.b.new_reg(class_of(ty)))
    }

    /// The value as it crosses blocks and calls.
    fn canonical(&self, value: Value) -> Val {
        let ty = self.source.ty(value);
        if ty.elem == Scalar::Bool && ty.is_vector() { self.mask(value, MASK_WIDTH) } else { self.get(value) }
    }

    /// The operands of a value that `op` computes.
    fn match_binary(&self, value: Value, op: BinaryOp) -> Option<(Value, Value)> {
        let inst = &self.source[value];
        matches!(inst.op, ir::Op::Binary(found, _) if found == op).then(|| (inst.args[0], inst.args[1]))
    }

    /// The first operand of a value that `op` computes with a constant, and that constant as a signed number.
    fn match_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, i64)> {
        let (a, b) = self.match_binary(value, op)?;
        Some((a, self.source.ty(b).elem.signed(self.source.as_constant(b)?)))
    }

    fn match_unary(&self, value: Value, op: ir::Op) -> Option<Value> {
        (self.source[value].op == op).then(|| self.source[value].args[0])
    }

    fn match_not(&self, value: Value) -> Option<Value> {
        self.match_constant(value, BinaryOp::Xor).filter(|&(_, bits)| bits == -1).map(|(operand, _)| operand)
    }

    /// Whether using the operands of `value` in its place would not bring hoisted work back into a loop.
    fn is_near(&self, value: Value) -> bool {
        self.homes[value] == self.current_loop
    }

    fn instruction(&self, value: Value) -> Val {
        let ir::Inst { ref op, ty, ref args, .. } = self.source[value];
        let scalar = |reg| Val::scalar(reg, width_of(ty));
        match *op {
            ir::Op::Unary(op) if op.is_float() => self.float_unary(op, &self.get(args[0])),
            ir::Op::Unary(op) if ty.is_vector() => self.vector_unary(op, &self.get(args[0])),
            ir::Op::Unary(op) => scalar(self.scalar_unary(op, width_of(ty), self.reg(args[0]))),
            ir::Op::Binary(op, _) => self.binary(op, ty, args[0], args[1]),
            ir::Op::PtrAdd => self.binary(BinaryOp::Add, ty, args[0], args[1]),
            ir::Op::Fma => self.fma([args[0], args[1], args[2]]),
            ir::Op::Compare(op) if ty.is_vector() => self.compare_vectors(op, args[0], args[1]),
            ir::Op::Compare(op) => self.flags_to_bool(self.compare_scalars(op, args[0], args[1])),
            ir::Op::Any | ir::Op::All => self.flags_to_bool(self.test_lanes(args[0], *op == ir::Op::All)),
            ir::Op::MaskBits => scalar(self.mask_bits(args[0])),
            ir::Op::Cast(op) => self.cast(op, args[0], ty),
            ir::Op::Bitcast => self.bitcast(&self.get(args[0]), ty),
            ir::Op::Select => self.select(args[0], args[1], args[2]),
            ir::Op::Splat => self.splat(args[0], ty),
            ir::Op::Build => self.assemble(args, ty),
            ir::Op::Extract(lane) => scalar(self.extract(args[0], lane, ty)),
            ir::Op::Insert(lane) => self.insert(&self.canonical(args[0]), lane, self.as_lane(args[1])),
            ir::Op::Shuffle(ref picks) => {
                self.shuffle(&self.canonical(args[0]), &self.canonical(args[1]), picks)
            }
            ir::Op::Permute => {
                self.each([&self.get(args[0]), &self.get(args[1])], |p, [a, at]| p.op2(Op::Vpermps, at, a))
            }
            ir::Op::Call(callee) => self.call(self.b.local(callee), args, ty),
            ir::Op::Host { index, .. } => self.call(self.b.host(index), args, ty),
            ir::Op::Fence => {
                self.b.push(Inst::new(Op::Fence, 8));
                Val::default()
            }
            _ => self.access(value),
        }
    }

    fn binary(&self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Val {
        let (a, b) =
            if op.is_commutative() && self.source.as_constant(a).is_some() { (b, a) } else { (a, b) };
        match ty.elem {
            _ if op.is_float() => self.float_binary(op, &self.get(a), &self.get(b)),
            _ if !ty.is_vector() => Val::scalar(self.scalar_pattern(op, width_of(ty), a, b), width_of(ty)),
            Scalar::Bool => self.mask_logic(op, a, b),
            _ => self.vector_pattern(op, a, b),
        }
    }
}
