//! Declaration specifiers: the storage class, qualifiers and base type that precede declarators.

use super::attribute::Attributes;
use super::keyword::{QualifierWord, TypeWord};
use super::{Keyword, Parser};
use crate::check::declare::Storage;
use crate::check::record::{Member, Packing};
use crate::check::scope::{Entity, Name};
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::token::{Punct, Symbol, Token, TokenKind};
use crate::types::{Access, Element, Qualified, Qualifiers, SCALARS, Scalar, Type};

#[derive(Clone, Copy)]
pub struct Specifiers<'a> {
    pub base: Qualified<'a>,
    pub spelling: Spelling,
    pub storage: Storage,
    pub attributes: Attributes<'a>,
}

/// How a base type was named, where its type alone does not tell.
#[derive(Clone, Copy, Default)]
pub enum Spelling {
    #[default]
    Plain,
    Typedef(Symbol),
    Enum(Symbol),
    /// `__auto_type`, which is `void` until the initialiser has been read.
    Inferred,
}

/// The words of a base type, which may come in any order.
#[derive(Default)]
struct TypeWords<'a> {
    named: Option<Qualified<'a>>,
    int: bool,
    short: bool,
    longs: u8,
    unsigned: Option<bool>,
}

impl<'a> TypeWords<'a> {
    fn is_empty(&self) -> bool {
        self.named.is_none() && !self.has_size() && self.unsigned.is_none()
    }

    fn has_size(&self) -> bool {
        self.int || self.short || self.longs > 0
    }

    fn resolve(&self) -> Option<Qualified<'a>> {
        let signed = match self.named {
            Some(named) if !self.has_size() && self.unsigned.is_none() => return Some(named),
            Some(Qualified { ty: Type::CHAR, .. }) if !self.has_size() => Scalar::Char,
            None if self.short && self.longs == 0 => Scalar::Short,
            None if !self.short && self.longs <= 2 => {
                if self.longs == 0 {
                    Scalar::Int
                } else {
                    Scalar::Long
                }
            }
            _ => return None,
        };
        // Each unsigned type follows its signed one.
        Some(Type::Scalar(SCALARS[signed.rank() + usize::from(self.unsigned == Some(true))].0).into())
    }
}

impl<'a> Parser<'_, 'a> {
    pub(super) fn starts_type(&self, token: &Token) -> bool {
        match self.keyword_of(token) {
            Some(keyword) => matches!(keyword, Keyword::Type(_) | Keyword::Qualifier(_) | Keyword::Attribute),
            None => token.kind == TokenKind::Ident && self.check.named_type(token.symbol).is_some(),
        }
    }

    pub(super) fn starts_declaration(&self) -> bool {
        use Keyword::{Alignas, Inline, Kernel, Noreturn, StaticAssert};
        matches!(
            self.keyword(),
            Some(Keyword::Storage(_) | Inline | Kernel | Noreturn | Alignas | StaticAssert)
        ) || self.starts_type(self.peek())
            || self.is_name(self.peek()) && self.is_name(self.ahead(1))
    }

    pub(super) fn specifiers(&mut self, mut attributes: Attributes<'a>) -> Result<Specifiers<'a>> {
        let (start, loc) = (self.at, self.loc());
        let (mut words, mut qualifiers, mut access) = (TypeWords::default(), Qualifiers::default(), None);
        let (mut storage, mut spelling, mut is_pipe) = (None, Spelling::Plain, false);
        loop {
            let token = self.peek();
            match self.keyword() {
                Some(Keyword::Attribute) => {
                    self.attributes(&mut attributes)?;
                    continue;
                }
                Some(Keyword::Type(word)) => {
                    self.advance();
                    self.type_word(word, &mut words, &mut spelling, token.loc)?;
                    continue;
                }
                Some(Keyword::Alignas) => {
                    self.advance();
                    attributes.packing.at_least = Some(self.parenthesised(Self::alignment)?);
                    continue;
                }
                Some(Keyword::Qualifier(QualifierWord::Access(given))) => {
                    if access.replace(given).is_some_and(|old| old != given) {
                        fail!(token.loc, "a type can have only one access qualifier");
                    }
                }
                Some(Keyword::Qualifier(QualifierWord::Pipe)) => is_pipe = true,
                Some(Keyword::Qualifier(word)) => add_qualifier(&mut qualifiers, word, token.loc)?,
                Some(Keyword::Storage(Storage::Automatic)) => {
                    fail!(token.loc, "OpenCL C has no storage class '{}'", self.check.name(token.symbol))
                }
                Some(Keyword::Storage(given)) if storage.replace(given).is_some_and(|old| old != given) => {
                    fail!(token.loc, "a declaration can have only one storage class")
                }
                Some(Keyword::Storage(_) | Keyword::Ignored) => {}
                Some(Keyword::Noreturn) => self.check.doubts.in_unit = true,
                Some(Keyword::Inline) => {
                    (attributes.function.is_weak, attributes.function.is_inline_only) = (true, true)
                }
                Some(Keyword::Kernel) => attributes.function.is_kernel = true,
                None if words.is_empty() && token.kind == TokenKind::Ident => match self
                    .check
                    .named_type(token.symbol)
                {
                    Some(named) => (words.named, spelling) = (Some(named), Spelling::Typedef(token.symbol)),
                    None if self.at == start
                        || self.ahead(1).kind == TokenKind::Ident
                        || self.ahead(1).is(Punct::Star) =>
                    {
                        fail!(token.loc, "unknown type name '{}'", self.check.name(token.symbol))
                    }
                    None => break,
                },
                _ if self.at == start => return Err(self.expected("a declaration")),
                _ => break,
            }
            self.advance();
        }
        if words.is_empty() {
            self.check.warn(loc, "the type is missing and is taken to be 'int'");
        }
        let Some(mut base) = words.resolve() else { fail!(loc, "invalid combination of type specifiers") };
        if let Some(space) = base.qualifiers.space {
            add_qualifier(&mut qualifiers, QualifierWord::Space(space), loc)?;
        }
        base.qualifiers = base.qualifiers.with(qualifiers);
        if qualifiers.is_restrict && base.ty.innermost().pointee().is_none() {
            fail!(loc, "only a pointer can be 'restrict'; write it after the '*'");
        } else if is_pipe {
            base.ty = self.check.pipe_of(base.ty, loc)?;
        }
        base.ty = with_access(base.ty, access, loc)?;
        Ok(Specifiers { base, spelling, storage: storage.unwrap_or_default(), attributes })
    }

    fn type_word(
        &mut self,
        word: TypeWord,
        words: &mut TypeWords<'a>,
        spelling: &mut Spelling,
        loc: Loc,
    ) -> Result<()> {
        let named = match word {
            TypeWord::Void => Type::Void.into(),
            TypeWord::Inferred => {
                *spelling = Spelling::Inferred;
                Type::Void.into()
            }
            TypeWord::Struct | TypeWord::Union => {
                self.nested(|parser| parser.record(word == TypeWord::Union))?.into()
            }
            TypeWord::Enum => self.enumeration(spelling)?.into(),
            TypeWord::Typeof => self.nested(|parser| parser.parenthesised(Self::type_or_expression))?,
            TypeWord::Scalar(scalar) if !matches!(scalar, Scalar::Short | Scalar::Int | Scalar::Long) => {
                Type::Scalar(scalar).into()
            }
            _ => {
                match word {
                    TypeWord::Scalar(Scalar::Short) => words.short = true,
                    TypeWord::Scalar(Scalar::Long) => words.longs = words.longs.saturating_add(1),
                    TypeWord::Scalar(_) if words.int => fail!(loc, "invalid combination of type specifiers"),
                    TypeWord::Scalar(_) => words.int = true,
                    _ if words.unsigned == Some(word == TypeWord::Signed) => {
                        fail!(loc, "a type cannot be both signed and unsigned")
                    }
                    _ => words.unsigned = Some(word == TypeWord::Unsigned),
                }
                return Ok(());
            }
        };
        if words.named.replace(named).is_some() {
            fail!(loc, "a declaration can have only one type; is a ';' missing before this?");
        }
        Ok(())
    }

    fn type_or_expression(&mut self) -> Result<Qualified<'a>> {
        if self.starts_type(self.peek()) {
            return self.type_name();
        }
        let expr = self.expression()?;
        // The address space is dropped so that the result can declare a private copy.
        Ok(Qualified {
            ty: expr.ty,
            qualifiers: Qualifiers { space: None, align: None, ..expr.place.unwrap_or_default() },
        })
    }

    /// Qualifiers and attributes after a `*`, or inside the brackets of an array parameter.
    pub(super) fn qualifiers(&mut self, attributes: &mut Attributes<'a>) -> Result<Qualifiers> {
        let mut qualifiers = Qualifiers::default();
        loop {
            self.attributes(attributes)?;
            let Some(Keyword::Qualifier(word)) = self.keyword() else { return Ok(qualifiers) };
            add_qualifier(&mut qualifiers, word, self.advance().loc)?;
        }
    }

    fn record(&mut self, is_union: bool) -> Result<Type<'a>> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let (loc, tag) = (self.loc(), self.eat_name());
        let has_body = self.peek().is(Punct::LBrace);
        if tag.is_none() && !has_body {
            return Err(self.expected("a tag or '{'"));
        }
        let record = self.check.record(is_union, tag, has_body || self.peek().is(Punct::Semicolon), loc)?;
        if has_body {
            self.apply_pragmas();
            let at_most = self.pragmas.pack;
            let mut members = Vec::new();
            self.advance();
            while !self.eat(Punct::RBrace) {
                self.member_declaration(&mut members)?;
            }
            self.attributes(&mut attributes)?;
            self.check.define_record(record, &members, Packing { at_most, ..attributes.packing }, loc)?;
        }
        Ok(Type::Record(record))
    }

    fn member_declaration(&mut self, members: &mut Vec<Member<'a>>) -> Result<()> {
        if self.eat(Punct::Semicolon) {
            return Ok(());
        } else if self.keyword() == Some(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        let (loc, specifiers) = (self.loc(), self.specifiers(Attributes::default())?);
        if specifiers.storage != Storage::Automatic {
            fail!(loc, "a member cannot have a storage class");
        } else if self.eat(Punct::Semicolon) {
            if let (Type::Record(record), Spelling::Plain) = (specifiers.base.ty, specifiers.spelling)
                && !record.has_tag()
            {
                members.push(Member {
                    name: None,
                    declared: specifiers.base,
                    packing: specifiers.attributes.packing,
                    loc,
                });
            }
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers)?;
            if self.peek().is(Punct::Colon) {
                fail!(self.loc(), "OpenCL C has no bit-fields");
            }
            let (name, packing) = (Some(self.name_of(&declarator)?), declarator.attributes.packing);
            members.push(Member { name, declared: declarator.declared, packing, loc: declarator.loc });
            if !self.eat(Punct::Comma) {
                // Clang lets the last member go without its semicolon.
                return if self.peek().is(Punct::RBrace) { Ok(()) } else { self.expect(Punct::Semicolon) };
            }
        }
    }

    fn enumeration(&mut self, spelling: &mut Spelling) -> Result<Type<'a>> {
        let mut attributes = Attributes::default();
        self.nested(|parser| parser.attributes(&mut attributes))?;
        let (loc, tag) = (self.loc(), self.eat_name());
        *spelling = tag.map_or(Spelling::Plain, Spelling::Enum);
        let has_base = self.peek().is(Punct::Colon) && self.starts_type(self.ahead(1));
        let base = if has_base && self.eat(Punct::Colon) { Some(self.type_name()?.ty) } else { None };
        if base.is_some_and(|base| !base.is_integer()) {
            fail!(loc, "an enumeration must be based on an integer type");
        } else if !self.eat(Punct::LBrace) {
            return match self.check.scopes.find(Name::Tag(tag.ok_or_else(|| self.expected("a tag or '{'"))?))
            {
                Some(Entity::Tag(ty @ Type::Scalar(_))) => Ok(ty),
                Some(_) => fail!(loc, "this name was declared as another kind of tag"),
                None => Ok(Type::UINT),
            };
        }
        let (least, greatest) = self.nested(Self::enumerators)?;
        self.attributes(&mut attributes)?;
        let fitting = self.check.enumeration_type(least, greatest, attributes.packing.packed, loc)?;
        let ty = base.unwrap_or(Type::Scalar(fitting));
        if let Some(tag) = tag {
            if self.check.scopes.find_here(Name::Tag(tag)).is_some() {
                fail!(loc, "redefinition of 'enum {}'", self.check.name(tag));
            }
            self.check.scopes.bind(Name::Tag(tag), Entity::Tag(ty));
        }
        Ok(ty)
    }

    /// Declares enumerators up to the closing brace, and returns the least and greatest value.
    fn enumerators(&mut self) -> Result<(i128, i128)> {
        let (mut next, mut least, mut greatest) = (0, 0, 0);
        loop {
            let (loc, name) = (self.loc(), self.expect_name()?);
            self.attributes(&mut Attributes::default())?;
            let number = if self.eat(Punct::Eq) { self.integer_constant()? } else { next };
            (next, least, greatest) = (number + 1, number.min(least), number.max(greatest));
            let scalar = match Scalar::Int.holds(number) {
                true => Scalar::Int,
                false => self.check.enumeration_type(least, greatest, false, loc)?,
            };
            self.check.bind_new(name, Entity::Enumerator(number, scalar), loc)?;
            if !self.eat(Punct::Comma) || self.peek().is(Punct::RBrace) {
                return self.expect(Punct::RBrace).map(|()| (least, greatest));
            }
        }
    }
}

fn add_qualifier(qualifiers: &mut Qualifiers, word: QualifierWord, loc: Loc) -> Result<()> {
    match word {
        QualifierWord::Const => qualifiers.is_const = true,
        QualifierWord::Volatile => qualifiers.is_volatile = true,
        QualifierWord::Restrict => qualifiers.is_restrict = true,
        QualifierWord::Nullability => {}
        QualifierWord::Space(space) if qualifiers.space.replace(space).is_none_or(|old| old == space) => {}
        QualifierWord::Space(_) => fail!(loc, "a type can be in only one address space"),
        QualifierWord::Pipe => fail!(loc, "'pipe' must come before the type of its packets"),
        QualifierWord::Access(_) => fail!(loc, "only an image or a pipe can have an access qualifier"),
    }
    Ok(())
}

fn with_access(ty: Type<'_>, access: Option<Access>, loc: Loc) -> Result<Type<'_>> {
    match (ty, access) {
        (_, None) => Ok(ty),
        (Type::Image(kind, _), Some(access)) => Ok(Type::Image(kind, access)),
        (Type::Pipe(..), Some(Access::ReadWrite)) => fail!(loc, "a pipe is either read_only or write_only"),
        (Type::Pipe(packet, _), Some(access)) => Ok(Type::Pipe(packet, access)),
        _ => fail!(loc, "only an image or a pipe can have an access qualifier"),
    }
}
