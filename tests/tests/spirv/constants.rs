//! Specialisation constants, and the initial values of variables.

use oxalis_tests::client::{Program, dispatch};
use oxalis_tests::{Built, output, sys};

use crate::{build, create, finish, kernel, put, words};

fn specialize(program: &Program, id: u32, value: &[u8]) -> i32 {
    let raw = program.raw();
    // SAFETY: the program is live, and the size is the value's.
    unsafe {
        dispatch(raw).clSetProgramSpecializationConstant.unwrap()(raw, id, value.len(), value.as_ptr().cast())
    }
}

/// The size of an array, a required work-group size, a table and a choice all depend on constants.
pub fn specializable() -> String {
    r#"Decorate %count SpecId 7; Decorate %flag SpecId 2; Decorate %wide SpecId 900
    %count = SpecConstant i32 2; %flag = SpecConstantFalse bool; %wide = SpecConstant i64 5 0
    %twice = SpecConstantOp i32 IMul %count i32:2; %row = TypeArray i16 %twice
    %high = SpecConstantOp i64 ShiftRightLogical %wide i32:32; %narrow = SpecConstantOp i32 UConvert %high
    %parts = SpecConstantComposite i32[2] %count i32:0
    %table = SpecConstantOp i32[2] CompositeInsert %narrow %parts 1
    %chosen = SpecConstantOp i32[2] Select %flag %table i32[2]:8,9
    ExecutionModeId %k LocalSizeId %count i32:1 i32:1"#
        .to_owned()
        + &kernel(
            "global*i32 %out",
            &format!(
                "%array = Variable private*%row Function; %size = SizeOf i32 %array {}
                 %third = PtrAccessChain global*i32 %out i32:1; %pair = Bitcast global*i32[2] %third
                 Store %pair %chosen",
                put("i32", "i32:0", "%size")
            ),
        )
}

fn results(built: &Built, items: usize) -> [i32; 3] {
    let mut found = [0; 3];
    built.run("k", oxalis_tests::NdRange::new([items]).local([items]), [output(&mut found)]);
    found
}

#[test]
fn constants_keep_their_defaults() {
    assert_eq!(results(&build(&specializable()), 2), [8, 8, 9]);
}

#[test]
fn chosen_values_reach_types_modes_and_binaries() {
    let program = create(&words(&specializable())).unwrap();
    assert_eq!(specialize(&program, 3, &[0; 4]), sys::CL_INVALID_SPEC_ID);
    assert_eq!(specialize(&program, 2, &[0; 4]), sys::CL_INVALID_VALUE);
    for (id, value) in [(7, &5u32.to_ne_bytes()[..]), (2, &[16]), (900, &(77u64 << 32).to_ne_bytes())] {
        assert_eq!(specialize(&program, id, value), sys::CL_SUCCESS);
    }
    let built = finish(program);
    assert_eq!(results(&built, 5), [20, 5, 77]);
    let stored = oxalis_tests::context().program_from_binary(&built.0.binary().unwrap()).unwrap();
    assert_eq!(results(&finish(stored), 5), [20, 5, 77]);
}

/// A variable that points into a table, through a struct that names its own type.
pub fn linked_variables() -> String {
    r#"TypeForwardPointer %link CrossWorkgroup; %node = TypeStruct i8 %link constant*i32
    %link = TypePointer CrossWorkgroup %node; %none = ConstantNull %link
    %table = Variable constant*i32[3] UniformConstant i32[3]:10,20,30
    %last = SpecConstantOp constant*i32 InBoundsPtrAccessChain %table i64:0 i64:2
    %tail.value = SpecConstantComposite %node i8:1 %none %last; %tail = Variable %link CrossWorkgroup %tail.value
    %head.value = SpecConstantComposite %node i8:2 %tail %last; %head = Variable %link CrossWorkgroup %head.value
    %total = Variable global*i32 CrossWorkgroup i32:100"#
        .to_owned()
        + &kernel(
            "global*i32 %out",
            "%first = Load %node %head; %next = CompositeExtract %link %first 1
             %field = AccessChain global*constant*i32 %next i32:2; %entry = Load constant*i32 %field
             %number = Load i32 %entry; %old = Load i32 %total; %new = IAdd i32 %old %number
             Store %total %new; Store %out %new",
        )
}

#[test]
fn variables_hold_addresses_and_outlive_launches() {
    let (built, mut found) = (build(&linked_variables()), [0]);
    for expected in [130, 160] {
        built.run("k", 1, [output(&mut found)]);
        assert_eq!(found, [expected]);
    }
}
