//! The replies that programs read. Any origin may ask for them, because none rests on a cookie.

use bytes::Bytes;
use http::{Method, Request, StatusCode, header};
use serde_json::{Value, json};

use super::fault::Fault;
use crate::page::reply::{Reply, respond, wrong_method};

/// A metadata document.
pub(super) fn public(document: &Value) -> Reply {
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::CACHE_CONTROL, "public, max-age=300"),
        (header::VARY, "Host"),
    ];
    respond(StatusCode::OK, &headers, document.to_string())
}

/// An answer for one client, which no cache may keep.
pub(super) fn private(outcome: Result<(StatusCode, Value), Fault>) -> Reply {
    let (status, body) = outcome.unwrap_or_else(|Fault { error, description }| {
        let status = if error == "server_error" {
            StatusCode::BAD_GATEWAY
        } else {
            StatusCode::BAD_REQUEST
        };
        (
            status,
            json!({"error": error, "error_description": description}),
        )
    });
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::CACHE_CONTROL, "no-store"),
        (header::PRAGMA, "no-cache"),
    ];
    respond(status, &headers, body.to_string())
}

/// Answers OPTIONS, and refuses any other method.
pub(super) fn preflight(request: &Request<Bytes>, methods: &str, max_age: &str) -> Reply {
    if request.method() != Method::OPTIONS {
        return wrong_method(methods);
    }
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_METHODS, methods),
        (
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            "Content-Type, Authorization, MCP-Protocol-Version",
        ),
        (header::ACCESS_CONTROL_MAX_AGE, max_age),
    ];
    respond(StatusCode::NO_CONTENT, &headers, "")
}
