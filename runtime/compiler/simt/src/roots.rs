//! Traces each pointer back to its *root*: the argument, slot or loaded pointer that it is an offset from.
//! Where pointers with different roots meet, the result is a root itself.

use oxalis_ir::{ArgKind, BinaryOp, Block, Function, IdVec, KernelArg, Op, Type, Value};

use crate::flow::Incoming;

/// The root of each pointer.
pub type Roots = IdVec<Value, Option<Value>>;

/// Finds the roots. `order` has every block after its dominators.
pub fn find(function: &Function, order: &[Block], incoming: &Incoming) -> Roots {
    let is_source = |value: Value| function[value].op.is_floating() && function.ty(value) == Type::PTR;
    let mut roots: Roots = function.values.ids().map(|value| is_source(value).then_some(value)).collect();
    let pointers = pointers(function, order);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &value in &pointers {
            let inst = &function[value];
            let merged = |sources: &mut dyn Iterator<Item = Value>| {
                // Starting from the old root makes any change final, so the passes end.
                let all = sources.filter_map(|source| roots[source]).chain(roots[value]);
                all.reduce(|a, b| if a == b { a } else { value })
            };
            let root = match (&inst.op, incoming.get(&value)) {
                (Op::PtrAdd, _) => roots[inst.args[0]],
                (Op::Select, _) => merged(&mut inst.args[1..].iter().copied()),
                (_, Some(arguments)) => merged(&mut arguments.iter().map(|&(argument, _)| argument)),
                _ => Some(value),
            };
            changed |= std::mem::replace(&mut roots[value], root) != root;
        }
    }
    roots
}

/// Marks the pointers that may lead outside the launch's own objects, such as those read from shared memory.
pub fn foreign(
    function: &Function,
    order: &[Block],
    incoming: &Incoming,
    roots: &Roots,
) -> IdVec<Value, bool> {
    let is_image = |pointer: Value| {
        let argument = roots[pointer].and_then(|root| argument(function, root));
        argument.is_some_and(|argument| matches!(argument.kind, ArgKind::Image(_)))
    };
    let mut foreign = IdVec::filled(false, function.values.len());
    let pointers = pointers(function, order);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &value in &pointers {
            let inst = &function[value];
            let is_foreign = match (&inst.op, incoming.get(&value)) {
                (Op::PtrAdd | Op::Select, _) => inst.args.iter().any(|&arg| foreign[arg]),
                (Op::Param, arguments) => {
                    arguments.into_iter().flatten().any(|&(argument, _)| foreign[argument])
                }
                _ => !stems_from(function, value, 4, &|source| match function[source].op {
                    // An image's descriptor has the address of its pixels.
                    Op::Load(_) => is_image(function[source].args[0]),
                    _ => source != value && function.ty(source) == Type::PTR && !foreign[source],
                }),
            };
            changed |= is_foreign && !std::mem::replace(&mut foreign[value], true);
        }
    }
    foreign
}

/// Whether a value passes a test, or comes from one that does by a few steps such as aligning it. A distance that
/// is only known at run time may lead to any other object.
fn stems_from(function: &Function, value: Value, steps: u32, test: &dyn Fn(Value) -> bool) -> bool {
    let inst = &function[value];
    let is_step = match inst.op {
        Op::Bitcast => true,
        Op::Binary(BinaryOp::Add | BinaryOp::And, _) => {
            function.as_constant(inst.args[1]).is_some_and(|bits| i32::try_from(bits as i64).is_ok())
        }
        _ => false,
    };
    test(value) || is_step && steps > 0 && stems_from(function, inst.args[0], steps - 1, test)
}

fn pointers(function: &Function, order: &[Block]) -> Vec<Value> {
    let values = order.iter().flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
    values.copied().filter(|&value| function.ty(value) == Type::PTR).collect()
}

/// The kernel's argument that a root is, if any.
pub fn argument(function: &Function, root: Value) -> Option<&KernelArg> {
    let index = function.params().iter().position(|&param| param == root)?;
    function.kernel.as_ref()?.args.get(index)
}
