//! Memory accesses under a mask, consecutive or indexed. A lane that is off is never written and never faults.
//!
//! With every lane on, plain moves beat the masked and gathering instructions. Where AVX2 has no instruction, the
//! lanes pass through scratch memory and a loop visits those that are on.

use oxalis_ir::{self as ir, CastOp, Type, Value};

use super::builder::SCRATCH_BYTES;
use super::{Selector, Val, size_for};
use crate::machine::{Base, Cond, Inst, Mem, Op, Reg, VECTOR};

const PAGE: i64 = 4096;

fn scratch_indices() -> Mem {
    Mem::new(Base::Scratch, 0)
}

fn scratch_data() -> Mem {
    scratch_indices().plus(SCRATCH_BYTES / 2)
}

impl Selector<'_> {
    /// Stores whole registers, or a scalar, in scratch memory.
    fn spill(&self, mem: Mem, value: &Val) {
        for (part, &reg) in value.parts.iter().enumerate() {
            self.store_bytes(
                mem.plus(32 * part),
                reg,
                if value.lanes == 1 { value.width } else { value.size() },
            );
        }
    }

    fn load_lanes_on(&self, mask: Value, ty: Type, address: impl FnOnce(Reg) -> Mem) -> Val {
        let width = ty.elem.bytes() as u8;
        self.spill(scratch_data(), &Val::from_parts(width, ty.lanes, |_| self.b.bytes([0; 32])));
        self.b.for_each_bit(self.mask_bits(mask), |lane| {
            self.store_bytes(scratch_data().indexed(lane, width), self.load_int(address(lane), width), width);
        });
        self.bitcast(&self.load(scratch_data(), width, ty.lanes), ty)
    }

    fn store_lanes_on(&self, mask: Value, data: &Val, address: impl FnOnce(Reg) -> Mem) {
        self.spill(scratch_data(), data);
        self.b.for_each_bit(self.mask_bits(mask), |lane| {
            self.store_bytes(
                address(lane),
                self.load_int(scratch_data().indexed(lane, data.width), data.width),
                data.width,
            );
        });
    }

    /// A mask for the masked instructions, in which the lanes beyond the value's are off.
    fn strict_mask(&self, mask: Value, width: u8) -> Val {
        let mut mask = self.mask(mask, width);
        let last = mask.parts.len() - 1;
        let bytes = mask.bytes_in(last);
        if bytes < mask.size() {
            let inside = self.b.lanes(1, |at| if at < bytes.into() { 0xff } else { 0 });
            mask.parts[last] = self.b.op2(Op::Vpand, mask.size(), mask.parts[last], inside);
        }
        mask
    }

    pub fn masked_load(&self, pointer: Value, mask: Value, ty: Type) -> Val {
        let width = ty.elem.bytes() as u8;
        let plain = || self.bitcast(&self.load(self.address(pointer), width, ty.lanes), ty);
        if self.is_all_on(mask) {
            return plain();
        }
        if width >= 4 && ty.is_vector() {
            let (mem, mask) = (self.address(pointer), self.strict_mask(mask, width));
            let op = if width == 4 { Op::Vmaskmovps } else { Op::Vmaskmovpd };
            return Val::from_parts(width, ty.lanes, |part| {
                self.b.op2(op, mask.size(), mask.parts[part], mem.plus(32 * part))
            });
        }
        let partial = || self.load_lanes_on(mask, ty, |lane| self.base_address(pointer).indexed(lane, width));
        if !ty.is_vector() {
            return partial();
        }
        // A lane that is on shows that its page can be read, so a plain load within that page cannot fault.
        let wanted = self.mask(mask, width);
        let offset = self.b.op1_imm(Op::AndImm, 4, self.reg(pointer), PAGE - 1);
        let offset = self.choose(self.test_lanes(mask, false), 4, offset, self.b.int(PAGE));
        self.b.effect_imm(Op::CmpImm, 4, offset, PAGE - i64::from(ty.bytes()));
        let whole = || self.each([&plain(), &wanted], |p, [data, mask]| p.and(data, mask));
        let parts = self.b.either(Cond::BELOW_EQUAL, || whole().parts.to_vec(), || partial().parts.to_vec());
        Val::from_parts(width, ty.lanes, |part| parts[part])
    }

    pub fn masked_store(&self, pointer: Value, data: &Val, mask: Value) {
        let plain = || {
            self.store(self.address(pointer), data);
            Vec::new()
        };
        if self.is_all_on(mask) {
            plain();
            return;
        }
        self.b.either(self.test_lanes(mask, true), plain, || {
            if data.width < 4 || data.lanes == 1 {
                self.store_lanes_on(mask, data, |lane| self.base_address(pointer).indexed(lane, data.width));
                return Vec::new();
            }
            let (mem, mask) = (self.address(pointer), self.strict_mask(mask, data.width));
            let op = if data.width == 4 { Op::VmaskmovpsStore } else { Op::VmaskmovpdStore };
            for (part, (&a, &c)) in data.parts.iter().zip(&mask.parts).enumerate() {
                self.b.push(Inst { a, b: mem.plus(32 * part).into(), c, ..Inst::new(op, data.size()) });
            }
            Vec::new()
        });
    }

    /// The indices, as 32-bit lanes if they were extended from those.
    fn indices(&self, indices: Value) -> Val {
        let narrow = self
            .match_unary(indices, ir::Op::Cast(CastOp::SExt))
            .filter(|&narrow| self.source.ty(narrow).elem.bytes() == 4);
        self.get(narrow.unwrap_or(indices))
    }

    /// The address for a lane whose index is in scratch memory.
    fn spilled_element(&self, base: Mem, width: u8, scale: u8, lane: Reg) -> Mem {
        let load = if width == 4 { Op::Movsxd } else { Op::Mov };
        base.indexed(self.b.op1(load, 8, scratch_indices().indexed(lane, width)), scale)
    }

    /// One index in a general register. Moves between register files are dear, so 32-bit indices go in pairs.
    fn index(&self, indices: &Val, lane: u8) -> Reg {
        if indices.width == 8
            || self.b.in_memory(indices.parts[usize::from(lane / 8)], lane % 8 * 4, 4).is_some()
        {
            return self.extend(self.lane(indices, lane, false), indices.width, 8, true);
        }
        let pair = self.lane(&Val { width: 8, ..indices.clone() }, lane / 2, false);
        if lane.is_multiple_of(2) {
            self.extend(pair, 4, 8, true)
        } else {
            self.b.op1_imm(Op::SarImm, 8, pair, 32)
        }
    }

    pub fn gather(&self, pointer: Value, indices: Value, scale: u8, mask: Value, ty: Type) -> Val {
        let (base, indices, width) =
            (self.base_address(pointer), self.indices(indices), ty.elem.bytes() as u8);
        if ty.is_vector() && self.is_all_on(mask) {
            let elements = (0..ty.lanes).map(|lane| base.indexed(self.index(&indices, lane), scale));
            let load = |mem| if width == 4 { self.load_bytes(mem, 4) } else { self.load_int(mem, width) };
            self.build(elements.map(load), width, ty.lanes)
        } else if ty.is_vector() && width >= 4 {
            self.gather_instructions(base, &indices, scale, &self.strict_mask(mask, width))
        } else {
            self.spill(scratch_indices(), &indices);
            self.load_lanes_on(mask, ty, |lane| self.spilled_element(base, indices.width, scale, lane))
        }
    }

    fn gather_instructions(&self, base: Mem, indices: &Val, scale: u8, mask: &Val) -> Val {
        let gather = |op, size, index, mask| {
            let (b, c) = (base.indexed(index, scale).into(), self.b.new_reg(VECTOR));
            self.b.define(Inst { a: mask, b, c, ..Inst::new(op, size) })
        };
        let half = |value: &Val, half: usize| self.bytes_from(value.parts[half / 2], half as u8 % 2 * 16, 16);
        Val::from_parts(mask.width, mask.lanes, |part| match (indices.width, mask.width) {
            (4, 4) => gather(Op::Vpgatherdd, mask.size(), indices.parts[part], mask.parts[part]),
            (4, _) => gather(Op::Vpgatherdq, mask.size(), half(indices, part), mask.parts[part]),
            (_, 8) => gather(Op::Vpgatherqq, mask.size(), indices.parts[part], mask.parts[part]),
            _ => {
                let four = |at: usize| {
                    gather(Op::Vpgatherqd, size_for(indices.bytes()), indices.parts[at], half(mask, at))
                };
                let low = four(2 * part);
                if 2 * part + 1 < indices.parts.len() {
                    self.b.op2_imm(Op::Vinsertf128, 32, low, four(2 * part + 1), 1)
                } else {
                    low
                }
            }
        })
    }

    pub fn scatter(&self, pointer: Value, indices: Value, scale: u8, data: &Val, mask: Value) {
        let (base, indices) = (self.base_address(pointer), self.indices(indices));
        if data.lanes == 1 || !self.is_all_on(mask) {
            self.spill(scratch_indices(), &indices);
            return self
                .store_lanes_on(mask, data, |lane| self.spilled_element(base, indices.width, scale, lane));
        }
        // The indices must not be read again from memory that the stores may change.
        self.b.forget_memory();
        for lane in 0..data.lanes {
            let start = usize::from(lane) * usize::from(data.width);
            let half = self.bytes_from(data.parts[start / 32], start as u8 & 16, 16);
            self.store_piece(
                base.indexed(self.index(&indices, lane), scale),
                half,
                start as u8 % 16,
                data.width,
            );
        }
    }
}
