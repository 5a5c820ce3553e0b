//! A link that the policy has admitted, with what every step of the page needs.

use std::sync::Arc;

use sallyport_gate::{Link, PageGate, Wanted};
use sallyport_host::{Native, SafeguardServer, page_gate};
use sallyport_safeguard_session::Rsts;
use sallyport_upstream::Token;

use super::problem::Problem;

#[derive(Clone)]
pub(super) struct Opened {
    pub safeguard: SafeguardServer,
    pub rsts: Rsts,
    pub public_url: String,
    pub link: Link,
    pub encoded: String,
}

impl Opened {
    pub fn new(
        safeguard: &SafeguardServer,
        public_url: &str,
        text: Option<&str>,
    ) -> Result<(Self, Wanted), Problem> {
        let link = text.and_then(Link::decode).ok_or(Problem::BadLink)?;
        let no_appliance =
            || Problem::Refused("This server has no appliance to sign in to.".into());
        let opened = Self {
            safeguard: safeguard.clone(),
            rsts: safeguard.rsts().ok_or_else(no_appliance)?,
            public_url: public_url.to_owned(),
            // Encoded afresh, so that nothing else of the text comes back in a page or a cookie.
            encoded: link.encode().ok_or(Problem::BadLink)?,
            link,
        };
        let wanted = page_gate(&safeguard.server, opened.link.clone(), None).admit()?;
        Ok((opened, wanted))
    }

    pub fn url(&self) -> String {
        format!("{}/reveal?r={}", self.public_url, self.encoded)
    }

    pub fn gate(&self, token: Arc<Token>) -> PageGate<Native> {
        page_gate(&self.safeguard.server, self.link.clone(), Some(token))
    }
}
