//! The WIT exports, over the gate of the one call that this instance serves.

use std::{
    cell::{Cell, RefCell},
    pin::pin,
    task::{Context, Poll, Waker},
};

use sallyport_gate::{Event, Gate, Halt, Judgement, Stop};

use crate::{
    bindings::{gate, http, log},
    convert,
    guards::{self, Configured},
    platform::Edge,
};

const MAX_TOOL_IMPORT_CALLS: u32 = 20_000;

thread_local! {
    static CONFIGURED: RefCell<Option<Configured>> = const { RefCell::new(None) };
    /// One for each appliance that the call names.
static GATES: RefCell<Vec<Gate<Edge>>> = const { RefCell::new(Vec::new()) };
static TOOL: RefCell<String> = const { RefCell::new(String::new()) };
    static TOOL_IMPORT_CALLS: Cell<u32> = const { Cell::new(0) };
}

pub struct Egress;

#[cfg(target_family = "wasm")]
#[allow(unsafe_code, reason = "generated glue for the component ABI")]
mod exported {
    use super::Egress;
    crate::bindings::export!(Egress with_types_in crate::bindings);
}

impl gate::Guest for Egress {
    fn configure(product: gate::Product) -> Result<String, String> {
        let (configured, tool_settings) = guards::configure(product)?;
        CONFIGURED.set(Some(configured));
        Ok(tool_settings.to_string())
    }

    fn offers(tool: String) -> bool {
        CONFIGURED.with_borrow(|configured| {
            configured
                .as_ref()
                .is_some_and(|configured| configured.policy.offers(&tool))
        })
    }

    fn bind(tool: String, appliances: Vec<gate::Appliance>, client: Option<gate::Client>) {
        let configured = CONFIGURED.with_borrow(Clone::clone);
        let gate = |appliance| {
            Some(Edge::gate(
                configured.clone()?,
                tool.clone(),
                appliance,
                client.clone(),
            ))
        };
        GATES.set(appliances.into_iter().filter_map(gate).collect());
        TOOL.set(tool);
    }

    fn reveal(handle: u32, heading: String) -> Option<String> {
        GATES.with_borrow(|gates| Some(gates.first()?.secret(handle)?.block(&heading).to_string()))
    }

    fn release() -> gate::Ending {
        let mut gates = GATES.take();
        let records = CONFIGURED.with_borrow(|configured| {
            configured
                .as_ref()
                .is_some_and(|configured| configured.policy.product.records_refused_calls())
        });
        if records && !gates.iter().any(Gate::is_used) {
            let instance = gates.first().and_then(Gate::instance).map(str::to_owned);
            crate::log::audit(
                &Event::refused_call("client".into(), TOOL.take(), instance).fields(str::to_owned),
            );
        }
        gates
            .first_mut()
            .map_or(gate::Ending::Complete, |gate| gate.platform().ending())
    }
}

impl http::Guest for Egress {
    fn send(request: http::Request) -> Result<http::Response, http::Failure> {
        let instance = request.instance.clone();
        let answer = with_gate_of(instance.as_deref(), |gate| {
            finished(gate.send(convert::step(request, None)))
        });
        convert::answer(answer.unwrap_or_else(|| Err(convert::no_call().into())))
    }

    fn apply(plan: http::Plan, dry_run: bool, expect: Option<String>) -> http::Report {
        let report = with_gate(|gate| finished(gate.apply(convert::order(plan, dry_run, expect))));
        convert::report(report.unwrap_or_else(|| Halt::from(convert::no_call()).into()))
    }

    fn undoable() -> http::Undo {
        convert::undo(with_gate(|gate| gate.undoable()).unwrap_or_default())
    }

    fn rehearse(request: http::Request) -> Result<http::Rehearsal, http::Failure> {
        let dry_run = with_gate(|gate| finished(gate.dry_run(convert::step(request, None))));
        convert::rehearsal(dry_run.unwrap_or_else(|| Err(Stop::Refused(convert::no_call()))))
    }

    fn judge(tool: String, request: http::Request) -> http::Verdict {
        let judgement = with_gate(|gate| gate.judge(&tool, convert::step(request, None).request));
        convert::verdict(judgement.unwrap_or_else(|| Judgement::Refused(convert::no_call())))
    }

    fn signed_in() -> Option<http::SignIn> {
        with_gate(|gate| gate.platform().sign_in())?
    }
}

impl log::Guest for Egress {
    fn write(level: log::Level, message: String) {
        let level = convert::level(level);
        if with_gate(|gate| gate.log(level, &message)).is_none() {
            crate::log::write(level, &message);
        }
    }

    /// A reply at the edge is one JSON document, so there is no stream to report on.
    fn progress(_message: String) {
        with_gate(|_| ());
    }
}

/// None outside a call.
fn with_gate<T>(work: impl FnOnce(&mut Gate<Edge>) -> T) -> Option<T> {
    with_gate_of(None, work)
}

fn with_gate_of<T>(instance: Option<&str>, work: impl FnOnce(&mut Gate<Edge>) -> T) -> Option<T> {
    // Time spent here costs a tool none of its steps, so a loop over these imports needs its own end.
    let earlier = TOOL_IMPORT_CALLS.replace(TOOL_IMPORT_CALLS.get() + 1);
    assert!(
        earlier < MAX_TOOL_IMPORT_CALLS,
        "a tool called its imports without end"
    );
    GATES.with_borrow_mut(|gates| {
        gates
            .iter_mut()
            .find(|gate| instance.is_none() || gate.instance() == instance)
            .map(work)
    })
}

/// The platform blocks in `wasi:io/poll` wherever it waits, so the gate's futures finish at once.
fn finished<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("nothing at the edge yields"),
    }
}
