//! How the compiler is set up. The runtime reads the environment; this crate only parses the values.

use std::str::FromStr;

use crate::Cache;

/// What runs kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Machine code.
    Native,
    /// The IR interpreter.
    Interp,
}

impl Default for Engine {
    /// Machine code if this processor has a back end.
    fn default() -> Self {
        if crate::codegen::has_back_end() { Self::Native } else { Self::Interp }
    }
}

impl FromStr for Engine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "native" => Ok(Self::Native),
            "interp" => Ok(Self::Interp),
            _ => Err(format!("the engine is `native` or `interp`, not {text:?}")),
        }
    }
}

/// How work-items are mapped to SIMD lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Shape {
    /// As the cost model finds best.
    #[default]
    Auto,
    /// One work-item at a time.
    Scalar,
    /// This many at a time, where the kernel allows it.
    Lanes(u8),
}

/// Switches for finding faults in the compiler, parsed from a comma-separated list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Debug {
    /// `scalar`, `lanes8`, `lanes16` or `lanes32`.
    pub shape: Shape,
    /// `no-opt`: the interpreter runs the front end's IR as it is.
    pub no_opt: bool,
    /// `interp-wide`: the interpreter runs the vectoriser's output.
    pub interp_wide: bool,
    /// `generic`: code is not specialised for the launch's sizes.
    pub generic: bool,
    /// `verify`: the IR is checked after each pass.
    pub verify: bool,
    /// `dump`: each stage's output goes to standard error.
    pub dump: bool,
    /// `perf-map`: `perf` is told the names of kernels.
    pub perf_map: bool,
}

impl FromStr for Debug {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut debug = Self::default();
        for word in text.split(',').filter(|word| !word.is_empty()) {
            match word {
                "scalar" => debug.shape = Shape::Scalar,
                "lanes8" => debug.shape = Shape::Lanes(8),
                "lanes16" => debug.shape = Shape::Lanes(16),
                "lanes32" => debug.shape = Shape::Lanes(32),
                "no-opt" => debug.no_opt = true,
                "interp-wide" => debug.interp_wide = true,
                "generic" => debug.generic = true,
                "verify" => debug.verify = true,
                "dump" => debug.dump = true,
                "perf-map" => debug.perf_map = true,
                _ => return Err(format!("{word:?} is not a debug switch")),
            }
        }
        Ok(debug)
    }
}

/// Everything that a [`crate::Compiler`] is told.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The engine. Without a back end for this processor, the interpreter runs whatever this says.
    pub engine: Engine,
    /// Debug switches.
    pub debug: Debug,
    /// Where compiled programs are kept between processes.
    pub cache: Option<Cache>,
}
