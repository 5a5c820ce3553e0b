//! Which route answers a request, after the checks that all routes share.

use std::sync::Arc;

use http::{Method, Request, StatusCode, header, request::Parts};
use hyper::body::Incoming;
use sallyport_host::Server;
use tokio_util::sync::CancellationToken;

use crate::{
    BridgeSettings, Perimeter,
    admission::{Admission, Who},
    bridge::Bridge,
    mcp::Mcp,
    peer::{Peer, Socket},
    reply::{self, Response},
    reveal::{ReturnBy, Reveal},
    safeguard::Relay,
    safeline,
};

const MAX_FORM_BYTES: usize = 64 << 10;

pub struct HttpSettings {
    pub perimeter: Perimeter,
    pub max_calls: usize,
    pub max_calls_per_caller: usize,
    /// Cancelled at shutdown.
    pub stop: CancellationToken,
}

/// What stands at `/mcp`.
enum Door {
    Safeguard(Relay),
    /// With the hash of the client token, if one is demanded.
    SafeLine(Option<[u8; 32]>),
    /// MCP runs over stdio, and this listener only serves the reveal page.
    Shut,
}

pub struct Router {
    door: Door,
    perimeter: Perimeter,
    bridge: Option<Bridge>,
    reveal: Option<Reveal>,
    pub(crate) server: Arc<Server>,
    pub(crate) mcp: Mcp,
    pub(crate) admission: Admission,
    pub(crate) stop: CancellationToken,
}

impl Router {
    /// The relay, with the OAuth bridge unless `has_bridge` is false.
    pub fn safeguard(server: Arc<Server>, settings: HttpSettings, bridge: BridgeSettings, has_bridge: bool) -> Self {
        let back = ReturnBy::Callback { rsts_client_id: bridge.rsts_client_id.clone() };
        Self {
            reveal: server.links_credentials().then(|| Reveal::new(server.clone(), back)),
            bridge: has_bridge.then(|| Bridge::new(server.clone(), bridge)),
            ..Self::new(server, settings, Door::Safeguard(Relay { has_bridge, accepted: Default::default() }))
        }
    }

    pub fn safeline(server: Arc<Server>, settings: HttpSettings, token_hash: Option<[u8; 32]>) -> Self {
        Self::new(server, settings, Door::SafeLine(token_hash))
    }

    /// The reveal page alone, for a stdio server.
    pub fn reveal_page(server: Arc<Server>, settings: HttpSettings) -> Self {
        Self {
            reveal: Some(Reveal::new(server.clone(), ReturnBy::Loopback)),
            ..Self::new(server, settings, Door::Shut)
        }
    }

    fn new(server: Arc<Server>, settings: HttpSettings, door: Door) -> Self {
        let HttpSettings { perimeter, max_calls, max_calls_per_caller, stop } = settings;
        let admission = Admission::new(max_calls, max_calls_per_caller);
        Self { door, perimeter, bridge: None, reveal: None, mcp: Mcp::new(server.clone()), server, admission, stop }
    }

    pub(crate) async fn answer(self: Arc<Self>, request: Request<Incoming>, socket: Socket) -> (Response, Incoming) {
        let (head, mut body) = request.into_parts();
        let response = self.route(head, &mut body, socket).await.unwrap_or_else(|refusal| *refusal);
        (response, body)
    }

    async fn route(&self, head: Parts, body: &mut Incoming, socket: Socket) -> Result<Response, Box<Response>> {
        let early = match (&self.door, head.uri.path()) {
            (Door::SafeLine(Some(token_hash)), _) => safeline::refuse_stranger(token_hash, &head.headers),
            // Probes address a pod by its own IP, so these come before the check on `Host`.
            (Door::Safeguard(_), "/healthz") => Some(reply::text(StatusCode::OK, "Healthy")),
            (Door::Safeguard(_), "/readyz") if self.server.is_ready() => Some(reply::text(StatusCode::OK, "Ready")),
            (Door::Safeguard(_), "/readyz") => {
                Some(reply::text(StatusCode::SERVICE_UNAVAILABLE, "The API catalog is not loaded yet"))
            }
            _ => None,
        };
        if let Some(response) = early {
            return Ok(response);
        }
        let Some(peer) = self.perimeter.peer(socket, &head.headers) else {
            return Ok(forbidden(
                "host",
                "This Host is not allowed. An operator can list it in SALLYPORT_ALLOWED_HOSTS.\n",
            ));
        };
        if head.uri.path() != "/mcp" {
            return self.page(head, body, peer).await;
        }
        let origin = head.headers.get(header::ORIGIN).map(|origin| origin.to_str().unwrap_or_default().to_owned());
        if origin.as_ref().is_some_and(|origin| !self.perimeter.admits_origin(origin)) {
            return Ok(forbidden(
                "origin",
                "This Origin is not allowed. An operator can list it in SALLYPORT_ALLOWED_ORIGINS.\n",
            ));
        }
        let listed = origin.filter(|origin| self.perimeter.lists_origin(origin));
        let response = match &self.door {
            Door::Shut => Ok(reply::not_found()),
            _ if listed.is_some() && head.method == Method::OPTIONS => Ok(reply::text(StatusCode::NO_CONTENT, "")),
            Door::Safeguard(relay) => relay.answer(self, head, body, peer).await,
            Door::SafeLine(_) => safeline::answer(self, head, body, peer).await,
        };
        Ok(listed.into_iter().fold(response.unwrap_or_else(|refusal| *refusal), shared_with))
    }

    async fn page(&self, head: Parts, body: &mut Incoming, peer: Peer) -> Result<Response, Box<Response>> {
        let mut ticket = self.admission.enter(Who::Unverified(peer.address))?;
        let request = Request::from_parts(head, reply::read_body(body, MAX_FORM_BYTES, &mut ticket).await?);
        // The reveal page goes first, to claim its own sign-ins at the callback that it shares with the bridge.
        let mut response = None;
        if let Some(reveal) = &self.reveal {
            response = reveal.handle(&request, &peer.public_url).await;
        }
        if let (None, Some(bridge)) = (&response, &self.bridge) {
            response = bridge.handle(&request, &peer.public_url).await;
        }
        Ok(response.map_or_else(reply::not_found, reply::whole))
    }
}

fn forbidden(rule: &'static str, text: &'static str) -> Response {
    sallyport_host::count_refusal(rule);
    reply::text(StatusCode::FORBIDDEN, text)
}

/// Lets a page at a listed origin read the response.
fn shared_with(response: Response, origin: String) -> Response {
    [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.as_str()),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "Authorization, *"),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, "WWW-Authenticate"),
        (header::VARY, "Origin"),
    ]
    .into_iter()
    .fold(response, |response, (name, value)| reply::with_header(response, name, value))
}
