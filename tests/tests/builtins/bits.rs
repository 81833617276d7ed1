//! Bit fields, bit reversal and integer dot products, against their definitions bit by bit and byte by byte.

use oxalis_tests::{input, output, run};

use crate::lanes::{INT, INTEGERS, evaluate, pairs, random, widths};

#[test]
fn every_field_is_inserted_and_extracted() {
    let source = "kernel void k(global const T *in, global const uint2 *fields, global T *out) {
        size_t i = get_global_id(0);
        uint2 field = fields[i];
        out[3 * i] = bitfield_insert(in[2 * i], in[2 * i + 1], field.x, field.y);
        out[3 * i + 1] = as_T(bitfield_extract_signed(in[2 * i], field.x, field.y));
        out[3 * i + 2] = as_T(bitfield_extract_unsigned(in[2 * i], field.x, field.y));
    }";
    for (element, width) in INTEGERS.into_iter().flat_map(|element| [(element, 1), (element, 4)]) {
        let (bits, size) = (element.bits, element.bits as usize / 8);
        let fields: Vec<_> =
            (0..=bits).flat_map(|offset| (0..=bits - offset).map(move |count| [offset, count])).collect();
        let bytes: Vec<_> = random(1).take(2 * fields.len() * width * size).map(|word| word as u8).collect();
        let mut out = vec![0_u8; bytes.len() / 2 * 3];
        let name = format!("{}{}", element.name, if width == 1 { "" } else { "4" });
        run(&source.replace('T', &name), fields.len(), [input(&bytes), input(&fields), output(&mut out)]);
        for (row, &[offset, count]) in fields.iter().enumerate() {
            let last_lane = |bytes: &[u8], index: usize| {
                let lane = &bytes[((index + 1) * width - 1) * size..][..size];
                lane.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte))
            };
            let (base, insert) = (last_lane(&bytes, 2 * row), last_lane(&bytes, 2 * row + 1));
            let ones = (1 << count) - 1;
            let field = base >> offset & ones;
            let extension = if field > ones / 2 { (1 << bits) - 1 - ones } else { 0 };
            let expected = [base & !(ones << offset) | (insert & ones) << offset, field | extension, field];
            let results = [0, 1, 2].map(|column| last_lane(&out, 3 * row + column));
            assert_eq!(results, expected, "{name}: {count} bits at {offset}");
        }
    }
}

#[test]
fn bits_are_reversed() {
    let xs: Vec<_> = random(2).take(50).collect();
    for (element, width) in INTEGERS.into_iter().zip(widths()) {
        for (x, result) in xs.iter().zip(evaluate("bit_reverse(x)", width, element, &[(element, &xs)])) {
            assert_eq!(result, x.reverse_bits() >> (64 - element.bits), "{}{width}", element.name);
        }
    }
}

#[test]
fn dot_products_take_each_signedness_and_saturate() {
    let words: Vec<_> = [0, !0, 0x8080_8080, 0x7f7f_7f7f].into_iter().chain(random(3).take(6)).collect();
    let (xs, ys) = pairs(&words);
    for signs in ["uu", "ss", "us", "su"] {
        let result = if signs == "uu" { INTEGERS[5] } else { INT };
        let [a, b] = [0, 1].map(|side| INTEGERS[usize::from(signs.as_bytes()[side] == b'u')]);
        let sums: Vec<_> = result.edge_integers().into_iter().cycle().take(xs.len()).collect();
        let packed = format!("4x8packed_{signs}_{}(x, y", result.name);
        let vectors = format!("(as_{}4(x), as_{}4(y)", a.name, b.name);
        for (expression, accumulates) in [
            (format!("dot{vectors})"), false),
            (format!("dot_{packed})"), false),
            (format!("dot_acc_sat{vectors}, z)"), true),
            (format!("dot_acc_sat_{packed}, z)"), true),
        ] {
            let results = evaluate(&expression, 1, result, &[(INT, &xs), (INT, &ys), (result, &sums)]);
            for (row, bits) in results.into_iter().enumerate() {
                let product = |shift| a.integer(xs[row] >> shift) * b.integer(ys[row] >> shift);
                let start = if accumulates { result.integer(sums[row]) } else { 0 };
                let exact = start + [0, 8, 16, 24].map(product).iter().sum::<i128>();
                assert_eq!(result.integer(bits), exact.clamp(result.min(), result.max()), "{expression}");
            }
        }
    }
}
