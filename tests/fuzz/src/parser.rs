//! Any source gives a log or a valid module, and its preprocessed text gives the same verdict.
#![no_main]

use oxalis_clc::{Options, Preprocessed, compile, preprocess};

/// Lets the language tests' programs serve as seeds.
const PRELUDE: &[u8] = include_bytes!("../../tests/language/programs/check.h");

const OPTIONS: [&str; 4] = ["-w", "-D OPAQUE", "-w -cl-std=CL2.0", "-D OPAQUE -cl-std=CL3.1"];

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let options = Options::parse(OPTIONS[source.len() % OPTIONS.len()]).unwrap();
    let Ok(unit) = preprocess(&[PRELUDE, source].concat(), &options, &[]) else { return };
    match compile(&unit, &options) {
        Ok((module, _)) => {
            oxalis_ir::verify(&module).unwrap();
            compile(&Preprocessed::from_text(&unit.text, &options).unwrap(), &options).unwrap();
        }
        Err(log) => assert!(log.0.contains(": error: ")),
    }
});
