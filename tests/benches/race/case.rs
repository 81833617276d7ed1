//! A benchmark kernel, described by the `// @` lines at the top of its file.
//!
//! | Line | Meaning |
//! | --- | --- |
//! | `@launch 64 64 by 8 8` | The global size, and optionally the local size. |
//! | `@flops N` | Floating-point operations per launch. |
//! | `@tolerance T [SHARE]` | Floats may differ by `T` times the largest; this share of them by more. |
//! | `@read TYPE COUNT LOW HIGH` | The next argument: a buffer of random numbers. |
//! | `@ascending TYPE COUNT LOW HIGH` | A buffer of running sums of random numbers. |
//! | `@write TYPE COUNT` | A buffer of zeros, whose contents after the first launch are checked. |
//! | `@value TYPE NUMBER`, `@local BYTES` | A scalar, and local memory. |
//! | `@image WIDTH HEIGHT` | A random RGBA image of normalised bytes. |

use std::path::Path;

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy)]
pub struct Element {
    size: usize,
    is_float: bool,
}

impl Element {
    fn named(name: &str) -> Result<Self> {
        let size = match name.trim_start_matches('u') {
            "char" => 1,
            "short" => 2,
            "int" | "float" => 4,
            "long" | "double" => 8,
            _ => bail!("{name} is not a scalar type"),
        };
        Ok(Self { size, is_float: matches!(name, "float" | "double") })
    }

    fn encode(self, numbers: impl Iterator<Item = f64>) -> Vec<u8> {
        let mut bytes = Vec::new();
        for number in numbers {
            let bits = match (self.is_float, self.size) {
                (true, 4) => (number as f32).to_bits().into(),
                (true, _) => number.to_bits(),
                (false, _) => number.floor() as i64 as u64,
            };
            bytes.extend_from_slice(&bits.to_le_bytes()[..self.size]);
        }
        bytes
    }

    fn floats(self, bytes: &[u8]) -> Vec<f64> {
        match self.size {
            4 => bytes.as_chunks().0.iter().map(|&chunk| f32::from_le_bytes(chunk).into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&chunk| f64::from_le_bytes(chunk)).collect(),
        }
    }
}

pub enum Parameter {
    Read { element: Element, count: usize, low: f64, high: f64, ascending: bool },
    Write { element: Element, count: usize },
    Value(Element, f64),
    Local(usize),
    Image([usize; 2]),
}

impl Parameter {
    /// The size of its buffer or image.
    pub fn bytes(&self) -> usize {
        match *self {
            Self::Read { element, count, .. } | Self::Write { element, count } => element.size * count,
            Self::Image([width, height]) => 4 * width * height,
            Self::Value(..) | Self::Local(_) => 0,
        }
    }

    /// Its contents before the first launch.
    pub fn contents(&self, seed: u64) -> Vec<u8> {
        let mut rng = fastrand::Rng::with_seed(seed);
        match *self {
            Self::Read { element, count, low, high, ascending } => {
                let numbers = (0..count).map(|_| low + rng.f64() * (high - low));
                element.encode(numbers.scan(0.0, |sum, number| {
                    *sum = if ascending { *sum + number.floor() } else { number };
                    Some(*sum)
                }))
            }
            Self::Value(element, number) => element.encode([number].into_iter()),
            Self::Image(_) => (0..self.bytes()).map(|_| rng.u8(..)).collect(),
            Self::Write { .. } | Self::Local(_) => vec![0; self.bytes()],
        }
    }
}

#[derive(Default)]
pub struct Case {
    pub source: String,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub flops: f64,
    pub parameters: Vec<Parameter>,
    tolerance: f64,
    outliers: f64,
}

impl Case {
    pub fn read(path: &Path) -> Result<Self> {
        let source = std::fs::read_to_string(path).with_context(|| path.display().to_string())?;
        let mut case = Self { tolerance: 1e-4, ..Self::default() };
        for line in source.lines().filter_map(|line| line.strip_prefix("// @")) {
            let words: Vec<_> = line.split_whitespace().collect();
            case.describe(&words).with_context(|| format!("{}: @{line}", path.display()))?;
        }
        Ok(Self { source, ..case })
    }

    fn describe(&mut self, words: &[&str]) -> Result<()> {
        match *words {
            ["launch", ref sizes @ ..] => {
                for (sizes, words) in
                    [&mut self.global, &mut self.local].into_iter().zip(sizes.split(|&word| word == "by"))
                {
                    *sizes = words.iter().map(|word| word.parse()).collect::<Result<_, _>>()?;
                }
            }
            ["flops", count] => self.flops = count.parse()?,
            ["tolerance", tolerance] => self.tolerance = tolerance.parse()?,
            ["tolerance", tolerance, share] => {
                (self.tolerance, self.outliers) = (tolerance.parse()?, share.parse()?)
            }
            _ => self.parameters.push(Self::parameter(words)?),
        }
        Ok(())
    }

    fn parameter(words: &[&str]) -> Result<Parameter> {
        Ok(match *words {
            [kind @ ("read" | "ascending"), element, count, low, high] => Parameter::Read {
                element: Element::named(element)?,
                count: count.parse()?,
                low: low.parse()?,
                high: high.parse()?,
                ascending: kind == "ascending",
            },
            ["write", element, count] => {
                Parameter::Write { element: Element::named(element)?, count: count.parse()? }
            }
            ["value", element, number] => Parameter::Value(Element::named(element)?, number.parse()?),
            ["local", bytes] => Parameter::Local(bytes.parse()?),
            ["image", width, height] => Parameter::Image([width.parse()?, height.parse()?]),
            _ => bail!("unknown line"),
        })
    }

    /// The least that a launch reads and writes.
    pub fn bytes(&self) -> f64 {
        self.parameters.iter().map(Parameter::bytes).sum::<usize>() as f64
    }

    /// Compares the written buffers of two runs: integers exactly, floats within the tolerance.
    pub fn agrees(&self, mut ours: &[u8], mut theirs: &[u8]) -> bool {
        self.parameters.iter().all(|parameter| {
            let Parameter::Write { element, count } = *parameter else { return true };
            let (Some(ours), Some(theirs)) =
                (ours.split_off(..parameter.bytes()), theirs.split_off(..parameter.bytes()))
            else {
                return false;
            };
            if ours == theirs || !element.is_float {
                return ours == theirs;
            }
            let (ours, theirs) = (element.floats(ours), element.floats(theirs));
            let bound =
                self.tolerance * theirs.iter().fold(0.0, |largest: f64, number| largest.max(number.abs()));
            let close = ours.iter().zip(&theirs).filter(|&(a, b)| (a - b).abs() <= bound).count();
            (count - close) as f64 <= self.outliers * count as f64
        })
    }
}
