//! `/authorize/callback`: hands the appliance's answer to the client that the person approved.
//!
//! The URL decides nothing. Its `state` only names a cookie, which only the consent form sets.

use bytes::Bytes;
use http::Request;

use super::{
    authorize::{Approved, ClientRedirect},
    fault::Fault,
    settings::Shared,
    token::{Grant, issue_code},
};
use crate::page::{browser::with_cookie, params::Params, reply::Reply};

const MAX_ERROR_CHARS: usize = 300;

pub(super) fn callback(bridge: &Shared, request: &Request<Bytes>, public_url: &str) -> Reply {
    let query = Params::of_query(request);
    let browser = bridge.browser(request, public_url);
    let Some((approved, removal)) = query
        .one("state")
        .and_then(|state| browser.resume::<Approved>(state))
    else {
        let why = "This sign-in has expired, has already finished, or was not approved in this browser. \
            If the server has several replicas, they must share SALLYPORT_SEAL_KEY_FILE.";
        return Fault::new("invalid_request", why).page();
    };
    with_cookie(hand_over(bridge, approved, &query, public_url), &removal)
}

fn hand_over(
    bridge: &Shared,
    Approved { terms, state }: Approved,
    query: &Params,
    public_url: &str,
) -> Reply {
    let redirect = match bridge.redirects.admit(&terms.redirect_uri) {
        Ok(redirect) => redirect,
        Err(why) => return Fault::new("unauthorized_client", why).page(),
    };
    let back = ClientRedirect {
        redirect: &redirect,
        state: state.as_deref(),
        issuer: public_url,
    };
    match (query.one("error"), query.one("code")) {
        (Some(error), _) => {
            let description = query
                .one("error_description")
                .unwrap_or("The appliance refused the sign-in.");
            back.fail(&error_text(error), &error_text(description))
        }
        (None, Some(code)) => {
            let code = issue_code(
                bridge,
                &Grant {
                    upstream_code: code.to_owned(),
                    terms,
                },
                public_url,
            );
            back.send(&[("code", code.as_str())])
        }
        (None, None) => back.fail(
            "server_error",
            "The appliance sent neither a code nor an error.",
        ),
    }
}

/// Keeps the characters that RFC 6749, section 4.1.2.1, allows in an error.
fn error_text(text: &str) -> String {
    text.chars()
        .filter(|letter| matches!(letter, ' '..='!' | '#'..='[' | ']'..='~'))
        .take(MAX_ERROR_CHARS)
        .collect()
}
