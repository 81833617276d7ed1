//! Indexes `library/` by function name, so that looking up a built-in needs no set-up at run time.

#[allow(dead_code, reason = "the index needs only names")]
#[path = "src/template/mod.rs"]
mod template;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use template::Template;

#[derive(Default)]
struct Index {
    text: String,
    templates: Vec<((usize, usize), (usize, usize))>,
    names: BTreeMap<String, BTreeSet<usize>>,
}

impl Index {
    fn intern(&mut self, text: &str) -> (usize, usize) {
        self.text.push_str(text);
        (self.text.len() - text.len(), self.text.len())
    }

    fn add_tree(&mut self, path: &Path) -> io::Result<()> {
        if path.is_file() {
            self.add_file(&fs::read_to_string(path)?);
            return Ok(());
        }
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        entries.collect::<io::Result<BTreeSet<_>>>()?.iter().try_for_each(|entry| self.add_tree(entry))
    }

    fn add_file(&mut self, source: &str) {
        let mut header = "";
        let mut definition = String::new();
        for line in source.lines() {
            let code = line.split_once("//").map_or(line, |(code, _)| code).trim_end();
            if let Some(variables) = code.strip_prefix('@') {
                header = variables;
            } else if !code.is_empty() {
                definition.extend([code.trim_start(), "\n"]);
                if code.ends_with('}') && !code.starts_with(' ') {
                    self.add_function(header, &std::mem::take(&mut definition));
                }
            }
        }
        assert!(definition.is_empty(), "unfinished function: {definition}");
    }

    fn add_function(&mut self, header: &str, definition: &str) {
        let template = Template::new(header, definition);
        for bindings in template.spellings() {
            self.names.entry(bindings.expand(template.name)).or_default().insert(self.templates.len());
        }
        let spans = (self.intern(header), self.intern(definition));
        self.templates.push(spans);
    }

    fn into_rust(mut self) -> String {
        let mut members = Vec::new();
        let mut names = Vec::new();
        for (name, templates) in std::mem::take(&mut self.names) {
            names.push((self.intern(&name), (members.len(), members.len() + templates.len())));
            members.extend(templates);
        }
        let Self { text, templates, .. } = self;
        format!(
            "static TEXT: &str = {text:?};\n\
             static TEMPLATES: &[(Span, Span)] = &{templates:?};\n\
             static NAMES: &[(Span, Span)] = &{names:?};\n\
             static MEMBERS: &[u16] = &{members:?};\n"
        )
    }
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=library");
    let mut index = Index::default();
    index.add_tree(Path::new("library"))?;
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("index.rs"), index.into_rust())
}
