//! Functions that the library cannot express: `as_TYPE`, those that take any type, and the intrinsics that the
//! library's own sources use.

use oxalis_ir::abi::SUB_GROUP_SIZE;
use oxalis_ir::{AtomicOp, BinaryOp, CastOp, Mem, Op, Query, SubGroupOp, UnaryOp, Wrap};

use super::Checker;
use super::enqueue::block_query;
use super::pipe::PipeFunction;
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::ExprRef;
use crate::types::{Element, Scalar, Space, Type};

impl<'a> Checker<'a> {
    /// A call that the compiler handles itself, or `None` if `name` is no such function.
    pub(super) fn compiler_builtin(
        &mut self,
        symbol: Symbol,
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<Option<ExprRef<'a>>> {
        let name = self.name(symbol);
        let call = if let Some(ty) = name.strip_prefix("as_").and_then(Type::predeclared) {
            let [operand] = arguments else { fail!(loc, "'{name}' takes one argument") };
            Some(self.reinterpret(operand, ty, loc)?)
        } else if name == "printf" {
            Some(self.printf(arguments, loc)?)
        } else if name.starts_with("__builtin_") {
            self.clang_builtin(symbol, arguments, loc)?
        } else if let Some(name) = name.strip_prefix("__ir_").filter(|_| self.in_library) {
            let Some(call) = self.intrinsic(name, arguments, loc) else {
                fail!(loc, "invalid use of an intrinsic")
            };
            Some(call)
        } else if let Some(name) = name.strip_prefix("__host_").filter(|_| self.in_library) {
            Some(self.host_call(name, arguments, loc)?)
        } else if self.is_modern() {
            self.modern_builtin(symbol, arguments, loc)?
        } else {
            None
        };
        Ok(call)
    }

    /// The built-ins of OpenCL C 2.0 that take pointers, pipes or blocks of any type.
    fn modern_builtin(
        &mut self,
        symbol: Symbol,
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<Option<ExprRef<'a>>> {
        let call = match self.name(symbol) {
            "to_global" => self.to_space(Space::Global, arguments, loc),
            "to_local" => self.to_space(Space::Local, arguments, loc),
            "to_private" => self.to_space(Space::Private, arguments, loc),
            "get_fence" => self.get_fence(arguments, loc),
            "enqueue_kernel" => self.enqueue_kernel(arguments, loc),
            name if let Some(query) = block_query(name) => self.query_block(query, arguments, loc),
            name if let Some(function) = PipeFunction::named(name) => {
                self.pipe_call(function, symbol, arguments, loc)
            }
            _ => return Ok(None),
        };
        call.map(Some)
    }

    /// `__builtin_convertvector` and `__ir_convert`: a cast of each lane.
    pub fn convert_each(&mut self, operand: ExprRef<'a>, to: Type<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        let value = self.value(operand)?;
        match (value.ty.element(), to.element()) {
            (Some(_), Some(element)) if value.ty.lanes() == to.lanes() => {
                Ok(self.convert_lanes(value, element))
            }
            _ => fail!(loc, "cannot convert '{}' to '{to}'", value.ty),
        }
    }

    /// `__ir_load`.
    pub fn load_as(&mut self, pointer: ExprRef<'a>, ty: Type<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        let pointer = self.value(pointer)?;
        let Some(mem) = element_access(pointer, ty) else { fail!(loc, "'{}' is not a pointer", pointer.ty) };
        Ok(self.op(Op::Load(mem), ty, &[pointer], loc))
    }

    fn intrinsic(&self, name: &str, arguments: &[ExprRef<'a>], loc: Loc) -> Option<ExprRef<'a>> {
        let emit = |op, ty, operands: &[ExprRef<'a>]| Some(self.op(op, ty, operands, loc));
        // A scalar among vectors, usually a literal, takes their type.
        let alike = |operands: &[ExprRef<'a>]| {
            let ty = operands.iter().find(|operand| operand.ty.is_vector()).unwrap_or(&operands[0]).ty;
            (ty, operands.iter().map(|operand| self.widen(operand, ty)).collect::<Vec<_>>())
        };
        match (name, arguments) {
            ("fence", []) => emit(Op::Fence, Type::Void, &[]),
            ("barrier", []) => emit(Op::Barrier, Type::Void, &[]),
            ("sub_group_barrier", []) => emit(Op::SubGroup(SubGroupOp::Barrier), Type::Void, &[]),
            ("sub_group_ballot", &[test]) => {
                emit(Op::SubGroup(SubGroupOp::Ballot), Type::UINT, &[self.nonzero(test)])
            }
            ("sub_group_values", &[value]) => {
                let ty = Type::Vector(value.ty.element()?, SUB_GROUP_SIZE);
                emit(Op::SubGroup(SubGroupOp::Values), ty, arguments)
            }
            ("sub_group_shuffle", &[value, lane]) => {
                emit(Op::SubGroup(SubGroupOp::Shuffle), value.ty, &[value, self.widen(lane, Type::UINT)])
            }
            ("work_dim", []) => {
                Some(self.widen(emit(Op::Query(Query::WorkDim, 0), Type::ULONG, &[])?, Type::UINT))
            }
            ("half_to_float", &[bits]) => {
                emit(Op::Cast(CastOp::HalfToFloat), bits.ty.with_element(Scalar::Float), &[bits])
            }
            ("float_to_half", &[real]) => {
                emit(Op::Cast(CastOp::FloatToHalf), real.ty.with_element(Scalar::UShort), &[real])
            }
            ("store", &[pointer, value]) => {
                emit(Op::Store(element_access(pointer, value.ty)?), Type::Void, arguments)
            }
            ("select", &[test, a, b]) => {
                let (ty, arms) = alike(&[a, b]);
                let ty = if ty.is_vector() { ty } else { test.ty.with_element(ty.element()?) };
                emit(Op::Select, ty, &[self.nonzero(test), self.widen(arms[0], ty), self.widen(arms[1], ty)])
            }
            (_, [pointer, values @ ..]) if let Some(name) = name.strip_prefix("atomic_") => {
                let (Type::Scalar(scalar) | Type::Atomic(scalar)) = pointer.ty.pointee()?.ty else {
                    return None;
                };
                let ty = Type::Scalar(scalar);
                let mem = element_access(pointer, ty)?;
                let op = if name == "cmpxchg" {
                    Op::CompareExchange(mem)
                } else {
                    Op::Atomic(AtomicOp::from_mnemonic(name)?, mem)
                };
                let values = values.iter().map(|value| self.widen(value, ty));
                emit(op, ty, &Vec::from_iter([*pointer].into_iter().chain(values)))
            }
            (_, &[operand]) => match UnaryOp::from_mnemonic(name) {
                Some(op) => emit(Op::Unary(op), operand.ty, arguments),
                None => {
                    let query =
                        if name == "num_groups" { Query::GroupCount } else { Query::from_mnemonic(name)? };
                    emit(Op::Query(query, operand.integer()? as u8), Type::ULONG, &[])
                }
            },
            (_, [_, _]) | ("fma", [_, _, _]) => {
                let op = if name == "fma" {
                    Op::Fma
                } else {
                    Op::Binary(BinaryOp::from_mnemonic(name)?, Wrap::ANY)
                };
                let (ty, operands) = alike(arguments);
                emit(op, ty, &operands)
            }
            _ => None,
        }
    }

    pub(super) fn host_call(&self, name: &str, arguments: &[ExprRef<'a>], loc: Loc) -> Result<ExprRef<'a>> {
        let Some(index) = oxalis_host::FUNCTIONS.iter().position(|function| function.name == name) else {
            fail!(loc, "there is no host function '{name}'");
        };
        let words: Vec<_> = arguments.iter().map(|argument| self.word(argument, Scalar::ULong)).collect();
        let op = Op::Host { index: index as u16, pure: oxalis_host::FUNCTIONS[index].pure };
        Ok(self.op(op, Type::ULONG, &words, loc))
    }

    /// A pointer as an integer, or each lane of a number as the given 64-bit type.
    pub(super) fn word(&self, value: ExprRef<'a>, element: Scalar) -> ExprRef<'a> {
        match value.ty {
            Type::Pointer(_) => self.op(Op::Bitcast, Type::ULONG, &[value], value.loc),
            _ => self.convert_lanes(value, element),
        }
    }
}

/// An access through `pointer` that is aligned to one element of `ty`.
fn element_access(pointer: ExprRef<'_>, ty: Type<'_>) -> Option<Mem> {
    let qualifiers = pointer.ty.pointee()?.qualifiers;
    let align = ty.element().map_or(8, |element| element.ir().bytes() as u16);
    Some(Mem { space: qualifiers.space(), align, volatile: qualifiers.is_volatile })
}
