//! Tells the monitor of accesses to shared memory and of barriers, and keeps the work-item's stamp.

use std::mem::offset_of;

use oxalis_ir::{BinaryOp, CastOp, CompareOp, Mem, Op, Query, Scalar, Space, Type, Value};

use super::provenance::Target;
use super::{Access, Instrumenter, PRIVATE, TABLE};
use crate::plan::{Action, Context};
use crate::stamp::Stamp;

impl Instrumenter<'_> {
    /// Notes a valid access. `loaded` is its type, if it is a plain load.
    pub(super) fn track(&mut self, site: usize, target: &Target, access: &Access, loaded: Option<Type>) {
        let (offset, done) = (self.offset(target), self.code.add_block());
        if let Some(ty) = loaded.filter(|_| access.mem.space != Space::Local && !access.mem.volatile) {
            let (seen, zero) = (self.seen(target), self.code.constant(Type::I64, 0));
            let needs_monitor = self.code.compare(CompareOp::Eq, seen, zero);
            let (call, mark) = (self.code.add_block(), self.code.add_block());
            self.code.branch(needs_monitor, call, mark);
            self.code.block = mark;
            self.mark_seen(seen, offset, ty);
            self.code.jump(done, &[]);
            self.code.block = call;
        }
        let args = [self.object(target), offset, self.digest(access.stored)];
        self.report(offset_of!(Context, access), site, &args);
        self.code.jump(done, &[]);
        self.code.block = done;
    }

    /// Notes a plain load of a vector as one load for each lane that has its bit in `lanes`.
    pub(super) fn track_lanes(&mut self, whole: &Access, ty: Type, lanes: u32) {
        let bytes = ty.elem.bytes();
        for lane in (0..u32::from(ty.lanes)).filter(|lane| lanes >> lane & 1 != 0) {
            let pointer = self.code.ptr_offset(whole.pointer, (lane * bytes).into());
            let mem = Mem { align: whole.mem.align.min(bytes as u16), ..whole.mem };
            let access = Access { pointer, mem, bytes, ..*whole };
            let (site, target) = (self.site(Action::Read, mem, bytes), self.target(&access));
            self.track(site, &target, &access, Some(Type { lanes: 1, ..ty }));
        }
    }

    /// Sets the bytes unless they are set, so that threads that read the same data do not fight over its shadow.
    fn mark_seen(&mut self, seen: Value, offset: Value, ty: Type) {
        const SHADOW: Mem = Mem::new(Space::Global, 1);
        let code = &mut self.code;
        let (ty, seen) = (as_integers(ty), code.bitcast(Type::PTR, seen));
        let (at, ones) = (code.ptr_add(seen, offset), code.constant(ty, u64::MAX));
        let old = code.load(SHADOW, ty, at);
        let clear = code.compare(CompareOp::Ne, old, ones);
        let is_new = if ty.is_vector() { code.push(Op::Any, Type::BOOL, &[clear]) } else { clear };
        let (set, done) = (code.add_block(), code.add_block());
        code.branch(is_new, set, done);
        code.block = set;
        code.store(SHADOW, at, ones);
        code.jump(done, &[]);
        code.block = done;
    }

    /// A number that is the same for equal values, or 0 if the value is unknown.
    fn digest(&mut self, stored: Option<Value>) -> Value {
        let code = &mut self.code;
        let Some(value) = stored.filter(|_| self.plan.checks.races) else {
            return code.constant(Type::I64, 0);
        };
        let ty = code.ty(value);
        let integers = code.bitcast(as_integers(ty), value);
        let start = code.constant(Type::I64, 1);
        (0..ty.lanes).fold(start, |digest, lane| {
            let bits = code.extract(integers, lane);
            let bits = if ty.elem.bits() < 64 { code.cast(CastOp::ZExt, Scalar::I64, bits) } else { bits };
            let scrambled = code.binary_constant(BinaryOp::Mul, digest, 0x9e37_79b9_7f4a_7c15);
            code.binary(BinaryOp::Add, scrambled, bits)
        })
    }

    pub(super) fn barrier(&mut self, value: Value) {
        self.arrive(Action::Barrier);
        self.keep(value);
        let stamp = self.current_stamp();
        let epoch = self.code.binary_constant(BinaryOp::LShr, stamp, Stamp::EPOCH_SHIFT);
        let last = self.code.constant(Type::I64, Stamp::LAST_EPOCH);
        let counts = self.code.compare(CompareOp::Ne, epoch, last);
        let next = self.code.binary_constant(BinaryOp::Add, stamp, 1 << Stamp::EPOCH_SHIFT);
        let stamp = self.code.select(counts, next, stamp);
        self.code.store(PRIVATE, self.stamp, stamp);
        if self.plan.checks.barriers {
            self.return_if_diverged();
        }
    }

    /// After a divergent barrier a work-item's saved values may be another's, so nothing more may run.
    fn return_if_diverged(&mut self) {
        let field = self.code.ptr_offset(self.context, offset_of!(Context, diverged) as i64);
        let flag = self.code.load(TABLE, Type::PTR, field);
        let diverged = self.code.load(Mem::new(Space::Global, 8), Type::I64, flag);
        let zero = self.code.constant(Type::I64, 0);
        let together = self.code.compare(CompareOp::Eq, diverged, zero);
        let (go_on, stop) = (self.code.add_block(), self.code.add_block());
        self.code[stop].cold = true;
        self.code.branch(together, go_on, stop);
        self.code.block = go_on;
    }

    pub(super) fn arrive(&mut self, action: Action) {
        if self.plan.checks.barriers {
            let site = self.site(action, PRIVATE, 0);
            self.report(offset_of!(Context, arrive), site, &[]);
        }
    }

    pub(super) fn first_stamp(&mut self) -> Value {
        let group = self.linear_id(Query::GroupId, Query::GroupCount);
        let group = self.code.binary_constant(BinaryOp::URem, group, Stamp::GROUPS);
        let group = self.code.binary_constant(BinaryOp::Add, group, 1);
        let group = self.code.binary_constant(BinaryOp::Shl, group, Stamp::GROUP_SHIFT);
        let item = self.linear_id(Query::LocalId, Query::EnqueuedLocalSize);
        self.code.binary(BinaryOp::Add, group, item)
    }

    fn linear_id(&mut self, id: Query, size: Query) -> Value {
        let highest = self.code.push(Op::Query(id, 2), Type::I64, &[]);
        [1, 0].into_iter().fold(highest, |above, dimension| {
            let [id, size] =
                [id, size].map(|query| self.code.push(Op::Query(query, dimension), Type::I64, &[]));
            let scaled = self.code.binary(BinaryOp::Mul, above, size);
            self.code.binary(BinaryOp::Add, scaled, id)
        })
    }
}

fn as_integers(ty: Type) -> Type {
    ty.with_elem(Scalar::int(ty.elem.bits()).expect("a storable type"))
}
