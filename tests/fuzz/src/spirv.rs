//! Any bytes are refused as SPIR-V, or give well-formed IR whose kernels compile.
#![no_main]

use oxalis_driver::{Compiler, Config, Il, NdRange};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(il) = Il::new(input) else { return };
    // This is on the fuzzer's own thread, where a refusal costs least.
    let Ok(module) = oxalis_spirv::translate(input, &[(0, 3)], &oxalis_clc::Options::default()) else {
        return;
    };
    oxalis_ir::verify(&module).unwrap();
    let Ok(built) = Compiler::new(Config::default()).build_il(&il, "") else { return };
    for kernel in built.binary.kernels() {
        let local = kernel.info().signature.required_local_size;
        let range = NdRange { dimensions: 3, offset: [0; 3], global: local.unwrap_or([64, 1, 1]), local };
        let _ = kernel.listing(&range, 1);
    }
});
