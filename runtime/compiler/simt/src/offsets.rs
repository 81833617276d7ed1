//! Restates addresses as a root plus a 32-bit offset.
//!
//! An access lies inside its root's object. If that object is under 2 GiB, the low 32 bits of the offset tell
//! all of it, however the kernel computed it. In those bits extensions vanish and wrapping does no harm, so an
//! unsigned index is consecutive with no promise about overflow, and gathers take half as many registers.

use oxalis_ir::{Args, BinaryOp, Block, Builder, CastOp, Function, IdVec, Op, Space, Type, Value, Wrap};
use rustc_hash::FxHashMap;

use crate::flow::Flow;
use crate::roots::{self, Roots};

/// Larger constants stay in the index, so that the index of a valid access always fits an `i32`.
const MAX_DISPLACEMENT: u32 = 1 << 20;

/// An address as `root + index + displacement`.
#[derive(Clone, Copy, Debug)]
pub struct Offset {
    /// A pointer into the same object.
    pub root: Value,
    /// A signed `i32`, in bytes.
    pub index: Value,
    /// Small.
    pub displacement: i32,
}

/// The restated address of each access that has one.
pub type Offsets = FxHashMap<Value, Offset>;

/// The low 32 bits of an integer or of a pointer's offset: an `i32` plus a constant.
#[derive(Clone, Copy)]
struct Low(Option<Value>, i32);

struct Narrower<'a> {
    out: Builder<'a>,
    roots: Roots,
    low: IdVec<Value, Option<Low>>,
    /// What has been computed in this block, so that equal indices are one value.
    known: FxHashMap<(Op, Args), Value>,
}

/// Adds the 32-bit computations to the function, next to those that they mirror. Leaves its blocks as they are.
pub fn restate(function: &mut Function, flow: &Flow, small_objects: bool) -> Offsets {
    let roots = roots::find(function, &flow.order, &flow.incoming);
    let foreign = roots::foreign(function, &flow.order, &flow.incoming, &roots);
    let root_of = |function: &Function, access: Value| {
        let inst = &function[access];
        let is_simple =
            matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(_));
        let space = inst.op.mem().filter(|_| is_simple)?.space;
        let root = roots[inst.args[0]]?;
        let is_small = small_objects && !foreign[root] || matches!(space, Space::Local | Space::Private);
        match function[root].op {
            Op::Const(_) => None,
            Op::Slot(_) => Some(root),
            _ => is_small.then_some(root),
        }
    };
    let insts = flow.order.iter().flat_map(|&block| &function[block].insts);
    let accesses: FxHashMap<Value, Value> =
        insts.filter_map(|&inst| Some((inst, root_of(function, inst)?))).collect();
    let wanted =
        wanted(function, flow, &roots, accesses.keys().map(|&access| function[access].args[0]).collect());

    let low = IdVec::filled(None, function.values.len());
    let mut narrower =
        Narrower { out: Builder::new(function, Function::ENTRY), roots, low, known: FxHashMap::default() };
    let mut mirrored = IdVec::filled(Vec::new(), narrower.out.blocks.len());
    for &block in &flow.order {
        for (index, param) in narrower.out[block].params.clone().into_iter().enumerate() {
            if wanted[param] && is_traced(&narrower.out, flow, &narrower.roots, param) {
                narrower.low[param] = Some(Low(Some(narrower.out.add_param(block, Type::I32)), 0));
                mirrored[block].push(index);
            }
        }
    }
    let mut offsets = Offsets::default();
    for &block in &flow.order {
        narrower.out.block = block;
        narrower.known.clear();
        for value in std::mem::take(&mut narrower.out[block].insts) {
            if let Some(&root) = accesses.get(&value) {
                offsets.insert(value, narrower.offset(root, narrower.out[value].args[0]));
            }
            narrower.out[block].insts.push(value);
            if wanted[value] && is_traced(&narrower.out, flow, &narrower.roots, value) {
                narrower.low[value] = Some(narrower.mirror(value));
            }
        }
        narrower.pass_arguments(block, &mirrored);
    }
    offsets
}

/// Whether a value's low bits are computed from those of its operands.
fn is_traced(function: &Function, flow: &Flow, roots: &Roots, value: Value) -> bool {
    use BinaryOp::*;
    let inst = &function[value];
    let is_wide = inst.ty == Type::I64;
    let has_constant = || function.as_constant(inst.args[1]).is_some();
    match inst.op {
        _ if inst.ty == Type::PTR => roots[value] != Some(value),
        Op::Param => is_wide && flow.incoming.contains_key(&value),
        Op::Binary(Shl, _) => function.as_constant(inst.args[1]).is_some_and(|count| count < 32),
        Op::Binary(Add | Sub, _) => true,
        Op::Binary(Mul, _) => is_wide || has_constant(),
        Op::Binary(And | Or | Xor, _) | Op::Select => is_wide,
        Op::Cast(CastOp::ZExt | CastOp::SExt) => is_wide,
        _ => false,
    }
}

fn wanted(function: &Function, flow: &Flow, roots: &Roots, mut work: Vec<Value>) -> IdVec<Value, bool> {
    let mut wanted = IdVec::filled(false, function.values.len());
    while let Some(value) = work.pop() {
        let matters = matches!(function.ty(value), Type::I32 | Type::I64 | Type::PTR);
        if matters && !std::mem::replace(&mut wanted[value], true) && is_traced(function, flow, roots, value)
        {
            work.extend(&function[value].args);
            work.extend(flow.incoming.get(&value).into_iter().flatten().map(|&(argument, _)| argument));
        }
    }
    wanted
}

impl Narrower<'_> {
    fn number(&mut self, op: Op, args: &[Value]) -> Value {
        *self.known.entry((op.clone(), args.into())).or_insert_with(|| self.out.push(op, Type::I32, args))
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.number(Op::Binary(op, Wrap::ANY), &[a, b])
    }

    fn binary_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.out.constant(Type::I32, bits);
        self.binary(op, a, b)
    }

    fn offset(&mut self, root: Value, address: Value) -> Offset {
        let Low(index, constant) = self.low(address);
        let displacement = if constant.unsigned_abs() < MAX_DISPLACEMENT { constant } else { 0 };
        Offset { root, index: self.sum(Low(index, constant - displacement)), displacement }
    }

    fn low(&mut self, value: Value) -> Low {
        match (self.low[value], self.out.ty(value), self.out.as_constant(value)) {
            (Some(low), ..) => low,
            (_, Type::PTR, _) => Low(None, 0),
            (_, _, Some(bits)) => Low(None, bits as i32),
            (_, Type::I32, _) => Low(Some(value), 0),
            _ => Low(Some(self.number(Op::Cast(CastOp::Trunc), &[value])), 0),
        }
    }

    fn sum(&mut self, Low(value, constant): Low) -> Value {
        match value {
            None => self.out.constant(Type::I32, constant as u64),
            Some(value) if constant == 0 => value,
            Some(value) => self.binary_constant(BinaryOp::Add, value, constant as u64),
        }
    }

    fn whole(&mut self, value: Value) -> Value {
        let low = self.low(value);
        self.sum(low)
    }

    fn mirror(&mut self, value: Value) -> Low {
        let inst = self.out[value].clone();
        let constant = inst.args.get(1).and_then(|&arg| self.out.as_constant(arg));
        self.out.loc = inst.loc;
        match (&inst.op, constant) {
            (Op::PtrAdd | Op::Binary(BinaryOp::Add, _), _) => {
                let (Low(a, a_constant), Low(b, b_constant)) =
                    (self.low(inst.args[0]), self.low(inst.args[1]));
                let both = a.zip(b).map(|(a, b)| self.binary(BinaryOp::Add, a, b));
                Low(both.or(a).or(b), a_constant.wrapping_add(b_constant))
            }
            (Op::Binary(BinaryOp::Sub, _), _) => {
                let (Low(a, a_constant), Low(b, b_constant)) =
                    (self.low(inst.args[0]), self.low(inst.args[1]));
                let minuend = self.sum(Low(a, 0));
                let both = b.map(|b| self.binary(BinaryOp::Sub, minuend, b));
                Low(both.or(a), a_constant.wrapping_sub(b_constant))
            }
            (&Op::Binary(op @ (BinaryOp::Mul | BinaryOp::Shl), _), Some(bits)) => {
                let Low(a, constant) = self.low(inst.args[0]);
                let factor = if op == BinaryOp::Shl { 1 << bits } else { bits as i32 };
                Low(a.map(|a| self.binary_constant(op, a, bits)), constant.wrapping_mul(factor))
            }
            (&Op::Binary(op, _), _) => {
                let (a, b) = (self.whole(inst.args[0]), self.whole(inst.args[1]));
                Low(Some(self.binary(op, a, b)), 0)
            }
            (Op::Select, _) => {
                let (a, b) = (self.whole(inst.args[1]), self.whole(inst.args[2]));
                Low(Some(self.out.select(inst.args[0], a, b)), 0)
            }
            (Op::Cast(_), _) if self.out.ty(inst.args[0]) == Type::I32 => self.low(inst.args[0]),
            (Op::Cast(_), _) => Low(Some(self.number(inst.op, &inst.args)), 0),
            _ => unreachable!("{} is not traced", inst.op),
        }
    }

    fn pass_arguments(&mut self, block: Block, mirrored: &IdVec<Block, Vec<usize>>) {
        let mut terminator = self.out[block].terminator.clone();
        for edge in terminator.edges_mut() {
            for &index in &mirrored[edge.to] {
                let low = self.whole(edge.args[index]);
                edge.args.push(low);
            }
        }
        self.out.terminate(terminator);
    }
}
