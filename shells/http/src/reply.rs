//! Responses.

use std::convert::Infallible;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::BoxBody};

pub(crate) type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub(crate) fn whole(response: http::Response<Bytes>) -> Response {
    response.map(|body| Full::new(body).boxed())
}

pub(crate) fn typed(status: StatusCode, content_type: &str, body: impl Into<Bytes>) -> Response {
    let mut response = whole(http::Response::new(body.into()));
    *response.status_mut() = status;
    with_header(response, header::CONTENT_TYPE, content_type)
}

pub(crate) fn text(status: StatusCode, text: impl Into<Bytes>) -> Response {
    typed(status, "text/plain; charset=utf-8", text)
}

pub(crate) fn not_found() -> Response {
    text(
        StatusCode::NOT_FOUND,
        "Not found. The MCP endpoint is /mcp.\n",
    )
}

pub(crate) fn with_header(mut response: Response, name: HeaderName, value: &str) -> Response {
    response
        .headers_mut()
        .extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
    response
}

/// Keeps `guard` alive until the body is sent or dropped.
pub(crate) fn holding(response: Response, guard: impl Send + Sync + 'static) -> Response {
    // Unlike a map over frames, this keeps the body's known length.
    response.map(|body| {
        body.map_err(move |never| {
            let _held = &guard;
            never
        })
        .boxed()
    })
}
