//! Any options and source give a log, or text that can be read back.
#![no_main]

use oxalis_clc::{Options, Preprocessed, preprocess};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // Options may precede the source, up to a zero byte. The source is also its own header.
    let (options, source) = input.split_at(input.iter().position(|&byte| byte == 0).unwrap_or(0));
    let options = Options::parse(&String::from_utf8_lossy(options)).unwrap_or_default();
    match preprocess(source, &options, &[("h".into(), source.to_vec())]) {
        Ok(unit) => assert!(Preprocessed::from_text(&unit.text, &options).is_ok()),
        Err(log) => assert!(log.0.contains(": error: ")),
    }
});
