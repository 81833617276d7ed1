//! Splits normalised text into preprocessing tokens.
//!
//! Line splices and trigraphs are removed before scanning, and the splices' positions are kept so that
//! tokens still get their physical line. Any bytes make tokens; only an open comment is an error.

use std::sync::Arc;

use crate::diagnostics::{Result, fail};
use crate::source::{BYTE_ORDER_MARK, Loc};
use crate::token::{Punct, Symbol, Symbols, Token, TokenKind};

const NO_BREAK_SPACE: &[u8] = b"\xC2\xA0";

pub struct Lexer {
    text: Arc<[u8]>,
    /// Offsets in `text` at which a line was spliced, last first.
    splices: Vec<usize>,
    at: usize,
    line: u32,
    line_start: usize,
    starts_line: bool,
    pub view: u32,
}

impl Lexer {
    pub fn new(text: Arc<[u8]>, view: u32) -> Self {
        let (text, splices) = remove_splices(text);
        Self { splices, ..Self::verbatim(text, view) }
    }

    /// A lexer for text in which splices and trigraphs have been dealt with.
    pub fn verbatim(text: Arc<[u8]>, view: u32) -> Self {
        Self { text, splices: Vec::new(), at: 0, line: 1, line_start: 0, starts_line: true, view }
    }

    /// The next token, or `End` for ever after the last.
    pub fn next(&mut self, symbols: &mut Symbols) -> Result<Token> {
        self.scan(symbols, false)
    }

    /// The remaining tokens of the current line.
    pub fn rest_of_line(&mut self, symbols: &mut Symbols) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        loop {
            match self.scan(symbols, true)? {
                Token { kind: TokenKind::End, .. } => return Ok(tokens),
                token => tokens.push(token),
            }
        }
    }

    /// The next token of the current line, or `End`.
    pub fn next_in_line(&mut self, symbols: &mut Symbols) -> Result<Token> {
        self.scan(symbols, true)
    }

    /// Passes over text up to and including a `#` that starts a line; false at the end of the file.
    pub fn skip_to_directive(&mut self) -> Result<bool> {
        loop {
            self.skip_blanks(false)?;
            let (kind, length) = classify(&self.text[self.at..]);
            self.at += length;
            let starts_line = std::mem::take(&mut self.starts_line);
            match kind {
                TokenKind::End => return Ok(false),
                TokenKind::Punct(Punct::Hash) if starts_line => return Ok(true),
                _ => {}
            }
        }
    }

    pub fn loc(&mut self) -> Loc {
        while let Some(splice) = self.splices.pop_if(|splice| *splice <= self.at) {
            self.line += 1;
            self.line_start = self.line_start.max(splice);
        }
        Loc { view: self.view, line: self.line, column: (self.at - self.line_start) as u32 + 1 }
    }

    fn scan(&mut self, symbols: &mut Symbols, within_line: bool) -> Result<Token> {
        let before = self.at;
        self.skip_blanks(within_line)?;
        let (loc, start) = (self.loc(), self.at);
        let (kind, length) = classify(&self.text[start..]);
        self.at += length;
        let symbol = match kind {
            TokenKind::Punct(_) | TokenKind::End => Symbol::default(),
            _ => symbols.intern(&self.text[start..self.at]),
        };
        let starts_line = std::mem::take(&mut self.starts_line);
        Ok(Token { space_before: start != before, starts_line, ..Token::new(kind, symbol, loc) })
    }

    fn skip_blanks(&mut self, within_line: bool) -> Result<()> {
        loop {
            match &self.text[self.at..] {
                [b' ' | b'\t' | b'\x0B' | b'\x0C' | 0, ..] => self.at += 1,
                [b'\n', ..] if !within_line => {
                    self.pass_newline();
                    self.starts_line = true;
                }
                rest @ [b'/', b'/', ..] => self.at += line_length(rest),
                [b'/', b'*', ..] => self.skip_block_comment()?,
                // A program made of several strings may have a mark at the start of each.
                rest @ [0xEF, ..] if rest.starts_with(BYTE_ORDER_MARK) => self.at += BYTE_ORDER_MARK.len(),
                rest @ [0xC2, ..] if rest.starts_with(NO_BREAK_SPACE) => self.at += NO_BREAK_SPACE.len(),
                _ => return Ok(()),
            }
        }
    }

    fn pass_newline(&mut self) {
        self.at += 1;
        self.line += 1;
        self.line_start = self.at;
    }

    fn skip_block_comment(&mut self) -> Result<()> {
        let start = self.loc();
        self.at += 2;
        loop {
            match self.text[self.at..] {
                [] => fail!(start, "this comment is never closed"),
                [b'*', b'/', ..] => break,
                [b'\n', ..] => self.pass_newline(),
                _ => self.at += 1,
            }
        }
        self.at += 2;
        Ok(())
    }
}

/// The kind and length of the token that `text` starts with.
pub fn classify(text: &[u8]) -> (TokenKind, usize) {
    match text {
        [] | [b'\n', ..] => (TokenKind::End, 0),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(text)),
        [b'"', ..] => quoted(text, TokenKind::Str),
        [b'\'', ..] => quoted(text, TokenKind::Char),
        [b'L', b'\'', ..] => {
            let (kind, length) = quoted(&text[1..], TokenKind::Char);
            (kind, length + 1)
        }
        _ => match identifier_length(text) {
            0 => punctuator(text),
            length => (TokenKind::Ident, length),
        },
    }
}

fn line_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len())
}

fn identifier_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match text.get(length) {
            Some(b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$') => 1,
            Some(0x80..) => match first_char(&text[length..]) {
                Some(letter) if letter.is_alphanumeric() => letter.len_utf8(),
                _ => return length,
            },
            _ => return length,
        };
    }
}

fn first_char(text: &[u8]) -> Option<char> {
    text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}

fn number_length(text: &[u8]) -> usize {
    let mut length = 1;
    loop {
        length += match text[length..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.', ..] => 1,
            _ => return length,
        };
    }
}

fn quoted(text: &[u8], kind: TokenKind) -> (TokenKind, usize) {
    let mut length = 1;
    loop {
        length += match text[length..] {
            [] | [b'\n', ..] => return (TokenKind::Stray, length),
            [b'\\', escaped, ..] if escaped != b'\n' => 2,
            [byte, ..] if byte == text[0] => return (kind, length + 1),
            _ => 1,
        };
    }
}

fn punctuator(text: &[u8]) -> (TokenKind, usize) {
    let longest = if text.get(1).is_some_and(u8::is_ascii_punctuation) { text.len().min(4) } else { 1 };
    (1..=longest)
        .rev()
        .find_map(|length| Some((TokenKind::Punct(Punct::from_spelling(&text[..length])?), length)))
        .unwrap_or_else(|| (TokenKind::Stray, first_char(text).map_or(1, char::len_utf8)))
}

fn trigraph(third: u8) -> Option<u8> {
    b"=(/)'<!>-".iter().position(|&byte| byte == third).map(|index| b"#[\\]^{|}~"[index])
}

fn remove_splices(text: Arc<[u8]>) -> (Arc<[u8]>, Vec<usize>) {
    if !text.contains(&b'\\') && !text.contains(&b'?') {
        return (text, Vec::new());
    }
    let (mut clean, mut splices) = (Vec::with_capacity(text.len()), Vec::new());
    let mut rest = &text[..];
    while let Some(special) = rest.iter().position(|&byte| byte == b'\\' || byte == b'?') {
        clean.extend_from_slice(&rest[..special]);
        let (byte, length) = match rest[special..] {
            [b'?', b'?', third, ..] => trigraph(third).map_or((b'?', 1), |byte| (byte, 3)),
            _ => (rest[special], 1),
        };
        rest = &rest[special + length..];
        let blanks = rest.iter().take_while(|&&byte| byte == b' ' || byte == b'\t').count();
        if byte == b'\\' && rest.get(blanks) == Some(&b'\n') {
            splices.push(clean.len());
            rest = &rest[blanks + 1..];
        } else {
            clean.push(byte);
        }
    }
    clean.extend_from_slice(rest);
    splices.reverse();
    (clean.into(), splices)
}
