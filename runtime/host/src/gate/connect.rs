//! What must be settled before any request: the host, trust in its certificate, and a sign-in.
//! The person is asked where only they can help.

use std::{sync::Arc, time::Duration};

use serde_json::json;

use super::{ASKED, Gate, sentence};
use crate::{
    DevicePrompt, Rsts, SignInError, Token, WireError,
    ask::{Answer, Question},
    safeguard::Safeguard,
    sign_in::{Custody, Progress},
};

/// How long to wait for the appliance once the person says that they have approved a code.
const APPROVAL_WAIT: Duration = Duration::from_secs(45);
const NO_HOST: &str = "No appliance is configured. Set SAFEGUARD_HOST to its name or address, and restart the server.";

impl Gate {
    pub(super) async fn rsts(&mut self, vault: &Arc<Safeguard>) -> Result<Rsts, String> {
        if vault.rsts().is_none() {
            let field = json!({"type": "string", "title": "Host", "description": "A name or address, such as vault.example.com"});
            let question = Question::form("Which Safeguard appliance should be used?".into(), "host", field);
            if let Answer::Accepted(content) = self.asker.ask("host", &question, true).await {
                vault
                    .set_host(content["host"].as_str().unwrap_or_default())
                    .map_err(|error| format!("{} {NO_HOST}", sentence(&error)))?;
            }
        }
        vault.rsts().ok_or_else(|| NO_HOST.into())
    }

    pub(super) async fn token(&mut self, vault: &Arc<Safeguard>) -> Result<Arc<Token>, String> {
        let Some(custody) = &vault.custody else {
            return self.caller.bearer.clone().ok_or_else(|| "The request has no bearer token.".into());
        };
        let mut may_trust = true;
        loop {
            match custody.token(&self.rsts(vault).await?).await {
                Ok(Progress::SignedIn(token)) => return Ok(token),
                Ok(Progress::Waiting { prompt, is_new }) => return self.approval(custody, &prompt, is_new).await,
                Err(SignInError::Wire(error)) => self.recover(&error, std::mem::take(&mut may_trust)).await?,
                Err(error) => return Err(format!("Sign-in failed: {error}.")),
            }
        }
    }

    async fn approval(&mut self, custody: &Custody, prompt: &DevicePrompt, is_new: bool) -> Result<Arc<Token>, String> {
        let DevicePrompt { url, user_code, expires_in, .. } = prompt;
        let steps = format!(
            "Open {url} and confirm the code {user_code}. It is valid for {expires_in} seconds from its issue."
        );
        let decided = if is_new {
            let field = json!({"type": "boolean", "title": "I have signed in", "default": true});
            self.asker
                .show(
                    user_code,
                    &Question::form(format!("Sign in to Safeguard. {steps}"), "continue", field),
                    !self.wrote,
                )
                .await;
            None
        } else if self.prompted {
            None
        } else {
            custody
                .wait(matches!(self.asker.answer_to(user_code), Some(Answer::Accepted(_))).then_some(APPROVAL_WAIT))
                .await
        };
        self.prompted = true;
        match decided {
            Some(decided) => {
                decided.map_err(|error| format!("Sign-in failed: {error}. The next call gets a new code."))
            }
            None if self.wrote => Err(format!(
                "The sign-in ended after this call's write was sent. Tell the person: {steps} Then read the object; do not repeat the write."
            )),
            None => {
                Err(format!("Sign-in is needed, and nothing was sent. Tell the person: {steps} Then repeat this call."))
            }
        }
    }

    /// Ok if the person chose to trust the certificate, so that the request is worth another try.
    pub(super) async fn recover(&mut self, error: &WireError, may_trust: bool) -> Result<(), String> {
        let server = self.server.clone();
        let WireError::Distrusted(distrusted) = error else { return Err(sentence(error)) };
        let Some(vault) = server.vault() else {
            return Err(format!(
                "{error}. An operator can set this instance's ca_file, cert_sha256 or tls_server_name."
            ));
        };
        // In HTTP mode one caller must not decide for all, and nobody overrules the operator's pin.
        if let Some(rsts) = vault.rsts().filter(|_| may_trust && vault.custody.is_some() && !vault.is_pinned()) {
            let message = format!(
                "The certificate of {} is not trusted: {distrusted}. Trust it until this server stops?",
                rsts.origin.host()
            );
            let question = Question::form(
                message,
                "trust",
                json!({"type": "boolean", "title": "Trust this certificate", "default": false}),
            );
            match self.asker.ask(&distrusted.fingerprint, &question, !self.wrote).await {
                answer if answer.is_yes("trust") => {
                    return vault.pin(&distrusted.fingerprint).map_err(|error| sentence(&error));
                }
                Answer::Deferred => return Err(ASKED.into()),
                _ => {}
            }
        }
        Err(format!(
            "{error}. Set SAFEGUARD_CA_FILE to the issuing CA, or SAFEGUARD_CERT_SHA256 to that fingerprint once you have \
             checked it. SAFEGUARD_IGNORE_SSL=true is the last resort."
        ))
    }
}
