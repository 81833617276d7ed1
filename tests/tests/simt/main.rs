//! Work-items side by side, through the API, against results computed in Rust.

mod barriers;
mod launches;
