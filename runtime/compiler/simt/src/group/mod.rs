//! Builds the entry function around a function that runs one chunk.
//!
//! Each region is copied into a loop over the work-group's chunks, which runs every chunk to its next barrier
//! and notes which barrier that was. Each chunk has a *context* in the arena for its slots and saved values.

mod barriers;
mod grid;
mod region;
mod turns;

use oxalis_ir::{Block, Builder, CompareOp, Function, IdVec, Mem, Op, Slot, Space, Type, Value};
use rustc_hash::FxHashMap;

use self::barriers::Barriers;
use self::grid::Grid;
use crate::Variant;
use crate::emit::{PRIVATE, Variable, go_on_if, next_block, switch};
use crate::layout::Layout;
use crate::memory_map::{Allocator, Place};

/// The number that stands for the function's return among those of the resume points. No barrier leads to the
/// entry, whose number it shares.
const RETURNED: usize = 0;

/// The entry function, whose contexts are still to be placed.
pub struct Entry {
    /// The function.
    pub function: Function,
    /// The bytes in each chunk's context.
    pub context_size: u64,
    /// The instruction that adds the contexts' offset to the arena.
    contexts: Value,
}

impl Entry {
    /// Says where the contexts begin in the arena.
    pub fn place_contexts(&mut self, offset: u64) {
        self.function[self.contexts].args[1] = self.function.constant(Type::I64, offset);
    }
}

struct Wrapper<'a> {
    source: &'a Function,
    barriers: Barriers,
    out: Builder<'a>,
    grid: Grid,
    arguments: Vec<Value>,
    arena: &'a mut Allocator,
    context: Allocator,
    contexts: Value,
    /// The instructions that go from one context to the next, whose size is known last.
    advances: Vec<Value>,
    /// The offset of each saved value, in the context or, if it is shared, in the arena.
    saved: FxHashMap<Value, u64>,
    slots: IdVec<Slot, Option<SlotHome>>,
    /// Where each resume point's loop begins; for [`RETURNED`], where the tile is done.
    targets: Vec<Block>,
    /// The resume point at which the work-group goes on.
    next: Variable,
}

#[derive(Clone, Copy)]
enum SlotHome {
    Frame(Value),
    Context(Place),
}

/// Wraps `chunk`, whose parameters are the kernel's, the bases, and with several lanes two counts of the
/// work-items that are left in the tile.
pub fn wrap(
    mut chunk: Function,
    variant: Variant,
    layout: Layout,
    waits: bool,
    arena: &mut Allocator,
) -> Entry {
    let barriers = Barriers::cut(&mut chunk, if layout == Layout::SCALAR { 0 } else { 2 }, waits);
    let params = [Type::PTR, Type::I64, Type::I64, Type::PTR, Type::PTR];
    let mut function = Function::new(chunk.name.clone(), &params, Type::VOID);
    function.loc = chunk.loc;
    let mut out = Builder::new(&mut function, Function::ENTRY);
    let arguments = grid::arguments(&mut out, &chunk);
    let zero = out.constant(Type::I64, 0);
    let contexts = out.ptr_add(arguments[arguments.len() - 1], zero);
    let mut wrapper = Wrapper {
        source: &chunk,
        grid: Grid::open(&mut out, variant, layout),
        targets: barriers.resumes.iter().map(|_| out.add_block()).collect(),
        next: Variable::new(&mut out, Type::I32),
        barriers,
        out,
        arguments,
        arena,
        context: Allocator::default(),
        contexts,
        advances: Vec::new(),
        saved: FxHashMap::default(),
        slots: IdVec::filled(None, chunk.slots.len()),
    };
    let context_size = wrapper.run();
    Entry { function, context_size, contexts }
}

impl Wrapper<'_> {
    fn run(&mut self) -> u64 {
        let state = self.barriers.may_part.then(|| self.context.reserve(4, 4) as i64);
        match state.filter(|_| self.barriers.has_yields()) {
            Some(state) => self.take_turns(state),
            None => self.run_regions(state),
        }
        self.out.block = self.targets[RETURNED];
        self.grid.close(&mut self.out);
        let size = self.out.constant(Type::I64, self.context.size());
        for &advance in &self.advances {
            self.out[advance].args[1] = size;
        }
        self.context.size()
    }

    fn run_regions(&mut self, state: Option<i64>) {
        for (entries, blocks) in self.regions() {
            if entries != [0] {
                self.enter(&entries);
            }
            self.chunk_loop(&entries, &blocks, state);
        }
    }

    /// One region per resume point, unless they overlap so much that one for all the barriers is better.
    fn regions(&self) -> Vec<(Vec<usize>, Vec<Block>)> {
        let size =
            |blocks: &[Block]| blocks.iter().map(|&block| self.source[block].insts.len() + 1).sum::<usize>();
        let region = |entries: Vec<usize>| {
            let blocks = self.barriers.region(self.source, &entries);
            (entries, blocks)
        };
        let count = self.barriers.resumes.len();
        let mut budget = 3 * size(&self.source.blocks.ids().collect::<Vec<_>>()) + 1000;
        let separate = (0..count).map(|index| {
            let region = region(vec![index]);
            budget = budget.checked_sub(size(&region.1))?;
            Some(region)
        });
        separate.collect::<Option<_>>().unwrap_or_else(|| vec![region(vec![0]), region((1..count).collect())])
    }

    fn enter(&mut self, entries: &[usize]) {
        self.out.block = self.targets[entries[0]];
        for &other in &entries[1..] {
            Builder::new(&mut self.out, self.targets[other]).jump(self.targets[entries[0]], &[]);
        }
    }

    /// Runs a region for every chunk. With a `state` in the contexts, only for those that wait at its barrier.
    fn chunk_loop(&mut self, entries: &[usize], blocks: &[Block], state: Option<i64>) {
        let out = &mut self.out;
        let prologue = out.block;
        let current =
            if let [only] = *entries { out.constant(Type::I32, only as u64) } else { self.next.get(out) };
        self.next.clear(out);
        let cursor = Variable::holding(out, self.contexts);
        let chunks = self.grid.open_chunks(out);
        let context = cursor.get(out);
        let done = out.add_block();
        let state = state.map(|offset| out.ptr_offset(context, offset));
        if let Some(state) = state.filter(|_| entries != [0]) {
            let waits_at = out.load(PRIVATE, Type::I32, state);
            let is_here = out.compare(CompareOp::Eq, waits_at, current);
            go_on_if(out, is_here, done);
        }
        // The body never shares a block with the prologue, which grows while the body is copied.
        next_block(out);
        let frame = region::Frame { chunks: &chunks, prologue, context, state, current, done };
        let exits = region::copy(self, &frame, entries, blocks);

        self.out.block = done;
        let advance = self.out.push(Op::PtrAdd, Type::PTR, &[context, context]);
        self.advances.push(advance);
        cursor.set(&mut self.out, advance);
        self.grid.close_chunks(&mut self.out, &chunks);
        let mut choices: Vec<_> = exits.into_iter().map(|exit| (exit, self.targets[exit])).collect();
        // No chunk may have waited here, and a region that never ends has no exit.
        if (state.is_some() || choices.is_empty())
            && choices.first().is_none_or(|choice| choice.0 != RETURNED)
        {
            choices.insert(0, (RETURNED, self.targets[RETURNED]));
        }
        let next = self.next.get(&mut self.out);
        switch(&mut self.out, next, &choices);
    }
}

/// Does an atomic operation on local memory with plain accesses, since one thread runs the whole work-group.
fn plain_atomic(out: &mut Builder<'_>, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
    let (Op::Atomic(_, mem) | Op::CompareExchange(mem)) = *op else { return None };
    let mem = (mem.space == Space::Local).then_some(Mem { volatile: false, ..mem })?;
    let old = out.load(mem, ty, args[0]);
    let new = match op {
        Op::Atomic(op, _) => op.binary().map_or(args[1], |op| out.binary(op, old, args[1])),
        _ => {
            let matches = out.compare(CompareOp::Eq, old, args[1]);
            out.select(matches, args[2], old)
        }
    };
    out.store(mem, args[0], new);
    Some(old)
}
