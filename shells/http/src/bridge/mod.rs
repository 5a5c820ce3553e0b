//! The OAuth bridge: an authorization server for MCP clients, in front of the appliance's own sign-in.
//!
//! It stores nothing that a later step needs. A registration is its client id, a sign-in is a cookie,
//! and a grant is its code, so each step may reach a different replica.

mod authorize;
mod callback;
mod client;
mod json;
mod metadata;
mod redirects;
mod token;

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use sallyport_host::{Server, UsedOnce};

pub use redirects::DEFAULT_REDIRECTS;
pub use token::open_token;

use crate::page::{Browser, CALLBACK_PATH, Packer, wrong_method};
use redirects::Redirects;

#[derive(Clone, Debug)]
pub struct BridgeSettings {
    /// The client id that the appliance sees. Empty means the public URL.
    pub rsts_client_id: String,
    pub code_ttl_seconds: u64,
    /// The https redirect URIs that clients may use besides loopback.
    pub allowed_redirects: Vec<String>,
}

impl BridgeSettings {
    /// Names the first listed redirect that no client could ever use.
    pub fn validate(&self) -> Result<(), String> {
        match self.allowed_redirects.iter().find(|entry| redirects::parse(entry).is_none()) {
            Some(entry) => Err(format!(
                "BRIDGE_ALLOWED_REDIRECTS: `{entry}` must be a whole https URI, with no wildcard, user or fragment"
            )),
            None => Ok(()),
        }
    }
}

pub struct Bridge {
    server: Arc<Server>,
    rsts_client_id: String,
    code_ttl_seconds: u64,
    redirects: Redirects,
    /// Narrows replay on this replica. Across replicas, single use is up to the appliance.
    used_codes: UsedOnce,
}

impl Bridge {
    pub fn new(server: Arc<Server>, settings: BridgeSettings) -> Self {
        let BridgeSettings { rsts_client_id, code_ttl_seconds, allowed_redirects } = settings;
        let redirects = Redirects::new(&allowed_redirects);
        Self { server, rsts_client_id, code_ttl_seconds, redirects, used_codes: UsedOnce::default() }
    }

    /// `None` if the path is not the bridge's. `public_url` has no final slash.
    pub async fn handle(&self, request: &Request<Bytes>, public_url: &str) -> Option<Response<Bytes>> {
        Some(match (request.uri().path(), request.method().as_str()) {
            ("/authorize", "GET" | "POST") => self.authorize(request, public_url),
            ("/authorize", _) => wrong_method("GET, POST"),
            (CALLBACK_PATH, "GET") => self.callback(request, public_url),
            (CALLBACK_PATH, _) => wrong_method("GET"),
            ("/register", "POST") => json::private(client::register(request, &self.redirects)),
            ("/token", "POST") => json::private(self.token(request, public_url).await),
            ("/register" | "/token", _) => json::preflight(request, "POST, OPTIONS", "3600"),
            (path, "GET") => json::public(&metadata::document(path, public_url)?),
            (path, _) => {
                metadata::document(path, public_url).map(|_| json::preflight(request, "GET, OPTIONS", "300"))?
            }
        })
    }

    fn browser<'a>(&'a self, request: &'a Request<Bytes>, public_url: &'a str) -> Browser<'a> {
        Browser::new(request, public_url, self.server.shared_seal())
    }

    fn packer<'a>(&'a self, public_url: &'a str) -> Packer<'a> {
        Packer { seal: self.server.shared_seal(), public_url }
    }
}

/// An OAuth error. Its description never holds a code, a verifier or a token.
struct Fault {
    error: &'static str,
    description: String,
}

impl Fault {
    fn new(error: &'static str, description: impl Into<String>) -> Self {
        Self { error, description: description.into() }
    }

    fn missing(parameter: &str) -> Self {
        Self::new("invalid_request", format!("{parameter} must be given, once."))
    }
}
