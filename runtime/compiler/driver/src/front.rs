//! Running the front end.

use std::sync::Arc;

use oxalis_ir::Module;

use crate::BuildError;
use crate::binary::Unit;

/// The language extensions.
pub const EXTENSIONS: &[&str] = &[];
/// The optional features of OpenCL C 3.0.
pub const FEATURES: &[&str] = &[];

/// Runs a compilation on a thread of its own: the caller's stack may be small, and its floating-point mode
/// odd. A panic becomes an error.
pub fn on_compiler_thread<T: Send>(
    work: impl FnOnce() -> Result<T, BuildError> + Send,
) -> Result<T, BuildError> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("oxalis-compiler".into()).stack_size(64 << 20);
        let thread = builder.spawn_scoped(scope, work).map_err(BuildError::resources)?;
        thread.join().unwrap_or_else(|panic| {
            let message =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(BuildError::program(format!("internal compiler error: {}\n", message.unwrap_or_default())))
        })
    })
}

pub struct Preprocessed {
    pub unit: Arc<Unit>,
}

impl Preprocessed {
    pub fn compile(&self) -> Result<(Module, String), BuildError> {
        Err(BuildError::program("error: there is no front end\n".into()))
    }
}

pub fn parse_options(_: &str) -> Result<(), BuildError> {
    Ok(())
}

pub fn preprocess(source: &[u8], options: &str, _: &[(String, Vec<u8>)]) -> Result<Preprocessed, BuildError> {
    Ok(Preprocessed { unit: Arc::new(Unit { options: options.into(), text: source.into() }) })
}

pub fn recompile(units: &[Arc<Unit>]) -> Result<Vec<Module>, BuildError> {
    units.iter().map(|unit| Ok(Preprocessed { unit: unit.clone() }.compile()?.0)).collect()
}

pub fn flushes_denormals(_: &Unit) -> bool {
    false
}
