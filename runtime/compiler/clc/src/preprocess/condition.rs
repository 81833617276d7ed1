//! The expressions of `#if`, evaluated in 64-bit integers, and queries such as `__has_include`.

use super::Preprocessor;
use super::predefined::Query;
use crate::diagnostics::{Result, fail};
use crate::literal::{self, Number};
use crate::source::Loc;
use crate::token::{Punct, Symbols, Token, TokenKind};
use crate::{check, limits, parse};

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, line: &[Token], loc: Loc) -> Result<bool> {
        self.push_list(line, line.last().map_or(loc, |last| last.loc));
        let mut tokens = Vec::with_capacity(line.len() + 1);
        while tokens.last().is_none_or(|last: &Token| last.kind != TokenKind::End) {
            let mut token = self.next_expanded()?;
            if token.kind == TokenKind::Ident && self.symbols.bytes(token.symbol) == b"defined" {
                let digit = if self.defined_operand()? { b"1" } else { b"0" };
                token = Token::new(TokenKind::Number, self.symbols.intern(digit), token.loc);
            }
            tokens.push(token);
        }
        let mut evaluator = Evaluator { symbols: self.symbols, tokens: &tokens, depth: 0 };
        let value = evaluator.sequence(true)?;
        match evaluator.tokens[0] {
            Token { kind: TokenKind::End, .. } => Ok(value.bits != 0),
            extra => fail!(extra.loc, "expected an operator, found {}", self.symbols.describe(&extra)),
        }
    }

    fn defined_operand(&mut self) -> Result<bool> {
        let first = self.next_raw()?;
        let name = if first.is(Punct::LParen) { self.next_raw()? } else { first };
        if name.kind != TokenKind::Ident || first.is(Punct::LParen) && !self.next_raw()?.is(Punct::RParen) {
            fail!(first.loc, "'defined' takes one macro name");
        }
        Ok(self.find_macro(&name)?.is_some())
    }

    pub(super) fn query(&mut self, query: Query, name: &Token) -> Result<bool> {
        let mut operand = Vec::new();
        let opened = self.next_raw()?.is(Punct::LParen);
        loop {
            match self.next_raw()? {
                token if !opened || token.kind == TokenKind::End => {
                    fail!(name.loc, "{} takes an operand in parentheses", self.symbols.describe(name))
                }
                token if token.is(Punct::RParen) => break,
                token => operand.push(token),
            }
        }
        let word = String::from_utf8_lossy(&self.symbols.join(&operand)).into_owned();
        Ok(match query {
            Query::Include => {
                let header = self.header_name(&operand, name.loc)?;
                self.find_header(&header).is_some()
            }
            Query::Attribute => parse::is_known_attribute(&word),
            Query::Builtin => check::is_compiler_builtin(&word),
            Query::Feature => matches!(&*word, "c_static_assert" | "c_alignof" | "c_generic_selections"),
        })
    }
}

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    unsigned: bool,
}

impl Value {
    fn signed(value: impl Into<i64>) -> Self {
        Self { bits: value.into() as u64, unsigned: false }
    }
}

/// Recursive descent. `live` is false in operands that are not evaluated, where division by zero is allowed.
struct Evaluator<'t> {
    symbols: &'t Symbols,
    /// Always ends with `End`, which is never consumed.
    tokens: &'t [Token],
    depth: usize,
}

impl Evaluator<'_> {
    fn eat(&mut self, punct: Punct) -> bool {
        let found = self.tokens[0].is(punct);
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn expect(&mut self, punct: Punct) -> Result<()> {
        if !self.eat(punct) {
            fail!(self.tokens[0].loc, "expected '{}' in this condition", punct.spelling());
        }
        Ok(())
    }

    fn nested(&mut self, live: bool, part: fn(&mut Self, bool) -> Result<Value>) -> Result<Value> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            fail!(self.tokens[0].loc, "this condition is nested more than {} deep", limits::NESTING);
        }
        let value = part(self, live)?;
        self.depth -= 1;
        Ok(value)
    }

    fn sequence(&mut self, live: bool) -> Result<Value> {
        loop {
            let value = self.conditional(live)?;
            if !self.eat(Punct::Comma) {
                return Ok(value);
            }
        }
    }

    fn conditional(&mut self, live: bool) -> Result<Value> {
        let test = self.binary(1, live)?;
        if !self.eat(Punct::Question) {
            return Ok(test);
        }
        let chosen = test.bits != 0;
        let then = self.nested(live && chosen, Self::sequence)?;
        self.expect(Punct::Colon)?;
        let otherwise = self.nested(live && !chosen, Self::conditional)?;
        Ok(Value { unsigned: then.unsigned || otherwise.unsigned, ..if chosen { then } else { otherwise } })
    }

    fn binary(&mut self, weakest: u8, live: bool) -> Result<Value> {
        let mut left = self.unary(live)?;
        while let Token { kind: TokenKind::Punct(operator), loc, .. } = self.tokens[0]
            && let Some(precedence) = operator.precedence().filter(|&precedence| precedence >= weakest)
        {
            self.eat(operator);
            let decided = operator == if left.bits == 0 { Punct::AmpAmp } else { Punct::PipePipe };
            let right = self.binary(precedence + 1, live && !decided)?;
            left = match apply(operator, left, right) {
                Some(value) => value,
                None if live => fail!(loc, "division by zero in this condition"),
                None => left,
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Result<Value> {
        let (token, rest) = (self.tokens[0], &self.tokens[1..]);
        if !rest.is_empty() {
            self.tokens = rest;
        }
        match token.kind {
            TokenKind::Punct(operator @ (Punct::Plus | Punct::Minus | Punct::Tilde | Punct::Bang)) => {
                let operand = self.nested(live, Self::unary)?;
                Ok(match operator {
                    Punct::Minus => Value { bits: operand.bits.wrapping_neg(), ..operand },
                    Punct::Tilde => Value { bits: !operand.bits, ..operand },
                    Punct::Bang => Value::signed(operand.bits == 0),
                    _ => operand,
                })
            }
            TokenKind::Punct(Punct::LParen) => {
                let value = self.nested(live, Self::sequence)?;
                self.expect(Punct::RParen).map(|()| value)
            }
            TokenKind::Ident => Ok(Value::signed(self.symbols.bytes(token.symbol) == b"true")),
            TokenKind::Char => literal::character(self.symbols.bytes(token.symbol))
                .map(Value::signed)
                .or_else(|message| fail!(token.loc, "{message}")),
            TokenKind::Number => {
                let text = self.symbols.name(token.symbol);
                match literal::number(text) {
                    Ok(Number::Int(bits, _)) => {
                        Ok(Value { bits, unsigned: text.contains(['u', 'U']) || bits >> 63 != 0 })
                    }
                    Ok(Number::Float(..)) => {
                        fail!(token.loc, "a condition cannot hold a floating-point number")
                    }
                    Err(message) => fail!(token.loc, "{message}"),
                }
            }
            _ => fail!(
                token.loc,
                "expected a value in this condition, found {}",
                self.symbols.describe(&token)
            ),
        }
    }
}

/// `None` on division by zero.
fn apply(operator: Punct, left: Value, right: Value) -> Option<Value> {
    let is_shift = matches!(operator, Punct::Shl | Punct::Shr);
    let unsigned = left.unsigned || right.unsigned && !is_shift;
    let widen = |value: Value| if unsigned { i128::from(value.bits) } else { i128::from(value.bits as i64) };
    let (a, b) = (widen(left), widen(right));
    let wide = match operator {
        Punct::PipePipe => return Some(Value::signed(a != 0 || b != 0)),
        Punct::AmpAmp => return Some(Value::signed(a != 0 && b != 0)),
        Punct::EqEq => return Some(Value::signed(a == b)),
        Punct::BangEq => return Some(Value::signed(a != b)),
        Punct::Less => return Some(Value::signed(a < b)),
        Punct::Greater => return Some(Value::signed(a > b)),
        Punct::LessEq => return Some(Value::signed(a <= b)),
        Punct::GreaterEq => return Some(Value::signed(a >= b)),
        Punct::Pipe => a | b,
        Punct::Caret => a ^ b,
        Punct::Amp => a & b,
        Punct::Shl => a << right.bits.min(64),
        Punct::Shr => a >> right.bits.min(64),
        Punct::Plus => a + b,
        Punct::Minus => a - b,
        Punct::Star => a.wrapping_mul(b),
        Punct::Slash => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    };
    Some(Value { bits: wide as u64, unsigned })
}
