//! Masks SafeLine replies, whose text attackers write and whose requests carry visitors' secrets.
//!
//! Two things must hold at once: no secret gets out, and no attack is hidden. So only values are
//! masked, and a secret that holds an attack keeps its punctuation and its attack keywords.

mod attack;
#[cfg(test)]
mod boundary_tests;
mod escapes;
mod finder;
mod formats;
mod leaf;
mod loose;
mod names;
mod render;
mod shapes;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use sallyport_policy::MASK;
use serde_json::{Map, Value};

use self::{finder::Finder, leaf::Spans};

/// What lies beyond is never shown, and so need not be searched.
const MAX_SEARCHED_BYTES: usize = 256 << 10;
/// They may repeat a secret of the request without its name, so they come last.
const ECHOES: [&str; 3] = ["rsp_header", "rsp_body", "payload"];

/// Masks, shortens and makes visible every string in `value`; `masked` gets the fields that held secrets.
pub(crate) fn mask(value: &mut Value, token: &str, masked: &mut BTreeSet<String>) {
    Masker { token, masked }.value("", value, &mut Finder::default());
}

struct Masker<'a> {
    token: &'a str,
    masked: &'a mut BTreeSet<String>,
}

impl Masker<'_> {
    fn value(&mut self, name: &str, value: &mut Value, finder: &mut Finder) {
        match value {
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.value(name, item, finder)),
            Value::Object(fields) => self.record(fields),
            Value::String(text) if !text.is_empty() => *text = self.text(name, text, finder),
            _ => {}
        }
    }

    fn record(&mut self, fields: &mut Map<String, Value>) {
        let text = |name| fields.get(name).and_then(Value::as_str).unwrap_or_default();
        let mut finder = Finder::new(text("payload"), text("location"));
        for (name, value) in fields
            .iter_mut()
            .filter(|(name, _)| !ECHOES.contains(&name.as_str()))
        {
            self.value(name, value, &mut finder);
        }
        for name in ECHOES {
            if let Some(value) = fields.get_mut(name) {
                self.value(name, value, &mut finder);
            }
        }

        // Keys can be addresses with user info, as in a site's `health_state`.
        let is_plain = |name: &String| {
            name.bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
        };
        if !fields.keys().all(is_plain) {
            for (position, (name, value)) in std::mem::take(fields).into_iter().enumerate() {
                let mut shown = self.text("upstream", &name, &mut finder);
                if fields.contains_key(&shown) {
                    shown += &format!(" ({})", position + 1);
                }
                fields.insert(shown, value);
            }
        }
    }

    fn text(&mut self, name: &str, whole: &str, finder: &mut Finder) -> String {
        if names::is_consoles_secret(name) {
            self.masked.insert(name.to_owned());
            return MASK.to_owned();
        }
        let (text, unsearched) = whole.split_at(whole.floor_char_boundary(MAX_SEARCHED_BYTES));
        let mut spans: Spans = match name {
            "req_header" | "rsp_header" => finder.headers(text),
            "payload" => finder.payload(text),
            _ => finder.text(text, matches!(name, "req_body" | "rsp_body")),
        };
        if ECHOES.contains(&name) {
            spans.extend(finder.repeats(text));
        }
        if !self.token.is_empty() {
            spans.extend(
                text.match_indices(self.token)
                    .map(|(start, token)| start..start + token.len()),
            );
        }
        if !spans.is_empty() {
            self.masked.insert(name.to_owned());
        }
        render::render(
            text,
            spans,
            || finder.attack_in(text),
            unsearched.chars().count(),
        )
    }
}
