//! Answers a tool component's imports from one call's gate.

use std::sync::Arc;

use async_trait::async_trait;
use rmcp::{
    Peer, RoleServer,
    model::{ProgressNotificationParam, ProgressToken},
};
use sallyport_gate::{DryRun, Gate, Judgement, Level, MAX_REQUESTS, Report, Step, Stop, Verdict};
use sallyport_policy::Request;
use sallyport_sandbox::{Imports, Index, http::SignIn};

use crate::platform::Native;

pub(crate) struct CallImports {
    pub gate: Gate<Native>,
    /// If the client asked for progress.
    pub progress: Option<Progress>,
}

pub(crate) struct Progress {
    pub peer: Peer<RoleServer>,
    pub token: ProgressToken,
    pub steps: u32,
}

#[async_trait]
impl Imports for CallImports {
    async fn run(&mut self, steps: Vec<Step>) -> Report {
        self.gate.perform(steps).await
    }

    async fn dry_run(&mut self, step: Step) -> Result<DryRun, Stop> {
        self.gate.dry_run(step).await
    }

    fn judge(&mut self, tool: &str, request: Request) -> Judgement {
        self.gate.judge(tool, request)
    }

    fn signed_in(&mut self) -> Option<SignIn> {
        let (host, token) = self.gate.platform().sign_in()?;
        Some(SignIn {
            host: host.to_owned(),
            expires: token.expires(),
        })
    }

    fn log(&mut self, level: Level, message: &str) {
        self.gate.log(level, message);
    }

    async fn progress(&mut self, message: &str) {
        // A notification commits the HTTP status, which must wait for the appliance's word on the bearer.
        let context = &self.gate.platform().call.context;
        let is_too_early = context.bearer.is_some()
            && matches!(context.caller.verdict(), None | Some(Verdict::Rejected));
        let Some(progress) = self
            .progress
            .as_mut()
            .filter(|progress| !is_too_early && progress.steps < MAX_REQUESTS)
        else {
            return;
        };
        progress.steps += 1;
        let step = ProgressNotificationParam::new(progress.token.clone(), progress.steps.into());
        // A client that has gone cancels the call by itself.
        let _ = progress
            .peer
            .notify_progress(step.with_message(self.gate.printable(message)))
            .await;
    }

    async fn catalog(&mut self) -> Result<Arc<Index>, String> {
        self.gate.platform().catalog().await
    }
}
