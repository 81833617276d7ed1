//! `#include`: finding a header among the embedded ones or on disk.
//!
//! Embedded headers come first, as the specification requires. On disk the order is the including file's
//! folder, the `-I` folders, then the current folder.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::Preprocessor;
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::source::Loc;
use crate::token::{Punct, Token, TokenKind};

pub enum Header {
    Embedded(usize),
    File(PathBuf),
}

impl Preprocessor<'_> {
    pub(super) fn include(&mut self, line: &[Token], directive: Loc) -> Result<()> {
        let loc = line.first().map_or(directive, |token| token.loc);
        let name = self.header_name(line, loc)?;
        let Some(header) = self.find_header(&name) else { fail!(loc, "'{name}' file not found") };
        self.spent.includes += 1;
        if self.files.len() > limits::INCLUDE_DEPTH {
            fail!(loc, "#include is nested more than {} deep", limits::INCLUDE_DEPTH);
        } else if self.spent.includes > limits::INCLUDES {
            fail!(loc, "the program has more than {} includes", limits::INCLUDES);
        }
        let path: Arc<str> = match &header {
            Header::Embedded(index) => self.headers[*index].0.as_str().into(),
            Header::File(path) => path.to_string_lossy().into(),
        };
        match header {
            _ if self.included_once.contains(&path) => Ok(()),
            Header::Embedded(index) => self.open(path, &self.headers[index].1),
            Header::File(file) => match read_bounded(&file) {
                Ok(text) => self.open(path, &text),
                Err(error) => fail!(loc, "cannot read '{path}': {error}"),
            },
        }
    }

    /// The name in `"name"` or `<name>`, which macros may produce.
    pub(super) fn header_name(&mut self, line: &[Token], loc: Loc) -> Result<String> {
        let is_macro = line.first().is_some_and(|first| first.kind == TokenKind::Ident);
        let line = if is_macro { &self.expand_all(line, loc)? } else { line };
        let close = line.iter().position(|token| token.is(Punct::Greater));
        let name = match (line, close) {
            ([quoted, ..], _) if quoted.kind == TokenKind::Str => {
                let text = self.symbols.bytes(quoted.symbol);
                text[1..text.len() - 1].to_vec()
            }
            ([open, ..], Some(close)) if open.is(Punct::Less) => self.symbols.join(&line[1..close]),
            _ => fail!(loc, "expected \"FILE\" or <FILE>"),
        };
        Ok(String::from_utf8_lossy(&name).into_owned())
    }

    pub(super) fn find_header(&mut self, name: &str) -> Option<Header> {
        self.sources.sought_header = true;
        let beside = Path::new(&*self.file().path).with_file_name(name);
        let embedded = [beside.as_path(), Path::new(name)].into_iter().map(without_dots).find_map(|wanted| {
            self.headers.iter().position(|(name, _)| without_dots(Path::new(name)) == wanted)
        });
        embedded.map(Header::Embedded).or_else(|| {
            let in_header = self.files.len() > 1;
            let folders = self.options.include_dirs.iter().map(|folder| folder.join(name));
            let mut candidates = in_header.then_some(beside).into_iter().chain(folders).chain([name.into()]);
            // One spelling for each file, so that `#pragma once` recognises it.
            candidates.find(|path| path.is_file())?.canonicalize().ok().map(Header::File)
        })
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(component),
        }
    }
    plain
}

/// Reads just enough of a file to tell whether it is over the limit.
fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut text = Vec::new();
    std::fs::File::open(path)?.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut text)?;
    Ok(text)
}
