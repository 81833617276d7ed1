//! Functions: arenas of values and blocks.
//!
//! An instruction and its result share one [`Value`]. Constants and addresses *float*: they are interned, sit in
//! no block, and dominate everything. Removing an instruction from its block leaves a harmless entry in the arena.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{GlobalId, IdVec, KernelSignature, Op, Scalar, Type, define_id};

define_id!(
    /// An instruction, a block parameter or a floating value.
    pub Value, "v"
);
define_id!(
    /// A basic block.
    pub Block, "b"
);
define_id!(
    /// A piece of a function's private memory.
    pub Slot, "s"
);

/// A list of operands.
pub type Args = SmallVec<[Value; 4]>;

/// A place in the source. Line 0 means none; the inliner gives such instructions the place of their call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Loc {
    /// An index into [`crate::Module::files`].
    pub file: u16,
    /// From 1.
    pub column: u16,
    /// From 1.
    pub line: u32,
}

/// What defines a value.
#[derive(Clone, Debug)]
pub struct Inst {
    /// The operation.
    pub op: Op,
    /// The result's type, or [`Type::VOID`].
    pub ty: Type,
    /// The operands.
    pub args: Args,
    /// Where it came from.
    pub loc: Loc,
}

/// A way into a block, with values for its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The destination.
    pub to: Block,
    /// One per parameter.
    pub args: Args,
}

impl Edge {
    /// An edge from its parts.
    pub fn new(to: Block, args: &[Value]) -> Self {
        Self { to, args: args.into() }
    }
}

/// How a block ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// Goes on elsewhere.
    Jump(Edge),
    /// Takes the first edge if the scalar `bool` is set. Both edges may lead to one block.
    Branch(Value, [Edge; 2]),
    /// Leaves the function.
    Return(Option<Value>),
}

impl Terminator {
    /// The outgoing edges.
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &[],
        }
    }

    /// The outgoing edges, to change.
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &mut [],
        }
    }

    /// Every value used, edge arguments included.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let own = match *self {
            Self::Branch(value, _) | Self::Return(Some(value)) => Some(value),
            _ => None,
        };
        own.into_iter().chain(self.edges().iter().flat_map(|edge| edge.args.iter().copied()))
    }

    /// Replaces every value used.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Self::Branch(value, _) | Self::Return(Some(value)) = self {
            *value = map(*value);
        }
        for value in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *value = map(*value);
        }
    }
}

/// The source's wish about a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    /// None was given.
    #[default]
    Auto,
    /// As far as possible.
    Full,
    /// By this factor; 1 forbids it.
    By(u32),
}

/// A basic block.
#[derive(Clone, Debug)]
pub struct BlockData {
    /// The parameters; those of the entry block are the function's.
    pub params: Vec<Value>,
    /// The instructions in order.
    pub insts: Vec<Value>,
    /// How it ends.
    pub terminator: Terminator,
    /// Rarely runs.
    pub cold: bool,
    /// On a loop header.
    pub unroll: Unroll,
}

/// A stack slot. Its contents are unspecified when the function is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    /// In bytes.
    pub size: u32,
    /// A power of two.
    pub align: u32,
}

/// Who can name a function or variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Only its own unit.
    Internal,
    /// Every unit; there is one definition.
    Exported,
    /// Every unit; any number may define it, as with `inline`.
    Weak,
    /// Another unit defines it.
    Imported,
}

/// The source's wish about inlining a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    /// None was given.
    #[default]
    Auto,
    /// Whatever the budget.
    Always,
    /// Preferably not.
    Never,
}

/// A function. An aggregate argument is a pointer to bytes that the callee copies before it changes them; an
/// aggregate result goes through an extra first parameter. No edge leads to the entry block.
#[derive(Clone, Debug)]
pub struct Function {
    /// The name that the linker sees.
    pub name: String,
    /// Who can name it. An imported function's body is empty.
    pub linkage: Linkage,
    /// Present on kernels, with one argument per parameter.
    pub kernel: Option<KernelSignature>,
    /// The result's type, or [`Type::VOID`].
    pub result: Type,
    /// Whether to inline it.
    pub inlining: Inlining,
    /// Where it is declared.
    pub loc: Loc,
    /// Every value ever made.
    pub values: IdVec<Value, Inst>,
    /// Every block ever made; passes ignore the unreachable ones.
    pub blocks: IdVec<Block, BlockData>,
    /// Its private memory.
    pub slots: IdVec<Slot, SlotData>,
    floating: FxHashMap<(Op, Type), Value>,
}

impl Function {
    /// Where every function begins.
    pub const ENTRY: Block = Block(0);

    /// An internal function with an empty entry block.
    pub fn new(name: impl Into<String>, params: &[Type], result: Type) -> Self {
        let mut function = Self {
            name: name.into(),
            linkage: Linkage::Internal,
            kernel: None,
            result,
            inlining: Inlining::Auto,
            loc: Loc::default(),
            values: IdVec::new(),
            blocks: IdVec::new(),
            slots: IdVec::new(),
            floating: FxHashMap::default(),
        };
        let entry = function.add_block();
        for &ty in params {
            function.add_param(entry, ty);
        }
        function
    }

    /// The function's parameters.
    pub fn params(&self) -> &[Value] {
        &self[Self::ENTRY].params
    }

    /// A value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// Adds an empty block that returns nothing.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData {
            params: Vec::new(),
            insts: Vec::new(),
            terminator: Terminator::Return(None),
            cold: false,
            unroll: Unroll::Auto,
        })
    }

    /// Appends a parameter to a block.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.add_inst(Op::Param, ty, &[], Loc::default());
        self[block].params.push(param);
        param
    }

    /// Makes an instruction that the caller will place in a block.
    pub fn add_inst(&mut self, op: Op, ty: Type, args: &[Value], loc: Loc) -> Value {
        self.values.push(Inst { op, ty, args: SmallVec::from_slice(args), loc })
    }

    /// Adds a slot and returns its address.
    pub fn add_slot(&mut self, size: u32, align: u32) -> Value {
        let slot = self.slots.push(SlotData { size, align });
        self.floating(Op::Slot(slot), Type::PTR)
    }

    /// The one value for a floating operation.
    pub fn floating(&mut self, op: Op, ty: Type) -> Value {
        debug_assert!(op.is_floating());
        *self.floating.entry((op, ty)).or_insert_with_key(|(op, _)| {
            self.values.push(Inst { op: op.clone(), ty, args: Args::new(), loc: Loc::default() })
        })
    }

    /// The address of a variable.
    pub fn global(&mut self, global: GlobalId) -> Value {
        self.floating(Op::Global(global), Type::PTR)
    }

    /// The constant with these bits, cut to the element's width, in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.floating(Op::Const(bits & ty.elem.ones()), ty)
    }

    /// The floating-point constant nearest to `number` in every lane.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let bits = if ty.elem == Scalar::F32 { (number as f32).to_bits().into() } else { number.to_bits() };
        self.constant(ty, bits)
    }

    /// The constant with these lanes.
    pub fn lanes(&mut self, elem: Scalar, lanes: &[u64]) -> Value {
        let ty = Type::new(elem, lanes.len() as u8);
        if lanes.iter().all(|&bits| (bits ^ lanes[0]) & elem.ones() == 0) {
            return self.constant(ty, lanes[0]);
        }
        self.floating(Op::Lanes(lanes.iter().map(|bits| bits & elem.ones()).collect()), ty)
    }

    /// The bits of a constant whose lanes are all equal.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The bits in one lane of a constant.
    pub fn constant_lane(&self, value: Value, lane: usize) -> Option<u64> {
        match &self[value].op {
            Op::Lanes(lanes) => Some(lanes[lane]),
            _ => self.as_constant(value),
        }
    }

    /// Every instruction that is in a block, reachable or not.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts).map(|&value| &self[value])
    }

    /// Every use of a value by an instruction or terminator.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let by_terminators = self.blocks.values().flat_map(|block| block.terminator.uses());
        self.insts().flat_map(|inst| inst.args.iter().copied()).chain(by_terminators)
    }

    /// Replaces every use of a value by an instruction or terminator.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &inst in &block.insts {
                for arg in &mut self.values[inst].args {
                    *arg = map(*arg);
                }
            }
            block.terminator.map_uses(&mut map);
        }
    }

    /// Changes every operation, floating ones included, to move the function to another module.
    pub fn map_ops(&mut self, mut change: impl FnMut(&mut Op)) {
        self.floating.clear();
        for value in self.values.ids() {
            let inst = &mut self.values[value];
            change(&mut inst.op);
            if inst.op.is_floating() {
                self.floating.entry((inst.op.clone(), inst.ty)).or_insert(value);
            }
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;
    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;
    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
