//! A builder that folds and numbers what it is asked to build.
//!
//! A rule returns an equal value, which it builds through the folder again. Operands are already folded, so rules
//! look only a few levels deep. Every rule keeps the exact bits, but for the choice of NaN.

use std::hash::BuildHasher;

use oxalis_ir::cfg::Dominators;
use oxalis_ir::{
    Args, BinaryOp, Block, CastOp, CompareOp, Function, IdVec, Loc, Mem, Op, Scalar, Space, Terminator, Type,
    UnaryOp, Value, Wrap, eval,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::Context;
use super::range::Range;

/// How deeply rules may trigger each other.
const MAX_DEPTH: u32 = 24;

pub(super) type Lanes = SmallVec<[u64; 16]>;

pub(super) struct Folder<'f> {
    pub function: &'f mut Function,
    pub context: Context<'f>,
    pub ranges: IdVec<Value, Range>,
    dominators: &'f Dominators,
    block: Block,
    loc: Loc,
    depth: u32,
    /// The last instruction seen of each kind, which serves the blocks that its own dominates. The key is a hash.
    numbers: FxHashMap<u64, (Value, Block)>,
    /// Conditions that are decided in the blocks that one dominates.
    facts: FxHashMap<Value, (bool, Block)>,
}

impl<'f> Folder<'f> {
    pub fn new(function: &'f mut Function, dominators: &'f Dominators, context: Context<'f>) -> Self {
        let insts = function.blocks.values().map(|block| block.insts.len()).sum();
        Self {
            ranges: IdVec::filled(Range::ANY, function.values.len()),
            function,
            context,
            dominators,
            block: Function::ENTRY,
            loc: Loc::default(),
            depth: 0,
            numbers: FxHashMap::with_capacity_and_hasher(insts, Default::default()),
            facts: FxHashMap::default(),
        }
    }

    /// Starts on a block, given its only predecessor if there is one.
    pub fn enter(&mut self, block: Block, from: Option<Block>) {
        self.block = block;
        if let Some(Terminator::Branch(condition, edges)) = from.map(|from| &self.function[from].terminator) {
            let (condition, holds) = (*condition, edges[0].to == block);
            let parts = self.as_binary(condition, if holds { BinaryOp::And } else { BinaryOp::Or });
            for known in parts.into_iter().flat_map(|(a, b)| [a, b]).chain([condition]) {
                if self.decided(known).is_none() {
                    self.facts.insert(known, (holds, block));
                }
            }
        }
    }

    /// The value of a condition, if it is known here.
    pub fn decided(&self, condition: Value) -> Option<bool> {
        let fact = || self.facts.get(&condition).filter(|fact| self.dominators.dominates(fact.1, self.block));
        self.bits(condition).map(|bits| bits != 0).or_else(|| fact().map(|fact| fact.0))
    }

    /// Puts an existing instruction back in the block, unless there is a replacement to return.
    pub fn visit(&mut self, inst: Value) -> Option<Value> {
        let data = &self.function[inst];
        self.loc = data.loc;
        Some(self.place(data.op.clone(), data.ty, Args::from_slice(&data.args), Some(inst)))
            .filter(|&value| value != inst)
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.place(op, ty, Args::from_slice(args), None)
    }

    fn place(&mut self, mut op: Op, ty: Type, mut args: Args, existing: Option<Value>) -> Value {
        self.normalise(&mut op, &mut args);
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            let simpler = self
                .evaluate(&op, ty, &args)
                .or_else(|| self.apply_rules(&op, ty, &args))
                .or_else(|| if self.context.is_late { self.shorten(&op, ty, &args) } else { None });
            self.depth -= 1;
            if let Some(simpler) = simpler {
                return simpler;
            }
        }
        let value = existing.unwrap_or(Value(self.function.values.len() as u32));
        if op.is_pure() || matches!(op, Op::Load(Mem { space: Space::Constant, volatile: false, .. })) {
            let known = self
                .numbers
                .entry(FxBuildHasher.hash_one((&op, ty, &args[..])))
                .or_insert((value, self.block));
            let is_same = |other: &oxalis_ir::Inst| other.op == op && other.ty == ty && other.args == args;
            if known.0 != value
                && self.dominators.dominates(known.1, self.block)
                && is_same(&self.function[known.0])
            {
                return known.0;
            }
            *known = (value, self.block);
        }
        let range = self.range_of_result(&op, ty, &args);
        match existing {
            Some(inst) => (self.function[inst].op, self.function[inst].args) = (op, args),
            None => _ = self.function.add_inst(op, ty, &args, self.loc),
        }
        self.function[self.block].insts.push(value);
        self.ranges.resize(self.function.values.len(), Range::ANY);
        self.ranges[value] = range;
        value
    }

    /// Orders the operands of commutative operations, constants last, and adds the promises that ranges prove.
    fn normalise(&self, op: &mut Op, args: &mut Args) {
        let commutes = match *op {
            Op::Binary(op, _) => op.is_commutative(),
            Op::Compare(op) => matches!(op, CompareOp::Eq | CompareOp::Ne | CompareOp::FEq | CompareOp::FNe),
            _ => *op == Op::Fma,
        };
        let rank = |value: Value| (self.is_constant(value), value);
        if commutes && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
        if let Op::Binary(op, wrap) = op {
            let proven = self.proven_wrap(*op, args[0], args[1]);
            *wrap = Wrap { nsw: wrap.nsw || proven.nsw, nuw: wrap.nuw || proven.nuw };
        }
    }

    fn evaluate(&mut self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        if args.is_empty() || !args.iter().all(|&arg| self.is_constant(arg)) {
            return None;
        }
        let operands: SmallVec<[Lanes; 3]> =
            args.iter().map(|&arg| self.lanes_of(arg)).collect::<Option<_>>()?;
        let mut out: Lanes = smallvec![0; ty.lanes.into()];
        let known = eval::apply(op, ty, |index| (self.ty(args[index]), &operands[index][..]), &mut out);
        known.then(|| self.function.lanes(ty.elem, &out))
    }

    fn apply_rules(&mut self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        match (op, args) {
            (&Op::Unary(op), &[a]) => self.fold_unary(op, a),
            (&Op::Binary(op, _), &[a, b]) if op.is_float() => self.fold_float(op, a, b),
            (&Op::Binary(op, wrap), &[a, b]) => self.fold_integer(op, wrap, a, b),
            (Op::Fma, &[a, b, c]) => self.fold_fma(a, b, c),
            (&Op::Compare(op), &[a, b]) => self.fold_compare(op, a, b),
            (&Op::Cast(op), &[a]) => self.fold_cast(op, ty.elem, a),
            (Op::Bitcast, &[a]) => self.fold_bitcast(ty, a),
            (Op::Select, &[condition, a, b]) => self.fold_select(condition, a, b),
            (Op::PtrAdd, &[pointer, offset]) => self.fold_address(pointer, offset),
            (Op::Build, lanes) => self.fold_build(ty, lanes),
            (&Op::Extract(lane), &[vector]) => self.fold_extract(vector, lane),
            (&Op::Insert(lane), &[vector, scalar]) => self.fold_insert(vector, lane, scalar),
            (Op::Shuffle(picks), &[a, b]) => self.fold_shuffle(ty, a, b, picks),
            (Op::Any | Op::All, &[mask]) => self.fold_reduction(op, mask),
            (&Op::Query(query, dimension), _) => self.fold_query(query, dimension),
            _ => self.fold_access(op, ty, args),
        }
    }
}

/// Looking at values.
impl Folder<'_> {
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The bits of a constant whose lanes are all equal.
    pub fn bits(&self, value: Value) -> Option<u64> {
        self.function.as_constant(value)
    }

    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self.function[value].op, Op::Const(_) | Op::Lanes(_))
    }

    pub fn lanes_of(&self, value: Value) -> Option<Lanes> {
        (0..self.ty(value).lanes.into()).map(|lane| self.function.constant_lane(value, lane)).collect()
    }

    /// The first operand of an instruction, if it has this operation.
    pub fn operand_of(&self, value: Value, op: Op) -> Option<Value> {
        let inst = &self.function[value];
        (inst.op == op).then(|| inst.args[0])
    }

    pub fn as_binary(&self, value: Value, op: BinaryOp) -> Option<(Value, Value)> {
        let inst = &self.function[value];
        matches!(inst.op, Op::Binary(own, _) if own == op).then(|| (inst.args[0], inst.args[1]))
    }

    /// A binary operation whose second operand is a constant with equal lanes.
    pub fn as_binary_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, u64)> {
        self.as_binary(value, op).and_then(|(a, b)| Some((a, self.bits(b)?)))
    }

    pub fn wrap_of(&self, value: Value) -> Wrap {
        if let Op::Binary(_, wrap) = self.function[value].op { wrap } else { Wrap::ANY }
    }

    pub fn as_not(&self, value: Value) -> Option<Value> {
        let (a, bits) = self.as_binary_constant(value, BinaryOp::Xor)?;
        (bits == self.ty(a).elem.ones()).then_some(a)
    }

    /// A zero or sign extension, with its operand.
    pub fn as_extension(&self, value: Value) -> Option<(CastOp, Value)> {
        let inst = &self.function[value];
        if let Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) = inst.op {
            Some((op, inst.args[0]))
        } else {
            None
        }
    }
}

/// Building values.
impl Folder<'_> {
    /// A constant of another value's type.
    pub fn like(&mut self, value: Value, bits: u64) -> Value {
        self.function.constant(self.ty(value), bits)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.emit(Op::Unary(op), self.ty(a), &[a])
    }

    pub fn promising(&mut self, op: BinaryOp, wrap: Wrap, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, wrap), self.ty(a), &[a, b])
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.promising(op, Wrap::ANY, a, b)
    }

    pub fn binary_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.like(a, bits);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_constant(BinaryOp::Xor, a, u64::MAX)
    }

    pub fn negate(&mut self, a: Value) -> Value {
        let zero = self.like(a, 0);
        self.binary(BinaryOp::Sub, zero, a)
    }

    pub fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(op), self.ty(a).with_elem(Scalar::Bool), &[a, b])
    }

    pub fn cast(&mut self, op: CastOp, to: Scalar, a: Value) -> Value {
        self.emit(Op::Cast(op), self.ty(a).with_elem(to), &[a])
    }

    /// Converts between integer widths, with `extension` if the new one is wider.
    pub fn resize(&mut self, extension: CastOp, to: Scalar, a: Value) -> Value {
        match self.ty(a).elem.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => self.cast(extension, to, a),
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Greater => self.cast(CastOp::Trunc, to, a),
        }
    }

    pub fn bitcast(&mut self, to: Type, a: Value) -> Value {
        self.emit(Op::Bitcast, to, &[a])
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select, self.ty(a), &[condition, a, b])
    }

    pub fn splat(&mut self, lanes: u8, a: Value) -> Value {
        self.emit(Op::Splat, self.ty(a).with_lanes(lanes), &[a])
    }

    pub fn extract(&mut self, vector: Value, lane: u8) -> Value {
        self.emit(Op::Extract(lane), self.ty(vector).scalar(), &[vector])
    }
}
