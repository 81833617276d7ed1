//! Build options and the encodings of source files.

use oxalis_tests::{build, build_error, output};

/// The value of an integer expression under some options.
fn evaluate(prelude: &str, expression: &str, options: &str) -> i32 {
    run(format!("{prelude}\nkernel void k(global int *out) {{ *out = {expression}; }}").as_bytes(), options)
}

fn run(source: &[u8], options: &str) -> i32 {
    let mut out = [0];
    build(source, options).run("k", 1, [output(&mut out)]);
    out[0]
}

#[test]
fn definitions_take_any_text() {
    assert_eq!(evaluate("", "A + B + C", "-DA  -D B=2   -D \"C=(1 + 2)\""), 6);
    assert_eq!(evaluate("", "c * 1600", "-D c=(float)-0.00125"), -2);
    assert_eq!(evaluate("", "X *out += 1", "-D X=max(3,4);(void)min(1,2);"), 5);
    assert_eq!(evaluate("", "TWICE(4) + sizeof(S)", r#"-DTWICE(x)=2*x -DS=\"ab\""#), 11);
}

#[test]
fn options_set_predefined_macros() {
    assert_eq!(evaluate("", "__OPENCL_C_VERSION__", ""), 120);
    assert_eq!(evaluate("", "__OPENCL_C_VERSION__ + __opencl_c_images", "-cl-std=CL3.0"), 301);
    assert_eq!(evaluate("", "__FAST_RELAXED_MATH__", "-cl-fast-relaxed-math"), 1);
    assert_eq!(evaluate("", "sizeof(1.0)", "-cl-single-precision-constant -cl-strict-aliasing"), 4);
}

#[test]
fn include_folders_may_have_spaces() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("a folder");
    std::fs::create_dir_all(folder.join("deep")).unwrap();
    std::fs::write(folder.join("deep/outer.h"), "#include \"inner.h\"\n#include \"../deep/inner.h\"")
        .unwrap();
    std::fs::write(folder.join("deep/inner.h"), "#pragma once\nconstant int answer = 42;").unwrap();
    assert_eq!(evaluate("#include <deep/outer.h>", "answer", &format!("-I\"{}\"", folder.display())), 42);
}

#[test]
fn warnings_can_be_hidden_or_fatal() {
    let source = "kernel void k(global int *p) { global float *q = p; }";
    assert!(build(source, "").log().contains("1:50: warning: converting 'global int *'"));
    assert_eq!(build(source, "-w").log(), "");
    assert!(build_error(source, "-Werror").contains("1:50: error: converting 'global int *'"));
}

#[test]
fn source_builds_however_it_was_saved() {
    let clean = "// note\n#define SUM(a, b) \\\n  a + b\nkernel void k(global int *out) {\n*out = SUM(__LINE__, 1);\n}\n";
    let variants = [
        clean.into(),
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace("\\\n", "\\ \n").into(),
        clean.replace("void k", "void\u{a0}k").into(),
        clean.trim_end().into(),
        [b"// caf\xe9", &clean.as_bytes()[7..]].concat(),
    ];
    for source in variants {
        assert_eq!(run(&source, ""), 6, "{}", source.escape_ascii());
    }
}
