//! Sends one approved request over `wasi:http`, which follows no redirect.
//!
//! Platforms disagree on what the timeouts in `request-options` cover, so every wait here races one deadline.

use std::time::Duration;

use sallyport_gate::{Approved, Level, RawReply, SendError};
use sallyport_policy::{Method, Wire};
use wasi::{
    clocks::monotonic_clock,
    http::{
        outgoing_handler,
        types::{self, ErrorCode, Fields, IncomingResponse, OutgoingBody, OutgoingRequest, Scheme},
    },
    io::{
        poll::{Pollable, poll},
        streams::StreamError,
    },
};

use crate::log;

const READ_BYTES: u64 = 256 << 10;
const TIMED_OUT: Fault = Fault::Unanswered("the appliance did not answer in time");
const CUT_OFF: Fault = Fault::Unanswered("the connection failed before the whole reply arrived");
const TOO_LARGE: Fault =
    Fault::Unanswered("the reply is over the size limit; ask for fewer rows or fields");
const UNTRUSTED: &str = "the platform does not trust the appliance's TLS certificate; an operator must add its CA there";

pub struct Origin {
    pub tls: bool,
    pub authority: String,
    pub prefix: String,
}

/// Why there is no reply, in words that hold no address.
#[derive(Debug)]
enum Fault {
    NotSent(&'static str),
    /// The appliance may have received the request.
    Unanswered(&'static str),
}

/// An instant of the monotonic clock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(u64);

impl Deadline {
    pub fn after(duration: Duration) -> Self {
        Self(
            monotonic_clock::now()
                .saturating_add(duration.as_nanos().try_into().unwrap_or(u64::MAX)),
        )
    }

    pub fn has_passed(self) -> bool {
        monotonic_clock::now() >= self.0
    }

    pub fn sleep(self) {
        if !self.has_passed() {
            poll(&[&self.alarm()]);
        }
    }

    fn alarm(self) -> Pollable {
        monotonic_clock::subscribe_duration(self.0.saturating_sub(monotonic_clock::now()))
    }
}

pub fn send(
    origin: &Origin,
    request: Approved,
    wire: Wire,
    token: Option<&str>,
    deadline: Deadline,
) -> Result<RawReply, SendError> {
    exchange(origin, &request, wire, token, deadline).map_err(|fault| match fault {
        Fault::NotSent(cause) => {
            SendError::NotSent(format!("Cannot connect to the appliance: {cause}."))
        }
        Fault::Unanswered(cause) => SendError::Unanswered(format!("The request failed: {cause}.")),
    })
}

fn exchange(
    origin: &Origin,
    approved: &Approved,
    wire: Wire,
    token: Option<&str>,
    deadline: Deadline,
) -> Result<RawReply, Fault> {
    let credential = token.map(|token| (wire.token_header, wire.credential(token)));
    let (request, body) = prepare(origin, approved, credential).ok_or(Fault::NotSent(
        "the platform refused the appliance's address or the token's form",
    ))?;
    let alarm = deadline.alarm();
    let pending = outgoing_handler::handle(request, None).map_err(fault)?;
    let answered = pending.subscribe();
    // If the upload stops short, the response says why. A body that is not finished counts as aborted.
    let uploaded = upload(
        &body,
        approved.body().unwrap_or_default().1,
        &answered,
        &alarm,
    )
    .is_some();
    if uploaded {
        OutgoingBody::finish(body, None).ok();
    }
    wait(&answered, &alarm)?;
    let response = pending
        .get()
        .and_then(Result::ok)
        .ok_or(CUT_OFF)?
        .map_err(fault)?;
    let headers = response.headers().entries();
    let bytes = download(&response, &alarm, wire.max_reply_bytes)?;
    let header = |wanted: &str| {
        let (_, value) = headers
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        str::from_utf8(value).ok()
    };
    Ok(RawReply::new(
        response.status(),
        header,
        bytes,
        token.unwrap_or_default(),
    ))
}

fn prepare(
    origin: &Origin,
    approved: &Approved,
    credential: Option<(&str, String)>,
) -> Option<(OutgoingRequest, OutgoingBody)> {
    let mut headers = vec![
        ("accept", "application/json".into()),
        ("accept-encoding", "identity".into()),
        (
            "user-agent",
            concat!("sallyport-edge/", env!("CARGO_PKG_VERSION")).into(),
        ),
    ];
    headers.extend(credential);
    headers.extend(
        approved
            .body()
            .map(|(kind, _)| ("content-type", kind.into())),
    );
    if approved.body().is_some() || approved.method() != Method::Get {
        headers.push((
            "content-length",
            approved
                .body()
                .map_or(0, |(_, bytes)| bytes.len())
                .to_string(),
        ));
    }
    let headers: Vec<_> = headers
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.into_bytes()))
        .collect();
    let method = match approved.method() {
        Method::Get => types::Method::Get,
        Method::Post => types::Method::Post,
        Method::Put => types::Method::Put,
        Method::Patch => types::Method::Patch,
        Method::Delete => types::Method::Delete,
    };
    let request = OutgoingRequest::new(Fields::from_list(&headers).ok()?);
    request.set_method(&method).ok()?;
    request
        .set_scheme(Some(if origin.tls {
            &Scheme::Https
        } else {
            &Scheme::Http
        }))
        .ok()?;
    request.set_authority(Some(&origin.authority)).ok()?;
    request
        .set_path_with_query(Some(&format!("{}{}", origin.prefix, approved.target())))
        .ok()?;
    let body = request.body().ok()?;
    Some((request, body))
}

fn upload(
    body: &OutgoingBody,
    mut rest: &[u8],
    answered: &Pollable,
    alarm: &Pollable,
) -> Option<()> {
    let stream = body.write().ok()?;
    while !rest.is_empty() {
        let room = stream.check_write().ok()?.min(rest.len() as u64) as usize;
        if room > 0 {
            let (chunk, later) = rest.split_at(room);
            stream.write(chunk).ok()?;
            rest = later;
        } else if poll(&[&stream.subscribe(), answered, alarm]) != [0] {
            return None;
        }
    }
    Some(())
}

fn download(
    response: &IncomingResponse,
    alarm: &Pollable,
    max_bytes: usize,
) -> Result<Vec<u8>, Fault> {
    let body = response.consume().map_err(|()| CUT_OFF)?;
    let stream = body.stream().map_err(|()| CUT_OFF)?;
    let readable = stream.subscribe();
    let mut bytes = Vec::new();
    while bytes.len() <= max_bytes {
        wait(&readable, alarm)?;
        match stream.read(READ_BYTES) {
            Ok(chunk) => bytes.extend(chunk),
            Err(StreamError::Closed) => return Ok(bytes),
            Err(StreamError::LastOperationFailed(_)) => return Err(CUT_OFF),
        }
    }
    Err(TOO_LARGE)
}

fn wait(event: &Pollable, alarm: &Pollable) -> Result<(), Fault> {
    if poll(&[event, alarm]).contains(&1) {
        Err(TIMED_OUT)
    } else {
        Ok(())
    }
}

fn fault(code: ErrorCode) -> Fault {
    log::write(
        Level::Warn,
        &format!("a request to the appliance failed: {code:?}"),
    );
    classify(&code)
}

/// `NotSent` only for codes that no platform gives once a request has left.
fn classify(code: &ErrorCode) -> Fault {
    match code {
        ErrorCode::DnsTimeout | ErrorCode::DnsError(_) | ErrorCode::DestinationNotFound => {
            Fault::NotSent(
                "the appliance's name did not resolve; an operator should check its address",
            )
        }
        ErrorCode::ConnectionRefused | ErrorCode::DestinationIpUnroutable => Fault::NotSent(
            "the appliance is not accepting connections; an operator should check its address",
        ),
        ErrorCode::DestinationIpProhibited | ErrorCode::HttpRequestDenied => Fault::NotSent(
            "the platform forbids requests to the appliance; an operator must allow its address there",
        ),
        ErrorCode::TlsCertificateError => Fault::NotSent(UNTRUSTED),
        // Node and workerd have only prose for this.
        ErrorCode::InternalError(Some(text)) if text.contains("certificate") => {
            Fault::NotSent(UNTRUSTED)
        }
        ErrorCode::TlsProtocolError | ErrorCode::TlsAlertReceived(_) => Fault::Unanswered(
            "TLS failed; an operator should check that the platform trusts the appliance's CA",
        ),
        ErrorCode::ConnectionTimeout
        | ErrorCode::ConnectionReadTimeout
        | ErrorCode::HttpResponseTimeout => TIMED_OUT,
        _ => Fault::Unanswered("the connection failed; the platform's log has the cause"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_counts_as_sent_unless_the_code_rules_that_out() {
        for (code, may_have_left) in [
            (ErrorCode::ConnectionRefused, false),
            (
                ErrorCode::InternalError(Some("Error: self-signed certificate".into())),
                false,
            ),
            (ErrorCode::ConnectionTimeout, true),
            (ErrorCode::HttpProtocolError, true),
            (ErrorCode::InternalError(None), true),
        ] {
            assert_eq!(
                matches!(classify(&code), Fault::Unanswered(_)),
                may_have_left,
                "{code:?}"
            );
        }
    }
}
