//! Macro expansion, conditionals, includes, and the text that preprocessing gives.

use oxalis_clc::{Options, Preprocessed, preprocess};

/// The preprocessed text without directives, and without white space outside string literals.
fn expand_with(source: &[u8], headers: &[(String, Vec<u8>)]) -> String {
    let unit = preprocess(source, &Options::default(), headers).unwrap_or_else(|log| panic!("{log}"));
    let text = String::from_utf8_lossy(&unit.text);
    let code: String = text.lines().filter(|line| !line.starts_with('#')).collect();
    let (mut quoted, mut previous) = (false, ' ');
    code.chars()
        .filter(|&c| {
            quoted ^= c == '"' && std::mem::replace(&mut previous, c) != '\\';
            previous = c;
            quoted || c != ' '
        })
        .collect()
}

#[test]
fn macros_expand_by_the_rules_of_c() {
    let cases = [
        ("#define A A + B\n#define B A\nA", "A+A"),
        ("#define F(x) x * G\n#define G(x) F(x)\nF(2)(9)", "2*9*G"),
        ("#define F(x) [x]\nF F(F(1)) F\n(2)", "F[[1]][2]"),
        ("#define ID(x) x\n#define SELF ID(SELF)\nID(SELF)", "SELF"),
        ("#define J(a, b, c) a ## b ## c\nJ(1,2,3) J(,4,) J(,,) J(x y,,z w) J(<,<,=)", "1234xyzw<<="),
        ("#define N 4\n#define P(a, b) a ## b\n#define Q(a, b) P(a, b)\nP(v, N) Q(v, N)", "vNv4"),
        ("#define S(x) #x\nS( a  +\n\"q\\n\" 'c' ) S()", r#""a + \"q\\n\" 'c'""""#),
        ("#define V(f, ...) f(0, ## __VA_ARGS__)\nV(g) V(g, 1, (2, 3))", "g(0)g(0,1,(2,3))"),
        ("#define V(rest...) <rest>\nV() V(a, b)", "<><a,b>"),
        ("#define V(a, ...) a __VA_OPT__(, (a)) __VA_ARGS__;\nV(1) V(1, 2)", "1;1,(1)2;"),
        ("#define O (x)\n#define E()\nO E() E", "(x)E"),
        ("#define F(x) x\nF(1\n#ifdef F\n+2\n#endif\n)", "1+2"),
        (
            "#define L __LINE__\n\nL\n#line 70 \"f.cl\"\n__LINE__ __FILE__ __COUNTER__ __COUNTER__",
            "370\"f.cl\"01",
        ),
        ("#undef M_PI\n#define FLT_MAX 1\nM_PI FLT_MAX CHAR_BIT", "M_PI18"),
        ("#define X 1\n#pragma push_macro(\"X\")\n#undef X\nX\n#pragma pop_macro(\"X\")\nX", "X1"),
        ("lo\\\nng a/**/b // c \\\nd\n??( <: %>", "longab[[}"),
    ];
    for (source, expected) in cases {
        assert_eq!(expand_with(source.as_bytes(), &[]), expected, "{source}");
    }
}

#[test]
fn conditions_hold() {
    let conditions = [
        "defined D && defined(D) && !defined U && U == 0",
        "-1 < 0 && -1 > 0u && 0xffffffff > -1 && (1 << 40) > 0 && -8 >> 1 == -4",
        "7 / -2 == -3 && 7 % 4 == 3 && (1 ? 2 : 1 / 0) == 2 && !(0 && 1 / 0) && (1 || 1 % 0)",
        "'a' == 97 && true && ~0 == -1 && (0, 1)",
        "HAS_D && cl_khr_fp64 && !defined cl_khr_gl_sharing && __OPENCL_VERSION__ >= CL_VERSION_1_2",
        "__has_attribute(packed) && __has_builtin(__builtin_expect) && !__has_include(<absent.h>)",
    ];
    for condition in conditions {
        let source = format!(
            "#define D\n#define HAS_D defined(D)\n#if 0\n#elif {condition}\nyes\n#elif 1/0\n#else\nno\n#endif"
        );
        assert_eq!(expand_with(source.as_bytes(), &[]), "yes", "{condition}");
    }
}

#[test]
fn unused_text_may_hold_anything() {
    let source =
        b"#if 0\ntemplate<class T> don't \xff @\n#bogus\n#if (\n#else\n#endif\n/*\n#endif\n*/\n#endif\n\
                   #define UNUSED(a) a ## + ## \xfe '\n#pragma whatever \"\n#\nkept";
    assert_eq!(expand_with(source, &[]), "kept");
}

#[test]
fn embedded_headers_are_found_by_name_and_beside_each_other() {
    let headers = [("lib/a.h", "#pragma once\n#include \"b.h\"\na"), ("lib/b.h", "b")];
    let headers = headers.map(|(name, text)| (name.to_owned(), text.into()));
    let source = b"#define HEADER <lib/a.h>\n#include HEADER\n#include \"./lib/a.h\"\nmain";
    assert_eq!(expand_with(source, &headers), "bamain");
}

#[test]
fn the_text_keeps_tokens_apart_and_keeps_pragmas_and_lines() {
    let source = "#define NEG -\n#define NONE\n#define HINT _Pragma(\"unroll 4\")\nint f(int x) { HINT for (;;) return NEG-x-NONE-x; }\n\
                  #line 90 \"late.cl\"\n  int late = 1;";
    let options = Options::default();
    let text = preprocess(source.as_bytes(), &options, &[]).unwrap().text;
    let printed = String::from_utf8_lossy(&text);
    assert!(printed.contains("\n#pragma unroll 4\n") && !printed.contains("--"), "{printed}");
    let log = oxalis_clc::compile(&Preprocessed::from_text(&text, &options).unwrap(), &options).unwrap_err();
    assert!(log.0.starts_with("late.cl:90:7: error"), "{log}");
}
