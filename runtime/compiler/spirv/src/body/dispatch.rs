//! Which handler translates each instruction of a function.

use oxalis_ir::Value;
use spirv::Op::{self, *};

use super::Emitter;
use crate::error::Result;
use crate::types::Type;

pub enum Handler<E> {
    /// The instruction has no result.
    Effect(fn(&mut E) -> Result<()>),
    /// It begins with a result's type and id, which have been taken.
    Value(fn(&mut E, Type) -> Result<Value>),
}

impl Emitter<'_, '_> {
    pub(super) fn handler(op: Op) -> Option<Handler<Self>> {
        Self::pure_handler(op).or_else(|| Self::value_handler(op)).or_else(|| Self::effect_handler(op))
    }

    /// The operations that may also make a specialisation constant.
    #[rustfmt::skip]
    pub(super) fn pure_handler(op: Op) -> Option<Handler<Self>> {
        Some(Handler::Value(match op {
            IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | BitwiseAnd | BitwiseOr | BitwiseXor => Self::integer_binary,
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => Self::shift,
            SNegate | Not => Self::integer_unary,
            FAdd | FSub | FMul | FDiv | FRem | FMod | VectorTimesScalar => Self::real_binary,
            FNegate => Self::real_negate,
            LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual | LogicalNot => Self::logical,
            IEqual | INotEqual | ULessThan | SLessThan | UGreaterThan | SGreaterThan | ULessThanEqual
            | SLessThanEqual | UGreaterThanEqual | SGreaterThanEqual | PtrEqual | PtrNotEqual => Self::integer_compare,
            FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual | FOrdLessThan | FUnordLessThan
            | FOrdGreaterThan | FUnordGreaterThan | FOrdLessThanEqual | FUnordLessThanEqual | FOrdGreaterThanEqual
            | FUnordGreaterThanEqual | LessOrGreater | Ordered | Unordered => Self::real_compare,
            Select => Self::select,
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert
            | SatConvertSToU | SatConvertUToS => Self::convert,
            ConvertPtrToU | ConvertUToPtr => Self::convert_pointer,
            PtrCastToGeneric | GenericCastToPtr | Bitcast => Self::bitcast,
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => Self::access_chain,
            VectorShuffle => Self::shuffle,
            SizeOf => Self::size_of,
            _ => return None,
        }))
    }

    #[rustfmt::skip]
    fn value_handler(op: Op) -> Option<Handler<Self>> {
        Some(Handler::Value(match op {
            Undef => Self::undefined,
            Variable => Self::variable,
            Load => Self::load_operand,
            PtrDiff => Self::pointer_difference,
            GenericCastToPtrExplicit | GenericPtrMemSemantics => Self::test_generic,
            FunctionCall => Self::function_call,
            ExtInst => Self::extended,
            CopyObject | CopyLogical | ExpectKHR => Self::operand_of,
            CompositeConstruct => Self::construct,
            CompositeExtract => Self::extract,
            CompositeInsert => Self::insert,
            VectorExtractDynamic => Self::extract_dynamic,
            VectorInsertDynamic => Self::insert_dynamic,
            Any | All => Self::any_or_all,
            Dot => Self::dot,
            IsNan | IsInf | IsFinite | IsNormal | SignBitSet => Self::classify,
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => Self::two_words,
            BitCount | BitReverse | BitFieldInsert | BitFieldSExtract | BitFieldUExtract => Self::bits,
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => Self::integer_dot,
            SampledImage => Self::sampled_image,
            Image => Self::image_of_sampled,
            ImageSampleExplicitLod | ImageRead => Self::read_image,
            ImageQuerySize | ImageQuerySizeLod => Self::image_size,
            ImageQueryFormat | ImageQueryOrder => Self::image_format,
            AtomicLoad | AtomicExchange | AtomicIIncrement | AtomicIDecrement | AtomicIAdd | AtomicISub | AtomicSMin
            | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd | AtomicOr | AtomicXor | AtomicFAddEXT
            | AtomicFMinEXT | AtomicFMaxEXT | AtomicFlagTestAndSet => Self::atomic,
            AtomicCompareExchange | AtomicCompareExchangeWeak => Self::compare_exchange,
            ReadClockKHR => Self::read_clock,
            GroupAsyncCopy => Self::async_copy,
            GroupBroadcast => Self::broadcast,
            GroupNonUniformBallotBitCount => Self::ballot_count,
            GroupNonUniformAllEqual => Self::all_equal,
            ReadPipe | WritePipe | ReservedReadPipe | ReservedWritePipe | ReserveReadPipePackets
            | ReserveWritePipePackets | GroupReserveReadPipePackets | GroupReserveWritePipePackets
            | GetNumPipePackets | GetMaxPipePackets => |this, _| this.pipe_call(),
            IsValidReserveId => Self::is_valid_reservation,
            BuildNDRange => Self::build_range,
            EnqueueKernel => Self::enqueue_kernel,
            GetKernelWorkGroupSize | GetKernelPreferredWorkGroupSizeMultiple | GetKernelNDrangeSubGroupCount
            | GetKernelNDrangeMaxSubGroupSize | GetKernelMaxNumSubgroups
            | GetKernelLocalSizeForSubgroupCount => Self::query_block,
            EnqueueMarker | GetDefaultQueue | CreateUserEvent | IsValidEvent => Self::device_value,
            _ if super::group::collective(op).is_some() => Self::collective,
            _ if super::group::exchange(op).is_some() => Self::exchange,
            _ => return None,
        }))
    }

    #[rustfmt::skip]
    fn effect_handler(op: Op) -> Option<Handler<Self>> {
        Some(Handler::Effect(match op {
            Nop | Phi | SelectionMerge | LifetimeStart | LifetimeStop | AssumeTrueKHR => |_| Ok(()),
            Line | NoLine => Self::locate,
            LoopMerge => Self::loop_hint,
            Branch | BranchConditional => Self::branch,
            Switch => Self::switch,
            Return | ReturnValue | Unreachable => Self::leave,
            Store => Self::store_operand,
            CopyMemory | CopyMemorySized => Self::copy_memory,
            ImageWrite => Self::write_image,
            AtomicStore | AtomicFlagClear => Self::atomic_store,
            ControlBarrier | GroupWaitEvents => Self::barrier,
            MemoryBarrier => Self::fence,
            CommitReadPipe | CommitWritePipe | GroupCommitReadPipe | GroupCommitWritePipe => |this| this.pipe_call().map(drop),
            RetainEvent | ReleaseEvent | SetUserEventStatus | CaptureEventProfilingInfo => |this| this.device_call().map(drop),
            _ => return None,
        }))
    }
}
