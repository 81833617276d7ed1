//! OpenCL C's arithmetic, written from the specification and sharing nothing with the compiler.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Float,
    Double,
}

use Scalar::*;

/// The program did something whose result the language leaves open.
#[derive(Debug)]
pub struct Undefined(pub &'static str);

impl Scalar {
    pub const ALL: [Self; 10] = [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Float, Double];

    pub fn size(self) -> usize {
        [1, 1, 2, 2, 4, 4, 8, 8, 4, 8][self as usize]
    }

    pub fn is_float(self) -> bool {
        self >= Float
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    pub fn unsigned(self) -> Self {
        Self::ALL[self as usize | 1]
    }

    pub fn promoted(self) -> Self {
        self.max(Int)
    }

    fn limits(self) -> (i128, i128) {
        let count = 1 << (8 * self.size());
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    pub fn wrap(self, number: i128) -> u64 {
        number as u64 & u64::MAX >> (64 - 8 * self.size())
    }

    pub fn integer(self, bits: u64) -> i128 {
        let (low, high) = self.limits();
        if i128::from(bits) > high { i128::from(bits) + 2 * low } else { bits.into() }
    }

    pub fn real(self, bits: u64) -> f64 {
        if self == Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// One operation on floats that is done in double and then rounded is correctly rounded.
    pub fn round(self, number: f64) -> u64 {
        if self == Float { (number as f32).to_bits().into() } else { number.to_bits() }
    }

    fn saturate(self, number: i128) -> u64 {
        self.wrap(number.clamp(self.limits().0, self.limits().1))
    }

    /// Converts as a cast does, except that floating-point sources saturate.
    pub fn convert(self, from: Self, bits: u64, saturate: bool) -> u64 {
        match (from.is_float(), self) {
            (true, Float | Double) => self.round(from.real(bits)),
            (true, _) => self.saturate(from.real(bits) as i128),
            (false, Float) => (from.integer(bits) as f32).to_bits().into(),
            (false, Double) => (from.integer(bits) as f64).to_bits(),
            _ if saturate => self.saturate(from.integer(bits)),
            _ => self.wrap(from.integer(bits)),
        }
    }

    pub fn compare(self, op: &str, a: u64, b: u64) -> bool {
        use std::cmp::Ordering::*;
        let order = match self {
            Float | Double => self.real(a).partial_cmp(&self.real(b)),
            _ => Some(self.integer(a).cmp(&self.integer(b))),
        };
        match order {
            None => op == "!=",
            Some(Less) => matches!(op, "<" | "<=" | "!="),
            Some(Equal) => matches!(op, "<=" | "==" | ">="),
            Some(Greater) => matches!(op, ">" | ">=" | "!="),
        }
    }

    /// An operator or built-in function whose operands have this type.
    pub fn apply(self, op: &str, args: &[u64]) -> Result<u64, Undefined> {
        if self.is_float() { Ok(self.apply_real(op, args)) } else { self.apply_integer(op, args) }
    }

    fn apply_real(self, op: &str, args: &[u64]) -> u64 {
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or(0.0, |&bits| self.real(bits)));
        self.round(match op {
            "+" => a + b,
            "-" if args.len() == 1 => -a,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            "fma" if self == Float => (a as f32).mul_add(b as f32, c as f32).into(),
            "fma" => a.mul_add(b, c),
            "fabs" => a.abs(),
            "sqrt" => a.sqrt(),
            "floor" => a.floor(),
            "ceil" => a.ceil(),
            "trunc" => a.trunc(),
            "rint" => a.round_ties_even(),
            "BITS" => return if a.is_nan() { 0 } else { args[0] },
            _ => panic!("{op} is not defined on {self}"),
        })
    }

    fn apply_integer(self, op: &str, args: &[u64]) -> Result<u64, Undefined> {
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or(0, |&bits| self.integer(bits)));
        let width = 8 * self.size() as u32;
        let count = b as u32 % width;
        let exact = match op {
            "/" | "%" if b == 0 || (b == -1 && a == self.limits().0) => return Err(Undefined("division")),
            "clamp" if b > c => return Err(Undefined("an empty range")),
            "+" => a + b,
            "-" if args.len() == 1 => -a,
            "-" => a - b,
            "*" => a.wrapping_mul(b),
            "/" => a / b,
            "%" => a % b,
            "<<" => a << count,
            ">>" => a >> count,
            "&" => a & b,
            "|" => a | b,
            "^" => a ^ b,
            "~" => !a,
            "min" => a.min(b),
            "max" => a.max(b),
            "clamp" => a.clamp(b, c),
            "hadd" => (a + b) >> 1,
            "rhadd" => (a + b + 1) >> 1,
            "mul_hi" => a.wrapping_mul(b) >> width,
            "abs" => return Ok(self.wrap(a.abs())),
            "add_sat" => return Ok(self.saturate(a + b)),
            "sub_sat" => return Ok(self.saturate(a - b)),
            "rotate" => {
                return Ok(self.wrap((args[0] << count | args[0] >> ((width - count) % width)).into()));
            }
            "clz" => (args[0].leading_zeros() + width - 64).into(),
            "popcount" => args[0].count_ones().into(),
            _ => panic!("{op} is not defined on {self}"),
        };
        let bits = self.wrap(exact);
        if self.is_signed() && self.integer(bits) != exact {
            Err(Undefined("signed overflow"))
        } else {
            Ok(bits)
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub elem: Scalar,
    pub lanes: usize,
}

impl Type {
    pub fn size(self) -> usize {
        self.elem.size() * self.lanes.next_power_of_two()
    }

    pub fn with(self, elem: Scalar) -> Self {
        Self { elem, ..self }
    }
}

impl From<Scalar> for Type {
    fn from(elem: Scalar) -> Self {
        Self { elem, lanes: 1 }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lanes == 1 { write!(f, "{}", self.elem) } else { write!(f, "{}{}", self.elem, self.lanes) }
    }
}
