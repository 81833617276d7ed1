//! Widens the exchanges within a sub-group, which is the chunk.

use oxalis_ir::{CastOp, Op, Scalar, SubGroupOp, Type, Value};
use smallvec::smallvec;

use super::Widener;
use super::forms::{Form, Parts};
use super::vectors::recut;

impl Widener<'_> {
    pub(super) fn exchange(&mut self, value: Value, op: SubGroupOp) {
        let args = &self.source[value].args;
        let form = match op {
            // The lanes keep in step anyway.
            SubGroupOp::Barrier => return,
            SubGroupOp::Values => Form::Uniform(self.active_values(args[0])),
            SubGroupOp::Ballot => {
                let votes = self.wide(args[0])[0];
                let votes = self.within(self.mask, votes);
                let bits = self.out.push(Op::MaskBits, Type::I64, &[votes]);
                Form::Uniform(self.out.cast(CastOp::Trunc, Scalar::I32, bits))
            }
            SubGroupOp::Shuffle => self.shuffle(args[0], args[1]),
        };
        self.define(value, form);
    }

    fn active_values(&mut self, value: Value) -> Value {
        let all = self.wide(value)[0];
        let Some(mask) = self.mask else { return all };
        let ty = self.out.ty(all);
        let zero = self.out.constant(ty, 0);
        self.out.select(mask, all, zero)
    }

    fn shuffle(&mut self, value: Value, lane: Value) -> Form {
        let values = self.active_values(value);
        if let Some(lane) = self.source.as_constant(lane) {
            return Form::Uniform(self.out.extract(values, lane as u8 % self.layout.lanes()));
        }
        let lanes = self.wide(lane)[0];
        let moved = self.permute(values, lanes);
        match self.plan.shape_at(lane, self.block).is_uniform() {
            true => Form::Uniform(self.out.extract(moved, 0)),
            false => Form::Wide(smallvec![moved]),
        }
    }

    /// Moves elements of any size, as 32-bit words.
    fn permute(&mut self, values: Value, lanes: Value) -> Value {
        let out = &mut self.out;
        let (ty, words) = (out.ty(values), out.ty(lanes));
        if ty.elem.bits() < 32 {
            let extended = out.cast(CastOp::ZExt, Scalar::I32, values);
            let moved = out.push(Op::Permute, words, &[extended, lanes]);
            return out.cast(CastOp::Trunc, ty.elem, moved);
        }
        let pieces = recut(out, &[values], Scalar::I32);
        let moved: Parts =
            pieces.iter().map(|&piece| out.push(Op::Permute, words, &[piece, lanes])).collect();
        recut(out, &moved, ty.elem)[0]
    }
}
