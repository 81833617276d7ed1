//! Applies what the variant knows: sizes become constants, and arithmetic on small ids gets cheaper.
//!
//! One pass finds an upper bound for each scalar integer, read as unsigned. Values from loops have none.

use oxalis_ir::abi::MAX_WORK_GROUP_SIZE;
use oxalis_ir::cfg::Cfg;
use oxalis_ir::{
    BinaryOp, Builder, CastOp, CompareOp, Function, IdVec, Inst, Op, Query, Scalar, Type, Value,
};

use crate::Variant;

const I32_MAX: u64 = i32::MAX as u64;

#[derive(Clone, Copy)]
struct Fact {
    bound: u64,
    /// The value depends only on arguments and sizes.
    is_fixed: bool,
}

struct Specialiser<'a> {
    out: Builder<'a>,
    variant: Variant,
    facts: IdVec<Value, Fact>,
}

/// Returns whether constants appeared, which are worth folding.
pub fn specialise(function: &mut Function, variant: Variant) -> bool {
    let fact = |inst: &Inst| Fact {
        bound: if let Op::Const(bits) = inst.op { bits } else { inst.ty.elem.ones() },
        is_fixed: inst.op.is_floating(),
    };
    let mut facts: IdVec<Value, Fact> = function.values.values().map(fact).collect();
    function.params().iter().for_each(|&param| facts[param].is_fixed = true);
    let mut replacements: IdVec<Value, Value> = function.values.ids().collect();
    let order = Cfg::of(function).order;
    let mut this = Specialiser { out: Builder::new(function, Function::ENTRY), variant, facts };
    let mut folds = false;
    for block in order {
        this.out.block = block;
        for value in std::mem::take(&mut this.out[block].insts) {
            let inst = this.out[value].clone();
            let varies =
                matches!(inst.op, Op::Query(Query::LocalId | Query::GlobalId, _)) || !inst.op.is_pure();
            this.facts[value].is_fixed = !varies && inst.args.iter().all(|&arg| this.facts[arg].is_fixed);
            if inst.ty.elem.is_int() && !inst.ty.is_vector() {
                this.facts[value].bound = this.bound(&inst).unwrap_or(u64::MAX).min(inst.ty.elem.ones());
            }
            this.out.loc = inst.loc;
            match this.improve(value, &inst) {
                Some(better) => {
                    folds |= this.out[better].op.is_floating();
                    replacements[value] = replacements.get(better).copied().unwrap_or(better);
                }
                None => this.out[block].insts.push(value),
            }
        }
    }
    function.map_uses(|value| replacements.get(value).copied().unwrap_or(value));
    folds
}

impl Specialiser<'_> {
    fn is_positive(&self, value: Value) -> bool {
        self.facts[value].bound <= self.out.ty(value).elem.ones() >> 1
    }

    fn bound(&self, inst: &Inst) -> Option<u64> {
        use BinaryOp::*;
        let of = |index: usize| self.facts[inst.args[index]].bound;
        let all_positive = inst.args.iter().all(|&arg| self.is_positive(arg));
        let constant = || self.out.as_constant(inst.args[1]);
        let count = || Some(constant()? % u64::from(inst.ty.elem.bits()));
        let signed_max = inst.ty.elem.ones() >> 1;
        match inst.op {
            Op::Query(Query::LocalId, d) => Some(match self.variant.local[usize::from(d)] {
                0 => MAX_WORK_GROUP_SIZE as u64,
                size => u64::from(size) - 1,
            }),
            Op::Query(Query::LocalSize | Query::EnqueuedLocalSize, _) => Some(MAX_WORK_GROUP_SIZE as u64),
            Op::Query(..) => self.variant.small_ids.then_some(I32_MAX - 1),
            Op::Cast(CastOp::Trunc | CastOp::ZExt) => Some(of(0)),
            Op::Cast(CastOp::SExt) => all_positive.then(|| of(0)),
            Op::Binary(Add, _) => of(0).checked_add(of(1)),
            Op::Binary(Mul, _) => of(0).checked_mul(of(1)),
            Op::Binary(Shl, _) => of(0).checked_mul(1 << count()?),
            Op::Binary(And | UMin, _) => Some(of(0).min(of(1))),
            Op::Binary(LShr, _) => Some(of(0) >> count().unwrap_or(0)),
            Op::Binary(AShr, _) if of(0) <= signed_max => Some(of(0) >> count().unwrap_or(0)),
            Op::Binary(UDiv, _) => Some(of(0) / constant().unwrap_or(1).max(1)),
            Op::Select => Some(of(1).max(of(2))),
            _ => None,
        }
    }

    fn improve(&mut self, value: Value, inst: &Inst) -> Option<Value> {
        let is_small = |this: &Self, index: usize| this.facts[inst.args[index]].bound < I32_MAX;
        let from = inst.args.first().map(|&arg| self.out.ty(arg));
        match inst.op {
            _ if inst.ty.is_vector() => None,
            Op::Query(Query::LocalSize | Query::EnqueuedLocalSize, d)
                if self.variant.local[usize::from(d)] != 0 =>
            {
                Some(self.out.constant(inst.ty, self.variant.local[usize::from(d)].into()))
            }
            _ if inst.ty.elem.is_int() && self.facts[value].bound == 0 => Some(self.out.constant(inst.ty, 0)),
            Op::Cast(CastOp::SExt | CastOp::ZExt) => {
                let inner = &self.out[inst.args[0]];
                let whole = *inner.args.first().filter(|_| inner.op == Op::Cast(CastOp::Trunc))?;
                (self.out.ty(whole) == inst.ty && self.facts[whole].bound <= inner.ty.elem.ones() >> 1)
                    .then_some(whole)
            }
            Op::Cast(op @ (CastOp::UToF | CastOp::SToF))
                if is_small(self, 0)
                    && (from == Some(Type::I64) || from == Some(Type::I32) && op == CastOp::UToF) =>
            {
                let narrow = self.narrow(inst.args[0], false);
                Some(self.out.cast(CastOp::SToF, inst.ty.elem, narrow))
            }
            Op::Binary(BinaryOp::SDiv, _) if inst.args.iter().all(|&arg| self.is_positive(arg)) => {
                Some(self.out.binary(BinaryOp::UDiv, inst.args[0], inst.args[1]))
            }
            Op::Binary(BinaryOp::UDiv, _) if inst.ty == Type::I64 && is_small(self, 0) => {
                let (a, b) = (self.narrow(inst.args[0], false), self.narrow(inst.args[1], false));
                let quotient = self.out.binary(BinaryOp::UDiv, a, b);
                Some(self.out.cast(CastOp::ZExt, Scalar::I64, quotient))
            }
            Op::Compare(op) if from == Some(Type::I64) => {
                let is_fixed = |index: usize| self.facts[inst.args[index]].is_fixed;
                let can_narrow =
                    |small, other| is_small(self, small) && (is_small(self, other) || is_fixed(other));
                if !can_narrow(0, 1) && !can_narrow(1, 0) || is_fixed(0) && is_fixed(1) {
                    return None;
                }
                let signed = matches!(op, CompareOp::SLt | CompareOp::SLe);
                let (a, b) = (self.narrow(inst.args[0], signed), self.narrow(inst.args[1], signed));
                let op = match op {
                    CompareOp::ULt => CompareOp::SLt,
                    CompareOp::ULe => CompareOp::SLe,
                    op => op,
                };
                Some(self.out.compare(op, a, b))
            }
            _ => None,
        }
    }

    /// An `i32` that compares with small values as the original does.
    fn narrow(&mut self, mut value: Value, signed: bool) -> Value {
        if self.out.ty(value) == Type::I32 {
            return value;
        }
        if let Some(bits) = self.out.as_constant(value) {
            let clamped =
                if signed { (bits as i64).clamp(-1, I32_MAX as i64) as u64 } else { bits.min(I32_MAX) };
            return self.out.constant(Type::I32, clamped);
        }
        if self.facts[value].bound > I32_MAX {
            value = self.out.binary_constant(
                if signed { BinaryOp::SMin } else { BinaryOp::UMin },
                value,
                I32_MAX,
            );
            if signed {
                value = self.out.binary_constant(BinaryOp::SMax, value, u64::MAX);
            }
        }
        self.out.cast(CastOp::Trunc, Scalar::I32, value)
    }
}
