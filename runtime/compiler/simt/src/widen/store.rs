//! Widens stores. They write the bytes of the lanes that are on and no others, except in interleaved slots,
//! which no other thread can see. Where lanes collide, the last wins.

use oxalis_ir::{BinaryOp, Mem, Op, Type, UnaryOp, Value};

use super::Widener;
use super::address::{Address, Run};
use super::forms::{Form, Parts};
use super::vectors::{deinterleave, interleave, pick, recut, repeat_lanes, slice};
use crate::emit::{go_on_if, next_block};
use crate::offsets::Offset;
use crate::plan::Route;

impl Widener<'_> {
    pub(super) fn store(&mut self, access: Value, mem: Mem) {
        let (route, data) = (self.plan.route(access), self.source[access].args[1]);
        match route {
            Route::Interleaved(offset, granule) => return self.store_interleaved(mem, offset, granule, data),
            Route::Pointer(pointer) if self.plan.shape_at(pointer, self.block).is_uniform() => {
                let (pointer, last) = (self.first(pointer), self.last_lane(data));
                return self.out.store(mem, pointer, last);
            }
            _ => {}
        }
        let parts = self.wide(data);
        self.store_parts(mem, route, self.source.ty(data), parts);
    }

    pub(super) fn store_parts(&mut self, mem: Mem, route: Route, ty: Type, mut parts: Parts) {
        let unit = self.memory_type(ty);
        if unit != ty {
            parts = recut(&mut self.out, &parts, unit.elem);
        }
        for run in self.runs(route, unit) {
            let is_dense = self.plan.likely_stride(route, self.block, unit) == Some(unit.bytes().into());
            let Some((holds, strided)) = is_dense.then(|| self.speculate(route, run, unit)).flatten() else {
                self.store_run(mem, run, unit, &parts);
                continue;
            };
            let otherwise = self.out.add_block();
            go_on_if(&mut self.out, holds, otherwise);
            self.store_run(mem, strided, unit, &parts);
            let join = next_block(&mut self.out);
            self.out.block = otherwise;
            self.out[otherwise].cold = true;
            let run = self.recompute_indices(run);
            self.store_run(mem, run, unit, &parts);
            self.out.jump(join, &[]);
            self.out.block = join;
        }
    }

    /// The value of the last work-item that is on.
    fn last_lane(&mut self, value: Value) -> Value {
        if let Form::Uniform(uniform) = self.form(value) {
            return uniform;
        }
        let (components, last) = (self.components(value), self.lanes() - 1);
        let Some(mask) = self.mask else {
            let scalars: Parts = components.into_iter().map(|part| self.out.extract(part, last)).collect();
            return self.out.build(&scalars);
        };
        let bits = self.out.push(Op::MaskBits, Type::I64, &[mask]);
        let above = self.out.unary(UnaryOp::Clz, bits);
        let lane = self.out.binary_constant(BinaryOp::Xor, above, 63);
        let table = self.spill(0, &components);
        self.read_lane(table, lane)
    }

    fn store_interleaved(&mut self, mem: Mem, offset: Offset, granule: u32, data: Value) {
        let apart = i64::from(granule) * i64::from(self.lanes());
        let components = (0..).zip(self.components(data));
        let Some(row) = self.interleaved_row(offset) else {
            let run = self.runs(Route::Interleaved(offset, granule), self.source.ty(data))[0];
            return components.for_each(|(index, part)| self.scatter(mem, run, part, index * apart));
        };
        for (index, mut part) in components {
            let place = self.out.ptr_offset(row, index * apart);
            if let Some(mask) = self.mask {
                let ty = self.out.ty(part);
                let old = self.out.load(mem, ty, place);
                part = self.out.select(mask, part, old);
            }
            self.out.store(mem, place, part);
        }
    }

    /// The lanes of some parts that belong to a run.
    fn parts_in(&mut self, run: Run, parts: &[Value]) -> Parts {
        let each = self.out.ty(parts[0]).lanes / self.lanes();
        parts.iter().map(|&part| slice(&mut self.out, part, run.start * each, run.lanes * each)).collect()
    }

    fn store_run(&mut self, mem: Mem, run: Run, ty: Type, parts: &[Value]) {
        let stride = self.known_stride(run).filter(|stride| stride.unsigned_abs() == ty.bytes().into());
        if stride.is_none()
            && (run.mask.is_some() || !ty.is_vector() && matches!(run.address, Address::Indexed(..)))
        {
            let mut components = self.parts_in(run, parts);
            if self.layout.packed {
                components = deinterleave(&mut self.out, components[0], ty.lanes);
            }
            let size = i64::from(ty.elem.bytes());
            return (0..)
                .zip(components)
                .for_each(|(index, part)| self.scatter(mem, run, part, index * size));
        }
        for piece in self.pieces_of(run, ty.lanes) {
            let parts = self.parts_in(piece, parts);
            let elements = interleave(&mut self.out, &parts);
            match stride {
                Some(stride) => self.store_dense(mem, piece, elements, stride < 0),
                None => {
                    for lane in 0..piece.lanes {
                        let pointer = self.lane_pointer(piece.address, lane);
                        let item = slice(&mut self.out, elements, lane * ty.lanes, ty.lanes);
                        self.out.store(mem, pointer, item);
                    }
                }
            }
        }
    }

    fn store_dense(&mut self, mem: Mem, run: Run, mut elements: Value, backwards: bool) {
        let count = self.out.ty(elements).lanes;
        let each = count / run.lanes;
        let mut mask = run.mask.map(|mask| repeat_lanes(&mut self.out, mask, count));
        if backwards {
            let reversed = || (0..count).map(|index| count - each - index / each * each + index % each);
            elements = pick(&mut self.out, elements, reversed());
            mask = mask.map(|mask| pick(&mut self.out, mask, reversed()));
        }
        let lowest = self.lane_pointer(run.address, if backwards { run.lanes - 1 } else { 0 });
        match mask {
            Some(mask) => _ = self.out.push(Op::MaskedStore(mem), Type::VOID, &[lowest, elements, mask]),
            None => self.out.store(mem, lowest, elements),
        }
    }

    fn scatter(&mut self, mem: Mem, run: Run, data: Value, displacement: i64) {
        let (base, indices) = self.base_and_indices(run);
        let (base, mask) = (self.out.ptr_offset(base, displacement), self.mask_value(run.mask, run.lanes));
        self.out.push(Op::Scatter(mem, 1), Type::VOID, &[base, indices, data, mask]);
    }
}
