//! Invalid programs: each is refused for the right reason, at the place that `^` marks.

use crate::{refusal, try_compile, try_compile_with};

/// Checks that the first line of the log is at the `^` in `marked` and holds `message`.
#[track_caller]
fn assert_reported(marked: &str, message: &str, log_of: impl Fn(String) -> String) {
    let before = &marked[..marked.find('^').unwrap()];
    let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
    let log = log_of(marked.replacen('^', "", 1));
    let first = log.lines().next().unwrap_or_default();
    assert!(
        first.starts_with(&format!("<source>:{line}:{column}: ")) && first.contains(message),
        "{marked}\n{log}"
    );
}

fn in_kernel(statements: &str) -> String {
    format!("kernel void k(global int *p, int i, float f, float4 v, constant int *c) {{ {statements} }}")
}

#[test]
fn the_log_shows_the_line_with_a_caret() {
    let log = refusal("kernel void k(global int *p) {\n    p[0] = missing + 1;\n}");
    let expected = "<source>:2:12: error: use of undeclared identifier 'missing'\n  |\n\
                    2 |     p[0] = missing + 1; \n  |            ^^^^^^^\n";
    assert_eq!(log, expected);
}

#[test]
fn each_error_is_reported_once() {
    let log = refusal(
        "void f() {\n int a = b;\n a++;\n for (c = 0; a; a--) {\n a++;\n }\n a = d;\n}\nint g() { return e; }",
    );
    let lines: Vec<_> =
        log.lines().filter_map(|line| line.strip_prefix("<source>:")?.split(':').next()).collect();
    assert_eq!(lines, ["2", "4", "7", "9"], "{log}");
}

#[test]
fn invalid_text() {
    let cases = [
        ("int a; ^/* open", "never closed"),
        ("constant char s[] = ^\"open;", "not closed"),
        ("int ^@", "stray '@'"),
        ("#^if 1\nint a;", "no #endif"),
        ("#if 1\n#else\n#^else\n#endif", "after #else"),
        ("#^endif", "without #if"),
        ("#if 1 ^/ 0\n#endif", "division by zero"),
        ("#^error stop here", "stop here"),
        ("#^inclde <a.h>", "unknown directive"),
        ("#include ^\"absent.h\"", "'absent.h' file not found"),
        ("#define F(a, b) a\n^F(1)", "takes 2 arguments, not 1"),
        ("#define F(a) a ## +\n^F(x)", "not one token"),
        ("#define F(a) ^# b", "must be followed"),
        ("#define BAD nothing\nconstant int a = 1 + ^BAD;", "undeclared identifier 'nothing'"),
    ];
    cases.into_iter().for_each(|(source, message)| assert_reported(source, message, refusal));
}

#[test]
fn invalid_declarations() {
    let cases = [
        ("int ^a = 1;", "constant address space"),
        ("constant int ^a;", "must be initialised"),
        ("int f(); constant int a = ^f();", "must be constant"),
        ("^flot a;", "unknown type name 'flot'"),
        ("^short float a;", "invalid combination"),
        ("kernel int ^k() { return 0; }", "must return void"),
        ("kernel void k(int *^p) {}", "must point to global"),
        ("kernel void k(bool ^b) {}", "cannot have type 'bool'"),
        ("kernel void k(size_t ^n) {}", "host does not know"),
        ("typedef const intptr_t T; kernel void k(T ^n) {}", "host does not know"),
        (
            "struct A { bool b[2]; }; struct B { struct A a[1]; }; kernel void k(struct B ^b);",
            "host does not know",
        ),
        ("kernel void k(int *global *^p) {}", "must point to global"),
        ("int ^main() { return 0; }", "called 'main'"),
        ("__attribute__((reqd_work_group_size(1, 1, 1))) void ^f();", "only a kernel"),
        ("kernel __attribute__((^vec_type_hint(void))) void k();", "scalar or vector"),
        ("int f(); static int ^f();", "without 'static'"),
        ("global int ^f();", "result cannot have an address space"),
        ("void f() { constant int ^a = 1; }", "only a kernel"),
        ("void f(static int ^a);", "storage class"),
        ("struct S { ^static int a; };", "storage class"),
        ("struct S { private int ^a; };", "address space"),
        ("void f(^global restrict int *p);", "only a pointer"),
        ("sampler_t ^s = 0;", "const or constant"),
        ("sampler_t ^f();", "sampler cannot"),
        ("void f(sampler_t *^s);", "sampler cannot"),
        ("struct S { sampler_t ^s[2]; };", "sampler cannot"),
        ("void f(global image2d_t ^m);", "always private"),
        ("void f(image2d_t m) { ^&m; }", "address"),
        ("void f(global int ^x);", "always private"),
        ("void f(int a, ^...);", "variadic"),
        ("void f(void (*^g)(void));", "pointers to functions"),
        ("void f(int); void ^f(float) {}", "another type"),
        ("void f() {} void ^f() {}", "redefinition"),
        ("void f() { local int ^a; }", "only a kernel"),
        ("struct S { int a ^: 3; };", "bit-fields"),
        ("struct S { union { int a, b; }; float ^a; };", "duplicate"),
        ("struct S { struct S ^s; };", "incomplete"),
        ("int f(int n) { return n ? ^f(n - 1) : 0; }", "recursive"),
        ("void g(); void f() { g(); } void g() { ^f(); }", "recursive"),
        ("static void ^g(); void f() { g(); }", "never defined"),
        ("^_Static_assert(1 > 2, \"order\");", "order"),
        ("void f() { return;^", "expected '}'"),
    ];
    cases.into_iter().for_each(|(source, message)| assert_reported(source, message, refusal));
}

#[test]
fn invalid_statements() {
    let cases = [
        ("i = 1^\n i = 2;", "expected ';'"),
        ("i = ^09;", "not a valid number"),
        ("i = ^99999999999999999999;", "too large"),
        ("int a[^i];", "variable-length"),
        ("int ^i;", "redefinition"),
        ("local int ^a = 1;", "cannot have an initialiser"),
        ("int a[2] = {^[2] = 1};", "no such element"),
        ("*c ^= 1;", "constant address space"),
        ("const int a = 1; a^++;", "const"),
        ("i + 1 ^= 2;", "cannot be assigned"),
        ("local int *q = ^p;", "changes the address space"),
        ("^(local int *)p;", "changes the address space"),
        ("f ^% 2;", "invalid operands"),
        ("v ^+ (int4)(1);", "no implicit conversion"),
        ("v ^* (double)f;", "greater rank"),
        ("v ^* 0.5;", "cast it to 'float'"),
        ("(uchar4)1 ^== 0;", "greater rank"),
        ("v.xy^++;", "cannot increment"),
        ("f ^? 1 : 2;", "cannot be a 'float'"),
        ("if (i) { local int ^a; }", "outermost block"),
        ("{ constant int ^a = 1; }", "outermost block"),
        ("^register int a;", "no storage class 'register'"),
        ("signed ^unsigned a;", "both signed and unsigned"),
        ("p ^- c;", "different address spaces"),
        ("local int **q = ^&p;", "inner pointer"),
        ("struct { struct { const int n; } in; } a = {0}; a ^= a;", "const member"),
        ("atomic_inc(^&i);", "global or local memory"),
        ("__attribute__((opencl_unroll_hint)) ^i++;", "before a loop"),
        ("^(int4)v;", "use convert_int4"),
        ("^(float4)(1, 2, 3);", "4 components, but 3"),
        ("v.^s4;", "no component"),
        ("v.xx ^= 1;", "twice"),
        ("^&v.x;", "vector component"),
        ("^as_int(v);", "sizes must be equal"),
        ("if (^v) {}", "must be a scalar"),
        ("^sine(f);", "undeclared function 'sine'"),
        ("^max(i, 1u);", "ambiguous"),
        ("^dot(v, v.xy);", "no overload matches the call dot(float4, float2)"),
        ("^__ir_barrier();", "undeclared function"),
        ("(half)f ^% 2;", "invalid operands"),
        ("^break;", "not inside"),
        ("^goto out;", "no label 'out'"),
        ("{ __label__ out; ^goto out; } out:;", "no label 'out'"),
        ("__auto_type *^q = p;", "plain name"),
        ("(__auto_type^)i;", "only declare"),
        ("__auto_type ^a;", "initialiser"),
        ("__builtin_memset(^c, 0, 4);", "constant address space"),
        ("__builtin_add_overflow(i, i, ^&f);", "pointer to an integer"),
        ("^goto in; ({ in: 1; });", "into a statement expression"),
        ("switch (i) { case 1: ^case 1:; }", "duplicate case"),
        ("^return 1;", "void function"),
    ];
    cases.into_iter().for_each(|(body, message)| assert_reported(&in_kernel(body), message, refusal));
}

#[test]
fn warnings() {
    let cases = [
        ("global float *q = ^p;", "incompatible"),
        ("const int a = 0; int *q = ^&a;", "discards qualifiers"),
        ("int a[1] = {1, ^2};", "excess elements"),
        ("int a __attribute__((^shiny(1, (2))));", "unknown attribute 'shiny'"),
        ("float4 w = ^{1};", "the rest are zero"),
        ("if (0) v[^4];", "no component 4"),
        ("static constant int ^a = 1;", "needs -cl-std=CL2.0"),
        ("^ctz(i);", "needs -cl-std=CL2.0"),
        ("\n#pragma unroll\n^i++;", "before a loop"),
        ("printf(\"%d\", ^f);", "'%d' does not suit an argument of type 'float'"),
        ("printf(\"%5.1f\", ^i);", "'%5.1f' does not suit"),
        ("printf(\"%u\", ^get_global_id(0));", "'%u' does not suit"),
        ("printf(\"%f\", ^v);", "'%f' does not suit"),
        ("printf(\"%v4lf\", ^v);", "'%v4lf' does not suit"),
        ("printf(\"%s\", ^i);", "'%s' does not suit"),
        ("printf(^\"%d %x\", i);", "'%x' has no argument"),
        ("printf(^\"%*d\", i, i);", "invalid conversion"),
        ("printf(\"%%d\\0%d\", ^i);", "does not use"),
        ("i ^/ 0;", "division by zero"),
        ("\n#define A 1\n#define ^A 2\n", "redefined"),
        ("\n#^pragma OPENCL EXTENSION cl_other : enable\n", "cl_other"),
    ];
    for (body, message) in cases {
        assert_reported(&in_kernel(body), message, |source| try_compile(source).unwrap().1);
    }
}

#[test]
fn only_a_function_that_can_run_off_its_end_is_warned_of() {
    let log = |body: &str| try_compile(format!("int f(int i) {{ {body} }}")).unwrap().1;
    for body in [
        "",
        "if (i) return 1; else if (!i) return 0;",
        "while (i) return 1;",
        "for (;;) if (i) break;",
        "do { if (i) continue; return 1; } while (0);",
        "switch (i) { case 1: break; default: return 1; }",
        "switch (i) { case 1: return 1; default: i++; }",
        "if (i) goto out; return 1; out:;",
    ] {
        assert!(log(body).contains("without returning a value"), "{body}");
    }
    for body in [
        "if (i) return 1; else return 0;",
        "if (1) return 1;",
        "while (1) { switch (i) { default: break; } }",
        "while (i || 1) return 1;",
        "do { return 1; } while (0);",
        "enum { A, B } e = i; switch (e) { case A: return 1; case B: return 0; }",
        "switch (i) { default: return 1; break; }",
        "again: if (i--) goto again; else return 1;",
        "if (i) return 1; __builtin_unreachable();",
        "({ return 1; });",
        "int a = ({ return 1; 2; });",
        "i ? (void)__builtin_unreachable() : __builtin_unreachable();",
        "_Noreturn void stop(); stop();",
        "void stop() __attribute__((noreturn)); stop();",
        "enum { A } e = i; switch (e) { case A: return 1; default: break; }",
        "switch (sizeof(i)) { case 4: return 1; case 8: break; }",
    ] {
        assert_eq!(log(body), "", "{body}");
    }
}

#[test]
fn a_program_that_exempts_a_warning_builds_under_werror() {
    let (source, pragma) = ("int f() {}", "#pragma clang diagnostic ignored \"-Wreturn-type\"\n");
    assert!(try_compile_with(source, "-Werror -Wall").is_err());
    assert!(try_compile_with(source, "-Werror -Wno-return-type").unwrap().1.contains("warning"));
    assert!(try_compile_with(format!("{pragma}{source}"), "-Werror").is_ok());
}

#[test]
fn kernel_parameters_of_later_versions_are_warnings() {
    for parameter in ["global int *global *^p", "read_write image2d_t ^m", "struct S ^s"] {
        let source = format!("struct S {{ global int *p; }}; kernel void k({parameter}) {{}}");
        assert_reported(&source, "needs -cl-std=CL2.0", |source| try_compile(source).unwrap().1);
    }
}

#[test]
fn what_borders_on_a_restriction_builds_silently() {
    let source = "typedef global int *P;
        struct S { bool b; size_t n; };
        static int f(); int f() { const sampler_t s = 0; int main = 0; return main; }
        constant char *name(restrict P p) { extern constant char text[]; return text; }
        kernel void k(global struct S *s, global size_t n[], ulong m, uchar4 c, float4 v) {
            start: ; local int a; constant int b = 1;
            v.x++, c++, c = c * (char)2 >> 1, v = v * 2 + 1L, s[0] = s[1];
            float4 none = {}, rows[2] = {0};
            printf(\"%hhu %c %zu %lx %5.2v4hlf %v4hhx %lf %p %s 100%%\", c.x, b, *n, m, v, c, v.x, s, name(0));
        }";
    assert_eq!(try_compile(source).unwrap_or_else(|log| panic!("{log}")).1, "");
}
