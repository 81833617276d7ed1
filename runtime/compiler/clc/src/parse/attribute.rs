//! `__attribute__((...))`.

use oxalis_ir::{Inlining, Unroll};

use super::{Keyword, Parser};
use crate::check::record::Packing;
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::token::{Punct, Token, TokenKind};
use crate::tree::Properties;

/// The alignment of `aligned` without an argument: that of the largest built-in type.
const LARGEST_ALIGNMENT: u16 = 128;

const MEANINGFUL: &str = "aligned always_inline ext_vector_type noinline opencl_unroll_hint overloadable packed \
                          reqd_work_group_size vec_type_hint vector_size weak work_group_size_hint";

/// Hints that can be dropped without changing what a program does.
const HARMLESS: &str = "align_value annotate artificial cold const convergent deprecated endian fallthrough flatten \
                        format gnu_inline hot internal_linkage malloc may_alias maybe_unused nodebug noduplicate \
                        nonnull noreturn nosvm nothrow optnone pure unused used visibility warn_unused_result";

pub fn is_known_attribute(name: &str) -> bool {
    MEANINGFUL.split(' ').chain(HARMLESS.split(' ')).any(|known| known == name.trim_matches('_'))
}

#[derive(Clone, Copy, Default)]
pub struct Attributes<'a> {
    pub packing: Packing,
    pub function: Properties<'a>,
    pub unroll: Unroll,
    pub vector: Option<VectorSize>,
}

/// How an attribute makes a vector of a scalar type.
#[derive(Clone, Copy)]
pub enum VectorSize {
    Lanes(u32),
    Bytes(u32),
}

impl<'a> Parser<'_, 'a> {
    /// Adds any attribute specifiers at this point to `attributes`.
    pub(super) fn attributes(&mut self, attributes: &mut Attributes<'a>) -> Result<()> {
        self.skip_bracketed_attributes();
        while self.eat_keyword(Keyword::Attribute) {
            self.expect(Punct::LParen)?;
            self.expect(Punct::LParen)?;
            while self.peek().kind == TokenKind::Ident || self.peek().is(Punct::Comma) {
                if !self.eat(Punct::Comma) {
                    self.nested(|parser| parser.attribute(attributes))?;
                }
            }
            self.expect(Punct::RParen)?;
            self.expect(Punct::RParen)?;
        }
        Ok(())
    }

    fn attribute(&mut self, attributes: &mut Attributes<'a>) -> Result<()> {
        let (start, token) = (self.at, self.advance());
        let has_arguments = self.peek().is(Punct::LParen);
        let name = self.check.name(token.symbol).trim_matches('_').to_owned();
        match &*name {
            "packed" => attributes.packing.packed = true,
            "aligned" => {
                let align =
                    if has_arguments { self.parenthesised(Self::alignment)? } else { LARGEST_ALIGNMENT };
                attributes.packing.at_least = attributes.packing.at_least.max(Some(align));
            }
            "overloadable" => attributes.function.is_overloadable = true,
            "noreturn" => self.check.doubts.in_unit = true,
            "weak" => attributes.function.is_weak = true,
            "always_inline" => attributes.function.inlining = Inlining::Always,
            "noinline" => attributes.function.inlining = Inlining::Never,
            "opencl_unroll_hint" if has_arguments => {
                attributes.unroll = Unroll::By(self.parenthesised(Self::positive)?)
            }
            "opencl_unroll_hint" => attributes.unroll = Unroll::Full,
            "ext_vector_type" => {
                attributes.vector = Some(VectorSize::Lanes(self.parenthesised(Self::positive)?))
            }
            "vector_size" => attributes.vector = Some(VectorSize::Bytes(self.parenthesised(Self::positive)?)),
            "mode" | "address_space" | "alias" | "cleanup" => {
                fail!(token.loc, "the attribute '{name}' is not supported")
            }
            "reqd_work_group_size" | "work_group_size_hint" | "vec_type_hint" => {
                if name == "vec_type_hint" {
                    let ty = self.parenthesised(Self::type_name)?.ty;
                    if ty.element().is_none() {
                        fail!(token.loc, "vec_type_hint needs a scalar or vector type, not '{ty}'");
                    }
                } else {
                    let size = self.parenthesised(Self::work_group_size)?;
                    if name == "reqd_work_group_size" {
                        attributes.function.required_local_size = Some(size);
                    }
                }
                let text = format!(
                    "{} {}",
                    attributes.function.attributes,
                    self.spell(&self.tokens[start..self.at])
                );
                if text.len() > limits::ATTRIBUTE_BYTES {
                    fail!(
                        token.loc,
                        "this kernel's attributes are longer than {} bytes",
                        limits::ATTRIBUTE_BYTES
                    );
                }
                attributes.function.attributes = self.check.arena.alloc_str(text.trim_start());
            }
            _ => {
                if !is_known_attribute(&name) {
                    self.check.warn(token.loc, format!("unknown attribute '{name}' is ignored"));
                }
                self.skip_arguments();
            }
        }
        Ok(())
    }

    /// `[[fallthrough]]` and its harmless kin. Any other is left to be refused.
    fn skip_bracketed_attributes(&mut self) {
        while self.peek().is(Punct::LBracket) && self.ahead(1).is(Punct::LBracket) {
            let is_word = |token: &&Token| token.kind == TokenKind::Ident || token.is(Punct::Colon);
            let words = self.tokens[self.at + 2..].iter().take_while(is_word).count();
            let name = self.check.tables.symbols.spelling(self.ahead(words + 1));
            let is_closed =
                self.ahead(words + 2).is(Punct::RBracket) && self.ahead(words + 3).is(Punct::RBracket);
            if !is_closed || !HARMLESS.split(' ').any(|known| known.as_bytes() == name) {
                return;
            }
            self.at += words + 4;
        }
    }

    fn skip_arguments(&mut self) {
        let mut open = usize::from(self.eat(Punct::LParen));
        while open > 0 {
            match self.advance().kind {
                TokenKind::Punct(Punct::LParen) => open += 1,
                TokenKind::Punct(Punct::RParen) => open -= 1,
                TokenKind::End => return,
                _ => {}
            }
        }
    }

    /// Spells tokens with no more spaces than keep them apart.
    fn spell(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for token in tokens {
            if token.kind == TokenKind::Ident && text.ends_with(char::is_alphanumeric) {
                text.push(' ');
            }
            text += &String::from_utf8_lossy(self.check.tables.symbols.spelling(token));
        }
        text
    }

    fn positive(&mut self) -> Result<u32> {
        let loc = self.loc();
        match self.integer_constant()?.try_into() {
            Ok(number @ 1..) => Ok(number),
            _ => fail!(loc, "expected a positive number that fits in 32 bits"),
        }
    }

    pub(super) fn alignment(&mut self) -> Result<u16> {
        let loc = self.loc();
        let bytes =
            if self.starts_type(self.peek()) { self.type_name()?.align() } else { self.positive()?.into() };
        if !bytes.is_power_of_two() || bytes > limits::ALIGNMENT {
            fail!(loc, "an alignment must be a power of two, at most {}", limits::ALIGNMENT);
        }
        Ok(bytes as u16)
    }

    fn work_group_size(&mut self) -> Result<[usize; 3]> {
        let mut size = [self.positive()? as usize; 3];
        for extent in &mut size[1..] {
            self.expect(Punct::Comma)?;
            *extent = self.positive()? as usize;
        }
        Ok(size)
    }
}
