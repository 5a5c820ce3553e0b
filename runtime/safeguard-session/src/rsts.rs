//! The steps that every sign-in shares: redeem at the token service, trade for a user token, revoke.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sallyport_gate::{Decision, Event};
use sallyport_observe::Audit;
use sallyport_policy::Method;
use sallyport_upstream::{Origin, OwnReply, OwnRequest, Token, WireError};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

const ALREADY_REDEEMED: &str = "the appliance answered \"Code was already redeemed\". The likely cause is a \
    load balancer, which sent the code to another node than the one that issued it. An operator \
    can set SAFEGUARD_HOST to one node";

/// No text here quotes a token, a code or a password.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SignInError {
    #[error(transparent)]
    Wire(#[from] WireError),
    /// The appliance said no, and would say so again.
    #[error("{0}")]
    Rejected(String),
    #[error("{0}")]
    Failed(String),
}

impl SignInError {
    pub fn is_rejection(&self) -> bool {
        matches!(self, Self::Rejected(_))
    }

    /// The same error, as one that is worth another try.
    pub(crate) fn worth_another_try(self) -> Self {
        match self {
            Self::Rejected(why) => Self::Failed(why),
            other => other,
        }
    }

    pub(crate) fn at(step: &str, reply: &OwnReply) -> Self {
        match reply.status {
            400 | 401 | 403 => Self::Rejected(format!(
                "the appliance refused {step} (HTTP {})",
                reply.status
            )),
            status => Self::Failed(format!(
                "the appliance gave no usable answer to {step} (HTTP {status}). Try again shortly"
            )),
        }
    }
}

/// An appliance's sign-in endpoints. The vendor calls its token service rSTS.
#[derive(Clone)]
pub struct Rsts {
    pub origin: Arc<Origin>,
    pub audit: Audit,
}

impl Rsts {
    /// The appliance's sign-in page, with this query.
    pub fn login_url(&self, query: &[(&str, &str)]) -> String {
        let query = form_urlencoded::Serializer::new(String::new())
            // The page refuses a parameter that is empty.
            .extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()))
            .finish();
        format!("{}/RSTS/Login?{query}", self.origin.base())
    }

    /// Turns an authorization code into a user token.
    pub async fn redeem(
        &self,
        code: &str,
        verifier: &str,
        redirect_uri: &str,
        client_id: Option<&str>,
    ) -> Result<Token, SignInError> {
        let mut grant = json!({"grant_type": "authorization_code", "code": code, "code_verifier": verifier, "redirect_uri": redirect_uri});
        if let Some(client_id) = client_id {
            grant["client_id"] = client_id.into();
        }
        self.trade(&self.post("/RSTS/oauth2/token", grant).await?)
            .await
    }

    /// True if the token was revoked, false if it was already invalid.
    pub async fn revoke(&self, token: &Token) -> Result<bool, SignInError> {
        let logout = OwnRequest {
            token: Some(token),
            ..OwnRequest::new(Method::Post, "/service/core/v4/Token/Logout")
        };
        match self.exchange(logout).await? {
            reply if reply.succeeded() || reply.status == 401 => Ok(reply.succeeded()),
            reply => Err(SignInError::at("the sign-out", &reply)),
        }
    }

    /// By the appliance's own count. None if it does not take the token, or does not say.
    pub(crate) async fn minutes_left(&self, token: &Token) -> Option<u32> {
        let probe = OwnRequest {
            token: Some(token),
            ..OwnRequest::new(Method::Get, "/service/core/v4/LoginMessage")
        };
        let reply = self.exchange(probe).await.ok()?;
        reply
            .headers
            .get("x-tokenlifetimeremaining")?
            .to_str()
            .ok()?
            .parse()
            .ok()
    }

    /// For a token that is being dropped whatever the answer.
    pub async fn discard(&self, token: &Token) {
        if let Err(error) = self.revoke(token).await {
            tracing::warn!(%error, "a token could not be revoked, and stays valid until it expires");
        }
    }

    /// The token service's token is of no use on the API until it is traded.
    pub(crate) async fn trade(&self, granted: &OwnReply) -> Result<Token, SignInError> {
        if granted.json()["error_description"]
            .as_str()
            .is_some_and(|text| text.contains("already redeemed"))
        {
            return Err(SignInError::Rejected(ALREADY_REDEEMED.into()));
        }
        let Some(access_token) = granted
            .json()
            .get_mut("access_token")
            .filter(|_| granted.succeeded())
            .map(Value::take)
        else {
            return Err(SignInError::at("the sign-in code", granted));
        };
        let reply = self
            .post(
                "/service/core/v4/Token/LoginResponse",
                json!({"StsAccessToken": access_token}),
            )
            .await?;
        let answer = reply.json();
        match (
            answer["Status"].as_str().filter(|_| reply.succeeded()),
            answer["UserToken"].as_str(),
        ) {
            (Some("Success"), Some(token)) if !token.is_empty() => Ok(Token::new(token.to_owned())),
            (Some("Success") | None, _) => Err(SignInError::at("the token exchange", &reply)),
            (Some(_), _) => Err(SignInError::Rejected(
                "the appliance wants a second factor, or does not admit this user".into(),
            )),
        }
    }

    pub(crate) async fn post(&self, target: &str, body: Value) -> Result<OwnReply, WireError> {
        let body = Zeroizing::new(body.to_string());
        self.exchange(OwnRequest {
            body: Some(("application/json", body.as_bytes())),
            ..OwnRequest::new(Method::Post, target)
        })
        .await
    }

    /// Sends one of the host's own requests, and audits it.
    pub(crate) async fn exchange(&self, request: OwnRequest<'_>) -> Result<OwnReply, WireError> {
        let method = request.method;
        let route = request
            .target
            .split('?')
            .next()
            .unwrap_or_default()
            .to_owned();
        let reply = self.origin.exchange(request).await;
        self.audit.record(&Event {
            caller: "sallyport".into(),
            tool: "host".into(),
            instance: None,
            method,
            route,
            ids: Vec::new(),
            command: None,
            decision: if reply.is_ok() {
                Decision::Sent
            } else {
                Decision::NoAnswer
            },
            status: reply.as_ref().ok().map(|reply| reply.status),
        });
        self.audit.flush().await;
        reply
    }
}

/// The S256 challenge of a PKCE verifier.
pub fn pkce_challenge(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}
