//! Internal to Oxalis: the optimiser. Its API changes freely between releases.
//!
//! [`optimize`] prepares a kernel for the vectoriser, and [`tidy`] improves what the vectoriser made. `pipeline`
//! lists the passes in order; each has a file. All of them:
//!
//! - keep results to the bit, so floating point is never reassociated or contracted;
//! - rely on no-wrap promises only in addresses and trip counts, and keep those promises true;
//! - keep control flow reducible, and keep source locations;
//! - take time close to linear in the size of the function.
#![forbid(unsafe_code)]

mod alias;
mod dead;
mod edit;
mod flow;
mod forward;
mod if_convert;
mod inline;
mod launch;
mod loops;
mod params;
mod pipeline;
mod promote;
mod simplify;
mod spaces;
mod ssa;
mod stores;
mod transplant;

pub use dead::remove_dead_code;
pub use edit::{Copies, clone_blocks, homes, split_edge};
pub use inline::forced_growth;
pub use launch::Launch;
pub use loops::form::{canonicalize_loops, close_loops};
pub use pipeline::{Options, clean, optimize, optimize_for, promote_slots, tidy};
pub use ssa::repair_ssa;
pub use transplant::{compact, paste};
