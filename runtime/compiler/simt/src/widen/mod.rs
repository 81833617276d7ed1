//! Rewrites a kernel for one work-item as a function for one chunk, following a [`Plan`].
//!
//! Barriers stay as they are, and an id query now answers for the chunk's first lane. The function gains two
//! parameters: how many work-items are left in dimensions 0 and 1, from the chunk's first on.
//!
//! Lanes that are off compute junk, which is harmless because no operation traps.

mod address;
mod control;
mod exchange;
mod forms;
mod lanewise;
mod load;
mod predict;
mod serial;
mod store;
mod vectors;

use oxalis_ir::{BinaryOp, Block, Builder, CastOp, CompareOp, Function, IdVec, Mem, Op, Scalar, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub use self::address::spread;
use self::forms::{Form, Parts};
use self::predict::Summary;
pub use self::vectors::reduce;
use crate::bundles::Bundle;
use crate::emit::Variable;
use crate::layout::Layout;
use crate::plan::{Plan, Route};
use crate::shape::Shape;

/// The lanes that are on; `None` when all are.
type Mask = Option<Value>;

struct Widener<'a> {
    plan: &'a Plan<'a>,
    source: &'a Function,
    layout: Layout,
    out: Builder<'a>,
    /// The source block being widened, and its mask.
    block: Block,
    mask: Mask,
    forms: IdVec<Value, Option<Form>>,
    /// The wide forms of uniform and affine values, as made in this block.
    widened: FxHashMap<Value, Parts>,
    /// Where each source block begins in the copy being written.
    starts: IdVec<Block, Block>,
    masks: IdVec<Block, Mask>,
    /// The lanes that wait at each block with a mask of its own.
    arrivals: FxHashMap<Block, Variable>,
    /// The mask and its summary, for blocks that only their parent leads to.
    direct: FxHashMap<Block, (Value, Summary)>,
    /// The summary of each block's mask.
    summaries: IdVec<Block, Summary>,
    /// The pieces of block parameters.
    params: FxHashMap<Value, SmallVec<[Variable; 4]>>,
    /// Each lane's latest value, for the values that outlive a divergent loop.
    kept: FxHashMap<Value, SmallVec<[Variable; 4]>>,
    /// Scratch slots. They hold nothing between instructions.
    scratch: Vec<Value>,
    /// How many more instructions may be copied for paths with all lanes on.
    spare: usize,
}

/// Widens a kernel.
pub fn widen(plan: &Plan<'_>) -> Function {
    let source = &plan.kernel.function;
    let mut params: Vec<Type> = source.params().iter().map(|&param| source.ty(param)).collect();
    params.extend([Type::I64; 2]);
    let mut function = Function::new(source.name.clone(), &params, Type::VOID);
    (function.kernel, function.loc) = (source.kernel.clone(), source.loc);
    for slot in source.slots.values() {
        let size = slot.size.max(1).next_multiple_of(slot.align) * u32::from(plan.layout.lanes());
        function.add_slot(size, slot.align.max(32));
    }
    let mut widener = Widener {
        plan,
        source,
        layout: plan.layout,
        out: Builder::new(&mut function, Function::ENTRY),
        block: Function::ENTRY,
        mask: None,
        forms: IdVec::filled(None, source.values.len()),
        widened: FxHashMap::default(),
        starts: IdVec::filled(Function::ENTRY, source.blocks.len()),
        masks: IdVec::filled(None, source.blocks.len()),
        arrivals: FxHashMap::default(),
        direct: FxHashMap::default(),
        summaries: IdVec::filled([None; 2], source.blocks.len()),
        params: FxHashMap::default(),
        kept: FxHashMap::default(),
        scratch: Vec::new(),
        spare: control::COPY_BUDGET,
    };
    for (&param, &new) in source.params().iter().zip(widener.out.params()) {
        widener.forms[param] = Some(Form::Uniform(new));
    }
    widener.mask_tail();
    widener.widen_blocks();
    function
}

impl Widener<'_> {
    fn lanes(&self) -> u8 {
        self.layout.lanes()
    }

    /// Turns off the lanes that are past the edge of the work-group.
    fn mask_tail(&mut self) {
        let (mut mask, mut all) = (None, None);
        for d in (0..2).filter(|&d| self.plan.has_tail(d)) {
            let left = self.out.params()[self.source.params().len() + d];
            let step = self.out.constant(Type::I64, self.layout.size[d].into());
            let is_whole = self.out.compare(CompareOp::SLe, step, left);
            all = Some(self.within(all, is_whole));
            let left = self.out.binary(BinaryOp::SMin, left, step);
            let left = self.out.cast(CastOp::Trunc, Scalar::I32, left);
            let left = self.out.splat(self.layout.lanes(), left);
            let position = self.lane_offsets(Scalar::I32, [0, 1].map(|axis| i64::from(axis == d)));
            let inside = self.out.compare(CompareOp::SLt, position, left);
            mask = Some(self.within(mask, inside));
        }
        (self.masks[Function::ENTRY], self.summaries[Function::ENTRY]) = (mask, [None, all]);
    }

    /// The lanes of a mask for which a condition holds.
    fn within(&mut self, mask: Mask, condition: Value) -> Value {
        mask.map_or(condition, |mask| self.out.binary(BinaryOp::And, mask, condition))
    }

    /// A mask as a value.
    fn mask_value(&mut self, mask: Mask, lanes: u8) -> Value {
        mask.unwrap_or_else(|| self.out.constant(Type::new(Scalar::Bool, lanes), 1))
    }

    fn widen_inst(&mut self, value: Value) {
        let inst = &self.source[value];
        self.out.loc = inst.loc;
        let shape = self.plan.divergence.shape(value);
        let form = match inst.op {
            Op::Barrier | Op::Fence => Form::Uniform(self.out.push(inst.op.clone(), inst.ty, &[])),
            Op::SubGroup(op) => return self.exchange(value, op),
            Op::Load(mem) | Op::Store(mem) if let Some(bundle) = self.plan.bundles.get(&value) => {
                return bundle.iter().for_each(|bundle| self.widen_bundle(value, mem, bundle));
            }
            Op::Store(mem) => return self.store(value, mem),
            _ if shape != Shape::Varying => self.affine(value, shape),
            Op::Load(mem) => Form::Wide(self.load(value, mem)),
            _ if !inst.op.is_pure() || matches!(inst.op, Op::Host { .. }) => Form::Wide(self.serial(value)),
            _ => Form::Wide(self.lanewise(value)),
        };
        self.define(value, form);
    }

    fn widen_bundle(&mut self, leader: Value, mem: Mem, bundle: &Bundle) {
        let (source, lanes) = (self.source, self.lanes());
        let mem = Mem { align: 1, ..mem };
        if source[leader].op.is_load() {
            for (&member, part) in bundle.members.iter().zip(self.load(leader, mem)) {
                let part = self.out.bitcast(source.ty(member).with_lanes(lanes), part);
                self.define(member, Form::Wide(smallvec![part]));
            }
            return;
        }
        let part = |&member: &Value| {
            let part = self.wide(source[member].args[1])[0];
            self.out.bitcast(bundle.ty.with_lanes(lanes), part)
        };
        let parts = bundle.members.iter().map(part).collect();
        self.store_parts(mem, Route::Offset(bundle.offset), bundle.ty, parts);
    }

    fn define(&mut self, value: Value, form: Form) {
        self.forms[value] = Some(form);
        if let Some(variables) = self.kept.get(&value).cloned() {
            let parts = self.wide(value);
            self.assign(&variables, &parts, self.mask);
        }
    }
}
