//! Pieces of a slot, and access to parts of one.

use std::ops::Range;

use oxalis_ir::{BinaryOp, Builder, Scalar, Type, Value};
use smallvec::SmallVec;

/// Bytes of a slot that live in one value.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub start: u32,
    pub ty: Type,
}

/// Merges sorted accesses that overlap. Fails if a piece would need too many lanes.
pub(super) fn partition(mut accesses: &[(u32, Type)]) -> Option<SmallVec<[Piece; 2]>> {
    let mut pieces = SmallVec::new();
    while let Some(&(start, first)) = accesses.first() {
        let mut end = start + first.bytes();
        let overlapping = |&&(offset, ty): &&(u32, Type)| {
            let overlaps = offset < end;
            if overlaps {
                end = end.max(offset + ty.bytes());
            }
            overlaps
        };
        let count = accesses.iter().take_while(overlapping).count();
        let (group, rest) = accesses.split_at(count);
        let bytes = end - start;
        let units = group.iter().map(|&(offset, ty)| unit(bytes, offset - start, ty));
        let finest = units.min_by_key(|unit| unit.bytes())?;
        let lanes = u8::try_from(bytes / finest.bytes()).ok().filter(|&lanes| lanes <= Type::MAX_LANES)?;
        // Of the types that cover the piece, the last in order is floating point if any is.
        let covering = group.iter().map(|&(_, ty)| ty).rfind(|ty| ty.bytes() == bytes);
        pieces.push(Piece { start, ty: covering.unwrap_or(Type::new(finest, lanes)) });
        accesses = rest;
    }
    Some(pieces)
}

/// The widest element in which both a piece of `bytes` and a part of it at `offset` are whole lanes.
fn unit(bytes: u32, offset: u32, part: Type) -> Scalar {
    let size = 1 << (bytes | offset | part.elem.bytes()).trailing_zeros();
    if size == part.elem.bytes() && part.elem != Scalar::Ptr {
        return part.elem;
    }
    Scalar::int(size * 8).unwrap_or(Scalar::I8)
}

impl Piece {
    pub fn end(self) -> u32 {
        self.start + self.ty.bytes()
    }

    /// The piece as a vector in which a part is a range of lanes.
    fn view(self, offset: u32, part: Type) -> (Type, Range<u8>) {
        let mut elem = unit(self.ty.bytes(), offset - self.start, part);
        if elem.bytes() == self.ty.elem.bytes() && self.ty.elem != Scalar::Ptr {
            elem = self.ty.elem;
        }
        let lanes = |bytes: u32| (bytes / elem.bytes()) as u8;
        let first = lanes(offset - self.start);
        (Type::new(elem, lanes(self.ty.bytes())), first..first + lanes(part.bytes()))
    }

    /// The part of `whole` at an offset in the slot.
    pub fn read(self, builder: &mut Builder<'_>, whole: Value, offset: u32, ty: Type) -> Value {
        if ty.bytes() == self.ty.bytes() {
            return builder.bitcast(ty, whole);
        }
        let (view, lanes) = self.view(offset, ty);
        let vector = builder.bitcast(view, whole);
        let part = match lanes.len() {
            1 => builder.extract(vector, lanes.start),
            _ => builder.shuffle(vector, vector, &lanes.collect::<Vec<_>>()),
        };
        builder.bitcast(ty, part)
    }

    /// `whole` with the part at an offset in the slot replaced.
    pub fn write(self, builder: &mut Builder<'_>, whole: Value, offset: u32, part: Value) -> Value {
        if builder.ty(part).bytes() == self.ty.bytes() {
            return builder.bitcast(self.ty, part);
        }
        let (view, lanes) = self.view(offset, builder.ty(part));
        let vector = builder.bitcast(view, whole);
        let part = builder.bitcast(view.with_lanes(lanes.len() as u8), part);
        let merged = if lanes.len() == 1 {
            builder.insert(vector, lanes.start, part)
        } else {
            let picks = |pick: &dyn Fn(u8) -> u8| (0..view.lanes).map(pick).collect::<Vec<_>>();
            let spread = picks(&|lane| lane.clamp(lanes.start, lanes.end - 1) - lanes.start);
            let spread = builder.shuffle(part, part, &spread);
            builder.shuffle(
                vector,
                spread,
                &picks(&|lane| lane + view.lanes * u8::from(lanes.contains(&lane))),
            )
        };
        builder.bitcast(self.ty, merged)
    }

    /// `whole` with the slot's bytes in a range cleared.
    pub fn clear(self, builder: &mut Builder<'_>, whole: Value, range: Range<u32>) -> Value {
        if range.start <= self.start && self.end() <= range.end {
            return builder.constant(self.ty, 0);
        }
        let size = self.ty.elem.bytes();
        let kept = |lane: u32| {
            let bytes = (0..size).filter(|byte| !range.contains(&(self.start + lane * size + byte)));
            bytes.fold(0, |bits, byte| bits | 0xff << (8 * byte))
        };
        let masks: Vec<u64> = (0..self.ty.lanes.into()).map(kept).collect();
        let mask = builder.lanes(Scalar::int(size * 8).unwrap_or(Scalar::I8), &masks);
        let bits = builder.bitcast(builder.ty(mask), whole);
        let cleared = builder.binary(BinaryOp::And, bits, mask);
        builder.bitcast(self.ty, cleared)
    }
}
