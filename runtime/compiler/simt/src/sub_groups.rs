//! Makes each chunk one sub-group, for a kernel that has exchanges.
//!
//! Where no rectangle holds consecutive linear ids the work-group is *flattened*: chunks go along one long row, and
//! the kernel works out its ids from its place in that row.

use oxalis_ir::abi::SUB_GROUP_SIZE;
use oxalis_ir::{BinaryOp, Builder, CastOp, Function, Op, Query, Scalar, Type, Value};
use rustc_hash::FxHashMap;

use crate::Variant;
use crate::layout::Layout;

const ROW: Layout = Layout::split(SUB_GROUP_SIZE, 1);

/// The layout that the kernel must have, if it has exchanges. The kernel and the variant may be flattened for it.
pub fn arrange(kernel: &mut Function, variant: &mut Variant) -> Option<Layout> {
    kernel.insts().any(|inst| matches!(inst.op, Op::SubGroup(_))).then_some(())?;
    let [x, y, z] = variant.local;
    if variant.divides(0, SUB_GROUP_SIZE) || [y, z] == [1, 1] {
        return Some(ROW);
    }
    if x.is_power_of_two() {
        let rows = SUB_GROUP_SIZE / x as u8;
        if z == 1 || y.is_multiple_of(rows.into()) {
            return Some(Layout::split(x as u8, rows));
        }
    }
    flatten(kernel, variant.local);
    let items = variant.local.iter().map(|&size| u32::from(size)).product::<u32>();
    variant.local_align[0] = items.max(1).trailing_zeros() as u8;
    variant.flat = true;
    Some(ROW)
}

fn flatten(kernel: &mut Function, local: [u16; 3]) {
    let is_id = |op: &Op| matches!(op, Op::Query(Query::LocalId | Query::GlobalId, _));
    let mut queries = Vec::new();
    for block in kernel.blocks.ids() {
        let mut insts = std::mem::take(&mut kernel[block].insts);
        queries.extend(insts.extract_if(.., |inst| is_id(&kernel[*inst].op)));
        kernel[block].insts = insts;
    }
    let body = std::mem::take(&mut kernel[Function::ENTRY].insts);
    let mut out = Builder::new(kernel, Function::ENTRY);
    let answers = ids(&mut out, local);
    let replacements: FxHashMap<Value, Value> =
        queries.into_iter().map(|query| (query, answers[&out[query].op])).collect();
    kernel[Function::ENTRY].insts.extend(body);
    kernel.map_uses(|value| replacements.get(&value).copied().unwrap_or(value));
}

/// Computes the answer to each id query.
fn ids(out: &mut Builder<'_>, local: [u16; 3]) -> FxHashMap<Op, Value> {
    let ask = |out: &mut Builder<'_>, query, d: u8| match (query, local[usize::from(d)]) {
        (Query::LocalSize | Query::EnqueuedLocalSize, size @ 1..) => out.constant(Type::I64, size.into()),
        _ => out.push(Op::Query(query, d), Type::I64, &[]),
    };
    let place = ask(out, Query::LocalId, 0);
    let mut rest = out.cast(CastOp::Trunc, Scalar::I32, place);
    let mut answers = FxHashMap::default();
    for d in 0..3 {
        let mut id = rest;
        if d < 2 {
            let size = ask(out, Query::LocalSize, d);
            let size = out.cast(CastOp::Trunc, Scalar::I32, size);
            rest = out.binary(BinaryOp::UDiv, id, size);
            let whole = out.binary(BinaryOp::Mul, rest, size);
            id = out.binary(BinaryOp::Sub, id, whole);
        }
        let id = out.cast(CastOp::ZExt, Scalar::I64, id);
        let [group, size, offset] =
            [Query::GroupId, Query::EnqueuedLocalSize, Query::GlobalOffset].map(|query| ask(out, query, d));
        let before = out.binary(BinaryOp::Mul, group, size);
        let origin = out.binary(BinaryOp::Add, before, offset);
        answers.insert(Op::Query(Query::LocalId, d), id);
        answers.insert(Op::Query(Query::GlobalId, d), out.binary(BinaryOp::Add, origin, id));
    }
    answers
}
