//! Layout, copies, generic pointers and atomics.

use half::f16;
use oxalis_tests::{NdRange, input, output, value};

use crate::{build, kernel, put};

#[test]
fn structs_are_laid_out_as_in_opencl_c() {
    let types =
        "Decorate %tight CPacked; %tight = TypeStruct i8 i32; %whole = TypeStruct i8 i16x3 %tight i16";
    let body = "%inner = CompositeConstruct %tight i8:5 i32:100992003
        %all = CompositeConstruct %whole i8:1 i16x3:2,3,4 %inner i16:7
        %changed = CompositeInsert %whole i16:9 %all 1 2; %second = PtrAccessChain global*%whole %out i8:1
        Store %second %changed";
    let mut found = [0u8; 48];
    build(&(types.to_owned() + &kernel("global*%whole %out", body))).run("k", 1, [output(&mut found)]);
    assert_eq!((found[24], &found[32..38]), (1, &[2, 0, 3, 0, 9, 0][..]));
    assert_eq!((&found[40..45], &found[46..]), (&[5, 3, 4, 5, 6][..], &[7, 0][..]));
}

pub fn copies() -> String {
    kernel(
        "global*i8 %out, global*i8 %in, i32 %size",
        "%nothing = ConstantNull i8[2]; %zeros = Variable constant*i8[2] UniformConstant %nothing
         CopyMemorySized %out %in %size; %second = PtrAccessChain global*i8 %out i32:1
         CopyMemorySized %second %zeros i64:2 2 1 2 1",
    )
}

#[test]
fn copies_take_any_size() {
    let (built, source) = (build(&copies()), Vec::from_iter(1..=24u8));
    for size in [0, 7, 8, 19] {
        let (mut found, mut expected) = ([99u8; 24], [99u8; 24]);
        expected[..size].copy_from_slice(&source[..size]);
        expected[1..3].fill(0);
        built.run("k", 1, [output(&mut found), input(&source), value(size as u32)]);
        assert_eq!(found, expected);
    }
}

#[test]
fn vectors_move_through_element_pointers() {
    let body = "%v = ExtInst f32x3 %std vloadn i64:1 %in 3; %whole = Variable private*f32x3 Function
        %loose = PtrCastToGeneric generic*f32x3 %whole; %part = ExtInst f32x3 %std fract %v %loose
        %floor = Load f32x3 %whole; %a = ExtInst void %std vstore_halfn_r %floor i64:0 %out 2
        %b = ExtInst void %std vstorea_halfn %part i64:1 %out";
    let (mut found, data) = ([0u16; 8], [0f32, 0.0, 0.0, 1.25, 2049.5, -0.25]);
    build(&kernel("global*f16 %out, global*f32 %in", body)).run("k", 1, [output(&mut found), input(&data)]);
    assert_eq!(
        found.map(|bits| f16::from_bits(bits).to_f32()),
        [1.0, 2050.0, -1.0, 0.0, 0.25, 0.5, 0.75, 0.0]
    );
}

#[test]
fn a_generic_pointer_knows_its_space() {
    let body = format!(
        "%shared = Variable local*i32 Workgroup; %null = ConstantNull local*i32
         %a = PtrCastToGeneric generic*i32 %out; %b = PtrCastToGeneric generic*i32 %shared
         %second = IEqual bool %i i32:1; %p = Select generic*i32 %second %b %a
         %named = GenericCastToPtrExplicit local*i32 %p Workgroup; %is = PtrNotEqual bool %named %null
         %bit = Select i32 %is i32:1 i32:0; %fence = GenericPtrMemSemantics i32 %p; %r = IAdd i32 %fence %bit {}",
        put("i32", "%id", "%r")
    );
    let mut found = [0; 2];
    build(&kernel("global*i32 %out", &body)).run("k", 2, [output(&mut found)]);
    assert_eq!(found, [0x200, 0x101]);
}

#[test]
fn atomics_combine_all_work_items() {
    let half = 0.5f32.to_bits() as i32;
    let rows = [
        ("AtomicIAdd i32", "%signed", 0, -32),
        ("AtomicISub i32", "%signed", 0, 32),
        ("AtomicIIncrement i32", "", 1, 65),
        ("AtomicIDecrement i32", "", 1, -63),
        ("AtomicSMin i32", "%signed", 5, -32),
        ("AtomicUMin i32", "%signed", 5, 0),
        ("AtomicSMax i32", "%signed", 5, 31),
        ("AtomicUMax i32", "%signed", 5, -1),
        ("AtomicOr i32", "%i", 64, 127),
        ("AtomicAnd i32", "i32:6", 12, 4),
        ("AtomicXor i32", "%i", 9, 9),
        ("AtomicExchange i32", "i32:3", 9, 3),
        ("AtomicCompareExchange i32", "i32:0 i32:8 %i", 40, 8),
        ("AtomicFAddEXT f32", "f32:0.5", half, 32.5f32.to_bits() as i32),
        ("AtomicFMinEXT f32", "f32:0.5", 9f32.to_bits() as i32, half),
    ];
    let mut body = "%signed = ISub i32 %i i32:32".to_owned();
    for (index, (head, operands, ..)) in rows.iter().enumerate() {
        let ty = &head[head.len() - 3..];
        body += &format!(
            "; %w{index} = PtrAccessChain global*i32 %out i32:{index}; %p{index} = Bitcast global*{ty} %w{index}
             %r{index} = {head} %p{index} i32:1 i32:0 {operands}"
        );
    }
    let mut found = rows.map(|row| row.2);
    build(&kernel("global*i32 %out", &body)).run("k", NdRange::new([64]).local([16]), [output(&mut found)]);
    assert_eq!(found, rows.map(|row| row.3));
}
