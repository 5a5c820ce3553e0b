//! Whole HTTP responses.

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Response, StatusCode, header};

pub(crate) type Reply = Response<Bytes>;

pub(crate) fn redirect(status: StatusCode, location: &str) -> Reply {
    let headers = [
        (header::LOCATION, location),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    respond(status, &headers, "")
}

pub(crate) fn wrong_method(allowed: &str) -> Reply {
    respond(
        StatusCode::METHOD_NOT_ALLOWED,
        &[(header::ALLOW, allowed)],
        "",
    )
}

/// A value that cannot be a header makes the answer an empty 500, never one that lacks the header.
pub(crate) fn respond(
    status: StatusCode,
    headers: &[(HeaderName, &str)],
    body: impl Into<Bytes>,
) -> Reply {
    let mut reply = Response::new(body.into());
    *reply.status_mut() = status;
    for (name, value) in headers {
        let Ok(value) = HeaderValue::from_str(value) else {
            tracing::error!(header = %name, "a reply's header holds a character that HTTP does not allow");
            return respond(StatusCode::INTERNAL_SERVER_ERROR, &[], Bytes::new());
        };
        reply.headers_mut().append(name, value);
    }
    reply
}
