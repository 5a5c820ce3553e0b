//! Who is behind one request. It lives as long as that request, and its bearer with it.

use std::sync::OnceLock;

use sha2::{Digest, Sha256};

use crate::Token;

#[derive(Default)]
pub struct Caller {
    /// The appliance token to relay, in HTTP mode.
    pub bearer: Option<std::sync::Arc<Token>>,
    /// What logs and audit lines call a caller who has no bearer.
    pub name: String,
    /// The appliance accepted this bearer on an earlier request.
    pub is_known: bool,
    /// Where this caller's browser reaches our pages.
    pub public_url: Option<String>,
    pub request_id: String,
    /// `traceparent` and `tracestate`, as they came.
    pub trace: Vec<(&'static str, String)>,
    /// The appliance's first answer to the bearer.
    pub verdict: OnceLock<Verdict>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    Rejected,
    /// An answer that a stranger might get too.
    Inconclusive,
}

impl Caller {
    /// Tells bearers apart without holding one.
    pub(crate) fn digest(&self) -> Option<[u8; 32]> {
        self.bearer.as_ref().map(|bearer| Sha256::digest(bearer.expose()).into())
    }

    pub fn is_accepted(&self) -> bool {
        self.verdict.get() == Some(&Verdict::Accepted)
    }

    pub fn is_rejected(&self) -> bool {
        self.verdict.get() == Some(&Verdict::Rejected)
    }

    pub(crate) fn without_bearer(&self, text: &str) -> String {
        // Shorter text is no appliance's token, and would only blank parts of the line.
        let bearer = self.bearer.as_ref().map(|bearer| bearer.expose()).filter(|bearer| bearer.len() >= 16);
        bearer.map_or_else(|| text.to_owned(), |bearer| text.replace(bearer, "[REDACTED]"))
    }

    /// The name in logs and audit lines. A bearer's own claims count only once the appliance has accepted it.
    pub(crate) fn label(&self) -> String {
        let (Some(bearer), Some(digest)) = (&self.bearer, self.digest()) else { return self.name.clone() };
        let short = hex::encode(&digest[..4]);
        if self.is_accepted() || (self.is_known && !self.is_rejected()) {
            bearer.subject().map_or_else(|| format!("token:{short}"), |subject| format!("user:{subject}"))
        } else {
            format!("unverified:{short}")
        }
    }
}
