//! The sizes past which a module is refused. Each bounds time, memory or stack depth.

pub use oxalis_clc::limits::{ALIGNMENT, OBJECT_BYTES, STATIC_BYTES};

/// Bytes in one module.
pub const MODULE_BYTES: usize = 64 << 20;
/// Depth of types and constants.
pub const NESTING: u32 = 255;
/// Parameters of one function.
pub const PARAMETERS: usize = 1024;
/// Values, operands and parts of constants that the translation of one module may make.
pub const WORK: usize = 8 << 20;
