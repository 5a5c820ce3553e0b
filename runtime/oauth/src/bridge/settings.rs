//! The bridge's settings, and what its steps share.

use bytes::Bytes;
use http::Request;
use sallyport_host::{SafeguardServer, UsedOnce};

use super::redirects::{Listed, Redirects};
use crate::page::{browser::Browser, packed::Packer};

#[derive(Clone, Debug)]
pub struct BridgeSettings {
    /// The client id that the appliance sees. Empty means the public URL.
    pub rsts_client_id: String,
    pub code_ttl_seconds: u64,
    /// The redirect URIs that clients may use besides loopback.
    pub allowed_redirects: Vec<String>,
}

impl BridgeSettings {
    /// Names the first listed redirect that no client could ever use.
    pub fn validate(&self) -> Result<(), String> {
        match self
            .allowed_redirects
            .iter()
            .find(|entry| Listed::parse(entry).is_none())
        {
            Some(entry) => Err(format!(
                "BRIDGE_ALLOWED_REDIRECTS: `{entry}` must be a whole URI, with https or a program's own scheme, and no user or fragment. Only the last segment of an https URI may be *"
            )),
            None => Ok(()),
        }
    }
}

pub(super) struct Shared {
    pub safeguard: SafeguardServer,
    pub settings: BridgeSettings,
    pub redirects: Redirects,
    /// Narrows replay on this replica. Across replicas, single use is up to the appliance.
    pub used_codes: UsedOnce,
}

impl Shared {
    pub fn browser<'a>(&'a self, request: &'a Request<Bytes>, public_url: &'a str) -> Browser<'a> {
        Browser::new(request, public_url, Some(self.safeguard.server.seal()))
    }

    pub fn packer<'a>(&'a self, public_url: &'a str) -> Packer<'a> {
        Packer {
            seal: Some(self.safeguard.server.seal()),
            public_url,
        }
    }
}
