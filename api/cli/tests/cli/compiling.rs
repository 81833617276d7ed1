//! `compile` and `cache`.

use crate::assert_has;
use crate::common::Home;

#[test]
fn a_mistake_is_located_in_the_users_file() {
    let home = Home::new();
    home.write("my kernels/bad.cl", "\u{feff}kernel void k(global int *x) {\n    *x = absent;\n}\n");
    let (code, text) = home.run(&["compile", "my kernels/bad.cl"]);
    assert_eq!(code, 1);
    assert_has(&text, "my kernels/bad.cl:2:10");
}

#[test]
fn options_and_headers_beside_the_file_apply() {
    let home = Home::new();
    home.write("my kernels/type.h", "typedef float real;");
    home.write(
        "my kernels/k.cl",
        "#include \"type.h\"\nkernel void k(global real *x) { x[get_global_id(0)] *= SCALE; }",
    );
    let compile = |arguments: &[&str]| {
        home.run(&[&["compile", "my kernels/k.cl"], arguments, &["--", "-D", "SCALE=(1 + 2)"]].concat())
    };
    assert_eq!(compile(&[]), (0, "kernel k\n".into()));
    assert_has(&compile(&["--emit", "ir"]).1, "fmul");
    assert_has(&compile(&["--kernel", "j"]).1, "no kernel called j");
    assert_has(&compile(&["--local", "99999"]).1, "at most");
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        assert_has(&compile(&["--emit", "asm"]).1, "vmulps");
        assert_has(&compile(&["--emit", "remarks"]).1, "work-items at a time");
    }
}

#[test]
fn the_cache_fills_and_clears() {
    let home = Home::new();
    assert_has(&home.ok(&["cache"]), "entries: 0\n");
    home.ok(&["demo"]);
    assert!(!home.ok(&["cache"]).contains("entries: 0\n"));
    assert_has(&home.ok(&["cache", "clear"]), "entries: 0\n");
}
