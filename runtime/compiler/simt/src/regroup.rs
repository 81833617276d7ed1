//! Turns arithmetic that is written out component by component back into operations on whole vectors, which suit
//! layouts that keep vectors whole and cost the others nothing.

use std::mem::discriminant;

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Args, Block, Builder, Function, IdVec, Op, Scalar, Value, Wrap};

use crate::flow::homes;

/// How far below a `build` the components are followed.
const MAX_DEPTH: u32 = 64;

/// How to make a vector out of other vectors.
enum Tree {
    Splat(Value),
    Constant(Scalar, Vec<u64>),
    Lanes(Value, Vec<u8>),
    /// The operation of this instruction, on every lane.
    Apply(Value, Vec<Tree>),
}

struct Matcher {
    home: IdVec<Value, Block>,
    uses: IdVec<Value, u32>,
}

/// Returns whether anything changed, in which case dead code is left behind.
pub fn regroup(function: &mut Function) -> bool {
    if !function.insts().any(|inst| inst.op == Op::Build) {
        return false;
    }
    let order = Cfg::of(function).order;
    let mut matcher =
        Matcher { home: homes(function, &order), uses: IdVec::filled(0, function.values.len()) };
    function.uses().for_each(|value| matcher.uses[value] += 1);
    let mut changed = false;
    for block in order {
        let mut out = Builder::new(function, block);
        for value in std::mem::take(&mut out[block].insts) {
            if out[value].op == Op::Build
                && let Some(tree @ Tree::Apply(..)) = matcher.tree(&out, &out[value].args, block, MAX_DEPTH)
            {
                let lanes = out.ty(value).lanes;
                let whole = write(&mut out, &tree, lanes);
                out[block].insts.pop();
                out[value] = out[whole].clone();
                changed = true;
            }
            out[block].insts.push(value);
        }
    }
    changed
}

impl Matcher {
    fn tree(&self, function: &Function, lanes: &[Value], block: Block, depth: u32) -> Option<Tree> {
        let first = &function[lanes[0]];
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return Some(Tree::Splat(lanes[0]));
        }
        let extracted = |&lane: &Value| match function[lane].op {
            Op::Extract(index) if function[lane].args == first.args => Some(index),
            _ => None,
        };
        let is_alike = |&lane: &Value| {
            let inst = &function[lane];
            let is_own = self.uses[lane] == 1 && self.home[lane] == block;
            is_own
                && plain(&inst.op) == plain(&first.op)
                && function.ty(inst.args[0]) == function.ty(first.args[0])
        };
        match first.op {
            Op::Const(_) => Some(Tree::Constant(
                first.ty.elem,
                lanes.iter().map(|&lane| function.as_constant(lane)).collect::<Option<_>>()?,
            )),
            Op::Extract(_) => {
                Some(Tree::Lanes(first.args[0], lanes.iter().map(extracted).collect::<Option<_>>()?))
            }
            Op::Unary(_) | Op::Binary(..) | Op::Fma | Op::Cast(_)
                if depth > 0 && lanes.iter().all(is_alike) =>
            {
                let rows: Vec<Args> =
                    lanes.iter().map(|&lane| operands_like(function, lane, lanes[0])).collect();
                let column = |index| {
                    self.tree(function, &Vec::from_iter(rows.iter().map(|row| row[index])), block, depth - 1)
                };
                Some(Tree::Apply(lanes[0], (0..first.args.len()).map(column).collect::<Option<_>>()?))
            }
            _ => None,
        }
    }
}

/// An operation without its promises.
fn plain(op: &Op) -> Op {
    if let Op::Binary(op, _) = *op { Op::Binary(op, Wrap::ANY) } else { op.clone() }
}

/// An instruction's operands, swapped if that is allowed and makes them more like those of `model`.
fn operands_like(function: &Function, value: Value, model: Value) -> Args {
    let likeness = |a: Value, b: Value| match (&function[a].op, &function[b].op) {
        _ if a == b => 3,
        (Op::Extract(_), Op::Extract(_)) if function[a].args == function[b].args => 2,
        (first @ Op::Binary(..), second) => u32::from(plain(first) == plain(second)),
        (first, second) => u32::from(discriminant(first) == discriminant(second)),
    };
    let (mut args, model) = (function[value].args.clone(), &function[model].args);
    let commutes = matches!(function[value].op, Op::Fma)
        || matches!(function[value].op, Op::Binary(op, _) if op.is_commutative());
    let score = |a, b| likeness(a, model[0]) + likeness(b, model[1]);
    if commutes && score(args[1], args[0]) > score(args[0], args[1]) {
        args.swap(0, 1);
    }
    args
}

fn write(out: &mut Builder<'_>, tree: &Tree, lanes: u8) -> Value {
    match *tree {
        Tree::Splat(scalar) => out.splat(lanes, scalar),
        Tree::Constant(elem, ref bits) => out.lanes(elem, bits),
        Tree::Lanes(vector, ref picks) => out.shuffle(vector, vector, picks),
        Tree::Apply(model, ref operands) => {
            let args: Args = operands.iter().map(|operand| write(out, operand, lanes)).collect();
            let (op, ty) = (plain(&out[model].op), out.ty(model).with_lanes(lanes));
            out.loc = out[model].loc;
            out.push(op, ty, &args)
        }
    }
}
