//! A tool component: linked once, and instantiated afresh for every call.

use std::{any::Any, sync::OnceLock};

use tokio::sync::SemaphorePermit;
use wasmtime::{
    Engine, Store,
    component::{HasSelf, Linker},
};

use crate::{
    bindings::{self, ToolsetPre, tools},
    budget::{Budget, Limits, Stopped, Ticking, yielding_store},
    code::Precompiled,
    engines::{ON_DEMAND, POOLED, free_slot},
    imports::Imports,
    instance::Call,
};

const TOOL_BYTES: usize = 128 << 20;

type Linked = ToolsetPre<Call>;

pub struct Toolset {
    code: Precompiled,
    pooled: Option<Linked>,
    /// Linked when a call first finds no free slot.
    on_demand: OnceLock<wasmtime::Result<Linked>>,
    limits: Limits,
}

/// Where one instance runs. The fields are dropped in this order, so the slot is empty once it is free.
struct Place<'a> {
    store: Store<Call>,
    linked: Result<&'a Linked, &'a wasmtime::Error>,
    _slot: Option<SemaphorePermit<'static>>,
    _ticking: Ticking,
}

impl Toolset {
    pub fn link(code: Precompiled, limits: Limits) -> anyhow::Result<Self> {
        Ok(Self {
            code,
            pooled: POOLED
                .as_ref()
                .map(|engine| link(engine, code))
                .transpose()?,
            on_demand: OnceLock::new(),
            limits,
        })
    }

    pub async fn describe(&self, settings: &str) -> Result<String, Stopped> {
        let mut place = self.place(None);
        let instance = place.instantiate().await?;
        Ok(instance
            .sallyport_core_tools()
            .call_describe(&mut place.store, settings)
            .await?)
    }

    pub async fn document(&self, name: &str) -> Result<Option<String>, Stopped> {
        let mut place = self.place(None);
        let instance = place.instantiate().await?;
        Ok(instance
            .sallyport_core_tools()
            .call_document(&mut place.store, name)
            .await?)
    }

    /// Hands the imports back however the call ends: they know whether a write has left.
    pub async fn invoke<I: Imports>(
        &self,
        call: &tools::Call,
        imports: I,
        cancelled: impl Future<Output = ()>,
    ) -> (Result<tools::Outcome, Stopped>, I) {
        let mut place = self.place(Some(Box::new(imports)));
        let deadline = self.limits.deadline;
        // Dropping the run drops any request to the appliance with it.
        let outcome = tokio::select! {
            outcome = place.run(call) => outcome,
            () = tokio::time::sleep(deadline) => Err(Stopped::Deadline(deadline)),
            () = cancelled => Err(Stopped::Cancelled),
        };
        let imports: Box<dyn Any> = place
            .store
            .into_data()
            .imports
            .expect("the store was made with imports");
        (
            outcome,
            *imports
                .downcast()
                .expect("they are the ones that were passed in"),
        )
    }

    fn place(&self, imports: Option<Box<dyn Imports>>) -> Place<'_> {
        let (engine, linked, slot) = match (&self.pooled, free_slot()) {
            (Some(pooled), Some(slot)) => (pooled.engine(), Ok(pooled), Some(slot)),
            _ => {
                let linked = self.on_demand.get_or_init(|| link(&ON_DEMAND, self.code));
                (&*ON_DEMAND, linked.as_ref(), None)
            }
        };
        let compute = self.limits.compute;
        let call = Call::new(Budget::new(TOOL_BYTES, compute), compute, imports);
        Place {
            store: yielding_store(engine, call, |call| &mut call.budget),
            linked,
            _slot: slot,
            _ticking: Ticking::start(),
        }
    }
}

impl Place<'_> {
    async fn instantiate(&mut self) -> wasmtime::Result<bindings::Toolset> {
        let linked = self
            .linked
            .map_err(|error| wasmtime::format_err!("{error}"))?;
        linked.instantiate_async(&mut self.store).await
    }

    async fn run(&mut self, call: &tools::Call) -> Result<tools::Outcome, Stopped> {
        let instance = self.instantiate().await?;
        Ok(instance
            .sallyport_core_tools()
            .call_invoke(&mut self.store, call)
            .await?)
    }
}

fn link(engine: &Engine, code: Precompiled) -> wasmtime::Result<Linked> {
    let mut linker = Linker::new(engine);
    bindings::Toolset::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
    ToolsetPre::new(linker.instantiate_pre(&code.load(engine)?)?)
}
