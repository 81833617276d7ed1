//! What is known about a kernel before any code is generated for it.

use oxalis_ir::abi::MAX_WORK_GROUP_SIZE;
use oxalis_ir::{ArgKind, FuncId, KernelSignature, Linkage, Module, Op, Query};
use serde::{Deserialize, Serialize};

use crate::link::error_at;
use crate::reach::Reach;

/// The most private memory of one work-item.
pub const MAX_PRIVATE_BYTES: u64 = 64 << 20;

/// Work-items that meet at barriers all hold their private memory at once; this bounds a group's.
const MAX_GROUP_PRIVATE_BYTES: u64 = 1 << 30;

/// Functions with barriers are always inlined; this bounds the instructions that are copied for it.
const MAX_FORCED_GROWTH: usize = 2_000_000;

/// A kernel's interface and needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelInfo {
    /// Its name.
    pub name: String,
    /// Its arguments and attributes.
    pub signature: KernelSignature,
    /// The local memory that it declares, without that of its arguments.
    pub local_bytes: u64,
    /// The private memory that one work-item declares.
    pub private_bytes: u64,
    /// The most work-items in one of its groups.
    pub max_work_group_size: usize,
    /// Whether its local size need not divide its global size.
    pub non_uniform: bool,
    /// Whether it uses device queues or their events.
    pub enqueues: bool,
    /// Whether it can tell how work-items are grouped.
    pub(crate) groups_matter: bool,
    /// Its index in the linked module.
    pub(crate) function: u32,
}

/// Describes each kernel of a linked module. The error is a log.
pub(crate) fn describe_kernels(module: &Module, non_uniform: bool) -> Result<Vec<KernelInfo>, String> {
    let defined = module.functions.iter().filter(|(_, function)| function.linkage != Linkage::Imported);
    defined
        .filter_map(|(id, function)| Some(describe(module, id, function.kernel.as_ref()?, non_uniform)))
        .collect()
}

fn describe(
    module: &Module,
    id: FuncId,
    signature: &KernelSignature,
    non_uniform: bool,
) -> Result<KernelInfo, String> {
    let kernel = &module.functions[id];
    let reach = Reach::of(module, id)?;
    let functions = || reach.functions.iter().map(|&id| &module.functions[id]);
    let uses = |wanted: fn(&Op) -> bool| {
        functions().flat_map(|function| function.insts()).any(|inst| wanted(&inst.op))
    };

    let private_bytes: u64 =
        functions().flat_map(|function| function.slots.values()).map(|slot| u64::from(slot.size)).sum();
    if private_bytes > MAX_PRIVATE_BYTES {
        let problem = format!(
            "kernel '{}' needs {private_bytes} bytes of private memory; the limit is {MAX_PRIVATE_BYTES}",
            kernel.name
        );
        return Err(error_at(module, kernel.loc, problem));
    }
    let (_, local_bytes) = reach.placed_globals(module);
    let has_barrier = uses(Op::is_convergent);
    if has_barrier && oxalis_opt::forced_growth(module, id) > MAX_FORCED_GROWTH {
        let problem = format!(
            "kernel '{}' exceeds {MAX_FORCED_GROWTH} instructions once its calls that hold barriers are expanded",
            kernel.name
        );
        return Err(error_at(module, kernel.loc, problem));
    }
    let fitting = if has_barrier { MAX_GROUP_PRIVATE_BYTES / private_bytes.max(1) } else { u64::MAX };
    let groups_matter = has_barrier
        || local_bytes > 0
        || signature.args.iter().any(|arg| arg.kind == ArgKind::Local)
        || uses(|op| {
            matches!(
                op,
                Op::Query(
                    Query::LocalId
                        | Query::LocalSize
                        | Query::EnqueuedLocalSize
                        | Query::GroupId
                        | Query::GroupCount,
                    _
                )
            )
        });
    Ok(KernelInfo {
        name: kernel.name.clone(),
        signature: signature.clone(),
        local_bytes,
        private_bytes,
        max_work_group_size: 1 << fitting.min(MAX_WORK_GROUP_SIZE as u64).ilog2(),
        non_uniform,
        enqueues: uses(|op| matches!(*op, Op::Host { index, .. } if oxalis_host::enqueue::is_call(index))),
        groups_matter,
        function: id.0,
    })
}
