//! Cheap tests, in scalar arithmetic where possible, that a value has the same pattern in all lanes: that a
//! guessed stride holds, or that a mask is all on or all off. A test may fail although the pattern holds.

use oxalis_ir::{Args, BinaryOp, CastOp, CompareOp, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Widener;
use super::forms::Form;

/// How far back expressions are followed.
const MAX_DEPTH: u32 = 8;

/// Scalar conditions under which a mask is all off and all on.
pub type Summary = [Option<Value>; 2];

/// The lowest and highest lanes of a value, and the condition that it does not wrap between them.
struct Ends {
    low: Value,
    high: Value,
    ordered: Value,
}

impl Widener<'_> {
    fn ends(&mut self, first: Value, strides: [i64; 2], signed: bool) -> Option<Ends> {
        let (low, high) =
            self.layout.offsets(strides).fold((0, 0), |(low, high), x| (x.min(low), x.max(high)));
        let is_short = strides.iter().all(|stride| stride.unsigned_abs() < 1 << 20);
        (is_short && matches!(self.out.ty(first), Type::I32 | Type::I64)).then_some(())?;
        let [low, high] =
            [low, high].map(|offset| self.out.binary_constant(BinaryOp::Add, first, offset as u64));
        let ordered = self.out.compare(if signed { CompareOp::SLe } else { CompareOp::ULe }, low, high);
        Some(Ends { low, high, ordered })
    }

    fn both(&mut self, a: Value, b: Value) -> Value {
        self.out.binary(BinaryOp::And, a, b)
    }

    /// The first lane of a value if its guessed stride holds in the lanes that are on, for which `holds` gains
    /// the conditions.
    pub(super) fn predict(&mut self, value: Value, holds: &mut Vec<Value>, depth: u32) -> Value {
        let wide = match self.form(value) {
            Form::Uniform(first) | Form::Affine(first, _) => return first,
            Form::Wide(parts) => parts[0],
        };
        if let Some(first) =
            (depth < MAX_DEPTH).then(|| self.predict_from_operands(value, holds, depth + 1)).flatten()
        {
            return first;
        }
        let first = self.out.extract(wide, 0);
        let (splat, elem) = (self.out.splat(self.layout.lanes(), first), self.out.ty(first).elem);
        let steps = self.lane_offsets(elem, [self.plan.guesses[value].unwrap_or(0), 0]);
        let expected = self.out.binary(BinaryOp::Add, splat, steps);
        let differs = self.out.compare(CompareOp::Ne, wide, expected);
        let differs = self.within(self.mask, differs);
        let fails = self.out.push(Op::Any, Type::BOOL, &[differs]);
        holds.push(self.out.not(fails));
        first
    }

    fn predict_from_operands(&mut self, value: Value, holds: &mut Vec<Value>, depth: u32) -> Option<Value> {
        use BinaryOp::*;
        let (plan, inst) = (self.plan, &self.source[value]);
        let is_left =
            |value: Value| plan.divergence.loop_left(&plan.kernel.flow, value, self.block).is_some();
        let is_plain =
            |&arg: &Value| self.source.ty(arg) == inst.ty && !is_left(arg) && plan.guesses[arg].is_some();
        let (&Op::Binary(op, _), &[mut a, mut b]) = (&inst.op, &inst.args[..]) else { return None };
        if is_left(value) || !inst.args.iter().all(is_plain) || inst.ty.bytes() < 4 {
            return None;
        }
        if op.is_commutative() && plan.guesses[a] == Some(0) && plan.guesses[b] != Some(0) {
            (a, b) = (b, a);
        }
        let (stride, other) = (plan.guesses[a]?, plan.guesses[b]?);
        let is_linear =
            matches!(op, Add | Sub) || matches!(op, Mul | Shl) && self.source.as_constant(b).is_some();
        let is_clamp = matches!(op, SMin | SMax | UMin | UMax) && other == 0;
        let is_quotient = matches!(op, SDiv | UDiv | AShr | LShr) && other == 0 && stride == 1;
        if !is_linear && !is_clamp && !is_quotient && (stride, other) != (0, 0)
            || stride.unsigned_abs() >= 1 << 20
        {
            return None;
        }
        let (a, b) = (self.predict(a, holds, depth), self.predict(b, holds, depth));
        if is_linear || stride == 0 {
            return Some(self.out.binary(op, a, b));
        }
        let signed = matches!(op, SMin | SMax | SDiv | AShr);
        let Ends { low, high, ordered } = self.ends(a, [stride, 0], signed)?;
        holds.push(ordered);
        if is_quotient {
            let (low, high) = (self.out.binary(op, low, b), self.out.binary(op, high, b));
            holds.push(self.out.compare(CompareOp::Eq, low, high));
            return Some(low);
        }
        let (lesser, greater) = if matches!(op, SMin | UMin) { (high, b) } else { (b, low) };
        holds.push(self.out.compare(if signed { CompareOp::SLe } else { CompareOp::ULe }, lesser, greater));
        Some(a)
    }

    /// The summary of a varying condition of the source.
    pub(super) fn summarise(&mut self, condition: Value, depth: u32) -> Summary {
        let inst = &self.source[condition];
        if let Form::Uniform(uniform) = self.form(condition) {
            return [Some(self.out.not(uniform)), Some(uniform)];
        }
        let flow = &self.plan.kernel.flow;
        if depth == MAX_DEPTH || self.plan.divergence.loop_left(flow, condition, self.block).is_some() {
            return [None; 2];
        }
        match inst.op {
            Op::Compare(op) => self.summarise_comparison(op, inst.args[0], inst.args[1]).unwrap_or_default(),
            Op::Binary(BinaryOp::Xor, _) if self.source.as_constant(inst.args[1]) == Some(1) => {
                let [off, on] = self.summarise(inst.args[0], depth + 1);
                [on, off]
            }
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), _) => {
                let (a, b) =
                    (self.summarise(inst.args[0], depth + 1), self.summarise(inst.args[1], depth + 1));
                self.combine(op, a, b)
            }
            _ => [None; 2],
        }
    }

    /// The summary of the `and` or the `or` of two masks.
    pub(super) fn combine(&mut self, op: BinaryOp, a: Summary, b: Summary) -> Summary {
        [0, 1].map(|index| {
            let needs_both = (op == BinaryOp::And) == (index == 1);
            match (a[index], b[index]) {
                (Some(a), Some(b)) => {
                    Some(self.out.binary(if needs_both { BinaryOp::And } else { BinaryOp::Or }, a, b))
                }
                (a, b) => a.or(b).filter(|_| !needs_both),
            }
        })
    }

    fn summarise_comparison(&mut self, op: CompareOp, a: Value, b: Value) -> Option<Summary> {
        let strides = [a, b].map(|value| self.plan.shape_at(value, self.block).known_strides());
        let moving = usize::from(strides[0]? == [0, 0]);
        let strides = strides[moving].filter(|_| strides[1 - moving] == Some([0, 0]))?;
        let firsts = [self.first(a), self.first(b)];
        let ends = self.ends(firsts[moving], strides, matches!(op, CompareOp::SLt | CompareOp::SLe))?;
        if let CompareOp::Eq | CompareOp::Ne = op {
            let distance = self.out.binary(BinaryOp::Sub, firsts[1 - moving], ends.low);
            let span = self.out.binary(BinaryOp::Sub, ends.high, ends.low);
            let outside = Some(self.out.compare(CompareOp::ULt, span, distance));
            return Some(if op == CompareOp::Eq { [outside, None] } else { [None, outside] });
        }
        // The comparison is "less", so it is hardest to meet with a high left side or a low right side.
        let mut at = |end: Value| {
            if moving == 0 {
                self.out.compare(op, end, firsts[1])
            } else {
                self.out.compare(op, firsts[0], end)
            }
        };
        let [easiest, hardest] =
            if moving == 0 { [ends.low, ends.high] } else { [ends.high, ends.low] }.map(&mut at);
        let off = self.out.not(easiest);
        let may_wrap = self.plan.shape_at([a, b][moving], self.block).changing_bits(self.layout).is_none();
        Some([off, hardest].map(|test| Some(if may_wrap { self.both(test, ends.ordered) } else { test })))
    }

    /// Writes a vector computation again, so that the first one is dead unless the usual path needs it too.
    pub(super) fn recompute(&mut self, value: Value) -> Value {
        self.recompute_from(value, &mut FxHashMap::default(), 2 * MAX_DEPTH)
    }

    fn recompute_from(&mut self, value: Value, copies: &mut FxHashMap<Value, Value>, depth: u32) -> Value {
        let inst = self.out[value].clone();
        let is_index_work = match inst.op {
            Op::Binary(op, _) => !op.is_float(),
            Op::Compare(op) => !op.is_float(),
            _ => matches!(inst.op, Op::Splat | Op::Cast(CastOp::Trunc | CastOp::SExt | CastOp::ZExt)),
        };
        if let Some(&copy) = copies.get(&value) {
            return copy;
        }
        if depth == 0 || copies.len() > 32 || !is_index_work || !inst.ty.is_vector() {
            return value;
        }
        let args: Args = inst.args.iter().map(|&arg| self.recompute_from(arg, copies, depth - 1)).collect();
        let copy = self.out.push(inst.op, inst.ty, &args);
        copies.insert(value, copy);
        copy
    }
}
