//! Hands one authenticated request to rmcp, with no session and no trace of its credentials.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, StatusCode, header, request::Parts};
use http_body_util::Full;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use sallyport_gate::random_text;
use sallyport_host::{CallContext, Handler, Server};
use sallyport_policy::{TOO_DENSE, is_too_dense};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::{
    admission::Admission,
    reply::{self, Response},
};

/// What `/mcp` needs, whichever way its clients authenticate.
pub(crate) struct Mcp {
    service: StreamableHttpService<Handler, NeverSessionManager>,
    pub server: Arc<Server>,
    pub admission: Admission,
    /// Cancelled at shutdown.
    pub stop: CancellationToken,
}

impl Mcp {
    pub(crate) fn new(server: Arc<Server>, admission: Admission, stop: CancellationToken) -> Self {
        // The router has checked `Host` and `Origin`, for every route.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_legacy_session_mode(false)
            .with_json_response(true);
        let handler = Handler(server.clone());
        let service =
            StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config);
        Self {
            service,
            server,
            admission,
            stop,
        }
    }

    /// Returns when the first message is ready, so the caller can still choose the status.
    pub(crate) async fn answer(
        &self,
        mut head: Parts,
        body: Bytes,
        context: Arc<CallContext>,
    ) -> Response {
        if !body.trim_ascii_start().starts_with(b"{")
            || serde_json::from_slice::<IgnoredAny>(&body).is_err()
        {
            return parse_error("the body must be one JSON-RPC message");
        }
        if is_too_dense(&body) {
            return parse_error(TOO_DENSE);
        }
        head.headers.remove(header::AUTHORIZATION);
        head.headers.insert(
            header::ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        head.extensions.insert(context.clone());
        let response = self
            .service
            .handle(Request::from_parts(head, Full::new(body)))
            .await;
        reply::with_header(
            response,
            header::HeaderName::from_static("x-request-id"),
            &context.request_id,
        )
    }
}

pub(crate) fn parse_error(why: &str) -> Response {
    let error = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": format!("Parse error: {why}")}});
    reply::typed(
        StatusCode::BAD_REQUEST,
        "application/json",
        error.to_string(),
    )
}

pub(crate) fn only_post() -> Response {
    reply::with_header(
        reply::text(
            StatusCode::METHOD_NOT_ALLOWED,
            "Send MCP messages by POST.\n",
        ),
        header::ALLOW,
        "POST",
    )
}

/// This request's id and trace context, with no caller yet.
pub(crate) fn context(headers: &HeaderMap) -> CallContext {
    let text = |name| headers.get(name)?.to_str().ok().map(str::to_owned);
    let is_plain = |id: &String| {
        (1..=64).contains(&id.len())
            && id
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    CallContext {
        request_id: text("x-request-id")
            .filter(is_plain)
            .unwrap_or_else(|| random_text(12)),
        trace: ["traceparent", "tracestate"]
            .into_iter()
            .filter_map(|name| Some((name, text(name)?)))
            .collect(),
        ..CallContext::default()
    }
}
