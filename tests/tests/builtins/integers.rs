//! Integer functions, against arithmetic that is wide enough never to overflow.

use crate::lanes::{Element, INTEGERS, evaluate, pairs, random, widths};

type Model = fn(Element, i128, i128, i128) -> i128;

fn saturate(element: Element, value: i128) -> i128 {
    value.clamp(element.min(), element.max())
}

fn pattern(element: Element, value: i128) -> u128 {
    value.rem_euclid(1 << element.bits) as u128
}

const FUNCTIONS: [(&str, Model); 17] = [
    ("abs(x)", |_, x, _, _| x.abs()),
    ("abs_diff(x, y)", |_, x, y, _| (x - y).abs()),
    ("add_sat(x, y)", |e, x, y, _| saturate(e, x + y)),
    ("sub_sat(x, y)", |e, x, y, _| saturate(e, x - y)),
    ("hadd(x, y)", |_, x, y, _| (x + y) >> 1),
    ("rhadd(x, y)", |_, x, y, _| (x + y + 1) >> 1),
    ("min(x, y)", |_, x, y, _| x.min(y)),
    ("max(x, y)", |_, x, y, _| x.max(y)),
    ("clamp(x, min(y, z), max(y, z))", |_, x, y, z| x.clamp(y.min(z), y.max(z))),
    ("clz(x)", |e, x, _, _| (pattern(e, x).leading_zeros() + e.bits - 128).into()),
    ("ctz(x)", |e, x, _, _| x.trailing_zeros().min(e.bits).into()),
    ("popcount(x)", |e, x, _, _| pattern(e, x).count_ones().into()),
    ("mul_hi(x, y)", |e, x, y, _| x.wrapping_mul(y) >> e.bits),
    ("mad_hi(x, y, z)", |e, x, y, z| (x.wrapping_mul(y) >> e.bits) + z),
    ("mad_sat(x, y, z)", |e, x, y, z| saturate(e, x.saturating_mul(y).saturating_add(z))),
    ("rotate(x, y)", |e, x, y, _| {
        let shifted = pattern(e, x) << y.rem_euclid(e.bits.into());
        (shifted | shifted >> e.bits) as i128
    }),
    ("bitselect(x, y, z)", |_, x, y, z| x & !z | y & z),
];

#[test]
fn every_function_matches_its_definition_at_every_type() {
    let mut widths = widths();
    for (expression, model) in FUNCTIONS {
        for (element, width) in INTEGERS.into_iter().zip(&mut widths) {
            let values: Vec<_> = element.edge_integers().into_iter().chain(random(1).take(4)).collect();
            let (xs, ys) = pairs(&values);
            let zs: Vec<_> =
                random(2).take(xs.len()).map(|word| values[word as usize % values.len()]).collect();
            let converted = format!("convert_{}#({expression})", element.name);
            let results =
                evaluate(&converted, width, element, &[(element, &xs), (element, &ys), (element, &zs)]);
            for (row, result) in results.into_iter().enumerate() {
                let [x, y, z] = [xs[row], ys[row], zs[row]].map(|bits| element.integer(bits));
                let expected = element.integer(model(element, x, y, z) as u64);
                assert_eq!(
                    element.integer(result),
                    expected,
                    "{expression}, {}{width}: {x} {y} {z}",
                    element.name
                );
            }
        }
    }
}

#[test]
fn upsample_joins_a_high_and_a_low_half() {
    for (index, width) in (0..6).zip(widths()) {
        let (high, low, wide) = (INTEGERS[index], INTEGERS[index | 1], INTEGERS[index + 2]);
        let (xs, ys) = pairs(&high.edge_integers());
        let results = evaluate("upsample(x, y)", width, wide, &[(high, &xs), (low, &ys)]);
        for ((x, y), result) in xs.into_iter().zip(ys).zip(results) {
            assert_eq!(wide.integer(result), high.integer(x) << high.bits | low.integer(y), "{}", wide.name);
        }
    }
}
