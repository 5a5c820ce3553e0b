//! The one Safeguard appliance of a process: its address, its catalog and any sign-in of our own.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use anyhow::{Error, Result};
use parking_lot::Mutex;
use sallyport_commands::Commands;
use sallyport_observe::Audit;
use sallyport_perimeter::appliance_url;
use sallyport_product_safeguard::WIRE;
use sallyport_safeguard_session::{CatalogError, Rsts, TokenStore};
use sallyport_upstream::{Network, Origin, Token, Trust};

use super::catalog::Catalog;
use crate::appliances::CallState;

/// For the client's handshake, which would otherwise wait on one thread behind three TLS handshakes.
const HEAD_START: Duration = Duration::from_millis(4);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

pub(super) struct Vault {
    trust: Trust,
    network: Network,
    audit: Audit,
    origin: Mutex<Option<Arc<Origin>>>,
    /// None where each request brings its own bearer.
    pub tokens: Option<TokenStore>,
    pub catalog: Catalog,
    pub commands: Option<Commands>,
    /// The tokens of people who are reviewing a change on the page.
    pub on_loan: Mutex<Vec<Arc<Token>>>,
}

impl Vault {
    pub fn new(
        trust: Trust,
        network: Network,
        audit: Audit,
        tokens: Option<TokenStore>,
        commands: Option<Commands>,
    ) -> Self {
        Self {
            trust,
            network,
            audit,
            origin: Mutex::default(),
            tokens,
            commands,
            catalog: Catalog::default(),
            on_loan: Mutex::default(),
        }
    }

    /// None until the host is known.
    pub fn rsts(&self) -> Option<Rsts> {
        Some(Rsts {
            origin: self.origin.lock().clone()?,
            audit: self.audit.clone(),
        })
    }

    /// The process's own sign-in, unless the call brings a token.
    pub fn tokens_for(&self, call: &CallState) -> Option<&TokenStore> {
        self.tokens
            .as_ref()
            .filter(|_| call.context.bearer.is_none())
    }

    /// The first host stays: a token must never follow a later answer elsewhere.
    pub fn set_host(self: &Arc<Self>, host: &str) -> Result<()> {
        let origin = self.open(host, &self.trust)?;
        let mut current = self.origin.lock();
        if current.is_none() {
            *current = Some(origin);
            tokio::spawn(keep_loading(Arc::downgrade(self)));
        }
        Ok(())
    }

    /// Whether the token was still on loan.
    pub fn end_loan(&self, token: &Token) -> bool {
        let mut on_loan = self.on_loan.lock();
        let before = on_loan.len();
        on_loan.retain(|other| other.expose() != token.expose());
        on_loan.len() < before
    }

    pub fn is_pinned(&self) -> bool {
        self.trust.cert_sha256.is_some()
    }

    /// Trusts this one certificate until the process ends.
    pub fn pin(&self, fingerprint: &str) -> Result<()> {
        if let Some(origin) = &mut *self.origin.lock() {
            let trust = Trust {
                cert_sha256: Some(fingerprint.to_owned()),
                ..Trust::default()
            };
            *origin = self.open(origin.base(), &trust)?;
        }
        Ok(())
    }

    fn open(&self, host: &str, trust: &Trust) -> Result<Arc<Origin>> {
        let url = appliance_url(host).map_err(Error::msg)?;
        Ok(Arc::new(Origin::new(&url, WIRE, trust, &self.network)?))
    }
}

async fn keep_loading(vault: Weak<Vault>) {
    tokio::time::sleep(HEAD_START).await;
    let mut pause = FIRST_RETRY;
    while let Some(vault) = vault.upgrade()
        && let Some(rsts) = vault.rsts()
    {
        match vault.catalog.load(&rsts, None).await {
            Ok(()) => return tracing::info!("the API catalog is loaded"),
            Err(CatalogError::NeedsToken) => {
                return tracing::info!("the API catalog will load after sign-in");
            }
            Err(error) => tracing::warn!(%error, "the API catalog is not complete; trying again"),
        }
        drop(vault);
        tokio::time::sleep(pause).await;
        pause = LONGEST_RETRY.min(pause * 2);
    }
}
