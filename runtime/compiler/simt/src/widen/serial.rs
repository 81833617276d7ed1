//! Runs what has no vector form in a loop over the lanes that are on: calls, atomics and block copies.

use oxalis_ir::{
    Args, AtomicOp, BinaryOp, CastOp, CompareOp, Inst, Mem, Op, Scalar, Space, Type, UnaryOp, Value,
};
use smallvec::SmallVec;

use super::Widener;
use super::forms::{Form, Parts};
use crate::emit::{PRIVATE, Variable, next_block, repeat_if};
use crate::plan::Route;

/// The lanes of a varying value in scratch memory, component after component.
#[derive(Clone, Copy)]
pub struct Table {
    address: Value,
    /// The type of one work-item's value.
    ty: Type,
}

#[derive(Clone, Copy)]
enum Operand {
    Uniform(Value),
    Table(Table),
    /// A pointer plus an offset from a table.
    Indexed(Value, Table),
}

/// Memory cannot hold bools.
fn stored(elem: Scalar) -> Scalar {
    if elem == Scalar::Bool { Scalar::I32 } else { elem }
}

impl Widener<'_> {
    /// One of the scratch slots. Each has room for the largest value of a kernel, and grows as tables need.
    pub(super) fn scratch(&mut self, index: usize) -> Value {
        while self.scratch.len() <= index {
            self.scratch.push(self.out.add_slot(128, 32));
        }
        self.scratch[index]
    }

    fn table(&mut self, index: usize, ty: Type) -> Table {
        let address = self.scratch(index);
        let Op::Slot(slot) = self.out[address].op else { unreachable!("scratch memory is a slot") };
        let size = ty.with_elem(stored(ty.elem)).bytes() * u32::from(self.lanes());
        self.out.slots[slot].size = self.out.slots[slot].size.max(size);
        Table { address, ty }
    }

    /// Where a component begins in a table or, with a lane, where that lane of it is.
    fn cell(&mut self, table: Table, component: u8, lane: Option<Value>) -> Value {
        let size = stored(table.ty.elem).bytes();
        let mut address = table.address;
        if let Some(lane) = lane {
            let offset = self.out.binary_constant(BinaryOp::Shl, lane, size.ilog2().into());
            address = self.out.ptr_add(address, offset);
        }
        self.out.ptr_offset(address, (size * u32::from(self.layout.lanes()) * u32::from(component)).into())
    }

    fn write_cell(&mut self, table: Table, component: u8, lane: Option<Value>, mut value: Value) {
        if table.ty.elem == Scalar::Bool {
            value = self.out.cast(CastOp::SExt, Scalar::I32, value);
        }
        let cell = self.cell(table, component, lane);
        self.out.store(PRIVATE, cell, value);
    }

    fn read_cell(&mut self, table: Table, component: u8, lane: Option<Value>) -> Value {
        let ty = Type::new(stored(table.ty.elem), if lane.is_some() { 1 } else { self.lanes() });
        let cell = self.cell(table, component, lane);
        let value = self.out.load(PRIVATE, ty, cell);
        if table.ty.elem != Scalar::Bool {
            return value;
        }
        let zero = self.out.constant(ty, 0);
        self.out.compare(CompareOp::Ne, value, zero)
    }

    /// Writes components to a scratch slot.
    pub(super) fn spill(&mut self, index: usize, components: &[Value]) -> Table {
        let table = self.table(index, self.out.ty(components[0]).with_lanes(components.len() as u8));
        (0..).zip(components).for_each(|(component, &part)| self.write_cell(table, component, None, part));
        table
    }

    /// One work-item's value.
    pub(super) fn read_lane(&mut self, table: Table, lane: Value) -> Value {
        let scalars: Parts =
            (0..table.ty.lanes).map(|component| self.read_cell(table, component, Some(lane))).collect();
        self.out.build(&scalars)
    }

    fn operand(&mut self, value: Value, index: usize) -> Operand {
        let inst = &self.source[value];
        if index == 0
            && inst.op.mem().is_some()
            && let route @ Route::Offset(_) = self.plan.route(value)
        {
            let (base, indices) = self.indexed(route);
            return Operand::Indexed(base, self.spill(index, &[indices]));
        }
        if let Form::Uniform(uniform) = self.form(inst.args[index]) {
            return Operand::Uniform(uniform);
        }
        let components = self.components(inst.args[index]);
        Operand::Table(self.spill(index, &components))
    }

    fn fetch(&mut self, operand: Operand, lane: Value) -> Value {
        match operand {
            Operand::Uniform(value) => value,
            Operand::Table(table) => self.read_lane(table, lane),
            Operand::Indexed(base, table) => {
                let index = self.read_lane(table, lane);
                self.displaced(base, index, 0)
            }
        }
    }

    /// Loads in a loop, which is slower than a gather but much less code.
    pub(super) fn load_serially(&mut self, mem: Mem, base: Value, indices: Value, ty: Type) -> Parts {
        let (address, result) = (Operand::Indexed(base, self.spill(0, &[indices])), self.table(1, ty));
        self.for_each_lane(&[address], Some(result), 1, |this, args| this.out.load(mem, ty, args[0]))
    }

    /// Runs `body` on the operands of each lane that is on, of which there is one at least. With all lanes on,
    /// each trip of the loop serves `unroll` of them.
    fn for_each_lane(
        &mut self,
        operands: &[Operand],
        result: Option<Table>,
        unroll: u8,
        mut body: impl FnMut(&mut Self, &[Value]) -> Value,
    ) -> Parts {
        let all = match self.mask {
            Some(mask) => self.out.push(Op::MaskBits, Type::I64, &[mask]),
            None => self.out.constant(Type::I64, 0),
        };
        let state = Variable::holding(&mut self.out, all);
        let header = next_block(&mut self.out);
        let now = state.get(&mut self.out);
        let (first, step) = match self.mask {
            Some(_) => (self.out.unary(UnaryOp::Ctz, now), 1),
            None => (now, unroll.min(self.lanes())),
        };
        for index in 0..step {
            let lane = self.out.binary_constant(BinaryOp::Add, first, index.into());
            let args: Args = operands.iter().map(|&operand| self.fetch(operand, lane)).collect();
            let value = body(self, &args);
            if let Some(table) = result {
                for component in 0..table.ty.lanes {
                    let scalar = self.out.extract(value, component);
                    self.write_cell(table, component, Some(lane), scalar);
                }
            }
        }
        let (next, end) = if self.mask.is_some() {
            let below = self.out.binary_constant(BinaryOp::Add, now, u64::MAX);
            (self.out.binary(BinaryOp::And, now, below), 0)
        } else {
            (self.out.binary_constant(BinaryOp::Add, now, step.into()), self.lanes().into())
        };
        state.set(&mut self.out, next);
        let end = self.out.constant(Type::I64, end);
        let more = self.out.compare(CompareOp::Ne, next, end);
        repeat_if(&mut self.out, more, header, &[]);
        let Some(table) = result else { return Parts::new() };
        let components =
            (0..table.ty.lanes).map(|component| self.read_cell(table, component, None)).collect();
        self.parts_from(components)
    }

    /// Runs an instruction once for each lane that is on.
    pub(super) fn serial(&mut self, value: Value) -> Parts {
        let inst = &self.source[value];
        let operands: SmallVec<[Operand; 4]> =
            (0..inst.args.len()).map(|index| self.operand(value, index)).collect();
        let result = self.plan.read[value].then(|| self.table(operands.len(), inst.ty));
        if let (&Op::Atomic(op, mem), &[Operand::Uniform(pointer), operand]) = (&inst.op, &operands[..])
            && !matches!(op, AtomicOp::Exchange | AtomicOp::FAdd)
            && mem.space != Space::Local
        {
            return self.combined_atomic(inst, op, pointer, operand, result);
        }
        let is_quick = matches!(inst.op, Op::Atomic(_, mem) if mem.space == Space::Local);
        self.for_each_lane(&operands, result, if is_quick { 8 } else { 1 }, |this, args| {
            this.out.push(inst.op.clone(), inst.ty, args)
        })
    }

    /// Combines the lanes' operands for one place first, so that the chunk needs one atomic operation.
    fn combined_atomic(
        &mut self,
        inst: &Inst,
        op: AtomicOp,
        pointer: Value,
        operand: Operand,
        result: Option<Table>,
    ) -> Parts {
        let apply = op.binary().expect("only an exchange combines nothing");
        let combine = if op == AtomicOp::Sub { BinaryOp::Add } else { apply };
        let identity = match op {
            AtomicOp::And | AtomicOp::UMin => u64::MAX,
            AtomicOp::SMin => inst.ty.elem.ones() >> 1,
            AtomicOp::SMax => !(inst.ty.elem.ones() >> 1),
            _ => 0,
        };
        let identity = self.out.constant(inst.ty, identity);
        let total = Variable::holding(&mut self.out, identity);
        let earlier = self.for_each_lane(&[operand], result, 4, |this, args| {
            let before = total.get(&mut this.out);
            let after = this.out.binary(combine, before, args[0]);
            total.set(&mut this.out, after);
            before
        });
        let total = total.get(&mut self.out);
        let old = self.out.push(inst.op.clone(), inst.ty, &[pointer, total]);
        let lanes = self.lanes();
        let finish = |earlier| {
            let old = self.out.splat(lanes, old);
            self.out.binary(apply, old, earlier)
        };
        earlier.into_iter().map(finish).collect()
    }
}
