//! One function's variables: where each lives, and how it is initialised.
//!
//! A variable gets a stack slot, which the optimiser may promote, with two exceptions for variables that are
//! only read: a scalar or vector simply is its first value, and a table of constants moves to constant memory.

use oxalis_ir::{self as ir, Block, Builder, Linkage, Mem, Op, Value};

use super::Lowering;
use crate::source::Loc;
use crate::tree::{Body, ExprKind, ExprRef, Function, Home, Initializer, Variable};
use crate::types::{Qualified, Qualifiers, Space, Type};

/// A constant private array larger than this is shared between work-items. A smaller one may fit in registers.
const LARGEST_COPIED_TABLE: u64 = 16;

/// A constant initialiser that would need more stores than this is copied from constant memory.
const MOST_CONSTANT_STORES: u64 = 256;

pub struct Emitter<'e, 'c, 'a> {
    pub unit: &'e mut Lowering<'c, 'a>,
    pub code: Builder<'e>,
    pub labels: Vec<Option<Block>>,
    /// In a loop's body: where `continue` goes, and how many values there were before the body.
    pub in_loop: Option<(Block, usize)>,
    /// The places that the enclosing assignments write, and what each held once that has been read.
    pub targets: Vec<(super::expression::Target<'a>, Option<Value>)>,
    /// The value of the innermost [`ExprKind::Share`].
    pub shared: Option<Value>,
    /// Where an aggregate result goes.
    pub result: Option<Place>,
    has_jumps: bool,
    /// A built-in's instructions have no location, so that they take that of their call.
    is_located: bool,
}

/// Where an object is.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub mem: Mem,
}

impl Place {
    pub fn private(address: Value, ty: Type<'_>) -> Self {
        Self { address, mem: Mem::new(Space::Private, ty.align() as u16) }
    }
}

pub fn lower_body<'a>(
    unit: &mut Lowering<'_, 'a>,
    lowered: &mut ir::Function,
    function: &Function<'a>,
    body: &Body<'a>,
) {
    let (values, result) = (lowered.params().to_vec(), function.signature.result);
    let mut emitter = Emitter {
        unit,
        code: Builder::new(lowered, ir::Function::ENTRY),
        labels: vec![None; body.labels as usize],
        in_loop: None,
        targets: Vec::new(),
        shared: None,
        result: result.is_aggregate().then(|| Place::private(values[0], result)),
        has_jumps: body.has_jumps,
        is_located: function.overload.is_none(),
    };
    for (parameter, &value) in body.parameters.iter().zip(&values[usize::from(result.is_aggregate())..]) {
        emitter.receive(parameter.variable, value);
    }
    emitter.statements(body.statements);
    emitter.leave(None);
}

impl<'a> Emitter<'_, '_, 'a> {
    /// Gives the next instructions a location.
    pub fn locate(&mut self, loc: Loc) {
        if self.is_located {
            self.code.loc = self.unit.loc(loc);
        }
    }

    pub fn temporary(&mut self, declared: Qualified<'a>) -> Place {
        let (size, align) =
            (declared.ty.size().unwrap_or(0).max(1), declared.align().max(declared.ty.align()));
        Place::private(self.code.add_slot(size as u32, align as u32), declared.ty)
    }

    /// The address of a variable that is in memory, and the space that it is really in.
    pub fn variable(&mut self, variable: &'a Variable<'a>) -> (Value, Space) {
        let declared = variable.declared.get();
        match (variable.home.get(), declared.qualifiers.space()) {
            (Home::Memory(address), _) => (address, Space::Private),
            (Home::Global(id), Space::Private) => (self.code.global(id), Space::Constant),
            (home, Space::Private) => {
                let place = self.temporary(declared);
                match home {
                    Home::Value(value) => self.store(place, value),
                    _ => variable.home.set(Home::Memory(place.address)),
                }
                (place.address, Space::Private)
            }
            (_, space) => (self.code.global(self.unit.global_id(variable)), space),
        }
    }

    fn receive(&mut self, variable: &'a Variable<'a>, value: Value) {
        let ty = variable.declared.get().ty;
        if variable.is_only_read() {
            return variable.home.set(if ty.is_aggregate() {
                Home::Memory(value)
            } else {
                Home::Value(value)
            });
        }
        self.locate(variable.loc);
        let place = Place::private(self.variable(variable).0, ty);
        if ty.is_aggregate() {
            self.copy(place, Place::private(value, ty), ty)
        } else {
            self.store(place, value)
        }
    }

    pub fn initialize_variable(&mut self, variable: &'a Variable<'a>) {
        let (declared, entries) = (variable.declared.get(), variable.initializer.get().unwrap_or_default());
        let is_unplaced = |variable: &Variable<'a>| matches!(variable.home.get(), Home::Unplaced);
        let is_fixed = variable.is_only_read() && is_unplaced(variable);
        let is_large = declared.ty.size().is_some_and(|size| size > LARGEST_COPIED_TABLE);
        match entries {
            [(_, value)] if is_fixed && !declared.ty.is_aggregate() && !self.has_jumps => {
                let value = self.value(value);
                // An initialiser that reads its own variable has given it a slot.
                if is_unplaced(variable) {
                    variable.home.set(Home::Value(value));
                } else {
                    let place = Place::private(self.variable(variable).0, declared.ty);
                    self.store(place, value);
                }
            }
            _ if is_fixed
                && is_large
                && matches!(declared.ty, Type::Array(_))
                && entries.iter().all(|entry| entry.1.is_static()) =>
            {
                self.unit.global_id(variable);
            }
            _ => {
                let mut place = Place::private(self.variable(variable).0, declared.ty);
                place.mem.volatile = declared.qualifiers.is_volatile;
                self.initialize(place, declared.ty, entries, variable.loc);
            }
        }
    }

    pub fn initialize(&mut self, place: Place, ty: Type<'a>, entries: Initializer<'a>, loc: Loc) {
        let size = ty.size().unwrap_or(0);
        let stores: u64 = entries
            .iter()
            .map(|(_, value)| if value.ty.is_aggregate() { value.stored_bytes() } else { 1 })
            .sum();
        if stores > MOST_CONSTANT_STORES && entries.iter().all(|(_, value)| value.is_static()) {
            let declared = Qualified { ty, qualifiers: Qualifiers::in_space(Space::Constant) };
            let image = self.unit.check.new_variable(".image", declared, Some(Linkage::Internal), loc);
            image.initializer.set(Some(entries));
            let from =
                Place { address: self.variable(image).0, mem: Mem::new(Space::Constant, ty.align() as u16) };
            self.locate(loc);
            return self.copy(place, from, ty);
        }
        let covered =
            entries.iter().try_fold(0, |end, (at, value)| (*at == end).then(|| end + value.stored_bytes()));
        if covered != Some(size) {
            self.locate(loc);
            self.zero(place, size);
        }
        for &(offset, value) in entries {
            self.locate(loc);
            let part = self.offset(place, offset);
            self.store_expression(part, value);
        }
    }

    /// The place a constant number of bytes further on.
    pub fn offset(&mut self, place: Place, bytes: u64) -> Place {
        let align = 1 << (bytes | u64::from(place.mem.align)).trailing_zeros();
        Place { address: self.code.ptr_offset(place.address, bytes as i64), mem: Mem { align, ..place.mem } }
    }

    /// Evaluates an expression of any type into memory.
    pub fn store_expression(&mut self, to: Place, value: ExprRef<'a>) {
        if let ExprKind::Bytes(text) = value.kind {
            for (&byte, offset) in text.iter().zip(0..) {
                let (part, byte) = (self.offset(to, offset), self.code.constant(ir::Type::I8, byte.into()));
                self.store(part, byte);
            }
        } else if let ExprKind::Zeros = value.kind {
            self.zero(to, value.stored_bytes());
        } else if value.ty.is_aggregate() {
            let from = self.aggregate(value);
            self.locate(value.loc);
            self.copy(to, from, value.ty);
        } else {
            let result = self.value(value);
            self.locate(value.loc);
            self.store(to, result);
        }
    }

    fn zero(&mut self, place: Place, bytes: u64) {
        if bytes > 0 {
            self.code.push(Op::Zero(place.mem, bytes as u32), ir::Type::VOID, &[place.address]);
        }
    }

    pub fn copy(&mut self, to: Place, from: Place, ty: Type<'a>) {
        if let Some(bytes @ 1..) = ty.size() {
            let copy = Op::Copy { to: to.mem, from: from.mem, bytes: bytes as u32 };
            self.code.push(copy, ir::Type::VOID, &[to.address, from.address]);
        }
    }

    /// In memory a `bool` is a byte.
    pub fn load(&mut self, from: Place, ty: ir::Type) -> Value {
        if ty != ir::Type::BOOL {
            return self.code.load(from.mem, ty, from.address);
        }
        let (byte, zero) =
            (self.code.load(from.mem, ir::Type::I8, from.address), self.code.constant(ir::Type::I8, 0));
        self.code.compare(ir::CompareOp::Ne, byte, zero)
    }

    pub fn store(&mut self, to: Place, mut value: Value) {
        if self.code.ty(value) == ir::Type::BOOL {
            value = self.code.cast(ir::CastOp::ZExt, ir::Scalar::I8, value);
        }
        self.code.store(to.mem, to.address, value);
    }
}
