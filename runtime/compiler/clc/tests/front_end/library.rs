//! Every overload of the built-in library compiles to valid IR.

#[test]
fn every_builtin_compiles() {
    let problems: Vec<String> = oxalis_builtins::names()
        .filter_map(|name| match oxalis_clc::compile_builtins(name, oxalis_builtins::overloads(name)) {
            Ok(module) => oxalis_ir::verify(&module).err().map(|error| format!("{name}: {error}")),
            Err(log) => Some(format!("{name}: {log}")),
        })
        .collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
