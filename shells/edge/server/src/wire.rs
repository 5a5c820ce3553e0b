//! Moves a request out of `wasi:http`, and a response into it.
//!
//! Every wait is a call to `poll`, the one import that the Worker can suspend.

use http::{HeaderName, HeaderValue};
use wasi::{
    clocks::monotonic_clock,
    http::types::{
        Fields, IncomingRequest, Method, OutgoingBody, OutgoingResponse, ResponseOutparam,
    },
    io::{poll::poll, streams::StreamError},
};

use crate::message::{Head, Response};

const READ_BYTES: u64 = 64 << 10;
const BODY_TIME_NS: u64 = 30_000_000_000;

pub fn head(request: &IncomingRequest) -> Head {
    let target = request.path_with_query().unwrap_or_default();
    let headers = request.headers().entries();
    Head {
        is_post: matches!(request.method(), Method::Post),
        path: target.split('?').next().unwrap_or_default().to_owned(),
        authority: request.authority().unwrap_or_default(),
        headers: headers
            .into_iter()
            .filter_map(|(name, value)| {
                Some((
                    HeaderName::try_from(name).ok()?,
                    HeaderValue::try_from(value).ok()?,
                ))
            })
            .collect(),
    }
}

pub fn body(request: &IncomingRequest, max_bytes: usize) -> Result<Vec<u8>, Response> {
    let cut_off = || Response::text(400, "The request's body was cut off. Send it again.");
    let body = request.consume().map_err(|()| cut_off())?;
    let stream = body.stream().map_err(|()| cut_off())?;
    let (readable, alarm) = (
        stream.subscribe(),
        monotonic_clock::subscribe_duration(BODY_TIME_NS),
    );
    let mut bytes = Vec::new();
    while bytes.len() <= max_bytes {
        if poll(&[&readable, &alarm]).contains(&1) {
            return Err(Response::text(
                408,
                "The request's body did not arrive in 30 seconds. Send it again.",
            ));
        }
        match stream.read(READ_BYTES) {
            Ok(chunk) => bytes.extend(chunk),
            Err(StreamError::Closed) => return Ok(bytes),
            Err(StreamError::LastOperationFailed(_)) => return Err(cut_off()),
        }
    }
    Err(Response::text(
        413,
        &format!(
            "The request's body is over {} MiB. Split it.",
            max_bytes >> 20
        ),
    ))
}

pub fn respond(outlet: ResponseOutparam, response: Response) {
    if write(outlet, response).is_none() {
        eprintln!("sallyport warn: a response could not be delivered");
    }
}

fn write(outlet: ResponseOutparam, response: Response) -> Option<()> {
    let length = response.body.len().to_string();
    let headers: Vec<_> = (response.headers.iter().copied())
        .chain([("content-length", length.as_str())])
        .map(|(name, value)| (name.to_owned(), value.as_bytes().to_vec()))
        .collect();
    let outgoing = OutgoingResponse::new(Fields::from_list(&headers).ok()?);
    outgoing.set_status_code(response.status).ok()?;
    let body = outgoing.body().ok()?;
    ResponseOutparam::set(outlet, Ok(outgoing));

    let stream = body.write().ok()?;
    let mut rest = response.body.as_bytes();
    while !rest.is_empty() {
        let room = stream.check_write().ok()?.min(rest.len() as u64) as usize;
        if room == 0 {
            poll(&[&stream.subscribe()]);
        } else {
            let (chunk, later) = rest.split_at(room);
            stream.write(chunk).ok()?;
            rest = later;
        }
    }
    drop(stream);
    OutgoingBody::finish(body, None).ok()
}
