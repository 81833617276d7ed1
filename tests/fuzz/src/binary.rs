//! Any bytes are refused as a program binary, or load to something that stores the same bytes and can be
//! given to the compiler.
#![no_main]

use oxalis_driver::{Binary, Compiler, Config};
use sha2::{Digest, Sha256};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The fuzzer cannot find a checksum, so each input is also tried with the right one, and as a unit's text.
    let sealed = |body: &[u8]| [body, &Sha256::digest(body)].concat();
    let lengths = [0, input.len() as u64].map(u64::to_le_bytes).concat();
    let unit = [b"OXALISCL", &[1, 4, 1].map(u32::to_le_bytes).concat()[..], &lengths, input].concat();
    for bytes in [input.to_vec(), sealed(input), sealed(&unit)] {
        if let Ok(binary) = Binary::from_bytes(&bytes) {
            assert_eq!(binary.to_bytes(), bytes);
            let _ = Compiler::new(Config::default()).rebuild(&binary, "");
        }
    }
});
