//! The inner door: decides what of a reply a component may see.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde::de::IgnoredAny;
use serde_json::Value;
use zeroize::Zeroizing;

use crate::{
    Effect, Effects, Secret, Service,
    mask::{Masker, is_secret_name, words},
    safeline,
};

const MAX_ERROR_TEXT_CHARS: usize = 600;

/// How to screen the reply to one admitted request.
pub struct Screen {
    pub(crate) service: Service,
    pub(crate) effects: Effects,
    pub(crate) template: Option<&'static str>,
    /// The secrets in the request's body.
    pub(crate) sent: Zeroizing<Vec<String>>,
}

pub enum Body {
    Empty,
    Json(String),
    Text(String),
    Withheld(String),
    Secret(Secret),
}

pub struct Screened {
    pub body: Body,
    /// The names of the fields that were masked.
    pub masked: Vec<String>,
}

impl Screen {
    /// `token` is the one that was sent, in case the appliance repeats it.
    pub fn reply(&self, status: u16, content_type: &str, bytes: Vec<u8>, token: &str) -> Screened {
        let succeeded = (200..300).contains(&status);
        let mut masked = BTreeSet::new();
        let body = if succeeded && self.effects.has(Effect::Reveals) {
            self.credential(content_type, bytes)
        } else if bytes.trim_ascii().is_empty() {
            Body::Empty
        } else {
            let described = describe(content_type, &bytes);
            match String::from_utf8(bytes) {
                Ok(text) if self.service == Service::SafeLine => match serde_json::from_str(&text) {
                    Ok(mut value) => {
                        safeline::defuse("", &mut value, token, &mut masked);
                        Body::Json(value.to_string())
                    }
                    Err(_) => Body::Withheld(described),
                },
                Ok(text) => self.mask(succeeded, text, token, &mut masked).unwrap_or(Body::Withheld(described)),
                Err(_) => Body::Withheld(described),
            }
        };
        Screened { body, masked: masked.into_iter().collect() }
    }

    /// Names that are secret on this route only.
    pub(crate) fn also_masked(template: Option<&str>) -> &'static [&'static str] {
        match template {
            Some(template) if template.starts_with("/v4/TaskLogs/") => &["Event"],
            Some(template) if !template.contains("Totp") => &[],
            _ => &["Code"],
        }
    }

    fn credential(&self, content_type: &str, bytes: Vec<u8>) -> Body {
        let ends = |ending| self.template.is_some_and(|template| template.ends_with(ending));
        let is_file = ["File", "/Download", "{fileVersion}"].into_iter().any(ends);
        if is_file || serde_json::from_slice::<IgnoredAny>(&bytes).is_ok() {
            Body::Secret(Secret::new(bytes, is_file))
        } else if bytes.is_empty() {
            Body::Empty
        } else {
            Body::Withheld(describe(content_type, &bytes))
        }
    }

    /// None if the text cannot be masked and so must be withheld.
    fn mask(&self, succeeded: bool, mut text: String, token: &str, masked: &mut BTreeSet<String>) -> Option<Body> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let repeats_token = !token.is_empty() && text.contains(token);
        let echoes: Vec<_> = self.sent.iter().map(String::as_str).chain(repeats_token.then_some(token)).collect();
        let mut masker = Masker::new(if succeeded { Self::also_masked(self.template) } else { &[] }, &echoes);
        if serde_json::from_str::<IgnoredAny>(&text).is_err() {
            return self.plain_text(succeeded, text, &mut masker);
        }
        if succeeded && is_bare_text(&text) && !self.effects.has(Effect::Text) {
            return Some(Body::Withheld("a bare string, which on this route may be a secret".into()));
        }
        if !echoes.is_empty() || masker.may_apply(&text) {
            let mut value: Value = serde_json::from_str(&text).ok()?;
            // Validation messages are filed under the field's name, and are no value of it.
            let messages = value.get_mut("ModelState").filter(|_| !succeeded).map(Value::take);
            masker.mask(&mut value);
            if let Some(Value::Object(mut messages)) = messages {
                for texts in messages.values_mut() {
                    masker.mask(texts);
                }
                value["ModelState"] = messages.into();
            }
            text = value.to_string();
            *masked = masker.fields;
        }
        Some(Body::Json(text))
    }

    /// Text has no fields to mask, so any that mentions a secret beside a value is withheld whole.
    fn plain_text(&self, succeeded: bool, mut text: String, masker: &mut Masker) -> Option<Body> {
        let is_broken_json = text.trim_start().starts_with(['{', '[', '"']);
        if succeeded && (is_broken_json || text.trim_start().starts_with('<') || !self.effects.has(Effect::Text)) {
            return None;
        }
        masker.mask_echoes("", &mut text);
        if succeeded {
            return Some(Body::Text(text));
        }
        let start: String = text.chars().take(MAX_ERROR_TEXT_CHARS).collect();
        let labels_a_secret = (start.split([':', '=', ',', '>']).rev().skip(1))
            .any(|before| is_secret_name(&words(before).collect::<String>()));
        (!labels_a_secret && !is_broken_json).then_some(Body::Text(start))
    }
}

fn is_bare_text(json: &str) -> bool {
    json.trim_start_matches(|letter: char| letter == '[' || letter.is_whitespace()).starts_with('"')
}

fn describe(content_type: &str, bytes: &[u8]) -> String {
    let length = bytes.len();
    let kind = match (content_type.split(';').next().unwrap_or_default().trim(), bytes.trim_ascii_start()) {
        ("", [b'{' | b'[', ..]) => "json",
        (kind, [b'<', ..]) if kind.is_empty() || kind.contains("json") => "html",
        (kind, _) => kind,
    };
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/+-.".contains(letter);
    match kind {
        _ if kind.contains("json") => format!("{length} bytes of broken JSON"),
        _ if kind.contains("html") => format!("an HTML page of {length} bytes"),
        _ if (1..80).contains(&kind.len()) && kind.chars().all(is_plain) => format!("{length} bytes of {kind}"),
        _ => format!("{length} bytes that are not JSON"),
    }
}

/// A `Location` header as segments below the API root; none if it leaves `origin` or names no service.
pub fn location_segments(location: &str, origin: &str) -> Option<Vec<String>> {
    let same_origin = |rest: &&str| rest.starts_with('/') && !rest.starts_with("//");
    let lower = location.to_ascii_lowercase();
    let origin = origin.to_ascii_lowercase();
    let prefixes = [format!("{origin}:443"), origin, String::new()];
    let path = prefixes.iter().find_map(|prefix| lower.strip_prefix(prefix.as_str()).filter(same_origin))?;
    let below = Service::SAFEGUARD.iter().find_map(|service| path.strip_prefix(service.root())?.strip_prefix('/'))?;
    let below = location[location.len() - below.len()..].split(['?', '#']).next()?;
    below.split('/').map(|part| Some(percent_decode_str(part).decode_utf8().ok()?.into_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_with_no_type_or_a_false_one_is_named_by_its_start() {
        for (content_type, body, expected) in [
            ("", "<html>", "an HTML page of 6 bytes"),
            ("application/json", " <html>", "an HTML page of 7 bytes"),
            ("", "[{", "2 bytes of broken JSON"),
            ("application/xml", "<a>", "3 bytes of application/xml"),
        ] {
            assert_eq!(describe(content_type, body.as_bytes()), expected);
        }
    }

    #[test]
    fn a_location_counts_only_on_the_same_origin() {
        for (location, followed) in [
            ("https://VAULT/service/Core/v4/Tasks/a%20b?x=1", true),
            ("https://vault:443/service/core/v4/Tasks/a%20b", true),
            ("/service/core/v4/Tasks/a%20b", true),
            ("https://vault.evil.test/service/core/v4/Tasks/a", false),
            ("https://vault:8443/service/core/v4/Tasks/a", false),
            ("//evil.test/service/core/v4/Tasks/a", false),
            ("https://vault/RSTS/Login", false),
        ] {
            let expected = followed.then(|| vec!["Tasks".to_owned(), "a b".to_owned()]);
            assert_eq!(location_segments(location, "https://vault"), expected, "{location}");
        }
    }
}
