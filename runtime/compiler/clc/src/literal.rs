//! The values of number, character and string tokens.

use crate::types::{Element, Scalar};

pub enum Number {
    Int(u64, Scalar),
    /// The type is `None` without a suffix. A `float` is already rounded to that precision.
    Float(f64, Option<Scalar>),
}

pub fn number(text: &str) -> Result<Number, String> {
    let lower = text.to_ascii_lowercase();
    let (radix, body) = match lower.as_bytes() {
        [b'0', b'x', ..] => (16, &lower[2..]),
        [b'0', b'b', ..] => (2, &lower[2..]),
        _ => (10, &lower[..]),
    };
    let invalid = || format!("'{text}' is not a valid number");
    if radix != 2 && body.contains(['.', if radix == 16 { 'p' } else { 'e' }]) {
        return float(body, radix == 16).ok_or_else(invalid);
    }
    let digits = body.trim_end_matches(['u', 'l']);
    let radix = if radix == 10 && digits.starts_with('0') { 8 } else { radix };
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => format!("'{text}' is too large for any integer type"),
        _ => invalid(),
    })?;
    let candidates: &[Scalar] = match (&body[digits.len()..], radix) {
        ("", 10) => &[Scalar::Int, Scalar::Long],
        ("", _) => &[Scalar::Int, Scalar::UInt, Scalar::Long],
        ("u", _) => &[Scalar::UInt],
        ("l" | "ll", _) => &[Scalar::Long],
        ("ul" | "lu" | "ull" | "llu", _) => &[],
        _ => return Err(invalid()),
    };
    let fitting = candidates.iter().find(|scalar| scalar.holds(value.into()));
    Ok(Number::Int(value, fitting.copied().unwrap_or(Scalar::ULong)))
}

fn float(text: &str, hexadecimal: bool) -> Option<Number> {
    let (digits, scalar) = match text.split_at_checked(text.len() - 1)? {
        (digits, "f") => (digits, Some(Scalar::Float)),
        (digits, "h") => (digits, Some(Scalar::Half)),
        (digits, "l") => (digits, Some(Scalar::Double)),
        _ => (text, None),
    };
    let single = scalar == Some(Scalar::Float);
    let value = match (hexadecimal, single) {
        (true, _) => hexadecimal_float(digits, single)?,
        (false, true) => digits.parse::<f32>().ok()?.into(),
        (false, false) => digits.parse().ok()?,
    };
    Some(Number::Float(value, scalar))
}

/// Rounds once, to nearest even, to the precision and range of `float` or `double`.
fn hexadecimal_float(text: &str, single: bool) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let (precision, least_exponent) = if single { (24, -149) } else { (53, -1074) };
    let width = i64::from(128 - mantissa.leading_zeros());
    let dropped = (width - precision).max(least_exponent - exponent).clamp(0, 120);
    if dropped > 0 {
        let odd = mantissa >> dropped & 1;
        mantissa = (mantissa + (1 << (dropped - 1)) - 1 + odd) >> dropped;
    }
    // Two exact steps, since the whole power of two may be out of range when the product is not.
    let exponent = (exponent + dropped).clamp(-1100, 1100) as i32;
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    let value = mantissa as f64 * power(exponent / 2) * power(exponent - exponent / 2);
    Some(if single { f64::from(value as f32) } else { value })
}

/// The `int` value of a character constant, quotes included in `text`.
pub fn character(text: &[u8]) -> Result<i32, String> {
    let (wide, text) = text.strip_prefix(b"L").map_or((false, text), |rest| (true, rest));
    match string(text)?[..] {
        [] => Err("this character constant is empty".to_owned()),
        [byte] if !wide => Ok((byte as i8).into()),
        ref bytes => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// The bytes of a string literal, without a terminator; quotes are included in `text`.
pub fn string(text: &[u8]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = &text[1..text.len() - 1];
    loop {
        rest = match rest {
            [] => return Ok(bytes),
            [b'\\', escape @ ..] if !escape.is_empty() => unescape(escape, &mut bytes)?,
            [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
        };
    }
}

/// Decodes the escape sequence after a backslash, and returns what follows it.
fn unescape<'t>(text: &'t [u8], bytes: &mut Vec<u8>) -> Result<&'t [u8], String> {
    let (digits, radix, most) = match text[0] {
        b'0'..=b'7' => (text, 8, 3),
        b'x' => (&text[1..], 16, usize::MAX),
        b'u' => (&text[1..], 16, 4),
        b'U' => (&text[1..], 16, 8),
        letter => {
            let known = b"abefnrtv".iter().position(|&known| known == letter);
            bytes.push(known.map_or(letter, |index| b"\x07\x08\x1B\x0C\n\r\t\x0B"[index]));
            return Ok(&text[1..]);
        }
    };
    let values = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    let count = values.clone().count();
    let value = values.fold(0u32, |value, digit| value.saturating_mul(radix).saturating_add(digit));
    match (text[0], char::from_u32(value), u8::try_from(value)) {
        (b'u' | b'U', Some(letter), _) if count == most => {
            bytes.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
        }
        (b'0'..=b'7' | b'x', _, Ok(byte)) if count > 0 => bytes.push(byte),
        _ => return Err("this escape sequence is incomplete or out of range".to_owned()),
    }
    Ok(&digits[count..])
}

/// Appends `text` as it would stand between the quotes of a string literal.
pub fn escape_into(literal: &mut Vec<u8>, text: &[u8]) {
    for &byte in text {
        match byte {
            b'"' | b'\\' => literal.extend([b'\\', byte]),
            b'\n' => literal.extend(b"\\n"),
            b'\r' => literal.extend(b"\\r"),
            _ => literal.push(byte),
        }
    }
}

/// A string literal that holds `text`.
pub fn quote(text: &[u8]) -> Vec<u8> {
    let mut literal = vec![b'"'];
    escape_into(&mut literal, text);
    literal.push(b'"');
    literal
}
