//! The type checker. The parser calls it for each construct, and it returns the checked tree.
//!
//! Every node is made through [`Checker::node`] or [`Checker::op`], which fold constants with the IR's own
//! evaluator. A constant expression is therefore simply one that comes back as a constant.

mod block;
mod builtin;
mod call;
mod clang;
mod convert;
pub mod declare;
mod enqueue;
pub mod flow;
mod half;
pub mod initializer;
mod interface;
mod operator;
mod pipe;
mod place;
mod printf;
pub mod record;
pub mod scope;
mod space;
mod vector;

use bumpalo::Bump;
use oxalis_builtins::Overload;
use oxalis_ir::{self as ir, BinaryOp, Op};
use rustc_hash::FxHashMap;

pub use self::clang::is_compiler_builtin;
pub use self::place::note_harmless_use;
use self::scope::Scopes;
use crate::diagnostics::{Diagnostics, Result, fail};
use crate::limits;
use crate::options::{Options, Standard};
use crate::preprocess::Tables;
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::{Expr, ExprKind, ExprRef, Function, Unit, Variable};
use crate::types::{Array, Qualified, Record, Space, Type};

pub struct Checker<'a> {
    pub arena: &'a Bump,
    pub tables: Tables,
    pub diagnostics: Diagnostics,
    pub options: &'a Options,
    pub scopes: Scopes<'a>,
    pub unit: Unit<'a>,
    /// Indexed by symbol; kept here because it outlives the parser of each built-in.
    pub keywords: Vec<Option<crate::parse::Keyword>>,
    /// The function whose body is being checked.
    pub function: Option<&'a Function<'a>>,
    /// Checking a built-in's source, in the dialect that `oxalis_builtins` describes.
    pub in_library: bool,
    /// The state of `#pragma OPENCL FP_CONTRACT`.
    pub contract: bool,
    pub doubts: flow::Doubts,
    /// Functions and variables with linkage, whatever scope declared them.
    linked: FxHashMap<Symbol, scope::Entity<'a>>,
    /// For each member name, the index of the field that is it or that holds it anonymously.
    members: FxHashMap<(*const Record<'a>, Symbol), usize>,
    instances: FxHashMap<*const Overload, &'a Function<'a>>,
    strings: FxHashMap<&'a [u8], &'a Variable<'a>>,
    /// How many entries range designators have added to initialisers, and 64-byte lines that designators have cleared.
    repeated_entries: u64,
    /// The block literals that enclose this point, outermost first.
    blocks: Vec<block::OpenBlock<'a>>,
    block_count: u32,
    /// The preprocessed unit, whose hash tells its block kernels from those of other units.
    text: &'a [u8],
    text_hash: Option<u64>,
}

impl<'a> Checker<'a> {
    pub fn new(arena: &'a Bump, tables: Tables, text: &'a [u8], options: &'a Options) -> Self {
        Self {
            arena,
            tables,
            diagnostics: Diagnostics::new(options),
            options,
            scopes: Scopes::default(),
            unit: Unit::default(),
            keywords: Vec::new(),
            function: None,
            in_library: false,
            contract: true,
            doubts: flow::Doubts::default(),
            linked: FxHashMap::default(),
            members: FxHashMap::default(),
            instances: FxHashMap::default(),
            strings: FxHashMap::default(),
            repeated_entries: 0,
            blocks: Vec::new(),
            block_count: 0,
            text,
            text_hash: None,
        }
    }

    /// Forgets the user's declarations, before a built-in's source is checked.
    pub fn enter_library(&mut self) {
        self.scopes.clear();
        (self.in_library, self.contract) = (true, false);
    }

    /// Whether the text being checked is a program in OpenCL C 2.0 or later.
    pub fn is_modern(&self) -> bool {
        self.options.standard >= Standard::Cl20 && !self.in_library
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        self.tables.symbols.name(symbol)
    }

    pub fn warn(&mut self, loc: Loc, message: impl Into<String>) {
        if !self.in_library {
            self.diagnostics.warn(loc, message);
        }
    }

    pub fn list<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }

    /// An rvalue.
    pub fn node(&self, kind: ExprKind<'a>, ty: Type<'a>, loc: Loc) -> ExprRef<'a> {
        self.arena.alloc(measured(kind, ty, loc))
    }

    /// An lvalue.
    fn object(&self, kind: ExprKind<'a>, declared: Qualified<'a>, loc: Loc) -> ExprRef<'a> {
        self.arena.alloc(Expr { place: Some(declared.qualifiers), ..measured(kind, declared.ty, loc) })
    }

    /// The same value under another type with the same representation.
    fn retype(&self, expr: ExprRef<'a>, ty: Type<'a>) -> ExprRef<'a> {
        self.arena.alloc(Expr { ty, ..expr.clone() })
    }

    /// The constant with these bits in every lane.
    pub fn constant(&self, ty: Type<'a>, bits: u64, loc: Loc) -> ExprRef<'a> {
        let lanes = self.arena.alloc_slice_fill_copy(ty.ir().lanes.into(), bits & ty.ir().elem.ones());
        self.node(ExprKind::Constant(lanes), ty, loc)
    }

    /// An IR operation, or its result if that is known.
    fn op(&self, op: Op, ty: Type<'a>, operands: &[ExprRef<'a>], loc: Loc) -> ExprRef<'a> {
        if let Some(result) = self.half_op(&op, ty, operands, loc) {
            return result;
        } else if op.is_pure()
            && !operands.is_empty()
            && operands.iter().all(|operand| operand.constant().is_some())
        {
            let operand =
                |index: usize| (operands[index].ty.ir(), operands[index].constant().unwrap_or_default());
            let lanes = self.arena.alloc_slice_fill_copy(ty.lanes().into(), 0);
            let by_zero = is_integer_division(&op) && operand(1).1.contains(&0);
            if !by_zero && ir::eval::apply(&op, ty.ir(), operand, lanes) {
                return self.node(ExprKind::Constant(lanes), ty, loc);
            }
        }
        self.node(ExprKind::Op(op, self.list(operands)), ty, loc)
    }

    /// An expression that uses a value several times, though it is evaluated once.
    fn sharing(&self, value: ExprRef<'a>, body: impl FnOnce(ExprRef<'a>) -> ExprRef<'a>) -> ExprRef<'a> {
        if value.constant().is_some() {
            return body(value);
        }
        let body = body(self.node(ExprKind::Shared, value.ty, value.loc));
        self.node(ExprKind::Share(value, body), body.ty, value.loc)
    }

    /// Evaluates operands for their effects alone.
    pub fn discard(&self, operands: &[ExprRef<'a>], loc: Loc) -> ExprRef<'a> {
        self.node(ExprKind::Sequence(self.list(operands)), Type::Void, loc)
    }

    pub fn integer_constant(&mut self, expr: ExprRef<'a>) -> Result<i128> {
        match self.value(expr)?.integer() {
            Some(number) => Ok(number),
            None => fail!(expr.loc, "expected an integer constant expression"),
        }
    }

    /// A pointer type, to private memory unless the pointee says otherwise.
    pub fn pointer_to(&self, mut pointee: Qualified<'a>) -> Type<'a> {
        pointee.qualifiers.space.get_or_insert(Space::Private);
        Type::Pointer(self.arena.alloc(pointee))
    }

    /// A pointer type as a declarator gives it: since OpenCL C 2.0, generic unless the pointee says otherwise.
    pub fn declared_pointer_to(&self, mut pointee: Qualified<'a>) -> Type<'a> {
        if self.is_modern() {
            pointee.qualifiers.space.get_or_insert(Space::Generic);
        }
        self.pointer_to(pointee)
    }

    pub fn array_of(&self, element: Type<'a>, length: Option<u64>, loc: Loc) -> Result<Type<'a>> {
        let stride = self.size_of(element, loc)?;
        if stride.max(1).saturating_mul(length.unwrap_or(0)) > limits::OBJECT_BYTES {
            fail!(loc, "this array is larger than {} GiB", limits::OBJECT_BYTES >> 30);
        }
        Ok(Type::Array(self.arena.alloc(Array { element, stride, length })))
    }

    pub fn size_of(&self, ty: Type<'a>, loc: Loc) -> Result<u64> {
        match ty.size() {
            Some(size) => Ok(size),
            None if matches!(ty, Type::Block(_)) => fail!(loc, "this block has not been initialised"),
            None => fail!(loc, "'{ty}' is an incomplete type"),
        }
    }
}

fn is_integer_division(op: &Op) -> bool {
    matches!(op, Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem, _))
}

/// A node with its height and cost worked out from its operands.
fn measured<'a>(kind: ExprKind<'a>, ty: Type<'a>, loc: Loc) -> Expr<'a> {
    let (own_cost, operands): (u8, &[ExprRef<'a>]) = match kind {
        ExprKind::Constant(_) | ExprKind::Bytes(_) | ExprKind::Zeros | ExprKind::Shared => (0, &[]),
        ExprKind::Share(value, body) => (0, &[value, body]),
        ExprKind::Variable(variable) => {
            let is_plain =
                variable.linkage.get().is_none() && !variable.declared.get().qualifiers.is_volatile;
            (if is_plain { 0 } else { Expr::COSTLY }, &[])
        }
        ExprKind::Op(ref op, operands) => {
            let is_slow =
                is_integer_division(op) || matches!(op, Op::Binary(BinaryOp::FDiv, _) | Op::Host { .. });
            (if op.is_pure() && !is_slow { 1 } else { Expr::COSTLY }, operands)
        }
        ExprKind::Compose(parts) => (1, parts),
        ExprKind::Swizzle(operand, _) | ExprKind::Load(operand) | ExprKind::Address(operand) => {
            (0, &[operand])
        }
        ExprKind::Deref(operand) | ExprKind::Expect(operand, _) => (Expr::COSTLY, &[operand]),
        ExprKind::Part(a, b) | ExprKind::And(a, b) | ExprKind::Or(a, b) => (Expr::COSTLY, &[a, b]),
        ExprKind::Assign { place, value, .. } => (Expr::COSTLY, &[place, value]),
        ExprKind::Conditional(test, a, b) => (Expr::COSTLY, &[test, a, b]),
        ExprKind::Sequence(operands) | ExprKind::Call(_, operands) => (Expr::COSTLY, operands),
        // What these hold is nested in braces, and the parser passes on the height of that.
        ExprKind::Current | ExprKind::Literal(_) | ExprKind::Statements(..) => (Expr::COSTLY, &[]),
    };
    let height = operands.iter().map(|operand| operand.height).max().unwrap_or(0) + 1;
    let cost = operands.iter().fold(own_cost, |cost, operand| cost.saturating_add(operand.cost));
    let uses_current = match kind {
        ExprKind::Op(_, operands) => operands.iter().any(|operand| operand.uses_current),
        ExprKind::Share(value, _) => value.uses_current,
        _ => matches!(kind, ExprKind::Current),
    };
    Expr { kind, ty, place: None, loc, height, cost, uses_current }
}
