//! `/authorize`: checks a client's request, asks the person, and sends them to the appliance.
//!
//! The appliance sees one client id for all our clients, so consent is asked here, every time. The
//! form posts back to the same URL, and the request is checked again.

use askama::Template;
use bytes::Bytes;
use http::{Method, Request, StatusCode};
use sallyport_gate::random_text;
use sallyport_perimeter::{authority, is_loopback};
use sallyport_safeguard_session::pkce_challenge;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    client::{Client, digest},
    fault::Fault,
    metadata::check_resource,
    redirects::is_web,
    settings::Shared,
};
use crate::page::{
    CALLBACK_PATH,
    browser::{Browser, with_cookie},
    html::{Ability, Page},
    params::Params,
    reply::{self, Reply},
    rsts_client_id,
};

#[derive(Template)]
#[template(path = "consent.html")]
struct Consent<'a> {
    page: &'a Page,
    csrf: &'a str,
    appliance: &'a str,
    client: &'a str,
    host: &'a str,
    place: &'a str,
    redirect: &'a str,
}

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
    /// The bridge's own PKCE verifier, which the client never sees.
    pub(super) verifier: String,
}

/// Sends the browser to a client whose redirect URI has been admitted.
pub(super) struct ClientRedirect<'a> {
    pub(super) redirect: &'a Url,
    pub(super) state: Option<&'a str>,
    pub(super) issuer: &'a str,
}

impl ClientRedirect<'_> {
    pub(super) fn send(&self, pairs: &[(&str, &str)]) -> Reply {
        let mut url = self.redirect.clone();
        let state = self.state.map(|state| ("state", state));
        url.query_pairs_mut()
            .extend_pairs(pairs)
            .extend_pairs(state)
            .append_pair("iss", self.issuer);
        reply::redirect(StatusCode::FOUND, url.as_str())
    }

    pub(super) fn fail(&self, error: &str, description: &str) -> Reply {
        self.send(&[("error", error), ("error_description", description)])
    }
}

pub(super) fn authorize(bridge: &Shared, request: &Request<Bytes>, public_url: &str) -> Reply {
    let query = Params::of_query(request);
    let (client, redirect) = match identify(bridge, &query) {
        Ok(identified) => identified,
        Err(fault) => return fault.page(),
    };
    let back = ClientRedirect {
        redirect: &redirect,
        state: query.one("state"),
        issuer: public_url,
    };
    let browser = bridge.browser(request, public_url);
    let outcome = terms(&query, &redirect, public_url).and_then(|terms| {
        if request.method() == Method::GET {
            return Ok(ask_consent(bridge, &browser, &client, &redirect));
        }
        match browser.own_form() {
            None => Ok(browser.refuse_form()),
            Some(form) if form.one("decision") == Some("allow") => {
                send_to_sign_in(bridge, &browser, terms, &query, public_url)
            }
            Some(_) => Err(Fault::new("access_denied", "The user denied the request.")),
        }
    });
    outcome.unwrap_or_else(|fault| back.fail(fault.error, &fault.description))
}

/// Until this has passed there is nowhere safe to send an error.
fn identify(bridge: &Shared, query: &Params) -> Result<(Client, Url), Fault> {
    let required = |name: &str| query.one(name).ok_or_else(|| Fault::missing(name));
    let (id, uri) = (required("client_id")?, required("redirect_uri")?);
    let unauthorized = |why: &str| Fault::new("unauthorized_client", why);
    let client = Client::from_id(id)
        .ok_or_else(|| unauthorized("This client id did not come from /register."))?;
    let redirect = bridge
        .redirects
        .admit(uri)
        .map_err(|why| unauthorized(&why))?;
    if !client.registered(&redirect) {
        return Err(unauthorized(
            "The client did not register this redirect URI.",
        ));
    }
    Ok((client, redirect))
}

fn terms(query: &Params, redirect: &Url, public_url: &str) -> Result<Terms, Fault> {
    if query.one("response_type") != Some("code") {
        return Err(Fault::new(
            "unsupported_response_type",
            "response_type must be code.",
        ));
    }
    let is_s256 = |challenge: &&str| {
        query.one("code_challenge_method") == Some("S256") && is_digest(challenge)
    };
    let Some(challenge) = query.one("code_challenge").filter(is_s256) else {
        let why =
            "PKCE is required: a code_challenge of 43 characters, and code_challenge_method S256.";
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
        verifier: random_text(32),
    })
}

fn ask_consent(bridge: &Shared, browser: &Browser<'_>, client: &Client, redirect: &Url) -> Reply {
    let page = &Page::new("Allow access to Safeguard?", Ability::Form);
    let rsts = bridge.safeguard.rsts();
    browser.with_form(|csrf| {
        let consent = Consent {
            page,
            csrf,
            appliance: rsts
                .as_ref()
                .map_or("the appliance", |rsts| rsts.origin.host()),
            client: client.name(),
            host: if is_web(redirect) {
                authority(redirect)
            } else {
                redirect.scheme()
            },
            place: if is_loopback(redirect) || !is_web(redirect) {
                "a program on this computer"
            } else {
                "a website"
            },
            redirect: redirect.as_str(),
        };
        page.reply(StatusCode::OK, &consent)
    })
}

fn send_to_sign_in(
    bridge: &Shared,
    browser: &Browser<'_>,
    terms: Terms,
    query: &Params,
    public_url: &str,
) -> Result<Reply, Fault> {
    let state = format!("signin-{}", random_text(16));
    let challenge = pkce_challenge(&terms.verifier);
    let callback = format!("{public_url}{CALLBACK_PATH}");
    let mut pairs = vec![
        ("response_type", "code"),
        (
            "client_id",
            rsts_client_id(&bridge.settings.rsts_client_id, public_url),
        ),
        ("redirect_uri", callback.as_str()),
        ("code_challenge", challenge.as_str()),
        ("code_challenge_method", "S256"),
        ("state", state.as_str()),
    ];
    let providers = ["primaryProviderID", "secondaryProviderID"];
    pairs.extend(
        providers
            .into_iter()
            .filter_map(|name| Some((name, query.one(name)?))),
    );
    let login = bridge.safeguard.rsts().map(|rsts| rsts.login_url(&pairs));
    let login = login.ok_or_else(|| {
        Fault::new(
            "server_error",
            "This server has no appliance to sign in to.",
        )
    })?;
    let cookie = browser.park(
        &state,
        &Approved {
            terms,
            state: query.one("state").map(str::to_owned),
        },
    );
    let cookie = cookie.ok_or_else(|| {
        Fault::new(
            "invalid_request",
            "state is too long. Keep it under 2,000 bytes.",
        )
    })?;
    Ok(with_cookie(
        reply::redirect(StatusCode::SEE_OTHER, &login),
        &cookie,
    ))
}

/// A SHA-256 digest in unpadded base64url.
fn is_digest(text: &str) -> bool {
    text.len() == 43
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_redirect_keeps_the_clients_query_and_adds_state_and_issuer_as_text() {
        let redirect = Url::parse("http://localhost:9/done?tab=1").unwrap();
        let reply = ClientRedirect {
            redirect: &redirect,
            state: Some("a&code=b"),
            issuer: "https://m",
        }
        .send(&[("code", "c")]);
        let expected =
            "http://localhost:9/done?tab=1&code=c&state=a%26code%3Db&iss=https%3A%2F%2Fm";
        assert_eq!(reply.headers()["location"], expected);
    }
}
