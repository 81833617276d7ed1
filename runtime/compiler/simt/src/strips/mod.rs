//! Runs the trips of a loop side by side, in a kernel that goes one work-item at a time.
//!
//! A *strip* is as many trips as there are lanes. A loop over strips goes before the loop itself, which makes the
//! trips that are left, or all of them if a store might overlap another trip's access.

mod body;
mod survey;

use oxalis_ir::{
    Args, BinaryOp, Block, Builder, CastOp, CompareOp, Edge, Function, IdVec, Op, Scalar, Terminator, Type,
    Value,
};
use rustc_hash::FxHashMap;

use self::body::{Input, Strip};
use self::survey::{Bound, Candidate, Carried, Stream};
use crate::emit::{PRIVATE, Variable, next_block, repeat_if};
use crate::widen::reduce;
use crate::{Remark, Variant};

/// The most loops of a kernel that are cut, to keep builds fast.
const MAX_LOOPS: usize = 8;

fn candidates(kernel: &Function, variant: Variant) -> Vec<Candidate> {
    let mut found = if variant.small_objects { survey::find(kernel) } else { Vec::new() };
    found.truncate(MAX_LOOPS);
    found
}

/// The trips in a strip, by the loop's header.
pub type Widths = FxHashMap<Block, u8>;

/// The loops that [`cut`] would change.
pub fn widths(kernel: &Function, variant: Variant) -> Widths {
    candidates(kernel, variant)
        .iter()
        .map(|Candidate { blocks, .. }| (blocks[0], body::width(kernel, blocks)))
        .collect()
}

/// Cuts loops into strips, and tells which.
pub fn cut(kernel: &mut Function, variant: Variant) -> Vec<Remark> {
    oxalis_opt::close_loops(kernel);
    let candidates = candidates(kernel, variant);
    let remark = |candidate: &Candidate| {
        let strip = Strip::of(kernel, candidate);
        let latch = candidate.blocks[candidate.blocks.len() - 1];
        let loc = kernel[latch].terminator.uses().next().map_or(kernel.loc, |test| kernel[test].loc);
        Cutter::enter(kernel, candidate, latch).run(&strip);
        Remark { loc, text: format!("a loop makes {} trips at a time", strip.lanes) }
    };
    let remarks = candidates.iter().map(remark).collect();
    oxalis_opt::promote_slots(kernel);
    remarks
}

struct Cutter<'a> {
    out: Builder<'a>,
    candidate: &'a Candidate,
    latch: Block,
    /// The header's parameters, and what they are given on entry.
    params: Vec<Value>,
    firsts: Args,
}

impl<'a> Cutter<'a> {
    /// Leads the loop's entries to a new block.
    fn enter(kernel: &'a mut Function, candidate: &'a Candidate, latch: Block) -> Self {
        let (header, before) = (candidate.blocks[0], kernel.add_block());
        let params = kernel[header].params.clone();
        let firsts = params.iter().map(|&param| kernel.add_param(before, kernel.ty(param))).collect();
        for block in kernel.blocks.ids().filter(|&block| block != latch) {
            let edges = kernel[block].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.to == header).for_each(|edge| edge.to = before);
        }
        Self { out: Builder::new(kernel, before), candidate, latch, params, firsts }
    }

    fn run(mut self, strip: &Strip) {
        let header = self.candidate.blocks[0];
        let mut exit = self.out[self.latch].terminator.edges()[1].clone();
        let nexts = self.out[self.latch].terminator.edges()[0].args.clone();
        // Otherwise the loop itself must make the last trip, to yield what is used after it.
        let may_finish = exit.args.iter().all(|arg| nexts.contains(arg));
        let strips = self.count_strips(strip.lanes, may_finish);
        let zero = self.out.constant(Type::I64, 0);
        let mut worthwhile = self.out.compare(CompareOp::Ne, strips, zero);
        let trips = self.out.binary_constant(BinaryOp::Mul, strips, strip.lanes.into());
        let addresses = self.first_addresses();
        for &hazard in &self.candidate.hazards {
            let is_safe = self.are_apart(hazard, &addresses, strip.lanes, trips);
            worthwhile = self.out.binary(BinaryOp::And, worthwhile, is_safe);
        }
        let start = self.out.add_block();
        self.out.terminate(Terminator::Branch(
            worthwhile,
            [Edge::new(start, &[]), Edge::new(header, &self.firsts)],
        ));
        self.out.block = start;

        let lasts = self.run_strips(strip, strips);
        if !may_finish {
            return self.out.jump(header, &lasts);
        }
        let more = self.goes_on(lasts[self.candidate.bound.counter]);
        for arg in &mut exit.args {
            *arg = nexts.iter().position(|next| next == arg).map_or(*arg, |index| lasts[index]);
        }
        self.out.terminate(Terminator::Branch(more, [Edge::new(header, &lasts), exit]));
    }

    /// A counter and its limit, the lower first.
    fn ordered(&self, counter: Value) -> [Value; 2] {
        let Bound { step, limit, .. } = self.candidate.bound;
        if step > 0 { [counter, limit] } else { [limit, counter] }
    }

    fn goes_on(&mut self, counter: Value) -> Value {
        let [low, high] = self.ordered(counter);
        self.out.compare(self.candidate.bound.op, low, high)
    }

    /// `high - low`, without a sign, as an `i64`.
    fn distance(&mut self, low: Value, high: Value) -> Value {
        let ty = self.out.ty(low);
        let [low, high] =
            [low, high].map(|value| self.out.bitcast(if ty == Type::PTR { Type::I64 } else { ty }, value));
        let distance = self.out.binary(BinaryOp::Sub, high, low);
        if ty.bytes() < 8 { self.out.cast(CastOp::ZExt, Scalar::I64, distance) } else { distance }
    }

    /// How many strips are sure to be within the loop's trips.
    fn count_strips(&mut self, lanes: u8, may_finish: bool) -> Value {
        let Bound { op, counter, step, .. } = self.candidate.bound;
        let [low, high] = self.ordered(self.firsts[counter]);
        let (enters, mut distance) = (self.goes_on(self.firsts[counter]), self.distance(low, high));
        if !may_finish && !matches!(op, CompareOp::SLe | CompareOp::ULe) {
            distance = self.out.binary_constant(BinaryOp::Add, distance, u64::MAX);
        }
        let strips =
            self.out.binary_constant(BinaryOp::UDiv, distance, step.unsigned_abs() * u64::from(lanes));
        let zero = self.out.constant(Type::I64, 0);
        self.out.select(enters, strips, zero)
    }

    /// What the evenly growing values are in the first trip.
    fn first_addresses(&mut self) -> FxHashMap<Value, Value> {
        let mut copies: FxHashMap<Value, Value> =
            self.params.iter().copied().zip(self.firsts.clone()).collect();
        for &value in &self.candidate.linear {
            let inst = self.out[value].clone();
            let args: Args = inst.args.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
            let op =
                if let Op::Binary(op, _) = inst.op { Op::Binary(op, Default::default()) } else { inst.op };
            copies.insert(value, self.out.push(op, inst.ty, &args));
        }
        copies
    }

    /// Whether no two trips of a strip meet through these accesses. Addresses are compared modulo 2^32, since
    /// only so are they known to grow evenly.
    fn are_apart(
        &mut self,
        pair: [Stream; 2],
        addresses: &FxHashMap<Value, Value>,
        lanes: u8,
        trips: Value,
    ) -> Value {
        let keep_pace = pair[0].step == pair[1].step;
        let trips = if keep_pace { self.out.constant(Type::I64, lanes.into()) } else { trips };
        let trips = self.out.binary_constant(BinaryOp::UMin, trips, 1 << 32);
        let steps = self.out.binary_constant(BinaryOp::Add, trips, u64::MAX);
        let [(a, a_size), (b, b_size)] = pair.map(|Stream { address, bytes, step }| {
            let first = self.out.bitcast(Type::I64, *addresses.get(&address).unwrap_or(&address));
            let back = self.out.binary_constant(BinaryOp::Mul, steps, i64::from(step.min(0)) as u64);
            let lowest = self.out.binary(BinaryOp::Add, first, back);
            let span = self.out.binary_constant(BinaryOp::Mul, steps, step.unsigned_abs().into());
            (
                self.out.cast(CastOp::Trunc, Scalar::I32, lowest),
                self.out.binary_constant(BinaryOp::Add, span, bytes.into()),
            )
        });
        let [ahead, behind] = [(a, b, a_size), (b, a, b_size)].map(|(from, to, size)| {
            let gap = self.distance(from, to);
            self.out.compare(CompareOp::ULe, size, gap)
        });
        let are_disjoint = self.out.binary(BinaryOp::And, ahead, behind);
        if !keep_pace {
            return are_disjoint;
        }
        // Accesses that together fit within one step meet only in the same trip.
        let slack = pair.map(|stream| stream.step.unsigned_abs() - stream.bytes);
        let from = self.out.binary_constant(BinaryOp::Sub, a, slack[0].into());
        let (gap, most) =
            (self.distance(from, b), self.out.constant(Type::I64, (slack[0] + slack[1]).into()));
        let share_a_step = self.out.compare(CompareOp::ULe, gap, most);
        self.out.binary(BinaryOp::Or, are_disjoint, share_a_step)
    }

    /// Writes the loop over strips. Returns what the header's parameters are after it.
    fn run_strips(&mut self, strip: &Strip, count: Value) -> Args {
        let (out, carried) = (&mut self.out, &self.candidate.carried);
        let (mut slots, mut counters) = (IdVec::new(), FxHashMap::default());
        for ((&param, &first), carried) in self.params.iter().zip(&self.firsts).zip(carried) {
            let ty = out.ty(first).with_lanes(strip.lanes);
            let start = match carried {
                Carried::Counter(_) => {
                    counters.insert(param, Variable::holding(out, first));
                    continue;
                }
                Carried::Reduction(BinaryOp::Add | BinaryOp::Xor) => out.constant(ty, 0),
                Carried::Reduction(_) => out.splat(ty.lanes, first),
            };
            let slot = out.add_slot(ty.bytes(), 32);
            out.store(PRIVATE, slot, start);
            slots.push(Some(slot));
        }
        let mut totals = Vec::from_iter(slots.values().flatten().copied()).into_iter();
        let left = Variable::holding(out, count);

        let top = next_block(out);
        let current =
            |out: &mut Builder<'_>, value| counters.get(&value).map_or(value, |counter| counter.get(out));
        let input = |&input: &Input| match input {
            Input::Value(value) => current(&mut self.out, value),
            Input::Offset(pointer) => {
                let now = current(&mut self.out, pointer);
                let [root, now] =
                    [self.candidate.roots[&pointer], now].map(|pointer| self.out.bitcast(Type::I64, pointer));
                self.out.binary(BinaryOp::Sub, now, root)
            }
        };
        let mut args: Vec<Value> = strip.inputs.iter().map(input).collect();
        let out = &mut self.out;
        // These tell how many work-items are left, which a strip never asks.
        args.extend([count; 2]);
        while slots.len() < strip.function.slots.len() {
            slots.push(None);
        }
        out.block = oxalis_opt::paste(out.function, &strip.function, out.block, &args, &mut slots);
        for (param, carried) in self.params.iter().zip(carried) {
            let &Carried::Counter(step) = carried else { continue };
            let (now, distance) = (counters[param].get(out), step * i64::from(strip.lanes));
            let next = match out.ty(now) {
                Type::PTR => out.ptr_offset(now, distance),
                _ => out.binary_constant(BinaryOp::Add, now, distance as u64),
            };
            counters[param].set(out, next);
        }
        let before = left.get(out);
        let (after, zero) =
            (out.binary_constant(BinaryOp::Add, before, u64::MAX), out.constant(Type::I64, 0));
        left.set(out, after);
        let more = out.compare(CompareOp::Ne, after, zero);
        repeat_if(out, more, top, &[]);

        let last = |((param, &first), carried): ((&Value, &Value), &Carried)| match *carried {
            Carried::Counter(_) => counters[param].get(out),
            Carried::Reduction(op) => {
                let (ty, slot) = (out.ty(first), totals.next().expect("each reduction has a slot"));
                let lanes = out.load(PRIVATE, ty.with_lanes(strip.lanes), slot);
                let total = reduce(out, op, lanes);
                out.binary(op, first, total)
            }
        };
        self.params.iter().zip(&self.firsts).zip(carried).map(last).collect()
    }
}
