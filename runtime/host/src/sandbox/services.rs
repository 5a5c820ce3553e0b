//! The `catalog`, `hints` and `query` imports, each answered by another component.

use std::{sync::LazyLock, time::Duration};

use tokio::sync::Semaphore;
use wasmtime::component::{ComponentNamedList, HasSelf, InstancePre, Lift, Linker, Lower};

use super::{
    Precompiled, Stopped,
    bindings::{
        catalog::{self, Hits, Operation, Problem},
        export,
        hints::{self, Attempt, Hint, Rejection},
        query,
        types::{Method, Service},
    },
    budget::{Budget, yielding_store},
    code::{self, ENGINE},
    engine_config::MEMORY_RESERVATION,
    toolset::Call,
};
use crate::observe::metrics;

const HINTS_BYTES: usize = 32 << 20;
const HINTS_TIME: Duration = Duration::from_secs(1);

type Linked = LazyLock<wasmtime::Result<InstancePre<Call>>>;

static HINTS: Linked = LazyLock::new(|| {
    let mut linker = Linker::new(&ENGINE);
    catalog::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
    link(&linker, code::HINTS)
});
static QUERY: Linked = LazyLock::new(|| link(&Linker::new(&ENGINE), code::QUERY));

/// Each program may take a quarter of the shared memory, so the rest wait their turn.
static JQ_SLOTS: Semaphore = Semaphore::const_new(3);

fn link(linker: &Linker<Call>, code: Precompiled) -> wasmtime::Result<InstancePre<Call>> {
    linker.instantiate_pre(&code.load()?)
}

impl Call {
    fn look_up<P: ComponentNamedList + Lower, R: Lift>(&self, name: &str, parameters: P) -> Option<R> {
        self.index.as_ref()?.ask(name, parameters)
    }

    /// Calls one function of a fresh instance that has this call's catalog and no gate.
    async fn fresh<P, R>(
        &mut self,
        linked: &Linked,
        budget: Budget,
        (interface, name): (&str, &str),
        parameters: P,
    ) -> Result<R, Stopped>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let linked = linked.as_ref().map_err(|error| wasmtime::format_err!("{error}"))?;
        let call = Self { index: self.index.clone(), ..Self::without_gate(budget, self.compute) };
        let mut store = yielding_store(call, |call| &mut call.budget);
        let instance = linked.instantiate_async(&mut store).await?;
        let function = export::<_, P, (R,)>(&mut store, &instance, interface, name)?;
        Ok(function.call_async(&mut store, parameters).await.inspect_err(|_| metrics::trap())?.0)
    }

    async fn jq<P: ComponentNamedList + Lower + Send + Sync, R>(
        &mut self,
        name: &str,
        parameters: P,
    ) -> Result<R, String>
    where
        Result<R, String>: Lift + Send + Sync + 'static,
    {
        let budget = Budget::new(MEMORY_RESERVATION, self.compute);
        self.fresh(&QUERY, budget, ("query", name), parameters).await.unwrap_or_else(|stopped| {
            Err(format!(
                "the program was stopped: {stopped}. Check it for endless recursion, or read fewer rows or fields"
            ))
        })
    }
}

impl catalog::Host for Call {
    async fn status(&mut self) -> Result<u32, String> {
        if let (None, Some(gate)) = (&self.index, &mut self.gate) {
            self.index = Some(gate.catalog().await?);
        }
        self.index.as_ref().map(|index| index.operations).ok_or_else(|| "The API catalog is not available.".into())
    }

    fn route(&mut self, path: Vec<String>) -> Vec<Operation> {
        self.look_up("route", (path,)).unwrap_or_default()
    }

    fn search(
        &mut self,
        text: String,
        service: Option<Service>,
        method: Option<Method>,
        skip: u32,
        take: u32,
        detailed: bool,
    ) -> Hits {
        self.look_up("search", (text, service, method, skip, take, detailed))
            .unwrap_or(Hits { total: 0, operations: Vec::new() })
    }

    fn templates(&mut self, method: Method) -> Vec<String> {
        self.look_up("templates", (method,)).unwrap_or_default()
    }

    fn describe(&mut self, operation: u32, depth: u32, max_bytes: u32) -> String {
        self.look_up("describe", (operation, depth, max_bytes)).unwrap_or_default()
    }

    fn properties(&mut self, operation: u32) -> Vec<String> {
        self.look_up("properties", (operation,)).unwrap_or_default()
    }

    fn keys(&mut self, operation: u32) -> Vec<String> {
        self.look_up("keys", (operation,)).unwrap_or_default()
    }

    fn writable(&mut self, operation: u32) -> Vec<String> {
        self.look_up("writable", (operation,)).unwrap_or_default()
    }

    fn check_body(&mut self, operation: u32, body: String, partial: bool) -> Vec<Problem> {
        self.look_up("check-body", (operation, body, partial)).unwrap_or_default()
    }

    fn error_text(&mut self, operation: Option<u32>, code: u32) -> Option<String> {
        self.look_up("error-text", (operation, code)).unwrap_or_default()
    }

    fn enumerations(&mut self) -> Vec<String> {
        self.look_up("enumerations", ()).unwrap_or_default()
    }

    fn enumeration(&mut self, name: String) -> Vec<String> {
        self.look_up("enumeration", (name,)).unwrap_or_default()
    }
}

impl hints::Host for Call {
    async fn explain(&mut self, attempt: Attempt, operation: Option<u32>, rejection: Rejection) -> Option<Hint> {
        let budget = Budget::new(HINTS_BYTES, HINTS_TIME);
        self.fresh(&HINTS, budget, ("hints", "explain"), (attempt, operation, rejection)).await.unwrap_or_default()
    }

    async fn similar(&mut self, wrong: String, known: Vec<String>) -> Vec<String> {
        let budget = Budget::new(HINTS_BYTES, HINTS_TIME);
        self.fresh(&HINTS, budget, ("hints", "similar"), (wrong, known)).await.unwrap_or_default()
    }
}

impl query::Host for Call {
    async fn check(&mut self, program: String) -> Result<(), String> {
        self.jq("check", (program,)).await
    }

    async fn run(&mut self, program: String, input: String, now: u64) -> Result<String, String> {
        let _slot = JQ_SLOTS.acquire().await;
        self.jq("run", (program, input, now)).await
    }
}
