//! Device-side enqueue, by the contract in [`oxalis_host::enqueue`].

use std::mem::offset_of;

use oxalis_host::enqueue::{NdRange, block_kernel};
use oxalis_ir::abi::SUB_GROUP_SIZE;
use oxalis_ir::{
    self as ir, ArgKind, BinaryOp, Builder, CompareOp, Function, KernelArg, KernelSignature, Value,
};
use spirv::Op;

use super::memory::Place;
use super::{Emitter, Operand};
use crate::binary::Id;
use crate::error::{Result, require};
use crate::limits;
use crate::types::{Kind, Type};

impl Emitter<'_, '_> {
    pub(super) fn build_range(&mut self, ty: Type) -> Result<Value> {
        require!(
            ty.is_aggregate() && ty.size as usize >= size_of::<NdRange>(),
            "the result must be an ndrange_t"
        );
        let (range, mut dimensions) = (self.undefined(ty)?, 0);
        for offset in [offset_of!(NdRange, global), offset_of!(NdRange, local), offset_of!(NdRange, offset)] {
            let sizes =
                self.operand_if(|ty| ty == Type::LONG || ty.is_aggregate() && matches!(ty.size, 16 | 24))?;
            let place = self.within(range, offset as u64);
            self.store(place, sizes);
            dimensions = sizes.ty.size / 8;
        }
        let (place, dimensions) = (Place::private(range), self.number(Type::INT, dimensions.into()));
        self.store(place, dimensions);
        Ok(range)
    }

    /// Takes a function, the address of its literal, and the literal's size and alignment. Gives the block's id and
    /// that address.
    fn enqueued_block(&mut self) -> Result<[Operand; 2]> {
        let (invoke, literal) = (self.inst.word()?, self.next_word()?);
        let (size, align) = (self.literal()?, self.literal()?);
        let is_sound = size <= limits::OBJECT_BYTES && align.is_power_of_two() && align <= limits::ALIGNMENT;
        require!(is_sound, "the block's size or alignment is invalid");
        let id = match self.unit.blocks.get(&invoke) {
            Some(&id) => id,
            None => self.add_block_kernel(
                invoke,
                ArgKind::Aggregate { size: size.max(1) as u32, align: align as u32 },
            )?,
        };
        Ok([self.number(Type::LONG, id), literal])
    }

    fn add_block_kernel(&mut self, invoke: Id, literal: ArgKind) -> Result<u64> {
        let (source, callee) = (self.unit.source(invoke)?, self.unit.request(invoke)?);
        let takes_pointers = source.parameters.iter().all(|(_, ty)| matches!(ty.kind, Kind::Pointer(..)));
        require!(takes_pointers && source.result == Type::VOID, "a block takes pointers and returns nothing");
        let argument = |kind| KernelArg {
            name: String::new(),
            type_name: "void*".into(),
            kind,
            is_const: false,
            is_restrict: false,
            is_volatile: false,
        };
        let count = source.parameters.len();
        let args =
            Vec::from_iter([literal].into_iter().chain((1..count).map(|_| ArgKind::Local)).map(argument));
        let label = &self.unit.module.functions[callee].name;
        let (id, name) = block_kernel(self.unit.identity ^ u64::from(invoke), label);
        let mut kernel = Function::new(name, &vec![ir::Type::PTR; args.len()], ir::Type::VOID);
        let parameters = kernel.params()[..count].to_vec();
        Builder::new(&mut kernel, Function::ENTRY).push(ir::Op::Call(callee), ir::Type::VOID, &parameters);
        kernel.kernel = Some(KernelSignature { args, ..KernelSignature::default() });
        self.unit.module.functions.push(kernel);
        self.unit.blocks.insert(invoke, id);
        Ok(id)
    }

    /// LLVM passes the range and each local size by address, where the specification has them by value.
    pub(super) fn enqueue_kernel(&mut self, _: Type) -> Result<Value> {
        let (queue, flags, range) = (self.next_word()?, self.integer(Type::INT, true)?, self.next_word()?);
        let (count, wait_list, event) =
            (self.integer(Type::INT, false)?, self.next_word()?, self.next_word()?);
        let locals = self.unit.source({ self.inst }.word()?)?.parameters.len().saturating_sub(1);
        let [block, literal] = self.enqueued_block()?;
        require!(self.inst.rest.len() == locals, "the block takes {locals} local sizes");
        let sizes = self.code.add_slot(8 * locals.max(1) as u32, 8);
        for index in 0..locals as u64 {
            let given = self.operand_if(|ty| ty.is_int() || matches!(ty.kind, Kind::Pointer(..)))?;
            let size = match self.unit.pointee(given.ty) {
                Ok((space, _)) => self.code.load(ir::Mem::new(space, 8), ir::Type::I64, given.value),
                Err(_) => self.resize(given.value, ir::Scalar::I64, false),
            };
            let place = self.within(sizes, 8 * index);
            self.code.store(place.mem, place.address, size);
        }
        let sizes = Operand { ty: Type::LONG, value: self.code.bitcast(ir::Type::I64, sizes) };
        self.call(
            "__enqueue_kernel",
            &[queue, flags, range, count, wait_list, event, block, literal, sizes],
            false,
        )
    }

    pub(super) fn query_block(&mut self, _: Type) -> Result<Value> {
        let (op, lanes) = (self.inst.op, SUB_GROUP_SIZE as u64);
        let leading = match op {
            Op::GetKernelNDrangeSubGroupCount | Op::GetKernelNDrangeMaxSubGroupSize => {
                Some(self.next_word()?)
            }
            Op::GetKernelLocalSizeForSubgroupCount => Some(self.integer(Type::INT, false)?),
            _ => None,
        };
        let [block, _] = self.enqueued_block()?;
        match (op, leading) {
            (Op::GetKernelNDrangeSubGroupCount, Some(range)) => {
                self.call("__get_kernel_sub_group_count_for_ndrange", &[range, block], false)
            }
            (Op::GetKernelNDrangeMaxSubGroupSize, Some(range)) => {
                self.call("__get_kernel_max_sub_group_size_for_ndrange", &[range, block], false)
            }
            (Op::GetKernelPreferredWorkGroupSizeMultiple, _) => {
                self.call("__get_kernel_preferred_work_group_size_multiple", &[block], false)
            }
            (Op::GetKernelWorkGroupSize, _) => self.call("__get_kernel_work_group_size", &[block], false),
            (_, wanted) => {
                let largest = self.call("__get_kernel_work_group_size", &[block], false)?;
                let rounded_up = self.code.binary_constant(BinaryOp::Add, largest, lanes - 1);
                let most = self.code.binary_constant(BinaryOp::UDiv, rounded_up, lanes);
                let Some(wanted) = wanted else { return Ok(most) };
                let fits = self.code.compare(CompareOp::ULe, wanted.value, most);
                let full = self.code.binary_constant(BinaryOp::Mul, wanted.value, lanes);
                let (size, none) =
                    (self.code.binary(BinaryOp::UMin, full, largest), self.number(Type::INT, 0));
                Ok(self.code.select(fits, size, none.value))
            }
        }
    }

    pub(super) fn device_value(&mut self, ty: Type) -> Result<Value> {
        let result = self.device_call()?;
        Ok(if ty.kind == Kind::Queue { self.code.bitcast(ty.ir(), result) } else { result })
    }

    /// The instructions on queues and events, whose built-ins take the same operands.
    pub(super) fn device_call(&mut self) -> Result<Value> {
        let name = match self.inst.op {
            Op::EnqueueMarker => "__enqueue_marker",
            Op::GetDefaultQueue => "__get_default_queue",
            Op::CreateUserEvent => "__create_user_event",
            Op::IsValidEvent => "__is_valid_event",
            Op::RetainEvent => "__retain_event",
            Op::ReleaseEvent => "__release_event",
            Op::SetUserEventStatus => "__set_user_event_status",
            _ => "__capture_event_profiling_info",
        };
        let mut operands = self.remaining()?;
        for operand in operands.iter_mut().filter(|operand| !operand.ty.is_int()) {
            *operand = self.word(*operand)?;
        }
        self.call(name, &operands, false)
    }
}
