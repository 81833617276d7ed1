//! Strength reduction of addresses in innermost loops.
//!
//! An address is expanded into a polynomial in 64 bits, through the extensions that no-wrap promises allow. If that
//! is linear in the loop's counters, it becomes `base + offset + constant`: the base is computed before the loop,
//! and all addresses that move at one pace share the offset. A base that is alone at its pace moves itself.

use oxalis_ir::cfg::Loop;
use oxalis_ir::{BinaryOp, Block, Builder, CastOp, Function, IdVec, Op, Scalar, Type, Value, eval};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::form::Nest;
use crate::edit::homes;

/// The most instructions that are followed from one address.
const MAX_STEPS: u32 = 96;
const MAX_TERMS: usize = 12;
/// The most paces in a loop, each of which takes a register.
const MAX_PACES: usize = 6;

/// A value from outside the loop, and how it is extended to 64 bits.
type Factor = (Value, Option<CastOp>);

/// A sum of products with constant coefficients, in sorted order.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Polynomial(SmallVec<[(SmallVec<[Factor; 2]>, u64); 4]>);

impl Polynomial {
    fn term(factors: &[Factor], coefficient: u64) -> Self {
        Self(smallvec![(factors.into(), coefficient)]).plus(&Self::default())
    }

    fn plus(mut self, other: &Self) -> Self {
        for (factors, coefficient) in &other.0 {
            match self.0.binary_search_by(|term| term.0.cmp(factors)) {
                Ok(at) => self.0[at].1 = self.0[at].1.wrapping_add(*coefficient),
                Err(at) => self.0.insert(at, (factors.clone(), *coefficient)),
            }
        }
        self.0.retain(|term| term.1 != 0);
        self
    }

    fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        pairs.fold(Self::default(), |sum, (a, b)| {
            let mut factors: SmallVec<[Factor; 4]> = a.0.iter().chain(&b.0).copied().collect();
            factors.sort_unstable();
            sum.plus(&Self::term(&factors, a.1.wrapping_mul(b.1)))
        })
    }

    fn take_constant(&mut self) -> u64 {
        if self.0.first().is_some_and(|term| term.0.is_empty()) { self.0.remove(0).1 } else { 0 }
    }

    /// Removes the one pointer that the rest is added to.
    fn take_pointer(&mut self, function: &Function) -> Option<Value> {
        let at = self
            .0
            .iter()
            .position(|(factors, _)| factors.iter().any(|factor| function.ty(factor.0) == Type::PTR))?;
        Some(self.0.remove(at).0[0].0)
    }

    fn build(&self, builder: &mut Builder<'_>) -> Value {
        let mut sum = builder.constant(Type::I64, 0);
        for (factors, coefficient) in &self.0 {
            let mut product = builder.constant(Type::I64, 1);
            for &(value, extension) in factors {
                let wide = extension.map_or(value, |extension| builder.cast(extension, Scalar::I64, value));
                product = builder.binary(BinaryOp::Mul, product, wide);
            }
            product = builder.binary_constant(BinaryOp::Mul, product, *coefficient);
            sum = builder.binary(BinaryOp::Add, sum, product);
        }
        sum
    }
}

/// A value on the first trip, and what each trip adds to it.
#[derive(Clone)]
struct Linear {
    start: Polynomial,
    pace: Polynomial,
}

impl Linear {
    fn fixed(start: Polynomial) -> Self {
        Self { start, pace: Polynomial::default() }
    }

    fn plus(self, other: &Self) -> Self {
        Self { start: self.start.plus(&other.start), pace: self.pace.plus(&other.pace) }
    }

    fn times(&self, factor: &Polynomial) -> Self {
        Self { start: self.start.times(factor), pace: self.pace.times(factor) }
    }
}

struct Expander<'a> {
    function: &'a Function,
    nest: &'a Nest,
    homes: &'a IdVec<Value, Option<Block>>,
    id: Loop,
    known: FxHashMap<Factor, Option<Linear>>,
    steps: u32,
}

/// Whether an operation gives the same result on extended operands.
fn commutes_with(op: &Op, extension: Option<CastOp>) -> bool {
    match (op, extension) {
        (Op::Binary(_, wrap), Some(CastOp::SExt)) => wrap.nsw,
        (Op::Binary(_, wrap), Some(_)) => wrap.nuw,
        _ => extension.is_none(),
    }
}

impl Expander<'_> {
    fn is_inside(&self, value: Value) -> bool {
        self.homes
            .get(value)
            .is_some_and(|home| home.is_some_and(|home| self.nest.loops.contains(self.id, home)))
    }

    fn expand(&mut self, value: Value, extension: Option<CastOp>) -> Option<Linear> {
        if let Some(known) = self.known.get(&(value, extension)) {
            return known.clone();
        }
        self.steps = self.steps.checked_sub(1)?;
        let linear = self.expand_afresh(value, extension);
        let linear = linear.filter(|linear| linear.start.0.len() + linear.pace.0.len() <= MAX_TERMS);
        self.known.insert((value, extension), linear.clone());
        linear
    }

    fn expand_afresh(&mut self, value: Value, extension: Option<CastOp>) -> Option<Linear> {
        let inst = &self.function[value];
        let constant = |bits| Polynomial::term(&[], bits);
        let adds_constant = matches!(inst.op, Op::PtrAdd | Op::Binary(BinaryOp::Add, _))
            && self.function.as_constant(inst.args[1]).is_some();
        let exact = commutes_with(&inst.op, extension);
        Some(match (&inst.op, &inst.args[..]) {
            (&Op::Const(bits), _) if inst.ty != Type::PTR => Linear::fixed(constant(eval::cast(
                extension.unwrap_or(CastOp::ZExt),
                inst.ty.elem,
                Scalar::I64,
                bits,
            ))),
            _ if !(self.is_inside(value) || adds_constant && exact) => {
                Linear::fixed(Polynomial::term(&[(value, extension)], 1))
            }
            (Op::Param, _) => self.expand_counter(value, extension)?,
            (&Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)), &[a]) if extension.is_none() => {
                self.expand(a, Some(op))?
            }
            _ if !exact => return None,
            (Op::PtrAdd | Op::Binary(BinaryOp::Add, _), &[a, b]) => {
                self.expand(a, extension)?.plus(&self.expand(b, extension)?)
            }
            (Op::Binary(BinaryOp::Sub, _), &[a, b]) => {
                self.expand(a, extension)?.plus(&self.expand(b, extension)?.times(&constant(u64::MAX)))
            }
            (Op::Binary(BinaryOp::Shl, _), &[a, b]) => {
                let count =
                    self.function.as_constant(b).filter(|&count| count < inst.ty.elem.bits().into())?;
                self.expand(a, extension)?.times(&constant(1 << count))
            }
            (Op::Binary(BinaryOp::Mul, _), &[a, b]) => {
                match (self.expand(a, extension)?, self.expand(b, extension)?) {
                    (fixed, other) | (other, fixed) if fixed.pace.0.is_empty() => other.times(&fixed.start),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// Expands a parameter of the header to which each trip adds the same amount.
    fn expand_counter(&mut self, param: Value, extension: Option<CastOp>) -> Option<Linear> {
        let header = &self.function[self.nest.loops[self.id].header];
        let position = header.params.iter().position(|&own| own == param)?;
        let [first, next] = self.nest.header_args(self.function, self.id).map(|args| args[position]);
        let next = &self.function[next];
        let (Op::PtrAdd | Op::Binary(BinaryOp::Add, _), &[a, b]) = (&next.op, &next.args[..]) else {
            return None;
        };
        let step = if a == param { b } else { (b == param).then_some(a)? };
        if self.is_inside(step) || !commutes_with(&next.op, extension) {
            return None;
        }
        Some(Linear {
            start: self.expand(first, extension)?.start,
            pace: self.expand(step, extension)?.start,
        })
    }
}

/// The accesses that differ only in a constant, each with that constant.
struct Stream {
    base: Polynomial,
    accesses: Vec<(Value, u64)>,
}

/// Tells whether any address changed.
pub(crate) fn run(function: &mut Function) -> bool {
    let Some(nest) = Nest::of(function) else { return false };
    let homes = homes(function);
    let values = function.values.len();
    for id in nest.loops.loops.ids().filter(|&id| nest.is_innermost(id)) {
        let mut addresses = FxHashMap::default();
        for (pace, streams) in find_streams(function, &nest, &homes, id) {
            reduce(function, &nest, id, &pace, streams, &mut addresses);
        }
        for &block in &nest.loops[id].blocks {
            let mut builder = Builder::new(function, block);
            for inst in std::mem::take(&mut builder[block].insts) {
                if let Some(&Address { base, offset, constant }) = addresses.get(&inst) {
                    builder.loc = builder[inst].loc;
                    let moved = offset.map_or(base, |offset| builder.ptr_add(base, offset));
                    builder[inst].args[0] = builder.ptr_offset(moved, constant as i64);
                }
                builder[block].insts.push(inst);
            }
        }
    }
    function.values.len() != values
}

/// The loop's moving addresses, by pace.
fn find_streams(
    function: &Function,
    nest: &Nest,
    homes: &IdVec<Value, Option<Block>>,
    id: Loop,
) -> Vec<(Polynomial, Vec<Stream>)> {
    let mut expander = Expander { function, nest, homes, id, known: FxHashMap::default(), steps: 0 };
    let mut paces: Vec<(Polynomial, Vec<Stream>)> = Vec::new();
    let mut positions = FxHashMap::default();
    let warm = nest.loops[id].blocks.iter().filter(|&&block| !function[block].cold);
    for &inst in
        warm.flat_map(|&block| &function[block].insts).filter(|&&inst| function[inst].op.mem().is_some())
    {
        expander.steps = MAX_STEPS;
        let linear = expander.expand(function[inst].args[0], None);
        let Some(Linear { start: mut base, pace }) = linear.filter(|linear| !linear.pace.0.is_empty()) else {
            continue;
        };
        let constant = base.take_constant();
        let group = paces.iter().position(|(known, _)| *known == pace).unwrap_or(paces.len());
        if group == MAX_PACES {
            continue;
        } else if group == paces.len() {
            paces.push((pace, Vec::new()));
        }
        let streams = &mut paces[group].1;
        let at = *positions.entry((group, base.clone())).or_insert_with(|| {
            streams.push(Stream { base, accesses: Vec::new() });
            streams.len() - 1
        });
        streams[at].accesses.push((inst, constant));
    }
    paces
}

struct Address {
    base: Value,
    offset: Option<Value>,
    constant: u64,
}

/// Adds the counter for one pace, and notes the new address of each access.
fn reduce(
    function: &mut Function,
    nest: &Nest,
    id: Loop,
    pace: &Polynomial,
    streams: Vec<Stream>,
    addresses: &mut FxHashMap<Value, Address>,
) {
    let mut builder = Builder::new(function, nest.preheader(id));
    builder.loc = builder[streams[0].accesses[0].0].loc;
    let (step, is_shared) = (pace.build(&mut builder), streams.len() > 1);
    let counter = builder.add_param(nest.loops[id].header, if is_shared { Type::I64 } else { Type::PTR });
    let mut first = builder.constant(Type::I64, 0);
    for Stream { mut base, accesses } in streams {
        let pointer =
            base.take_pointer(&builder).expect("an address that expands is a pointer plus integers");
        let offset = base.build(&mut builder);
        let base = builder.ptr_add(pointer, offset);
        let (base, offset) = if is_shared {
            (base, Some(counter))
        } else {
            first = base;
            (counter, None)
        };
        addresses
            .extend(accesses.into_iter().map(|(inst, constant)| (inst, Address { base, offset, constant })));
    }
    builder.block = nest.latch(id);
    let next =
        if is_shared { builder.binary(BinaryOp::Add, counter, step) } else { builder.ptr_add(counter, step) };
    nest.pass_to_header(function, id, [first, next]);
}
