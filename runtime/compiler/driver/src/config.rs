//! How the compiler is set up. The runtime reads the environment; this crate only parses the values.

use std::str::FromStr;

use crate::Cache;
use crate::check::Checks;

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
        if oxalis_x64::is_supported() { Self::Native } else { Self::Interp }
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
    /// This many along the first and second dimension, where the kernel allows it.
    Block(u8, u8),
    /// This many at a time, with each one's own vectors side by side.
    Packed(u8),
}

impl Shape {
    fn from_word(word: &str) -> Option<Self> {
        if let Some(count) = word.strip_prefix("packed") {
            return count.parse().ok().filter(|count| matches!(count, 2 | 4 | 8 | 16)).map(Self::Packed);
        }
        let sizes = word.strip_prefix("lanes")?;
        let (x, y) = sizes.split_once('x').unwrap_or((sizes, "1"));
        let (x, y): (u8, u8) = (x.parse().ok()?, y.parse().ok()?);
        let fits = x.checked_mul(y).is_some_and(|lanes| lanes.is_power_of_two() && (2..=64).contains(&lanes));
        fits.then_some(if y == 1 { Self::Lanes(x) } else { Self::Block(x, y) })
    }
}

/// Switches for finding faults in the compiler, parsed from a comma-separated list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Debug {
    /// `scalar`, `lanesN`, `lanesNxM` or `packedN`, with powers of two whose product is at most 64.
    pub shape: Shape,
    /// `no-opt`: the interpreter runs the front end's IR as it is.
    pub no_opt: bool,
    /// `interp-wide`: the interpreter runs the vectoriser's output.
    pub interp_wide: bool,
    /// `generic`: code is not specialised for the launch's sizes.
    pub generic: bool,
    /// `keep-calls`: `noinline` is obeyed.
    pub keep_calls: bool,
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
                "no-opt" => debug.no_opt = true,
                "interp-wide" => debug.interp_wide = true,
                "generic" => debug.generic = true,
                "keep-calls" => debug.keep_calls = true,
                "verify" => debug.verify = true,
                "dump" => debug.dump = true,
                "perf-map" => debug.perf_map = true,
                _ => {
                    debug.shape =
                        Shape::from_word(word).ok_or_else(|| format!("{word:?} is not a debug switch"))?
                }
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
    /// What kernels are instrumented for.
    pub checks: Checks,
    /// Where compiled programs are kept between processes.
    pub cache: Option<Cache>,
}
