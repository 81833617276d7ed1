//! Turns the forms that LLVM's optimiser prefers back into those of the source, in which the vectoriser can see how
//! an index changes from one work-item to the next. Each rule is exact. The function must be well-formed.
//!
//! The shifts and masks that stand for conversions are left to the optimiser.

use oxalis_ir::BinaryOp::{self, *};
use oxalis_ir::CastOp::{SExt, Trunc, ZExt};
use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Args, Builder, Function, IdVec, Op, Scalar, Type, Value, Wrap};

/// Passes over the function after which nothing is assumed about block parameters.
const MAX_ROUNDS: usize = 8;

pub fn run(function: &mut Function) {
    let cfg = Cfg::of(function);
    let zeros = trailing_zeros(function, &cfg);
    for &block in &cfg.order {
        let insts = std::mem::take(&mut function[block].insts);
        let mut rewriter = Rewriter { code: Builder::new(function, block), zeros: &zeros };
        for value in insts {
            rewriter.code.loc = rewriter.code[value].loc;
            if let Some((op, args)) = rewriter.rewrite(value) {
                (rewriter.code[value].op, rewriter.code[value].args) = (op, args);
            }
            rewriter.code[block].insts.push(value);
        }
    }
}

/// For each value, how many of its lowest bits are surely clear. Loops are assumed to keep them so until shown not to.
fn trailing_zeros(function: &Function, cfg: &Cfg) -> IdVec<Value, u32> {
    let at_first = |inst: &oxalis_ir::Inst| match inst.op {
        Op::Const(bits) => bits.trailing_zeros(),
        Op::Param => u64::BITS,
        _ => 0,
    };
    let mut zeros: IdVec<Value, u32> = function.values.values().map(at_first).collect();
    function.params().iter().for_each(|&param| zeros[param] = 0);
    for round in 0..=MAX_ROUNDS {
        let mut changed = false;
        for block in cfg.order.iter().map(|&block| &function[block]) {
            if round == MAX_ROUNDS {
                block.params.iter().for_each(|&param| zeros[param] = 0);
            }
            for &value in &block.insts {
                zeros[value] = zeros_in_result(function, value, &zeros).min(u64::BITS);
            }
            for edge in block.terminator.edges() {
                for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                    changed |= zeros[arg] < zeros[param];
                    zeros[param] = zeros[param].min(zeros[arg]);
                }
            }
        }
        if !changed {
            break;
        }
    }
    zeros
}

fn zeros_in_result(function: &Function, value: Value, zeros: &IdVec<Value, u32>) -> u32 {
    let inst = &function[value];
    let of = |operand: usize| zeros[inst.args[operand]];
    let count = || function.as_constant(inst.args[1]).map(|count| count as u32 % inst.ty.elem.bits());
    match inst.op {
        Op::Binary(Add | Sub | Or | Xor, _) => of(0).min(of(1)),
        Op::Binary(And, _) => of(0).max(of(1)),
        Op::Binary(Mul, _) => of(0) + of(1),
        Op::Binary(Shl, _) => of(0) + count().unwrap_or(0),
        Op::Binary(LShr | AShr, _) => count().map_or(0, |count| of(0).saturating_sub(count)),
        Op::Cast(Trunc | ZExt | SExt) => of(0),
        Op::Select => of(1).min(of(2)),
        _ => 0,
    }
}

struct Rewriter<'r> {
    code: Builder<'r>,
    zeros: &'r IdVec<Value, u32>,
}

type Replacement = (Op, Args);

fn replacement(op: Op, args: &[Value]) -> Option<Replacement> {
    Some((op, args.into()))
}

impl Rewriter<'_> {
    /// A better way to compute a value. Any instructions that it needs have been appended.
    fn rewrite(&mut self, value: Value) -> Option<Replacement> {
        let inst = self.code[value].clone();
        match (inst.op, &inst.args[..]) {
            (Op::Binary(And, _), &[a, b]) => self.whole_mask(a, self.code.as_constant(b)?),
            (Op::Binary(Or, _), &[a, b]) if inst.ty.elem.is_int() => {
                let is_disjoint = self.code.as_constant(b)? & !self.low_zeros(a) == 0;
                replacement(Op::Binary(Add, Wrap::NEVER), &[a, b]).filter(|_| is_disjoint)
            }
            (Op::Binary(Add, _), &[a, b]) => self.difference(a, b).or_else(|| self.difference(b, a)),
            (Op::Cast(ZExt), &[a]) => self.widened(a, inst.ty),
            (op @ Op::Compare(_), &[a, b]) => replacement(op, &[self.as_pointer(a)?, self.as_pointer(b)?]),
            _ => None,
        }
    }

    /// The mask of the low bits that are surely clear.
    fn low_zeros(&self, value: Value) -> u64 {
        !u64::MAX.unbounded_shl(self.zeros.get(value).copied().unwrap_or(0))
    }

    fn operands(&self, value: Value, wanted: BinaryOp) -> Option<(Value, Value)> {
        let inst = &self.code[value];
        matches!(inst.op, Op::Binary(op, _) if op == wanted).then(|| (inst.args[0], inst.args[1]))
    }

    /// `(ulong)(uint)x` is `x & 0xffffffff`, from which LLVM drops the bits that it knows to be clear.
    fn whole_mask(&mut self, value: Value, mask: u64) -> Option<Replacement> {
        let (ty, whole) = (self.code.ty(value), u32::MAX.into());
        (ty.elem == Scalar::I64 && mask | self.low_zeros(value) == whole).then_some(())?;
        replacement(Op::Binary(And, Wrap::ANY), &[value, self.code.constant(ty, whole)])
    }

    /// `a + ~b` is `a - b - 1`.
    fn difference(&mut self, a: Value, inverted: Value) -> Option<Replacement> {
        let (b, ones) = self.operands(inverted, Xor)?;
        (self.code.as_constant(ones)? == self.code.ty(ones).elem.ones()).then_some(())?;
        replacement(Op::Binary(Add, Wrap::ANY), &[self.code.binary(Sub, a, b), ones])
    }

    /// `(uchar)(byte ^ (uchar)word)` stays in words, since packing lanes into bytes costs more than it saves.
    fn widened(&mut self, narrow: Value, to: Type) -> Option<Replacement> {
        let inst = self.code[narrow].clone();
        let Op::Binary(op @ (Add | Sub | And | Or | Xor), _) = inst.op else { return None };
        let word = |value: Value| {
            let inst = &self.code[value];
            (inst.op == Op::Cast(Trunc) && self.code.ty(inst.args[0]).elem == Scalar::I32)
                .then(|| inst.args[0])
        };
        let words = [word(inst.args[0]), word(inst.args[1])];
        (words != [None; 2] && to.elem.bits() >= 32).then_some(())?;
        let [a, b] =
            [0, 1].map(|n| words[n].unwrap_or_else(|| self.code.cast(ZExt, Scalar::I32, inst.args[n])));
        let whole = self.code.binary(op, a, b);
        let mask = self.code.constant(to.with_elem(Scalar::I32), inst.ty.elem.ones());
        match to.elem {
            Scalar::I32 => replacement(Op::Binary(And, Wrap::ANY), &[whole, mask]),
            _ => replacement(Op::Cast(ZExt), &[self.code.binary(And, whole, mask)]),
        }
    }

    /// Before SPIR-V 1.4, pointers could only be compared as integers.
    fn as_pointer(&self, value: Value) -> Option<Value> {
        let inst = &self.code[value];
        (inst.op == Op::Bitcast && inst.ty == Type::I64 && self.code.ty(inst.args[0]) == Type::PTR)
            .then(|| inst.args[0])
    }
}
