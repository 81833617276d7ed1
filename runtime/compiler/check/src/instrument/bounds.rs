//! The condition under which an access is valid.
//!
//! All that depends only on the object is computed once, in the entry block, so that a typical access costs one
//! comparison of its index.

use std::mem::offset_of;

use oxalis_ir::{BinaryOp, CastOp, CompareOp, Function, Op, Scalar, Space, Type, Value};

use super::provenance::{Home, Target};
use super::{Access, GENERIC, Instrumenter, PRIVATE, TABLE};
use crate::plan::{Action, Record, UNBOUNDED};

/// An offset of the form `index * scale`.
fn scaled(function: &Function, offset: Value) -> (Value, u64) {
    let inst = &function[offset];
    match (&inst.op, inst.args.get(1).and_then(|&by| function.as_constant(by))) {
        (Op::Binary(BinaryOp::Shl, _), Some(count @ ..32)) => (inst.args[0], 1 << count),
        (Op::Binary(BinaryOp::Mul, _), Some(scale @ 1..0x1_0000_0000)) => (inst.args[0], scale),
        _ => (offset, 1),
    }
}

/// An offset of the form `extend(index) * scale + constant` with a 32-bit index, which is twice as cheap to
/// compare across lanes.
struct Narrow {
    index: Value,
    signed: bool,
    scale: i64,
    constant: i64,
}

impl Narrow {
    fn of(function: &Function, terms: &[Value]) -> Option<Self> {
        let mut variable = terms.iter().filter(|&&term| function.as_constant(term).is_none());
        let (wide, scale) = scaled(function, *variable.next()?);
        let constant =
            terms.iter().filter_map(|&term| function.as_constant(term)).fold(0, u64::wrapping_add) as i64;
        let Op::Cast(cast @ (CastOp::SExt | CastOp::ZExt)) = function[wide].op else { return None };
        let index = function[wide].args[0];
        let fits =
            variable.next().is_none() && function.ty(index) == Type::I32 && constant.unsigned_abs() < 1 << 30;
        fits.then_some(Self { index, signed: cast == CastOp::SExt, scale: scale as i64, constant })
    }
}

impl Instrumenter<'_> {
    pub(super) fn is_valid(&mut self, target: &Target, access: &Access) -> Value {
        let align = u64::from(access.mem.align.max(1));
        let keeps_alignment = |&term: &Value| {
            self.code.as_constant(term).unwrap_or_else(|| scaled(&self.code, term).1).is_multiple_of(align)
        };
        if matches!(target.home, Home::Within(_)) || !target.terms.iter().all(keeps_alignment) {
            let (offset, limit) = (self.offset(target), self.limit(target, access));
            let base = self.base(target);
            let address = self.code.binary(BinaryOp::Add, base, offset);
            let limit = self.unless_misaligned(limit, address, align);
            return self.code.compare(CompareOp::ULt, offset, limit);
        }
        let limit = self.at_entry(|this| {
            let (limit, base) = (this.limit(target, access), this.base(target));
            this.unless_misaligned(limit, base, align)
        });
        match Narrow::of(&self.code, &target.terms) {
            Some(narrow) => self.is_index_below(&narrow, limit),
            None => {
                let offset = self.offset(target);
                self.code.compare(CompareOp::ULt, offset, limit)
            }
        }
    }

    /// Whether `0 <= offset < limit`, as `index - first < count` in 32 bits.
    fn is_index_below(&mut self, &Narrow { index, signed, scale, constant }: &Narrow, limit: Value) -> Value {
        let first = (-constant + scale - 1).div_euclid(scale).max(if signed { i64::MIN } else { 0 });
        let most = if signed { 1 << 31 } else { i64::from(u32::MAX) } - first;
        let count = self.at_entry(|Self { code, .. }| {
            let room = code.binary_constant(BinaryOp::Sub, limit, (first * scale + constant) as u64);
            let room = code.binary_constant(BinaryOp::SMax, room, 0);
            let rounded_up = code.binary_constant(BinaryOp::Add, room, scale as u64 - 1);
            let count = code.binary_constant(BinaryOp::UDiv, rounded_up, scale as u64);
            let count = code.binary_constant(BinaryOp::UMin, count, most as u64);
            code.cast(CastOp::Trunc, Scalar::I32, count)
        });
        let position = self.code.binary_constant(BinaryOp::Sub, index, first as u64);
        self.code.compare(CompareOp::ULt, position, count)
    }

    /// The least offset at which the access no longer fits.
    fn limit(&mut self, target: &Target, access: &Access) -> Value {
        let size = self.size(target, access.action);
        let spare = self.code.binary_constant(BinaryOp::Sub, size, u64::from(access.bytes) - 1);
        self.code.binary_constant(BinaryOp::SMax, spare, 0)
    }

    fn unless_misaligned(&mut self, limit: Value, address: Value, align: u64) -> Value {
        let zero = self.code.constant(Type::I64, 0);
        let excess = self.code.binary_constant(BinaryOp::And, address, align - 1);
        let aligned = self.code.compare(CompareOp::Eq, excess, zero);
        self.code.select(aligned, limit, zero)
    }

    /// The access's distance from its object's start.
    pub(super) fn offset(&mut self, target: &Target) -> Value {
        if let Home::Within(_) = target.home {
            let (address, base) = (self.code.bitcast(Type::I64, target.pointer), self.base(target));
            return self.code.binary(BinaryOp::Sub, address, base);
        }
        let zero = self.code.constant(Type::I64, 0);
        target.terms.iter().fold(zero, |sum, &term| self.code.binary(BinaryOp::Add, sum, term))
    }

    /// A slot counts as fully aligned, so that its address need not be taken.
    fn base(&mut self, target: &Target) -> Value {
        self.field(target, offset_of!(Record, base), |_| 0)
    }

    pub(super) fn object(&mut self, target: &Target) -> Value {
        self.field(target, offset_of!(Record, object), |_| UNBOUNDED as u64)
    }

    pub(super) fn seen(&mut self, target: &Target) -> Value {
        self.field(target, offset_of!(Record, seen), |_| 0)
    }

    /// The bytes of the object that are open to an action.
    pub(super) fn size(&mut self, target: &Target, action: Action) -> Value {
        let field =
            if action == Action::Read { offset_of!(Record, readable) } else { offset_of!(Record, writable) };
        self.field(target, field, u64::from)
    }

    fn field(&mut self, target: &Target, offset: usize, of_slot: impl Fn(u32) -> u64) -> Value {
        let load = |this: &mut Self, mem, record| {
            let field = this.code.ptr_offset(record, offset as i64);
            this.code.load(mem, Type::I64, field)
        };
        match target.home {
            Home::Slot(size) => self.code.constant(Type::I64, of_slot(size)),
            Home::Start(record) => self.at_entry(|this| load(this, TABLE, record)),
            // The record of a slot is itself in a slot.
            Home::Within(record) => match target.space {
                Space::Private => load(self, PRIVATE, record),
                Space::Generic => load(self, GENERIC, record),
                _ => load(self, TABLE, record),
            },
        }
    }
}
