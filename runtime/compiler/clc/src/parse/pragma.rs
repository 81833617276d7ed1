//! The pragmas that affect compilation. They apply when the parser next reaches a statement or declaration.

use oxalis_ir::Unroll;

use super::Parser;
use crate::features::EXTENSIONS;
use crate::preprocess::Pragma;
use crate::token::{Punct, Token};

pub struct Pragmas<'p> {
    pending: &'p [Pragma],
    /// For the loop that follows.
    pub unroll: Unroll,
    /// The greatest alignment of a member, from `#pragma pack`.
    pub pack: Option<u16>,
    saved_packs: Vec<Option<u16>>,
}

impl<'p> Pragmas<'p> {
    pub fn new(pending: &'p [Pragma]) -> Self {
        Self { pending, unroll: Unroll::Auto, pack: None, saved_packs: Vec::new() }
    }
}

impl<'p> Parser<'p, '_> {
    /// Applies the pragmas that stand before the current token.
    pub(super) fn apply_pragmas(&mut self) {
        while let Some((pragma, rest)) =
            self.pragmas.pending.split_first().filter(|(next, _)| next.before <= self.at)
        {
            self.pragmas.pending = rest;
            self.apply(pragma);
        }
    }

    fn apply(&mut self, pragma: &'p Pragma) {
        let is_word =
            |token: &&Token| !token.is(Punct::LParen) && !token.is(Punct::RParen) && !token.is(Punct::Comma);
        let symbols = &self.check.tables.symbols;
        let words: Vec<&[u8]> =
            pragma.tokens.iter().filter(is_word).map(|token| symbols.spelling(token)).collect();
        let number = |word: &[u8]| String::from_utf8_lossy(word).parse::<u16>().ok();
        match words[..] {
            [b"OPENCL" | b"STDC", b"FP_CONTRACT", state] | [b"clang", b"fp", b"contract", state] => {
                self.check.contract = !state.eq_ignore_ascii_case(b"off");
            }
            [b"OPENCL", b"EXTENSION", name, b":", b"enable"] => {
                let name = String::from_utf8_lossy(name).into_owned();
                if !EXTENSIONS.contains(&&*name) && name != "all" {
                    self.check.warn(pragma.loc, format!("this device does not have the extension '{name}'"));
                }
            }
            [b"clang" | b"GCC", b"diagnostic", b"ignored" | b"warning", ..] => {
                self.check.diagnostics.exempt_warnings()
            }
            [b"unroll"] | [b"clang", b"loop", b"unroll", b"full" | b"enable"] => {
                self.pragmas.unroll = Unroll::Full
            }
            [b"nounroll"] | [b"clang", b"loop", b"unroll", b"disable"] => self.pragmas.unroll = Unroll::By(1),
            [b"unroll", count] | [b"clang", b"loop", b"unroll_count", count] => {
                self.pragmas.unroll =
                    number(count).map_or(Unroll::Auto, |count| Unroll::By(count.max(1).into()));
            }
            [b"pack"] => self.pragmas.pack = None,
            [b"pack", ref operands @ ..] => {
                for &operand in operands {
                    match operand {
                        b"push" => self.pragmas.saved_packs.push(self.pragmas.pack),
                        b"pop" => self.pragmas.pack = self.pragmas.saved_packs.pop().flatten(),
                        _ if let Some(bytes) = number(operand) => {
                            self.pragmas.pack = bytes.is_power_of_two().then_some(bytes);
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}
