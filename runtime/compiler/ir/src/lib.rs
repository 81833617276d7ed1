//! Internal to Oxalis: the SSA intermediate representation. Its API changes freely between releases.
//!
//! One IR serves from the front end to instruction selection, at two levels:
//!
//! - **Work-item level.** A kernel describes one work-item. It may use [`Op::Query`], [`Op::Barrier`],
//!   [`Op::SubGroup`] and [`Op::Global`]. Vector types are the program's own.
//! - **Lowered.** An entry function runs whole work-groups (see [`abi`]) and those four operations are gone.
//!   Vector lanes may now be work-items, under masks.
//!
//! Aggregates live only in memory. No operation traps, and but for the few cases noted in [`op`] every result
//! is defined to the bit by [`eval`], so that all engines agree.
#![forbid(unsafe_code)]

pub mod abi;
mod arena;
mod builder;
pub mod cfg;
pub mod eval;
mod function;
mod kernel;
mod module;
pub mod op;
mod parse;
mod print;
mod types;
mod verify;

pub use arena::{Id, IdVec};
pub use builder::Builder;
pub use function::{
    Args, Block, BlockData, Edge, Function, Inlining, Inst, Linkage, Loc, Slot, SlotData, Terminator, Unroll,
    Value,
};
pub use kernel::{Access, ArgKind, KernelArg, KernelSignature};
pub use module::{FuncId, Global, GlobalId, Module, Relocation};
pub use op::{AtomicOp, BinaryOp, CastOp, CompareOp, Mem, Op, Query, Space, SubGroupOp, UnaryOp, Wrap};
pub use parse::{ParseError, parse};
pub use types::{Scalar, Type};
pub use verify::{VerifyError, verify, verify_function};
