//! Why a module was refused.

use std::fmt;

/// The first problem found in a module, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    problem: String,
    /// The instruction's opcode, and its offset in bytes.
    place: Option<(spirv::Op, usize)>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(problem: String) -> Self {
        Self { problem, place: None }
    }

    /// Names the instruction at fault, unless one is named already.
    pub(crate) fn at(self, op: spirv::Op, offset: usize) -> Self {
        Self { place: self.place.or(Some((op, offset))), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((op, offset)) = self.place {
            write!(f, "Op{op:?} at byte {offset:#x}: ")?;
        }
        f.write_str(&self.problem)
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error`] with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => { return Err($crate::error::Error::new(format!($($message)*))) };
}

/// Fails unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::error::fail!($($message)*)
        }
    }};
}

pub(crate) use {fail, require};
