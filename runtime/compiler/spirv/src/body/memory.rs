//! Variables, loads, stores, copies and addresses.

use oxalis_ir::{self as ir, BinaryOp, CastOp, CompareOp, Linkage, Mem, Scalar, Space, Value, Wrap};
use spirv::{MemoryAccess, Op};

use super::{Emitter, Operand, are_alike};
use crate::binary::Id;
use crate::constants::Data;
use crate::error::{Result, require};
use crate::types::{Kind, Type};
use crate::unit::Definition;

/// Where an object is.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub mem: Mem,
}

impl Place {
    pub fn private(address: Value) -> Self {
        Self { address, mem: Mem::new(Space::Private, 1) }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn slot(&mut self, ty: Type, align: u32) -> Place {
        Place::private(self.code.add_slot(ty.size.max(1), align))
    }

    pub(super) fn temporary(&mut self, ty: Type) -> Place {
        self.slot(ty, ty.align)
    }

    /// This function's one slot for something that is defined outside it.
    pub(super) fn private_copy(&mut self, id: Id, ty: Type) -> Place {
        Place::private(*self.copies.entry(id).or_insert_with(|| self.code.add_slot(ty.size.max(1), ty.align)))
    }

    /// The place a constant number of bytes into an aggregate's value.
    pub(super) fn within(&mut self, address: Value, offset: u64) -> Place {
        Place::private(self.code.ptr_offset(address, offset as i64))
    }

    pub(super) fn copy(&mut self, to: Place, from: Place, bytes: u32) {
        if bytes > 0 {
            let copy = ir::Op::Copy { to: to.mem, from: from.mem, bytes };
            self.code.push(copy, ir::Type::VOID, &[to.address, from.address]);
        }
    }

    pub(super) fn clear(&mut self, place: Place, bytes: u32) {
        if bytes > 0 {
            self.code.push(ir::Op::Zero(place.mem, bytes), ir::Type::VOID, &[place.address]);
        }
    }

    /// In memory a Boolean is a byte.
    pub(super) fn load(&mut self, from: Place, ty: Type) -> Value {
        if ty.is_aggregate() {
            let copy = self.temporary(ty);
            self.copy(copy, from, ty.size);
            copy.address
        } else if ty == Type::BOOL {
            let byte = self.code.load(from.mem, ir::Type::I8, from.address);
            self.condition(byte)
        } else {
            self.code.load(from.mem, ty.ir(), from.address)
        }
    }

    pub(super) fn store(&mut self, to: Place, Operand { ty, mut value }: Operand) {
        if ty.is_aggregate() {
            return self.copy(to, Place::private(value), ty.size);
        } else if ty == Type::BOOL {
            value = self.resize(value, Scalar::I8, false);
        }
        self.code.store(to.mem, to.address, value);
    }

    /// Stores the value of an id. An aggregate constant comes straight from constant memory.
    pub(super) fn store_id(&mut self, to: Place, ty: Type, id: Id) -> Result<()> {
        let constant = match self.unit.definitions.get(&id) {
            Some(Definition::Constant(constant)) if ty.is_aggregate() && are_alike(constant.ty, ty) => {
                constant.clone()
            }
            _ => {
                let operand = self.lookup(id)?;
                require!(are_alike(operand.ty, ty), "the operand %{id} has the wrong type");
                self.store(to, operand);
                return Ok(());
            }
        };
        if let Data::Zero = constant.data {
            self.clear(to, ty.size);
        } else {
            let address = self.code.global(self.unit.image_of(id, &constant)?);
            self.copy(to, Place { address, mem: Mem::new(Space::Constant, 1) }, ty.size);
        }
        Ok(())
    }

    /// Takes a pointer, and gives what it points to.
    pub(super) fn pointer(&mut self) -> Result<(Place, Type)> {
        let pointer = self.operand()?;
        let (space, ty) = self.unit.pointee(pointer.ty)?;
        let mem = Mem { space, align: ty.align as u16, volatile: self.volatile.contains(&pointer.value) };
        Ok((Place { address: pointer.value, mem }, ty))
    }

    /// Takes a set of memory operands, if one is left, and applies it to places.
    fn memory_operands(&mut self, places: &mut [&mut Place]) -> Result<()> {
        let access = MemoryAccess::from_bits_truncate(self.inst.optional().unwrap_or(0));
        let align = access.contains(MemoryAccess::ALIGNED).then(|| self.inst.word()).transpose()?;
        for place in places {
            place.mem.volatile |= access.contains(MemoryAccess::VOLATILE);
            // More than the type's own alignment is only what the producer's optimiser has inferred.
            if let Some(align) = align.filter(|align| align.is_power_of_two()) {
                place.mem.align = align.min(place.mem.align.into()) as u16;
            }
        }
        Ok(())
    }

    pub(super) fn undefined(&mut self, ty: Type) -> Result<Value> {
        if !ty.is_aggregate() {
            return Ok(self.code.constant(ty.ir(), 0));
        }
        let place = self.temporary(ty);
        self.clear(place, ty.size);
        Ok(place.address)
    }

    pub(super) fn variable(&mut self, pointer: Type) -> Result<Value> {
        let ((space, ty), _class) = (self.unit.pointee(pointer)?, self.inst.word()?);
        require!(space == Space::Private, "a variable in a function must have the storage class Function");
        let place = self.slot(ty, self.unit.alignment(self.result, ty)?);
        if let Some(initializer) = self.inst.optional() {
            self.store_id(place, ty, initializer)?;
        }
        Ok(place.address)
    }

    pub(super) fn load_operand(&mut self, ty: Type) -> Result<Value> {
        if let Some(&Definition::BuiltIn(which, _)) =
            self.inst.rest.first().and_then(|id| self.unit.definitions.get(id))
        {
            return self.built_in(which, ty);
        }
        let (mut from, pointee) = self.pointer()?;
        require!(are_alike(pointee, ty), "the result's type is not what the pointer points to");
        self.memory_operands(&mut [&mut from])?;
        Ok(self.load(from, ty))
    }

    pub(super) fn store_operand(&mut self) -> Result<()> {
        let ((mut to, ty), id) = (self.pointer()?, self.inst.word()?);
        require!(to.mem.space != Space::Constant, "constant memory cannot be written");
        self.memory_operands(&mut [&mut to])?;
        self.store_id(to, ty, id)
    }

    pub(super) fn copy_memory(&mut self) -> Result<()> {
        let ((mut to, ty), (mut from, _)) = (self.pointer()?, self.pointer()?);
        require!(to.mem.space != Space::Constant, "constant memory cannot be written");
        let known = match self.inst.op {
            Op::CopyMemory => Some(ty.size.into()),
            _ => self.inst.rest.first().and_then(|&size| self.unit.integer(size).ok()),
        };
        let size = if self.inst.op == Op::CopyMemory {
            self.number(Type::LONG, ty.size.into())
        } else {
            self.integer(Type::LONG, false)?
        };
        // A second set of operands is about the source alone.
        let plain_source = from;
        self.memory_operands(&mut [&mut to, &mut from])?;
        if !self.inst.rest.is_empty() {
            from = plain_source;
            self.memory_operands(&mut [&mut from])?;
        }
        match known.and_then(|bytes| u32::try_from(bytes).ok()) {
            Some(bytes) if self.is_zeros(from.address) => self.clear(to, bytes),
            Some(bytes) => self.copy(to, from, bytes),
            None => {
                let start = self.code.constant(ir::Type::I64, 0);
                let done = self.copy_loop(to, from, start, size.value, ir::Type::I64);
                self.copy_loop(to, from, done, size.value, ir::Type::I8);
            }
        }
        Ok(())
    }

    /// Whether an address is that of constant zeros, which is how LLVM spells `memset`.
    fn is_zeros(&self, address: Value) -> bool {
        let ir::Op::Global(id) = self.code[address].op else { return false };
        let global = &self.unit.module.globals[id];
        global.space == Space::Constant && global.linkage == Linkage::Internal && global.init.is_empty()
    }

    /// Copies in steps of one type while they fit between two offsets, and gives the offset that it reached.
    fn copy_loop(&mut self, to: Place, from: Place, start: Value, end: Value, step: ir::Type) -> Value {
        let [header, body, exit] = [(); 3].map(|()| self.code.add_block());
        let offset = self.code.add_param(header, ir::Type::I64);
        self.code.jump(header, &[start]);
        self.code.block = header;
        let next = self.code.binary_constant(BinaryOp::Add, offset, step.bytes().into());
        let fits = self.code.compare(CompareOp::ULe, next, end);
        self.code.branch(fits, body, exit);
        self.code.block = body;
        let [target, source] = [to, from].map(|place| self.code.ptr_add(place.address, offset));
        let piece = self.code.load(Mem { align: 1, ..from.mem }, step, source);
        self.code.store(Mem { align: 1, ..to.mem }, target, piece);
        self.code.jump(header, &[next]);
        self.code.block = exit;
        offset
    }

    pub(super) fn access_chain(&mut self, result: Type) -> Result<Value> {
        let (base, mut ty) = self.pointer()?;
        require!(self.unit.pointee(result)?.0 == base.mem.space, "the result has another storage class");
        let mut address = base.address;
        if matches!(self.inst.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
            address = self.step(Place { address, ..base }, ty.size.into())?;
        }
        while !self.inst.rest.is_empty() {
            if let Kind::Struct(_) = ty.kind {
                let index = self.literal()?;
                let member = self.unit.part(ty, index)?;
                (ty, address) = (member.ty, self.code.ptr_offset(address, member.offset as i64));
            } else {
                let (element, stride) = self.unit.element_of(ty)?;
                (ty, address) = (element, self.step(Place { address, ..base }, stride)?);
            }
        }
        if base.mem.volatile {
            self.volatile.insert(address);
        }
        Ok(address)
    }

    /// Takes an index, and moves an address by that many elements.
    fn step(&mut self, Place { address, mem }: Place, stride: u64) -> Result<Value> {
        let index = self.operand_if(|ty| ty.is_int() && ty.lanes() == 1)?;
        if let Some(bits) = self.code.as_constant(index.value) {
            return Ok(self
                .code
                .ptr_offset(address, index.ty.ir().elem.signed(bits).wrapping_mul(stride as i64)));
        }
        let index = if mem.space == Space::Local { self.signed_source(index.value) } else { index.value };
        let index = self.resize(index, Scalar::I64, true);
        Ok(self.element_address(address, index, stride))
    }

    /// LLVM extends a signed index with zeros where a branch has ruled out negative ones. For work-items that did not
    /// take the branch that makes a wild address, and a masked access to one is slow. No index that is within local
    /// memory can tell the two extensions apart.
    fn signed_source(&self, index: Value) -> Value {
        match &self.code[index] {
            ir::Inst { op: ir::Op::Cast(CastOp::ZExt), args, .. }
                if self.code.ty(args[0]) == ir::Type::I32
                    && matches!(self.code[args[0]].op, ir::Op::Binary(_, Wrap { nsw: true, .. })) =>
            {
                args[0]
            }
            _ => index,
        }
    }

    pub(super) fn element_address(&mut self, address: Value, mut index: Value, stride: u64) -> Value {
        if stride != 1 {
            let stride = self.code.constant(ir::Type::I64, stride);
            index = self.code.push(ir::Op::Binary(BinaryOp::Mul, Wrap::NSW), ir::Type::I64, &[index, stride]);
        }
        self.code.ptr_add(address, index)
    }

    pub(super) fn pointer_difference(&mut self, ty: Type) -> Result<Value> {
        let ((a, pointee), (b, _)) = (self.pointer()?, self.pointer()?);
        let [a, b] = [a, b].map(|place| self.code.bitcast(ir::Type::I64, place.address));
        let bytes = self.code.binary(BinaryOp::Sub, a, b);
        let elements = self.code.binary_constant(BinaryOp::SDiv, bytes, pointee.size.into());
        Ok(self.resize(elements, ty.ir().elem, true))
    }

    pub(super) fn size_of(&mut self, ty: Type) -> Result<Value> {
        require!(ty.is_int(), "the result must be an integer");
        let size = self.pointer()?.1.size;
        Ok(self.code.constant(ty.ir(), size.into()))
    }
}
