//! Moving single lanes into and out of vectors. A lane of a register that was just loaded is read from memory again,
//! which costs less than a shuffle.

use oxalis_ir::{self as ir, Scalar, Type, Value};

use super::shuffle::distinct;
use super::{MASK_WIDTH, Selector, Val, by_width, size_for, width_of};
use crate::machine::{Op, Reg, is_vector};

impl Selector<'_> {
    /// A register that starts with `count` bytes of `reg`, from `offset` on. The offset is a multiple of the count.
    pub fn bytes_from(&self, reg: Reg, offset: u8, count: u8) -> Reg {
        if offset == 0 {
            return reg;
        }
        if let Some(mem) = self.b.in_memory(reg, offset, count) {
            return self.load_bytes(mem, count);
        }
        let half = if offset < 16 { reg } else { self.b.op1_imm(Op::Vextractf128, 32, reg, 1) };
        match offset % 16 {
            0 => half,
            offset => self.b.op2_imm(Op::Vpalignr, 16, half, half, offset.into()),
        }
    }

    pub fn to_vector(&self, reg: Reg, width: u8) -> Reg {
        match self.b.as_int(reg) {
            _ if is_vector(reg) => reg,
            Some(bits) => self.part(16, width).splat(bits as u64),
            None => self.b.op1(if width == 8 { Op::Vmovq } else { Op::Vmovd }, 16, reg),
        }
    }

    /// One lane, in a vector register if `float` and otherwise in a general one.
    pub fn lane(&self, a: &Val, lane: u8, float: bool) -> Reg {
        let start = usize::from(lane) * usize::from(a.width);
        let (reg, offset) = (a.parts[start / 32], (start % 32) as u8);
        match self.b.in_memory(reg, offset, a.width) {
            Some(mem) if float => return self.load_bytes(mem, a.width),
            Some(mem) => return self.load_int(mem, a.width),
            None if float => return self.bytes_from(reg, offset, a.width),
            None => {}
        }
        let (half, index) = (self.bytes_from(reg, offset & 16, 16), offset % 16 / a.width);
        match index {
            0 => self.b.op1(if a.width == 8 { Op::VmovqOut } else { Op::VmovdOut }, 16, half),
            _ => self.b.op1_imm(
                by_width([Op::Vpextrb, Op::Vpextrw, Op::Vpextrd, Op::Vpextrq], a.width),
                16,
                half,
                index.into(),
            ),
        }
    }

    pub fn extract(&self, vector: Value, lane: u8, ty: Type) -> Reg {
        if ty.elem != Scalar::Bool {
            return self.lane(&self.get(vector), lane, ty.elem.is_float());
        }
        let bits = self.mask_bits(vector);
        self.b.op1_imm(
            Op::AndImm,
            4,
            if lane == 0 { bits } else { self.b.op1_imm(Op::Rorx, 8, bits, lane.into()) },
            1,
        )
    }

    /// A scalar as it appears in a vector.
    pub fn as_lane(&self, scalar: Value) -> Reg {
        if self.source.ty(scalar).elem == Scalar::Bool { self.bool_to_mask(scalar) } else { self.reg(scalar) }
    }

    pub fn broadcast(&self, scalar: Reg, width: u8, lanes: u8) -> Val {
        let op = by_width([Op::Vpbroadcastb, Op::Vpbroadcastw, Op::Vpbroadcastd, Op::Vpbroadcastq], width);
        let size = size_for(usize::from(width) * usize::from(lanes));
        let reg = match self.b.in_memory(scalar, 0, width) {
            Some(mem) => self.b.op1(op, size, mem),
            None if self.b.as_int(scalar).is_some() => self.to_vector(scalar, width),
            None => self.b.op1(op, size, self.to_vector(scalar, width)),
        };
        Val::from_parts(width, lanes, |_| reg)
    }

    pub fn splat(&self, scalar: Value, ty: Type) -> Val {
        let inst = &self.source[scalar];
        match inst.op {
            _ if ty.elem == Scalar::Bool => self.broadcast(self.bool_to_mask(scalar), MASK_WIDTH, ty.lanes),
            ir::Op::Extract(lane) => {
                let vector = self.get(inst.args[0]);
                self.shuffle(&vector, &vector, &[lane; Type::MAX_LANES as usize][..ty.lanes.into()])
            }
            _ => self.broadcast(self.reg(scalar), width_of(ty), ty.lanes),
        }
    }

    /// Replaces one lane in the low 16 bytes of a register, and loses the upper 16.
    fn insert_low(&self, half: Reg, index: u8, scalar: Reg, width: u8) -> Reg {
        let p = self.part(16, width);
        match (is_vector(scalar), width, index) {
            (false, ..) => p.op2_imm(
                by_width([Op::Vpinsrb, Op::Vpinsrw, Op::Vpinsrd, Op::Vpinsrq], width),
                half,
                scalar,
                index,
            ),
            (true, 4, _) => p.op2_imm(Op::Vinsertps, half, scalar, index << 4),
            (true, _, 0) => p.op2_imm(Op::Vblendps, half, scalar, 3),
            (true, ..) => match self.b.in_memory(scalar, 0, 8) {
                Some(mem) => self.b.op2_imm(Op::Vpinsrq, 16, half, mem, 1),
                None => p.op2(Op::Vunpcklpd, half, scalar),
            },
        }
    }

    pub fn insert(&self, a: &Val, lane: u8, scalar: Reg) -> Val {
        let start = usize::from(lane) * usize::from(a.width);
        let (mut result, offset) = (a.clone(), (start % 32) as u8);
        let old = a.parts[start / 32];
        result.parts[start / 32] = if a.size() == 16 {
            self.insert_low(old, lane, scalar, a.width)
        } else {
            let new = self.broadcast(scalar, a.width, a.lanes).reg();
            self.part(32, a.width).blend_lanes(|at| at == usize::from(offset / a.width), new, old)
        };
        result
    }

    /// Makes a vector of scalars, by a shuffle if they come from vectors, and by broadcasts if they repeat.
    pub fn assemble(&self, scalars: &[Value], ty: Type) -> Val {
        let width = width_of(ty);
        let origin = |&scalar: &Value| match self.source[scalar].op {
            ir::Op::Extract(lane) if ty.elem != Scalar::Bool => {
                Some((self.get(self.source[scalar].args[0]), lane))
            }
            _ => None,
        };
        if let Some(origins) = scalars.iter().map(origin).collect::<Option<Vec<_>>>() {
            return self.pick_lanes(width, ty.lanes, |to| (&origins[to].0, origins[to].1));
        }
        let regs: Vec<Reg> = scalars.iter().map(|&scalar| self.as_lane(scalar)).collect();
        let p = self.part(size_for(regs.len() * usize::from(width)), width);
        let chunks: Vec<&[Reg]> = regs.chunks((32 / width).into()).collect();
        Val::from_parts(width, ty.lanes, |part| {
            let (lanes, different) = (chunks[part], distinct(chunks[part].iter().copied()));
            if 2 * different.len() > lanes.len() {
                return self.build(lanes.iter().copied(), width, lanes.len() as u8).reg();
            }
            let everywhere = |reg| self.broadcast(reg, width, ty.lanes).reg();
            different[1..].iter().fold(everywhere(different[0]), |result, &reg| {
                p.blend_lanes(|lane| lanes.get(lane) == Some(&reg), everywhere(reg), result)
            })
        })
    }

    /// Makes a vector of scalars, each taken from the iterator only when it is wanted.
    pub fn build(&self, mut scalars: impl Iterator<Item = Reg>, width: u8, lanes: u8) -> Val {
        let mut half = || {
            let first = self.to_vector(scalars.next()?, width);
            Some(
                (1..16 / width)
                    .zip(&mut scalars)
                    .fold(first, |half, (at, scalar)| self.insert_low(half, at, scalar, width)),
            )
        };
        Val::from_parts(width, lanes, |_| {
            let low = half().expect("every register has a lane");
            half().map_or(low, |high| self.b.op2_imm(Op::Vinsertf128, 32, low, high, 1))
        })
    }
}
