//! A token in the host's hands.

use sallyport_observe::Held;
use sallyport_policy::claimed_expiry;
use secrecy::SecretString;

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
        claimed_expiry(self.expose())
    }
}

impl From<SecretString> for Token {
    fn from(secret: SecretString) -> Self {
        Self(Held::new(secret))
    }
}
