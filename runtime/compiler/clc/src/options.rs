//! Build options: the string that `clBuildProgram` and `clCompileProgram` take.

use std::path::PathBuf;

/// A version of OpenCL C, as chosen by `-cl-std`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standard {
    /// `CL1.0`
    Cl10 = 100,
    /// `CL1.1`
    Cl11 = 110,
    /// `CL1.2`, which the specification makes the default.
    #[default]
    Cl12 = 120,
    /// `CL2.0`
    Cl20 = 200,
    /// `CL3.0`
    Cl30 = 300,
    /// `CL3.1`
    Cl31 = 310,
}

/// Why an option string was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionsError {
    /// An option that the compiler does not have.
    #[error("unknown build option '{0}'")]
    Unknown(String),
    /// `-D`, `-U` or `-I` at the end of the string.
    #[error("build option '{0}' needs a value")]
    MissingValue(String),
    /// An odd number of double quotes.
    #[error("a double quote in the build options is not closed")]
    OpenQuote,
}

/// Parsed compile options.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// `-D` and `-U` in order: a name with its parameters, and its replacement or `None` to undefine it.
    pub macros: Vec<(String, Option<String>)>,
    /// `-I`
    pub include_dirs: Vec<PathBuf>,
    /// `-cl-std`
    pub standard: Standard,
    /// `-cl-opt-disable`
    pub opt_disable: bool,
    /// `-cl-denorms-are-zero`
    pub denorms_are_zero: bool,
    /// `-cl-kernel-arg-info`
    pub kernel_arg_info: bool,
    /// `-cl-single-precision-constant`
    pub single_precision_constant: bool,
    /// `-cl-finite-math-only`, or an option that implies it.
    pub finite_math_only: bool,
    /// `-cl-fast-relaxed-math`
    pub fast_relaxed_math: bool,
    /// `-cl-unsafe-math-optimizations`, or an option that implies it.
    pub unsafe_math: bool,
    /// `-cl-uniform-work-group-size`
    pub uniform_work_group_size: bool,
    /// `-w`
    pub no_warnings: bool,
    /// `-Werror`
    pub warnings_are_errors: bool,
    /// Any `-Wno-NAME`.
    pub exempts_warnings: bool,
}

/// Options that ask for what the compiler does anyway, or permit what it never does.
const WITHOUT_EFFECT: &[&str] = &[
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-mad-enable",
    "-cl-no-signed-zeroes",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-strict-aliasing",
    "-g",
    "-O1",
    "-O2",
    "-O3",
];

impl Options {
    /// Parses an option string. Double quotes group words, and `\"` is a literal quote.
    pub fn parse(text: &str) -> Result<Self, OptionsError> {
        let mut options = Self::default();
        let mut words = split_words(text)?.into_iter();
        while let Some(word) = words.next() {
            let Some((flag @ ("-D" | "-U" | "-I"), attached)) = word.split_at_checked(2) else {
                options.set_flag(&word)?;
                continue;
            };
            let value = match attached {
                "" => words.next().ok_or_else(|| OptionsError::MissingValue(word.clone()))?,
                _ => attached.to_owned(),
            };
            match flag {
                "-D" => {
                    let (name, body) = value.split_once('=').unwrap_or((&value, "1"));
                    options.macros.push((name.to_owned(), Some(body.to_owned())));
                }
                "-U" => options.macros.push((value, None)),
                _ => options.include_dirs.push(value.into()),
            }
        }
        options.finite_math_only |= options.fast_relaxed_math;
        options.unsafe_math |= options.fast_relaxed_math;
        Ok(options)
    }

    /// Whether the local size of a launch need not divide its global size.
    pub fn allows_non_uniform_groups(&self) -> bool {
        self.standard >= Standard::Cl20 && !self.uniform_work_group_size
    }

    fn set_flag(&mut self, word: &str) -> Result<(), OptionsError> {
        match word {
            "-cl-std=CL1.0" => self.standard = Standard::Cl10,
            "-cl-std=CL1.1" | "-cl-std=cl1.1" => self.standard = Standard::Cl11,
            "-cl-std=CL1.2" | "-cl-std=cl1.2" => self.standard = Standard::Cl12,
            "-cl-std=CL2.0" | "-cl-std=cl2.0" => self.standard = Standard::Cl20,
            "-cl-std=CL3.0" | "-cl-std=cl3.0" => self.standard = Standard::Cl30,
            "-cl-std=CL3.1" | "-cl-std=cl3.1" => self.standard = Standard::Cl31,
            "-cl-uniform-work-group-size" => self.uniform_work_group_size = true,
            "-cl-unsafe-math-optimizations" => self.unsafe_math = true,
            "-cl-opt-disable" | "-O0" => self.opt_disable = true,
            "-cl-denorms-are-zero" => self.denorms_are_zero = true,
            "-cl-kernel-arg-info" => self.kernel_arg_info = true,
            "-cl-single-precision-constant" => self.single_precision_constant = true,
            "-cl-finite-math-only" => self.finite_math_only = true,
            "-cl-fast-relaxed-math" => self.fast_relaxed_math = true,
            "-w" => self.no_warnings = true,
            "-Werror" => self.warnings_are_errors = true,
            _ if word.starts_with("-Wno-") => self.exempts_warnings = true,
            _ if WITHOUT_EFFECT.contains(&word) || word.starts_with("-W") => {}
            _ => return Err(OptionsError::Unknown(word.to_owned())),
        }
        Ok(())
    }
}

fn split_words(text: &str) -> Result<Vec<String>, OptionsError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quoted = false;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' if chars.peek().is_some_and(|next| matches!(next, '"' | ' ')) => {
                word.get_or_insert_default().extend(chars.next());
            }
            '"' => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            _ if c.is_ascii_whitespace() && !quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    if quoted { Err(OptionsError::OpenQuote) } else { Ok(words) }
}
