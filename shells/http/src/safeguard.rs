//! `/mcp` for Safeguard: each request's bearer is its whole identity, and the appliance its judge.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use http::{Method, StatusCode, header, request::Parts};
use hyper::body::Incoming;
use parking_lot::Mutex;
use sallyport_gate::{Caller, Verdict};
use sallyport_host::{CallContext, Server};
use sallyport_oauth::{Opened, open_token};
use sallyport_observe::{metrics, unix_now};
use sallyport_perimeter::{Peer, bearer};
use sallyport_upstream::Token;
use sha2::{Digest, Sha256};

use crate::{
    admission::Who,
    mcp::{self, Mcp},
    reply::{self, Response},
};

const MAX_REMEMBERED: usize = 10_000;
const NOT_OURS: &str = "This server did not issue the token, or it has expired";

pub(crate) struct Relay {
    has_bridge: bool,
    /// Digests of raw bearers that the appliance has accepted. They decide limits and labels, never access.
    accepted: Mutex<HashSet<[u8; 32]>>,
    /// The minute of the last warning about a token of another key.
    last_warning: AtomicU64,
}

impl Relay {
    pub(crate) fn new(has_bridge: bool) -> Self {
        Self {
            has_bridge,
            accepted: Mutex::default(),
            last_warning: AtomicU64::new(0),
        }
    }

    pub(crate) async fn answer(
        &self,
        endpoint: &Mcp,
        head: Parts,
        body: &mut Incoming,
        peer: Peer,
    ) -> Result<Response, Box<Response>> {
        let Some(presented) = bearer(&head.headers) else {
            return Ok(self.challenge(&endpoint.server, &peer, None));
        };
        let digest = Sha256::digest(presented).into();
        let Some((token, is_known)) =
            self.appliance_token(&endpoint.server, presented, &digest, &peer)
        else {
            return Ok(self.challenge(&endpoint.server, &peer, Some(NOT_OURS)));
        };
        if head.method != Method::POST {
            return Ok(mcp::only_post());
        }
        let caller = Arc::new(Caller::with_bearer(token.expose(), is_known));
        let context = CallContext {
            caller: caller.clone(),
            bearer: Some(Arc::new(token)),
            public_url: Some(peer.public_url.clone()),
            ..mcp::context(&head.headers)
        };
        let who = if is_known {
            Who::Verified(digest)
        } else {
            Who::Unverified(peer.address)
        };
        let mut ticket = endpoint.admission.enter(who)?;
        let message = ticket
            .read_body(body, endpoint.server.max_message_bytes())
            .await?;
        let response = endpoint.answer(head, message, Arc::new(context)).await;
        match caller.verdict() {
            Some(Verdict::Rejected) => {
                self.accepted.lock().remove(&digest);
                return Ok(self.challenge(
                    &endpoint.server,
                    &peer,
                    Some("The appliance rejected the token"),
                ));
            }
            Some(Verdict::Accepted) if !is_known => self.remember(digest),
            _ => {}
        }
        Ok(reply::holding(response, ticket))
    }

    /// The token to relay, and whether the appliance is known to have accepted it.
    fn appliance_token(
        &self,
        server: &Server,
        presented: &str,
        digest: &[u8; 32],
        peer: &Peer,
    ) -> Option<(Token, bool)> {
        match open_token(server.seal(), presented, &peer.public_url) {
            Opened::Valid(token) => Some((token, true)),
            Opened::Expired => None,
            Opened::Foreign => {
                self.warn_of_other_key();
                None
            }
            // With a key file the operator has chosen that clients hold nothing that works elsewhere.
            Opened::Raw if server.has_shared_seal() => None,
            Opened::Raw if self.accepted.lock().contains(digest) => {
                Some((Token::new(presented.to_owned()), true))
            }
            Opened::Raw => Some((Token::unverified(presented.to_owned()), false)),
        }
    }

    fn remember(&self, digest: [u8; 32]) {
        let mut accepted = self.accepted.lock();
        if accepted.len() >= MAX_REMEMBERED {
            accepted.clear();
        }
        accepted.insert(digest);
    }

    /// Once a minute at most, since anyone can send such a token.
    fn warn_of_other_key(&self) {
        let minute = unix_now() / 60;
        if self.last_warning.swap(minute, Ordering::Relaxed) != minute {
            tracing::warn!(
                "a token was sealed with another key, or for another URL. Replicas must share one key, which also \
                 keeps people signed in across restarts: set SALLYPORT_SEAL_KEY_FILE"
            );
        }
    }

    fn challenge(&self, server: &Server, peer: &Peer, rejection: Option<&str>) -> Response {
        let mut challenge = match self.has_bridge {
            true => {
                format!(
                    "Bearer resource_metadata=\"{}/.well-known/oauth-protected-resource/mcp\"",
                    peer.public_url
                )
            }
            false => "Bearer realm=\"sallyport\"".into(),
        };
        challenge.extend(
            rejection.map(|why| format!(", error=\"invalid_token\", error_description=\"{why}\"")),
        );
        metrics::refusal("unauthorized");
        let why = rejection.unwrap_or("A bearer token is needed");
        let advice = match (server.has_shared_seal(), self.has_bridge) {
            (true, true) => {
                "This server takes only tokens from its own sign-in. Remove any Authorization header from your client's entry, and sign in with its OAuth flow"
            }
            (true, false) => {
                "This server takes only sealed tokens, and issues none. An operator must unset BRIDGE_DISABLED or SALLYPORT_SEAL_KEY_FILE"
            }
            (false, true) => {
                "Sign in with your client's OAuth flow, or get a token with `sallyport safeguard login`"
            }
            (false, false) => "Get a token with `sallyport safeguard login`",
        };
        let text = format!("{why}. {advice}.\n");
        reply::with_header(
            reply::text(StatusCode::UNAUTHORIZED, text),
            header::WWW_AUTHENTICATE,
            &challenge,
        )
    }
}
