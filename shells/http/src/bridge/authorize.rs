//! `/authorize`: checks a client's request, asks the person, and sends them to the appliance.
//!
//! The appliance sees one client id for all our clients, so consent is asked here, every time. The
//! form posts back to the same URL, and the request is checked again.

use bytes::Bytes;
use http::{Method, Request, StatusCode};
use sallyport_host::{pkce_challenge, random_text};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    Bridge, Fault,
    client::{Client, digest},
    metadata::check_resource,
};
use crate::{
    page::{self, Browser, CALLBACK_PATH, Params, Reply, escape, with_cookie},
    peer::is_loopback,
};

const BUTTONS: &str = r#"<button name="decision" value="deny">Deny</button>
<button name="decision" value="allow" class="primary">Allow and sign in</button>"#;

/// A request that the person approved. It waits in a cookie that is named after the upstream `state`.
#[derive(Serialize, Deserialize)]
pub(super) struct Approved {
    pub(super) terms: Terms,
    pub(super) state: Option<String>,
}

/// What it takes to redeem the code.
#[derive(Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) client_digest: String,
    pub(super) redirect_uri: String,
    pub(super) challenge: String,
    /// The bridge's own PKCE verifier. It exists only under a seal, where the client cannot read it.
    pub(super) verifier: Option<String>,
}

/// The way back to a client whose redirect URI has been admitted.
pub(super) struct WayBack<'a> {
    pub(super) redirect: &'a Url,
    pub(super) state: Option<&'a str>,
    pub(super) issuer: &'a str,
}

impl WayBack<'_> {
    pub(super) fn send(&self, pairs: &[(&str, &str)]) -> Reply {
        let mut url = self.redirect.clone();
        let state = self.state.map(|state| ("state", state));
        url.query_pairs_mut().extend_pairs(pairs).extend_pairs(state).append_pair("iss", self.issuer);
        page::redirect(StatusCode::FOUND, url.as_str())
    }

    pub(super) fn fail(&self, error: &str, description: &str) -> Reply {
        self.send(&[("error", error), ("error_description", description)])
    }
}

impl Bridge {
    pub(super) fn authorize(&self, request: &Request<Bytes>, public_url: &str) -> Reply {
        let query = Params::of_query(request);
        let (client, redirect) = match self.identify(&query) {
            Ok(identified) => identified,
            Err(fault) => return dead_end(&fault),
        };
        let back = WayBack { redirect: &redirect, state: query.one("state"), issuer: public_url };
        let browser = self.browser(request, public_url);
        let outcome = self.terms(&query, &redirect, public_url).and_then(|terms| {
            if request.method() == Method::GET {
                return Ok(self.ask_consent(&browser, &client, &redirect));
            }
            match browser.own_form() {
                None => Ok(browser.refuse_form()),
                Some(form) if form.one("decision") == Some("allow") => self.depart(&browser, terms, &query, public_url),
                Some(_) => Err(Fault::new("access_denied", "The user denied the request.")),
            }
        });
        outcome.unwrap_or_else(|fault| back.fail(fault.error, &fault.description))
    }

    /// Until this has passed there is nowhere safe to send an error.
    fn identify(&self, query: &Params) -> Result<(Client, Url), Fault> {
        let required = |name: &str| query.one(name).ok_or_else(|| Fault::missing(name));
        let (id, uri) = (required("client_id")?, required("redirect_uri")?);
        let unauthorized = |why: &str| Fault::new("unauthorized_client", why);
        let client = Client::from_id(id).ok_or_else(|| unauthorized("This client id did not come from /register."))?;
        let redirect = self.redirects.admit(uri).map_err(|why| unauthorized(&why))?;
        if !client.registered(&redirect) {
            return Err(unauthorized("The client did not register this redirect URI."));
        }
        Ok((client, redirect))
    }

    fn terms(&self, query: &Params, redirect: &Url, public_url: &str) -> Result<Terms, Fault> {
        if query.one("response_type") != Some("code") {
            return Err(Fault::new("unsupported_response_type", "response_type must be code."));
        }
        let is_s256 = |challenge: &&str| query.one("code_challenge_method") == Some("S256") && is_digest(challenge);
        let Some(challenge) = query.one("code_challenge").filter(is_s256) else {
            let why = "PKCE is required: a code_challenge of 43 characters, and code_challenge_method S256.";
            return Err(Fault::new("invalid_request", why));
        };
        if query.all("state").count() > 1 {
            return Err(Fault::missing("state"));
        }
        check_resource(query, public_url)?;
        Ok(Terms {
            client_digest: digest(query.one("client_id").unwrap_or_default()),
            redirect_uri: redirect.to_string(),
            challenge: challenge.to_owned(),
            verifier: self.server.shared_seal().map(|_| random_text(32)),
        })
    }

    fn ask_consent(&self, browser: &Browser<'_>, client: &Client, redirect: &Url) -> Reply {
        let access = match self.server.shared_seal() {
            Some(_) => "Act as you through this server, within its policy",
            None => "Act as you with all your permissions, through this server or directly on the appliance",
        };
        let body = format!(
            include_str!("consent.html"),
            client = escape(client.name()),
            appliance = escape(&page::appliance_name(&self.server)),
            host = escape(page::authority(redirect)),
            place = if is_loopback(redirect) { "a program on this computer" } else { "a website" },
            redirect = escape(redirect.as_str()),
            access = access,
        );
        browser.ask("Allow access to Safeguard?", &body, BUTTONS)
    }

    fn depart(&self, browser: &Browser<'_>, terms: Terms, query: &Params, public_url: &str) -> Result<Reply, Fault> {
        let state = format!("signin-{}", random_text(16));
        let challenge = terms.verifier.as_deref().map_or_else(|| terms.challenge.clone(), pkce_challenge);
        let callback = format!("{public_url}{CALLBACK_PATH}");
        let mut pairs = vec![
            ("response_type", "code"),
            ("client_id", page::rsts_client_id(&self.rsts_client_id, public_url)),
            ("redirect_uri", callback.as_str()),
            ("code_challenge", challenge.as_str()),
            ("code_challenge_method", "S256"),
            ("state", state.as_str()),
        ];
        let providers = ["primaryProviderID", "secondaryProviderID"];
        pairs.extend(providers.into_iter().filter_map(|name| Some((name, query.one(name)?))));
        let login = self.server.login_url(&pairs);
        let login = login.ok_or_else(|| Fault::new("server_error", "This server has no appliance to sign in to."))?;
        let cookie = browser.park(&state, &Approved { terms, state: query.one("state").map(str::to_owned) });
        let cookie =
            cookie.ok_or_else(|| Fault::new("invalid_request", "state is too long. Keep it under 2,000 bytes."))?;
        Ok(with_cookie(page::redirect(StatusCode::SEE_OTHER, &login), &cookie))
    }
}

/// An error that cannot be sent to the client, and so is shown to the person.
pub(super) fn dead_end(fault: &Fault) -> Reply {
    let cause = format!("{}: {}", fault.error, fault.description);
    let next_step =
        "Start again from your MCP client. If this comes back, clear the client's saved sign-in for this server.";
    page::problem(StatusCode::BAD_REQUEST, "The sign-in cannot go on", &cause, next_step)
}

/// A SHA-256 digest in unpadded base64url.
fn is_digest(text: &str) -> bool {
    text.len() == 43 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_back_keeps_the_clients_query_and_adds_state_and_issuer_as_text() {
        let redirect = Url::parse("http://localhost:9/done?tab=1").unwrap();
        let reply =
            WayBack { redirect: &redirect, state: Some("a&code=b"), issuer: "https://m" }.send(&[("code", "c")]);
        let expected = "http://localhost:9/done?tab=1&code=c&state=a%26code%3Db&iss=https%3A%2F%2Fm";
        assert_eq!(reply.headers()["location"], expected);
    }
}
