//! The text of records, written piece by piece. A record is mostly literals and timestamps, and both are copied at a
//! fixed size: with a serialiser, or with calls to `memcpy`, formatting takes longer than the command.

/// A timestamp's last digits are formatted each time. The rest change ten times a second.
const LOW_DIGITS: usize = 8;
const LOW: u64 = 10u64.pow(LOW_DIGITS as u32);

#[derive(Default)]
pub(super) struct Text {
    /// The text, then room to spare.
    bytes: Vec<u8>,
    len: usize,
    /// The leading part of the latest timestamp: its value, its digits, and how many they are.
    high: (u64, [u8; 16], usize),
}

impl Text {
    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    pub(super) fn clear(&mut self) {
        self.len = 0;
    }

    /// Copies all of `piece`, and keeps its first `used` bytes.
    #[inline(always)]
    fn put(&mut self, piece: &[u8], used: usize) -> &mut Self {
        match self.bytes.get_mut(self.len..self.len + piece.len()) {
            Some(room) => room.copy_from_slice(piece),
            None => self.grow(piece),
        }
        self.len += used;
        self
    }

    #[cold]
    fn grow(&mut self, piece: &[u8]) {
        self.bytes.truncate(self.len);
        self.bytes.extend(piece);
        self.bytes.resize(2 * self.bytes.len(), 0);
    }

    /// JSON as it stands.
    #[inline(always)]
    pub(super) fn raw(&mut self, json: &str) -> &mut Self {
        self.put(json.as_bytes(), json.len())
    }

    /// A string, quoted and escaped.
    pub(super) fn string(&mut self, value: &str) -> &mut Self {
        if value.bytes().fold(false, |found, byte| found | matches!(byte, ..b' ' | b'"' | b'\\')) {
            return self.raw(&serde_json::Value::from(value).to_string());
        }
        self.raw("\"").raw(value).raw("\"")
    }

    #[inline(always)]
    pub(super) fn number(&mut self, value: impl Into<u64>) -> &mut Self {
        match value.into() {
            value @ ..10 => self.put(&[b'0' + value as u8], 1),
            value @ ..LOW => {
                let digits = low_digits(value);
                let zeros = (digits ^ ZEROS).trailing_zeros() as usize / 8;
                self.put(&(digits >> (8 * zeros)).to_le_bytes(), LOW_DIGITS - zeros)
            }
            value => self.long_number(value),
        }
    }

    fn long_number(&mut self, value: u64) -> &mut Self {
        if self.high.0 != value / LOW {
            let (text, mut digits) = ((value / LOW).to_string(), [0; 16]);
            digits[..text.len()].copy_from_slice(text.as_bytes());
            self.high = (value / LOW, digits, text.len());
        }
        let (_, digits, count) = self.high;
        self.put(&digits, count).put(&low_digits(value % LOW).to_le_bytes(), LOW_DIGITS)
    }

    #[inline(always)]
    pub(super) fn signed(&mut self, value: i32) -> &mut Self {
        self.put(b"-", usize::from(value < 0)).number(value.unsigned_abs())
    }

    /// Nanoseconds, as microseconds with three decimals.
    #[inline(always)]
    pub(super) fn micros(&mut self, nanos: u64) -> &mut Self {
        let [.., a, b, c] = low_digits(nanos % 1000).to_le_bytes();
        if nanos < 1000 {
            self.raw("0");
        } else {
            self.number(nanos).len -= 3;
        }
        self.put(&[b'.', a, b, c], 4)
    }

    #[inline(always)]
    pub(super) fn numbers(&mut self, values: impl IntoIterator<Item = u64>) -> &mut Self {
        self.raw("[");
        for (index, value) in values.into_iter().enumerate() {
            self.put(b",", usize::from(index > 0)).number(value);
        }
        self.raw("]")
    }
}

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The eight digits of a number below [`LOW`], the first in the lowest byte. Each step halves every field at once.
#[inline(always)]
fn low_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let pairs = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((pairs * 103) >> 10) & 0xf_000f_000f_000f;
    ZEROS | tens | ((pairs - 10 * tens) << 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_the_standard_library_writes_them() {
        let powers = (0..20).map(|exponent| 10u64.pow(exponent));
        let spread = (0..20_000u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (n % 64));
        let (mut text, mut expected) = (Text::default(), String::new());
        for n in powers.flat_map(|power| [power - 1, power]).chain(spread).chain(0..10_000) {
            text.numbers([n, 7]).micros(n).signed(n as i32);
            expected += &format!("[{n},7]{}.{:03}{}", n / 1000, n % 1000, n as i32);
        }
        assert!(text.as_bytes() == expected.as_bytes());
    }

    #[test]
    fn any_string_stays_a_string() {
        for value in ["", "plain é", "-DX=\"a\\b\"", "line\nbreak\0"] {
            let mut text = Text::default();
            assert_eq!(serde_json::from_slice::<String>(text.string(value).as_bytes()).unwrap(), value);
        }
    }
}
