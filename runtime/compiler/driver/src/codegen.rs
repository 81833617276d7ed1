//! From a kernel's IR to something that runs.

use std::ops::Range;

use oxalis_interp::Interpreter;
use oxalis_ir::FuncId;
use oxalis_ir::abi::Header;

use crate::program::Program;
use crate::reach::Reach;
use crate::{BuildError, KernelInfo};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant;

impl Variant {
    pub fn for_launch(_: &Header, _: bool) -> Self {
        Self
    }
}

pub fn has_back_end() -> bool {
    false
}

pub fn default_local_size(_: [u64; 3], _: usize, _: bool) -> [u64; 3] {
    [1; 3]
}

/// What each stage makes of a kernel, for people to read.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The optimised IR of one work-item.
    pub ir: String,
    /// The IR of whole work-groups.
    pub lowered_ir: String,
    /// The machine code.
    pub assembly: String,
    /// Why the kernel was or was not vectorised.
    pub remarks: Vec<String>,
}

pub fn listing(_: &Program, _: &KernelInfo, _: Variant) -> Result<Listing, BuildError> {
    Ok(Listing::default())
}

pub struct Code {
    pub cost: Option<u64>,
    interpreter: Interpreter,
    _data: std::sync::Arc<crate::aligned::Aligned>,
}

impl Code {
    pub fn new(program: &Program, info: &KernelInfo, _: Variant) -> Result<Self, BuildError> {
        let _ = (program.cache(), program.flush_denormals);
        let module = program.module();
        let (module, kernel) =
            Reach::of(module, FuncId(info.function)).map_err(BuildError::program)?.extract(module);
        Ok(Self { cost: None, _data: program.data.clone(), interpreter: Interpreter::new(module, kernel) })
    }

    pub fn arena_bytes(&self, _: u64) -> usize {
        0
    }

    pub unsafe fn run(&self, launch: *const u8, groups: Range<u64>, local: *mut u8, _: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe { self.interpreter.run_groups(launch, groups, local) }
    }
}
