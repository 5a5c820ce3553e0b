//! Dynamic registration (RFC 7591) with no registry: the client id is the registration.
//!
//! Anyone may register, so forging an id gains nothing. Ids are therefore not sealed, and outlive keys.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{Request, StatusCode};
use sallyport_gate::random_text;
use sallyport_observe::unix_now;
use sallyport_perimeter::is_loopback;
use sallyport_policy::is_invisible;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::{Position, Url};

use super::{fault::Fault, redirects::Redirects};
use crate::page::params::Params;

const ID_PREFIX: &str = "mcp-client-";
const MAX_REDIRECTS: usize = 16;
const MAX_NAME_CHARS: usize = 80;

#[derive(Serialize, Deserialize)]
pub(super) struct Client {
    #[serde(rename = "n")]
    name: String,
    #[serde(rename = "r")]
    redirect_digests: Vec<String>,
    /// Tells apart two installations of one program.
    #[serde(rename = "i")]
    instance: String,
}

impl Client {
    fn new(name: &str, redirects: &[Url]) -> Self {
        let redirect_digests = redirects.iter().map(redirect_digest).collect();
        Self {
            name: readable(name),
            redirect_digests,
            instance: random_text(9),
        }
    }

    pub(super) fn from_id(id: &str) -> Option<Self> {
        let client: Self =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(id.strip_prefix(ID_PREFIX)?).ok()?)
                .ok()?;
        Some(Self {
            name: readable(&client.name),
            ..client
        })
    }

    fn id(&self) -> String {
        format!(
            "{ID_PREFIX}{}",
            URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default())
        )
    }

    /// What the client calls itself. Nobody has checked it.
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn registered(&self, redirect: &Url) -> bool {
        self.redirect_digests.contains(&redirect_digest(redirect))
    }
}

pub(super) fn register(
    request: &Request<Bytes>,
    policy: &Redirects,
) -> Result<(StatusCode, Value), Fault> {
    let metadata = serde_json::from_slice::<Value>(request.body()).unwrap_or_default();
    if !Params::body_is(request, "application/json") || !metadata.is_object() {
        return Err(Fault::new(
            "invalid_client_metadata",
            "Send a JSON object, as application/json.",
        ));
    }
    let bad_redirect = |why: String| Fault::new("invalid_redirect_uri", why);
    let uris = Vec::<String>::deserialize(&metadata["redirect_uris"]).unwrap_or_default();
    if !(1..=MAX_REDIRECTS).contains(&uris.len()) {
        return Err(bad_redirect(format!(
            "redirect_uris must be a list of 1 to {MAX_REDIRECTS} strings."
        )));
    }
    // A client may register one URI for each way in which it runs. The reply says which it got.
    let allowed = uris
        .iter()
        .filter_map(|uri| Some((uri, policy.admit(uri).ok()?)));
    let (allowed, redirects): (Vec<_>, Vec<_>) = allowed.unzip();
    if allowed.is_empty() {
        policy.admit(&uris[0]).map_err(bad_redirect)?;
    }
    let client = Client::new(
        metadata["client_name"].as_str().unwrap_or_default(),
        &redirects,
    );
    // Grants that the client asked for and that we lack are not an error: the reply says what it got.
    let registration = json!({
        "client_id": client.id(),
        "client_id_issued_at": unix_now(),
        "client_id_expires_at": 0,
        "client_secret_expires_at": 0,
        "client_name": client.name,
        "redirect_uris": allowed,
        "token_endpoint_auth_method": "none",
        "grant_types": ["authorization_code"],
        "response_types": ["code"],
    });
    Ok((StatusCode::CREATED, registration))
}

/// A short stand-in for text that only has to be recognised later.
pub(super) fn digest(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(&Sha256::digest(text)[..12])
}

/// RFC 8252, section 7.3: a native client picks its port anew for each sign-in.
fn redirect_digest(url: &Url) -> String {
    let end = if is_loopback(url) {
        Position::AfterHost
    } else {
        Position::AfterPort
    };
    digest(&format!("{}{}", &url[..end], &url[Position::BeforePath..]))
}

/// One short line, without the invisible characters that could reorder the text around it.
fn readable(name: &str) -> String {
    let name: String = name
        .trim()
        .chars()
        .filter(|letter| !is_invisible(*letter))
        .take(MAX_NAME_CHARS)
        .collect();
    if name.trim().is_empty() {
        "Unnamed client".to_owned()
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_port_may_differ_from_the_registration() {
        let registered = ["http://localhost/callback", "https://app.example/done"]
            .map(|uri| Url::parse(uri).unwrap());
        let client = Client::from_id(&Client::new("Editor", &registered).id()).unwrap();
        for (uri, expected) in [
            ("http://localhost:50123/callback", true),
            ("http://localhost:50123/other", false),
            ("http://127.0.0.1/callback", false),
            ("https://app.example/done", true),
            ("https://app.example:8443/done", false),
        ] {
            assert_eq!(
                client.registered(&Url::parse(uri).unwrap()),
                expected,
                "{uri}"
            );
        }
    }

    #[test]
    fn the_name_in_a_forged_id_is_cleaned_too() {
        let forged = Client {
            name: format!("A\u{202e}\n{}", "b".repeat(500)),
            ..Client::new("", &[])
        };
        assert_eq!(
            Client::from_id(&forged.id()).unwrap().name(),
            format!("A{}", "b".repeat(MAX_NAME_CHARS - 1))
        );
    }
}
