//! The first YAML document of a file, as a tree in which everything knows its line.
//!
//! Built from parser events, because serde's errors quote the value at fault, which may be a pasted token, and
//! because a scalar must keep its text: `version: 2.0` is "2.0".

use std::{collections::HashMap, path::Path, rc::Rc};

use anyhow::{Result, anyhow, bail, ensure};
use serde_saphyr::granit_parser::{Event, ParseResult, Parser, ScalarStyle, ScanError};

pub struct Node {
    /// The file and line, to start a message with.
    pub place: String,
    pub value: Value,
}

pub enum Value {
    Null,
    Text(String),
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub struct Entry {
    pub key: String,
    pub place: String,
    pub node: Rc<Node>,
}

pub fn parse(path: &Path, text: &str) -> Result<Rc<Node>> {
    let mut reader = Reader { path, text, events: Box::new(Parser::new_from_str(text)), anchors: HashMap::new() };
    // YAML would take these for part of a key. They come with text copied from a web page.
    if let Some(line) = first_indented_with(text, |space| !space.is_ascii()) {
        bail!("{}: the indentation holds a non-breaking or wide space; retype it", reader.place(line));
    }
    if let Some(index) = text.lines().position(has_odd_separator) {
        bail!("{}: a non-breaking space or wide character follows the key; retype its `: `", reader.place(index + 1));
    }
    reader.node()?.ok_or_else(|| anyhow!("{} is empty; it needs `server`, `logger` and `instances`", path.display()))
}

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    events: Box<dyn Iterator<Item = ParseResult<'a>> + 'a>,
    anchors: HashMap<usize, Rc<Node>>,
}

impl Reader<'_> {
    /// The next value, or none at the end of a list, a map or the file.
    fn node(&mut self) -> Result<Option<Rc<Node>>> {
        while let Some(parsed) = self.events.next() {
            let (event, span) = parsed.map_err(|error| self.syntax_error(&error))?;
            let place = self.place(span.start.line());
            let (value, anchor) = match event {
                Event::Scalar { value, style, anchor_id, .. } => {
                    let is_plain = matches!(style, ScalarStyle::Plain { .. });
                    let is_null = is_plain && matches!(&*value, "~" | "null" | "Null" | "NULL");
                    (if is_null { Value::Null } else { Value::Text(value.into_owned()) }, anchor_id)
                }
                Event::SequenceStart { anchor_id, .. } => (Value::List(self.items()?), anchor_id),
                Event::MappingStart { anchor_id, .. } => (Value::Map(self.entries()?), anchor_id),
                Event::Alias { anchor_id, .. } => match self.anchors.get(&anchor_id) {
                    Some(node) => return Ok(Some(Rc::clone(node))),
                    None => bail!("{place}: this alias is inside the value that it names; move it out"),
                },
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ => continue,
            };
            let node = Rc::new(Node { place, value });
            self.anchors.insert(anchor, Rc::clone(&node));
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn items(&mut self) -> Result<Vec<Rc<Node>>> {
        std::iter::from_fn(|| self.node().transpose()).collect()
    }

    fn entries(&mut self) -> Result<Vec<Entry>> {
        let (mut entries, mut merged) = (Vec::<Entry>::new(), Vec::new());
        while let Some(name) = self.node()?
            && let Some(node) = self.node()?
        {
            let place = name.place.clone();
            let Value::Text(key) = &name.value else { bail!("{place}: a key must be a word, as in `key: value`") };
            if key == "<<" {
                merged.extend(merged_entries(&node)?);
            } else {
                ensure!(entries.iter().all(|entry| entry.key != *key), "{place}: this key is a duplicate; keep one");
                entries.push(Entry { key: key.clone(), place, node });
            }
        }
        for entry in merged {
            if entries.iter().all(|earlier| earlier.key != entry.key) {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    fn syntax_error(&self, error: &ScanError) -> anyhow::Error {
        // The parser may blame the line before a tab.
        match first_indented_with(self.text, |space| space == '\t') {
            Some(tabbed) => anyhow!("{}: YAML does not allow a tab as indentation; use spaces", self.place(tabbed)),
            None => anyhow!(
                "{}: this is not valid YAML ({}); check the indentation and the space after each colon, \
                 and put a value that holds `: `, `#` or `\\` in single quotes",
                self.place(error.marker().line()),
                error.info()
            ),
        }
    }

    fn place(&self, line: usize) -> String {
        format!("{}, line {line}", self.path.display())
    }
}

/// What `<<` brings in: a map's entries, or those of a list of maps.
fn merged_entries(node: &Rc<Node>) -> Result<Vec<Entry>> {
    let sources = match &node.value {
        Value::List(items) => items.as_slice(),
        _ => std::slice::from_ref(node),
    };
    let mut merged = Vec::new();
    for source in sources {
        let Value::Map(entries) = &source.value else { bail!("{}: `<<` takes a map, as in `<<: *name`", source.place) };
        merged.extend_from_slice(entries);
    }
    Ok(merged)
}

/// The number of the first line, blank ones and comments aside, that has such a space in its indentation.
fn first_indented_with(text: &str, is_odd: fn(char) -> bool) -> Option<usize> {
    let has_odd_space = |line: &str| {
        let content = line.trim_start();
        !content.is_empty() && !content.starts_with('#') && line[..line.len() - content.len()].contains(is_odd)
    };
    text.lines().position(has_odd_space).map(|index| index + 1)
}

/// Whether the line starts with a key whose `: ` only looks like one, as a Chinese input method or a web page gives it.
fn has_odd_separator(line: &str) -> bool {
    let content = line.trim_start_matches([' ', '-']);
    let after_key = content.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    let gap = after_key.strip_prefix(':').unwrap_or(after_key);
    after_key.len() < content.len()
        && gap.starts_with(|letter: char| letter == '：' || (letter.is_whitespace() && !letter.is_ascii()))
}
