//! Widens loads. In order of preference: one scalar load, one wide load and shuffles, a load per lane, a gather.

use oxalis_ir::{BinaryOp, Block, Mem, Op, Scalar, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Widener;
use super::address::{Address, Run, spread};
use super::forms::Parts;
use super::vectors::{concat, pick, recut, slice};
use crate::emit::go_on_if;
use crate::plan::Route;

impl Widener<'_> {
    pub(super) fn load(&mut self, access: Value, mem: Mem) -> Parts {
        let (ty, route) = (self.plan.data_type(access), self.plan.route(access));
        if let Route::Interleaved(offset, granule) = route {
            let (row, part) = (self.interleaved_row(offset), ty.with_lanes(self.lanes()));
            let run = row.is_none().then(|| self.runs(route, ty)[0]);
            let apart = i64::from(granule) * i64::from(part.lanes);
            let component = |index: i64| match (row, run) {
                (Some(row), _) => {
                    let place = self.out.ptr_offset(row, index * apart);
                    self.out.load(mem, part, place)
                }
                (_, run) => self.gather(mem, run.expect("the index varies"), ty.elem, index * apart),
            };
            let components = (0..ty.lanes.into()).map(component).collect();
            return self.parts_from(components);
        }
        let unit = self.memory_type(ty);
        let runs = self.runs(route, unit);
        let runs = self.share_rows(runs);
        let loaded: SmallVec<[Parts; 4]> =
            runs.iter().map(|&run| self.load_speculating(mem, route, run, unit)).collect();
        let rows = loaded.iter().cycle().take((self.lanes() / runs[0].lanes).into());
        let parts = self.join(&rows.cloned().collect::<Vec<_>>());
        if unit == ty { parts } else { recut(&mut self.out, &parts, ty.elem) }
    }

    /// If all rows read the same bytes, one run that serves them all.
    fn share_rows(&mut self, mut runs: SmallVec<[Run; 4]>) -> SmallVec<[Run; 4]> {
        if runs.iter().all(|run| run.address == runs[0].address) {
            runs[0].mask =
                runs.iter().filter_map(|run| run.mask).reduce(|a, b| self.out.binary(BinaryOp::Or, a, b));
            runs.truncate(1);
        }
        runs
    }

    /// The type in which to move a kernel's vector: small components are cheaper to cut from whole words.
    pub(super) fn memory_type(&self, ty: Type) -> Type {
        match (ty.elem.bytes(), ty.bytes()) {
            _ if self.layout.packed => ty,
            (1, 2) => Type::I16,
            (1 | 2, bytes) if bytes % 4 == 0 => Type::new(Scalar::I32, (bytes / 4) as u8),
            _ => ty,
        }
    }

    /// Joins the parts of consecutive runs.
    fn join(&mut self, runs: &[Parts]) -> Parts {
        let column =
            |index: usize| concat(&mut self.out, &runs.iter().map(|parts| parts[index]).collect::<Parts>());
        (0..runs[0].len()).map(column).collect()
    }

    fn load_speculating(&mut self, mem: Mem, route: Route, run: Run, ty: Type) -> Parts {
        let Some((holds, strided)) = self.speculate(route, run, ty) else {
            return self.load_run(mem, run, ty);
        };
        let (otherwise, join) = (self.out.add_block(), self.out.add_block());
        go_on_if(&mut self.out, holds, otherwise);
        let parts = self.load_run(mem, strided, ty);
        self.out.jump(join, &parts);
        self.out.block = otherwise;
        let first_new = self.out.blocks.len();
        let run = self.recompute_indices(run);
        let parts = match run.address {
            Address::Indexed(base, indices)
                if ty.is_vector() || ty.bytes() < 4 || run.mask.is_none() && run.lanes > 8 =>
            {
                self.load_serially(mem, base, indices, ty)
            }
            _ => self.load_run(mem, run, ty),
        };
        self.mark_cold(otherwise, first_new);
        self.out.jump(join, &parts);
        self.out.block = join;
        parts.into_iter().map(|part| self.out.function.add_param(join, self.out.function.ty(part))).collect()
    }

    /// Marks a block as cold, along with all those added since the function had `count`.
    fn mark_cold(&mut self, block: Block, count: usize) {
        self.out[block].cold = true;
        self.out.blocks.values_mut().skip(count).for_each(|data| data.cold = true);
    }

    fn load_run(&mut self, mem: Mem, run: Run, ty: Type) -> Parts {
        let stride = self.known_stride(run);
        if let (Address::Strided(pointer, _), Some(0)) = (run.address, stride) {
            return self.load_shared(mem, pointer, run, ty);
        }
        if let Some(spread) = stride.and_then(|stride| spread(stride, ty)) {
            let pieces = self.pieces_of(run, spread.unsigned_abs().max(ty.lanes.into()) as u8);
            let last = pieces.len() - 1;
            let load = |(index, piece)| self.load_close(mem, piece, ty, spread, index < last);
            let loaded: SmallVec<[Parts; 4]> = pieces.into_iter().enumerate().map(load).collect();
            return self.join(&loaded);
        }
        if run.mask.is_some() || !ty.is_vector() && matches!(run.address, Address::Indexed(..)) {
            let size = i64::from(ty.elem.bytes());
            let components =
                (0..ty.lanes.into()).map(|index: i64| self.gather(mem, run, ty.elem, index * size)).collect();
            return self.parts_from(components);
        }
        // An aligned three-component vector has room for a fourth.
        let is_padded = ty.lanes == 3 && u32::from(mem.align) >= 4 * ty.elem.bytes();
        let each = ty.with_lanes(ty.lanes + u8::from(is_padded));
        let mut loaded = SmallVec::<[Parts; 4]>::new();
        for piece in self.pieces_of(run, each.lanes) {
            let load = |lane| {
                let pointer = self.lane_pointer(piece.address, lane);
                self.out.load(mem, each, pointer)
            };
            let items: SmallVec<[Value; 16]> = (0..piece.lanes).map(load).collect();
            let joined = concat(&mut self.out, &items);
            loaded.push(self.sort_out(joined, piece.lanes, ty, |lane| lane * each.lanes));
        }
        self.join(&loaded)
    }

    /// Cuts a run so that each piece, with this many elements per lane, fits one value.
    pub(super) fn pieces_of(&mut self, run: Run, elements: u8) -> SmallVec<[Run; 4]> {
        let lanes = run.lanes.min(1 << (Type::MAX_LANES / elements).ilog2());
        let piece = |start: u8| Run {
            address: match run.address {
                Address::Strided(_, stride) => {
                    Address::Strided(self.lane_pointer(run.address, start), stride)
                }
                Address::Indexed(base, indices) => {
                    Address::Indexed(base, slice(&mut self.out, indices, start, lanes))
                }
            },
            start: run.start + start,
            lanes,
            mask: run.mask.map(|mask| slice(&mut self.out, mask, start, lanes)),
        };
        (0..run.lanes).step_by(lanes.into()).map(piece).collect()
    }

    /// Takes the parts of `ty` from elements as they lay in memory. `start` tells where a lane's begin.
    fn sort_out(&mut self, elements: Value, lanes: u8, ty: Type, start: impl Fn(u8) -> u8) -> Parts {
        if self.layout.packed {
            let picks = (0..lanes * ty.lanes).map(|index| start(index / ty.lanes) + index % ty.lanes);
            return smallvec![pick(&mut self.out, elements, picks)];
        }
        (0..ty.lanes)
            .map(|index| pick(&mut self.out, elements, (0..lanes).map(|lane| start(lane) + index)))
            .collect()
    }

    /// All the lanes of the run read one place.
    fn load_shared(&mut self, mem: Mem, mut pointer: Value, run: Run, ty: Type) -> Parts {
        if let Some(mask) = run.mask.filter(|_| run.lanes < self.lanes()) {
            // The block has a lane on, but this row may have none.
            let (any, harmless) = (self.out.push(Op::Any, Type::BOOL, &[mask]), self.scratch(0));
            pointer = self.out.select(any, pointer, harmless);
        }
        let value = self.out.load(mem, ty, pointer);
        self.sort_out(value, run.lanes, ty, |_| 0)
    }

    /// The lanes are `spread` elements apart. If `followed`, more of the run comes after them.
    fn load_close(&mut self, mem: Mem, run: Run, ty: Type, spread: i64, followed: bool) -> Parts {
        let apart = spread.unsigned_abs() as u8;
        let start = |lane: u8| apart * if spread < 0 { run.lanes - 1 - lane } else { lane };
        let lowest = self.lane_pointer(run.address, if spread < 0 { run.lanes - 1 } else { 0 });
        let is_padded = ty.lanes == 3 && u32::from(mem.align) >= 4 * ty.elem.bytes();
        let may_overrun = run.mask.is_some() || followed && spread > 0 || is_padded && apart == 4;
        let count = apart * (run.lanes - 1) + if may_overrun { ty.lanes.max(apart) } else { ty.lanes };
        let wide = ty.with_lanes(count);
        let Some(mask) = run.mask else {
            let elements = self.out.load(mem, wide, lowest);
            return self.sort_out(elements, run.lanes, ty, start);
        };
        if apart < ty.lanes {
            // The lanes overlap, so an element has no single lane to ask.
            let component = |index: u8| {
                let Address::Strided(first, stride) = run.address else {
                    unreachable!("the run has a stride")
                };
                let first = self.out.ptr_offset(first, (u32::from(index) * ty.elem.bytes()).into());
                self.load_close(
                    mem,
                    Run { address: Address::Strided(first, stride), ..run },
                    ty.scalar(),
                    spread,
                    false,
                )[0]
            };
            let components = (0..ty.lanes).map(component).collect();
            return self.parts_from(components);
        }
        let owner = |element: u8| match element % apart < ty.lanes {
            true if spread < 0 => run.lanes - 1 - element / apart,
            true => element / apart,
            false => run.lanes,
        };
        let mask = if spread == 1 {
            mask
        } else {
            let none = self.out.constant(Type::new(Scalar::Bool, run.lanes), 0);
            self.out.shuffle(mask, none, &(0..count).map(owner).collect::<Vec<_>>())
        };
        let elements = self.out.push(Op::MaskedLoad(mem), wide, &[lowest, mask]);
        self.sort_out(elements, run.lanes, ty, start)
    }

    fn gather(&mut self, mem: Mem, run: Run, elem: Scalar, displacement: i64) -> Value {
        let (base, indices) = self.base_and_indices(run);
        let (base, mask) = (self.out.ptr_offset(base, displacement), self.mask_value(run.mask, run.lanes));
        self.out.push(Op::Gather(mem, 1), Type::new(elem, run.lanes), &[base, indices, mask])
    }
}
