//! Running a front end, on a user's source or on a stored unit.

use std::sync::Arc;

use oxalis_clc::{Log, Options, Preprocessed};
use oxalis_ir::Module;

use crate::binary::{Language, Unit};
use crate::{BuildError, Il, il};

impl From<Log> for BuildError {
    fn from(log: Log) -> Self {
        Self::program(log.0)
    }
}

pub fn parse_options(options: &str) -> Result<Options, BuildError> {
    Options::parse(options).map_err(BuildError::options)
}

/// A user's source after preprocessing. Its diagnostics still quote the original.
pub struct Source {
    pub unit: Arc<Unit>,
    tokens: Preprocessed,
    options: Options,
}

impl Source {
    pub fn new(source: &[u8], option_text: &str, headers: &[(String, Vec<u8>)]) -> Result<Self, BuildError> {
        let options = parse_options(option_text)?;
        let tokens = oxalis_clc::preprocess(source, &options, headers)?;
        // The front end names block kernels after the text, and must do so again when it recompiles the unit.
        let text = tokens.text.clone();
        let unit = Arc::new(Unit { language: Language::OpenClC, options: option_text.into(), text });
        Ok(Self { unit, tokens, options })
    }

    pub fn is_self_contained(&self) -> bool {
        self.tokens.is_self_contained()
    }

    /// The module and all warnings.
    pub fn compile(&self) -> Result<(Module, String), BuildError> {
        let whole = |log: String| self.tokens.log.clone() + &log;
        match oxalis_clc::compile(&self.tokens, &self.options) {
            Ok((module, log)) => Ok((module, whole(log))),
            Err(log) => Err(BuildError::program(whole(log.0))),
        }
    }
}

pub fn il_unit(il: &Il, options: &str) -> Arc<Unit> {
    Arc::new(Unit { language: Language::Spirv, options: options.into(), text: il.to_text() })
}

/// Compiles units without giving warnings: SPIR-V, or source that was accepted before, perhaps by an earlier release.
pub fn recompile(units: &[Arc<Unit>]) -> Result<Vec<Module>, BuildError> {
    let compile = |unit: &Arc<Unit>| {
        let mut options = parse_options(&unit.options)?;
        // A warning that is new in this release must not make a stored binary fail.
        options.warnings_are_errors = false;
        match unit.language {
            Language::OpenClC => {
                Ok(oxalis_clc::compile(&Preprocessed::from_text(&unit.text, &options)?, &options)?.0)
            }
            Language::Spirv => {
                let damaged = || BuildError::program("error: the program binary is damaged\n".into());
                let (values, module) = il::split_text(&unit.text).ok_or_else(damaged)?;
                oxalis_spirv::translate(module, &values, &options).map_err(BuildError::program)
            }
        }
    };
    units.iter().map(compile).collect()
}

pub fn allows_non_uniform_groups(unit: &Unit) -> bool {
    Options::parse(&unit.options).is_ok_and(|options| match unit.language {
        Language::OpenClC => options.allows_non_uniform_groups(),
        Language::Spirv => !options.uniform_work_group_size,
    })
}

pub fn flushes_denormals(unit: &Unit) -> bool {
    Options::parse(&unit.options).is_ok_and(|options| options.denorms_are_zero)
}
