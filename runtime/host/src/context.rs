//! What a shell knows of one request. It lives as long as that request, and its bearer with it.

use std::sync::Arc;

use sallyport_gate::Caller;
use sallyport_observe::scrub;
use sallyport_upstream::Token;

/// Shorter text is no appliance's token, and would only blank parts of a line.
const MIN_BEARER_BYTES: usize = 16;

#[derive(Default)]
pub struct CallContext {
    pub caller: Arc<Caller>,
    /// The caller's own token for the appliance. Without one, the server's is used.
    pub bearer: Option<Arc<Token>>,
    /// Where this caller's browser reaches our pages.
    pub public_url: Option<String>,
    pub request_id: String,
    /// `traceparent` and `tracestate`, as they came.
    pub trace: Vec<(&'static str, String)>,
}

impl CallContext {
    /// A bearer that the appliance has not accepted, or a visitor to a page who has not signed in.
    pub(crate) fn is_stranger(&self) -> bool {
        self.caller.account().is_none() || (self.caller.is_on_page() && self.bearer.is_none())
    }

    /// Also removes a bearer that is not verified, which the shared scrubber does not know.
    pub(crate) fn scrub(&self, text: &str) -> String {
        match self.bearer.as_deref().map(Token::expose) {
            Some(bearer) if bearer.len() >= MIN_BEARER_BYTES => {
                scrub(&text.replace(bearer, "[REDACTED]"))
            }
            _ => scrub(text),
        }
    }
}
