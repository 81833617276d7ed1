//! Chooses the code shape.

use oxalis_ir::{Loc, Type};

use crate::layout::Layout;
use crate::plan::{Plan, Prepared};
use crate::{CodeShape, Remark};

/// The plan to widen by, if any, and the remarks.
pub fn choose(kernel: Option<&Prepared>, shape: CodeShape, loc: Loc) -> (Option<Plan<'_>>, Vec<Remark>) {
    let plan = kernel.and_then(|kernel| {
        let widest = kernel.function.values.values().map(|inst| inst.ty.lanes).max().unwrap_or(1);
        let layout = match shape {
            CodeShape::Auto | CodeShape::Scalar => return None,
            CodeShape::Lanes(x) => Layout::split(x, 1),
            CodeShape::Block(x, y) => Layout::split(x, y),
            CodeShape::Packed(x) => {
                Layout { size: [x.min(1 << (Type::MAX_LANES / widest).ilog2()), 1], packed: true }
            }
        };
        (layout.lanes() > 1).then(|| Plan::new(kernel, layout))
    });
    let text = format!("{} work-items at a time", plan.as_ref().map_or(1, |plan| plan.layout.lanes()));
    (plan, vec![Remark { loc, text }])
}
