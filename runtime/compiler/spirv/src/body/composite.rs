//! Making and taking apart vectors, arrays and structs.

use oxalis_ir::{BinaryOp, CompareOp, Scalar, Value};

use super::memory::Place;
use super::{Emitter, Operand, are_alike};
use crate::error::{Result, require};
use crate::types::Type;

/// A lane of a longer vector is picked through memory.
const LONGEST_SELECT_CHAIN: u8 = 4;

/// Stands for any lane in a shuffle.
const UNDEFINED_LANE: u32 = u32::MAX;

/// Where a list of indices leads: to an object in an aggregate, and perhaps on to a lane of that.
struct Path {
    offset: u64,
    object: Type,
    lane: Option<u8>,
}

impl Path {
    fn end(&self) -> Type {
        if self.lane.is_some() { self.object.with_lanes(1) } else { self.object }
    }
}

impl Emitter<'_, '_> {
    /// A scalar as the lane of a vector holds it.
    pub(super) fn held_in_lane(&mut self, scalar: Operand) -> Value {
        if scalar.ty == Type::BOOL { self.resize(scalar.value, Scalar::I32, true) } else { scalar.value }
    }

    pub(super) fn lane(&mut self, vector: Operand, lane: u8) -> Operand {
        let value = self.code.extract(vector.value, lane);
        let ty = vector.ty.with_lanes(1);
        Operand { ty, value: if ty == Type::BOOL { self.condition(value) } else { value } }
    }

    fn vector(&mut self) -> Result<Operand> {
        self.operand_if(|ty| ty.lanes() > 1)
    }

    pub(super) fn construct(&mut self, ty: Type) -> Result<Value> {
        if ty.is_aggregate() {
            let (ids, result) = (self.inst.rest, self.temporary(ty).address);
            require!(ids.len() as u64 == self.unit.part_count(ty), "the type has another number of parts");
            for (&id, index) in ids.iter().zip(0..) {
                let member = self.unit.part(ty, index)?;
                let place = self.within(result, member.offset);
                self.store_id(place, member.ty, id)?;
            }
            return Ok(result);
        }
        require!(ty.lanes() > 1 && self.inst.rest.len() <= ty.lanes().into(), "the type has too few parts");
        let mut lanes = Vec::new();
        while !self.inst.rest.is_empty() {
            let part = self.operand_if(|part| part.element() == ty.element())?;
            let value = self.held_in_lane(part);
            lanes.extend((0..part.ty.lanes()).map(|lane| self.code.extract(value, lane)));
        }
        require!(lanes.len() == ty.lanes().into(), "the type has another number of parts");
        Ok(self.code.build(&lanes))
    }

    /// Takes the remaining operands as indices.
    fn path(&mut self, whole: Type) -> Result<Path> {
        let mut path = Path { offset: 0, object: whole, lane: None };
        while let Some(index) = self.inst.optional() {
            let member = self.unit.part(path.end(), index.into())?;
            if path.object.is_aggregate() {
                (path.offset, path.object) = (path.offset + member.offset, member.ty);
            } else {
                path.lane = Some(index as u8);
            }
        }
        Ok(path)
    }

    /// The object that a path leads to. A part of an aggregate's value is as unchanging as the whole.
    fn follow(&mut self, whole: Operand, path: &Path) -> Operand {
        if !whole.ty.is_aggregate() {
            return whole;
        }
        let (place, ty) = (self.within(whole.value, path.offset), path.object);
        Operand { ty, value: if ty.is_aggregate() { place.address } else { self.load(place, ty) } }
    }

    pub(super) fn extract(&mut self, ty: Type) -> Result<Value> {
        let whole = self.operand()?;
        let path = self.path(whole.ty)?;
        require!(are_alike(path.end(), ty), "the result has the wrong type");
        let object = self.follow(whole, &path);
        Ok(path.lane.map_or(object, |lane| self.lane(object, lane)).value)
    }

    pub(super) fn insert(&mut self, ty: Type) -> Result<Value> {
        let (mut part, whole) = (self.operand()?, Operand { ty, value: self.operand_of(ty)? });
        let path = self.path(ty)?;
        require!(are_alike(path.end(), part.ty), "the part has the wrong type");
        if let Some(lane) = path.lane {
            let (vector, scalar) = (self.follow(whole, &path), self.held_in_lane(part));
            part = Operand { ty: vector.ty, value: self.code.insert(vector.value, lane, scalar) };
        }
        if !ty.is_aggregate() {
            return Ok(part.value);
        }
        let result = self.load(Place::private(whole.value), ty);
        let place = self.within(result, path.offset);
        self.store(place, part);
        Ok(result)
    }

    pub(super) fn shuffle(&mut self, ty: Type) -> Result<Value> {
        let (a, b) = (self.vector()?, self.vector()?);
        let is_alike = a.ty.element() == ty.element() && b.ty.element() == ty.element();
        require!(
            is_alike && ty.lanes() > 1 && self.inst.rest.len() == ty.lanes().into(),
            "the result has the wrong type"
        );
        // The IR wants both sources of one length.
        let (first, length) = (u32::from(a.ty.lanes()), a.ty.lanes().max(b.ty.lanes()));
        let mut picks = Vec::new();
        for (&pick, position) in self.inst.rest.iter().zip(0..) {
            require!(
                pick == UNDEFINED_LANE || pick < first + u32::from(b.ty.lanes()),
                "there is no lane {pick}"
            );
            picks.push(match pick {
                UNDEFINED_LANE => position.min(a.ty.lanes() - 1),
                _ if pick < first => pick as u8,
                _ => (pick - first) as u8 + length,
            });
        }
        let [a, b] = [a, b].map(|Operand { ty, value }| match ty.lanes() {
            lanes if lanes == length => value,
            lanes => {
                self.code.shuffle(value, value, &Vec::from_iter((0..length).map(|lane| lane.min(lanes - 1))))
            }
        });
        let b = if picks.iter().all(|&pick| pick < length) { a } else { b };
        Ok(self.code.shuffle(a, b, &picks))
    }

    pub(super) fn extract_dynamic(&mut self, _: Type) -> Result<Value> {
        let (vector, index) = (self.vector()?, self.integer(Type::INT, false)?.value);
        let lanes = vector.ty.lanes();
        if lanes > LONGEST_SELECT_CHAIN {
            let (copy, element) = (self.temporary(vector.ty), vector.ty.ir().scalar());
            self.store(copy, vector);
            let index = self.code.binary_constant(BinaryOp::And, index, u64::from(lanes) - 1);
            let index = self.resize(index, Scalar::I64, false);
            let address = self.element_address(copy.address, index, element.bytes().into());
            let value = self.code.load(copy.mem, element, address);
            return Ok(if vector.ty.is_bool() { self.condition(value) } else { value });
        }
        let mut result = self.lane(vector, 0).value;
        for lane in 1..lanes {
            let (wanted, value) = (self.number(Type::INT, lane.into()).value, self.lane(vector, lane).value);
            let is_wanted = self.code.compare(CompareOp::Eq, index, wanted);
            result = self.code.select(is_wanted, value, result);
        }
        Ok(result)
    }

    pub(super) fn insert_dynamic(&mut self, _: Type) -> Result<Value> {
        let vector = self.vector()?;
        let (scalar, lanes) = (self.operand_if(|ty| ty == vector.ty.with_lanes(1))?, vector.ty.lanes());
        let (scalar, index) = (self.held_in_lane(scalar), self.integer(Type::INT, false)?.value);
        let [scalars, indices] = [scalar, index].map(|value| self.code.splat(lanes, value));
        let positions = self.code.lanes(Scalar::I32, &Vec::from_iter(0..lanes.into()));
        let is_wanted = self.code.compare(CompareOp::Eq, indices, positions);
        Ok(self.code.select(is_wanted, scalars, vector.value))
    }
}
