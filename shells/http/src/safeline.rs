//! `/mcp` for SafeLine: one client token for all, and the statuses that MCP Server v2's clients know.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Method, StatusCode, header, request::Parts};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use sallyport_host::Caller;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{
    Router,
    admission::Who,
    mcp,
    peer::Peer,
    reply::{self, Response},
};

const MAX_BODY_BYTES: usize = 1 << 20;

/// The refusal for a request that lacks the client token, on any route.
pub(crate) fn refuse_stranger(token_hash: &[u8; 32], headers: &HeaderMap) -> Option<Response> {
    if mcp::bearer(headers).is_some_and(|token| Sha256::digest(token).as_slice().ct_eq(token_hash).into()) {
        return None;
    }
    sallyport_host::count_refusal("unauthorized");
    Some(reply::with_header(
        reply::text(StatusCode::UNAUTHORIZED, "Unauthorized\n"),
        header::WWW_AUTHENTICATE,
        "Bearer realm=\"safeline-mcp\"",
    ))
}

pub(crate) async fn answer(
    router: &Router,
    head: Parts,
    body: &mut Incoming,
    peer: Peer,
) -> Result<Response, Box<Response>> {
    let text = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    match head.method {
        Method::POST => {}
        Method::GET | Method::DELETE if text("mcp-protocol-version") == "2026-07-28" => return Ok(mcp::only_post()),
        Method::GET => return Ok(idle_stream(router)),
        Method::DELETE | Method::HEAD => return Ok(reply::text(StatusCode::OK, "")),
        _ => return Ok(reply::not_found()),
    }
    if !text("content-type").split(';').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
    {
        return Ok(reply::text(StatusCode::BAD_REQUEST, "Content-Type must be application/json.\n"));
    }
    let mut ticket = router.admission.enter(Who::Admitted(peer.address))?;
    let body = match reply::read_body(body, MAX_BODY_BYTES, &mut ticket).await {
        Err(refusal) if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            return Ok(mcp::parse_error("the body is over 1 MiB"));
        }
        body => completed_greeting(body?),
    };
    let caller = Caller { name: format!("client:{}", peer.address), ..mcp::caller(&head.headers) };
    Ok(reply::holding(router.mcp.answer(head, body, Arc::new(caller)).await, ticket))
}

/// v2 answers an `initialize` that lacks its parameters, and probes rely on that, as it has no health route.
fn completed_greeting(body: Bytes) -> Bytes {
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
fn idle_stream(router: &Router) -> Response {
    let nothing = stream::pending::<Result<Frame<Bytes>, _>>().take_until(router.stop.clone().cancelled_owned());
    reply::typed(StatusCode::OK, "text/event-stream", "").map(|_| BodyExt::boxed(StreamBody::new(nothing)))
}
