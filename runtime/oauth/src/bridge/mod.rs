//! The OAuth bridge: an authorization server for MCP clients, in front of the appliance's own sign-in.
//!
//! It stores nothing that a later step needs. A registration is its client id, a sign-in is a cookie,
//! and a grant is its code, so each step may reach a different replica.

mod authorize;
mod callback;
mod client;
mod fault;
mod json;
mod metadata;
mod redirects;
mod settings;
mod token;

use bytes::Bytes;
use http::{Request, Response};
use sallyport_host::{SafeguardServer, UsedOnce};

pub use self::{
    redirects::DEFAULT_REDIRECTS,
    settings::BridgeSettings,
    token::{Opened, open_token},
};
use self::{redirects::Redirects, settings::Shared};
use crate::page::{CALLBACK_PATH, reply::wrong_method};

pub struct Bridge(Shared);

impl Bridge {
    pub fn new(safeguard: SafeguardServer, settings: BridgeSettings) -> Self {
        let redirects = Redirects::new(&settings.allowed_redirects);
        Self(Shared {
            safeguard,
            settings,
            redirects,
            used_codes: UsedOnce::default(),
        })
    }

    /// `None` if the path is not the bridge's. `public_url` has no final slash.
    pub async fn handle(
        &self,
        request: &Request<Bytes>,
        public_url: &str,
    ) -> Option<Response<Bytes>> {
        Some(match (request.uri().path(), request.method().as_str()) {
            ("/authorize", "GET" | "POST") => authorize::authorize(&self.0, request, public_url),
            ("/authorize", _) => wrong_method("GET, POST"),
            (CALLBACK_PATH, "GET") => callback::callback(&self.0, request, public_url),
            (CALLBACK_PATH, _) => wrong_method("GET"),
            ("/register", "POST") => json::private(client::register(request, &self.0.redirects)),
            ("/token", "POST") => json::private(token::token(&self.0, request, public_url).await),
            ("/register" | "/token", _) => json::preflight(request, "POST, OPTIONS", "3600"),
            (path, "GET") => json::public(&metadata::document(path, public_url)?),
            (path, _) => metadata::document(path, public_url)
                .map(|_| json::preflight(request, "GET, OPTIONS", "300"))?,
        })
    }
}
