//! Counts a loop's trips by running the instructions that decide its exit.
//!
//! Any recurrence on constants works, such as halving. So does a signed range around one unknown, such as
//! `x - 1 ..= x + 1`.

use oxalis_ir::cfg::Loop;
use oxalis_ir::{BinaryOp, Block, CompareOp, Function, IdVec, Op, Scalar, Terminator, Value, eval};
use rustc_hash::FxHashMap;

use super::form::Nest;

/// The most instructions that are followed from one value.
const MAX_STEPS: u32 = 32;

/// A loop that leaves by one edge on a known trip, unless it leaves by another edge before.
pub(super) struct Trips {
    /// How often the header runs.
    pub count: usize,
    /// Runs on every trip.
    pub exiting: Block,
    pub exit_edge: usize,
}

/// Bits, or with a base the sum of both, which does not overflow as a signed number.
#[derive(Clone, Copy)]
struct Known {
    base: Option<Value>,
    bits: u64,
}

struct Trip<'f> {
    function: &'f Function,
    in_loop: &'f dyn Fn(Value) -> bool,
    params: FxHashMap<Value, Known>,
}

impl Trip<'_> {
    fn value(&self, value: Value) -> Option<Known> {
        self.evaluate(value, &mut { MAX_STEPS })
    }

    fn evaluate(&self, value: Value, steps: &mut u32) -> Option<Known> {
        *steps = steps.checked_sub(1)?;
        let known = self.params.get(&value).copied().or_else(|| self.compute(value, steps));
        known.or_else(|| (!(self.in_loop)(value)).then_some(Known { base: Some(value), bits: 0 }))
    }

    fn compute(&self, value: Value, steps: &mut u32) -> Option<Known> {
        let inst = &self.function[value];
        let elem = inst.args.first().map_or(Scalar::Void, |&arg| self.function.ty(arg).elem);
        let mut arg = |index: usize| self.evaluate(inst.args[index], steps);
        let exact = |known: Known| known.base.is_none().then_some(known.bits);
        let bits = match inst.op {
            _ if inst.ty.is_vector() => return None,
            Op::Const(bits) => bits,
            Op::Cast(op) => eval::cast(op, elem, inst.ty.elem, exact(arg(0)?)?),
            Op::Binary(op, wrap) => {
                let (a, b) = (arg(0)?, exact(arg(1)?)?);
                let bits = eval::binary(op, elem, a.bits, b);
                let stays_near = op == BinaryOp::Add
                    && wrap.nsw
                    && elem.signed(a.bits).checked_add(elem.signed(b)) == Some(elem.signed(bits));
                return (a.base.is_none() || stays_near).then_some(Known { base: a.base, bits });
            }
            Op::Compare(op) => {
                let (a, b) = (arg(0)?, arg(1)?);
                let signed = matches!(op, CompareOp::Eq | CompareOp::Ne | CompareOp::SLt | CompareOp::SLe);
                if a.base != b.base || (a.base.is_some() && !signed) {
                    return None;
                }
                eval::compare(op, elem, a.bits, b.bits).into()
            }
            _ => return None,
        };
        Some(Known { base: None, bits })
    }
}

/// Finds an exit that is taken within `limit` trips.
pub(super) fn count(
    function: &Function,
    nest: &Nest,
    homes: &IdVec<Value, Option<Block>>,
    id: Loop,
    limit: usize,
) -> Option<Trips> {
    let header = nest.loops[id].header;
    let in_loop = |value| homes[value].is_some_and(|home| nest.loops.contains(id, home));
    let [first, next] = nest.header_args(function, id);
    let params = &function[header].params;
    [header, nest.latch(id)].into_iter().find_map(|exiting| {
        let exit_edge = nest.exit_edge(function, id, exiting)?;
        let Terminator::Branch(condition, _) = function[exiting].terminator else { return None };
        let mut trip = Trip { function, in_loop: &in_loop, params: FxHashMap::default() };
        let mut live: Vec<usize> = (0..params.len()).collect();
        for count in 1..=limit {
            let args = if count == 1 { first } else { next };
            let mut values = FxHashMap::default();
            live.retain(|&at| trip.value(args[at]).map(|known| values.insert(params[at], known)).is_some());
            trip.params = values;
            let taken = trip.value(condition).filter(|known| known.base.is_none())?;
            if usize::from(taken.bits == 0) == exit_edge {
                return Some(Trips { count, exiting, exit_edge });
            }
        }
        None
    })
}
