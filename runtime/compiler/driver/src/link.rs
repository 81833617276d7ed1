//! Joins units into one module, resolving names, and lays out the program's data.

use std::collections::hash_map::Entry;

use oxalis_ir::{FuncId, Function, Global, GlobalId, Id, IdVec, Linkage, Loc, Module, Op, Space, Type};
use rustc_hash::FxHashMap;

/// The most bytes in a program's variables and string literals.
pub const MAX_PROGRAM_DATA_BYTES: u64 = 1 << 30;

/// What a line about a place in the source begins with.
pub fn prefix(module: &Module, loc: Loc) -> String {
    let file = module.files.get(usize::from(loc.file)).filter(|_| loc.line != 0);
    file.map(|file| format!("{file}:{}:{}: ", loc.line, loc.column)).unwrap_or_default()
}

/// One line of a build log.
pub fn error_at(module: &Module, loc: Loc, problem: impl std::fmt::Display) -> String {
    format!("{}error: {problem}\n", prefix(module, loc))
}

/// Afterwards every reference is to a definition. The error is a log.
pub fn link(units: Vec<Module>) -> Result<Module, String> {
    let mut module = Module::default();
    units.into_iter().for_each(|unit| append(&mut module, unit));

    let functions =
        resolve(&module, &module.functions, |function| (&function.name, function.linkage, function.loc))?;
    let globals = resolve(&module, &module.globals, |global| (&global.name, global.linkage, global.loc))?;
    check_references(&module, &functions, &globals)?;
    for function in module.functions.values_mut() {
        redirect(function, |callee| functions[callee], |global| globals[global]);
    }
    for pointer in module.globals.values_mut().flat_map(|global| &mut global.relocations) {
        pointer.target = globals[pointer.target];
    }

    if place(module.globals.values_mut().filter(|global| global.space != Space::Local))
        > MAX_PROGRAM_DATA_BYTES
    {
        let largest = module.globals.values().max_by_key(|global| global.size).map(|global| global.loc);
        let problem =
            format_args!("the program's variables exceed the limit of {MAX_PROGRAM_DATA_BYTES} bytes");
        return Err(error_at(&module, largest.unwrap_or_default(), problem));
    }
    Ok(module)
}

/// Gives variables consecutive offsets, and returns their total size.
pub fn place<'g>(globals: impl Iterator<Item = &'g mut Global>) -> u64 {
    globals.fold(0, |end: u64, global| {
        global.offset = end.checked_next_multiple_of(global.align.into()).unwrap_or(u64::MAX);
        global.offset.saturating_add(global.size)
    })
}

/// Changes which functions and variables a function refers to.
pub fn redirect(
    function: &mut Function,
    callee: impl Fn(FuncId) -> FuncId,
    global: impl Fn(GlobalId) -> GlobalId,
) {
    function.map_ops(|op| match op {
        Op::Call(id) => *id = callee(*id),
        Op::Global(id) => *id = global(*id),
        _ => {}
    });
}

fn append(module: &mut Module, unit: Module) {
    let (first_function, first_global) = (module.functions.len() as u32, module.globals.len() as u32);
    let first_file = u16::try_from(module.files.len()).unwrap_or(u16::MAX);
    let relocate = |loc: &mut Loc| loc.file = loc.file.saturating_add(first_file);
    module.files.extend(unit.files);
    for mut function in unit.functions.into_values() {
        redirect(&mut function, |id| FuncId(id.0 + first_function), |id| GlobalId(id.0 + first_global));
        relocate(&mut function.loc);
        function.values.values_mut().for_each(|inst| relocate(&mut inst.loc));
        module.functions.push(function);
    }
    for mut global in unit.globals.into_values() {
        global.relocations.iter_mut().for_each(|pointer| pointer.target.0 += first_global);
        relocate(&mut global.loc);
        module.globals.push(global);
    }
}

/// Maps each symbol to the definition of its name, or to itself if there is none.
fn resolve<K: Id, T>(
    module: &Module,
    symbols: &IdVec<K, T>,
    describe: impl Fn(&T) -> (&String, Linkage, Loc),
) -> Result<IdVec<K, K>, String> {
    let mut definitions = FxHashMap::default();
    for (id, symbol) in symbols.iter() {
        let (name, linkage, loc) = describe(symbol);
        match (definitions.entry(name), linkage) {
            (Entry::Vacant(entry), Linkage::Exported | Linkage::Weak) => _ = entry.insert((id, linkage)),
            (Entry::Occupied(mut entry), Linkage::Exported) if entry.get().1 == Linkage::Weak => {
                entry.insert((id, linkage));
            }
            (Entry::Occupied(_), Linkage::Exported) => {
                return Err(error_at(module, loc, format_args!("'{name}' is defined in more than one unit")));
            }
            _ => {}
        }
    }
    // A weak definition serves its own unit, where it may use that unit's internal names.
    let target = |(id, symbol): (K, &T)| match describe(symbol) {
        (name, Linkage::Imported, _) => definitions.get(name).map_or(id, |definition| definition.0),
        _ => id,
    };
    Ok(symbols.iter().map(target).collect())
}

fn signature(function: &Function) -> impl Iterator<Item = Type> {
    function.params().iter().map(|&param| function.ty(param)).chain([function.result])
}

fn check_references(
    module: &Module,
    functions: &IdVec<FuncId, FuncId>,
    globals: &IdVec<GlobalId, GlobalId>,
) -> Result<(), String> {
    let check_global = |id: GlobalId| match &module.globals[globals[id]] {
        Global { linkage: Linkage::Imported, name, loc, .. } => {
            Err(error_at(module, *loc, format_args!("undefined variable '{name}'")))
        }
        _ => Ok(()),
    };
    for inst in module.functions.values().flat_map(|function| function.values.values()) {
        match inst.op {
            Op::Global(id) => check_global(id)?,
            Op::Call(id) => {
                let (declared, defined) = (&module.functions[id], &module.functions[functions[id]]);
                let name = &declared.name;
                if defined.linkage == Linkage::Imported {
                    return Err(error_at(module, inst.loc, format_args!("undefined function '{name}'")));
                }
                if !signature(declared).eq(signature(defined)) {
                    return Err(error_at(
                        module,
                        inst.loc,
                        format_args!("'{name}' is defined with other types"),
                    ));
                }
            }
            _ => {}
        }
    }
    module
        .globals
        .values()
        .flat_map(|global| &global.relocations)
        .try_for_each(|pointer| check_global(pointer.target))
}
