//! Lowering: the checked tree becomes an IR module.
//!
//! Work starts from what the unit exports and follows references, so unused `static` and `inline` functions
//! cost nothing, and a built-in is parsed only when a call to it is reached.

mod control;
mod data;
mod expression;
mod function;
mod kernel;
mod tether;

use std::sync::Arc;

use oxalis_ir::{self as ir, FuncId, Id, Linkage, Module};
use rustc_hash::FxHashMap;

use crate::check::Checker;
use crate::diagnostics::{Result, fail};
use crate::parse;
use crate::source::Loc;
use crate::tree::{Function, Variable};
use crate::types::Type;

pub fn unit(check: &mut Checker<'_>) -> Result<Module> {
    let unit = std::mem::take(&mut check.unit);
    let mut lowering = Lowering {
        check,
        module: Module::default(),
        functions: Vec::new(),
        variables: Vec::new(),
        calls: Vec::new(),
        departures: Vec::new(),
        files: FxHashMap::default(),
        last_file: None,
    };
    let is_root = |function: &&Function<'_>| {
        let properties = function.properties.get();
        !properties.is_static && !properties.is_inline_only
            || properties.is_kernel
            || function.overload.is_some()
    };
    for function in unit.functions.into_iter().filter(is_root) {
        lowering.function_id(function);
    }
    for variable in unit.variables {
        lowering.global_id(variable);
    }
    while let Some(&function) = lowering.functions.get(lowering.module.functions.len()) {
        lowering.calls.push(Vec::new());
        let lowered = lowering.function(function)?;
        lowering.module.functions.push(lowered);
    }
    lowering.define_globals()?;
    lowering.reject_recursion()?;
    tether::tether(&mut lowering.module, &lowering.departures, &lowering.calls);
    Ok(lowering.module)
}

struct Lowering<'c, 'a> {
    check: &'c mut Checker<'a>,
    module: Module,
    /// By id. Those past the end of the module's list are still to be lowered.
    functions: Vec<&'a Function<'a>>,
    variables: Vec<&'a Variable<'a>>,
    /// For each function, what it calls and where.
    calls: Vec<Vec<(FuncId, Loc)>>,
    departures: Vec<tether::Departure>,
    files: FxHashMap<Arc<str>, u16>,
    /// The view that was last looked up, and its file.
    last_file: Option<(u32, u16)>,
}

impl<'a> Lowering<'_, 'a> {
    fn function_id(&mut self, function: &'a Function<'a>) -> FuncId {
        function.id.get().unwrap_or_else(|| {
            let id = FuncId::new(self.functions.len());
            self.functions.push(function);
            function.id.set(Some(id));
            id
        })
    }

    fn function(&mut self, function: &'a Function<'a>) -> Result<ir::Function> {
        if let Some(overload) = function.overload {
            parse::builtin(self.check, function, &overload.source())?;
        }
        let (properties, result) = (function.properties.get(), function.signature.result);
        let result_pointer = result.is_aggregate().then_some(result);
        let parameters: Vec<_> =
            result_pointer.iter().chain(function.signature.parameters).map(|ty| ty.ir()).collect();
        let returned = if result.is_aggregate() { Type::Void } else { result };
        let mut lowered = ir::Function::new(function.name, &parameters, returned.ir());
        if properties.is_kernel && properties.is_static {
            lowered.name = self.check.block_kernel_name(function.name).1;
        }
        lowered.inlining = properties.inlining;
        lowered.loc = if function.overload.is_some() { ir::Loc::default() } else { self.loc(function.loc) };
        lowered.linkage = match function.body.get() {
            None if properties.is_static => {
                fail!(function.loc, "'{}' is used but never defined", function.name)
            }
            None => Linkage::Imported,
            Some(_) if properties.is_static => Linkage::Internal,
            Some(_) if properties.is_weak => Linkage::Weak,
            Some(_) => Linkage::Exported,
        };
        if let Some(body) = function.body.get() {
            lowered.kernel = properties.is_kernel.then(|| kernel::signature(properties, body));
            function::lower_body(self, &mut lowered, function, body);
        }
        Ok(lowered)
    }

    fn loc(&mut self, loc: Loc) -> ir::Loc {
        let sources = &self.check.tables.sources;
        let file = match self.last_file {
            Some((view, file)) if view == loc.view => file,
            _ => *self.files.entry(sources.view(loc).name.clone()).or_insert_with_key(|name| {
                self.module.files.push(name.to_string());
                u16::try_from(self.module.files.len() - 1).unwrap_or(u16::MAX)
            }),
        };
        self.last_file = Some((loc.view, file));
        ir::Loc { file, line: sources.line(loc), column: loc.column.try_into().unwrap_or(u16::MAX) }
    }

    /// A depth-first search of the call graph for a call to a function that is still open.
    fn reject_recursion(&self) -> Result<()> {
        let (mut seen, mut open) = (vec![false; self.calls.len()], vec![false; self.calls.len()]);
        let mut stack = Vec::new();
        for root in 0..self.calls.len() {
            stack.extend((!seen[root]).then(|| (root, self.calls[root].iter())));
            while let Some((caller, remaining)) = stack.last_mut() {
                (seen[*caller], open[*caller]) = (true, true);
                match remaining.next().map(|&(callee, loc)| (callee.index(), loc)) {
                    Some((callee, loc)) if open[callee] => {
                        fail!(
                            loc,
                            "this call to '{}' is recursive, which OpenCL C forbids",
                            self.functions[callee].name
                        )
                    }
                    Some((callee, _)) => {
                        stack.extend((!seen[callee]).then(|| (callee, self.calls[callee].iter())))
                    }
                    None => {
                        open[*caller] = false;
                        stack.pop();
                    }
                }
            }
        }
        Ok(())
    }
}
