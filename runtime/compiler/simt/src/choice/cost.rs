//! Estimates the time that a plan takes per work-item.
//!
//! The blocks directly in one loop, or in none, form a *body*. A trip through a body works and waits, partly at the
//! same time. Its work includes the spills that its live values force. It waits for its longest chain of dependent
//! operations, as far as the core cannot overlap trips, or for the chain from one trip to the next.

use oxalis_ir::cfg::Loop;
use oxalis_ir::{Block, Function, IdVec, Op, Space, Terminator, Type, Value};

use super::machine::{self, Cost, REGISTERS, WINDOW, registers};
use super::memory;
use crate::plan::{Plan, Prepared};
use crate::shape::Shape;
use crate::strips::Widths;

/// The trips that a loop is taken to make.
const TRIPS: f32 = 32.0;

/// How many times as fast a loop is taken to be for each lane of its strips, allowing for those that are short.
const STRIP_GAIN: f32 = 0.7;

/// The average cost of a branch that goes either way according to the data.
const MISPREDICTION: f32 = 8.0;

/// The share of the shorter of working and waiting that is not hidden behind the longer.
const FRICTION: f32 = 0.6;

/// The size that a row of work-items is taken to have when only its alignment is known.
const USUAL_ROW: f32 = 400.0;

/// Past this many cycles of straight code, instructions come from slower caches and builds get slow.
const LARGE_CODE: f32 = 500.0;

#[derive(Clone, Default)]
struct Body {
    runs: f32,
    busy: f32,
    chain: f32,
    recurrence: f32,
    /// The registers that its own values hold, at the instruction being weighed.
    live: f32,
}

struct Estimate<'a> {
    plan: &'a Plan<'a>,
    /// Tells which branches differ between work-items.
    wide: &'a Plan<'a>,
    frequency: IdVec<Block, f32>,
    /// Whether the lanes in a block are seldom all on.
    sparse: IdVec<Block, bool>,
    /// The last instruction in the value's own body that uses it, or the value itself if that is a terminator.
    last_use: IdVec<Value, Option<Value>>,
    /// When each value is ready, from the start of a trip; and the same for chains from the header's parameters.
    ready: IdVec<Value, (f32, Option<f32>)>,
    loops: IdVec<Loop, Body>,
    outside: Body,
    code: f32,
}

/// The estimate, in cycles. `wide` has several lanes, and may be the same plan. The loops
/// in `strips` are taken to be cut.
pub fn cycles_per_item(plan: &Plan<'_>, wide: &Plan<'_>, strips: &Widths) -> f32 {
    let Prepared { function, flow, .. } = plan.kernel;
    let mut estimate = Estimate {
        plan,
        wide,
        frequency: IdVec::filled(0.0, function.blocks.len()),
        sparse: IdVec::filled(false, function.blocks.len()),
        last_use: last_uses(plan),
        ready: IdVec::filled((0.0, None), function.values.len()),
        loops: IdVec::filled(Body::default(), flow.loops.loops.len()),
        outside: Body { runs: 1.0, busy: 1.0, ..Body::default() },
        code: 0.0,
    };
    estimate.frequency[Function::ENTRY] = 1.0;
    flow.order.iter().for_each(|&block| estimate.weigh_block(block));
    let time = |body: &Body| {
        let exposed = body.chain * (body.busy / (body.busy + WINDOW));
        let waiting = exposed.max(body.recurrence);
        body.runs * (body.busy.max(waiting) + FRICTION * body.busy.min(waiting))
    };
    let gain =
        |id: Loop| strips.get(&flow.loops[id].header).map_or(1.0, |&lanes| STRIP_GAIN * f32::from(lanes));
    let total =
        time(&estimate.outside) + estimate.loops.iter().map(|(id, body)| time(body) / gain(id)).sum::<f32>();
    total * (1.0 + 0.1 * (estimate.code / LARGE_CODE).log2().max(0.0)) / useful_lanes(plan)
}

/// How many lanes hold a work-item, on average.
fn useful_lanes(plan: &Plan<'_>) -> f32 {
    let variant = plan.kernel.variant;
    let along = |d: usize, size: Option<u16>| {
        let step = f32::from(plan.layout.size[d]);
        match size.map(f32::from) {
            _ if !plan.has_tail(d) => step,
            Some(size) => size / (size / step).ceil(),
            None => step * USUAL_ROW / (USUAL_ROW + step),
        }
    };
    along(0, variant.row()) * along(1, Some(variant.local[1]).filter(|&size| size != 0))
}

fn last_uses(plan: &Plan<'_>) -> IdVec<Value, Option<Value>> {
    let Prepared { function, flow, .. } = plan.kernel;
    let mut last_use = IdVec::filled(None, function.values.len());
    for &block in &flow.order {
        let is_here = |value: &Value| flow.loops.innermost(flow.home[*value]) == flow.loops.innermost(block);
        for user in plan.values_in(block) {
            plan.operands(user).into_iter().filter(is_here).for_each(|used| last_use[used] = Some(user));
        }
        function[block].terminator.uses().filter(is_here).for_each(|used| last_use[used] = Some(used));
    }
    last_use
}

impl Estimate<'_> {
    fn body(&mut self, block: Block) -> &mut Body {
        match self.plan.kernel.flow.loops.innermost(block) {
            Some(id) => &mut self.loops[id],
            None => &mut self.outside,
        }
    }

    /// The vector registers that a value holds.
    fn registers(&self, value: Value) -> f32 {
        let (ty, layout) = (self.plan.kernel.function.ty(value), self.plan.layout);
        match self.plan.divergence.shape(value) {
            Shape::Varying if layout.packed => {
                registers(ty.elem, u32::from(ty.lanes) * u32::from(layout.lanes()))
            }
            Shape::Varying if layout.lanes() > 1 => {
                f32::from(ty.lanes) * registers(ty.elem, layout.lanes().into())
            }
            _ if ty.is_vector() || ty.elem.is_float() => registers(ty.elem, ty.lanes.into()),
            _ => 0.0,
        }
    }

    /// Whether neighbouring work-items often disagree at the end of a block.
    fn is_erratic(&self, block: Block) -> bool {
        matches!(self.plan.kernel.function[block].terminator, Terminator::Branch(condition, _)
            if self.wide.divergence.steps[block].parts && self.wide.guesses[condition].is_none())
    }

    fn scatters_lanes(&self, block: Block) -> bool {
        self.plan.layout.lanes() > 1 && self.is_erratic(block)
    }

    fn weigh_block(&mut self, block: Block) {
        let (plan, Prepared { function, flow, .. }) = (self.plan, self.plan.kernel);
        let (parent, own_mask) = (flow.parent[block], plan.divergence.steps[block].own_mask);
        let lanes = f32::from(plan.layout.lanes());
        let cold = if function[block].cold { 0.01 } else { 1.0 };
        self.frequency[block] = self.frequency[block].min(self.frequency[parent] * cold);
        self.sparse[block] = self.sparse[parent] || own_mask && self.scatters_lanes(parent);
        if let Some(id) = flow.headed_by(block) {
            let leaves = |&inner: &Block| {
                function[inner].terminator.edges().iter().any(|edge| flow.exits[id].contains(&edge.to))
            };
            let ragged = flow.subtree(block).iter().any(|inner| self.scatters_lanes(*inner) && leaves(inner));
            self.sparse[block] |= ragged;
            self.frequency[block] *= TRIPS * if ragged { 1.0 + 0.15 * lanes.log2() } else { 1.0 };
            self.loops[id].runs = self.frequency[block];
            self.loops[id].live = if own_mask { (lanes / 8.0).ceil() } else { 0.0 };
        }
        let share = self.frequency[block] / self.body(block).runs.max(f32::MIN_POSITIVE);
        let mut busy = if own_mask && lanes > 1.0 { 0.5 + 0.6 * (lanes / 8.0).ceil() } else { 0.0 };
        for value in plan.values_in(block) {
            busy += self.weigh_value(value, block);
        }
        busy += self.pass_on(block);
        self.code += busy * cold;
        self.body(block).busy += busy * share;
    }

    /// Returns the time that it takes from other work.
    fn weigh_value(&mut self, value: Value, block: Block) -> f32 {
        let Prepared { function, flow, .. } = self.plan.kernel;
        let (cost, own) = (self.cost(value, block), self.registers(value));
        let is_carried = function[value].op == Op::Param && flow.headed_by(block).is_some();
        let recurs = is_carried && self.plan.kernel.increment(value).is_none();
        let (mut start, mut carried) = (0f32, recurs.then_some(0f32));
        let mut freed = 0.0;
        let merged =
            flow.incoming.get(&value).filter(|_| !is_carried).into_iter().flatten().map(|&(arg, _)| arg);
        for operand in self.plan.operands(value).into_iter().chain(merged) {
            if flow.loops.innermost(flow.home[operand]) == flow.loops.innermost(block) {
                start = start.max(self.ready[operand].0);
                carried = self.ready[operand].1.into_iter().chain(carried).reduce(f32::max);
                let dies = [Some(value), Some(operand).filter(|_| function[value].op == Op::Param)];
                if self.last_use[operand].is_some() && dies.contains(&self.last_use[operand]) {
                    self.last_use[operand] = None;
                    freed += self.registers(operand);
                }
            }
        }
        self.ready[value] = (start + cost.latency, carried.map(|carried| carried + cost.latency));
        let holds = if self.last_use[value].is_some() { own } else { 0.0 };
        let kept = if self.plan.kept.contains_key(&value) {
            own.max(f32::from(self.plan.layout.lanes()) / 8.0)
        } else {
            0.0
        };
        let is_warm = !function[block].cold;
        let body = self.body(block);
        body.live = (body.live + holds + kept - freed).max(0.0);
        if is_warm {
            body.chain = body.chain.max(start + cost.latency);
        }
        let spilled = (1.0 - REGISTERS / body.live.max(1.0)).max(0.0);
        // What goes round a loop in memory is stored and loaded in every trip.
        let spills = if is_carried {
            4.0 * own.min(body.live - REGISTERS).max(0.0)
        } else if cost.busy > 0.0 {
            0.7 * spilled * own
        } else {
            0.0
        };
        cost.busy + 0.5 * kept + spills
    }

    fn cost(&self, value: Value, block: Block) -> Cost {
        let (function, layout) = (&self.plan.kernel.function, self.plan.layout);
        let (inst, lanes) = (&function[value], f32::from(layout.lanes()));
        let serial = |each: f32| {
            Cost::new(
                lanes * (each + if lanes > 1.0 { 1.0 + 0.5 * inst.args.len() as f32 } else { 0.0 }),
                15.0,
            )
        };
        match inst.op {
            Op::Load(_) | Op::Store(_) => return memory::cost(self.plan, value, self.sparse[block]),
            Op::Call(_) | Op::Host { .. } => return serial(40.0),
            Op::Copy { bytes, .. } | Op::Zero(_, bytes) => return serial(bytes as f32 / 24.0),
            Op::Atomic(_, mem) | Op::CompareExchange(mem) if mem.space == Space::Local => return serial(1.5),
            Op::Atomic(..)
                if !inst.ty.elem.is_float() && self.plan.shape_at(inst.args[0], block).is_uniform() =>
            {
                return Cost::new(serial(0.0).busy + 20.0, 20.0);
            }
            Op::Atomic(..) | Op::CompareExchange(_) => return serial(20.0),
            Op::Barrier => return Cost::new(7.0 + lanes / 8.0, 0.0),
            _ => {}
        }
        let operand = inst.args.last().map_or(inst.ty, |&arg| function.ty(arg));
        let elem = if operand.elem.bits() > inst.ty.elem.bits() { operand.elem } else { inst.ty.elem };
        let is_wide = layout.lanes() > 1 && self.plan.divergence.shape(value) == Shape::Varying;
        let rearranges =
            matches!(inst.op, Op::Shuffle(_) | Op::Splat | Op::Extract(_) | Op::Insert(_) | Op::Build);
        let (each, times) = match (is_wide, layout.packed) {
            (false, _) => (inst.ty.lanes, 1),
            (true, true) => (inst.ty.lanes * layout.lanes(), 1),
            (true, false) if rearranges => return Cost::default(),
            (true, false) => (layout.lanes(), inst.ty.lanes),
        };
        let one = machine::arithmetic(&inst.op, Type::new(elem, each), self.plan.divisor(value));
        let mut count = f32::from(times) * registers(elem, each.into());
        if is_wide && layout.packed && matches!(inst.op, Op::Extract(_)) {
            count *= f32::from(operand.lanes);
        }
        Cost::new(one.busy * count, one.latency)
    }

    /// Shares a block's frequency among its successors. Returns the cost of its terminator.
    fn pass_on(&mut self, block: Block) -> f32 {
        let Prepared { function, flow, .. } = self.plan.kernel;
        let edges = function[block].terminator.edges();
        if let Some(id) = flow.closed_by(block) {
            let chains =
                edges[0].args.iter().filter(|&&arg| flow.loops.innermost(flow.home[arg]) == Some(id));
            self.loops[id].recurrence = chains.filter_map(|&arg| self.ready[arg].1).fold(1.0, f32::max);
            return 0.0;
        }
        let is_usual = |to: Block| flow.loops.depth(to) >= flow.loops.depth(block) && !function[to].cold;
        let ways = edges.iter().filter(|edge| is_usual(edge.to)).count().max(1);
        let share = if self.scatters_lanes(block) { 1.0 } else { 1.0 / ways as f32 };
        for edge in edges {
            self.frequency[edge.to] += self.frequency[block] * share;
        }
        match edges.len() {
            2 if ways == 2 && self.is_erratic(block) => MISPREDICTION,
            2 => 0.5,
            _ => 0.0,
        }
    }
}
