//! What all calls of one process share: the policy, the appliances and the linked tool component.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use rmcp::model::{Implementation, Prompt, Resource, Tool};
use sallyport_policy::{Confirm, Credentials, Policy};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{
    Audit, Caller, Limits, Origin, Precompiled, SafeguardSettings, Seal, SignInError, Token, UsedOnce,
    safeguard::Safeguard, sandbox::Toolset,
};

/// What both kinds of server are given.
pub struct ServerSettings {
    pub name: String,
    pub version: String,
    pub audit: Audit,
    /// The keys that all replicas share.
    pub seal: Option<Seal>,
    pub limits: Limits,
    /// Where the reveal page is served in stdio mode.
    pub page_url: Option<String>,
    /// Runs in place of the built-in tool component. The tests of the sandbox bring their own.
    pub tools: Option<Precompiled>,
}

pub struct SafeLineInstance {
    pub id: String,
    pub display_name: String,
    pub origin: Arc<Origin>,
    pub token: Arc<Token>,
}

enum Appliances {
    Safeguard(Arc<Safeguard>),
    SafeLine(Vec<SafeLineInstance>),
}

/// What the tool component says that it offers.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Listing {
    pub instructions: String,
    pub tools: Vec<Tool>,
    pub resources: Vec<Resource>,
    pub prompts: Vec<Prompt>,
}

pub struct Server {
    appliances: Appliances,
    has_shared_seal: bool,
    pub(crate) identity: Implementation,
    pub(crate) policy: Policy,
    pub(crate) toolset: Toolset,
    /// The JSON that each instance is given.
    pub(crate) tool_settings: String,
    pub(crate) listing: Listing,
    pub(crate) audit: Audit,
    pub(crate) seal: Seal,
    pub(crate) answers: UsedOnce,
    pub(crate) slots: Semaphore,
    /// The caller of every request that does not come over HTTP.
    pub(crate) local: Arc<Caller>,
}

impl Server {
    /// Starts loading the catalog in the background.
    pub async fn safeguard(settings: ServerSettings, safeguard: SafeguardSettings) -> Result<Arc<Self>> {
        let SafeguardSettings { host, trust, timeout, identity, guards, mut shaping } = safeguard;
        let vault = Safeguard::start(host.as_deref(), trust, timeout, identity, settings.audit.clone())?;
        shaping.insert("readOnly".into(), guards.is_read_only().into());
        shaping.insert("credentials".into(), guards.credentials.to_string().into());
        let toolset = Toolset::safeguard(settings.tools, settings.limits)?;
        Self::new(settings, Appliances::Safeguard(vault), Policy::Safeguard(guards), toolset, shaping.into()).await
    }

    pub async fn safeline(
        settings: ServerSettings,
        instances: Vec<SafeLineInstance>,
        tools: Vec<String>,
    ) -> Result<Arc<Self>> {
        let names: Vec<_> = instances
            .iter()
            .map(|instance| json!({"id": instance.id, "display_name": instance.display_name}))
            .collect();
        let tool_settings = json!({"instances": names, "tools": tools});
        let toolset = Toolset::safeline(settings.tools, settings.limits)?;
        Self::new(settings, Appliances::SafeLine(instances), Policy::SafeLine(tools), toolset, tool_settings).await
    }

    async fn new(
        settings: ServerSettings,
        appliances: Appliances,
        policy: Policy,
        toolset: Toolset,
        tool_settings: Value,
    ) -> Result<Arc<Self>> {
        let tool_settings = tool_settings.to_string();
        let described = toolset.describe(&tool_settings).await.context("the tool component did not start")?;
        Ok(Arc::new(Self {
            appliances,
            has_shared_seal: settings.seal.is_some(),
            identity: Implementation::new(settings.name, settings.version),
            policy,
            toolset,
            tool_settings,
            listing: serde_json::from_str(&described).context("the tool component's listing is not valid")?,
            audit: settings.audit,
            seal: settings.seal.unwrap_or_else(Seal::ephemeral),
            answers: UsedOnce::default(),
            slots: Semaphore::new(settings.limits.calls),
            local: Arc::new(Caller { name: "local".into(), public_url: settings.page_url, ..Caller::default() }),
        }))
    }

    /// Whether a new replica is fit for calls.
    pub fn is_ready(&self) -> bool {
        // An appliance that wants a token for its catalog gets one only from a call.
        self.vault().is_none_or(|vault| vault.catalog.index().is_some() || vault.catalog.needs_token())
    }

    /// The operator's seal keys, if there are any.
    pub fn shared_seal(&self) -> Option<&Seal> {
        self.has_shared_seal.then_some(&self.seal)
    }

    pub fn links_credentials(&self) -> bool {
        matches!(&self.policy, Policy::Safeguard(guards) if guards.credentials == Credentials::Link)
    }

    /// The appliance's sign-in page, with this query.
    pub fn login_url(&self, query: &[(&str, &str)]) -> Option<String> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        Some(format!("{}/RSTS/Login?{query}", self.vault()?.rsts()?.origin.base()))
    }

    /// Turns the code from that page into a user token.
    pub async fn redeem(
        &self,
        code: &str,
        verifier: &str,
        redirect_uri: &str,
        client_id: Option<&str>,
    ) -> Result<Token, SignInError> {
        let rsts = self
            .vault()
            .and_then(|vault| vault.rsts())
            .ok_or_else(|| SignInError::Failed("no appliance is configured".into()))?;
        rsts.redeem(code, verifier, redirect_uri, client_id).await
    }

    /// If a device code is waiting for the person, waits with it. True once that has signed the process in.
    pub async fn finish_sign_in(&self) -> Result<bool, SignInError> {
        match self.vault().and_then(|vault| vault.custody.as_ref()) {
            Some(custody) if custody.is_waiting().await => {
                Ok(custody.wait(Some(Duration::MAX)).await.transpose()?.is_some())
            }
            _ => Ok(false),
        }
    }

    /// Revokes the process's own token. Call it before the process ends.
    pub async fn sign_out(&self) {
        if let Some(vault) = self.vault() {
            vault.sign_out().await;
        }
        self.audit.flush().await;
    }

    pub(crate) fn vault(&self) -> Option<&Arc<Safeguard>> {
        match &self.appliances {
            Appliances::Safeguard(vault) => Some(vault),
            Appliances::SafeLine(_) => None,
        }
    }

    pub(crate) fn instances(&self) -> &[SafeLineInstance] {
        match &self.appliances {
            Appliances::Safeguard(_) => &[],
            Appliances::SafeLine(instances) => instances,
        }
    }

    pub(crate) fn confirm_setting(&self) -> Confirm {
        match &self.policy {
            Policy::Safeguard(guards) => guards.confirm,
            Policy::SafeLine(_) => Confirm::None,
        }
    }
}
