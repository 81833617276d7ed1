//! Facts about each element type, which templates spell `${name}`.

use super::constants::CONSTANTS;

const ELEMENTS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];

/// A row follows the order of [`ELEMENTS`], and may leave out the first few.
#[rustfmt::skip]
const TRAITS: &[(&str, &[&str])] = &[
    ("signed", &["char", "char", "short", "short", "int", "int", "long", "long", "short", "int", "long"]),
    ("unsigned", &["uchar", "uchar", "ushort", "ushort", "uint", "uint", "ulong", "ulong", "ushort", "uint", "ulong"]),
    ("wide", &["short", "ushort", "int", "uint", "long", "ulong", "", "", "float", "double", ""]),
    ("bits", &["8", "8", "16", "16", "32", "32", "64", "64", "16", "32", "64"]),
    ("bytes", &["1", "1", "2", "2", "4", "4", "8", "8", "2", "4", "8"]),
    // The prefix of the IR's operations that depend on signedness.
    ("s", &["s", "u", "s", "u", "s", "u", "s", "u", "", "", ""]),
    ("image_suffix", &["", "", "", "", "i", "ui", "", "", "h", "f", ""]),
    ("min", &["(-128)", "0", "(-32768)", "0", "(-0x7fffffff - 1)", "0u", "(-0x7fffffffffffffffL - 1)", "0ul",
        "((half)0x1p-14f)", "0x1p-126f", "0x1p-1022"]),
    ("max", &["127", "255", "32767", "65535", "0x7fffffff", "0xffffffffu", "0x7fffffffffffffffL",
        "0xfffffffffffffffful", "((half)0x1.ffcp15f)", "0x1.fffffep127f", "0x1.fffffffffffffp1023"]),

    ("fraction", &["10", "23", "52"]),
    ("bias", &["15", "127", "1023"]),
    ("fraction_mask", &["((ushort)0x3ff)", "0x7fffffu", "0xffffffffffffful"]),
    ("sign_mask", &["((ushort)0x8000)", "0x80000000u", "0x8000000000000000ul"]),
    ("inf", &["as_half((short)0x7c00)", "as_float(0x7f800000)", "as_double(0x7ff0000000000000L)"]),
    ("nan", &["as_half((short)0x7e00)", "as_float(0x7fc00000)", "as_double(0x7ff8000000000000L)"]),
    ("below_one", &["((half)0x1.ffcp-1f)", "0x1.fffffep-1f", "0x1.fffffffffffffp-1"]),
    // Adding this rounds a small number to an integer, which the low bits of the sum then hold.
    ("rounder", &["0x1.8p23f", "0x1.8p52"]),
    // The rounder plus twice the bias.
    ("scaler", &["0x1.8001fcp23f", "0x1.80000000007fep52"]),
    // A sum of squares below the first may have lost bits; the second brings any vector into range.
    ("least_square", &["0x1p-100f", "0x1p-900"]),
    ("rescale", &["0x1p100f", "0x1p700"]),

    // Arguments past which a function is constant, infinite or zero.
    ("exp_limit", &["110.0f", "750.0"]),
    ("exp2_limit", &["160.0f", "1080.0"]),
    ("overflowing_exp", &["89.0f", "710.0"]),
    ("saturated_erf", &["4.0f", "6.0"]),
    ("vanished_erfc", &["10.2f", "27.4"]),
    // The greatest angle that three parts of pi reduce accurately.
    ("trig_limit", &["0x1p17f", "0x1p30"]),
];

pub fn look_up(element: &str, name: &str) -> &'static str {
    let from_end = ELEMENTS.iter().rev().position(|&known| known == element);
    let row = TRAITS.iter().chain(CONSTANTS).find(|(known, _)| *known == name);
    let fact = row.zip(from_end).and_then(|((_, row), from_end)| row.iter().nth_back(from_end));
    fact.unwrap_or_else(|| panic!("`{element}` has no trait `{name}`"))
}
