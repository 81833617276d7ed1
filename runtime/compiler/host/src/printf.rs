//! `printf`. The front end lowers a call to `(int)__host_printf(format, words, count)`, where `words` points
//! to `count` private `ulong`s. Each argument is a [`header`] followed by one word per lane.

use std::ffi::{CStr, c_char, c_int};
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::{ptr, slice};

/// What an argument's words hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An integer, sign- or zero-extended according to its type.
    Integer,
    /// A floating-point number, converted to `double`.
    Real,
    /// An address.
    Pointer,
}

/// The word that introduces an argument.
pub const fn header(kind: Kind, lanes: u8) -> u64 {
    (kind as u64) << 8 | lanes as u64
}

/// The greatest field width or precision. A call that asks for more fails.
const MAX_FIELD: usize = 1 << 20;

/// Prints one call's text in one piece, so that work-items do not interleave. Gives 0, or -1 on failure.
///
/// # Safety
/// `format` is a C string, `words` points to `count` words, and a pointer printed with `%s` is a C string.
pub(crate) unsafe extern "C" fn printf(format: u64, words: u64, count: u64, _: u64, _: u64, _: u64) -> u64 {
    // SAFETY: the caller's promises.
    let text = unsafe {
        let words = if count == 0 { &[] } else { slice::from_raw_parts(words as *const u64, count as usize) };
        render(CStr::from_ptr(format as *const c_char).to_bytes(), words)
    };
    // The standard library's handle would bring a lock that a forked child could inherit held.
    // SAFETY: the descriptor is only borrowed, and never closed.
    let mut output = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDOUT_FILENO) });
    if text.is_some_and(|text| output.write_all(&text).is_ok()) { 0 } else { u64::MAX }
}

/// The text of one call, unless the format is malformed or does not suit the arguments.
///
/// # Safety
/// A pointer printed with `%s` is null or a C string.
unsafe fn render(mut format: &[u8], mut words: &[u64]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        text.extend_from_slice(take_while(&mut format, |byte| byte != b'%'));
        if format.split_off_first().is_none() {
            return Some(text);
        }
        let conversion = Conversion::parse(&mut format)?;
        if conversion.specifier == b'%' {
            text.push(b'%');
            continue;
        }
        let &header = words.split_off_first()?;
        let kind = [Kind::Integer, Kind::Real, Kind::Pointer].into_iter().nth((header >> 8) as usize)?;
        let lanes = words.split_off(..usize::from(header as u8))?;
        for (lane, &word) in lanes.iter().take(conversion.lanes).enumerate() {
            if lane > 0 {
                text.push(b',');
            }
            // SAFETY: the caller's promise.
            unsafe { conversion.append(kind, word, &mut text) }?;
        }
    }
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|&&byte| wanted(byte)).count());
    *text = rest;
    taken
}

/// The number at the start of `text`, which is zero if there are no digits.
fn take_number(text: &mut &[u8]) -> Option<usize> {
    take_while(text, |byte| byte.is_ascii_digit()).iter().try_fold(0, |number, digit| {
        Some(number * 10 + usize::from(digit - b'0')).filter(|&number| number <= MAX_FIELD)
    })
}

/// One conversion specification.
pub struct Conversion<'a> {
    /// Flags, width and precision, which mean what they do in C.
    layout: &'a [u8],
    /// The vector specifier, or 1.
    pub lanes: usize,
    /// The size that the length modifier gives an integer or a lane.
    pub bits: u32,
    specifier: u8,
}

impl<'a> Conversion<'a> {
    /// Reads what follows a `%`, if it is valid.
    pub fn parse(format: &mut &'a [u8]) -> Option<Self> {
        let start = *format;
        take_while(format, |byte| b"-+ #0".contains(&byte));
        take_number(format)?;
        if let [b'.', rest @ ..] = *format {
            *format = rest;
            take_number(format)?;
        }
        let layout = &start[..start.len() - format.len()];
        let is_vector = !take_while(format, |byte| byte == b'v').is_empty();
        let lanes = if is_vector { take_number(format)? } else { 1 };
        let bits = match take_while(format, |byte| b"hlzt".contains(&byte)) {
            b"hh" => 8,
            b"h" => 16,
            b"" | b"hl" => 32,
            b"l" | b"ll" | b"z" | b"t" => 64,
            _ => return None,
        };
        let conversion = Self { layout, lanes, bits, specifier: *format.split_off_first()? };
        (conversion.specifier == b'%' || conversion.kind().is_some()).then_some(conversion)
    }

    /// The argument that this is meant for. `%%` takes none.
    pub fn kind(&self) -> Option<Kind> {
        match self.specifier {
            b'c' | b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => Some(Kind::Integer),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => Some(Kind::Real),
            b'p' | b's' => Some(Kind::Pointer),
            _ => None,
        }
    }

    /// Appends one value, as the C library formats it.
    ///
    /// # Safety
    /// A pointer printed with `%s` is null or a C string.
    unsafe fn append(&self, kind: Kind, word: u64, text: &mut Vec<u8>) -> Option<()> {
        let unused = 64 - self.bits;
        let (length, word): (&[u8], _) = match (self.specifier, kind) {
            (b'd' | b'i', _) => (b"ll", ((word << unused) as i64 >> unused) as u64),
            (b'o' | b'u' | b'x' | b'X', _) => (b"ll", word << unused >> unused),
            (b'c' | b'p', _) | (b's', Kind::Pointer) => (b"", word),
            _ if self.kind() == Some(Kind::Real) => {
                let value = if kind == Kind::Real { f64::from_bits(word) } else { word as i64 as f64 };
                return self.append_real(value, text);
            }
            _ => return None,
        };
        let format = [b"%", self.layout, length, &[self.specifier, 0]].concat();
        // SAFETY: the format has one conversion, which takes one word; the caller vouches for a string.
        append_with(text, |buffer, size| unsafe {
            libc::snprintf(buffer, size, format.as_ptr().cast(), word)
        })
    }

    fn append_real(&self, value: f64, text: &mut Vec<u8>) -> Option<()> {
        let format = [b"%", self.layout, &[self.specifier, 0]].concat();
        // SAFETY: the format has one conversion, which takes a double. The locale belongs to this thread
        // until the old one is back, and keeps the program's own from putting commas into numbers.
        append_with(text, |buffer, size| unsafe {
            let plain = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), ptr::null_mut());
            let previous = libc::uselocale(plain);
            let length = libc::snprintf(buffer, size, format.as_ptr().cast(), value);
            libc::uselocale(previous);
            libc::freelocale(plain);
            length
        })
    }
}

/// Appends the output of a call like `snprintf`, which is asked for its length first.
fn append_with(text: &mut Vec<u8>, print: impl Fn(*mut c_char, usize) -> c_int) -> Option<()> {
    let length = usize::try_from(print(ptr::null_mut(), 0)).ok()?;
    let start = text.len();
    text.resize(start + length + 1, 0);
    print(text[start..].as_mut_ptr().cast(), length + 1);
    text.pop();
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(format: &str, arguments: &[(Kind, &[u64])]) -> Option<String> {
        let words: Vec<u64> = arguments
            .iter()
            .flat_map(|&(kind, lanes)| [&[header(kind, lanes.len() as u8)], lanes].concat())
            .collect();
        // SAFETY: the tests' only pointers are C strings.
        unsafe { render(format.as_bytes(), &words) }.map(|text| String::from_utf8(text).unwrap())
    }

    #[test]
    fn integers_are_cut_to_their_length_modifier() {
        let minus_two = (Kind::Integer, &[-2_i64 as u64][..]);
        let text = print("%d %u %hhx %hu %lx %+05ld 100%%", &[minus_two; 6]);
        assert_eq!(text.unwrap(), "-2 4294967294 fe 65534 fffffffffffffffe -0002 100%");
    }

    #[test]
    fn the_layout_applies_to_each_lane() {
        let reals = [1.0, -2.5, f64::INFINITY].map(f64::to_bits);
        let text = print("%5.2v3hlf|%#v2hhx", &[(Kind::Real, &reals), (Kind::Integer, &[250, 251])]);
        assert_eq!(text.unwrap(), " 1.00,-2.50,  inf|0xfa,0xfb");
    }

    #[test]
    fn strings_and_characters_are_text() {
        let string = [c"%n%s".as_ptr() as u64];
        let text = print(
            "%-6s|%.2s|%c",
            &[(Kind::Pointer, &string), (Kind::Pointer, &string), (Kind::Integer, &[65])],
        );
        assert_eq!(text.unwrap(), "%n%s  |%n|A");
    }

    #[test]
    fn bad_formats_fail() {
        for format in ["%", "%n", "%s", "%*d", "%d %d", "%hhhd", "%99999999999999999999d", "%.2000000f"] {
            assert_eq!(print(format, &[(Kind::Integer, &[1])]), None, "{format}");
        }
    }
}
