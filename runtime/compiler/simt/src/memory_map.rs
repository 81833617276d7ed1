//! Gives variables and large frames their addresses.
//!
//! Every function gains three last parameters: the program's data, local memory and the arena. Calls never
//! recurse, so each function's large slots have one fixed place in the arena.

use oxalis_ir::abi::ALIGN;
use oxalis_ir::{BinaryOp, Builder, Function, Global, GlobalId, IdVec, Op, SlotData, Space, Type, Value};

/// How many parameters [`pass_bases`] adds.
pub const BASES: usize = 3;

/// The most bytes of slots that a function keeps on the stack.
const STACK_BUDGET: u64 = 8 << 10;

/// Hands out offsets in a block of memory aligned to [`ALIGN`].
#[derive(Default)]
pub struct Allocator {
    end: u64,
    align: u64,
}

impl Allocator {
    /// The offset of `size` new bytes, with an alignment of at most [`ALIGN`].
    pub fn reserve(&mut self, size: u64, align: u64) -> u64 {
        self.align = self.align.max(align);
        let offset = self.end.next_multiple_of(align);
        self.end = offset + size;
        offset
    }

    /// Reserves a slot's bytes, with room to align them.
    pub fn place(&mut self, slot: SlotData) -> Place {
        let (align, most) = (u64::from(slot.align), ALIGN as u64);
        Place {
            offset: self.reserve(u64::from(slot.size) + align.saturating_sub(most), align.min(most)),
            align,
        }
    }

    /// The size of the block, rounded so that another can follow it.
    pub fn size(&self) -> u64 {
        self.end.next_multiple_of(self.align.max(1))
    }
}

/// Where a slot is in a block of memory.
#[derive(Clone, Copy)]
pub struct Place {
    offset: u64,
    align: u64,
}

impl Place {
    /// The slot's address in the block at `base`.
    pub fn address(self, out: &mut Builder<'_>, base: Value) -> Value {
        let start = out.ptr_offset(base, self.offset as i64);
        if self.align <= ALIGN as u64 {
            return start;
        }
        let bits = out.bitcast(Type::I64, start);
        let zero = out.constant(Type::I64, 0);
        let negated = out.binary(BinaryOp::Sub, zero, bits);
        let padding = out.binary_constant(BinaryOp::And, negated, self.align - 1);
        out.ptr_add(start, padding)
    }
}

/// Adds the base parameters, passes them to every callee, and addresses variables through them.
pub fn pass_bases(function: &mut Function, globals: &IdVec<GlobalId, Global>) {
    let bases = [(); BASES].map(|()| function.add_param(Function::ENTRY, Type::PTR));
    for inst in function.values.values_mut().filter(|inst| matches!(inst.op, Op::Call(_))) {
        inst.args.extend(bases);
    }
    replace_floating(function, |out, op| {
        let Op::Global(id) = *op else { return None };
        let global = globals.get(id)?;
        // Never the base itself, so that each variable stays a value of its own.
        let offset = out.constant(Type::I64, global.offset);
        Some(out.ptr_add(bases[usize::from(global.space == Space::Local)], offset))
    });
}

/// Moves the slots that do not fit on the stack to the arena, which is the function's last parameter.
pub fn move_large_slots(function: &mut Function, arena: &mut Allocator) {
    let mut used = IdVec::filled(false, function.slots.len());
    for value in function.uses() {
        if let Op::Slot(slot) = function[value].op {
            used[slot] = true;
        }
    }
    let mut slots: Vec<_> = function.slots.ids().filter(|&slot| used[slot]).collect();
    slots.sort_by_key(|&slot| function.slots[slot].size);
    let mut places = IdVec::filled(None, used.len());
    let mut stack = 0;
    for slot in slots {
        let data = function.slots[slot];
        stack += u64::from(data.size) + u64::from(data.align);
        places[slot] = (stack > STACK_BUDGET).then(|| arena.place(data));
    }
    if stack <= STACK_BUDGET {
        return;
    }
    let base = function.params()[function.params().len() - 1];
    replace_floating(function, |out, op| {
        let Op::Slot(slot) = *op else { return None };
        let address = places[slot]?.address(out, base);
        out.slots[slot] = SlotData { size: 0, align: 1 };
        Some(address)
    });
}

/// Replaces floating values by what `compute` writes at the start of the function.
fn replace_floating(
    function: &mut Function,
    mut compute: impl FnMut(&mut Builder<'_>, &Op) -> Option<Value>,
) {
    let addresses = |value: &Value| matches!(function[*value].op, Op::Slot(_) | Op::Global(_));
    let mut used: Vec<Value> = function.uses().filter(addresses).collect();
    used.sort_unstable();
    used.dedup();
    let mut replacements = IdVec::filled(None, function.values.len());
    let body = std::mem::take(&mut function[Function::ENTRY].insts);
    let mut out = Builder::new(function, Function::ENTRY);
    for value in used {
        let op = out[value].op.clone();
        replacements[value] = compute(&mut out, &op);
    }
    function[Function::ENTRY].insts.extend(body);
    function.map_uses(|value| replacements.get(value).copied().flatten().unwrap_or(value));
}
