//! Evaluates an OpenCL C expression on columns of numbers, at any element type and width.

use half::f16;
use oxalis_tests::{build, input, output};

/// An element type. Its values travel as bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    pub name: &'static str,
    pub bits: u32,
}

const fn element(name: &'static str, bits: u32) -> Element {
    Element { name, bits }
}

pub const INT: Element = element("int", 32);
pub const USHORT: Element = element("ushort", 16);
pub const HALF: Element = element("half", 16);
pub const FLOAT: Element = element("float", 32);
pub const DOUBLE: Element = element("double", 64);
pub const INTEGERS: [Element; 8] = [
    element("char", 8),
    element("uchar", 8),
    element("short", 16),
    USHORT,
    INT,
    element("uint", 32),
    element("long", 64),
    element("ulong", 64),
];

/// The widths, in an order that spreads well when a test takes the next one for each case.
pub fn widths() -> impl Iterator<Item = usize> {
    [1, 4, 3, 16, 1, 2, 8].into_iter().cycle()
}

impl Element {
    pub fn min(self) -> i128 {
        if self.name.starts_with('u') { 0 } else { -1 << (self.bits - 1) }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    pub fn integer(self, bits: u64) -> i128 {
        (i128::from(bits) - self.min()).rem_euclid(1 << self.bits) + self.min()
    }

    pub fn real(self, bits: u64) -> f64 {
        match self {
            HALF => f16::from_bits(bits as u16).into(),
            FLOAT => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub fn real_bits(self, value: f64) -> u64 {
        match self {
            // `from_f64` may round twice, so it is given a number that is already rounded.
            HALF => {
                let spacing = self.spacing(value);
                f16::from_f64((value / spacing).round_ties_even() * spacing).to_bits().into()
            }
            FLOAT => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The distance between this type's numbers around `value`.
    pub fn spacing(self, value: f64) -> f64 {
        let (bias, fraction) = match self {
            HALF => (15, 10),
            FLOAT => (127, 23),
            _ => (1023, 52),
        };
        libm::scalbn(1.0, libm::ilogb(value).clamp(1 - bias, bias + 1) - fraction)
    }

    /// The limits, small values and their neighbours.
    pub fn edge_integers(self) -> [u64; 9] {
        let (min, max) = (self.min(), self.max());
        [0, 1, 2, -1, min, min + 1, max, max - 1, max / 2 + 1].map(|value| value as u64)
    }
}

/// The same pseudo-random words for each seed.
pub fn random(seed: u64) -> impl Iterator<Item = u64> {
    (seed << 32..).map(|count| {
        (0..3).fold(count + 1, |word, _| {
            (word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
        })
    })
}

/// The value of `expression` on each row of `columns`, which it calls `x`, `y` and `z`. In it, `#` stands
/// for the width's suffix, `t` is a variable of the type of `x`, and `n` one of `int` lanes.
pub fn evaluate(expression: &str, width: usize, result: Element, columns: &[(Element, &[u64])]) -> Vec<u64> {
    evaluate_under("", expression, width, result, columns)
}

/// The same under build options.
pub fn evaluate_under(
    options: &str,
    expression: &str,
    width: usize,
    result: Element,
    columns: &[(Element, &[u64])],
) -> Vec<u64> {
    let rows = columns[0].1.len();
    let items = rows.div_ceil(width);
    let pack = |element: Element, values: &[u64]| -> Vec<u8> {
        let padded = values.iter().cycle().take(items * width);
        padded.flat_map(|value| value.to_le_bytes().into_iter().take(element.bits as usize / 8)).collect()
    };
    let mut results = pack(result, &[0]);
    let inputs = columns.iter().map(|&(element, values)| input(&pack(element, values)));
    let program = build(kernel(expression, width, result, columns), options);
    program.run("evaluate", items, inputs.chain([output(&mut results)]));
    let words = results.chunks(result.bits as usize / 8).take(rows);
    words.map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))).collect()
}

fn kernel(expression: &str, width: usize, result: Element, columns: &[(Element, &[u64])]) -> String {
    let (mut parameters, mut body) = (String::new(), String::new());
    for ((Element { name, .. }, _), variable) in columns.iter().zip(["x", "y", "z"]) {
        let load = if width == 1 { format!("{variable}s[i]") } else { format!("vload#(i, {variable}s)") };
        parameters += &format!("global const {name} *{variable}s, ");
        body += &format!("{name}# {variable} = {load};");
    }
    let store = if width == 1 { "out[i] = result" } else { "vstore#(result, i, out)" };
    let (first, result) = (columns[0].0.name, result.name);
    let source = format!(
        "kernel void evaluate({parameters}global {result} *out) {{
            size_t i = get_global_id(0);
            {body} {first}# t; int# n;
            {result}# result = ({expression});
            {store};
        }}"
    );
    let suffix = if width == 1 { String::new() } else { width.to_string() };
    format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{}", source.replace('#', &suffix))
}

/// Two columns that hold every pair of `values`.
pub fn pairs(values: &[u64]) -> (Vec<u64>, Vec<u64>) {
    values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).unzip()
}
