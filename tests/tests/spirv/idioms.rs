//! The forms that LLVM prefers, and near misses of them, keep their values when they are rewritten.

use oxalis_tests::{input, output};

use crate::{build, kernel, put};

/// Instructions that make `%r` of `%x`, and that value.
type Row = (&'static str, fn(i64) -> i64);

const ROWS: &[Row] = &[
    ("%a = ShiftLeftLogical i64 %x i64:32; %r = ShiftRightArithmetic i64 %a i64:32", |x| x << 32 >> 32),
    ("%a = ShiftLeftLogical i64 %x i64:33; %r = ShiftRightArithmetic i64 %a i64:30", |x| x << 33 >> 30),
    ("%a = ShiftLeftLogical i64 %x i64:31; %r = ShiftRightArithmetic i64 %a i64:32", |x| x << 31 >> 32),
    ("%a = ShiftLeftLogical i64 %x i64:56; %r = ShiftRightArithmetic i64 %a i64:56", |x| x << 56 >> 56),
    ("%a = IMul i64 %x i64:12884901888; %r = ShiftRightArithmetic i64 %a i64:32", |x| x.wrapping_mul(3 << 32) >> 32),
    ("%a = IMul i64 %x i64:4294967297; %r = ShiftRightArithmetic i64 %a i64:32", |x| x.wrapping_mul(1 << 32 | 1) >> 32),
    (
        "%a = ShiftLeftLogical i64 %x i64:32; %b = ISub i64 i64:4294967296 %a; %r = ShiftRightArithmetic i64 %b i64:32",
        |x| (1i64 << 32).wrapping_sub(x << 32) >> 32,
    ),
    ("%r = BitwiseAnd i64 %x i64:4294967294", |x| x & 0xffff_fffe),
    ("%a = IMul i64 %x i64:6; %r = BitwiseAnd i64 %a i64:4294967294", |x| x.wrapping_mul(6) & 0xffff_fffe),
    ("%a = ShiftLeftLogical i64 %x i64:2; %r = BitwiseOr i64 %a i64:3", |x| x << 2 | 3),
    ("%a = ShiftLeftLogical i64 %x i64:2; %r = BitwiseOr i64 %a i64:5", |x| x << 2 | 5),
    ("%a = BitwiseXor i64 %x i64:-1; %r = IAdd i64 %a i64:9", |x| (!x).wrapping_add(9)),
    ("%a = UConvert i32 %x; %b = UConvert i8 %a; %c = ISub i8 i8:3 %b; %r = UConvert i64 %c", |x| {
        3u8.wrapping_sub(x as u8).into()
    }),
    // The counter is even on the first trip only.
    (
        "Branch %a; %a = Label; Branch %b; %b = Label; %c = Phi i64 i64:0 %a %d %b; %r = BitwiseOr i64 %c i64:1
         %d = IAdd i64 %c i64:1; %e = ULessThan bool %c %id; BranchConditional %e %b %f; %f = Label",
        |x| INPUTS.iter().position(|&input| input == x).unwrap() as i64 | 1,
    ),
];

const INPUTS: [i64; 7] = [0, 1, -1, 0x8000_0000, 0x1234_5678_9abc_def7, i64::MIN, 0x7fff_ffff];

pub fn all() -> String {
    let mut body = "%source = PtrAccessChain global*i64 %in %id; %x = Load i64 %source".to_owned();
    for (index, (text, _)) in ROWS.iter().enumerate() {
        let row =
            format!("; {text}; %w = IAdd i32 %i i32:{} {}", index * INPUTS.len(), put("i64", "%w", "%r"));
        let ids = ["%a", "%b", "%c", "%d", "%e", "%f", "%r", "%w"];
        body += &ids.iter().fold(row, |row, id| row.replace(id, &format!("{id}{index}")));
    }
    kernel("global*i64 %out, global*i64 %in", &body)
}

#[test]
fn rewriting_changes_no_value() {
    let mut found = vec![0i64; ROWS.len() * INPUTS.len()];
    build(&all()).run("k", INPUTS.len(), [output(&mut found), input(&INPUTS)]);
    for ((text, expected), found) in ROWS.iter().zip(found.chunks(INPUTS.len())) {
        assert_eq!(found, INPUTS.map(expected), "{text}");
    }
}
