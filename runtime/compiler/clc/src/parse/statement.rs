//! Statements. Blocks leave no trace in the tree, and `break`, `continue` and `case` become numbered labels.

use oxalis_ir::Unroll;
use rustc_hash::FxHashMap;

use super::attribute::Attributes;
use super::{Keyword, Parser};
use crate::diagnostics::{Error, Result, fail};
use crate::source::Loc;
use crate::token::{Punct, Symbol};
use crate::tree::{Case, Expr, ExprKind, ExprRef, Label, Loop, Stmt};
use crate::types::{Element, Scalar, Type};

/// The jump targets of the function being parsed.
#[derive(Default)]
pub struct Jumps {
    pub label_count: u32,
    pub has_jumps: bool,
    /// How many labelled statements there have been.
    entry_count: u32,
    pub named: FxHashMap<Symbol, NamedLabel>,
    break_to: Option<Label>,
    continue_to: Option<Label>,
    switch: Option<Switch>,
    /// The statement expressions that are open, by number.
    enclosing: Vec<u32>,
    expression_count: u32,
}

pub struct NamedLabel {
    label: Label,
    first_use: Loc,
    /// Once it is defined: the statement expression that holds it, or 0.
    home: Option<u32>,
    /// The lowest number among the innermost statement expressions of the jumps to it, or 0.
    outermost_jump: u32,
}

struct Switch {
    scalar: Scalar,
    cases: Vec<Case>,
    default: Option<Label>,
}

impl Jumps {
    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    fn named(&mut self, name: Symbol, loc: Loc) -> &mut NamedLabel {
        let label = self.new_label();
        self.has_jumps = true;
        self.named.entry(name).or_insert(NamedLabel {
            label,
            first_use: loc,
            home: None,
            outermost_jump: u32::MAX,
        })
    }

    fn innermost(&self) -> u32 {
        self.enclosing.last().copied().unwrap_or(0)
    }
}

type Statements<'a> = Vec<Stmt<'a>>;

const INTO_EXPRESSION: &str = "cannot jump into a statement expression";

impl<'a> Parser<'_, 'a> {
    /// The braces of a block and what is between them, in the current scope.
    pub(super) fn block_items(&mut self, out: &mut Statements<'a>) -> Result<()> {
        self.apply_pragmas();
        self.expect(Punct::LBrace)?;
        let (contract, hidden) = (self.check.contract, self.local_labels()?);
        while !self.peek().is(Punct::RBrace) && !self.is_finished() {
            self.recovering(|parser| parser.statement(out));
        }
        self.apply_pragmas();
        self.check.contract = contract;
        for (name, outer) in hidden.into_iter().rev() {
            let local = self.jumps.named.remove_entry(&name);
            self.report_missing_labels(local);
            self.jumps.named.extend(outer.map(|outer| (name, outer)));
        }
        self.expect(Punct::RBrace)
    }

    /// GNU C's `__label__` declarations at the start of a block. Gives the outer labels that they hide.
    fn local_labels(&mut self) -> Result<Vec<(Symbol, Option<NamedLabel>)>> {
        let mut hidden = Vec::new();
        while self.eat_keyword(Keyword::LocalLabel) {
            loop {
                let name = self.expect_name()?;
                hidden.push((name, self.jumps.named.remove(&name)));
                if !self.eat(Punct::Comma) {
                    break;
                }
            }
            self.expect(Punct::Semicolon)?;
        }
        Ok(hidden)
    }

    /// GNU C's `({ ... })`, from its brace on.
    pub(super) fn statement_expression(&mut self) -> Result<ExprRef<'a>> {
        let loc = self.loc();
        if self.check.function.is_none() {
            fail!(loc, "a statement expression can only be inside a function");
        }
        let (switch, outer_tallest) = (self.jumps.switch.take(), std::mem::take(&mut self.tallest));
        self.check.doubts.in_function = true;
        self.jumps.expression_count += 1;
        self.jumps.enclosing.push(self.jumps.expression_count);
        let mut statements = Vec::new();
        let result = self.scoped(|parser| parser.block_items(&mut statements));
        self.jumps.enclosing.pop();
        self.jumps.switch = switch;
        let height = std::mem::replace(&mut self.tallest, outer_tallest) + 1;
        result?;
        let value = match statements.last() {
            Some(&Stmt::Expr(last)) if self.tokens[self.at - 2].is(Punct::Semicolon) => {
                statements.pop();
                Some(self.check.value(last)?)
            }
            _ => None,
        };
        let kind = ExprKind::Statements(self.check.list(&statements), value);
        let node = self.check.node(kind, value.map_or(Type::Void, |value| value.ty), loc);
        Ok(self.check.arena.alloc(Expr { height, ..node.clone() }))
    }

    pub(super) fn report_missing_labels(&mut self, labels: impl IntoIterator<Item = (Symbol, NamedLabel)>) {
        let mut missing: Vec<_> = labels.into_iter().filter(|(_, label)| label.home.is_none()).collect();
        missing.sort_by_key(|(_, label)| label.label.0);
        for (name, label) in missing {
            let error = Error::new(label.first_use, format!("there is no label '{}'", self.check.name(name)));
            self.check.diagnostics.error(error);
        }
    }

    /// The body of an `if`, a loop or a `switch`.
    fn substatement(&mut self) -> Result<&'a [Stmt<'a>]> {
        let mut statements = Vec::new();
        match self.peek().is(Punct::LBrace) {
            true => self.statement(&mut statements)?,
            false => self.nested(|parser| parser.scoped(|parser| parser.statement(&mut statements)))?,
        }
        Ok(self.check.list(&statements))
    }

    fn statement(&mut self, out: &mut Statements<'a>) -> Result<()> {
        let mut attributes = Attributes::default();
        let mut is_labelled = false;
        loop {
            self.eat_keyword(Keyword::Ignored);
            self.attributes(&mut attributes)?;
            let Some(label) = self.label()? else { break };
            out.push(Stmt::Label(label));
            self.jumps.entry_count += 1;
            is_labelled = true;
        }
        self.apply_pragmas();
        let unroll = match std::mem::take(&mut self.pragmas.unroll) {
            Unroll::Auto => attributes.unroll,
            from_pragma => from_pragma,
        };
        if unroll != Unroll::Auto
            && !matches!(self.keyword(), Some(Keyword::For | Keyword::While | Keyword::Do))
        {
            let message = "an unroll hint must come just before a loop";
            match attributes.unroll {
                // The pragma's loop may have been skipped after an error.
                Unroll::Auto if self.check.diagnostics.has_errors() => {}
                Unroll::Auto => self.check.warn(self.loc(), message),
                _ => fail!(self.loc(), "{message}"),
            }
        }
        match self.keyword() {
            Some(Keyword::Asm) => self.empty_assembly()?,
            Some(Keyword::If) => return self.if_statement(out),
            Some(Keyword::Switch) => return self.switch_statement(out),
            Some(keyword @ (Keyword::For | Keyword::While | Keyword::Do)) => {
                return self.scoped(|parser| parser.loop_statement(keyword, unroll, out));
            }
            Some(keyword @ (Keyword::Break | Keyword::Continue | Keyword::Goto | Keyword::Return)) => {
                out.push(self.jump(keyword)?);
            }
            _ if self.peek().is(Punct::LBrace) => {
                return self.nested(|parser| parser.scoped(|parser| parser.block_items(out)));
            }
            _ if self.peek().is(Punct::RBrace) && is_labelled => return Ok(()),
            _ if self.peek().is(Punct::Semicolon) => {}
            _ if self.starts_declaration() => return self.declaration(attributes, out),
            _ => out.push(Stmt::Expr(self.expression()?)),
        }
        self.expect(Punct::Semicolon)
    }

    fn label(&mut self) -> Result<Option<Label>> {
        let loc = self.loc();
        let label = if self.is_name(self.peek()) && self.ahead(1).is(Punct::Colon) {
            let (name, here) = (self.advance().symbol, self.jumps.innermost());
            let named = self.jumps.named(name, loc);
            if named.home.replace(here).is_some() {
                fail!(loc, "redefinition of label '{}'", self.check.name(name));
            } else if named.outermost_jump < here {
                fail!(named.first_use, "{INTO_EXPRESSION}");
            }
            named.label
        } else if let Some(keyword @ (Keyword::Case | Keyword::Default)) = self.keyword() {
            self.advance();
            self.check.doubts.in_function |= keyword == Keyword::Case && self.is_name(self.peek());
            let range = if keyword == Keyword::Case { Some(self.constant_range()?) } else { None };
            let label = self.jumps.new_label();
            let Some(switch) = &mut self.jumps.switch else {
                fail!(loc, "this label is not inside a switch")
            };
            let converted = |number: i128| switch.scalar.number(number as u64 & switch.scalar.ir().ones());
            match range.map(|(low, high)| (converted(low), converted(high))) {
                Some((low, high)) => {
                    switch.cases.extend((low <= high).then_some(Case { low, high, label, loc }))
                }
                None if switch.default.replace(label).is_some() => {
                    fail!(loc, "this switch already has a default")
                }
                None => {}
            }
            label
        } else {
            return Ok(None);
        };
        self.expect(Punct::Colon).map(|()| Some(label))
    }

    /// Assembly with no instructions and no operands, which programs use to hold back other compilers.
    fn empty_assembly(&mut self) -> Result<()> {
        let loc = self.advance().loc;
        self.qualifiers(&mut Attributes::default())?;
        self.expect(Punct::LParen)?;
        let is_empty = self.string_bytes()?.is_empty();
        while self.eat(Punct::Colon) {
            self.string_bytes()?;
        }
        if !is_empty || !self.eat(Punct::RParen) {
            fail!(loc, "inline assembly is not supported");
        }
        Ok(())
    }

    fn condition(&mut self) -> Result<ExprRef<'a>> {
        let test = self.expression()?;
        self.check.condition(test)
    }

    fn if_statement(&mut self, out: &mut Statements<'a>) -> Result<()> {
        let (mut arms, mut otherwise, entries) = (Vec::new(), &[][..], self.jumps.entry_count);
        while self.eat_keyword(Keyword::If) {
            arms.push((self.parenthesised(Self::condition)?, self.substatement()?));
            if !self.eat_keyword(Keyword::Else) {
                break;
            } else if self.keyword() != Some(Keyword::If) {
                otherwise = self.substatement()?;
                break;
            }
        }
        // Code that is ruled out may call functions that exist nowhere. It stays if a label leads into it.
        if self.jumps.entry_count == entries {
            arms.retain(|(test, _)| test.integer() != Some(0));
            if let Some(certain) = arms.iter().position(|(test, _)| test.integer().is_some()) {
                otherwise = arms[certain].1;
                arms.truncate(certain);
            }
        }
        out.push(Stmt::If(self.check.list(&arms), otherwise));
        Ok(())
    }

    /// A substatement in which `break` and `continue` go to the given labels.
    fn breakable(&mut self, exit: Label, next: Option<Label>) -> Result<&'a [Stmt<'a>]> {
        let outer = (self.jumps.break_to, self.jumps.continue_to);
        (self.jumps.break_to, self.jumps.continue_to) = (Some(exit), next.or(outer.1));
        let body = self.substatement();
        (self.jumps.break_to, self.jumps.continue_to) = outer;
        body
    }

    fn loop_statement(&mut self, keyword: Keyword, unroll: Unroll, out: &mut Statements<'a>) -> Result<()> {
        self.advance();
        let (mut test, step) = match keyword {
            Keyword::For => self.parenthesised(|parser| parser.for_clauses(out))?,
            Keyword::While => (Some(self.parenthesised(Self::condition)?), None),
            _ => (None, None),
        };
        let (next, exit) = (self.jumps.new_label(), self.jumps.new_label());
        let body = self.breakable(exit, Some(next))?;
        let tests_last = keyword == Keyword::Do;
        if tests_last {
            if !self.eat_keyword(Keyword::While) {
                return Err(self.expected("'while'"));
            }
            test = Some(self.parenthesised(Self::condition)?);
            self.expect(Punct::Semicolon)?;
        }
        out.push(Stmt::Loop(self.check.arena.alloc(Loop {
            test,
            tests_last,
            body,
            step,
            next,
            exit,
            unroll,
        })));
        Ok(())
    }

    /// Adds the first clause to `out`, and returns the test and the step.
    fn for_clauses(
        &mut self,
        out: &mut Statements<'a>,
    ) -> Result<(Option<ExprRef<'a>>, Option<ExprRef<'a>>)> {
        if self.starts_declaration() {
            self.declaration(Attributes::default(), out)?;
        } else if !self.eat(Punct::Semicolon) {
            out.push(Stmt::Expr(self.expression()?));
            self.expect(Punct::Semicolon)?;
        }
        let test = if self.peek().is(Punct::Semicolon) { None } else { Some(self.condition()?) };
        self.expect(Punct::Semicolon)?;
        Ok((test, if self.peek().is(Punct::RParen) { None } else { Some(self.expression()?) }))
    }

    fn switch_statement(&mut self, out: &mut Statements<'a>) -> Result<()> {
        self.advance();
        let value = self.parenthesised(Self::expression)?;
        let value = self.check.promoted_integer(value)?;
        let (exit, scalar) = (self.jumps.new_label(), value.ty.element().unwrap_or(Scalar::Int));
        self.jumps.has_jumps = true;
        let outer = self.jumps.switch.replace(Switch { scalar, cases: Vec::new(), default: None });
        let body = self.breakable(exit, None);
        let Some(mut switch) = std::mem::replace(&mut self.jumps.switch, outer) else { return Ok(()) };
        switch.cases.sort_by_key(|case| case.low);
        if let Some(pair) = switch.cases.windows(2).find(|pair| pair[1].low <= pair[0].high) {
            fail!(pair[1].loc, "duplicate case value {}", pair[1].low);
        }
        out.push(Stmt::Switch(value, self.check.list(&switch.cases), switch.default.unwrap_or(exit), body?));
        out.push(Stmt::Label(exit));
        Ok(())
    }

    fn jump(&mut self, keyword: Keyword) -> Result<Stmt<'a>> {
        let loc = self.advance().loc;
        let target = match keyword {
            Keyword::Return => return self.return_statement(loc),
            Keyword::Break => self.jumps.break_to.ok_or("'break' is not inside a loop or switch"),
            Keyword::Continue => self.jumps.continue_to.ok_or("'continue' is not inside a loop"),
            _ => {
                let (name, here) = (self.expect_name()?, self.jumps.innermost());
                let named = self.jumps.named(name, loc);
                named.outermost_jump = named.outermost_jump.min(here);
                let (label, home) = (named.label, named.home.unwrap_or(0));
                if home == 0 || self.jumps.enclosing.contains(&home) {
                    Ok(label)
                } else {
                    Err(INTO_EXPRESSION)
                }
            }
        };
        target.map(Stmt::Goto).map_err(|message| Error::new(loc, message))
    }

    fn return_statement(&mut self, loc: Loc) -> Result<Stmt<'a>> {
        let value = if self.peek().is(Punct::Semicolon) { None } else { Some(self.expression()?) };
        let value = value.map(|value| self.check.value(value)).transpose()?;
        let result = self.check.result_type(value, loc)?;
        Ok(Stmt::Return(match (value, result) {
            (None, Type::Void) => None,
            (None, _) => fail!(loc, "this function must return a value of type '{result}'"),
            (Some(value), Type::Void) if value.ty != Type::Void => {
                fail!(loc, "a void function cannot return a value")
            }
            (Some(value), _) => Some(self.check.convert(value, result)?),
        }))
    }
}
