//! Who is behind one call, as far as the appliance has confirmed it.

use std::sync::OnceLock;

use sallyport_policy::claimed_subject;
use sha2::{Digest, Sha256};

/// It holds no token.
#[derive(Default)]
pub struct Caller {
    /// The name in logs and audit lines, once it is known.
    name: OnceLock<String>,
    /// The page on which they act, if it is not a tool call.
    page: Option<&'static str>,
    bearer: Option<Bearer>,
    verdict: OnceLock<Verdict>,
}

struct Bearer {
    digest: [u8; 32],
    /// Whom it says that it stands for.
    subject: Option<String>,
    /// The appliance accepted it before this call.
    is_known: bool,
}

/// The appliance's first answer to a caller's bearer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    Rejected,
    /// An answer that a stranger might get too.
    Inconclusive,
}

impl Caller {
    /// One who brings no token of their own.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into().into(),
            ..Self::default()
        }
    }

    /// A person on one of our pages, who is named once they have signed in.
    pub fn on_page(page: &'static str) -> Self {
        Self {
            page: Some(page),
            ..Self::default()
        }
    }

    pub fn with_bearer(token: &str, is_known: bool) -> Self {
        let bearer = Bearer {
            digest: Sha256::digest(token).into(),
            subject: claimed_subject(token),
            is_known,
        };
        Self {
            bearer: Some(bearer),
            ..Self::default()
        }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict.get().copied()
    }

    /// Only the first verdict counts: a client that gets 401 repeats the call, and any write in it.
    pub fn note_verdict(&self, verdict: Verdict) {
        self.verdict.get_or_init(|| verdict);
    }

    /// A bearer's own claims count only once the appliance has accepted it.
    pub fn label(&self) -> String {
        if let Some(name) = self.name.get() {
            return name.clone();
        }
        let Some(bearer) = &self.bearer else {
            return self.page.unwrap_or_default().to_owned();
        };
        let short = hex::encode(&bearer.digest[..4]);
        match &bearer.subject {
            _ if !self.is_verified() => format!("unverified:{short}"),
            Some(subject) => format!("user:{subject}"),
            None => format!("token:{short}"),
        }
    }

    /// The key under which their heavy work takes turns. None for a bearer that may be made up.
    pub fn account(&self) -> Option<String> {
        (self.bearer.is_none() || self.is_verified()).then(|| self.label())
    }

    pub fn is_on_page(&self) -> bool {
        self.page.is_some()
    }

    pub(crate) fn digest(&self) -> Option<[u8; 32]> {
        self.bearer.as_ref().map(|bearer| bearer.digest)
    }

    /// Whether the label says who this is.
    pub(crate) fn is_named(&self) -> bool {
        self.name.get().is_some() || (self.subject().is_some() && self.is_verified())
    }

    /// Takes in the appliance's own word on who this is.
    pub(crate) fn note_user(&self, id: i64, name: &str) {
        self.name.get_or_init(|| match self.page {
            Some(page) => format!("{page}:user-id:{id}"),
            None => format!("user:{}", self.subject().unwrap_or(name)),
        });
    }

    fn subject(&self) -> Option<&str> {
        self.bearer.as_ref()?.subject.as_deref()
    }

    fn is_verified(&self) -> bool {
        match self.verdict() {
            Some(Verdict::Accepted) => true,
            Some(Verdict::Rejected) => false,
            _ => self.bearer.as_ref().is_some_and(|bearer| bearer.is_known),
        }
    }
}
