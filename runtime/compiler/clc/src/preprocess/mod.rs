//! The preprocessor: source text to a flat list of tokens, with pragmas beside it.
//!
//! Tokens come from a stack of pending tokens if it has any, and otherwise from the innermost open file.
//! Expanding a macro pushes its replacement on that stack above a marker, and the macro is disabled until
//! the marker is popped. So rescanning needs no recursion; only the expansion of arguments recurses.

mod condition;
mod directive;
mod expand;
mod include;
mod predefined;
pub mod print;

use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::directive::Conditional;
use self::expand::{Definition, Macro};
use crate::diagnostics::{Diagnostics, Result, fail};
use crate::lex::Lexer;
use crate::options::Options;
use crate::source::{Loc, Sources, View, normalise};
use crate::token::{Punct, Symbol, Symbols, Token, TokenKind};
use crate::{limits, literal};

/// The name that diagnostics give to the program's own source.
pub const MAIN_FILE: &str = "<source>";

/// A pragma, and the index of the token that it stands before.
#[derive(Clone)]
pub struct Pragma {
    pub before: usize,
    pub loc: Loc,
    pub tokens: Vec<Token>,
}

/// A preprocessed unit. The last token is `End`.
#[derive(Clone, Default)]
pub struct Tokens {
    pub tokens: Vec<Token>,
    pub pragmas: Vec<Pragma>,
}

/// What tokens refer to: spellings and files.
#[derive(Clone, Default)]
pub struct Tables {
    pub symbols: Symbols,
    pub sources: Sources,
}

struct OpenFile {
    lexer: Lexer,
    /// Where the file was found, whatever `#line` calls it.
    path: Arc<str>,
    conditionals: Vec<Conditional>,
}

pub struct Preprocessor<'p> {
    symbols: &'p mut Symbols,
    sources: &'p mut Sources,
    diagnostics: &'p mut Diagnostics,
    options: &'p Options,
    headers: &'p [(String, Vec<u8>)],
    files: Vec<OpenFile>,
    /// Tokens to read before the file's, next one last.
    pending: Vec<Token>,
    /// Indexed by symbol.
    macros: Vec<Definition>,
    included_once: FxHashSet<Arc<str>>,
    /// Definitions saved by `#pragma push_macro`.
    saved_macros: FxHashMap<Symbol, Vec<Option<Rc<Macro>>>>,
    output: Tokens,
    /// Reading text that was preprocessed before: there are no macros and no includes.
    verbatim: bool,
    counter: u32,
    spent: Spent,
}

/// How much of each limit has been used.
#[derive(Default)]
struct Spent {
    source_bytes: usize,
    includes: usize,
    macro_tokens: usize,
    nesting: usize,
}

impl<'p> Preprocessor<'p> {
    pub fn new(tables: &'p mut Tables, diagnostics: &'p mut Diagnostics, options: &'p Options) -> Self {
        Self {
            symbols: &mut tables.symbols,
            sources: &mut tables.sources,
            diagnostics,
            options,
            headers: &[],
            files: Vec::new(),
            pending: Vec::new(),
            macros: Vec::new(),
            included_once: FxHashSet::default(),
            saved_macros: FxHashMap::default(),
            output: Tokens::default(),
            verbatim: false,
            counter: 0,
            spent: Spent::default(),
        }
    }

    /// Preprocesses a program's source, after the `-D` and `-U` options.
    pub fn program(self, source: &[u8], headers: &[(String, Vec<u8>)]) -> Result<Tokens> {
        Preprocessor { headers, ..self }.run_program(source)
    }

    fn run_program(mut self, source: &[u8]) -> Result<Tokens> {
        self.open(MAIN_FILE.into(), source)?;
        let mut directives = String::new();
        for (name, body) in &self.options.macros {
            let line =
                body.as_ref().map_or_else(|| format!("undef {name}"), |body| format!("define {name} {body}"));
            // The comment keeps a final backslash from joining two options.
            let _ = writeln!(directives, "#{} /**/", line.replace(['\n', '\r'], " "));
        }
        self.open("<options>".into(), directives.as_bytes())?;
        self.run()
    }

    /// Reads text that has no macros: what [`print::text`] wrote, or a built-in function.
    pub fn verbatim(mut self, name: &str, text: &[u8]) -> Result<Tokens> {
        self.verbatim = true;
        self.open(name.into(), text)?;
        self.run()
    }

    fn run(mut self) -> Result<Tokens> {
        loop {
            let token = self.next_expanded()?;
            match token.kind {
                TokenKind::End => {
                    self.close_file()?;
                    if self.files.is_empty() {
                        let last = self.output.tokens.last().unwrap_or(&token);
                        self.output.tokens.push(Token::end(last.loc));
                        return Ok(self.output);
                    }
                }
                TokenKind::Ident if self.symbols.bytes(token.symbol) == b"_Pragma" => {
                    self.pragma_operator(token.loc)?;
                }
                TokenKind::Stray | TokenKind::Punct(Punct::Hash | Punct::HashHash) => {
                    match self.symbols.spelling(&token) {
                        [b'"' | b'\'', ..] => fail!(token.loc, "this quote is not closed on its line"),
                        _ => fail!(token.loc, "stray {} in the program", self.symbols.describe(&token)),
                    }
                }
                _ if self.output.tokens.len() >= limits::TOKENS => {
                    fail!(token.loc, "the program has more than {} tokens", limits::TOKENS)
                }
                _ => {
                    self.spend_bytes(
                        self.symbols.spelling(&token).len() * usize::from(token.expanded),
                        token.loc,
                    )?;
                    self.output.tokens.push(token);
                }
            }
        }
    }

    fn open(&mut self, path: Arc<str>, text: &[u8]) -> Result<()> {
        let text = normalise(text);
        let view = self.sources.add(View { name: path.clone(), text: text.clone(), line_offset: 0 });
        self.spend_bytes(text.len(), Loc { view, line: 1, column: 1 })?;
        let lexer = if self.verbatim { Lexer::verbatim(text, view) } else { Lexer::new(text, view) };
        self.files.push(OpenFile { lexer, path, conditionals: Vec::new() });
        Ok(())
    }

    fn spend_bytes(&mut self, bytes: usize, loc: Loc) -> Result<()> {
        self.spent.source_bytes += bytes;
        if self.spent.source_bytes > limits::SOURCE_BYTES {
            fail!(
                loc,
                "the program is larger than {} MiB with its headers and macros",
                limits::SOURCE_BYTES >> 20
            );
        }
        Ok(())
    }

    fn close_file(&mut self) -> Result<()> {
        match self.files.pop().and_then(|mut file| file.conditionals.pop()) {
            Some(open) => fail!(open.loc, "this conditional has no #endif"),
            None => Ok(()),
        }
    }

    fn file(&mut self) -> &mut OpenFile {
        self.files.last_mut().expect("a file is open while tokens are read")
    }

    fn lexer(&mut self) -> (&mut Lexer, &mut Symbols) {
        (&mut self.files.last_mut().expect("a file is open while tokens are read").lexer, self.symbols)
    }

    /// The next token before macro expansion, after carrying out any directives in front of it.
    fn next_raw(&mut self) -> Result<Token> {
        while let Some(token) = self.pending.pop() {
            if token.kind != TokenKind::MacroEnd {
                return Ok(token);
            }
            self.macros[token.symbol.index()].expanding = false;
        }
        loop {
            let (lexer, symbols) = self.lexer();
            let token = lexer.next(symbols)?;
            if !(token.starts_line && token.is(Punct::Hash)) {
                return Ok(token);
            }
            self.directive()?;
        }
    }

    /// The tokens of a piece of text that is in no file, all placed at `loc`.
    fn tokenise(&mut self, text: &[u8], loc: Loc) -> Result<Vec<Token>> {
        let Ok(tokens) = Lexer::verbatim(text.into(), loc.view).rest_of_line(self.symbols) else {
            fail!(loc, "a comment in this text is never closed");
        };
        Ok(tokens.into_iter().map(|token| Token { loc, ..token }).collect())
    }

    fn pragma_operator(&mut self, loc: Loc) -> Result<()> {
        let (open, operand, close) = (self.next_expanded()?, self.next_expanded()?, self.next_expanded()?);
        if !open.is(Punct::LParen) || operand.kind != TokenKind::Str || !close.is(Punct::RParen) {
            fail!(loc, "_Pragma takes one string literal in parentheses");
        }
        let text = self.string_value(&operand)?;
        let tokens = self.tokenise(&text, loc)?;
        self.pragma(tokens, loc)
    }

    fn string_value(&self, token: &Token) -> Result<Vec<u8>> {
        literal::string(self.symbols.bytes(token.symbol)).or_else(|message| fail!(token.loc, "{message}"))
    }
}
