//! Comparisons, into the flags or into masks, and the selections that depend on them.

use oxalis_ir::{self as ir, BinaryOp, CompareOp, Scalar, Value};

use super::float::form_for;
use super::{Selector, Val, class_of};
use crate::machine::{Cond, Inst, Op, VECTOR};

impl Selector<'_> {
    /// Sets the flags from a scalar `bool`. Nothing may be appended between this and their use.
    pub fn flags(&self, condition: Value) -> Cond {
        let complement = self.match_not(condition);
        let value = complement.unwrap_or(condition);
        let ir::Inst { ref op, ref args, .. } = self.source[value];
        let cond = match *op {
            ir::Op::Compare(op) if self.is_near(value) => self.compare_scalars(op, args[0], args[1]),
            ir::Op::Any | ir::Op::All if self.is_near(value) => self.test_lanes(args[0], *op == ir::Op::All),
            _ => {
                self.b.effect_imm(Op::TestImm, 1, self.reg(value), 1);
                Cond::NOT_EQUAL
            }
        };
        if complement.is_some() { cond.negated() } else { cond }
    }

    pub fn flags_to_bool(&self, cond: Cond) -> Val {
        Val::scalar(self.b.define(Inst { imm: cond.0.into(), ..Inst::new(Op::SetIf, 4) }), 1)
    }

    pub fn compare_scalars(&self, op: CompareOp, a: Value, b: Value) -> Cond {
        let (first, second) = (self.get(a), self.get(b));
        let (width, x, y) = (first.width, first.reg(), second.reg());
        let cond = match op {
            CompareOp::Eq => Cond::EQUAL,
            CompareOp::Ne => Cond::NOT_EQUAL,
            CompareOp::SLt => Cond::LESS,
            CompareOp::SLe => Cond::LESS_EQUAL,
            CompareOp::ULt => Cond::BELOW,
            CompareOp::ULe => Cond::BELOW_EQUAL,
            CompareOp::FLt | CompareOp::FLe => {
                // A NaN sets the carry flag, so only "above" excludes it.
                self.b.effect(if width == 4 { Op::Vucomiss } else { Op::Vucomisd }, 16, y, x);
                return if op == CompareOp::FLt { Cond::ABOVE } else { Cond::ABOVE_EQUAL };
            }
            CompareOp::FEq | CompareOp::FNe => {
                let mask = self.compare_floats(op, &first, &second);
                self.b.effect_imm(Op::TestImm, 1, self.b.op1(Op::VmovdOut, 16, mask.reg()), 1);
                return Cond::NOT_EQUAL;
            }
        };
        let (cond, a, x, y) =
            if self.b.as_int(x).is_some() { (cond.swapped(), b, y, x) } else { (cond, a, x, y) };
        match (self.immediate(y, width), self.match_binary(a, BinaryOp::And).filter(|_| self.is_near(a))) {
            (Some(0), Some((left, right))) if self.use_counts[a] == 1 => {
                match self.immediate(self.reg(right), width) {
                    Some(imm) => self.b.effect_imm(Op::TestImm, width, self.reg(left), imm),
                    None => self.b.effect(Op::Test, width, self.reg(left), self.reg(right)),
                }
            }
            (Some(imm), _) => self.b.effect_imm(Op::CmpImm, width, x, imm),
            (None, _) => self.b.effect(Op::Cmp, width, x, y),
        }
        cond
    }

    fn compare_floats(&self, op: CompareOp, a: &Val, b: &Val) -> Val {
        // The predicate, and the one for the operands in the other order.
        let (predicate, swapped) = match op {
            CompareOp::FEq => (0, 0),
            CompareOp::FNe => (4, 4),
            CompareOp::FLt => (1, 14),
            _ => (2, 13),
        };
        let op = form_for(a, [Op::Vcmpps, Op::Vcmppd, Op::Vcmpss, Op::Vcmpsd]);
        self.each([a, b], |p, [a, b]| match self.b.as_constant(a) {
            Some(_) => p.op2_imm(op, b, a, swapped),
            None => p.op2_imm(op, a, b, predicate),
        })
    }

    pub fn compare_vectors(&self, op: CompareOp, a: Value, b: Value) -> Val {
        use CompareOp::*;
        if self.source.ty(a).elem == Scalar::Bool {
            let different = self.mask_logic(BinaryOp::Xor, a, b);
            return Val { inverted: different.inverted ^ (op == Eq), ..different };
        }
        let (a, b) = (&self.get(a), &self.get(b));
        let at_most = |a, b| {
            self.each([a, b], |p, [a, b]| match self.b.as_constant(a) {
                Some(_) => p.equal(p.sized([Op::Vpmaxub, Op::Vpmaxuw, Op::Vpmaxud], b, a), b),
                None => p.equal(p.sized([Op::Vpminub, Op::Vpminuw, Op::Vpminud], a, b), a),
            })
        };
        let (mask, inverted) = match (op, a.width) {
            (Eq | Ne, _) => (self.each([a, b], |p, [a, b]| p.equal(a, b)), op == Ne),
            (SLt, _) => (self.each([a, b], |p, [a, b]| p.greater(b, a)), false),
            (SLe, _) => (self.each([a, b], |p, [a, b]| p.greater(a, b)), true),
            (ULt, 8) => (self.each([a, b], |p, [a, b]| p.above(b, a)), false),
            (ULe, 8) => (self.each([a, b], |p, [a, b]| p.above(a, b)), true),
            (ULt, _) => (at_most(b, a), true),
            (ULe, _) => (at_most(a, b), false),
            _ => (self.compare_floats(op, a, b), false),
        };
        Val { inverted, ..mask }
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Val {
        let ty = self.source.ty(then);
        let (yes, no) = (self.canonical(then), self.canonical(otherwise));
        if class_of(ty) != VECTOR {
            let chosen = self.choose(self.flags(condition), yes.width.max(4), yes.reg(), no.reg());
            return Val::scalar(chosen, yes.width);
        }
        if let Some((counter, step @ (1 | -1))) = self.match_constant(then, BinaryOp::Add)
            && counter == otherwise
            && self.source.ty(condition).is_vector()
        {
            let mask = self.mask(condition, no.width);
            return self.each(
                [&no, &mask],
                |p, [no, mask]| if step == 1 { p.sub(no, mask) } else { p.add(no, mask) },
            );
        }
        let is_zero = |value| self.source.as_constant(value) == Some(0);
        let must_blend = yes.width >= 4 && !is_zero(then) && !is_zero(otherwise);
        if let Some(signs) = must_blend.then(|| self.as_signs(condition, yes.width)).flatten() {
            let (yes, no) = if signs.inverted { (no, yes) } else { (yes, no) };
            return self.each([&yes, &no, &signs], |p, [yes, no, signs]| p.blend(signs, yes, no));
        }
        let mask = self.selection_mask(condition, &yes);
        let (yes, no) = if mask.inverted { (no, yes) } else { (yes, no) };
        self.each([&yes, &no, &mask], |p, [yes, no, mask]| match () {
            _ if no == p.zero() => p.and(mask, yes),
            _ if yes == p.zero() => p.and_not(no, mask),
            _ if yes == p.ones() => p.or(mask, no),
            _ => p.blend(mask, yes, no),
        })
    }

    /// A vector's test of one bit as lanes with that bit, perhaps inverted, at the top, where a blend looks for it.
    fn as_signs(&self, condition: Value, width: u8) -> Option<Val> {
        let ir::Inst { op: ir::Op::Compare(op), ty, ref args, .. } = self.source[condition] else {
            return None;
        };
        let elem = self.source.ty(args[0]).elem;
        if !ty.is_vector()
            || elem.bytes() != width.into()
            || !self.is_near(condition)
            || self.source.as_constant(args[1]) != Some(0)
        {
            return None;
        }
        let (tested, bit) = match op {
            CompareOp::SLt => (args[0], 1 << (elem.bits() - 1)),
            CompareOp::Eq | CompareOp::Ne if self.use_counts[condition] == 1 => {
                self.match_constant(args[0], BinaryOp::And).map(|(x, bits)| (x, bits as u64 & elem.ones()))?
            }
            _ => return None,
        };
        let count = (elem.bits() - 1 - bit.is_power_of_two().then(|| bit.ilog2())?) as u8;
        Some(Val {
            inverted: op == CompareOp::Eq,
            ..self.each([&self.get(tested)], |p, [x]| p.shift_left(x, count))
        })
    }

    /// A mask, perhaps inverted, in the shape of `like`.
    fn selection_mask(&self, condition: Value, like: &Val) -> Val {
        let inst = &self.source[condition];
        if inst.ty.is_vector() {
            return self.raw_mask(condition, like.width);
        }
        let scalar = match inst.op {
            ir::Op::Compare(op)
                if op.is_float() && self.source.ty(inst.args[0]).elem.bytes() >= like.width.into() =>
            {
                self.compare_floats(op, &self.get(inst.args[0]), &self.get(inst.args[1])).reg()
            }
            _ => self.b.op1(Op::Vmovq, 16, self.bool_to_mask(condition)),
        };
        if like.lanes == 1 {
            Val::scalar(scalar, like.width)
        } else {
            self.broadcast(scalar, like.width, like.lanes)
        }
    }
}
