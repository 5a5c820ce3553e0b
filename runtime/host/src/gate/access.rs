//! Finds the origin and the token for a request, asking the person where only they can help.

use std::{sync::Arc, time::Duration};

use sallyport_policy::{Admitted, Effect};
use serde_json::json;

use super::{ASKED, Gate, transmit};
use crate::{
    CatalogError, DevicePrompt, Origin, Rsts, SignInError, Token, WireError,
    ask::{Answer, Question},
    observe::Entry,
    safeguard::Safeguard,
    sandbox::{Index, http::Failure},
    sign_in::{Custody, Progress},
    upstream::Reply,
};

const CATALOG_WAIT: Duration = Duration::from_secs(10);
/// How long to wait for the appliance once the person says that they have approved a code.
const APPROVAL_WAIT: Duration = Duration::from_secs(45);
const NO_HOST: &str = "No appliance is configured. Set SAFEGUARD_HOST to its name or address, and restart the server.";

impl Gate {
    /// Sends an admitted request. Only one that the appliance never took in is sent a second time.
    pub(super) async fn dispatch(
        &mut self,
        admitted: &Admitted,
        entry: &mut Entry,
    ) -> Result<(Arc<Origin>, Reply), Failure> {
        let server = self.server.clone();
        let custody = server.vault().and_then(|vault| vault.custody.as_ref());
        let changes = !admitted.effects().has(Effect::Read);
        let (mut may_trust, mut may_renew) = (true, true);
        loop {
            let (origin, token) = self.destination(admitted).await?;
            let wrote_before = self.wrote;
            self.wrote |= changes;
            let sent =
                transmit(&server, entry, &origin, admitted, token.as_deref(), &self.trace, Some(&self.caller)).await;
            let reply = match sent {
                Ok(reply) => reply,
                Err(error) if changes && error.may_have_arrived() => {
                    return Err(Failure::OutcomeUnknown(sentence(&error)));
                }
                Err(error) => {
                    self.wrote = wrote_before;
                    self.recover(&error, std::mem::take(&mut may_trust)).await.map_err(Failure::Unavailable)?;
                    continue;
                }
            };
            self.token_used.clone_from(&token);
            if let (Some(custody), Some(token)) = (custody, &token)
                && (reply.status == 401 || (admitted.signs_out() && reply.succeeded()))
            {
                custody.forget(token).await;
                if !admitted.signs_out() && std::mem::take(&mut may_renew) {
                    self.wrote = wrote_before;
                    continue;
                }
            }
            return Ok((origin, reply));
        }
    }

    pub(super) async fn destination(
        &mut self,
        admitted: &Admitted,
    ) -> Result<(Arc<Origin>, Option<Arc<Token>>), Failure> {
        let server = self.server.clone();
        let Some(vault) = server.vault() else {
            let instance = self.instance.and_then(|index| server.instances().get(index));
            let instance = instance.ok_or_else(|| Failure::Refused("the call names no configured instance".into()))?;
            return Ok((instance.origin.clone(), Some(instance.token.clone())));
        };
        let token = match &vault.custody {
            _ if admitted.effects().has(Effect::Anonymous) => None,
            Some(custody) if admitted.signs_out() => Some(custody.held().await.ok_or(Failure::SignedOut)?),
            _ => Some(self.token(vault).await.map_err(Failure::Unavailable)?),
        };
        Ok((self.rsts(vault).await.map_err(Failure::Unavailable)?.origin, token))
    }

    /// The catalog, waiting a little for it if it is still loading.
    pub(crate) async fn catalog(&mut self) -> Result<Arc<Index>, String> {
        let server = self.server.clone();
        let vault = server.vault().ok_or("This server has no API catalog.")?;
        let mut token = None;
        let mut may_trust = true;
        let mut failure = vault.catalog.failure();
        // Execute works without the catalog, so it does not wait for one that is known to be failing.
        let mut may_load = self.tool != "Safeguard_Execute" || failure.is_none();
        loop {
            if let Some(index) = vault.catalog.index() {
                return Ok(index);
            }
            match failure {
                Some(CatalogError::NeedsToken) if token.is_none() => token = Some(self.token(vault).await?),
                _ if may_load => {}
                Some(CatalogError::Wire(error @ WireError::Distrusted(_))) => {
                    self.recover(&error, std::mem::take(&mut may_trust)).await?
                }
                Some(error) => {
                    return Err(format!(
                        "The API catalog is still loading, and is retried in the background: {error}. Try again shortly."
                    ));
                }
                None => return Err("The API catalog is still loading. Try again shortly.".into()),
            }
            may_load = false;
            let (rsts, vault, token) = (self.rsts(vault).await?, vault.clone(), token.clone());
            // In a task of its own, so that the load outlasts this call's patience.
            let load = tokio::spawn(async move { vault.catalog.load(&rsts, token.as_deref()).await });
            failure = tokio::time::timeout(CATALOG_WAIT, load).await.ok().and_then(|load| load.ok()?.err());
        }
    }

    async fn rsts(&mut self, vault: &Arc<Safeguard>) -> Result<Rsts, String> {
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

    async fn token(&mut self, vault: &Arc<Safeguard>) -> Result<Arc<Token>, String> {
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
                .show(user_code, &Question::form(format!("Sign in to Safeguard. {steps}"), "continue", field))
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
            Some(decided) => decided.map_err(|error| format!("Sign-in failed: {error}. Call again for a new code.")),
            None => {
                Err(format!("Sign-in is needed, and nothing was sent. Tell the person: {steps} Then repeat this call."))
            }
        }
    }

    /// Ok if the person chose to trust the certificate, so that the request is worth another try.
    async fn recover(&mut self, error: &WireError, may_trust: bool) -> Result<(), String> {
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

fn sentence(error: &impl ToString) -> String {
    let mut text = error.to_string() + ".";
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
