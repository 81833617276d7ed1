//! The loops over work-groups and over their chunks, and the answers to work-item queries.
//!
//! A *tile* is what one pass of the outer loop covers: a work-group, or a run of them along dimension 0 when
//! the kernel cannot tell.

use oxalis_ir::abi::{ArgLayout, Header};
use oxalis_ir::{
    ArgKind, BinaryOp, Block, Builder, CastOp, CompareOp, Function, Mem, Query, Scalar, Space, Type, Value,
};

use crate::Variant;
use crate::emit::{Variable, exact, next_block, repeat_if};
use crate::layout::Layout;

/// Nothing writes the launch block while a kernel runs.
const LAUNCH: Mem = Mem::new(Space::Constant, 8);

/// The state of the loop over tiles.
pub struct Grid {
    variant: Variant,
    layout: Layout,
    launch: Value,
    header: Block,
    remaining: Variable,
    position: [Variable; 3],
    /// How many work-groups the tile has.
    run: Value,
    /// Where its first work-group is in the box, and that one's id.
    within: [Value; 3],
    group: [Value; 3],
    origin: [Value; 3],
    extent: [Value; 3],
}

/// The open loops over one tile's chunks.
pub struct Chunks {
    /// The local id of the chunk's first work-item.
    local: [Value; 3],
    /// Outermost first.
    loops: Vec<(usize, Block, Variable)>,
}

/// Loads the kernel's arguments and the program's data address. `out` is in the entry function.
pub fn arguments(out: &mut Builder<'_>, kernel: &Function) -> Vec<Value> {
    let &[launch, _, _, local, arena] = out.params() else { unreachable!("the entry has five parameters") };
    let signature = kernel.kernel.clone().unwrap_or_default();
    let offsets = ArgLayout::of(&signature).offsets;
    let mut values = Vec::new();
    for ((arg, &offset), &param) in signature.args.iter().zip(&offsets).zip(kernel.params()) {
        let place = out.ptr_offset(launch, offset as i64);
        values.push(match arg.kind {
            ArgKind::Aggregate { .. } => place,
            ArgKind::Local => {
                let offset = out.load(LAUNCH, Type::I64, place);
                out.ptr_add(local, offset)
            }
            _ => out.load(LAUNCH, kernel.ty(param), place),
        });
    }
    let place = out.ptr_offset(launch, Header::DATA_OFFSET as i64);
    values.extend([out.load(LAUNCH, Type::PTR, place), local, arena]);
    values
}

fn header_field(out: &mut Builder<'_>, launch: Value, variant: Variant, query: Query, d: usize) -> Value {
    let query =
        if query == Query::EnqueuedLocalSize && variant.full_groups { Query::LocalSize } else { query };
    if query == Query::LocalSize && variant.local[d] != 0 {
        return out.constant(Type::I64, variant.local[d].into());
    }
    let offset = Header::offset_of(query, d as u8).expect("ids are not in the header");
    header_word(out, launch, offset, 0)
}

fn header_word(out: &mut Builder<'_>, launch: Value, offset: usize, index: usize) -> Value {
    let place = out.ptr_offset(launch, (offset + 8 * index) as i64);
    out.load(LAUNCH, Type::I64, place)
}

fn box_groups(out: &mut Builder<'_>, launch: Value, d: usize) -> Value {
    header_word(out, launch, Header::BOX_GROUPS_OFFSET, d)
}

impl Grid {
    /// Opens the loop over tiles.
    pub fn open(out: &mut Builder<'_>, variant: Variant, layout: Layout) -> Self {
        let &[launch, first, end, ..] = out.params() else { unreachable!("the entry has five parameters") };
        let field = |out: &mut Builder<'_>, query, d| header_field(out, launch, variant, query, d);
        let count = out.binary(BinaryOp::Sub, end, first);
        let remaining = Variable::holding(out, count);
        let mut rest = first;
        let position = [0, 1, 2].map(|d| {
            let mut here = rest;
            if d < 2 {
                let count = box_groups(out, launch, d);
                rest = out.binary(BinaryOp::UDiv, here, count);
                let whole = out.binary(BinaryOp::Mul, rest, count);
                here = out.binary(BinaryOp::Sub, here, whole);
            }
            Variable::holding(out, here)
        });

        let header = next_block(out);
        let within = position.map(|variable| variable.get(out));
        let group = [0, 1, 2].map(|d| {
            if variant.full_groups {
                return within[d];
            }
            let first = header_word(out, launch, Header::FIRST_GROUP_OFFSET, d);
            out.binary(BinaryOp::Add, first, within[d])
        });
        let mut extent = [0, 1, 2].map(|d| field(out, Query::LocalSize, d));
        let origin = [0, 1, 2].map(|d| {
            let offset = field(out, Query::GlobalOffset, d);
            let size = field(out, Query::EnqueuedLocalSize, d);
            let before = out.binary(BinaryOp::Mul, group[d], size);
            out.binary(BinaryOp::Add, offset, before)
        });
        if variant.flat {
            let one = out.constant(Type::I64, 1);
            extent = [
                extent.into_iter().fold(one, |product, size| exact(out, BinaryOp::Mul, product, size)),
                one,
                one,
            ];
        }
        let mut run = out.constant(Type::I64, 1);
        if variant.merge_groups {
            let count = box_groups(out, launch, 0);
            let in_row = out.binary(BinaryOp::Sub, count, within[0]);
            let remaining = remaining.get(out);
            run = out.binary(BinaryOp::UMin, in_row, remaining);
            extent[0] = out.binary(BinaryOp::Mul, run, extent[0]);
        }
        Self { variant, layout, launch, header, remaining, position, run, within, group, origin, extent }
    }

    /// Closes the loop over tiles.
    pub fn close(&self, out: &mut Builder<'_>) {
        let zero = out.constant(Type::I64, 0);
        let mut step = self.run;
        for d in 0..3 {
            let mut next = out.binary(BinaryOp::Add, self.within[d], step);
            if d < 2 {
                let count = box_groups(out, self.launch, d);
                let carries = out.compare(CompareOp::Eq, next, count);
                next = out.select(carries, zero, next);
                step = out.cast(CastOp::ZExt, Scalar::I64, carries);
            }
            self.position[d].set(out, next);
        }
        let before = self.remaining.get(out);
        let remaining = out.binary(BinaryOp::Sub, before, self.run);
        self.remaining.set(out, remaining);
        let more = out.compare(CompareOp::Ne, remaining, zero);
        repeat_if(out, more, self.header, &[]);
    }

    fn step(&self, d: usize) -> u64 {
        self.layout.size.get(d).map_or(1, |&size| size.into())
    }

    /// Opens the loops over the tile's chunks.
    pub fn open_chunks(&self, out: &mut Builder<'_>) -> Chunks {
        let zero = out.constant(Type::I64, 0);
        let mut chunks = Chunks { local: [zero; 3], loops: Vec::new() };
        for d in if self.layout.downwards { [2, 0, 1] } else { [2, 1, 0] } {
            if out.as_constant(self.extent[d]).is_none_or(|extent| extent > self.step(d)) {
                let counter = Variable::holding(out, zero);
                chunks.loops.push((d, next_block(out), counter));
                chunks.local[d] = counter.get(out);
            }
        }
        chunks
    }

    /// Closes the loops over the tile's chunks.
    pub fn close_chunks(&self, out: &mut Builder<'_>, chunks: &Chunks) {
        for &(d, header, counter) in chunks.loops.iter().rev() {
            let step = out.constant(Type::I64, self.step(d));
            let next = exact(out, BinaryOp::Add, chunks.local[d], step);
            counter.set(out, next);
            let more = out.compare(CompareOp::SLt, next, self.extent[d]);
            repeat_if(out, more, header, &[]);
        }
    }

    /// How many work-items the tile has in a dimension from the chunk's first on.
    pub fn left(&self, out: &mut Builder<'_>, chunks: &Chunks, d: usize) -> Value {
        exact(out, BinaryOp::Sub, self.extent[d], chunks.local[d])
    }

    /// The answer to a query for the chunk's first work-item.
    pub fn answer(&self, out: &mut Builder<'_>, chunks: &Chunks, query: Query, d: usize) -> Value {
        match query {
            Query::LocalId => chunks.local[d],
            Query::GroupId => self.group[d],
            Query::GlobalId if self.variant.small_ids => {
                exact(out, BinaryOp::Add, self.origin[d], chunks.local[d])
            }
            Query::GlobalId => out.binary(BinaryOp::Add, self.origin[d], chunks.local[d]),
            _ => header_field(out, self.launch, self.variant, query, d),
        }
    }
}
