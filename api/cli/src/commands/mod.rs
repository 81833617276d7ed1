//! The subcommands.

pub mod cache;
pub mod compile;
pub mod demo;
pub mod doctor;
pub mod env;
pub mod install;
pub mod profile;
pub mod run;
pub mod timeline;
