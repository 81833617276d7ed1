use std::sync::Arc;

use oxalis_driver::{Binary, BuildErrorKind, MAX_PRIVATE_BYTES};

use crate::{compiler, run};

fn object(source: &str) -> Arc<Binary> {
    compiler().compile(source.as_bytes(), "", &[]).unwrap().binary
}

fn link_log(sources: &[&str]) -> String {
    let objects: Vec<_> = sources.iter().map(|source| object(source)).collect();
    let error =
        compiler().link(&objects.iter().map(|object| &**object).collect::<Vec<_>>(), "").err().unwrap();
    assert_eq!(error.kind, BuildErrorKind::Program);
    error.log
}

#[test]
fn names_resolve_through_a_library_and_static_ones_stay_apart() {
    let main = object(
        "extern constant int *constant second; int get(int); static int own(void) { return 100; }
         kernel void k(global int *out) { out[get_global_id(0)] = own() + get(get_global_id(0)) + *second; }",
    );
    let table = object(
        "constant int table[] = {1, 20, 3}; constant int *constant second = table + 1;
         static int own(void) { return 1000; } int get(int i) { return table[i] + own(); }",
    );
    let library = compiler().link(&[&table], "-create-library").unwrap().binary;
    assert_eq!(run(&compiler().link(&[&library, &main], "").unwrap().binary, "k"), [1121, 1140, 1123]);
}

#[test]
fn link_errors_have_a_place() {
    let calls = "int f(int);\nkernel void k(global int *o) { *o = f(1); }";
    assert!(link_log(&[calls]).contains(":2:"));
    assert!(link_log(&[calls]).contains("undefined function 'f'"));
    assert!(link_log(&[calls, "float f(float x) { return x; }"]).contains("'f' is defined with other types"));
    let defines = "int f(int x) { return x; }";
    assert!(link_log(&[calls, defines, defines]).contains("'f' is defined in more than one unit"));
    let cycle =
        [calls, "int g(int); int f(int x) { return g(x); }", "int f(int); int g(int x) { return f(x); }"];
    assert!(link_log(&cycle).contains("recursive call to 'f'"));
    let reads = "extern constant int n; kernel void k(global int *o) { *o = n; }";
    assert!(link_log(&[reads]).contains("undefined variable 'n'"));
}

#[test]
fn link_options_are_checked() {
    let unit = object("kernel void k(void) {}");
    for options in ["-O9", "-enable-link-options"] {
        assert_eq!(compiler().link(&[&unit], options).err().unwrap().kind, BuildErrorKind::Options);
    }
}

#[test]
fn private_memory_can_be_used_up_to_the_documented_limit() {
    // The kernel's parameter and `last` are private too.
    let source = "kernel void k(global int *o) {
        char bytes[(64 << 20) - 64];
        int last = sizeof(bytes) - 1;
        bytes[*o] = 3, bytes[*o + last] = 4;
        *o = bytes[o[0] * 2] + bytes[last];
    }";
    assert_eq!(run(&compiler().build(source.as_bytes(), "").unwrap().binary, "k"), [7]);
}

#[test]
fn limits_are_raised_at_link_time() {
    let half = MAX_PRIVATE_BYTES / 2 + 1;
    let private = format!(
        "int f(int i) {{ char a[{half}]; a[i] = 1; return a[0]; }}
         kernel void k(global int *o) {{ char b[{half}]; b[*o] = f(*o); *o = b[1]; }}"
    );
    assert!(link_log(&[&private]).contains("private memory"));

    let mut doubling = String::from("void f0(void) { barrier(CLK_LOCAL_MEM_FENCE); }\n");
    for level in 1..60 {
        doubling += &format!("void f{level}(void) {{ f{0}(); f{0}(); }}\n", level - 1);
    }
    assert!(link_log(&[&(doubling + "kernel void k(void) { f59(); }")]).contains("barriers"));
}
