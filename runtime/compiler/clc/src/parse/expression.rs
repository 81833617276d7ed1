//! Expressions. Binary operators are parsed by precedence climbing.

use smallvec::SmallVec;

use super::{Keyword, Parser};
use crate::check::note_harmless_use;
use crate::diagnostics::{Error, Result, fail};
use crate::source::Loc;
use crate::token::{Punct, Symbol, TokenKind};
use crate::tree::ExprRef;
use crate::types::{Qualified, Type};
use crate::{limits, literal};

type Operands<'a> = SmallVec<[ExprRef<'a>; 4]>;

impl<'a> Parser<'_, 'a> {
    pub(super) fn expression(&mut self) -> Result<ExprRef<'a>> {
        let first = self.assignment()?;
        if !self.peek().is(Punct::Comma) {
            return Ok(first);
        }
        let (loc, mut operands) = (self.advance().loc, self.operands()?);
        operands.insert(0, first);
        self.check.sequence(&mut operands, loc)
    }

    /// One or more expressions with commas between them.
    fn operands(&mut self) -> Result<Operands<'a>> {
        let mut operands = Operands::new();
        loop {
            operands.push(self.assignment()?);
            if !self.eat(Punct::Comma) {
                return Ok(operands);
            }
        }
    }

    fn arguments(&mut self) -> Result<Operands<'a>> {
        if self.peek().is(Punct::RParen) { Ok(Operands::new()) } else { self.operands() }
    }

    pub(super) fn integer_constant(&mut self) -> Result<i128> {
        let expr = self.nested(Self::conditional)?;
        self.check.integer_constant(expr)
    }

    /// Refuses a tree so tall that walking it could exhaust the stack.
    fn bounded(&mut self, expr: ExprRef<'a>) -> Result<ExprRef<'a>> {
        if expr.height > limits::EXPRESSION_HEIGHT {
            fail!(self.loc(), "this expression is more than {} operations deep", limits::EXPRESSION_HEIGHT);
        }
        self.tallest = self.tallest.max(expr.height);
        Ok(expr)
    }

    pub(super) fn assignment(&mut self) -> Result<ExprRef<'a>> {
        let expr = self.nested(Self::unbounded_assignment)?;
        self.bounded(expr)
    }

    fn unbounded_assignment(&mut self) -> Result<ExprRef<'a>> {
        let place = self.conditional()?;
        let operator = match self.peek().kind {
            TokenKind::Punct(Punct::Eq) => None,
            TokenKind::Punct(punct) if let Some(operator) = punct.assigning() => Some(operator),
            _ => return Ok(place),
        };
        let (loc, mut value) = (self.advance().loc, self.assignment()?);
        if let Some(operator) = operator {
            value = self.check.binary(operator, self.check.current(place, loc)?, value, loc)?;
        }
        self.check.assign(place, value, false, loc)
    }

    fn conditional(&mut self) -> Result<ExprRef<'a>> {
        let mut last = self.binary(1)?;
        // A chain of alternatives is gathered in a loop, so that its length is not a depth of nesting.
        let mut arms = Vec::new();
        while self.peek().is(Punct::Question) {
            let loc = self.advance().loc;
            let then = if self.peek().is(Punct::Colon) { None } else { Some(self.expression()?) };
            arms.push((last, then, loc));
            self.expect(Punct::Colon)?;
            last = self.binary(1)?;
        }
        arms.into_iter().try_rfold(last, |otherwise, (test, then, loc)| {
            let chosen = match then {
                Some(then) => self.check.conditional(test, then, otherwise, loc)?,
                None => self.check.or_else(test, otherwise, loc)?,
            };
            self.bounded(chosen)
        })
    }

    fn binary(&mut self, weakest: u8) -> Result<ExprRef<'a>> {
        let mut left = self.unary()?;
        while let TokenKind::Punct(operator) = self.peek().kind
            && let Some(precedence) = operator.precedence().filter(|&precedence| precedence >= weakest)
        {
            let (loc, right) = (self.advance().loc, self.binary(precedence + 1)?);
            let result = self.check.binary(operator, left, right, loc)?;
            left = self.bounded(result)?;
        }
        Ok(left)
    }

    fn at_parenthesised_type(&self) -> bool {
        self.peek().is(Punct::LParen) && self.starts_type(self.ahead(1))
    }

    fn unary(&mut self) -> Result<ExprRef<'a>> {
        use Punct::{Amp, Bang, Minus, MinusMinus, Plus, PlusPlus, Star, Tilde};
        let loc = self.loc();
        if let TokenKind::Punct(
            operator @ (Plus | Minus | Tilde | Bang | Star | Amp | PlusPlus | MinusMinus),
        ) = self.peek().kind
        {
            self.advance();
            let operand = self.nested(Self::unary)?;
            return match operator {
                Star => self.check.dereference(operand, loc),
                Amp => self.check.address_of(operand, loc),
                PlusPlus => self.check.step(Plus, operand, false, loc),
                MinusMinus => self.check.step(Minus, operand, false, loc),
                _ => self.check.unary(operator, operand, loc),
            };
        } else if self.at_parenthesised_type() {
            let declared = self.parenthesised(Self::type_name)?;
            return self.nested(|parser| parser.after_type(declared, loc));
        }
        match self.keyword() {
            Some(keyword @ (Keyword::Sizeof | Keyword::Alignof | Keyword::VecStep)) => {
                self.nested(|parser| parser.measure(keyword))
            }
            Some(Keyword::Ignored) => {
                self.advance();
                self.nested(Self::unary)
            }
            _ => {
                let primary = self.primary()?;
                self.postfix(primary)
            }
        }
    }

    /// A cast, compound literal or vector literal, after its parenthesised type.
    fn after_type(&mut self, declared: Qualified<'a>, loc: Loc) -> Result<ExprRef<'a>> {
        let ty = declared.ty;
        let literal = if self.peek().is(Punct::LBrace) {
            let written = self.initializer()?;
            self.check.compound_literal(declared, written, loc)?
        } else if ty.is_vector()
            && self.peek().is(Punct::LParen)
            && !self.ahead(1).is(Punct::LBrace)
            && !self.at_parenthesised_type()
        {
            match self.parenthesised(Self::operands)?[..] {
                // With one operand this is a cast, unless what follows can only apply to the vector.
                [only]
                    if matches!(only.ty, Type::Scalar(_))
                        && (self.peek().is(Punct::Dot) || self.peek().is(Punct::LBracket)) =>
                {
                    self.check.cast(only, ty, loc)?
                }
                [only] => {
                    let operand = self.postfix(only)?;
                    return self.check.cast(operand, ty, loc);
                }
                ref operands => self.check.compose(ty, operands, false, loc)?,
            }
        } else {
            let operand = self.unary()?;
            return self.check.cast(operand, ty, loc);
        };
        self.postfix(literal)
    }

    /// `sizeof`, `_Alignof` or `vec_step`.
    fn measure(&mut self, keyword: Keyword) -> Result<ExprRef<'a>> {
        let loc = self.advance().loc;
        let of_expression = |expr: ExprRef<'a>| {
            note_harmless_use(expr);
            Qualified { ty: expr.ty, qualifiers: expr.place.unwrap_or_default() }
        };
        let operand = match self.at_parenthesised_type() {
            true => match self.parenthesised(Self::type_name)? {
                declared if self.peek().is(Punct::LBrace) => of_expression(self.after_type(declared, loc)?),
                declared => declared,
            },
            false => of_expression(self.unary()?),
        };
        let (ty, number) = match (keyword, operand.ty) {
            (Keyword::VecStep, Type::Scalar(_) | Type::Vector(..)) => {
                (Type::INT, operand.ty.lanes().next_power_of_two().into())
            }
            (Keyword::VecStep, ty) => fail!(loc, "vec_step needs a scalar or vector type, not '{ty}'"),
            (_, Type::Block(_)) => fail!(loc, "a block has no size"),
            (_, Type::Void) => (Type::ULONG, 1),
            (Keyword::Sizeof, ty) => (Type::ULONG, self.check.size_of(ty, loc)?),
            _ => (Type::ULONG, operand.align()),
        };
        Ok(self.check.constant(ty, number, loc))
    }

    fn postfix(&mut self, mut expr: ExprRef<'a>) -> Result<ExprRef<'a>> {
        use Punct::{Arrow, Dot, LBracket, LParen, MinusMinus, PlusPlus};
        while let TokenKind::Punct(operator @ (LBracket | Dot | Arrow | PlusPlus | MinusMinus | LParen)) =
            self.peek().kind
        {
            let loc = self.advance().loc;
            let result = match operator {
                LBracket => {
                    let index = self.expression()?;
                    self.expect(Punct::RBracket)?;
                    self.check.subscript(expr, index, loc)?
                }
                Dot | Arrow => {
                    let base = if operator == Arrow { self.check.dereference(expr, loc)? } else { expr };
                    let (loc, name) = (self.loc(), self.expect_name()?);
                    self.check.member(base, name, loc)?
                }
                PlusPlus => self.check.step(Punct::Plus, expr, true, loc)?,
                MinusMinus => self.check.step(Punct::Minus, expr, true, loc)?,
                _ if matches!(expr.ty, Type::Block(_)) => {
                    let arguments = self.arguments()?;
                    self.expect(Punct::RParen)?;
                    self.check.call_block(expr, &arguments, loc)?
                }
                _ => fail!(loc, "a value of type '{}' cannot be called", expr.ty),
            };
            expr = self.bounded(result)?;
        }
        Ok(expr)
    }

    fn primary(&mut self) -> Result<ExprRef<'a>> {
        let (token, loc) = (self.peek(), self.loc());
        let located = |message| Error::new(loc, message);
        match (token.kind, self.keyword()) {
            (TokenKind::Ident, None) => {
                self.advance();
                match self.peek().is(Punct::LParen) {
                    true => self.parenthesised(|parser| parser.call(token.symbol, loc)),
                    false => self.check.identifier(token.symbol, loc),
                }
            }
            (TokenKind::Number, _) => {
                self.advance();
                Ok(self.check.number(literal::number(self.check.name(token.symbol)).map_err(located)?, loc))
            }
            (TokenKind::Char, _) => {
                self.advance();
                let number =
                    literal::character(self.check.tables.symbols.bytes(token.symbol)).map_err(located)?;
                Ok(self.check.constant(Type::INT, number as u64, loc))
            }
            (TokenKind::Str, _) => {
                let text = self.string_bytes()?;
                self.check.string(&text, loc)
            }
            (_, Some(Keyword::Truth(truth))) => {
                self.advance();
                Ok(self.check.constant(Type::BOOL, truth.into(), loc))
            }
            (_, Some(Keyword::Generic)) => {
                self.advance();
                self.parenthesised(Self::generic_selection)
            }
            (TokenKind::Punct(Punct::LParen), _) => self.in_parentheses(),
            (TokenKind::Punct(Punct::Caret), _) if self.check.is_modern() => self.nested(Self::block_literal),
            _ => Err(self.expected("an expression")),
        }
    }

    fn in_parentheses(&mut self) -> Result<ExprRef<'a>> {
        let (first, second) = (self.ahead(1), self.ahead(2));
        if first.is(Punct::LBrace) {
            return self.parenthesised(Self::statement_expression);
        } else if self.is_name(first) && second.is(Punct::RParen) && self.ahead(3).is(Punct::LParen) {
            // `(name)(...)` calls a function past a macro of the same name.
            self.at += 3;
            return self.parenthesised(|parser| parser.call(first.symbol, first.loc));
        }
        self.parenthesised(Self::expression)
    }

    /// One or more adjacent string literals.
    pub(super) fn string_bytes(&mut self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while self.peek().kind == TokenKind::Str {
            let token = self.advance();
            let piece = literal::string(self.check.tables.symbols.bytes(token.symbol));
            text.extend(piece.map_err(|message| Error::new(token.loc, message))?);
        }
        Ok(text)
    }

    /// What is between the parentheses of a call. A few of the compiler's own functions take a type there.
    fn call(&mut self, name: Symbol, loc: Loc) -> Result<ExprRef<'a>> {
        match self.check.tables.symbols.bytes(name) {
            b"__builtin_offsetof" => self.offset_of(loc),
            b"__builtin_types_compatible_p" => {
                let first = self.type_name()?.ty;
                self.expect(Punct::Comma)?;
                let is_same = first == self.type_name()?.ty;
                Ok(self.check.constant(Type::INT, is_same.into(), loc))
            }
            spelling @ (b"__builtin_astype" | b"__builtin_convertvector") => {
                let reinterprets = spelling == b"__builtin_astype";
                let operand = self.assignment()?;
                self.expect(Punct::Comma)?;
                let ty = self.type_name()?.ty;
                if reinterprets {
                    self.check.reinterpret(operand, ty, loc)
                } else {
                    self.check.convert_each(operand, ty, loc)
                }
            }
            spelling @ (b"__ir_convert" | b"__ir_load") if self.check.in_library => {
                let loads = spelling == b"__ir_load";
                let ty = self.type_name()?.ty;
                self.expect(Punct::Comma)?;
                let operand = self.assignment()?;
                if loads {
                    self.check.load_as(operand, ty, loc)
                } else {
                    self.check.convert_each(operand, ty, loc)
                }
            }
            _ => {
                let mut arguments = self.arguments()?;
                self.check.call(name, &mut arguments, loc)
            }
        }
    }

    fn offset_of(&mut self, loc: Loc) -> Result<ExprRef<'a>> {
        let record = self.type_name()?;
        self.expect(Punct::Comma)?;
        let at_zero =
            self.check.dereference(self.check.constant(self.check.pointer_to(record), 0, loc), loc)?;
        let name = self.expect_name()?;
        let member = self.check.member(at_zero, name, loc)?;
        let member = self.postfix(member)?;
        self.check.cast(self.check.address_of(member, loc)?, Type::ULONG, loc)
    }

    fn generic_selection(&mut self) -> Result<ExprRef<'a>> {
        let control = self.assignment()?;
        let ty = self.check.value(control)?.ty;
        let (mut matching, mut default) = (None, None);
        while self.eat(Punct::Comma) {
            let association =
                if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?.ty) };
            self.expect(Punct::Colon)?;
            let value = self.assignment()?;
            match association {
                None => default = Some(value),
                Some(association) if association == ty => matching = Some(value),
                Some(_) => {}
            }
        }
        matching.or(default).ok_or_else(|| Error::new(control.loc, format!("no association matches '{ty}'")))
    }
}
