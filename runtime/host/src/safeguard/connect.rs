//! What must be settled before any request: the host, trust in its certificate, and a sign-in.
//! The person is asked where only they can help.

use std::{sync::Arc, time::Duration};

use sallyport_gate::{Answer, Question};
use sallyport_policy::visible;
use sallyport_safeguard_session::{Attempt, Progress, Rsts, SignInError, TokenStore};
use sallyport_upstream::{Distrusted, Token, WireError};
use serde_json::json;

use super::vault::Vault;
use crate::appliances::{CallState, sentence};

/// How long to wait for the appliance once the person says that they have approved a code.
const APPROVAL_WAIT: Duration = Duration::from_secs(45);
const NO_HOST: &str = "No appliance is configured. Set SAFEGUARD_HOST to its name or address, and restart the server.";

pub(super) async fn rsts(vault: &Arc<Vault>, call: &mut CallState) -> Result<Rsts, String> {
    if vault.rsts().is_none() {
        let field = json!({"type": "string", "title": "Host", "description": "A name or address, such as vault.example.com"});
        let question = Question::form(
            "Which Safeguard appliance should be used?".into(),
            "host",
            field,
        );
        if let Answer::Accepted(content) = call.asker.ask("host", &question, call.has_written).await
        {
            let host = content["host"].as_str().unwrap_or_default();
            vault
                .set_host(host)
                .map_err(|error| format!("{} {NO_HOST}", sentence(&error)))?;
        }
    }
    vault.rsts().ok_or_else(|| NO_HOST.into())
}

pub(super) async fn token(vault: &Arc<Vault>, call: &mut CallState) -> Result<Arc<Token>, String> {
    let Some(tokens) = vault.tokens_for(call) else {
        return call
            .context
            .bearer
            .clone()
            .ok_or_else(|| "The request has no bearer token.".into());
    };
    loop {
        match tokens.token(&rsts(vault, call).await?).await {
            Ok(Progress::SignedIn(token)) => return Ok(token),
            Ok(Progress::Waiting { prompt, is_new }) => {
                let host = rsts(vault, call).await?.origin.host().to_owned();
                return await_approval(tokens, call, &host, &prompt, is_new).await;
            }
            Err(SignInError::Wire(WireError::Distrusted(certificate))) => {
                ask_trust(vault, call, &certificate).await?
            }
            Err(SignInError::Wire(error)) => return Err(sentence(&error)),
            Err(error) => return Err(format!("Sign-in failed: {error}.")),
        }
    }
}

async fn await_approval(
    tokens: &TokenStore,
    call: &mut CallState,
    host: &str,
    prompt: &Attempt,
    is_new: bool,
) -> Result<Arc<Token>, String> {
    let (url, steps) = (prompt.url(), visible(&prompt.steps()));
    let mut decided = None;
    if is_new {
        let message = format!("Sign in to Safeguard at {host}. {steps}");
        let question = if call.asker.offers().url {
            Question::open(message, url)
        } else {
            let field = json!({"type": "boolean", "title": "I have signed in", "default": true});
            Question::form(message, "continue", field)
        };
        call.asker.show(url, &question, call.has_written).await;
    } else if !call.has_prompted {
        let says_done = matches!(call.asker.answer_to(url), Some(Answer::Accepted(_)));
        decided = tokens.wait(says_done.then_some(APPROVAL_WAIT)).await;
    }
    call.has_prompted = true;
    match decided {
        Some(decided) => decided
            .map_err(|error| format!("Sign-in failed: {error}. The next call starts a new one.")),
        None if call.has_written => Err(format!(
            "The sign-in ended after this call's write was sent. Tell the person: {steps} \
             Then read the object; do not repeat the write."
        )),
        None => Err(format!(
            "Sign-in is needed, and nothing was sent. Tell the person: {steps} Then repeat this call."
        )),
    }
}

/// Ok if the person chose to trust the certificate, so that the request is worth another try.
pub(super) async fn ask_trust(
    vault: &Vault,
    call: &mut CallState,
    certificate: &Distrusted,
) -> Result<(), String> {
    // Over HTTP one caller must not decide for all, and nobody overrules the operator's pin.
    let may_ask = vault.tokens.is_some() && !vault.is_pinned() && !call.has_trusted;
    if let Some(rsts) = vault.rsts().filter(|_| may_ask) {
        let host = rsts.origin.host();
        let message = format!(
            "The certificate of {host} is not trusted: {certificate}. Trust it until this server stops?"
        );
        let field = json!({"type": "boolean", "title": "Trust this certificate", "default": false});
        let question = Question::form(message, "trust", field);
        if call
            .asker
            .ask(&certificate.fingerprint, &question, call.has_written)
            .await
            .is_yes("trust")
        {
            call.has_trusted = true;
            return vault
                .pin(&certificate.fingerprint)
                .map_err(|error| sentence(&error));
        }
    }
    Err(format!(
        "{}. Set SAFEGUARD_CA_FILE to the issuing CA, or SAFEGUARD_CERT_SHA256 to that fingerprint once \
         you have checked it. SAFEGUARD_IGNORE_SSL=true is the last resort.",
        WireError::Distrusted(certificate.clone())
    ))
}
