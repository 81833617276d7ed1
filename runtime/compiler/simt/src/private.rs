//! Chooses the slots that are interleaved by lane, and turns block copies into loads and stores.
//!
//! In an interleaved slot, element N of all the lanes lies together, so an access with a uniform index is one
//! plain vector access. That needs every access to be visible and to have elements of one size, the *granule*.

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{
    BinaryOp, Block, Builder, CompareOp, Function, IdVec, Inst, Mem, Op, Scalar, Slot, Space, Type, Value,
};

use crate::emit::{next_block, repeat_if};
use crate::flow::incoming;
use crate::roots::{self, Roots};

/// Copies of up to this many elements are written out in full.
const MAX_UNROLLED: u32 = 32;

/// The granule of each slot that can be interleaved.
pub type Granules = IdVec<Slot, Option<u32>>;

/// Finds the granules, and expands the copies that touch those slots or are short.
pub fn interleave(function: &mut Function) -> Granules {
    let order = Cfg::of(function).order;
    let roots = roots::find(function, &order, &incoming(function, &order));
    let granules = granules(function, &order, &roots);
    for block in order {
        if function[block].insts.iter().any(|&inst| block_move(&function[inst]).is_some()) {
            expand_moves(function, block, &roots, &granules);
        }
    }
    granules
}

/// Drops `volatile` from the slots that are written just once, before all else, and only read otherwise. Kernels use
/// those to steer other compilers; nothing can tell here. Returns whether there are any.
pub fn settle_constants(function: &mut Function) -> bool {
    let is_marked =
        |inst: &Inst| inst.op.mem().is_some_and(|mem| mem.volatile && mem.space == Space::Private);
    if !function.insts().any(is_marked) {
        return false;
    }
    let mut changes = IdVec::filled(0, function.slots.len());
    let mut note = |function: &Function, value: Value, count: i64| {
        if let Op::Slot(slot) = function[value].op {
            changes[slot] += count;
        }
    };
    // A load counts for nothing, a store in the entry once, and any other use twice.
    function.uses().for_each(|value| note(function, value, 2));
    function
        .insts()
        .filter(|inst| matches!(inst.op, Op::Load(_)))
        .for_each(|load| note(function, load.args[0], -2));
    let first = function[Function::ENTRY].insts.iter().map(|&inst| &function[inst]);
    first.filter(|inst| matches!(inst.op, Op::Store(_))).for_each(|store| note(function, store.args[0], -1));
    let mut any = false;
    for value in function.values.ids() {
        let root = function[value].args.first().map(|&address| &function[address].op);
        if matches!(root, Some(&Op::Slot(slot)) if changes.get(slot) == Some(&1))
            && let Op::Load(mem) | Op::Store(mem) = &mut function[value].op
        {
            any |= std::mem::take(&mut mem.volatile);
        }
    }
    any
}

fn slot_of(function: &Function, roots: &Roots, pointer: Value) -> Option<Slot> {
    match function[roots[pointer]?].op {
        Op::Slot(slot) => Some(slot),
        _ => None,
    }
}

/// The destination, the source if there is one, and the size of a `copy` or `zero`.
fn block_move(inst: &Inst) -> Option<(Mem, Option<Mem>, u32)> {
    match inst.op {
        Op::Copy { to, from, bytes } => Some((to, Some(from), bytes)),
        Op::Zero(to, bytes) => Some((to, None, bytes)),
        _ => None,
    }
}

/// The largest element that a block move can be cut into.
fn largest_element(to: Mem, from: Option<Mem>, bytes: u32) -> u32 {
    1 << (bytes | u32::from(to.align) | from.map_or(0, |from| from.align.into()) | 8).trailing_zeros()
}

fn granules(function: &Function, order: &[Block], roots: &Roots) -> Granules {
    // For each slot, a bit for every granule that is still possible.
    let mut possible = IdVec::filled(0b1111u32, function.slots.len());
    let mut copies = Vec::new();
    let mut allow = |pointer: Value, sizes: u32| {
        if let Some(slot) = slot_of(function, roots, pointer) {
            possible[slot] &= sizes;
        }
    };
    let if_same_root = |from: Value, to: Value| if roots[from] == roots[to] { u32::MAX } else { 0 };
    for &block in order {
        for &value in &function[block].insts {
            let inst = &function[value];
            let element =
                |mem: Mem, ty: Type| ty.elem.bytes() * u32::from(u32::from(mem.align) >= ty.elem.bytes());
            for (index, &arg) in inst.args.iter().enumerate() {
                let sizes = match (&inst.op, block_move(inst)) {
                    (Op::PtrAdd | Op::Select, _) => if_same_root(arg, value),
                    (Op::Compare(_), _) => u32::MAX,
                    (Op::Load(mem), _) => element(*mem, inst.ty),
                    (Op::Store(mem), _) if index == 0 => element(*mem, function.ty(inst.args[1])),
                    (_, Some((to, from, bytes))) => 2 * largest_element(to, from, bytes) - 1,
                    _ => 0,
                };
                allow(arg, sizes);
            }
            if let (Op::Copy { .. }, &[to, from]) = (&inst.op, &inst.args[..]) {
                copies.extend(slot_of(function, roots, to).zip(slot_of(function, roots, from)));
            }
        }
        for edge in function[block].terminator.edges() {
            for (&arg, &param) in edge.args.iter().zip(&function[edge.to].params) {
                allow(arg, if_same_root(arg, param));
            }
        }
    }
    let best = |sizes: &u32| [4, 8, 2, 1].into_iter().find(|size| sizes & size != 0);
    for &(to, from) in &copies {
        let common = possible[to] & possible[from];
        if common != 0 {
            (possible[to], possible[from]) = (common, common);
        }
    }
    let mut granules: Granules = possible.values().map(best).collect();
    for (to, from) in copies {
        if granules[to].zip(granules[from]).is_some_and(|(a, b)| a != b) {
            granules[to] = None;
        }
    }
    granules
}

fn expand_moves(function: &mut Function, block: Block, roots: &Roots, granules: &Granules) {
    let insts = std::mem::take(&mut function[block].insts);
    let terminator = function[block].terminator.clone();
    let mut out = Builder::new(function, block);
    for value in insts {
        let inst = out[value].clone();
        let cut = block_move(&inst).and_then(|(to, from, bytes)| {
            let granule = inst.args.iter().find_map(|&arg| granules[slot_of(&out, roots, arg)?]);
            let element = granule.unwrap_or(largest_element(to, from, bytes).min(4));
            (granule.is_some() || bytes / element <= 8).then_some((to, from, element, bytes / element))
        });
        let Some((to, from, element, count)) = cut else {
            out.function[out.block].insts.push(value);
            continue;
        };
        out.loc = inst.loc;
        let elem = Scalar::int(8 * element).expect("granules are integer sizes");
        let piece = |out: &mut Builder<'_>, offset: Value, lanes: u32| {
            let (ty, align) = (Type::new(elem, lanes as u8), element as u16);
            let data = match from {
                Some(from) => {
                    let source = out.ptr_add(inst.args[1], offset);
                    out.load(Mem { align, ..from }, ty, source)
                }
                None => out.constant(ty, 0),
            };
            let target = out.ptr_add(inst.args[0], offset);
            out.store(Mem { align, ..to }, target, data);
        };
        if count <= MAX_UNROLLED {
            for first in (0..count).step_by(8) {
                let offset = out.constant(Type::I64, (first * element).into());
                piece(&mut out, offset, (count - first).min(8));
            }
            continue;
        }
        let (before, zero) = (out.block, out.constant(Type::I64, 0));
        let header = next_block(&mut out);
        out[before].terminator.edges_mut()[0].args.push(zero);
        let offset = out.add_param(header, Type::I64);
        piece(&mut out, offset, 1);
        let next = out.binary_constant(BinaryOp::Add, offset, element.into());
        let end = out.constant(Type::I64, (count * element).into());
        let more = out.compare(CompareOp::ULt, next, end);
        repeat_if(&mut out, more, header, &[next]);
    }
    out.terminate(terminator);
}
