//! Alias analysis: which bytes an instruction touches, and whether two such ranges can overlap.
//!
//! Ranges are apart if they are in different address spaces, in different objects (slots, variables, `restrict` or
//! local arguments), or at disjoint constant offsets from one pointer.

use oxalis_ir::{ArgKind, Block, Function, Global, GlobalId, IdVec, Mem, Op, Space, Value};

/// The longest chain of pointer additions that is followed.
const MAX_CHAIN: usize = 16;

/// The pointer that another is derived from by additions.
pub(crate) fn root(function: &Function, pointer: Value) -> Value {
    let step = |&at: &Value| (function[at].op == Op::PtrAdd).then(|| function[at].args[0]);
    std::iter::successors(Some(pointer), step).take(MAX_CHAIN).last().unwrap_or(pointer)
}

/// A pointer as another plus a constant, which folding keeps outermost.
pub(crate) fn split_offset(function: &Function, pointer: Value) -> (Value, i64) {
    let inst = &function[pointer];
    match inst.args.get(1).and_then(|&offset| function.as_constant(offset)) {
        Some(offset) if inst.op == Op::PtrAdd => (inst.args[0], offset as i64),
        _ => (pointer, 0),
    }
}

/// What is known of the pointer at the root of an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Nothing with another known origin touches its bytes.
    Exclusive,
    /// A buffer argument, which may overlap others.
    Argument,
    Unknown,
}

/// Bytes of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Range {
    space: Space,
    root: Value,
    origin: Origin,
    base: Value,
    offset: i64,
    /// None for anywhere in the object.
    bytes: Option<u32>,
}

impl Range {
    pub fn may_overlap(&self, other: &Self) -> bool {
        if self.space != other.space && self.space != Space::Generic && other.space != Space::Generic {
            return false;
        }
        if self.root != other.root {
            let origins = [self.origin, other.origin];
            return origins.contains(&Origin::Unknown) || !origins.contains(&Origin::Exclusive);
        }
        let distance = other.offset.wrapping_sub(self.offset);
        match (self.bytes, other.bytes) {
            (Some(own), Some(others)) if self.base == other.base => {
                -i64::from(others) < distance && distance < own.into()
            }
            _ => true,
        }
    }

    /// How far into this range another starts, if it lies wholly inside.
    pub fn position_of(&self, other: &Self) -> Option<u32> {
        let distance = u32::try_from(other.offset.wrapping_sub(self.offset)).ok()?;
        (self.base == other.base && distance.checked_add(other.bytes?)? <= self.bytes?).then_some(distance)
    }

    /// Whether another work-item may write it.
    fn is_shared(&self) -> bool {
        !matches!(self.space, Space::Private | Space::Constant)
    }
}

/// What an instruction may write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Write {
    Range(Range),
    /// It synchronises, so that the writes of other work-items become visible.
    Shared,
    Anything,
}

impl Write {
    pub fn may_change(&self, range: &Range) -> bool {
        match self {
            Self::Range(written) => written.may_overlap(range),
            Self::Shared => range.is_shared(),
            Self::Anything => range.space != Space::Constant,
        }
    }
}

/// The facts about one function's pointers.
pub(crate) struct Aliases<'m> {
    globals: &'m IdVec<GlobalId, Global>,
    arguments: Vec<(Value, Origin)>,
    exact_reads: bool,
}

impl<'m> Aliases<'m> {
    pub fn of(function: &Function, globals: &'m IdVec<GlobalId, Global>, exact_reads: bool) -> Self {
        let args = function.kernel.iter().flat_map(|signature| &signature.args);
        let origins = args.map(|arg| match arg.kind {
            ArgKind::Local | ArgKind::Aggregate { .. } => Origin::Exclusive,
            ArgKind::Global | ArgKind::Constant if arg.is_restrict => Origin::Exclusive,
            ArgKind::Global | ArgKind::Constant => Origin::Argument,
            _ => Origin::Unknown,
        });
        Self { globals, arguments: function.params().iter().copied().zip(origins).collect(), exact_reads }
    }

    fn range(&self, function: &Function, mem: Mem, pointer: Value, bytes: Option<u32>) -> Range {
        let (base, offset) = split_offset(function, pointer);
        let root = root(function, base);
        let origin = match function[root].op {
            Op::Slot(_) | Op::Global(_) => Origin::Exclusive,
            _ => self
                .arguments
                .iter()
                .find(|(param, _)| *param == root)
                .map_or(Origin::Unknown, |found| found.1),
        };
        Range { space: mem.space, root, origin, base, offset, bytes }
    }

    /// What a load or copy reads.
    pub fn read_by(&self, function: &Function, inst: Value) -> Option<Range> {
        let inst = &function[inst];
        let (mem, pointer, bytes) = match inst.op {
            Op::Load(mem) | Op::MaskedLoad(mem) => (mem, 0, Some(inst.ty.bytes())),
            Op::Gather(mem, _) => (mem, 0, None),
            Op::Copy { from, bytes, .. } => (from, 1, Some(bytes)),
            _ => return None,
        };
        Some(self.range(function, mem, inst.args[pointer], bytes))
    }

    pub fn written_by(&self, function: &Function, inst: Value) -> Option<Write> {
        let inst = &function[inst];
        let (mem, bytes) = match inst.op {
            Op::Store(mem) | Op::MaskedStore(mem) => (mem, Some(function.ty(inst.args[1]).bytes())),
            Op::Copy { to: mem, bytes, .. } | Op::Zero(mem, bytes) => (mem, Some(bytes)),
            Op::Scatter(mem, _) => (mem, None),
            Op::Barrier | Op::Fence | Op::SubGroup(oxalis_ir::SubGroupOp::Barrier) => {
                return Some(Write::Shared);
            }
            Op::SubGroup(_) => return None,
            // An atomic load is a volatile one, and acquires.
            Op::Load(mem) if mem.volatile && mem.space != Space::Private => return Some(Write::Shared),
            Op::Atomic(_, mem) | Op::CompareExchange(mem) if mem.space != Space::Private => {
                return Some(Write::Shared);
            }
            _ if inst.op.is_load() || !inst.op.has_effects() => return None,
            _ => return Some(Write::Anything),
        };
        Some(Write::Range(self.range(function, mem, inst.args[0], bytes)))
    }

    /// Whether the range can be read wherever its address is known.
    pub fn may_speculate(&self, function: &Function, range: &Range) -> bool {
        let size = match function[range.base].op {
            Op::Slot(slot) => function.slots[slot].size.into(),
            Op::Global(_) if self.exact_reads && range.space != Space::Constant => 0,
            Op::Global(global) => self.globals.get(global).map_or(0, |global| global.size),
            _ => 0,
        };
        range.bytes.is_some_and(|bytes| range.offset >= 0 && range.offset as u64 + u64::from(bytes) <= size)
    }
}

/// All that some blocks may write, in bounded space.
pub(crate) struct Writes(Vec<Write>);

impl Writes {
    /// Past this many, writes are remembered only by their object; past twice as many, not at all.
    const PRECISE: usize = 16;

    pub fn of(function: &Function, aliases: &Aliases<'_>, blocks: &[Block]) -> Self {
        let mut writes = Vec::new();
        for &inst in blocks.iter().flat_map(|&block| &function[block].insts) {
            let write = match aliases.written_by(function, inst) {
                None => continue,
                Some(Write::Range(range)) if writes.len() >= Self::PRECISE => {
                    Write::Range(Range { base: range.root, offset: 0, bytes: None, ..range })
                }
                Some(write) => write,
            };
            if writes.len() == 2 * Self::PRECISE {
                return Self(vec![Write::Anything]);
            } else if !writes.contains(&write) {
                writes.push(write);
            }
        }
        Self(writes)
    }

    pub fn may_change(&self, range: &Range) -> bool {
        self.0.iter().any(|write| write.may_change(range))
    }
}
