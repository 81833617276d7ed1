//! Instructions on values, each against a known result.

use std::fmt::Write;

use oxalis_tests::{input, output};

use crate::assemble::bits;
use crate::{build, kernel};

/// The room for each operand and result.
const CELL: usize = 128;

/// The bytes of a constant such as `i8x2:1,2`. A Boolean is a byte.
fn bytes(constant: &str) -> Vec<u8> {
    let (ty, values) = constant.split_once(':').unwrap();
    let element = ty.split('x').next().unwrap();
    let width = element[1..].parse().unwrap_or(8) / 8;
    values.split(',').flat_map(|value| bits(element, value).to_le_bytes().into_iter().take(width)).collect()
}

#[derive(Default)]
struct Table {
    body: String,
    inputs: Vec<u8>,
}

impl Table {
    /// Puts a constant in the input, and gives the id of its load.
    fn load(&mut self, constant: &str) -> String {
        let (ty, at) = (constant.split(':').next().unwrap(), self.inputs.len());
        self.inputs.extend(bytes(constant));
        self.inputs.resize(at + CELL, 0);
        let held = ty.replace("bool", "i8");
        let _ = writeln!(
            self.body,
            "%b{at} = PtrAccessChain global*i8 %in i64:{at}; %p{at} = Bitcast global*{held} %b{at}
             %v{at} = Load {held} %p{at}"
        );
        if held == ty {
            return format!("%v{at}");
        }
        let _ = writeln!(self.body, "%z{at} = ConstantNull {held}; %t{at} = INotEqual {ty} %v{at} %z{at}");
        format!("%t{at}")
    }

    fn store(&mut self, ty: &str, row: usize) {
        let (held, mut value) = (ty.replace("bool", "i8"), format!("%r{row}"));
        if held != ty {
            let lanes = held.split_once('x').map_or(1, |(_, lanes)| lanes.parse().unwrap());
            let [one, zero] = ["1", "0"].map(|digit| format!("{held}:{}", vec![digit; lanes].join(",")));
            let _ = writeln!(self.body, "%s{row} = Select {held} {value} {one} {zero}");
            value = format!("%s{row}");
        }
        let _ = writeln!(
            self.body,
            "%o{row} = PtrAccessChain global*i8 %out i64:{}; %q{row} = Bitcast global*{held} %o{row}
             Store %q{row} {value}",
            row * CELL
        );
    }
}

/// Each row is `Instruction operands -> result`, perhaps with `@Decoration`. The operands come from memory, unless
/// the instruction is to be `folded` as an `OpSpecConstantOp`.
fn check(rows: &str, folded: bool) {
    let rows = Vec::from_iter(rows.lines().filter_map(|row| row.trim().split_once(" -> ")));
    let mut table = Table { inputs: vec![0; CELL], ..Table::default() };
    for (index, (instruction, outcome)) in rows.iter().enumerate() {
        let (name, operands) = instruction.split_once(' ').unwrap();
        let ty = outcome.split(':').next().unwrap();
        let take =
            |word: &str| if word.contains(':') && !folded { table.load(word) } else { word.to_owned() };
        let operands = Vec::from_iter(operands.split(' ').map(take)).join(" ");
        let head = match name {
            _ if folded => format!("SpecConstantOp {ty} {name}"),
            _ if name.starts_with(char::is_lowercase) => format!("ExtInst {ty} %std {name}"),
            _ => format!("{name} {ty}"),
        };
        let _ = writeln!(table.body, "%r{index} = {head} {operands}");
        for decoration in outcome.split(" @").skip(1) {
            let _ = writeln!(table.body, "Decorate %r{index} {decoration}");
        }
        table.store(ty, index);
    }
    let mut found = vec![0u8; CELL * rows.len()];
    build(&kernel("global*i8 %out, global*i8 %in", &table.body)).run(
        "k",
        1,
        [output(&mut found), input(&table.inputs)],
    );
    for ((instruction, outcome), found) in rows.iter().zip(found.chunks(CELL)) {
        let expected = bytes(outcome.split(' ').next().unwrap());
        assert_eq!(found[..expected.len()], expected, "{instruction} -> {outcome}, folded: {folded}");
    }
}

#[test]
fn operations_agree_at_run_time_and_in_constants() {
    let rows = "
        IAdd i8:200 i8:100 -> i8:44
        ISub i16x2:1,5 i16x2:2,3 -> i16x2:-1,2
        IMul i64:-3 i64:4000000000 -> i64:-12000000000
        SDiv i32:-7 i32:2 -> i32:-3
        UDiv i8:250 i8:7 -> i8:35
        UMod i16:65535 i16:10 -> i16:5
        SRem i32x4:7,-7,7,-7 i32x4:3,3,-3,-3 -> i32x4:1,-1,1,-1
        SMod i32x4:7,-7,7,6 i32x4:3,3,-3,-3 -> i32x4:1,2,-2,0
        SNegate i64:5 -> i64:-5
        Not i8x3:0,1,-1 -> i8x3:-1,-2,0
        BitwiseAnd i64:-2 i64:4294967295 -> i64:4294967294
        BitwiseOr i32:12 i32:10 -> i32:14
        BitwiseXor i32:12 i32:10 -> i32:6
        ShiftLeftLogical i64:3 i8:40 -> i64:3298534883328
        ShiftRightLogical i8x2:-128,4 i32x2:7,1 -> i8x2:1,2
        ShiftRightArithmetic i16:-256 i64:4 -> i16:-16
        FAdd f16:2048 f16:1 -> f16:2048
        FSub f64:1 f64:0.25 -> f64:0.75
        FMul f16x2:1.5,300 f16x2:-2,300 -> f16x2:-3,inf
        FDiv f32:1 f32:-0 -> f32:-inf
        FRem f32x2:5.5,-5.5 f32x2:-2,2 -> f32x2:1.5,-1.5
        FMod f64x3:5.5,-5.5,5.5 f64x3:-2,2,2 -> f64x3:-0.5,0.5,1.5
        FNegate f16:0 -> f16:-0
        LogicalAnd boolx4:0,0,1,1 boolx4:0,1,0,1 -> boolx4:0,0,0,1
        LogicalOr bool:0 bool:1 -> bool:1
        LogicalEqual boolx4:0,0,1,1 boolx4:0,1,0,1 -> boolx4:1,0,0,1
        LogicalNotEqual bool:1 bool:1 -> bool:0
        LogicalNot boolx2:0,1 -> boolx2:1,0
        Select boolx2:0,1 f64x2:1,2 f64x2:3,4 -> f64x2:3,2
        Select bool:1 boolx2:0,1 boolx2:1,0 -> boolx2:0,1
        ULessThan i8x3:-1,1,1 i8x3:1,1,-1 -> boolx3:0,0,1
        SLessThanEqual i8x3:-1,1,1 i8x3:1,1,-1 -> boolx3:1,1,0
        UGreaterThanEqual i64x3:-1,1,1 i64x3:1,1,-1 -> boolx3:1,1,0
        SGreaterThan i64x3:-1,1,1 i64x3:1,1,-1 -> boolx3:0,0,1
        UConvert i8:-1 -> i64:255
        SConvert i16x2:-1,300 -> i32x2:-1,300
        ConvertFToS f16:-2.75 -> i64:-2
        ConvertFToU f64:4000000000.5 -> i32:4000000000
        ConvertUToF i32:-1 -> f64:4294967295
        ConvertSToF i32:-2049 -> f16:-2048
        FConvert f64:1.00048828125001 -> f16:1.0009765625
        FConvert f16:0.5 -> f64:0.5
        Bitcast i32:1065353216 -> f32:1
        Bitcast i16x2:1,2 -> i8x4:1,0,2,0
        VectorShuffle i32x2:1,2 i32x3:3,4,5 4 0 2 1 -> i32x4:5,1,3,2
        VectorShuffle boolx3:1,0,0 boolx2:0,1 4 1 -> boolx2:1,0
        CompositeExtract boolx2:0,1 1 -> bool:1
        CompositeInsert bool:1 boolx3:0,0,0 1 -> boolx3:0,1,0
        CompositeInsert f32:9 f32x2:1,2 0 -> f32x2:9,2";
    check(rows, false);
    check(rows, true);
}

#[test]
fn comparisons_of_reals_know_their_order() {
    let relations = [
        ("Equal", "0,1,0"),
        ("NotEqual", "1,0,1"),
        ("LessThan", "1,0,0"),
        ("LessThanEqual", "1,1,0"),
        ("GreaterThan", "0,0,1"),
        ("GreaterThanEqual", "0,1,1"),
    ];
    let mut rows = String::new();
    for ty in ["f16x4", "f32x4", "f64x4"] {
        let mut row = |name: &str, answers: &str| {
            let _ = writeln!(rows, "{name} {ty}:1,2,3,nan {ty}:2,2,2,2 -> boolx4:{answers}");
        };
        for (relation, ordered) in relations {
            row(&format!("FOrd{relation}"), &format!("{ordered},0"));
            row(&format!("FUnord{relation}"), &format!("{ordered},1"));
        }
        row("LessOrGreater", "1,0,1,0");
        row("Ordered", "1,1,1,0");
        row("Unordered", "0,0,0,1");
    }
    check(&rows, false);
}

#[test]
fn conversions_round_and_saturate_as_decorated() {
    let rows = "
        ConvertFToS f32x4:2.5,3.5,-2.5,-0.1 -> i32x4:2,4,-2,0 @FPRoundingMode RTE
        ConvertFToS f16x2:2.25,-2.25 -> i16x2:2,-3 @FPRoundingMode RTN
        ConvertFToU f32x3:-5,254.1,1e9 -> i8x3:0,255,255 @FPRoundingMode RTP @SaturatedConversion
        ConvertUToF i32:16777217 -> f32:16777218 @FPRoundingMode RTP
        FConvert f32:65519 -> f16:65504 @FPRoundingMode RTZ
        SConvert i32x2:-300,300 -> i8x2:-128,127 @SaturatedConversion
        UConvert i32:-300 -> i8:255 @SaturatedConversion
        SatConvertSToU i32x2:-1,70000 -> i16x2:0,65535
        SatConvertUToS i32:-1 -> i32:2147483647";
    check(rows, false);
}

#[test]
fn vectors_bits_and_built_ins() {
    let rows = "
        VectorTimesScalar f16x3:1,2,3 f16:0.5 -> f16x3:0.5,1,1.5
        Dot f32x8:1,2,3,4,5,6,7,8 f32x8:1,1,1,1,1,1,1,-1 -> f32:20
        Any boolx3:0,0,1 -> bool:1
        All boolx3:1,0,1 -> bool:0
        IsNan f64x2:nan,inf -> boolx2:1,0
        IsNormal f16:0.00001 -> bool:0
        SignBitSet f32:-0 -> bool:1
        CompositeConstruct i8:1 i8x2:2,3 i8:4 -> i8x4:1,2,3,4
        CompositeConstruct bool:1 bool:0 -> boolx2:1,0
        VectorExtractDynamic f32x3:1,2,3 i8:2 -> f32:3
        VectorExtractDynamic i16x8:1,2,3,4,5,6,7,8 i64:6 -> i16:7
        VectorInsertDynamic f64x4:1,2,3,4 f64:9 i32:1 -> f64x4:1,9,3,4
        BitCount i64x2:-1,5 -> i8x2:64,2
        BitReverse i8:6 -> i8:96
        BitFieldInsert i32x2:0,-1 i32x2:5,5 i8:4 i64:3 -> i32x2:80,-33
        BitFieldSExtract i16:112 i32:4 i32:3 -> i16:-1
        BitFieldUExtract i16:112 i32:4 i32:3 -> i16:7
        SDot i8x4:-1,2,3,4 i8x4:5,6,7,-8 -> i64:-4
        UDot i32:-1 i32:257 0 -> i32:510
        SUDot i8x4:-1,0,0,0 i8x4:-1,0,0,0 -> i16:-255
        SDotAccSat i8x4:-1,0,0,0 i8x4:9,0,0,0 i32:-2147483640 -> i32:-2147483648
        UDotAccSat i8x4:-1,0,0,0 i8x4:9,0,0,0 i32:-9 -> i32:-1
        s_max i8x2:-1,1 i8x2:0,0 -> i8x2:0,1
        u_max i8x2:-1,1 i8x2:0,0 -> i8x2:-1,1
        s_abs i32:-4 -> i32:4
        s_upsample i8:-1 i8:2 -> i16:-254
        u_mul_hi i32:-1 i32:4 -> i32:3
        s_mad24 i32:-3 i32:4 i32:1 -> i32:-11
        clz i16:1 -> i16:15
        fclamp f32x2:-1,9 f32x2:0,0 f32x2:2,2 -> f32x2:0,2
        fmin_common f64:1 f64:2 -> f64:1
        mad f16:2 f16:3 f16:1 -> f16:7
        fma f32:2 f32:3 f32:1 -> f32:7
        ldexp f64x2:1,3 i32x2:4,-1 -> f64x2:16,1.5
        pown f32:2 i32:10 -> f32:1024
        length f32x2:3,4 -> f32:5
        select f32x2:1,2 f32x2:3,4 i32x2:1,-1 -> f32x2:1,4
        shuffle2 i16x2:1,2 i16x2:3,4 i16x4:3,0,2,5 -> i16x4:4,1,3,2";
    check(rows, false);
}

#[test]
fn extended_arithmetic_gives_both_words() {
    for (name, expected) in
        [("IAddCarry", [1, 1]), ("ISubBorrow", [5, 1]), ("UMulExtended", [-6, 2]), ("SMulExtended", [-6, -1])]
    {
        let body = format!("%a = Load i32 %in; %pair = {name} %words %a i32:-2; Store %out %pair");
        let text =
            "%words = TypeStruct i32 i32".to_owned() + &kernel("global*%words %out, global*i32 %in", &body);
        let mut found = [0; 2];
        build(&text).run("k", 1, [output(&mut found), input(&[3])]);
        assert_eq!(found, expected, "{name}");
    }
}
