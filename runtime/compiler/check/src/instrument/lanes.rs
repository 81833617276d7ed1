//! Loads of which only some components are used, as in `p->xy`. The others count neither as read nor for races.

use oxalis_ir::{Function, Op, Value};
use rustc_hash::FxHashMap;

/// For each such load, a bit for each lane that is used.
pub fn partly_used(function: &Function) -> FxHashMap<Value, u32> {
    let is_wide_load = |&value: &Value| {
        matches!(function[value].op, Op::Load(mem) if !mem.volatile) && function.ty(value).is_vector()
    };
    let mut used: FxHashMap<_, _> =
        function.values.ids().filter(is_wide_load).map(|load| (load, 0)).collect();
    let mut note = |value: Value, lanes: u32| _ = used.entry(value).and_modify(|so_far| *so_far |= lanes);
    for inst in function.insts() {
        match &inst.op {
            Op::Extract(lane) => note(inst.args[0], 1 << lane),
            Op::Shuffle(picks) => {
                let width = function.ty(inst.args[0]).lanes;
                picks.iter().for_each(|pick| note(inst.args[usize::from(pick / width)], 1 << (pick % width)));
            }
            _ => inst.args.iter().for_each(|&arg| note(arg, u32::MAX)),
        }
    }
    function
        .blocks
        .values()
        .flat_map(|block| block.terminator.uses())
        .for_each(|value| note(value, u32::MAX));
    used.retain(|&load, lanes| lanes.count_ones() < function.ty(load).lanes.into());
    used
}
