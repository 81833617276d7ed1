//! What a load or store will become, and what that costs.

use std::cell::LazyCell;

use oxalis_ir::cfg::Loop;
use oxalis_ir::{BinaryOp, Op, Space, Value};

use super::machine::{Cost, registers};
use crate::layout::Layout;
use crate::plan::{Plan, Prepared, Route};
use crate::shape::Shape;
use crate::widen::spread;

/// The bytes in a cache line.
const LINE: f32 = 64.0;

/// How the addresses in a row of lanes relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// They are the same.
    Shared,
    /// They are this many elements apart.
    Close(i64),
    /// Each component is one plain vector.
    Interleaved,
    /// They are evenly spaced, far apart.
    Strided,
    /// Nothing is known.
    Scattered,
}

/// The shape of the address, or of its offset from the root.
fn address_shape(plan: &Plan<'_>, access: Value) -> Shape {
    let block = plan.kernel.flow.home[access];
    match plan.route(access) {
        Route::Pointer(pointer) => plan.shape_at(pointer, block),
        Route::Offset(offset) if !plan.shape_at(offset.root, block).is_uniform() => Shape::Varying,
        Route::Offset(offset) | Route::Interleaved(offset, _) => plan.shape_at(offset.index, block),
    }
}

/// The pattern of an access, if its guessed stride is right.
pub fn pattern(plan: &Plan<'_>, access: Value) -> Pattern {
    let (route, ty) = (plan.route(access), plan.data_type(access));
    let stride = match address_shape(plan, access) {
        shape if matches!(route, Route::Interleaved(..)) && plan.layout.lanes() > 1 => {
            return if shape.is_uniform() { Pattern::Interleaved } else { Pattern::Scattered };
        }
        _ if plan.layout.lanes() == 1 => Some(0),
        Shape::Affine { strides, .. } => strides[usize::from(plan.layout.size[0] == 1)],
        Shape::Varying => match plan.likely_stride(route, plan.kernel.flow.home[access], ty) {
            None => return Pattern::Scattered,
            likely => likely,
        },
    };
    match stride {
        Some(0) => Pattern::Shared,
        _ => stride.and_then(|stride| spread(stride, ty)).map_or(Pattern::Strided, Pattern::Close),
    }
}

/// Whether an access outside any loop is far apart along rows but close along columns. Its cache lines are then
/// used up only if chunks go down the columns.
pub fn transposes(plan: &Plan<'_>) -> bool {
    let Prepared { function, flow, .. } = plan.kernel;
    let is_strided = |&value: &Value| {
        matches!(function[value].op, Op::Load(mem) | Op::Store(mem) if mem.space == Space::Global)
            && pattern(plan, value) == Pattern::Strided
    };
    let outside = flow.order.iter().filter(|&&block| flow.loops.innermost(block).is_none());
    let square = LazyCell::new(|| Plan::new(plan.kernel, Layout::split(2, 2)));
    outside.flat_map(|&block| plan.values_in(block)).filter(is_strided).any(|access| {
  matches!(address_shape(&square, access), Shape::Affine { strides: [_, Some(y)], .. } if (1..=16).contains(&y.unsigned_abs()))
 })
}

/// The cost of a load or store for one chunk. `masked` if its lanes are seldom all on.
pub fn cost(plan: &Plan<'_>, access: Value, masked: bool) -> Cost {
    let (inst, layout) = (&plan.kernel.function[access], plan.layout);
    let (ty, shape, pattern) = (plan.data_type(access), address_shape(plan, access), pattern(plan, access));
    let is_store = !inst.op.is_load();
    let is_global = inst.op.mem().is_some_and(|mem| mem.space == Space::Global);
    if let Some(None) = plan.bundles.get(&access) {
        return Cost::new(0.0, 10.0);
    }
    let (row, rows) = match shape {
        _ if layout.size[0] == 1 || pattern == Pattern::Interleaved => (layout.lanes(), 1),
        Shape::Affine { strides: [_, Some(0)], .. } if !is_store => (layout.size[0], 1),
        _ => (layout.size[0], layout.size[1]),
    };
    let (lanes, count) = (f32::from(row), f32::from(ty.lanes));
    let (item, part) = (registers(ty.elem, ty.lanes.into()), registers(ty.elem, row.into()));
    let plain = if is_store { 1.0 } else { 0.5 };
    let sorting = |spread: f32| match layout.packed {
        true if spread == count => 0.0,
        true => registers(ty.elem, u32::from(row) * u32::from(ty.lanes)),
        false if ty.bytes() <= 4 && spread == count => 0.3 * (count - 1.0) * part,
        false => 0.6 * spread.log2().ceil() * count.max(spread / 2.0) * part,
    };
    let mut busy = match pattern {
        Pattern::Shared => plain * item,
        Pattern::Interleaved => plain * count * part,
        Pattern::Close(spread) if !is_store || spread.abs() == ty.lanes.into() => {
            let moves = registers(ty.elem, u32::from(row) * spread.unsigned_abs() as u32);
            moves * if masked && is_store { 8.0 } else { plain } + sorting(spread.abs() as f32)
        }
        _ if masked => {
            lanes
                * count
                * if is_store {
                    3.0
                } else if is_global {
                    2.8
                } else {
                    1.4
                }
        }
        Pattern::Scattered => lanes * (0.7 + plain * item) + sorting(count),
        _ => lanes * (if ty.bytes() < 4 { 0.8 } else { 0.3 } + plain * item) + sorting(count),
    };
    if shape == Shape::Varying && pattern != Pattern::Scattered && layout.lanes() > 1 {
        busy += 1.5 + 0.2 * busy;
    }
    if is_global {
        busy += cache_misses(plan, access, pattern, lanes, lanes * ty.bytes() as f32);
    }
    let is_plain = matches!(pattern, Pattern::Shared | Pattern::Close(_) | Pattern::Interleaved);
    Cost::new(busy * f32::from(rows), if is_plain { 7.0 } else { 22.0 })
}

/// The time for bringing a row's bytes from beyond the first cache.
fn cache_misses(plan: &Plan<'_>, access: Value, pattern: Pattern, lanes: f32, bytes: f32) -> f32 {
    let kernel = plan.kernel;
    let Some(id) = kernel.flow.loops.innermost(kernel.flow.home[access]) else {
        // Most likely the data streams through once.
        return if pattern == Pattern::Shared && lanes > 1.0 { 0.0 } else { bytes / 10.0 };
    };
    let leaps =
        step(kernel, id, kernel.function[access].args[0], 8).is_none_or(|step| step.abs() > LINE as i64);
    match pattern {
        _ if leaps && matches!(pattern, Pattern::Strided | Pattern::Scattered) => 5.0 * lanes,
        // More streams than the cache has ways evict each other if their distance is a round number.
        Pattern::Strided => {
            lanes
                * (lanes / 8.0 - 1.0).max(0.0)
                * if kernel.function[access].op.is_load() { 0.2 } else { 2.0 }
        }
        Pattern::Scattered => lanes * (lanes / 16.0 - 1.0).max(0.0) * 0.5,
        _ if leaps => 5.0 + (bytes / LINE).max(1.0),
        _ => 0.0,
    }
}

/// How much a value grows in each trip of a loop. `None` stands for a lot, and what cannot be told counts as 0.
fn step(kernel: &Prepared, id: Loop, value: Value, depth: u32) -> Option<i64> {
    let Prepared { function, flow, .. } = kernel;
    let inst = &function[value];
    if depth == 0 || flow.loops.innermost(flow.home[value]) != Some(id) {
        return Some(0);
    }
    let of = |index: usize| step(kernel, id, inst.args[index], depth - 1);
    let constant = |value: Value| Some(function.ty(value).elem.signed(function.as_constant(value)?));
    match inst.op {
        Op::Param => kernel.increment(value).map_or(Some(0), constant),
        Op::PtrAdd | Op::Binary(BinaryOp::Add | BinaryOp::Sub, _) => of(0)?.checked_add(of(1)?),
        Op::Binary(BinaryOp::Mul, _) => match (of(0)?, of(1)?) {
            (0, 0) => Some(0),
            (a, _) => a.checked_mul(constant(inst.args[1])?),
        },
        Op::Binary(BinaryOp::Shl, _) => Some(of(0)?.wrapping_shl(constant(inst.args[1]).unwrap_or(0) as u32)),
        Op::Cast(_) => of(0),
        _ => Some(0),
    }
    .map(|step| step.clamp(-1 << 32, 1 << 32))
}
