//! Removes block parameters that always hold one value.
//!
//! The analysis is optimistic, so it also finds cycles of parameters that only pass a value around.

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Function, IdVec, Value};

use crate::dead::{incoming, retain_params};

/// Tells whether any parameter went. Unreachable blocks are left for [`crate::remove_dead_code`].
pub(crate) fn run(function: &mut Function) -> bool {
    if function.blocks.values().skip(1).all(|block| block.params.is_empty()) {
        return false;
    }
    let cfg = Cfg::of(function);
    // What each value is a copy of; none while no argument has been seen.
    let mut source: IdVec<Value, Option<Value>> = function.values.ids().map(Some).collect();
    let params = || cfg.order[1..].iter().flat_map(|&block| &function[block].params);
    params().for_each(|&param| source[param] = None);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order[1..] {
            for (index, &param) in function[block].params.iter().enumerate() {
                if source[param] == Some(param) {
                    continue;
                }
                // Forgetting the old answer keeps a loop that passes the parameter back from contradicting it.
                let old = source[param].take();
                let args = incoming(function, &cfg, block, index).filter_map(|arg| source[arg]);
                source[param] = args.reduce(|a, b| if a == b { a } else { param });
                changed |= source[param] != old;
            }
        }
    }
    let found = params().any(|&param| source[param] != Some(param));
    if found {
        retain_params(function, &cfg, |param| source[param] == Some(param));
        function.map_uses(|value| source[value].unwrap_or(value));
    }
    found
}
