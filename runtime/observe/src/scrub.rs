//! The one scrubber in front of every log sink.

use std::sync::Arc;

use parking_lot::Mutex;
use sallyport_policy::scrub_tokens;
use secrecy::{ExposeSecret, SecretString};

/// Shorter values would match inside ordinary words.
const MIN_SECRET_BYTES: usize = 4;

static HELD: Mutex<Vec<Arc<SecretString>>> = Mutex::new(Vec::new());

/// A secret that is scrubbed from logs for as long as it lives, and wiped after.
pub struct Held(Arc<SecretString>);

impl Held {
    pub fn new(secret: SecretString) -> Self {
        let secret = Arc::new(secret);
        HELD.lock().push(secret.clone());
        Self(secret)
    }

    /// Not scrubbed by value: whoever chose the text could blank those words in everyone's log and audit lines.
    pub fn unlisted(secret: SecretString) -> Self {
        Self(Arc::new(secret))
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        HELD.lock().retain(|held| !Arc::ptr_eq(held, &self.0));
    }
}

/// Replaces the secrets that are held now, and anything shaped like a token.
pub fn scrub(text: &str) -> String {
    let mut text = text.to_owned();
    for secret in HELD.lock().iter().map(|held| held.expose_secret()) {
        if secret.len() >= MIN_SECRET_BYTES && text.contains(secret) {
            text = text.replace(secret, "[REDACTED]");
        }
    }
    scrub_tokens(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_secret_is_removed_by_value_until_it_is_dropped() {
        let held = Held::new("correct horse".into());
        assert_eq!(
            scrub("a correct horse b code=1"),
            "a [REDACTED] b code=[REDACTED]"
        );
        drop(held);
        assert_eq!(scrub("a correct horse b"), "a correct horse b");
    }
}
