//! Internal to Oxalis: the SPIR-V front end. Its API changes freely between releases.
//!
//! [`inspect`] is the quick check when a program is created, and [`translate`] gives the module that the OpenCL C
//! front end would. Any bytes are safe input to both.
#![forbid(unsafe_code)]

mod annotations;
mod binary;
mod body;
mod constants;
mod error;
mod fold;
mod functions;
mod idioms;
mod kernel;
mod library;
pub mod limits;
mod mangled;
mod support;
mod survey;
mod types;
mod unit;
mod variables;

use std::hash::BuildHasher;

use oxalis_clc::Options;
use oxalis_ir::Module;
use rustc_hash::FxBuildHasher;

pub use crate::error::Error;
use crate::library::Library;
pub use crate::support::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, VERSIONS};

/// A constant whose value the host may choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// The bytes of its value, from 1 to 8. A Boolean has one.
    pub size: usize,
}

/// Checks a module's header and layout, and lists its specialisation constants in order of id.
pub fn inspect(bytes: &[u8]) -> Result<Vec<SpecConstant>, Error> {
    survey::run(&binary::instructions(&binary::words(bytes)?)?)
}

/// Translates a module, on a thread with [`oxalis_clc::STACK_BYTES`] of stack. The error is a build log.
///
/// `specializations` pairs a `SpecId` with its value's bits; the last one for an id counts. Imported functions and
/// variables are left for the linker.
pub fn translate(bytes: &[u8], specializations: &[(u32, u64)], options: &Options) -> Result<Module, String> {
    let translated = binary::words(bytes).and_then(|words| {
        let instructions = binary::instructions(&words)?;
        survey::run(&instructions)?;
        let identity = FxBuildHasher.hash_one((bytes, specializations));
        unit::translate(&instructions, specializations, identity, Library::new(options.unsafe_math))
    });
    translated.map_err(|error| format!("error: {error}\n"))
}
