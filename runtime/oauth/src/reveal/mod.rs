//! Credential links: the page that shows a secret to the person, and never to the agent.
//!
//! A link carries no authority, and anyone can forge one. The person sees what it asks for, agrees by
//! a form, and signs in at the appliance; the host judges the link again and fetches with that sign-in
//! alone. Meanwhile the link and the PKCE verifier wait in a cookie, so any replica can finish.

mod view;

use std::sync::Arc;

use askama::Template;
use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use sallyport_gate::{Link, random_text};
use sallyport_host::{SafeguardServer, check_link, open_link};
use sallyport_perimeter::authority;
use sallyport_policy::{Admitted, Secret, visible};
use sallyport_safeguard_session::{Rsts, pkce_challenge};
use serde::{Deserialize, Serialize};
use tracing::Instrument;
use url::{Url, form_urlencoded};

use crate::page::{
    self, CALLBACK_PATH,
    browser::{Browser, with_cookie},
    html::{self, Ability, Page},
    params::Params,
    reply::{self, Reply, wrong_method},
};

/// Tells our callbacks from the bridge's.
const SLOT_PREFIX: &str = "reveal-";
/// The appliance's own redirects for installed programs, which need no registration. Its SDKs sign in
/// with the first and redeem with the second.
const LISTENER_URN: &str = "urn:InstalledApplicationTcpListener";
const INSTALLED_URN: &str = "urn:InstalledApplication";

#[derive(Template)]
#[template(path = "confirm.html")]
struct Confirm<'a> {
    page: &'a Page,
    csrf: &'a str,
    appliance: &'a str,
    asked: &'a str,
    cautions: &'a [&'static str],
}

/// How the appliance sends the browser back.
#[derive(Clone, Debug)]
pub enum ReturnBy {
    /// To `/authorize/callback`. An empty client id means the public URL.
    Callback { rsts_client_id: String },
    /// To `/?oauth=CODE` on the public URL's port, with no `state`.
    Loopback,
}

pub struct Reveal {
    safeguard: SafeguardServer,
    return_by: ReturnBy,
}

/// A link that the person agreed to open.
#[derive(Serialize, Deserialize)]
struct Pending {
    link: String,
    verifier: String,
}

impl Reveal {
    pub fn new(safeguard: SafeguardServer, return_by: ReturnBy) -> Self {
        Self {
            safeguard,
            return_by,
        }
    }

    /// `None` if the request is not part of opening a link. `public_url` has no final slash.
    pub async fn handle(
        &self,
        request: &Request<Bytes>,
        public_url: &str,
    ) -> Option<Response<Bytes>> {
        let query = Params::of_query(request);
        // Its cookie holds nothing that its own browser may not read, so it needs no key to reach any replica.
        let server = &self.safeguard.server;
        let browser = Browser::new(
            request,
            public_url,
            server.has_shared_seal().then(|| server.seal()),
        );
        let (slot, code) = match (request.uri().path(), &self.return_by) {
            ("/reveal", _) => {
                return Some(match request.method().as_str() {
                    "GET" => self.explain(&browser, &query).unwrap_or_else(Stop::page),
                    "POST" => self
                        .send_to_sign_in(&browser, &query, public_url)
                        .unwrap_or_else(Stop::page),
                    _ => wrong_method("GET, POST"),
                });
            }
            (CALLBACK_PATH, ReturnBy::Callback { .. }) => (
                query
                    .one("state")
                    .filter(|state| state.starts_with(SLOT_PREFIX))?
                    .to_owned(),
                query.one("code"),
            ),
            ("/", ReturnBy::Loopback) if query.one("oauth").or(query.one("error")).is_some() => {
                if let Some(home) = move_to_public_host(request, public_url) {
                    return Some(home);
                }
                (loopback_slot(public_url), query.one("oauth"))
            }
            _ => return None,
        };
        if request.method() != Method::GET {
            return Some(wrong_method("GET"));
        }
        let Some((pending, removal)) = browser.resume::<Pending>(&slot) else {
            return Some(Stop::NotStarted.page());
        };
        Some(with_cookie(
            self.finish(pending, code, public_url)
                .await
                .unwrap_or_else(Stop::page),
            &removal,
        ))
    }

    /// The link and what it asks for, if the policy allows that.
    fn judge(&self, encoded: &str) -> Result<(Link, Admitted), Stop> {
        let link = Link::decode(encoded).ok_or(Stop::BadLink)?;
        let request = check_link(&self.safeguard.server, &link)
            .map_err(|refusal| Stop::Refused(refusal.to_string()))?;
        Ok((link, request))
    }

    fn rsts(&self) -> Result<Rsts, Stop> {
        self.safeguard
            .rsts()
            .ok_or_else(|| Stop::Refused("This server has no appliance to sign in to.".into()))
    }

    fn explain(&self, browser: &Browser<'_>, query: &Params) -> Result<Reply, Stop> {
        let (_, request) = self.judge(query.one("r").ok_or(Stop::BadLink)?)?;
        let (rsts, asked, cautions) = (
            self.rsts()?,
            &request_line(&request),
            &request.route.cautions,
        );
        let page = &Page::new(
            if cautions.is_empty() {
                "View a credential"
            } else {
                "Replace a key"
            },
            Ability::Form,
        );
        Ok(browser.with_form(|csrf| {
            page.reply(
                StatusCode::OK,
                &Confirm {
                    page,
                    csrf,
                    appliance: rsts.origin.host(),
                    asked,
                    cautions,
                },
            )
        }))
    }

    fn send_to_sign_in(
        &self,
        browser: &Browser<'_>,
        query: &Params,
        public_url: &str,
    ) -> Result<Reply, Stop> {
        if browser.own_form().is_none() {
            return Ok(browser.refuse_form());
        }
        let link = query.one("r").ok_or(Stop::BadLink)?;
        self.judge(link)?;
        let pending = Pending {
            link: link.to_owned(),
            verifier: random_text(32),
        };
        let challenge = pkce_challenge(&pending.verifier);
        let pkce = [
            ("response_type", "code"),
            ("code_challenge", challenge.as_str()),
            ("code_challenge_method", "S256"),
        ];
        let rsts = self.rsts()?;
        let login_url = |more: &[(&str, &str)]| rsts.login_url(&[pkce.as_slice(), more].concat());
        let (login, slot) = match self.redemption(public_url) {
            (callback, Some(client_id)) => {
                let state = format!("{SLOT_PREFIX}{}", random_text(16));
                (
                    login_url(&[
                        ("client_id", client_id.as_str()),
                        ("redirect_uri", callback.as_str()),
                        ("state", state.as_str()),
                    ]),
                    state,
                )
            }
            (_, None) => (
                login_url(&[
                    ("redirect_uri", LISTENER_URN),
                    ("port", port(public_url).as_str()),
                ]),
                loopback_slot(public_url),
            ),
        };

        let cookie = browser.park(&slot, &pending).ok_or(Stop::BadLink)?;
        Ok(with_cookie(
            reply::redirect(StatusCode::SEE_OTHER, &login),
            &cookie,
        ))
    }

    async fn finish(
        &self,
        pending: Pending,
        code: Option<&str>,
        public_url: &str,
    ) -> Result<Reply, Stop> {
        let code = code.ok_or(Stop::NotSignedIn)?.to_owned();
        let (link, request) = self.judge(&pending.link)?;
        let encoded: String = form_urlencoded::byte_serialize(pending.link.as_bytes()).collect();
        let (redirect_uri, client_id) = self.redemption(public_url);
        let (server, rsts) = (self.safeguard.server.clone(), self.rsts()?);
        let fetch =
            async move {
                let redeemed = rsts
                    .redeem(
                        &code,
                        &pending.verifier,
                        &redirect_uri,
                        client_id.as_deref(),
                    )
                    .await;
                let token = Arc::new(redeemed.map_err(|error| {
                tracing::warn!(%error, "the sign-in for a credential link could not be redeemed");
                Stop::NotRedeemed { rejected: error.is_rejection() }
            })?);
                let secret = open_link(&server, link, token.clone()).await;
                rsts.discard(&token).await;
                secret.map_err(Stop::Refused)
            };
        // In a task of its own, so that the token is revoked even if the person closes the tab.
        let fetched: Result<Secret, Stop> = tokio::spawn(fetch.in_current_span())
            .await
            .unwrap_or(Err(Stop::Interrupted));
        Ok(view::render(
            &fetched?,
            &request_line(&request),
            &format!("{public_url}/reveal?r={encoded}"),
        ))
    }

    /// The redirect URI and the client id that a code is redeemed with. Loopback has no client id.
    fn redemption(&self, public_url: &str) -> (String, Option<String>) {
        match &self.return_by {
            ReturnBy::Callback { rsts_client_id } => {
                let client_id = page::rsts_client_id(rsts_client_id, public_url);
                (
                    format!("{public_url}{CALLBACK_PATH}"),
                    Some(client_id.to_owned()),
                )
            }
            ReturnBy::Loopback => (INSTALLED_URN.to_owned(), None),
        }
    }
}

/// Why no credential is shown.
enum Stop {
    BadLink,
    Refused(String),
    NotStarted,
    NotSignedIn,
    NotRedeemed { rejected: bool },
    Interrupted,
}

impl Stop {
    fn page(self) -> Reply {
        let again = "Open the link again.";
        let (status, cause, next_step) = match &self {
            Self::BadLink => (
                StatusCode::BAD_REQUEST,
                "This link is incomplete or damaged.",
                "Copy the whole link, or ask your assistant for a new one.",
            ),
            Self::Refused(why) => (
                StatusCode::FORBIDDEN,
                why.as_str(),
                "Nothing was shown to you or to your assistant.",
            ),
            Self::NotStarted => (
                StatusCode::BAD_REQUEST,
                "This sign-in has expired, has already finished, or was not started in this browser.",
                again,
            ),
            Self::NotSignedIn => (
                StatusCode::FORBIDDEN,
                "The sign-in was cancelled or refused at the appliance.",
                again,
            ),
            Self::NotRedeemed { rejected: true } => (
                StatusCode::FORBIDDEN,
                "The appliance did not accept the sign-in.",
                again,
            ),
            Self::NotRedeemed { rejected: false } => (
                StatusCode::BAD_GATEWAY,
                "The appliance gave no usable answer. The server's log has the cause.",
                again,
            ),
            Self::Interrupted => (
                StatusCode::INTERNAL_SERVER_ERROR,
                "The server was interrupted, and may have checked the credential out.",
                again,
            ),
        };
        html::problem(status, "The credential cannot be shown", cause, next_step)
    }
}

/// All of it: the policy admits no body here that says anything.
fn request_line(request: &Admitted) -> String {
    let target = &request.target;
    let options: Vec<_> = target
        .query
        .iter()
        .map(|(name, value)| format!(" {name}={value}"))
        .collect();
    visible(&format!(
        "{} /v4{}{}",
        target.method,
        target.path,
        options.concat()
    ))
}

fn port(public_url: &str) -> String {
    Url::parse(public_url)
        .ok()
        .and_then(|url| url.port_or_known_default())
        .unwrap_or_default()
        .to_string()
}

/// The ports of a host share its cookies, and each stdio server has a port of its own.
fn loopback_slot(public_url: &str) -> String {
    format!("{SLOT_PREFIX}{}", port(public_url))
}

/// The appliance is told only a port, and may say `localhost` where our cookie is for `127.0.0.1`.
fn move_to_public_host(request: &Request<Bytes>, public_url: &str) -> Option<Reply> {
    let host = request.headers().get(header::HOST)?.to_str().ok()?;
    let is_elsewhere = !host.eq_ignore_ascii_case(authority(&Url::parse(public_url).ok()?));
    let query = request.uri().query()?;
    is_elsewhere.then(|| reply::redirect(StatusCode::FOUND, &format!("{public_url}/?{query}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_return_under_another_loopback_name_moves_to_the_cookies_host() {
        for (host, expected) in [
            ("localhost:9", Some("http://127.0.0.1:9/?oauth=c")),
            ("127.0.0.1:9", None),
        ] {
            let request = Request::get("/?oauth=c")
                .header(header::HOST, host)
                .body(Bytes::new())
                .unwrap();
            let moved = move_to_public_host(&request, "http://127.0.0.1:9");
            assert_eq!(
                moved
                    .as_ref()
                    .map(|reply| reply.headers()[header::LOCATION].to_str().unwrap()),
                expected,
                "{host}"
            );
        }
    }
}
