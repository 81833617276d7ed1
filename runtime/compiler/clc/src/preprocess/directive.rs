//! Directives other than `#include`: conditionals, definitions, line control and pragmas.

use super::{Pragma, Preprocessor};
use crate::diagnostics::{Result, fail};
use crate::source::{Loc, View};
use crate::token::{Punct, Token, TokenKind};

/// An `#if` whose `#endif` has not been reached.
pub struct Conditional {
    pub loc: Loc,
    taken: bool,
    in_else: bool,
}

impl Preprocessor<'_> {
    /// Carries out the directive whose `#` has just been read.
    pub(super) fn directive(&mut self) -> Result<()> {
        let (lexer, symbols) = self.lexer();
        let name = lexer.next_in_line(symbols)?;
        let mut line = lexer.rest_of_line(symbols)?;
        match self.symbols.spelling(&name) {
            b"" | b"ident" => Ok(()),
            b"pragma" => self.pragma(line, name.loc),
            [b'0'..=b'9', ..] => {
                line.insert(0, name);
                self.set_line(&line, name.loc)
            }
            _ if self.verbatim => fail!(name.loc, "preprocessed text cannot hold this directive"),
            b"define" => self.define(self.macro_name(&line, name.loc)?, &line[1..]),
            b"undef" => {
                self.set_macro(self.macro_name(&line, name.loc)?.symbol, None);
                Ok(())
            }
            b"include" => self.include(&line, name.loc),
            b"if" | b"ifdef" | b"ifndef" => {
                let taken = self.test(&name, &line)?;
                self.file().conditionals.push(Conditional { loc: name.loc, taken, in_else: false });
                if taken { Ok(()) } else { self.skip_groups() }
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" => {
                if self.next_group(&name, &line)? {
                    Ok(())
                } else {
                    self.skip_groups()
                }
            }
            b"line" => {
                let line = self.expand_all(&line, name.loc)?;
                self.set_line(&line, name.loc)
            }
            b"error" => fail!(name.loc, "#error {}", String::from_utf8_lossy(&self.symbols.join(&line))),
            b"warning" => {
                self.diagnostics.warn(name.loc, String::from_utf8_lossy(&self.symbols.join(&line)));
                Ok(())
            }
            _ => fail!(name.loc, "unknown directive {}", self.symbols.describe(&name)),
        }
    }

    fn macro_name<'t>(&self, line: &'t [Token], loc: Loc) -> Result<&'t Token> {
        match line.first() {
            Some(name) if name.kind == TokenKind::Ident && self.symbols.bytes(name.symbol) != b"defined" => {
                Ok(name)
            }
            other => fail!(other.map_or(loc, |token| token.loc), "expected a macro name"),
        }
    }

    /// Whether the group after a conditional directive is to be compiled.
    fn test(&mut self, directive: &Token, line: &[Token]) -> Result<bool> {
        let wanted = match self.symbols.spelling(directive) {
            b"else" => return Ok(true),
            b"if" | b"elif" => return self.condition(line, directive.loc),
            name => !name.ends_with(b"ndef"),
        };
        Ok(self.find_macro(self.macro_name(line, directive.loc)?)?.is_some() == wanted)
    }

    /// Handles `#elif`, `#else` or `#endif`, and says whether the text after it is compiled.
    fn next_group(&mut self, directive: &Token, line: &[Token]) -> Result<bool> {
        let Some(mut open) = self.file().conditionals.pop() else {
            fail!(directive.loc, "#{} without #if", self.symbols.name(directive.symbol));
        };
        match self.symbols.name(directive.symbol) {
            "endif" => return Ok(true),
            name if open.in_else => fail!(directive.loc, "#{name} after #else"),
            name => open.in_else = name == "else",
        }
        let enter = !open.taken && self.test(directive, line)?;
        open.taken |= enter;
        self.file().conditionals.push(open);
        Ok(enter)
    }

    /// Passes over groups of the innermost conditional until one is taken or the conditional ends.
    fn skip_groups(&mut self) -> Result<()> {
        let mut depth = 0usize;
        while self.file().lexer.skip_to_directive()? {
            let (lexer, symbols) = self.lexer();
            let name = lexer.next_in_line(symbols)?;
            match symbols.spelling(&name) {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"endif" if depth > 0 => depth -= 1,
                b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" if depth == 0 => {
                    let line = lexer.rest_of_line(symbols)?;
                    if self.next_group(&name, &line)? {
                        break;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn set_line(&mut self, line: &[Token], loc: Loc) -> Result<()> {
        let digits = line.first().filter(|token| token.kind == TokenKind::Number);
        let Some(number) = digits.and_then(|token| self.symbols.name(token.symbol).parse::<u32>().ok())
        else {
            fail!(loc, "expected a line number");
        };
        let here = self.file().lexer.loc();
        let mut view =
            View { line_offset: number.wrapping_sub(here.line + 1), ..self.sources.view(here).clone() };
        match line.get(1) {
            Some(name) if name.kind == TokenKind::Str => {
                view.name = String::from_utf8_lossy(&self.string_value(name)?).into();
            }
            Some(other) => fail!(other.loc, "expected a file name in quotes"),
            None => {}
        }
        self.file().lexer.view = self.sources.add(view);
        Ok(())
    }

    /// Carries out the preprocessor's own pragmas, and keeps those that the parser may know.
    pub(super) fn pragma(&mut self, mut tokens: Vec<Token>, loc: Loc) -> Result<()> {
        match tokens.first().map_or(&b""[..], |first| self.symbols.spelling(first)) {
            b"once" => {
                let path = self.file().path.clone();
                self.included_once.insert(path);
                return Ok(());
            }
            b"push_macro" => return self.save_or_restore_macro(&tokens[1..], true),
            b"pop_macro" => return self.save_or_restore_macro(&tokens[1..], false),
            b"unroll" | b"pack" => {
                let operands = self.expand_all(&tokens[1..], loc)?;
                tokens.splice(1.., operands.into_iter().map(|token| Token { space_before: true, ..token }));
            }
            b"OPENCL" | b"STDC" | b"nounroll" | b"clang" | b"GCC" => {}
            _ => return Ok(()),
        }
        self.spend_bytes(tokens.iter().map(|token| self.symbols.spelling(token).len()).sum(), loc)?;
        if tokens.iter().all(|token| token.kind != TokenKind::Stray) {
            self.output.pragmas.push(Pragma { before: self.output.tokens.len(), loc, tokens });
        }
        Ok(())
    }

    fn save_or_restore_macro(&mut self, operands: &[Token], save: bool) -> Result<()> {
        let [open, name @ Token { kind: TokenKind::Str, .. }, close] = operands else { return Ok(()) };
        if !open.is(Punct::LParen) || !close.is(Punct::RParen) {
            return Ok(());
        }
        let symbol = self.symbols.intern(&self.string_value(name)?);
        if save {
            let value = self.find_macro(&Token { symbol, ..*name })?;
            self.saved_macros.entry(symbol).or_default().push(value);
        } else if let Some(value) = self.saved_macros.get_mut(&symbol).and_then(Vec::pop) {
            self.set_macro(symbol, value);
        }
        Ok(())
    }
}
