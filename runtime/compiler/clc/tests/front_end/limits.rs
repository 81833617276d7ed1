//! Large and deep programs build, and those past a limit are refused without exhausting the stack.

use oxalis_clc::limits::{EXPRESSION_HEIGHT, NESTING};
use oxalis_clc::{Options, preprocess};

use crate::{compile, instruction_count, refusal, try_compile_with};

/// The text before, opening, inside, closing and after each kind of nesting.
const NESTS: [[&str; 5]; 16] = [
    ["int f(int x) { return ", "(", "x", ")", "; }"],
    ["int f(int x) { return ", "x || x && x | x ^ x & x == x < x << x + x * (", "x", ")", "; }"],
    ["int f(int x) { return ", "- ", "x", "", "; }"],
    ["int f(int x) { return ", "(int)", "x", "", "; }"],
    ["int f(int x) { return ", "x = ", "x", "", "; }"],
    ["int f(int x) { return ", "min(x, ", "x", ")", "; }"],
    ["int f(int x) { return ", "({ ", "x", "; })", "; }"],
    ["int f(int x) { return ", "sizeof ", "x", "", "; }"],
    ["void f(int x) { ", "{", "x++;", "}", " }"],
    ["void f(int x) { ", "while (x) ", "x++;", "", " }"],
    ["void f() { int x = ", "{", "1", "}", "; }"],
    ["void f() { int ", "(*", "x", ")", "; }"],
    ["void f() { ", "struct { ", "int x;", "} x;", " }"],
    ["void f() { ", "typeof(", "int", ")", " x; }"],
    ["#if ", "(", "1", ")", "\n#endif"],
    ["#define F(x) x\nconstant int x = ", "F(", "1", ")", ";"],
];

fn nest([before, open, inside, close, after]: [&str; 5], depth: usize) -> String {
    [before, &open.repeat(depth), inside, &close.repeat(depth), after].concat()
}

#[test]
fn nesting_is_bounded() {
    for shape in NESTS {
        compile(nest(shape, 256));
        assert!(refusal(nest(shape, NESTING + 1)).contains("nested more than"), "{shape:?}");
    }
}

#[test]
fn blocks_are_bounded_in_depth_and_in_what_they_capture() {
    let log =
        |source: String| try_compile_with(source, "-cl-std=CL2.0").map_or_else(|log| log.0, |(_, log)| log);
    let shape = ["int f(int x) { return ", "^{ return ", "x", "; }()", "; }"];
    assert_eq!(log(nest(shape, 256)), "");
    assert!(log(nest(shape, NESTING + 1)).contains("nested more than"));
    let source = "void f() { struct { char bytes[1 << 30]; } a, b, c; ^{ a, b, c; }; }".to_owned();
    assert!(log(source).contains("captures more than"));
}

#[test]
fn long_chains_are_not_nesting() {
    let length = 3 * NESTING;
    compile(nest(["int f(int x) { ", "if (x == 1) return 1; else ", "return 0;", "", " }"], length));
    compile(nest(["int f(int x) { return ", "x ? 1 : ", "x", "", "; }"], length));
    compile(nest(["int f(int x) { return ", "x++, ", "x", "", "; }"], length));
    let cases: String = (0..length).map(|case| format!("case {case}: ")).collect();
    compile(format!("int f(int x) {{ switch (x) {{ {cases} return 1; }} return 0; }}"));
}

#[test]
fn the_height_of_an_expression_is_bounded() {
    let height = EXPRESSION_HEIGHT as usize;
    for term in ["x + ", "*p && "] {
        let chain = ["int f(int x, int *p) { return ", term, "x", "", "; }"];
        compile(nest(chain, height - 10));
        assert!(refusal(nest(chain, height)).contains("operations deep"));
    }
}

#[test]
fn macros_that_explode_are_refused() {
    let doubling = |name: &str| format!("{}x{}", name.repeat(60), ")".repeat(60));
    let wide = format!("#define D(x) {}\n", "x ".repeat(100));
    assert!(refusal(wide + &doubling("D(")).contains("macro expansion produces more than"));
    let long = format!("#define S(x) \"{}\"\n#define D(x) {}\n", "s".repeat(1 << 16), "x ".repeat(50));
    assert!(refusal(long + "D(D(S()))").contains("larger than"));
}

#[test]
fn a_header_that_includes_itself_is_refused() {
    let source = b"#include \"loop.h\"";
    let log = preprocess(source, &Options::default(), &[("loop.h".into(), source.to_vec())]).err().unwrap();
    assert!(log.0.starts_with("loop.h:1:10: error: #include is nested more than"), "{log}");
}

#[test]
fn a_long_constant_initialiser_is_data_and_not_code() {
    let module = compile("int f(int i) { int a[] = {[0 ... 9999] = 1}; a[i] = 0; return a[5]; }");
    assert!(instruction_count(&module) < 20);
}

#[test]
fn huge_objects_are_refused() {
    assert!(refusal("void f() { long a[1 << 20][1L << 50]; }").contains("larger than"));
    assert!(refusal("struct S { char a[1 << 30], b[1 << 30], c; };").contains("larger than"));
    assert!(refusal("constant char a[] = {[1 << 30] = 1};").contains("constant data"));
    assert!(refusal("constant char a[] = {[0 ... 1 << 30] = 1};").contains("ranges initialise"));
}
