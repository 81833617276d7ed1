//! Geometric and relational functions, and shuffles.

use oxalis_tests::{input, output, run};

use crate::lanes::{DOUBLE, FLOAT, HALF, INT, evaluate, pairs, widths};

/// The value of a `float4` expression of `p`.
fn float4(expression: &str, p: [f32; 4]) -> [f32; 4] {
    let mut result = [0.0; 4];
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global float4 *out, global float4 *in) {{ float4 p = *in; *out = {expression}; }}"
    );
    run(&source, 1, [output(&mut result), input(&p)]);
    result
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    for scale in [1.0, 2_f32.powi(120), f32::from_bits(16)] {
        let p = [3.0 * scale, 0.0, -4.0 * scale, 0.0];
        let lengths = float4("(float4)(length(p), length(p.xz), distance(p.xyz, -p.xyz), length(p.z))", p);
        assert_eq!(lengths, [5.0, 5.0, 10.0, 4.0].map(|length| length * scale));
        for (lane, expected) in float4("normalize(p)", p).into_iter().zip([0.6, 0.0, -0.8, 0.0]) {
            assert!((lane - expected).abs() < 1e-6, "{lane} at scale {scale}");
        }
    }
}

#[test]
fn normalize_handles_extreme_elements() {
    assert_eq!(float4("normalize(p)", [0.0; 4]), [0.0; 4]);
    assert_eq!(float4("fast_normalize(p)", [0.0; 4]), [0.0; 4]);
    assert_eq!(float4("normalize(p)", [5.0, f32::NEG_INFINITY, 0.0, 1e30]), [0.0, -1.0, 0.0, 0.0]);
    let (long, short) = (2_f32.powi(65), 1.234_567_8e-12);
    assert_eq!(float4("normalize(p)", [long, short, 0.0, 0.0]), [1.0, short / long, 0.0, 0.0]);
    assert!(float4("normalize(p)", [f32::NAN, f32::INFINITY, 1.0, 0.0]).iter().all(|lane| lane.is_nan()));
}

#[test]
fn products_of_vectors() {
    assert_eq!(float4("cross(p, p.wzyx)", [1.0, 2.0, 3.0, 4.0]), [-5.0, 10.0, -5.0, 0.0]);
    assert_eq!(float4("cross(p, p)", [0.1, 0.7, 1.3, 9.0]), [0.0; 4]);
    let dots = "(float4)(dot(p, p), dot(p.xyz, p.yzw), dot(p.lo, p.hi), dot(p.z, p.w))";
    assert_eq!(float4(dots, [1.0, 2.0, 3.0, 4.0]), [30.0, 20.0, 11.0, 12.0]);
}

#[test]
fn truth_is_one_for_scalars_and_all_ones_for_vectors() {
    type Test = fn(f64, f64) -> bool;
    let tests: [(&str, Test); 9] = [
        ("isequal(x, y)", |x, y| x == y),
        ("isnotequal(x, y)", |x, y| x != y),
        ("isgreaterequal(x, y)", |x, y| x >= y),
        ("islessgreater(x, y)", |x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        ("isunordered(x, y)", |x, y| x.partial_cmp(&y).is_none()),
        ("isfinite(x)", |x, _| x.is_finite()),
        ("isinf(x)", |x, _| x.is_infinite()),
        ("isnormal(x)", |x, _| x.is_normal()),
        ("signbit(x)", |x, _| x.is_sign_negative()),
    ];
    let mut widths = widths();
    for (expression, model) in tests {
        for (element, width) in [HALF, FLOAT, DOUBLE].into_iter().zip(&mut widths) {
            let (xs, ys) =
                pairs(&[0.0, -0.0, 1.0, -2.0, f64::INFINITY, f64::NAN].map(|x| element.real_bits(x)));
            let results = evaluate(
                &format!("convert_int#({expression})"),
                width,
                INT,
                &[(element, &xs), (element, &ys)],
            );
            for ((x, y), result) in xs.into_iter().zip(ys).zip(results) {
                let truth = i128::from(model(element.real(x), element.real(y)));
                assert_eq!(
                    INT.integer(result),
                    if width == 1 { truth } else { -truth },
                    "{expression}, {width}"
                );
            }
        }
    }
}

#[test]
fn vectors_are_tested_by_their_top_bits() {
    let p = [1.0, 2.0, 3.0, 4.0];
    assert_eq!(float4("select(p, -p, (uint4)(1, 0x80000000, 0, ~0u))", p), [1.0, -2.0, 3.0, -4.0]);
    assert_eq!(float4("select(p.x, p.y, 1)", p), [2.0; 4]);
    assert_eq!(float4("(float4)(any(p > 3), all(p > 1), all(p.xyz < 4), any(1))", p), [1.0, 0.0, 1.0, 0.0]);
}

#[test]
fn shuffles_use_the_low_bits_of_the_mask() {
    let p = [7.0, 9.0, 2.0, 12.0];
    assert_eq!(float4("shuffle(p, convert_uint4(p))", p), [12.0, 9.0, 2.0, 7.0]);
    assert_eq!(float4("shuffle2(p, -p, convert_uint4(p))", p), [-12.0, 9.0, 2.0, -7.0]);
    assert_eq!(float4("shuffle(p.xy, (uint4)(1, 0, 3, 3))", p), [9.0, 7.0, 9.0, 9.0]);
}

#[test]
fn half_vectors_are_measured_selected_and_shuffled() {
    let half4 = |expression: &str, p| {
        float4(&format!("({{ half4 h = convert_half4(p); convert_float4((half4)({expression})); }})"), p)
    };
    // The squares are far out of half's range.
    for scale in [8192.0, 2_f32.powi(-24)] {
        let p = [3.0, 0.0, -4.0, 0.0].map(|lane| lane * scale);
        let lengths = half4("length(h), length(h.xz), distance(h.xyz, h.yyy), length(h.z)", p);
        assert_eq!(lengths, [5.0, 5.0, 5.0, 4.0].map(|length| length * scale));
        assert_eq!(half4("normalize(h.yzww)", p), [0.0, -1.0, 0.0, 0.0]);
    }
    let p = [1.0, 2.0, 3.0, 4.0];
    assert_eq!(half4("cross(h, h.wzyx).xyz, dot(h, h)", p), [-5.0, 10.0, -5.0, 30.0]);
    assert_eq!(half4("clamp(h, h.y, h.z)", p), [2.0, 2.0, 3.0, 3.0]);
    assert_eq!(half4("mix(h, step(h.z, h), 0.5h)", p), [0.5, 1.0, 2.0, 2.5]);
    assert_eq!(half4("select(h, -h, h > 2.5h)", p), [1.0, 2.0, -3.0, -4.0]);
    assert_eq!(half4("shuffle2(h, -h, (ushort4)(7, 9, 2, 12))", p), [-4.0, 2.0, 3.0, -1.0]);
}
