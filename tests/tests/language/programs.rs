//! The self-checking programs in `programs/`, each run with known and with hidden operands.

use oxalis_tests::{build, output};

const OPTIONS_1_2: [&str; 3] = ["", "-D OPAQUE", "-D OPAQUE -cl-opt-disable -cl-std=CL3.0"];
const OPTIONS_2_0: [&str; 3] =
    ["-cl-std=CL2.0", "-D OPAQUE -cl-std=CL3.1", "-D OPAQUE -cl-opt-disable -cl-std=CL3.0"];

fn check(source: &str, all_options: [&str; 3]) {
    let program = format!("{}\n#line 1\n{source}", include_str!("programs/check.h"));
    for options in all_options {
        let (mut report, mut scratch) = ([0i32; 256], [0u8; 64]);
        build(&program, options).run("test", 1, [output(&mut report), output(&mut scratch)]);
        let failed = &report[2..][..report[1] as usize];
        assert!(failed.is_empty(), "with options '{options}', the checks on lines {failed:?} fail");
        assert!(report[0] as usize >= source.matches("CHECK(").count(), "not every check ran");
    }
}

macro_rules! programs {
    ($options:ident: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("programs/", stringify!($name), ".cl")), $options);
        }
    )*};
}

programs!(OPTIONS_1_2: aggregates arithmetic contraction control declarations extensions halves vectors);
programs!(OPTIONS_2_0: blocks generic statics);
