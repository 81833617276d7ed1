//! Declarations, initialisers and function definitions.

use super::attribute::Attributes;
use super::declarator::{Declarator, Parameters};
use super::specifier::Spelling;
use super::statement::Jumps;
use super::{Keyword, Parser};
use crate::check::declare::Storage;
use crate::check::flow::can_run_off_the_end;
use crate::check::initializer::{Designator, Item, Written};
use crate::check::scope::Entity;
use crate::diagnostics::{Result, fail};
use crate::token::{Punct, TokenKind};
use crate::tree::{Body, Function, Properties, Stmt};
use crate::types::Type;

impl<'a> Parser<'_, 'a> {
    pub(super) fn external_declaration(&mut self) -> Result<()> {
        self.apply_pragmas();
        if self.eat(Punct::Semicolon) {
            Ok(())
        } else {
            self.declaration(Attributes::default(), &mut Vec::new())
        }
    }

    /// Parses the source of a built-in. Its name stays undeclared, so that in the body it means every overload.
    pub(super) fn builtin_definition(&mut self, function: &'a Function<'a>) -> Result<()> {
        let specifiers = self.specifiers(Attributes::default())?;
        let declarator = self.declarator(&specifiers)?;
        function
            .properties
            .update(|old| Properties { inlining: declarator.attributes.function.inlining, ..old });
        self.function_body(function, &declarator)
    }

    /// A declaration or function definition. What must run at this point is added to `statements`.
    pub(super) fn declaration(
        &mut self,
        attributes: Attributes<'a>,
        statements: &mut Vec<Stmt<'a>>,
    ) -> Result<()> {
        if self.keyword() == Some(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        let specifiers = self.specifiers(attributes)?;
        if self.eat(Punct::Semicolon) {
            return Ok(());
        }
        loop {
            let mut declarator = self.declarator(&specifiers)?;
            let (name, loc) = (self.name_of(&declarator)?, declarator.loc);
            let declared = &mut declarator.declared;
            declared.qualifiers.align = declarator.attributes.packing.at_least.or(declared.qualifiers.align);
            let mut written = None;
            if matches!(specifiers.spelling, Spelling::Inferred) {
                if declared.ty != Type::Void || specifiers.storage == Storage::Typedef || !self.eat(Punct::Eq)
                {
                    fail!(loc, "'__auto_type' needs a plain name and an initialiser");
                }
                let value = self.assignment()?;
                let value = self.check.value(value)?;
                (declared.ty, written) = (value.ty, Some(Written::Expr(value)));
            }
            match (specifiers.storage, declared.ty) {
                (Storage::Typedef, _) => self.check.declare_typedef(name, *declared, loc)?,
                (storage, Type::Function(signature)) => {
                    let mut properties = declarator.attributes.function;
                    properties.is_static = storage == Storage::Static;
                    properties.is_inline_only &= storage != Storage::Extern && !properties.is_kernel;
                    let function = self.check.declare_function(name, signature, properties, loc)?;
                    if function.properties.get().is_kernel {
                        for (_, parameter) in declarator.parameters {
                            self.check.check_kernel_parameter(parameter.variable);
                        }
                    }
                    if self.peek().is(Punct::LBrace) && self.check.scopes.depth() == 0 {
                        self.check.unit.functions.push(function);
                        return self.function_body(function, &declarator);
                    }
                }
                _ if declarator.attributes.function.is_kernel => {
                    fail!(loc, "only a function can be a kernel")
                }
                (storage, _) => {
                    let variable = self.check.declare_variable(name, *declared, storage, loc)?;
                    if written.is_none() && self.eat(Punct::Eq) {
                        written = Some(self.initializer()?);
                    }
                    self.check.define_variable(variable, written, storage, loc)?;
                    if written.is_some() && variable.linkage.get().is_none() {
                        statements.push(Stmt::Initialize(variable));
                    }
                }
            }
            if !self.eat(Punct::Comma) {
                return self.expect(Punct::Semicolon);
            }
        }
    }

    pub(super) fn static_assertion(&mut self) -> Result<()> {
        let loc = self.advance().loc;
        self.expect(Punct::LParen)?;
        let holds = self.integer_constant()? != 0;
        let has_message = self.eat(Punct::Comma) && self.peek().kind == TokenKind::Str;
        let message = if has_message { self.string_bytes()? } else { Vec::new() };
        self.expect(Punct::RParen)?;
        if !holds {
            fail!(loc, "static assertion failed: {}", String::from_utf8_lossy(&message));
        }
        self.expect(Punct::Semicolon)
    }

    pub(super) fn initializer(&mut self) -> Result<Written<'a>> {
        let loc = self.loc();
        if !self.eat(Punct::LBrace) {
            return self.assignment().map(Written::Expr);
        }
        let mut items = Vec::new();
        while !self.peek().is(Punct::RBrace) {
            items.push(self.nested(Self::initializer_item)?);
            if !self.eat(Punct::Comma) {
                break;
            }
        }
        self.expect(Punct::RBrace)?;
        Ok(Written::Braces(self.check.list(&items), loc))
    }

    fn initializer_item(&mut self) -> Result<Item<'a>> {
        let mut designators = Vec::new();
        loop {
            let loc = self.loc();
            if self.eat(Punct::Dot) {
                designators.push((Designator::Member(self.expect_name()?), loc));
            } else if self.eat(Punct::LBracket) {
                let (first, last) = self.constant_range()?;
                designators.push((Designator::Elements(first, last), loc));
                self.expect(Punct::RBracket)?;
            } else {
                break;
            }
        }
        if !designators.is_empty() {
            self.eat(Punct::Eq);
        } else if self.is_name(self.peek()) && self.ahead(1).is(Punct::Colon) {
            // GNU C's older `member: value`.
            designators.push((Designator::Member(self.peek().symbol), self.loc()));
            self.at += 2;
        }
        Ok(Item { designators: self.check.list(&designators), value: self.initializer()? })
    }

    /// A constant, or GNU C's `FIRST ... LAST`.
    pub(super) fn constant_range(&mut self) -> Result<(i128, i128)> {
        let first = self.integer_constant()?;
        Ok((first, if self.eat(Punct::Ellipsis) { self.integer_constant()? } else { first }))
    }

    fn function_body(&mut self, function: &'a Function<'a>, declarator: &Declarator<'a>) -> Result<()> {
        if function.body.get().is_some() {
            fail!(declarator.loc, "redefinition of '{}'", function.name);
        } else if declarator.parameters.len() != function.signature.parameters.len() {
            fail!(declarator.loc, "a function's definition must list its parameters");
        } else if function.signature.result != Type::Void {
            self.check.size_of(function.signature.result, declarator.loc)?;
        }
        (self.check.function, self.check.doubts.in_function) = (Some(function), false);
        let body = self.body(declarator.parameters);
        self.check.function = None;
        let body = self.check.arena.alloc(body?);
        // An error leaves statements out.
        let is_whole = !self.check.in_library && !self.check.diagnostics.has_errors();
        if is_whole
            && function.signature.result != Type::Void
            && can_run_off_the_end(body, &self.check.doubts)
        {
            self.check.warn(self.tokens[self.at - 1].loc, "this function can end without returning a value");
        }
        function.body.set(Some(body));
        Ok(())
    }

    /// The body of a function or block.
    pub(super) fn body(&mut self, parameters: Parameters<'a>) -> Result<Body<'a>> {
        self.jumps = Jumps::default();
        let mut statements = Vec::new();
        self.scoped(|parser| {
            for &(name, parameter) in parameters {
                let variable = parameter.variable;
                parser.check.size_of(variable.declared.get().ty, variable.loc)?;
                if let Some(name) = name {
                    parser.check.bind_new(name, Entity::Variable(variable), variable.loc)?;
                }
            }
            parser.block_items(&mut statements)
        })?;
        let labels = std::mem::take(&mut self.jumps.named);
        self.report_missing_labels(labels);
        Ok(Body {
            parameters: self.check.arena.alloc_slice_fill_iter(parameters.iter().map(|entry| entry.1)),
            statements: self.check.list(&statements),
            labels: self.jumps.label_count,
            has_jumps: self.jumps.has_jumps,
        })
    }
}
