//! `/token`: turns a code into an access token, and opens the sealed ones again.
//!
//! The appliance only ever knew the bridge's own PKCE verifier, so a client can redeem its code
//! nowhere but here. It gets a sealed token, and never sees the appliance's bearer.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{Request, StatusCode};
use sallyport_gate::Seal;
use sallyport_host::Use;
use sallyport_observe::unix_now;
use sallyport_safeguard_session::{SignInError, pkce_challenge};
use sallyport_upstream::Token;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use url::Url;

use super::{
    authorize::Terms, client::digest, fault::Fault, metadata::check_resource, settings::Shared,
};
use crate::page::{CALLBACK_PATH, packed::Packer, params::Params, rsts_client_id};

/// A nonce, a tag and the shortest content.
const MIN_SEALED_BYTES: usize = 56;
const CODE: &str = "authorization-code";
const ACCESS_TOKEN: &str = "access-token";
/// The appliance's default, for a bearer that does not say when it ends.
const DEFAULT_LIFETIME_SECONDS: u64 = 24 * 60 * 60;

/// What a code holds.
#[derive(Serialize, Deserialize)]
pub(super) struct Grant {
    pub(super) upstream_code: String,
    pub(super) terms: Terms,
}

/// What a client's bearer turns out to be.
pub enum Opened {
    /// One of ours, with the appliance's bearer that it holds.
    Valid(Token),
    Expired,
    /// It has the form of ours, but was sealed with another key or for another URL.
    Foreign,
    /// Not sealed. It may be the appliance's own, which is a JWT.
    Raw,
}

pub fn open_token(seal: &Seal, token: &str, public_url: &str) -> Opened {
    match (Packer {
        seal: Some(seal),
        public_url,
    })
    .open::<String>(ACCESS_TOKEN, token)
    {
        Some((expires, bearer)) if unix_now() <= expires => Opened::Valid(Token::new(bearer)),
        Some(_) => Opened::Expired,
        None if URL_SAFE_NO_PAD
            .decode(token)
            .is_ok_and(|bytes| bytes.len() >= MIN_SEALED_BYTES) =>
        {
            Opened::Foreign
        }
        None => Opened::Raw,
    }
}

pub(super) fn issue_code(bridge: &Shared, grant: &Grant, public_url: &str) -> String {
    bridge
        .packer(public_url)
        .pack(CODE, unix_now() + bridge.settings.code_ttl_seconds, grant)
}

pub(super) async fn token(
    bridge: &Shared,
    request: &Request<Bytes>,
    public_url: &str,
) -> Result<(StatusCode, Value), Fault> {
    let form = Params::of_form(request).ok_or_else(|| {
        Fault::new(
            "invalid_request",
            "Send a form, as application/x-www-form-urlencoded.",
        )
    })?;
    let required = |name: &str| form.one(name).ok_or_else(|| Fault::missing(name));
    if required("grant_type")? != "authorization_code" {
        let why =
            "Only authorization_code is supported. The appliance has no refresh: sign in again.";
        return Err(Fault::new("unsupported_grant_type", why));
    }
    let (code, verifier) = (required("code")?, required("code_verifier")?);
    let (redirect_uri, client_id) = (required("redirect_uri")?, required("client_id")?);
    check_resource(&form, public_url)?;

    let Grant {
        upstream_code,
        terms,
    } = spend_code(bridge, code, public_url)?;
    check_terms(&terms, client_id, redirect_uri, verifier)?;
    let callback = format!("{public_url}{CALLBACK_PATH}");
    let client_id = rsts_client_id(&bridge.settings.rsts_client_id, public_url);
    let rsts = bridge
        .safeguard
        .rsts()
        .ok_or_else(|| Fault::new("server_error", "This server has no appliance."))?;
    let redeemed = rsts
        .redeem(&upstream_code, &terms.verifier, &callback, Some(client_id))
        .await;
    Ok((
        StatusCode::OK,
        token_reply(
            &redeemed.map_err(upstream_fault)?,
            bridge.packer(public_url),
        ),
    ))
}

fn spend_code(bridge: &Shared, code: &str, public_url: &str) -> Result<Grant, Fault> {
    let grant = bridge.packer(public_url).unpack::<Grant>(CODE, code);
    let expires = unix_now() + bridge.settings.code_ttl_seconds;
    // A full list must not lock people out. The appliance enforces single use too.
    grant
        .filter(|grant| bridge.used_codes.note(&grant.upstream_code, expires) != Use::Replayed)
        .ok_or_else(|| {
            Fault::new(
                "invalid_grant",
                "The code is unknown, expired or used. Sign in again.",
            )
        })
}

fn check_terms(
    terms: &Terms,
    client_id: &str,
    redirect_uri: &str,
    verifier: &str,
) -> Result<(), Fault> {
    let checks = [
        ("client_id", digest(client_id) == terms.client_digest),
        (
            "redirect_uri",
            Url::parse(redirect_uri).is_ok_and(|url| url.as_str() == terms.redirect_uri),
        ),
        (
            "code_verifier",
            bool::from(
                pkce_challenge(verifier)
                    .as_bytes()
                    .ct_eq(terms.challenge.as_bytes()),
            ),
        ),
    ];
    match checks.into_iter().find(|(_, holds)| !holds) {
        Some((name, _)) => Err(Fault::new(
            "invalid_grant",
            format!("{name} does not match the request to /authorize."),
        )),
        None => Ok(()),
    }
}

fn token_reply(bearer: &Token, packer: Packer<'_>) -> Value {
    let now = unix_now();
    let expires = bearer
        .expires()
        .filter(|expires| *expires > now)
        .unwrap_or(now + DEFAULT_LIFETIME_SECONDS);
    let access_token = packer.pack(ACCESS_TOKEN, expires, &bearer.expose());
    json!({"access_token": access_token, "token_type": "Bearer", "expires_in": expires - now})
}

/// The caller is not yet known, so what went wrong on our network is for the log alone.
fn upstream_fault(error: SignInError) -> Fault {
    if error.is_rejection() {
        return Fault::new("invalid_grant", format!("Sign in again: {error}."));
    }
    tracing::warn!(%error, "a sign-in code could not be redeemed");
    Fault::new(
        "server_error",
        "The appliance gave no usable answer. Sign in again shortly; the server's log has the cause.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_bound_to_its_client_redirect_and_verifier() {
        let (client_digest, challenge) = (digest("id"), pkce_challenge("secret"));
        let terms = Terms {
            client_digest,
            redirect_uri: "http://localhost:9/".into(),
            challenge,
            verifier: String::new(),
        };
        for (id, uri, verifier, accepted) in [
            ("id", "http://localhost:9", "secret", true),
            ("other", "http://localhost:9/", "secret", false),
            ("id", "http://localhost:10/", "secret", false),
            ("id", "http://localhost:9/", "guess", false),
        ] {
            assert_eq!(
                check_terms(&terms, id, uri, verifier).is_ok(),
                accepted,
                "{id} {uri} {verifier}"
            );
        }
    }

    #[test]
    fn a_sealed_token_hides_the_bearer_and_opens_only_on_its_own_server() {
        let (seal, public_url, bearer) = (
            Seal::ephemeral(),
            "https://a.example",
            "the-appliance-bearer",
        );
        let reply = token_reply(
            &Token::new(bearer.into()),
            Packer {
                seal: Some(&seal),
                public_url,
            },
        );
        let sealed = reply["access_token"].as_str().unwrap();
        assert!(!sealed.contains(bearer));
        assert!(
            matches!(open_token(&seal, sealed, public_url), Opened::Valid(token) if token.expose() == bearer)
        );
        assert!(matches!(
            open_token(&seal, sealed, "https://b.example"),
            Opened::Foreign
        ));
        assert!(matches!(open_token(&seal, bearer, public_url), Opened::Raw));
    }
}
