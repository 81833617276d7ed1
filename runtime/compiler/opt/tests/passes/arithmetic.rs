use std::fmt::Write;

use fastrand::Rng;
use oxalis_ir::{BinaryOp, CompareOp};
use oxalis_opt::Launch;

use crate::{assert_counts, checked, edge_pairs, optimized, optimized_for};

fn division(op: &str, bits: u32, divisor: u64, mask: u64) -> String {
    format!(
        "fn f -> i{bits} {{ b0(a: i{bits}, b: i{bits}):
            x: i{bits} = and a, {mask:#x}:i{bits}
            q: i{bits} = {op} x, {divisor:#x}:i{bits}
            return q }}"
    )
}

#[test]
fn every_byte_divides_by_every_constant() {
    for (op, divisor) in
        ["sdiv", "udiv", "srem", "urem"].into_iter().flat_map(|op| (0..256).map(move |by| (op, by)))
    {
        assert_counts(&checked(&division(op, 8, divisor, 0xff), (0..256).map(|a| [a, 0])), &[(op, 0)]);
    }
}

#[test]
fn wide_numbers_divide_by_constants() {
    let mut rng = Rng::with_seed(1);
    for (bits, op) in
        [16, 32, 64].into_iter().flat_map(|bits| ["sdiv", "udiv", "srem", "urem"].map(|op| (bits, op)))
    {
        let ones = u64::MAX >> (64 - bits);
        for _ in 0..40 {
            let size = rng.u64(..) >> rng.u32(64 - bits..64);
            let divisor = (if rng.bool() { size } else { size.wrapping_neg() }) & ones;
            let mask = if rng.bool() { ones } else { ones >> rng.u32(..bits) };
            let multiples = [mask, mask >> 1].map(|top| top - top % size.max(1));
            let near = multiples
                .into_iter()
                .flat_map(|a| [a, a.wrapping_sub(1), a.wrapping_neg(), !a])
                .map(|a| [a & ones, 0]);
            checked(&division(op, bits, divisor, mask), edge_pairs(bits).step_by(13).chain(near));
        }
    }
}

/// A random expression on integers of all widths, rich in the constants and conversions that rules look for.
fn random_function(rng: &mut Rng) -> String {
    let mut text = String::from("fn f -> i64 { b0(v0: i32, v1: i32):\n");
    let mut widths: Vec<u32> = vec![32, 32];
    for index in 2..14 {
        let a = rng.usize(..index).max(rng.usize(..index));
        let width = widths[a];
        let operand = |rng: &mut Rng| match rng
            .choice((0..index).filter(|&b| widths[b] == width).collect::<Vec<_>>())
        {
            Some(b) if rng.bool() => format!("v{b}"),
            _ => {
                let numbers =
                    [0, 1, 2, 3, 8, 15, 16, 31, 255, u64::MAX, 1 << (width - 1), u64::MAX - 1, rng.u64(..)];
                format!("{:#x}:i{width}", rng.choice(numbers).unwrap() & u64::MAX >> (64 - width))
            }
        };
        let (b, other) = (operand(rng), rng.choice([8, 16, 32, 32, 32, 64]).unwrap());
        let extension = if rng.bool() { "zext" } else { "sext" };
        let test = rng.choice(&CompareOp::ALL[..6]).unwrap();
        let [x, y] = if rng.bool() { [format!("v{a}"), b.clone()] } else { [b.clone(), format!("v{a}")] };
        writeln!(text, "c{index}: bool = {test} {x}, {y}").unwrap();
        let (result, definition) = match rng.u8(..12) {
            0..4 if other != width => {
                (other, format!("{} v{a}", if other < width { "trunc" } else { extension }))
            }
            4 => (other, format!("{extension} c{index}")),
            5 => (width, format!("select c{index}, v{a}, {b}")),
            6 => (width, format!("select c{}, {}, {}", rng.usize(2..=index), operand(rng), operand(rng))),
            7 if rng.bool() => (width, format!("abs v{a}")),
            _ => (
                width,
                format!(
                    "{} {x}, {y}",
                    rng.choice(BinaryOp::ALL.iter().filter(|op| !op.is_float()).collect::<Vec<_>>()).unwrap()
                ),
            ),
        };
        writeln!(text, "v{index}: i{result} = {definition}").unwrap();
        widths.push(result);
    }
    text += "h1: i64 = zext v0\n";
    for (index, width) in widths.iter().enumerate().skip(2) {
        writeln!(text, "w{index}: i64 = {} v{index}", if *width == 64 { "bitcast" } else { "zext" }).unwrap();
        writeln!(
            text,
            "m{index}: i64 = mul h{}, 1000003:i64\nh{index}: i64 = add m{index}, w{index}",
            index - 1
        )
        .unwrap();
    }
    text + "return h13 }"
}

#[test]
fn random_integer_expressions_keep_their_values() {
    let count = std::env::var("EXPRESSIONS").map_or(400, |count| count.parse().unwrap());
    for seed in 0..count {
        checked(&random_function(&mut Rng::with_seed(seed)), edge_pairs(32).step_by(5));
    }
}

#[test]
fn truth_values_and_promotions_disappear() {
    let text = optimized(
        "fn f -> i8 { b0(a: i8, b: i8):
            x: i32 = zext a
            y: i32 = zext b
            less: bool = slt x, y
            truth: i32 = zext less
            test: bool = ne truth, 0:i32
            least: i32 = select test, x, y
            sum: i32 = add.nsw least, y
            byte: i8 = trunc sum
            return byte }",
    );
    assert_counts(&text, &[("umin", 1), ("add", 1), ("zext", 0), ("select", 0), ("i32", 0)]);
}

#[test]
fn small_arithmetic_on_bytes_uses_shorts() {
    let text = checked(
        "fn f -> i32 { b0(a: i8, b: i8):
            x: i32 = zext a
            y: i32 = zext b
            p: i32 = mul x, 200:i32
            q: i32 = mul y, 56:i32
            sum: i32 = add p, q
            mean: i32 = ashr sum, 8:i32
            step: i32 = sub mean, x
            size: i32 = abs step
            return size }",
        edge_pairs(8),
    );
    assert_eq!(text.matches(": i32 =").count(), 1, "{text}");
}

#[test]
fn floating_point_keeps_its_roundings_and_zeros() {
    let text = optimized(
        "fn f -> f32 { b0(a: f32, b: f32):
            x: f32 = fadd a, 0.0:f32
            y: f32 = fmul x, b
            z: f32 = fadd y, 1.0:f32
            w: f32 = fadd z, 2.0:f32
            third: f32 = fdiv w, 3.0:f32
            quarter: f32 = fdiv third, 4.0:f32
            return quarter }",
    );
    assert_counts(&text, &[("fadd", 3), ("fma", 0), ("fdiv", 1), ("fmul", 2)]);
}

#[test]
fn launch_facts_bound_ids() {
    let kernel = "fn f -> i64 { b0:
        id: i64 = global_id.0
        size: i64 = local_size.0
        narrow: i32 = trunc id
        wide: i64 = sext narrow
        group: i64 = sdiv wide, size
        return group }";
    let known = optimized_for(kernel, Launch { local_size: [64, 1, 1], small_ids: true }).to_string();
    assert_counts(&known, &[("lshr", 1), ("sdiv", 0), ("local_size", 0)]);
    assert_counts(&optimized(kernel), &[("sext", 1), ("sdiv", 1)]);
}

#[test]
fn lanes_are_traced_through_moves() {
    let text = optimized(
        "fn f -> f32x4 { b0(a: f32x4, b: f32):
            x: f32x4 = shuffle.3.2.1.0 a, a
            y: f32x4 = insert.0 x, b
            last: f32 = extract.3 a
            z: f32x4 = insert.0 y, last
            lane0: f32 = extract.3 z
            lane1: f32 = extract.2 z
            lane2: f32 = extract.1 z
            lane3: f32 = extract.0 z
            same: f32x4 = build lane0, lane1, lane2, lane3
            return same }",
    );
    assert!(!text.contains('='), "{text}");
}

#[test]
fn shifts_of_a_high_half_become_extensions() {
    for (count, inner) in [32, 30].into_iter().flat_map(|count| {
        ["add high, 0x500000000:i64", "mul a, 0x300000000:i64", "sub 0:i64, high", "shl a, 33:i64"]
            .map(|inner| (count, inner))
    }) {
        let text = format!(
            "fn f -> i64 {{ b0(a: i64, b: i64):
                high: i64 = shl a, 32:i64
                inner: i64 = {inner}
                index: i64 = ashr inner, {count}:i64
                return index }}"
        );
        assert_counts(&checked(&text, edge_pairs(64).step_by(13)), &[("ashr", 0), ("sext", 1)]);
    }
}

#[test]
fn an_or_into_clear_bits_is_a_sum() {
    let or = |bits: u32| {
        let text = format!(
            "fn f -> i32 {{ b0(a: i32, b: i32):
                scaled: i32 = shl a, 2:i32
                index: i32 = or scaled, {bits}:i32
                return index }}"
        );
        checked(&text, edge_pairs(32).step_by(13))
    };
    assert_counts(&or(3), &[("or", 0), ("add", 1)]);
    assert_counts(&or(4), &[("or", 1), ("add", 0)]);
}

#[test]
fn only_exact_round_trips_through_half_go() {
    let through_half = |operation: &str| {
        let text = format!(
            "fn f -> f32 {{ b0(a: i16, b: i16):
                x: f32 = half_to_float a
                y: f32 = half_to_float b
                z: f32 = {operation} x, y
                rounded: i16 = float_to_half z
                result: f32 = half_to_float rounded
                return result }}"
        );
        checked(&text, [[0x3c01, 0x0001], [0xfbff, 0x3555]])
    };
    assert_counts(&through_half("flesser"), &[("float_to_half", 0)]);
    assert_counts(&through_half("fadd"), &[("float_to_half", 1)]);
}

#[test]
fn truth_values_are_compared_as_they_are() {
    let text = "fn f -> i32 { b0(a: i32, b: i32):
        less: bool = slt a, b
        below: bool = ult a, b
        x: i32 = zext less
        y: i32 = zext below
        agree: bool = eq x, y
        result: i32 = select agree, a, b
        return result }";
    assert_counts(&checked(text, edge_pairs(32)), &[("zext", 0), ("eq", 0)]);
}
