//! `printf`. The front end lowers a call to `(int)__host_printf(format, words, count)`, where `words` points
//! to `count` private `ulong`s. Each argument is a [`header`] followed by one word per lane.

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
