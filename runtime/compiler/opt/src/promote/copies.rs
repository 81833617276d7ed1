//! Turns copies into or out of promotable slots into loads and stores, in the types that the slots are used with.

use std::collections::BTreeMap;

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Builder, Function, IdVec, Mem, Op, Slot, Type, Value};

use super::survey::Survey;

/// The widest type that is accessed at each offset.
type Layout = BTreeMap<u32, Type>;

fn widen(layout: &mut Layout, offset: u32, ty: Type) {
    let known = layout.entry(offset).or_insert(ty);
    if ty.bytes() > known.bytes() {
        *known = ty;
    }
}

/// A copy, with those of its ends that are in promotable slots.
struct SlotCopy {
    ends: [Option<(Slot, u32)>; 2],
    bytes: u32,
}

impl SlotCopy {
    fn of(function: &Function, survey: &Survey, inst: Value) -> Option<Self> {
        let Op::Copy { bytes, .. } = function[inst].op else { return None };
        let end = |index: usize| survey.place(function[inst].args[index]);
        let ends = [0, 1].map(|index| end(index).filter(|&(slot, _)| !survey.slots[slot].pinned));
        (ends != [None; 2]).then_some(Self { ends, bytes })
    }

    /// What both ends know about the copied bytes.
    fn layout(&self, layouts: &IdVec<Slot, Layout>) -> Layout {
        let mut merged = Layout::new();
        for (slot, start) in self.ends.into_iter().flatten() {
            for (&offset, &ty) in layouts[slot].range(start..start + self.bytes) {
                if offset + ty.bytes() <= start + self.bytes {
                    widen(&mut merged, offset - start, ty);
                }
            }
        }
        merged
    }
}

/// Tells whether there was such a copy.
pub(super) fn expand(function: &mut Function, cfg: &Cfg, survey: &Survey) -> bool {
    let insts = cfg.order.iter().flat_map(|&block| &function[block].insts);
    let copies: Vec<_> = insts.filter_map(|&inst| SlotCopy::of(function, survey, inst)).collect();
    if copies.is_empty() {
        return false;
    }
    let mut layouts = IdVec::filled(Layout::new(), function.slots.len());
    for (slot, usage) in survey.slots.iter() {
        usage.accesses.iter().for_each(|&(offset, ty)| widen(&mut layouts[slot], offset, ty));
    }
    // Temporaries that are only copied learn their fields from their neighbours, in both directions.
    for copy in copies.iter().chain(copies.iter().rev()) {
        for (offset, ty) in copy.layout(&layouts) {
            for (slot, start) in copy.ends.into_iter().flatten() {
                widen(&mut layouts[slot], start + offset, ty);
            }
        }
    }
    for &block in &cfg.order {
        let mut builder = Builder::new(function, block);
        for inst in std::mem::take(&mut builder[block].insts) {
            match SlotCopy::of(&builder, survey, inst) {
                Some(copy) => emit(&mut builder, inst, &copy.layout(&layouts)),
                None => builder[block].insts.push(inst),
            }
        }
    }
    true
}

fn emit(builder: &mut Builder<'_>, inst: Value, layout: &Layout) {
    let Op::Copy { to, from, bytes } = builder[inst].op else { return };
    let (target, source) = (builder[inst].args[0], builder[inst].args[1]);
    builder.loc = builder[inst].loc;
    let mut offset = 0;
    while offset < bytes {
        let ty = layout.get(&offset).copied().unwrap_or_else(|| {
            let gap = layout.range(offset..).next().map_or(bytes, |(&next, _)| next) - offset;
            let fits = |ty: &Type| ty.bytes() <= gap && offset.is_multiple_of(ty.bytes());
            [Type::I32, Type::I16].into_iter().find(fits).unwrap_or(Type::I8)
        });
        let aligned =
            |mem: Mem| Mem { align: 1 << (offset | u32::from(mem.align.max(1))).trailing_zeros(), ..mem };
        let at = builder.ptr_offset(source, offset.into());
        let value = builder.load(aligned(from), ty, at);
        let at = builder.ptr_offset(target, offset.into());
        builder.store(aligned(to), at, value);
        offset += ty.bytes();
    }
}
