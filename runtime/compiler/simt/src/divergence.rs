//! Finds each value's shape and, with it, how control must flow when lanes part.
//!
//! This is partial linearisation (Moll and Hack, 2018). At each block some lanes are on and the others wait at
//! later blocks. A varying branch makes both its successors wait; a uniform one only the successor it takes; and
//! control goes to the first block at which lanes may be waiting. An edge to a block where lanes may already
//! wait is a join of different paths, so that block's parameters vary. A loop is divergent if lanes may be
//! waiting outside it at its latch, and what it defines varies when seen from outside.

use oxalis_ir::cfg::Loop;
use oxalis_ir::{Block, Function, IdVec, Op, Query, Terminator, Value};
use smallvec::SmallVec;

use crate::flow::Flow;
use crate::layout::Layout;
use crate::shape::Shape;

/// After this many passes a parameter that still changes is taken to vary, along with its whole block.
const PATIENCE: usize = 8;

/// What is known without looking at operands.
pub struct Sources {
    /// The chunk that the shapes describe.
    pub layout: Layout,
    /// The local ids.
    pub local: [Shape; 3],
    /// The global ids.
    pub global: [Shape; 3],
    /// The function's parameters.
    pub params: Vec<Shape>,
}

/// How control passes through one block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    /// The lanes that are on may differ from those of the block's parent.
    pub own_mask: bool,
    /// The first later block at which other lanes may wait.
    pub waiting: Option<Block>,
    /// The block ends in a branch on which lanes may disagree.
    pub parts: bool,
    /// For each edge, whether lanes may already wait at its target.
    pub joins: [bool; 2],
    /// For each edge, where control goes when it is taken.
    pub next: [Option<Block>; 2],
}

/// The result of the analysis.
pub struct Divergence {
    shapes: IdVec<Value, Option<Shape>>,
    /// One per reachable block.
    pub steps: IdVec<Block, Step>,
    /// Whether lanes may leave each loop at different times.
    pub divergent: IdVec<Loop, bool>,
    has_divergent_loop: bool,
}

/// Lanes may wait at the position `target`, sent from positions up to `source`.
#[derive(Clone, Copy)]
struct Waiting {
    target: usize,
    source: usize,
}

/// Sorted by target, latest first.
#[derive(Clone, Default)]
struct WaitList(SmallVec<[Waiting; 4]>);

impl WaitList {
    /// Returns whether lanes could already be waiting there.
    fn add(&mut self, new: Waiting) -> bool {
        let found = self.0.binary_search_by(|old| new.target.cmp(&old.target));
        match found {
            Ok(index) => self.0[index].source = self.0[index].source.max(new.source),
            Err(index) => self.0.insert(index, new),
        }
        found.is_ok()
    }

    fn has_source_from(&self, position: usize) -> bool {
        self.0.iter().rev().any(|waiting| waiting.source >= position)
    }
}

impl Divergence {
    /// Analyses a function in canonical form.
    pub fn of(function: &Function, flow: &Flow, sources: &Sources) -> Self {
        let floating = |op: &Op| match *op {
            Op::Const(bits) => Some(Shape::of_constant(bits)),
            Op::Lanes(_) | Op::Global(_) => Some(Shape::UNIFORM),
            Op::Slot(slot) => {
                let data = function.slots[slot];
                let size = i64::from(data.size.max(1).next_multiple_of(data.align));
                let [row, rows] = sources.layout.size.map(i64::from);
                let strides = [size * i64::from(row > 1), size * row * i64::from(rows > 1)];
                Some(Shape::Affine { strides: strides.map(Some), align: 0 })
            }
            _ => None,
        };
        let mut shapes: IdVec<Value, _> = function.values.values().map(|inst| floating(&inst.op)).collect();
        for (&param, &shape) in function.params().iter().zip(&sources.params) {
            shapes[param] = Some(shape);
        }
        let steps = IdVec::filled(Step::default(), function.blocks.len());
        let result = Self {
            shapes,
            steps,
            divergent: IdVec::filled(false, flow.loops.loops.len()),
            has_divergent_loop: false,
        };
        let mut pass = Pass { function, flow, sources, result, waiting: Vec::new(), changed: true, count: 0 };
        while std::mem::take(&mut pass.changed) {
            pass.waiting = vec![WaitList::default(); flow.order.len()];
            flow.order.iter().for_each(|&block| pass.visit(block));
            pass.count += 1;
        }
        pass.result
    }

    /// A value's shape where it is defined.
    pub fn shape(&self, value: Value) -> Shape {
        self.shapes[value].unwrap_or(Shape::Varying)
    }

    /// The outermost divergent loop that lies between a value and its use in a block.
    pub fn loop_left(&self, flow: &Flow, value: Value, block: Block) -> Option<Loop> {
        self.has_divergent_loop.then_some(())?;
        flow.loops_left(value, block).filter(|&id| self.divergent[id]).last()
    }

    /// A value's shape as seen from a block.
    pub fn shape_at(&self, flow: &Flow, value: Value, block: Block) -> Shape {
        if self.loop_left(flow, value, block).is_some() { Shape::Varying } else { self.shape(value) }
    }

    /// For each block, whether it runs with all the lanes that entered the function.
    pub fn converged(&self, flow: &Flow) -> IdVec<Block, bool> {
        let mut converged = IdVec::filled(true, self.steps.len());
        for &block in &flow.order {
            converged[block] = !self.steps[block].own_mask && converged[flow.parent[block]];
        }
        converged
    }
}

struct Pass<'a> {
    function: &'a Function,
    flow: &'a Flow,
    sources: &'a Sources,
    result: Divergence,
    /// By position: where other lanes may wait when that block runs.
    waiting: Vec<WaitList>,
    changed: bool,
    count: usize,
}

impl Pass<'_> {
    fn visit(&mut self, block: Block) {
        let (function, flow) = (self.function, self.flow);
        let position = flow.position[block];
        let mut waiting = std::mem::take(&mut self.waiting[position]);
        let mut step =
            Step { own_mask: waiting.has_source_from(flow.position[flow.parent[block]]), ..Step::default() };
        if let Some(id) = flow.headed_by(block).filter(|&id| self.result.divergent[id]) {
            step.own_mask = true;
            for &exit in &flow.exits[id] {
                waiting.add(Waiting { target: flow.position[exit], source: position - 1 });
            }
        }
        step.waiting = waiting.0.last().map(|first| flow.order[first.target]);
        for &value in &function[block].insts {
            self.result.shapes[value] = Some(self.shape_of(value, block));
        }
        match flow.closed_by(block) {
            Some(id) => self.close_loop(id, block, waiting, &mut step),
            None => self.leave(block, waiting, &mut step),
        }
        self.result.steps[block] = step;
    }

    fn shape_of(&self, value: Value, block: Block) -> Shape {
        let inst = &self.function[value];
        match inst.op {
            Op::Query(Query::LocalId, dimension) => self.sources.local[usize::from(dimension)],
            Op::Query(Query::GlobalId, dimension) => self.sources.global[usize::from(dimension)],
            _ => {
                let operands: SmallVec<[Shape; 4]> =
                    inst.args.iter().map(|&arg| self.result.shape_at(self.flow, arg, block)).collect();
                Shape::of_result(self.function, inst, &operands, self.sources.layout)
            }
        }
    }

    fn close_loop(&mut self, id: Loop, latch: Block, waiting: WaitList, step: &mut Step) {
        let header = self.flow.loops[id].header;
        step.next[0] = Some(header);
        if self.pass_arguments(latch, 0, false) {
            self.changed = true;
            if self.count >= PATIENCE {
                self.pass_arguments(latch, 0, true);
            }
        }
        if waiting.has_source_from(self.flow.position[header]) {
            self.result.has_divergent_loop = true;
            self.changed |= !std::mem::replace(&mut self.result.divergent[id], true);
        }
        if self.result.divergent[id] || self.flow.exits[id].is_empty() {
            self.go_to_first(waiting);
        }
    }

    fn leave(&mut self, block: Block, mut waiting: WaitList, step: &mut Step) {
        let terminator = &self.function[block].terminator;
        step.parts = matches!(*terminator, Terminator::Branch(condition, _)
            if !self.result.shape_at(self.flow, condition, block).is_uniform());
        let source = self.flow.position[block];
        for (index, edge) in terminator.edges().iter().enumerate() {
            let new = Waiting { target: self.flow.position[edge.to], source };
            if step.parts {
                step.joins[index] = waiting.add(new);
            } else {
                let mut waiting = waiting.clone();
                step.joins[index] = waiting.add(new);
                step.next[index] = self.go_to_first(waiting);
            }
            self.pass_arguments(block, index, step.joins[index]);
        }
        if step.parts {
            step.next = [self.go_to_first(waiting); 2];
        }
    }

    fn go_to_first(&mut self, mut waiting: WaitList) -> Option<Block> {
        let first = waiting.0.pop()?.target;
        if self.waiting[first].0.is_empty() {
            self.waiting[first] = waiting;
        } else {
            for other in waiting.0 {
                self.waiting[first].add(other);
            }
        }
        Some(self.flow.order[first])
    }

    /// Returns whether any parameter's shape grew.
    fn pass_arguments(&mut self, block: Block, index: usize, mixed: bool) -> bool {
        let edge = &self.function[block].terminator.edges()[index];
        let mut grew = false;
        for (&param, &arg) in self.function[edge.to].params.iter().zip(&edge.args) {
            let shape = if mixed { Shape::Varying } else { self.result.shape_at(self.flow, arg, block) };
            let old = self.result.shapes[param];
            self.result.shapes[param] = Some(old.map_or(shape, |old| old.join(shape)));
            grew |= self.result.shapes[param] != old;
        }
        grew
    }
}
