//! Internal to Oxalis: the OpenCL C front end. Its API changes freely between releases.
//!
//! [`preprocess`] turns source into tokens, and into text that needs no headers or macros. [`compile`] parses
//! and checks the tokens in one pass, then lowers the result to one IR module.
//!
//! Both recurse as deep as the program nests, so they need a thread with [`STACK_BYTES`] of stack.
#![forbid(unsafe_code)]

mod check;
mod diagnostics;
mod features;
mod lex;
pub mod limits;
mod literal;
mod lower;
mod options;
mod parse;
mod preprocess;
mod source;
mod token;
mod tree;
mod types;

use bumpalo::Bump;
use oxalis_ir::Module;

pub use crate::diagnostics::Log;
pub use crate::features::{EXTENSIONS, FEATURES};
pub use crate::options::{Options, OptionsError, Standard};

use crate::check::Checker;
use crate::diagnostics::Diagnostics;
use crate::preprocess::{MAIN_FILE, Preprocessor, Tables, Tokens};

/// Enough stack for any program within the [`limits`], in an unoptimised build too. Little of it is touched.
pub const STACK_BYTES: usize = 128 << 20;

/// A unit after preprocessing.
#[derive(Clone)]
pub struct Preprocessed {
    /// The unit with its headers and macros expanded, and with line markers and pragmas.
    pub text: Vec<u8>,
    /// The preprocessor's warnings.
    pub log: String,
    tokens: Tokens,
    tables: Tables,
}

impl Preprocessed {
    /// Whether the text follows from the source and options alone, whatever is on disk.
    pub fn is_self_contained(&self) -> bool {
        !self.tables.sources.sought_header
    }

    /// Takes up the [`text`](Self::text) of an earlier run, as stored in a program binary.
    pub fn from_text(text: &[u8], options: &Options) -> Result<Self, Log> {
        Self::new(options, |tables, diagnostics| {
            Ok((Preprocessor::new(tables, diagnostics, options).verbatim(MAIN_FILE, text)?, text.to_vec()))
        })
    }

    fn new(
        options: &Options,
        read: impl FnOnce(&mut Tables, &mut Diagnostics) -> diagnostics::Result<(Tokens, Vec<u8>)>,
    ) -> Result<Self, Log> {
        let (mut tables, mut diagnostics) = (Tables::default(), Diagnostics::new(options));
        let outcome = read(&mut tables, &mut diagnostics);
        let ((tokens, text), log) = diagnostics.finish(outcome, &tables.sources)?;
        Ok(Self { text, log, tokens, tables })
    }
}

/// Preprocesses a unit. `headers` are the named headers that `clCompileProgram` was given.
pub fn preprocess(
    source: &[u8],
    options: &Options,
    headers: &[(String, Vec<u8>)],
) -> Result<Preprocessed, Log> {
    Preprocessed::new(options, |tables, diagnostics| {
        let tokens = Preprocessor::new(tables, diagnostics, options).program(source, headers)?;
        let text = preprocess::print::text(&tokens, tables)?;
        Ok((tokens, text))
    })
}

/// Compiles a unit to a module, and gives its warnings. The log leaves out [`Preprocessed::log`].
///
/// Functions and variables that the unit uses but does not define are left for the linker as imports.
pub fn compile(unit: &Preprocessed, options: &Options) -> Result<(Module, String), Log> {
    let arena = Bump::with_capacity(64 << 10);
    let mut check = Checker::new(&arena, unit.tables.clone(), &unit.text, options);
    parse::unit(&mut check, &unit.tokens);
    let module = if check.diagnostics.has_errors() { Ok(Module::default()) } else { lower::unit(&mut check) };
    check.diagnostics.finish(module, &check.tables.sources)
}

/// Compiles distinct overloads of the built-in library, each given with its name, and what they call.
/// The module's first functions are those overloads, in order.
pub fn compile_overloads(overloads: &[(&str, &'static oxalis_builtins::Overload)]) -> Result<Module, Log> {
    let (arena, options) = (Bump::new(), Options::default());
    let empty = preprocess(b"", &options, &[])?;
    let mut check = Checker::new(&arena, empty.tables, b"", &options);
    for &(name, overload) in overloads {
        let name = check.tables.symbols.intern(name.as_bytes());
        let function = check.instance(overload, name, empty.tokens.tokens[0].loc);
        check.unit.functions.push(function);
    }
    let module = lower::unit(&mut check);
    Ok(check.diagnostics.finish(module, &check.tables.sources)?.0)
}

/// [`compile_overloads`] for overloads of one name.
pub fn compile_builtins(name: &str, overloads: &'static [oxalis_builtins::Overload]) -> Result<Module, Log> {
    compile_overloads(&Vec::from_iter(overloads.iter().map(|overload| (name, overload))))
}
