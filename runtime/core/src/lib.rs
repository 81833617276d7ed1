//! The safe Rust API of the Oxalis OpenCL runtime.
