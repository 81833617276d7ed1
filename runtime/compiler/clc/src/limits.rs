//! The sizes past which a program is refused. Each bounds time, memory or stack depth.

/// Bytes of source in one unit, counting a header each time that it is read.
pub const SOURCE_BYTES: usize = 64 << 20;
/// Files that are open at once through `#include`.
pub const INCLUDE_DEPTH: usize = 200;
/// `#include` directives carried out in one unit.
pub const INCLUDES: usize = 50_000;
/// Tokens in one unit after preprocessing.
pub const TOKENS: usize = 8 << 20;
/// Tokens that macro expansion may produce or scan in one unit, intermediate ones included.
pub const MACRO_TOKENS: usize = 16 << 20;
/// Depth of brackets, statements, declarators, types and macro arguments.
pub const NESTING: usize = 1024;
/// Height of one expression's tree, such as the number of terms in a sum.
pub const EXPRESSION_HEIGHT: u32 = 20_000;
/// Bytes in one object or type.
pub const OBJECT_BYTES: u64 = 1 << 31;
/// Bytes of program-scope and `__constant` variables in one unit.
pub const STATIC_BYTES: u64 = 256 << 20;
/// The strictest alignment that an attribute may ask for.
pub const ALIGNMENT: u64 = 1 << 15;
/// Bytes in the text of one kernel's attributes.
pub const ATTRIBUTE_BYTES: usize = 4096;
/// Errors after which the compiler gives up.
pub const ERRORS: usize = 20;
/// Warnings that a log shows.
pub const WARNINGS: usize = 50;
