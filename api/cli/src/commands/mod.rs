//! The subcommands.

pub mod cache;
pub mod check;
pub mod compile;
pub mod demo;
pub mod doctor;
pub mod env;
pub mod install;
pub mod profile;
pub mod run;
pub mod shake;
pub mod timeline;
