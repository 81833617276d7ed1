//! Internal to Oxalis: the x86-64 back end, for processors with AVX2. Its API changes freely between releases.
//!
//! Each function of a lowered module goes through four stages:
//!
//! 1. `select` splits values over registers and chooses instructions from the table in `machine`.
//! 2. `passes` removes dead code, folds loads, schedules and arranges operands.
//! 3. `allocate` assigns registers and spill slots.
//! 4. `emit` lays out the blocks and writes the bytes.
#![deny(unsafe_code)]

mod allocate;
mod code;
mod emit;
#[allow(unsafe_code)]
mod executable;
#[allow(unsafe_code)]
mod float_mode;
mod machine;
mod passes;
mod select;

pub use code::Code;
pub use executable::Executable;
pub use float_mode::FloatMode;
use oxalis_ir::{FuncId, Module};

/// Whether this processor can run the generated code.
pub fn is_supported() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        has!("avx2")
            && has!("fma")
            && has!("bmi1")
            && has!("bmi2")
            && has!("f16c")
            && has!("lzcnt")
            && has!("popcnt")
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Compiles `entry` and whatever it calls. The module must be valid and lowered, and `entry` may have up to six
/// integer or pointer parameters and one such result.
pub fn compile(module: &Module, entry: FuncId) -> Code {
    generate(module, entry, false).0
}

/// What [`compile`] yields, in Intel syntax.
pub fn assembly(module: &Module, entry: FuncId) -> String {
    generate(module, entry, true).1
}

fn generate(module: &Module, entry: FuncId, listing: bool) -> (Code, String) {
    let mut program = select::Program::new(entry);
    let mut emitter = emit::Emitter::new(listing);
    let mut position = 0;
    while let Some(&id) = program.functions.get(position) {
        let source = &module.functions[id];
        let mut function = select::run(source, &mut program);
        function.is_entry = id == entry;
        passes::run(&mut function, &program.pool);
        allocate::run(&mut function);
        emitter.function(&source.name, &function);
        position += 1;
    }
    emitter.finish(&program.pool)
}
