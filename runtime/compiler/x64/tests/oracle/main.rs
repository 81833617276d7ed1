//! Generated code must leave the same bytes in memory as the interpreter. `OXALIS_TEST_SEEDS=N` runs N times as many.
#![cfg(target_arch = "x86_64")]

mod generate;
mod guard;

use generate::{ELEMENTS, GLOBAL, Generator, check, operations};
use oxalis_ir::*;

const LANES: [u8; 12] = [1, 2, 3, 4, 5, 8, 12, 16, 24, 32, 33, 64];

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("OXALIS_TEST_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

#[test]
fn every_operation_at_every_type() {
    for seed in seeds(1) {
        for ty in ELEMENTS.into_iter().flat_map(|elem| LANES.map(|lanes| Type::new(elem, lanes))) {
            check(seed << 16 | (ty.elem as u64) << 8 | u64::from(ty.lanes), Module::default(), |g| {
                for op in
                    operations(ty).into_iter().flat_map(|op| vec![op; (24 / ty.lanes).clamp(1, 6).into()])
                {
                    g.apply(op, ty, true);
                    g.known.drain(..g.known.len().saturating_sub(6));
                }
            });
        }
    }
}

fn random_type(g: &mut Generator, lanes: u8) -> Type {
    Type::new(g.random.pick(&ELEMENTS), g.random.pick(&[1, lanes, lanes]))
}

fn random_operations(g: &mut Generator, lanes: u8) {
    for _ in 0..g.random.below(10) {
        let ty = random_type(g, lanes);
        let (op, store) = (g.random.pick(&operations(ty)), g.random.below(2) == 0);
        g.apply(op, ty, store);
    }
}

/// Any block may lead to any other, so that most graphs are irreducible. A counter ends the walk.
#[test]
fn random_control_flow() {
    for seed in seeds(60) {
        check(seed, Module::default(), |g| {
            let lanes = g.random.pick(&LANES[1..8]);
            random_operations(g, lanes);
            let everywhere = g.known.clone();
            let types: Vec<Type> = (0..g.random.below(20)).map(|_| random_type(g, lanes)).collect();
            let blocks: Vec<Block> = (0..2 + g.random.below(if seed % 10 == 0 { 40 } else { 5 }))
                .map(|_| g.b.add_block())
                .collect();
            let edge = |g: &mut Generator, fuel: Value| Edge {
                to: g.random.pick(&blocks),
                args: [fuel].into_iter().chain(types.iter().map(|&ty| g.operand(ty))).collect(),
            };
            let fuel = g.b.constant(Type::I32, 12);
            let first = edge(g, fuel);
            g.b.terminate(Terminator::Jump(first));
            for &block in &blocks {
                let (fuel, [onward, exit]) =
                    (g.b.add_param(block, Type::I32), [(); 2].map(|()| g.b.add_block()));
                let params: Vec<Value> = types.iter().map(|&ty| g.b.add_param(block, ty)).collect();
                g.known = [&everywhere[..], &params].concat();
                (g.b.block, g.b[block].cold) = (block, g.random.below(5) == 0);
                random_operations(g, lanes);
                let (fuel, zero) = (g.b.binary_constant(BinaryOp::Sub, fuel, 1), g.b.constant(Type::I32, 0));
                let is_spent = g.b.compare(CompareOp::Eq, fuel, zero);
                g.b.branch(is_spent, exit, onward);
                g.b.block = exit;
                params.into_iter().for_each(|param| g.store(param, param));
                g.b.block = onward;
                let (condition, edges) = (g.operand(Type::BOOL), [edge(g, fuel), edge(g, fuel)]);
                g.b.terminate(Terminator::Branch(condition, edges));
            }
        });
    }
}

#[test]
fn calls_pass_any_number_of_any_type() {
    for seed in seeds(30) {
        let mut random = generate::Random(seed);
        let count = 1 + random.below(24);
        let types: Vec<Type> =
            (0..count).map(|_| Type::new(random.pick(&ELEMENTS), random.pick(&[1, 1, 3, 8, 64]))).collect();
        let mut module = Module::default();
        for (index, &ty) in types.iter().enumerate().rev().take(3) {
            let mut callee = Function::new("pick", &types, ty);
            callee[Function::ENTRY].terminator = Terminator::Return(Some(callee.params()[index]));
            module.functions.push(callee);
        }
        check(seed, module, |g| {
            for (callee, &ty) in types.iter().rev().take(3).enumerate() {
                let args: Vec<Value> = types.iter().map(|&ty| g.operand(ty)).collect();
                let result = g.b.push(Op::Call(FuncId(callee as u32)), ty, &args);
                g.store(result, result);
            }
        });
    }
}

#[test]
fn copies_through_slots_of_every_size() {
    check(0, Module::default(), |g| {
        for bytes in (0..70).chain([255, 256, 257, 511, 512, 1000]) {
            let (slot, source) = (g.b.add_slot(bytes * 9, 512), g.input(Scalar::I8));
            let target = g.output(bytes as usize, slot);
            g.b.push(Op::Copy { to: GLOBAL, from: GLOBAL, bytes }, Type::VOID, &[slot, source]);
            g.b.push(Op::Zero(GLOBAL, bytes / 3), Type::VOID, &[slot]);
            g.b.push(Op::Copy { to: GLOBAL, from: GLOBAL, bytes }, Type::VOID, &[target, slot]);
            let address = g.b.bitcast(Type::I64, slot);
            let misalignment = g.b.binary_constant(BinaryOp::And, address, 511);
            g.store(misalignment, slot);
        }
    });
}

#[test]
fn addresses_fold_to_the_same_place() {
    for seed in seeds(5) {
        check(seed, Module::default(), |g| {
            for _ in 0..50 {
                let mut pointer = g.input(Scalar::I32);
                for _ in 0..g.random.below(3) {
                    let any = g.load(Type::I64);
                    let mut offset = g.b.binary_constant(BinaryOp::And, any, 3);
                    for _ in 0..g.random.below(4) {
                        let (op, by) =
                            g.random.pick(&[(BinaryOp::Add, -3), (BinaryOp::Shl, 2), (BinaryOp::Mul, 2)]);
                        offset = g.b.binary_constant(op, offset, by as u64);
                    }
                    let detour = g.random.pick(&[4, 1 << 28, 1 << 40]);
                    pointer = g.b.ptr_offset(pointer, detour);
                    pointer = g.b.ptr_add(pointer, offset);
                    pointer = g.b.ptr_offset(pointer, -detour);
                }
                let value = g.b.load(GLOBAL, Type::I32, pointer);
                g.store(value, value);
            }
        });
    }
}

#[test]
fn atomics_give_the_old_value_and_store_the_new() {
    for seed in seeds(8) {
        check(seed, Module::default(), |g| {
            let types = |op: &Op| -> &'static [Type] {
                match op {
                    Op::Atomic(op, _) if op.binary().is_some_and(|op| op.is_float()) => {
                        &[Type::F32, Type::F64]
                    }
                    _ => &[Type::I32, Type::I64],
                }
            };
            let ops =
                AtomicOp::ALL.iter().map(|&op| Op::Atomic(op, GLOBAL)).chain([Op::CompareExchange(GLOBAL)]);
            for (op, ty) in ops.flat_map(|op| types(&op).iter().map(move |&ty| (op.clone(), ty))) {
                let [first, a, b] = [(); 3].map(|()| g.operand(ty));
                let cell = g.output(8, first);
                g.b.store(GLOBAL, cell, first);
                let count = if matches!(op, Op::Atomic(..)) { 2 } else { 3 };
                let old = g.b.push(op, ty, &[cell, g.random.pick(&[first, a]), b][..count]);
                g.b.push(Op::Fence, Type::VOID, &[]);
                if seed % 2 == 0 {
                    g.store(old, old);
                }
            }
        });
    }
}

#[test]
fn host_calls_keep_live_values_in_hot_and_cold_blocks() {
    let index = oxalis_host::FUNCTIONS.iter().position(|function| function.name == "fmod").unwrap() as u16;
    for seed in seeds(8) {
        check(seed, Module::default(), |g| {
            let live: Vec<Value> =
                [Type::I64, Type::F32.with_lanes(8)].repeat(14).into_iter().map(|ty| g.load(ty)).collect();
            let [call, after] = [(); 2].map(|()| g.b.add_block());
            g.b.jump(call, &[]);
            (g.b.block, g.b[call].cold) = (call, seed % 2 == 0);
            let args =
                [1e30f64, 3.0, 1.0, 0.0, 0.0, 0.0].map(|number| g.b.constant(Type::I64, number.to_bits()));
            let result = g.b.push(Op::Host { index, pure: true }, Type::I64, &args);
            g.b.jump(after, &[]);
            g.b.block = after;
            live.into_iter().chain([result]).for_each(|value| g.store(value, value));
        });
    }
}

/// Counted loops, one after another, that carry and read more values than there are registers.
#[test]
fn loops_under_register_pressure() {
    for seed in seeds(20) {
        check(seed, Module::default(), |g| {
            let types: Vec<Type> = (0..20).map(|_| random_type(g, 8)).collect();
            for _ in 0..3 {
                let [header, exit] = [(); 2].map(|()| g.b.add_block());
                let arguments = |g: &mut Generator, count: Value| -> Vec<Value> {
                    [count].into_iter().chain(types.iter().map(|&ty| g.operand(ty))).collect()
                };
                let zero = g.b.constant(Type::I32, 0);
                let first = arguments(g, zero);
                g.b.jump(header, &first);
                g.b.block = header;
                let count = g.b.add_param(header, Type::I32);
                g.known.extend(types.iter().map(|&ty| g.b.function.add_param(header, ty)));
                random_operations(g, 8);
                let (count, trips) =
                    (g.b.binary_constant(BinaryOp::Add, count, 1), g.b.constant(Type::I32, 3));
                let (more, next) = (g.b.compare(CompareOp::SLt, count, trips), arguments(g, count));
                g.b.terminate(Terminator::Branch(more, [Edge::new(header, &next), Edge::new(exit, &[])]));
                g.b.block = exit;
            }
            g.known.clone().into_iter().step_by(3).for_each(|value| g.store(value, value));
        });
    }
}
