//! Sign-in by PKCE with a provider, user and password, through the login page's own controller.

use std::collections::BTreeMap;

use cookie::Cookie;
use sallyport_gate::random_text;
use sallyport_observe::{Held, scrub};
use sallyport_policy::{Method, visible};
use sallyport_upstream::{OwnReply, OwnRequest, Token, WireError};
use secrecy::SecretString;
use serde_json::Value;
use url::Url;
use zeroize::Zeroizing;

use crate::rsts::{Rsts, SignInError, pkce_challenge};

const REDIRECT_URI: &str = "urn:InstalledApplication";
const MAX_REASON_CHARS: usize = 200;
const STEP_START: u8 = 1;
const STEP_CHECK_PASSWORD: u8 = 3;
const STEP_ISSUE_CODE: u8 = 6;

pub struct Password {
    provider: String,
    user: String,
    password: Held,
}

impl Password {
    pub fn new(provider: String, user: String, password: SecretString) -> Self {
        Self {
            provider,
            user,
            password: Held::new(password),
        }
    }
}

/// One walk through the login page, with its cookies.
struct LoginPage<'a> {
    rsts: &'a Rsts,
    challenge: String,
    form: Zeroizing<String>,
    cookies: BTreeMap<String, String>,
}

/// A rejection must not be retried: a few of them lock the user out.
pub async fn sign_in(rsts: &Rsts, password: &Password) -> Result<Token, SignInError> {
    let provider = provider_id(rsts, &password.provider).await?;
    let (verifier, csrf) = (Zeroizing::new(random_text(60)), random_text(32));
    let fields = [
        ("directoryComboBox", provider.as_str()),
        ("usernameTextbox", &password.user),
        ("passwordTextbox", password.password.expose()),
        ("csrfTokenTextbox", &csrf),
    ];
    let form = Zeroizing::new(
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish(),
    );
    let mut page = LoginPage {
        rsts,
        challenge: pkce_challenge(&verifier),
        form,
        cookies: [("CsrfToken".into(), csrf)].into(),
    };

    let started = page.step(STEP_START).await?;
    if !started.succeeded() {
        return Err(SignInError::at("the start of a sign-in", &started).worth_another_try());
    }
    judge_password(
        &page.step(STEP_CHECK_PASSWORD).await?,
        password.password.expose(),
    )?;
    // The password was right, so trying again cannot lock the user out.
    finish_sign_in(rsts, &mut page, &verifier)
        .await
        .map_err(SignInError::worth_another_try)
}

async fn finish_sign_in(
    rsts: &Rsts,
    page: &mut LoginPage<'_>,
    verifier: &str,
) -> Result<Token, SignInError> {
    let issued = page.step(STEP_ISSUE_CODE).await?;
    let url = issued.json()["RelyingPartyUrl"]
        .as_str()
        .and_then(|url| Url::parse(url).ok());
    let code = url.and_then(|url| {
        Some(
            url.query_pairs()
                .find(|(name, _)| name == "code")?
                .1
                .into_owned(),
        )
    });
    let code = code.ok_or_else(|| SignInError::at("the request for a sign-in code", &issued))?;
    rsts.redeem(&code, verifier, REDIRECT_URI, None).await
}

async fn provider_id(rsts: &Rsts, typed: &str) -> Result<String, SignInError> {
    let list = OwnRequest::new(Method::Get, "/service/core/v4/AuthenticationProviders");
    let Value::Array(providers) = rsts.exchange(list).await?.json() else {
        return Ok(typed.to_owned());
    };
    let typed = typed.trim().to_lowercase();
    let field =
        |provider: &Value, name: &str| provider[name].as_str().unwrap_or_default().to_lowercase();
    let found = (providers
        .iter()
        .find(|provider| field(provider, "RstsProviderId") == typed))
    .or_else(|| {
        providers
            .iter()
            .find(|provider| field(provider, "Name") == typed)
    })
    .or_else(|| {
        providers
            .iter()
            .find(|provider| field(provider, "RstsProviderId").contains(&typed))
    });
    found
        .and_then(|provider| provider["RstsProviderId"].as_str())
        .map(str::to_owned)
        .ok_or_else(|| {
            let names: Vec<_> = providers
                .iter()
                .filter_map(|provider| provider["Name"].as_str())
                .collect();
            SignInError::Failed(format!(
                "SAFEGUARD_PROVIDER names no provider. The appliance has: {}",
                names.join(", ")
            ))
        })
}

/// Only a rejection is final. `password` is kept out of whatever the appliance says.
fn judge_password(reply: &OwnReply, password: &str) -> Result<(), SignInError> {
    let answer = reply.json();
    if answer["SecondaryProviderID"]
        .as_str()
        .is_some_and(|provider| !provider.is_empty())
    {
        let advice =
            "this user needs a second factor. Unset SAFEGUARD_PASSWORD to sign in with a browser";
        return Err(SignInError::Rejected(advice.into()));
    }
    let body = String::from_utf8_lossy(&reply.body);
    let reason = answer["Message"]
        .as_str()
        .or(answer.as_str())
        .or(Some(body.trim()).filter(|text| !text.starts_with(['<', '{'])));
    let reason = reason.unwrap_or_default().replace(password, "[REDACTED]");
    let reason: String = visible(&scrub(&reason))
        .chars()
        .take(MAX_REASON_CHARS)
        .collect();
    let said = if reason.is_empty() {
        String::new()
    } else {
        format!(" It said: \"{reason}\".")
    };
    match reply.status {
        _ if reason
            .to_ascii_lowercase()
            .contains("too many authentication requests") =>
        {
            Err(SignInError::Failed(
                "the appliance is limiting this user's sign-ins. Wait a few minutes".into(),
            ))
        }
        // A challenge or an error, and never a success.
        203 => Err(SignInError::Rejected(format!(
            "the appliance wants more than a password.{said} It is not tried again: see to that in the web client and restart, or unset SAFEGUARD_PASSWORD to sign in with a browser"
        ))),
        200..300 => Ok(()),
        400 | 401 | 403 => Err(SignInError::Rejected(format!(
            "the appliance rejected SAFEGUARD_USER or SAFEGUARD_PASSWORD, or the user is locked or disabled.{said} It is not tried again, as that would lock the user out: correct it and restart"
        ))),
        status => Err(SignInError::Failed(format!(
            "the appliance gave no usable answer to the password check (HTTP {status}).{said} Try again shortly"
        ))),
    }
}

impl LoginPage<'_> {
    async fn step(&mut self, step: u8) -> Result<OwnReply, WireError> {
        let target = &format!(
            "/RSTS/UserLogin/LoginController?response_type=code&code_challenge_method=S256&code_challenge={}\
             &redirect_uri={REDIRECT_URI}&loginRequestStep={step}",
            self.challenge
        );
        let cookies: Vec<_> = self
            .cookies
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let headers = &[("cookie", cookies.join("; "))];
        let body = Some(("application/x-www-form-urlencoded", self.form.as_str()));
        let reply = self
            .rsts
            .exchange(OwnRequest {
                headers,
                body: body.map(|(kind, text)| (kind, text.as_bytes())),
                ..OwnRequest::new(Method::Post, target)
            })
            .await?;
        let set = reply
            .headers
            .get_all("set-cookie")
            .iter()
            .filter_map(|line| Cookie::parse(line.to_str().ok()?).ok());
        self.cookies
            .extend(set.map(|cookie| (cookie.name().to_owned(), cookie.value().to_owned())));
        Ok(reply)
    }
}
