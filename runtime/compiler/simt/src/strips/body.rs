//! Takes a loop's body out as a kernel whose work-items are the trips, and widens that like any other.

use oxalis_ir::{
    Args, BinaryOp, Block, Builder, CastOp, Function, Inst, Mem, Op, Query, Scalar, Space, Terminator, Type,
    Value,
};
use rustc_hash::FxHashMap;

use super::survey::{Candidate, Carried};
use crate::Variant;
use crate::layout::Layout;
use crate::plan::{Plan, Prepared};
use crate::widen::widen;

/// What a parameter of a strip stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// A value from before the loop, or a counter at the strip's first trip.
    Value(Value),
    /// How far such a pointer is from its root.
    Offset(Value),
}

/// A function that makes several trips of a loop.
pub struct Strip {
    /// Its first slots hold the reductions, a lane for each trip.
    pub function: Function,
    pub inputs: Vec<Input>,
    pub lanes: u8,
}

struct Extractor<'a> {
    source: &'a Function,
    candidate: &'a Candidate,
    out: Builder<'a>,
    inputs: Vec<Input>,
    values: FxHashMap<Value, Value>,
}

impl Strip {
    pub fn of(source: &Function, candidate: &Candidate) -> Self {
        let lanes = width(source, &candidate.blocks);
        let mut body = Function::new(source.name.clone(), &[], Type::VOID);
        let out = Builder::new(&mut body, Function::ENTRY);
        let mut extractor =
            Extractor { source, candidate, out, inputs: Vec::new(), values: FxHashMap::default() };
        extractor.run();
        let inputs = extractor.inputs;

        let variant =
            Variant { local_align: [lanes.ilog2() as u8, 0], small_objects: true, ..Variant::default() };
        let prepared = Prepared::new(body, variant).expect("a loop's body has no cycle");
        let mut function = widen(&Plan::new(&prepared, Layout::split(lanes, 1)));
        let zero = function.constant(Type::I64, 0);
        for inst in function.values.values_mut().filter(|inst| matches!(inst.op, Op::Query(..))) {
            *inst = Inst {
                op: Op::Binary(BinaryOp::Or, Default::default()),
                args: [zero; 2][..].into(),
                ..*inst
            };
        }
        Self { function, inputs, lanes }
    }
}

/// Enough trips to fill a register with the smallest elements, but no more than two registers with the results.
pub fn width(function: &Function, blocks: &[Block]) -> u8 {
    let insts = || blocks.iter().flat_map(|&block| &function[block].insts).map(|&inst| &function[inst]);
    let moved =
        |inst: &Inst| inst.op.mem().map(|_| inst.args.get(1).map_or(inst.ty, |&data| function.ty(data)));
    let sizes = || insts().filter_map(moved).map(Type::bytes);
    let has_words = insts().any(|inst| match inst.op {
        Op::Cast(_) => inst.ty.bytes() >= 4 && function.ty(inst.args[0]).bytes() < 4,
        _ => false,
    });
    match sizes().min().unwrap_or(4) {
        1 if !has_words && sizes().all(|size| size <= 2) => 32,
        1 | 2 => 16,
        _ => 8,
    }
}

impl Extractor<'_> {
    fn run(&mut self) {
        let (source, blocks) = (self.source, &self.candidate.blocks);
        let copies: FxHashMap<Block, Block> =
            blocks.iter().map(|&block| (block, self.out.add_block())).collect();
        let totals = self.enter();
        self.out.jump(copies[&blocks[0]], &[]);
        for &block in blocks {
            let copy = copies[&block];
            (self.out.block, self.out[copy].cold) = (copy, source[block].cold);
            for &param in source[block].params.iter().filter(|_| block != blocks[0]) {
                self.values.insert(param, self.out.add_param(copy, source.ty(param)));
            }
            for &value in &source[block].insts {
                let inst = &source[value];
                let args: Args = inst.args.iter().map(|&arg| self.value(arg)).collect();
                self.out.loc = inst.loc;
                self.values.insert(value, self.out.push(inst.op.clone(), inst.ty, &args));
            }
            let mut terminator = source[block].terminator.clone();
            if Some(&block) == blocks.last() {
                for &(index, slot) in &totals {
                    let next = self.value(terminator.edges()[0].args[index]);
                    let mem = whole(self.out.ty(next));
                    self.out.store(mem, slot, next);
                }
                terminator = Terminator::Return(None);
            }
            terminator.map_uses(|value| self.value(value));
            terminator.edges_mut().iter_mut().for_each(|edge| edge.to = copies[&edge.to]);
            self.out.terminate(terminator);
        }
    }

    /// Defines the header's parameters. Returns the place and the slot of each reduction.
    fn enter(&mut self) -> Vec<(usize, Value)> {
        let trip = self.out.push(Op::Query(Query::LocalId, 0), Type::I64, &[]);
        let mut totals = Vec::new();
        for (index, &param) in self.source[self.candidate.blocks[0]].params.iter().enumerate() {
            let ty = self.source.ty(param);
            let value = match self.candidate.carried[index] {
                Carried::Counter(step) => {
                    let first = self.value(param);
                    let distance = self.out.binary_constant(BinaryOp::Mul, trip, step as u64);
                    match ty.elem {
                        Scalar::Ptr => self.out.ptr_add(first, distance),
                        Scalar::I64 => self.out.binary(BinaryOp::Add, first, distance),
                        narrow => {
                            let distance = self.out.cast(CastOp::Trunc, narrow, distance);
                            self.out.binary(BinaryOp::Add, first, distance)
                        }
                    }
                }
                Carried::Reduction(_) => {
                    let slot = self.out.add_slot(ty.bytes(), ty.bytes());
                    totals.push((index, slot));
                    self.out.load(whole(ty), ty, slot)
                }
            };
            self.values.insert(param, value);
        }
        totals
    }

    fn input(&mut self, input: Input, ty: Type) -> Value {
        if let Some(index) = self.inputs.iter().position(|&known| known == input) {
            return self.out.params()[index];
        }
        self.inputs.push(input);
        self.out.add_param(Function::ENTRY, ty)
    }

    fn value(&mut self, value: Value) -> Value {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let Inst { ref op, ty, .. } = self.source[value];
        let new = match (op, self.candidate.roots.get(&value)) {
            (Op::Const(_), _) => self.out.floating(op.clone(), ty),
            // Only an offset from the true root is sure to fit 32 bits.
            (_, Some(&root)) if root != value => {
                let (root, offset) =
                    (self.input(Input::Value(root), ty), self.input(Input::Offset(value), Type::I64));
                Builder::new(&mut self.out, Function::ENTRY).ptr_add(root, offset)
            }
            _ => self.input(Input::Value(value), ty),
        };
        self.values.insert(value, new);
        new
    }
}

fn whole(ty: Type) -> Mem {
    Mem::new(Space::Private, ty.bytes() as u16)
}
