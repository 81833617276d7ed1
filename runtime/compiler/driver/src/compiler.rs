//! Building, compiling and linking, as the API's three calls need them.

use std::sync::Arc;

use oxalis_ir::Module;

use crate::binary::{Language, Unit};
use crate::cache::Key;
use crate::program::Program;
use crate::{Binary, BinaryKind, Config, Engine, Il, front, thread};

/// The link options that allow an optimisation or say nothing to this device, and so can be ignored.
const PERMISSIVE_LINK_OPTIONS: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

/// From this size on, preprocessing is most of a cached build, so its result is cached too.
const LARGE_SOURCE_BYTES: usize = 16 << 10;

/// A successful build, compilation or link.
pub struct Built {
    /// The product.
    pub binary: Arc<Binary>,
    /// The warnings.
    pub log: String,
}

/// What a failure was due to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildErrorKind {
    /// The options are invalid.
    Options,
    /// The program is.
    Program,
    /// Memory or a thread could not be had.
    Resources,
}

/// A failed build, compilation or link.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{log}")]
pub struct BuildError {
    /// What it was due to.
    pub kind: BuildErrorKind,
    /// The diagnostics.
    pub log: String,
}

impl BuildError {
    pub(crate) fn options(problem: impl std::fmt::Display) -> Self {
        Self { kind: BuildErrorKind::Options, log: format!("error: {problem}\n") }
    }

    pub(crate) fn program(log: String) -> Self {
        Self { kind: BuildErrorKind::Program, log }
    }

    pub(crate) fn resources(problem: impl std::fmt::Display) -> Self {
        Self { kind: BuildErrorKind::Resources, log: format!("error: {problem}\n") }
    }
}

/// The compiler. It is cheap to clone, and any number of threads may use it at once.
#[derive(Clone)]
pub struct Compiler {
    config: Arc<Config>,
}

impl Compiler {
    /// A compiler with these settings.
    pub fn new(mut config: Config) -> Self {
        if Engine::default() == Engine::Interp {
            config.engine = Engine::Interp;
        }
        Self { config: Arc::new(config) }
    }

    /// The settings in force.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Compiles and links one source into an executable.
    pub fn build(&self, source: &[u8], options: &str) -> Result<Built, BuildError> {
        thread::run(|| {
            let preprocess = || front::Source::new(source, options, &[]);
            let check = |source: &front::Source| source.compile().map(|(module, log)| (vec![module], log));
            let cache = self.config.cache.as_ref().filter(|_| source.len() >= LARGE_SOURCE_BYTES);
            let cache =
                cache.map(|cache| (cache, Key::of([&b"preprocessed"[..], options.as_bytes(), source])));
            if let Some(text) = cache.and_then(|(cache, key)| cache.get(key, "preprocessed source")) {
                let unit = Arc::new(Unit { language: Language::OpenClC, options: options.into(), text });
                return Program::build(&self.config, vec![unit], source, || check(&preprocess()?));
            }
            let preprocessed = preprocess()?;
            if let Some((cache, key)) = cache.filter(|_| preprocessed.is_self_contained()) {
                cache.put(key, &preprocessed.unit.text);
            }
            Program::build(&self.config, vec![preprocessed.unit.clone()], source, || check(&preprocessed))
        })
    }

    /// Compiles one source into an object. `#include` looks at the named headers first.
    pub fn compile(
        &self,
        source: &[u8],
        options: &str,
        headers: &[(String, Vec<u8>)],
    ) -> Result<Built, BuildError> {
        thread::run(|| {
            let preprocessed = front::Source::new(source, options, headers)?;
            let (_, log) = preprocessed.compile()?;
            Ok(unlinked(BinaryKind::Object, vec![preprocessed.unit], log))
        })
    }

    /// Makes an executable of a SPIR-V module.
    pub fn build_il(&self, il: &Il, options: &str) -> Result<Built, BuildError> {
        self.link_units(vec![front::il_unit(il, options)])
    }

    /// Makes an object of a SPIR-V module.
    pub fn compile_il(&self, il: &Il, options: &str) -> Result<Built, BuildError> {
        let units = vec![front::il_unit(il, options)];
        thread::run(|| front::recompile(&units))?;
        Ok(unlinked(BinaryKind::Object, units, String::new()))
    }

    /// Links objects and libraries into an executable or, with `-create-library`, a library.
    pub fn link(&self, inputs: &[&Binary], options: &str) -> Result<Built, BuildError> {
        let library = options.split_whitespace().any(|option| option == "-create-library");
        for option in options.split_whitespace() {
            match option {
                "-create-library" => {}
                "-enable-link-options" if library => {}
                "-enable-link-options" => {
                    return Err(BuildError::options("-enable-link-options needs -create-library"));
                }
                _ if PERMISSIVE_LINK_OPTIONS.contains(&option) => {}
                _ => return Err(BuildError::options(format_args!("unknown link option '{option}'"))),
            }
        }
        let units = inputs.iter().flat_map(|input| input.units.iter().cloned()).collect();
        if library { Ok(unlinked(BinaryKind::Library, units, String::new())) } else { self.link_units(units) }
    }

    /// Makes an executable of a loaded binary. The options are checked, but those stored with it apply.
    pub fn rebuild(&self, binary: &Binary, options: &str) -> Result<Built, BuildError> {
        front::parse_options(options)?;
        self.link_units(binary.units.clone())
    }

    /// An executable for a further device: the same one, unless it has variables that each device needs its own of.
    pub fn instance(&self, binary: &Arc<Binary>) -> Result<Arc<Binary>, BuildError> {
        match binary.global_variable_bytes {
            0 => Ok(binary.clone()),
            _ => Ok(self.link_units(binary.units.clone())?.binary),
        }
    }

    fn link_units(&self, units: Vec<Arc<Unit>>) -> Result<Built, BuildError> {
        // The units' warnings were given when they were compiled.
        let check = || Ok((front::recompile(&units)?, String::new()));
        thread::run(|| Program::build(&self.config, units.clone(), &[], check))
    }
}

/// The modules of a program's units, and their warnings.
pub(crate) type Checked = (Vec<Module>, String);

fn unlinked(kind: BinaryKind, units: Vec<Arc<Unit>>, log: String) -> Built {
    Built { binary: Arc::new(Binary::unlinked(kind, units)), log }
}
