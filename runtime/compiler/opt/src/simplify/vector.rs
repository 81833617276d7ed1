//! Rules for moving lanes, built on tracing a lane back to where it was made.

use oxalis_ir::{Args, BinaryOp, CastOp, Op, Type, Value};
use smallvec::SmallVec;

use super::folder::Folder;

/// Where a lane comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Scalar(Value),
    Lane(Value, u8),
}

type Sources = SmallVec<[Source; 16]>;

impl Folder<'_> {
    fn trace(&mut self, mut vector: Value, mut lane: u8) -> Source {
        for _ in 0..Type::MAX_LANES {
            let inst = &self.function[vector];
            match &inst.op {
                Op::Splat => return Source::Scalar(inst.args[0]),
                Op::Build => return Source::Scalar(inst.args[usize::from(lane)]),
                Op::Insert(at) if *at == lane => return Source::Scalar(inst.args[1]),
                Op::Insert(_) => vector = inst.args[0],
                Op::Shuffle(picks) => {
                    let (pick, count) = (picks[usize::from(lane)], self.ty(inst.args[0]).lanes);
                    (vector, lane) = (inst.args[usize::from(pick / count)], pick % count);
                }
                _ => break,
            }
        }
        match self.function.constant_lane(vector, lane.into()) {
            Some(bits) => Source::Scalar(self.function.constant(self.ty(vector).scalar(), bits)),
            None => Source::Lane(vector, lane),
        }
    }

    fn source_of(&self, scalar: Value) -> Source {
        match self.function[scalar].op {
            Op::Extract(lane) => Source::Lane(self.function[scalar].args[0], lane),
            _ => Source::Scalar(scalar),
        }
    }

    fn trace_scalar(&mut self, vector: Value, lane: u8) -> Option<Value> {
        if let Source::Scalar(scalar) = self.trace(vector, lane) { Some(scalar) } else { None }
    }

    pub fn fold_extract(&mut self, vector: Value, lane: u8) -> Option<Value> {
        match self.trace(vector, lane) {
            Source::Scalar(scalar) => return Some(scalar),
            Source::Lane(from, at) if from != vector => return Some(self.extract(from, at)),
            Source::Lane(..) => {}
        }
        let inst = self.function[vector].clone();
        match inst.op {
            Op::Bitcast => self.extract_reinterpreted(inst.args[0], inst.ty, lane),
            Op::Unary(_) | Op::Binary(..) | Op::Cast(_) | Op::Compare(_) | Op::PtrAdd => {
                let args =
                    inst.args.iter().map(|&arg| self.trace_scalar(arg, lane)).collect::<Option<Args>>()?;
                Some(self.emit(inst.op, inst.ty.scalar(), &args))
            }
            _ => None,
        }
    }

    /// A lane of `source` seen as a vector of another type, if that lies in one known scalar.
    fn extract_reinterpreted(&mut self, source: Value, view: Type, lane: u8) -> Option<Value> {
        let from = self.ty(source);
        let parts = Some(view.lanes / from.lanes).filter(|parts| parts * from.lanes == view.lanes)?;
        let whole = if from.is_vector() { self.trace_scalar(source, lane / parts)? } else { source };
        let integer = |ty: Type| oxalis_ir::Scalar::int(ty.elem.bits());
        let bits = self.bitcast(Type::new(integer(from)?, 1), whole);
        let shifted =
            self.binary_constant(BinaryOp::LShr, bits, u64::from(lane % parts) * u64::from(view.elem.bits()));
        let part = self.resize(CastOp::ZExt, integer(view)?, shifted);
        Some(self.bitcast(view.scalar(), part))
    }

    pub fn fold_build(&mut self, ty: Type, lanes: &[Value]) -> Option<Value> {
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return Some(self.splat(ty.lanes, lanes[0]));
        }
        let sources: Sources = lanes.iter().map(|&lane| self.source_of(lane)).collect();
        self.as_one_shuffle(&sources)
            .map(|(a, b, picks)| self.emit(Op::Shuffle(picks[..].into()), ty, &[a, b]))
    }

    pub fn fold_insert(&mut self, vector: Value, lane: u8, scalar: Value) -> Option<Value> {
        let (ty, source) = (self.ty(vector), self.source_of(scalar));
        if self.trace(vector, lane) == source {
            return Some(vector);
        }
        if let Some(before) = self.operand_of(vector, Op::Insert(lane)) {
            return Some(self.emit(Op::Insert(lane), ty, &[before, scalar]));
        }
        if self.function[vector].op == Op::Splat {
            return None;
        }
        let known = |at| if at == lane { Some(scalar) } else { self.trace_scalar(vector, at) };
        let lanes = (0..ty.lanes).map(known).collect::<Option<Args>>()?;
        Some(self.emit(Op::Build, ty, &lanes))
    }

    pub fn fold_shuffle(&mut self, ty: Type, a: Value, b: Value, picks: &[u8]) -> Option<Value> {
        let count = self.ty(a).lanes;
        let direct: Sources =
            picks.iter().map(|pick| Source::Lane([a, b][usize::from(pick / count)], pick % count)).collect();
        let traced: Sources =
            picks.iter().map(|pick| self.trace([a, b][usize::from(pick / count)], pick % count)).collect();
        let scalar = |source: &Source| if let Source::Scalar(scalar) = *source { Some(scalar) } else { None };
        if let Some(lanes) = traced.iter().map(scalar).collect::<Option<Args>>() {
            return Some(self.emit(Op::Build, ty, &lanes));
        }
        // Tracing into wider vectors would undo a sequence of cheap steps, as in a transposition.
        let simple = |(x, y, _): &(Value, Value, _)| x == y || [a, b].contains(x) && [a, b].contains(y);
        let (x, y, new) =
            self.as_one_shuffle(&traced).filter(simple).or_else(|| self.as_one_shuffle(&direct))?;
        if self.ty(x) == ty && new.iter().copied().eq(0..ty.lanes) {
            return Some(x);
        }
        ((x, y, &new[..]) != (a, b, picks)).then(|| self.emit(Op::Shuffle(new[..].into()), ty, &[x, y]))
    }

    /// The operands and picks of a shuffle, if all lanes come from at most two vectors of one type.
    fn as_one_shuffle(&self, sources: &[Source]) -> Option<(Value, Value, SmallVec<[u8; 16]>)> {
        let Source::Lane(first, _) = sources[0] else { return None };
        let mut second = None;
        let pick = |source: &Source| match *source {
            Source::Lane(vector, lane) if vector == first => Some(lane),
            Source::Lane(vector, lane)
                if self.ty(vector) == self.ty(first) && *second.get_or_insert(vector) == vector =>
            {
                Some(self.ty(first).lanes + lane)
            }
            _ => None,
        };
        let picks = sources.iter().map(pick).collect::<Option<_>>()?;
        Some((first, second.unwrap_or(first), picks))
    }

    /// Folds `any` and `all`.
    pub fn fold_reduction(&mut self, op: &Op, mask: Value) -> Option<Value> {
        if !self.ty(mask).is_vector() {
            return Some(mask);
        }
        if let Some(positive) = self.as_not(mask) {
            let opposite = self.emit(if *op == Op::Any { Op::All } else { Op::Any }, Type::BOOL, &[positive]);
            return Some(self.not(opposite));
        }
        self.operand_of(mask, Op::Splat)
    }
}
