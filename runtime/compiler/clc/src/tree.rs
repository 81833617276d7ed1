//! The checked program: what the checker builds and lowering reads. Everything lives in one arena.
//!
//! Conversions are explicit, constants are already folded, and arithmetic is already expressed in the IR's
//! operations. What remains for lowering is memory and control flow.

use std::cell::Cell;

use oxalis_builtins::Overload;
use oxalis_ir::{FuncId, GlobalId, Inlining, Linkage, Op, Unroll, Value};

use crate::source::Loc;
use crate::types::{Element, Qualified, Qualifiers, Signature, Type};

pub type ExprRef<'a> = &'a Expr<'a>;

#[derive(Clone)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub ty: Type<'a>,
    /// Present on an lvalue: the qualifiers of the object.
    pub place: Option<Qualifiers>,
    pub loc: Loc,
    pub height: u32,
    /// Operations needed to evaluate it, saturating at [`Expr::COSTLY`].
    pub cost: u8,
    /// It is, or is an operation on, [`ExprKind::Current`].
    pub uses_current: bool,
}

#[derive(Clone)]
pub enum ExprKind<'a> {
    /// The bits of each lane.
    Constant(&'a [u64]),
    /// In an initialiser: the characters of a string, without the terminator.
    Bytes(&'a [u8]),
    /// In an initialiser: an aggregate of zeros, which clears what earlier entries have stored.
    Zeros,
    /// An IR operation on the values of the operands.
    Op(Op, &'a [ExprRef<'a>]),
    /// A vector from scalars and shorter vectors.
    Compose(&'a [ExprRef<'a>]),
    /// Lanes of a vector; an lvalue if the vector is one. Lane 3 of three lanes is padding.
    Swizzle(ExprRef<'a>, &'a [u8]),

    Variable(&'a Variable<'a>),
    /// An unnamed private object, initialised when this is evaluated.
    Literal(Initializer<'a>),
    Deref(ExprRef<'a>),
    /// The member or element at a byte offset in an object.
    Part(ExprRef<'a>, ExprRef<'a>),
    Load(ExprRef<'a>),
    Address(ExprRef<'a>),
    /// Stores the value, in which `Current` may stand for what the place held.
    Assign {
        place: ExprRef<'a>,
        value: ExprRef<'a>,
        yields_old: bool,
    },
    Current,
    /// Evaluates the first, then the second, in which `Shared` stands for the first's value.
    Share(ExprRef<'a>, ExprRef<'a>),
    Shared,

    /// On `bool`s: evaluates the second only if the first is true.
    And(ExprRef<'a>, ExprRef<'a>),
    /// On `bool`s: evaluates the second only if the first is false.
    Or(ExprRef<'a>, ExprRef<'a>),
    /// Evaluates one arm.
    Conditional(ExprRef<'a>, ExprRef<'a>, ExprRef<'a>),
    /// A `bool` with the value that it usually has.
    Expect(ExprRef<'a>, bool),
    /// Evaluates each; the value, unless the type is `void`, is the last one's.
    Sequence(&'a [ExprRef<'a>]),
    /// A statement expression.
    Statements(&'a [Stmt<'a>], Option<ExprRef<'a>>),
    Call(&'a Function<'a>, &'a [ExprRef<'a>]),
}

impl<'a> Expr<'a> {
    /// The cost of anything that has effects or may fault, and so cannot be evaluated on speculation.
    pub const COSTLY: u8 = u8::MAX;

    pub fn constant(&self) -> Option<&'a [u64]> {
        if let ExprKind::Constant(lanes) = self.kind { Some(lanes) } else { None }
    }

    /// Whether the value is known once the program is linked.
    pub fn is_static(&self) -> bool {
        matches!(self.kind, ExprKind::Constant(_) | ExprKind::Bytes(_) | ExprKind::Zeros)
            || self.address_constant().is_some()
    }

    /// The bytes that storing this value writes.
    pub fn stored_bytes(&self) -> u64 {
        if let ExprKind::Bytes(text) = self.kind { text.len() as u64 } else { self.ty.size().unwrap_or(0) }
    }

    /// The value of a scalar integer constant.
    pub fn integer(&self) -> Option<i128> {
        Some(self.ty.element().filter(|_| self.ty.is_integer())?.number(self.constant()?[0]))
    }

    /// The variable that an address constant points into, and how far.
    pub fn address_constant(&self) -> Option<(&'a Variable<'a>, i64)> {
        let (base, offset) = match self.kind {
            ExprKind::Address(place) => {
                (place.within_variable().filter(|base| base.0.has_fixed_address())?, 0)
            }
            ExprKind::Op(Op::PtrAdd, &[pointer, offset]) => (pointer.address_constant()?, offset.integer()?),
            ExprKind::Op(Op::Bitcast, &[operand]) if self.ty.lanes() == 1 => (operand.address_constant()?, 0),
            _ => return None,
        };
        Some((base.0, base.1.wrapping_add(offset as i64)))
    }

    /// The variable that an lvalue is or is a fixed part of, and its offset there.
    pub fn within_variable(&self) -> Option<(&'a Variable<'a>, i64)> {
        match self.kind {
            ExprKind::Variable(variable) => Some((variable, 0)),
            ExprKind::Part(whole, offset) => {
                let (variable, base) = whole.within_variable()?;
                Some((variable, base.wrapping_add(offset.integer()? as i64)))
            }
            _ => None,
        }
    }
}

/// Values at byte offsets, stored in order. The other bytes are zero.
pub type Initializer<'a> = &'a [(u64, ExprRef<'a>)];

pub struct Variable<'a> {
    pub name: &'a str,
    /// Changes when an initialiser or a later declaration gives an array its length.
    pub declared: Cell<Qualified<'a>>,
    /// `None` for a private variable.
    pub linkage: Cell<Option<Linkage>>,
    pub initializer: Cell<Option<Initializer<'a>>>,
    /// The initialiser's entries ascend and do not overlap.
    pub is_ordered: Cell<bool>,
    /// Mentions other than reads: the variable may be written, or its address may be taken.
    pub exposures: Cell<u32>,
    pub home: Cell<Home>,
    pub loc: Loc,
}

impl<'a> Variable<'a> {
    /// The name of every string literal.
    pub const STRING: &'static str = ".string";

    /// The characters of a string literal, without the terminator.
    pub fn text(&self) -> Option<&'a [u8]> {
        match self.initializer.get().filter(|_| self.name == Self::STRING)?.first()?.1.kind {
            ExprKind::Bytes(text) => Some(text),
            _ => None,
        }
    }

    fn has_fixed_address(&self) -> bool {
        self.linkage.get().is_some() && self.declared.get().qualifiers.space() != oxalis_ir::Space::Local
    }

    /// Whether the variable keeps its first value, and only direct reads see it.
    pub fn is_only_read(&self) -> bool {
        self.exposures.get() == 0 && !self.declared.get().qualifiers.is_volatile
    }
}

/// Where lowering has put a variable.
#[derive(Clone, Copy)]
pub enum Home {
    Unplaced,
    /// In private memory at this address.
    Memory(Value),
    /// Nowhere: it always has this value.
    Value(Value),
    Global(GlobalId),
}

pub struct Function<'a> {
    /// The name in the module, which differs between overloads.
    pub name: &'a str,
    pub signature: &'a Signature<'a>,
    pub properties: Cell<Properties<'a>>,
    /// A built-in, whose body is parsed when lowering first needs it.
    pub overload: Option<&'static Overload>,
    pub body: Cell<Option<&'a Body<'a>>>,
    pub id: Cell<Option<FuncId>>,
    pub loc: Loc,
}

/// The values that a block literal captures, and the function that takes them.
pub struct Closure<'a> {
    /// Set once the closure has a type, which the function's signature needs.
    pub function: Cell<Option<&'a Function<'a>>>,
    pub captures: Initializer<'a>,
    pub size: u64,
    pub align: u64,
}

/// What the declarations of a function say about it, taken together.
#[derive(Clone, Copy, Default)]
pub struct Properties<'a> {
    /// Only a block is both a kernel and static.
    pub is_kernel: bool,
    pub is_static: bool,
    /// `inline` or `weak`: several units may define it.
    pub is_weak: bool,
    /// Every declaration says `inline` and none says `extern`, so other units cannot rely on it.
    pub is_inline_only: bool,
    pub is_overloadable: bool,
    pub inlining: Inlining,
    pub required_local_size: Option<[usize; 3]>,
    /// The kernel attributes as they were spelt.
    pub attributes: &'a str,
}

pub struct Body<'a> {
    pub parameters: &'a [Parameter<'a>],
    pub statements: &'a [Stmt<'a>],
    pub labels: u32,
    /// It has a `goto` or `switch`, so a declaration may not dominate the uses of its variable.
    pub has_jumps: bool,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub variable: &'a Variable<'a>,
    /// The type's name as `clGetKernelArgInfo` gives it.
    pub type_name: &'a str,
}

/// A target of `goto`, `break`, `continue` or `switch`, numbered within its function.
#[derive(Clone, Copy, PartialEq)]
pub struct Label(pub u32);

#[derive(Clone, Copy)]
pub enum Stmt<'a> {
    Expr(ExprRef<'a>),
    /// Runs a private variable's initialiser.
    Initialize(&'a Variable<'a>),
    /// An `if` and its `else if`s, then the `else`.
    If(&'a [(ExprRef<'a>, &'a [Stmt<'a>])], &'a [Stmt<'a>]),
    Loop(&'a Loop<'a>),
    /// Goes to the case in the body that holds the value, or else to the label. Cases are sorted and disjoint.
    Switch(ExprRef<'a>, &'a [Case], Label, &'a [Stmt<'a>]),
    Label(Label),
    Goto(Label),
    Return(Option<ExprRef<'a>>),
}

pub struct Loop<'a> {
    /// Evaluated before the body, or with `tests_last`, after it.
    pub test: Option<ExprRef<'a>>,
    pub tests_last: bool,
    pub body: &'a [Stmt<'a>],
    pub step: Option<ExprRef<'a>>,
    pub next: Label,
    pub exit: Label,
    pub unroll: Unroll,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub label: Label,
    pub loc: Loc,
}

/// What a unit defines at program scope, in order.
#[derive(Default)]
pub struct Unit<'a> {
    pub functions: Vec<&'a Function<'a>>,
    pub variables: Vec<&'a Variable<'a>>,
}

impl ExprKind<'_> {
    pub fn cast(&self) -> Option<oxalis_ir::CastOp> {
        if let Self::Op(Op::Cast(cast), _) = *self { Some(cast) } else { None }
    }
}
