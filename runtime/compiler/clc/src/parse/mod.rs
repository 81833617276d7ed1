//! The parser: recursive descent over the tokens, calling the checker for each construct as it ends.
//!
//! C cannot be parsed without knowing which names are types, so the two run as one pass. After an error the
//! parser skips the statement or declaration that held it and carries on.

mod attribute;
mod block;
mod declaration;
mod declarator;
mod expression;
mod keyword;
mod pragma;
mod specifier;
mod statement;

pub use self::attribute::is_known_attribute;
pub use self::keyword::Keyword;
use self::pragma::Pragmas;
use self::statement::Jumps;
use crate::check::Checker;
use crate::diagnostics::{Error, Result, fail};
use crate::limits;
use crate::preprocess::{Preprocessor, Tokens};
use crate::source::Loc;
use crate::token::{Punct, Symbol, Token, TokenKind};
use crate::tree::Function;

/// Parses and checks a program. Errors are left in the checker's diagnostics.
pub fn unit(check: &mut Checker<'_>, tokens: &Tokens) {
    let mut parser = Parser::new(check, tokens);
    while !parser.is_finished() {
        parser.recovering(Parser::external_declaration);
    }
}

/// Gives a built-in function its body.
pub fn builtin<'a>(check: &mut Checker<'a>, function: &'a Function<'a>, source: &str) -> Result<()> {
    let preprocessor = Preprocessor::new(&mut check.tables, &mut check.diagnostics, check.options);
    let tokens = preprocessor.verbatim("<built-in>", source.as_bytes())?;
    check.enter_library();
    Parser::new(check, &tokens).builtin_definition(function)
}

struct Parser<'p, 'a> {
    check: &'p mut Checker<'a>,
    /// Ends with `End`, which is never passed.
    tokens: &'p [Token],
    at: usize,
    depth: usize,
    pragmas: Pragmas<'p>,
    jumps: Jumps,
    /// The height of the tallest expression so far in the innermost statement expression.
    tallest: u32,
}

impl<'p, 'a> Parser<'p, 'a> {
    fn new(check: &'p mut Checker<'a>, unit: &'p Tokens) -> Self {
        let is_modern = check.is_modern();
        let (keywords, symbols) = (&mut check.keywords, &check.tables.symbols);
        keywords.extend(symbols.spellings_from(keywords.len()).map(Keyword::named));
        // Before OpenCL C 2.0 these two are ordinary names.
        for (word, is_reserved) in [(&b"generic"[..], is_modern || check.in_library), (b"pipe", is_modern)] {
            if let Some(symbol) = symbols.find(word) {
                keywords[symbol.index()] = Keyword::named(word).filter(|_| is_reserved);
            }
        }
        let pragmas = Pragmas::new(&unit.pragmas);
        Self { check, tokens: &unit.tokens, at: 0, depth: 0, pragmas, jumps: Jumps::default(), tallest: 0 }
    }

    fn is_finished(&self) -> bool {
        self.peek().kind == TokenKind::End || self.check.diagnostics.is_full()
    }

    fn peek(&self) -> &'p Token {
        &self.tokens[self.at]
    }

    fn ahead(&self, distance: usize) -> &'p Token {
        &self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn loc(&self) -> Loc {
        self.peek().loc
    }

    fn advance(&mut self) -> &'p Token {
        let token = self.peek();
        self.at += usize::from(token.kind != TokenKind::End);
        token
    }

    fn keyword_of(&self, token: &Token) -> Option<Keyword> {
        if token.kind == TokenKind::Ident { self.check.keywords[token.symbol.index()] } else { None }
    }

    fn keyword(&self) -> Option<Keyword> {
        self.keyword_of(self.peek())
    }

    fn is_name(&self, token: &Token) -> bool {
        token.kind == TokenKind::Ident && self.keyword_of(token).is_none()
    }

    fn eat(&mut self, punct: Punct) -> bool {
        let found = self.peek().is(punct);
        self.at += usize::from(found);
        found
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        let found = self.keyword() == Some(keyword);
        self.at += usize::from(found);
        found
    }

    fn eat_name(&mut self) -> Option<Symbol> {
        self.is_name(self.peek()).then(|| self.advance().symbol)
    }

    fn expected(&self, what: &str) -> Error {
        Error::new(
            self.loc(),
            format!("expected {what}, found {}", self.check.tables.symbols.describe(self.peek())),
        )
    }

    fn expect(&mut self, punct: Punct) -> Result<()> {
        if self.eat(punct) {
            return Ok(());
        }
        match self.tokens[..self.at].last() {
            // What is missing at the end of a line is reported there, not on the next line.
            Some(last) if last.loc.line != self.loc().line || self.peek().kind == TokenKind::End => {
                let length = if last.expanded { 0 } else { self.check.tables.symbols.spelling(last).len() };
                fail!(
                    Loc { column: last.loc.column + length as u32, ..last.loc },
                    "expected '{}'",
                    punct.spelling()
                )
            }
            _ => Err(self.expected(&format!("'{}'", punct.spelling()))),
        }
    }

    fn expect_name(&mut self) -> Result<Symbol> {
        self.eat_name().ok_or_else(|| self.expected("a name"))
    }

    fn parenthesised<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Punct::LParen)?;
        let result = inner(self)?;
        self.expect(Punct::RParen)?;
        Ok(result)
    }

    /// Runs a part of the grammar that can contain itself. Every cycle of calls passes through here.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::NESTING {
            let error =
                Error::new(self.loc(), format!("the program is nested more than {} deep", limits::NESTING));
            self.check.diagnostics.fatal(error.clone());
            return Err(error);
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Runs `inner` in a scope of its own.
    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check.scopes.enter();
        let result = inner(self);
        self.check.scopes.leave();
        result
    }

    /// Parses one statement or declaration; on an error, reports it and skips to the end of the construct.
    fn recovering(&mut self, inner: impl FnOnce(&mut Self) -> Result<()>) {
        let start = self.at;
        let Err(error) = inner(self) else { return };
        self.check.diagnostics.error(error);
        if self.is_finished() {
            return;
        }
        let (failed_at, mut open) = (std::mem::replace(&mut self.at, start), 0usize);
        while self.peek().kind != TokenKind::End
            && !(open == 0 && self.at > start && self.peek().is(Punct::RBrace))
        {
            let ends = match self.advance().kind {
                TokenKind::Punct(Punct::LBrace) => {
                    open += 1;
                    false
                }
                TokenKind::Punct(Punct::RBrace) => {
                    open = open.saturating_sub(1);
                    self.peek().starts_line && self.keyword() != Some(Keyword::Else)
                }
                // A `for` has semicolons of its own, and they are rarely at the end of a line.
                kind => kind == TokenKind::Punct(Punct::Semicolon) && self.peek().starts_line,
            };
            if ends && open == 0 && self.at >= failed_at {
                break;
            }
        }
    }
}
