//! Internal to Oxalis: the IR interpreter. It is the oracle for the optimiser, vectoriser and back end, and the
//! engine on processors that have no back end. Its API changes freely between releases.
//!
//! Calls never form a cycle, so each function's values and slots have one fixed place in a work-item's state.
//! A work-item runs until it returns or meets a barrier; a work-group takes turns until all have returned.

mod item;
mod memory;
mod sub_group;

use std::ops::Range;

use item::{Group, Item, Stop};
use oxalis_ir::abi::{ArgLayout, Header, SUB_GROUP_SIZE, unflatten};
use oxalis_ir::{ArgKind, FuncId, Function, IdVec, Module, Op, Slot, Value};
use sub_group::{Structure, SubGroup};

/// A module prepared for running from one entry function.
pub struct Interpreter {
    module: Module,
    entry: FuncId,
    frames: IdVec<FuncId, Frame>,
    /// Empty unless the module has exchanges within sub-groups.
    structures: IdVec<FuncId, Structure>,
    registers: usize,
    private_bytes: usize,
    private_align: usize,
}

/// Where a function's values and slots are in a work-item's state.
struct Frame {
    /// The register of each value's first lane.
    registers: IdVec<Value, u32>,
    slots: IdVec<Slot, usize>,
    floating: Vec<Value>,
}

impl Interpreter {
    /// Lays out the module's functions.
    pub fn new(module: Module, entry: FuncId) -> Self {
        let mut this = Self {
            module: Module::default(),
            entry,
            frames: IdVec::new(),
            structures: IdVec::new(),
            registers: 0,
            private_bytes: 0,
            private_align: 1,
        };
        this.frames = module.functions.values().map(|function| this.lay_out(function)).collect();
        if module.functions.values().flat_map(Function::insts).any(|inst| matches!(inst.op, Op::SubGroup(_)))
        {
            this.structures = module.functions.values().map(Structure::of).collect();
        }
        Self { module, ..this }
    }

    fn lay_out(&mut self, function: &Function) -> Frame {
        let mut registers = IdVec::filled(u32::MAX, function.values.len());
        let mut floating = Vec::new();
        let defined = function.blocks.values().flat_map(|block| block.params.iter().chain(&block.insts));
        for value in defined.copied().chain(function.uses()) {
            if registers[value] == u32::MAX {
                registers[value] = self.registers as u32;
                self.registers += usize::from(function.ty(value).lanes);
                if function[value].op.is_floating() {
                    floating.push(value);
                }
            }
        }
        let slots = function.slots.values().map(|slot| {
            let offset = self.private_bytes.next_multiple_of(slot.align as usize);
            self.private_bytes = offset + slot.size as usize;
            self.private_align = self.private_align.max(slot.align as usize);
            offset
        });
        Frame { registers, slots: slots.collect(), floating }
    }

    /// Calls the entry, a lowered function. Each argument and the result are given lane by lane.
    ///
    /// # Safety
    /// Every address that the function uses must be valid for that use.
    pub unsafe fn call(&self, args: &[&[u64]]) -> Vec<u64> {
        let mut item = Item::new(self, 0, 0);
        item.start(args, [0; 3], 0);
        // SAFETY: the caller vouches for the function's accesses.
        match unsafe { item.run(None) } {
            Stop::Returned(value) => value.map_or(Vec::new(), |value| item.lanes(self.entry, value).to_vec()),
            _ => panic!("a lowered function has no barriers or exchanges"),
        }
    }

    /// Runs work-groups of the entry, a kernel at work-item level, as [`oxalis_ir::abi::Entry`] describes.
    ///
    /// # Safety
    /// `launch` must be an 8-aligned launch block for this kernel, `local` must be its local memory, and every
    /// address that the kernel uses must be valid for that use.
    pub unsafe fn run_groups(&self, launch: *const u8, groups: Range<u64>, local: *mut u8) {
        // SAFETY: a launch block starts with a header and holds the arguments.
        let (header, args) = unsafe { (&*launch.cast::<Header>(), self.read_args(launch, local)) };
        let args: Vec<&[u64]> = args.iter().map(Vec::as_slice).collect();
        let mut idle: Vec<Item<'_>> = Vec::new();
        for index in groups {
            let group = Group { header, id: header.group_id(index) };
            let (count, mut waiting) = (header.local_size.iter().product(), Vec::new());
            for first in (0..count).step_by(SUB_GROUP_SIZE.into()) {
                let mut sub_group = SubGroup::default();
                for (lane, index) in (first..count).take(SUB_GROUP_SIZE.into()).enumerate() {
                    let mut item = idle.pop().unwrap_or_else(|| Item::new(self, header.data, local as u64));
                    item.start(&args, unflatten(index, header.local_size), lane);
                    // SAFETY: the caller vouches for the kernel's accesses.
                    unsafe { sub_group.run(item, &group, &mut idle) };
                }
                // SAFETY: likewise.
                unsafe { sub_group.settle(&group, &mut idle) };
                waiting.extend((!sub_group.is_done()).then_some(sub_group));
            }
            while !waiting.is_empty() {
                let is_open = !waiting.iter().any(SubGroup::has_yielded);
                // SAFETY: likewise.
                waiting.retain_mut(|sub_group| unsafe {
                    sub_group
                        .take(is_open)
                        .into_iter()
                        .for_each(|item| sub_group.run(item, &group, &mut idle));
                    sub_group.settle(&group, &mut idle);
                    !sub_group.is_done()
                });
            }
        }
    }

    /// # Safety
    /// `launch` must be a launch block for this kernel.
    unsafe fn read_args(&self, launch: *const u8, local: *mut u8) -> Vec<Vec<u64>> {
        let kernel = &self.module.functions[self.entry];
        let signature = kernel.kernel.as_ref().expect("the entry is a kernel");
        let places = ArgLayout::of(signature).offsets.into_iter().map(|offset| launch as u64 + offset as u64);
        let read = |((arg, &param), place): ((&oxalis_ir::KernelArg, &Value), u64)| {
            let ty = kernel.ty(param);
            let lane_at = |lane| place + u64::from(lane) * u64::from(ty.elem.bytes());
            // SAFETY: the layout says that the argument is here.
            let mut lanes = (0..ty.lanes).map(|lane| unsafe { memory::read(lane_at(lane), ty.elem) });
            match arg.kind {
                ArgKind::Aggregate { .. } => vec![place],
                ArgKind::Local => vec![local as u64 + lanes.next().unwrap_or_default()],
                _ => lanes.collect(),
            }
        };
        signature.args.iter().zip(kernel.params()).zip(places).map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interpreter(text: &str) -> Interpreter {
        let module = oxalis_ir::parse(text).unwrap();
        oxalis_ir::verify(&module).unwrap();
        Interpreter::new(module, FuncId(0))
    }

    #[test]
    fn block_arguments_move_in_parallel_and_calls_return() {
        let fibonacci = interpreter(
            "fn fibonacci -> i32 {
             b0(n: i32): jump b1(0:i32, 1:i32, n)
             b1(a: i32, b: i32, left: i32):
                 sum: i32 = call.1 a, b
                 fewer: i32 = sub left, 1:i32
                 done: bool = eq left, 0:i32
                 branch done, b2, b1(b, sum, fewer)
             b2: return a
             }
             fn add -> i32 {
             b0(a: i32, b: i32):
                 sum: i32 = add a, b
                 return sum
             }",
        );
        // SAFETY: the function touches no memory.
        assert_eq!(unsafe { fibonacci.call(&[&[10]]) }, [55]);
    }

    #[test]
    fn lanes_that_are_off_touch_no_memory() {
        let gather = interpreter(
            "fn f -> i16x3 {
             b0(p: ptr):
                 x: i16x3 = gather.global.2.2 p, [1, 2000000000, -1]:i32x3, [1, 0, 1]:boolx3
                 return x
             }",
        );
        let data = [7u16, 8, 9];
        // SAFETY: the lanes that are on read the neighbours of the middle element.
        assert_eq!(unsafe { gather.call(&[&[data.as_ptr() as u64 + 2]]) }, [9, 0, 7]);
    }

    #[test]
    fn a_barrier_waits_for_the_whole_group() {
        let reverse = interpreter(
            "var g0 local 4 1 0 []
             kernel reverse -> void {
             b0(out: ptr):
                 me: i64 = local_id.0
                 id: i64 = global_id.0
                 byte: i8 = trunc id
                 mine: ptr = ptradd g0, me
                 store.local.1 mine, byte
                 barrier
                 other: i64 = sub 3:i64, me
                 theirs: ptr = ptradd g0, other
                 seen: i8 = load.local.1 theirs
                 at: ptr = ptradd out, id
                 store.global.1 at, seen
                 return
             }",
        );
        #[repr(C)]
        struct Block(Header, *mut u8);
        let (mut out, mut local) = ([0u8; 8], [0u8; 4]);
        let header = Header::new(1, [0; 3], [8, 1, 1], [4, 1, 1], 0);
        let block = Block(header, out.as_mut_ptr());
        // SAFETY: both buffers have the sizes that the kernel uses.
        unsafe { reverse.run_groups((&raw const block).cast(), 0..2, local.as_mut_ptr()) };
        assert_eq!(out, [3, 2, 1, 0, 7, 6, 5, 4]);
    }
}
