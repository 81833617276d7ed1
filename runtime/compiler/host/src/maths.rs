//! The rare maths functions, and the rare arguments of common ones. All work on the bits of doubles.

macro_rules! unary {
    ($($name:ident),*) => {$(
        pub extern "C" fn $name(x: u64, _: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
            libm::$name(f64::from_bits(x)).to_bits()
        }
    )*};
}

macro_rules! binary {
    ($($name:ident),*) => {$(
        pub extern "C" fn $name(x: u64, y: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
            libm::$name(f64::from_bits(x), f64::from_bits(y)).to_bits()
        }
    )*};
}

unary!(sin, cos, tan, tgamma, lgamma);
binary!(fmod, remainder);

/// The sign and low seven bits of the quotient that goes with `remainder`.
pub extern "C" fn quotient(x: u64, y: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    (libm::remquo(f64::from_bits(x), f64::from_bits(y)).1 % 128) as u64
}
