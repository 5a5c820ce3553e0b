//! Credential links: the page that shows a secret to the person, and never to the agent.
//!
//! A link carries no authority, and anyone can forge one. The person sees what it asks for, agrees by
//! a form, and signs in at the appliance; the host judges the link again and fetches with that sign-in
//! alone. Meanwhile the link and the PKCE verifier wait in a cookie, so any replica can finish.

mod view;

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use sallyport_host::{Link, Server, pkce_challenge, random_text};
use sallyport_policy::Secret;
use serde::{Deserialize, Serialize};
use tracing::Instrument;
use url::{Url, form_urlencoded};

use crate::page::{self, Browser, CALLBACK_PATH, Params, Reply, escape, with_cookie, wrong_method};

/// Tells our callbacks from the bridge's.
const SLOT_PREFIX: &str = "reveal-";
/// The appliance's own redirects for installed programs, which need no registration. Its SDKs sign in
/// with the first and redeem with the second.
const LISTENER_URN: &str = "urn:InstalledApplicationTcpListener";
const INSTALLED_URN: &str = "urn:InstalledApplication";
const BUTTON: &str = r#"<button class="primary">Sign in to view</button>"#;

/// How the appliance sends the browser back.
#[derive(Clone, Debug)]
pub enum ReturnBy {
    /// To `/authorize/callback`. An empty client id means the public URL.
    Callback { rsts_client_id: String },
    /// To `/?oauth=CODE` on the public URL's port, with no `state`.
    Loopback,
}

pub struct Reveal {
    server: Arc<Server>,
    return_by: ReturnBy,
}

/// A link that the person agreed to open.
#[derive(Serialize, Deserialize)]
struct Pending {
    link: String,
    verifier: String,
}

impl Reveal {
    pub fn new(server: Arc<Server>, return_by: ReturnBy) -> Self {
        Self { server, return_by }
    }

    /// `None` if the request is not part of opening a link. `public_url` has no final slash.
    pub async fn handle(&self, request: &Request<Bytes>, public_url: &str) -> Option<Response<Bytes>> {
        let query = Params::of_query(request);
        let browser = Browser::new(request, public_url, self.server.shared_seal());
        let (slot, code) = match (request.uri().path(), &self.return_by) {
            ("/reveal", _) => {
                return Some(match request.method().as_str() {
                    "GET" => self.explain(&browser, &query).unwrap_or_else(Stop::page),
                    "POST" => self.depart(&browser, &query, public_url).unwrap_or_else(Stop::page),
                    _ => wrong_method("GET, POST"),
                });
            }
            (CALLBACK_PATH, ReturnBy::Callback { .. }) => {
                (query.one("state").filter(|state| state.starts_with(SLOT_PREFIX))?.to_owned(), query.one("code"))
            }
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
        Some(with_cookie(self.finish(pending, code, public_url).await.unwrap_or_else(Stop::page), &removal))
    }

    /// The link and what it asks for, if the policy allows that.
    fn judge(&self, encoded: &str) -> Result<(Link, String), Stop> {
        let link = Link::decode(encoded).ok_or(Stop::BadLink)?;
        let asked = self.server.preview(&link).map_err(Stop::Refused)?;
        Ok((link, asked))
    }

    fn explain(&self, browser: &Browser<'_>, query: &Params) -> Result<Reply, Stop> {
        let (_, asked) = self.judge(query.one("r").ok_or(Stop::BadLink)?)?;
        let appliance = page::appliance_name(&self.server);
        let body =
            format!(include_str!("confirm.html"), appliance = escape(&appliance), asked = view::request_line(&asked));
        Ok(browser.ask("View a credential", &body, BUTTON))
    }

    fn depart(&self, browser: &Browser<'_>, query: &Params, public_url: &str) -> Result<Reply, Stop> {
        if browser.own_form().is_none() {
            return Ok(browser.refuse_form());
        }
        let link = query.one("r").ok_or(Stop::BadLink)?;
        self.judge(link)?;
        let pending = Pending { link: link.to_owned(), verifier: random_text(32) };
        let challenge = pkce_challenge(&pending.verifier);
        let pkce =
            [("response_type", "code"), ("code_challenge", challenge.as_str()), ("code_challenge_method", "S256")];
        let login_url = |way_back: &[(&str, &str)]| self.server.login_url(&[pkce.as_slice(), way_back].concat());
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
                login_url(&[("redirect_uri", LISTENER_URN), ("port", port(public_url).as_str())]),
                loopback_slot(public_url),
            ),
        };
        let login = login.ok_or_else(|| Stop::Refused("This server has no appliance to sign in to.".into()))?;
        let cookie = browser.park(&slot, &pending).ok_or(Stop::BadLink)?;
        Ok(with_cookie(page::redirect(StatusCode::SEE_OTHER, &login), &cookie))
    }

    async fn finish(&self, pending: Pending, code: Option<&str>, public_url: &str) -> Result<Reply, Stop> {
        let code = code.ok_or(Stop::NotSignedIn)?.to_owned();
        let (link, asked) = self.judge(&pending.link)?;
        let encoded: String = form_urlencoded::byte_serialize(pending.link.as_bytes()).collect();
        let (server, (redirect_uri, client_id)) = (Arc::clone(&self.server), self.redemption(public_url));
        let fetch = async move {
            let redeemed = server.redeem(&code, &pending.verifier, &redirect_uri, client_id.as_deref()).await;
            let token = redeemed.map_err(|error| {
                tracing::warn!(%error, "the sign-in for a credential link could not be redeemed");
                Stop::NotRedeemed { rejected: error.is_rejection() }
            })?;
            server.reveal(&link, token).await.map_err(Stop::Refused)
        };
        // In a task of its own, so that the token is revoked even if the person closes the tab.
        let fetched: Result<Secret, Stop> =
            tokio::spawn(fetch.in_current_span()).await.unwrap_or(Err(Stop::Interrupted));
        Ok(view::render(&fetched?, &asked, &format!("{public_url}/reveal?r={encoded}")))
    }

    /// The redirect URI and the client id that a code is redeemed with. Loopback has no client id.
    fn redemption(&self, public_url: &str) -> (String, Option<String>) {
        match &self.return_by {
            ReturnBy::Callback { rsts_client_id } => {
                let client_id = page::rsts_client_id(rsts_client_id, public_url);
                (format!("{public_url}{CALLBACK_PATH}"), Some(client_id.to_owned()))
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
            Self::Refused(why) => {
                (StatusCode::FORBIDDEN, why.as_str(), "Nothing was shown to you or to your assistant.")
            }
            Self::NotStarted => (
                StatusCode::BAD_REQUEST,
                "This sign-in has expired, has already finished, or was not started in this browser.",
                again,
            ),
            Self::NotSignedIn => {
                (StatusCode::FORBIDDEN, "The sign-in was cancelled or refused at the appliance.", again)
            }
            Self::NotRedeemed { rejected: true } => {
                (StatusCode::FORBIDDEN, "The appliance did not accept the sign-in.", again)
            }
            Self::NotRedeemed { rejected: false } => {
                (StatusCode::BAD_GATEWAY, "The appliance gave no usable answer. The server's log has the cause.", again)
            }
            Self::Interrupted => (
                StatusCode::INTERNAL_SERVER_ERROR,
                "The server was interrupted, and may have checked the credential out.",
                again,
            ),
        };
        page::problem(status, "The credential cannot be shown", cause, next_step)
    }
}

fn port(public_url: &str) -> String {
    Url::parse(public_url).ok().and_then(|url| url.port_or_known_default()).unwrap_or_default().to_string()
}

/// The ports of a host share its cookies, and each stdio server has a port of its own.
fn loopback_slot(public_url: &str) -> String {
    format!("{SLOT_PREFIX}{}", port(public_url))
}

/// The appliance is told only a port, and may say `localhost` where our cookie is for `127.0.0.1`.
fn move_to_public_host(request: &Request<Bytes>, public_url: &str) -> Option<Reply> {
    let host = request.headers().get(header::HOST)?.to_str().ok()?;
    let is_elsewhere = !host.eq_ignore_ascii_case(page::authority(&Url::parse(public_url).ok()?));
    let query = request.uri().query()?;
    is_elsewhere.then(|| page::redirect(StatusCode::FOUND, &format!("{public_url}/?{query}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_return_under_another_loopback_name_moves_to_the_cookies_host() {
        for (host, expected) in [("localhost:9", Some("http://127.0.0.1:9/?oauth=c")), ("127.0.0.1:9", None)] {
            let request = Request::get("/?oauth=c").header(header::HOST, host).body(Bytes::new()).unwrap();
            let moved = move_to_public_host(&request, "http://127.0.0.1:9");
            assert_eq!(
                moved.as_ref().map(|reply| reply.headers()[header::LOCATION].to_str().unwrap()),
                expected,
                "{host}"
            );
        }
    }
}
