//! `/authorize/callback`: hands the appliance's answer to the client that the person approved.
//!
//! The URL decides nothing. Its `state` only names a cookie, which only the consent form sets.

use bytes::Bytes;
use http::Request;

use super::{
    Bridge, Fault,
    authorize::{Approved, WayBack, dead_end},
    token::Grant,
};
use crate::page::{Params, Reply, with_cookie};

const MAX_ERROR_CHARS: usize = 300;

impl Bridge {
    pub(super) fn callback(&self, request: &Request<Bytes>, public_url: &str) -> Reply {
        let query = Params::of_query(request);
        let browser = self.browser(request, public_url);
        let Some((approved, removal)) = query.one("state").and_then(|state| browser.resume::<Approved>(state)) else {
            let why = "This sign-in has expired, has already finished, or was not approved in this browser.";
            return dead_end(&Fault::new("invalid_request", why));
        };
        with_cookie(self.hand_over(approved, &query, public_url), &removal)
    }

    fn hand_over(&self, Approved { terms, state }: Approved, query: &Params, public_url: &str) -> Reply {
        let redirect = match self.redirects.admit(&terms.redirect_uri) {
            Ok(redirect) => redirect,
            Err(why) => return dead_end(&Fault::new("unauthorized_client", why)),
        };
        let back = WayBack { redirect: &redirect, state: state.as_deref(), issuer: public_url };
        match (query.one("error"), query.one("code")) {
            (Some(error), _) => {
                let description = query.one("error_description").unwrap_or("The appliance refused the sign-in.");
                back.fail(&error_text(error), &error_text(description))
            }
            (None, Some(code)) => {
                let code = self.issue_code(&Grant { upstream_code: code.to_owned(), terms }, public_url);
                back.send(&[("code", code.as_str())])
            }
            (None, None) => back.fail("server_error", "The appliance sent neither a code nor an error."),
        }
    }
}

/// Keeps the characters that RFC 6749, section 4.1.2.1, allows in an error.
fn error_text(text: &str) -> String {
    text.chars().filter(|letter| matches!(letter, ' '..='!' | '#'..='[' | ']'..='~')).take(MAX_ERROR_CHARS).collect()
}
