//! Maths functions against `libm` in double precision, within the specification's bounds in ulps.
//! Zeros, infinities and NaNs must match exactly.

use std::f64::consts::PI;

use crate::lanes::{DOUBLE, Element, FLOAT, HALF, INT, evaluate, evaluate_under, pairs, random, widths};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

const UNARY: &[(&str, f64, Unary)] = &[
    ("acos(x)", 4.0, libm::acos),
    ("acosh(x)", 4.0, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    ("acospi(x)", 5.0, |x| libm::acos(x) / PI),
    ("asin(x)", 4.0, libm::asin),
    ("asinh(x)", 4.0, libm::asinh),
    ("asinpi(x)", 5.0, |x| libm::asin(x) / PI),
    ("atan(x)", 5.0, libm::atan),
    ("atanh(x)", 5.0, libm::atanh),
    ("atanpi(x)", 5.0, |x| libm::atan(x) / PI),
    ("cbrt(x)", 2.0, libm::cbrt),
    ("ceil(x)", 0.0, f64::ceil),
    ("cos(x)", 4.0, libm::cos),
    ("cosh(x)", 4.0, libm::cosh),
    ("cospi(x)", 4.0, cospi),
    ("degrees(x)", 2.0, f64::to_degrees),
    ("erf(x)", 16.0, libm::erf),
    ("erfc(x)", 16.0, libm::erfc),
    ("exp(x)", 3.0, libm::exp),
    ("exp10(x)", 3.0, |x| libm::pow(10.0, x)),
    ("exp2(x)", 3.0, libm::exp2),
    ("expm1(x)", 3.0, libm::expm1),
    ("fabs(x)", 0.0, f64::abs),
    ("floor(x)", 0.0, f64::floor),
    ("fract(x, &t), t", 0.0, f64::floor),
    ("frexp(x, &n)", 0.0, |x| libm::frexp(x).0),
    ("t = frexp(x, &n), ldexp(t, n)", 0.0, |x| x),
    ("lgamma(x)", 2.0, libm::lgamma),
    ("log(x)", 3.0, libm::log),
    ("log10(x)", 3.0, libm::log10),
    ("log1p(x)", 2.0, libm::log1p),
    ("log2(x)", 3.0, libm::log2),
    ("logb(x)", 0.0, |x| if x != 0.0 && x.is_finite() { libm::ilogb(x).into() } else { x.abs().ln() }),
    ("modf(x, &t)", 0.0, |x| libm::modf(x).0),
    ("radians(x)", 2.0, f64::to_radians),
    ("rint(x)", 0.0, f64::round_ties_even),
    ("round(x)", 0.0, f64::round),
    ("rsqrt(x)", 2.0, |x| 1.0 / x.sqrt()),
    ("sin(x)", 4.0, libm::sin),
    ("sincos(x, &t), t", 4.0, libm::cos),
    ("sinh(x)", 4.0, libm::sinh),
    ("sinpi(x)", 4.0, sinpi),
    ("sqrt(x)", 0.5, f64::sqrt),
    ("tan(x)", 5.0, libm::tan),
    ("tanh(x)", 5.0, libm::tanh),
    ("tanpi(x)", 6.0, |x| sinpi(x) / cospi(x)),
    ("tgamma(x)", 16.0, libm::tgamma),
    ("trunc(x)", 0.0, f64::trunc),
];

const BINARY: &[(&str, f64, Binary)] = &[
    ("atan2(x, y)", 6.0, libm::atan2),
    ("atan2pi(x, y)", 6.0, |y, x| libm::atan2(y, x) / PI),
    ("fdim(x, y)", 0.5, libm::fdim),
    ("fmax(x, y) + 0", 0.0, |x, y| x.max(y) + 0.0),
    ("fmin(x, y) + 0", 0.0, |x, y| x.min(y) + 0.0),
    ("fmod(x, y)", 0.0, libm::fmod),
    ("hypot(x, y)", 4.0, libm::hypot),
    ("pow(x, y)", 16.0, libm::pow),
    ("powr(x, y)", 16.0, |x, y| if (y * x.ln()).is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }),
    ("remainder(x, y)", 0.0, libm::remainder),
];

fn sinpi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    let folded = if turn > 1.5 { turn - 2.0 } else { turn.min(1.0 - turn) };
    libm::sin(folded * PI) * x.signum()
}

fn cospi(x: f64) -> f64 {
    libm::sin((0.5 - libm::remainder(x, 2.0).abs()) * PI)
}

fn special(element: Element) -> Vec<u64> {
    let infinity = element.real_bits(f64::INFINITY);
    let plain = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 1e9, f64::NAN].map(|value| element.real_bits(value));
    let magnitudes = plain.into_iter().chain([1, infinity - 1, infinity]);
    magnitudes.flat_map(|bits| [bits, bits | 1 << (element.bits - 1)]).collect()
}

/// Numbers of every magnitude, and more where most functions change fastest.
fn varied(element: Element, seed: u64) -> impl Iterator<Item = u64> {
    let scales = [0.0, 1.0, 2.0, 8.0, 110.0, 760.0, 1e5].into_iter().cycle();
    random(seed).zip(scales).take(1400).map(move |(word, scale)| match scale {
        0.0 => word >> (64 - element.bits),
        _ => element.real_bits(word as i64 as f64 / i64::MAX as f64 * scale),
    })
}

fn is_close(element: Element, result: f64, exact: f64, bound: f64) -> bool {
    let nearest = element.real(element.real_bits(exact));
    if exact.is_nan() || result.is_nan() {
        return exact.is_nan() && result.is_nan();
    }
    if exact == 0.0 || nearest.is_infinite() {
        return result.to_bits() == nearest.to_bits();
    }
    // Half is computed in float, so little adds to its last rounding.
    let bound = if element == HALF { bound.min(0.6) } else { bound };
    (result - exact).abs() / element.spacing(exact) <= bound
}

#[test]
fn unary_functions_keep_their_bounds() {
    for (&(expression, bound, model), width) in UNARY.iter().zip(widths()) {
        for element in [HALF, FLOAT, DOUBLE] {
            let xs: Vec<_> = match element {
                HALF => (0..1 << 16).step_by(3).chain(special(element)).collect(),
                _ => varied(element, 1).chain(special(element)).collect(),
            };
            for (&x, result) in xs.iter().zip(evaluate(expression, width, element, &[(element, &xs)])) {
                let (x, result) = (element.real(x), element.real(result));
                let context = (expression, element.name, width, x, result, model(x));
                assert!(is_close(element, result, model(x), bound), "{context:?}");
            }
        }
    }
}

/// Clients compare these with their own maths library more tightly than the specification does.
#[test]
fn angles_near_a_right_angle_are_not_biased() {
    let functions: [(&str, Unary, f64, f64); 3] = [
        ("atan(x)", libm::atan, 3.0, 100.0),
        ("asin(x)", libm::asin, 0.95, 1.0),
        ("acos(x)", libm::acos, -0.3, 0.3),
    ];
    for (expression, model, low, high) in functions {
        let step = (high - low) / 2000.0;
        let xs: Vec<_> = (0..2000).map(|n| FLOAT.real_bits(low + step * f64::from(n))).collect();
        let results = evaluate(expression, 1, FLOAT, &[(FLOAT, &xs)]);
        let errors = xs.iter().zip(results).map(|(&x, result)| {
            let exact = model(FLOAT.real(x));
            (FLOAT.real(result) - exact) / FLOAT.spacing(exact)
        });
        let mean = errors.sum::<f64>() / 2000.0;
        assert!(mean.abs() < 0.2, "{expression} is {mean} ulps off on average");
    }
}

#[test]
fn binary_functions_keep_their_bounds() {
    for (&(expression, bound, model), width) in BINARY.iter().zip(widths()) {
        for element in [HALF, FLOAT, DOUBLE] {
            let (mut xs, mut ys) = pairs(&special(element));
            xs.extend(varied(element, 1).chain(varied(element, 2).skip(2)));
            ys.extend(varied(element, 3).chain(varied(element, 4).skip(4)).chain([0, 0]));
            let results = evaluate(expression, width, element, &[(element, &xs), (element, &ys)]);
            for (row, result) in results.into_iter().enumerate() {
                let [x, y, result] = [xs[row], ys[row], result].map(|bits| element.real(bits));
                let context = (expression, element.name, width, x, y, result, model(x, y));
                assert!(is_close(element, result, model(x, y), bound), "{context:?}");
            }
        }
    }
}

#[test]
fn functions_of_an_integer_keep_their_bounds() {
    type Model = fn(f64, i32) -> f64;
    let functions: [(&str, f64, Model); 2] =
        [("ldexp(x, y)", 0.5, libm::ldexp), ("pown(x, y)", 16.0, |x, n| libm::pow(x, n.into()))];
    let exponents = [0, 1, -1, 2, 3, -7, 40, -149, 300, -1074, 2100, i32::MAX, i32::MIN];
    for (expression, bound, model) in functions {
        for (element, width) in [(HALF, 3), (FLOAT, 1), (DOUBLE, 4)] {
            let values = varied(element, 5).take(70).chain(special(element));
            let (xs, ns): (Vec<_>, Vec<_>) = values.flat_map(|x| exponents.map(|n| (x, n as u64))).unzip();
            let results = evaluate(expression, width, element, &[(element, &xs), (INT, &ns)]);
            for (row, result) in results.into_iter().enumerate() {
                let (x, n, result) = (element.real(xs[row]), ns[row] as i32, element.real(result));
                assert!(is_close(element, result, model(x, n), bound), "{:?}", (expression, x, n, result));
            }
        }
    }
}

#[test]
fn native_functions_keep_five_digits_on_ordinary_arguments() {
    let functions: [(&str, Unary); 9] = [
        ("native_sin(x)", f64::sin),
        ("native_cos(x)", f64::cos),
        ("native_tan(x)", f64::tan),
        ("native_exp(x)", f64::exp),
        ("native_exp10(-x)", |x| 10_f64.powf(-x)),
        ("native_log(x)", f64::ln),
        ("native_log10(x)", f64::log10),
        ("native_powr(x, x)", |x| x.powf(x)),
        ("native_rsqrt(x)", |x| x.powf(-0.5)),
    ];
    let xs: Vec<_> = (1..200).map(|step| FLOAT.real_bits(f64::from(step) * 0.05)).collect();
    for ((expression, model), width) in functions.into_iter().zip(widths()) {
        for (&x, result) in xs.iter().zip(evaluate(expression, width, FLOAT, &[(FLOAT, &xs)])) {
            let (x, result) = (FLOAT.real(x), FLOAT.real(result));
            assert!((result - model(x)).abs() <= 1e-5 * model(x).abs(), "{expression} of {x} is {result}");
        }
    }
}

#[test]
fn relaxed_functions_keep_their_bounds() {
    let functions: [(&str, Binary); 8] = [
        ("sin(x)", |x, _| x.sin()),
        ("sincos(x, &t), t", |x, _| x.cos()),
        ("exp10(x)", |x, _| 10_f64.powf(x)),
        ("cbrt(x)", |x, _| x.cbrt()),
        ("pow(x, y)", f64::powf),
        ("pow(fabs(x), y / 3)", |x, y| x.abs().powf(y / 3.0)),
        ("powr(fabs(x), y)", |x, y| x.abs().powf(y)),
        ("pown(x, convert_int#(y))", f64::powf),
    ];
    let xs: Vec<_> = (-200..200).map(|step| FLOAT.real_bits(f64::from(step) * 0.05 + 0.01)).collect();
    let ys: Vec<_> = (-4..5).cycle().take(xs.len()).map(|n| FLOAT.real_bits(n.into())).collect();
    for ((expression, model), width) in functions.into_iter().zip(widths()) {
        let columns = [(FLOAT, &xs[..]), (FLOAT, &ys)];
        let results = evaluate_under("-cl-fast-relaxed-math", expression, width, FLOAT, &columns);
        for (row, result) in results.into_iter().enumerate() {
            let [x, y, result] = [xs[row], ys[row], result].map(|bits| FLOAT.real(bits));
            assert!(is_close(FLOAT, result, model(x, y), 64.0), "{:?}", (expression, x, y, result));
        }
    }
}

/// A sum just past a tie between two halves is a tie once it is rounded to float.
#[test]
fn half_fma_rounds_once() {
    let [xs, ys, mut zs] = [6, 7, 8].map(|seed| varied(HALF, seed).collect::<Vec<_>>());
    zs.iter_mut().step_by(2).for_each(|z| *z &= 0x8003);
    let [xs, ys] = [xs, ys].map(|column| Vec::from_iter(column.into_iter().map(|bits| bits & !0xf)));
    for width in [1, 8] {
        let results = evaluate("fma(x, y, z)", width, HALF, &[(HALF, &xs), (HALF, &ys), (HALF, &zs)]);
        for (row, result) in results.into_iter().enumerate() {
            let [x, y, z, result] = [xs[row], ys[row], zs[row], result].map(|bits| HALF.real(bits));
            assert!(is_close(HALF, result, x * y + z, 0.5), "fma({x}, {y}, {z}) is {result}");
        }
    }
}

/// Programs truncate powers and logarithms to integers, so those that can be exact must be.
#[test]
fn prescribed_and_representable_results_are_exact() {
    let cases = [
        ("pow(x, (T)5)", 10.0, 1e5),
        ("pow(x, (T)15)", -3.0, -14_348_907.0),
        ("pow(x, (T)0.5f)", 49.0, 7.0),
        ("exp10(x)", 7.0, 1e7),
        ("exp2(x)", -140.0, 2_f64.powi(-140)),
        ("log2(x)", 4096.0, 12.0),
        ("log10(x)", 1000.0, 3.0),
        ("cbrt(x)", -343.0, -7.0),
        ("rootn(x, 5)", -243.0, -3.0),
        ("rootn(x, -3)", -0.0, f64::NEG_INFINITY),
        ("rootn(x, 2)", -4.0, f64::NAN),
        ("rootn(x, 0)", 4.0, f64::NAN),
        ("atan2pi(x, -x)", f64::INFINITY, 0.75),
        ("erfc(x)", 0.0, 1.0),
        ("tgamma(x)", 6.0, 120.0),
        ("lgamma_r(x, &n)", 2.0, 0.0),
        ("lgamma_r(x, &n), n", -0.5, -1.0),
        ("lgamma_r(x, &n), n", -2.0, 0.0),
        ("lgamma(x)", 1.0, 0.0),
        ("remainder(x, (T)2)", 5.0, 1.0),
        ("remainder(x, (T)2)", -7.0, 1.0),
        ("remquo(x, (T)2, &n), n", -7.0, -4.0),
        ("fract(x, &t) < 1", -1e-30, 1.0),
        ("fract(x, &t) < 1", -(2_f64.powi(-20)), 1.0),
        ("fract(x, &t)", f64::NEG_INFINITY, -0.0),
        ("ilogb(x) == FP_ILOGB0", 0.0, 1.0),
        ("ilogb(x) == FP_ILOGBNAN", f64::NAN, 1.0),
        ("ilogb(nextafter(x, (T)0))", 8.0, 2.0),
        ("nextafter(x, (T)-1) < 0", 0.0, 1.0),
        ("maxmag(x, (T)2)", -3.0, -3.0),
        ("minmag(x, (T)2)", -3.0, 2.0),
        ("copysign((T)2, x)", -0.0, -2.0),
        ("sign(x)", f64::NAN, 0.0),
        ("smoothstep((T)1, (T)5, x)", 2.0, 0.15625),
    ];
    for (expression, x, expected) in cases {
        let fits_half = |value: f64| value.is_nan() || HALF.real(HALF.real_bits(value)) == value;
        for element in
            [FLOAT, DOUBLE].into_iter().chain((fits_half(x) && fits_half(expected)).then_some(HALF))
        {
            let expression = expression.replace("(T)", &format!("({})", element.name));
            let result =
                element.real(evaluate(&expression, 1, element, &[(element, &[element.real_bits(x)])])[0]);
            assert!(is_close(element, result, expected, 0.0), "{expression} of {x} is {result}");
        }
    }
}
