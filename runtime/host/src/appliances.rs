//! How a server reaches its appliances, whichever product they are.

use std::sync::Arc;

use async_trait::async_trait;
use sallyport_gate::{Chosen, Need, Stop};
use sallyport_sandbox::Index;
use sallyport_upstream::{Distrusted, Origin, Token};
use serde_json::{Map, Value};

use crate::{asker::Asker, context::CallContext, progress::Progress};

#[async_trait]
pub(crate) trait Appliances: Send + Sync {
    /// The appliances that a call's arguments name, where there are several.
    fn instances(&self, _tool: &str, _arguments: &Map<String, Value>) -> Vec<String> {
        Vec::new()
    }

    /// The command to which this call's credential goes, if it is a call for one.
    fn command(&self, _tool: &str, _arguments: &Map<String, Value>) -> Option<Chosen> {
        None
    }

    /// Finds the origin and the token. The person is asked where only they can help.
    async fn connect(&self, call: &mut CallState, need: Need) -> Result<Destination, Stop>;

    /// Ok if the person chose to trust this certificate. The error says what an operator can do.
    async fn ask_trust(&self, call: &mut CallState, certificate: &Distrusted)
    -> Result<(), String>;

    /// Forgets a token that the appliance no longer takes. True if another can be had.
    async fn drop_token(&self, _call: &CallState, _token: &Arc<Token>) -> bool {
        false
    }

    async fn catalog(&self, _call: &mut CallState) -> Result<Arc<Index>, String> {
        Err("This server has no API catalog.".into())
    }

    /// Whether a new replica is fit for calls.
    fn is_ready(&self) -> bool {
        true
    }

    /// Revokes the process's own token, if it holds one.
    async fn sign_out(&self) {}
}

pub(crate) struct Destination {
    pub origin: Arc<Origin>,
    pub token: Option<Arc<Token>>,
}

/// What one call has settled so far.
#[derive(Default)]
pub(crate) struct CallState {
    pub context: Arc<CallContext>,
    pub tool: String,
    pub instance: Option<String>,
    pub asker: Asker,
    /// If the client asked for progress.
    pub progress: Option<Progress>,
    pub has_written: bool,
    /// How often the person had signed out when this call first needed a token.
    pub sign_outs: Option<u64>,
    /// Its latest request is a sign-out.
    pub is_signing_out: bool,
    /// This call has already shown a device code, or waited for one.
    pub has_prompted: bool,
    /// The person trusted a certificate in this call, and is not asked about another.
    pub has_trusted: bool,
}

/// An error as a sentence of its own.
pub(crate) fn sentence(error: &impl ToString) -> String {
    let mut text = error.to_string() + ".";
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
