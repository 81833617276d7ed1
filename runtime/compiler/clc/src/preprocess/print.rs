//! Writes a preprocessed unit as text that gives the same tokens, files and lines when read back.

use std::io::Write;

use super::{Tables, Tokens};
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::{limits, literal};

/// Up to this many lines are passed with blank lines instead of a line marker.
const LONGEST_GAP: u32 = 8;

pub fn text(unit: &Tokens, tables: &Tables) -> Result<Vec<u8>> {
    let mut printer =
        Printer { tables, text: Vec::with_capacity(unit.tokens.len() * 6), at: None, line_start: 0 };
    let mut pragmas = unit.pragmas.iter().peekable();
    // Where the last token ended in the source, unless a macro made it.
    let mut last_end = None;
    for (index, token) in unit.tokens.iter().enumerate() {
        while let Some(pragma) = pragmas.next_if(|pragma| pragma.before == index) {
            printer.mark(pragma.loc);
            printer.text.extend_from_slice(b"#pragma ");
            printer.text.extend(tables.symbols.join(&pragma.tokens));
            printer.at = None;
            printer.check_size(pragma.loc)?;
        }
        let spelling = tables.symbols.spelling(token);
        printer.move_to(token.loc, token.expanded || last_end != Some(token.loc));
        printer.text.extend_from_slice(spelling);
        printer.check_size(token.loc)?;
        last_end = (!token.expanded)
            .then_some(Loc { column: token.loc.column + spelling.len() as u32, ..token.loc });
    }
    printer.text.push(b'\n');
    Ok(printer.text)
}

struct Printer<'t> {
    tables: &'t Tables,
    text: Vec<u8>,
    /// The source position of the last token, if the current output line can be continued.
    at: Option<Loc>,
    line_start: usize,
}

impl Printer<'_> {
    fn check_size(&self, loc: Loc) -> Result<()> {
        if self.text.len() >= limits::SOURCE_BYTES {
            fail!(loc, "the program is larger than {} MiB after preprocessing", limits::SOURCE_BYTES >> 20);
        }
        Ok(())
    }

    fn mark(&mut self, loc: Loc) {
        let _ = write!(self.text, "\n# {} ", self.tables.sources.line(loc));
        self.text.extend(literal::quote(self.tables.sources.view(loc).name.as_bytes()));
        self.new_lines(1);
    }

    fn new_lines(&mut self, count: u32) {
        self.text.resize(self.text.len() + count as usize, b'\n');
        self.line_start = self.text.len();
    }

    fn move_to(&mut self, loc: Loc, apart: bool) {
        match self.at.filter(|at| at.view == loc.view) {
            // A macro's body goes back to the line of its name after arguments on later lines.
            Some(at) if loc.line < at.line => return self.text.push(b' '),
            Some(at) if loc.line == at.line => self.text.extend(apart.then_some(b' ')),
            Some(at) if loc.line - at.line <= LONGEST_GAP => self.new_lines(loc.line - at.line),
            _ => self.mark(loc),
        }
        // Padding is capped, since many pragmas on one long line would each restart it.
        let column = self.line_start + (loc.column as usize - 1).min(200);
        self.text.resize(self.text.len().max(column), b' ');
        self.at = Some(loc);
    }
}
