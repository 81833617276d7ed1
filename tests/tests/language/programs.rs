//! The self-checking programs in `programs/`, each run with known and with hidden operands.

use oxalis_tests::{build, output};

fn check(source: &str) {
    let program = format!("{}\n#line 1\n{source}", include_str!("programs/check.h"));
    for options in ["", "-D OPAQUE", "-D OPAQUE -cl-opt-disable -cl-std=CL3.0"] {
        let (mut report, mut scratch) = ([0i32; 256], [0u8; 64]);
        build(&program, options).run("test", 1, [output(&mut report), output(&mut scratch)]);
        let failed = &report[2..][..report[1] as usize];
        assert!(failed.is_empty(), "with options '{options}', the checks on lines {failed:?} fail");
        assert!(report[0] as usize >= source.matches("CHECK(").count(), "not every check ran");
    }
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("programs/", stringify!($name), ".cl")));
        }
    )*};
}

programs!(aggregates arithmetic contraction control declarations extensions vectors);
