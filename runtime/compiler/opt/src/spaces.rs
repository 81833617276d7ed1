//! Narrows generic accesses to a named address space, and answers `to_global` and its kin, wherever every
//! origin of the pointer is in that space.

use oxalis_ir::{ArgKind, Function, Global, GlobalId, IdVec, Inst, Mem, Op, Space, Type, Value};
use rustc_hash::FxHashMap;

/// Returns whether it answered a question about a pointer, which leaves something to fold.
pub(crate) fn run(function: &mut Function, globals: &IdVec<GlobalId, Global>) -> bool {
    let is_generic = |mem: Mem| mem.space == Space::Generic;
    let is_open = |inst: &Inst| match inst.op {
        Op::Copy { to, from, .. } => is_generic(to) || is_generic(from),
        ref op => op.mem().is_some_and(is_generic) || asks_for_space(op),
    };
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    let open: Vec<Value> = insts.copied().filter(|&value| is_open(&function[value])).collect();
    if open.is_empty() {
        return false;
    }
    let spaces = spaces(function, globals);
    let named = |pointer: Value| spaces[pointer].filter(|&space| space != Space::Generic);
    let mut answers = FxHashMap::default();
    for value in open {
        let Inst { op, args, .. } = &mut function[value];
        for (mem, &pointer) in accesses(op).zip(args.iter()).filter(|(mem, _)| is_generic(**mem)) {
            mem.space = named(pointer).unwrap_or(Space::Generic);
        }
        let address = &function[function[value].args[0]];
        if asks_for_space(&function[value].op)
            && address.op == Op::Bitcast
            && let Some(space) = named(address.args[0])
        {
            answers.insert(value, function.constant(Type::I64, space as u64));
        }
    }
    if !answers.is_empty() {
        function.map_uses(|value| answers.get(&value).copied().unwrap_or(value));
    }
    !answers.is_empty()
}

fn asks_for_space(op: &Op) -> bool {
    matches!(*op, Op::Host { index, .. }
        if oxalis_host::FUNCTIONS.get(usize::from(index)).is_some_and(|host| host.name == oxalis_host::space::SPACE_OF))
}

/// How an instruction touches the memory at each of its leading operands.
fn accesses(op: &mut Op) -> impl Iterator<Item = &mut Mem> {
    let accesses = match op {
        Op::Load(mem) | Op::Store(mem) | Op::Zero(mem, _) | Op::Atomic(_, mem) | Op::CompareExchange(mem) => {
            [Some(mem), None]
        }
        Op::Copy { to, from, .. } => [Some(to), Some(from)],
        _ => [None, None],
    };
    accesses.into_iter().flatten()
}

/// The space of each pointer: `Generic` if it has origins in several or an unknown one, and none if it is only null.
///
/// Spaces spread from the origins along the uses. A value changes at most twice, so this takes linear time.
fn spaces(function: &Function, globals: &IdVec<GlobalId, Global>) -> IdVec<Value, Option<Space>> {
    let mut users = IdVec::filled(Vec::new(), function.values.len());
    for block in function.blocks.values() {
        for &value in &block.insts {
            let sources = match function[value].op {
                Op::PtrAdd => &function[value].args[..1],
                Op::Select if function.ty(value) == Type::PTR => &function[value].args[1..],
                _ => continue,
            };
            sources.iter().for_each(|&source| users[source].push(value));
        }
        for edge in block.terminator.edges() {
            for (&arg, &param) in edge.args.iter().zip(&function[edge.to].params) {
                users[arg].extend((function.ty(param) == Type::PTR).then_some(param));
            }
        }
    }
    let mut spaces = IdVec::filled(None, function.values.len());
    let mut arriving = origins(function, globals);
    while let Some((value, space)) = arriving.pop() {
        let joined = if spaces[value].is_none_or(|known| known == space) { space } else { Space::Generic };
        if spaces[value].replace(joined) != Some(joined) {
            arriving.extend(users[value].iter().map(|&user| (user, joined)));
        }
    }
    spaces
}

/// The pointers that are not derived from others, each with its space.
fn origins(function: &Function, globals: &IdVec<GlobalId, Global>) -> Vec<(Value, Space)> {
    let of_parameter = |index: usize| match function.kernel.as_ref().map(|kernel| kernel.args[index].kind) {
        Some(ArgKind::Global) => Space::Global,
        Some(ArgKind::Local) => Space::Local,
        Some(ArgKind::Aggregate { .. }) => Space::Private,
        _ => Space::Generic,
    };
    let of_value = |(value, inst): (Value, &Inst)| {
        let space = match inst.op {
            Op::Param | Op::PtrAdd | Op::Select | Op::Const(0) => return None,
            Op::Slot(_) => Space::Private,
            Op::Global(id) => globals.get(id).map_or(Space::Generic, |global| global.space),
            _ => Space::Generic,
        };
        Some((value, space))
    };
    let parameters = function.params().iter().enumerate().map(|(index, &param)| (param, of_parameter(index)));
    parameters
        .chain(function.values.iter().filter(|(_, inst)| inst.ty == Type::PTR).filter_map(of_value))
        .collect()
}
