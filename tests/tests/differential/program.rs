//! A generated kernel with its launch.
//!
//! All data is bytes in a few regions. A [`Cell`] ties the text of an lvalue to its bytes, so variables, fields,
//! union members, vector components and buffer elements need no more than one kind of node.

use std::rc::Rc;

use oxalis_driver::NdRange;

use crate::number::{Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Each function's variables have a fixed place in it, as there is no recursion.
    Private,
    /// The record that the current function was passed a pointer to.
    Passed,
    Input,
    Output,
    Local,
}

/// An lvalue, or a family of them if its text has a `#` for an index.
#[derive(Clone, Debug)]
pub struct Cell {
    pub text: String,
    pub ty: Type,
    pub region: Region,
    pub offset: usize,
    /// How many bytes apart the cells of consecutive work-items are.
    pub item_stride: usize,
    /// The bound on the index, and the bytes per step.
    pub count: usize,
    pub stride: usize,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub cell: Rc<Cell>,
    pub index: Option<Box<Expr>>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub ty: Type,
    pub kind: Kind,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// In every lane.
    Literal(u64),
    /// The operand, if any, is the index.
    Read(Rc<Cell>),
    /// A work-item function and its dimension.
    Query(&'static str, usize),
    /// An operator, or a built-in function if it begins with a letter.
    Apply(&'static str),
    Compare(&'static str),
    /// `&&` or `||`.
    Logic(&'static str),
    /// `?:`
    Choose,
    /// A promotion or usual arithmetic conversion, which has no text.
    Implicit,
    Convert {
        saturate: bool,
    },
    /// A vector literal of scalars.
    Build,
    Swizzle(Vec<usize>),
}

impl Expr {
    pub fn new(ty: impl Into<Type>, kind: Kind, args: impl Into<Vec<Self>>) -> Self {
        Self { ty: ty.into(), kind, args: args.into() }
    }

    pub fn literal(ty: impl Into<Type>, number: i128) -> Self {
        let ty = ty.into();
        let bits = if ty.elem.is_float() { ty.elem.round(number as f64) } else { ty.elem.wrap(number) };
        Self::new(ty, Kind::Literal(bits), [])
    }

    pub fn read(place: Place) -> Self {
        Self::new(place.cell.ty, Kind::Read(place.cell), Vec::from_iter(place.index.map(|index| *index)))
    }

    /// Converts explicitly.
    pub fn to(self, elem: Scalar) -> Self {
        let saturate = self.ty.elem.is_float() && !elem.is_float();
        if self.ty.elem == elem {
            self
        } else {
            Self::new(self.ty.with(elem), Kind::Convert { saturate }, [self])
        }
    }

    fn implicit(self, elem: Scalar) -> Self {
        if self.ty.elem == elem || self.ty.lanes > 1 { self } else { Self::new(elem, Kind::Implicit, [self]) }
    }

    /// Applies the usual arithmetic conversions.
    pub fn balanced(self, other: Self) -> [Self; 2] {
        let elem = self.ty.elem.max(other.ty.elem).promoted();
        [self.implicit(elem), other.implicit(elem)]
    }

    pub fn unary(self, op: &'static str) -> Self {
        let elem = self.ty.elem.promoted();
        let operand = self.implicit(elem);
        Self::new(operand.ty, Kind::Apply(op), [operand])
    }

    pub fn binary(self, op: &'static str, other: Self) -> Self {
        let args = self.balanced(other);
        Self::new(args[0].ty, Kind::Apply(op), args)
    }

    /// An operator with a literal of the left operand's type on the right.
    pub fn with(self, op: &'static str, number: i128) -> Self {
        let literal = Self::literal(self.ty, number);
        self.binary(op, literal)
    }

    pub fn compare(self, op: &'static str, other: Self) -> Self {
        let args = self.balanced(other);
        let mask = if args[0].ty.lanes == 1 { 4 } else { args[0].ty.elem.size() };
        let elem = Scalar::ALL[2 * mask.ilog2() as usize];
        Self::new(args[0].ty.with(elem), Kind::Compare(op), args)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
    Return,
    Goto(usize),
}

#[derive(Clone, Debug)]
pub enum LoopForm {
    For,
    /// The counter steps before the body, here and in `Do`.
    While,
    Do,
    /// A `do` loop with a second entry: if the condition holds, the first trip skips these leading statements.
    Irreducible {
        label: usize,
        skip: Expr,
        leading: Vec<Stmt>,
    },
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub form: LoopForm,
    pub unroll: bool,
    pub counter: Place,
    pub start: Expr,
    pub condition: Expr,
    pub next: Expr,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Assign(Place, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Loop(Box<Loop>),
    /// Cases fall through. `None` is the default.
    Switch(Expr, Vec<(Option<i128>, Vec<Stmt>)>),
    /// Statements with a label after them.
    Labelled(usize, Vec<Stmt>),
    Jump(Jump),
    /// Statements between two barriers, which may read the local memory of other work-items.
    Phase(Vec<Stmt>),
    /// `result = function(&record, args)`.
    Call {
        function: usize,
        record: Place,
        args: Vec<Expr>,
        result: Place,
    },
    /// `old = atomic_op(&target, args)`.
    Atomic {
        op: &'static str,
        target: Place,
        args: Vec<Expr>,
        old: Option<Place>,
    },
}

/// A private variable, set each time its function is entered.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub offset: usize,
    pub init: Init,
}

#[derive(Clone, Debug)]
pub enum Init {
    Value(Expr),
    /// The whole declaration's text, and the bytes that it gives.
    Aggregate(String, Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub attributes: String,
    pub params: Vec<Rc<Cell>>,
    pub variables: Vec<Variable>,
    pub body: Vec<Stmt>,
    /// What every `return` gives; none in the kernel.
    pub result: Option<Rc<Cell>>,
}

#[derive(Clone, Debug)]
pub struct Program {
    /// Types and constants.
    pub preamble: String,
    /// Callees first and the kernel last. Its parameters are at the start of the input too.
    pub functions: Vec<Function>,
    pub range: NdRange,
    pub input: Vec<u8>,
    pub output: Vec<u8>,
    /// The cells of the output, which tell where NaNs may differ.
    pub outputs: Vec<Rc<Cell>>,
    pub private_bytes: usize,
    pub local_bytes: usize,
    /// Local memory is declared in the kernel rather than passed to it.
    pub declares_local: bool,
    /// Where in the output the argument `again` starts, unless it is a buffer of its own and unused.
    pub overlap: Option<usize>,
    /// Pointers without an address space are generic.
    pub has_generic_space: bool,
}

impl Program {
    pub fn kernel(&self) -> &Function {
        &self.functions[self.functions.len() - 1]
    }
}
