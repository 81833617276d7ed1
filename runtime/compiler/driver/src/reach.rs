//! What a kernel reaches through calls, and the module that holds only that.

use std::collections::BTreeSet;

use oxalis_ir::{FuncId, Function, Global, GlobalId, Inst, Module, Op, Space};
use rustc_hash::FxHashMap;

use crate::link;

/// The functions and variables that one kernel can use.
pub struct Reach {
    /// Callees before their callers, so the kernel is last.
    pub functions: Vec<FuncId>,
    /// Sorted, with those that other variables point into.
    pub globals: Vec<GlobalId>,
}

fn calls(function: &Function) -> impl Iterator<Item = (FuncId, &Inst)> {
    function
        .insts()
        .filter_map(|inst| if let Op::Call(callee) = inst.op { Some((callee, inst)) } else { None })
}

impl Reach {
    /// Fails, with a log, if the calls form a cycle.
    pub fn of(module: &Module, kernel: FuncId) -> Result<Self, String> {
        let mut functions = Vec::new();
        let mut finished = FxHashMap::from_iter([(kernel, false)]);
        let mut stack = vec![(kernel, calls(&module.functions[kernel]))];
        while let Some((caller, rest)) = stack.last_mut() {
            let Some((callee, call)) = rest.next() else {
                finished.insert(*caller, true);
                functions.push(*caller);
                stack.pop();
                continue;
            };
            match finished.get(&callee) {
                Some(true) => {}
                Some(false) => {
                    let problem = format!("recursive call to '{}'", module.functions[callee].name);
                    return Err(link::error_at(module, call.loc, problem));
                }
                None => {
                    finished.insert(callee, false);
                    stack.push((callee, calls(&module.functions[callee])));
                }
            }
        }
        let values = functions.iter().flat_map(|&id| module.functions[id].values.values());
        let mut found: Vec<_> =
            values.filter_map(|inst| if let Op::Global(id) = inst.op { Some(id) } else { None }).collect();
        let mut globals = BTreeSet::new();
        while let Some(id) = found.pop() {
            if globals.insert(id) {
                found.extend(module.globals[id].relocations.iter().map(|pointer| pointer.target));
            }
        }
        let globals = globals.into_iter().collect();
        Ok(Self { functions, globals })
    }

    /// Copies the variables and places the local ones. Also returns the local memory that they take.
    pub fn placed_globals(&self, module: &Module) -> (Vec<Global>, u64) {
        let mut globals: Vec<_> = self.globals.iter().map(|&id| module.globals[id].clone()).collect();
        let local_bytes = link::place(globals.iter_mut().filter(|global| global.space == Space::Local));
        (globals, local_bytes)
    }

    /// The kernel in a module of its own. Program data keeps its offsets.
    pub fn extract(&self, module: &Module) -> (Module, FuncId) {
        let function_ids: FxHashMap<_, _> = self.functions.iter().copied().zip((0..).map(FuncId)).collect();
        let global_id = |id| GlobalId(self.globals.partition_point(|&other| other < id) as u32);
        let copy = |&id: &FuncId| {
            let mut function = module.functions[id].clone();
            // A call in no block may name a function that is not reached.
            link::redirect(
                &mut function,
                |callee| function_ids.get(&callee).copied().unwrap_or(callee),
                global_id,
            );
            function
        };
        let (mut globals, _) = self.placed_globals(module);
        for global in globals.iter_mut().filter(|global| !global.relocations.is_empty()) {
            // Its pointers are known only in the loaded data, so it must not look constant to the optimiser.
            (global.space, global.relocations) = (Space::Global, Vec::new());
        }
        let functions = self.functions.iter().map(copy).collect();
        let module =
            Module { functions, globals: globals.into_iter().collect(), files: module.files.clone() };
        (module, FuncId(self.functions.len() as u32 - 1))
    }
}
