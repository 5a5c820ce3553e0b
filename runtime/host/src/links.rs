//! The credential page's calls. They go through the same gate as a tool's.

use std::sync::Arc;

use sallyport_gate::{Caller, Gate, Link, Payload, Stop};
use sallyport_policy::{Admitted, Refusal, Secret};
use sallyport_upstream::Token;

use crate::{
    appliances::CallState,
    context::CallContext,
    platform::Native,
    server::{LinkState, Server},
};

const PAGE: &str = "reveal-page";

/// What the link asks for, if the policy allows it. Nothing is sent.
pub fn check_link(server: &Arc<Server>, link: &Link) -> Result<Admitted, Refusal> {
    gate(server, link, None).admit_link(link)
}

/// Fetches the credential with the person's own sign-in. The error is a sentence for them.
pub async fn open_link(
    server: &Arc<Server>,
    link: Link,
    token: Arc<Token>,
) -> Result<Secret, String> {
    let mut gate = gate(server, &link, Some(token));
    let response = gate.open_link(link).await.map_err(|stop| match stop {
        Stop::Refused(refusal) => refusal.to_string(),
        Stop::OutcomeUnknown(why) => {
            format!("Outcome unknown: the appliance may have carried the request out. {why}")
        }
        Stop::Unavailable(why) => format!("Nothing was fetched. {why}"),
        Stop::SignedOut | Stop::Unreadable(_) => "Nothing was fetched.".into(),
    })?;
    if let Payload::Secret(handle) = response.payload
        && let Some(secret) = gate.into_secret(handle)
    {
        server.link_state.send_replace(LinkState::Used);
        return Ok(secret);
    }
    let error = response.json();
    let message = error["Message"].as_str().unwrap_or_default();
    Err(format!(
        "The appliance gave no credential (HTTP {}). {message}",
        response.status
    ))
}

fn gate(server: &Arc<Server>, link: &Link, bearer: Option<Arc<Token>>) -> Gate<Native> {
    let context = CallContext {
        caller: Arc::new(Caller::on_page(PAGE)),
        bearer,
        ..CallContext::default()
    };
    let call = CallState {
        context: Arc::new(context),
        tool: link.tool.clone(),
        ..CallState::default()
    };
    Native::gate(server, call, Vec::new())
}
