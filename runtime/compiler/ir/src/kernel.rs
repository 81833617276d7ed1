//! What the host program can learn about a kernel from its declaration.

use serde::{Deserialize, Serialize};

/// A kernel's interface.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelSignature {
    /// The arguments in order.
    pub args: Vec<KernelArg>,
    /// From `reqd_work_group_size`.
    pub required_local_size: Option<[usize; 3]>,
    /// How many sub-groups a work-group must have, which only SPIR-V can say.
    pub required_sub_groups: Option<usize>,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelArg {
    /// The parameter's name.
    pub name: String,
    /// The text of `CL_KERNEL_ARG_TYPE_NAME`.
    pub type_name: String,
    /// How it is passed.
    pub kind: ArgKind,
    /// A pointer to `const` or `constant` data.
    pub is_const: bool,
    /// A `restrict` pointer.
    pub is_restrict: bool,
    /// A pointer to `volatile` data.
    pub is_volatile: bool,
}

/// How a kernel argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// A scalar or vector. The parameter is the value.
    Value {
        /// Its `sizeof`.
        size: u32,
    },
    /// A struct or union. The parameter points to it, in `private` space, and the kernel never writes there.
    Aggregate {
        /// Its `sizeof`.
        size: u32,
        /// Its alignment.
        align: u32,
    },
    /// A pointer to global memory.
    Global,
    /// A pointer to constant memory.
    Constant,
    /// A pointer to local memory.
    Local,
    /// An image. The parameter points to its descriptor.
    Image(Access),
    /// A sampler. The parameter is an `i32`.
    Sampler,
    /// A pipe. The parameter points to it, in `global` space.
    Pipe(Access),
    /// A device queue. The parameter is a `ptr`.
    Queue,
}

/// An image's or pipe's access qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}
