//! `/token`: turns a code into an access token, and opens the sealed ones again.
//!
//! Without a seal key the client's own verifier goes to the appliance, which is what makes a forged
//! code worthless. With one, the appliance only ever knew the bridge's verifier, so the client can
//! redeem its code nowhere but here, and never sees the appliance's bearer.

use bytes::Bytes;
use http::{Request, StatusCode};
use sallyport_host::{Seal, SignInError, Token, pkce_challenge, unix_now};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use url::Url;

use super::{Bridge, Fault, authorize::Terms, client::digest, metadata::check_resource};
use crate::page::{CALLBACK_PATH, Packer, Params, rsts_client_id};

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

/// The appliance's bearer inside a sealed access token, if that was issued for `public_url` and is still in date.
pub fn open_token(seal: &Seal, token: &str, public_url: &str) -> Option<Token> {
    Packer { seal: Some(seal), public_url }.unpack(ACCESS_TOKEN, token).map(Token::new)
}

impl Bridge {
    pub(super) fn issue_code(&self, grant: &Grant, public_url: &str) -> String {
        self.packer(public_url).pack(CODE, unix_now() + self.code_ttl_seconds, grant)
    }

    pub(super) async fn token(&self, request: &Request<Bytes>, public_url: &str) -> Result<(StatusCode, Value), Fault> {
        let form = Params::of_form(request)
            .ok_or_else(|| Fault::new("invalid_request", "Send a form, as application/x-www-form-urlencoded."))?;
        let required = |name: &str| form.one(name).ok_or_else(|| Fault::missing(name));
        if required("grant_type")? != "authorization_code" {
            let why = "Only authorization_code is supported. The appliance has no refresh: sign in again.";
            return Err(Fault::new("unsupported_grant_type", why));
        }
        let (code, verifier) = (required("code")?, required("code_verifier")?);
        let (redirect_uri, client_id) = (required("redirect_uri")?, required("client_id")?);
        check_resource(&form, public_url)?;

        let Grant { upstream_code, terms } = self.spend_code(code, public_url)?;
        check_terms(&terms, client_id, redirect_uri, verifier)?;
        let verifier = terms.verifier.as_deref().unwrap_or(verifier);
        let callback = format!("{public_url}{CALLBACK_PATH}");
        let redeemed = self
            .server
            .redeem(&upstream_code, verifier, &callback, Some(rsts_client_id(&self.rsts_client_id, public_url)))
            .await;
        Ok((StatusCode::OK, token_reply(&redeemed.map_err(upstream_fault)?, self.packer(public_url))))
    }

    fn spend_code(&self, code: &str, public_url: &str) -> Result<Grant, Fault> {
        let grant = self.packer(public_url).unpack::<Grant>(CODE, code);
        // Made-up codes can fill the list, and must not lock out real ones. The appliance enforces single use too.
        grant
            .filter(|grant| {
                self.used_codes.first_use(&grant.upstream_code, unix_now() + self.code_ttl_seconds) != Some(false)
            })
            .ok_or_else(|| Fault::new("invalid_grant", "The code is unknown, expired or used. Sign in again."))
    }
}

fn check_terms(terms: &Terms, client_id: &str, redirect_uri: &str, verifier: &str) -> Result<(), Fault> {
    let checks = [
        ("client_id", digest(client_id) == terms.client_digest),
        ("redirect_uri", Url::parse(redirect_uri).is_ok_and(|url| url.as_str() == terms.redirect_uri)),
        ("code_verifier", bool::from(pkce_challenge(verifier).as_bytes().ct_eq(terms.challenge.as_bytes()))),
    ];
    match checks.into_iter().find(|(_, holds)| !holds) {
        Some((name, _)) => {
            Err(Fault::new("invalid_grant", format!("{name} does not match the request to /authorize.")))
        }
        None => Ok(()),
    }
}

fn token_reply(bearer: &Token, packer: Packer<'_>) -> Value {
    let now = unix_now();
    let mut expires = bearer.expires().filter(|expires| *expires > now);
    let access_token = match packer.seal {
        Some(_) => packer.pack(ACCESS_TOKEN, *expires.get_or_insert(now + DEFAULT_LIFETIME_SECONDS), &bearer.expose()),
        None => bearer.expose().to_owned(),
    };
    let mut reply = json!({"access_token": access_token, "token_type": "Bearer"});
    if let Some(expires) = expires {
        reply["expires_in"] = (expires - now).into();
    }
    reply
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
        let terms = Terms { client_digest, redirect_uri: "http://localhost:9/".into(), challenge, verifier: None };
        for (id, uri, verifier, accepted) in [
            ("id", "http://localhost:9", "secret", true),
            ("other", "http://localhost:9/", "secret", false),
            ("id", "http://localhost:10/", "secret", false),
            ("id", "http://localhost:9/", "guess", false),
        ] {
            assert_eq!(check_terms(&terms, id, uri, verifier).is_ok(), accepted, "{id} {uri} {verifier}");
        }
    }

    #[test]
    fn a_sealed_token_hides_the_bearer_and_opens_only_on_its_own_server() {
        let (seal, public_url, bearer) = (Seal::ephemeral(), "https://a.example", "the-appliance-bearer");
        let reply = token_reply(&Token::new(bearer.into()), Packer { seal: Some(&seal), public_url });
        let sealed = reply["access_token"].as_str().unwrap();
        assert!(!sealed.contains(bearer));
        assert_eq!(open_token(&seal, sealed, public_url).unwrap().expose(), bearer);
        assert!(open_token(&seal, sealed, "https://b.example").is_none());
        assert!(open_token(&seal, bearer, public_url).is_none());
    }
}
