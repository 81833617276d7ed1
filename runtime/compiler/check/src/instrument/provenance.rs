//! Which object each pointer belongs to.
//!
//! A pointer is a *root* plus offsets. A root that is an argument, variable or slot is its object's start. Any
//! other travels with the address of its object's record, or finds it by address if it came from memory or an
//! integer.

use std::mem::offset_of;

use oxalis_ir::{Block, Function, Id, Op, Space, Type, Value};

use super::{Access, Instrumenter, PRIVATE};
use crate::plan::{Action, Context, FIRST_ARGUMENT, Record, UNBOUNDED};

/// Where an access goes.
pub(super) struct Target {
    pub pointer: Value,
    pub space: Space,
    pub home: Home,
    /// The offsets that were added to the root.
    pub terms: Vec<Value>,
}

pub(super) enum Home {
    /// The root is the start of a slot of this size.
    Slot(u32),
    /// The root is the start of the object that has this record.
    Start(Value),
    /// The root is somewhere in the object that has this record.
    Within(Value),
}

/// Past this many additions, a pointer is compared with its object's base rather than taken apart.
const MAX_TERMS: usize = 8;

impl Instrumenter<'_> {
    /// Gives each pointer parameter, except the kernel's own, a second parameter for its record.
    pub(super) fn add_record_params(&mut self, blocks: &[Block]) {
        for &block in [Function::ENTRY].iter().chain(blocks) {
            for (index, param) in self.code[block].params.clone().into_iter().enumerate() {
                if self.code.ty(param) != Type::PTR {
                } else if block == Function::ENTRY && self.is_kernel && self.plan.interior {
                    let record = self.at_entry(|this| this.table_record(FIRST_ARGUMENT + index));
                    self.records.insert(param, record);
                } else if block == Function::ENTRY && self.is_kernel {
                    self.starts.insert(param, FIRST_ARGUMENT + index);
                } else {
                    let record = self.code.add_param(block, Type::PTR);
                    self.records.insert(param, record);
                }
            }
        }
    }

    /// The records of the pointers among some arguments.
    pub(super) fn records_for(&mut self, args: &[Value]) -> Vec<Value> {
        let pointers: Vec<_> = args.iter().copied().filter(|&arg| self.code.ty(arg) == Type::PTR).collect();
        pointers.into_iter().map(|pointer| self.record(pointer)).collect()
    }

    pub(super) fn target(&mut self, access: &Access) -> Target {
        let (mut root, mut terms) = (access.pointer, Vec::new());
        while self.code[root].op == Op::PtrAdd && terms.len() < MAX_TERMS {
            terms.push(self.code[root].args[1]);
            root = self.code[root].args[0];
        }
        let started = self.started_by(root);
        if access.action != Action::Read && access.mem.space != Space::Private {
            match started {
                Some(object) => self.plan.objects[object].written = true,
                None => self.plan.objects.iter_mut().for_each(|object| object.written = true),
            }
        }
        let home = match self.code[root].op {
            Op::Slot(slot) => Home::Slot(self.code.slots[slot].size),
            _ if started.is_some() => Home::Start(self.record(root)),
            _ => Home::Within(self.record_in(root, access.mem.space)),
        };
        Target { pointer: access.pointer, space: access.mem.space, home, terms }
    }

    fn started_by(&self, root: Value) -> Option<usize> {
        match self.code[root].op {
            Op::Global(global) => Some(self.first_variable + global.index()),
            _ => self.starts.get(&root).copied(),
        }
    }

    /// The record for an access. A pointer that may be private and is in no object is unbounded rather than wild.
    fn record_in(&mut self, root: Value, space: Space) -> Value {
        let record = self.record(root);
        if !matches!(space, Space::Private | Space::Generic) {
            return record;
        }
        let [wild, unbounded] = [crate::plan::WILD, UNBOUNDED].map(|object| self.table_record(object));
        let is_wild = self.code.compare(oxalis_ir::CompareOp::Eq, record, wild);
        self.code.select(is_wild, unbounded, record)
    }

    /// The address of the record of a pointer's object, available wherever the pointer is.
    fn record(&mut self, pointer: Value) -> Value {
        if let Some(&record) = self.records.get(&pointer) {
            return record;
        }
        let record = match (self.started_by(pointer), &self.code[pointer].op) {
            (Some(object), _) => self.at_entry(|this| this.table_record(object)),
            (_, &Op::Slot(slot)) => {
                self.at_entry(|this| this.slot_record(pointer, this.code.slots[slot].size))
            }
            _ => self.at_entry(|this| this.find(pointer)),
        };
        self.records.insert(pointer, record);
        record
    }

    /// Notes the record of an instruction's result, if that is a pointer. Unused records are optimised away.
    pub(super) fn trace_result(&mut self, value: Value) {
        if self.code.ty(value) != Type::PTR {
            return;
        }
        let inst = self.code[value].clone();
        let record = match inst.op {
            Op::PtrAdd => self.record(inst.args[0]),
            Op::Select => {
                let (a, b) = (self.record(inst.args[1]), self.record(inst.args[2]));
                self.code.select(inst.args[0], a, b)
            }
            _ => self.find(value),
        };
        self.records.insert(value, record);
    }

    fn find(&mut self, pointer: Value) -> Value {
        let address = self.code.bitcast(Type::I64, pointer);
        let record = self.call(offset_of!(Context, find), true, &[address]);
        self.code.bitcast(Type::PTR, record)
    }

    fn table_record(&mut self, object: usize) -> Value {
        self.code.ptr_offset(self.context, (size_of::<Context>() + object * size_of::<Record>()) as i64)
    }

    fn slot_record(&mut self, start: Value, size: u32) -> Value {
        let record = self.code.add_slot(size_of::<Record>() as u32, 8);
        let [size, object, zero] =
            [size.into(), UNBOUNDED as u64, 0].map(|number| self.code.constant(Type::I64, number));
        let fields = [
            (offset_of!(Record, base), start),
            (offset_of!(Record, readable), size),
            (offset_of!(Record, writable), size),
            (offset_of!(Record, object), object),
            (offset_of!(Record, seen), zero),
        ];
        for (offset, value) in fields {
            let field = self.code.ptr_offset(record, offset as i64);
            self.code.store(PRIVATE, field, value);
        }
        record
    }

    /// Appends code to the entry block.
    pub(super) fn at_entry<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let block = std::mem::replace(&mut self.code.block, Function::ENTRY);
        let result = emit(self);
        self.code.block = block;
        result
    }
}
