//! Gives a call the catalog. If that is not loaded yet, the call waits, and supplies a token if one is needed.

use std::{sync::Arc, time::Duration};

use sallyport_gate::Verdict;
use sallyport_product_safeguard::EXECUTE;
use sallyport_safeguard_session::CatalogError;
use sallyport_sandbox::Index;
use sallyport_upstream::{Token, WireError};

use super::{connect, vault::Vault};
use crate::appliances::CallState;

const MAX_WAIT: Duration = Duration::from_secs(10);

pub(super) async fn catalog(
    vault: &Arc<Vault>,
    call: &mut CallState,
) -> Result<Arc<Index>, String> {
    let catalog = &vault.catalog;
    let mut failure = catalog.failure();
    // Execute works without the catalog, so it does not wait for one that is known to be failing.
    let is_optional = call.tool == EXECUTE;
    if let Some(index) = catalog.index() {
        // The background load has no token, so only a call can fetch a file that is still missing.
        let lacks_a_file = failure.is_some() && catalog.needs_token();
        if lacks_a_file
            && !is_optional
            && let Some(token) = held_token(vault, call).await
        {
            load(vault, call, Some(token)).await?;
        }
        return Ok(catalog.index().unwrap_or(index));
    }

    let mut may_load = !is_optional || matches!(failure, None | Some(CatalogError::NeedsToken));
    let mut token = None;
    loop {
        if may_load {
            if catalog.needs_token() {
                token = Some(connect::token(vault, call).await?);
            }
            failure = load(vault, call, token.clone()).await?;
        }
        if let Some(index) = catalog.index() {
            return Ok(index);
        }
        match (&failure, &token) {
            (Some(CatalogError::NeedsToken), None) => {}
            (Some(CatalogError::Wire(WireError::Distrusted(certificate))), _) => {
                connect::ask_trust(vault, call, certificate).await?
            }
            (Some(error @ CatalogError::TokenRejected), Some(token)) if !is_optional => {
                match vault.tokens_for(call) {
                    Some(tokens) => tokens.forget(token).await,
                    None => call.context.caller.note_verdict(Verdict::Rejected),
                }
                return Err(format!(
                    "The API catalog is not loaded: {error}. Call again, to sign in anew."
                ));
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

/// Why the load fell short, if it did so while this call waited.
async fn load(
    vault: &Arc<Vault>,
    call: &mut CallState,
    token: Option<Arc<Token>>,
) -> Result<Option<CatalogError>, String> {
    let rsts = connect::rsts(vault, call).await?;
    let vault = vault.clone();
    // In a task of its own, so that the load outlasts the call.
    let loading = tokio::spawn(async move { vault.catalog.load(&rsts, token.as_deref()).await });
    match tokio::time::timeout(MAX_WAIT, loading).await {
        Ok(Ok(Err(error))) => Ok(Some(error)),
        _ => Ok(None),
    }
}

async fn held_token(vault: &Vault, call: &CallState) -> Option<Arc<Token>> {
    match vault.tokens_for(call) {
        Some(tokens) => tokens.current().await,
        None => call.context.bearer.clone(),
    }
}
