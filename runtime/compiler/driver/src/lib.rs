//! Internal to Oxalis: the compiler pipeline, and the only compiler crate that the runtime sees. Its API changes
//! freely between releases.
//!
//! A [`Compiler`] turns source into a [`Binary`]: it preprocesses, checks and links, and raises every refusal
//! there. A [`Kernel`] generates machine code at its first [`Kernel::prepare`], which gives a [`Launch`] that any
//! number of threads can run.

mod aligned;
mod binary;
mod cache;
pub mod check;
mod codegen;
mod compiler;
mod config;
mod front;
mod il;
mod images;
mod info;
mod kernel;
mod launch;
mod link;
mod program;
mod reach;
mod thread;

pub use binary::{Binary, BinaryKind, InvalidBinary};
pub use cache::{Cache, CacheUsage};
pub use codegen::Listing;
pub use compiler::{BuildError, BuildErrorKind, Built, Compiler};
pub use config::{Config, Debug, Engine, Shape};
pub use il::{Il, InvalidIl};
pub use info::{KernelInfo, MAX_PRIVATE_BYTES};
pub use kernel::Kernel;
pub use launch::{Argument, Launch, NdRange, OutOfMemory};
pub use link::MAX_PROGRAM_DATA_BYTES;
pub use oxalis_clc::{EXTENSIONS, FEATURES};
pub use oxalis_host::{enqueue, image, pipe};
pub use oxalis_ir::abi::{MAX_WORK_GROUP_SIZE, SUB_GROUP_SIZE};
pub use oxalis_ir::{Access, ArgKind, KernelArg, KernelSignature};

/// What the SPIR-V front end supports.
pub mod spirv {
    pub use oxalis_spirv::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, VERSIONS};
}
