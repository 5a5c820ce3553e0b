//! What all calls of one process share.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use rmcp::model::{Implementation, Prompt, Resource, Tool};
use sallyport_files::Folder;
use sallyport_gate::{Caller, JournalStore, Seal, Stores};
use sallyport_observe::{Audit, unix_now};
use sallyport_policy::Policy;
use sallyport_sandbox::{Limits, Precompiled, Toolset};
use sallyport_turns::Turns;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    appliances::Appliances,
    asker::AnswerChecks,
    context::CallContext,
    journal::JournalFolder,
    used_once::{Use, UsedOnce},
};

pub struct ServerSettings {
    pub name: String,
    pub version: String,
    pub audit: Audit,
    /// The keys that all replicas share. Without them, one is made for this process.
    pub seal: Option<Seal>,
    pub limits: Limits,
    /// Where the person's page is served, for a caller that does not come over HTTP.
    pub page_url: Option<String>,
    /// Nobody is there to follow a link for a yes.
    pub is_scripted: bool,
    /// Without one, nothing can be undone.
    pub journal: Option<JournalFolder>,
    /// Where tools may read and save files.
    pub files: Option<Folder>,
    /// Runs in place of the built-in tool component. The tests of the sandbox bring their own.
    pub tools: Option<Precompiled>,
}

/// What makes a server one product's.
pub(crate) struct Parts {
    pub policy: Policy,
    pub appliances: Box<dyn Appliances>,
    pub tools: Precompiled,
    /// The JSON that each instance is given.
    pub tool_settings: Value,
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

/// What became of the latest link, for a command that must wait for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkState {
    NoneIssued,
    Waiting,
    Used,
    /// The person pressed Cancel.
    Declined,
}

pub struct Server {
    pub(crate) identity: Implementation,
    pub(crate) policy: Arc<Policy>,
    pub(crate) appliances: Box<dyn Appliances>,
    pub(crate) toolset: Toolset,
    pub(crate) tool_settings: String,
    pub(crate) listing: Listing,
    pub(crate) audit: Audit,
    pub(crate) answers: Arc<AnswerChecks>,
    has_shared_seal: bool,
    pub(crate) is_scripted: bool,
    /// Writes to one entity take turns within this process.
    pub(crate) locks: Turns<String>,
    pub(crate) stores: Stores,
    pub(crate) files: Option<Arc<Folder>>,
    pub(crate) link_state: watch::Sender<LinkState>,
    /// One for each call that may run at once.
    pub(crate) slots: Semaphore,
    pub(crate) calls: TaskTracker,
    /// Ends the waits between polls.
    pub(crate) draining: CancellationToken,
    /// Ends the calls that are still running.
    pub(crate) stop: CancellationToken,
    /// For every request that does not come over HTTP.
    pub(crate) local: Arc<CallContext>,
}

impl Server {
    pub(crate) async fn start(settings: ServerSettings, parts: Parts) -> Result<Arc<Self>> {
        let toolset = Toolset::link(settings.tools.unwrap_or(parts.tools), settings.limits)?;
        let tool_settings = parts.tool_settings.to_string();
        let described = toolset
            .describe(&tool_settings)
            .await
            .context("the tool component did not start")?;
        let local = CallContext {
            caller: Arc::new(Caller::named("local")),
            public_url: settings.page_url,
            ..CallContext::default()
        };
        let journal = settings.journal.map(Arc::new);
        if let Some(journal) = journal.clone() {
            tokio::task::spawn_blocking(move || journal.sweep());
        }
        let stores = Stores {
            journal: journal.map(|journal| journal as Arc<dyn JournalStore>),
            parking: Some(Arc::default()),
        };
        Ok(Arc::new(Self {
            stores,
            files: settings.files.map(Arc::new),
            identity: Implementation::new(settings.name, settings.version),
            policy: Arc::new(parts.policy),
            appliances: parts.appliances,
            toolset,
            tool_settings,
            listing: serde_json::from_str(&described)
                .context("the tool component's listing is not valid")?,
            audit: settings.audit,
            has_shared_seal: settings.seal.is_some(),
            is_scripted: settings.is_scripted,
            answers: Arc::new(AnswerChecks {
                seal: settings.seal.unwrap_or_else(Seal::ephemeral),
                used: UsedOnce::default(),
            }),
            locks: Turns::locks(),
            link_state: watch::Sender::new(LinkState::NoneIssued),
            slots: Semaphore::new(settings.limits.calls),
            calls: TaskTracker::new(),
            draining: CancellationToken::new(),
            stop: CancellationToken::new(),
            local: Arc::new(local),
        }))
    }

    /// Whether a new replica is fit for calls.
    pub fn is_ready(&self) -> bool {
        self.appliances.is_ready()
    }

    /// The operator's keys, or else this process's own.
    pub fn seal(&self) -> &Seal {
        &self.answers.seal
    }

    pub fn has_shared_seal(&self) -> bool {
        self.has_shared_seal
    }

    /// Of one HTTP message from a client.
    pub fn max_message_bytes(&self) -> usize {
        self.policy.product.wire().max_message_bytes
    }

    /// False if this process has seen the id within that time, as after a double click.
    pub fn is_first_use(&self, id: &str, time: Duration) -> bool {
        self.answers.used.note(id, unix_now() + time.as_secs()) == Use::First
    }

    pub fn note_link(&self, state: LinkState) {
        self.link_state.send_replace(state);
    }

    pub fn link_state(&self) -> watch::Receiver<LinkState> {
        self.link_state.subscribe()
    }

    /// Gives the running calls this long to finish. Then each is ended, and says what it had done.
    pub async fn drain(&self, time: Duration) {
        self.draining.cancel();
        self.calls.close();
        if tokio::time::timeout(time, self.calls.wait()).await.is_err() {
            self.stop.cancel();
            self.calls.wait().await;
        }
    }

    /// Revokes the process's own token. Call it before the process ends.
    pub async fn sign_out(&self) {
        self.appliances.sign_out().await;
        self.audit.finish().await;
    }
}
