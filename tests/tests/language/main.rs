//! OpenCL C through the API: the meaning of programs, build options, and source as editors save it.
//!
//! Diagnostics, limits and the preprocessor are tested in the front end's own crate.

mod options;
mod programs;
mod spaces;
