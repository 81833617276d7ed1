//! The front end through its public functions. What programs compute is tested through the API.

mod diagnostics;
mod generated;
mod kernels;
mod library;
mod limits;
mod modern;
mod options;
mod preprocessor;

use oxalis_clc::{Log, Options, Preprocessed, STACK_BYTES};
use oxalis_ir::Module;

/// Compiles on a stack of the size that the crate asks for. The module is verified, and so is the claim
/// that the preprocessed text alone gives the same functions.
fn try_compile_with(source: impl AsRef<[u8]>, options: &str) -> Result<(Module, String), Log> {
    let (source, options) = (source.as_ref(), Options::parse(options).unwrap());
    let work = || {
        let unit = oxalis_clc::preprocess(source, &options, &[])?;
        let (module, log) = oxalis_clc::compile(&unit, &options)?;
        oxalis_ir::verify(&module).unwrap();
        let (again, _) =
            oxalis_clc::compile(&Preprocessed::from_text(&unit.text, &options).unwrap(), &options).unwrap();
        assert_eq!(instruction_count(&again), instruction_count(&module));
        Ok((module, unit.log + &log))
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

fn try_compile(source: impl AsRef<[u8]>) -> Result<(Module, String), Log> {
    try_compile_with(source, "")
}

fn instruction_count(module: &Module) -> usize {
    module.functions.values().map(|function| function.insts().count()).sum()
}

#[track_caller]
fn compile(source: impl AsRef<[u8]>) -> Module {
    try_compile(source).unwrap_or_else(|log| panic!("{log}")).0
}

/// The log of a program that must be refused.
#[track_caller]
fn refusal(source: impl AsRef<[u8]>) -> String {
    match try_compile(&source) {
        Ok(_) => panic!("accepted: {:.200}", String::from_utf8_lossy(source.as_ref())),
        Err(log) => log.0,
    }
}
