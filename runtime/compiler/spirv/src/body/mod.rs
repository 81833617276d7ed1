//! Function bodies. [`Emitter`] holds the instruction being translated, and each handler takes its operands from it.

mod arithmetic;
mod composite;
mod control;
mod convert;
mod dispatch;
mod enqueue;
mod extended;
mod group;

mod image;
mod memory;
mod pipe;
mod synchronize;
mod work_item;

use oxalis_ir::{self as ir, Builder, CastOp, CompareOp, Function, Scalar, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Decoration, Op};

use self::dispatch::Handler;
use crate::binary::{Id, Instruction};
use crate::constants::Data;
use crate::error::{Result, fail, require};
use crate::functions::Source;
use crate::library::{self, Shape};
use crate::types::{Kind, Type};
use crate::unit::{Definition, Unit};

/// A value with its type in SPIR-V.
#[derive(Clone, Copy)]
struct Operand {
    ty: Type,
    value: Value,
}

/// What a call to the library takes.
type Argument = (Shape, Value);

struct Emitter<'e, 'm> {
    unit: &'e mut Unit<'m>,
    code: Builder<'e>,
    /// The instruction being translated.
    inst: Instruction<'m>,
    /// The id of its result.
    result: Id,
    values: FxHashMap<Id, Operand>,
    /// The private copies of aggregate constants and built-in variables.
    copies: FxHashMap<Id, Value>,
    /// Pointers into objects that are decorated `Volatile`.
    volatile: FxHashSet<Value>,
    flow: control::Flow<'m>,
}

/// Fills in a function that has only its parameters.
pub fn translate<'m>(unit: &mut Unit<'m>, function: &mut Function, source: &Source<'m>) -> Result<()> {
    Emitter::new(unit, function, source.header).body(source)
}

/// A function that returns the result of one operation on constants. `inst` has only the operands.
pub fn translate_alone<'m>(unit: &mut Unit<'m>, ty: Type, id: Id, inst: Instruction<'m>) -> Result<Function> {
    let mut function = Function::new("", &[], ty.ir());
    let mut emitter = Emitter::new(unit, &mut function, inst);
    let Some(Handler::Value(handle)) = Emitter::pure_handler(inst.op) else {
        fail!("this operation cannot give a constant")
    };
    emitter.result = id;
    let value = handle(&mut emitter, ty)?;
    emitter.code.terminate(Terminator::Return(Some(value)));
    unit.charge(function.values.len())?;
    Ok(function)
}

impl<'e, 'm> Emitter<'e, 'm> {
    fn new(unit: &'e mut Unit<'m>, function: &'e mut Function, inst: Instruction<'m>) -> Self {
        Self {
            unit,
            code: Builder::new(function, Function::ENTRY),
            inst,
            result: 0,
            values: FxHashMap::default(),
            copies: FxHashMap::default(),
            volatile: FxHashSet::default(),
            flow: control::Flow::default(),
        }
    }

    fn instruction(&mut self, inst: Instruction<'m>) -> Result<()> {
        let before = self.code.values.len();
        self.inst = inst;
        match Self::handler(inst.op) {
            Some(Handler::Effect(handle)) => handle(self)?,
            Some(Handler::Value(handle)) => {
                let [type_id, id] = self.inst.words()?;
                let (ty, is_call) =
                    (self.unit.ty(type_id)?, matches!(inst.op, Op::FunctionCall | Op::ExtInst));
                require!(is_call || ty.ir() != ir::Type::VOID, "the result needs a type");
                self.result = id;
                let value = handle(self, ty)?;
                if ty.ir() != ir::Type::VOID {
                    self.define(id, Operand { ty, value })?;
                }
            }
            None => fail!("this instruction is not supported"),
        }
        self.unit.charge(1 + self.code.values.len() - before)
    }

    fn define(&mut self, id: Id, operand: Operand) -> Result<()> {
        require!(self.code.ty(operand.value) == operand.ty.ir(), "the result has the wrong type");
        require!(self.values.insert(id, operand).is_none(), "%{id} is defined twice");
        self.note_volatile(id, operand);
        Ok(())
    }

    fn note_volatile(&mut self, id: Id, operand: Operand) {
        if matches!(operand.ty.kind, Kind::Pointer(..)) && self.unit.annotations.has(id, Decoration::Volatile)
        {
            self.volatile.insert(operand.value);
        }
    }

    fn lookup(&mut self, id: Id) -> Result<Operand> {
        if let Some(&operand) = self.values.get(&id) {
            return Ok(operand);
        }
        let constant = match self.unit.definitions.get(&id) {
            Some(Definition::Constant(constant)) if constant.ty.ir() != ir::Type::VOID => constant.clone(),
            Some(&Definition::BuiltIn(which, ty)) => return self.built_in_variable(id, which, ty),
            Some(&Definition::Table(value, ty)) => return Ok(Operand { ty, ..self.lookup(value)? }),
            _ => fail!("%{id} is not a value here"),
        };
        let ty = constant.ty;
        let value = match constant.data {
            _ if ty.is_aggregate() => {
                let copy = self.private_copy(id, ty);
                self.store_id(copy, ty, id)?;
                copy.address
            }
            Data::Lanes(lanes) => self.code.lanes(ty.ir().elem, &lanes),
            Data::Address(global, offset) => {
                let base = self.code.global(global);
                let address = self.code.ptr_offset(base, offset);
                self.code.bitcast(ty.ir(), address)
            }
            _ => self.code.constant(ty.ir(), 0),
        };
        self.note_volatile(id, Operand { ty, value });
        Ok(Operand { ty, value })
    }

    /// The next operand.
    fn operand(&mut self) -> Result<Operand> {
        let id = self.inst.word()?;
        self.lookup(id)
    }

    /// The next operand, whose type must pass a test.
    fn operand_if(&mut self, accepts: impl Fn(Type) -> bool) -> Result<Operand> {
        let id = self.inst.word()?;
        let operand = self.lookup(id)?;
        require!(accepts(operand.ty), "the operand %{id} has the wrong type");
        Ok(operand)
    }

    fn operand_of(&mut self, ty: Type) -> Result<Value> {
        Ok(self.operand_if(|found| are_alike(found, ty))?.value)
    }

    fn remaining(&mut self) -> Result<SmallVec<[Operand; 4]>> {
        (0..self.inst.rest.len()).map(|_| self.operand()).collect()
    }

    /// The next operand, a scalar integer of any width, in a given width.
    fn integer(&mut self, to: Type, is_signed: bool) -> Result<Operand> {
        let found = self.operand_if(|ty| ty.is_int() && ty.lanes() == 1)?;
        Ok(Operand { ty: to, value: self.resize(found.value, to.ir().elem, is_signed) })
    }

    /// The next operand, a constant integer.
    fn literal(&mut self) -> Result<u64> {
        self.unit.integer(self.inst.word()?)
    }

    fn number(&mut self, ty: Type, bits: u64) -> Operand {
        Operand { ty, value: self.code.constant(ty.ir(), bits) }
    }

    /// Extends or truncates integers.
    fn resize(&mut self, value: Value, to: Scalar, is_signed: bool) -> Value {
        let op = match self.code.ty(value).elem.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => CastOp::Trunc,
            std::cmp::Ordering::Less if is_signed => CastOp::SExt,
            std::cmp::Ordering::Less => CastOp::ZExt,
        };
        self.code.cast(op, to, value)
    }

    /// The IR's `bool` lanes for Booleans, or for integers that are true unless zero.
    fn condition(&mut self, value: Value) -> Value {
        let ty = self.code.ty(value);
        if ty.elem == Scalar::Bool {
            return value;
        }
        if let ir::Inst { op: ir::Op::Cast(CastOp::SExt), args, .. } = &self.code[value]
            && self.code.ty(args[0]).elem == Scalar::Bool
        {
            return args[0];
        }
        let zero = self.code.constant(ty, 0);
        self.code.compare(CompareOp::Ne, value, zero)
    }

    /// SPIR-V's Booleans for the IR's `bool` lanes, or for integers that are true unless zero.
    fn truth(&mut self, value: Value) -> Value {
        let condition = self.condition(value);
        if self.code.ty(value).is_vector() {
            self.code.cast(CastOp::SExt, Scalar::I32, condition)
        } else {
            condition
        }
    }

    /// An operand as the library takes it. A Boolean becomes an `int`.
    fn argument(&mut self, Operand { ty, value }: Operand, is_signed: bool) -> Result<Argument> {
        if ty == Type::BOOL {
            return Ok((library::shape(Type::INT, true)?, self.resize(value, Scalar::I32, false)));
        }
        if let Kind::Pointer(..) = ty.kind {
            let (space, pointee) = self.unit.pointee(ty)?;
            return Ok((library::pointer_shape(space, pointee, is_signed)?, value));
        }
        Ok((library::shape(ty, is_signed)?, value))
    }

    /// Calls a built-in. All integers among the operands have one sign.
    fn call(&mut self, name: &str, operands: &[Operand], is_signed: bool) -> Result<Value> {
        let arguments = operands.iter().map(|&operand| self.argument(operand, is_signed));
        let arguments: SmallVec<[Argument; 4]> = arguments.collect::<Result<_>>()?;
        self.call_with(name, &arguments)
    }

    fn call_with(&mut self, name: &str, arguments: &[Argument]) -> Result<Value> {
        let (shapes, values): (SmallVec<[Shape; 4]>, ir::Args) = arguments.iter().copied().unzip();
        let (callee, result) = self.unit.library.choose(&mut self.unit.module, name, &shapes)?;
        Ok(self.code.push(ir::Op::Call(callee), result, &values))
    }

    fn call_host(&mut self, name: &str, words: &[Value]) -> Result<Value> {
        let Some((function, index)) =
            oxalis_host::FUNCTIONS.iter().zip(0..).find(|(function, _)| function.name == name)
        else {
            fail!("there is no host function '{name}'")
        };
        Ok(self.code.push(ir::Op::Host { index, pure: function.pure }, ir::Type::I64, words))
    }

    /// A pointer or a handle as a `ulong`.
    fn word(&mut self, operand: Operand) -> Result<Operand> {
        require!([ir::Type::PTR, ir::Type::I64].contains(&operand.ty.ir()), "an operand has the wrong type");
        Ok(Operand { ty: Type::LONG, value: self.code.bitcast(ir::Type::I64, operand.value) })
    }

    fn next_word(&mut self) -> Result<Operand> {
        let operand = self.operand()?;
        self.word(operand)
    }
}

/// Whether a value of one type can stand for the other. Producers declare one pointer type twice at times.
fn are_alike(a: Type, b: Type) -> bool {
    match (a.kind, b.kind) {
        (Kind::Pointer(a, _), Kind::Pointer(b, _)) => a == b,
        _ if a.is_aggregate() => b.is_aggregate() && a.size == b.size,
        _ => a == b,
    }
}
