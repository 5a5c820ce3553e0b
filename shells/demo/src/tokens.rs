//! The tokens an appliance accepts, and the random text they are made of.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::Utc;
use serde_json::json;

use crate::secrets::CANARY;

pub struct Grant {
    pub user: String,
    /// Unix seconds.
    pub expires: i64,
}

#[derive(Default)]
pub struct Tokens(HashMap<String, Grant>);

impl Tokens {
    pub fn issue(&mut self, user: &str, lifetime_seconds: u64) -> String {
        let expires = Utc::now()
            .timestamp()
            .saturating_add_unsigned(lifetime_seconds);
        let token = jwt(user, expires);
        self.admit(&token, user, expires);
        token
    }

    pub fn admit(&mut self, token: &str, user: &str, expires: i64) {
        self.0.insert(
            token.to_owned(),
            Grant {
                user: user.to_owned(),
                expires,
            },
        );
    }

    pub fn grant(&self, token: &str) -> Option<&Grant> {
        self.0
            .get(token)
            .filter(|grant| grant.expires > Utc::now().timestamp())
    }

    pub fn revoke(&mut self, token: &str) {
        self.0.remove(token);
    }

    pub fn live(&self) -> usize {
        self.0
            .keys()
            .filter(|token| self.grant(token).is_some())
            .count()
    }
}

/// Shaped like the appliance's JWT. Random text stands for the signature, since validity is a table look-up.
pub fn jwt(user: &str, expires: i64) -> String {
    let header = BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"RS256","typ":"JWT"}"#);
    let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"sub": user, "exp": expires}).to_string());
    format!("{header}.{claims}.{CANARY}-{}", random_hex(17))
}

pub fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
    bytes
}

pub fn random_hex(bytes: usize) -> String {
    hex::encode(random_bytes(bytes))
}

pub fn guid() -> String {
    [4, 2, 2, 2, 6].map(random_hex).join("-")
}
