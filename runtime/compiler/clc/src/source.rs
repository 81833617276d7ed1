//! Source files and positions in them.

use std::sync::Arc;

/// A physical line and column, both from 1, in the text behind a [`View`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Loc {
    pub view: u32,
    pub line: u32,
    pub column: u32,
}

/// A file under the name and line numbering that one `#include` or `#line` gave it.
#[derive(Clone)]
pub struct View {
    pub name: Arc<str>,
    pub text: Arc<[u8]>,
    /// Added, wrapping, to a physical line number to give the one that the user sees.
    pub line_offset: u32,
}

#[derive(Clone, Default)]
pub struct Sources {
    /// Whether a header was looked for, found or not.
    pub sought_header: bool,
    views: Vec<View>,
}

impl Sources {
    pub fn add(&mut self, view: View) -> u32 {
        self.views.push(view);
        self.views.len() as u32 - 1
    }

    pub fn view(&self, loc: Loc) -> &View {
        &self.views[loc.view as usize]
    }

    /// The line number that the user sees.
    pub fn line(&self, loc: Loc) -> u32 {
        loc.line.wrapping_add(self.view(loc).line_offset)
    }

    /// The text of the line that holds `loc`.
    pub fn line_text(&self, loc: Loc) -> &[u8] {
        let text = &self.view(loc).text;
        text.split(|&byte| byte == b'\n').nth(loc.line.saturating_sub(1) as usize).unwrap_or_default()
    }
}

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Drops a leading byte-order mark and turns CRLF and CR into LF.
pub fn normalise(text: &[u8]) -> Arc<[u8]> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    if !text.contains(&b'\r') {
        return text.into();
    }
    let kept = text.iter().enumerate().filter(|&(at, _)| !text[at..].starts_with(b"\r\n"));
    kept.map(|(_, &byte)| if byte == b'\r' { b'\n' } else { byte }).collect()
}
