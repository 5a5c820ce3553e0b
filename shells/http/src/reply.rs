//! Responses, and reading a request's body within its limits.

use std::{convert::Infallible, time::Duration};

use bytes::Bytes;
use http::{HeaderName, HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use hyper::body::{Body, Incoming};

use crate::admission::Ticket;

const BODY_TIME: Duration = Duration::from_secs(30);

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
    text(StatusCode::NOT_FOUND, "Not found. The MCP endpoint is /mcp.\n")
}

pub(crate) fn with_header(mut response: Response, name: HeaderName, value: &str) -> Response {
    response.headers_mut().extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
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

pub(crate) async fn read_body(body: &mut Incoming, limit: usize, ticket: &mut Ticket) -> Result<Bytes, Box<Response>> {
    let too_large = || {
        text(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The body is over the limit of {limit} bytes. Split the request.\n"),
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large().into());
    }
    let reading = async {
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| text(StatusCode::BAD_REQUEST, "The body ended early.\n"))?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
            if bytes.len() > limit {
                return Err(Box::new(too_large()));
            }
            ticket.make_room(bytes.len())?;
        }
        Ok::<Bytes, Box<Response>>(bytes.into())
    };
    let late = |_| text(StatusCode::REQUEST_TIMEOUT, "The body did not arrive within 30 seconds.\n");
    tokio::time::timeout(BODY_TIME, reading).await.map_err(late)?
}
