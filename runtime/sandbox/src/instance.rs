//! One instance's imports. `http` and `log` go to the host; `catalog`, `hints` and `query` are each
//! answered by another component.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use sallyport_gate::{Halt, Judgement};
use sallyport_observe::metrics;
use sallyport_policy::{Refusal, Rule};

use wasmtime::{
    Result,
    component::{ComponentNamedList, HasSelf, InstancePre, Lift, Linker, Lower},
};

use crate::{
    bindings::{
        catalog::{self, Hits, NamedType, Operation, ValueType},
        export,
        hints::{self, Attempt, Hint, Rejection},
        http, log, query,
        types::{self, Method, Service},
    },
    budget::{Budget, Stopped, yielding_store},
    code::{self, Precompiled},
    convert,
    engine_config::MEMORY_RESERVATION,
    engines::ON_DEMAND,
    heavy::{Heavy, LIGHT_BYTES, LIGHT_TIME},
    imports::Imports,
    index::Index,
};

const HINTS_BYTES: usize = 32 << 20;
const HINTS_TIME: Duration = Duration::from_secs(1);

/// For a jq program of a caller whom the appliance has not accepted.
const UNVERIFIED_TIME: Duration = Duration::from_millis(500);

type Linked = LazyLock<Result<InstancePre<Call>>>;

static HINTS: Linked = LazyLock::new(|| {
    let mut linker = Linker::new(&ON_DEMAND);
    catalog::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
    link(&linker, code::HINTS)
});
static QUERY: Linked = LazyLock::new(|| link(&Linker::new(&ON_DEMAND), code::QUERY));

fn link(linker: &Linker<Call>, code: Precompiled) -> Result<InstancePre<Call>> {
    linker.instantiate_pre(&code.load(&ON_DEMAND)?)
}

/// Everything that one instance can reach.
pub(crate) struct Call {
    pub budget: Budget,
    compute: Duration,
    heavy: Heavy,
    /// Only a tool call has them.
    pub imports: Option<Box<dyn Imports>>,
    /// Fixed at first use, so that operation ids hold for the whole call.
    index: Option<Arc<Index>>,
}

impl Call {
    pub(crate) fn new(
        budget: Budget,
        compute: Duration,
        imports: Option<Box<dyn Imports>>,
    ) -> Self {
        Self {
            budget,
            compute,
            heavy: Heavy::default(),
            imports,
            index: None,
        }
    }

    /// `absent` is the answer while no catalog is loaded, which `status` reports.
    fn look_up<P: ComponentNamedList + Lower, R: Lift>(
        &self,
        name: &str,
        parameters: P,
        absent: R,
    ) -> Result<R> {
        Ok(self
            .index
            .as_ref()
            .map_or(Ok(absent), |index| index.ask(name, parameters))?)
    }

    /// Calls one function of a fresh instance that has this call's catalog, and no way out.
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
        let linked = linked
            .as_ref()
            .map_err(|error| wasmtime::format_err!("{error}"))?;
        let call = Self {
            index: self.index.clone(),
            ..Self::new(budget, self.compute, None)
        };
        let mut store = yielding_store(&ON_DEMAND, call, |call| &mut call.budget);
        let instance = linked.instantiate_async(&mut store).await?;
        let function = export::<_, P, (R,)>(&mut store, &instance, interface, name)?;
        Ok(function
            .call_async(&mut store, parameters)
            .await
            .inspect_err(|_| metrics::trap())?
            .0)
    }

    fn account(&self) -> Option<String> {
        self.imports.as_ref()?.account()
    }

    /// Most programs are light, and wait for nobody. The rest start again once it is their turn.
    async fn jq<P: ComponentNamedList + Lower + Copy + Send + Sync, R>(
        &mut self,
        name: &str,
        parameters: P,
        input_bytes: usize,
    ) -> Result<R, String>
    where
        Result<R, String>: Lift + Send + Sync + 'static,
    {
        if !self.heavy.has_turn() {
            let budget = Budget::new(LIGHT_BYTES, LIGHT_TIME);
            if let Ok(outcome) = self
                .fresh(&QUERY, budget, ("query", name), parameters)
                .await
            {
                return outcome;
            }
            let held = self.budget.grown() + input_bytes;
            let turn = self.heavy.take_turn(self.account(), held).await;
            turn.map_err(|crowded| crowded.to_string())?;
        }
        let time = match self.account() {
            Some(_) => self.compute,
            None => self.compute.min(UNVERIFIED_TIME),
        };
        let budget = Budget::new(MEMORY_RESERVATION, time);
        let advice = "Read fewer rows or `fields`, and check it for endless recursion";
        self.fresh(&QUERY, budget, ("query", name), parameters)
            .await
            .unwrap_or_else(|stopped| Err(format!("the program was stopped: {stopped}. {advice}")))
    }
}

impl types::Host for Call {}

impl http::Host for Call {
    async fn send(&mut self, request: http::Request) -> Result<http::Response, http::Failure> {
        if self.budget.bytes() > LIGHT_BYTES
            && let Err(crowded) = self
                .heavy
                .take_turn(self.account(), self.budget.grown())
                .await
        {
            return convert::answer(Err(Refusal::new(Rule::Limit, crowded.to_string()).into()));
        }
        convert::answer(match &mut self.imports {
            Some(imports) => {
                imports
                    .send(
                        request.instance.clone(),
                        convert::step(request, imports.upload()),
                    )
                    .await
            }
            None => Err(convert::no_call().into()),
        })
    }

    async fn apply(
        &mut self,
        plan: http::Plan,
        dry_run: bool,
        expect: Option<String>,
    ) -> http::Report {
        // A plan may wait minutes for the person, and its rows are bounded.
        self.heavy = Heavy::default();
        convert::report(match &mut self.imports {
            Some(imports) => imports.apply(convert::order(plan, dry_run, expect)).await,
            None => Halt::from(convert::no_call()).into(),
        })
    }

    fn undoable(&mut self) -> http::Undo {
        convert::undo(
            self.imports
                .as_ref()
                .map(|imports| imports.undoable())
                .unwrap_or_default(),
        )
    }

    async fn rehearse(&mut self, request: http::Request) -> Result<http::Rehearsal, http::Failure> {
        convert::rehearsal(match &mut self.imports {
            Some(imports) => {
                imports
                    .dry_run(convert::step(request, imports.upload()))
                    .await
            }
            None => Err(convert::no_call().into()),
        })
    }

    fn judge(&mut self, tool: String, request: http::Request) -> http::Verdict {
        convert::verdict(match &mut self.imports {
            Some(imports) => imports.judge(&tool, convert::step(request, imports.upload()).request),
            None => Judgement::Refused(convert::no_call()),
        })
    }

    fn signed_in(&mut self) -> Option<http::SignIn> {
        self.imports.as_mut()?.signed_in()
    }
}

impl log::Host for Call {
    fn write(&mut self, level: log::Level, message: String) {
        if let Some(imports) = &mut self.imports {
            imports.log(convert::level(level), &message);
        }
    }

    async fn progress(&mut self, message: String) {
        if let Some(imports) = &mut self.imports {
            imports.progress(&message).await;
        }
    }
}

impl catalog::Host for Call {
    async fn status(&mut self) -> Result<Result<u32, String>> {
        if let (None, Some(imports)) = (&self.index, &mut self.imports) {
            match imports.catalog().await {
                Ok(index) => self.index = Some(index),
                Err(why) => return Ok(Err(why)),
            }
        }
        let operations = self.index.as_ref().map(|index| index.operations);
        Ok(operations.ok_or_else(|| "The API catalog is not available.".into()))
    }

    fn route(&mut self, path: Vec<String>) -> Result<Vec<Operation>> {
        self.look_up("route", (path,), Vec::new())
    }

    fn search(
        &mut self,
        text: String,
        service: Option<Service>,
        method: Option<Method>,
        skip: u32,
        take: u32,
        detailed: bool,
    ) -> Result<Hits> {
        self.look_up(
            "search",
            (text, service, method, skip, take, detailed),
            Hits {
                total: 0,
                operations: Vec::new(),
            },
        )
    }

    fn templates(&mut self, method: Method) -> Result<Vec<String>> {
        self.look_up("templates", (method,), Vec::new())
    }

    fn describe(&mut self, operation: u32, depth: u32, max_bytes: u32) -> Result<String> {
        self.look_up("describe", (operation, depth, max_bytes), String::new())
    }

    fn properties(&mut self, operation: u32) -> Result<Vec<String>> {
        self.look_up("properties", (operation,), Vec::new())
    }

    fn keys(&mut self, operation: u32) -> Result<Vec<String>> {
        self.look_up("keys", (operation,), Vec::new())
    }

    fn body_type(&mut self, operation: u32) -> Result<Option<ValueType>> {
        self.look_up("body-type", (operation,), None)
    }

    fn schema(&mut self, id: u32) -> Result<Option<NamedType>> {
        self.look_up("schema", (id,), None)
    }

    fn error_text(&mut self, operation: Option<u32>, code: u32) -> Result<Option<String>> {
        self.look_up("error-text", (operation, code), None)
    }

    fn enumerations(&mut self) -> Result<Vec<String>> {
        self.look_up("enumerations", (), Vec::new())
    }

    fn enumeration(&mut self, name: String) -> Result<Vec<String>> {
        self.look_up("enumeration", (name,), Vec::new())
    }
}

impl hints::Host for Call {
    async fn explain(
        &mut self,
        attempt: Attempt,
        operation: Option<u32>,
        rejection: Rejection,
    ) -> Option<Hint> {
        let budget = Budget::new(HINTS_BYTES, HINTS_TIME);
        self.fresh(
            &HINTS,
            budget,
            ("hints", "explain"),
            (attempt, operation, rejection),
        )
        .await
        .unwrap_or_default()
    }

    async fn similar(&mut self, wrong: String, known: Vec<String>) -> Vec<String> {
        let budget = Budget::new(HINTS_BYTES, HINTS_TIME);
        self.fresh(&HINTS, budget, ("hints", "similar"), (wrong, known))
            .await
            .unwrap_or_default()
    }
}

impl query::Host for Call {
    async fn check(&mut self, program: String, variables: Vec<String>) -> Result<(), String> {
        self.jq("check", (&program, &variables[..]), 0).await
    }

    async fn run(
        &mut self,
        program: String,
        input: String,
        variables: Vec<(String, String)>,
        now: u64,
    ) -> Result<String, String> {
        self.jq("run", (&program, &input, &variables[..], now), input.len())
            .await
    }
}
