use oxalis_driver::{Binary, BinaryKind, Il, InvalidBinary};

use crate::{compiler, run};

/// Built with `-DBASE=40 -cl-kernel-arg-info` from a header and two units. Every release must load it.
const VERSION_1: &[u8] = include_bytes!("fixtures/program-v1.bin");

#[test]
fn a_version_1_binary_runs() {
    let loaded = Binary::from_bytes(VERSION_1).unwrap();
    assert_eq!(loaded.kind(), BinaryKind::Executable);
    let built = compiler().rebuild(&loaded, "").unwrap().binary;
    assert_eq!(run(&built, "count"), [40, 42, 44, 46]);
    assert_eq!(built.kernels()[0].info().signature.required_local_size, Some([2, 1, 1]));
    assert_eq!(built.to_bytes(), VERSION_1);
}

/// A SPIR-V unit that adds its specialisation constant 7, set to 40, to the global id. Every release must load it.
const VERSION_1_SPIRV: &[u8] = include_bytes!("fixtures/program-v1-spirv.bin");

#[test]
fn a_version_1_binary_keeps_its_specialisation_constants() {
    let built = compiler().rebuild(&Binary::from_bytes(VERSION_1_SPIRV).unwrap(), "").unwrap().binary;
    assert_eq!(run(&built, "count"), [40, 41, 42]);

    let module = &VERSION_1_SPIRV[52..VERSION_1_SPIRV.len() - 32];
    let mut il = Il::new(module).unwrap();
    assert_eq!(run(&compiler().build_il(&il, "").unwrap().binary, "count"), [1, 2, 3]);
    il.specialize(7, &40u32.to_le_bytes());
    assert_eq!(compiler().build_il(&il, "").unwrap().binary.to_bytes(), VERSION_1_SPIRV);
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    for position in 0..VERSION_1.len() {
        assert!(Binary::from_bytes(&VERSION_1[..position]).is_err());
        let mut changed = VERSION_1.to_vec();
        changed[position] ^= 0x10;
        assert!(Binary::from_bytes(&changed).is_err(), "byte {position}");
    }
}

#[test]
fn the_refusal_says_why() {
    assert_eq!(Binary::from_bytes(b"\x7fELF").err(), Some(InvalidBinary::Foreign));
    assert_eq!(Binary::from_bytes(b"OXALISCL\x09\0\0\0").err(), Some(InvalidBinary::Newer(9)));
    assert_eq!(Binary::from_bytes(&VERSION_1[..40]).err(), Some(InvalidBinary::Damaged));
}
