//! A tool component: linked once, and instantiated afresh for every call.

use std::any::Any;

use wasmtime::{
    Store,
    component::{HasSelf, Linker},
};

use crate::{
    bindings::{self, ToolsetPre, tools},
    budget::{Budget, Limits, Stopped, Ticking, yielding_store},
    code::{ENGINE, Precompiled},
    imports::Imports,
    instance::Call,
};

const TOOL_BYTES: usize = 128 << 20;

pub struct Toolset {
    linked: ToolsetPre<Call>,
    limits: Limits,
}

impl Toolset {
    pub fn link(code: Precompiled, limits: Limits) -> anyhow::Result<Self> {
        let mut linker = Linker::new(&ENGINE);
        bindings::Toolset::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        Ok(Self {
            linked: ToolsetPre::new(linker.instantiate_pre(&code.load()?)?)?,
            limits,
        })
    }

    pub async fn describe(&self, settings: &str) -> Result<String, Stopped> {
        let _ticking = Ticking::start();
        let mut store = self.store(None);
        let instance = self.linked.instantiate_async(&mut store).await?;
        Ok(instance
            .sallyport_core_tools()
            .call_describe(&mut store, settings)
            .await?)
    }

    pub async fn document(&self, name: &str) -> Result<Option<String>, Stopped> {
        let _ticking = Ticking::start();
        let mut store = self.store(None);
        let instance = self.linked.instantiate_async(&mut store).await?;
        Ok(instance
            .sallyport_core_tools()
            .call_document(&mut store, name)
            .await?)
    }

    /// Hands the imports back however the call ends: they know whether a write has left.
    pub async fn invoke<I: Imports>(
        &self,
        call: &tools::Call,
        imports: I,
        cancelled: impl Future<Output = ()>,
    ) -> (Result<tools::Outcome, Stopped>, I) {
        let _ticking = Ticking::start();
        let mut store = self.store(Some(Box::new(imports)));
        let deadline = self.limits.deadline;
        // Dropping the run drops any request to the appliance with it.
        let outcome = tokio::select! {
            outcome = self.run(&mut store, call) => outcome,
            () = tokio::time::sleep(deadline) => Err(Stopped::Deadline(deadline)),
            () = cancelled => Err(Stopped::Cancelled),
        };
        let imports: Box<dyn Any> = store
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

    async fn run(
        &self,
        store: &mut Store<Call>,
        call: &tools::Call,
    ) -> Result<tools::Outcome, Stopped> {
        let instance = self.linked.instantiate_async(&mut *store).await?;
        Ok(instance
            .sallyport_core_tools()
            .call_invoke(store, call)
            .await?)
    }

    fn store(&self, imports: Option<Box<dyn Imports>>) -> Store<Call> {
        let compute = self.limits.compute;
        yielding_store(
            Call::new(Budget::new(TOOL_BYTES, compute), compute, imports),
            |call| &mut call.budget,
        )
    }
}
