//! Fetches the appliance's OpenAPI files until all three are in the index. What has loaded is served meanwhile.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use sallyport_safeguard_session::{CatalogError, Rsts, fetch_spec};
use sallyport_sandbox::{Index, types::Service};
use sallyport_upstream::{Token, WireError};

const SERVICES: [(Service, &str); 3] = [
    (Service::Core, "core"),
    (Service::Appliance, "appliance"),
    (Service::Notification, "notification"),
];
const QUICK_RETRIES: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(200)];

type Spec = (Service, Vec<u8>);

#[derive(Default)]
pub(crate) struct Catalog {
    index: Mutex<Option<Arc<Index>>>,
    failure: Mutex<Option<CatalogError>>,
    needs_token: AtomicBool,
    fetched: tokio::sync::Mutex<Fetched>,
}

#[derive(Default)]
struct Fetched {
    /// Kept only while another is missing.
    specs: Vec<Spec>,
    is_complete: bool,
    /// When a load last failed for a reason that no other token would mend.
    outage: Option<(Instant, CatalogError)>,
}

impl Catalog {
    /// Some once Core's file, which holds most operations, is in it.
    pub(crate) fn index(&self) -> Option<Arc<Index>> {
        self.index.lock().clone()
    }

    /// Why the last load fell short.
    pub(crate) fn failure(&self) -> Option<CatalogError> {
        self.failure.lock().clone()
    }

    /// Whether the appliance has ever refused a file for want of a token.
    pub(crate) fn needs_token(&self) -> bool {
        self.needs_token.load(Ordering::Relaxed)
    }

    /// Loads what is missing. One load runs at a time, and those who waited for it share its failure.
    pub(crate) async fn load(
        &self,
        rsts: &Rsts,
        token: Option<&Token>,
    ) -> Result<(), CatalogError> {
        let asked = Instant::now();
        let mut fetched = self.fetched.lock().await;
        if let Some((ended, error)) = &fetched.outage
            && asked < *ended
        {
            return Err(error.clone());
        }
        let mut outcome = self.round(&mut fetched, rsts, token).await;
        for pause in QUICK_RETRIES {
            if matches!(
                outcome,
                Err(CatalogError::Status(500..)
                    | CatalogError::Unreadable
                    | CatalogError::Wire(WireError::Broken))
            ) {
                tokio::time::sleep(pause).await;
                outcome = self.round(&mut fetched, rsts, token).await;
            }
        }
        self.needs_token.fetch_or(
            matches!(outcome, Err(CatalogError::NeedsToken)),
            Ordering::Relaxed,
        );
        let is_outage = |error: &CatalogError| {
            !matches!(
                error,
                CatalogError::NeedsToken
                    | CatalogError::TokenRejected
                    | CatalogError::Wire(WireError::Distrusted(_))
            )
        };
        fetched.outage = outcome
            .clone()
            .err()
            .filter(is_outage)
            .map(|error| (Instant::now(), error));
        *self.failure.lock() = outcome.clone().err();
        outcome
    }

    async fn round(
        &self,
        fetched: &mut Fetched,
        rsts: &Rsts,
        token: Option<&Token>,
    ) -> Result<(), CatalogError> {
        if fetched.is_complete {
            return Ok(());
        }
        let had = fetched.specs.len();
        let missing = SERVICES
            .into_iter()
            .filter(|(service, _)| fetched.specs.iter().all(|(have, _)| have != service));
        let mut failure = None;
        let fetch =
            |(service, name)| async move { Ok((service, fetch_spec(rsts, token, name).await?)) };
        for spec in join_all(Vec::from_iter(missing.map(fetch))).await {
            match spec {
                Ok(spec) => fetched.specs.push(spec),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        if fetched.specs.len() > had {
            let specs = std::mem::take(&mut fetched.specs);
            let (specs, index) = tokio::task::spawn_blocking(|| build(specs))
                .await
                .unwrap_or_default();
            if index.is_some() {
                *self.index.lock() = index;
            }
            fetched.is_complete = specs.len() == SERVICES.len();
            fetched.specs = if fetched.is_complete {
                Vec::new()
            } else {
                specs
            };
        }
        if fetched.is_complete {
            Ok(())
        } else {
            Err(failure.unwrap_or(CatalogError::Unreadable))
        }
    }
}

/// The appliance's index as the edge component takes it, and how many operations it holds.
pub async fn fetch_index(
    rsts: &Rsts,
    token: Option<&Token>,
) -> Result<(Vec<u8>, u32), CatalogError> {
    let catalog = Catalog::default();
    catalog.load(rsts, token).await?;
    let index = catalog.index().ok_or(CatalogError::Unreadable)?;
    Ok((index.bytes().to_vec(), index.operations))
}

/// Returns the files that could be read, and their index if Core's is among them.
fn build(mut specs: Vec<Spec>) -> (Vec<Spec>, Option<Arc<Index>>) {
    specs.sort_by_key(|(service, _)| *service as u8);
    let built = Index::compile(&specs).and_then(|compiled| {
        if let Some(first) = compiled.skipped.first() {
            tracing::warn!(
                count = compiled.skipped.len(),
                first,
                "parts of the OpenAPI files could not be read"
            );
        }
        specs.retain(|(service, _)| !compiled.unreadable.contains(service));
        let has_core = specs.iter().any(|(service, _)| *service == Service::Core);
        has_core
            .then(|| Index::load(compiled.index).map(Arc::new))
            .transpose()
    });
    match built {
        Ok(index) => (specs, index),
        Err(stopped) => {
            tracing::error!("the index was not built: {stopped}");
            Default::default()
        }
    }
}
