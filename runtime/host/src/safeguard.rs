//! The one Safeguard appliance of a process: its address, its catalog and, in stdio, its sign-in.

use std::{
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use anyhow::Result;
use sallyport_policy::Guards;
use serde_json::{Map, Value};

use crate::{Audit, CatalogError, Origin, Password, Rsts, Trust, catalog::Catalog, lock, sign_in::Custody};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// Whose token goes with a request.
pub enum Identity {
    /// The process signs in: with this password, or else by device code.
    SignIn(Option<Password>),
    /// Each request brings its own.
    Bearer,
}

pub struct SafeguardSettings {
    /// Without one, the person is asked.
    pub host: Option<String>,
    pub trust: Trust,
    pub timeout: Duration,
    pub identity: Identity,
    pub guards: Guards,
    /// The thresholds that shape replies, under the component's names for them.
    pub shaping: Map<String, Value>,
}

pub(crate) struct Safeguard {
    trust: Trust,
    timeout: Duration,
    audit: Audit,
    origin: Mutex<Option<Arc<Origin>>>,
    pub custody: Option<Custody>,
    pub catalog: Catalog,
}

impl Safeguard {
    pub(crate) fn start(
        host: Option<&str>,
        trust: Trust,
        timeout: Duration,
        identity: Identity,
        audit: Audit,
    ) -> Result<Arc<Self>> {
        let custody = match identity {
            Identity::SignIn(password) => Some(Custody::new(password)),
            Identity::Bearer => None,
        };
        let safeguard =
            Arc::new(Self { trust, timeout, audit, origin: Mutex::default(), custody, catalog: Catalog::default() });
        if let Some(host) = host {
            safeguard.set_host(host)?;
        }
        Ok(safeguard)
    }

    /// None until the host is known.
    pub(crate) fn rsts(&self) -> Option<Rsts> {
        Some(Rsts { origin: lock(&self.origin).clone()?, audit: self.audit.clone() })
    }

    /// The first host stays: a token must never follow a later answer elsewhere.
    pub(crate) fn set_host(self: &Arc<Self>, host: &str) -> Result<()> {
        let origin = Origin::safeguard(host, &self.trust, self.timeout)?;
        if let slot @ None = &mut *lock(&self.origin) {
            *slot = Some(Arc::new(origin));
            tokio::spawn(keep_loading(Arc::downgrade(self)));
        }
        Ok(())
    }

    pub(crate) fn is_pinned(&self) -> bool {
        self.trust.cert_sha256.is_some()
    }

    /// Trusts this one certificate until the process ends.
    pub(crate) fn pin(&self, fingerprint: &str) -> Result<()> {
        if let Some(origin) = &mut *lock(&self.origin) {
            let trust = Trust { cert_sha256: Some(fingerprint.to_owned()), ..Trust::default() };
            *origin = Arc::new(Origin::safeguard(origin.base(), &trust, self.timeout)?);
        }
        Ok(())
    }

    /// Revokes the process's token, if it holds one.
    pub(crate) async fn sign_out(&self) {
        if let (Some(custody), Some(rsts)) = (&self.custody, self.rsts())
            && let Some(token) = custody.held().await
        {
            rsts.discard(&token).await;
            custody.forget(&token).await;
        }
    }
}

async fn keep_loading(safeguard: Weak<Safeguard>) {
    let mut pause = FIRST_RETRY;
    while let Some(safeguard) = safeguard.upgrade()
        && let Some(rsts) = safeguard.rsts()
    {
        match safeguard.catalog.load(&rsts, None).await {
            Ok(()) => return tracing::info!("the API catalog is loaded"),
            Err(CatalogError::NeedsToken) => return tracing::info!("the API catalog will load after sign-in"),
            Err(error) => tracing::warn!(%error, "the API catalog is not complete; trying again"),
        }
        drop(safeguard);
        tokio::time::sleep(pause).await;
        pause = LONGEST_RETRY.min(pause * 2);
    }
}
