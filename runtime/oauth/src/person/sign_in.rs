//! The way to the appliance's sign-in page, and back. The link and the PKCE verifier wait in a cookie.

use std::{collections::VecDeque, future::ready, sync::Arc};

use bytes::Bytes;
use http::{Request, StatusCode, header};
use parking_lot::Mutex;
use sallyport_gate::random_text;
use sallyport_perimeter::authority;
use sallyport_safeguard_session::{INSTALLED_URN, LISTENER_URN, Loopback, pkce_challenge};
use sallyport_upstream::Token;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;
use url::{Url, form_urlencoded};

use super::{opened::Opened, problem::Problem};
use crate::page::{
    self, CALLBACK_PATH,
    browser::{Browser, with_cookie},
    params::Params,
    reply::{self, Reply},
};

/// Tells our callbacks from the bridge's.
const SLOT_PREFIX: &str = "reveal-";
/// Past this many sign-ins, the oldest one's port is closed.
const MAX_OWN_PORTS: usize = 16;

/// How the appliance sends the browser back.
#[derive(Clone, Debug)]
pub enum ReturnBy {
    /// To `/authorize/callback`. An empty client id means the public URL.
    Callback { rsts_client_id: String },
    /// To a loopback port that is opened for this one sign-in.
    OwnPort,
    /// To the page's port, where no other is reachable. Only a browser's latest sign-in can finish.
    PagePort,
}

pub(super) struct SignIn {
    return_by: ReturnBy,
    own_ports: Mutex<VecDeque<AbortOnDropHandle<()>>>,
}

/// A link that the person agreed to open.
#[derive(Serialize, Deserialize)]
pub(super) struct Pending {
    pub link: String,
    verifier: String,
}

/// A browser that comes back from the appliance.
pub(super) enum Arrival {
    Here { slot: String, code: Option<String> },
    Elsewhere(Reply),
}

impl SignIn {
    pub fn new(return_by: ReturnBy) -> Self {
        Self {
            return_by,
            own_ports: Mutex::default(),
        }
    }

    /// One process serves the whole flow.
    pub fn is_local(&self) -> bool {
        !matches!(self.return_by, ReturnBy::Callback { .. })
    }

    pub fn shares_port(&self) -> bool {
        matches!(self.return_by, ReturnBy::PagePort)
    }

    pub async fn depart(&self, browser: &Browser<'_>, opened: &Opened) -> Result<Reply, Problem> {
        let public_url = &opened.public_url;
        let pending = Pending {
            link: opened.encoded.clone(),
            verifier: random_text(32),
        };
        let mut slot = format!("{SLOT_PREFIX}{}", random_text(16));
        let (redirect_uri, client_id) = self.redemption(public_url);
        let by_port = |port: u16| {
            vec![
                ("redirect_uri", LISTENER_URN.to_owned()),
                ("port", port.to_string()),
            ]
        };
        let way_back = match self.return_by {
            ReturnBy::Callback { .. } => vec![
                ("client_id", client_id.unwrap_or_default()),
                ("redirect_uri", redirect_uri),
                ("state", slot.clone()),
            ],
            ReturnBy::OwnPort => {
                by_port(self.open_port(public_url, &slot).await.map_err(|error| {
                    Problem::Refused(format!("No port could be opened for the sign-in: {error}."))
                })?)
            }
            ReturnBy::PagePort => {
                slot = page_port_slot(public_url);
                by_port(port(public_url))
            }
        };
        let challenge = pkce_challenge(&pending.verifier);
        let provider = opened
            .safeguard
            .tokens()
            .and_then(|tokens| tokens.provider());
        let mut query = vec![
            ("response_type", "code"),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("login_hint", &opened.link.user.name),
            ("primaryProviderID", provider.unwrap_or_default()),
        ];
        query.extend(way_back.iter().map(|(name, value)| (*name, value.as_str())));

        let cookie = browser.park(&slot, &pending).ok_or(Problem::BadLink)?;
        let redirect = reply::redirect(StatusCode::SEE_OTHER, &opened.rsts.login_url(&query));
        Ok(with_cookie(redirect, &cookie))
    }

    /// None for any request that is not the end of one of our sign-ins.
    pub fn arrival(&self, request: &Request<Bytes>, public_url: &str) -> Option<Arrival> {
        let query = Params::of_query(request);
        let (slot, code) = match request.uri().path() {
            CALLBACK_PATH => {
                let state = query
                    .one("state")
                    .filter(|state| state.starts_with(SLOT_PREFIX))?;
                (state.to_owned(), query.one("code"))
            }
            "/" if self.shares_port() && query.one("oauth").or(query.one("error")).is_some() => {
                if let Some(home) = move_to_public_host(request, public_url) {
                    return Some(Arrival::Elsewhere(home));
                }
                (page_port_slot(public_url), query.one("oauth"))
            }
            _ => return None,
        };
        Some(Arrival::Here {
            slot,
            code: code.map(str::to_owned),
        })
    }

    pub fn redeem(
        &self,
        opened: &Opened,
        pending: Pending,
        code: String,
    ) -> impl Future<Output = Result<Arc<Token>, Problem>> + use<> {
        let (rsts, (redirect_uri, client_id)) =
            (opened.rsts.clone(), self.redemption(&opened.public_url));
        async move {
            let redeemed = rsts
                .redeem(
                    &code,
                    &pending.verifier,
                    &redirect_uri,
                    client_id.as_deref(),
                )
                .await;
            redeemed.map(Arc::new).map_err(|error| {
                tracing::warn!(%error, "the sign-in for a link could not be redeemed");
                Problem::NotRedeemed(error)
            })
        }
    }

    /// Whatever arrives at the new port goes on to the page, as the callback for this slot.
    async fn open_port(&self, public_url: &str, slot: &str) -> std::io::Result<u16> {
        let loopback = Loopback::bind(None).await?;
        let (port, callback) = (
            loopback.port()?,
            format!("{public_url}{CALLBACK_PATH}?state={slot}"),
        );
        let listener = loopback.serve(move |code| {
            let code: String =
                form_urlencoded::byte_serialize(code.unwrap_or_default().as_bytes()).collect();
            ready(reply::redirect(
                StatusCode::FOUND,
                &format!("{callback}&code={code}"),
            ))
        });
        let mut own_ports = self.own_ports.lock();
        own_ports.push_front(listener);
        own_ports.truncate(MAX_OWN_PORTS);
        Ok(port)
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
            ReturnBy::OwnPort | ReturnBy::PagePort => (INSTALLED_URN.to_owned(), None),
        }
    }
}

fn port(public_url: &str) -> u16 {
    Url::parse(public_url)
        .ok()
        .and_then(|url| url.port_or_known_default())
        .unwrap_or_default()
}

/// The ports of a host share its cookies, and each stdio server has a port of its own.
fn page_port_slot(public_url: &str) -> String {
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
