//! The index and the template language, apart from any compiler.

use oxalis_builtins::{AddressSpace, Pointer, Scalar, Type, names, overloads};

#[test]
fn every_overload_expands_and_has_its_own_parameters() {
    for name in names() {
        let all = overloads(name);
        assert!(!all.is_empty(), "{name}");
        for (index, overload) in all.iter().enumerate() {
            let source = overload.source();
            assert!(source.contains(&format!(" {name}(")) && !source.contains('$'), "{source}");
            assert!(all[..index].iter().all(|other| other.parameters != overload.parameters), "{source}");
        }
    }
}

#[test]
fn a_name_fixes_the_variables_that_it_mentions() {
    let [global, ..] = overloads("vload_half3") else { panic!("no overloads") };
    let pointer = Pointer {
        element: Scalar::Half,
        lanes: 1,
        space: AddressSpace::Global,
        is_const: true,
        is_volatile: false,
        is_atomic: false,
    };
    assert_eq!(global.result, Type::Vector(Scalar::Float, 3));
    assert_eq!(global.parameters, [Type::Scalar(Scalar::ULong), Type::Pointer(pointer)]);
    assert_eq!(overloads("convert_uchar4_sat_rte").len(), 11);
}

#[test]
fn names_outside_the_language_are_unknown() {
    for name in ["", "vload", "vload5", "convert_float_sat", "$T", "main"] {
        assert!(overloads(name).is_empty(), "{name}");
    }
}
