//! All that is decided about a kernel before it is widened: what the cost model weighs and the widener follows.

use oxalis_ir::cfg::Loop;
use oxalis_ir::{BinaryOp, Block, Function, IdVec, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Variant;
use crate::bundles::{self, Bundles};
use crate::divergence::{Divergence, Sources};
use crate::exits;
use crate::flow::{Flow, canonicalise};
use crate::guess::{Guesses, guess};
use crate::layout::Layout;
use crate::offsets::{self, Offset, Offsets};
use crate::private::{self, Granules};
use crate::shape::Shape;
use crate::widen::spread;

/// A kernel in the form that the analyses need, whatever the layout.
pub struct Prepared {
    /// In canonical form, with both statements of its addresses.
    pub function: Function,
    /// Its structure.
    pub flow: Flow,
    /// The launches that it is for.
    pub variant: Variant,
    /// The restated addresses.
    pub offsets: Offsets,
    granules: Granules,
}

impl Prepared {
    /// Prepares a kernel, unless its control flow is irreducible.
    pub fn new(mut function: Function, variant: Variant) -> Option<Self> {
        let granules = private::interleave(&mut function);
        canonicalise(&mut function).then_some(())?;
        let mut flow = Flow::of(&function);
        let sources = sources(&function, variant, Layout::split(8, 1));
        if exits::split_tests(&mut function, &flow, &sources) {
            flow = Flow::of(&function);
        }
        let offsets = offsets::restate(&mut function, &flow, variant.small_objects);
        flow.find_values(&function);
        Some(Self { function, flow, variant, offsets, granules })
    }

    /// What each trip adds to a loop header's parameter, if that is an integer or pointer that only counts.
    pub fn increment(&self, param: Value) -> Option<Value> {
        let Self { function, flow, .. } = self;
        let id = flow.headed_by(flow.home[param])?;
        let uncast =
            |value: Value| if let Op::Cast(_) = function[value].op { function[value].args[0] } else { value };
        let next = &function[uncast(flow.incoming.get(&param)?.last()?.0)];
        let (Op::Binary(BinaryOp::Add | BinaryOp::Sub, _) | Op::PtrAdd, &[a, b]) = (&next.op, &next.args[..])
        else {
            return None;
        };
        let is_step = |&(counter, step): &(Value, Value)| {
            uncast(counter) == param && !flow.loops.contains(id, flow.home[step])
        };
        [(a, b), (b, a)].into_iter().find(is_step).map(|(_, step)| step)
    }
}

/// The shapes of a kernel's ids and arguments.
fn sources(function: &Function, variant: Variant, layout: Layout) -> Sources {
    let id = |d: usize, known: u8| match layout.size.get(d) {
        Some(&size) if size > 1 => Shape::Affine {
            strides: [0, 1].map(|axis| Some(i64::from(axis == d))),
            align: known.min(size.trailing_zeros() as u8),
        },
        _ => Shape::UNIFORM,
    };
    Sources {
        layout,
        local: [0, 1, 2].map(|d| id(d, u8::MAX)),
        global: [0, 1, 2].map(|d| id(d, variant.origin_align.get(d).copied().unwrap_or(0))),
        params: vec![Shape::UNIFORM; function.params().len()],
    }
}

/// Which statement of its address an access uses.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    /// The pointer operand.
    Pointer(Value),
    /// A root with known strides, and an offset.
    Offset(Offset),
    /// An offset in an interleaved slot with this granule.
    Interleaved(Offset, u32),
}

/// What helps a division.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divisor {
    /// It stays the same in the loop around, or from chunk to chunk, so the optimiser multiplies by a reciprocal.
    Steady,
    /// All lanes share it, so one reciprocal serves a wide vector.
    Uniform,
    /// Nothing.
    Any,
}

/// A prepared kernel, analysed for one layout.
pub struct Plan<'a> {
    /// The kernel.
    pub kernel: &'a Prepared,
    /// The layout.
    pub layout: Layout,
    /// The shapes and the control flow.
    pub divergence: Divergence,
    /// The likely strides.
    pub guesses: Guesses,
    /// The accesses that are made together.
    pub bundles: Bundles,
    /// The values that the chosen routes and the kernel's effects depend on.
    pub needed: IdVec<Value, bool>,
    /// The needed values whose results are used.
    pub read: IdVec<Value, bool>,
    /// The values that are used after lanes have left their loop one by one, with the outermost such loop.
    pub kept: FxHashMap<Value, Loop>,
}

impl<'a> Plan<'a> {
    /// Analyses a kernel.
    pub fn new(kernel: &'a Prepared, layout: Layout) -> Self {
        let Prepared { function, flow, variant, .. } = kernel;
        let divergence = Divergence::of(function, flow, &sources(function, *variant, layout));
        let guesses = guess(function, flow, &divergence);
        let needed = IdVec::filled(false, function.values.len());
        let mut plan = Self {
            kernel,
            layout,
            divergence,
            guesses,
            bundles: Bundles::default(),
            read: needed.clone(),
            needed,
            kept: FxHashMap::default(),
        };
        plan.bundles = bundles::find(&plan);
        plan.mark_needed();
        plan
    }

    /// A value's shape as seen from a block.
    pub fn shape_at(&self, value: Value, block: Block) -> Shape {
        self.divergence.shape_at(&self.kernel.flow, value, block)
    }

    /// Whether some chunks reach past the edge of their work-group in a dimension.
    pub fn has_tail(&self, dimension: usize) -> bool {
        !self.kernel.variant.divides(dimension, self.layout.size[dimension])
    }

    /// The type that a load or store moves, together with any bundle that it stands for.
    pub fn data_type(&self, access: Value) -> Type {
        let function = &self.kernel.function;
        match self.bundles.get(&access) {
            Some(Some(bundle)) => bundle.ty,
            _ => function.ty(function[access].args.get(1).copied().unwrap_or(access)),
        }
    }

    /// How an access gets its address.
    pub fn route(&self, access: Value) -> Route {
        let Prepared { function, flow, offsets, granules, .. } = self.kernel;
        let (pointer, block) = (function[access].args[0], flow.home[access]);
        let Some(&offset) = offsets.get(&access) else { return Route::Pointer(pointer) };
        if let Some(bundle) = self.bundles.get(&access) {
            return Route::Offset(bundle.as_ref().map_or(offset, |bundle| bundle.offset));
        }
        if let Op::Slot(slot) = function[offset.root].op {
            if let Some(granule) = granules[slot] {
                return Route::Interleaved(offset, granule);
            }
        } else if !self.shape_at(offset.root, block).is_uniform() {
            return Route::Pointer(pointer);
        }
        match self.shape_at(pointer, block).known_strides() {
            Some(_) => Route::Pointer(pointer),
            None => Route::Offset(offset),
        }
    }

    /// The stride that a varying address probably has, if that would make its access to `ty` a plain one.
    pub fn likely_stride(&self, route: Route, block: Block, ty: Type) -> Option<i64> {
        let address = match route {
            Route::Offset(offset) if self.shape_at(offset.root, block).is_uniform() => offset.index,
            _ => return None,
        };
        let is_open = self.layout.size[1] == 1 && self.shape_at(address, block) == Shape::Varying;
        self.guesses[address].filter(|&stride| is_open && (stride == 0 || spread(stride, ty).is_some()))
    }

    /// The kind of an instruction's divisor, if it is a division of integers.
    pub fn divisor(&self, value: Value) -> Option<Divisor> {
        let Prepared { function, flow, .. } = self.kernel;
        let (inst, block) = (&function[value], flow.home[value]);
        matches!(inst.op, Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv, _)).then_some(())?;
        let (home, is_uniform) = (flow.home[inst.args[1]], self.shape_at(inst.args[1], block).is_uniform());
        Some(match flow.loops.innermost(block) {
            None if is_uniform => Divisor::Steady,
            Some(id) if !flow.loops.contains(id, home) => Divisor::Steady,
            _ if is_uniform && u32::from(self.layout.lanes()) * inst.ty.bytes() >= 64 => Divisor::Uniform,
            _ => Divisor::Any,
        })
    }

    /// The values that an instruction really reads.
    pub fn operands(&self, value: Value) -> SmallVec<[Value; 4]> {
        let inst = &self.kernel.function[value];
        let mut operands = inst.args.clone();
        if inst.op.mem().is_some()
            && let Route::Offset(offset) | Route::Interleaved(offset, _) = self.route(value)
        {
            operands[0] = offset.index;
            operands.push(offset.root);
        }
        operands
    }

    /// The parameters and instructions of a block that are needed.
    pub fn values_in(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> + '_ {
        let data = &self.kernel.function[block];
        data.params.iter().chain(&data.insts).copied().filter(|&value| self.needed[value])
    }

    fn mark_needed(&mut self) {
        let Prepared { function, flow, .. } = self.kernel;
        let mut work = Vec::new();
        for &block in &flow.order {
            for &inst in function[block]
                .insts
                .iter()
                .filter(|&&inst| function[inst].op.has_effects() || self.bundles.contains_key(&inst))
            {
                self.needed[inst] = true;
                work.extend(self.operands(inst).into_iter().map(|operand| (operand, block)));
            }
            if let Terminator::Branch(condition, _) = function[block].terminator {
                work.push((condition, block));
            }
        }
        while let Some((value, user)) = work.pop() {
            self.read[value] = true;
            if let Some(id) = self.divergence.loop_left(flow, value, user) {
                self.kept.entry(value).and_modify(|old| *old = id.max(*old)).or_insert(id);
            }
            if !std::mem::replace(&mut self.needed[value], true) {
                work.extend(self.operands(value).into_iter().map(|operand| (operand, flow.home[value])));
                if function[value].op == Op::Param {
                    work.extend(flow.incoming.get(&value).into_iter().flatten());
                }
            }
        }
    }
}
