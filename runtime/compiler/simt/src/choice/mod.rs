//! Chooses the code shape: plans the kernel for each likely layout and takes the one with the least cost.

mod cost;
mod machine;
mod memory;

use oxalis_ir::{Op, Query, Type, Value};

use self::memory::{Pattern, pattern};
use crate::layout::Layout;
use crate::plan::{Plan, Prepared};
use crate::strips::Widths;
use crate::{CodeShape, Remark};

/// A layout must beat those before it by this factor for each doubling of the lanes, which pays for its larger code.
const MARGIN: f32 = 0.93;

/// Kernels with more instructions than this are planned for few layouts, to keep builds fast.
const LARGE_KERNEL: usize = 1500;

/// The most private memory that a chunk may have, in bytes.
const MAX_CHUNK_FRAME: u64 = 1 << 20;

/// The plan to widen by, if any, and the remarks. `strips` has the loops that could be cut if
/// there is none.
pub fn choose<'k>(
    kernel: &'k Prepared,
    shape: CodeShape,
    strips: &Widths,
) -> (Option<Plan<'k>>, Vec<Remark>) {
    let remark = |text: String| vec![Remark { loc: kernel.function.loc, text }];
    let widest = kernel.function.values.values().map(|inst| inst.ty.lanes).max().unwrap_or(1);
    let most_packed = 1 << (Type::MAX_LANES / widest).ilog2();
    let mut layouts = match shape {
        CodeShape::Auto => candidates(kernel, widest, most_packed),
        CodeShape::Scalar => Vec::new(),
        CodeShape::Lanes(x) => vec![Layout::split(x, 1)],
        CodeShape::Block(x, y) => vec![Layout::split(x, y)],
        CodeShape::Packed(x) => vec![Layout::packed(x.min(most_packed), kernel.variant)],
    };
    let frame: u64 = kernel.function.slots.values().map(|slot| u64::from(slot.size.max(slot.align))).sum();
    layouts.retain(|layout| layout.lanes() > 1);
    if layouts.is_empty() {
        return (None, remark("one work-item at a time, because there are so few in a row".into()));
    }
    layouts.retain(|layout| frame * u64::from(layout.lanes()) <= MAX_CHUNK_FRAME);

    let mut best: Option<(Plan<'_>, f32)> = None;
    let mut estimates = Vec::new();
    for layout in layouts {
        if !is_promising(layout, &estimates) {
            estimates.push((layout, f32::INFINITY));
            continue;
        }
        let plan = Plan::new(kernel, layout);
        let cycles = cost::cycles_per_item(&plan, &plan, &Widths::default());
        estimates.push((layout, cycles));
        if best.as_ref().is_none_or(|(other, least)| cycles < margin(other.layout, layout) * least) {
            best = Some((plan, cycles));
        }
    }
    let Some((mut plan, cycles)) = best else {
        return (None, remark(format!("one work-item at a time, each with {frame} bytes of private memory")));
    };
    let scalar = cost::cycles_per_item(&Plan::new(kernel, Layout::SCALAR), &plan, strips);
    let (gain, side_by_side) = (scalar / cycles, describe(plan.layout));
    let is_wide = shape != CodeShape::Auto || cycles < MARGIN * scalar;
    let mut remarks = remark(match is_wide {
        true => format!("{side_by_side}, estimated to be {gain:.1} times as fast as one at a time"),
        false => {
            format!("one work-item at a time; {side_by_side} is estimated to be {gain:.1} times as fast")
        }
    });
    remarks.extend(slow_spots(&plan));
    plan.layout.downwards = memory::transposes(&plan);
    (is_wide.then_some(plan), remarks)
}

/// The plan and the remarks for a kernel whose chunks have to be its sub-groups.
pub fn impose(kernel: &Prepared, layout: Layout) -> (Plan<'_>, Vec<Remark>) {
    let plan = Plan::new(kernel, layout);
    let text = format!("{}, which is a sub-group", describe(layout));
    let remarks = [Remark { loc: kernel.function.loc, text }].into_iter().chain(slow_spots(&plan)).collect();
    (plan, remarks)
}

/// Whether a layout is worth planning, to judge by those of half its size.
fn is_promising(layout: Layout, estimates: &[(Layout, f32)]) -> bool {
    let of =
        |size| estimates.iter().find(|(other, _)| *other == Layout { size, ..layout }).map(|found| found.1);
    let [x, y] = layout.size;
    if layout.packed {
        let part = |share: u8| layout.size.map(|size| size.div_ceil(share));
        return of(part(2)).zip(of(part(4))).is_none_or(|(half, quarter)| half < MARGIN * quarter);
    }
    let least = estimates.iter().map(|found| found.1).fold(f32::INFINITY, f32::min);
    let is_close = |size, factor: f32| of(size).is_none_or(|cycles| cycles <= factor * least);
    // A first pair of rows may share loads, which no row alone tells of. At best that halves the cost.
    is_close([x / 2, y], 1.05) && is_close([x, y / 2], if y == 2 { 2.0 } else { 1.05 })
}

fn margin(old: Layout, new: Layout) -> f32 {
    MARGIN.powi((new.lanes() / old.lanes()).max(2).ilog2() as i32)
}

fn describe(layout: Layout) -> String {
    match layout.size {
        _ if layout.packed => format!("{} work-items at a time with their vectors whole", layout.lanes()),
        [x, 1] => format!("{x} work-items at a time"),
        [x, y] => format!("{x} by {y} work-items at a time"),
    }
}

/// The layouts worth planning, plainest first.
fn candidates(kernel: &Prepared, widest: u8, most_packed: u8) -> Vec<Layout> {
    let Prepared { function, flow, variant, .. } = kernel;
    let is_small = function.insts().count() <= LARGE_KERNEL;
    let has_loop = !flow.loops.loops.is_empty();
    let row = variant.row().map_or(u8::MAX, |row| row.min(128).next_power_of_two() as u8);
    let uses_y =
        function.insts().any(|inst| matches!(inst.op, Op::Query(Query::LocalId | Query::GlobalId, 1)));
    let has_rows = |rows: u8| uses_y && variant.local[1] != 1 && (row < 8 || variant.divides(1, rows));

    let mut layouts = vec![Layout::split(8.min(row), 1)];
    if row < 8 && has_rows(2) {
        layouts.push(Layout::split(row, 8 / row));
    }
    if widest > 1 {
        let line = if variant.is_column() { variant.local[1].min(8) as u8 } else { row };
        let sizes = [2, 4, 8].into_iter().filter(|&x| x <= most_packed.min(line) && (is_small || x == 2));
        layouts.extend(sizes.map(|count| Layout::packed(count, *variant)));
    }
    if is_small && (variant.merge_groups || variant.row().is_some()) {
        let wider = [(4, 1), (16, 1), (32, 1), (4, 4), (8, 2), (8, 4), (16, 2), (16, 4), (32, 2)];
        let fills_registers = widest > 1 || function.insts().any(|inst| inst.ty == Type::F64);
        let fits = |&(x, y): &(u8, u8)| {
            x <= row
                && (x * y > 4 || fills_registers)
                && (y == 1 || has_rows(y) && (x == row || has_loop && x > 8))
        };
        layouts.extend(wider.into_iter().filter(fits).map(|(x, y)| Layout::split(x, y)));
    }
    layouts
}

/// The places where lanes cannot work together.
fn slow_spots(plan: &Plan<'_>) -> Vec<Remark> {
    let function = &plan.kernel.function;
    let warm = plan.kernel.flow.order.iter().filter(|&&block| !function[block].cold);
    let remark = |value: Value| {
        let inst = &function[value];
        let text = match inst.op {
            _ if matches!(plan.bundles.get(&value), Some(None)) => return None,
            Op::Load(_) | Op::Store(_) => match pattern(plan, value) {
                Pattern::Strided => "neighbouring work-items access memory far apart",
                Pattern::Scattered => "neighbouring work-items access unrelated addresses",
                _ => return None,
            },
            Op::Call(_) => "a call that was not inlined runs for one work-item at a time",
            _ => return None,
        };
        Some(Remark { loc: inst.loc, text: text.into() })
    };
    let mut remarks: Vec<Remark> = warm.flat_map(|&block| plan.values_in(block)).filter_map(remark).collect();
    remarks.sort_by_key(|remark| (remark.loc.file, remark.loc.line, remark.loc.column));
    remarks.dedup();
    remarks
}
