//! Conversions under every rounding mode, with and without saturation, and to and from half.

use std::cmp::Ordering;

use half::f16;

use crate::lanes::{DOUBLE, Element, FLOAT, HALF, INTEGERS, USHORT, evaluate, random, widths};

type Rounding = fn(f64) -> f64;

const MODES: [(&str, Rounding); 4] =
    [("_rte", f64::round_ties_even), ("_rtz", f64::trunc), ("_rtp", f64::ceil), ("_rtn", f64::floor)];

/// Powers of two of both signs, with neighbours near and far, and the special values.
fn reals(element: Element, exponents: impl Iterator<Item = i32>) -> Vec<u64> {
    let magnitudes = exponents
        .flat_map(|exponent| [1.0, 1.5, 1.25, 1.0 + 2_f64.powi(-11)].map(|m| m * 2_f64.powi(exponent)));
    let bits = magnitudes.flat_map(|value| [value, -value]).map(|value| element.real_bits(value));
    let special =
        [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(|value| element.real_bits(value));
    bits.flat_map(|bits| [bits.saturating_sub(1), bits, bits + 1]).chain(special).collect()
}

/// The bits under a mode, given the nearest number's, its sign, and how it compares with the exact value.
fn directed(mode: &str, nearest: u64, is_negative: bool, error: Option<Ordering>) -> u64 {
    let wants_greater = match mode {
        "_rte" => return nearest,
        "_rtz" => is_negative,
        _ => mode == "_rtp",
    };
    match error == Some(if wants_greater { Ordering::Less } else { Ordering::Greater }) {
        false => nearest,
        true if wants_greater == is_negative => nearest - 1,
        true => nearest + 1,
    }
}

#[test]
fn integers_wrap_or_saturate() {
    let values: Vec<_> = INTEGERS.iter().flat_map(|element| element.edge_integers()).collect();
    let mut widths = widths();
    for from in INTEGERS {
        for (to, width) in INTEGERS.into_iter().zip(&mut widths) {
            let convert =
                |suffix| evaluate(&format!("convert_{}#{suffix}(x)", to.name), width, to, &[(from, &values)]);
            for ((&x, wrapped), saturated) in values.iter().zip(convert("")).zip(convert("_sat")) {
                let x = from.integer(x);
                assert_eq!(to.integer(wrapped), to.integer(x as u64), "{from:?} to {to:?}");
                assert_eq!(to.integer(saturated), x.clamp(to.min(), to.max()), "{from:?} to {to:?}");
            }
        }
    }
}

#[test]
fn reals_round_and_saturate_to_integers() {
    let mut widths = widths();
    for from in [HALF, FLOAT, DOUBLE] {
        let values = reals(from, [-2, -1, 0, 1, 7, 8, 15, 16, 23, 31, 32, 52, 63, 64, 100].into_iter());
        for to in INTEGERS {
            for ((mode, round), width) in MODES.into_iter().zip(&mut widths) {
                let expression = format!("convert_{}#_sat{mode}(x)", to.name);
                for (&x, result) in values.iter().zip(evaluate(&expression, width, to, &[(from, &values)])) {
                    let expected = (round(from.real(x)) as i128).clamp(to.min(), to.max());
                    assert_eq!(
                        to.integer(result),
                        expected,
                        "{expression} of {} {:e}",
                        from.name,
                        from.real(x)
                    );
                }
            }
        }
    }
}

#[test]
fn integers_round_to_reals() {
    let mut widths = widths();
    for from in INTEGERS.into_iter().skip(2) {
        let varied = random(3).take(64).zip(0..).map(|(word, shift)| (word as i64 >> shift) as u64);
        let values: Vec<_> = varied.chain(from.edge_integers()).collect();
        for to in [HALF, FLOAT, DOUBLE] {
            for ((mode, _), width) in MODES.into_iter().zip(&mut widths) {
                let expression = format!("convert_{}#{mode}(x)", to.name);
                for (&x, result) in values.iter().zip(evaluate(&expression, width, to, &[(from, &values)])) {
                    let x = from.integer(x);
                    let nearest =
                        if to == FLOAT { f64::from(x as f32) } else { to.real(to.real_bits(x as f64)) };
                    let expected =
                        directed(mode, to.real_bits(nearest), x < 0, (nearest as i128).partial_cmp(&x));
                    assert_eq!(result, expected, "{expression} of {} {x}", from.name);
                }
            }
        }
    }
}

#[test]
fn doubles_round_to_floats() {
    let values = reals(DOUBLE, [-200, -150, -149, -127, -126, 0, 127, 128, 200].into_iter());
    for ((mode, _), width) in MODES.into_iter().zip(widths()) {
        let results = evaluate(&format!("convert_float#{mode}(x)"), width, FLOAT, &[(DOUBLE, &values)]);
        for (x, result) in values.iter().map(|&bits| f64::from_bits(bits)).zip(results) {
            let expected = directed(mode, FLOAT.real_bits(x), x < 0.0, f64::from(x as f32).partial_cmp(&x));
            assert_eq!(result, expected, "{mode} of {x:e}");
        }
    }
}

#[test]
fn halves_are_rounded_once() {
    let mut widths = widths();
    for from in [FLOAT, DOUBLE] {
        let values = reals(from, [-40, -25, -24, -15, -14, 0, 15, 16, 40].into_iter());
        for ((mode, round), width) in MODES.into_iter().zip(&mut widths) {
            let expression = format!("{{ ushort# h; vstore_half#{mode}(x, 0, (half *)&h); h; }}");
            let stored = evaluate(&expression, width, USHORT, &[(from, &values)]);
            assert_eq!(stored, evaluate(&format!("convert_half#{mode}(x)"), width, HALF, &[(from, &values)]));
            for (&x, result) in values.iter().zip(stored) {
                let x = from.real(x);
                let spacing = HALF.spacing(x);
                let nearest = f16::from_f64(round(x / spacing) * spacing);
                let expected =
                    directed(mode, nearest.to_bits().into(), x < 0.0, nearest.to_f64().partial_cmp(&x));
                assert_eq!(result, expected, "{mode} of {} {x:e}", from.name);
            }
        }
    }
}

#[test]
fn halves_load_exactly() {
    let halves: Vec<u64> = (0..=0x7c00).step_by(31).flat_map(|bits| [bits, bits | 0x8000]).collect();
    for width in [1, 3, 16] {
        let results = evaluate("vload_half#(0, (half *)&x)", width, FLOAT, &[(USHORT, &halves)]);
        for (&half, result) in halves.iter().zip(results) {
            assert_eq!(result, FLOAT.real_bits(f16::from_bits(half as u16).into()));
        }
    }
}
