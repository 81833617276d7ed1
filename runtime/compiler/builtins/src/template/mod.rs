//! The template language of `library/*.cl`, shared by the build script and the crate.
//!
//! A header line gives each variable its values, and holds until the next header:
//!
//! ```text
//! @ E=float,double N=any P=writable
//! $T modf($T x, $P $T *whole) { ... }
//! ```
//!
//! Every function under it exists at each combination of the variables that it mentions, in its name too.
//! A variable is one capital letter. A value is a word, `-` for nothing, or one of the [`SETS`].
//! `E` is the element type and `N` the width, empty for a scalar. From these two follow:
//!
//! | Placeholder | Meaning |
//! | --- | --- |
//! | `$T` | `$E$N` |
//! | `$I`, `$U` | the signed and unsigned integer types of the same size and width |
//! | `$B` | the type of a comparison of two `$T` |
//! | `$L` | the number of lanes |
//! | `${max}`, `${D.max}` | one of the [`traits`] of `E`, or of the type in another variable |
//! | `$[, f(x$.)]` | the text once per lane, joined by its first character; `$.` selects the lane, `$#` is its number |
//!
//! A function starts in the first column and ends on the same line or at a brace in the first column.

mod constants;
mod traits;

/// Names for lists of values.
const SETS: &[(&str, &[&str])] = &[
    ("any", &["", "2", "3", "4", "8", "16"]),
    ("vector", &["2", "3", "4", "8", "16"]),
    ("signed", &["char", "short", "int", "long"]),
    ("unsigned", &["uchar", "ushort", "uint", "ulong"]),
    ("integer", &["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]),
    ("real", &["float", "double"]),
    ("floating", &["half", "float", "double"]),
    ("shared", &["global", "local", "generic"]),
    ("writable", &["global", "local", "private", "generic"]),
    ("readable", &["global", "local", "private", "constant", "generic"]),
    ("depth", &["image2d_depth_t", "image2d_array_depth_t"]),
    ("rounding", &["", "_rte", "_rtz", "_rtp", "_rtn"]),
    ("-", &[""]),
];

/// One function and the header that it stands under.
#[derive(Clone, Copy)]
pub struct Template<'a> {
    header: &'a str,
    pub definition: &'a str,
    pub result: &'a str,
    pub name: &'a str,
    parameters: &'a str,
}

impl<'a> Template<'a> {
    pub fn new(header: &'a str, definition: &'a str) -> Self {
        let parts = definition.split_once('(').and_then(|(head, rest)| {
            let (result, name) = head.split_once(' ')?;
            Some((result, name, rest.split_once(')')?.0))
        });
        let (result, name, parameters) = parts.unwrap_or_else(|| panic!("not a function: {definition}"));
        Self { header, definition, result, name, parameters }
    }

    /// The parameters without their names.
    pub fn parameter_types(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let declarations = self.parameters.split(',').filter(|declaration| !declaration.is_empty());
        declarations.map(|text| text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').trim())
    }

    /// Each combination of the variables that the name mentions.
    pub fn spellings(&self) -> Vec<Bindings<'a>> {
        self.combine(vec![Bindings::default()], |variable| mentions(self.name, variable))
    }

    /// Each combination of variables under which the function has this name.
    pub fn instances_named(&self, name: &str) -> Vec<Bindings<'a>> {
        let mut named = self.spellings();
        named.retain(|bindings| bindings.expand(self.name) == name);
        self.combine(named, |variable| !mentions(self.name, variable) && mentions(self.definition, variable))
    }

    fn combine(&self, mut all: Vec<Bindings<'a>>, wanted: impl Fn(u8) -> bool) -> Vec<Bindings<'a>> {
        for assignment in self.header.split_ascii_whitespace() {
            let variable = assignment.as_bytes()[0];
            if wanted(variable) {
                let values: Vec<_> = assignment[2..].split(',').flat_map(members).collect();
                all =
                    all.iter().flat_map(|old| values.iter().map(|value| old.with(variable, value))).collect();
            }
        }
        all
    }
}

fn members(word: &str) -> Vec<&str> {
    SETS.iter().find(|(name, _)| *name == word).map_or_else(|| vec![word], |(_, values)| values.to_vec())
}

/// Whether the expansion of `text` depends on a variable.
fn mentions(text: &str, variable: u8) -> bool {
    text.split('$').skip(1).any(|rest| match rest.as_bytes() {
        [b'T' | b'I' | b'U' | b'B', ..] => matches!(variable, b'E' | b'N'),
        [b'L' | b'[', ..] => variable == b'N',
        [b'{', letter, b'.', ..] => variable == *letter,
        [b'{', ..] => variable == b'E',
        letters => letters.first() == Some(&variable),
    })
}

/// The values of a template's variables.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bindings<'a> {
    count: usize,
    variables: [u8; 6],
    values: [&'a str; 6],
}

impl<'a> Bindings<'a> {
    fn with(mut self, variable: u8, value: &'a str) -> Self {
        self.variables[self.count] = variable;
        self.values[self.count] = value;
        self.count += 1;
        self
    }

    fn value(&self, variable: u8) -> &'a str {
        let position = self.variables.iter().position(|&known| known == variable);
        self.values[position.unwrap_or_else(|| panic!("no header sets ${}", char::from(variable)))]
    }

    fn lanes(&self) -> usize {
        self.value(b'N').parse().unwrap_or(1)
    }

    fn fact(&self, path: &str) -> &'static str {
        let (variable, name) = path.split_once('.').unwrap_or(("E", path));
        traits::look_up(self.value(variable.as_bytes()[0]), name)
    }

    /// `text` with its placeholders filled in.
    pub fn expand(&self, text: &str) -> String {
        let mut output = String::with_capacity(2 * text.len() + 8);
        self.expand_lane(text, 0, &mut output);
        output
    }

    fn expand_lane(&self, mut text: &str, lane: usize, output: &mut String) {
        while let Some((plain, rest)) = text.split_once('$') {
            output.push_str(plain);
            text = &rest[1..];
            match rest.as_bytes()[0] {
                b'T' => output.extend([self.value(b'E'), self.value(b'N')]),
                b'B' if self.lanes() == 1 => output.push_str("int"),
                b'I' | b'B' => output.extend([self.fact("signed"), self.value(b'N')]),
                b'U' => output.extend([self.fact("unsigned"), self.value(b'N')]),
                b'L' => output.push_str(&self.lanes().to_string()),
                b'#' => output.push_str(&lane.to_string()),
                b'.' if self.lanes() == 1 => {}
                b'.' => output.extend([".s", &"0123456789abcdef"[lane..=lane]]),
                b'{' => {
                    let (path, after) = text.split_once('}').expect("a trait's name is closed");
                    output.push_str(self.fact(path));
                    text = after;
                }
                b'[' => {
                    let (repeated, after) = split_at_closing_bracket(text);
                    for lane in 0..self.lanes() {
                        self.expand_lane(&repeated[usize::from(lane == 0)..], lane, output);
                    }
                    text = after;
                }
                variable => output.push_str(self.value(variable)),
            }
        }
        output.push_str(text);
    }
}

fn split_at_closing_bracket(text: &str) -> (&str, &str) {
    let mut depth = 1;
    let end = text.find(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    });
    let end = end.expect("a repetition is closed");
    (&text[..end], &text[end + 1..])
}
