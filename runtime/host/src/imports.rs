//! Answers a tool component's imports from one call's gate.

use std::sync::Arc;

use async_trait::async_trait;
use sallyport_gate::{
    DryRun, Gate, Judgement, Level, Order, Platform, Report, Response, Step, Stop, Undoable,
};
use sallyport_policy::{Refusal, Request, Rule, Upload};
use sallyport_sandbox::{Imports, Index, http::SignIn};

use crate::platform::Native;

pub(crate) struct CallImports {
    pub gate: Gate<Native>,
    /// One for each further instance that the call names, with its own token and limits.
    pub others: Vec<Gate<Native>>,
}

#[async_trait]
impl Imports for CallImports {
    async fn send(&mut self, instance: Option<String>, step: Step) -> Result<Response, Stop> {
        let mut gates = std::iter::once(&mut self.gate).chain(&mut self.others);
        match gates.find(|gate| instance.is_none() || gate.instance() == instance.as_deref()) {
            Some(gate) => gate.send(step).await,
            None => {
                Err(Refusal::new(Rule::ToolScope, "the call does not name this instance").into())
            }
        }
    }

    async fn apply(&mut self, order: Order) -> Report {
        self.gate.apply(order).await
    }

    fn undoable(&self) -> Undoable {
        self.gate.undoable()
    }

    fn account(&self) -> Option<String> {
        self.gate.caller().account()
    }

    fn upload(&self) -> Option<Arc<Upload>> {
        self.gate.upload()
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
        let note = self.gate.printable(message);
        self.gate.platform().progress(&note).await;
    }

    async fn catalog(&mut self) -> Result<Arc<Index>, String> {
        self.gate.platform().catalog().await
    }
}
