//! Parsing of option strings.

use oxalis_clc::{Options, OptionsError};

#[test]
fn fast_relaxed_math_implies_finite_math() {
    let options = Options::parse(" -cl-fast-relaxed-math\t-cl-mad-enable -cl-kernel-arg-info\n").unwrap();
    assert!(options.finite_math_only);
    assert!(options.kernel_arg_info && !options.denorms_are_zero);
}

#[test]
fn bad_options_are_named() {
    assert_eq!(Options::parse("-w -cl-std=CL9"), Err(OptionsError::Unknown("-cl-std=CL9".into())));
    assert_eq!(Options::parse("é"), Err(OptionsError::Unknown("é".into())));
    assert_eq!(Options::parse("-w -I"), Err(OptionsError::MissingValue("-I".into())));
    assert_eq!(Options::parse("-I \"open"), Err(OptionsError::OpenQuote));
}
