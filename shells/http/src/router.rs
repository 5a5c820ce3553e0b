//! Which route answers a request, after the checks that all routes share.

use std::sync::Arc;

use http::{Method, Request, StatusCode, header, request::Parts};
use hyper::body::Incoming;
use sallyport_host::{SafeguardServer, Server};
use sallyport_oauth::{Bridge, BridgeSettings, PersonsPage, ReturnBy};
use sallyport_observe::metrics;
use sallyport_perimeter::{Denial, Peer, Perimeter, Socket};
use tokio_util::sync::CancellationToken;

use crate::{
    admission::{Admission, Who, read_form},
    mcp::Mcp,
    reply::{self, Response},
    safeguard::Relay,
    safeline,
};

pub struct HttpSettings {
    pub perimeter: Perimeter,
    pub max_calls: usize,
    pub max_calls_per_caller: usize,
    /// Cancelled at shutdown.
    pub stop: CancellationToken,
}

/// What answers at `/mcp`.
enum Endpoint {
    Safeguard(Relay),
    /// With the hash of the client token, if one is demanded.
    SafeLine(Option<[u8; 32]>),
    /// MCP runs over stdio, and this listener only serves the person's page.
    None,
}

pub struct Router {
    endpoint: Endpoint,
    perimeter: Perimeter,
    bridge: Option<Bridge>,
    page: Option<PersonsPage>,
    /// Apart from that of `/mcp`, so that calls cannot keep people from signing in.
    page_admission: Admission,
    mcp: Mcp,
}

impl Router {
    /// The relay, with the OAuth bridge unless `has_bridge` is false.
    pub fn safeguard(
        safeguard: SafeguardServer,
        settings: HttpSettings,
        bridge: BridgeSettings,
        has_bridge: bool,
    ) -> Self {
        let server = safeguard.server.clone();
        let return_by = ReturnBy::Callback {
            rsts_client_id: bridge.rsts_client_id.clone(),
        };
        Self {
            page: Some(PersonsPage::new(safeguard.clone(), return_by)),
            bridge: has_bridge.then(|| Bridge::new(safeguard, bridge)),
            ..Self::new(
                server,
                settings,
                Endpoint::Safeguard(Relay::new(has_bridge)),
            )
        }
    }

    pub fn safeline(
        server: Arc<Server>,
        settings: HttpSettings,
        token_hash: Option<[u8; 32]>,
    ) -> Self {
        Self::new(server, settings, Endpoint::SafeLine(token_hash))
    }

    /// The person's page alone, for a server that has no HTTP clients.
    pub fn page_only(
        safeguard: SafeguardServer,
        settings: HttpSettings,
        return_by: ReturnBy,
    ) -> Self {
        let router = Self::new(safeguard.server.clone(), settings, Endpoint::None);
        Self {
            page: Some(PersonsPage::new(safeguard, return_by)),
            ..router
        }
    }

    fn new(server: Arc<Server>, settings: HttpSettings, endpoint: Endpoint) -> Self {
        let HttpSettings {
            perimeter,
            max_calls,
            max_calls_per_caller,
            stop,
        } = settings;
        let mcp = Mcp::new(
            server,
            Admission::new(max_calls, max_calls_per_caller),
            stop,
        );
        Self {
            endpoint,
            perimeter,
            bridge: None,
            page: None,
            page_admission: Admission::new(max_calls, max_calls_per_caller),
            mcp,
        }
    }

    pub fn server(&self) -> &Server {
        &self.mcp.server
    }

    pub(crate) async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
        socket: Socket,
    ) -> (Response, Incoming) {
        let (mut head, mut body) = request.into_parts();
        let local = head
            .uri
            .path_and_query()
            .map(|target| (target, self.perimeter.local_target(target.as_str())));
        if let Some(uri) = local
            .filter(|(target, local)| target != local)
            .and_then(|(_, local)| local.parse().ok())
        {
            head.uri = uri;
        }
        let response = self
            .route(head, &mut body, socket)
            .await
            .unwrap_or_else(|refusal| *refusal);
        (response, body)
    }

    async fn route(
        &self,
        head: Parts,
        body: &mut Incoming,
        socket: Socket,
    ) -> Result<Response, Box<Response>> {
        let early = match (&self.endpoint, head.uri.path()) {
            (Endpoint::SafeLine(Some(token_hash)), _) => {
                safeline::refuse_stranger(token_hash, &head.headers)
            }
            // Probes address a pod by its own IP, so these come before the check on `Host`.
            (Endpoint::Safeguard(_), "/healthz") => Some(reply::text(StatusCode::OK, "Healthy")),
            (Endpoint::Safeguard(_), "/readyz") if self.mcp.server.is_ready() => {
                Some(reply::text(StatusCode::OK, "Ready"))
            }
            (Endpoint::Safeguard(_), "/readyz") => Some(reply::text(
                StatusCode::SERVICE_UNAVAILABLE,
                "The API catalog is not loaded yet",
            )),
            _ => None,
        };
        if let Some(response) = early {
            return Ok(response);
        }
        let text = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let host = text(header::HOST).unwrap_or_default();
        let peer = self
            .perimeter
            .peer(socket, host, &head.headers)
            .map_err(forbidden)?;
        if head.uri.path() != "/mcp" {
            return self.page(head, body, peer).await;
        }
        self.perimeter
            .check_origin(host, &head.headers)
            .map_err(forbidden)?;
        let listed = text(header::ORIGIN)
            .filter(|origin| self.perimeter.lists_origin(origin))
            .map(str::to_owned);
        let response = match &self.endpoint {
            Endpoint::None => Ok(reply::not_found()),
            _ if listed.is_some() && head.method == Method::OPTIONS => {
                Ok(reply::text(StatusCode::NO_CONTENT, ""))
            }
            Endpoint::Safeguard(relay) => relay.answer(&self.mcp, head, body, peer).await,
            Endpoint::SafeLine(_) => safeline::answer(&self.mcp, head, body, peer).await,
        };
        Ok(listed
            .into_iter()
            .fold(response.unwrap_or_else(|refusal| *refusal), shared_with))
    }

    async fn page(
        &self,
        head: Parts,
        body: &mut Incoming,
        peer: Peer,
    ) -> Result<Response, Box<Response>> {
        let request = Request::from_parts(head, read_form(body).await?);
        let _ticket = self.page_admission.enter(Who::Unverified(peer.address))?;
        // The person's page goes first, to claim its own sign-ins at the callback that it shares with the bridge.
        let mut response = None;
        if let Some(page) = &self.page {
            response = page.handle(&request, &peer.public_url).await;
        }
        if let (None, Some(bridge)) = (&response, &self.bridge) {
            response = bridge.handle(&request, &peer.public_url).await;
        }
        Ok(response.map_or_else(reply::not_found, reply::whole))
    }
}

fn forbidden(denial: Denial) -> Box<Response> {
    metrics::refusal(denial.rule());
    reply::text(StatusCode::FORBIDDEN, denial.text()).into()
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
    .fold(response, |response, (name, value)| {
        reply::with_header(response, name, value)
    })
}
