//! Widens the pure operations whose results vary.

use oxalis_ir::{Args, BinaryOp, CastOp, Inst, Op, Scalar, Value, Wrap};
use smallvec::{SmallVec, smallvec};

use super::Widener;
use super::forms::{Form, Parts};
use super::vectors::{convert, deinterleave, interleave, pick, recut, repeat_lanes};

impl Widener<'_> {
    pub(super) fn lanewise(&mut self, value: Value) -> Parts {
        let inst = &self.source[value];
        match inst.op {
            Op::Unary(_) | Op::Binary(..) | Op::Fma | Op::Compare(_) | Op::Cast(_) | Op::PtrAdd => {
                self.elementwise(inst)
            }
            Op::Select => self.select(inst),
            _ if self.layout.packed => smallvec![self.rearrange_packed(inst)],
            _ => self.rearrange(inst),
        }
    }

    fn elementwise(&mut self, inst: &Inst) -> Parts {
        let operands: SmallVec<[Parts; 3]> = inst.args.iter().map(|&arg| self.wide(arg)).collect();
        let (ty, count) = self.part_type(inst.ty);
        let op = if let Op::Binary(op, _) = inst.op { Op::Binary(op, Wrap::ANY) } else { inst.op.clone() };
        let part = |index: usize| {
            let args: Args = operands.iter().map(|parts| parts[index]).collect();
            match op {
                Op::Cast(cast) => convert(&mut self.out, cast, ty.elem, args[0]),
                _ => self.out.push(op.clone(), ty, &args),
            }
        };
        (0..count.into()).map(part).collect()
    }

    fn select(&mut self, inst: &Inst) -> Parts {
        let (a, b) = (self.wide(inst.args[1]), self.wide(inst.args[2]));
        let conditions = match self.form(inst.args[0]) {
            _ if self.source.ty(inst.args[0]).is_vector() => self.wide(inst.args[0]),
            Form::Uniform(condition) => smallvec![condition; a.len()],
            _ => {
                let (condition, lanes) = (self.wide(inst.args[0])[0], self.out.ty(a[0]).lanes);
                smallvec![repeat_lanes(&mut self.out, condition, lanes); a.len()]
            }
        };
        (0..a.len()).map(|index| self.out.select(conditions[index], a[index], b[index])).collect()
    }

    /// A value with one vector per component, whatever the layout.
    pub(super) fn components(&mut self, value: Value) -> Parts {
        let parts = self.wide(value);
        match self.layout.packed {
            true => deinterleave(&mut self.out, parts[0], self.source.ty(value).lanes),
            false => parts,
        }
    }

    /// The reverse of [`Self::components`].
    pub(super) fn parts_from(&mut self, components: Parts) -> Parts {
        if self.layout.packed { smallvec![interleave(&mut self.out, &components)] } else { components }
    }

    /// Operations across a kernel's own vector are mostly a matter of naming components.
    fn rearrange(&mut self, inst: &Inst) -> Parts {
        let mut all = Parts::new();
        for &arg in &inst.args {
            all.extend(self.components(arg));
        }
        let out = &mut self.out;
        let mut fold =
            |op, parts: Parts| parts.into_iter().reduce(|a, b| out.binary(op, a, b)).into_iter().collect();
        match &inst.op {
            Op::Splat => smallvec![all[0]; inst.ty.lanes.into()],
            Op::Build => all,
            Op::Extract(lane) => smallvec![all[usize::from(*lane)]],
            Op::Insert(lane) => {
                all.swap_remove(usize::from(*lane));
                all
            }
            Op::Shuffle(picks) => picks.iter().map(|&pick| all[usize::from(pick)]).collect(),
            Op::Any => fold(BinaryOp::Or, all),
            Op::All => fold(BinaryOp::And, all),
            Op::MaskBits => {
                let mut bits = self.out.cast(CastOp::ZExt, Scalar::I64, all[0]);
                for (position, &part) in (1..).zip(&all[1..]) {
                    let bit = self.out.cast(CastOp::ZExt, Scalar::I64, part);
                    let placed = self.out.binary_constant(BinaryOp::Shl, bit, position);
                    bits = self.out.binary(BinaryOp::Or, bits, placed);
                }
                smallvec![bits]
            }
            Op::Bitcast => recut(&mut self.out, &all, inst.ty.elem),
            op => unreachable!("{op} does not rearrange"),
        }
    }

    fn rearrange_packed(&mut self, inst: &Inst) -> Value {
        let (ty, count) = (self.part_type(inst.ty).0, inst.ty.lanes);
        let (first, from) = (self.wide(inst.args[0])[0], self.source.ty(inst.args[0]).lanes);
        match &inst.op {
            Op::Bitcast => self.out.bitcast(ty, first),
            Op::Splat => repeat_lanes(&mut self.out, first, ty.lanes),
            Op::Extract(lane) => pick(&mut self.out, first, (0..ty.lanes).map(|item| item * from + lane)),
            Op::Shuffle(picks) => {
                let (second, lanes) = (self.wide(inst.args[1])[0], self.lanes());
                let place = |item: u8, pick: u8| pick / from * from * lanes + item * from + pick % from;
                let picks: Vec<u8> =
                    (0..ty.lanes).map(|lane| place(lane / count, picks[usize::from(lane % count)])).collect();
                self.out.shuffle(first, second, &picks)
            }
            Op::Insert(target) => {
                let scalar = self.wide(inst.args[1])[0];
                let repeated = repeat_lanes(&mut self.out, scalar, ty.lanes);
                let picks: Vec<u8> = (0..ty.lanes)
                    .map(|lane| lane + if lane % count == *target { ty.lanes } else { 0 })
                    .collect();
                self.out.shuffle(first, repeated, &picks)
            }
            _ => {
                let components = self.rearrange(inst);
                interleave(&mut self.out, &components)
            }
        }
    }
}
