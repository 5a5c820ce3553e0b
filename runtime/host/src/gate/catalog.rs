//! Gives a call the catalog. Where that is not whole yet, the call lends its patience, and its token if one is needed.

use std::{sync::Arc, time::Duration};

use super::Gate;
use crate::{CatalogError, Token, WireError, caller::Verdict, safeguard::Safeguard, sandbox::Index};

const PATIENCE: Duration = Duration::from_secs(10);

impl Gate {
    pub(crate) async fn catalog(&mut self) -> Result<Arc<Index>, String> {
        let server = self.server.clone();
        let vault = server.vault().ok_or("This server has no API catalog.")?;
        let catalog = &vault.catalog;
        let mut failure = catalog.failure();
        // Execute works without the catalog, so it does not wait for one that is known to be failing.
        let is_optional = self.tool == "Safeguard_Execute";
        if let Some(index) = catalog.index() {
            // The background load has no token, so only a call can fetch a file that is still missing.
            if !is_optional
                && failure.is_some()
                && catalog.needs_token()
                && let Some(token) = self.token_at_hand(vault).await
            {
                self.load(vault, Some(token)).await?;
            }
            return Ok(catalog.index().unwrap_or(index));
        }
        let mut may_load = !is_optional || matches!(failure, None | Some(CatalogError::NeedsToken));
        let (mut token, mut may_trust) = (None, true);
        loop {
            if may_load {
                if catalog.needs_token() {
                    token = Some(self.token(vault).await?);
                }
                failure = self.load(vault, token.clone()).await?;
            }
            if let Some(index) = catalog.index() {
                return Ok(index);
            }
            match (&failure, &token) {
                (Some(CatalogError::NeedsToken), None) => {}
                (Some(CatalogError::Wire(error @ WireError::Distrusted(_))), _) => {
                    self.recover(error, std::mem::take(&mut may_trust)).await?
                }
                (Some(error @ CatalogError::TokenRejected), Some(token)) if !is_optional => {
                    match &vault.custody {
                        Some(custody) => custody.forget(token).await,
                        None => drop(self.caller.verdict.set(Verdict::Rejected)),
                    }
                    return Err(format!("The API catalog is not loaded: {error}. Call again, to sign in anew."));
                }
                (Some(error), _) => {
                    return Err(format!(
                        "The API catalog is still loading, and is retried: {error}. Try again shortly."
                    ));
                }
                (None, _) => return Err("The API catalog is still loading. Try again shortly.".into()),
            }
            may_load = true;
        }
    }

    /// Why the load fell short, if it did so within this call's patience.
    async fn load(
        &mut self,
        vault: &Arc<Safeguard>,
        token: Option<Arc<Token>>,
    ) -> Result<Option<CatalogError>, String> {
        let (rsts, vault) = (self.rsts(vault).await?, vault.clone());
        // In a task of its own, so that the load outlasts the call.
        let load = tokio::spawn(async move { vault.catalog.load(&rsts, token.as_deref()).await });
        Ok(tokio::time::timeout(PATIENCE, load).await.ok().and_then(|load| load.ok()?.err()))
    }

    async fn token_at_hand(&self, vault: &Safeguard) -> Option<Arc<Token>> {
        match &vault.custody {
            Some(custody) => custody.current().await,
            None => self.caller.bearer.clone(),
        }
    }
}
