//! A token in the host's hands.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use secrecy::SecretString;
use serde_json::Value;

use crate::observe::Held;

/// It has no `Debug`, is scrubbed from logs while it lives, and is wiped when dropped.
pub struct Token(Held);

impl Token {
    pub fn new(text: String) -> Self {
        SecretString::from(text).into()
    }

    /// A bearer that a stranger may have made up. Only its own call's lines are scrubbed of it.
    pub fn unverified(text: String) -> Self {
        Self(Held::unlisted(text.into()))
    }

    pub fn expose(&self) -> &str {
        self.0.expose()
    }

    /// When it says that it ends, in Unix seconds. Only the appliance decides whether it is valid.
    pub fn expires(&self) -> Option<u64> {
        self.claim("exp")?.as_u64()
    }

    /// Whom it says that it stands for. Believe that only once the appliance has accepted it.
    pub(crate) fn subject(&self) -> Option<String> {
        self.claim("sub")?.as_str().map(str::to_owned)
    }

    fn claim(&self, name: &str) -> Option<Value> {
        let claims = URL_SAFE_NO_PAD.decode(self.expose().split('.').nth(1)?).ok()?;
        Some(serde_json::from_slice::<Value>(&claims).ok()?.get_mut(name)?.take())
    }
}

impl From<SecretString> for Token {
    fn from(secret: SecretString) -> Self {
        Self(Held::new(secret))
    }
}
