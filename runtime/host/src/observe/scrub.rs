//! The one scrubber in front of every log sink.

use std::sync::{Arc, LazyLock, Mutex};

use regex_lite::Regex;
use secrecy::{ExposeSecret, SecretString};

use crate::lock;

/// Shorter values would match inside ordinary words.
const MIN_SECRET_BYTES: usize = 4;

/// A lower-case text that every match contains, the pattern, and its replacement.
const SHAPES: [(&str, &str, &str); 4] = [
    ("bearer", r"(?i)\b(bearer\s+)[A-Za-z0-9._~+/=-]{8,}", "${1}[REDACTED]"),
    ("eyj", r"eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*(\.[A-Za-z0-9_-]*)?", "[REDACTED-JWT]"),
    ("slmcp_", r"slmcp_[A-Za-z0-9_-]+", "[REDACTED]"),
    ("code", r#"\b((?:code|code_verifier|device_code)(?:=|\\?"\s*:\s*\\?"))[^\s&"\\]+"#, "${1}[REDACTED]"),
];

static HELD: Mutex<Vec<Arc<SecretString>>> = Mutex::new(Vec::new());

/// A secret that is scrubbed from logs for as long as it lives, and wiped after.
pub(crate) struct Held(Arc<SecretString>);

impl Held {
    pub(crate) fn new(secret: SecretString) -> Self {
        let secret = Arc::new(secret);
        lock(&HELD).push(secret.clone());
        Self(secret)
    }

    /// Not scrubbed by value: whoever chose the text could blank those words in everyone's log and audit lines.
    pub(crate) fn unlisted(secret: SecretString) -> Self {
        Self(Arc::new(secret))
    }

    pub(crate) fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        lock(&HELD).retain(|held| !Arc::ptr_eq(held, &self.0));
    }
}

/// Replaces the secrets that are held now, and anything shaped like a token.
pub fn scrub(text: &str) -> String {
    static PATTERNS: LazyLock<[Regex; 4]> =
        LazyLock::new(|| SHAPES.map(|(_, pattern, _)| Regex::new(pattern).expect("the patterns are valid")));
    let mut text = text.to_owned();
    for secret in lock(&HELD).iter().map(|held| held.expose_secret()) {
        if secret.len() >= MIN_SECRET_BYTES && text.contains(secret) {
            text = text.replace(secret, "[REDACTED]");
        }
    }
    let lower = text.to_ascii_lowercase();
    for (position, (marker, _, replacement)) in SHAPES.iter().enumerate() {
        if lower.contains(marker) {
            text = PATTERNS[position].replace_all(&text, *replacement).into_owned();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_removed_by_shape() {
        for (text, expected) in [
            ("Authorization: bearer abc.DEF-123456", "Authorization: bearer [REDACTED]"),
            ("got eyJhbGciOi.eyJzdWIi.c2ln back", "got [REDACTED-JWT] back"),
            ("/cb?code=abc&state=1", "/cb?code=[REDACTED]&state=1"),
            (r#"{"code_verifier": "abc"}"#, r#"{"code_verifier": "[REDACTED]"}"#),
            ("slmcp_AAECAwQF", "[REDACTED]"),
            (r#"{"Code":70001}"#, r#"{"Code":70001}"#),
        ] {
            assert_eq!(scrub(text), expected);
        }
    }

    #[test]
    fn a_held_secret_is_removed_by_value_until_it_is_dropped() {
        let held = Held::new("correct horse".into());
        assert_eq!(scrub("a correct horse b"), "a [REDACTED] b");
        drop(held);
        assert_eq!(scrub("a correct horse b"), "a correct horse b");
    }
}
