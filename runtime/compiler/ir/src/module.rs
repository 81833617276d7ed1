//! Modules: a translation unit, a linked program, or one kernel with what it reaches.

use std::sync::Arc;

use crate::{Function, IdVec, Linkage, Loc, Space, define_id};

define_id!(
    /// A function in a module.
    pub FuncId, "f"
);
define_id!(
    /// A variable in a module.
    pub GlobalId, "g"
);

/// Functions and variables. Calls never form a cycle.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The functions.
    pub functions: IdVec<FuncId, Function>,
    /// Program-scope variables, string literals, and the local variables of kernels.
    pub globals: IdVec<GlobalId, Global>,
    /// The file names that locations refer to.
    pub files: Vec<String>,
}

impl Module {
    /// The first function with a name.
    pub fn find(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().find(|(_, function)| function.name == name).map(|(id, _)| id)
    }
}

/// A variable outside private memory.
#[derive(Clone, Debug)]
pub struct Global {
    /// The name that the linker sees.
    pub name: String,
    /// Who can name it.
    pub linkage: Linkage,
    /// `Local` variables exist once per work-group, the others once per program.
    pub space: Space,
    /// In bytes.
    pub size: u64,
    /// A power of two.
    pub align: u32,
    /// The first bytes of its initial value; the rest are zero. Local variables have none.
    pub init: Arc<[u8]>,
    /// The pointers in its initial value.
    pub relocations: Vec<Relocation>,
    /// Where it is declared.
    pub loc: Loc,
    /// Its position in local memory or in the program's data. The linker sets it.
    pub offset: u64,
}

/// A pointer in a variable's initial value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the pointer is, in bytes from the variable's start.
    pub at: u64,
    /// What it points into.
    pub target: GlobalId,
    /// How far into it.
    pub addend: i64,
}
