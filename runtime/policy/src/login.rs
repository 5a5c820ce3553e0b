//! What a product must add, so that a credential can go to a listed command and not to a person.

use serde_json::Value;
use zeroize::Zeroizing;

use crate::{
    request::{Request, Target},
    secret::Secret,
};

pub trait Logins: Sync {
    /// Where a credential belongs, as `owner` has it. The error says why `user` cannot use it now.
    fn login(&self, credential: &Target, owner: &Value, user: i64) -> Result<Login, String>;

    /// The request whose reply has the SSH port.
    fn port_request(&self, owner: &Value) -> Option<Request>;

    fn port(&self, reply: &Value) -> Option<u16>;

    /// None if the reply is neither a password nor a key.
    fn login_secret(&self, secret: &Secret) -> Option<LoginSecret>;
}

/// An account on a machine. All of it is the appliance's word, and none the agent's.
#[derive(Clone)]
pub struct Login {
    pub account: String,
    pub asset: String,
    pub address: Option<String>,
    pub port: u16,
    pub host_key: Option<String>,
    /// The credential is a private key, and not a password.
    pub is_by_key: bool,
}

/// It has no `Debug`, and is wiped when dropped.
pub enum LoginSecret {
    Password(Zeroizing<String>),
    Key {
        text: Zeroizing<String>,
        passphrase: Option<Zeroizing<String>>,
    },
}
