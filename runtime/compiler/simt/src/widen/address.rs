//! Describes the addresses of an access, run by run.
//!
//! A *run* is some neighbouring lanes that one description covers: the whole chunk if possible, or else a row.

use oxalis_ir::{BinaryOp, CastOp, Scalar, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::forms::Form;
use super::vectors::slice;
use super::{Mask, Widener};
use crate::offsets::Offset;
use crate::plan::Route;
use crate::shape::Shape;

/// Lanes up to this many elements apart are loaded together, gaps and all.
const MAX_SPREAD: i64 = 4;

/// Where the lanes of a run point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// The first lane's pointer, and the `i64` that leads from each lane to the next.
    Strided(Value, Value),
    /// A pointer, and each lane's offset from it.
    Indexed(Value, Value),
}

/// Some lanes of an access.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub address: Address,
    /// The chunk's lane at which the run begins.
    pub start: u8,
    pub lanes: u8,
    pub mask: Mask,
}

/// The distance in elements between lanes `stride` bytes apart, if they are close enough for one wide access.
pub fn spread(stride: i64, ty: Type) -> Option<i64> {
    let (size, count) = (i64::from(ty.elem.bytes()), i64::from(ty.lanes));
    let elements = stride / size;
    let is_close = elements == count || (1..=MAX_SPREAD.max(count + 1)).contains(&elements.saturating_abs());
    (stride % size == 0 && is_close).then_some(elements)
}

/// Whether a stride is too small to carry a 32-bit index from inside an object out of range.
fn is_near(stride: Option<u64>) -> bool {
    stride.is_some_and(|stride| (stride as i64).unsigned_abs() < 1 << 19)
}

impl Widener<'_> {
    /// The runs of an access to `ty`.
    pub(super) fn runs(&mut self, route: Route, ty: Type) -> SmallVec<[Run; 4]> {
        let (first, strides) = match route {
            Route::Pointer(pointer) if self.plan.shape_at(pointer, self.block) != Shape::Varying => {
                (self.first(pointer), [0, 1].map(|d| self.stride(pointer, d)))
            }
            Route::Offset(offset) if self.is_strided(offset.index, ty) => {
                let (root, index) = (self.first(offset.root), self.first(offset.index));
                let strides = [0, 1].map(|d| {
                    let (outer, inner) = (self.stride(offset.root, d), self.stride(offset.index, d));
                    let inner = self.extend(inner);
                    self.add(outer, inner)
                });
                (self.displaced(root, index, offset.displacement), strides)
            }
            _ => {
                let (base, indices) = self.indexed(route);
                return smallvec![self.whole(Address::Indexed(base, indices))];
            }
        };
        let [row, rows] = self.layout.size;
        let known = strides.map(|stride| self.out.as_constant(stride));
        let rows_follow = known[0].is_some_and(|x| Some(x.wrapping_mul(row.into())) == known[1]);
        if row == 1 || rows == 1 || rows_follow {
            return smallvec![self.whole(Address::Strided(first, strides[usize::from(row == 1)]))];
        }
        let mut pointer = first;
        let run = |index: u8| {
            match route {
                _ if index == 0 || known[1] == Some(0) => {}
                Route::Offset(offset) if self.mask.is_some() && !is_near(known[1]) => {
                    pointer = self.row_pointer(offset, index)
                }
                _ => pointer = self.out.ptr_add(pointer, strides[1]),
            }
            let mask = self.mask.map(|mask| slice(&mut self.out, mask, index * row, row));
            Run { address: Address::Strided(pointer, strides[0]), start: index * row, lanes: row, mask }
        };
        (0..rows).map(run).collect()
    }

    /// The first pointer of a row, from its own index rather than from that of the chunk's first lane.
    fn row_pointer(&mut self, offset: Offset, row: u8) -> Value {
        let (root, first, stride) =
            (self.first(offset.root), self.first(offset.index), self.stride(offset.index, 1));
        let apart = self.plan.shape_at(offset.root, self.block).known_strides().unwrap_or_default()[1];
        let distance = self.out.binary_constant(BinaryOp::Mul, stride, row.into());
        let index = self.out.binary(BinaryOp::Add, first, distance);
        self.displaced(root, index, offset.displacement + apart as i32 * i32::from(row))
    }

    fn whole(&self, address: Address) -> Run {
        Run { address, start: 0, lanes: self.lanes(), mask: self.mask }
    }

    /// Whether a 32-bit index can be extended once, in its first lane. That lane may be off and far outside the
    /// object, in which case the others are found from it only if they are near.
    fn is_strided(&self, index: Value, ty: Type) -> bool {
        match self.plan.shape_at(index, self.block) {
            Shape::Varying => false,
            _ if self.mask.is_none() => true,
            Shape::Affine { strides, .. } => {
                let is_close = strides[0].is_some_and(|x| x == 0 || spread(x, ty).is_some());
                is_close && (self.layout.size[0] > 1 || is_near(strides[1].map(|y| y as u64)))
            }
        }
    }

    /// Describes a route by each lane's offset.
    pub(super) fn indexed(&mut self, route: Route) -> (Value, Value) {
        let (Route::Offset(offset) | Route::Interleaved(offset, _)) = route else {
            let Route::Pointer(pointer) = route else { unreachable!("there are three routes") };
            let pointers = self.wide(pointer)[0];
            let ty = Type::new(Scalar::I64, self.lanes());
            return (self.out.constant(Type::PTR, 0), self.out.bitcast(ty, pointers));
        };
        let Offset { root, index, displacement } = offset;
        let (base, mut indices) = (self.first(root), self.wide(index)[0]);
        let mut strides = self.plan.shape_at(root, self.block).known_strides().unwrap_or_default();
        let mut displacement = i64::from(displacement);
        if let Route::Interleaved(_, granule) = route {
            let (lanes, granule) = (self.lanes(), i64::from(granule));
            indices = self.out.binary_constant(BinaryOp::Shl, indices, lanes.ilog2().into());
            (strides, displacement) =
                ([granule, granule * i64::from(self.layout.size[0])], displacement * i64::from(lanes));
        }
        if strides != [0, 0] {
            let apart = self.lane_offsets(Scalar::I32, strides);
            indices = self.out.binary(BinaryOp::Add, indices, apart);
        }
        (self.out.ptr_offset(base, displacement), indices)
    }

    /// The place of the first component in an interleaved slot, if all lanes use the same index.
    pub(super) fn interleaved_row(&mut self, offset: Offset) -> Option<Value> {
        let Form::Uniform(index) = self.form(offset.index) else { return None };
        let (root, lanes) = (self.first(offset.root), self.lanes());
        let index = self.out.binary_constant(BinaryOp::Shl, index, lanes.ilog2().into());
        Some(self.displaced(root, index, offset.displacement * i32::from(lanes)))
    }

    pub(super) fn displaced(&mut self, base: Value, index: Value, displacement: i32) -> Value {
        let index = self.extend(index);
        let pointer = self.out.ptr_add(base, index);
        self.out.ptr_offset(pointer, displacement.into())
    }

    fn extend(&mut self, index: Value) -> Value {
        let ty = self.out.ty(index);
        match self.out.as_constant(index) {
            Some(bits) => self.out.constant(Type::I64, ty.elem.signed(bits) as u64),
            None if ty == Type::I64 => index,
            None => self.out.cast(CastOp::SExt, Scalar::I64, index),
        }
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        match (self.out.as_constant(a), self.out.as_constant(b)) {
            (Some(a), Some(b)) => self.out.constant(Type::I64, a.wrapping_add(b)),
            (Some(0), _) => b,
            _ => self.out.binary(BinaryOp::Add, a, b),
        }
    }

    /// The stride of a run, if it is a constant.
    pub(super) fn known_stride(&self, run: Run) -> Option<i64> {
        let Address::Strided(_, stride) = run.address else { return None };
        Some(self.out.as_constant(stride)? as i64)
    }

    /// One lane's pointer.
    pub(super) fn lane_pointer(&mut self, address: Address, lane: u8) -> Value {
        match address {
            Address::Strided(first, stride) => match self.out.as_constant(stride) {
                Some(bytes) => self.out.ptr_offset(first, bytes.wrapping_mul(lane.into()) as i64),
                None if lane == 0 => first,
                // Pairs of steps keep few multiples of the stride in registers.
                None => {
                    let step = 1 << lane.trailing_zeros();
                    let before = self.lane_pointer(address, lane - step);
                    let distance = self.out.binary_constant(BinaryOp::Mul, stride, step.into());
                    self.out.ptr_add(before, distance)
                }
            },
            Address::Indexed(base, indices) => {
                let index = self.out.extract(indices, lane);
                self.displaced(base, index, 0)
            }
        }
    }

    /// A run's base and offsets, for a gather or scatter.
    pub(super) fn base_and_indices(&mut self, run: Run) -> (Value, Value) {
        let (first, stride) = match run.address {
            Address::Indexed(base, indices) => return (base, indices),
            Address::Strided(first, stride) => (first, stride),
        };
        let small = self.known_stride(run).filter(|stride| stride.unsigned_abs() < 1 << 24);
        let steps: Vec<u64> =
            (0..run.lanes.into()).map(|lane: i64| (lane * small.unwrap_or(1)) as u64).collect();
        if small.is_some() {
            return (first, self.out.lanes(Scalar::I32, &steps));
        }
        let (steps, stride) = (self.out.lanes(Scalar::I64, &steps), self.broadcast(run.lanes, stride));
        (first, self.out.binary(BinaryOp::Mul, stride, steps))
    }

    /// If an indexed run probably has a good stride: the test for that, and the run to use if it passes.
    pub(super) fn speculate(&mut self, route: Route, run: Run, ty: Type) -> Option<(Value, Run)> {
        let (Address::Indexed(base, _), Route::Offset(offset)) = (run.address, route) else { return None };
        let stride = self.plan.likely_stride(route, self.block, ty)?;
        let mut holds = Vec::new();
        let first = self.predict(offset.index, &mut holds, 0);
        let holds = holds.into_iter().reduce(|a, b| self.out.binary(BinaryOp::And, a, b))?;
        let stride = self.out.constant(Type::I64, stride as u64);
        Some((holds, Run { address: Address::Strided(self.displaced(base, first, 0), stride), ..run }))
    }

    /// The run with its offsets computed here, where a guess has failed.
    pub(super) fn recompute_indices(&mut self, run: Run) -> Run {
        let Address::Indexed(base, indices) = run.address else { return run };
        Run { address: Address::Indexed(base, self.recompute(indices)), ..run }
    }
}
