//! The loop for a kernel with yields, in which the chunks take turns until all have returned.
//!
//! Each chunk goes on from its own resume point. One at a barrier sits out every round that follows a yield.

use oxalis_ir::{BinaryOp, CompareOp, Op, Type, Value};

use super::{RETURNED, Wrapper, region};
use crate::emit::{PRIVATE, Variable, go_on_if, next_block};

impl Wrapper<'_> {
    /// Writes the whole work-group's loop. `state` is where a context holds its chunk's resume point.
    pub(super) fn take_turns(&mut self, state: i64) {
        let highest = Variable::new(&mut self.out, Type::I32);
        self.round(&[0], state, None, highest);

        let entries: Vec<_> = (1..self.barriers.resumes.len()).collect();
        self.enter(&entries);
        let out = &mut self.out;
        let [first_barrier, first_yield] =
            [1, self.barriers.first_yield].map(|n| out.constant(Type::I32, n as u64));
        let last = highest.get(out);
        let has_yielded = out.compare(CompareOp::ULe, first_yield, last);
        let least = out.select(has_yielded, first_yield, first_barrier);
        self.round(&entries, state, Some(least), highest);
    }

    /// Gives a turn to each chunk whose resume point is at `least`, or to all. Notes the `highest` that any is left at.
    fn round(&mut self, entries: &[usize], state: i64, least: Option<Value>, highest: Variable) {
        let out = &mut self.out;
        let prologue = out.block;
        highest.clear(out);
        let cursor = Variable::holding(out, self.contexts);
        let chunks = self.grid.open_chunks(out);
        let context = cursor.get(out);
        let (state, done) = (out.ptr_offset(context, state), out.add_block());
        let returned = out.constant(Type::I32, RETURNED as u64);
        let mut current = returned;
        if let Some(least) = least {
            current = out.load(PRIVATE, Type::I32, state);
            let may_go = out.compare(CompareOp::ULe, least, current);
            go_on_if(out, may_go, done);
        }
        next_block(out);
        let blocks = self.barriers.region(self.source, entries);
        let frame = region::Frame { chunks: &chunks, prologue, context, state: Some(state), current, done };
        region::copy(self, &frame, entries, &blocks);

        let out = &mut self.out;
        out.block = done;
        let (now, before) = (out.load(PRIVATE, Type::I32, state), highest.get(out));
        let higher = out.binary(BinaryOp::UMax, before, now);
        highest.set(out, higher);
        let advance = out.push(Op::PtrAdd, Type::PTR, &[context, context]);
        self.advances.push(advance);
        cursor.set(out, advance);
        self.grid.close_chunks(out, &chunks);
        let last = highest.get(out);
        let is_over = out.compare(CompareOp::Eq, last, returned);
        out.branch(is_over, self.targets[RETURNED], self.targets[1]);
    }
}
