//! Macro definitions and their expansion.
//!
//! Tokens of a macro's body take the position of the outermost use, and arguments keep their own,
//! so diagnostics and line information always point at the code that the user was writing.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::predefined::{self, Dynamic};
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::token::{Punct, Symbol, Token, TokenKind};
use crate::{lex, limits, literal};

/// What the preprocessor knows about one identifier.
#[derive(Clone, Default)]
pub struct Definition {
    /// The table of predefined macros has been consulted, or has been overridden.
    known: bool,
    pub expanding: bool,
    value: Option<Rc<Macro>>,
}

pub enum Macro {
    Dynamic(Dynamic),
    Text { parameters: Option<Parameters>, body: Vec<Piece> },
}

#[derive(Clone, Copy, PartialEq)]
pub struct Parameters {
    count: usize,
    variadic: bool,
}

#[derive(Clone, Copy)]
pub struct Piece {
    token: Token,
    parameter: Option<usize>,
    /// `#` stands before this parameter.
    stringify: bool,
    /// `##` stands before this piece.
    paste: bool,
    /// Inside `__VA_OPT__(...)`.
    optional: bool,
}

impl Preprocessor<'_> {
    fn definition(&mut self, name: Symbol) -> &mut Definition {
        if self.macros.len() <= name.index() {
            self.macros.resize(self.symbols.len() * 2, Definition::default());
        }
        &mut self.macros[name.index()]
    }

    pub(super) fn set_macro(&mut self, name: Symbol, value: Option<Rc<Macro>>) {
        let definition = self.definition(name);
        (definition.known, definition.value) = (true, value);
    }

    pub(super) fn find_macro(&mut self, name: &Token) -> Result<Option<Rc<Macro>>> {
        if !self.definition(name.symbol).known {
            let spelling = self.symbols.name(name.symbol);
            let value = if let Some(dynamic) = Dynamic::named(spelling) {
                Some(Macro::Dynamic(dynamic))
            } else if let Some(text) = predefined::definition(spelling, self.options) {
                let tokens = self.tokenise(text.as_bytes(), name.loc)?;
                Some(self.parse_macro(&tokens)?)
            } else {
                None
            };
            self.set_macro(name.symbol, value.map(Rc::new));
        }
        Ok(self.macros[name.symbol.index()].value.clone())
    }

    /// Carries out `#define`, given what follows the name.
    pub(super) fn define(&mut self, name: &Token, rest: &[Token]) -> Result<()> {
        let value = self.parse_macro(rest)?;
        let previous = self.definition(name.symbol).value.take();
        // Tokens of a predefined macro carry no spacing of their own, so spacing is not compared.
        if previous.is_some_and(|previous| !previous.same_as(&value)) {
            self.diagnostics.warn(name.loc, format!("macro {} is redefined", self.symbols.describe(name)));
        }
        self.set_macro(name.symbol, Some(Rc::new(value)));
        Ok(())
    }

    fn parse_macro(&mut self, mut tokens: &[Token]) -> Result<Macro> {
        let mut names = FxHashMap::default();
        let mut parameters = None;
        if tokens.first().is_some_and(|open| open.is(Punct::LParen) && !open.space_before) {
            let Some(close) = tokens.iter().position(|token| token.is(Punct::RParen)) else {
                fail!(tokens[0].loc, "this list of macro parameters is not closed");
            };
            parameters = Some(self.parse_parameters(&tokens[1..close], tokens[0].loc, &mut names)?);
            tokens = &tokens[close + 1..];
        }
        let mut body: Vec<Piece> = Vec::with_capacity(tokens.len());
        let (mut stringify, mut paste) = (None, None);
        let variadic = parameters.is_some_and(|parameters| parameters.variadic);
        // The parentheses that are open from a `__VA_OPT__` on, with one more for the word itself.
        let mut optional_depth = 0usize;
        for &token in tokens {
            if variadic && optional_depth == 0 && self.symbols.spelling(&token) == b"__VA_OPT__" {
                optional_depth = 1;
                continue;
            } else if optional_depth > 0 {
                let before = optional_depth;
                optional_depth =
                    before + usize::from(token.is(Punct::LParen)) - usize::from(token.is(Punct::RParen));
                if before == 1 || optional_depth == 1 {
                    optional_depth = if optional_depth == 2 { 2 } else { 0 };
                    continue;
                }
            }
            let parameter = names.get(&token.symbol).copied().filter(|_| token.kind == TokenKind::Ident);
            if stringify.is_some() && parameter.is_none() {
                break;
            } else if token.is(Punct::Hash) && parameters.is_some() {
                stringify = Some(token);
            } else if token.is(Punct::HashHash) {
                paste = Some(token);
                if body.is_empty() {
                    break;
                }
            } else {
                let token = Token { space_before: stringify.unwrap_or(token).space_before, ..token };
                let (stringify, paste) = (stringify.take().is_some(), paste.take().is_some());
                body.push(Piece { token, parameter, stringify, paste, optional: optional_depth > 0 });
            }
        }
        match (stringify, paste) {
            (Some(hash), _) => fail!(hash.loc, "'#' must be followed by a macro parameter"),
            (_, Some(paste)) => fail!(paste.loc, "'##' cannot stand at either end of a macro"),
            _ => Ok(Macro::Text { parameters, body }),
        }
    }

    fn parse_parameters(
        &mut self,
        list: &[Token],
        loc: Loc,
        names: &mut FxHashMap<Symbol, usize>,
    ) -> Result<Parameters> {
        let mut variadic = false;
        for parameter in list.split(|token| token.is(Punct::Comma)).filter(|_| !list.is_empty()) {
            let name = match parameter {
                _ if variadic => fail!(loc, "'...' must be the last macro parameter"),
                [name] if name.kind == TokenKind::Ident => name.symbol,
                [name, dots] if name.kind == TokenKind::Ident && dots.is(Punct::Ellipsis) => name.symbol,
                [dots] if dots.is(Punct::Ellipsis) => self.symbols.intern(b"__VA_ARGS__"),
                _ => fail!(parameter.first().map_or(loc, |token| token.loc), "expected a macro parameter"),
            };
            variadic = parameter.last().is_some_and(|last| last.is(Punct::Ellipsis));
            if names.insert(name, names.len()).is_some() {
                fail!(parameter[0].loc, "macro parameter '{}' is repeated", self.symbols.name(name));
            }
        }
        Ok(Parameters { count: names.len(), variadic })
    }

    /// The next token that is not a use of a macro.
    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let mut token = self.next_raw()?;
            if token.kind != TokenKind::Ident || token.never_expand || self.verbatim {
                return Ok(token);
            }
            let Some(value) = self.find_macro(&token)? else { return Ok(token) };
            if self.macros[token.symbol.index()].expanding {
                token.never_expand = true;
                return Ok(token);
            }
            let (parameters, body) = match &*value {
                Macro::Dynamic(dynamic) => return self.dynamic_value(*dynamic, token),
                Macro::Text { parameters, body } => (*parameters, body),
            };
            let mut arguments = Vec::new();
            if let Some(parameters) = parameters {
                let open = self.next_raw()?;
                if !open.is(Punct::LParen) {
                    self.pending.push(open);
                    return Ok(token);
                }
                arguments = self.arguments(&token, parameters)?;
            }
            let variadic = parameters.is_some_and(|parameters| parameters.variadic);
            let mut replacement = self.substitute(body, &arguments, variadic, token.loc)?;
            if let Some(first) = replacement.first_mut() {
                first.space_before = token.space_before;
            }
            self.macros[token.symbol.index()].expanding = true;
            self.pending.push(Token { kind: TokenKind::MacroEnd, ..token });
            self.pending.extend(replacement.iter().rev().map(|&token| Token { expanded: true, ..token }));
        }
    }

    /// Expands a list of tokens as though nothing followed it.
    pub(super) fn expand_all(&mut self, tokens: &[Token], loc: Loc) -> Result<Vec<Token>> {
        self.spent.nesting += 1;
        if self.spent.nesting > limits::NESTING {
            fail!(loc, "macro arguments are nested more than {} deep", limits::NESTING);
        }
        self.push_list(tokens, loc);
        let mut expanded = Vec::with_capacity(tokens.len());
        loop {
            match self.next_expanded()? {
                Token { kind: TokenKind::End, .. } => break,
                token => expanded.push(token),
            }
        }
        self.spent.nesting -= 1;
        Ok(expanded)
    }

    /// Makes `tokens` the next to be read, followed by `End`.
    pub(super) fn push_list(&mut self, tokens: &[Token], loc: Loc) {
        self.pending.push(Token::end(loc));
        self.pending.extend(tokens.iter().rev());
    }

    fn spend_tokens(&mut self, count: usize, loc: Loc) -> Result<()> {
        self.spent.macro_tokens += count;
        if self.spent.macro_tokens > limits::MACRO_TOKENS {
            fail!(loc, "macro expansion produces more than {} tokens", limits::MACRO_TOKENS);
        }
        Ok(())
    }

    fn arguments(&mut self, name: &Token, parameters: Parameters) -> Result<Vec<Vec<Token>>> {
        let (mut arguments, mut current) = (Vec::with_capacity(parameters.count), Vec::new());
        let mut depth = 0usize;
        loop {
            let mut token = self.next_raw()?;
            self.spend_tokens(1, name.loc)?;
            let takes_rest = parameters.variadic && arguments.len() + 1 == parameters.count;
            match token.kind {
                TokenKind::End => {
                    fail!(name.loc, "the arguments of macro {} are not closed", self.symbols.describe(name))
                }
                TokenKind::Punct(Punct::RParen) if depth == 0 => break,
                TokenKind::Punct(Punct::RParen) => depth -= 1,
                TokenKind::Punct(Punct::LParen) => depth += 1,
                TokenKind::Punct(Punct::Comma) if depth == 0 && !takes_rest => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                TokenKind::Ident => token.never_expand |= self.definition(token.symbol).expanding,
                _ => {}
            }
            current.push(token);
        }
        if parameters.count > 0 || !arguments.is_empty() || !current.is_empty() {
            arguments.push(current);
        }
        if parameters.variadic && arguments.len() + 1 == parameters.count {
            arguments.push(Vec::new());
        }
        if arguments.len() != parameters.count {
            let (macro_name, given) = (self.symbols.describe(name), arguments.len());
            fail!(name.loc, "macro {macro_name} takes {} arguments, not {given}", parameters.count);
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        body: &[Piece],
        arguments: &[Vec<Token>],
        variadic: bool,
        loc: Loc,
    ) -> Result<Vec<Token>> {
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::with_capacity(body.len());
        // Where the left operand of a `##` starts in `output`; it may be empty.
        let mut operand_start = 0;
        for (index, piece) in body.iter().enumerate() {
            let pasted = piece.paste || body.get(index + 1).is_some_and(|next| next.paste);
            let tokens: &[Token] = match piece.parameter {
                _ if piece.optional && arguments.last().is_none_or(Vec::is_empty) => &[],
                None => &[Token { loc, ..piece.token }],
                Some(parameter) if piece.stringify => &[self.stringify(&arguments[parameter], loc)?],
                Some(parameter) if pasted => &arguments[parameter],
                Some(parameter) => match &mut expanded[parameter] {
                    Some(tokens) => tokens,
                    empty => empty.insert(self.expand_all(&arguments[parameter], loc)?),
                },
            };
            self.spend_tokens(tokens.len().max(1), loc)?;
            if !piece.paste {
                operand_start = output.len();
            }
            let is_rest = variadic && piece.parameter == Some(arguments.len() - 1);
            match (output[operand_start..].last_mut(), tokens) {
                // `, ## __VA_ARGS__` drops the comma when there are no further arguments.
                (Some(comma), _) if is_rest && comma.is(Punct::Comma) => {
                    output.truncate(output.len() - usize::from(tokens.is_empty()));
                    output.extend_from_slice(tokens);
                }
                (_, []) => {}
                (Some(left), [right, rest @ ..]) => {
                    *left = self.paste(left, right, loc)?;
                    output.extend_from_slice(rest);
                }
                (None, [first, rest @ ..]) => {
                    output.push(Token { space_before: piece.token.space_before, ..*first });
                    output.extend_from_slice(rest);
                }
            }
        }
        Ok(output)
    }

    fn paste(&mut self, left: &Token, right: &Token, loc: Loc) -> Result<Token> {
        let text = [self.symbols.spelling(left), self.symbols.spelling(right)].concat();
        self.spend_bytes(text.len(), loc)?;
        let (kind, length) = lex::classify(&text);
        if length != text.len() {
            fail!(loc, "pasting gives '{}', which is not one token", String::from_utf8_lossy(&text));
        }
        Ok(Token { space_before: left.space_before, ..Token::new(kind, self.symbols.intern(&text), loc) })
    }

    fn stringify(&mut self, tokens: &[Token], loc: Loc) -> Result<Token> {
        let mut text = vec![b'"'];
        for (index, token) in tokens.iter().enumerate() {
            self.spend_bytes(self.symbols.spelling(token).len(), loc)?;
            if token.space_before && index > 0 {
                text.push(b' ');
            }
            match token.kind {
                TokenKind::Str | TokenKind::Char => {
                    literal::escape_into(&mut text, self.symbols.spelling(token))
                }
                _ => text.extend_from_slice(self.symbols.spelling(token)),
            }
        }
        text.push(b'"');
        if lex::classify(&text) != (TokenKind::Str, text.len()) {
            fail!(loc, "'#' does not give a valid string literal here");
        }
        Ok(Token::new(TokenKind::Str, self.symbols.intern(&text), loc))
    }

    fn dynamic_value(&mut self, dynamic: Dynamic, name: Token) -> Result<Token> {
        let number = |value: u32| (TokenKind::Number, value.to_string().into_bytes());
        let (kind, text) = match dynamic {
            Dynamic::File => (TokenKind::Str, literal::quote(self.sources.view(name.loc).name.as_bytes())),
            Dynamic::Line => number(self.sources.line(name.loc)),
            Dynamic::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Dynamic::Query(query) => number(self.query(query, &name)?.into()),
        };
        self.spend_bytes(text.len(), name.loc)?;
        Ok(Token { kind, symbol: self.symbols.intern(&text), expanded: true, ..name })
    }
}

impl Macro {
    fn same_as(&self, other: &Self) -> bool {
        let key = |piece: &Piece| (piece.token.kind, piece.token.symbol, piece.stringify, piece.paste);
        match (self, other) {
            (
                Self::Text { parameters, body },
                Self::Text { parameters: other_parameters, body: other_body },
            ) => parameters == other_parameters && body.iter().map(key).eq(other_body.iter().map(key)),
            _ => false,
        }
    }
}
