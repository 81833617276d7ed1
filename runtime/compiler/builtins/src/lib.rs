//! Internal to Oxalis: the OpenCL C built-in library.
//!
//! The built-ins are templates in `library/*.cl` (the `template` module gives their syntax), indexed by name
//! when this crate is built. The front end asks for a name's [`overloads`], picks one, and compiles its
//! [`Overload::source`] as an internal function. A program pays only for the built-ins that it calls.
//!
//! # The dialect of the sources
//!
//! A source is one function definition in OpenCL C, free of comments, macros and directives. It sees other
//! built-ins (names that start with `__` are private helpers) and nothing of the user's program. No build
//! option applies to it: there is no contraction, reassociation or single-precision constant. `?:` evaluates
//! both arms and selects. `__builtin_expect(c, 0)` marks a cold branch. A cast turns an image into a pointer
//! to its descriptor, a sampler into `uint`, and a pointer into `ulong` or into another address space.
//! A pointer is private unless it says otherwise, and converts to a `generic` one. Any function may declare a
//! `local` variable. An operation on `half`, intrinsics included, rounds once.
//!
//! Intrinsics work lane by lane on scalars and vectors, without integer promotion. Unless the table says
//! otherwise, the result has the type of the first operand, and the others are converted to it.
//!
//! | Intrinsic, after `__ir_` | Meaning |
//! | --- | --- |
//! | `fabs sqrt floor ceil ftrunc rint abs clz ctz popcount` | one operand |
//! | `rotl smin smax umin umax smulhi umulhi flesser fgreater` | two operands |
//! | `fma` | three operands |
//! | `convert(TYPE, x)` | a C cast of each lane |
//! | `select(c, a, b)` | `c != 0 ? a : b`; `c` has any integer type with as many lanes |
//! | `half_to_float(ushortn)`, `float_to_half(floatn)` | a half is its bits |
//! | `load(TYPE, p)`, `store(p, x)` | aligned to one element; three lanes touch three elements |
//! | `atomic_OP(p, x)` | the old value; `OP` is `add sub and or xor xchg smin smax umin umax` |
//! | `atomic_cmpxchg(p, expected, x)` | the old value |
//! | `fence()`, `barrier()` | sequentially consistent, over all memory |
//! | `global_id local_id group_id global_size local_size enqueued_local_size num_groups global_offset` | `size_t`, of a literal dimension below 3 |
//! | `work_dim()` | `uint` |
//! | `sub_group_values(x)` | each work-item's scalar `x`, as a vector of 8; see `oxalis_ir::SubGroupOp` |
//! | `sub_group_shuffle(x, lane)`, `sub_group_barrier()` | likewise |
//! | `sub_group_ballot(c)` | a `uint` with a bit for each work-item whose `c` is not zero |
//!
//! `__host_NAME(...)` takes up to six `ulong` and returns one: it calls `oxalis_host::FUNCTIONS`.
//! `printf` is variadic, so the front end lowers it itself, as `oxalis_host::printf` describes.

#![forbid(unsafe_code)]

mod signature;
mod template;

use std::sync::OnceLock;

pub use signature::{Access, AddressSpace, ImageKind, Opaque, Pointer, Scalar, Type};
use template::{Bindings, Template};

// `TEXT`, all names and templates end to end; `TEMPLATES`, the header and definition of each template;
// `NAMES`, sorted, each with its run of `MEMBERS`, which are indices of templates.
include!(concat!(env!("OUT_DIR"), "/index.rs"));

/// A range of `TEXT` or `MEMBERS`. Offsets need no relocation when the library is loaded.
type Span = (u32, u32);

fn text((start, end): Span) -> &'static str {
    &TEXT[start as usize..end as usize]
}

/// One built-in function at one combination of types.
#[derive(Debug)]
pub struct Overload {
    /// The return type.
    pub result: Type,
    /// The parameter types.
    pub parameters: Vec<Type>,
    definition: &'static str,
    bindings: Bindings<'static>,
}

impl Overload {
    /// The function's definition, in the dialect that the crate's documentation describes.
    pub fn source(&self) -> String {
        resolve_constants(&self.bindings.expand(self.definition))
    }
}

/// Replaces each `CLK_*` name with its value.
fn resolve_constants(source: &str) -> String {
    let mut pieces = source.split("CLK_");
    let mut resolved = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &piece[..piece.len() - rest.len()];
        let value = oxalis_host::image::constant(name).unwrap_or_else(|| panic!("no constant CLK_{name}"));
        resolved.extend([&value.to_string(), rest]);
    }
    resolved
}

/// The overloads of a built-in, or none if there is no such name. An overload's address identifies it
/// for the life of the process.
pub fn overloads(name: &str) -> &'static [Overload] {
    static CACHE: [OnceLock<Box<[Overload]>>; NAMES.len()] = [const { OnceLock::new() }; NAMES.len()];
    let Ok(index) = NAMES.binary_search_by(|&(known, _)| text(known).cmp(name)) else { return &[] };
    CACHE[index].get_or_init(|| {
        let (start, end) = NAMES[index].1;
        MEMBERS[start as usize..end as usize].iter().flat_map(|&member| instantiate(member, name)).collect()
    })
}

/// Every built-in's name, private helpers included, in order.
pub fn names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(|&(name, _)| text(name))
}

fn instantiate(member: u16, name: &str) -> impl Iterator<Item = Overload> {
    let (header, definition) = TEMPLATES[usize::from(member)];
    let template = Template::new(text(header), text(definition));
    template.instances_named(name).into_iter().map(move |bindings| {
        let parse = |pattern| Type::parse(&bindings.expand(pattern));
        Overload {
            result: parse(template.result),
            parameters: template.parameter_types().map(parse).collect(),
            definition: template.definition,
            bindings,
        }
    })
}
