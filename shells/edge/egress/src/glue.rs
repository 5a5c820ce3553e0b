//! The WIT exports, over the policy and the one call that this instance serves.

use std::cell::{Cell, RefCell};

use sallyport_policy::{Method, Policy, Request, Service};

pub use bindings::{
    Egress,
    exports::sallyport::{core::http, edge::gate},
};
use bindings::{exports::sallyport::core::log, sallyport::core::types};

use crate::{call::Call, guards};

#[allow(unsafe_code, reason = "generated glue for the component ABI")]
mod bindings {
    wit_bindgen::generate!({ path: ["../../../wit", "../wit"], world: "sallyport:edge/egress", generate_all });
    #[cfg(target_family = "wasm")]
    export!(Egress);
    pub struct Egress;
}

const MAX_TOOL_IMPORT_CALLS: u32 = 20_000;

thread_local! {
    /// Until it is configured, a policy that offers no tool and admits no request.
    static POLICY: RefCell<Policy> = const { RefCell::new(Policy::SafeLine(Vec::new())) };
    static CALL: RefCell<Option<Call>> = const { RefCell::new(None) };
    static TOOL_IMPORT_CALLS: Cell<u32> = const { Cell::new(0) };
}

impl gate::Guest for Egress {
    fn configure(product: gate::Product) -> Result<gate::Stance, String> {
        let (policy, stance) = guards::policy(product)?;
        POLICY.set(policy);
        Ok(stance)
    }

    fn offers(tool: String) -> bool {
        POLICY.with_borrow(|policy| policy.offers(&tool))
    }

    fn bind(tool: String, appliance: gate::Appliance) {
        CALL.set(Some(Call::new(tool, appliance)));
    }

    fn reveal(handle: u32, heading: String) -> Option<String> {
        CALL.with_borrow(|call| call.as_ref()?.reveal(handle, &heading))
    }

    fn release() -> bool {
        CALL.take().is_some_and(|call| call.token_was_rejected())
    }
}

impl http::Guest for Egress {
    fn send(request: http::Request) -> Result<http::Response, http::Failure> {
        count_call();
        CALL.with_borrow_mut(|call| {
            let unbound =
                || http::Failure::Refused("This call names no configured appliance; nothing was sent.".into());
            let call = call.as_mut().ok_or_else(unbound)?;
            let delay_ms = request.delay_ms;
            POLICY.with_borrow(|policy| call.send(policy, unjudged(request), delay_ms))
        })
    }

    fn rehearse(request: http::Request) -> http::Rehearsal {
        count_call();
        POLICY.with_borrow(|policy| {
            let (decision, body) = policy.rehearse(unjudged(request));
            let verdict = match guards::unattended(policy, decision) {
                Ok(_) => http::Verdict::Allowed,
                Err(http::Failure::Refused(why)) => http::Verdict::Refused(why),
                Err(_) => http::Verdict::SecretRoute,
            };
            http::Rehearsal { verdict, body }
        })
    }

    fn signed_in() -> Option<http::SignIn> {
        count_call();
        let is_safeguard = POLICY.with_borrow(|policy| matches!(policy, Policy::Safeguard(_)));
        CALL.with_borrow(|call| call.as_ref().filter(|_| is_safeguard)?.sign_in())
    }
}

impl log::Guest for Egress {
    fn write(level: log::Level, message: String) {
        count_call();
        match level {
            log::Level::Debug => {}
            log::Level::Info => crate::log::write("info", &message),
            log::Level::Warn => crate::log::write("warn", &message),
            log::Level::Error => crate::log::write("error", &message),
        }
    }

    /// A reply at the edge is one JSON document, so there is no stream to report on.
    fn progress(_message: String) {
        count_call();
    }
}

/// Time spent here costs a tool none of its steps, so a loop over these imports needs its own end.
fn count_call() {
    let earlier = TOOL_IMPORT_CALLS.replace(TOOL_IMPORT_CALLS.get() + 1);
    assert!(earlier < MAX_TOOL_IMPORT_CALLS, "a tool called its imports without end");
}

fn unjudged(request: http::Request) -> Request {
    let service = match request.service {
        types::Service::Core => Service::Core,
        types::Service::Appliance => Service::Appliance,
        types::Service::Notification => Service::Notification,
        types::Service::Safeline => Service::SafeLine,
    };
    let method = match request.method {
        types::Method::Get => Method::Get,
        types::Method::Post => Method::Post,
        types::Method::Put => Method::Put,
        types::Method::Patch => Method::Patch,
        types::Method::Delete => Method::Delete,
    };
    Request { service, method, path: request.path, query: request.query, body: request.body }
}
