//! Checks types, edges and dominance in the reachable blocks.

use std::fmt;

use crate::abi::SUB_GROUP_SIZE;
use crate::cfg::{Cfg, Dominators};
use crate::{
    AtomicOp, BinaryOp, Block, CastOp, CompareOp, Function, IdVec, Inst, Linkage, Module, Op, Scalar,
    SubGroupOp, Terminator, Type, Value,
};

/// The first broken rule, with the function's text.
pub struct VerifyError(String);

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for VerifyError {}

/// Checks every function that has a body, and its references to the module.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let mut defined = module.functions.values().filter(|function| function.linkage != Linkage::Imported);
    defined.try_for_each(|function| check(Some(module), function))
}

/// Checks one function, but not its calls' signatures.
pub fn verify_function(function: &Function) -> Result<(), VerifyError> {
    check(None, function)
}

fn check(module: Option<&Module>, function: &Function) -> Result<(), VerifyError> {
    Verifier::new(module, function)
        .and_then(|verifier| verifier.cfg.order.iter().try_for_each(|&block| verifier.block(block)))
        .map_err(|problem| VerifyError(format!("{function}invalid IR in {}: {problem}", function.name)))
}

struct Verifier<'m> {
    module: Option<&'m Module>,
    function: &'m Function,
    cfg: Cfg,
    dominators: Dominators,
    /// Each placed value's block and position, parameters first.
    places: IdVec<Value, Option<(Block, usize)>>,
}

fn require(condition: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if condition { Ok(()) } else { Err(problem()) }
}

impl<'m> Verifier<'m> {
    fn new(module: Option<&'m Module>, function: &'m Function) -> Result<Self, String> {
        let cfg = Cfg::of(function);
        require(cfg.predecessors[Function::ENTRY].is_empty(), || "an edge leads to the entry".into())?;
        let mut places = IdVec::filled(None, function.values.len());
        for &block in &cfg.order {
            let data = &function[block];
            for (position, &value) in data.params.iter().chain(&data.insts).enumerate() {
                let op = &function[value].op;
                let belongs = !op.is_floating() && (*op == Op::Param) == (position < data.params.len());
                let once = places[value].replace((block, position)).is_none();
                require(belongs && once, || format!("{value} is misplaced in {block}"))?;
            }
        }
        Ok(Self { module, function, dominators: Dominators::of(&cfg), cfg, places })
    }

    fn block(&self, block: Block) -> Result<(), String> {
        let (function, data) = (self.function, &self.function[block]);
        for (index, &value) in data.insts.iter().enumerate() {
            let inst = &function[value];
            inst.args.iter().try_for_each(|&arg| self.available(arg, block, data.params.len() + index))?;
            require(self.is_well_typed(inst), || {
                format!(
                    "{value} in {block} is ill-typed: {} {:?} -> {}",
                    inst.op,
                    self.types(&inst.args),
                    inst.ty
                )
            })?;
        }
        data.terminator.uses().try_for_each(|value| self.available(value, block, usize::MAX))?;
        for edge in data.terminator.edges() {
            let matches = self.types(&edge.args) == self.types(&function[edge.to].params);
            require(matches, || format!("{block} passes the wrong arguments to {}", edge.to))?;
        }
        let well_typed = match data.terminator {
            Terminator::Jump(_) => true,
            Terminator::Branch(condition, _) => function.ty(condition) == Type::BOOL,
            Terminator::Return(value) => {
                value.map_or(Type::VOID, |value| function.ty(value)) == function.result
            }
        };
        require(well_typed, || format!("the terminator of {block} is ill-typed"))
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn available(&self, value: Value, block: Block, position: usize) -> Result<(), String> {
        let inst = &self.function[value];
        let available = match (&inst.op, self.places[value]) {
            (Op::Slot(slot), _) => self.function.slots.get(*slot).is_some(),
            (Op::Global(global), _) => self.module.is_none_or(|module| module.globals.get(*global).is_some()),
            (Op::Const(_) | Op::Lanes(_), _) => true,
            (_, Some((home, defined))) if home == block => defined < position,
            (_, Some((home, _))) => self.dominators.dominates(home, block),
            (_, None) => false,
        };
        require(available && inst.ty != Type::VOID, || format!("{value} is not available in {block}"))
    }

    fn is_well_typed(&self, inst: &Inst) -> bool {
        const PTR: Type = Type::PTR;
        let (ty, elem) = (inst.ty, inst.ty.elem);
        let mask = |of: Type| of.with_elem(Scalar::Bool);
        let storable = |ty: Type| !matches!(ty.elem, Scalar::Void | Scalar::Bool);
        let atomic = ty == Type::I32 || ty == Type::I64;
        let indexed = |indices: Type, scale: u8, data: Type, on: Type| {
            let index_fits = matches!(indices.elem, Scalar::I32 | Scalar::I64) && indices.lanes == data.lanes;
            index_fits && matches!(scale, 1 | 2 | 4 | 8) && storable(data) && on == mask(data)
        };
        let args = self.types(&inst.args);
        let fits = match (&inst.op, &args[..]) {
            (Op::Unary(op), &[a]) => a == ty && if op.is_float() { elem.is_float() } else { elem.is_int() },
            (Op::Binary(op, _), &[a, b]) => a == ty && b == ty && binary_accepts(*op, elem),
            (Op::Fma, &[a, b, c]) => [a, b, c] == [ty; 3] && elem.is_float(),
            (Op::Compare(op), &[a, b]) => {
                let ordered_bools = a.elem == Scalar::Bool && !matches!(op, CompareOp::Eq | CompareOp::Ne);
                a == b && ty == mask(a) && op.is_float() == a.elem.is_float() && !ordered_bools
            }
            (Op::Cast(op), &[a]) => a.lanes == ty.lanes && cast_accepts(*op, a.elem, elem),
            (Op::Bitcast, &[a]) => storable(a) && storable(ty) && a.bytes() == ty.bytes(),
            (Op::Select, &[on, a, b]) => (on == Type::BOOL || on == mask(ty)) && a == ty && b == ty,
            (Op::PtrAdd, &[a, b]) => a == ty && elem == Scalar::Ptr && b == ty.with_elem(Scalar::I64),
            (Op::Splat, &[a]) => a == ty.scalar() && ty.is_vector(),
            (Op::Build, lanes) => {
                ty.is_vector()
                    && lanes.len() == ty.lanes.into()
                    && lanes.iter().all(|&lane| lane == ty.scalar())
            }
            (Op::Extract(lane), &[a]) => a.is_vector() && *lane < a.lanes && ty == a.scalar(),
            (Op::Insert(lane), &[a, b]) => a == ty && a.is_vector() && *lane < a.lanes && b == a.scalar(),
            (Op::Shuffle(picks), &[a, b]) => {
                let in_range = picks.len() == ty.lanes.into() && picks.iter().all(|&pick| pick / 2 < a.lanes);
                a == b && a.elem == elem && a.is_vector() && ty.is_vector() && in_range
            }
            (Op::Permute, &[a, b]) => [a, b, ty] == [Type::I32.with_lanes(8); 3],
            (Op::Any | Op::All, &[a]) => a.elem == Scalar::Bool && ty == Type::BOOL,
            (Op::MaskBits, &[a]) => a.elem == Scalar::Bool && ty == Type::I64,
            (Op::Load(_), &[PTR]) => storable(ty),
            (Op::Store(_), &[PTR, data]) => storable(data) && ty == Type::VOID,
            (Op::MaskedLoad(_), &[PTR, on]) => storable(ty) && on == mask(ty),
            (Op::MaskedStore(_), &[PTR, data, on]) => storable(data) && on == mask(data) && ty == Type::VOID,
            (Op::Gather(_, scale), &[PTR, indices, on]) => indexed(indices, *scale, ty, on),
            (Op::Scatter(_, scale), &[PTR, indices, data, on]) => {
                indexed(indices, *scale, data, on) && ty == Type::VOID
            }
            (Op::Copy { .. }, &[PTR, PTR]) | (Op::Zero(..), &[PTR]) | (Op::Fence | Op::Barrier, &[]) => {
                ty == Type::VOID
            }
            (Op::Atomic(AtomicOp::FAdd, _), &[PTR, a]) => (ty == Type::F32 || ty == Type::F64) && a == ty,
            (Op::Atomic(AtomicOp::Exchange, _), &[PTR, a]) => (atomic || ty == Type::I16) && a == ty,
            (Op::Atomic(..), &[PTR, a]) => atomic && a == ty,
            (Op::CompareExchange(_), &[PTR, a, b]) => (atomic || ty == Type::I16) && a == ty && b == ty,
            (Op::SubGroup(op), args) => match (op, args) {
                (SubGroupOp::Values, &[a]) => storable(a) && a == ty.scalar() && ty.lanes == SUB_GROUP_SIZE,
                (SubGroupOp::Shuffle, &[a, Type::I32]) => storable(a) && a == ty && !a.is_vector(),
                (SubGroupOp::Ballot, &[Type::BOOL]) => ty == Type::I32,
                (SubGroupOp::Barrier, &[]) => ty == Type::VOID,
                _ => false,
            },
            (Op::Query(_, dimension), &[]) => *dimension < 3 && ty == Type::I64,
            (Op::Call(callee), args) => self.module.is_none_or(|module| {
                module.functions.get(*callee).is_some_and(|callee| {
                    callee.result == ty
                        && callee.params().iter().map(|&param| callee.ty(param)).eq(args.iter().copied())
                })
            }),
            (Op::Host { .. }, args) => {
                ty == Type::I64 && args.len() <= 6 && args.iter().all(|&arg| arg == ty)
            }
            _ => false,
        };
        fits && (1..=Type::MAX_LANES).contains(&ty.lanes)
    }
}

fn binary_accepts(op: BinaryOp, elem: Scalar) -> bool {
    match op {
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => elem.is_int() || elem == Scalar::Bool,
        _ if op.is_float() => elem.is_float(),
        _ => elem.is_int(),
    }
}

fn cast_accepts(op: CastOp, from: Scalar, to: Scalar) -> bool {
    match op {
        CastOp::Trunc => from.is_int() && to.is_int() && from.bits() > to.bits(),
        CastOp::ZExt | CastOp::SExt => {
            (from.is_int() || from == Scalar::Bool) && to.is_int() && from.bits() < to.bits()
        }
        CastOp::FToS | CastOp::FToU => from.is_float() && to.is_int(),
        CastOp::SToF | CastOp::UToF => from.is_int() && to.is_float(),
        CastOp::FConvert => from.is_float() && to.is_float() && from != to,
        CastOp::HalfToFloat => (from, to) == (Scalar::I16, Scalar::F32),
        CastOp::FloatToHalf => (from, to) == (Scalar::F32, Scalar::I16),
    }
}

#[cfg(test)]
mod tests {
    fn problem(body: &str) -> String {
        let module = crate::parse(&format!("fn f -> void {{\n{body}\n}}")).unwrap();
        super::verify(&module).unwrap_err().to_string().lines().last().unwrap().to_owned()
    }

    #[test]
    fn broken_rules_are_named() {
        assert!(
            problem("b0(a: i32):\n x: i32 = add a, 1:i64\n return").contains("ill-typed: add [i32, i64]")
        );
        assert!(problem("b0(a: i32): jump b1(a)\n b1: return").contains("wrong arguments to b1"));
        assert!(problem("b0: jump b0").contains("an edge leads to the entry"));
        let undominated = "b0(c: bool): branch c, b1, b2\n b1:\n x: i64 = local_id.0\n jump b2\n\
                           b2:\n y: i64 = clz x\n return";
        assert!(problem(undominated).contains("not available in b2"));
    }
}
