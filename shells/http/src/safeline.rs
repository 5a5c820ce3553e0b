//! `/mcp` for SafeLine: one client token for all, and the statuses that MCP Server v2's clients know.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Method, StatusCode, header, request::Parts};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use sallyport_gate::Caller;
use sallyport_host::CallContext;
use sallyport_observe::metrics;
use sallyport_perimeter::{Peer, has_digest};
use serde_json::{Value, json};

use crate::{
    admission::Who,
    mcp::{self, Mcp},
    reply::{self, Response},
};

/// The refusal for a request that lacks the client token, on any route.
pub(crate) fn refuse_stranger(token_hash: &[u8; 32], headers: &HeaderMap) -> Option<Response> {
    if has_digest(headers, token_hash) {
        return None;
    }
    metrics::refusal("unauthorized");
    Some(reply::with_header(
        reply::text(StatusCode::UNAUTHORIZED, "Unauthorized\n"),
        header::WWW_AUTHENTICATE,
        "Bearer realm=\"safeline-mcp\"",
    ))
}

pub(crate) async fn answer(
    endpoint: &Mcp,
    head: Parts,
    body: &mut Incoming,
    peer: Peer,
) -> Result<Response, Box<Response>> {
    let text = |name| {
        head.headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };
    match head.method {
        Method::POST => {}
        Method::GET | Method::DELETE if text("mcp-protocol-version") == "2026-07-28" => {
            return Ok(mcp::only_post());
        }
        Method::GET => return Ok(idle_stream(endpoint)),
        Method::DELETE | Method::HEAD => return Ok(reply::text(StatusCode::OK, "")),
        _ => return Ok(reply::not_found()),
    }
    if !text("content-type")
        .split(';')
        .next()
        .is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
    {
        return Ok(reply::text(
            StatusCode::BAD_REQUEST,
            "Content-Type must be application/json.\n",
        ));
    }
    let mut ticket = endpoint.admission.enter(Who::Admitted(peer.address))?;
    let body = match ticket
        .read_body(body, endpoint.server.max_message_bytes())
        .await
    {
        Err(refusal) if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            return Ok(mcp::parse_error("the body is over 1 MiB"));
        }
        body => completed_initialize(body?),
    };
    let caller = Arc::new(Caller::named(format!("client:{}", peer.address)));
    let context = CallContext {
        caller,
        ..mcp::context(&head.headers)
    };
    Ok(reply::holding(
        endpoint.answer(head, body, Arc::new(context)).await,
        ticket,
    ))
}

/// v2 answers an `initialize` that lacks its parameters, and probes rely on that, as it has no health route.
fn completed_initialize(body: Bytes) -> Bytes {
    if sallyport_policy::is_too_dense(&body) {
        return body;
    }
    let mut message: Value = serde_json::from_slice(&body).unwrap_or_default();
    let given = &message["params"];
    // From 2026-07-28 on there is no such method.
    let is_legacy = given["_meta"]["io.modelcontextprotocol/protocolVersion"].is_null();
    if message["method"] != "initialize" || !is_legacy || !(given.is_object() || given.is_null()) {
        return body;
    }
    for (name, default) in [
        ("protocolVersion", json!("2025-11-25")),
        ("capabilities", json!({})),
        ("clientInfo", json!({"name": "", "version": ""})),
    ] {
        if message["params"][name].is_null() {
            message["params"][name] = default;
        }
    }
    message.to_string().into()
}

/// Legacy clients open this stream for messages that this server never sends.
fn idle_stream(endpoint: &Mcp) -> Response {
    let nothing = stream::pending::<Result<Frame<Bytes>, _>>()
        .take_until(endpoint.stop.clone().cancelled_owned());
    reply::typed(StatusCode::OK, "text/event-stream", "")
        .map(|_| BodyExt::boxed(StreamBody::new(nothing)))
}
