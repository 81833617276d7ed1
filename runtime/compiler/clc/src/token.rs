//! Tokens, and the table that gives each distinct spelling a small number.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::source::Loc;

/// An interned spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Default)]
pub struct Symbols {
    numbers: FxHashMap<Arc<[u8]>, Symbol>,
    spellings: Vec<Arc<[u8]>>,
}

impl Symbols {
    pub fn intern(&mut self, spelling: &[u8]) -> Symbol {
        if let Some(&symbol) = self.numbers.get(spelling) {
            return symbol;
        }
        let symbol = Symbol(self.spellings.len() as u32);
        let spelling: Arc<[u8]> = spelling.into();
        self.spellings.push(spelling.clone());
        self.numbers.insert(spelling, symbol);
        symbol
    }

    pub fn find(&self, spelling: &[u8]) -> Option<Symbol> {
        self.numbers.get(spelling).copied()
    }

    pub fn len(&self) -> usize {
        self.spellings.len()
    }

    /// The spellings in order of symbol, leaving out the first `start`.
    pub fn spellings_from(&self, start: usize) -> impl Iterator<Item = &[u8]> {
        self.spellings[start..].iter().map(|spelling| &**spelling)
    }

    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        &self.spellings[symbol.index()]
    }

    /// The text of an identifier or number; the lexer admits only UTF-8 in those.
    pub fn name(&self, symbol: Symbol) -> &str {
        std::str::from_utf8(self.bytes(symbol)).unwrap_or_default()
    }

    pub fn spelling(&self, token: &Token) -> &[u8] {
        match token.kind {
            TokenKind::Punct(punct) => punct.spelling().as_bytes(),
            TokenKind::End => b"",
            _ => self.bytes(token.symbol),
        }
    }

    /// A token as a message quotes it.
    pub fn describe(&self, token: &Token) -> String {
        match token.kind {
            TokenKind::End => "the end of the input".to_owned(),
            _ => format!("'{}'", String::from_utf8_lossy(self.spelling(token))),
        }
    }

    /// Spells tokens with one space wherever the source had white space between them.
    pub fn join(&self, tokens: &[Token]) -> Vec<u8> {
        let mut text = Vec::new();
        for token in tokens {
            if token.space_before && !text.is_empty() {
                text.push(b' ');
            }
            text.extend_from_slice(self.spelling(token));
        }
        text
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Ident,
    Number,
    Char,
    Str,
    Punct(Punct),
    /// A stray byte or an unclosed quote; an error only if it reaches the parser.
    Stray,
    /// The end of a file, a directive or a macro argument.
    End,
    /// Inside the preprocessor: the expansion of the macro `symbol` stops here.
    MacroEnd,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub space_before: bool,
    pub starts_line: bool,
    /// Names a macro but was met inside that macro's own expansion, so it stays as it is.
    pub never_expand: bool,
    /// Produced by a macro, so its neighbours in the output were not its neighbours in the source.
    pub expanded: bool,
    pub symbol: Symbol,
    pub loc: Loc,
}

impl Token {
    pub fn new(kind: TokenKind, symbol: Symbol, loc: Loc) -> Self {
        Self {
            kind,
            space_before: false,
            starts_line: false,
            never_expand: false,
            expanded: false,
            symbol,
            loc,
        }
    }

    pub fn end(loc: Loc) -> Self {
        Self::new(TokenKind::End, Symbol::default(), loc)
    }

    pub fn is(&self, punct: Punct) -> bool {
        self.kind == TokenKind::Punct(punct)
    }
}

macro_rules! punctuators {
    ($($name:ident $text:literal $(or $digraph:literal)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Punct { $($name,)* }

        impl Punct {
            pub fn spelling(self) -> &'static str {
                match self { $(Self::$name => const { ascii($text) },)* }
            }

            pub fn from_spelling(text: &[u8]) -> Option<Self> {
                match text { $($text $(| $digraph)? => Some(Self::$name),)* _ => None }
            }
        }
    };
}

const fn ascii(bytes: &[u8]) -> &str {
    match std::str::from_utf8(bytes) {
        Ok(text) => text,
        Err(_) => panic!("punctuators are ASCII"),
    }
}

punctuators! {
    LParen b"(", RParen b")", LBracket b"[" or b"<:", RBracket b"]" or b":>",
    LBrace b"{" or b"<%", RBrace b"}" or b"%>", Hash b"#" or b"%:", HashHash b"##" or b"%:%:",
    Dot b".", Arrow b"->", Ellipsis b"...", Comma b",", Semicolon b";", Colon b":", Question b"?",
    Plus b"+", Minus b"-", Star b"*", Slash b"/", Percent b"%", PlusPlus b"++", MinusMinus b"--",
    Amp b"&", Pipe b"|", Caret b"^", Tilde b"~", Bang b"!", Shl b"<<", Shr b">>", AmpAmp b"&&", PipePipe b"||",
    Less b"<", Greater b">", LessEq b"<=", GreaterEq b">=", EqEq b"==", BangEq b"!=",
    Eq b"=", PlusEq b"+=", MinusEq b"-=", StarEq b"*=", SlashEq b"/=", PercentEq b"%=",
    AmpEq b"&=", PipeEq b"|=", CaretEq b"^=", ShlEq b"<<=", ShrEq b">>=",
}

impl Punct {
    /// The operator that a compound assignment applies.
    pub fn assigning(self) -> Option<Self> {
        let operator = Self::from_spelling(self.spelling().strip_suffix('=')?.as_bytes())?;
        (self.precedence().is_none() && operator.precedence().is_some()).then_some(operator)
    }

    /// How tightly a binary operator binds, from 1 for `||` up.
    pub fn precedence(self) -> Option<u8> {
        Some(match self {
            Self::PipePipe => 1,
            Self::AmpAmp => 2,
            Self::Pipe => 3,
            Self::Caret => 4,
            Self::Amp => 5,
            Self::EqEq | Self::BangEq => 6,
            Self::Less | Self::Greater | Self::LessEq | Self::GreaterEq => 7,
            Self::Shl | Self::Shr => 8,
            Self::Plus | Self::Minus => 9,
            Self::Star | Self::Slash | Self::Percent => 10,
            _ => return None,
        })
    }
}
