//! Internal to Oxalis: turns a kernel for one work-item into a function that runs whole work-groups. Its API
//! changes freely between releases.
//!
//! [`lower`] lists the stages. Work-items that run side by side, one per lane, form a *chunk*.
//!
//! 1. `memory_map` and `specialise` apply what is known about memory and the launch, and `regroup` restores whole
//!    vectors. `waits` and `retries` let work-items wait for each other. `sub_groups` settles the
//!    layout of a kernel with exchanges, and `untangle` makes sure that it can be widened.
//! 2. `plan` prepares the kernel (`private`, `exits`, `offsets`) and analyses it for one layout of a chunk
//!    (`divergence`, `guess`, `bundles`). `choice` weighs the plans for several layouts.
//! 3. `widen` writes the function for one chunk. When a chunk is one work-item, the kernel already is that, and
//!    `strips` widens its loops instead.
//! 4. `group` cuts that function at its barriers and wraps each region in a loop over chunks.
#![forbid(unsafe_code)]

mod bundles;
mod choice;
mod divergence;
mod emit;
mod exits;
mod flow;
mod group;
mod guess;
mod layout;
mod memory_map;
mod offsets;
mod plan;
mod private;
mod regroup;
mod retries;
mod roots;
mod shape;
mod specialise;
mod strips;
mod sub_groups;
mod untangle;
mod variant;
mod waits;
mod widen;

use oxalis_ir::abi::ALIGN;
use oxalis_ir::{FuncId, Function, Linkage, Loc, Module, Op, Type};
use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::memory_map::Allocator;
use crate::plan::{Plan, Prepared};
pub use crate::variant::{Variant, default_local_size};

/// Which work-items run side by side. In a kernel with exchanges it is always a sub-group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CodeShape {
    /// What the cost model expects to be fastest.
    #[default]
    Auto,
    /// One work-item at a time.
    Scalar,
    /// This many along dimension 0, a power of two up to 64, if the kernel allows.
    Lanes(u8),
    /// This many along dimensions 0 and 1, with a product of at most 64, if the kernel allows.
    Block(u8, u8),
    /// This many along dimension 0, or as many as fit, with the kernel's own vectors kept whole.
    Packed(u8),
}

/// How to lower a kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// See [`CodeShape`].
    pub shape: CodeShape,
    /// Panic if a stage leaves invalid IR.
    pub verify: bool,
}

/// How much arena the code needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArenaSize {
    fixed: u64,
    per_chunk: u64,
    chunk: [u8; 2],
}

impl ArenaSize {
    /// The bytes that each thread needs for a launch with this local size.
    pub fn bytes(&self, local: [u64; 3]) -> u64 {
        let along = |d: usize| local[d].div_ceil(self.chunk[d].max(1).into());
        self.fixed + self.per_chunk * along(0) * along(1) * local[2]
    }
}

/// Something that the kernel's author might want to know about its code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// The place that it is about.
    pub loc: Loc,
    /// A sentence without its capital and full stop.
    pub text: String,
}

/// A kernel ready for instruction selection.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// The functions, with the ids that they had.
    pub module: Module,
    /// Has the signature [`oxalis_ir::abi::Entry`].
    pub entry: FuncId,
    /// The scratch memory that it needs.
    pub arena: ArenaSize,
    /// First the choice of code shape and its reason, then any slow spots.
    pub remarks: Vec<Remark>,
}

/// Lowers an optimised kernel. Only the kernel itself may have barriers, exchanges and queries.
pub fn lower(module: &Module, kernel: FuncId, mut variant: Variant, options: &Options) -> Lowered {
    let passes = oxalis_opt::Options { verify: options.verify, ..Default::default() };
    let mut module = module.clone();
    if waits::demand_inlining(&mut module, kernel) {
        oxalis_opt::optimize_for(&mut module, kernel, variant.launch(), &passes);
    }
    let mut arena = Allocator::default();
    for (id, function) in module.functions.ids().zip(module.functions.values_mut()) {
        if function.linkage != Linkage::Imported {
            memory_map::pass_bases(function, &module.globals);
            if id != kernel {
                memory_map::move_large_slots(function, &mut arena);
            }
        }
    }
    let mut item = std::mem::replace(&mut module.functions[kernel], Function::new("", &[], Type::VOID));
    if private::settle_constants(&mut item) | regroup::regroup(&mut item) {
        oxalis_opt::clean(&mut item, &passes);
    }
    let has_constants = specialise::specialise(&mut item, variant);
    let sub_group = sub_groups::arrange(&mut item, &mut variant);
    if has_constants || variant.flat {
        oxalis_opt::clean(&mut item, &passes);
    }
    let waits = waits::mark(&module, kernel, &mut item);
    // Each chunk then needs a context, and there are only enough for one work-group.
    variant.merge_groups &= !waits;
    if waits && sub_group.is_some() {
        retries::enclose(&mut item);
    }
    let (chunk, layout, remarks) = match sub_group {
        Some(layout) => vectorise_sub_groups(item, variant, layout, options),
        None => vectorise(item, variant, waits, options),
    };

    let mut entry = group::wrap(chunk, variant, layout, waits, &mut arena);
    oxalis_opt::promote_slots(&mut entry.function);
    memory_map::move_large_slots(&mut entry.function, &mut arena);
    let fixed = arena.size().next_multiple_of(ALIGN as u64);
    entry.place_contexts(fixed);
    let arena = ArenaSize { fixed, per_chunk: entry.context_size, chunk: layout.size };
    oxalis_opt::tidy(&mut entry.function, &passes);
    module.functions[kernel] = entry.function;
    if options.verify {
        oxalis_ir::verify(&module).expect("lowering leaves valid IR");
    }
    Lowered { module, entry: kernel, arena, remarks }
}

/// Turns the function for one work-item into one for a chunk.
fn vectorise(
    mut item: Function,
    variant: Variant,
    waits: bool,
    options: &Options,
) -> (Function, Layout, Vec<Remark>) {
    let loc = item.loc;
    let because = |reason: &str| vec![Remark { loc, text: format!("one work-item at a time, {reason}") }];
    if options.shape == CodeShape::Scalar {
        return (item, Layout::SCALAR, because("as asked"));
    }
    if waits {
        return (item, Layout::SCALAR, because("because a loop may wait for another work-item"));
    }
    let Some(prepared) = Prepared::new(item.clone(), variant) else {
        return (item, Layout::SCALAR, because("because a jump leads into a loop"));
    };
    let strips = strips::widths(&item, variant);
    let (plan, mut remarks) = choice::choose(&prepared, options.shape, &strips);
    let Some(plan) = plan else {
        if !strips.is_empty() {
            remarks.truncate(1);
            remarks.extend(strips::cut(&mut item, variant));
        }
        return (item, Layout::SCALAR, remarks);
    };
    (widened(&plan, options), plan.layout, remarks)
}

/// Likewise, when the chunk has to be a sub-group.
fn vectorise_sub_groups(
    mut item: Function,
    variant: Variant,
    layout: Layout,
    options: &Options,
) -> (Function, Layout, Vec<Remark>) {
    untangle::untangle(&mut item);
    let prepared = Prepared::new(item, variant).expect("untangled control flow is reducible");
    let (plan, remarks) = choice::impose(&prepared, layout);
    (widened(&plan, options), layout, remarks)
}

fn widened(plan: &Plan<'_>, options: &Options) -> Function {
    let mut chunk = widen::widen(plan);
    oxalis_opt::promote_slots(&mut chunk);
    if options.verify {
        oxalis_ir::verify_function(&chunk).expect("widening leaves valid IR");
    }
    // Whatever is folded now need not be saved across barriers.
    if chunk.insts().any(|inst| inst.op == Op::Barrier) {
        oxalis_opt::clean(&mut chunk, &oxalis_opt::Options { verify: options.verify, ..Default::default() });
    }
    chunk
}
