//! Errors and warnings, and their rendering as a build log.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::limits;
use crate::options::Options;
use crate::source::{Loc, Sources};

/// The build log of a unit that failed to compile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Log(pub String);

/// A located message. Boxed, so that results stay small on the paths that succeed.
#[derive(Clone, Debug)]
pub struct Error(Box<(Loc, String)>);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub fn new(loc: Loc, message: impl Into<String>) -> Self {
        Self(Box::new((loc, message.into())))
    }
}

/// Returns a located error, formatted like `format!`.
macro_rules! fail {
    ($loc:expr, $($format:tt)*) => {
        return Err($crate::diagnostics::Error::new($loc, format!($($format)*)))
    };
}
pub(crate) use fail;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Severity {
    Warning,
    Error,
}

pub struct Diagnostics {
    entries: Vec<(Severity, Error)>,
    errors: usize,
    gave_up: bool,
    /// What a warning counts as under `-w` and `-Werror`.
    warning_severity: Option<Severity>,
}

impl Diagnostics {
    pub fn new(options: &Options) -> Self {
        let is_strict = options.warnings_are_errors && !options.exempts_warnings;
        let severity = if is_strict { Severity::Error } else { Severity::Warning };
        Self {
            entries: Vec::new(),
            errors: 0,
            gave_up: false,
            warning_severity: (!options.no_warnings).then_some(severity),
        }
    }

    pub fn error(&mut self, error: Error) {
        let repeated = self.entries.last().is_some_and(|(_, last)| last.0 == error.0);
        if !self.is_full() && !repeated {
            self.entries.push((Severity::Error, error));
            self.errors += 1;
        }
    }

    /// Reports an error after which nothing more is reported.
    pub fn fatal(&mut self, error: Error) {
        self.error(error);
        self.gave_up = true;
    }

    pub fn warn(&mut self, loc: Loc, message: impl Into<String>) {
        match self.warning_severity {
            Some(Severity::Error) => self.error(Error::new(loc, message)),
            Some(Severity::Warning) if self.entries.len() - self.errors < limits::WARNINGS => {
                self.entries.push((Severity::Warning, Error::new(loc, message)));
            }
            _ => {}
        }
    }

    /// The program exempts some warning by clang's name for it. Ours have no names, so none is an error any more.
    pub fn exempt_warnings(&mut self) {
        self.warning_severity = self.warning_severity.and(Some(Severity::Warning));
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn is_full(&self) -> bool {
        self.gave_up || self.errors >= limits::ERRORS
    }

    /// The outcome of a stage with its warnings, or the whole log if there was any error.
    pub fn finish<T>(
        mut self,
        outcome: Result<T>,
        sources: &Sources,
    ) -> std::result::Result<(T, String), Log> {
        let outcome = outcome.map_err(|error| self.error(error));
        let log = self.entries.iter().map(|(severity, entry)| render(*severity, entry, sources)).collect();
        match outcome {
            Ok(value) if !self.has_errors() => Ok((value, log)),
            _ => Err(Log(log)),
        }
    }
}

/// Characters of a message, and bytes of a source line on each side of the caret, that a log shows.
const SHOWN: usize = 400;

fn render(severity: Severity, entry: &Error, sources: &Sources) -> String {
    let (loc, ref message) = *entry.0;
    let line = sources.line_text(loc);
    let (before, after) = line.split_at(line.len().min(loc.column.saturating_sub(1) as usize));
    let before = String::from_utf8_lossy(&before[before.len().saturating_sub(SHOWN)..]);
    let after = String::from_utf8_lossy(&after[..after.len().min(SHOWN)]);
    let word = after.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    let shown = format!("{before}{after} ");
    let number = sources.line(loc) as usize;
    let level = if severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let snippet = Snippet::source(&shown)
        .line_start(number)
        .annotation(AnnotationKind::Primary.span(before.len()..before.len() + word));
    let message: String = message.chars().take(SHOWN).collect();
    let rendered = Renderer::plain().render(&[level.primary_title(message).element(snippet)]);
    // The position leads the line, where editors and the log parsers of client libraries look for it.
    format!("{}:{number}:{}: {rendered}\n", sources.view(loc).name, loc.column)
}
