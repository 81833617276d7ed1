//! What is known about work-item queries and loop counters, from which most bounds start.

use oxalis_ir::abi::MAX_WORK_GROUP_SIZE;
use oxalis_ir::{BinaryOp, Block, CompareOp, Op, Query, Terminator, Type, Value};

use super::folder::Folder;
use super::range::Range;
use crate::Launch;

impl Folder<'_> {
    pub fn range_of_query(&self, query: Query, dimension: u8) -> Option<Range> {
        let local_size = match self.context.launch.local_size[usize::from(dimension)] {
            0 => Range::new(1, MAX_WORK_GROUP_SIZE as i64),
            size => Range::new(size.into(), size.into()),
        };
        let largest = self.context.launch.small_ids.then_some(Launch::SMALL as i64 - 1);
        Some(match query {
            Query::LocalSize | Query::EnqueuedLocalSize => local_size,
            Query::LocalId => Range::new(0, local_size.high - 1),
            Query::WorkDim => Range::new(1, 3),
            Query::GlobalId | Query::GlobalOffset => Range::new(0, largest?),
            Query::GlobalSize => Range::new(1, largest?),
            Query::GroupCount => Range::new(1, (largest? - 1) / local_size.low + 1),
            Query::GroupId => Range::new(0, largest? / local_size.low - 1),
        })
    }

    pub fn fold_query(&mut self, query: Query, dimension: u8) -> Option<Value> {
        let range = self.range_of_query(query, dimension).filter(|range| range.low == range.high)?;
        Some(self.function.constant(Type::I64, range.low as u64))
    }

    /// Bounds the parameters of a loop's header that count up to a limit, or that shift right.
    pub fn bound_counters(&mut self, header: Block, first: &[Value], latch: Block) {
        for (index, &first) in first.iter().enumerate() {
            let param = self.function[header].params[index];
            if self.ty(param).elem.is_int()
                && let Some(range) = self.range_of_counter(header, latch, index, self.range(first))
            {
                self.ranges[param] = range;
            }
        }
    }

    fn range_of_counter(&self, header: Block, latch: Block, index: usize, first: Range) -> Option<Range> {
        let terminator = &self.function[latch].terminator;
        let param = self.function[header].params[index];
        let next = terminator.edges().iter().find(|edge| edge.to == header)?.args[index];
        let shifted = [BinaryOp::LShr, BinaryOp::AShr].into_iter().find_map(|op| self.as_binary(next, op));
        if shifted.is_some_and(|(operand, _)| operand == param) {
            return first.is_natural().then_some(Range::new(0, first.high));
        }
        self.range_below_limit(header, terminator, [param, next], first)
            .or_else(|| self.range_of_slow_counter([param, next], first))
    }

    /// An `int` that takes small steps from a small start would need a billion trips to break its promise.
    fn range_of_slow_counter(&self, [param, next]: [Value; 2], first: Range) -> Option<Range> {
        let (counter, step) = self.as_binary_constant(next, BinaryOp::Add)?;
        let limits = Range::signed(self.ty(param).elem);
        let is_slow = (1..=2).contains(&step) && first.high <= 1 << 16 && self.ty(param).elem.bits() >= 32;
        (counter == param && self.wrap_of(next).nsw && is_slow).then_some(Range::new(first.low, limits.high))
    }

    fn range_below_limit(
        &self,
        header: Block,
        terminator: &Terminator,
        [param, next]: [Value; 2],
        first: Range,
    ) -> Option<Range> {
        let Terminator::Branch(condition, edges) = terminator else { return None };
        let (Op::Compare(test), &[tested, limit]) =
            (&self.function[*condition].op, &self.function[*condition].args[..])
        else {
            return None;
        };
        let (a, b) =
            self.as_binary(next, BinaryOp::Add).filter(|_| edges[0].to == header && tested == next)?;
        let (step, limit) =
            (self.range(if a == param { b } else { (b == param).then_some(a)? }), self.range(limit));
        let unsigned_fits = *test == CompareOp::ULt && limit.is_natural() && first.is_natural();
        let high = first.high.max(limit.high.saturating_sub(1));
        // A promise about the step that decides the trip count may be relied on.
        let no_overflow =
            self.wrap_of(next).nsw || step.high <= Range::signed(self.ty(param).elem).high - high.max(0);
        ((*test == CompareOp::SLt || unsigned_fits) && step.is_natural() && no_overflow)
            .then_some(Range::new(first.low, high))
    }
}
