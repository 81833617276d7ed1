//! Finds the loops whose trips can run side by side.
//!
//! Such a loop has none inside it, leaves only from its latch when a counter reaches a limit, and carries nothing
//! from trip to trip but counters and integer reductions. Its stores go to evenly spaced places.

use oxalis_ir::cfg::{Cfg, Dominators, Loop, Loops};
use oxalis_ir::{BinaryOp, Block, CastOp, CompareOp, Function, IdVec, Op, Space, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::{Incoming, homes, incoming};
use crate::roots::{self, Roots};
use crate::widen::spread;

/// Longer loops are left alone, to keep builds fast.
const MAX_SIZE: usize = 400;

/// The most pairs of accesses that are tested for overlap at run time.
const MAX_HAZARDS: usize = 16;

/// What a loop's header parameter is.
#[derive(Clone, Copy, Debug)]
pub enum Carried {
    /// It grows by this much in each trip.
    Counter(i64),
    /// It gathers values with this operation, and nothing in the loop looks at it.
    Reduction(BinaryOp),
}

/// A load or store whose address grows by `step` in each trip, modulo 2^32.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub address: Value,
    pub bytes: u32,
    pub step: i32,
}

/// The test at the latch: the loop goes on while `op` holds between a counter's next value and `limit`.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub op: CompareOp,
    /// The counter's place among the header's parameters.
    pub counter: usize,
    pub step: i64,
    pub limit: Value,
}

/// A loop that can be cut into strips.
pub struct Candidate {
    /// The header first, and the latch last.
    pub blocks: Vec<Block>,
    /// One per parameter of the header.
    pub carried: Vec<Carried>,
    pub bound: Bound,
    /// The loop's instructions whose results grow evenly, in order.
    pub linear: Vec<Value>,
    /// Each store with an access that it might overlap.
    pub hazards: Vec<[Stream; 2]>,
    /// The root of each pointer that comes into the loop.
    pub roots: FxHashMap<Value, Value>,
}

struct Survey<'a> {
    function: &'a Function,
    loops: Loops,
    home: IdVec<Value, Block>,
    incoming: Incoming,
    roots: Roots,
    foreign: IdVec<Value, bool>,
}

/// Finds the candidates in a function that reaches only small objects of its own.
pub fn find(function: &Function) -> Vec<Candidate> {
    let cfg = Cfg::of(function);
    let loops = Loops::of(&cfg, &Dominators::of(&cfg));
    if loops.irreducible || loops.loops.is_empty() {
        return Vec::new();
    }
    let (home, incoming) = (homes(function, &cfg.order), incoming(function, &cfg.order));
    let roots = roots::find(function, &cfg.order, &incoming);
    let foreign = roots::foreign(function, &cfg.order, &incoming, &roots);
    let survey = Survey { function, loops, home, incoming, roots, foreign };
    survey.loops.loops.ids().filter_map(|id| survey.candidate(id)).collect()
}

impl Survey<'_> {
    fn is_inside(&self, id: Loop, value: Value) -> bool {
        self.loops.innermost(self.home[value]) == Some(id)
    }

    fn constant(&self, value: Value) -> Option<i64> {
        Some(self.function.ty(value).elem.signed(self.function.as_constant(value)?))
    }

    fn insts(&self, id: Loop) -> impl Iterator<Item = Value> + '_ {
        self.loops[id].blocks.iter().flat_map(|&block| &self.function[block].insts).copied()
    }

    fn candidate(&self, id: Loop) -> Option<Candidate> {
        let (function, data) = (self.function, &self.loops[id]);
        let (&latch, others) = data.blocks.split_last()?;
        let stays = |&block: &Block| {
            function[block].terminator.edges().iter().all(|edge| self.loops.innermost(edge.to) == Some(id))
        };
        let has_lanes = |value: Value| match function[value].op {
            _ if function.ty(value).is_vector() => false,
            _ if function[value].args.iter().any(|&arg| function.ty(arg).is_vector()) => false,
            Op::Load(mem) | Op::Store(mem) => !mem.volatile,
            Op::Query(..) => false,
            ref op => op.is_pure(),
        };
        let is_simple = data.latches == [latch] && others.iter().all(stays) && !function[data.header].cold;
        (is_simple && self.insts(id).count() <= MAX_SIZE && self.insts(id).all(has_lanes)).then_some(())?;

        let Terminator::Branch(condition, [back, _]) = &function[latch].terminator else { return None };
        let (params, nexts) =
            (&function[data.header].params, (back.to == data.header).then_some(&back.args)?);
        let classify = |(&param, &next)| match self.step_of_counter(param, next) {
            Some(step) => Some(Carried::Counter(step)),
            None => self.reduction(id, param, next).map(Carried::Reduction),
        };
        let carried: Vec<_> = params.iter().zip(nexts).map(classify).collect::<Option<_>>()?;
        let bound = self.bound(id, *condition, nexts, &carried)?;
        let steps = self.steps(id, &carried);
        let inputs = self.insts(id).flat_map(|inst| function[inst].args.iter().copied());
        let edges = data.blocks.iter().flat_map(|&block| function[block].terminator.uses());
        let is_pointer_input = |&value: &Value| {
            function.ty(value) == Type::PTR && (!self.is_inside(id, value) || params.contains(&value))
        };
        let is_at_hand = |root: &Value| {
            self.loops
                .innermost(self.home[*root])
                .is_none_or(|home| home != id && self.loops.contains(home, latch))
        };
        let root = |pointer| Some((pointer, self.roots[pointer].filter(is_at_hand)?));
        Some(Candidate {
            hazards: self.hazards(id, &steps)?,
            roots: inputs.chain(edges).filter(is_pointer_input).map(root).collect::<Option<_>>()?,
            linear: self.insts(id).filter(|inst| steps.contains_key(inst)).collect(),
            blocks: data.blocks.clone(),
            carried,
            bound,
        })
    }

    fn step_of_counter(&self, param: Value, next: Value) -> Option<i64> {
        let inst = &self.function[next];
        let adds = matches!(inst.op, Op::Binary(BinaryOp::Add, _) | Op::PtrAdd) && inst.args[0] == param;
        adds.then(|| self.constant(inst.args[1]))?.filter(|step| (1..1 << 16).contains(&step.unsigned_abs()))
    }

    /// The operation of a reduction, if all that depends on `param` is links of one that leads to `next`.
    fn reduction(&self, id: Loop, param: Value, next: Value) -> Option<BinaryOp> {
        use BinaryOp::*;
        let (function, data) = (self.function, &self.loops[id]);
        let (mut links, mut ops) = (FxHashSet::from_iter([param]), FxHashSet::default());
        for &block in &data.blocks {
            for merged in function[block].params.iter().filter(|_| block != data.header) {
                let arguments = &self.incoming[merged];
                match arguments.iter().filter(|(argument, _)| links.contains(argument)).count() {
                    0 => {}
                    count if count == arguments.len() => _ = links.insert(*merged),
                    _ => return None,
                }
            }
            for &value in &function[block].insts {
                let linked: Vec<bool> = function[value].args.iter().map(|arg| links.contains(arg)).collect();
                match (&function[value].op, &linked[..]) {
                    _ if !linked.contains(&true) => continue,
                    (Op::Select, [false, true, true]) => {}
                    (Op::Binary(Sub, _), [true, false]) => _ = ops.insert(Add),
                    (&Op::Binary(op @ (Add | And | Or | Xor | SMin | SMax | UMin | UMax), _), [a, b])
                        if a != b =>
                    {
                        ops.insert(op);
                    }
                    _ => return None,
                }
                links.insert(value);
            }
        }
        let passed = &function[data.latches[0]].terminator.edges()[0].args;
        let is_closed = passed.iter().filter(|arg| links.contains(arg)).eq([&next]);
        (is_closed && function.ty(param).elem.is_int() && ops.len() == 1).then(|| ops.into_iter().next())?
    }

    fn bound(&self, id: Loop, condition: Value, nexts: &[Value], carried: &[Carried]) -> Option<Bound> {
        let (&Op::Compare(op), &[a, b]) = (&self.function[condition].op, &self.function[condition].args[..])
        else {
            return None;
        };
        [(a, b, true), (b, a, false)].into_iter().find_map(|(next, limit, rises)| {
            let counter = nexts.iter().position(|&value| value == next)?;
            let Carried::Counter(step) = carried[counter] else { return None };
            let approaches = op == CompareOp::Ne || op != CompareOp::Eq && rises == (step > 0);
            (approaches && !self.is_inside(id, limit)).then_some(Bound { op, counter, step, limit })
        })
    }

    /// How much values of the loop grow in each trip, modulo 2^32, where that is a constant.
    fn steps(&self, id: Loop, carried: &[Carried]) -> FxHashMap<Value, i32> {
        let function = self.function;
        let is_index = |value: Value| matches!(function.ty(value), Type::I32 | Type::I64 | Type::PTR);
        let mut steps = FxHashMap::default();
        for (&param, carried) in function[self.loops[id].header].params.iter().zip(carried) {
            if let (&Carried::Counter(step), true) = (carried, is_index(param)) {
                steps.insert(param, step as i32);
            }
        }
        for value in self.insts(id).filter(|&value| is_index(value)) {
            let args = &function[value].args;
            let of = |index: usize| match args[index] {
                arg if self.is_inside(id, arg) => steps.get(&arg).copied(),
                _ => Some(0),
            };
            let step = || match function[value].op {
                Op::PtrAdd | Op::Binary(BinaryOp::Add, _) => Some(of(0)?.wrapping_add(of(1)?)),
                Op::Binary(BinaryOp::Sub, _) => Some(of(0)?.wrapping_sub(of(1)?)),
                Op::Binary(BinaryOp::Mul, _) => Some(of(0)?.wrapping_mul(self.constant(args[1])? as i32)),
                Op::Binary(BinaryOp::Shl, _) => of(0)?.checked_shl(self.constant(args[1])?.try_into().ok()?),
                Op::Cast(CastOp::Trunc | CastOp::SExt | CastOp::ZExt) => of(0),
                _ => None,
            };
            steps.extend(step().map(|step| (value, step)));
        }
        steps
    }

    /// The pairs to test at run time, unless the accesses are unsuitable.
    fn hazards(&self, id: Loop, steps: &FxHashMap<Value, i32>) -> Option<Vec<[Stream; 2]>> {
        let function = self.function;
        let stream = |access: Value| {
            let (address, args) = (function[access].args[0], &function[access].args);
            let ty = function.ty(args.get(1).copied().unwrap_or(access));
            let step = if self.is_inside(id, address) { *steps.get(&address)? } else { 0 };
            (step == 0 || spread(step.into(), ty).is_some()).then_some(Stream {
                address,
                bytes: ty.bytes(),
                step,
            })
        };
        let accesses: Vec<Value> = self.insts(id).filter(|&inst| function[inst].op.mem().is_some()).collect();
        let scattered = accesses.iter().filter(|&&access| stream(access).is_none()).count();
        let is_own = |&access: &Value| !self.foreign[function[access].args[0]];
        (2 * scattered < accesses.len().max(1) && accesses.iter().all(is_own)).then_some(())?;

        let mut hazards = Vec::new();
        for &store in accesses.iter().filter(|&&access| !function[access].op.is_load()) {
            let written = stream(store).filter(|stream| stream.step != 0)?;
            let is_other = |&&other: &&Value| function[other].op.is_load() || other < store;
            for &other in accesses.iter().filter(is_other).filter(|&&other| self.may_overlap(store, other)) {
                hazards.push([written, stream(other)?]);
                (hazards.len() <= MAX_HAZARDS).then_some(())?;
            }
        }
        Some(hazards)
    }

    fn may_overlap(&self, a: Value, b: Value) -> bool {
        let function = self.function;
        let spaces = [a, b].map(|access| function[access].op.mem().map(|mem| mem.space));
        let roots = [a, b].map(|access| self.roots[function[access].args[0]]);
        let is_exclusive = |root: Option<Value>| match function[root?].op {
            Op::Slot(_) => Some(true),
            _ => roots::argument(function, root?).map(|arg| arg.is_restrict),
        };
        let are_apart =
            matches!(roots.map(is_exclusive), [Some(a), Some(b)] if a || b) && roots[0] != roots[1];
        !are_apart && (spaces[0] == spaces[1] || spaces.contains(&Some(Space::Generic)))
    }
}
