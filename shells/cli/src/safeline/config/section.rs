//! One map of the config file, read key by key. An error gives the file, the line and the fix, never the value.

use std::rc::Rc;

use anyhow::{Error, Result, anyhow, bail};

use super::yaml::{Entry, Node, Value};

/// Where version 1 of SafeLine's server, or a guess, puts a token.
const TOKEN_KEYS: [&str; 4] = ["api", "api_token", "secret", "token"];

pub struct Section<'a> {
    place: &'a str,
    entries: &'a [Entry],
}

impl<'a> Section<'a> {
    /// Refuses any key but `keys`. `title` names the map in messages.
    pub fn of(node: &'a Node, title: &str, keys: &[&str]) -> Result<Self> {
        let allowed = keys.join(", ");
        let Value::Map(entries) = &node.value else {
            bail!("{}: {title} must be a map of `key: value` lines, with keys from: {allowed}", node.place)
        };
        let Some(Entry { key, place, .. }) = entries.iter().find(|entry| !keys.contains(&entry.key.as_str())) else {
            return Ok(Self { place: &node.place, entries });
        };
        if TOKEN_KEYS.contains(&key.as_str()) {
            bail!("{place}: remove `{key}`; each of the `instances` has its token in a file, named by `token_file`");
        }
        let is_word =
            key.len() <= 24 && key.chars().all(|letter| letter.is_ascii_alphabetic() || "_-".contains(letter));
        let named = if is_word { format!("`{key}`") } else { "this".to_owned() };
        bail!("{place}: {named} is not a key of {title}; check its indentation, or use one of: {allowed}")
    }

    pub fn section(&self, key: &str, keys: &[&str]) -> Result<Self> {
        let node = self.node(key).ok_or_else(|| self.fault(key, &format!("is required; add `{key}: {{}}`")))?;
        Self::of(node, &format!("`{key}`"), keys)
    }

    pub fn list(&self, key: &str) -> Result<&'a [Rc<Node>]> {
        match self.node(key).map(|node| &node.value) {
            None => Ok(&[]),
            Some(Value::List(items)) => Ok(items.as_slice()),
            Some(_) => Err(self.fault(key, "must be a list; start each item on its own line with `- `")),
        }
    }

    /// Trimmed. A blank value counts as absent.
    pub fn text(&self, key: &str) -> Result<Option<&'a str>> {
        match self.node(key).map(|node| &node.value) {
            None => Ok(None),
            Some(Value::Text(text)) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
            Some(_) => Err(self.fault(key, "takes one value, not a list or a map; put it in quotes")),
        }
    }

    pub fn required_text(&self, key: &str) -> Result<&'a str> {
        self.text(key)?.ok_or_else(|| self.fault(key, "is required; give it a value"))
    }

    /// A fraction is dropped, as in v2.
    pub fn integer(&self, key: &str) -> Result<Option<i64>> {
        let Some(text) = self.text(key)? else { return Ok(None) };
        match text.replace('_', "").parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(Some(number as i64)),
            _ => Err(self.fault(key, "must be a whole number; write digits only, with no unit")),
        }
    }

    /// False when absent.
    pub fn flag(&self, key: &str) -> Result<bool> {
        match self.text(key)?.map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "y" | "on") => Ok(true),
            Some("false" | "no" | "n" | "off") | None => Ok(false),
            Some(_) => Err(self.fault(key, "must be true or false")),
        }
    }

    /// Points at the key's line or, if it is absent, at the start of the map.
    pub fn fault(&self, key: &str, problem: &str) -> Error {
        anyhow!("{}: `{key}` {problem}", self.entry(key).map_or(self.place, |entry| entry.place.as_str()))
    }

    fn node(&self, key: &str) -> Option<&'a Node> {
        self.entry(key).map(|entry| &*entry.node).filter(|node| !matches!(node.value, Value::Null))
    }

    fn entry(&self, key: &str) -> Option<&'a Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }
}
