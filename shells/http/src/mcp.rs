//! Hands one authenticated request to rmcp, with no session and no trace of its credentials.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, StatusCode, header, request::Parts};
use http_body_util::Full;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use sallyport_host::{Caller, Handler, Server, random_text};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::reply::{self, Response};

pub(crate) struct Mcp(StreamableHttpService<Handler, NeverSessionManager>);

impl Mcp {
    pub(crate) fn new(server: Arc<Server>) -> Self {
        // The router has checked `Host` and `Origin`, for every route.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_legacy_session_mode(false)
            .with_json_response(true);
        Self(StreamableHttpService::new(move || Ok(Handler(server.clone())), Arc::default(), config))
    }

    /// Returns when the first message is ready, so the caller can still choose the status.
    pub(crate) async fn answer(&self, mut head: Parts, body: Bytes, caller: Arc<Caller>) -> Response {
        if !body.trim_ascii_start().starts_with(b"{") || serde_json::from_slice::<IgnoredAny>(&body).is_err() {
            return parse_error("the body must be one JSON-RPC message");
        }
        head.headers.remove(header::AUTHORIZATION);
        head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        head.extensions.insert(caller.clone());
        let response = self.0.handle(Request::from_parts(head, Full::new(body))).await;
        reply::with_header(response, header::HeaderName::from_static("x-request-id"), &caller.request_id)
    }
}

pub(crate) fn parse_error(why: &str) -> Response {
    let error =
        json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": format!("Parse error: {why}")}});
    reply::typed(StatusCode::BAD_REQUEST, "application/json", error.to_string())
}

pub(crate) fn only_post() -> Response {
    reply::with_header(
        reply::text(StatusCode::METHOD_NOT_ALLOWED, "Send MCP messages by POST.\n"),
        header::ALLOW,
        "POST",
    )
}

pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let mut words = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_whitespace();
    let (scheme, token) = (words.next()?, words.next()?);
    (scheme.eq_ignore_ascii_case("bearer") && words.next().is_none()).then_some(token)
}

/// A caller with this request's id and trace context, and no identity yet.
pub(crate) fn caller(headers: &HeaderMap) -> Caller {
    let text = |name| headers.get(name)?.to_str().ok().map(str::to_owned);
    let is_plain = |id: &String| {
        (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    Caller {
        request_id: text("x-request-id").filter(is_plain).unwrap_or_else(|| random_text(12)),
        trace: ["traceparent", "tracestate"].into_iter().filter_map(|name| Some((name, text(name)?))).collect(),
        ..Caller::default()
    }
}
