//! `/mcp` for Safeguard: each request's bearer is its whole identity, and the appliance its judge.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use http::{Method, StatusCode, header, request::Parts};
use hyper::body::Incoming;
use sallyport_host::{Caller, Token};
use sha2::{Digest, Sha256};

use crate::{
    Router,
    admission::{Who, lock},
    bridge, mcp,
    peer::Peer,
    reply::{self, Response},
};

const MAX_BODY_BYTES: usize = 4 << 20;
const MAX_REMEMBERED: usize = 10_000;

pub(crate) struct Relay {
    pub has_bridge: bool,
    /// Digests of bearers that the appliance has accepted. They decide limits and labels, never access.
    pub accepted: Mutex<HashSet<[u8; 32]>>,
}

impl Relay {
    pub(crate) async fn answer(
        &self,
        router: &Router,
        head: Parts,
        body: &mut Incoming,
        peer: Peer,
    ) -> Result<Response, Box<Response>> {
        let Some(presented) = mcp::bearer(&head.headers) else { return Ok(self.challenge(&peer, None)) };
        let seal = router.server.shared_seal();
        let digest = Sha256::digest(presented).into();
        let is_known = seal.is_some() || lock(&self.accepted).contains(&digest);
        let token = match seal {
            Some(seal) => bridge::open_token(seal, presented, &peer.public_url),
            None if is_known => Some(Token::new(presented.to_owned())),
            None => Some(Token::unverified(presented.to_owned())),
        };
        let Some(token) = token else {
            return Ok(self.challenge(&peer, Some("This server did not issue the token, or it has expired")));
        };
        if head.method != Method::POST {
            return Ok(mcp::only_post());
        }
        let caller = Caller {
            is_known,
            bearer: Some(Arc::new(token)),
            public_url: Some(peer.public_url.clone()),
            ..mcp::caller(&head.headers)
        };

        let mut ticket = router.admission.enter(if caller.is_known {
            Who::Verified(digest)
        } else {
            Who::Unverified(peer.address)
        })?;
        let caller = Arc::new(caller);
        let response =
            router.mcp.answer(head, reply::read_body(body, MAX_BODY_BYTES, &mut ticket).await?, caller.clone()).await;
        if caller.is_rejected() {
            lock(&self.accepted).remove(&digest);
            return Ok(self.challenge(&peer, Some("The appliance rejected the token")));
        }
        if caller.is_accepted() && !caller.is_known {
            let mut accepted = lock(&self.accepted);
            if accepted.len() >= MAX_REMEMBERED {
                accepted.clear();
            }
            accepted.insert(digest);
        }
        Ok(reply::holding(response, ticket))
    }

    fn challenge(&self, peer: &Peer, rejection: Option<&str>) -> Response {
        let mut challenge = match self.has_bridge {
            true => {
                format!("Bearer resource_metadata=\"{}/.well-known/oauth-protected-resource/mcp\"", peer.public_url)
            }
            false => "Bearer realm=\"sallyport\"".into(),
        };
        challenge.extend(rejection.map(|why| format!(", error=\"invalid_token\", error_description=\"{why}\"")));
        sallyport_host::count_refusal("unauthorized");
        let why = rejection.unwrap_or("A bearer token is needed");
        let text =
            format!("{why}. Sign in with your client's OAuth flow, or get a token with `sallyport safeguard login`.\n");
        reply::with_header(reply::text(StatusCode::UNAUTHORIZED, text), header::WWW_AUTHENTICATE, &challenge)
    }
}
