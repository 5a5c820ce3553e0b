//! A tool component: linked once, and instantiated afresh for every call.

use std::{sync::Arc, time::Duration};

use wasmtime::{
    Store,
    component::{HasSelf, Linker},
};

use super::{
    Index, Limits, Precompiled, Stopped,
    bindings::{self, ToolsetPre, http, log, tools, types},
    budget::{Budget, Ticking, yielding_store},
    code::{self, ENGINE},
};
use crate::gate::Gate;

const TOOL_BYTES: usize = 128 << 20;

/// Everything that one instance can reach.
pub(super) struct Call {
    pub budget: Budget,
    pub compute: Duration,
    /// Only a tool call has one.
    pub gate: Option<Gate>,
    /// Fixed at first use, so that operation ids hold for the whole call.
    pub index: Option<Arc<Index>>,
}

impl Call {
    pub(super) fn without_gate(budget: Budget, compute: Duration) -> Self {
        Self { budget, compute, gate: None, index: None }
    }
}

pub(crate) struct Toolset {
    linked: ToolsetPre<Call>,
    limits: Limits,
}

impl Toolset {
    pub(crate) fn safeguard(substitute: Option<Precompiled>, limits: Limits) -> anyhow::Result<Self> {
        Self::link(substitute.unwrap_or(code::SAFEGUARD), limits)
    }

    pub(crate) fn safeline(substitute: Option<Precompiled>, limits: Limits) -> anyhow::Result<Self> {
        Self::link(substitute.unwrap_or(code::SAFELINE), limits)
    }

    fn link(code: Precompiled, limits: Limits) -> anyhow::Result<Self> {
        let mut linker = Linker::new(&ENGINE);
        bindings::Toolset::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        Ok(Self { linked: ToolsetPre::new(linker.instantiate_pre(&code.load()?)?)?, limits })
    }

    fn store(&self, gate: Option<Gate>) -> Store<Call> {
        let compute = self.limits.compute;
        yielding_store(Call { gate, ..Call::without_gate(Budget::new(TOOL_BYTES, compute), compute) }, |call| {
            &mut call.budget
        })
    }

    pub(crate) async fn describe(&self, settings: &str) -> Result<String, Stopped> {
        let (_ticking, mut store) = (Ticking::start(), self.store(None));
        let instance = self.linked.instantiate_async(&mut store).await?;
        Ok(instance.sallyport_core_tools().call_describe(&mut store, settings).await?)
    }

    pub(crate) async fn document(&self, name: &str) -> Result<Option<String>, Stopped> {
        let (_ticking, mut store) = (Ticking::start(), self.store(None));
        let instance = self.linked.instantiate_async(&mut store).await?;
        Ok(instance.sallyport_core_tools().call_document(&mut store, name).await?)
    }

    /// Hands the gate back however the call ends: it knows whether a write has left.
    pub(crate) async fn invoke(&self, call: &tools::Call, gate: Gate) -> (Result<tools::Outcome, Stopped>, Gate) {
        let (_ticking, mut store) = (Ticking::start(), self.store(Some(gate)));
        let run = async {
            let instance = self.linked.instantiate_async(&mut store).await?;
            Ok(instance.sallyport_core_tools().call_invoke(&mut store, call).await?)
        };
        let deadline = self.limits.deadline;
        let outcome = tokio::time::timeout(deadline, run).await.unwrap_or(Err(Stopped::Deadline(deadline)));
        (outcome, store.into_data().gate.expect("the store was made with a gate"))
    }
}

const NO_CALL: &str = "no tool call is under way";

impl types::Host for Call {}

impl http::Host for Call {
    async fn send(&mut self, request: http::Request) -> Result<http::Response, http::Failure> {
        self.gate.as_mut().ok_or_else(|| http::Failure::Refused(NO_CALL.into()))?.send(request).await
    }

    fn rehearse(&mut self, request: http::Request) -> http::Rehearsal {
        match &self.gate {
            Some(gate) => gate.rehearse(request),
            None => http::Rehearsal { verdict: http::Verdict::Refused(NO_CALL.into()), body: None },
        }
    }

    fn signed_in(&mut self) -> Option<http::SignIn> {
        self.gate.as_ref()?.signed_in()
    }
}

impl log::Host for Call {
    fn write(&mut self, level: log::Level, message: String) {
        if let Some(gate) = &mut self.gate {
            gate.log(level, &message);
        }
    }

    async fn progress(&mut self, message: String) {
        if let Some(gate) = &mut self.gate {
            gate.progress(&message).await;
        }
    }
}
